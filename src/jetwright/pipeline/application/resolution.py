"""One resolution. uv runs until its answer works on the site; each answer that does not work adds a constraint."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from jetwright.pipeline.application.choice import Unusable
from jetwright.pipeline.application.given import UNKNOWN_VERSION
from jetwright.pipeline.application.metadata import Metadata
from jetwright.pipeline.application.model import Entry
from jetwright.pipeline.application.offers import Family, Offer
from jetwright.pipeline.application.solver import Key, Problem, Solution, Solver, names_in
from jetwright.pipeline.application.supply import Supply
from jetwright.plan.requirements import package_name
from jetwright.sources.index import NoSolution
from jetwright.sources.site import is_gpu_library
from jetwright.sources.tree import Unavailable
from jetwright.store.results import Result

# Where a project may come from: only the output folder, the index, or all that the catalog and that folder have.
Mode = Literal["stored", "index", "ours"]


@dataclass
class Resolution:
    supply: Supply
    solver: Solver
    requirements: Sequence[Requirement]
    constraints: Sequence[str]
    only_binary: Sequence[str] = ()
    with_needs: bool = True  # Without them it is quicker, and the entries are in no order.
    wished: Mapping[str, str] = field(default_factory=dict)  # versions to prefer above all others
    unusable: list[Unusable] = field(default_factory=list)
    _modes: dict[str, Mode] = field(default_factory=dict)  # by project, where the first choice has failed
    _asked: set[Key] = field(default_factory=set)  # of the index, for the dependencies of a recipe's release
    _from_git: dict[Key, Metadata] = field(default_factory=dict)  # releases with no file for the site, but a source
    _lighter: dict[str, str] = field(default_factory=dict)  # versions to prefer, whose wheels bring no CUDA along
    _undeclared: dict[str, list[str]] = field(default_factory=dict)  # what the packages to build are built against

    def narrowed(self, constraints: Sequence[str] = (), only_binary: Sequence[str] = ()) -> "Resolution":
        """A stricter resolution, which starts from what this one has learned."""
        return replace(
            self,
            constraints=[*self.constraints, *constraints],
            only_binary=[*self.only_binary, *only_binary],
            unusable=list(self.unusable),
            _modes=dict(self._modes),
            _lighter=dict(self._lighter),
            _undeclared=dict(self._undeclared),
        )

    def entries(self) -> list[Entry]:
        """Each after those that it needs. Raises NoSolution."""
        while True:
            try:
                solution = self.solver.solve(self._problem(), self.supply.site, self.with_needs)
            except NoSolution as error:
                if self._widen(error.message):
                    continue
                raise
            if (entries := self._entries(solution)) is not None:
                return entries

    def mode(self, family: Family) -> Mode:
        """A wheel from the index is built against the index's other wheels, so it cannot be used with one of ours."""
        needed = {name for release in family.project.releases for name in release.needs}
        below = [other for other in self.supply.families if other.project.name in needed]
        if not family.index_will_do or any(self.mode(other) != "index" for other in below):
            return "ours"
        if family.name in self.supply.given:
            return "ours"
        return self._modes.get(family.project.name, "stored" if any(o.results for o in family.offers) else "index")

    def _widen(self, message: str) -> bool:
        named = names_in(message)
        for family in (family for family in self.supply.families if named & set(family.names)):
            mode = self.mode(family)
            if mode == "stored" or (mode == "index" and self._index_lacks(family, message)):
                self._modes[family.project.name] = "index" if mode == "stored" else "ours"
                return True
        for name, version in self.supply.pins.items():
            key = (name, Version(version))
            possible = name in named and key not in self._from_git and self.supply.chooser.known(name).sources
            if possible and (published := self.solver.published_wheel([name], version, self.supply.site)):
                self._from_git[key] = _without_gpu_libraries(published)
                return True
        return False

    def _index_lacks(self, family: Family, message: str) -> bool:
        signs = ("no wheels", "no usable wheels", "not found in", "no version of", "no versions of", "is available")
        return bool(family.offers) and any(sign in message for sign in signs)

    def _offers(self, family: Family) -> list[Offer]:
        mode = self.mode(family)
        return [offer for offer in family.offers if mode == "ours" or (mode == "stored" and offer.results)]

    def _problem(self) -> Problem:
        supply = self.supply
        offered = self._from_git | {(offer.name, Version(offer.version)): offer.metadata for offer in supply.packages}
        closed, preferred = list(supply.given), supply.preferred | self._lighter
        for family in (family for family in supply.families if self.mode(family) != "index"):
            closed += family.names
            for offer in self._offers(family):
                version = Version(offer.version)
                offered[family.name, version] = self._metadata(family, offer)
                offered |= {
                    (name, version): Metadata(requires=[f"{family.name}=={version}"]) for name in family.names[1:]
                }
            if best := supply.best(self._offers(family)):
                preferred |= dict.fromkeys(family.names, best.version)
        unknown = [name for name, offer in supply.given.items() if offer.version == UNKNOWN_VERSION]
        return Problem(
            requirements=[*map(str, self.requirements), *(name for each in self._undeclared.values() for name in each)],
            constraints=[*self.constraints, *(each.constraint for each in self.unusable)],
            offered={key: supply.plain(metadata) for key, metadata in offered.items()},
            closed=list(dict.fromkeys(closed)),
            any_version=[f"{each.name}[{','.join(each.extras)}]" for each in self.requirements if each.name in unknown],
            preferred=preferred | self._wished(offered, closed),
            only_binary=self.only_binary,
        )

    def _wished(self, offered: Mapping[Key, Metadata], closed: Sequence[str]) -> dict[str, str]:
        return {name: v for name, v in self.wished.items() if name not in closed or (name, Version(v)) in offered}

    def _metadata(self, family: Family, offer: Offer) -> Metadata:
        """What is not built yet is taken to need what the catalog says, and what the index's wheel needs."""
        published = (
            None if offer.at_hand else self.solver.remembered_wheel(family.names, offer.version, self.supply.site)
        )
        if not published:
            return offer.metadata
        ours = {name for each in self.supply.families for name in each.names}
        tied = ours & {package_name(line) for line in offer.metadata.requires} | set(family.names)
        kept = [line for line in _without_gpu_libraries(published).requires if package_name(line) not in tied]
        return Metadata(requires=[*offer.metadata.requires, *kept])

    def _entries(self, solution: Solution) -> list[Entry] | None:
        """None if something new was learned, and uv must run again."""
        before = (len(self.unusable), dict(self._modes), len(self._undeclared))
        again = [learn(family, solution) for family in self.supply.families for learn in (self._look_up, self._lighten)]
        merged = dict(self._merged(solution))
        needs = {name: solution.needs.get(name, ()) for name in solution.releases if name not in merged}
        needs = {name: [*wants, *self._undeclared.get(name, ())] for name, wants in needs.items()}
        for name, kept in merged.items():
            needs[kept] = [*needs[kept], *solution.needs.get(name, ())]
        needs = {name: sorted({merged.get(each, each) for each in wants} - {name}) for name, wants in needs.items()}
        chosen: dict[str, Entry] = {}
        ours = [family.name for family in self.supply.families]
        for name in _in_order(
            {name: {*wants, *self._built_against(name, solution)} for name, wants in needs.items()}, ours
        ):
            if entry := self._entry(name, solution, chosen):
                replaces = tuple(sorted(other for other, kept in merged.items() if kept == name))
                chosen[name] = replace(entry, replaces=replaces, needs=tuple(needs[name]))
        if any(again) or before != (len(self.unusable), self._modes, len(self._undeclared)):
            return None
        return _by_real_names(list(chosen.values()))

    def _look_up(self, family: Family, solution: Solution) -> bool:
        """Asks the index for the dependencies of a release that will be built. True if they are new."""
        offer, site = self._offer(family.name, solution), self.supply.site
        if not offer or offer.at_hand or self.solver.remembered_wheel(family.names, offer.version, site):
            return False
        if (key := (family.name, Version(offer.version))) in self._asked:
            return False
        self._asked.add(key)
        with contextlib.suppress(Unavailable):
            return self.solver.published_wheel(family.names, offer.version, site) is not None
        return False

    def _lighten(self, family: Family, solution: Solution) -> bool:
        """The index's newest wheel may need gigabytes of CUDA for servers. Then the catalog's usual one is tried."""
        heavy = self.mode(family) == "index" and any(map(is_gpu_library, solution.needs.get(family.name, ())))
        if not heavy or family.name in self._lighter or not family.offers:
            return False
        for other in self.supply.families:
            if other.offers and (other is family or family.project.name in other.project.releases[-1].needs):
                self._lighter[other.name] = other.offers[0].version
        return True

    def _merged(self, solution: Solution) -> Iterator[tuple[str, str]]:
        """Distributions that would install the same files, each with the one that is kept."""
        for family in self.supply.families:
            versions = {name: solution.releases[name].version for name in family.names if name in solution.releases}
            names = list(versions)
            yield from ((name, names[0]) for name in names[1:])
            lowest = min(versions.values(), key=Version, default="")
            if len({Version(version) for version in versions.values()}) > 1:
                reason = f"{' and '.join(names)} install the same files, so they need the same version."
                self.unusable += [Unusable(f"{name}<={lowest}", reason) for name in names]

    def _offer(self, name: str, solution: Solution) -> Offer | None:
        if name not in solution.releases:
            return None
        family, version = self.supply.family(name), Version(solution.releases[name].version)
        offers = self._offers(family) if family else self.supply.packages
        return next((offer for offer in offers if (offer.name, Version(offer.version)) == (name, version)), None)

    def _built_against(self, name: str, solution: Solution) -> set[str]:
        offer = self._offer(name, solution)
        projects = {need.project for result in offer.results for need in result.manifest.dependencies} if offer else ()
        return {f.name for f in self.supply.families if f.project.name in projects and f.name in solution.releases}

    def _entry(self, name: str, solution: Solution, chosen: Mapping[str, Entry]) -> Entry | None:
        offer, family, release = self._offer(name, solution), self.supply.family(name), solution.releases[name]
        project = family.project.name if family else None
        if offer:
            result = next((each for each in offer.results if self.supply.goes_with(each, chosen)), None)
            if result or family or offer.where:
                return self._offered(offer, result, project)
        found = self.supply.chooser.choose(release)
        if family and family.offers and (isinstance(found, Unusable) or found.origin == "build"):
            self._modes[family.project.name] = "ours"  # Its recipe knows how to build it.
        elif isinstance(found, Unusable):
            self.unusable.append(found)
        else:
            if found.unbuilt and (against := self.supply.chooser.built_against(name, found.version)):
                self._undeclared.setdefault(name, against)
            stale = " The wheel in the output folder was built against other dependencies." if offer else ""
            return replace(found, project=project, reason=found.reason + stale)
        return None

    def _offered(self, offer: Offer, result: Result | None, project: str | None) -> Entry:
        site = self.supply.site
        if offer.wheel:
            reason = f"Named by {offer.where}."
        elif result:
            lacks = "cuda" not in result.manifest.features and self.supply.chooser.needs_gpu_build(offer.name)
            reason = f"It is in the output folder{', built without CUDA' * lacks}."
        elif offer.origin == "system":
            reason = f"{site.platform.name} has it as a system package."
        elif offer.source:
            reason = f"Its source is named by {offer.where}."
        elif site.platform.cuda:
            reason = "The index has no wheel with GPU code for the board."
        else:
            reason = "The index has no wheel that can be used in its place."
        requirement = offer.source or (f"{offer.name}=={offer.version}" if offer.origin == "build" else "")
        entry = Entry(offer.name, offer.version, offer.origin, reason, None, result, offer.wheel)
        return replace(entry, project=project, requirement=requirement, url=offer.url)


def _without_gpu_libraries(metadata: Metadata) -> Metadata:
    kept = [line for line in metadata.requires if not is_gpu_library(package_name(line))]
    return metadata.model_copy(update={"requires": kept})


def _in_order(needs: Mapping[str, set[str]], first: Sequence[str]) -> list[str]:
    """`first` come as early as they can: a package may be built against them without declaring it."""
    order: list[str] = []
    seen: set[str] = set()

    def visit(name: str) -> None:
        if name in needs and name not in seen:
            seen.add(name)
            for other in sorted(needs[name]):
                visit(other)
            order.append(name)

    for name in [*first, *sorted(needs)]:
        visit(name)
    return order


def _by_real_names(entries: list[Entry]) -> list[Entry]:
    """Names each entry after its wheel, which may be one of the distributions that its project replaces."""
    files = {entry.name: entry.wheel or (entry.result and entry.result.path) for entry in entries}
    real = {name: str(canonicalize_name(file.name.partition("-")[0])) if file else name for name, file in files.items()}
    return [
        replace(
            entry,
            name=real[entry.name],
            needs=tuple(real[name] for name in entry.needs if name in real),
            replaces=tuple(sorted({*entry.replaces, entry.name} - {real[entry.name]})),
        )
        for entry in entries
    ]
