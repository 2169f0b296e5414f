"""Cached bytecode, as the real Python then uses it."""

import subprocess
import sys

import pytest

from jetwright.plan.on_target import bytecode


def install(site, value):
    """As an installer leaves a package. The hash in RECORD stands for the file's contents."""
    for name, text in {"demo/__init__.py": f"value = {value}", "demo/old.py": "print 1", "demo/tests/a.py": ""}.items():
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        (site / name).write_text(text)
    (site / "demo-1.dist-info").mkdir()
    (site / "demo-1.dist-info/RECORD").write_text(f"demo/__init__.py,{value},9\ndemo/old.py,,\ndemo/tests/a.py,,\n")
    subprocess.run([sys.executable, bytecode.__file__, site, site.parent / "cache", "1"], check=True)
    return site


def imported(site):
    """The value, and whether it came from bytecode."""
    code = "import demo; print(demo.value)"
    done = subprocess.run([sys.executable, "-SBvc", code], cwd=site, capture_output=True, text=True, check=True)
    return int(done.stdout), f"code object from '{site}/demo/__pycache__" in done.stderr


def test_another_copy_gets_it_from_the_cache_and_an_edit_is_noticed(tmp_path):
    assert imported(install(tmp_path / "first", 1)) == (1, True)
    (archive,) = tmp_path.glob("cache/*")
    made = archive.stat().st_mtime_ns
    second = install(tmp_path / "second", 1)
    assert imported(second) == (1, True) and archive.stat().st_mtime_ns == made
    assert len(list(second.rglob("*.pyc"))) == 1

    (second / "demo/__init__.py").write_text("value = 3")
    assert imported(second) == (3, False)
    assert imported(install(tmp_path / "another build", 2)) == (2, True)


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data.replace(b"value", b"other")])
def test_a_damaged_cache_is_made_again(tmp_path, damage):
    install(tmp_path / "first", 1)
    (archive,) = tmp_path.glob("cache/*")
    archive.write_bytes(damage(archive.read_bytes()))
    assert imported(install(tmp_path / "second", 1)) == (1, True)
