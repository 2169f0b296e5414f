"""The TorchVision wheel on the stand-in board: with one helper, with two, and with none.

    python -m benchmarks.helpers [--platform debian-11] [--version 0.14.1]

The board is emulated and shares this machine's cores with its helpers. So the figures show that the work moves, and
predict nothing for a real board. Precompiled headers are off, and each run starts with an empty compiler cache.
The board needs Docker.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from benchmarks.instructions import compare, functions
from jetwright.catalog.load import load_catalog
from jetwright.plan.build import Facts, Request
from jetwright.plan.plan import make_plan
from jetwright.plan.resolve import resolve
from tests.project import wait_for
from tests.standins.board.board import USER, Board, target_table
from tests.standins.board.sshd import free_port

JETWRIGHT = (sys.executable, "-m", "jetwright")
ROOT = f"/home/{USER}/jetwright"


@contextmanager
def helper(platform, log):
    """Yields the flag that names it."""
    port = free_port()
    with (
        log.open("w") as stream,
        subprocess.Popen([*JETWRIGHT, "helper", f"--platform={platform}", f"--port={port}"], stderr=stream) as process,
    ):
        try:
            wait_for(lambda: "Helping with" in log.read_text(), "the helper")
            yield f"--helper=localhost:{port}/2"
        finally:
            process.terminate()


def build(board, name, *flags):
    """The step that compiles and packs, in seconds, and the objects' functions."""
    board.root(f"rm -rf {ROOT}/cache/ccache {ROOT}/work")
    argv = [*JETWRIGHT, "build.vision", "--target=standin", "--yes", "--json", f"--out={name}", *flags]
    (built,) = json.loads(subprocess.check_output(argv, cwd=board.folder))["builds"]
    seconds = json.loads(Path(built["files"][0] + ".json").read_text())["steps"]["wheel"]
    board.copy_out(f"{ROOT}/work/{built['folder']}/src/build", board.folder / name / "objects")
    print(f"{name}: {seconds:.0f} s", flush=True)
    return seconds, functions(board.folder / name / "objects")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--platform", default="debian-11")
    parser.add_argument("--version", default="0.14.1")
    arguments = parser.parse_args()
    platform, version = arguments.platform, f"--version={arguments.version}"
    request = Request(("vision",), platform, version=arguments.version)
    plan = make_plan(resolve(request, load_catalog(), Facts("docker", "x86_64", True, 1, 0))[0])

    with tempfile.TemporaryDirectory() as scratch:
        logs = [Path(scratch, f"helper{number}.log") for number in (1, 2)]
        board = Board(Path(scratch, "board"), "6g", (*plan.packages, "distcc"), quick=True, platform=platform)
        with board.running(), helper(platform, logs[0]) as first, helper(platform, logs[1]) as second:
            target = target_table("standin", board.settings(work_dir=ROOT))
            (board.folder / "jetwright.toml").write_text(f"[build]\nprecompiled_headers = false\n{target}")
            helped, helped_code = build(board, "one-helper", version, first)
            earlier = [log.read_text().count("Served") for log in logs]
            build(board, "two-helpers", version, first, second)
            # One job of each is the check of its compiler.
            served = [log.read_text().count("Served") - count - 1 for log, count in zip(logs, earlier, strict=True)]
            print(f"files: {earlier[0] - 1} on one helper, {served[0]} and {served[1]} on two", flush=True)
            alone, own_code = build(board, "alone", version)
    print(f"alone / one helper: {alone / helped:.1f}")
    print(f"functions: {compare(helped_code, own_code)}")


if __name__ == "__main__":
    main()
