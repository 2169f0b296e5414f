"""A cold build against four shards and a last build. Each shard has an empty work folder and compiler cache.

cd benchmarks && python shards.py [TASK FLAG ...]

Without arguments it builds TorchVision against the torch that `torch_cuda.py build` has made, with one job.
The shards run one after another. On four machines, the build would take the slowest one's time plus the last build's.
"""

import json
import shutil
import sys

from builds import Bench, compare_contents, contents

COUNT = 4
DEFAULT = ("build.vision", "--platform=debian-13-cuda", "--board=orin-nx", "--jobs=1")


def built_torch():
    wheels = sorted(Bench("torch-cuda").folder.glob("dist/*/torch-*-cp313-*.whl"))
    return f"--wheel={wheels[-1]}" if wheels else sys.exit(__doc__)


def main(*command):
    bench = Bench("shards")
    exported = bench.folder / "exported"
    shutil.rmtree(exported, ignore_errors=True)

    def forget():
        bench.forget()
        shutil.rmtree(bench.root / "cache/packages", ignore_errors=True)

    forget()
    cold = bench.build_unchecked(*command, "--no-rehearse")
    expected = contents(cold.wheel)
    print(f"cold       {cold.build:6.0f} s for {cold.compiled} files", flush=True)

    slowest = 0
    for number in range(1, COUNT + 1):
        forget()
        report = json.loads(bench.jetwright(*command, f"--shard={number}/{COUNT}", "--json"))["builds"][-1]["shard"]
        bench.jetwright("cache", f"--export={exported}")
        seconds = sum(report["steps"].values())
        slowest = max(slowest, seconds)
        print(
            f"share {number}/{COUNT}  {seconds:6.0f} s for {len(report['files'])} files: {report['steps']}", flush=True
        )

    forget()
    bench.jetwright("cache", f"--import={exported}")
    last = bench.build_unchecked(*command, "--no-rehearse")
    print(f"last build {last.build:6.0f} s, {1 - last.compiled / cold.compiled:.1%} of the objects from the cache")
    print(f"The slowest share and the last build take {(slowest + last.build) / cold.build:.2f} of the cold build.")
    print(f"The wheel has {compare_contents(expected, contents(last.wheel))}.")


if __name__ == "__main__":
    main(*(sys.argv[1:] or (*DEFAULT, built_torch())))
