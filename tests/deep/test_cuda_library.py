"""A real CUDA library, built to the end on the twins."""

import json
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile

from tests.standins.board.sshd import free_port

BOARDS = ("--board=nano", "--board=tx2", "--board=xavier-nx")
# As JetPack 4's list of packages once was: CUPTI taken for a part of cuda-libraries.
CUPTI_FAULT = '[[nvidia]]\ncomponent = "cuda"\nnames = ["libcupti"]\npackages = { "*" = "cuda-libraries-{series}" }\n'
SMALL = '__global__ void kernel() {}\nextern "C" int squares_on_cpu(int n) { return n * (n + 1) * (2 * n + 1) / 6; }\n'


def built(project, *flags):
    (file,) = project.json("build.squares", *flags)["builds"][0]["files"]
    return Path(file), json.loads(Path(f"{file}.json").read_text())


def cache_results(project):
    """What ccache did with each source file."""
    (log,) = project.root.glob("work/squares-*/logs/ccache.log")
    entries = (entry.split("\n") for entry in f"\n{log.read_text()}".split("\n# ")[1:])
    return {Path(name).name: lines for name, *lines in entries}


def runpath(archive):
    with tarfile.open(archive) as opened:
        dynamic = ELFFile(opened.extractfile("squares/lib/libsquares.so")).get_section_by_name(".dynamic")
        return [tag.runpath for tag in dynamic.iter_tags("DT_RUNPATH")]


@pytest.mark.parametrize(
    ("twin", "flags", "code", "packages"),
    [
        ("jetpack-4.6", BOARDS, "sm_53 sm_62 sm_72", "cuda-cudart-10-2 cuda-cupti-10-2 cuda-nvtx-10-2 libcublas10"),
        (
            "jetpack-4.6",
            (*BOARDS, "--compiler=gcc"),
            "sm_53 sm_62 sm_72",
            "cuda-cudart-10-2 cuda-cupti-10-2 cuda-nvtx-10-2 libcublas10",
        ),
        (
            "jetpack-5.1",
            ("--board=xavier-nx",),
            "sm_72",
            "cuda-cudart-11-4 cuda-cupti-11-4 cuda-nvtx-11-4 libcublas-11-4",
        ),
    ],
    ids=["4-clang", "4-gcc", "5"],
)
def test_it_builds_and_gives_the_same_bytes_from_the_cache_and_without_it(
    project, on_twin, twin, flags, code, packages
):
    flags = [*on_twin(twin), *flags]
    file, manifest = built(project, *flags)
    assert manifest["audit"]["sass"] == code.split()
    assert {"compiler", "nvcc"} <= set(manifest["toolchain"]["swapped"])
    assert [name for name in manifest["runtime_packages"] if "python" not in name] == packages.split()
    assert runpath(file) == ["$ORIGIN"]
    checks = {check["name"]: check["status"] for check in manifest["smoke"][0]["checks"]}
    assert (checks["squares.on-the-cpu"], checks["squares.libraries"]) == ("passed", "passed")
    assert checks["squares.on-the-gpu"] == "not-run"
    assert "cache_miss" in cache_results(project)["squares.cu"]
    listing = ["docker", "run", "--rm", "--network=none", manifest["image"], "dpkg-query", "-W"]
    installed = subprocess.check_output(listing, text=True)
    assert "cuda-toolkit-" in installed and "libnvinfer" not in installed

    for folder in (project.root / "work", project.folder / "dist"):
        shutil.rmtree(folder)
    _, again = built(project, *flags)
    results = cache_results(project)
    assert "direct_cache_hit" in results["squares.cu"] and "direct_cache_hit" in results["versions.cpp"]
    assert again["sha256"] == manifest["sha256"]

    for folder in (project.root / "work", project.root / "cache/ccache", project.folder / "dist"):
        shutil.rmtree(folder)
    _, cold = built(project, *flags, "--no-rehearse")
    assert "cache_miss" in cache_results(project)["squares.cu"]
    assert cold["sha256"] == manifest["sha256"]


def test_a_lacking_library_stops_the_rehearsal_and_a_rejected_result_needs_no_compiling(project, on_twin):
    flags = [*on_twin("jetpack-4.6"), *BOARDS]
    table = project.folder / "configs/libraries.toml"
    table.write_text(CUPTI_FAULT)
    failure = project.json("build.squares", *flags, "--rehearse", status=1)
    assert "libcupti.so.11.2, needed by squares/lib/libsquares.so, is not found" in failure["error"]
    assert "configs/libraries.toml" in failure["fix"]

    assert "libcupti.so.11.2" in project.json("build.squares", *flags, status=1)["error"]
    table.unlink()
    shutil.rmtree(project.root)
    _, manifest = built(project, *flags)
    assert "cuda-cupti-10-2" in manifest["runtime_packages"]
    assert not list(project.root.glob("work/squares-*"))


def test_the_arm64_ccache_that_a_board_gets_serves_cuda_files(project, on_twin):
    flags = [on_twin("jetpack-4.6")[0], "--toolchain=emulated", "--board=nano"]
    (project.folder / "library/source/squares.cu").write_text(SMALL)  # Thrust takes minutes under emulation.
    built(project, *flags)
    built(project, *flags, "--fresh")
    assert "direct_cache_hit" in cache_results(project)["squares.cu"]
    assert [path.name for path in project.root.glob("work/squares-*/inputs/ccache-*")] == ["ccache-aarch64.tar"]


def test_a_helper_with_the_oldest_distcc_serves(project, on_twin):
    flags, port = on_twin("jetpack-4.6"), free_port()
    helper = project.start("helper", flags[0], f"--port={port}")
    assert any("Helping with clang++-9" in line for line in helper.stderr)
    built(project, *flags, "--board=nano", f"--helper=localhost:{port}/1")
    helper.terminate()
    assert helper.stderr.read().count("Served a job.") >= 2  # the check of its compiler, and versions.cpp
