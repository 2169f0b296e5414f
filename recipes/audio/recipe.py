"""torchaudio: configure, gate, compile, wheel. It downloads nothing; files are read through soundfile."""

from collections.abc import Mapping

from jetwright.catalog.models import When
from jetwright.errors import RequestError
from jetwright.plan.build import Build
from jetwright.plan.cmake import blas_packages, cmake_environment
from jetwright.plan.gate import Expect, gate_step, gpu_code
from jetwright.plan.steps import Step, Work, beside
from jetwright.plan.switches import final_switches, is_on, wanted
from jetwright.plan.trial import trial_step

# Each of these fetches or patches other projects' sources in the middle of the build.
OFF = ("BUILD_SOX", "USE_FFMPEG", "BUILD_CTC_DECODER", "BUILD_KALDI", "USE_ROCM")
# Its C++ and CUDA files lay inside the Python package until 2.2 gave them folders of their own.
OWN_FILES = ("*/src/torchaudio/*", "*/src/libtorchaudio/*", "*/src/libtorio/*")


def recipe(build: Build) -> Work:
    cuda = wanted(build, "USE_CUDA", build.holds(When(has_cuda=True, version=">=0.10")))
    # Without a GPU in sight, some releases leave the CUDA operators out unless told.
    defaults = {**dict.fromkeys(OFF, "0"), "USE_CUDA": str(int(cuda))}
    if build.platform.cuda:
        defaults["TORCH_CUDA_ARCH_LIST"] = ";".join(build.gpu_archs)  # torch's CMake files would probe the GPU
    with_cmake = build.holds(When(version=">=0.8"))
    switches = final_switches(build, defaults if with_cmake else {})  # 0.7 takes even BUILD_SOX=0 for a yes
    env = {**cmake_environment(build, build.platform.cuda is not None), **switches}
    wheel = Step(
        "wheel",
        beside(__file__, "wheel.sh"),
        env={**env, "BUILD_VERSION": build.full_version, "PYTORCH_VERSION": build.dependencies[0].version},
        after=("python", "source", "compile") if with_cmake else ("python", "source"),
        outputs=("out/*.whl",),
        files={"cmake": beside(__file__, "cmake.sh")},
    )
    if build.trial and not with_cmake:
        raise RequestError(f"torchaudio {build.release.version} has too few files for a trial.", "Leave out --trial.")

    packages, runtime_packages = blas_packages(build)
    if build.holds(When(version="<0.9")):
        packages, runtime_packages = (*packages, "libsox-dev", "git"), (*runtime_packages, "libsox-fmt-base")
    return Work(
        steps=_cmake_steps(build, env, wheel) if with_cmake else (wheel,),
        packages=packages,
        runtime_packages=(*runtime_packages, "libsndfile1"),
        runtime_requirements=("soundfile",),
        switches=switches,
        features=("cuda",) if cuda else (),
        own_files=OWN_FILES,
        compile_minutes=10 if cuda else 5,
        warnings=_warnings(build),
    )


def _warnings(build: Build) -> tuple[str, ...]:
    if build.holds(When(version="<2.9")):
        return ()
    # It goes with torch 2.8, which does not build with CUDA 13.
    older = "but it cannot be built with CUDA 13" if build.holds(When(cuda=">=13")) else "and it goes with torch 2.8.0"
    return (
        f"torchaudio {build.release.version} cannot load or save files without TorchCodec, which is not built with it. "
        "Install TorchCodec, or use soundfile directly. "
        f"2.8.0 is the last release that reads files by itself, {older}.",
    )


def _cmake_steps(build: Build, env: Mapping[str, str], wheel: Step) -> tuple[Step, ...]:
    configure = Step(
        "configure",
        beside(__file__, "configure.sh"),
        env=env,
        after=("python", "source"),
        outputs=("src/build/tree/CMakeCache.txt", "src/build/tree/build.ninja"),
        files=wheel.files,
    )
    expectations = [Expect("torch", "^-- Found Torch", "Give a torch wheel that has its share/cmake folder: --wheel")]
    if is_on(env["USE_CUDA"]):
        fix = "Give a torch wheel that has CUDA (--wheel), or build without it: --set USE_CUDA=0"
        expectations.append(Expect("CUDA", "^-- (Caffe2|PyTorch): CUDA detected", fix))
        if env.get("TORCH_CUDA_ARCH_LIST") == ";".join(build.gpu_archs):
            expectations += gpu_code(build, "Added CUDA NVCC flags for:")
    compile_ = Step(
        "compile",
        'ninja -j "$JOBS"\n',
        env=env,
        cwd="src/build/tree",
        after=("python", "source", "configure", "gate"),
    )
    rest = (trial_step(compile_.cwd, env),) if build.trial else (compile_, wheel)
    return (configure, gate_step(configure, expectations), *rest)
