"""Prints the precompiled header that a C++ file should use, and makes one when enough files have asked for it.

Some builds compile one file at a time. An idle job then makes the header for the files that may follow.

Usage: precompile.py SOURCE COMPILER FLAG...
"""

import hashlib
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import List, Optional, Sequence

from jetwright.toolchain.on_target.prefixes import Prefix, prefixes

SMALLEST = 2000000  # bytes of text. Less is read about as fast as a precompiled header.
STEP = 1.02  # A prefix counts only if it is this much larger than the one before.
COST = 1.5  # Precompiling takes about this many times as long as reading the same headers.
SPARE = 3  # A header is made on a guess only with room for this many more, and so with memory to spare.


class Store:
    """The headers for one compiler and set of flags. Several compilers use the folder at once, with no lock."""

    def __init__(self, compiler: str, flags: Sequence[str]) -> None:
        self.clang = "clang" in Path(compiler).name
        self.argv = [compiler, *flags]
        # torch gives each module of a package its own name, which its headers do not use.
        self.common = [word for word in self.argv if not word.startswith("-DTORCH_EXTENSION_NAME=")]
        self.folder = Path(os.environ["TMPDIR"])
        self.suffix = ".pch" if self.clang else ".gch"
        self.most = int(os.environ["JETWRIGHT_PRECOMPILED_COUNT"])

    def file(self, prefix: Prefix, suffix: str = "") -> Path:
        key = hashlib.sha256(os.fsencode("\0".join([prefix.digest, str(Path.cwd()), *self.common]))).hexdigest()
        return self.folder / f"precompiled-{key[:16]}.hpp{suffix}"

    def choose(self, source: str) -> Optional[Path]:
        worthwhile: List[Prefix] = []
        for prefix in read(self.argv, source):
            if prefix.size >= (STEP * worthwhile[-1].size if worthwhile else SMALLEST):
                worthwhile.append(prefix)
        best = next((each for each in reversed(worthwhile) if self.file(each, self.suffix).exists()), None)
        have = time_to_read(best) if best else 0
        better = [each for each in worthwhile if time_to_read(each) > have]
        due = [each for each in better if self.missed(each, have)]
        may_guess = bool(better) and len(self.made()) + SPARE <= self.most
        # clang needs little more time to make a header and use it than to read the text once.
        if may_guess and self.clang and not due and time_to_read(better[-1]) > 2 * have:
            due = better
        if may_guess and self.a_job_is_idle():
            self.make_meanwhile((due or better)[-1])
        elif due and self.make(due[-1]):
            best = due[-1]
        if best is None:
            return None
        os.utime(str(self.file(best, self.suffix)))
        return self.file(best)

    def missed(self, prefix: Prefix, have: int) -> bool:
        """Notes what this header would have saved. It is due once the sum is what making it costs."""
        with self.file(prefix, ".missed").open("a+") as file:
            print(time_to_read(prefix) - have, file=file, flush=True)
            file.seek(0)
            total = sum(map(int, file.read().split()))
        return total >= COST * time_to_read(prefix) and not self.file(prefix, ".failed").exists()

    def a_job_is_idle(self) -> bool:
        running = 0
        for note in self.folder.glob("running.*"):
            if Path("/proc", note.suffix[1:]).exists():
                running += 1
            else:
                with suppress(FileNotFoundError):
                    note.unlink()
        return running < int(os.environ["JETWRIGHT_LOCAL_JOBS"])

    def make_meanwhile(self, prefix: Prefix) -> None:
        """In a process that nothing waits for. The supervisor ends it with the step."""
        if os.fork():
            return
        try:
            # It must hold neither the build's pipes nor the launcher's locks.
            nothing = os.open(os.devnull, os.O_RDWR)
            for number in (0, 1, 2):
                os.dup2(nothing, number)
            os.closerange(3, 256)
            note = self.folder / f"running.{os.getpid()}"
            note.touch()
            self.make(prefix)
            note.unlink()
        finally:
            os._exit(0)

    def make(self, prefix: Prefix) -> bool:
        header, part = self.file(prefix), self.file(prefix, ".part")
        try:
            self.file(prefix, ".begun").mkdir()
        except FileExistsError:
            return False  # Another compile is making it.
        header.write_bytes(b"".join(b"#include " + name + b"\n" for name in prefix.headers))
        argv = [*self.common, "-x", "c++-header", "-MD", "-MF", f"{header}.d", "-c", str(header), "-o", str(part)]
        # The headers may read differently alone, for example without a macro that the source file defines.
        same = prefix.digest in (each.digest for each in read(self.common, str(header)))
        if not same or subprocess.call([*argv, *self.instantiating()], stderr=subprocess.DEVNULL):
            self.file(prefix, ".failed").touch()
            return False
        self.make_room()
        part.rename(self.file(prefix, self.suffix))
        return True

    def instantiating(self) -> List[str]:
        """Without this flag, which it has from version 11, clang repeats the headers' templates in every file."""
        flag = "-fpch-instantiate-templates"
        probe = [self.argv[0], flag, "-fsyntax-only", "-xc++", os.devnull]
        return [flag] if self.clang and not subprocess.call(probe, stderr=subprocess.DEVNULL) else []

    def made(self) -> List[Path]:
        return list(self.folder.glob("precompiled-*.hpp.?ch"))

    def make_room(self) -> None:
        """Deletes the headers that were not used for the longest time."""
        for path in sorted(self.made(), key=lambda path: -path.stat().st_mtime)[self.most - 1 :]:
            with suppress(FileNotFoundError):
                path.unlink()
                path.with_suffix(".missed").unlink()
                path.with_suffix(".begun").rmdir()


def time_to_read(prefix: Prefix) -> int:
    """Only ratios matter. Later headers use the templates of earlier ones, so the time grows faster than the text."""
    return prefix.size**2


def read(argv: Sequence[str], source: str) -> List[Prefix]:
    command = [*argv, "-E", "-dD", "-dI", "-x", "c++", source]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    return [] if done.returncode else list(prefixes(done.stdout))


if __name__ == "__main__":
    chosen = Store(sys.argv[2], sys.argv[3:]).choose(sys.argv[1])
    sys.stdout.buffer.write(bytes(chosen) if chosen else b"")
