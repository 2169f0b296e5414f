"""These tests need a CUDA image, or take too long for `./check` otherwise. `nox -s deep` runs them."""

import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.twins.platforms import twins


@pytest.fixture
def on_twin(docker, project):
    """Gives the project a twin and the library Squares, and returns the flags that build there natively."""
    with ExitStack() as servers:

        def start(name):
            servers.enter_context(twins(project.folder, name))
            shutil.copytree(Path(__file__).parents[1] / "twins/library", project.folder / "library")
            project.include.append("library")
            project.configure()
            return [f"--platform={name}-twin", "--toolchain=native"]

        yield start
