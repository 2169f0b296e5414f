"""Compiles sample objects of the build tree in the current folder, and estimates the time for all of them."""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatch
from pathlib import Path
from statistics import mean
from typing import Any, Dict, List, Sequence, Union

SUFFIXES = {"cxx": (".cpp.o", ".cc.o", ".cxx.o"), "cuda": (".cu.o",)}
SAMPLES = {"cxx": 8, "cuda": 3}

# A cache hit says nothing of a file's cost. This makes ccache compile, and still keep the result for the full build.
UNCACHED = dict(os.environ, CCACHE_RECACHE="1")


def matches(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatch(name, pattern) for pattern in patterns)


def output_of(*command: str) -> str:
    return subprocess.check_output(command).decode(errors="replace")


class NinjaTree:
    def __init__(self, goal: str) -> None:
        self.goal = goal

    def objects(self) -> List[str]:
        return re.findall(r'\[label="([^"]+\.o)"\]', output_of("ninja", "-t", "graph", self.goal))

    def prepare(self, targets: Sequence[str], jobs: int) -> None:
        """Writes a manifest in which generated headers still come first, but whole libraries do not.

        It has the real one's commands and log, so the full build finds the samples done.
        """

        def loosen(order_only: str) -> str:
            return " ".join(name for name in order_only.split(" ") if not re.search(r"\.(o|a|so[.\d]*)$", name))

        manifest = Path("build.ninja").read_text(encoding="latin-1")
        manifest = re.sub(r"(?m)^(build .* \|\|)(.*)$", lambda edge: edge.group(1) + loosen(edge.group(2)), manifest)
        Path("trial.ninja").write_text(manifest, encoding="latin-1")

    def compile(self, objects: Sequence[str], jobs: int) -> Dict[str, float]:
        subprocess.check_call(["ninja", "-f", "trial.ninja", "-j", str(jobs), *objects], env=UNCACHED)
        entries = (line.split("\t") for line in Path(".ninja_log").read_text(encoding="latin-1").splitlines()[1:])
        return {name: (int(end) - int(start)) / 1000 for start, end, _, name, _ in entries}


class MakeTree:
    def __init__(self) -> None:
        folders = Path("CMakeFiles/TargetDirectories.txt").read_text(encoding="utf-8").splitlines()
        self.rules = [path for path in (Path(folder, "build.make") for folder in folders) if path.exists()]
        self.rules_of = {
            name: path for path in self.rules for name in re.findall(r"(?m)^(\S+\.o):", path.read_text("latin-1"))
        }

    def objects(self) -> List[str]:
        return list(self.rules_of)

    def prepare(self, targets: Sequence[str], jobs: int) -> None:
        for pattern in targets:
            for target in sorted(path.parent.stem for path in self.rules if fnmatch(path.parent.stem, pattern)):
                subprocess.check_call(["make", "-j", str(jobs), target])

    def compile(self, objects: Sequence[str], jobs: int) -> Dict[str, float]:
        seconds = {}
        for number, name in enumerate(objects, 1):
            print(f"[{number}/{len(objects)}] {name}", flush=True)
            start = time.monotonic()
            subprocess.check_call(["make", "-f", str(self.rules_of[name]), name], env=UNCACHED)
            seconds[name] = time.monotonic() - start
        return seconds


class RehearsedTree:
    """The commands that a rehearsal put off. What they make here is thrown away, so that no link sees it."""

    def __init__(self) -> None:
        notes = sorted(Path("files").glob("*"), key=lambda path: path.stat().st_mtime)
        sources = Path(os.environ["WORK"], "src")
        self.commands = {}
        for folder, env, output, source, *command in map(fields, notes):
            name = os.path.relpath(str(Path(folder, source)), str(sources))
            self.commands[Path(folder, output)] = (f"{name}.o", folder, env, [*command, "-c", source])

    def objects(self) -> List[str]:
        return [name for name, _, _, _ in self.commands.values()]

    def prepare(self, targets: Sequence[str], jobs: int) -> None:
        """The rehearsal has run every generator."""

    def compile(self, objects: Sequence[str], jobs: int) -> Dict[str, float]:
        commands = {entry[0]: entry[1:] for entry in self.commands.values()}

        def timed(number: int) -> float:
            folder, env, command = commands[objects[number]]
            variables = {name: value for name, _, value in (entry.partition("=") for entry in fields(Path(env)))}
            argv = ["bash", os.environ["WORK"] + "/toolchain/jetwright-launch", *command]
            start = time.monotonic()
            argv += ["-o", f"{os.environ['TMPDIR']}/sample{number}.o"]
            if subprocess.call(argv, cwd=folder, env=variables):
                sys.exit(f"{source_name(objects[number])} does not compile, so the full build would fail.")
            return time.monotonic() - start

        seconds = {}
        with ThreadPoolExecutor(jobs) as pool:
            for name, taken in zip(objects, pool.map(timed, range(len(objects)))):
                seconds[name] = taken
                print(f"[{len(seconds)}/{len(objects)}] {source_name(name)}", flush=True)
        return seconds


def fields(path: Path) -> List[str]:
    return os.fsdecode(path.read_bytes()).split("\0")[:-1]


def draw(objects: Sequence[str], count: int) -> List[str]:
    """The same sample of the same tree, so that two trials can be compared."""
    return random.Random(0).sample(sorted(objects), min(count, len(objects)))


def source_name(target: str) -> str:
    """`lib/CMakeFiles/x.dir/__/src/a.cpp.o` is made from `src/a.cpp`."""
    return os.path.normpath(re.sub(r"CMakeFiles/[^/]*\.dir/|\.o$", "", target).replace("/__/", "/../"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", type=Path)
    parser.add_argument("--jobs", type=int, required=True)
    parser.add_argument("--goal", default="all")
    parser.add_argument("--prepare", nargs="+", default=[])
    parser.add_argument("--among", nargs="+", default=["*"])
    parser.add_argument("--rehearsed", action="store_true")
    options = parser.parse_args()

    tree: Union[RehearsedTree, NinjaTree, MakeTree]
    if options.rehearsed:
        tree = RehearsedTree()
    else:
        tree = NinjaTree(options.goal) if Path("build.ninja").exists() else MakeTree()
    objects = set(tree.objects())
    files = {language: [name for name in objects if name.endswith(ends)] for language, ends in SUFFIXES.items()}
    drawn = {
        language: draw([name for name in names if matches(name, options.among)] or names, SAMPLES[language])
        for language, names in files.items()
        if names
    }
    chosen = [name for names in drawn.values() for name in names]
    if not chosen:
        where = "matches the recipe's own_files" if options.rehearsed else "is in the build tree"
        sys.exit(f"There is nothing to sample: no C++ or CUDA file {where}.")

    tree.prepare(options.prepare, options.jobs)
    for name in filter(os.path.exists, chosen):
        Path(name).unlink()
    seconds = tree.compile(chosen, options.jobs)

    estimate = sum(mean(seconds[name] for name in names) * len(files[language]) for language, names in drawn.items())
    estimate /= options.jobs
    samples: List[Dict[str, Any]] = [
        {"file": source_name(name), "language": language, "seconds": round(seconds[name], 2)}
        for language, names in drawn.items()
        for name in names
    ]
    counts = {language: len(names) for language, names in files.items()}
    report = {"samples": samples, "files": counts, "estimate_seconds": round(estimate, 1)}
    options.report.write_text(json.dumps(report, indent=2) + "\n")
    for sample in samples:
        print("{seconds:8.1f} s  {file}".format(**sample))
    print(
        f"Estimate for {counts['cxx']} C++ and {counts['cuda']} CUDA files with {options.jobs} jobs: "
        f"{estimate / 60:.0f} min, without linking and packing."
    )


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:
        sys.exit(f"The trial failed in {error.cmd[0]}, as the full build would.")
