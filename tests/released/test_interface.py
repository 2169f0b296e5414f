"""What a release offered to programs and to people is still there. It may gain, and must lose nothing."""

import importlib
import sys

import pytest

from jetwright.cli import runs
from jetwright.cli.program import namespace
from jetwright.cli.support import command
from tests.released import words
from tests.released.names import broken_names, public_names
from tests.released.snapshot import RELEASES


def test_a_release_is_recorded():
    assert RELEASES


def test_names_and_signatures(interface):
    faults = [fault for module, names in interface["names"].items() for fault in broken_names(module, names)]
    assert not faults, "\n".join(faults)


def test_tasks_and_flags(interface):
    lost = words.lost(interface["tasks"], words.tasks(namespace()))
    assert not lost, "\n".join(lost)


@pytest.mark.parametrize("section", ["exit_codes", "catalog_names", "file_keys"])
def test_words(interface, section):
    lost = words.lost(interface[section], getattr(words, section)())
    assert not lost, "\n".join(lost)


def test_a_lost_flag_is_noticed(interface, monkeypatch):
    @command()
    def status(_, target="", json=False):
        pass

    monkeypatch.setattr(runs, "TASKS", [status])
    lost = words.lost(interface["tasks"], words.tasks(namespace()))
    assert "status: --host=" in lost
    assert "status: --json" not in lost


LIBRARY = """
from dataclasses import dataclass

LIMIT = 1

def send(path, host, port=22, *, retries=0): ...

class Failure(Exception):
    def __init__(self, fix):
        self.fix = fix

@dataclass
class Step:
    name: str
    cwd: str = "src"

    def run(self, jobs=1): ...
"""


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("LIMIT", "_LIMIT", "LIMIT: it is gone"),
        ("def send", "def post", ": it is gone"),
        ("path, host", "host, path", "the order has changed"),
        ("host,", "address,", "host is gone"),
        ("port=22", "port", "port has lost its default"),
        ("port=22, *", "*, port=22", "port is now keyword-only"),
        ("port=22", "user='', port=22", "the new user does not come last"),
        ("retries=0", "retries=0, user", "the new user has no default"),
        ("self.fix", "self.hint", "Failure.fix: it is gone"),
        ("(Exception)", "(BaseException)", "no longer its base"),
        ("    name: str\n", "", "Step.name: it is gone"),
        ("    cwd", "    env: str = ''\n    cwd", "the new env does not come last"),
        ("jobs=1", "", "jobs is gone"),
        ("port=22, *, retries=0", "port=2222, user='', *, retries=0, wait=1", None),
        ('"src"\n', '"src"\n    env: str = ""\n', None),
    ],
)
def test_a_broken_name_is_noticed_and_an_addition_is_not(tmp_path, monkeypatch, old, new, fault):
    def package(name, text):
        (tmp_path / name).mkdir()
        (tmp_path / name / "__init__.py").write_text(text)
        monkeypatch.syspath_prepend(tmp_path)
        sys.modules.pop(name, None)
        return importlib.import_module(name)

    recorded = public_names(package("library_before", LIBRARY))["library_before"]
    faults = broken_names(package("library_after", LIBRARY.replace(old, new)).__name__, recorded)
    assert any(fault in each for each in faults) if fault else faults == []
