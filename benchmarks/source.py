"""How the time to prepare and send a source grows with its number of files.

python benchmarks/source.py [--files 20000 200000]
"""

import argparse
import ctypes
import os
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from jetwright.catalog.load import shipped_catalog
from jetwright.catalog.models import LocalSource
from jetwright.catalog.settings import NetworkSettings, TargetSettings
from jetwright.network import Network
from jetwright.plan import plan
from jetwright.plan.steps import Step, beside
from jetwright.report import Reporter
from jetwright.run import runner
from jetwright.sources.fetch import fetch
from jetwright.sources.pack import content_digest, pack
from jetwright.targets.base import System
from jetwright.targets.local import LocalTarget

FILES_PER_FOLDER = 100
PR_SET_CHILD_SUBREAPER = 36


def make_source(folder, count):
    for number in range(count):
        path = folder / f"part{number // FILES_PER_FOLDER}/file{number}.cpp"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"int value{number} = {number};\n" * 10)
    os.sync()


@contextmanager
def timed(times, name):
    """Notes the wall seconds, and the CPU seconds of this process and of those below it that have ended."""
    wall, cpu = time.monotonic(), sum(os.times()[:4])
    yield
    times[name] = (time.monotonic() - wall, sum(os.times()[:4]) - cpu)


def measure(folder, count):
    os.environ["JETWRIGHT_HOME"] = str(folder / "cache")
    reporter, times = Reporter(), {}
    workspace = LocalTarget("local", TargetSettings(kind="local"), shipped_catalog(), reporter).workspace("source")
    make_source(folder / "source", count)
    with timed(times, "fetch"):
        _, tree = fetch([LocalSource(path=str(folder / "source"))], False, Network(NetworkSettings()), reporter, True)
    with timed(times, "pack"):
        inputs = pack(tree, content_digest(tree), [], []).inputs
    step = Step("source", beside(plan.__file__, "source.sh"), inputs=tuple(inputs), outputs=(plan.SOURCE_LISTING,))
    with timed(times, "upload"):
        runner.start(workspace, System("local"), runner.Job([step], inputs), reporter)
    with timed(times, "source"):
        runner.wait(workspace, reporter)
        with suppress(ChildProcessError):
            while True:
                os.wait()
    assert sum(1 for _ in Path(workspace.location).glob("src/*/*")) == count
    return times | {"all": tuple(map(sum, zip(*times.values(), strict=True)))}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, nargs=2, default=[20_000, 200_000])
    counts = parser.parse_args().files
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # The detached supervisor's CPU time then counts too.
    with tempfile.TemporaryDirectory() as scratch:
        few, many = (measure(Path(scratch, str(count)), count) for count in counts)
        print(f"{'wall / CPU':<10}{counts[0]:>14,} files{counts[1]:>14,} files{'ratio':>18}")
        for name in few:
            seconds = "".join(f"{wall:>10.1f} /{cpu:>6.1f} s" for wall, cpu in (few[name], many[name]))
            wall, cpu = (large / small for small, large in zip(few[name], many[name], strict=True))
            print(f"{name:<10}{seconds}{wall:>10.1f} /{cpu:>6.1f}")


if __name__ == "__main__":
    main()
