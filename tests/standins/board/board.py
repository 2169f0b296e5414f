"""A stand-in for a Jetson: an arm64 Debian container with its own sshd on loopback and a limit on its memory.

A Xavier NX's identity files, its power tools and swapon are faked. sudo is the x86-64 host's own, lent with its
libraries, because an emulated program cannot be setuid. To keep one running until Ctrl-C:

    python -m tests.standins.board.board FOLDER [--memory 6g] [--package NAME ...]
    JETWRIGHT_CONFIG=FOLDER/jetwright.toml invoke doctor --target=standin
"""

import argparse
import json
import secrets
import shutil
import signal
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

from uv import find_uv_bin

from jetwright import paths
from jetwright.catalog.load import load_catalog
from jetwright.catalog.settings import TargetSettings
from jetwright.plan.packages import toolchain_packages
from jetwright.report import Reporter
from jetwright.targets.base import Needs
from jetwright.targets.choose import open_target
from tests.project import wait_for
from tests.standins.board.sshd import LOOPBACK, answers, free_port, known_line, make_key

USER = "nvidia"
_LENT = ("/usr/bin/sudo", "/usr/libexec/sudo", "/etc/pam.d/sudo", "/usr/lib/x86_64-linux-gnu")


def target_table(name, settings):
    """The text that names a target in jetwright.toml."""
    values = settings.model_dump(exclude_defaults=True)
    return f"[targets.{name}]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in values.items())


class Board:
    """A `quick` one is lent the host's uv as well: an emulated pip takes a minute over each environment."""

    def __init__(self, folder, memory="1g", packages=(), quick=False, platform="debian-12"):
        self.folder = Path(folder).resolve()
        self.port = free_port()
        self.password = f"it's ${secrets.token_hex(6)}"
        self.known_hosts = self.folder / "known_hosts"
        self._name = f"jetwright-standin-{secrets.token_hex(4)}"
        self._memory = memory
        self._quick = quick
        catalog = load_catalog()
        platform = catalog.platform(platform)
        compiler = platform.compilers[0]
        python = platform.pythons[platform.default_pythons[0]]
        wanted = (*toolchain_packages(platform, compiler), *python, "openssh-server", *packages)
        self._containers = open_target(catalog, Reporter(), "docker")
        self._image = self._containers.provide(Needs(platform, wanted, compiler, "emulated")).image
        self._engine = self._containers.engine

    def settings(self, **changes):
        own = {"host": LOOPBACK, "port": self.port, "user": USER}
        files = {"identity_file": str(self.folder / "id"), "known_hosts": str(self.known_hosts)}
        return TargetSettings(**own | files | changes)

    def know(self, port):
        with self.known_hosts.open("a") as file:
            file.write(known_line(port, self.folder / "host"))

    def root(self, script):
        """The output of a script that root runs at the board's own keyboard."""
        return self._engine.call("exec", self._name, "bash", "-c", script).strip()

    def copy_out(self, path, local):
        self._engine.call("cp", f"{self._name}:{path}", local)

    def ask_password(self, asked):
        self.root(f"echo '{_sudoers(asked)}' >/etc/sudoers")

    def limit_memory(self, memory):
        self._engine.call("update", f"--memory={memory}", f"--memory-swap={memory}", self._name)

    def cut_power(self):
        self._engine.call("kill", self._name)
        self._engine.call("wait", self._name)

    def switch_on(self):
        self._engine.call("start", self._name)

        def booted():
            assert self._engine.is_running(self._name), f"The board did not boot: see the log of {self._name}."
            return answers(self.port)

        wait_for(booted, "the board to boot")

    @contextmanager
    def running(self):
        self._seed()
        lent = {"/standin": Path(__file__).parent, "/seed": self.folder} | {path: path for path in _LENT}
        lent |= {"/lib64": "/lib64", "/opt/uv": find_uv_bin()}
        self._engine.call(
            *("create", f"--name={self._name}", "--init", "--pull=never", "--platform=linux/arm64", "--network=host"),
            *(f"--memory={self._memory}", f"--memory-swap={self._memory}", "--tmpfs=/run"),
            "--tmpfs=/mnt/small:size=48m,mode=1777,exec",  # a disk to fill
            *(f"--volume={outside}:{inside}:ro" for inside, outside in lent.items()),
            *(self._image, "bash", "/standin/boot.sh"),
        )
        try:
            self.switch_on()
            yield self
        finally:
            self._engine.call("rm", "--force", self._name)

    def _seed(self):
        """What boot.sh reads. The board reaches the package mirrors as this machine does."""
        self.folder.mkdir(parents=True, exist_ok=True)
        self.folder.chmod(0o755)
        for name in ("id", "host"):
            if not (self.folder / name).exists():
                make_key(self.folder / name)
        self.know(self.port)
        network = self._containers.network
        shutil.copy(paths.dockerfiles() / "scripts/mirror.sh", self.folder)
        shutil.copy(network.ca_bundle, self.folder / "ca.pem")
        variables = network.environment("/seed/ca.pem") | ({"JETWRIGHT_UV": "/opt/uv"} if self._quick else {})
        variables["QEMU_CPU"] = "cortex-a72"  # as in the image, whose environment sshd drops: the default is far slower
        environment = " ".join(f'"{name}={value}"' for name, value in variables.items())
        sshd = [f"ListenAddress {LOOPBACK}:{self.port}", "HostKey /etc/ssh/standin_key", f"SetEnv {environment}"]
        files = {
            "sshd_config": "\n".join([*sshd, "PermitRootLogin no", "Subsystem sftp internal-sftp"]),
            "password": f"{USER}:{self.password}",
            "sudoers": _sudoers(False),
            "apt.conf": f'{network.apt_settings}Acquire::https::CAInfo "/seed/ca.pem";',
            "jetwright.toml": target_table("standin", self.settings()),
        }
        for name, text in files.items():
            (self.folder / name).write_text(text + "\n")
        (self.folder / "mirror").write_text(network.debian_mirror or "")


def _sudoers(ask_password):
    return f"Defaults env_keep+=QEMU_CPU\n{USER} ALL=(ALL) {'' if ask_password else 'NOPASSWD: '}ALL"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--memory", default="6g")
    parser.add_argument("--package", action="append", default=[], help="An apt package to have from the start.")
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with suppress(KeyboardInterrupt), Board(arguments.folder, arguments.memory, arguments.package).running() as board:
        print(f"JETWRIGHT_CONFIG={board.folder}/jetwright.toml has the target 'standin'.", flush=True)
        signal.pause()


if __name__ == "__main__":
    main()
