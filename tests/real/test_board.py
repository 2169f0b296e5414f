"""Knowing a board, preparing it and putting it back, on the stand-in board."""

import subprocess
from contextlib import closing

import pytest

from jetwright.catalog.load import load_catalog
from jetwright.errors import TargetError
from jetwright.files import sha256_file
from jetwright.pipeline.doctor import examine
from jetwright.plan.steps import Step
from jetwright.run.runner import Job, start
from jetwright.targets.base import Needs
from jetwright.targets.ssh.target import SshTarget
from tests.project import wait_for
from tests.standins.board.board import Board, target_table
from tests.standins.board.sshd import known_line, make_key
from tests.standins.board.user import User

SWAP = "/home/nvidia/.cache/jetwright/swap/jetwright.swap"
STATE = f"""
cat /var/lib/nvpmodel/status /run/standin-clocks
cut -d ' ' -f 1 /proc/swaps
ls -d {SWAP} /var/lib/jetwright /etc/systemd/system/{{,*/}}jetwright* /var/lib/nvpmodel/rebooted 2>/dev/null || true
ls /root/.jetsonclocks* /home/nvidia/.jetsonclocks* 2>/dev/null || true
"""
UNTOUCHED = "pmode:0005\nusual\nFilename\n/dev/zram0"
TUNED = f"pmode:0008\nfastest\nFilename\n/dev/zram0\n{SWAP}\n"
WAIT = Job([Step("wait", 'until [ -e "$WORK/go" ]; do sleep 0.5; done; exit 1')])


@pytest.fixture(scope="module")
def board(docker, tmp_path_factory):
    with Board(tmp_path_factory.mktemp("board")).running() as running:
        yield running


@pytest.fixture(autouse=True)
def _without_the_users_keys(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)


def connect(board, user, catalog=None, **changes):
    return closing(SshTarget("standin", board.settings(**changes), catalog or load_catalog(), user))


def needs(*packages, building=True):
    platform = load_catalog().platform("debian-12")
    return Needs(platform, packages, platform.compilers[0] if building else None, memory_mb=200)


def begin(target, name):
    workspace = target.workspace(name)
    start(workspace, target.provide(needs()), WAIT, User())
    return workspace


def await_restoring(board):
    wait_for(lambda: board.root(STATE) == UNTOUCHED, "the board to be put back", 120)


def test_doctor_knows_the_board_and_changes_nothing(board):
    with connect(board, user := User(yes=True, secrets=["wrong", board.password]), identity_file=None) as target:
        found = examine(target)
    assert [prompt.startswith("Password for nvidia@") for prompt in user.asked] == [True, True]
    expected = {"chip": "tegra194", "board": "xavier-nx", "l4t": "35.4.1", "platform": "debian-12", "sudo": "sudo"}
    expected |= {"memory_mb": 1024, "swap_mb": 0, "zram_mb": 1024, "power_mode": "MODE_10W_DESKTOP", "jobs": 1}
    assert found.details.items() >= expected.items()
    fixes = "\n".join(problem.fix for problem in found.problems)
    assert "nvpmodel -m 8" in fixes
    assert "swapon" in fixes
    assert board.root(STATE) == UNTOUCHED
    assert board.root("ls -d /home/nvidia/.cache/jetwright 2>/dev/null || true") == ""

    with connect(board, User(), work_dir="/opt/elsewhere") as target:
        assert not examine(target).ok


def test_a_user_who_may_not_open_the_gpu_hears_of_it_before_anything_runs(board):
    """An empty file stands in for the device, with the owner and the mode that it has on an Orin."""
    catalog = load_catalog()
    platform = catalog.platform("debian-12").model_copy(update={"cuda": catalog.platform("jetpack-6").cuda})
    catalog.platforms["debian-12"] = platform
    board.root("install -g video -m 440 /dev/null /dev/nvmap")
    try:
        with connect(board, user := User(), catalog) as target:
            target.provide(Needs(platform, ()))
            (error,) = [problem for problem in examine(target).problems if problem.severity == "error"]
        assert error.fix.endswith(": sudo usermod -aG video nvidia")
        assert error.fix in user.heard

        board.root(error.fix.partition("sudo ")[2])
        with connect(board, user := User(), catalog) as target:
            target.provide(Needs(platform, ()))
        assert "GPU" not in user.heard
    finally:
        board.root("rm /dev/nvmap")


def test_a_flag_that_contradicts_the_board_and_a_changed_host_key(project, board, tmp_path):
    build = ("build.tiny", "--target=standin", "--yes")
    project.configure(target_table("standin", board.settings()))
    assert "is a Jetson Xavier NX" in project.run(*build, "--board=nano", status=2).stderr
    (tmp_path / "known").write_text(known_line(board.port, make_key(tmp_path / "old")))
    project.configure(target_table("standin", board.settings(known_hosts=str(tmp_path / "known"))))
    assert "has changed" in project.run(*build, status=3).stderr


def test_the_board_is_put_back_after_a_failure_with_the_client_gone_and_sudo_taken_away(board):
    system_files = "sha256sum /etc/fstab /etc/sudoers"
    board.ask_password(True)
    before = board.root(system_files)
    user = User(yes=True, secrets=["wrong", board.password])
    with connect(board, user) as target:
        begin(target, "fails")
        assert target.inspect().swap_mb == 1024
    assert board.root(STATE).startswith(TUNED)
    assert board.root(system_files) == before
    assert len(user.asked) == 3  # consent, and the password twice

    writable = "find /var/lib/jetwright /run/jetwright /etc/systemd/system/jetwright* ! -user root -o -perm /022"
    assert board.root(writable) == "/run/jetwright/pending"
    assert board.root("stat -c %U /proc/$(cat /home/nvidia/.cache/jetwright/work/fails/state/pid)") == "nvidia"
    everywhere = (
        "cat /proc/[0-9]*/{cmdline,environ}; find /home /var/lib/jetwright /run -type f -size -999k -exec cat {} +"
    )
    assert board.password not in board.root(f"{{ {everywhere}; }} 2>/dev/null || true") + user.heard

    board.root(": >/etc/sudoers; touch /home/nvidia/.cache/jetwright/work/fails/go")
    try:
        await_restoring(board)
        with connect(board, user := User(yes=True)) as target:
            target.provide(needs("not-there"))
        assert "sudo nvpmodel -m 8" in user.heard
        assert "sudo apt-get install --no-install-recommends not-there" in user.heard
        assert board.root(STATE) == UNTOUCHED
    finally:
        board.ask_password(False)


def test_the_board_is_put_back_when_the_last_build_is_stopped(board):
    with connect(board, User(yes=True)) as target:
        first, second = begin(target, "first"), begin(target, "second")
        first.stop()
        assert second.running()
        assert board.root(f"sleep 2; {STATE}").startswith(TUNED)
        second.stop()
        await_restoring(board)


def test_no_reboot_is_agreed_to_and_a_build_that_never_starts_leaves_nothing(board):
    board.root("touch /etc/standin-reboot")
    with connect(board, user := User(yes=True)) as target:
        target.provide(needs())
        assert board.root(f"rm /etc/standin-reboot; {STATE}").startswith("pmode:0005\nfastest")
    assert "may need a reboot" in user.heard
    await_restoring(board)


def test_nothing_is_changed_without_consent_or_for_a_run_that_compiles_nothing(board):
    with connect(board, user := User()) as target:
        assert target.provide(needs("not-there")).identity != target.provide(needs()).identity
        assert "--yes" in user.heard
        platform = needs().platform
        with pytest.raises(TargetError, match="has no clang"):
            target.provide(Needs(platform, tuple(platform.compilers[1].packages), platform.compilers[1]))
    with connect(board, user := User(yes=True)) as target:
        target.provide(needs("bash", "awk", building=False))
    assert (user.asked, board.root(STATE)) == ([], UNTOUCHED)


def test_packages_are_installed_unless_that_would_upgrade_jetpack(board):
    """The repository is a stand-in for NVIDIA's and Ubuntu's: a folder of empty packages."""
    repository, index = board.folder / "repository", ""
    for name, version, depends in [
        ("nvidia-l4t-x", 1, ""),
        ("nvidia-l4t-x", 2, ""),
        ("mild", 1, "nvidia-l4t-x"),
        ("greedy", 1, "nvidia-l4t-x (>= 2)"),
        ("plain", 1, ""),
        ("python3.99", "3.99.0-1", ""),
        ("python3.99", "3.99.0-2", ""),
        ("python3.99-venv", "3.99.0-2", "python3.99 (= 3.99.0-2)"),
    ]:
        control = f"Package: {name}\nVersion: {version}\nArchitecture: all\nMaintainer: nobody\nDescription: empty\n"
        control += f"Depends: {depends}\n" if depends else ""
        tree = repository / f"{name}_{version}"
        (tree / "DEBIAN").mkdir(parents=True)
        (tree / "DEBIAN/control").write_text(control)
        subprocess.run(["dpkg-deb", "-Zgzip", "--build", tree], check=True, capture_output=True)
        deb = repository / f"{tree.name}.deb"
        index += f"{control}Filename: ./{deb.name}\nSize: {deb.stat().st_size}\nSHA256: {sha256_file(deb)}\n\n"
    (repository / "Packages").write_text(index)
    board.root(
        "rm -f /etc/apt/sources.list.d/*; echo 'deb [trusted=yes] file:/seed/repository ./' >/etc/apt/sources.list;"
        "dpkg -i /seed/repository/{nvidia-l4t-x_1,python3.99_3.99.0-1}.deb"
    )
    with connect(board, user := User(yes=True)) as target:
        target.provide(needs("mild", "nvidia-l4t-x", building=False))
        target.provide(needs("greedy", "plain", building=False))
    assert user.asked == ["Install on standin: mild?", "Install on standin: greedy, plain?"]
    assert "lacks mild" not in user.heard
    assert "lacks greedy, and" in user.heard
    assert "belong to JetPack" in user.heard

    # A freshly flashed board has an older revision of Python than the one that its -venv package needs.
    with connect(board, user := User()) as target:
        user.confirm = lambda question: question.startswith("Install")
        target.provide(needs("python3.99-venv", building=False))
    assert "lacks python3.99-venv" in user.heard
    with connect(board, user := User(yes=True)) as target:
        target.provide(needs("python3.99-venv", building=False))
    assert "python3.99 (3.99.0-1 to 3.99.0-2)" in user.asked[-1]
    assert "lacks" not in user.heard
    listed = board.root("dpkg-query -W 'mild*' 'greedy*' 'nvidia-l4t*' plain 'python3.99*' 2>/dev/null; true")
    assert dict(map(str.split, listed.splitlines())) == {
        **dict.fromkeys(["mild", "nvidia-l4t-x", "plain"], "1"),
        **dict.fromkeys(["python3.99", "python3.99-venv"], "3.99.0-2"),
    }
