"""A rehearsal over SSH, on the stand-in board."""

from tests.board_builds import aim
from tests.real.conftest import board

__all__ = ["board"]


def test_it_passes_and_leaves_nothing_on_the_board(project, board):
    aim(project, board)
    for name in ("part1", "part2"):  # Samples are slow to compile there.
        (project.source / f"{name}.cpp").write_text("")
    (outcome,) = project.json("build.tiny", "--target=standin", "--rehearse")["builds"]
    assert (outcome["state"], len(outcome["rehearsal"]["samples"])) == ("rehearsed", 3)
    assert project.json("status", "--target=standin")["folders"] == []
    assert board.root("find /home/nvidia/.cache/jetwright -path '*ccache/*' -o -name '*.whl'") == ""
