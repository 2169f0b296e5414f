"""Whatever was edited, killed or cleaned before, a stored wheel computes what a build from nothing computes.

JETWRIGHT_TEST_SEEDS=20 runs more sequences.
"""

import os
import random
import shutil
import signal
import subprocess
import time
import zipfile
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.project import Project, wait_for

LOCAL = "--target=local"
# The extension's greeting shows each kind of input.
CONFIGURE = '"$GREETING $STEP $(python -c "import base, six; print(base.VALUE, six.__version__)")"'
PARTS = {
    "part1.cpp": 'long triangle(int n) { return n * (n + 1) / 2; }\nextern const char source[] = "source0";\n',
    "part2.cpp": 'double exponential(double x) { return __builtin_exp(x); }\nextern const char patch[] = "none";\n',
}
PATCH = """--- a/part2.cpp
+++ b/part2.cpp
@@ -1,2 +1,2 @@
 double exponential(double x) { return __builtin_exp(x); }
-extern const char patch[] = "none";
+extern const char patch[] = "%s";
"""


class User:
    """Each edit moves one input to another of three values, so that old states come back."""

    def __init__(self, project, seed):
        self.project, self.random, self.values = project, random.Random(seed), {}
        project.add_base()
        for name, text in PARTS.items():
            (project.source / name).write_text(text)
        project.edit("source/module.cpp", "long triangle(int);", "long triangle(int);\nextern char source[], patch[];")
        project.edit("source/module.cpp", "FromString(GREETING)", 'FromFormat("%s %s %s", GREETING, source, patch)')
        project.edit("source/configure.sh", '"$GREETING"', CONFIGURE)
        project.edit("recipes/tiny/recipe.py", '"bash configure.sh', '"STEP=recipe0 bash configure.sh')
        project.edit("configs/releases/tiny.toml", '"1.0.0"', '"1.0.0"\nneeds = { base = "1.0.0" }')
        project.edit(
            "configs/releases/tiny.toml", "[[sources]]", '[[pins]]\nrequirements = ["six==1.15.0"]\n[[sources]]'
        )

    def _move(self, name):
        old = self.values.get(name, 0)
        self.values[name] = (old + self.random.randint(1, 2)) % 3
        return old, self.values[name]

    def source(self):
        self.project.edit("source/part1.cpp", *(f"source{n}" for n in self._move("source")))

    def patch(self):
        (self.project.folder / "my.patch").write_text(PATCH % f"patch{self._move('patch')[1]}")

    def switch(self):
        self._move("switch")

    def pin(self):
        self.project.edit("configs/releases/tiny.toml", *(f"six==1.{15 + n}.0" for n in self._move("pin")))

    def recipe(self):
        self.project.edit("recipes/tiny/recipe.py", *(f"recipe{n}" for n in self._move("recipe")))

    def dependency(self):
        self.project.edit("base/source/base.py", *(f"base{n}" for n in self._move("dependency")))
        self.project.run("build.base", LOCAL)

    def clock(self):
        """As if the clock had gone back a day since the last build."""
        for path in self.project.root.glob("work/**/*"):
            date = path.lstat().st_mtime_ns + 86400 * 10**9
            os.utime(path, ns=(date, date), follow_symlinks=False)

    def kill(self):
        """Starts a build with another switch, and cuts the power somewhere in its steps."""
        for events in self.project.root.glob("work/tiny-*/state/events"):
            events.unlink()
        client = self.project.start(*self.command, f"--set=GREETING=killed{self.random.random()}")
        wait_for(lambda: list(self.project.root.glob("work/tiny-*/state/events")) or client.poll(), "the steps")
        time.sleep(self.random.random() / 2)
        client.kill()
        client.wait()
        while running := [
            each for each in psutil.process_iter(["cwd"]) if str(self.project.root) in str(each.info["cwd"])
        ]:
            for process in running:
                with suppress(psutil.NoSuchProcess):
                    process.send_signal(signal.SIGKILL)

    def clean(self):
        self.project.run("clean", LOCAL, *self.random.choice([[], ["--all"]]))

    @property
    def command(self):
        flags = {"patch": "--patch=my.patch", "switch": f"--set=GREETING=switch{self.values.get('switch')}"}
        return ["build.tiny", LOCAL, *(flag for name, flag in flags.items() if self.values.get(name))]


def greeting(project, command, folder):
    wheel = Path(project.json(*command)["builds"][-1]["files"][0])
    zipfile.ZipFile(wheel).extractall(folder)
    python = "python" + wheel.name.split("-")[-3].replace("cp3", "3.")
    return subprocess.check_output([python, "-c", "import tiny; print(tiny.greeting())"], cwd=folder, text=True)


def from_nothing(user, folder):
    """The same files and command, with no work folder, compiler cache or earlier result."""
    new = Project(folder)
    left = shutil.ignore_patterns("work root", "dist*")
    shutil.copytree(user.project.folder, folder, dirs_exist_ok=True, ignore=left)
    new.include = user.project.include
    new.configure()
    return greeting(new, user.command, folder / "unpacked")


@pytest.mark.parametrize("seed", range(int(os.environ.get("JETWRIGHT_TEST_SEEDS", "1"))))
def test_a_sequence(project, tmp_path, seed):
    user, stored, history = User(project, seed), {}, []
    moves = ["source", "patch", "switch", "pin", "recipe", "dependency", "clock", "kill", "clean"] * 2
    user.random.shuffle(moves)
    project.run(*user.command)
    while moves:
        for _ in range(min(len(moves), user.random.randint(1, 5))):
            history.append(moves.pop())
            getattr(user, history[-1])()
        history.append("build")
        here = tmp_path / str(len(history))
        assert greeting(project, user.command, here / "got") == from_nothing(user, here / "new"), history
        for wheel in project.wheels():
            assert stored.setdefault(wheel, wheel.read_bytes()) == wheel.read_bytes(), history
