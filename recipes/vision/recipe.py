"""TorchVision. Its setup.py has no configure-only stage, so one step runs the gate and builds."""

from jetwright.recipe import (
    Build,
    Step,
    When,
    Work,
    beside,
    extension_environment,
    extension_switches,
    is_on,
    own_python_tag,
)

# Feature: its switch, and the releases that have it.
FEATURES = {
    "cuda": ("FORCE_CUDA", ""),
    "jpeg": ("TORCHVISION_USE_JPEG", ""),
    "png": ("TORCHVISION_USE_PNG", ""),
    "webp": ("TORCHVISION_USE_WEBP", ">=0.20"),
    "video": ("TORCHVISION_USE_FFMPEG", "<0.26"),
}
FFMPEG = ("ffmpeg", "libavcodec-dev", "libavformat-dev", "libswresample-dev", "libswscale-dev")


def recipe(build: Build) -> Work:
    switches = _switches(build)
    features = [
        name for name, (switch, span) in FEATURES.items() if is_on(switches[switch]) and build.holds(When(version=span))
    ]
    goal = "trial" if build.trial else "wheel"
    expected = " ".join(f"{name}={FEATURES[name][0]}" for name in features)
    retag = own_python_tag(build) if build.holds(When(version=">=0.29")) else ""
    step = Step(
        goal,
        f'python "$FILES/gated_setup.py" {goal} {expected}\n{retag}',
        env=extension_environment(build) | switches,
        after=("python", "source"),
        outputs=("trial.json",) if build.trial else ("out/*.whl",),
        files={"gated_setup.py": beside(__file__, "on_target/gated_setup.py")},
    )
    packages, runtime_packages = _packages(build, features)
    return Work(
        steps=(step,),
        packages=packages,
        runtime_packages=runtime_packages,
        switches=switches,
        features=tuple(features),
        disk_mb=4000,
        job_memory_mb=1500,
        own_files=("*/src/torchvision/csrc/*",),
        compile_minutes=14 if "cuda" in features else 8,
    )


def _switches(build: Build) -> dict[str, str]:
    defaults = {
        "TORCHVISION_USE_JPEG": "1",
        # It needs libpng 1.6, and the systems before Ubuntu 18.04 have 1.2.
        "TORCHVISION_USE_PNG": "1" if build.holds(When(glibc=">=2.27")) else "0",
        "TORCHVISION_USE_WEBP": "1",
        "TORCHVISION_USE_FFMPEG": "0",
        # A Jetson's library of that name has another interface, and its video decoder is not the desktop's.
        "TORCHVISION_USE_NVJPEG": "0",
        "TORCHVISION_USE_VIDEO_CODEC": "0",
    }
    switches = extension_switches(build, defaults)
    # setup.py treats only a literal 1 as on.
    return switches | {switch: str(int(is_on(switches[switch]))) for switch, _ in FEATURES.values()}


def _packages(build: Build, features: list[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The apt packages for building, and those for running."""
    png = "libpng16-16" if build.holds(When(glibc=">=2.27")) else "libpng12-0"
    libraries = {
        "jpeg": (("libjpeg-dev",), "libjpeg62-turbo" if build.platform.os == "debian" else "libjpeg8"),
        "png": (("libpng-dev",), "libpng16-16t64" if build.holds(When(glibc=">=2.39")) else png),
        "webp": (("libwebp-dev",), "libwebp7" if build.holds(When(glibc=">=2.35")) else "libwebp6"),
        "video": (FFMPEG, "ffmpeg"),
    }
    chosen = [libraries[name] for name in features if name in libraries]
    return tuple(name for names, _ in chosen for name in names), tuple(name for _, name in chosen)
