"""The step that makes an environment, with real uv and real pip, and a folder of wheels in place of an index."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from jetwright.catalog.load import load_catalog
from jetwright.catalog.settings import TargetSettings
from jetwright.files import sha256_file
from jetwright.plan.place import choose_python
from jetwright.plan.python import CUDNN_FROM_PIP, VENV_FUNCTIONS, python_step
from jetwright.report import Reporter
from jetwright.run.runner import Job, StepFailed, run
from jetwright.targets.base import System
from jetwright.targets.local import LocalTarget
from tests.standins.bundled_pip import pip_wheel
from tests.standins.made_results import make_wheel


@pytest.fixture(params=["uv", "pip"])
def install(request, tmp_path):
    """Runs the step, and returns the lines of python.txt."""
    catalog = load_catalog()
    target = LocalTarget("local", TargetSettings(kind="local", work_dir=str(tmp_path / "a b")), catalog, Reporter())
    platform = target.inspect().platform
    python = choose_python(catalog, platform, platform.default_pythons[0])
    index = (tmp_path / "index").as_uri()
    env = {"PIP_INDEX_URL": index, "UV_DEFAULT_INDEX": index} | ({"JETWRIGHT_UV": ""} if request.param == "pip" else {})

    def install(locked, wheels=()):
        inputs = {wheel.name: wheel for wheel in wheels}
        step = python_step(python, ["ignored"], list(inputs), locked=locked)
        workspace = target.workspace("python")
        run(workspace, System("test"), Job([step], inputs, env=env), Reporter())
        return workspace.read("python.txt").decode().splitlines()

    return install


def offer(folder, name, version):
    wheel = make_wheel(folder / "index" / name, name, version, requires=["absent"])
    links = (f'<a href="{each.name}">{each.name}</a>' for each in wheel.parent.glob("*.whl"))
    (wheel.parent / "index.html").write_text("<!DOCTYPE html>" + "".join(links))
    return sha256_file(wheel)


def test_exactly_what_is_locked_is_installed(install, tmp_path):
    digest = offer(tmp_path, "first", "1.0")
    offer(tmp_path, "first", "2.0")
    offer(tmp_path, "second", "1.0")
    own = make_wheel(tmp_path, "own", "3.0", requires=["absent"])
    lines = install(f"# A comment\nfirst==1.0 \\\n    --hash=sha256:{digest}\nsecond==1.0\n", [own])
    assert lines[1] == f"# {sha256_file(own)}  {own.name}"
    installed = [line for line in lines[2:] if not line.startswith(("pip==", "setuptools=="))]
    assert installed == ["first==1.0", "own==3.0", "second==1.0"]


@pytest.mark.parametrize("install", ["uv"], indirect=True)
def test_a_file_with_another_hash_is_refused(install, tmp_path):
    digest = offer(tmp_path, "first", "1.0")
    with pytest.raises(StepFailed) as failure:
        install(f"first==1.0 --hash=sha256:{'0' * 64}\nsecond==1.0\n")
    assert digest in failure.value.log.read_text()


@pytest.mark.parametrize("install", ["uv"], indirect=True)
def test_the_cache_keeps_one_copy_of_a_wheel_that_is_sent_again(install, tmp_path):
    for attempt in range(2):
        shutil.rmtree(tmp_path / "a b/work", ignore_errors=True)
        install("# Nothing\n", [make_wheel(tmp_path, "own", "3.0", requires=[f"absent{attempt}"])])
    assert len(list(tmp_path.glob("a b/cache/uv/archive-*/*/own-3.0.dist-info"))) == 1


def test_cudnn_from_pip_has_a_path_that_names_no_python(install, tmp_path):
    wheel = make_wheel(tmp_path, "standin_cudnn", "9.0")
    with zipfile.ZipFile(wheel, "a") as archive:
        archive.writestr("nvidia/cudnn/include/cudnn.h", "")
    install("# nothing else\n", [wheel])
    (venv,) = tmp_path.glob("a b/work/*/venv")
    assert Path(CUDNN_FROM_PIP.replace("$WORK", str(venv.parent)), "include/cudnn.h").exists()


def test_the_shared_installer_replaces_a_build_and_lets_the_system_find_cudnn(tmp_path):
    """As a bundle uses it: pip runs from its wheel, in an environment that exists."""
    venv, version = tmp_path / "env", "{}.{}".format(*sys.version_info)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "--system-site-packages", venv], check=True)
    libraries = venv / f"lib/python{version}/site-packages/nvidia/cudnn/lib"
    libraries.mkdir(parents=True)
    subprocess.run(["gcc", "-shared", "-xc", "/dev/null", "-o", libraries / "libcudnn.so.9"], check=True)
    builds = [make_wheel(tmp_path / str(tag), "own", "1.0", body=f"BUILD = {tag}") for tag in (0, 1)]
    env = {"VENV": str(venv), "VERSION": version, "PIP_WHEEL": str(pip_wheel())}
    script = VENV_FUNCTIONS + 'venv_install_exactly "$1"; venv_install_exactly "$2"'
    subprocess.run(["bash", "-euc", script, "test", *builds], env=os.environ | env, check=True)
    program = "import own; print(own.BUILD, 'libcudnn.so.9' in open('/proc/self/maps').read())"
    assert subprocess.check_output([venv / "bin/python", "-c", program], text=True) == "1 True\n"
    assert (libraries / "libcudnn.so").exists()
