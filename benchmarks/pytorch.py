"""PyTorch 2.6.0 from source for debian-13, on an idle x86 PC.

python benchmarks/pytorch.py STAGE...

forget   empties the work folder and the compiler cache
cold     builds for Python 3.13; if it is interrupted it goes on when run again, and its times are summed
sample   compiles a random sample of the files again: without precompiled headers, and some of them emulated
second   adds Python 3.12
warm     builds for Python 3.13 again in an empty work folder
report   prints the figures
"""

import json
import random
import shutil
import sys
import zipfile
from collections import Counter
from hashlib import sha256

from builds import Bench
from cpu import profiled
from instructions import compare, functions
from samples import EMULATE, compile_again, compile_commands, ninja_log

BUILD = ("build.torch", "--platform=debian-13", "--python=3.13")
FLAGS = {"cold": (), "second": ("--python=3.12",), "warm": ("--fresh",)}
PLAIN_FILES, EMULATED_FILES = 24, 8

bench = Bench("pytorch")
work = bench.root / "work/torch-2.6.0-debian-13"
tree = work / "src/build"
record = bench.folder / "record.jsonl"


def note(stage, **figures):
    with record.open("a") as file:
        print(json.dumps({"stage": stage, **figures}), file=file)


def noted():
    return [json.loads(line) for line in record.read_text().splitlines()]


def build(stage):
    before = {path: path.stat().st_mtime_ns for path in tree.rglob("*.o")}
    with profiled(work) as profile:
        try:
            run = bench.build(*BUILD, *FLAGS[stage])
        finally:
            note(stage, cpu=profile.seconds, samples=profile.samples)
    made = sum(before.get(path) != path.stat().st_mtime_ns for path in tree.rglob("*.o"))
    library = sha256(zipfile.ZipFile(run.wheel).read("torch/lib/libtorch_cpu.so")).hexdigest()
    note(stage, steps=run.steps, objects=made, misses=run.compiled, library=library[:12], each=ninja_log(tree))


def sample():
    by_object = dict(random.Random(0).sample(list(compile_commands(tree).items()), PLAIN_FILES))
    cold = next((row["each"] for row in noted() if row["stage"] == "cold" and "each" in row), ninja_log(tree))
    objects = [name for name in by_object if name in cold]  # a stopped build has not reached them all
    commands = [by_object[name] for name in objects]
    built = [cold[name] for name in objects]
    shutil.rmtree(work / "sample", ignore_errors=True)
    (work / "sample/built").mkdir(parents=True)
    for number, name in enumerate(objects):
        shutil.copy(tree / name, work / f"sample/built/{number}.o")
    ours = functions(work / "sample/built")
    for name, count, before in (("plain", len(objects), "true"), ("emulated", EMULATED_FILES, EMULATE)):
        seconds = sum(compile_again(bench, work, commands[:count], f"sample/{name}", before))
        same_files = {key: code for key, code in ours.items() if int(key[0].stem) < count}
        verdict = compare(same_files, functions(work / "sample" / name))
        note(name, files=len(built[:count]), seconds=seconds, in_build=sum(built[:count]), functions=verdict)


def report():
    rows = noted()
    totals = {}
    for stage in FLAGS:
        own = [row for row in rows if row["stage"] == stage]
        if not (last := next((row for row in reversed(own) if "steps" in row), None)):
            continue
        wall, cpu = totals[stage] = sum(last["steps"].values()), sum(row.get("cpu", 0) for row in own)
        samples = sum((Counter(row.get("samples")) for row in own), Counter())
        native = sum(count for name, count in samples.items() if name.startswith("native")) / samples.total()
        print(f"{stage}: {wall:.0f} s, CPU {cpu:.0f} s, {native:.1%} of it native")
        print(f"  of cold: {wall / totals['cold'][0]:.3f}, CPU {cpu / totals['cold'][1]:.3f}")
        print("  " + ", ".join(f"{step} {seconds:.0f}" for step, seconds in last["steps"].items()))
        print("  " + ", ".join(f"{name} {count / samples.total():.1%}" for name, count in samples.most_common(10)))
        print("  objects made {objects}, misses in this folder {misses}, libtorch_cpu.so {library}".format(**last))
    for row in rows:
        if "in_build" in row:
            print("{stage}: {files} files, {seconds:.0f} s against {in_build:.0f} s in the build".format(**row))
            print(f"  ratio {row['seconds'] / row['in_build']:.1f}; functions: {row['functions']}")


def forget():
    bench.forget()
    record.unlink(missing_ok=True)


if __name__ == "__main__":
    stages = {"forget": forget, "sample": sample, "report": report} | {s: lambda s=s: build(s) for s in FLAGS}
    if not sys.argv[1:] or set(sys.argv[1:]) - stages.keys():
        sys.exit(__doc__)
    for name in sys.argv[1:]:
        stages[name]()
