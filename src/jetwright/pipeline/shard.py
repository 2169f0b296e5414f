"""Compiles one share of a build's files into the compiler cache, and reports what it did."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from jetwright.catalog.times import read_times, write_record
from jetwright.errors import RequestError
from jetwright.invocation import command_name
from jetwright.pipeline.launch import Launcher, diagnosed
from jetwright.pipeline.options import Outcome
from jetwright.pipeline.prepare import Prepared
from jetwright.plan.build import Facts
from jetwright.plan.plan import SHARD
from jetwright.report import duration
from jetwright.run import runner
from jetwright.run.costs import file_costs
from jetwright.run.layout import Job
from jetwright.targets.base import Workspace
from jetwright.toolchain.shards import REPORT, Shard, shard_environment, shard_steps


def check_target(facts: Facts) -> None:
    if not facts.container:
        raise RequestError(
            f"--shard needs a container, and the target {facts.target} is not one.",
            "Only containers give every build the same paths, which the compiler cache needs. "
            "To speed up a build on a board, use --helper.",
        )


@dataclass(frozen=True)
class ShardRun:
    prepared: Prepared
    shard: Shard
    launcher: Launcher

    @property
    def workspace(self) -> Workspace:
        return self.launcher.target.workspace(SHARD + self.prepared.plan.folder)

    def run(self, detach: bool = False) -> Outcome:
        plan, launcher, workspace = self.prepared.plan, self.launcher, self.workspace
        seconds = read_times(launcher.catalog.roots, plan.build.project.name)
        launcher.announce(f"Compiling share {self.shard} of", self.prepared, workspace)
        system = launcher.provide(plan)
        with launcher.alone(workspace), diagnosed():
            tuning, ccache = launcher.tuning(plan, workspace, system, ()), launcher.ccache(plan, system)
            steps, env = shard_steps(plan, self.shard, seconds, ccache), shard_environment(plan, tuning)
            job = Job(steps, self.prepared.inputs | ccache, tuning.jobs, env, launcher.time_left())
            launcher.start(workspace, self.prepared, system, job, wanted=False)
            if detach:
                return Outcome(plan.build, "detached", workspace.name)
            times = runner.wait(workspace, launcher.reporter)
            report = self._report(json.loads(workspace.read(REPORT)), times)
            workspace.remove()
        return Outcome(plan.build, "sharded", workspace.name, shard=report)

    def _report(self, done: Mapping[str, Any], times: Mapping[str, float]) -> dict[str, Any]:
        launcher, project, files = self.launcher, self.prepared.plan.build.project, done["files"]
        compiled = [each for each in files if not each["cached"]]
        if (record := file_costs(self.workspace)).seconds:
            write_record(launcher.options.out, project.name, f"{self.shard.number}-of-{self.shard.count}", record)
        launcher.reporter.info(
            f"Share {self.shard} is in the compiler cache, after {duration(sum(times.values()))}: "
            f"{len(files)} of {done['total']} files, of which {len(files) - len(compiled)} were there already."
        )
        export = f"To use it on another machine, copy it with `{command_name()} cache --export=FOLDER`."
        if any(each["remote_error"] for each in files):
            launcher.reporter.warn(f"ccache could not use cache.remote_storage for some files. {export}")
        elif project.is_package or not launcher.catalog.settings.cache.remote_storage:
            launcher.reporter.info(export)
        return {
            "number": self.shard.number,
            "count": self.shard.count,
            "total_files": done["total"],
            "files": [each["file"] for each in files],
            "compiled": len(compiled),
            "steps": dict(times),
        }
