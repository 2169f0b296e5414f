# shellcheck shell=bash
torch=$(python -c 'import importlib.util as u; print(u.find_spec("torch").submodule_search_locations[0])')
if [[ ! -f $torch/share/cmake/Torch/TorchConfig.cmake ]]; then
    echo "error: the torch in $torch has no share/cmake/Torch, so find_package(Torch) could not use it." >&2
    exit 1
fi

rm -rf libtorch "$WORK"/out/*
mkdir -p libtorch "$WORK/out"
cp -RL "$torch"/{lib,include,share} libtorch/
# A manylinux wheel keeps the libraries that it borrowed beside the package.
[[ ! -d $torch.libs ]] || cp -RL "$torch.libs"/. libtorch/lib/
# Where cuDNN comes from pip, nothing else would bring it to a C++ program.
[[ ! -d $torch/../nvidia/cudnn/lib ]] || cp -L "$torch"/../nvidia/cudnn/lib/libcudnn*.so.* libtorch/lib/
rm -f libtorch/lib/lib{torch_python,nnapi_backend}.so* # they need an interpreter
echo "$VERSION" >libtorch/build-version
tar --sort=name --owner=0 --group=0 -czf "$WORK/out/$ARCHIVE" libtorch
rm -rf libtorch
