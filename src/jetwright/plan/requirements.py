"""Merges the pip requirements of several pins into one list."""

import re
from collections.abc import Iterable, Mapping

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name


def layered(pins: Iterable[Iterable[str]]) -> tuple[str, ...]:
    """A pin's lines for a package replace all earlier ones. Within a pin, there is one line for each marker."""
    kept: dict[str, dict[str, str]] = {}
    for lines in pins:
        own: dict[str, dict[str, str]] = {}
        for line in lines:
            requirement = Requirement(line)
            own.setdefault(canonicalize_name(requirement.name), {})[str(requirement.marker)] = line
        kept |= own
    return tuple(line for lines in kept.values() for line in lines.values())


def package_name(line: str) -> str:
    """The line is not parsed, because a recipe may also give pip a path or an option."""
    return canonicalize_name(re.split(r"[^\w.-]", line.strip())[0])


def for_other_packages(lines: Iterable[str], asked: Iterable[str]) -> list[str]:
    """The lines for packages that `asked` does not name."""
    named = set(map(package_name, asked))
    return [line for line in dict.fromkeys(lines) if package_name(line) not in named]


def narrowed(line: str, versions: Mapping[str, str]) -> str:
    """Pins the requirement to its version in `versions`, if it allows that version. Other lines are unchanged."""
    try:
        requirement = Requirement(line)
    except ValueError:  # A recipe may also give pip a path or an option.
        return line
    version = versions.get(canonicalize_name(requirement.name))
    if not version or requirement.url or not requirement.specifier.contains(version, prereleases=True):
        return line
    requirement.specifier = SpecifierSet(f"=={version}")
    return str(requirement)
