import subprocess
import sys

import pytest

from tests.standins.board.board import Board

CUDA = [f"nvidia-{name}==13.0.*" for name in ("cuda-nvcc", "cuda-crt", "cuda-runtime", "nvvm")]


@pytest.fixture
def board(docker, tmp_path_factory):
    """A stand-in board for one test alone, which may break it."""
    with Board(tmp_path_factory.mktemp("board"), quick=True).running() as running:
        yield running


@pytest.fixture(scope="session")
def cuda_bin(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cuda")
    install = [sys.executable, "-m", "uv", "pip", "install", "--target", folder]
    subprocess.run([*install, *CUDA, "nvidia-cuda-cuobjdump<14"], check=True)
    return folder / "nvidia/cu13/bin"
