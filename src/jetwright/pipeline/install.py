"""Puts a set of wheels into an environment on one board. It is made beside the old one, and takes its place if good."""

import shlex
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout

from jetwright import paths
from jetwright.catalog.load import Catalog
from jetwright.catalog.models import ArchiveSource, Platform
from jetwright.errors import BuildError, RequestError
from jetwright.files import fingerprint, sha256_file, tail
from jetwright.pipeline.smoke import remember_all
from jetwright.pipeline.smoke_sets import SmokeSet, from_files, from_folder
from jetwright.plan.build import Facts, Python, Request, UserFile
from jetwright.plan.place import choose_place, choose_python
from jetwright.plan.python import VENV_FUNCTIONS, python_step
from jetwright.plan.steps import Step, beside
from jetwright.plan.wheels import read_wheel
from jetwright.report import Reporter
from jetwright.run.runner import Job, StepFailed, run
from jetwright.sources.python import python_inputs
from jetwright.store.manifest import SmokeRecord
from jetwright.store.results import Result, newest, read_result, results
from jetwright.store.sets import built_against, failure_notice, require_passed
from jetwright.targets.base import Needs
from jetwright.targets.board.target import HostTarget
from jetwright.verify.smoke import check_steps, failures, needs_gpu, read_report, summary

DEFAULT_ENVIRONMENT = "~/jetwright-env"
_ENVIRONMENT = beside(__file__, "environment.sh")
_KEPT = "~/.local/share/jetwright"  # for a Python that an environment depends on, which `clean` must not take


@dataclass(frozen=True)
class InstallRequest:
    out: Path
    environment: str = DEFAULT_ENVIRONMENT
    python: str = ""
    wheels: Sequence[Path] = ()  # in place of the newest set in `out`
    override: bool = False  # whether to take wheels that have failed checks before


@dataclass(frozen=True)
class Outcome:
    target: str
    status: Literal["installed", "up-to-date", "failed", "not-tried"]
    message: str
    environment: str | None = None
    files: Sequence[str] = ()
    exit_code: int = 0


@dataclass(frozen=True)
class _Environment:
    path: str
    successor: str
    python: str  # empty if there is none yet
    key: str  # of the set that it holds


def install(
    request: InstallRequest,
    catalog: Catalog,
    target: HostTarget,
    reporter: Reporter,
    seen: dict[Path, Result] | None = None,
) -> Outcome:
    """The boards of one command share `seen`, each result as it was first read: one faulty board stops no other."""
    lock = FileLock(paths.lock(f"install on {target.shell.locate('/')}"))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        reporter.info(f"Another command is installing on {target.name}. Waiting for it to end.")
        lock.acquire()
    try:
        return _install(request, catalog, target, reporter, {} if seen is None else seen)
    finally:
        lock.release()


def _install(
    request: InstallRequest, catalog: Catalog, target: HostTarget, reporter: Reporter, seen: dict[Path, Result]
) -> Outcome:
    facts = target.inspect()
    platform = choose_place(Request(()), catalog, facts).platform
    environment = _look(target, request.environment)
    python = choose_python(catalog, platform, _python_version(request, environment, catalog, platform))
    if environment.python not in ("", python.version):
        raise RequestError(
            f"{environment.path} has Python {environment.python}, not {python.version}.", "Name another with --env."
        )
    chosen = _choose(request, catalog, facts, platform, python, reporter)
    wheels = {path.name: path for path in [*chosen.companions, *(subject.path for subject in chosen.subjects)]}
    key = fingerprint(sorted(map(sha256_file, wheels.values())), sorted(chosen.requirements))
    if key == environment.key:
        return Outcome(target.name, "up-to-date", "", environment.path, list(wheels))

    own = [seen.setdefault(each.path, each) for each in map(read_result, wheels.values()) if each]
    if not request.override:
        require_passed(own)
    for result in own:
        if result.failures:
            reporter.warn(f"{failure_notice(result)} It is installed because of --override.")
    reporter.info(f"Installing into {environment.path}: {', '.join(wheels)}")
    system = target.provide(Needs(platform, (*chosen.packages, *_python_packages(python, environment))))
    steps = [
        *_making_steps(target, environment, python, chosen, list(wheels), key),
        *check_steps(
            chosen.subjects, require_gpu=needs_gpu(facts, platform), venv=environment.successor, after=("install",)
        ),
    ]
    interpreter = {} if environment.python else python_inputs(python, platform, catalog.settings, reporter)
    job = Job(steps, wheels | interpreter, jobs=facts.cores)
    workspace = target.workspace(f"install-{fingerprint(environment.path)[:8]}")
    if not workspace.running():
        workspace.remove(["state/stamps"])  # Every step is done again; only what was uploaded is kept.
    try:
        run(workspace, system, job, reporter)
        board = facts.board.name if facts.board else None
        record = read_report(workspace, target=target.name, python=python.version, board=board)
        _judge(record, chosen, {name for result in own for name in result.failures})
    except BuildError as error:
        target.shell.check("tidy up", _ENVIRONMENT, "discard", environment.path)
        said = f"\n{tail(error.log)}" if isinstance(error, StepFailed) else ""
        raise BuildError(error.message + said, f"{environment.path} is as it was.") from None
    target.shell.check("swap the environment in", _ENVIRONMENT, "swap", environment.path)
    workspace.remove()
    return Outcome(target.name, "installed", summary(record), environment.path, list(wheels))


def _look(target: HostTarget, path: str) -> _Environment:
    said = target.shell.check(f"look at {path}", _ENVIRONMENT, "look", target.absolute(path) or "/")
    found = _Environment(*said.split("\0")[:-1])
    if found.python in ("other", "broken"):
        what = "is not a virtual environment" if found.python == "other" else "has a Python that does not start"
        raise RequestError(f"{found.path} on {target.name} {what}.", "Move it away, or name another with --env.")
    return found


def _python_version(request: InstallRequest, environment: _Environment, catalog: Catalog, platform: Platform) -> str:
    """The one named, or the environment's, or the one that there are wheels for."""
    if named := request.python or environment.python:
        return named
    built = [_python_of(path, catalog, platform) for path in request.wheels]
    built = built or [result.manifest.python for result in reversed(results(request.out, platform.name))]
    usual = [version for version in platform.default_pythons if version in built]
    return next(filter(None, [*usual, *built, *platform.default_pythons]))


def _python_of(path: Path, catalog: Catalog, platform: Platform) -> str | None:
    if result := read_result(path):
        return result.manifest.python
    try:
        return read_wheel(UserFile(str(path), ""), catalog, platform).python
    except RequestError:  # It is no project's wheel, or choosing the set will say what is wrong with it.
        return None


def _choose(
    request: InstallRequest, catalog: Catalog, facts: Facts, platform: Platform, python: Python, reporter: Reporter
) -> SmokeSet:
    if request.wheels:
        if other := next((path for path in request.wheels if path.suffix != ".whl"), None):
            raise RequestError(f"{other} is not a wheel.", "An archive needs no installing: unpack it on the board.")
        return from_files(request.wheels, catalog, platform, python)
    sets = from_folder(request.out, catalog, platform, python, facts, reporter)
    first = next(each for each in sets if any(subject.is_wheel for subject in each.subjects))
    chosen = replace(first, subjects=[subject for subject in first.subjects if subject.is_wheel])
    _explain(chosen, results(request.out, platform.name), reporter)
    return chosen


def _explain(chosen: SmokeSet, found: Sequence[Result], reporter: Reporter) -> None:
    """Warns where a wheel was built against a build that another has replaced, so that one of them stays out."""
    taken = {subject.path for subject in chosen.subjects}
    current = newest(found)
    successors = {result.untagged_name: result for result in current}
    replaced = {each.manifest.sha256: successors[each.untagged_name] for each in found if each not in current}
    for result in current:
        for file in built_against(result.manifest):
            later = replaced.get(file.sha256)
            if later and (result.path in taken) != (later.path in taken):
                left_out = later if result.path in taken else result
                reporter.warn(
                    f"{left_out.path.name} is left out: {result.path.name} was built against {file.name}, not against "
                    f"{later.path.name}. Build {result.manifest.project} again to have both."
                )


def _python_packages(python: Python, environment: _Environment) -> tuple[str, ...]:
    if environment.python:
        return ()
    compiled = all(isinstance(source, ArchiveSource) for source in python.sources)
    return (*python.packages, *(python.build_packages if compiled else ()))


def _making_steps(
    target: HostTarget, environment: _Environment, python: Python, chosen: SmokeSet, wheels: list[str], key: str
) -> list[Step]:
    steps = []
    if not environment.python:
        first = python_step(python, system_site=chosen.system_site, venv=environment.successor)
        steps.append(replace(first, env={**first.env, "CACHE": target.absolute(_KEPT)}) if python.sources else first)
    header = f"requirements=({shlex.join(chosen.requirements)})\nwheels=({shlex.join(wheels)})\n"
    existing = environment.path if environment.python else ""
    step = Step(
        "install",
        header + VENV_FUNCTIONS + beside(__file__, "install.sh"),
        env={"VENV": environment.successor, "VERSION": python.version, "EXISTING": existing, "KEY": key},
        cwd=".",
        after=tuple(step.name for step in steps),
        inputs=tuple(wheels),
        files={"installed.py": beside(__file__, "on_target/installed.py")},
    )
    return [*steps, step]


def _judge(record: SmokeRecord, chosen: SmokeSet, excused: Collection[str]) -> None:
    """Enters the checks in the manifests, and raises if one failed that is not `excused`."""
    remember_all(chosen.subjects, record)
    if failed := [check for check in failures(record) if check.name not in excused]:
        details = "".join(f"\n  {check.name}: {check.message}" for check in failed)
        raise BuildError(f"Checks failed: {', '.join(check.name for check in failed)}.{details}")
