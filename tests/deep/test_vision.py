"""Real TorchVision: rehearsed, built, and made again from its lock. It needs no CUDA, but compiles for ten minutes."""

from pathlib import Path

import pytest

BUILD = ("build.vision", "--platform=debian-12", "--toolchain=native")


@pytest.mark.usefixtures("docker")
def test_it_comes_out_identical(project):
    (outcome,) = project.json(*BUILD, "--rehearse")["builds"]
    assert outcome["rehearsal"]["files"]["cxx"] > 30

    project.run(*BUILD)
    (wheel,) = project.wheels()
    manifest = project.manifest()
    assert manifest["unchecked_features"] == []
    assert "torch" in {each["name"] for each in manifest["lock"]["requirements"]}
    assert all(each["hashes"] for each in manifest["lock"]["requirements"])
    answer = project.json("rebuild", f"{wheel}.json")
    assert answer["differences"] == {"inputs": [], "contents": []}
    assert Path(answer["file"]).read_bytes() == wheel.read_bytes()
