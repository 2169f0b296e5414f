"""TorchVision. Its setup.py has no stage that only configures, so one step passes the gate and builds."""

from packaging.version import Version

from jetwright.plan.build import Build
from jetwright.plan.steps import Expand, Precompiled, Step, Work, beside
from jetwright.plan.switches import final_switches, is_on

# Feature: its switch, and the first release that has it.
FEATURES = {
    "cuda": ("FORCE_CUDA", "0"),
    "jpeg": ("TORCHVISION_USE_JPEG", "0"),
    "png": ("TORCHVISION_USE_PNG", "0"),
    "webp": ("TORCHVISION_USE_WEBP", "0.20"),
    "video": ("TORCHVISION_USE_FFMPEG", "0"),
}
FFMPEG = ("ffmpeg", "libavcodec-dev", "libavformat-dev", "libswresample-dev", "libswscale-dev")

# Each group's own first includes, in its own order, so that the compiler sees the same text with them as without.
# The number is the first release whose files are known to begin so.
PRECOMPILED = {
    Precompiled("*/csrc/ops/*", ("ATen/ATen.h",)): "0.14",
    Precompiled("*/csrc/io/image/*/decode_*", ("torch/types.h", "torch/torch.h")): "0.21",
    Precompiled("*/csrc/io/image/image.cpp", ("torch/types.h", "torch/torch.h")): "0.21",
}


def recipe(build: Build) -> Work:
    version = Version(build.release.version)
    switches = _switches(build)
    features = [
        name for name, (switch, since) in FEATURES.items() if is_on(switches[switch]) and version >= Version(since)
    ]
    env = {**_environment(build), **switches}
    files = {"gated_setup.py": beside(__file__, "on_target/gated_setup.py")}
    expected = " ".join(f"{name}={FEATURES[name][0]}" for name in features)
    step = Step(
        "trial" if build.trial else "wheel",
        f'python "$FILES/gated_setup.py" {"trial" if build.trial else "wheel"} {expected}\n',
        env=env,
        after=("python", "source"),
        outputs=("trial.json",) if build.trial else ("out/*.whl",),
        files=files,
    )
    packages, runtime_packages = _packages(build, features)
    return Work(
        steps=(step,),
        packages=packages,
        runtime_packages=runtime_packages,
        switches=switches,
        features=tuple(features),
        precompiled=tuple(rule for rule, since in PRECOMPILED.items() if version >= Version(since)),
        disk_mb=4000,
        job_memory_mb=1500,
        own_files=("*/src/torchvision/csrc/*",),
        compile_minutes=14 if "cuda" in features else 8,
    )


def _switches(build: Build) -> dict[str, str]:
    defaults = {
        # Without it, and with no GPU in sight, the CUDA operators are left out in silence.
        "FORCE_CUDA": "1" if build.platform.cuda else "0",
        "TORCHVISION_USE_JPEG": "1",
        # It needs libpng 1.6, and the systems before Ubuntu 18.04 have 1.2.
        "TORCHVISION_USE_PNG": "1" if Version(build.platform.glibc) >= Version("2.27") else "0",
        "TORCHVISION_USE_WEBP": "1",
        "TORCHVISION_USE_FFMPEG": "0",
        # A Jetson's library of that name has another interface, and its video decoder is not the desktop's.
        "TORCHVISION_USE_NVJPEG": "0",
        "TORCHVISION_USE_VIDEO_CODEC": "0",
    }
    if build.platform.cuda:
        defaults["TORCH_CUDA_ARCH_LIST"] = ";".join(build.gpu_archs)
        # torch 1.12 and 1.13 misread the versions of compilers that nvcc accepts; the catalog has chosen one.
        defaults["TORCH_DONT_CHECK_COMPILER_ABI"] = "1"
    switches = final_switches(build, defaults)
    # setup.py takes only a literal 1 for on.
    return switches | {switch: str(int(is_on(switches[switch]))) for switch, _ in FEATURES.values()}


def _environment(build: Build) -> dict[str, str]:
    env: dict[str, str] = {"BUILD_VERSION": build.full_version}
    # Pinned to the public version, pip keeps any torch of that release, ours included. NVIDIA's are pre-releases,
    # which no such pin admits.
    (torch,) = build.dependencies
    if torch.origin != "user":
        env["PYTORCH_VERSION"] = torch.version
    if build.platform.arch == "aarch64":
        env["OPENBLAS_CORETYPE"] = "ARMV8"  # numpy 1.19.5 guesses wrong on a Jetson, and dies
    if build.platform.cuda:
        env["PYTORCH_NVCC"] = Expand("$COMPILER_CACHE $CUDACXX")
    return env


def _packages(build: Build, features: list[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """What to build with, and what to run with."""
    glibc = Version(build.platform.glibc)
    png = "libpng16-16t64" if glibc >= Version("2.39") else "libpng16-16" if glibc >= Version("2.27") else "libpng12-0"
    libraries = {
        "jpeg": (("libjpeg-dev",), "libjpeg62-turbo" if build.platform.os == "debian" else "libjpeg8"),
        "png": (("libpng-dev",), png),
        "webp": (("libwebp-dev",), "libwebp7" if glibc >= Version("2.35") else "libwebp6"),
        "video": (FFMPEG, "ffmpeg"),
    }
    chosen = [libraries[name] for name in features if name in libraries]
    return tuple(name for names, _ in chosen for name in names), tuple(name for _, name in chosen)
