"""Labels and build tags, as the audit and a real installer see them."""

import subprocess
import sys
import zipfile

import pytest
from uv import find_uv_bin

from jetwright.store.rename import with_label, with_tag
from tests.unit.audit.making import wheel

DESCRIPTION = "\nVersion: of the description\n"


@pytest.mark.parametrize("version", ["1.0", "1.0+cu121"])
def test_an_installer_takes_the_labelled_wheel_with_the_highest_tag(version, tmp_path, expect):
    def labelled(text):
        files = {"demo.py": text, f"demo-{version}.data/scripts/run": b"#!python\n", "demo/a-1.data/b": b""}
        return with_label(
            wheel(tmp_path, files, version=version, tag="py3-none-any", metadata=DESCRIPTION), "1.0", "jp.sm53"
        )

    new = with_tag(labelled(b"new"), "jp.sm53", 2)
    old = labelled(b"old")
    assert {path.name for path in tmp_path.iterdir()} == {f"demo-1.0+jp.sm53{t}-py3-none-any.whl" for t in ("", "-2")}
    for path in (old, new):
        expect(None, path)
    assert zipfile.ZipFile(new).read("demo-1.0+jp.sm53.dist-info/WHEEL").endswith(b"\nBuild: 2\n")
    assert zipfile.ZipFile(new).read("demo-1.0+jp.sm53.dist-info/METADATA").endswith(DESCRIPTION.encode())
    install = [find_uv_bin(), "pip", "install", "-q", "--no-cache", "--no-index", f"--python={sys.executable}"]
    subprocess.run([*install, f"--find-links={tmp_path}", f"--target={tmp_path}/site", "demo==1.0+jp.sm53"], check=True)
    assert (tmp_path / "site/demo.py").read_bytes() == b"new"
    assert (tmp_path / "site/bin/run").exists() and (tmp_path / "site/demo/a-1.data/b").exists()


@pytest.mark.parametrize(
    ("name", "labelled"),
    [
        ("lib-1.0+jp-linux_aarch64", "lib-1.0+jp{}-linux_aarch64"),
        ("lib-1.0-linux", "lib-1.0+jp{}-linux"),
        ("lib-11.0", "lib-11.0-1.0+jp{}"),
        ("lib", "lib-1.0+jp{}"),
    ],
)
def test_an_archive_has_them_in_its_name(name, labelled, tmp_path):
    (tmp_path / f"{name}.tar.gz").touch()
    file = with_label(tmp_path / f"{name}.tar.gz", "1.0", "jp")
    assert [file.name, with_tag(file, "jp", 3).name] == [labelled.format(tag) + ".tar.gz" for tag in ("", "-3")]
