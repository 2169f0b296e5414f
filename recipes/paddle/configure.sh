# shellcheck shell=bash
python "$FILES/python_paths.py" >python.cmake
rm -f CMakeCache.txt # it would remember old switches; the objects stay

# Its download is left out if the file lies where it would go. Unpacking there deletes the file, so it is copied each time.
if [[ -d ../third_party/externalError ]]; then
    messages=${THIRD_PARTY_PATH:-third_party}/externalError/data
    mkdir -p -- "$messages"
    cp -- ../third_party/externalError/* "$messages/"
fi

# It takes OpenBLAS back to the recorded commit and on to a tag. Files that the step "source" restored would block that.
if [[ -e ../third_party/openblas/.git && $(git -C .. submodule status third_party/openblas) == +* ]]; then
    git -C .. submodule update --force --no-fetch third_party/openblas
fi

# It does not look for cudnn.h in the architecture's own folder, and not every package links it into the one above.
headers=${CUDNN_ROOT:-/usr}/include
if [[ -n ${CUDA_HOME:-} && ! -e $headers/cudnn.h && -e $headers/$(uname -m)-linux-gnu/cudnn.h ]]; then
    set -- "-DCUDNN_INCLUDE_DIR=$headers/$(uname -m)-linux-gnu" "$@"
fi

# CC and CXX are cached already.
cmake .. -G "Unix Makefiles" -C python.cmake -DCCACHE_PATH=OFF ${CUDA_HOME:+"-DCUDA_TOOLKIT_ROOT_DIR=$CUDA_HOME"} "$@"
