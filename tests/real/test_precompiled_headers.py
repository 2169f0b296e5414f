"""The launcher chooses headers to precompile from what files include, with this machine's g++ and clang++."""

import os
import subprocess
import sys
import time

import pytest

from jetwright.toolchain.setup import launcher_files

# Large enough to be worth precompiling, and quick to read.
BULK = "".join(f"extern const char {'long_name_' * 100}{number}[];\n" for number in range(2100))
LARGE = f"#pragma once\n#ifndef STEP\n#define STEP 1\n#endif\ninline int step() {{ return STEP; }}\n{BULK}"
USE = "\nint answer() { return step(); }\n"


class Tree:
    def __init__(self, folder, compiler):
        self.folder, self.compiler, self.count = folder, compiler, 0
        for name, text in launcher_files().items():
            self.write(f"toolchain/{name}", text)
        self.write(f"bin/{compiler}", f'#!/bin/sh\necho "$*" >>calls\nexec {compiler} "$@"\n').chmod(0o755)
        self.write("include/large.h", LARGE)
        (folder / "tmp").mkdir()
        self.env = {"WORK": str(folder), "TMPDIR": str(folder / "tmp"), "NATIVE_PYTHON": sys.executable, "JOBS": "1"}
        self.env |= {"JETWRIGHT_LOCAL_JOBS": "1", "JETWRIGHT_HEAVY_JOBS": "1", "JETWRIGHT_PRECOMPILED_COUNT": "2"}

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)
        return self.folder / name

    def run(self, *argv):
        done = subprocess.run(argv, cwd=self.folder, env=os.environ | self.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    def compile(self, text, *more):
        """The headers that were precompiled for this file. Its object and dependencies must be the plain compiler's."""
        self.count += 1
        source = self.write(f"file{self.count}.cpp", text + USE).name
        flags = ["-O2", f"-I{self.folder}/include", *more, "-MD", "-MF", "a.d", "-c", source, "-o", "a.o"]
        self.run("bash", "toolchain/launch", f"bin/{self.compiler}", *flags)
        code, needed = self.results()
        self.run(self.compiler, *flags)
        assert (code, needed) == self.results()
        call = [line for line in (self.folder / "calls").read_text().splitlines() if line.endswith(" a.o")][-1]
        if not call.startswith("-include"):
            return None
        header = next((self.folder / "tmp").glob(call.partition("/tmp/precompiled-")[2][:16].join("**") + ".hpp"))
        return header.read_text().replace("#include ", "").replace(f"{self.folder}/", "").split()

    def third(self, text):
        return [self.compile(text) for _ in range(3)][-1]

    def results(self):
        listed = (self.folder / "a.d").read_text().replace("\\\n", " ").replace("\\ ", "\0").split()[1:]
        return (self.folder / "a.o").read_bytes(), {
            (self.folder / name.replace("\0", " ")).resolve() for name in listed
        }

    def made(self):
        return list((self.folder / "tmp").glob("*.?ch"))


@pytest.fixture(params=["g++", "clang++"])
def tree(request, tmp_path):
    return Tree(tmp_path / "my work", request.param)


def test_files_share_the_header_that_their_own_headers_start_with(tree):
    tree.write("own.h", "#ifndef OWN\n#define OWN\n// A comment.\n#include <large.h>\nint own();\n#endif\n")
    assert tree.compile("#include <large.h>\n#include <vector>") is None  # One file would gain nothing.
    assert tree.compile('#include "own.h"') == ["<large.h>"]
    assert tree.compile("#define UNUSED\n#ifdef UNUSED\n#include <large.h>\n#endif") == ["<large.h>"]
    assert len(tree.made()) == 1


def test_an_idle_job_makes_the_header_while_the_first_file_compiles(tree):
    tree.env |= {"JOBS": "2", "JETWRIGHT_LOCAL_JOBS": "2", "JETWRIGHT_PRECOMPILED_COUNT": "3"}
    tree.compile("int nothing_large(); int step();")  # It has ended, so it takes no job.
    assert tree.compile("#include <large.h>") is None
    for _ in range(600):
        if not tree.made():
            time.sleep(0.1)
    assert len(tree.made()) == 1
    assert tree.compile("#include <large.h>") == ["<large.h>"]


@pytest.mark.parametrize("tree", ["g++"], indirect=True)
def test_nothing_is_made_ahead_while_all_jobs_are_busy(tree):
    tree.env |= {"JOBS": "2", "JETWRIGHT_LOCAL_JOBS": "2", "JETWRIGHT_PRECOMPILED_COUNT": "3"}
    argv = ["bash", "toolchain/launch", "bash", "-c", "echo begun; read -r _"]  # a compile that lasts until it is told
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(argv, cwd=tree.folder, env=os.environ | tree.env, **pipes) as other:
        assert other.stdout.readline() == b"begun\n"
        tree.compile("#include <large.h>")
    assert not list(tree.folder.glob("tmp/*.begun"))


@pytest.mark.parametrize("tree", ["clang++"], indirect=True)
def test_clang_precompiles_for_the_first_file_while_there_is_room(tree):
    tree.env["JETWRIGHT_PRECOMPILED_COUNT"] = "4"
    assert [tree.compile("#include <large.h>", f"-DSTEP={step}") for step in "123"] == [["<large.h>"]] * 2 + [None]


def test_nothing_is_made_ahead_without_memory_to_spare(tree):
    tree.env |= {"JOBS": "2", "JETWRIGHT_LOCAL_JOBS": "2"}
    tree.compile("#include <large.h>")
    assert not list(tree.folder.glob("tmp/*.begun"))


def test_a_build_that_lists_no_dependencies_uses_the_header_too(tree):
    """setuptools is one, unless torch gives the files to ninja."""
    tree.third("#include <large.h>")
    tree.env["JETWRIGHT_MEASURE"] = "1"
    costs = tree.write("logs/costs.log", "")
    flags = ["-O2", f"-I{tree.folder}/include", "-c", "file3.cpp", "-o", "a.o"]
    tree.run("bash", "toolchain/launch", f"bin/{tree.compiler}", *flags)
    assert (tree.folder / "calls").read_text().splitlines()[-1].startswith("-include")
    assert costs.read_text().split()[-2] == "1"


def test_an_own_header_is_searched_however_many_includes_it_has(tree):
    """TorchVision's image.h only lists the headers of all its decoders."""
    for number in range(12):
        tree.write(f"part{number}.h", f"#pragma once\n#include <large.h>\nint part{number}();\n")
    tree.write("all.h", "#pragma once\n" + "".join(f'#include "part{number}.h"\n' for number in range(12)))
    tree.third("#include <large.h>")
    assert tree.compile('#include "all.h"') == ["<large.h>"]


def test_headers_above_the_large_one_keep_their_place(tree):
    tree.write("own/first.h", "#pragma once\n#include <stddef.h>\n#define STEP 2\n")
    assert tree.third('#include "own/first.h"\n#include <large.h>') == ['"own/first.h"', "<large.h>"]


@pytest.mark.parametrize(
    "above",
    [
        "#define STEP 2",
        "int start(); static int first = start();",
        "#pragma pack(1)",
        "#ifdef STEP\n#define answer another_answer\n#endif",  # would be true after a precompiled large.h
        '#include "unguarded.h"',
    ],
)
def test_nothing_is_precompiled_where_it_could_change_the_code(tree, above):
    tree.write("unguarded.h", "int start();\nnamespace { struct { int once = start(); } first; }\n")
    assert tree.third("#include <large.h>") == ["<large.h>"]
    assert tree.third(f"{above}\n#include <large.h>") is None


def test_a_header_that_changes_during_the_build_is_read_again(tree):
    tree.third("#include <large.h>")
    tree.write("include/large.h", LARGE.replace("STEP 1", "STEP 7"))
    assert tree.compile("#include <large.h>") is None


def test_the_modules_of_a_torch_extension_share_a_header_unless_it_uses_their_name(tree):
    def second_module():
        return [tree.compile("#include <large.h>", f"-DTORCH_EXTENSION_NAME={name}") for name in "12"][-1]

    assert second_module() == ["<large.h>"]
    tree.write("include/large.h", LARGE.replace("STEP 1", "STEP 1\nint name = TORCH_EXTENSION_NAME;"))
    assert (second_module(), second_module()) == (None, None)


def test_the_header_that_was_not_used_for_longest_makes_room(tree):
    def used(step):
        return tree.compile("#include <large.h>", f"-DSTEP={step}") is not None

    assert [used(step) for step in (1, 1, 2, 2, 1, 3, 3, 1, 2)] == [0, 1, 0, 1, 1, 0, 1, 1, 0]
    assert len(tree.made()) == 2
    tree.env["JETWRIGHT_PRECOMPILED_COUNT"] = "0"
    assert not used(1)
