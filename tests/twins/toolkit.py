"""Debian's real CUDA toolkit, cut into packages with NVIDIA's names, folders and split.

As in NVIDIA's repository, a library's package does not depend on the other libraries that it needs, CUPTI is no part
of cuda-libraries, and the names without a version come only with the -dev packages. Left out: the profilers, the
debugger, and the static copies of the shared libraries.
"""

import re
import shutil
from fnmatch import fnmatchcase
from pathlib import Path

from jetwright.sources.debian import unpack_binaries
from jetwright.sources.tree import Slot
from tests.standins.nvidia_repository import build_package

_NPP = [f"libnpp{part}" for part in ("c", "ial", "icc", "idei", "if", "ig", "im", "ist", "isu", "itc", "s")]
# NVIDIA's package, without the version in its name, and Debian's packages that hold the same files.
_LIBRARIES = {
    "bullseye": {
        "cuda-cudart": ["libcudart11.0"],
        "cuda-nvrtc": ["libnvrtc11.2"],
        "libcublas": ["libcublas11", "libcublaslt11"],
        "libcufft": ["libcufft10", "libcufftw10"],
        "libcurand": ["libcurand10"],
        "libcusolver": ["libcusolver11"],
        "libcusparse": ["libcusparse11"],
        "libnpp": [f"{name}11" for name in _NPP],
    },
    "trixie": {
        "cuda-cudart": ["libcudart12"],
        "cuda-nvrtc": ["libnvrtc12", "libnvrtc-builtins12.4"],
        "libcublas": ["libcublas12", "libcublaslt12"],
        "libcufft": ["libcufft11", "libcufftw11"],
        "libcufile": ["libcufile0"],
        "libcurand": ["libcurand10"],
        "libcusolver": ["libcusolver11"],
        "libcusparse": ["libcusparse12"],
        "libnpp": [f"{name}12" for name in _NPP],
        "libnvjitlink": ["libnvjitlink12"],
    },
}
_TOOLS = {
    "bullseye": {
        "cuda-cupti": ["libcupti11.2"],
        "cuda-libraries-dev": ["nvidia-cuda-dev", "libnvidia-ml-dev", "libcub-dev", "libthrust-dev"],
    },
    "trixie": {
        "cuda-cupti": ["libcupti12"],
        "cuda-libraries-dev": [
            *("nvidia-cuda-dev", "libnvidia-ml-dev", "libcub-dev", "libthrust-dev", "libcu++-dev", "libcufile-dev")
        ],
    },
}
_EVERYWHERE = {
    "cuda-nvtx": ["libnvtoolsext1"],
    "cuda-cupti-dev": ["libcupti-dev"],
    "cuda-nvcc": ["nvidia-cuda-toolkit"],
}
_STATIC_ONLY = ("libcudart_static.a", "libcudadevrt.a", "libculibos.a")

# Where Debian has a file, and where NVIDIA has it below /usr/local/cuda-X.Y. The first that fits counts.
_TARGET = "targets/aarch64-linux"
_PLACES = {
    "usr/bin/nvcc": None,  # Debian's scripts around the real programs
    "usr/lib/nvidia-cuda-toolkit/bin/g*": None,
    "usr/lib/nvidia-cuda-toolkit/bin/nvcc.profile": None,
    "usr/bin/compute-sanitizer": None,
    "usr/lib/nvidia-cuda-toolkit/bin/cicc": "nvvm/bin",
    "usr/lib/nvidia-cuda-toolkit/libdevice/*": "nvvm/libdevice",
    "usr/lib/nvidia-cuda-toolkit/bin/*": "bin",
    "usr/bin/*": "bin",
    "usr/lib/nvidia-cuda-toolkit/include/aarch64-linux-gnu/*": f"{_TARGET}/include",
    "usr/include/*": f"{_TARGET}/include",
    "usr/lib/aarch64-linux-gnu/*": f"{_TARGET}/lib",
}
_PROFILE = """\
TOP = $(_HERE_)/..
NVVMIR_LIBRARY_DIR = $(TOP)/nvvm/libdevice
PATH += $(TOP)/nvvm/bin:$(_HERE_):
INCLUDES += "-I$(TOP)/$(_TARGET_DIR_)/include" $(_SPACE_)
LIBRARIES =+ $(_SPACE_) "-L$(TOP)/$(_TARGET_DIR_)/lib$(_TARGET_SIZE_)/stubs" \
"-L$(TOP)/$(_TARGET_DIR_)/lib$(_TARGET_SIZE_)"
"""


def arm64_packages(suite, home, scratch, network):
    """The .deb files of a toolkit that installs into `home`, such as /usr/local/cuda-10.2."""
    series = _series(home)
    parts = _LIBRARIES[suite] | _TOOLS[suite] | _EVERYWHERE
    unpacked = _unpacked(parts, suite, "arm64", network)
    roots = {name: scratch / name / home[1:] for name in parts}
    for name, root in roots.items():
        _arrange(unpacked / name, root)
    (roots["cuda-nvcc"] / "bin/nvcc.profile").write_text(_PROFILE)
    (roots["cuda-libraries-dev"] / "include").symlink_to(f"{_TARGET}/include")
    (roots["cuda-cudart"] / "lib64").symlink_to(f"{_TARGET}/lib")
    if suite == "trixie":
        _suit_new_glibc(roots["cuda-libraries-dev"] / _TARGET / "include/crt/math_functions.h")

    def full(name):
        return "libcublas10" if (name, series) == ("libcublas", "10-2") else f"{name}-{series}"

    # Before CUDA 11 the runtime's own package tells the loader of the folder.
    loader = "cuda-cudart" if series == "10-2" else "config"
    (scratch / loader / "etc/ld.so.conf.d").mkdir(parents=True)
    (scratch / loader / f"etc/ld.so.conf.d/cuda-{series}.conf").write_text(f"{home}/{_TARGET}/lib\n")
    common = [] if series == "10-2" else [f"cuda-toolkit-{series}-config-common"]
    depends = {"cuda-libraries-dev": [full("cuda-libraries")], "cuda-cupti-dev": [full("cuda-cupti")]}
    depends["cuda-nvcc"] = ["g++", "libc6-dev", "make"]  # NVIDIA's depends on build-essential
    debs = [build_package(scratch / name, full(name), "arm64", depends.get(name, common)) for name in parts]
    debs += [build_package(scratch / "config", name, "arm64") for name in common]
    return [
        *debs,
        build_package(scratch / "libraries", full("cuda-libraries"), "arm64", list(map(full, _LIBRARIES[suite]))),
        build_package(
            scratch / "toolkit",
            full("cuda-toolkit"),
            "arm64",
            list(map(full, parts)),
            f"ln -sfn {home} /usr/local/cuda",
        ),
    ]


def x86_packages(suite, home, scratch, network):
    """The same nvcc for a PC. From CUDA 12.2 on, NVIDIA packs nvvm/ by itself."""
    series, root = _series(home), scratch / "nvcc" / home[1:]
    _arrange(_unpacked({"nvcc": ["nvidia-cuda-toolkit"]}, suite, "amd64", network) / "nvcc", root)
    debs = []
    if suite == "trixie":
        shutil.move(root / "nvvm", scratch / "nvvm" / home[1:] / "nvvm")
        debs.append(build_package(scratch / "nvvm", f"cuda-nvvm-{series}", "amd64"))
    return [*debs, build_package(scratch / "nvcc", f"cuda-nvcc-{series}", "amd64")]


def _series(home):
    return home.rpartition("-")[2].replace(".", "-")


def _unpacked(parts, suite, arch, network):
    """A folder for each part. It is kept, since two twins are cut from one toolkit."""

    def make(folder):
        folders = {package: folder / name for name, packages in parts.items() for package in packages}
        versions = unpack_binaries(folders, suite, arch, network, ("main", "non-free"))
        for archive in folder.rglob("*.a"):
            if archive.name not in _STATIC_ONLY:
                archive.unlink()
        return versions

    slot = Slot("toolkit", parts, suite, arch)
    slot.fill(make)
    return slot.path


def _arrange(tree, root):
    for path in tree.rglob("*"):
        name = str(path.relative_to(tree))
        pattern = next((pattern for pattern in _PLACES if fnmatchcase(name, pattern)), None)
        if not _PLACES.get(pattern) or (path.is_dir() and not path.is_symlink()):
            continue
        new = root / _PLACES[pattern] / Path(name).relative_to(Path(pattern).parent)
        new.parent.mkdir(parents=True, exist_ok=True)
        if not path.is_symlink():
            new.hardlink_to(path)
        elif "/" not in str(path.readlink()):
            new.symlink_to(path.readlink())


def _suit_new_glibc(header):
    """Debian 13's glibc declares sinpi and cospi too, as noexcept. JetPack 6's does not have them."""
    text = re.sub(r"(?m)^(extern .* (sin|cos)pif?\([a-z]+ x\));", r"\1 noexcept(true);", header.read_text())
    header.unlink()
    header.write_text(text)
