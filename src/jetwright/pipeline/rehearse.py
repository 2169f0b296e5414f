"""Decides whether a build needs a rehearsal, runs it, and reports the outcome."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jetwright import paths
from jetwright.errors import BuildError
from jetwright.files import write_atomically
from jetwright.pipeline.budget import EMULATED_SLOWNESS
from jetwright.pipeline.finish import Rejected, advice_for, asked_for, audit_errors, dependency_wheels
from jetwright.pipeline.launch import Launcher, diagnosed
from jetwright.pipeline.options import Options, Outcome
from jetwright.pipeline.outputs import downloaded, has_begun
from jetwright.pipeline.prepare import Prepared
from jetwright.pipeline.record import library_packages
from jetwright.report import duration
from jetwright.run import runner
from jetwright.run.layout import Job
from jetwright.targets.base import System, Workspace
from jetwright.toolchain.rehearsal import SAMPLES, rehearsal_environment, rehearsal_steps
from jetwright.toolchain.setup import build_folders
from jetwright.verify.accept import accept
from jetwright.verify.audit import audit
from jetwright.verify.audit.findings import some
from jetwright.verify.runtime import Runtime

LONG_MINUTES = 60


def rehearsal_folder(folder: str) -> str:
    return f"rehearsal-{folder}"


@dataclass(frozen=True)
class Rehearsal:
    prepared: Prepared
    system: System
    launcher: Launcher

    @property
    def workspace(self) -> Workspace:
        return self.launcher.target.workspace(rehearsal_folder(self.prepared.plan.folder))

    @property
    def _record(self) -> Path:
        """This file exists once this plan has passed on this target."""
        return paths.home() / "rehearsals" / f"{self.launcher.run_digest(self.prepared, self.system)[:32]}.json"

    def is_due(self, real: Workspace) -> bool:
        """Whether to rehearse before the build in the work folder `real`."""
        plan, launcher, options = self.prepared.plan, self.launcher, self.launcher.options
        if options.rehearse is False or plan.build.trial or plan.build.evidence == "built" or self._record.is_file():
            return False
        if plan.work.compile_minutes * EMULATED_SLOWNESS < LONG_MINUTES:  # It is short on any target.
            return False
        if launcher.budget(plan, self.system).minutes < LONG_MINUTES or real.running():
            return False
        if has_begun(real, launcher.run_digest(self.prepared, self.system)) and not options.fresh:
            return False
        if plan.work.own_files:
            launcher.reporter.info(
                "This build is long and untested, so it is rehearsed first. Use --no-rehearse to skip the rehearsal."
            )
        else:
            launcher.reporter.info(
                "This build is long, and its recipe does not support a rehearsal. Use --trial to test its first steps."
            )
        return bool(plan.work.own_files)

    def run(self, detach: bool = False) -> Outcome:
        launcher, plan, workspace = self.launcher, self.prepared.plan, self.workspace
        launcher.announce("Rehearsing", self.prepared, workspace)
        with launcher.alone(workspace), _told_as_rehearsal(launcher.options), diagnosed():
            tuning = launcher.tuning(plan, workspace, self.system, ())
            env = rehearsal_environment(plan, tuning)
            job = Job(rehearsal_steps(plan), self.prepared.inputs, tuning.jobs, env, launcher.time_left())
            launcher.start(workspace, self.prepared, self.system, job, wanted=False)
            if detach:
                return Outcome(plan.build, "detached", workspace.name)
            report = self._judge(workspace, runner.wait(workspace, launcher.reporter))
            workspace.remove()
        launcher.reporter.info(describe_rehearsal(report))
        return Outcome(plan.build, "rehearsed", workspace.name, rehearsal=report)

    def _judge(self, workspace: Workspace, times: Mapping[str, float]) -> dict[str, Any]:
        """Audits the output and checks that its libraries are found. Returns the report, or raises an error."""
        launcher = self.launcher
        self._record.unlink(missing_ok=True)
        with downloaded(workspace, self.prepared.plan) as files:
            own = asked_for(files, self.prepared.plan.build, launcher.catalog, launcher.reporter)
            packages = sorted({name for file in own for name in self._check(file, workspace)})
        report = self._report(json.loads(workspace.read("trial.json")), times, packages)
        write_atomically(self._record, json.dumps({"format": 1, **report}).encode())
        return report

    def _check(self, file: Path, workspace: Workspace) -> list[str]:
        launcher, plan, build = self.launcher, self.prepared.plan, self.prepared.plan.build
        accepted = accept(file, plan, launcher.catalog, build_folders(workspace), library_packages(workspace))
        packages = list(accepted.runtime_packages)
        companions = dependency_wheels(build) if file.suffix == ".whl" else []
        report = audit(
            [accepted.path],
            build.platform,
            build.boards,
            launcher.catalog,
            installed=packages,
            features=plan.work.features,
            companions=companions,
            rehearsal=True,
        )
        if (errors := audit_errors(report, launcher.reporter)) or not accepted.contents:
            raise Rejected(f"The rehearsal of {file.name}", "its audit", errors, advice_for(report, plan))
        launcher.reporter.info("Audit passed. Checking that its libraries are found in a clean runtime.")
        runtime = Runtime(
            plan, packages, companions, launcher.catalog, launcher.target, launcher.reporter, launcher.options.toolchain
        )
        reasons = []
        for library, users in runtime.missing_libraries(accepted.contents).items():
            if library in accepted.contents.libraries:
                launcher.reporter.warn(f"{library} is not on the RPATH of {some(users)}, so it must be loaded first.")
            else:
                reasons.append(f"{library}, needed by {some(users, 2)}, is not found.")
        if reasons:
            raise Rejected(
                f"The rehearsal of {file.name}",
                "in a clean runtime",
                reasons,
                f"None of its run-time packages provides the library: {', '.join(packages) or 'it has none'}.\n"
                "Add the library's package to configs/libraries.toml, or to the recipe's runtime_packages.",
            )
        return packages

    def _report(self, trial: Mapping[str, Any], times: Mapping[str, float], packages: list[str]) -> dict[str, Any]:
        own = ", ".join(step.name for step in self.prepared.plan.work.steps)
        sampled, files = len(trial["samples"]), sum(trial["files"].values())
        # The real build also runs all other steps of the rehearsal.
        rest = sum(seconds for step, seconds in times.items() if step != SAMPLES)
        recorded = self.launcher.budget(self.prepared.plan, self.system).from_samples(trial["samples"])
        return {
            "proved": [
                f"Its steps finish, with the real generators, flags and link commands: {own}.",
                f"{sampled} of its {files} own files compile.",
                "Its output passes the audit.",
                "A clean runtime has every library that it needs.",
            ],
            "not_proved": [
                *([f"That the other {files - sampled} files compile with the available memory."] * (files > sampled)),
                "That every symbol is defined, and that the result loads and works correctly.",
            ],
            "estimate_seconds": recorded or round(trial["estimate_seconds"] + rest, 1),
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
            "It did not check:",
            *(f"  {line}" for line in report["not_proved"]),
            f"With an empty compiler cache, the build should take about {duration(report['estimate_seconds'])}.",
        ]
    )


@contextmanager
def _told_as_rehearsal(options: Options) -> Iterator[None]:
    try:
        yield
    except BuildError as error:
        error.details["stage"] = "rehearsal"
        if not options.rehearse and "stopped" not in error.details:
            error.fix = (
                f"{error.fix}\nThis was the rehearsal: the build has not started. --no-rehearse skips it.".strip()
            )
        raise
