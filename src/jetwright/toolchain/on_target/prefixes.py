"""Finds the prefixes of a C++ file: the runs of whole headers that come before any other code.

Precompiling a prefix does not change what the compiler sees, or its order. The file's own headers are also searched,
and so is any header with few includes. So `#include "own.h"` and `#include <large.h>` share a prefix if own.h starts
with large.h.
"""

import hashlib
import os
import re
from pathlib import Path
from typing import Dict, FrozenSet, List, NamedTuple, Optional, Tuple

# In the output of `-E -dD -dI`. Flag 1 enters a file, and flag 2 returns to one.
CHANGE = re.compile(rb'\n# \d+ ".*" ([12])\b')
MARKER = re.compile(rb'# (\d+) "(.*)"( 1\b)?')
MACRO = re.compile(rb"\n#(?:define|undef) (\w+)")
INCLUDE = re.compile(rb'#include ([<"].*?[>"])')
# In source files.
CONDITION = re.compile(rb"^[ \t]*#[ \t]*(?:el)?if(?:.*\\\r?\n)*.*", re.MULTILINE)
GUARD = re.compile(rb"^[ \t]*#[ \t]*(?:pragma[ \t]+once|ifndef|if[ \t]*![ \t]*defined)", re.MULTILINE)
FEW_INCLUDES = 8


class Prefix(NamedTuple):
    headers: Tuple[bytes, ...]  # what to write after each #include
    size: int  # of the preprocessed text
    digest: str  # of that text, with its macros
    # The files around the headers are read after the precompiled header. So no header may set a macro that they have
    # set or tested above it.
    watched: FrozenSet[bytes] = frozenset()

    def watching(self, macros: List[bytes]) -> "Prefix":
        return self._replace(watched=self.watched.union(macros))


class Search:
    def __init__(self, preprocessed: bytes) -> None:
        self.text = preprocessed
        self.found: List[Prefix] = []
        self.ends: Dict[int, int] = {}  # from the line that enters a file to the line that returns from it
        entered = []
        for change in CHANGE.finditer(preprocessed):
            if change.group(1) == b"1":
                entered.append(change.start() + 1)
            else:
                self.ends[entered.pop()] = change.start() + 1

    def walk(self, source: bytes, at: int, end: int, prefix: Prefix, top: bool = False) -> Optional[Prefix]:
        """Follows a file as far as its first code. Returns the prefix at its end if it has only includes."""
        number, named, defines = 1, b"", False
        while at < end:
            stop = self.text.index(b"\n", at)
            line = self.text[at:stop]
            marker, included = MARKER.match(line), INCLUDE.match(line)
            if marker and marker.group(3):
                longer = self.header(named, marker.group(2), stop + 1, self.ends[at], prefix, top)
                if longer is None:
                    return None
                prefix, named, stop = longer, b"", self.ends[at] - 1
            elif marker:
                number = int(marker.group(1)) - 1
            elif included:
                above = b"\n".join(source.split(b"\n", number)[:number])
                prefix = prefix.watching(re.findall(rb"\w+", b" ".join(CONDITION.findall(above))))
                named = included.group(1)
            elif line.startswith(b"#define "):
                prefix, defines = prefix.watching(MACRO.findall(b"\n" + line)), True
            elif line.strip():
                return None
            at, number = stop + 1, number + 1
        return None if defines else prefix

    def header(self, named: bytes, path: bytes, at: int, end: int, before: Prefix, direct: bool) -> Optional[Prefix]:
        """The prefix that ends with this header, if there can be one."""
        source = _file(path).read_bytes()
        searched = (direct and named.startswith(b'"')) or source.count(b"#include") <= FEW_INCLUDES
        inner = self.walk(source, at, end, before) if searched else None
        if inner:
            return inner
        text = self.text[at - 1 : end]
        # A header without a guard would be read twice.
        if not named or not GUARD.search(source) or not before.watched.isdisjoint(MACRO.findall(text)):
            return None
        name = named if named.startswith(b"<") else b'"' + bytes(_file(path)) + b'"'
        digest = hashlib.sha256(before.digest.encode() + text).hexdigest()
        self.found.append(Prefix((*before.headers, name), before.size + len(text), digest, before.watched))
        return self.found[-1]


def _file(path: bytes) -> Path:
    return Path.cwd() / os.fsdecode(path)


def prefixes(preprocessed: bytes) -> List[Prefix]:
    """Shortest first."""
    # A precompiled header lies in another folder, and so it names by its full path what the source file may not.
    here = re.escape(bytes(Path.cwd()))
    preprocessed = re.sub(rb'(\n# \d+ ")(?:\./|' + here + rb"/)+", rb"\1", b"\n" + preprocessed)
    path = preprocessed[preprocessed.index(b'"') + 1 : preprocessed.index(b'"\n')]
    start = preprocessed.index(b'\n# 1 "' + path + b'"', preprocessed.index(b"<built-in>")) + 1
    search = Search(preprocessed)
    search.walk(_file(path).read_bytes(), start, len(preprocessed), Prefix((), 0, ""), top=True)
    return search.found
