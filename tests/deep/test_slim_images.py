"""What a builder image leaves out, with real apt and empty packages that depend on each other as NVIDIA's do."""

import subprocess

import pytest

from jetwright.catalog.load import load_catalog
from jetwright.report import Reporter
from jetwright.targets.base import Needs
from jetwright.targets.choose import open_target
from tests.standins.nvidia_repository import build_package, moved, publishing, serving

DEPENDS = {
    "cuda-toolkit-12-6": ["cuda-tools-12-6 (>= 1)", "cuda-documentation-12-6 (>= 1)", "libcublas-dev-12-6"],
    "cuda-tools-12-6": ["cuda-command-line-tools-12-6", "cuda-visual-tools-12-6 (>= 1)"],
    "cuda-command-line-tools-12-6": ["cuda-gdb-12-6 (>= 1)", "cuda-cupti-dev-12-6"],
    "cuda-visual-tools-12-6": ["nsight-compute-2024.3.1"],
    "nsight-compute-2024.3.1": ["libxau6"],
    "cuda-documentation-12-6": ["cuda-nvml-dev-12-6"],  # Nothing else needs it, and it must stay.
    **{f"{name}-12-6": [] for name in ("cuda-nvml-dev", "libcublas-dev", "cuda-gdb", "cuda-cupti-dev")},
}
UNUSED = {"cuda-documentation-12-6", "nsight-compute-2024.3.1", "libxau6"}
LIB = "usr/local/cuda-12.6/targets/aarch64-linux/lib"


@pytest.mark.usefixtures("docker")
@pytest.mark.parametrize("whole", [False, True])
def test_it_has_all_that_builds_use_and_what_a_build_asks_for(tmp_path, whole):
    catalog = load_catalog()
    jetpack, debian = catalog.platform("jetpack-6.2"), catalog.platform("debian-12")
    (tmp_path / "libcublas-dev-12-6" / LIB).mkdir(parents=True)
    for name in ("libcublas.so", "libcublasLt_static.a", "libcudart_static.a"):
        (tmp_path / "libcublas-dev-12-6" / LIB / name).touch()
    with publishing(tmp_path / "host") as publisher:
        debs = [build_package(tmp_path / name, name, "arm64", depends) for name, depends in DEPENDS.items()]
        publisher.publish(jetpack.repositories[0], "arm64", debs)
    with serving(tmp_path / "host") as url:
        changes = {field: getattr(debian, field) for field in ("os", "codename", "base_image", "compilers", "pythons")}
        changes |= {"repositories": [moved(jetpack.repositories[0], url)], "cudnn": None}
        platform = jetpack.model_copy(update=changes)
        needs = Needs(platform, ("cuda-gdb-12-6",), platform.compilers[0], "emulated", whole_toolkit=whole)
        image = open_target(catalog, Reporter(), "docker").provide(needs).image
    script = f"apt-get -qq check && ls /{LIB} && dpkg-query -W -f '${{db:Status-Status}}:${{Package}} '"
    said = subprocess.check_output(["docker", "run", "--rm", "--network=none", image, "sh", "-c", script], text=True)
    subprocess.run(["docker", "rmi", image], check=True)
    found = {word.removeprefix("installed:") for word in said.split()}
    everything = {*DEPENDS, *UNUSED, "libcublas.so", "libcublasLt_static.a", "libcudart_static.a"}
    assert everything - found == (set() if whole else {*UNUSED, "libcublasLt_static.a"})
