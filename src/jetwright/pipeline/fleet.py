"""Installs on several boards: one at a time until one has gone well, then the rest at once."""

from collections.abc import Mapping
from contextlib import closing
from multiprocessing.pool import ThreadPool
from pathlib import Path

from jetwright.catalog.load import Catalog
from jetwright.errors import BuildError, JetwrightError, RequestError
from jetwright.pipeline.install import InstallRequest, Outcome, install
from jetwright.report import Reporter
from jetwright.store.results import Result
from jetwright.targets.board.target import HostTarget
from jetwright.targets.choose import open_target

_AT_ONCE = 8
_FAILURES_BEFORE_STOPPING = 2  # One may be that board's fault; two, and none good, point at the wheels.


def install_all(
    request: InstallRequest, catalog: Catalog, boards: Mapping[str, tuple[str, str]], reporter: Reporter
) -> list[Outcome]:
    """`boards` maps each name to its --target and --host. The outcomes are in the same order."""
    speakers = {name: _Named(name, reporter) if len(boards) > 1 else reporter for name in boards}
    waiting = [_open(catalog, speakers[name], *address) for name, address in boards.items()]
    seen: dict[Path, Result] = {}

    def attempt(target: HostTarget) -> Outcome:
        try:
            with closing(target):
                return install(request, catalog, target, speakers[target.name], seen)
        except JetwrightError as error:
            return Outcome(target.name, "failed", str(error), exit_code=error.exit_code)
        except OSError as error:
            return Outcome(target.name, "failed", str(error), exit_code=BuildError.exit_code)

    done: list[Outcome] = []
    while waiting and all(outcome.exit_code for outcome in done):
        if sum(outcome.exit_code == BuildError.exit_code for outcome in done) == _FAILURES_BEFORE_STOPPING:
            why = "The first boards failed."
            return done + [Outcome(each.name, "not-tried", why, exit_code=BuildError.exit_code) for each in waiting]
        done.append(attempt(waiting.pop(0)))
    with ThreadPool(_AT_ONCE) as pool:  # Unlike an executor's, its threads do not hold up Ctrl-C.
        return done + pool.map(attempt, waiting, chunksize=1)


def _open(catalog: Catalog, reporter: Reporter, name: str, host: str) -> HostTarget:
    target = open_target(catalog, reporter, name, host)
    if not isinstance(target, HostTarget):
        raise RequestError(
            f"{target.name} is a container, and keeps nothing that is installed in it.",
            "Name a board with --target or --host, or this machine with --target=local.",
        )
    return target


class _Named(Reporter):
    """Says which board each line is about. There is only one line of progress, so it shows none."""

    def __init__(self, name: str, reporter: Reporter) -> None:
        self._name = name
        self._reporter = reporter

    def info(self, message: str) -> None:
        self._reporter.info(f"{self._name}: {message}")

    def warn(self, message: str) -> None:
        self._reporter.warn(f"{self._name}: {message}")

    def confirm(self, question: str) -> bool:
        return self._reporter.confirm(question)

    def confirm_in_person(self, question: str) -> bool:
        return self._reporter.confirm_in_person(question)

    def secret(self, prompt: str) -> str | None:
        return self._reporter.secret(prompt)
