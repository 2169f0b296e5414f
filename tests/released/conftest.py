"""Every test here runs once for each recorded release."""

import json

import pytest

from tests.released.jobs import Jobs
from tests.released.snapshot import RELEASES


@pytest.fixture(scope="session", params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture(scope="session")
def interface(release):
    return json.loads((release / "interface.json").read_text())


@pytest.fixture(scope="session")
def jobs(release, tmp_path_factory):
    return Jobs(release, tmp_path_factory.mktemp("released"))
