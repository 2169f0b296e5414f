"""What every task shares: the decorator that turns errors into exit codes, and the session."""

import functools
import inspect
import json
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from invoke.exceptions import Exit
from invoke.tasks import Task

from jetwright.catalog.load import Catalog, load_catalog
from jetwright.cli.console import ConsoleReporter, print_table
from jetwright.errors import JetwrightError, RequestError
from jetwright.targets.base import Target

Body = Callable[..., None]
INTERRUPTED = 130

_SHARED_HELP = {
    "target": "Where to run: docker, podman, local, or a named board such as xavier-ssh.",
    "host": "A board as [user@]name[:port], in place of a configured target.",
    "platform": "What the result must load on, such as jetpack-4.6, r32.7.1 or debian-12.",
    "out": "The folder of results (default: dist).",
    "yes": "Consent to changes without being asked.",
    "json": "Print one JSON document on stdout, and all else on stderr.",
}


def command(
    help: Mapping[str, str] | None = None,
    *,
    name: str | None = None,
    iterable: Sequence[str] = (),
    positional: Sequence[str] = (),
) -> Callable[[Body], Task[Body]]:
    """Makes an Invoke task. Give flags `str` or `bool` defaults: Invoke takes a flag's type from its default."""

    def decorate(body: Body) -> Task[Body]:
        @functools.wraps(body)
        def guarded(*args: Any, **kwargs: Any) -> None:
            try:
                body(*args, **kwargs)
            except JetwrightError as error:
                raise _exit(error, bool(kwargs.get("json"))) from None
            except BrokenPipeError:
                raise Exit(code=0) from None
            except OSError as error:
                raise _exit(JetwrightError(str(error)), bool(kwargs.get("json"))) from None
            except KeyboardInterrupt:
                raise Exit(code=INTERRUPTED) from None

        flags = inspect.signature(body).parameters
        shared = {flag: text for flag, text in _SHARED_HELP.items() if flag in flags}
        return Task(
            guarded,
            name=name,
            help=shared | dict(help or {}),
            iterable=iterable,
            positional=positional,
            auto_shortflags=False,
        )

    return decorate


def _exit(error: JetwrightError, as_json: bool) -> Exit:
    if as_json:
        document = {"ok": False, "error": error.message, "fix": error.fix, "exit_code": error.exit_code}
        print_json(document | error.details)
    return Exit(f"error: {error}", code=error.exit_code)


def _causes(log: Path) -> list[str]:
    """What the rules know of an image's log. The advice for an unknown failure suits only a step."""
    from jetwright.verify.diagnose import UNKNOWN, diagnose, explain

    return [explain([finding]) for finding in diagnose(log) if finding.kind != UNKNOWN]


def print_json(document: object) -> None:
    sys.stdout.write(json.dumps(document, indent=2) + "\n")


def whole_number(flag: str, text: str) -> int | None:
    """A positive number from a flag, or None if the flag was not given."""
    if not text:
        return None
    if not text.isdecimal() or int(text) < 1:
        raise RequestError(f"--{flag} takes a whole number from 1 up, not {text!r}.")
    return int(text)


class Session:
    """One command's catalog, terminal and target. Results go to stdout; progress and warnings go to stderr."""

    def __init__(self, *, yes: bool = False, verbose: bool = False) -> None:
        self.reporter = ConsoleReporter(yes=yes, verbose=verbose)

    @functools.cached_property
    def catalog(self) -> Catalog:
        return load_catalog()

    @contextmanager
    def target(self, name: str = "", host: str = "") -> Iterator[Target]:
        from jetwright.targets.choose import open_target  # Fabric is slow to import, and many tasks need no target.
        from jetwright.targets.container.images import ImageFailed

        target = open_target(self.catalog, self.reporter, name, host)
        try:
            yield target
        except ImageFailed as failure:
            failure.fix = "\n".join([*_causes(failure.log), failure.fix])
            raise
        finally:
            self.reporter.progress(None)
            target.close()

    def out(self, named: str) -> Path:
        """The folder of results, given the flag --out."""
        return Path(named or self.catalog.settings.build.out).expanduser()

    def print(self, text: str) -> None:
        sys.stdout.write(text + "\n")

    def table(self, headers: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        print_table(headers, rows)
