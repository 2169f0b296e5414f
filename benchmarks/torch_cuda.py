"""PyTorch 2.6.0 with CUDA and cuDNN for an Orin, on debian-13-cuda and an idle x86 PC. It takes hours.

python benchmarks/torch_cuda.py STAGE...

build    builds torch, TorchVision and torchaudio; if it is interrupted it goes on when run again
sample   compiles 32 of torch's files again under emulation: C++ and CUDA in proportion, drawn at random
second   builds torch again in the same folder for Python 3.12; run it after `sample`
runners  works out from the build's record what 8 and 16 machines with four jobs each would take
"""

import json
import os
import random
import shutil
import sys
import time
from pathlib import Path

from builds import Bench
from instructions import compare, functions
from samples import EMULATE, compile_again, compile_commands, in_image, ninja_log

from jetwright.catalog.times import read_records

FLAGS = ("--platform=debian-13-cuda", "--board=orin-nx", "--toolchain=native", "--no-rehearse")
FILES, RUNNER_JOBS = 32, 4
SASS = r"""for object in sample/{}/*.o; do cuobjdump --dump-sass $object 2>/dev/null | grep -E '^\s+/\*'; done"""
LIST_GPUS = """/opt/jetwright/native/python/bin/python3 -m zipfile -e out/*.whl /tmp/wheel
find /tmp/wheel -name '*.so' -exec cuobjdump --list-elf {} ';' 2>/dev/null | grep -o 'sm_[0-9]*' | sort | uniq -c"""

bench = Bench("torch-cuda")
work = bench.root / "work/torch-2.6.0-debian-13-cuda-sm87"
tree = work / "src/build"


def build():
    for each in json.loads(bench.jetwright("build.all", *FLAGS, "--json"))["builds"]:
        steps = json.loads(Path(each["files"][0] + ".json").read_text())["steps"]
        gpus = in_image(bench, work.with_name(each["folder"]), LIST_GPUS).split()
        print(f"{each['project']}: {sum(steps.values()):.0f} s {steps}. cuobjdump finds", *gpus)


def second():
    (manifest,) = bench.folder.glob("dist/*/torch-*-cp313-*.json")
    first, started = sum(json.loads(manifest.read_text())["steps"].values()), time.time()
    run = bench.build("build.torch", *FLAGS, "--python=3.12")
    objects = sum(path.stat().st_mtime > started for path in tree.rglob("*.o"))
    print(f"{run.build:.0f} s for {objects} objects {run.steps}: {run.build / first:.2f} of the first Python's time.")


def sample():
    taken, commands = ninja_log(tree), compile_commands(tree)
    built = [name for name in commands if name in taken]
    kinds = {"C++": [n for n in built if not n.endswith(".cu.o")], "CUDA": [n for n in built if n.endswith(".cu.o")]}
    drawn = {
        kind: random.Random(0).sample(names, round(FILES * len(names) / len(built))) for kind, names in kinds.items()
    }
    estimate = 0
    for kind, names in drawn.items():
        seconds = sum(
            compile_again(bench, work, [commands[name] for name in names], f"sample/emulated-{kind}", EMULATE)
        )
        ours, whole = (sum(taken[name] for name in each) for each in (names, kinds[kind]))
        estimate += whole * seconds / ours
        print(f"{kind}: {len(kinds[kind])} files took {whole:.0f} s. {len(names)} of them took {ours:.0f} s,", end=" ")
        print(f"and {seconds:.0f} s emulated: {seconds / ours:.1f} times as long.")
        (work / f"sample/built-{kind}").mkdir(exist_ok=True)
        for number, name in enumerate(names):
            shutil.copy(tree / name, work / f"sample/built-{kind}/{number}.o")
    ours, record = sum(taken[name] for name in built), the_record()
    print(f"Emulated, compiling would take {estimate / ours:.1f} times as long.")
    whole = sum(record.seconds.values()) + record.whole.other_seconds * os.cpu_count()
    print(f"If nothing else were slower, the build would take {1 + (estimate - ours) / whole:.1f} times as long.")
    print("C++ functions:", compare(*(functions(work / f"sample/{mode}-C++") for mode in ("built", "emulated"))))
    ours, emulated = (in_image(bench, work, SASS.format(f"{mode}-CUDA")).splitlines() for mode in ("built", "emulated"))
    print(f"SASS: {len(ours)} lines, {'the same' if ours == emulated else 'DIFFERENT'}.")


def the_record():
    (record,) = (each for each in read_records([bench.folder / "dist"], "torch") if each.whole)
    return record


def runners():
    record = the_record()
    seconds = sorted(record.seconds.values(), reverse=True)
    for count in (1, 8, 16):
        jobs = [0] * count * RUNNER_JOBS
        for each in seconds:
            jobs[jobs.index(min(jobs))] += each
        print(f"{count:2} machines compile for {max(jobs) / 60:.0f} min")
    print(f"The rest of the build took {record.whole.other_seconds / 60:.0f} min.")


if __name__ == "__main__":
    stages = {"build": build, "sample": sample, "second": second, "runners": runners}
    if not sys.argv[1:] or set(sys.argv[1:]) - stages.keys():
        sys.exit(__doc__)
    for name in sys.argv[1:]:
        stages[name]()
