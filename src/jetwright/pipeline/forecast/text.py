"""A forecast as text for people, in a short and a full form, and as JSON."""

import math
import re
import textwrap
from collections.abc import Sequence
from typing import Any

from jetwright.pipeline.budget import BOARD_SLOWNESS, EMULATED_SLOWNESS
from jetwright.pipeline.forecast import Forecast, Item
from jetwright.pipeline.forecast.downloads import Download
from jetwright.pipeline.options import title

_EVIDENCE = {
    "built": "it has been built from its real source and checked",
    "reported": "a public build used the same switches",
    "expected": "it should work, but nobody is known to have built it",
}
_ORIGINS = {
    "index": ("download", "from the package index"),
    "system": ("install", "with apt"),
    "user": ("use", "from your wheel"),
    "stored": ("reuse", "from the output folder"),
}


def short_form(forecast: Forecast, with_cost: bool = True) -> str:
    lines = [f"Plan for the target {forecast.facts.target}:", *_rows(forecast, with_cost)]
    if with_cost and forecast.to_build:
        lines.append(f"  In all: {_total(forecast)}, and {_size(forecast.disk_mb)} of disk. --plan shows more.")
    return "\n".join(lines)


def full_form(forecast: Forecast, downloads: Sequence[Download]) -> str:
    facts = forecast.facts
    machine = facts.board.title if facts.board else "containers on this PC" if facts.container else facts.machine
    head = f"Plan for the target {facts.target} ({machine}, {facts.cores} cores, {_size(facts.memory_mb)} of memory):"
    if not forecast.to_build:
        return "\n".join([head, *_rows(forecast, True), "Nothing has to be built."])
    levels = dict.fromkeys(item.plan.build.evidence for item in forecast.to_build)
    short = " That is not enough." * (forecast.disk_mb > facts.disk_mb)
    rows = {
        "Time": f"{_total(forecast).capitalize()}. {_basis(forecast)}",
        "Disk": f"About {_size(forecast.disk_mb)} for work folders. {_size(facts.disk_mb)} are free.{short}",
        "Download": f"Up to about {_size(sum(each.megabytes for each in downloads))}: "
        + ", ".join(f"{each.what} ({_size(each.megabytes)})" for each in downloads)
        + ".",
        "Hosts": ", ".join(_hosts(downloads)) + ". Submodules and redirects can add more.",
        "Evidence": " ".join(f"{level}: {_EVIDENCE[level]}." for level in levels),
    }
    lines = [
        textwrap.fill(
            re.sub(" (?=[MG]B)", "\0", text),
            100,
            initial_indent=f"{name:<10}",
            subsequent_indent=" " * 10,
            break_on_hyphens=False,
        ).replace("\0", " ")
        for name, text in rows.items()
    ]
    return "\n".join([head, *_rows(forecast, True), "", *lines])


def document(forecast: Forecast, downloads: Sequence[Download]) -> dict[str, Any]:
    return {
        "target": forecast.facts.target,
        "builds": [_item_document(item) for item in forecast.items],
        "minutes": None if forecast.minutes is None else math.ceil(forecast.minutes),
        "basis": _basis(forecast) if forecast.to_build else "",
        "disk_mb": forecast.disk_mb,
        "free_disk_mb": forecast.facts.disk_mb,
        "download_mb": sum(each.megabytes for each in downloads),
        "downloads": [{"what": each.what, "mb": each.megabytes, "hosts": list(each.hosts)} for each in downloads],
        "hosts": _hosts(downloads),
    }


def _item_document(item: Item) -> dict[str, Any]:
    build = item.plan.build
    return {
        "project": build.project.name,
        "version": build.full_version,
        "platform": build.platform.name,
        "python": build.python.version,
        "action": "reuse" if item.reused else "build",
        "minutes": None if item.reused or item.minutes is None else math.ceil(item.minutes),
        "recorded": item.recorded,
        "evidence": build.evidence,
        "dependencies": [
            {"project": need.project.name, "version": need.version, "origin": need.origin}
            for need in build.dependencies
        ],
    }


def _rows(forecast: Forecast, with_cost: bool) -> list[str]:
    rows = []
    for item in forecast.items:
        build = item.plan.build
        for need in () if item.reused else build.dependencies:
            if need.origin in _ORIGINS:
                verb, where = _ORIGINS[need.origin]
                rows.append(f"  {verb:<9}{need.project.title} {need.version} {where}")
        remarks = [_time(item.minutes)] * with_cost + [build.evidence]
        remarks += ["reused if this source was built before"] * item.may_be_reused
        rows.append(
            f"  reuse    {title(build)}" if item.reused else f"  build    {title(build)} ({', '.join(remarks)})"
        )
    return list(dict.fromkeys(rows))


def _basis(forecast: Forecast) -> str:
    facts, jobs = forecast.facts, sorted({item.jobs for item in forecast.to_build})
    count = f"{jobs[0]} to {jobs[-1]} jobs" if len(jobs) > 1 else f"{jobs[0]} job{'s' * (jobs[0] > 1)}"
    slower = f", times {EMULATED_SLOWNESS} for emulation" if forecast.emulated else ""
    slower += f", times {BOARD_SLOWNESS} for a board" if facts.board and not facts.container else ""
    kinds = ("each recipe's rough time", "the time of a recorded build")
    origin = ", or else ".join(kinds[each] for each in sorted({i.recorded for i in forecast.to_build}, reverse=True))
    return (
        f"This is {origin} on one PC core{slower}, divided by {count}. It leaves out downloads, "
        "image builds and the compiler cache. --trial measures it on this target."
    )


def _total(forecast: Forecast) -> str:
    unknown = forecast.minutes is not None and any(item.minutes is None for item in forecast.to_build)
    return _time(forecast.minutes) + " plus the builds whose time is unknown" * unknown


def _time(minutes: float | None) -> str:
    if minutes is None:
        return "time unknown"
    if minutes >= 90:
        return f"about {round(minutes / 60)} hours"
    count = math.ceil(minutes) if minutes < 15 else 5 * round(minutes / 5)
    return f"about {count} minute{'s' * (count > 1)}"


def _size(megabytes: int) -> str:
    return f"{megabytes} MB" if megabytes < 1000 else f"{megabytes / 1024:.{0 if megabytes >= 10240 else 1}f} GB"


def _hosts(downloads: Sequence[Download]) -> list[str]:
    return sorted({host for each in downloads for host in each.hosts})
