"""The audit on what NVIDIA's compiler emits, and on wheels from the index."""

import re
import subprocess
import sys
import zipfile
from collections import Counter

import pytest

from jetwright.catalog.load import load_catalog
from jetwright.verify.audit import audit
from jetwright.verify.audit.contents import read_contents
from jetwright.verify.audit.elf import read_binary
from jetwright.verify.audit.window import Window
from jetwright.verify.environment.inventory import Distribution, as_contents
from jetwright.verify.environment.on_target import inventory

TARGETS = [
    "arch=compute_87,code=[sm_87,compute_87]",
    "arch=compute_110a,code=sm_110a",
    "arch=compute_100f,code=sm_100f",
]


def output(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


@pytest.mark.parametrize(
    "flags", [[], ["-Xfatbin=-compress-all", "-rdc=true"]], ids=["plain", "compressed-relocatable"]
)
def test_lists_what_cuobjdump_lists(cuda_bin, tmp_path, flags):
    source, made = tmp_path / "twice.cu", tmp_path / "twice.o"
    source.write_text("__global__ void twice(float *x) { x[threadIdx.x] *= 2; }")
    output(cuda_bin / "nvcc", "-c", source, "-o", made, *flags, *(f"-gencode={target}" for target in TARGETS))
    listing = output(cuda_bin / "cuobjdump", "--all-fatbin", "--list-elf", "--list-ptx", made)
    theirs = Counter(re.findall(r"sm_(\d+)[af]?\.(cubin|ptx)", listing))
    with made.open("rb") as file:
        [codes] = read_binary(Window(file, 0, made.stat().st_size)).modules
    assert Counter((str(code.arch), "cubin" if code.kind == "sass" else "ptx") for code in codes) == theirs
    assert {code.name for code in codes} == {"sm_87", "compute_87", "sm_110a", "sm_100f"}


def download(folder, requirement, python, tag):
    pip = [sys.executable, "-m", "uv", "tool", "run", "pip", "download", "--no-deps", "--only-binary=:all:"]
    output(*pip, "--dest", folder, "--python-version", python, "--platform", tag, requirement)
    return list(folder.glob("*.whl"))


def errors(paths, platform, *boards):
    catalog = load_catalog()
    report = audit(paths, catalog.platform(platform), [catalog.board(name) for name in boards], catalog)
    return report, {found.check for found in report.findings if found.severity == "error"}


def test_the_indexs_arm64_vision_suits_debian_and_no_jetson(tmp_path):
    wheels = download(tmp_path, "torchvision==0.21.0", "3.11", "manylinux_2_28_aarch64")
    assert errors(wheels, "debian-12")[1] == set()
    assert errors(wheels, "jetpack-6.2", "orin-nano")[1] == {"cpu-only"}
    assert errors(wheels, "jetpack-4.6", "nano")[1] == {"cpu-only", "tags"}


def test_a_cuda_10_wheel_for_a_pc(tmp_path):
    report, checks = errors(download(tmp_path, "torchvision==0.8.2", "3.8", "manylinux1_x86_64"), "jetpack-4.6", "nano")
    assert checks == {"tags", "machine"}
    # As cuobjdump 11.8 lists them; later ones refuse sm_35.
    assert (report.sass, report.ptx) == (("sm_35", "sm_50", "sm_60", "sm_70", "sm_75"), ("compute_50",))


def test_installed_files_read_as_they_do_in_the_wheel(tmp_path, monkeypatch):
    (path,) = download(tmp_path, "torchvision==0.8.2", "3.8", "manylinux1_x86_64")
    with zipfile.ZipFile(path) as wheel:
        wheel.extractall(tmp_path / "site")
    with monkeypatch.context() as patch:
        patch.setattr(sys, "path", [str(tmp_path / "site")])
        (listed,) = inventory.distributions({"names": ["torchvision"], "marks": {}})
    packed = read_contents(path, []).binaries
    assert packed["torchvision/_C.so"].modules
    assert as_contents(Distribution.model_validate(listed), []).binaries == packed


@pytest.mark.parametrize(
    ("requirement", "python", "platform", "board", "warned"),
    [
        ("numpy==1.19.5", "3.6", "jetpack-4.6", "nano", {"crash"}),
        ("opencv-python==4.10.0.84", "3.10", "jetpack-6.2", "orin-nano", {"library", "cpu-only"}),
        ("torchaudio==2.2.2", "3.10", "jetpack-6.2", "orin-nano", {"library", "abi"}),
    ],
)
def test_the_indexs_arm64_wheels_pass_with_warnings(tmp_path, requirement, python, platform, board, warned):
    report, failed = errors(download(tmp_path, requirement, python, "manylinux2014_aarch64"), platform, board)
    assert (failed, {found.check for found in report.findings}) == (set(), warned)
