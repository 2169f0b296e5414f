"""A work folder over SSH and on this machine, and transfers through a network that keeps failing."""

import io
import os
from contextlib import closing

import pytest

from jetwright.catalog.load import load_catalog
from jetwright.catalog.settings import TargetSettings
from jetwright.errors import RequestError, TargetError
from jetwright.files import sha256_file
from jetwright.plan.steps import Step
from jetwright.run.runner import Job, run, start
from jetwright.targets.base import System
from jetwright.targets.board.shell import Dropped
from jetwright.targets.local import LocalTarget
from jetwright.targets.ssh import link
from jetwright.targets.ssh.target import SshTarget
from tests.project import wait_for
from tests.standins.board.proxy import Proxy
from tests.standins.board.sshd import Sshd
from tests.standins.board.user import User

AWKWARD = "-a b;'$(touch x)\"*\\é"
MB = 1 << 20
SYSTEM = System("any")


@pytest.fixture(scope="module")
def sshd(tmp_path_factory):
    with Sshd(tmp_path_factory.mktemp("sshd")).running() as server:
        yield server


@pytest.fixture
def proxy(sshd):
    with Proxy(sshd.port) as proxy:
        sshd.know(proxy.port)
        yield proxy


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    return tmp_path / AWKWARD


@pytest.fixture
def remote(sshd, proxy, root):
    with closing(SshTarget("board", sshd.settings(port=proxy.port, work_dir=str(root)), load_catalog(), User())) as one:
        yield one


@pytest.fixture(params=["ssh", "local"])
def target(request, root):
    if request.param == "ssh":
        return request.getfixturevalue("remote")
    return LocalTarget("local", TargetSettings(kind="local", work_dir=str(root)), load_catalog(), User())


@pytest.fixture
def big(tmp_path):
    (tmp_path / "big").write_bytes(os.urandom(12 * MB))
    return tmp_path / "big"


def test_files_keep_their_names_and_bytes(target, root, big):
    workspace = target.workspace("w")
    assert (workspace.read("none"), workspace.names("none"), workspace.running()) == (b"", [], False)
    assert target.workspaces() == []
    assert not root.exists()

    workspace.write({f"a/{AWKWARD}": b"\0one\xff", "a/.empty": b"", AWKWARD: b"top"})
    assert (root / "work/w/a" / AWKWARD).read_bytes() == b"\0one\xff"
    assert workspace.read(f"a/{AWKWARD}", 1, 3) == b"one"
    assert workspace.read(AWKWARD, 10) == b""
    assert workspace.names("a") == [AWKWARD, ".empty"]

    workspace.upload(big, f"in/{AWKWARD}", sha256_file(big))
    workspace.download(f"in/{AWKWARD}", big.with_name("back"))
    assert big.with_name("back").read_bytes() == big.read_bytes()
    with pytest.raises(TargetError, match="Could not find none"):
        workspace.download("none", big.with_name("none"))

    workspace.remove([AWKWARD, "in"])
    assert workspace.names(".") == ["a"]
    assert [each.name for each in target.workspaces()] == ["w"]
    workspace.remove()
    assert list((root / "work").iterdir()) == []


@pytest.mark.parametrize("name", ["", "..", "a/../.."])
def test_a_work_folder_stays_in_its_place(target, name):
    with pytest.raises(RequestError, match="not the name"):
        target.workspace(name)


def test_a_run_is_stopped_with_its_steps(target, root):
    workspace = target.workspace("w")
    start(workspace, SYSTEM, Job([Step("wait", 'echo "$$ $CACHE" >"$WORK/said"; sleep 600')]), User())
    assert workspace.running()
    pid, cache = wait_for(lambda: workspace.read("said"), "the step").decode().rstrip("\n").split(" ", 1)
    assert cache == f"{root}/cache"
    workspace.stop()
    assert not workspace.running()
    assert target.shell.run('grep -q "^State:.[RSD]" "/proc/$1/status"', pid).status != 0


def test_a_command_in_the_folder_gives_its_status(target, root, monkeypatch):
    with open(os.devnull) as nothing:  # noqa: PTH123
        monkeypatch.setattr("sys.stdin", nothing)
        assert target.workspace("w").interact(SYSTEM, ["sh", "-c", 'echo "$WORK" >seen; exit 7']) == 7
    assert (root / "work/w/seen").read_text() == f"{root}/work/w\n"


def test_transfers_go_on_where_they_were_cut(remote, proxy, root, big):
    proxy.cut_every = 4 * MB
    workspace = remote.workspace("w")
    workspace.upload(big, "file", sha256_file(big))
    assert (root / "work/w/file").read_bytes() == big.read_bytes()
    workspace.download("file", big.with_name("back"))
    assert big.with_name("back").read_bytes() == big.read_bytes()
    assert proxy.connections >= 5
    assert workspace.names(".") == ["file"]


def test_output_that_is_cut_after_the_exit_status_is_not_taken_for_whole(remote, proxy):
    """sshd reports the status when the script ends, though its output may still be on the way."""
    script = "(sleep 1; echo early; sleep 5; echo late) &"
    with pytest.raises(Dropped):
        remote.shell.attempt(script, (), io.BytesIO(), lambda data: data and proxy.cut())


def test_a_later_command_resumes_a_download_and_distrusts_a_damaged_part(remote, proxy, root, big, monkeypatch):
    monkeypatch.setattr(link, "PATIENCE", 0)
    workspace, back = remote.workspace("w"), big.parent / "out/back"
    workspace.upload(big, "file", sha256_file(big))

    def cut_short():
        remote.shell.close()
        workspace.names(".")
        proxy.cut_every, proxy.refusing = 8 * MB, True
        with pytest.raises(TargetError):
            workspace.download("file", back)
        proxy.cut_every, proxy.refusing, proxy.carried = None, False, 0
        (part,) = back.parent.iterdir()
        assert part != back
        return part

    kept = cut_short().stat().st_size
    workspace.download("file", back)
    assert back.read_bytes() == big.read_bytes()
    assert proxy.carried < big.stat().st_size - kept + MB // 2 < big.stat().st_size

    back.unlink()
    with cut_short().open("r+b") as part:
        part.write(b"damage")
    workspace.download("file", back)
    assert back.read_bytes() == big.read_bytes()


def test_an_upload_is_skipped_only_if_the_hash_is_right(remote, proxy, root, big):
    workspace, digest = remote.workspace("w"), sha256_file(big)
    workspace.upload(big, "file", digest)
    proxy.carried = 0
    workspace.upload(big, "file", digest)
    assert proxy.carried < MB

    os.truncate(root / "work/w/file", 1000)
    (root / f"work/w/.{digest[:16]}.part").write_bytes(b"what a power cut left")
    workspace.upload(big, "file", digest)
    assert (root / "work/w/file").read_bytes() == big.read_bytes()

    with pytest.raises(TargetError, match="wrong hash"):
        workspace.upload(big, "other", "0" * 64)
    assert workspace.names(".") == ["file"]


def test_no_log_line_is_lost_or_repeated_however_often_the_connection_is_cut(remote, proxy):
    proxy.cut_every = 300_000
    script = "for n in 0 1 2 3 4; do seq $((n * 100000 + 1)) $((n * 100000 + 100000)); sleep 0.2; done"
    run(remote.workspace("w"), SYSTEM, Job([Step("count", script)]), user := User())
    assert user.logs["count"] == "".join(f"{number}\n" for number in range(1, 500_001)).encode()
    assert proxy.connections > 10


def test_a_connection_that_carries_nothing_is_given_up(remote, proxy, big):
    proxy.cut_every = 20_000
    with pytest.raises(TargetError, match="keeps dropping"):
        remote.workspace("w").write({"file": big.read_bytes()[:100_000]})
    proxy.cut_every = None
    assert "file" not in remote.workspace("w").names(".")
