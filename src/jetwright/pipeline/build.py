"""A build from start to end: inspect, resolve, lock, plan, rehearse, run, accept, verify, store."""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from jetwright.catalog.load import Catalog
from jetwright.errors import BuildError, RequestError
from jetwright.network import NotFetched
from jetwright.pipeline.consent import with_consent
from jetwright.pipeline.finish import Finisher, Run
from jetwright.pipeline.forecast import forecast
from jetwright.pipeline.forecast.text import short_form
from jetwright.pipeline.given_wheels import check_given_wheels
from jetwright.pipeline.launch import Launcher, diagnosed
from jetwright.pipeline.lock import lock, made_dependencies
from jetwright.pipeline.offline import Fetcher, check_fetched, note_missing_packages
from jetwright.pipeline.options import Options, Outcome, title
from jetwright.pipeline.prepare import Prepared, planned, stocked
from jetwright.pipeline.rehearse import Rehearsal
from jetwright.pipeline.reuse import outdated, same_code, same_request, usable
from jetwright.pipeline.shard import ShardRun, check_target
from jetwright.pipeline.unread import unread_switches
from jetwright.plan.build import Build, Request
from jetwright.plan.resolve import resolve
from jetwright.report import Reporter, duration
from jetwright.run import runner
from jetwright.run.resources import check_fit
from jetwright.store.results import Result, check_writable
from jetwright.targets.base import Target, Workspace
from jetwright.toolchain.helpers import reach

__all__ = ["Builder", "Options", "Outcome", "title"]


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
        facts, stored = self.target.inspect(), usable(self.options.out, request.override)
        builds = with_consent(request, lambda asked: resolve(asked, self.catalog, facts, stored), self.reporter)
        warnings = (each for build in builds for each in check_given_wheels(build, self.catalog, facts.container))
        for warning in dict.fromkeys(warnings):
            self.reporter.warn(warning)
        return builds

    def answer(self, request: Request) -> Iterator[Outcome]:
        """Resolves the request and runs it."""
        return self.run(self.resolve(request), own_source=request.source is not None)

    def run(self, builds: Sequence[Build], own_source: bool = False) -> Iterator[Outcome]:
        """Each build's outcome as it ends; with `detach`, up to the first that has to run."""
        expected = forecast(builds, self.catalog, self.target.inspect(), self.options, own_source)
        partly = self.options.rehearse or self.options.shard
        if self.options.shard:
            check_target(self.target.inspect())
        self.reporter.info(short_form(expected, not (partly or any(build.trial for build in builds))))
        each = self._fetch_all if self.options.fetch else self._rehearse_all if partly else self._build_all
        try:
            yield from each(builds, own_source)
        except NotFetched as error:
            if error.packages:
                note_missing_packages(builds[0].platform, error.packages)
            raise

    def _fetch_all(self, builds: Sequence[Build], own_source: bool) -> Iterator[Outcome]:
        fetcher = Fetcher(self._launcher)
        stored: list[Result] = []
        for build in builds:
            prepared = self._prepare(build, stored, own_source)
            stored += same_request(prepared, self.options.out)
            fetcher.fetch(prepared)
            yield Outcome(build, "fetched", prepared.plan.folder)

    def _build_all(self, builds: Sequence[Build], own_source: bool) -> Iterator[Outcome]:
        made: list[Result] = []
        for build in builds:
            prepared = self._prepare(build, made, own_source)
            folder = prepared.plan.folder
            self.current = self.target.workspace(f"rebuild-{folder}" if self.options.again else folder)
            with self._launcher.alone(self.current):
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
        prepared = planned(build, locked)
        for warning in unread_switches(prepared):
            self.reporter.warn(warning)
        return prepared

    def _rehearse_all(self, builds: Sequence[Build], own_source: bool) -> Iterator[Outcome]:
        """A rehearsal or a shard gives no usable result, so a project's dependencies must be built already."""
        stored: list[Result] = []
        reasons, shard = [], self.options.shard
        cannot = "cannot be split into shards" if shard else "cannot be rehearsed"
        for build in builds:
            at_hand = made_dependencies(build, stored)
            waits = [need.project for need in build.dependencies if need.origin == "build"]
            if absent := [each.title for each in waits if each.name not in at_hand]:
                reasons.append(f"{title(build)} {cannot} until {' and '.join(absent)} is built.")
                continue
            prepared = self._prepare(build, stored, own_source)
            stored += same_request(prepared, self.options.out)
            if shard and (reused := self._reuse(prepared)):
                yield reused
                continue
            if not prepared.plan.work.own_files:
                reasons.append(f"{title(build)} {cannot}: its recipe has no own_files.")
                continue
            prepared = self._stocked(prepared)
            part = (
                ShardRun(prepared, shard, self._launcher)
                if shard
                else Rehearsal(prepared, self._launcher.provide(prepared.plan), self._launcher)
            )
            self.current = part.workspace
            outcome = part.run(self.options.detach)
            yield outcome
            if outcome.state == "detached":
                return
        if len(reasons) == len(builds):
            fix = "Build it without --shard." if shard else "--trial configures it and compiles a few files."
            raise RequestError("\n".join(reasons), fix)
        for reason in reasons:
            self.reporter.warn(reason)

    def _stocked(self, prepared: Prepared) -> Prepared:
        if self.catalog.settings.network.offline:
            check_fetched(prepared, self.catalog)
        return stocked(prepared, self.catalog.settings, self.options.fresh)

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
                f"{title(build)} is already built, but failed these checks: {', '.join(failed)}.",
                "`smoke` checks it again, --fresh rebuilds it, and --override uses it as it is.",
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
        if rejected and same_code(rejected[0].manifest.toolchain, self.options.toolchain, self.target.inspect()):
            try:
                with diagnosed():
                    return Outcome(build, "built", workspace.name, self._finisher.check_again(prepared, rejected))
            except BuildError as verdict:
                if rejected[0].manifest.system == self._launcher.provide(prepared.plan).identity:
                    verdict.fix = f"{verdict.fix}\n--fresh rebuilds it.".strip()
                    raise
                self.reporter.warn(f"{verdict.message}\nThe build environment has changed since, so it is rebuilt.")
        return self._compile(prepared, workspace)

    @property
    def _launcher(self) -> Launcher:
        return Launcher(self.catalog, self.target, self.reporter, self.options, self._began, self._used, self.on_start)

    @property
    def _finisher(self) -> Finisher:
        options = self.options
        first_tag = options.again.build_tag if options.again else 0
        return Finisher(self.catalog, self.target, self.reporter, options.out, options.toolchain, first_tag)

    def _compile(self, prepared: Prepared, workspace: Workspace) -> Outcome:
        prepared = self._stocked(prepared)
        plan, options, launcher = prepared.plan, self.options, self._launcher
        build = plan.build
        launcher.announce("Trying" if build.trial else "Building", prepared, workspace)
        facts = self.target.inspect()
        if facts.container:  # A board may yet get swap.
            check_fit(facts, plan.work, resuming=bool(workspace.names("state")))
        system = launcher.provide(plan)
        rehearsal, report = Rehearsal(prepared, system, launcher), None
        if rehearsal.is_due(workspace):
            self.current = rehearsal.workspace
            report = rehearsal.run().rehearsal
            self.current = workspace
            launcher.provide(plan)  # The clean runtime has ended a board's tuning.
        with diagnosed():
            with reach(options.helpers, build, self.target, self.reporter) as helpers:
                job = launcher.job(prepared, workspace, system, helpers)
                launcher.start(workspace, prepared, system, job, wanted=not build.trial)
                if options.detach:
                    return Outcome(build, "detached", workspace.name, rehearsal=report)
                times = runner.wait(workspace, self.reporter)
            if build.trial:
                text = workspace.read("trial.json") or b""
                trial = json.loads(text or "{}")
                if recorded := launcher.budget(plan, system).from_samples(trial.get("samples", [])):
                    text = json.dumps(trial | {"estimate_seconds": recorded}).encode()
                    workspace.write({"trial.json": text})
                return Outcome(build, "tried", workspace.name, trial=text)
            self.reporter.info(f"Built in {duration(sum(times.values()))}.")
            stored = self._finisher.finish(Run(prepared, workspace, system, times, options.command))
            launcher.record_costs(plan, system, workspace, times)
        return Outcome(build, "built", workspace.name, stored, rehearsal=report)
