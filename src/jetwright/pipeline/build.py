"""The way through: inspect, resolve, lock, plan, rehearse, run, accept, verify, store."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from jetwright import paths
from jetwright.catalog.load import Catalog
from jetwright.catalog.settings import CacheSettings, ToolchainChoice
from jetwright.errors import BuildError, RequestError
from jetwright.files import tail
from jetwright.pipeline.finish import Finisher, Run
from jetwright.pipeline.lock import lock, made_dependencies
from jetwright.pipeline.outputs import has_begun, make_room, run_record
from jetwright.pipeline.prepare import Prepared, planned
from jetwright.pipeline.rehearse import LONG_MINUTES, Rehearsal, describe_rehearsal, rehearsal_folder, rough_minutes
from jetwright.pipeline.reuse import outdated, same_request, usable
from jetwright.plan.build import Build, Request
from jetwright.plan.plan import Plan
from jetwright.plan.resolve import resolve
from jetwright.plan.steps import Expand
from jetwright.report import Reporter, duration
from jetwright.run import runner, state
from jetwright.run.layout import Job
from jetwright.run.resources import check_fit, heavy_count, job_count
from jetwright.run.runner import StepFailed
from jetwright.sources.ccache import ccache_for
from jetwright.store.manifest import Manifest
from jetwright.store.results import Result, check_writable
from jetwright.targets.base import Needs, System, Target, Workspace
from jetwright.toolchain.helpers import Helper, reach
from jetwright.toolchain.rehearsal import rehearsal_environment, rehearsal_steps
from jetwright.toolchain.setup import Tuning, tuning_environment, with_toolchain
from jetwright.verify.diagnose import diagnose, explain

_OWN_CACHES = {"CCACHE_DIR": Expand("$WORK/caches/ccache"), "PACKAGE_CACHE": Expand("$WORK/caches")}


@dataclass(frozen=True)
class Options:
    """The flags that decide how a request is built, and never what comes of it."""

    out: Path
    toolchain: ToolchainChoice = "auto"
    jobs: int | None = None
    fresh: bool = False
    detach: bool = False
    time_limit: float | None = None  # seconds, for the whole request
    helpers: Sequence[Helper] = ()
    command: Sequence[str] = ()  # for the manifest
    rehearse: bool | None = None  # True: only rehearse. False: never. None: first, where that is due.
    override: bool = False  # use results that have failed their checks
    again: Manifest | None = None  # the result to make again from its lock, in a folder and with caches of its own


@dataclass(frozen=True)
class Outcome:
    build: Build
    state: str  # built, reused, tried, rehearsed or detached
    folder: str  # the work folder's name
    results: Sequence[Result] = ()
    trial: bytes = b""  # trial.json
    rehearsal: Mapping[str, Any] | None = None  # its report, if this command ran one
    warnings: Sequence[str] = ()  # what the result cannot do


@dataclass
class Builder:
    """Runs one request on one target. `current` is the work folder in use, for a caller that is interrupted."""

    catalog: Catalog
    target: Target
    reporter: Reporter
    options: Options
    current: Workspace | None = None
    _began: float = field(default_factory=time.monotonic)
    _used: set[str] = field(default_factory=set)
    on_start: Callable[[Workspace], None] = lambda _: None  # told of each folder in which this request's steps run

    def resolve(self, request: Request) -> list[Build]:
        return resolve(request, self.catalog, self.target.inspect(), usable(self.options.out, request.override))

    def run(self, builds: Sequence[Build], own_source: bool = False) -> Iterator[Outcome]:
        """Each build's outcome as it ends; with `detach`, up to the first that has to run."""
        if self.options.rehearse:
            yield from self._rehearse_all(builds, own_source)
            return
        made: list[Result] = []
        for build in builds:
            prepared = self._prepare(build, made, own_source)
            folder = prepared.plan.folder
            self.current = self.target.workspace(f"rebuild-{folder}" if self.options.again else folder)
            with self._alone(self.current):
                outcome = self._reuse(prepared) or self._build(prepared, self.current)
            made += outcome.results
            yield replace(outcome, warnings=prepared.plan.work.warnings)
            if outcome.state == "detached":
                return

    def _prepare(self, build: Build, made: Sequence[Result], own_source: bool) -> Prepared:
        for note in build.notes:
            self.reporter.warn(note)
        earlier = self.options.again.lock if self.options.again else None
        locked = lock(build, made_dependencies(build, made), self.catalog, self.reporter, own_source, earlier)
        return planned(build, locked)

    def _rehearse_all(self, builds: Sequence[Build], own_source: bool) -> Iterator[Outcome]:
        """A rehearsal makes nothing to build on, so one that needs another's result goes only by a stored one."""
        stored: list[Result] = []
        reasons = []
        for build in builds:
            at_hand = made_dependencies(build, stored)
            waits = [need.project for need in build.dependencies if need.origin == "build"]
            if absent := [each.title for each in waits if each.name not in at_hand]:
                reasons.append(f"{title(build)} cannot be rehearsed until {' and '.join(absent)} is built.")
                continue
            prepared = self._prepare(build, stored, own_source)
            stored += same_request(prepared, self.options.out)
            if not prepared.plan.work.own_files:
                reasons.append(f"{title(build)} cannot be rehearsed: its recipe names no own_files to leave empty.")
                continue
            outcome = self._rehearse(self._rehearsal(prepared, self._provide(prepared.plan)), self.options.detach)
            yield outcome
            if outcome.state == "detached":
                return
        if len(reasons) == len(builds):
            raise RequestError("\n".join(reasons), "--trial configures it and compiles a few files.")
        for reason in reasons:
            self.reporter.warn(reason)

    @contextmanager
    def _alone(self, workspace: Workspace) -> Iterator[None]:
        turn = FileLock(paths.lock(workspace.location))
        try:
            turn.acquire(timeout=0)
        except Timeout:
            self.reporter.warn(f"Another command is at work in {workspace.location}. Waiting for it to end.")
            turn.acquire()
        try:
            yield
        finally:
            turn.release()

    def _anew(self, build: Build) -> bool:
        return self.options.fresh or build.trial or self.options.again is not None

    def _reuse(self, prepared: Prepared) -> Outcome | None:
        build, options = prepared.plan.build, self.options
        if self._anew(build) or not (found := same_request(prepared, options.out)):
            return None
        if why := outdated(found[0], prepared, options.toolchain, self.target.inspect()):
            self.reporter.info(f"{title(build)} is built again, because {why}.")
            return None
        if (failed := [name for each in found for name in each.failures]) and not options.override:
            raise BuildError(
                f"{title(build)} is built already, but has failed these checks: {', '.join(failed)}.",
                "`smoke` checks it again, --fresh builds it anew, and --override uses it as it is.",
            )
        self.reporter.info(f"{title(build)} is built already. --fresh builds it again.")
        if not found[0].manifest.plan_digest:
            self.reporter.warn("Its manifest has no digest of the plan, so a change to its recipe would go unnoticed.")
        return Outcome(build, "reused", prepared.plan.folder, found)

    def _build(self, prepared: Prepared, workspace: Workspace) -> Outcome:
        """Compiles only if no rejected result of these steps passes now, and building could give another."""
        build = prepared.plan.build
        if not build.trial:
            check_writable(self.options.out)
        rejected = [] if self._anew(build) or workspace.running() else self._finisher.rejected(prepared)
        if rejected:
            try:
                with _diagnosed():
                    return Outcome(build, "built", workspace.name, self._finisher.check_again(prepared, rejected))
            except BuildError as verdict:
                if rejected[0].manifest.system == self._provide(prepared.plan).identity:
                    verdict.fix = f"{verdict.fix}\n--fresh builds it anew.".strip()
                    raise
                self.reporter.warn(f"{verdict.message}\nThe builder is not the one that made it, so it is built anew.")
        return self._compile(prepared, workspace)

    @property
    def _finisher(self) -> Finisher:
        options = self.options
        first_tag = options.again.build_tag if options.again else 0
        return Finisher(self.catalog, self.target, self.reporter, options.out, options.toolchain, first_tag)

    def _compile(self, prepared: Prepared, workspace: Workspace) -> Outcome:
        plan, options = prepared.plan, self.options
        build = plan.build
        self._announce("Trying" if build.trial else "Building", prepared, workspace)
        facts = self.target.inspect()
        if facts.container:  # A board may yet get swap.
            check_fit(facts, plan.work, resuming=bool(workspace.names("state")))
        system = self._provide(plan)
        rehearsal, report = self._rehearsal(prepared, system), None
        if self._is_due(rehearsal, workspace):
            report = self._rehearse(rehearsal).rehearsal
            self.current = workspace
            self._provide(plan)  # The clean runtime has ended a board's tuning.
        with _diagnosed():
            with reach(options.helpers, build, self.target, self.reporter) as helpers:
                self._start(workspace, rehearsal, self._job(prepared, workspace, system, helpers), not build.trial)
                if options.detach:
                    return Outcome(build, "detached", workspace.name, rehearsal=report)
                times = runner.wait(workspace, self.reporter)
            if build.trial:
                return Outcome(build, "tried", workspace.name, trial=workspace.read("trial.json"))
            self.reporter.info(f"Built in {duration(sum(times.values()))}.")
            stored = self._finisher.finish(Run(prepared, workspace, system, times, options.command))
        return Outcome(build, "built", workspace.name, stored, rehearsal=report)

    def _provide(self, plan: Plan) -> System:
        build, aids = plan.build, ("distcc",) if self.options.helpers else ()
        packages = (*plan.packages, *aids)
        return self.target.provide(
            Needs(build.platform, packages, build.compiler, self.options.toolchain, plan.work.job_memory_mb, aids)
        )

    def _start(self, workspace: Workspace, rehearsal: Rehearsal, job: Job, wanted: bool) -> None:
        """`wanted` says that its results are to be stored."""
        plan, digest = rehearsal.prepared.plan, rehearsal.digest
        fresh = self.options.fresh and workspace.name not in self._used  # once, however many Pythons share the folder
        self._used.add(workspace.name)
        make_room(workspace, plan, digest, self._finisher.aside / "unchecked", self.reporter)
        if not state.supervised(workspace):  # Where another command's run goes on, this one may be refused.
            self.on_start(workspace)
        runner.start(workspace, rehearsal.system, replace(job, record=run_record(digest, wanted)), self.reporter, fresh)

    def _rehearsal(self, prepared: Prepared, system: System) -> Rehearsal:
        return Rehearsal(prepared, system, self.catalog, self.target, self.reporter, self.options.toolchain)

    def _is_due(self, rehearsal: Rehearsal, workspace: Workspace) -> bool:
        plan, facts = rehearsal.prepared.plan, self.target.inspect()
        if self.options.rehearse is False or plan.build.trial or plan.build.evidence == "built":
            return False
        jobs = self.options.jobs or job_count(facts, plan.work.job_memory_mb)
        if rough_minutes(plan, facts, rehearsal.system, jobs) < LONG_MINUTES or rehearsal.passed_before:
            return False
        if (has_begun(workspace, rehearsal.digest) and not self.options.fresh) or workspace.running():
            return False
        if not plan.work.own_files:
            self.reporter.info("This build is long, and its recipe allows no rehearsal. --trial tries its beginning.")
            return False
        self.reporter.info("This build is long, and nobody has proved it, so it is rehearsed first (--no-rehearse).")
        return True

    def _rehearse(self, rehearsal: Rehearsal, detach: bool = False) -> Outcome:
        prepared, plan = rehearsal.prepared, rehearsal.prepared.plan
        workspace = self.current = self.target.workspace(rehearsal_folder(plan.folder))
        self._announce("Rehearsing", prepared, workspace)
        with self._alone(workspace), _told_as_rehearsal(self.options), _diagnosed():
            tuning = self._tuning(plan, workspace, rehearsal.system, ())
            env = rehearsal_environment(plan, tuning)
            job = Job(rehearsal_steps(plan), prepared.inputs, tuning.jobs, env, self._time_left())
            self._start(workspace, rehearsal, job, wanted=False)
            if detach:
                return Outcome(plan.build, "detached", workspace.name)
            report = rehearsal.judge(workspace, runner.wait(workspace, self.reporter))
            workspace.remove()
        self.reporter.info(describe_rehearsal(report))
        return Outcome(plan.build, "rehearsed", workspace.name, rehearsal=report)

    def _announce(self, doing: str, prepared: Prepared, workspace: Workspace) -> None:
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

    def _job(self, prepared: Prepared, workspace: Workspace, system: System, helpers: Sequence[Helper]) -> Job:
        plan = prepared.plan
        tuning = self._tuning(plan, workspace, system, helpers)
        machine = "x86_64" if system.toolchain == "native" else plan.build.platform.arch
        ccache = ccache_for(plan.build.platform, [machine], self.catalog, self.reporter)
        env = tuning_environment(plan, tuning) | (_OWN_CACHES if self.options.again else {})
        return Job(with_toolchain(plan, ccache), prepared.inputs | ccache, tuning.jobs, env, self._time_left())

    def _time_left(self) -> int:
        limit = self.options.time_limit
        return max(1, int(limit - (time.monotonic() - self._began))) if limit else 0

    def _tuning(self, plan: Plan, workspace: Workspace, system: System, helpers: Sequence[Helper]) -> Tuning:
        options, settings, facts = self.options, self.catalog.settings, self.target.inspect()
        for warning in check_fit(facts, plan.work, resuming=bool(workspace.names("state"))):
            self.reporter.warn(warning)
        jobs = options.jobs or job_count(facts, plan.work.job_memory_mb)
        tuning = Tuning(
            CacheSettings(max_size=settings.cache.max_size) if options.again else settings.cache,
            settings.build.precompiled_headers and system.toolchain != "emulated",
            jobs,
            heavy_count(facts, plan.work.job_memory_mb),
            helpers,
        )
        self.reporter.info(
            f"  toolchain {plan.build.compiler.cxx}, {system.toolchain}; {jobs} job(s) on {facts.cores} core(s), "
            f"{facts.memory_mb / 1024:.1f} GB of memory, {facts.disk_mb / 1024:.0f} GB of disk free"
            + (f"; {len(helpers)} helper(s)" if helpers else "")
        )
        return tuning


def title(build: Build) -> str:
    python = f", Python {build.python.version}" if build.project.distribution else ""
    return f"{build.project.title} {build.full_version} for {build.platform.name}{python}"


@contextmanager
def _diagnosed() -> Iterator[None]:
    """Adds to a failed step's error what its log shows."""
    try:
        yield
    except StepFailed as failure:
        if failure.fix:
            raise
        findings = diagnose(failure.log)
        error = BuildError(
            f"{failure.message}\n{explain(findings) if findings else tail(failure.log)}",
            "`shell` opens a shell where it failed. The same command goes on from this step.",
        )
        error.details = failure.details
        raise error from None


@contextmanager
def _told_as_rehearsal(options: Options) -> Iterator[None]:
    try:
        yield
    except BuildError as error:
        error.details["stage"] = "rehearsal"
        if not options.rehearse and "stopped" not in error.details:
            error.fix = f"{error.fix}\nThis was the rehearsal: the build has not begun. --no-rehearse skips it.".strip()
        raise
