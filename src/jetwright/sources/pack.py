"""An edited tree as the two files that the step "source" reads: an archive, and a listing of its entries."""

import hashlib
import os
import shutil
import tarfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from jetwright.catalog.models import Edit
from jetwright.errors import RequestError
from jetwright.files import sha256_file
from jetwright.plan.build import UserFile
from jetwright.plan.plan import SOURCE_LISTING, SOURCE_TAR
from jetwright.sources.edits import apply_edit, apply_patch
from jetwright.sources.tree import Slot, Tree, remove


@dataclass(frozen=True)
class Packed:
    inputs: dict[str, Path]
    sha256: str  # of the listing, and so of every file
    edits: tuple[str, ...]  # the names of those that were made


@dataclass(frozen=True)
class Addition:
    """A file or folder of the cache, to be laid into the tree."""

    path: Path
    destination: str
    digest: str  # tells its contents


def content_digest(tree: Tree) -> str:
    return hashlib.sha256(_listing(tree.path)).hexdigest()


def pack(
    tree: Tree, digest: str, edits: Sequence[Edit], patches: Sequence[UserFile], additions: Sequence[Addition] = ()
) -> Packed:
    """`digest` tells the tree's contents where its revision does not.

    Additions go first, so that they can be changed too. Patches go before edits: one may supply an anchor.
    """

    def make(folder: Path) -> dict[str, str]:
        copy = Path(shutil.copytree(tree.path, folder / "tree", symlinks=True, copy_function=_link))
        for addition in sorted(additions, key=lambda each: each.destination.count("/")):  # one may lie in another
            _lay(addition, copy)
        for patch in patches:
            apply_patch(copy, Path(patch.path))
        made = [edit.name for edit in edits if apply_edit(copy, edit)]
        (folder / SOURCE_LISTING).write_bytes(_listing(copy))
        with tarfile.open(folder / SOURCE_TAR, "w", format=tarfile.GNU_FORMAT) as archive:
            for path in _entries(copy):
                archive.add(path, str(path.relative_to(copy)), recursive=False, filter=_anonymous)
        shutil.rmtree(copy)
        return {"edits": "\n".join(made)}

    changes = [edit.model_dump() for edit in edits], [patch.sha256 for patch in patches]
    added = [(str(each.path), each.destination, each.digest) for each in additions]
    slot = Slot("packed", tree.path.parent.name, tree.revision, digest, changes, *added)
    record = slot.fill(make)
    inputs = {name: slot.path / name for name in (SOURCE_TAR, SOURCE_LISTING)}
    return Packed(inputs, sha256_file(inputs[SOURCE_LISTING]), tuple(record["edits"].splitlines()))


def _lay(addition: Addition, tree: Path) -> None:
    remove(tree, addition.destination)
    place = tree / addition.destination
    try:
        place.parent.mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError):
        raise RequestError(
            f"An extra source cannot be laid at {addition.destination}: the source has a file on the way there.",
            "Change its destination.",
        ) from None
    if addition.path.is_dir():
        shutil.copytree(addition.path, place, symlinks=True, copy_function=_link)
    else:
        _link(str(addition.path), str(place))


def _link(original: str, copy: str) -> None:
    try:
        os.link(original, copy)
    except OSError:
        shutil.copy(original, copy)


def _entries(tree: Path) -> Iterator[Path]:
    for folder, folders, files in os.walk(tree):
        folders.sort()
        yield from (Path(folder, name) for name in sorted([*folders, *files]))


def _listing(tree: Path) -> bytes:
    lines = []
    for path in _entries(tree):
        name = str(path.relative_to(tree))
        if "\n" in name:
            raise RequestError(f"The source has a line break in a file's name: {name!r}.", "Rename it.")
        if path.is_symlink():
            mark = hashlib.sha256(os.fsencode(path.readlink())).hexdigest()[:32] + "l"
        else:
            mark = "d" if path.is_dir() else sha256_file(path)[:32] + ("x" if path.stat().st_mode & 0o100 else "-")
        lines.append(os.fsencode(f"{mark}\t{name}"))
    return b"".join(line + b"\n" for line in sorted(lines))


def _anonymous(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.uid = entry.gid = entry.mtime = 0
    entry.uname = entry.gname = ""
    entry.mode = 0o755 if entry.mode & 0o100 else 0o644
    return entry
