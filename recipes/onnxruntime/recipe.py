"""ONNX Runtime with its CUDA and TensorRT providers: configure, gate, compile, wheel."""

from collections.abc import Iterator, Mapping

from jetwright.recipe import (
    CUDNN_FROM_PIP,
    Build,
    Expand,
    Expect,
    RequestError,
    Step,
    When,
    Work,
    beside,
    build_steps,
    cmake_environment,
    configure_step,
    final_switches,
    gpu_code,
    is_on,
    wheel_step,
    with_definitions,
)

TREE = "src/build/Release"
CUDA = "onnxruntime_USE_CUDA"
TENSORRT = "onnxruntime_USE_TENSORRT"
FLASH_ATTENTION = "onnxruntime_USE_FLASH_ATTENTION"

# A release ignores the names that it does not know.
DEFAULTS = {
    CUDA: "ON",
    "FETCHCONTENT_TRY_FIND_PACKAGE_MODE": "NEVER",  # else it links whatever protobuf or Abseil the builder has
    "onnxruntime_BUILD_UNIT_TESTS": "OFF",
    "onnxruntime_DEV_MODE": "OFF",  # in 1.11 it turns warnings into errors
    "onnxruntime_NVCC_THREADS": "1",  # each thread takes the memory of a job
    "onnxruntime_USE_LEAN_ATTENTION": "OFF",
    "onnxruntime_USE_TELEMETRY": "OFF",
}

# These instantiate CUTLASS or CUB for many types.
HEAVY = (
    "*/cutlass_fmha/*.cu",
    "*/flash_attention/*.cu",
    "*/contrib_ops/cuda/llm/*.cu",
    "*/contrib_ops/cuda/moe/*.cu",
    "*/contrib_ops/cuda/transformers/*.cu",
    "*/math/topk_impl*.cu",
)


def recipe(build: Build) -> Work:
    switches = _switches(build)
    if not (build.platform.cuda and is_on(switches[CUDA])):
        raise RequestError(
            "This recipe builds onnxruntime-gpu, which needs CUDA.",
            "For the CPU only, use PyPI's wheel: pip install onnxruntime",
        )
    tensorrt = is_on(switches[TENSORRT])
    env = {**cmake_environment(build, cuda=True), **switches}
    script = beside(__file__, "configure.sh")
    if build.holds(When(cuda=">=13.2")):
        script = beside(__file__, "cccl.sh") + script
        env["NVCC_PREPEND_FLAGS"] = Expand('-I"$WORK/cccl"')
    configure = configure_step(
        with_definitions(switches, script), env | _for_build_py(build, tensorrt), tree=TREE, cwd="src"
    )
    staged = (f"{TREE}/onnxruntime",)
    compile_ = Step("compile", beside(__file__, "compile.sh"), env, TREE, after=("python", "source"), outputs=staged)
    cuda_release = ".".join(build.platform.cuda.version.split(".")[:2])
    wheel = wheel_step(beside(__file__, "wheel.sh"), {**env, "CUDA_RELEASE": cuda_release})
    parser = tensorrt and build.holds(When(version=">=1.16"))  # 1.11 compiles a parser of its own
    return Work(
        steps=build_steps(build, configure, _expectations(build, switches), compile_, wheel),
        # Without the program patch, it silently leaves its libraries unpatched.
        packages=("patch", *(["libnvonnxparsers-dev"] if parser else [])),
        switches=switches,
        features=("cuda", "cudnn", *(["tensorrt"] if tensorrt else [])),
        warnings=tuple(_warnings(build, tensorrt)),
        disk_mb=6000,
        job_memory_mb=2000,
        heavy=HEAVY,
        own_files=("/src/onnxruntime/*",),
        compile_minutes=120 + 150 * len(build.gpu_archs),  # a guess, from a reported 2 to 4 hours on an Orin Nano
    )


def _switches(build: Build) -> dict[str, str]:
    features = {
        TENSORRT: build.holds(When(tensorrt=">=8.2")),
        FLASH_ATTENTION: "flash-attention" in build.options,
    }
    defaults = {
        **DEFAULTS,
        **{name: "ON" if on else "OFF" for name, on in features.items()},
        "CMAKE_CUDA_ARCHITECTURES": ";".join(build.arch_numbers),
    }
    return final_switches(build, defaults)


def _for_build_py(build: Build, tensorrt: bool) -> dict[str, str]:
    flags = ["--use_tensorrt"] if tensorrt else []
    if build.holds(When(version=">=1.16")):
        flags += ["--allow_running_as_root", "--compile_no_warning_as_error"]
    env = {"BUILD_FLAGS": " ".join(flags)}
    if build.platform.cudnn and build.platform.cudnn.requirements:
        env["CUDNN_HOME"] = CUDNN_FROM_PIP
    return env


def _warnings(build: Build, tensorrt: bool) -> Iterator[str]:
    if not tensorrt and build.holds(When(tensorrt="<8.2")):
        yield "It is built without the TensorRT provider, which needs TensorRT 8.2 (JetPack 4.6.1) or newer."
    if build.holds(When(version=">=1.22", gpu_archs=["8.7"])):
        yield "1.22 and 1.24 are reported to crash on an Orin, at import or at exit. Run the checks on the board."


def _expectations(build: Build, switches: Mapping[str, str]) -> Iterator[Expect]:
    fix = f"Install the headers of Python {build.python.version}."
    yield Expect("the Python module", "^Libraries to build:.* onnxruntime_pybind11_state", fix)
    # Configuring goes on without them, and the module is the last thing to be compiled.
    yield Expect("the headers of Python and NumPy", "^-- Could NOT find Python ", fix, absent=True)
    yield Expect("the CUDA provider", "^Libraries to build:.*providers_cuda", "Install the CUDA toolkit and cuDNN.")
    if is_on(switches[TENSORRT]):
        fix = f"Install TensorRT's development packages, or build without it: --set {TENSORRT}=OFF"
        yield Expect("the TensorRT provider", "^Libraries to build:.*providers_tensorrt", fix)
        yield Expect("a library of TensorRT", "^-- Can't find nv", fix, absent=True)
    if is_on(switches[FLASH_ATTENTION]):
        fix = "It needs CUDA 11.6 or newer. Build without the option flash-attention."
        yield Expect("flash attention", "Enable flash attention for CUDA EP", fix)
    if switches["CMAKE_CUDA_ARCHITECTURES"] == ";".join(build.arch_numbers):
        yield from gpu_code(build, "^GPU code to build:")
