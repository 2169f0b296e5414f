"""Runs one share of the compile commands that rehearse.sh noted, through ccache, and reports on each file."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import mean
from typing import Any, Dict, List, Mapping, Sequence

# Guesses for a project with no recorded times. Only their ratios matter.
GUESSED_SECONDS = {".cu": 40.0, ".c": 1.0, "": 10.0}
# A share with fewer C++ files would spend longer making precompiled headers than it saves with them.
ENOUGH_FOR_HEADERS = 20


def fields(path: Path) -> List[str]:
    return os.fsdecode(path.read_bytes()).split("\0")[:-1]


class Command:
    def __init__(self, note: Path) -> None:
        own, self.folder, source, output, *self.argv = fields(note)
        self.own = bool(own)
        self.source = Path(self.folder, source)
        self.name = os.path.relpath(str(self.source), os.environ["WORK"] + "/src")
        self.output = Path(self.folder, output or self.source.with_suffix(".o").name)
        self.kind = self.source.suffix if self.source.suffix in GUESSED_SECONDS else ""
        self._environment = note.with_suffix(".env")

    def run(self, settings: Mapping[str, str]) -> Dict[str, Any]:
        env = {name: value for name, _, value in (entry.partition("=") for entry in fields(self._environment))}
        del env["CCACHE_DISABLE"]
        env.update(settings)
        self.output.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("r") as log:
            said = None if self.own else subprocess.DEVNULL
            argv, env["CCACHE_STATSLOG"] = ["ccache", *self.argv], log.name
            status = subprocess.call(argv, cwd=self.folder, env=env, stderr=said)
            counters = log.read().split()
        return {
            "file": self.name,
            "cached": any(counter.endswith("cache_hit") for counter in counters),
            # A configure script's test may be meant to fail.
            "failed": bool(status) and self.own,
            "remote_error": any(counter.endswith(("storage_error", "storage_timeout")) for counter in counters),
        }


def noted_commands() -> List[Command]:
    """The last command for each object file, unless its source was temporary."""
    notes = sorted(Path("rehearsal/commands").glob("*.argv"), key=lambda path: path.stat().st_mtime)
    latest = {command.output: command for command in map(Command, notes)}
    return [
        command for _, command in sorted(latest.items()) if command.source.is_file() and Path(command.folder).is_dir()
    ]


def shares(commands: Sequence[Command], count: int, recorded: Mapping[str, float]) -> List[List[Command]]:
    """Every machine must get the same answer, and each share starts with its longest files.

    The project's own files go, longest first, to the share with the least work. The others go by a hash of their name,
    because they include test programs of configure scripts, which may differ from one machine to the next.
    """
    own = [command for command in commands if command.own]
    usual = dict(GUESSED_SECONDS)
    for kind in usual:
        known = [recorded[command.name] for command in own if command.kind == kind and command.name in recorded]
        usual[kind] = mean(known) if known else usual[kind]
    seconds = {command: recorded.get(command.name, usual[command.kind]) for command in own}
    result: List[List[Command]] = [[] for _ in range(count)]
    loads = [0.0] * count
    for command in sorted(own, key=lambda command: -seconds[command]):
        lightest = loads.index(min(loads))
        result[lightest].append(command)
        loads[lightest] += seconds[command]
    for command in commands:
        if not command.own:
            result[zlib.crc32(os.fsencode(command.name)) % count].append(command)
    return result


def launcher_settings(share: Sequence[Command]) -> Dict[str, str]:
    few = sum(command.own and not command.kind for command in share) < ENOUGH_FOR_HEADERS
    return {"JETWRIGHT_PRECOMPILED_COUNT": "0"} if few else {}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("number", type=int)
    parser.add_argument("count", type=int)
    parser.add_argument("times", type=Path)
    parser.add_argument("report", type=Path)
    options = parser.parse_args()

    if not shutil.which("ccache", path="toolchain" + os.pathsep + os.environ["PATH"]):
        sys.exit("ccache is not installed, so a shard has nowhere to keep its files.")
    commands = noted_commands()
    if not any(command.own for command in commands):
        sys.exit("There is nothing to share: no C, C++ or CUDA file matches the recipe's own_files.")
    share = shares(commands, options.count, json.loads(options.times.read_text()))[options.number - 1]
    files, settings = [], launcher_settings(share)
    with ThreadPoolExecutor(int(os.environ["JOBS"])) as pool:
        for entry in pool.map(lambda command: command.run(settings), share):
            files.append(entry)
            print(f"[{len(files)}/{len(share)}] {entry['file']}", flush=True)
    failed = [entry["file"] for entry in files if entry.pop("failed")]
    if failed:
        sys.exit(f"These files do not compile, so the full build would fail: {', '.join(failed)}")
    options.report.write_text(json.dumps({"total": len(commands), "files": files}))


if __name__ == "__main__":
    main()
