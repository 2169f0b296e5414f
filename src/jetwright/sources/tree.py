"""A fetched source tree, and the cache that holds such trees."""

import json
import os
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from filelock import FileLock

from jetwright import paths
from jetwright.errors import RequestError, TargetError
from jetwright.files import fingerprint, write_atomically

T = TypeVar("T")
_PAUSES = (2, 8)


class Unavailable(TargetError):
    """This source cannot be had; the next one is tried."""


class Interrupted(Unavailable):
    """A transfer broke off, and may go through another time."""


@dataclass(frozen=True)
class Tree:
    path: Path
    location: str
    revision: str


def retrying(transfer: Callable[[], T]) -> T:
    for pause in _PAUSES:
        try:
            return transfer()
        except Interrupted:
            time.sleep(pause)
    return transfer()


def remove(tree: Path, name: str) -> None:
    """Clears the place `name`, which no symbolic link may lead out of the tree."""
    path = tree / name
    if not path.parent.resolve().is_relative_to(tree.resolve()) or path.name == "..":
        raise RequestError(f"{name} leads out of the source tree.", "Replace the symbolic link on its way by a folder.")
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink()


class Slot:
    """A folder of the cache that is either whole, with its record, or counts as absent."""

    def __init__(self, *key: object) -> None:
        self.path = paths.home() / "sources" / fingerprint(*key)[:20]
        self._record = self.path.with_suffix(".json")

    def filled(self) -> bool:
        return self._record.is_file() and self.path.is_dir()

    def fill(self, make: Callable[[Path], dict[str, str]], again: bool = False) -> dict[str, str]:
        """Has `make` fill the empty folder unless that was done, and returns what it returned."""
        with FileLock(paths.lock(str(self.path))):
            if again or not self.filled():
                self._record.unlink(missing_ok=True)
                shutil.rmtree(self.path, ignore_errors=True)
                self.path.mkdir(parents=True)
                write_atomically(self._record, json.dumps(make(self.path)).encode())
            record: dict[str, str] = json.loads(self._record.read_bytes())
            return record
