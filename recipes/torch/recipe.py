"""PyTorch: configure, gate, compile, wheel."""

from collections.abc import Iterator, Mapping

from jetwright.recipe import (
    CACHED_NVCC,
    CUDNN_FROM_PIP,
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
    scikit_configure_step,
    scikit_wheel_step,
    wanted,
    wheel_step,
)

# Off on every board: x86 only, made for phones or for many GPUs, or more memory to compile than a board has.
# A release ignores the names that it does not know. Options turn three of them on. Their order is part of a plan's
# digest, so another order would make every stored result out of date.
OFF = (
    "BUILD_CAFFE2_OPS",
    "BUILD_TEST",
    "USE_BREAKPAD",
    "USE_CCACHE",  # CC and CXX are cached already
    # Each is linked if the build machine has it, and the wheel then does not load on a fresh board.
    *("USE_CUDSS", "USE_CUFILE", "USE_CUSPARSELT", "USE_NVSHMEM"),
    "USE_FAKELOWP",
    "USE_FBGEMM",
    "USE_FLASH_ATTENTION",
    "USE_ITT",
    "USE_MEM_EFF_ATTENTION",
    "USE_MKLDNN",
    "USE_MPI",  # it would make the wheel need Open MPI
    "USE_NATIVE_ARCH",  # the build machine's processor may differ from the board's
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

# From 2.10. The earlier releases are not given these, so that their results stay up to date.
LATER = {
    "BUILD_IGNORE_SVE_UNAVAILABLE": "1",  # gcc 11 fails the probe for SVE, which would stop the configuration
    **dict.fromkeys(("USE_FBGEMM_GENAI", "USE_MSLK"), "0"),  # for the GPUs of servers
    "USE_LLVM_BOLT": "0",  # it is used if the build machine has it
}

# These releases parse the environment as a CMake list, so a semicolon in one variable can hide others.
LOSES_SWITCHES = When(version=">=2.12,<2.14")

SETUP_PY = """
# Without --cmake, setup.py keeps an old CMakeCache.txt and ignores every switch. The objects stay.
python setup.py bdist_wheel --cmake --cmake-only
"""

# For each switch: its feature, its display name, and the line that proves it.
PROOFS = {
    "USE_CUDA": ("cuda", "CUDA", rf"^-- +USE_CUDA *: {ON_PATTERN}$"),
    "USE_CUDNN": ("cudnn", "cuDNN", r"^-- +cuDNN version *: [0-9]"),
    "USE_MAGMA": ("magma", "MAGMA", r"^-- Compiling with MAGMA support"),
    "USE_BLAS": ("blas", "BLAS", r"^-- (Found a library with BLAS API|Found OpenBLAS libraries)"),
    "USE_LAPACK": ("lapack", "LAPACK", r"^-- Found a library with LAPACK API"),
    "USE_NUMPY": ("numpy", "NumPy", rf"^-- +USE_NUMPY *: {ON_PATTERN}$"),
    "USE_OPENMP": ("openmp", "OpenMP", rf"^-- +USE_OPENMP *: {ON_PATTERN}$"),
    "USE_DISTRIBUTED": ("distributed", "torch.distributed", rf"^-- +USE_DISTRIBUTED *: {ON_PATTERN}$"),
    "USE_MEM_EFF_ATTENTION": (
        "efficient_attention",
        "memory-efficient attention",
        rf"^-- +USE_MEM_EFF_ATTENTION *: {ON_PATTERN}$",
    ),
    "USE_FLASH_ATTENTION": ("flash_attention", "flash attention", rf"^-- +USE_FLASH_ATTENTION *: {ON_PATTERN}$"),
    "USE_PYTORCH_QNNPACK": ("qnnpack", "QNNPACK", rf"^-- +USE_PYTORCH_QNNPACK *: {ON_PATTERN}$"),
}

# The largest first. In 2.6 each is used by dozens of files, which spend about half their time on it.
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

# Files that need much more than a job's memory.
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
# All except third_party/, which has the generators' tools. Generated files are in build/.
OWN_FOLDERS = (
    *("aten", "c10", "caffe2", "functorch", "modules", "torch", "build/aten", "build/caffe2"),
    "third_party/flash-attention",  # From 2.7 those kernels are here.
)


def recipe(build: Build) -> Work:
    switches = _switches(build)
    cuda = is_on(switches["USE_CUDA"])
    find_cuda = cuda and build.holds(When(has_cuda=True, version="<1.11"))  # later ones use CMake's CUDA language
    env = {**_environment(build, cuda, find_cuda), **switches}
    prepare = (CACHED_NVCC if find_cuda else "") + beside(__file__, "prepare.sh")
    files = {"generator-python": beside(__file__, "generator-python.sh")}
    # Only the wheel step sees the label, so that a new label recompiles nothing.
    labelled = {**env, "PYTORCH_BUILD_VERSION": build.full_version}
    if build.holds(When(version=">=2.14")):
        configure, wheel = scikit_configure_step(env, before=prepare, files=files), scikit_wheel_step(labelled)
    else:
        configure = configure_step(prepare + SETUP_PY, env, cwd="src", files=files)
        wheel = wheel_step(beside(__file__, "wheel.sh"), labelled)
    compile_ = ninja_step(env, outputs=("src/build/lib/*.so",))
    packages, runtime_packages = _packages(build, switches)
    return Work(
        steps=build_steps(build, configure, _expectations(build, switches), compile_, wheel),
        packages=packages,
        runtime_packages=runtime_packages,
        switches=switches,
        features=tuple(feature for switch, (feature, _, _) in PROOFS.items() if is_on(switches[switch])),
        disk_mb=12000 if cuda else 9000,  # includes 6 GB of precompiled headers, deleted when the step ends
        job_memory_mb=1500,
        precompiled=PRECOMPILED if build.holds(When(version="==2.6.*")) else (),
        heavy=HEAVY,
        harmless_macros=HARMLESS_MACROS,
        own_files=tuple(f"/src/{folder}/*" for folder in OWN_FOLDERS),
        # The sum is measured for 2.6 and one GPU. The part for each further GPU is a guess.
        compile_minutes=190 + (70 + 100 * len(build.gpu_archs) if cuda else 0),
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
        "USE_MEM_EFF_ATTENTION": cuda and "efficient-attention" in build.options,
        "USE_FLASH_ATTENTION": cuda and "flash-attention" in build.options,
        "USE_PYTORCH_QNNPACK": "qnnpack" in build.options,
    }
    defaults = {
        **dict.fromkeys(OFF, "0"),
        **{switch: str(int(on)) for switch, on in features.items()},
        "BLAS": "OpenBLAS" if blas else "Eigen",
        "_GLIBCXX_USE_CXX11_ABI": "1",
    }
    if build.holds(When(gcc=">=13")):
        defaults["CXXFLAGS"] = "-Wno-dangling-reference"  # false warnings in nearly every file hide real errors
    if build.holds(When(version=">=2.10")):
        defaults |= LATER
    if cuda and build.gpu_archs:
        defaults["TORCH_CUDA_ARCH_LIST"] = _arch_list(build)
        # Puts hot functions side by side, which PyTorch advises on arm64. A 2.4 link failed with it.
        if build.holds(When(version=">=2.6", cuda=">=12")):
            defaults["USE_PRIORITIZED_TEXT_FOR_LD"] = "1"
    return final_switches(build, defaults)


def _arch_list(build: Build) -> str:
    return " ".join(build.gpu_archs) if build.holds(LOSES_SWITCHES) else build.arch_list


def _packages(build: Build, switches: Mapping[str, str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The apt packages for building, and those for running."""
    packages, runtime_packages = blas_packages(build)
    if not (is_on(switches["USE_DISTRIBUTED"]) and build.holds(When(source="debian"))):
        return packages, runtime_packages
    # Debian's source has no copy of these. Debian packages each with and without CUDA, and the two conflict.
    dev, runtime = ("-cuda-dev", "-cuda-0") if is_on(switches["USE_CUDA"]) else ("-dev", "0")
    return (
        (*packages, f"libgloo{dev}", f"libtensorpipe{dev}"),
        (*runtime_packages, f"libgloo{runtime}", f"libtensorpipe{runtime}"),
    )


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
        env["CUDNN_ROOT_DIR"] = CUDNN_FROM_PIP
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
            # The summaries of 2.0 to 2.5 have not all been read, and may have no line for a kind of attention.
            unsure = switch.endswith("_ATTENTION") and build.holds(When(version="<2.6"))
            yield Expect(*PROOFS[switch][1:], fix, only_if=rf"^-- +{switch} *:" if unsure else "")
        elif switch.isidentifier():
            yield Expect(switch, rf"^-- +{switch} *: {ON_PATTERN}$", fix, only_if=rf"^-- +{switch} *:")
    if build.holds(LOSES_SWITCHES) and not is_on(switches["USE_XNNPACK"]):  # It is on if its switch is lost.
        fix = "This release overlooks switches if a variable holds a semicolon. Take it out of every --set."
        yield Expect("the switches that are off", rf"^-- +USE_XNNPACK *: {ON_PATTERN}$", fix, absent=True)
    if is_on(switches["USE_CUDA"]) and switches.get("TORCH_CUDA_ARCH_LIST") == _arch_list(build):
        yield from gpu_code(build, "Added CUDA NVCC flags for:")
