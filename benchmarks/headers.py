"""A cold build without precompiled headers and with them, and whether their code is the same.

cd benchmarks && python headers.py [TASK FLAG ...]
"""

import shutil
import sys

from builds import Bench, compare_contents, contents
from instructions import compare, functions

DEFAULT = ("build.vision", "--platform=debian-12", "--compiler=clang")


def main(*command):
    bench, seconds, code, wheels = Bench("headers"), [], [], []
    for setting in ("false", "true"):
        bench.forget()
        shutil.rmtree(bench.root / "cache/packages", ignore_errors=True)
        bench.configure(f"[build]\nprecompiled_headers = {setting}\n")
        run = bench.build_unchecked(*command, "--no-rehearse")
        print(
            f"precompiled_headers = {setting:<5} {run.build:6.0f} s for {run.compiled} files: {run.steps}", flush=True
        )
        seconds.append(run.build)
        code.append(functions(run.wheel.parents[1] / "src"))
        wheels.append(contents(run.wheel))
    print(f"With them it is {seconds[0] / seconds[1]:.2f} times as fast. Functions: {compare(*code)}.")
    print(f"The wheels have {compare_contents(*wheels)}.")


if __name__ == "__main__":
    main(*(sys.argv[1:] or DEFAULT))
