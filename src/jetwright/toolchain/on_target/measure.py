"""Runs a compiler, and adds what it cost to logs/costs.log.

Usage: measure.py SOURCE COMPILER ARGUMENT...

Each line has a hash of the object's path, seconds by the clock, seconds of CPU time, the peak memory of the largest
process in MB, 1 if a precompiled header was used, and the source's path from src/.
"""

import os
import resource
import subprocess
import sys
import time
import zlib
from contextlib import suppress
from pathlib import Path


def note(seconds: float, source: str, *argv: str) -> None:
    used, work = resource.getrusage(resource.RUSAGE_CHILDREN), os.environ["WORK"]
    name = os.path.relpath(os.path.realpath(source), os.path.realpath(work + "/src"))
    output = zlib.crc32(bytes(Path(argv[argv.index("-o") + 1] if "-o" in argv else source).absolute()))
    precompiled = "JETWRIGHT_HEADER_IS_PRECOMPILED" in os.environ
    line = (
        f"{output} {seconds:.2f} {used.ru_utime + used.ru_stime:.2f} {used.ru_maxrss // 1024} {precompiled:d} {name}\n"
    )
    with suppress(OSError), Path(work, "logs/costs.log").open("ab") as log:
        log.write(os.fsencode(line))


if __name__ == "__main__":
    began = time.monotonic()
    status = subprocess.call(sys.argv[2:], close_fds=False)
    if status == 0:
        note(time.monotonic() - began, *sys.argv[1:])
    elif status < 0:  # The supervisor must see that a compiler was killed.
        os.kill(os.getpid(), -status)
    sys.exit(status)
