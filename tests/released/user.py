"""A user's folder with a copy of project/, and `jetwright` run in it. Tasks run in this process, which is quicker."""

import contextlib
import functools
import io
import json
import platform
import shutil
import subprocess
from pathlib import Path

import pytest

from jetwright.cli.program import main

PROJECT = Path(__file__).parent / "project"


@functools.cache
def host_python():
    return subprocess.check_output(["/usr/bin/python3", "-V"], text=True).split()[1].rpartition(".")[0]


class User:
    def __init__(self, folder, python=None):
        self.folder = Path(shutil.copytree(PROJECT, folder, ignore=shutil.ignore_patterns("__pycache__"))).resolve()
        self.python = python or host_python()
        system = platform.freedesktop_os_release()
        self.host = {"@OS@": system["ID"], "@OS_VERSION@": system["VERSION_ID"], "@ARCH@": platform.machine()}
        own = self.folder / "configs/platforms/own.toml"
        own.write_text(replaced(own.read_text(), self.host | {"@PYTHON@": self.python}))

    def work(self, version):
        return self.folder / f"builds/work/greet-{version}-workbench"

    @contextlib.contextmanager
    def inside(self):
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(self.folder)
            patch.setenv("JETWRIGHT_HOME", str(self.folder / "home"))
            patch.setenv("XDG_CONFIG_HOME", str(self.folder / "home/config"))
            patch.delenv("JETWRIGHT_CONFIG", raising=False)
            yield patch

    def run(self, *args, status=0):
        """Returns stdout."""
        streams = {name: io.TextIOWrapper(io.BytesIO(), write_through=True) for name in ("stdin", "stdout", "stderr")}
        code = 0
        with self.inside() as patch:
            patch.setattr("sys.argv", ["jetwright", *map(str, args)])
            for name, stream in streams.items():
                patch.setattr(f"sys.{name}", stream)
            try:
                main()
            except SystemExit as ended:
                code = ended.code
        stdout, stderr = (streams[name].buffer.getvalue().decode() for name in ("stdout", "stderr"))
        assert code == status, f"{args} ended with {code}, not {status}:\n{stdout}{stderr}"
        return stdout

    def json(self, *args, status=0):
        return json.loads(self.run(*args, "--json", status=status))

    @contextlib.contextmanager
    def fault(self, status):
        """Makes the recipe's last step end with `status`."""
        path = self.folder / "builds/fault"
        path.parent.mkdir(exist_ok=True)
        path.write_text(str(status))
        yield
        path.unlink()


def replaced(text, replacements):
    for old, new in replacements.items():
        text = text.replace(old, new)
    return text
