"""OpenCV: configure, gate, compile, wheel.

CMake is run directly. The source's setup.py needs scikit-build below 1.0, makes a build tree for each Python, and
stops after the whole compile if one optional file is absent.
"""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from jetwright.recipe import (
    CACHED_NVCC,
    Build,
    Expect,
    When,
    Work,
    beside,
    build_steps,
    cmake_environment,
    configure_step,
    final_switches,
    gpu_code,
    is_on,
    ninja_step,
    wanted,
    wheel_step,
    with_definitions,
)

SMALL_SET = (
    *("core", "imgproc", "imgcodecs", "videoio", "highgui", "dnn"),
    *("video", "calib3d", "features2d", "flann", "objdetect"),
)
SMALL_CUDA_SET = ("cudev", "cudaarithm", "cudaimgproc", "cudawarping")


class Library(NamedTuple):
    title: str
    switch: str
    heading: str  # in CMake's summary
    packages: tuple[str, ...]


# Each under the name of its feature.
LIBRARIES = {
    "gstreamer": Library(
        "GStreamer", "WITH_GSTREAMER", "GStreamer", ("libgstreamer1.0-dev", "libgstreamer-plugins-base1.0-dev")
    ),
    "ffmpeg": Library(
        "FFmpeg", "WITH_FFMPEG", "FFMPEG", ("libavcodec-dev", "libavformat-dev", "libavutil-dev", "libswscale-dev")
    ),
    "v4l": Library("V4L", "WITH_V4L", "v4l/v4l2", ()),
    "gui": Library("GTK", "WITH_GTK", r"GTK\+", ("libgtk-3-dev",)),
}
# Without one of the image libraries, OpenCV compiles a copy of its own.
PACKAGES = ("pkg-config", "libeigen3-dev", "libjpeg-dev", "libpng-dev", "libtiff-dev", "libwebp-dev", "zlib1g-dev")

# A release ignores the names that it does not know.
OFF = (
    # The wheel holds one module, with everything linked into it.
    *("BUILD_SHARED_LIBS", "BUILD_TESTS", "BUILD_PERF_TESTS", "BUILD_DOCS", "BUILD_JAVA"),
    *("BUILD_opencv_apps", "BUILD_opencv_python2"),
    # These would be downloaded while configuring.
    *("WITH_IPP", "WITH_KLEIDICV"),
    # A Jetson has no OpenCL, and its video decoder is not the desktop's.
    *("WITH_OPENCL", "WITH_NVCUVID", "WITH_NVCUVENC", "BUILD_opencv_cudacodec", "WITH_VA", "WITH_VA_INTEL"),
    # These would be turned on if the build machine happens to have their libraries.
    *("WITH_1394", "WITH_AVIF", "WITH_JASPER", "WITH_LAPACK", "WITH_OPENEXR", "WITH_TESSERACT", "WITH_VTK"),
    *("BUILD_opencv_freetype", "BUILD_opencv_hdf", "BUILD_opencv_ovis", "BUILD_opencv_sfm"),
    "OPENCV_FFMPEG_ENABLE_LIBAVDEVICE",
    "OPENCV_ENABLE_NONFREE",
    "ENABLE_CCACHE",  # CC and CXX are cached already
)
ON = (
    "PYTHON3_LIMITED_API",  # as in PyPI's wheels
    "BUILD_OPENJPEG",
    "BUILD_INFO_SKIP_SYSTEM_VERSION",  # the builder's kernel would be named in the module
)
OWN_FILES = (
    *("/src/opencv/modules/*", "/src/opencv/3rdparty/*", "/src/opencv/hal/*"),
    *("/src/opencv_contrib/modules/*", "/src/build/modules/*"),
)


def recipe(build: Build) -> Work:
    switches = _switches(build)
    cuda = is_on(switches["WITH_CUDA"])
    features = [name for name, library in LIBRARIES.items() if is_on(switches[library.switch])]
    packages = [package for name in features for package in LIBRARIES[name].packages]
    if cuda:
        features += ["cuda", "cudnn"] if is_on(switches["WITH_CUDNN"]) else ["cuda"]
    if not switches["BUILD_LIST"] and wanted(build, "BUILD_opencv_ximgproc", True):
        features.append("contrib")
    # The switch is ours: OpenCV always tries. Under Python 3.6 it is reported to fail.
    if wanted(build, "WITH_TYPE_HINTS", build.holds(When(python=">=3.7"))):
        features.append("typing")
    env = cmake_environment(build, cuda)
    script = with_definitions(switches, (CACHED_NVCC if cuda else "") + beside(__file__, "configure.sh"))
    configure = configure_step(script, env)
    compile_ = ninja_step(env, "opencv_python3", outputs=("src/build/lib/python3/cv2*.so",))
    wheel = wheel_step(beside(__file__, "wheel.sh"), {"VERSION": build.full_version})
    return Work(
        steps=build_steps(build, configure, _expectations(build, switches, features), compile_, wheel),
        packages=(*PACKAGES, *packages),
        # appsink and videoconvert, which every pipeline needs, are plugins that no library links.
        runtime_packages=("gstreamer1.0-plugins-base",) if "gstreamer" in features else (),
        switches=switches,
        features=tuple(features),
        warnings=tuple(_warnings(switches, features)),
        disk_mb=4000,
        job_memory_mb=1200,
        heavy=("*/python/src2/cv2.cpp",),
        own_files=OWN_FILES,
        compile_minutes=(60 if "contrib" in features else 17) * (3 if cuda else 1),
    )


def _switches(build: Build) -> dict[str, str]:
    cuda = wanted(build, "WITH_CUDA", build.platform.cuda is not None)
    # OpenCV links cuDNN by a name that NVIDIA's wheel of it lacks.
    packaged = build.platform.cudnn is not None and not build.platform.cudnn.requirements
    cudnn = cuda and wanted(build, "WITH_CUDNN", packaged and build.holds(When(cudnn=">=7.5")))
    chosen = {
        **dict.fromkeys(OFF, False),
        **dict.fromkeys(ON, True),
        **{library.switch: True for library in LIBRARIES.values()},
        "WITH_GTK": "gui" in build.options,
        "WITH_ADE": "extra-modules" in build.options,  # for G-API; it is fetched only with that option
        "WITH_CUDA": cuda,
        "WITH_CUDNN": cudnn,
        "OPENCV_DNN_CUDA": cudnn,
    }
    small_set = (*SMALL_SET, *(SMALL_CUDA_SET if cuda else ()), "python3")
    defaults = {
        **{name: "ON" if on else "OFF" for name, on in chosen.items()},
        "CMAKE_BUILD_TYPE": "Release",
        # Its test program for FFmpeg would not link where FFmpeg was built by a newer gcc than ours.
        "CMAKE_EXE_LINKER_FLAGS": "-Wl,--allow-shlib-undefined",
        "BUILD_LIST": "" if "extra-modules" in build.options else ",".join(small_set),
    }
    if cuda:
        defaults |= {"CUDA_ARCH_BIN": " ".join(build.gpu_archs), "CUDA_ARCH_PTX": ""}
    return final_switches(build, defaults)


def _expectations(build: Build, switches: Mapping[str, str], features: list[str]) -> Iterator[Expect]:
    yield _module("python3", "It needs the headers of Python and numpy, and python3 in BUILD_LIST if that is set.")
    for name, (title, switch, heading, packages) in LIBRARIES.items():
        if name in features:
            fix = f"Install {' '.join(packages) or 'linux-libc-dev'}, or build without it: --set {switch}=OFF"
            yield Expect(title, f"^-- +{heading}: +YES", fix)
    fix = "Add the file as an extra source, or turn off the part that wants it."
    yield Expect("a file that OpenCV downloads", "Download failed", fix, absent=True)
    if "typing" in features:
        fix = "Add the module that the log names, or build without cv2.typing: --set WITH_TYPE_HINTS=OFF"
        yield Expect("the type hints", "Typing stubs generation has failed", fix, absent=True)
    if "cuda" in features:
        fix = "Install the CUDA toolkit, or build without it: --set WITH_CUDA=OFF"
        yield Expect("CUDA", "^-- +NVIDIA CUDA: +YES", fix)
        if switches["CUDA_ARCH_BIN"] == " ".join(build.gpu_archs):
            yield from gpu_code(build, "CUDA: NVCC target flags")
    if "cudnn" in features:
        fix = "Install cuDNN's development package, or build without it: --set WITH_CUDNN=OFF"
        yield Expect("cuDNN", "^-- +cuDNN: +YES", fix)
    # CMake silently drops a module if one that it needs is missing.
    names = [name.removeprefix("opencv_") for name in re.findall(r"\w+", switches["BUILD_LIST"])]
    if "contrib" in features:
        names = ["xfeatures2d", "ximgproc", *(("cudafilters", "cudaoptflow") if "cuda" in features else ())]
        names += ["gapi"] if is_on(switches["WITH_ADE"]) else []
    for name in names:
        if name != "python3" and wanted(build, f"BUILD_opencv_{name}", True):
            yield _module(name, f"Check its name and what it needs, or leave it out: --set BUILD_opencv_{name}=OFF")


def _module(name: str, fix: str) -> Expect:
    return Expect(f"the module {name}", f"^-- +To be built:.* {name}( |$)", fix)


def _warnings(switches: Mapping[str, str], features: list[str]) -> Iterator[str]:
    if "gui" not in features:
        yield "This OpenCV cannot open windows, so cv2.imshow raises an error. To enable windows, add --option=gui."
    if "cuda" in features and "cudnn" not in features:
        yield "This OpenCV is built without cuDNN, so cv2.dnn runs networks on the CPU only."
    if is_on(switches["OPENCV_ENABLE_NONFREE"]):
        yield "This OpenCV contains patented algorithms, such as SURF. Check their terms before you use or share it."
