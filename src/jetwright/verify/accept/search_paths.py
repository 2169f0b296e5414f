"""Removes the build's folders from a result's RPATHs. CUDA's stubs there would hide a board's real libraries."""

import posixpath
import re
from collections.abc import Collection, Sequence
from functools import partial
from typing import IO

from jetwright.verify.accept.repack import repack
from jetwright.verify.audit.contents import Contents
from jetwright.verify.audit.elf import search_path_edits
from jetwright.verify.audit.window import Window

_INSTALLED_BY_PIP = re.compile(r"/venv(?:/lib/python[0-9.]+)?/site-packages/(.+)")


def mend_search_paths(contents: Contents, build_folders: Collection[str]) -> list[str]:
    """Rewrites the archive if any binary needs it, and returns the folders that were removed or replaced."""

    def mended(name: str, folders: Sequence[str]) -> list[str]:
        new = (_mended(folder, name if contents.tags else None, build_folders) for folder in folders)
        return list(dict.fromkeys(filter(None, new)))

    def edit(name: str, file: IO[bytes], size: int) -> None:
        for offset, data in search_path_edits(Window(file, 0, size), partial(mended, name)):
            file.seek(offset)
            file.write(data)

    unwanted = {
        name: folders
        for name, binary in contents.binaries.items()
        if (folders := set(binary.search_path) - set(mended(name, binary.search_path)))
    }
    if unwanted:
        repack(contents, unwanted, edit)
    return sorted({folder for folders in unwanted.values() for folder in folders if folder})


def _mended(folder: str, in_wheel: str | None, build_folders: Collection[str]) -> str:
    """The new folder, or empty to remove it. `in_wheel` is the binary's path, if it is in a wheel."""
    for top in build_folders:
        if f"{folder}/".startswith(f"{top}/"):
            # A package that pip installed for the build will be next to this one wherever it is installed.
            found = _INSTALLED_BY_PIP.fullmatch(folder.removeprefix(top))
            if not found or in_wheel is None or "stubs" in found[1].split("/"):
                return ""
            return "$ORIGIN/" + posixpath.relpath(f"/{found[1]}", posixpath.dirname(f"/{in_wheel}"))
    return "" if "stubs" in folder.split("/") else folder
