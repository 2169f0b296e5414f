"""A result is made again from its lock."""

import json
import shutil
import subprocess
from pathlib import Path

PATCH = """--- a/part2.cpp
+++ b/part2.cpp
@@ -1,2 +1,3 @@
 #include <vector>
+int patched = 1;
 #include <cmath>
"""


def built(project, *command):
    (file,) = project.json(*command, "--target=local")["builds"][-1]["files"]
    return Path(file), json.loads(Path(f"{file}.json").read_text())


def test_the_lock_decides_what_is_installed_and_the_bytes_are_the_same(project):
    project.add_base()
    project.edit("configs/releases/tiny.toml", '"1.0.0"', '"1.0.0"\nneeds = { base = "1.0.0" }')
    project.edit("configs/releases/tiny.toml", "[[sources]]", '[[pins]]\nrequirements = ["six==1.15.0"]\n[[sources]]')
    project.edit("source/configure.sh", '"$GREETING"', '"$GREETING $(python -c "import six; print(six.__version__)")"')
    (project.folder / "my.patch").write_text(PATCH)
    file, manifest = built(project, "build.tiny", "--patch=my.patch", "--set=GREETING=a b")
    lock = manifest["lock"]
    (six,) = lock["requirements"]
    assert (six["version"], len(six["hashes"])) == ("1.15.0", 2)
    assert lock["packages"]["g++"] == subprocess.check_output(["dpkg-query", "-Wf${Version}", "g++"], text=True)

    # The catalog and the dependency move on, and the patch moves away.
    project.edit("configs/releases/tiny.toml", "six==1.15.0", "six")
    project.edit("base/source/base.py", "base0", "base1")
    built(project, "build.base")
    shutil.move(project.folder / "my.patch", project.folder / "moved.patch")
    assert "--file" in project.run("rebuild", f"{file}.json", status=2).stderr
    cache = sorted(project.root.glob("cache/ccache/**/*"))
    answer = project.json("rebuild", f"{file}.json", "--file=moved.patch")
    assert answer["identical"] and Path(answer["file"]).read_bytes() == file.read_bytes()
    assert answer["differences"] == {"inputs": ["the recipe's steps or requirements"], "contents": []}
    assert sorted(project.root.glob("cache/ccache/**/*")) == cache
    assert not list(project.root.glob("work/rebuild-*"))

    six["hashes"] = ["sha256:" + "0" * 64]
    Path(f"{file}.json").write_text(json.dumps(manifest))
    assert "Hash mismatch" in Path(project.json("rebuild", file, "--file=moved.patch", status=1)["log"]).read_text()


def test_it_says_what_differed(project):
    project.add_base()
    built(project, "build.base")
    project.edit("base/source/base.py", "base0", "base1")
    file, manifest = built(project, "build.base")
    assert manifest["build_tag"] == 1 and "has the same bytes" in project.run("rebuild", file).stdout

    project.edit("base/source/base.py", "base1", "base2")
    manifest["lock"]["packages"]["bash"] = "4.4"
    Path(f"{file}.json").write_text(json.dumps(manifest))
    said = project.run("rebuild", file, status=1).stdout
    assert "DIFFERS" in said and "  source: " in said and "apt bash: 4.4 then" in said and "changed: base.py" in said

    del manifest["lock"]
    Path(f"{file}.json").write_text(json.dumps(manifest))
    assert "has no lock" in project.run("rebuild", file, status=2).stderr


def test_a_branch_that_has_moved_is_built_at_its_locked_commit(project):
    source = project.add_base() / "source"
    git = ["git", "-C", source, "-c", "user.name=tests", "-c", "user.email=tests@example.org"]
    for command in (["init", "-qb", "main"], ["add", "."], ["commit", "-qm", "One"]):
        subprocess.run([*git, *command], check=True)
    file, _ = built(project, "build.base", f"--source={source.as_uri()}#main")
    project.edit("base/source/base.py", "base0", "base1")
    subprocess.run([*git, "commit", "-qam", "Two"], check=True)
    assert project.json("rebuild", file)["identical"]
