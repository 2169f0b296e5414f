"""What the benchmarks of real builds share: a folder with caches of its own, and timed commands."""

import json
import os
import shutil
import subprocess
import sys
import time
import zipfile
from dataclasses import dataclass
from pathlib import Path

from jetwright import paths
from jetwright.files import sha256_file
from jetwright.run import state
from jetwright.targets.folder import Folder


@dataclass
class Timed:
    command: float  # seconds for the whole command
    steps: dict
    wheel: Path
    compiled: int  # files that the compiler cache did not have

    @property
    def build(self):
        """Seconds from an empty work folder to the wheel."""
        return sum(self.steps.values())


class Bench:
    """Downloads stay from one run to the next. Work folders and the compiler cache do not."""

    def __init__(self, name):
        self.folder = paths.home() / "benchmarks" / name
        self.root = self.folder / "root"
        self.root.mkdir(parents=True, exist_ok=True)
        self.configure()

    def configure(self, text=""):
        (self.folder / "jetwright.toml").write_text(f'[targets.docker]\nwork_dir = "{self.root}"\n{text}')

    def forget(self):
        for folder in (self.root / "work", self.root / "cache/ccache", self.folder / "dist"):
            shutil.rmtree(folder, ignore_errors=True)

    def jetwright(self, *args):
        argv = [sys.executable, "-m", "jetwright", *args]
        return subprocess.run(argv, cwd=self.folder, check=True, stdout=subprocess.PIPE, text=True).stdout

    def build(self, *args):
        started = time.monotonic()
        build = json.loads(self.jetwright(*args, "--json"))["builds"][-1]
        seconds = time.monotonic() - started
        wheel = Path(build["files"][0])
        steps = json.loads(Path(f"{wheel}.json").read_text())["steps"]
        return Timed(seconds, steps, wheel, _compiled(self.root / "work" / build["folder"]))

    def build_unchecked(self, *args):
        """Up to the wheel, without its audit and checks."""
        started = time.monotonic()
        work = Folder(
            self.root / "work" / json.loads(self.jetwright(*args, "--detach", "--json"))["builds"][-1]["folder"]
        )
        while not any(event.final for event in state.events(work)):
            time.sleep(1)
        (wheel,) = work.path.glob("out/*.whl")
        steps = {step: state.seconds(work, step) for step in state.order(work)}
        return Timed(time.monotonic() - started, steps, wheel, _compiled(work.path))


def contents(wheel):
    """The wheel's hash, and the checksum of each file in it."""
    with zipfile.ZipFile(wheel) as opened:
        return sha256_file(wheel), {info.filename: info.CRC for info in opened.infolist()}


def compare_contents(first, second):
    changed = sorted({name for name, _ in first[1].items() ^ second[1].items()})
    return "the same bytes" if first == second else f"DIFFERENT bytes, in {changed or 'dates or order'}"


def _compiled(work):
    return (work / "logs/ccache.log").read_text().count("\ncache_miss")


def timed(argv, cwd=None, **env):
    started = time.monotonic()
    subprocess.run(argv, cwd=cwd, env=os.environ | env, check=True, stdout=sys.stderr)
    return time.monotonic() - started
