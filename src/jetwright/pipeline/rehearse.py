"""The rehearsal: when one is due, and what its results show once its steps have run."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jetwright import paths
from jetwright.catalog.load import Catalog
from jetwright.catalog.settings import ToolchainChoice
from jetwright.files import fingerprint, write_atomically
from jetwright.pipeline.finish import Rejected, audit_errors, dependency_wheels, own_files
from jetwright.pipeline.outputs import downloaded
from jetwright.pipeline.prepare import Prepared
from jetwright.plan.build import Facts
from jetwright.plan.plan import Plan
from jetwright.report import Reporter, duration
from jetwright.targets.base import System, Target, Workspace
from jetwright.toolchain.rehearsal import SAMPLES
from jetwright.toolchain.setup import build_folders
from jetwright.verify.accept import accept
from jetwright.verify.audit import audit
from jetwright.verify.audit.findings import some
from jetwright.verify.runtime import Runtime

LONG_MINUTES = 60
# How many times longer than a PC's core. The first is measured in benchmarks/; the second is a guess from reports.
_EMULATED, _BOARD = 9, 3


def rehearsal_folder(folder: str) -> str:
    return f"rehearsal-{folder}"


def rough_minutes(plan: Plan, facts: Facts, system: System, jobs: int) -> float:
    """What the recipe's figure comes to on this target."""
    slowness = _EMULATED if system.toolchain == "emulated" else 1 if facts.container or not facts.board else _BOARD
    return plan.work.compile_minutes * slowness / jobs


@dataclass(frozen=True)
class Rehearsal:
    prepared: Prepared
    system: System
    catalog: Catalog
    target: Target
    reporter: Reporter
    toolchain: ToolchainChoice

    @property
    def digest(self) -> str:
        """Of all that a rehearsal tries."""
        return fingerprint(self.prepared.digest, self.target.name, self.system.identity)

    @property
    def _record(self) -> Path:
        return paths.home() / "rehearsals" / f"{self.digest[:32]}.json"

    @property
    def passed_before(self) -> bool:
        return self._record.is_file()

    def judge(self, workspace: Workspace, times: Mapping[str, float]) -> dict[str, Any]:
        """Audits what the steps made and looks for its libraries. Returns the report, or raises the cause."""
        self._record.unlink(missing_ok=True)
        with downloaded(workspace, self.prepared.plan) as files:
            own = own_files(files, self.prepared.plan.build, self.catalog, self.reporter)
            packages = sorted({name for file in own for name in self._check(file, workspace)})
        report = self._report(json.loads(workspace.read("trial.json")), times, packages)
        write_atomically(self._record, json.dumps({"format": 1, **report}).encode())
        return report

    def _check(self, file: Path, workspace: Workspace) -> list[str]:
        plan, build = self.prepared.plan, self.prepared.plan.build
        accepted = accept(file, plan, self.catalog, build_folders(workspace))
        packages = list(accepted.runtime_packages)
        companions = dependency_wheels(build) if file.suffix == ".whl" else []
        report = audit(
            [accepted.path],
            build.platform,
            build.boards,
            self.catalog,
            installed=packages,
            features=plan.work.features,
            companions=companions,
            rehearsal=True,
        )
        if (errors := audit_errors(report, self.reporter)) or not accepted.contents:
            raise Rejected(f"The rehearsal of {file.name}", "its audit", errors)
        self.reporter.info("Audit passed. Looking for its libraries in a clean runtime.")
        runtime = Runtime(plan, packages, companions, self.catalog, self.target, self.reporter, self.toolchain)
        reasons = []
        for library, users in runtime.missing_libraries(accepted.contents).items():
            if library in accepted.contents.libraries:
                self.reporter.warn(f"No RPATH leads from {some(users)} to {library}, so that must be loaded first.")
            else:
                reasons.append(f"{library}, needed by {some(users, 2)}, is not found.")
        if reasons:
            raise Rejected(
                f"The rehearsal of {file.name}",
                "in a clean runtime",
                reasons,
                f"None of its run-time packages brings that: {', '.join(packages) or 'it has none'}.\n"
                "Name the library's package in configs/libraries.toml, or in the recipe's runtime_packages.",
            )
        return packages

    def _report(self, trial: Mapping[str, Any], times: Mapping[str, float], packages: list[str]) -> dict[str, Any]:
        own = ", ".join(step.name for step in self.prepared.plan.work.steps)
        sampled, files = len(trial["samples"]), sum(trial["files"].values())
        # All else that the rehearsal did, the build does too.
        rest = sum(seconds for step, seconds in times.items() if step != SAMPLES)
        return {
            "proved": [
                f"Its steps run to their end, with the real generators, flags and link lines: {own}.",
                f"{sampled} of its {files} own files compile.",
                "What it packs passes the audit.",
                "A clean runtime has every library that it needs.",
            ],
            "not_proved": [
                *([f"That the other {files - sampled} files compile, and in this much memory."] * (files > sampled)),
                "That every symbol is defined, and that the result loads and computes.",
            ],
            "estimate_seconds": round(trial["estimate_seconds"] + rest, 1),
            "runtime_packages": packages,
            "samples": trial["samples"],
            "files": trial["files"],
            "steps": dict(times),
        }


def describe_rehearsal(report: Mapping[str, Any]) -> str:
    return "\n".join(
        [
            "The rehearsal passed. It proved:",
            *(f"  {line}" for line in report["proved"]),
            "It could not show:",
            *(f"  {line}" for line in report["not_proved"]),
            f"With an empty compiler cache, the build should take about {duration(report['estimate_seconds'])}.",
        ]
    )
