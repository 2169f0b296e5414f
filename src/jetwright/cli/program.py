"""The namespace that `invoke` and `jetwright` share."""

import contextlib
import copy
import sys
from collections.abc import Sequence
from importlib import metadata

from invoke.collection import Collection
from invoke.exceptions import ParseError
from invoke.parser import Parser
from invoke.program import Program

from jetwright.catalog.load import load_catalog
from jetwright.cli import audit, board, build, cache, catalog, ci, diagnose, helper, rebuild, runs, ship, smoke
from jetwright.errors import RequestError, unknown_name

_MODULES = (audit, board, cache, catalog, diagnose, helper, rebuild, runs, ship, smoke)


def namespace() -> Collection:
    tasks = (task for module in _MODULES for task in module.TASKS)
    return Collection(*tasks, Collection("build", *build.tasks()), Collection("ci", *ci.TASKS))


class _Jetwright(Program):
    def print_help(self) -> None:
        """Invoke's own options are of no use here."""
        sys.stdout.write("Usage: jetwright TASK [--flag=value ...]\n       jetwright TASK --help\n")
        sys.stdout.write("       jetwright --version | --print-completion-script bash|zsh|fish\n\n")
        self.list_tasks()


def _run(tasks: Collection, argv: Sequence[str]) -> None:
    version = metadata.version("jetwright")
    with contextlib.suppress(BrokenPipeError):
        _Jetwright(version, tasks, name="Jetwright", binary="jetwright", binary_names=["jetwright"]).run(list(argv))


def screen_arguments(tasks: Collection, argv: Sequence[str]) -> None:
    """Exits where Invoke would mislead: it takes --help for a positional value, and has no hint for a wrong name."""
    core = Program().initial_context
    try:
        words = Parser(initial=core, ignore_unknown=True).parse_argv(list(argv[1:])).unparsed
        if words and words[0] in tasks.task_names and {"--help", "-h"} & set(words):
            _run(tasks, [argv[0], "--help", words[0]])
            sys.exit(0)
        # A task gives its flags' help away when it is first parsed, so this parses a copy.
        Parser(initial=core, contexts=copy.deepcopy(tasks).to_contexts()).parse_argv(words)
    except ParseError as failure:
        error = RequestError(f"{failure}.", "--help after a task lists its flags.")
        if str(failure).startswith("No idea what"):
            word = str(failure).removeprefix("No idea what ").removesuffix(" is!")[1:-1]
            if word.startswith("-") and failure.context:
                error = unknown_name("flag", word.partition("=")[0], failure.context.flags)
            else:
                error = _unknown_task(word, tasks)
        sys.stderr.write(f"error: {error}\n")
        sys.exit(error.exit_code)


def _unknown_task(word: str, tasks: Collection) -> RequestError:
    """The task of a user's own recipe is also missing when the configuration cannot be read."""
    try:
        if word.startswith("build."):
            load_catalog()
    except RequestError as error:
        return error
    return unknown_name("task", word, tasks.task_names)


def main() -> None:
    tasks = namespace()
    screen_arguments(tasks, sys.argv)
    _run(tasks, sys.argv)
