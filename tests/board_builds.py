"""Builds of the tiny extension on the stand-in board, for the tests that inject faults.

Each of those tests takes minutes, so each has a file of its own: a file is what a test worker takes.
"""

from tests.project import wait_for
from tests.standins.board.board import target_table

BUILD = ("build.tiny", "--target=standin", "--set=HOLD=go")
FOLDER = "work/tiny-1.0.0-debian-12"


def aim(project, board, **changes):
    project.configure(target_table("standin", board.settings(**changes)))
    project.env = {"HOME": str(project.folder), "SSH_AUTH_SOCK": ""}


def await_line(board, process, file, pattern):
    """One `tail` does the waiting: emulated programs are slow to start, and asking anew would starve the build."""

    def seen():
        assert process.poll() is None, process.communicate()
        return board.root(f"grep -m 1 '{pattern}' <(exec timeout 10 tail -n +1 -F -s 0.2 '{file}' 2>/dev/null); true")

    wait_for(seen, f"{pattern} in {file}")


def assert_right_wheel(project):
    (wheel,) = project.wheels()
    assert wheel.name.endswith("cp311-cp311-linux_aarch64.whl")
    (smoke,) = project.manifest()["smoke"]
    assert (smoke["target"], smoke["board"]) == ("standin", "xavier-nx")
    assert {check["name"]: check["status"] for check in smoke["checks"]}["tiny.computes"] == "passed"
