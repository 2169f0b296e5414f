"""Which wheels go into a bundle or an image."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from jetwright.catalog.load import Catalog
from jetwright.catalog.models import Platform
from jetwright.errors import RequestError
from jetwright.files import fingerprint, sha256_file
from jetwright.plan.build import Python
from jetwright.plan.place import choose_python
from jetwright.store.results import Result, manifest_path, newest, read_result, results
from jetwright.store.sets import (
    Installation,
    distribution,
    installation,
    require_matching,
    require_passed,
    with_dependencies,
)


@dataclass(frozen=True)
class Contents:
    platform: Platform
    python: Python
    wheels: Sequence[Path]
    install: Installation

    @property
    def name(self) -> str:
        digest = fingerprint(sorted(map(sha256_file, self.wheels)))
        return f"{self.platform.name}-py{self.python.version}-{digest[:8]}"

    @property
    def packages(self) -> tuple[str, ...]:
        return tuple(sorted({*self.python.packages, *self.install.packages}))


def choose_contents(
    catalog: Catalog,
    out: Path,
    platform: str,
    python: str,
    named: Sequence[Path],
    override: bool = False,
    find_platform: Callable[[str], Platform] | None = None,
) -> Contents:
    """The named wheels, or else the newest build of every wheel in `out`, and those that they were built against.

    `override` takes wheels that failed their checks. `find_platform` may know platforms that the catalog does not.
    """
    find_platform = find_platform or catalog.platform
    platform = platform and find_platform(platform).name
    wanted, others = _named(named) if named else (_all(out, platform), [])
    wanted = [
        result
        for result in wanted
        if (not platform or result.manifest.platform == platform) and (not python or result.manifest.python == python)
    ]
    if len(wanted) + len(others) < len(named):
        raise RequestError("Not every --wheel is for that --platform and --python.", "Leave those two flags out.")
    if not wanted:
        raise RequestError(
            f"There is no such wheel with a manifest in {named[0].parent if named else out}.",
            "Build one first, or name it with --wheel.",
        )
    place = _only("platform", [result.manifest.platform for result in wanted])
    version = _only("python", [result.manifest.python or "" for result in wanted])

    beside = [
        result for folder in {each.path.parent for each in wanted} for result in results(folder.parent, folder.name)
    ]
    members = with_dependencies(wanted, beside)
    for result in members:
        if not result.intact():
            raise RequestError(f"{result.path} is not the file that its manifest describes.", "Build it again.")
    require_matching(members, others)
    install = installation([result.manifest for result in wanted], [result.manifest for result in members])
    for need in install.missing:
        if need.file and need.file.sha256 not in map(sha256_file, others):
            raise RequestError(
                f"These wheels were built against {need.file.name} (SHA-256 {need.file.sha256[:12]}), "
                "and that build is not beside them.",
                "Name all of them with --wheel, or build them again.",
            )
    wheels = [*dict.fromkeys(result.path for result in [*wanted, *members]), *others]
    _one_of_each(wheels)
    if not override:
        require_passed(members)
    chosen = find_platform(place)
    return Contents(chosen, choose_python(catalog, chosen, version), wheels, install)


def _all(out: Path, platform: str) -> list[Result]:
    return [result for result in newest(results(out, platform)) if result.path.suffix == ".whl"]


def _named(named: Sequence[Path]) -> tuple[list[Result], list[Path]]:
    """Our own results, and other people's wheels, which have no manifest."""
    for path in named:
        if path.suffix != ".whl" or not path.is_file():
            raise RequestError(f"--wheel {path}: there is no such wheel.")
    return list(filter(None, map(read_result, named))), [path for path in named if not manifest_path(path).is_file()]


def _only(flag: str, values: Sequence[str]) -> str:
    if len(set(values)) > 1:
        raise RequestError(f"These wheels are for {' and '.join(sorted(set(values)))}.", f"Choose with --{flag}.")
    return values[0]


def _one_of_each(wheels: Sequence[Path]) -> None:
    seen: dict[str, Path] = {}
    for wheel in wheels:
        if (other := seen.setdefault(distribution(wheel.name), wheel)) is not wheel:
            raise RequestError(f"{other.name} and {wheel.name} cannot both be installed.", "Choose with --wheel.")
