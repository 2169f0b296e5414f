# shellcheck shell=bash
tree=build/Release
rm -rf "${tree:?}"/{CMakeCache.txt,onnxruntime,configured} # they would remember old switches; the objects stay

# build.py puts CUDA's bin/ first in PATH. Where that is /usr/bin, these names would lead past the compiler cache.
CC=$(command -v "$CC") CXX=$(command -v "$CXX")

# Each folder in extra/ takes the place of the download of that name.
for folder in extra/*/; do
    name=$(basename "$folder")
    [[ ! -d $folder ]] || set -- "-DFETCHCONTENT_SOURCE_DIR_${name^^}=$PWD/extra/$name" "$@"
done

# nvcc cannot compile the Abseil of 1.11 without this, and CMake patches only what it has downloaded itself.
fix=$PWD/cmake/patches/abseil/Fix_Nvidia_Build_Break.patch
if [[ -d extra/abseil_cpp && -f $fix ]]; then
    GIT_CEILING_DIRECTORIES=$PWD/extra git -C extra/abseil_cpp apply --ignore-whitespace "$fix"
fi

libraries=/usr/lib/$(uname -m)-linux-gnu
read -ra flags <<<"$BUILD_FLAGS"
[[ $BUILD_FLAGS != *--use_tensorrt* ]] || flags+=(--tensorrt_home "$libraries")
python tools/ci_build/build.py --update --config Release --build_dir "$PWD/build" --cmake_generator Ninja \
    --build_wheel --skip_tests --skip_submodule_sync \
    --use_cuda --cuda_home "$CUDA_HOME" --cudnn_home "${CUDNN_HOME:-$libraries}" \
    "${flags[@]}" --cmake_extra_defines "${@#-D}"

# CMake has written a part of the Python package. The step "compile" starts from it each time.
mkdir -p "$tree/onnxruntime"
cp -a "$tree/onnxruntime" "$tree/configured"

# No release says what it is going to compile, so that is read from the build file, for the gate.
echo "Libraries to build: $(sed -nE 's/^build ((lib)?onnxruntime_\w+\.so)[ :].*/\1/p' "$tree/build.ninja" | sort -u | xargs)"
echo "GPU code to build: $(grep -oE 'code=[][a-z0-9_,]+' "$tree/build.ninja" | grep -oE 'sm_[0-9]+' | sort -u | sed 's/^/code=/' | xargs)"
