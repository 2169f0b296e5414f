"""Unpacking a ready-made Python on a target. The archive is a stand-in that holds only its build settings."""

import os
import runpy
import subprocess
import tarfile
from pathlib import Path

from jetwright.plan.place import choose_python
from jetwright.plan.python import python_step
from tests.building import CATALOG

SETTINGS = "lib/python3.10/_sysconfigdata__linux_aarch64-linux-gnu.py"
HARDENED = "build_time_vars = {'CFLAGS': '-O3 -fstack-protector -fstack-clash-protection -I/first/include'}\n"


def test_extensions_inherit_no_flag_that_jetpack_4s_compilers_refuse(tmp_path):
    tree = tmp_path / "tree"
    (tree / SETTINGS).parent.mkdir(parents=True)
    (tree / SETTINGS).write_text(HARDENED)
    (tree / "first-prefix").write_text("/first")
    with tarfile.open(tmp_path / "python.tar", "w") as archive:
        archive.add(tree, "python")
    script = python_step(choose_python(CATALOG, CATALOG.platform("jetpack-4.6"), "3.10")).files["interpreter.sh"]
    env = {"PATH": os.defpath, "VERSION": "3.10", **dict.fromkeys(("CACHE", "INPUTS", "TMPDIR"), str(tmp_path))}

    def unpack():
        said = subprocess.check_output(["bash", "-euo", "pipefail", "-c", script], env=env, text=True)
        prefix = Path(said.strip()).parents[1]
        return prefix, runpy.run_path(str(prefix / SETTINGS))["build_time_vars"]["CFLAGS"].split()

    prefix, flags = unpack()
    assert flags == ["-O3", "-fstack-protector", f"-I{prefix}/include"]
    (prefix / SETTINGS).write_text(HARDENED)  # as Jetwright 0.1.0 left it in the cache
    assert "-fstack-clash-protection" not in unpack()[1]
