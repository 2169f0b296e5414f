"""The ccache that CUDA builds get from the client."""

import io
import platform
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from jetwright.catalog.tools import Ccache, Download
from jetwright.errors import BuildError
from jetwright.files import sha256_file
from jetwright.network import Network
from jetwright.plan.plan import make_plan
from jetwright.recipe import extension_environment
from jetwright.run import runner
from jetwright.run.layout import Job
from jetwright.sources.ccache import ccache_inputs
from jetwright.targets.base import System
from jetwright.toolchain.setup import with_toolchain
from tests.building import CATALOG, Bench, builds
from tests.standins.board.user import User
from tests.standins.nvidia_repository import serving

MACHINE = platform.machine()


def set_up(folder, ccache, user):
    """Runs the step "toolchain" for a JetPack, and returns the work folder."""
    inputs = ccache_inputs(ccache, [MACHINE], Network(CATALOG.settings.network), user)
    step = with_toolchain(make_plan(builds("torch", "jetpack-6.2")[0]), inputs)[0]
    bench = Bench(folder)
    (bench.cuda / "lib64/stubs").mkdir(parents=True)
    (bench.cuda / "lib64/stubs/libcuda.so").touch()
    step.env.update(REAL_CC="gcc", REAL_CXX="g++", CUDA_HOME=str(bench.cuda))
    runner.run(bench.workspace, System("bench"), Job([step], inputs), user)
    return bench.work


def test_it_is_new_enough_for_nvcc_and_stands_for_the_compilers(tmp_path):
    work = set_up(tmp_path, CATALOG.tools.ccache, User())
    said = subprocess.check_output([work / "toolchain/ccache", "--version"], text=True)
    assert tuple(map(int, re.search(r"version (\d+)\.(\d+)", said).groups())) >= (4, 10)
    (tmp_path / "a.c").write_text("int a;")
    env = {"PATH": "/usr/bin", "CCACHE_DIR": str(tmp_path / "ccache"), "CCACHE_STATSLOG": str(tmp_path / "log")}
    for _ in range(2):
        subprocess.run([work / "toolchain/gcc", "-c", "a.c"], cwd=tmp_path, env=env, check=True)
    assert "direct_cache_hit" in (tmp_path / "log").read_text()
    has_driver = b"libcuda.so.1" in subprocess.check_output(["/sbin/ldconfig", "-p"])
    assert (work / "toolchain/driver/libcuda.so.1").exists() != has_driver


@pytest.mark.parametrize("caller", ["recipe", "package"])
def test_the_cuda_files_of_a_torch_extension_are_cached(tmp_path, cuda_bin, caller):
    work = set_up(tmp_path, CATALOG.tools.ccache, User())
    nvcc = {
        "recipe": extension_environment(builds("vision", "jetpack-6.2")[-1])["PYTORCH_NVCC"],
        "package": f"CUDAARCHS=87 bash {Path(__file__).parents[2]}/recipes/_package/nvcc.sh",
    }[caller]
    env = {"PATH": f"{work}/toolchain:/usr/bin", "WORK": work, "COMPILER_CACHE": work / "toolchain/ccache"}
    env |= {"CUDACXX": cuda_bin / "nvcc"}
    env |= {"CCACHE_DIR": tmp_path / "ccache", "CCACHE_DEPEND": "1", "CCACHE_STATSLOG": tmp_path / "log"}
    (tmp_path / "a.cu").write_text("__global__ void nothing() {}")
    # This is the rule that torch's cpp_extension writes for ninja.
    command = f"{nvcc} --generate-dependencies-with-compile --dependency-output a.o.d -c -c a.cu -o a.o"
    for _ in range(2):
        (tmp_path / "a.o.d").unlink(missing_ok=True)
        subprocess.run(["bash", "-c", command], cwd=tmp_path, env=env, check=True)
        assert "cuda_runtime.h" in (tmp_path / "a.o.d").read_text()
    assert "direct_cache_hit" in (tmp_path / "log").read_text()


def test_a_download_is_used_only_if_it_is_the_pinned_one(tmp_path):
    (tmp_path / "served").mkdir()
    archive = tmp_path / "served/ccache.tar.gz"
    with tarfile.open(archive, "w:gz") as packed:  # laid out as its makers' archives are
        packed.add(shutil.which("ccache"), "ccache-4/ccache")
        packed.addfile(tarfile.TarInfo("ccache-4/README.md"), io.BytesIO())
    with serving(archive.parent) as url:

        def pinned(sha256, name=archive.name):
            return Ccache(static={MACHINE: Download(url=f"{url}/{name}", sha256=sha256)})

        assert (set_up(tmp_path / "right", pinned(sha256_file(archive)), User()) / "toolchain/own/ccache").exists()
        with pytest.raises(BuildError, match="not the pinned"):
            set_up(tmp_path / "wrong", pinned("0" * 64), User())
        user = User()
        assert (set_up(tmp_path / "gone", pinned("0" * 64, "gone.tar.gz"), user) / "toolchain/gcc").exists()
        assert "Could not fetch a current ccache" in user.heard
