"""PyTorch's real source for the twins. Debian's tarballs lack third_party/, so its -dev packages make up for that.

1.13.1 is upstream's own tree, with no patch. 2.6.0 has Debian's patches, and its copy of Kineto is turned on again.
"""

import shutil
from pathlib import Path

from jetwright.catalog.load import shipped_catalog
from jetwright.catalog.models import DebianSource
from jetwright.files import sha256_file
from jetwright.report import Reporter
from jetwright.sources.debian import fetch_package, unpack_binaries
from jetwright.sources.fetch import fetch
from jetwright.sources.tree import Slot
from tests.twins.cudnn import FRONTEND

_STANDINS = Path(__file__).parents[1] / "standins/torch_third_party"
# Headers from the Debian release that packaged 1.13.1, and the submodule that each stands for.
_HEADERS = {"libfmt-dev": "fmt", "libflatbuffers-dev": "flatbuffers", "pybind11-dev": "pybind11"}
_LIBRARIES = (
    *("libcpuinfo-dev", "libeigen3-dev", "libfp16-dev", "libfxdiv-dev", "libonnx-dev", "libprotobuf-dev"),
    *("libpsimd-dev", "libpthreadpool-dev", "libsleef-dev", "protobuf-compiler"),
)
_SYSTEMS = ("CPUINFO", "EIGEN_INSTALL", "FP16", "FXDIV", "ONNX", "PSIMD", "PTHREADPOOL", "SLEEF")


def sources(platform, network):
    """Rows for `sources` in configs/releases/torch.toml. They name no run-time package: those are derived."""
    if platform.codename == "trixie":
        row = _debians_2_6().model_dump(exclude_defaults=True, exclude={"runtime_packages"}) | {"kind": "debian"}
        row["packages"] += ["libcutlass-dev", FRONTEND]
        row["switches"] |= {"USE_KINETO": "1"}  # upstream's default, which links CUPTI
        return [row | {"when": {"version": "==2.6.0", "platforms": [platform.name]}}]
    switches = {
        "USE_SYSTEM_LIBS": "0",  # With any value, setup.py does not look for submodules.
        **{f"USE_SYSTEM_{name}": "1" for name in _SYSTEMS},
        "BUILD_CUSTOM_PROTOBUF": "0",
        "USE_EXPERIMENTAL_CUDNN_V8_API": "0",  # No cudnn_frontend of that time can be had.
    }
    when = {"version": "==1.13.1", "platforms": [platform.name]}
    return [
        {"kind": "local", "when": when, "path": str(_tree(network)), "packages": [*_LIBRARIES], "switches": switches}
    ]


def _debians_2_6():
    (release,) = (each for each in shipped_catalog().project("torch").releases if each.version == "2.6.0")
    return next(each for each in release.sources if each.kind == "debian")


def _tree(network):
    def make(folder):
        fetch_package(DebianSource(package="pytorch", suite="bookworm", version="1.13.1"), folder / "tree", network)
        third_party = folder / "tree/third_party"
        unpack_binaries({package: folder / package for package in _HEADERS}, "bookworm", "arm64", network)
        for package, name in _HEADERS.items():
            shutil.copytree(folder / package / "usr/include", third_party / name / "include")
        _, newer = fetch([_debians_2_6()], False, network, Reporter())
        shutil.copy(newer.path / "debian/pocketfft/pocketfft_hdronly.h", third_party / "pocketfft")
        shutil.copytree(_STANDINS, third_party, dirs_exist_ok=True)
        return {}

    slot = Slot("torch for the twins", _HEADERS, [sha256_file(path) for path in sorted(_STANDINS.rglob("*.*"))])
    slot.fill(make)
    return slot.path / "tree"
