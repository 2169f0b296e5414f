"""What a request will cost, worked out before anything is built or installed. `--plan` shows it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from jetwright.catalog.load import Catalog
from jetwright.catalog.models import Source
from jetwright.pipeline.budget import budget
from jetwright.pipeline.lock import LockedSource, assumed_lock, made_dependencies
from jetwright.pipeline.options import Options
from jetwright.pipeline.prepare import planned
from jetwright.pipeline.reuse import outdated, same_request
from jetwright.plan.build import Build, Facts
from jetwright.plan.plan import Plan
from jetwright.sources.fetch import is_cached
from jetwright.sources.submodules import submodule_rules
from jetwright.store.results import Result, results
from jetwright.targets.base import System

# Parts of the first Python's time, as measured on torch in docs/benchmarks.md.
_FURTHER_PYTHON, _FURTHER_PYTHON_WITH_CUDA = 0.26, 0.15


@dataclass(frozen=True)
class Item:
    plan: Plan
    reused: bool
    minutes: float | None = None  # None where the recipe gives no figure
    jobs: int = 1
    may_be_reused: bool = False  # if the user's own source has not changed, which only fetching it can tell
    disk_mb: int = 0
    recorded: bool = False  # whether its figures are from a record of a build


@dataclass(frozen=True)
class Forecast:
    facts: Facts
    items: tuple[Item, ...]
    emulated: bool

    @property
    def to_build(self) -> list[Item]:
        return [item for item in self.items if not item.reused]

    @property
    def minutes(self) -> float | None:
        """Of the builds that have a figure."""
        known = [item.minutes for item in self.to_build if item.minutes is not None]
        return sum(known) if known or not self.to_build else None

    @property
    def disk_mb(self) -> int:
        """Work folders are kept, and several Pythons share one."""
        return sum({item.plan.folder: item.disk_mb for item in self.to_build}.values())


def forecast(
    builds: Sequence[Build], catalog: Catalog, facts: Facts, options: Options, own_source: bool = False
) -> Forecast:
    """Reads the output folder and the cache of sources. It does not use the network."""
    emulated = facts.container and facts.machine != "aarch64" and options.toolchain == "emulated"
    system = System("", toolchain="emulated" if emulated else "host")
    items: list[Item] = []
    reused: list[Result] = []
    for build in builds:
        build = replace(build, sources=tuple(sorted(build.sources, key=lambda each: not has_source(build, each))))
        named = own_source and build.source not in build.release.sources
        own = named or any(source.kind == "local" for source in build.sources)
        again = options.fresh or options.again or options.rehearse or build.trial
        stored = [] if own or again else _stored(build, reused, catalog, facts, options)
        reused += stored
        plan = planned(build, assumed_lock(build, catalog, own_source)).plan
        expected = budget(plan, catalog, options, facts, system)
        minutes, jobs = expected.minutes, expected.jobs
        if _pythons_share_objects(build) and any(not item.reused and item.plan.folder == plan.folder for item in items):
            minutes *= _FURTHER_PYTHON_WITH_CUDA if "cuda" in plan.work.features else _FURTHER_PYTHON
        recorded = expected.record is not None
        items.append(Item(plan, bool(stored), minutes or None, jobs, own and not again, expected.disk_mb, recorded))
    return Forecast(facts, tuple(items), emulated)


def _pythons_share_objects(build: Build) -> bool:
    """An extension reads the headers of the wheel that it needs, and their folder is named after the Python."""
    return not build.project.is_package and not any(need.project.distribution for need in build.dependencies)


def has_source(build: Build, source: Source) -> bool:
    return source.kind == "local" or is_cached(source, build.project.keep_git, submodule_rules(build))


def _stored(build: Build, reused: Sequence[Result], catalog: Catalog, facts: Facts, options: Options) -> list[Result]:
    """The results that the build will reuse. Their manifest stands in for the lock of the source."""
    made = made_dependencies(build, reused)
    if any(need.origin == "build" and need.project.name not in made for need in build.dependencies):
        return []
    wanted = (build.project.name, build.release.version, build.label)
    for manifest in (result.manifest for result in results(options.out, build.platform.name)):
        if (manifest.project, manifest.version, manifest.label) != wanted:
            continue
        assumed = assumed_lock(build, catalog)
        source = LockedSource(build.source, "", manifest.source, ()) if build.source and manifest.source else None
        prepared = planned(build, replace(assumed, dependencies={**assumed.dependencies, **made}, source=source))
        if (found := same_request(prepared, options.out)) and not outdated(
            found[0], prepared, options.toolchain, facts
        ):
            return found
    return []
