"""PyTorch: configure, gate, compile, wheel."""

from collections.abc import Iterator, Mapping

from jetwright.recipe import (
    CACHED_NVCC,
    ON_PATTERN,
    Build,
    Expand,
    Expect,
    Precompiled,
    When,
    Work,
    beside,
    blas_packages,
    build_steps,
    cmake_environment,
    configure_step,
    final_switches,
    gpu_code,
    is_on,
    ninja_step,
    wanted,
    wheel_step,
)

# Off on every board: x86 only, made for phones or for many GPUs, or more memory to compile than a board has.
# A release ignores the names that it does not know.
OFF = (
    "BUILD_CAFFE2_OPS",
    "BUILD_TEST",
    "USE_BREAKPAD",
    "USE_CCACHE",  # CC and CXX are cached already
    # Each is linked if the builder happens to have it, and the wheel then loads on no fresh board.
    *("USE_CUDSS", "USE_CUFILE", "USE_CUSPARSELT", "USE_NVSHMEM"),
    "USE_FAKELOWP",
    "USE_FBGEMM",
    "USE_FLASH_ATTENTION",
    "USE_ITT",
    "USE_MEM_EFF_ATTENTION",
    "USE_MKLDNN",
    "USE_MPI",  # it would make the wheel need Open MPI
    "USE_NATIVE_ARCH",  # the builder's processor need not be the board's
    "USE_NCCL",
    "USE_NNPACK",
    "USE_NUMA",
    "USE_OPENCV",
    "USE_PYTORCH_QNNPACK",
    "USE_QNNPACK",
    "USE_ROCM",
    "USE_SYSTEM_NCCL",
    "USE_XNNPACK",
    "USE_XPU",
)

# Switch: its feature, its name to the user, and the line that proves it.
PROOFS = {
    "USE_CUDA": ("cuda", "CUDA", rf"^-- +USE_CUDA *: {ON_PATTERN}$"),
    "USE_CUDNN": ("cudnn", "cuDNN", r"^-- +cuDNN version *: [0-9]"),
    "USE_MAGMA": ("magma", "MAGMA", r"^-- Compiling with MAGMA support"),
    "USE_BLAS": ("blas", "BLAS", r"^-- (Found a library with BLAS API|Found OpenBLAS libraries)"),
    "USE_LAPACK": ("lapack", "LAPACK", r"^-- Found a library with LAPACK API"),
    "USE_NUMPY": ("numpy", "NumPy", rf"^-- +USE_NUMPY *: {ON_PATTERN}$"),
    "USE_OPENMP": ("openmp", "OpenMP", rf"^-- +USE_OPENMP *: {ON_PATTERN}$"),
    "USE_DISTRIBUTED": ("distributed", "torch.distributed", rf"^-- +USE_DISTRIBUTED *: {ON_PATTERN}$"),
}

# The largest first. In 2.6 each serves dozens of files, which spend about half their time on it.
TORCH_HEADERS = (
    ("torch/csrc/jit/python/pybind_utils.h",),
    ("torch/csrc/utils/python_arg_parser.h",),
    ("torch/csrc/utils/pybind.h",),
    ("torch/types.h", "torch/csrc/jit/api/module.h"),
    ("torch/csrc/jit/api/module.h",),
    ("ATen/ATen.h", "torch/csrc/jit/ir/ir.h"),
    ("torch/csrc/jit/ir/ir.h",),
    ("torch/types.h",),
)
ATEN_HEADERS = (
    ("ATen/ATen.h", "torch/library.h"),
    ("ATen/ATen.h",),
    ("ATen/core/Tensor.h", "torch/library.h"),
    ("ATen/core/Tensor.h", "ATen/core/ivalue.h"),
    ("ATen/core/TensorBase.h",),
)
PRECOMPILED = (
    *(Precompiled("*/torch/csrc/*", headers) for headers in TORCH_HEADERS + ATEN_HEADERS),
    *(Precompiled("*/aten/src/ATen/*", headers) for headers in ATEN_HEADERS),
)
# They only make it an error to include certain headers.
HARMLESS_MACROS = ("TORCH_ASSERT_NO_OPERATORS", "TORCH_ASSERT_ONLY_METHOD_OPERATORS")

# Those that take well over a job's memory.
HEAVY = (
    "*/ATen/Operators_*.cpp",
    "*/VariableType_*.cpp",
    "*/RegisterCPU*.cpp",
    "*/RegisterCUDA*.cpp",
    "*/RegisterComposite*.cpp",
    "*/csrc/jit/*init.cpp",
    "*/dynamo/guards.cpp",
    "*/flash_attn/*.cu",
    "*/mem_eff_attention/*.cu",
    # These instantiate CUTLASS, whatever the GPU.
    "*/RowwiseScaledMM.cu",
    "*/MixedDtypesLinear.cu",
    "*/SparseSemiStructured*.cu",
    "*GroupMM.cu",
)
# All but third_party/, which has the generators' tools. What is generated lies below build/.
OWN_FILES = tuple(
    f"/src/{folder}/*"
    for folder in ("aten", "c10", "caffe2", "functorch", "modules", "torch", "build/aten", "build/caffe2")
)


def recipe(build: Build) -> Work:
    switches = _switches(build)
    cuda = is_on(switches["USE_CUDA"])
    find_cuda = cuda and build.holds(When(has_cuda=True, version="<1.11"))  # later ones use CMake's CUDA language
    env = {**_environment(build, cuda, find_cuda), **switches}
    script = (CACHED_NVCC if find_cuda else "") + beside(__file__, "configure.sh")
    files = {"generator-python": beside(__file__, "generator-python.sh")}
    configure = configure_step(script, env, cwd="src", files=files)
    compile_ = ninja_step(env, outputs=("src/build/lib/*.so",))
    # Only this step sees the label, so that a new one compiles nothing.
    wheel = wheel_step(beside(__file__, "wheel.sh"), {**env, "PYTORCH_BUILD_VERSION": build.full_version})
    packages, runtime_packages = blas_packages(build)
    return Work(
        steps=build_steps(build, configure, _expectations(build, switches), compile_, wheel),
        packages=packages,
        runtime_packages=runtime_packages,
        switches=switches,
        features=tuple(feature for switch, (feature, _, _) in PROOFS.items() if is_on(switches[switch])),
        disk_mb=16000 if cuda else 9000,  # 6 GB of it are precompiled headers, which go when the step ends
        job_memory_mb=1500,
        precompiled=PRECOMPILED if build.holds(When(version="==2.6.*")) else (),
        heavy=HEAVY,
        harmless_macros=HARMLESS_MACROS,
        own_files=OWN_FILES,
        compile_minutes=280 + (350 + 350 * len(build.gpu_archs) if cuda else 0),  # the part for CUDA is a guess
    )


def _switches(build: Build) -> dict[str, str]:
    cuda = wanted(build, "USE_CUDA", build.platform.cuda is not None)
    blas = wanted(build, "USE_BLAS", True)
    features = {
        "USE_CUDA": cuda,
        "USE_CUDNN": cuda and build.platform.cudnn is not None,
        "USE_MAGMA": cuda and "magma" in build.options,
        "USE_BLAS": blas,
        "USE_LAPACK": blas,
        "USE_NUMPY": True,
        "USE_OPENMP": True,
        "USE_DISTRIBUTED": "distributed" in build.options,
    }
    defaults = {
        **dict.fromkeys(OFF, "0"),
        **{switch: str(int(on)) for switch, on in features.items()},
        "BLAS": "OpenBLAS" if blas else "Eigen",
        "_GLIBCXX_USE_CXX11_ABI": "1",
    }
    if build.holds(When(gcc=">=13")):
        defaults["CXXFLAGS"] = "-Wno-dangling-reference"  # false alarms in nearly every file, which bury real errors
    if cuda and build.gpu_archs:
        defaults["TORCH_CUDA_ARCH_LIST"] = build.arch_list
        # Puts hot functions side by side, which PyTorch advises on arm64. A 2.4 link failed with it.
        if build.holds(When(version=">=2.6", cuda=">=12")):
            defaults["USE_PRIORITIZED_TEXT_FOR_LD"] = "1"
    return final_switches(build, defaults)


def _environment(build: Build, cuda: bool, find_cuda: bool) -> dict[str, str]:
    env = {
        **cmake_environment(build, cuda),
        "CMAKE_GENERATOR": "Ninja",
        "PYTORCH_BUILD_VERSION": build.release.version,
        "PYTORCH_BUILD_NUMBER": "1",
    }
    if find_cuda:
        env["CUDA_HOST_COMPILER"] = Expand("$CUDAHOSTCXX")
    if cuda and build.platform.cudnn and build.platform.cudnn.requirements:
        env["CUDNN_ROOT_DIR"] = Expand(f"$WORK/venv/lib/python{build.python.version}/site-packages/nvidia/cudnn")
    if "magma" in build.options:
        env["MAGMA_HOME"] = Expand("$WORK/magma")
    return env


def _expectations(build: Build, switches: Mapping[str, str]) -> Iterator[Expect]:
    yield Expect(
        "the Python bindings",
        rf"^-- +BUILD_PYTHON *: {ON_PATTERN}$",
        f"Install the headers of Python {build.python.version}.",
    )
    for switch, value in switches.items():
        if not (switch.startswith("USE_") and is_on(value)):
            continue
        fix = f"Install its development files, or build without it: --set {switch}=0"
        if switch in PROOFS:
            yield Expect(*PROOFS[switch][1:], fix)
        elif switch.isidentifier():
            yield Expect(switch, rf"^-- +{switch} *: {ON_PATTERN}$", fix, only_if=rf"^-- +{switch} *:")
    if is_on(switches["USE_CUDA"]) and switches.get("TORCH_CUDA_ARCH_LIST") == build.arch_list:
        yield from gpu_code(build, "Added CUDA NVCC flags for:")
