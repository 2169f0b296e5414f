"""Where libraries come from: the table in configs/libraries.toml, and the apt packages that follow from it."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal

from pydantic import Field

from jetwright.catalog.fields import Model
from jetwright.catalog.models import Platform
from jetwright.catalog.tables import read_table, validate


class Nvidia(Model):
    """Libraries of CUDA, cuDNN or TensorRT. The head of their rows in the table explains the keys."""

    component: Literal["cuda", "cudnn", "tensorrt"]
    names: list[str]
    versions: dict[str, str] = Field(default={})
    packages: dict[str, str] = Field(default={})
    dev_packages: dict[str, str] = Field(default={})
    needs: list[str] = Field(default=[])
    driver: bool = False

    def soname_version(self, version: str) -> str | None:
        """What follows `.so.` in that version of the component; empty if it lacks the library, None if unknown."""
        return _for_version(self.versions, version)


class Apt(Model):
    releases: list[str] = Field(default=[])
    libraries: dict[str, str]


class Table(Model):
    base: list[str] = Field(default=[])
    nvidia: list[Nvidia] = Field(default=[])
    apt: list[Apt] = Field(default=[])
    separate: dict[str, str] = Field(default={})
    format: Literal[1] = 1

    def nvidia_row(self, library: str) -> Nvidia | None:
        stem = split_soname(library)[0]
        return next((row for row in self.nvidia if any(fnmatchcase(stem, name) for name in row.names)), None)

    def packages(self, codename: str | None) -> dict[str, list[str]]:
        """Each library of a release, or of any for None, and the packages that bring it, the one to suggest first."""
        found: dict[str, list[str]] = {}
        for group in self.apt:
            if codename is None or not group.releases or codename in group.releases:
                for library, packages in group.libraries.items():
                    found.setdefault(library, []).extend(packages.split())
        return found

    def needed_packages(self, libraries: Iterable[str], platform: Platform, given: Collection[str] = ()) -> list[str]:
        """The packages that bring these libraries on a platform, apart from those that the `given` ones bring."""
        listed, found = self.packages(platform.codename), set[str]()
        for library in self._with_needs(libraries, platform):
            if row := self.nvidia_row(library):
                found.update(_nvidia_packages(row, library, platform, listed))
            elif (offers := listed.get(library)) and not {*offers, *usual_packages(library)} & set(given):
                found.add(offers[0])
        return sorted(found - set(given))

    def nvidia_packages(self, platform: Platform) -> set[str]:
        """Every package of a platform that brings one of NVIDIA's libraries."""
        listed = self.packages(platform.codename)
        names = [library for row in self.nvidia for stem in row.names for library in (f"{stem}.so", f"{stem}.so.0")]
        return {
            package
            for library in (*names, *listed)
            if (row := self.nvidia_row(library))
            for package in _nvidia_packages(row, library, platform, listed)
        }

    def _with_needs(self, libraries: Iterable[str], platform: Platform) -> set[str]:
        reached, waiting = set[str](), set(libraries)
        while waiting:
            reached |= waiting
            stems = {stem for row in map(self.nvidia_row, waiting) if row for stem in row.needs}
            waiting = set(self._sonames(stems, platform)) - reached
        return reached

    def _sonames(self, stems: Iterable[str], platform: Platform) -> Iterator[str]:
        for stem in stems:
            row = self.nvidia_row(stem)
            component = row and getattr(platform, row.component)
            if row and component and (version := row.soname_version(component.version)):
                yield f"{stem}.so.{version}"


def read_libraries(files: Sequence[Path]) -> Table:
    """The rows of a later file come first, and so win."""
    layers = [validate(Table, read_table(path), [path]) for path in reversed(files)]
    return Table(
        base=[name for layer in layers for name in layer.base],
        nvidia=[row for layer in layers for row in layer.nvidia],
        apt=[group for layer in layers for group in layer.apt],
        separate={stem: title for layer in reversed(layers) for stem, title in layer.separate.items()},
    )


def split_soname(library: str) -> tuple[str, str]:
    """("libz", "1") from libz.so.1."""
    stem, _, version = library.partition(".so")
    return stem, version.removeprefix(".")


def usual_packages(library: str) -> set[str]:
    """The names that Debian's policy gives the package of a library, and its development package."""
    stem, version = split_soname(library.lower().replace("_", "-"))
    names = {stem + version, f"{stem}-{version}"}
    return names | {f"{name}t64" for name in names} | {f"{stem}-dev"}


def _nvidia_packages(row: Nvidia, library: str, platform: Platform, listed: Mapping[str, list[str]]) -> list[str]:
    component = getattr(platform, row.component)
    if row.driver or component is None:
        return []
    # A name without its version is a link, which only a development package has.
    dev = bool(row.versions) and not split_soname(library)[1]
    # NVIDIA names its packages after the release of CUDA. Without that, this CUDA comes from somewhere else.
    series = re.search(r"-(\d+)-(\d+)\b", " ".join(platform.cuda.packages)) if platform.cuda else None
    if series:
        version = f"{series[1]}.{series[2]}" if row.component == "cuda" else component.version
        if named := _for_version(row.dev_packages if dev else row.packages, version):
            return named.replace("{series}", f"{series[1]}-{series[2]}").split()
    elif listed.get(library):
        return listed[library][:1]
    return list(component.packages if dev else component.runtime_packages)


def _for_version(texts: Mapping[str, str], version: str) -> str | None:
    major, minor = [*version.split("."), "0"][:2]
    found = next((texts[key] for key in (f"{major}.{minor}", major, "*") if key in texts), None)
    return found and found.replace("{major}", major).replace("{minor}", minor)
