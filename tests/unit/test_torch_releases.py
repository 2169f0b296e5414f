"""What the catalog says of torch's releases."""

import re

import pytest

from jetwright.errors import RequestError
from tests.building import CATALOG, builds


@pytest.mark.parametrize("project", ["torch", "libtorch", "vision", "audio"])
def test_cuda_13_2_is_refused_with_the_reason_and_a_way_on(project):
    with pytest.raises(RequestError) as caught:
        builds(project, "jetpack-7.2")
    assert "CUDA 13.2's Thrust" in caught.value.message
    assert "add --override" in caught.value.fix

    (version,) = re.findall(r"--version=(\S+) --override", caught.value.message)
    (newer,) = builds("torch", "jetpack-7.2", version=version, override=True)
    assert newer.source.tag == f"v{version}"
    assert not any("Thrust" in note for note in newer.notes)

    torch = builds(project, "jetpack-7.2", override=True)[0]
    assert torch.release.version == "2.9.1"
    assert any(note.startswith("Overridden") and "Thrust" in note for note in torch.notes)
    assert builds(project, "jetpack-7.1")[0].release.version == "2.9.1"


def test_every_release_pins_its_own_commit():
    releases = CATALOG.project("torch").releases
    commits = {source.commit for release in releases for source in release.sources if source.kind == "git"}
    assert len(commits) == len(releases)
    assert all(re.fullmatch("[0-9a-f]{40}", commit or "") for commit in commits)
