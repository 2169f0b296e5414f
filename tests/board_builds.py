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


def await_line(board, process, file, pattern, times=1):
    def seen():
        assert process.poll() is None, process.communicate()
        return int(board.root(f"sleep 0.5; grep -sc '{pattern}' '{file}'; true") or 0) >= times

    wait_for(seen, f"{pattern} in {file}")


def assert_right_wheel(project):
    (wheel,) = project.wheels()
    assert wheel.name.endswith("cp311-cp311-linux_aarch64.whl")
    (smoke,) = project.manifest()["smoke"]
    assert (smoke["target"], smoke["board"]) == ("standin", "xavier-nx")
    assert {check["name"]: check["status"] for check in smoke["checks"]}["tiny.computes"] == "passed"
