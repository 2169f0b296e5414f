"""An image's name is what lets one PC pull another's."""

import platform
import shutil
from dataclasses import replace

import pytest
from pydantic import ValidationError

from jetwright.catalog.load import shipped_catalog
from jetwright.catalog.settings import ImageSettings, NetworkSettings, Settings, TargetSettings
from jetwright.plan.plan import make_plan
from jetwright.report import Reporter
from jetwright.targets.base import Needs
from jetwright.targets.container import images, target
from jetwright.targets.container.engine import Engine
from tests.building import builds

JETPACK = shipped_catalog().platform("jetpack-6.2")


def asked_for(monkeypatch, machine, packages=("a", "b"), **network):
    """The builder image that a PC with this processor looks for."""
    asked = []
    monkeypatch.setattr(platform, "machine", lambda: machine)
    monkeypatch.setattr(Engine, "has_image", lambda _, tag: asked.append(tag))
    settings = Settings(network=NetworkSettings(**network))
    pc = target.ContainerTarget("docker", TargetSettings(kind="container"), settings, Reporter())
    pc.engine = Engine("docker", rootless=False)
    pc.has_image(Needs(JETPACK, packages, JETPACK.compilers[0]))
    return asked[0]


def test_the_name_follows_the_content_and_not_the_pc(tmp_path, monkeypatch):
    first = asked_for(monkeypatch, "x86_64")
    elsewhere = shutil.copytree(images.dockerfiles(), tmp_path / "other install", copy_function=shutil.copyfile)
    monkeypatch.setattr(images, "dockerfiles", lambda: elsewhere)
    monkeypatch.setenv("https_proxy", "http://me:secret@127.0.0.1:3128")
    monkeypatch.setenv("JETWRIGHT_HOME", str(tmp_path))
    assert asked_for(monkeypatch, "AMD64", ("b", "a"), ubuntu_mirror="http://127.0.0.1/ubuntu", registry=False) == first

    others = [asked_for(monkeypatch, "aarch64"), asked_for(monkeypatch, "x86_64", ("a",))]
    (elsewhere / "native/swap.sh").write_text("changed")
    assert len({first, *others, asked_for(monkeypatch, "x86_64")}) == 4
    assert asked_for(monkeypatch, "aarch64") == others[0]  # It has no x86-64 programs.


@pytest.mark.parametrize(
    "text", ["me/jetwright", "example.com", "example.com/a:1", "example.com/Team", "me:s3cret@example.com/a", "-x.y/a"]
)
def test_a_wrong_repository_is_refused_without_its_password(text):
    with pytest.raises(ValidationError) as raised:
        ImageSettings(repository=text)
    (problem,) = raised.value.errors()
    assert "s3cret" not in problem["msg"]


def test_a_repository_may_be_written_as_a_url():
    assert ImageSettings(repository="https://nas:5000/team/jet-wright/").repository == "nas:5000/team/jet-wright"


@pytest.mark.parametrize(
    ("switches", "setting", "own", "whole"),
    [
        ({"USE_KINETO": "0"}, False, False, False),
        ({"ATEN_STATIC_CUDA": "1"}, False, False, True),
        ({"LDFLAGS": "-lcublas_static"}, False, False, True),
        ({}, True, False, True),
        ({}, False, True, True),
    ],
)
def test_a_build_that_may_link_static_libraries_gets_the_whole_toolkit(tmp_path, switches, setting, own, whole):
    plan = make_plan(builds("torch", "jetpack-6.2", switches=switches)[0])
    if own:
        project = plan.build.project.model_copy(update={"folder": tmp_path})
        plan = replace(plan, build=replace(plan.build, project=project))
    assert plan.needs_whole_toolkit(ImageSettings(whole_toolkit=setting)) == whole
