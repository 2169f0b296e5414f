"""A quick use of every library. The Nox session `lowest` runs this file with the oldest releases that are allowed."""

import importlib
import json
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import jetwright

TOP = Path(__file__).parents[2]
# The first major version of each action that runs on Node 24. GitHub has withdrawn Node 20.
NODE_24 = {"checkout": 5, "setup-python": 6, "cache": 5, "upload-artifact": 6, "download-artifact": 7}


def run(*args, cwd):
    return subprocess.run(
        [sys.executable, "-m", "jetwright", *args], cwd=cwd, check=True, stdout=subprocess.PIPE
    ).stdout


def test_every_module_imports():
    names = [module.name for module in pkgutil.walk_packages(jetwright.__path__, "jetwright.")]
    assert "jetwright.targets.ssh.link" in names
    for name in names:
        if "on_target" not in name and not name.endswith("__main__"):
            importlib.import_module(name)


def test_commands_that_need_no_target(tmp_path):
    run("init", "--schema", cwd=tmp_path)
    assert "build" in json.loads((tmp_path / "jetwright.schema.json").read_text())["properties"]
    assert b"1.13.1" in run("matrix", "--platform=jetpack-4.6", "--project=torch", "--python=3.8", cwd=tmp_path)
    (tmp_path / "log").write_text("g++: fatal error: Killed signal terminated program cc1plus\n")
    assert b"out-of-memory" in run("diagnose", "log", cwd=tmp_path)


def test_the_workflows_use_no_action_that_needs_node_20():
    text = "".join(path.read_text() for path in TOP.glob(".github/workflows/*.yml"))
    used = re.findall(r"uses: actions/([\w-]+)\S*@v(\d+)", text)
    assert used
    assert [(name, major) for name, major in used if int(major) < NODE_24[name]] == []
