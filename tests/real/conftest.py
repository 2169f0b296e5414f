import pytest

from tests.standins.board.board import Board


@pytest.fixture
def board(docker, tmp_path_factory):
    """A stand-in board for one test alone, which may break it."""
    with Board(tmp_path_factory.mktemp("board"), quick=True).running() as running:
        yield running
