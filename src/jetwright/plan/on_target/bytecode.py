"""Byte-compiles the installed packages, and keeps each one's bytecode for the next environment that has it.

Usage: bytecode.py SITE_PACKAGES CACHE_FOLDER JOBS
"""

import csv
import hashlib
import os
import py_compile
import re
import sys
import tempfile
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import suppress
from importlib.util import MAGIC_NUMBER, cache_from_source
from pathlib import Path
from typing import List
from zipfile import BadZipFile, ZipFile

# Bytecode holds its source's date. With one date for all, it fits every copy, and a file that is edited is noticed.
DATE = 315532800
SKIPPED = re.compile(r"^(\.\.)?/|/(tests?|testing|benchmarks)/")


def compiled(source: str) -> bool:
    """Packages have files for other versions of Python, which do not compile."""
    with suppress(py_compile.PyCompileError):
        return bool(py_compile.compile(source, doraise=True))
    return False


def restore(archive: Path, site: Path) -> None:
    with ZipFile(archive) as opened:
        for name, data in [(name, opened.read(name)) for name in opened.namelist()]:
            (site / name).parent.mkdir(exist_ok=True)
            (site / name).write_bytes(data)


def make(archive: Path, site: Path, names: List[str], pool: Executor) -> None:
    with tempfile.NamedTemporaryFile(dir=archive.parent, delete=False) as partial, ZipFile(partial, "w") as opened:
        for name, done in zip(names, pool.map(compiled, [str(site / name) for name in names], chunksize=16)):
            if done:
                opened.write(site / cache_from_source(name), cache_from_source(name))
    Path(partial.name).replace(archive)


def main(site: Path, cache: Path, jobs: int) -> None:
    cache.mkdir(parents=True, exist_ok=True)
    with ProcessPoolExecutor(jobs) as pool:
        for record in site.glob("*.dist-info/RECORD"):
            listing = record.read_text(encoding="utf-8")
            names = [row[0] for row in csv.reader(listing.splitlines()) if row and row[0].endswith(".py")]
            names = [name for name in names if not SKIPPED.search(name) and (site / name).is_file()]
            for name in names:
                os.utime(site / name, (DATE, DATE))
            archive = cache / f"{hashlib.sha256(MAGIC_NUMBER + listing.encode()).hexdigest()[:32]}.zip"
            try:
                restore(archive, site)
            except (OSError, BadZipFile):
                make(archive, site, names, pool)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
