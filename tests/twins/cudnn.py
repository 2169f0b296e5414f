"""cuDNN and TensorRT, packed as JetPack packs them.

cuDNN 9 is real, from NVIDIA's wheel. There is no arm64 cuDNN 8 to be had, so its real headers go with a stand-in
library that defines nothing. TensorRT is a stand-in altogether: a header with its version, and such libraries.
"""

import sys

from uv import find_uv_bin

from jetwright.process import call
from jetwright.sources.debian import unpack_binaries
from jetwright.verify.smoke.on_target.elf import library
from tests.standins.nvidia_repository import build_package

FRONTEND = "twin-cudnn-frontend"
_LIB, _INCLUDE = "usr/lib/aarch64-linux-gnu", "usr/include/aarch64-linux-gnu"
_WHEELS = {"8": ("nvidia-cudnn-cu11", "x86_64"), "9": ("nvidia-cudnn-cu12", "aarch64")}


def cudnn_packages(cudnn, scratch, network):
    major = cudnn.version.partition(".")[0]
    runtime, dev = scratch / "cudnn", scratch / "cudnn-dev"
    for folder in (runtime / _LIB, dev / _LIB, dev / _INCLUDE):
        folder.mkdir(parents=True)
    wheel = _install(*_WHEELS[major], cudnn.version, scratch / "wheel", network) / "nvidia/cudnn"
    if major == "9":
        for path in wheel.glob("lib/*.so.9"):
            path.replace(runtime / _LIB / path.name)
    else:
        _stand_in(runtime, "libcudnn.so.8")
    for path in (runtime / _LIB).iterdir():
        (dev / _LIB / path.stem).symlink_to(path.name)
    # The headers carry the major version in their names, and the usual names in /usr/include are links.
    for path in wheel.glob("include/*.h"):
        if not path.stem.endswith(f"_v{major}"):
            versioned = f"{path.stem}_v{major}.h"
            path.replace(dev / _INCLUDE / versioned)
            (dev / "usr/include" / path.name).symlink_to(f"aarch64-linux-gnu/{versioned}")
    names = ("libcudnn8", "libcudnn8-dev") if major == "8" else ("libcudnn9-cuda-12", "libcudnn9-dev-cuda-12")
    debs = [build_package(runtime, names[0], "arm64"), build_package(dev, names[1], "arm64", names[:1])]
    if major == "9":  # Debian's package of these headers, which its torch source needs, would bring a second CUDA.
        unpack_binaries(
            {"libcudnn-frontend-dev": scratch / "frontend"}, "trixie", "arm64", network, ("main", "contrib")
        )
        debs.append(build_package(scratch / "frontend", FRONTEND, "arm64"))
    return debs


def tensorrt_packages(tensorrt, scratch):
    numbers = dict(zip(("MAJOR", "MINOR", "PATCH"), tensorrt.version.split("."), strict=False))
    debs = []
    for stem in ("libnvinfer", "libnvinfer_plugin"):
        name, soname = stem.replace("_", "-"), f"{stem}.so.{numbers['MAJOR']}"
        runtime, dev = scratch / name, scratch / f"{name}-dev"
        _stand_in(runtime, soname)
        for folder in (dev / _LIB, dev / _INCLUDE):
            folder.mkdir(parents=True)
        (dev / _LIB / f"{stem}.so").symlink_to(soname)
        if stem == "libnvinfer":
            lines = "".join(f"#define NV_TENSORRT_{part} {number}\n" for part, number in numbers.items())
            (dev / _INCLUDE / "NvInferVersion.h").write_text(lines)
            (dev / _INCLUDE / "NvInfer.h").write_text('#include "NvInferVersion.h"\n')
        debs.append(build_package(runtime, name + numbers["MAJOR"], "arm64"))
        debs.append(build_package(dev, f"{name}-dev", "arm64", [name + numbers["MAJOR"]]))
    return debs


def _stand_in(tree, soname):
    (tree / _LIB).mkdir(parents=True, exist_ok=True)
    (tree / _LIB / soname).write_bytes(library(soname, [], 0, "aarch64"))


def _install(name, machine, version, folder, network):
    command = [find_uv_bin(), "pip", "install", "-q", "--no-cache", "--no-deps", f"--target={folder}"]
    command += [f"--python-platform={machine}-manylinux_2_31", f"--python={sys.executable}", f"{name}=={version}"]
    call(command, env=network.environment(str(network.ca_bundle)))
    return folder
