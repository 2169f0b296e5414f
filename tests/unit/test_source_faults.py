"""Sources and patches as people bring them, and a cache that is shared or damaged."""

import codecs
import json
import os
import stat
import subprocess
import sys
import tarfile
import zipfile

import pytest

from jetwright.catalog.models import ArchiveSource, LocalSource
from jetwright.catalog.settings import NetworkSettings
from jetwright.errors import RequestError
from jetwright.files import sha256_file
from jetwright.network import Network
from jetwright.plan.build import UserFile
from jetwright.plan.plan import SOURCE_LISTING, SOURCE_TAR
from jetwright.report import Reporter
from jetwright.sources.fetch import fetch, fetch_file
from jetwright.sources.pack import content_digest, pack
from tests.standins.repositories import GIT_ENV, commit, git, write_archive

NETWORK = Network(NetworkSettings())
POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 12345\n"
CHANGE = "--- {0}inc/a.h\n+++ {1}inc/a.h\n@@ -1 +1 @@\n-old\n+new\n"
ADDITION = "--- /dev/null\n+++ {0}/new.h\n@@ -0,0 +1 @@\n+added\n"
PATCHED = {"inc/a.h": "new\n"}
ADDED = {"inc/a.h": "old\n", "inc/new.h": "added\n"}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name, value in {**GIT_ENV, "JETWRIGHT_HOME": str(tmp_path / "the: cache")}.items():
        monkeypatch.setenv(name, value)
    return tmp_path / "the: cache"


@pytest.fixture
def top(tmp_path):
    commit(tmp_path / "top", {"inc/a.h": "old\n"})
    return tmp_path / "top"


@pytest.fixture
def outer(top, tmp_path):
    commit(tmp_path / "inner", {"lib.h": "old\n"})
    git(top, "submodule", "add", (tmp_path / "inner").as_uri(), "third/lib")
    commit(top, {})
    return top


def get(path, reporter=None):
    """As --source does."""
    return fetch([LocalSource(path=str(path))], False, NETWORK, reporter or Reporter(), True)[1]


def files(tree, *patches):
    """The files that a target gets."""
    named = [UserFile(str(path), sha256_file(path)) for path in patches]
    with tarfile.open(pack(tree, content_digest(tree), [], named).inputs[SOURCE_TAR]) as archive:
        return {each.name: archive.extractfile(each).read().decode() for each in archive if each.isfile()}


def patched(folder, text):
    patch = folder.with_name("my.patch")
    patch.write_bytes(text if isinstance(text, bytes) else text.encode())
    return files(get(folder), patch)


def fetch_in_another_command(path):
    program = f"from tests.unit.test_source_faults import get; get({str(path)!r})"
    subprocess.run([sys.executable, "-c", program], cwd=__file__.rsplit("/tests/", 1)[0], check=True)


def test_a_copy_stays_while_its_command_lives_and_no_longer(top, home):
    mine = get(top)
    (top / "inc/a.h").write_text("second")
    fetch_in_another_command(top)
    assert files(mine) == {"inc/a.h": "old\n"}
    (top / "inc/a.h").write_text("third")
    get(top)
    assert sorted(path.read_text() for path in home.rglob("a.h")) == ["old\n", "third"]


def test_a_local_file_is_not_replaced_under_its_reader(top):
    source = LocalSource(path=str(top / "inc/a.h"))
    mine = fetch_file(source, NETWORK, Reporter())
    (top / "inc/a.h").write_text("second")
    assert fetch_file(source, NETWORK, Reporter()).path.read_text() == "second"
    assert mine.path.read_text() == "old\n"


DAMAGE = {
    "an empty archive": ("*/source.tar", lambda data: b""),
    "zeros in the archive": ("*/source.tar", lambda data: bytes(len(data))),
    "an empty listing": ("*/source.listing", lambda data: b""),
    "a file of the tree": ("*/tree/a.h", lambda data: bytes(len(data))),
    "empty records": ("*.json", lambda data: b""),
    "records of another shape": ("*.json", lambda data: b"[]"),
    "records without keys": ("*.json", lambda data: b"{}"),
}


@pytest.fixture
def pinned(tmp_path):
    write_archive(tmp_path / "a.tar.gz", {"top/a.h": "whole"})
    return ArchiveSource(url=(tmp_path / "a.tar.gz").as_uri(), sha256=sha256_file(tmp_path / "a.tar.gz"))


@pytest.mark.parametrize("kind", DAMAGE)
def test_a_damaged_cache_is_made_again(pinned, home, kind):
    def prepare():
        tree = fetch([pinned], False, NETWORK, Reporter())[1]
        return [path.read_bytes() for path in (tree.path / "a.h", *pack(tree, "", [], []).inputs.values())]

    before, (pattern, damage) = prepare(), DAMAGE[kind]
    found = list((home / "sources").glob(pattern))
    for path in found:
        path.write_bytes(damage(path.read_bytes()))
    assert found and prepare() == before


def test_a_tree_that_was_cached_without_hashes_is_used(pinned, home, tmp_path):
    tree = fetch([pinned], False, NETWORK, Reporter())[1]
    (record,) = home.glob("sources/*.json")
    record.write_text(json.dumps({"revision": tree.revision}))
    (tmp_path / "a.tar.gz").unlink()
    assert fetch([pinned], False, NETWORK, Reporter())[1] == tree


def test_the_same_tree_gives_the_same_bytes_with_or_without_hard_links(tmp_path, monkeypatch):
    folder = tmp_path / "folder"
    (folder / "sub").mkdir(parents=True)
    (folder / "a").write_text("same")
    os.link(folder / "a", folder / "sub/b")
    (folder / "link").symlink_to("sub")
    subprocess.run(["tar", "-cf", "folder.tar", "folder"], cwd=tmp_path, check=True)
    first = pack(get(tmp_path / "folder.tar"), "", [], []).inputs
    monkeypatch.setenv("JETWRIGHT_HOME", str(tmp_path / "elsewhere"))
    (folder / "a").chmod(0o600)
    second = pack(get(folder), "", [], []).inputs
    assert [first[name].read_bytes() == second[name].read_bytes() for name in (SOURCE_TAR, SOURCE_LISTING)] == [
        True
    ] * 2


@pytest.mark.parametrize("url", ["sd/x.tar.gz", "/sd/x.tar.gz"])
def test_an_archive_whose_url_is_a_path_is_refused(url):
    with pytest.raises(RequestError, match='kind = "local"'):
        fetch([ArchiveSource(url=url, sha256="0" * 64)], False, NETWORK, Reporter())


def test_a_zip_from_a_mac_has_its_links_and_no_litter(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as bundle:
        for name in ("top/a.c", "top/._a.c", "top/._own", "__MACOSX/top/._a.c", ".DS_Store"):
            bundle.writestr(name, "text")
        link = zipfile.ZipInfo("top/link.c")
        link.external_attr = (stat.S_IFLNK | 0o777) << 16
        bundle.writestr(link, "a.c")
    tree = get(tmp_path / "a.zip")
    assert files(tree) == {"a.c": "text", "._own": "text"}
    assert str((tree.path / "link.c").readlink()) == "a.c"


def test_a_tar_from_a_mac_loses_its_top_folder(tmp_path):
    write_archive(tmp_path / "a.tar.gz", {"._top": "\0\5\26\7", "top/a.c": "", "top/._gone.c": "\0\5\26\7"})
    assert files(get(tmp_path / "a.tar.gz")) == {"a.c": ""}


@pytest.mark.parametrize(("offset", "value", "cause"), [(8, 1, "is encrypted"), (10, 9, "compression method")])
def test_a_zip_that_cannot_be_read_is_refused(tmp_path, offset, value, cause):
    path = tmp_path / "a.zip"
    with zipfile.ZipFile(path, "w") as bundle:
        bundle.writestr("a.c", "text")
    data = bytearray(path.read_bytes())
    data[data.index(b"PK\1\2") + offset] = value
    path.write_bytes(data)
    with pytest.raises(RequestError, match=cause):
        get(path)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (CHANGE.format("", ""), PATCHED),
        (CHANGE.format("a/", "b/"), PATCHED),
        (CHANGE.format("thing-1.0/", "thing-1.0/"), PATCHED),
        (ADDITION.format("inc"), ADDED),
        (ADDITION.format("b/inc"), ADDED),
        ("diff --git inc/new.h inc/new.h\nnew file mode 100644\n" + ADDITION.format("inc"), ADDED),
        (
            codecs.BOM_UTF8
            + b"diff --git a/inc/a.h b/b.h\nsimilarity index 100%\nrename from inc/a.h\nrename to b.h\n",
            {"b.h": "old\n"},
        ),
    ],
)
def test_a_patch_lands_where_it_was_meant_to(top, text, expected):
    assert patched(top, text) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CHANGE.format("a/", "b/").replace("\n", "\r\n"), "Windows line endings"),
        (CHANGE.format("a/", "b/").encode("utf-16"), "UTF-16"),
        (CHANGE.format("a/", "b/").encode("utf-16-le"), "UTF-16"),
        (ADDITION.format("unknown"), "-p0"),
    ],
)
def test_a_patch_is_refused_with_the_cause(top, text, cause):
    with pytest.raises(RequestError, match=cause):
        patched(top, text)


def test_a_patch_for_a_source_with_other_line_endings_is_refused_with_the_cause(top):
    (top / "inc/a.h").write_bytes(b"first\r\nold\r\n")
    with pytest.raises(RequestError, match="line endings"):
        patched(top, "--- a/inc/a.h\n+++ b/inc/a.h\n@@ -1,2 +1,3 @@\n first\n+new\n old\n")


def test_a_patch_is_applied_when_the_cache_lies_in_a_repository(top, tmp_path):
    git(tmp_path, "init")
    assert patched(top, "diff --git a/inc/a.h b/inc/a.h\n" + CHANGE.format("a/", "b/")) == PATCHED


def test_a_diff_across_a_submodule_needs_the_changes_themselves(outer):
    for name in ("inc/a.h", "third/lib/lib.h"):
        (outer / name).write_text("new\n")
    diffs = {way: git(outer, "diff", f"--submodule={way}") + "\n" for way in ("short", "log", "diff")}
    for folder in (outer, outer / "third/lib"):
        git(folder, "checkout", ".")
    for way in ("short", "log"):
        with pytest.raises(RequestError, match="--submodule=diff"):
            patched(outer, diffs[way])
    assert patched(outer, diffs["diff"])["third/lib/lib.h"] == "new\n"


def test_a_checkout_with_an_empty_submodule_is_refused_until_that_is_filled_or_deleted(outer):
    git(outer, "submodule", "deinit", "--all")
    with pytest.raises(RequestError, match=r"(?s)third/lib.*git submodule update"):
        get(outer)
    (outer / "third/lib/lib.h").write_text("copied in")
    assert files(get(outer))["third/lib/lib.h"] == "copied in"
    (outer / "third/lib/lib.h").unlink()
    (outer / "third/lib").rmdir()
    assert "inc/a.h" in files(get(outer))


def test_lfs_pointers_are_refused_in_a_folder_and_named_in_an_archive(top, tmp_path):
    commit(top, {"weights.bin": POINTER})
    with pytest.raises(RequestError, match=r"(?s)weights\.bin.*git lfs pull"):
        get(top)
    write_archive(tmp_path / "a.tar.gz", {"top/weights.bin": POINTER})
    reporter, warnings = Reporter(), []
    reporter.warn = warnings.append
    get(tmp_path / "a.tar.gz", reporter)
    assert ["weights.bin" in warning for warning in warnings] == [True]


def test_a_subfolder_of_a_repository_comes_without_what_git_ignores(top):
    commit(top, {".gitignore": "*.o\n"})
    for name in ("inc/stale.o", "inc/new.h", "unpacked/shipped.o"):
        (top / name).parent.mkdir(exist_ok=True)
        (top / name).touch()
    assert set(files(get(top / "inc"))) == {"a.h", "new.h"}
    assert set(files(get(top / "unpacked"))) == {"shipped.o"}
