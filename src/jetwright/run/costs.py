"""Reads what a work folder's compilers cost, from the notes of the launcher and the supervisor."""

import re
from collections.abc import Iterable, Mapping

from jetwright.catalog.times import Kind, Times, Whole
from jetwright.plan.plan import Plan
from jetwright.targets.base import Workspace

_LOG = "logs/costs.log"
_LINE = re.compile(r"(?m)^(\d+) (\d{1,9}\.\d\d) (\d{1,9}\.\d\d) (\d{1,9}) ([01]) (.+)\n")
# CMake's test programs are not files of the project. The last kind is from torch's CMake files.
_CMAKE_TEST = re.compile(r"/CMake(Tmp|Scratch)/|CompilerId|/cmake[-\d.]*/Modules/|/detect_cuda_\w+\.c")
_FOUND_ELSEWHERE = 0.05  # the part of a whole build's files that may come from the compiler cache or a helper


def kind_of(plan: Plan) -> Kind:
    build = plan.build
    return Kind(
        version=build.release.version,
        features=sorted(plan.work.features),
        options=sorted(build.options),
        gpus=len(build.gpu_archs),
        compiler=build.compiler.family,
    )


def file_costs(workspace: Workspace) -> Times:
    return _by_source(_rows(workspace))


def _rows(workspace: Workspace) -> list[tuple[str, ...]]:
    return [row for row in _LINE.findall(_text(workspace, _LOG)) if not _CMAKE_TEST.search(row[-1])]


def _by_source(rows: Iterable[tuple[str, ...]]) -> Times:
    """A source file that gives several objects, for example one for each kind of processor, has their sum."""
    seconds: dict[str, float] = {}
    memory_mb: dict[str, int] = {}
    precompiled = set()
    latest = {(name, output): rest for output, _, *rest, name in rows}
    for (name, _), (taken, peak, header) in sorted(latest.items()):
        seconds[name] = round(seconds.get(name, 0) + max(float(taken), 0.01), 2)
        memory_mb[name] = max(memory_mb.get(name, 0), int(peak))
        if header == "1":
            precompiled.add(name)
    return Times(seconds=seconds, memory_mb=memory_mb, precompiled=sorted(precompiled))


def whole_costs(workspace: Workspace, plan: Plan, times: Mapping[str, float], jobs: int, slowness: int) -> Times | None:
    """None unless this folder's compilers have made nearly all of its objects."""
    rows = _rows(workspace)
    record = _by_source(rows)
    asked = re.findall(r"(?m)^# (.*)\n(?:\w+\n)*?\w*cache_(?:hit|miss)$", _text(workspace, "logs/ccache.log"))
    sources = {name for name in asked if not _CMAKE_TEST.search(name)}
    compiled = {name.rpartition("/")[2] for name in record.seconds}
    elsewhere = sum(name.rpartition("/")[2] not in compiled for name in sources)
    if not compiled or elsewhere > _FOUND_ELSEWHERE * len(sources):
        return None
    # By the clock, so that other work on the machine does not count as the build's.
    compiling = sum(float(row[1]) for row in rows)
    other = max(0, sum(times.values()) - compiling / jobs)
    disk_mb = max(map(int, re.findall(r"\d{1,9}", _text(workspace, "state/disk"))), default=0)
    record.whole = Whole(kind=kind_of(plan), slowness=slowness, other_seconds=round(other), disk_mb=disk_mb)
    return record


def forget_costs(workspace: Workspace) -> None:
    """So that the next build in this folder is not taken for a whole one."""
    workspace.remove([_LOG, "state/disk"])


def _text(workspace: Workspace, name: str) -> str:
    return workspace.read(name).decode(errors="replace")
