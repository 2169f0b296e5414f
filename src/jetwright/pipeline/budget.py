"""What a build needs and takes: from the records of earlier builds where there are any, else from its recipe."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any

from jetwright.catalog.load import Catalog
from jetwright.catalog.times import Times, read_records
from jetwright.pipeline.options import Options
from jetwright.plan.build import Facts
from jetwright.plan.plan import Plan
from jetwright.run.costs import kind_of
from jetwright.run.resources import heavy_count, job_count
from jetwright.targets.base import System

# How many times slower than a PC's core. The first is measured in benchmarks/; the second is a guess from reports.
EMULATED_SLOWNESS, BOARD_SLOWNESS = 9, 3
_HEAVY_TIME = 0.1  # Heavy files take turns, so they may have only this part of the compile time.
_MARGIN = 1.25  # Another version of the compiler may need more memory.
_SMALLEST_JOB_MB = 500


def _slowness(facts: Facts, system: System) -> int:
    if system.toolchain == "emulated":
        return EMULATED_SLOWNESS
    return BOARD_SLOWNESS if facts.board and not facts.container else 1


@dataclass(frozen=True)
class Budget:
    """For one build on one target."""

    facts: Facts
    slowness: int
    asked_jobs: int | None
    job_memory_mb: int
    disk_mb: int
    compile_minutes: float  # on one core of a PC
    heavy: tuple[str, ...]  # shell patterns
    heavy_memory_mb: int = 0  # of the largest file, if it is known
    other_minutes: float = 0  # More jobs do not shorten these.
    record: Times | None = None  # of a whole build of the same kind

    @property
    def jobs(self) -> int:
        return self.asked_jobs or job_count(self.facts, self.job_memory_mb)

    def heavy_jobs(self, recipe_memory_mb: int) -> int:
        """Links are not recorded, so they keep the recipe's figure."""
        return min(heavy_count(self.facts, recipe_memory_mb), job_count(self.facts, self.heavy_memory_mb or 1))

    @property
    def minutes(self) -> float:
        return self.slowness * (self.other_minutes + self.compile_minutes / self.jobs)

    def from_samples(self, samples: Sequence[Mapping[str, Any]]) -> float | None:
        """Seconds for the whole build: the record's, scaled by how this target does on the same files.

        Samples seldom get a precompiled header, so they are compared only with files that had none.
        """
        if not (self.record and self.record.whole):
            return None
        plain = {_stem(name): each for name, each in self.record.seconds.items() if name not in self.record.precompiled}
        pairs = [(each["seconds"], plain[name]) for each in samples if (name := _stem(each["file"])) in plain]
        if not pairs:
            return None
        now, then = map(sum, zip(*pairs, strict=True))
        return round(60 * replace(self, slowness=self.record.whole.slowness).minutes * now / then, 1)


def budget(plan: Plan, catalog: Catalog, options: Options, facts: Facts, system: System) -> Budget:
    """A record from a target as slow as this one is preferred, and then the user's own."""
    work, kind, slower = plan.work, kind_of(plan), _slowness(facts, system)
    records = read_records([*(root / "configs" for root in catalog.roots), options.out], plan.build.project.name)
    found = Budget(facts, slower, options.jobs, work.job_memory_mb, work.disk_mb, work.compile_minutes, work.heavy)
    same = [(record, record.whole) for record in records if record.whole and record.whole.kind == kind]
    if same:
        record, whole = max(reversed(same), key=lambda pair: pair[1].slowness == slower)
        found = replace(
            found,
            job_memory_mb=_job_memory(record, work.job_memory_mb),
            disk_mb=whole.disk_mb or work.disk_mb,
            compile_minutes=sum(record.seconds.values()) / 60 / whole.slowness,
            other_minutes=whole.other_seconds / 60 / whole.slowness,
            heavy=(),
            record=record,
        )
    # A file that was large in any build of the project probably is in this one.
    peaks = [(name, round(peak * _MARGIN)) for record in records for name, peak in record.memory_mb.items()]
    large = [(name, peak) for name, peak in peaks if peak > found.job_memory_mb]
    # The launcher reads one word of each pattern.
    patterns = sorted({"*/" + re.sub(r"[^\w./+-]", "?", re.sub(r"^(\.\./)+", "", name)) for name, _ in large})
    return replace(found, heavy=(*found.heavy, *patterns), heavy_memory_mb=max((peak for _, peak in large), default=0))


def _job_memory(record: Times, recipe_mb: int) -> int:
    """Enough for every file but the largest few."""
    left = _HEAVY_TIME * sum(record.seconds.values())
    for name, peak in sorted(record.memory_mb.items(), key=lambda entry: -entry[1]):
        left -= record.seconds.get(name, 0)
        if left < 0:
            return max(min(_SMALLEST_JOB_MB, recipe_mb), round(peak * _MARGIN))
    return recipe_mb


def _stem(name: str) -> tuple[str, ...]:
    """A sample may be named after its object, which lies in another tree."""
    return PurePosixPath(name.rpartition(".")[0]).parts[-3:]
