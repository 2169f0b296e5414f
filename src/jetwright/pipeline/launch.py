"""Gets a target ready for a plan, and starts its steps there: those of a build, or of its rehearsal."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock, Timeout

from jetwright import paths
from jetwright.catalog.load import Catalog
from jetwright.catalog.settings import CacheSettings
from jetwright.catalog.times import write_record
from jetwright.errors import BuildError, TargetError
from jetwright.files import fingerprint, tail
from jetwright.pipeline.budget import Budget, budget
from jetwright.pipeline.options import Options, title
from jetwright.pipeline.outputs import make_room, run_record
from jetwright.pipeline.prepare import Prepared
from jetwright.plan.plan import Plan
from jetwright.plan.steps import Expand
from jetwright.report import Reporter
from jetwright.run import runner, state
from jetwright.run.costs import forget_costs, whole_costs
from jetwright.run.layout import Job
from jetwright.run.resources import check_fit, header_count
from jetwright.run.runner import StepFailed
from jetwright.sources.ccache import ccache_for
from jetwright.store.results import rejected_folder
from jetwright.targets.base import Needs, System, Target, Workspace
from jetwright.toolchain.helpers import Helper
from jetwright.toolchain.setup import Tuning, tuning_environment, with_toolchain
from jetwright.verify.diagnose import diagnose, explain

_OWN_CACHES = {"CCACHE_DIR": Expand("$WORK/caches/ccache"), "PACKAGE_CACHE": Expand("$WORK/caches")}


@dataclass(frozen=True)
class Launcher:
    catalog: Catalog
    target: Target
    reporter: Reporter
    options: Options
    began: float  # when the request began, by the monotonic clock
    used: set[str]  # the work folders that it has used
    on_start: Callable[[Workspace], None]

    @contextmanager
    def alone(self, workspace: Workspace) -> Iterator[None]:
        turn = FileLock(paths.lock(workspace.location))
        try:
            turn.acquire(timeout=0)
        except Timeout:
            self.reporter.warn(f"Another command is using {workspace.location}. Waiting for it to finish.")
            turn.acquire()
        try:
            yield
        finally:
            turn.release()

    def provide(self, plan: Plan) -> System:
        build, aids = plan.build, ("distcc",) if self.options.helpers else ()
        packages, whole = (*plan.packages, *aids), plan.needs_whole_toolkit(self.catalog.settings.images)
        return self.target.provide(
            Needs(
                build.platform, packages, build.compiler, self.options.toolchain, plan.work.job_memory_mb, aids, whole
            )
        )

    def run_digest(self, prepared: Prepared, system: System) -> str:
        """A digest of the plan and of where it runs."""
        return fingerprint(prepared.digest, self.target.name, system.identity)

    def start(self, workspace: Workspace, prepared: Prepared, system: System, job: Job, wanted: bool) -> None:
        """`wanted` says that its results are to be stored."""
        digest = self.run_digest(prepared, system)
        fresh = self.options.fresh and workspace.name not in self.used  # once, however many Pythons share the folder
        self.used.add(workspace.name)
        if _has_other_code(workspace, system):
            self.reporter.info("Its object files are from a different toolchain, so the build starts from scratch.")
            fresh = True
        make_room(workspace, prepared.plan, digest, rejected_folder(self.options.out) / "unchecked", self.reporter)
        if not state.supervised(workspace):  # While another command is running there, this one may be refused.
            self.on_start(workspace)
        runner.start(workspace, system, replace(job, record=run_record(digest, wanted)), self.reporter, fresh)

    def announce(self, doing: str, prepared: Prepared, workspace: Workspace) -> None:
        build = prepared.plan.build
        rows = {
            "boards": ", ".join(board.name for board in build.boards),
            "source": prepared.source.location if prepared.source else "",
            "edits": ", ".join(prepared.edits),
            "against": ", ".join(f"{need.project.name} {need.version} ({need.origin})" for need in build.dependencies),
            "features": ", ".join(prepared.plan.work.features),
            "evidence": build.evidence,
            "folder": workspace.location,
        }
        lines = [f"  {name:<9} {text}" for name, text in rows.items() if text]
        self.reporter.info("\n".join([f"{doing} {title(build)}", *lines]))
        for warning in prepared.plan.work.warnings:
            self.reporter.warn(warning)

    def job(self, prepared: Prepared, workspace: Workspace, system: System, helpers: Sequence[Helper]) -> Job:
        plan = prepared.plan
        tuning = self.tuning(plan, workspace, system, helpers)
        ccache = self.ccache(plan, system)
        env = tuning_environment(plan, tuning) | (_OWN_CACHES if self.options.again else {})
        return Job(with_toolchain(plan, ccache), prepared.inputs | ccache, tuning.jobs, env, self.time_left())

    def ccache(self, plan: Plan, system: System) -> dict[str, Path]:
        """The inputs that contain a newer ccache, if the platform needs one."""
        machine = "x86_64" if system.toolchain == "native" else plan.build.platform.arch
        return ccache_for(plan.build.platform, [machine], self.catalog, self.reporter)

    def time_left(self) -> int:
        limit = self.options.time_limit
        return max(1, int(limit - (time.monotonic() - self.began))) if limit else 0

    def budget(self, plan: Plan, system: System) -> Budget:
        return budget(plan, self.catalog, self.options, self.target.inspect(), system)

    def record_costs(self, plan: Plan, system: System, workspace: Workspace, times: Mapping[str, float]) -> None:
        expected = self.budget(plan, system)
        if record := whole_costs(workspace, plan, times, expected.jobs, expected.slowness):
            write_record(self.options.out, plan.build.project.name, f"{plan.folder}-{self.target.name}", record)
        forget_costs(workspace)

    def tuning(self, plan: Plan, workspace: Workspace, system: System, helpers: Sequence[Helper]) -> Tuning:
        options, settings, facts = self.options, self.catalog.settings, self.target.inspect()
        for warning in check_fit(facts, plan.work, resuming=bool(workspace.names("state"))):
            self.reporter.warn(warning)
        expected = self.budget(plan, system)
        jobs = expected.jobs
        apart = options.again or plan.build.project.is_package  # Neither may use the cache that others share.
        tuning = Tuning(
            CacheSettings(max_size=settings.cache.max_size) if apart else settings.cache,
            settings.build.precompiled_headers and system.toolchain != "emulated",
            jobs,
            expected.heavy_jobs(plan.work.job_memory_mb),
            helpers,
            header_count(facts, replace(plan.work, job_memory_mb=expected.job_memory_mb), jobs),
            expected.heavy,
        )
        self.reporter.info(
            f"  toolchain {plan.build.compiler.cxx}, {system.toolchain}; {jobs} job(s) on {facts.cores} core(s), "
            f"{facts.memory_mb / 1024:.1f} GB of memory, {facts.disk_mb / 1024:.0f} GB of disk free"
            + (f"; {len(helpers)} helper(s)" if helpers else "")
        )
        return tuning


def _has_other_code(workspace: Workspace, system: System) -> bool:
    """ninja and make would keep its objects, since the compiler has the same name in every mode."""
    try:
        before = state.recorded_system(workspace)
    except TargetError:  # The record is damaged, and is written again.
        return False
    return before is not None and dict(before.differences) != dict(system.differences)


@contextmanager
def diagnosed() -> Iterator[None]:
    """Adds to a failed step's error what its log shows."""
    try:
        yield
    except StepFailed as failure:
        if failure.fix:
            raise
        findings = diagnose(failure.log)
        error = BuildError(
            f"{failure.message}\n{explain(findings) if findings else tail(failure.log)}",
            "`shell` opens a shell where it failed. Run the same command again to resume from this step.",
        )
        error.details = failure.details
        raise error from None
