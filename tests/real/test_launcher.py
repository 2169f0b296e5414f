"""What stands between ccache and the compiler: precompiled headers and limits on memory, with this machine's g++."""

import os
import subprocess

import pytest

from jetwright.toolchain.setup import launcher_script

# Notes each call, and whether another is under way, before it is the compiler.
WATCHED = """#!/bin/bash
mkdir running 2>/dev/null || echo "$*" >>overlaps
echo "$*" >>calls
sleep "${DAWDLE:-0}"
g++ "$@"
status=$?
rmdir running 2>/dev/null
exit $status
"""


class Launcher:
    def __init__(self, folder):
        self.folder = folder
        self.env = {"TMPDIR": str(folder), "JOBS": "2", "JETWRIGHT_LOCAL_JOBS": "2", "JETWRIGHT_HEAVY_JOBS": "2"}
        self.env["JETWRIGHT_PRECOMPILED"] = "*.cpp large.h\n*.cpp small.h"
        self.write("jetwright-launch", launcher_script()).chmod(0o755)
        self.write("watched-g++", WATCHED).chmod(0o755)
        self.write("small.h", "#pragma once\n#ifndef STEP\n#define STEP 1\n#endif\ninline int step() { return STEP; }")
        self.write("large.h", '#pragma once\n#include "small.h"\nint start();\nstatic int started = start();')

    def write(self, name, text):
        (self.folder / name).write_text(text + "\n")
        return self.folder / name

    def start(self, *arguments):
        argv = ["./jetwright-launch", "./watched-g++", *arguments]
        return subprocess.Popen(argv, cwd=self.folder, env=os.environ | self.env, stderr=subprocess.PIPE, text=True)

    def flags(self, name):
        return ("-O2", f"-I{self.folder}", "-MD", "-MF", f"{name}.d", "-c", f"{name}.cpp", "-o", f"{name}.o")

    def compile(self, text):
        """The precompiled header that the third such file gets. Its object must be the plain compiler's."""
        for name in ("first", "second", "third"):
            self.write(f"{name}.cpp", f"{text}\nint answer() {{ return step(); }}")
            process = self.start(*self.flags(name))
            assert (process.communicate()[1], process.returncode) == ("", 0)
        made = (self.folder / "third.o").read_bytes()
        assert "small.h" in self.read("third.d") and "precompiled-" not in self.read("third.d")
        subprocess.run(["g++", *self.flags("third")], cwd=self.folder, check=True)
        assert (self.folder / "third.o").read_bytes() == made
        words = self.read("calls").splitlines()[-1].split()
        return self.read(words[1]).strip() if words[0] == "-include" else None

    def read(self, name):
        return (self.folder / name).read_text()


@pytest.fixture
def launcher(tmp_path):
    return Launcher(tmp_path)


@pytest.mark.parametrize(
    ("text", "precompiled"),
    [
        ("#include <large.h>", "#include <large.h>"),
        ("#include <small.h>", "#include <small.h>"),
        ("#define STEP 2\n#include <small.h>", None),
        ("#include <small.h>\n#define LATER", "#include <small.h>"),
        ("#define CHECKED\n#include <small.h>", "#include <small.h>"),
    ],
)
def test_a_header_is_precompiled_only_where_the_code_stays_the_same(launcher, text, precompiled):
    launcher.env["JETWRIGHT_HARMLESS_MACROS"] = "OTHER CHECKED"
    assert launcher.compile(text) == precompiled


def test_a_recipes_rule_gives_the_same_object_before_and_after_its_header_is_precompiled(launcher):
    """Otherwise two builds, or a build and its shards, would give different wheels."""
    launcher.write("other.h", "int other();\nstatic int first = other();")
    launcher.write("a.cpp", "#include <other.h>\n#include <large.h>")
    objects, precompiled = set(), []
    for _ in range(3):
        assert launcher.start(*launcher.flags("a")).communicate()[1] == ""
        objects.add((launcher.folder / "a.o").read_bytes())
        precompiled.append(any(launcher.folder.glob("*.gch")))
        assert "large.h" in launcher.read("a.d") and "precompiled-" not in launcher.read("a.d")
    assert len(objects) == 1 and precompiled == [False, True, True]


def test_a_file_that_fails_with_a_precompiled_header_is_compiled_without(launcher):
    launcher.write("first.h", "#define STEP 3")
    launcher.write("small.h", "#pragma once\n#ifndef STEP\n#define STEP 1\nint step(int);\n#else\nint step();\n#endif")
    assert launcher.compile("#include <first.h>\n#include <small.h>") is None
    assert "-include" in launcher.read("calls")


@pytest.mark.parametrize(("limit", "overlap"), [("1", False), ("2", True)])
def test_heavy_files_and_links_take_turns_where_memory_is_short(launcher, limit, overlap):
    launcher.env |= {"JETWRIGHT_HEAVY": "*/heavy.cpp", "JETWRIGHT_HEAVY_JOBS": limit, "DAWDLE": "3"}
    launcher.env["JETWRIGHT_PRECOMPILED"] = ""
    launcher.write("heavy.cpp", "int heavy;")
    both = [launcher.start(*launcher.flags("heavy")), launcher.start("-shared", "-xc++", "/dev/null", "-o", "a.so")]
    assert [(process.communicate()[1], process.returncode) for process in both] == [("", 0)] * 2
    assert (launcher.folder / "overlaps").exists() == overlap


@pytest.mark.parametrize(("status", "compiled_here"), [(0, False), (1, True)])
def test_what_a_helper_does_not_compile_is_compiled_here(tmp_path, status, compiled_here):
    launcher = Launcher(tmp_path)
    launcher.write("distcc", f'#!/bin/sh\necho "$*" >sent\nexit {status}').chmod(0o755)
    launcher.env |= {"DISTCC_HOSTS": "helper", "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    launcher.write("a.cpp", "int a;")
    process = launcher.start("-MMD", "-c", "a.cpp")
    assert (process.communicate()[1], process.returncode) == ("", 0)
    assert (tmp_path / "sent").read_text() == "./watched-g++ -MD -c a.cpp\n"
    assert (tmp_path / "a.o").exists() == compiled_here
