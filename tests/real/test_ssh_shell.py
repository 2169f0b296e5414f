"""Scripts on a board whose start-up files print, and boards that share an address."""

from contextlib import closing

from jetwright.catalog.settings import TargetSettings
from jetwright.report import Reporter
from jetwright.targets.board.shell import Output
from jetwright.targets.ssh.shell import SshShell
from tests.standins.board.sshd import Sshd


def test_what_bashrc_prints_is_ignored(tmp_path):
    with Sshd(tmp_path).running() as sshd, closing(SshShell("board", sshd.settings(), Reporter())) as shell:
        (tmp_path / "home/.bashrc").write_text("echo ROS is loaded; echo with a warning >&2; export ROS=1; set -x\n")
        assert shell.run('printf %s "$ROS$1"; echo own >&2', "a") == Output(0, b"1a", "own\n")
        assert shell.run("exec bash -c 'exec bash -c \"echo nested\"'") == Output(0, b"nested\n")


def test_a_location_has_the_port_unless_it_is_the_usual_one():
    def location(port):
        return SshShell("board", TargetSettings(host="nano", port=port), Reporter()).locate("/work")

    assert location(None) == location(22) == "nano:/work"
    assert location(2222) == "ssh://nano:2222/work"
