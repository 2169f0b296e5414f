"""The recipes' checks on real libraries: each passes, and each fails once a wrong answer is planted.

Needs Debian's python3-torch, python3-torchvision, python3-torchaudio and libtorch-dev, and cmake.
"""

import re
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest
from uv import find_uv_bin

from jetwright.plan.plan import make_plan
from jetwright.verify.smoke import Subject
from tests.building import builds
from tests.smoking import installed, project_with, run_checks

PLANTS = {"checks_zz.py": (Path(__file__).parents[1] / "standins/wrong_answers.py").read_text()}


@pytest.fixture(scope="module")
def system_venv(tmp_path_factory):
    venv = tmp_path_factory.mktemp("venv")
    subprocess.run([find_uv_bin(), "venv", "--python=/usr/bin/python3", "--system-site-packages", venv], check=True)
    (venv / "bin/cmake").symlink_to(shutil.which("cmake"))
    return venv


def version_in(venv, module):
    code = f"import importlib.metadata as m; print(m.version({module!r}))"
    return subprocess.check_output([venv / "bin/python", "-c", code], text=True).strip()


def expect_each_passes_and_fails(found, name, *, unplanted=(), unbuilt=()):
    cpu = {check.name.removeprefix(f"{name}."): check for check in found.values() if not check.gpu}
    plain = {key: check for key, check in cpu.items() if not key.startswith("planted-")}
    assert {key: check.message for key, check in plain.items() if check.status != "passed" and key not in unbuilt} == {}
    assert all(check.status == "not-run" for check in found.values() if check.gpu)
    planted = set(plain) - {"import", "features", *unplanted, *unbuilt}
    assert planted
    for key in planted:
        assert cpu[f"planted-{key}"].status == "failed", key
        assert not re.match(r"\w+Error", cpu[f"planted-{key}"].message), "a comparison must catch it"


@pytest.mark.parametrize(("name", "module"), [("torch", "torch"), ("vision", "torchvision"), ("audio", "torchaudio")])
def test_pytorch(tmp_path, system_venv, name, module):
    project = project_with(tmp_path, name, PLANTS, like=name)
    subject = installed(tmp_path, project, module, None, version_in(system_venv, module).partition("+")[0])
    found = run_checks(tmp_path, [subject], venv=system_venv)
    expect_each_passes_and_fails(found, name, unbuilt=["decode-webp"])


def test_a_torch_that_lacks_cuda_and_cudnn_fails_without_a_gpu(tmp_path, system_venv):
    subject = installed(
        tmp_path, project_with(tmp_path, "torch", {}, like="torch"), "torch", ["cuda", "cudnn", "lapack"]
    )
    features = run_checks(tmp_path, [subject], venv=system_venv)["torch.features"]
    assert (features.status, features.message) == ("failed", "it should have cuda, cudnn, but was built without")


@pytest.mark.parametrize("folders", [["lib", "include", "share"], []])
def test_libtorch(tmp_path, system_venv, folders):
    """The archive points at the system's LibTorch. An empty one must not get by on that."""
    with tarfile.open(tmp_path / "libtorch.tar.gz", "w:gz") as archive:
        for name in ["bin", *folders]:
            link = tarfile.TarInfo(f"libtorch/{name}")
            link.type, link.linkname = tarfile.SYMTYPE, f"/usr/{name}"
            archive.addfile(link)
    project = project_with(tmp_path, "libtorch", PLANTS, like="libtorch", distribution=None)
    found = run_checks(tmp_path, [Subject(project, tmp_path / "libtorch.tar.gz", [], "1")], venv=system_venv)
    if folders:
        expect_each_passes_and_fails(found, "libtorch", unplanted=["link"])
    else:
        assert (found["libtorch.link"].status, found["libtorch.program"].status) == ("failed", "not-run")


def test_paddle(tmp_path):
    venv, uv = tmp_path / "venv", find_uv_bin()
    subprocess.run([uv, "venv", "--python=/usr/bin/python3", venv], check=True)
    pinned = make_plan(builds("paddle", "jetpack-5.1", version="2.6.2")[0]).runtime_requirements
    subprocess.run([uv, "pip", "install", "-p", venv, "paddlepaddle==2.6.2", *pinned], check=True)
    subject = installed(tmp_path, project_with(tmp_path, "paddle", PLANTS, like="paddle"), "paddle", None, "2.6.2")
    expect_each_passes_and_fails(run_checks(tmp_path, [subject], venv=venv), "paddle")
