"""How files are divided into shares, and what --shard refuses."""

import json
from dataclasses import dataclass

import pytest

from jetwright.catalog.times import Times, read_times, write_record
from jetwright.errors import RequestError
from jetwright.toolchain.cache import merge_packages
from jetwright.toolchain.on_target.shard import launcher_settings, shares
from jetwright.toolchain.shards import Shard


@dataclass(frozen=True)
class Noted:
    name: str
    kind: str = ""
    own: bool = True


def names(commands, count, recorded):
    return [[command.name for command in share] for share in shares(commands, count, recorded)]


def test_recorded_times_balance_the_shares():
    commands = [Noted(name) for name in "abcde"]
    assert names(commands, 2, {}) == [["a", "c", "e"], ["b", "d"]]
    assert names(commands, 2, {"a": 1, "b": 2, "c": 3, "d": 4, "e": 10}) == [["e"], ["d", "c", "b", "a"]]


def test_a_file_without_a_time_counts_as_the_average_of_its_language():
    commands = [Noted("a"), Noted("b"), Noted("new"), Noted("k", ".cu")]
    assert names(commands, 2, {"a": 100, "b": 300}) == [["b", "k"], ["new", "a"]]


def test_a_configure_test_on_one_machine_moves_no_other_file():
    commands = [Noted(f"{number}", own=number % 2 == 0) for number in range(40)]
    usual, other = names(commands, 4, {}), names([Noted("conftest.c", ".c", own=False), *commands], 4, {})
    assert sorted(name for share in usual for name in share) == sorted(command.name for command in commands)
    assert usual == [[name for name in share if name != "conftest.c"] for share in other]


def test_a_share_with_few_cxx_files_precompiles_no_headers():
    others = [Noted("k", ".cu"), Noted("c", ".c"), Noted("bundled", own=False)] * 30
    assert launcher_settings([Noted("a")] * 10 + others) == {"JETWRIGHT_PRECOMPILED_COUNT": "0"}
    assert launcher_settings([Noted("a")] * 40) == {}


@pytest.mark.parametrize("text", ["2/4", " 2 / 4 ", "02/04"])
def test_a_share_as_people_type_it(text):
    assert Shard.parse(text) == Shard(2, 4)


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--shard=0/4"], "from 1 to N"),
        (["--shard=5/4"], "from 1 to N"),
        (["--shard=4"], "takes I/N"),
        (["--shard=1/4", "--rehearse"], "--shard and --rehearse cannot"),
        (["--shard=1/4", "--target=local"], "needs a container"),
        (["--shard=1/4", "--target=xavier-ssh", "--dry-run"], "needs a container"),
    ],
)
def test_what_cannot_be_shared_is_refused(project, flags, said):
    assert said in project.run("build.tiny", *flags, status=2).stderr


def test_times_that_shards_wrote_are_read_from_the_settings_folder(project):
    write_record(project.folder / "configs", "tiny", "1-of-2", Times(seconds={"part1.cpp": 3.5}))
    write_record(project.folder / "configs", "tiny", "2-of-2", Times(seconds={"part2.cpp": 1}))
    (build,) = project.json("build.tiny", "--platform=debian-12", "--shard=1/2", "--dry-run")["builds"]
    assert json.loads(build["steps"][-1]["files"]["times.json"]) == {"part1.cpp": 3.5, "part2.cpp": 1}

    (project.folder / "configs/times/tiny/2-of-2.json").write_text('{"format": 2, "seconds": {}}')
    with pytest.raises(RequestError, match=r"2-of-2\.json is not a record"):
        read_times([project.folder], "tiny")


def test_a_package_cannot_use_links_to_read_or_write_outside_its_cache(tmp_path):
    entry = "packages/demo-pep517/package-ccache/a/b/" + "c" * 30
    here, exported, outside = tmp_path / "here", tmp_path / "exported", tmp_path / "outside"
    (here / entry).parent.mkdir(parents=True)
    (here / entry).write_text("an object")
    outside.mkdir()
    (outside / "key").write_text("secret")
    (here / f"{entry}link").symlink_to(outside / "key")
    assert merge_packages(here, exported) == 1 and (exported / entry).read_text() == "an object"

    (cache := tmp_path / "there/packages/demo-pep517").mkdir(parents=True)
    (cache / "package-ccache").symlink_to(outside)
    assert merge_packages(exported, tmp_path / "there") == 0
    assert [path.name for path in outside.iterdir()] == ["key"]
