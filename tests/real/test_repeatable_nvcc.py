"""Behind the launcher, real nvcc gives the same bytes every time."""

import os
import re
import shutil
import subprocess

import pytest

from jetwright.toolchain.setup import launcher_files

# Like TorchVision's operators, it has no external definition, and only registers itself.
REGISTERS = """
#include <cstdio>
namespace {
__global__ void kernel(int *a) { *a = NUMBER; }
struct Registers {
    Registers() { printf("%d\\n", kernel ? NUMBER : 0); }
} registers;
}
"""


class Work:
    def __init__(self, folder, cuda_bin):
        self.folder, self.nvcc = folder, cuda_bin / "nvcc"
        for name, text in launcher_files().items():
            (folder / "toolchain" / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / "toolchain" / name).write_text(text)
        (folder / "tmp").mkdir()
        (folder / "a.cu").write_text(REGISTERS)
        self.env = {"WORK": str(folder), "TMPDIR": str(folder / "tmp"), "JOBS": "1", "JETWRIGHT_LOCAL_JOBS": "1"}

    def launch(self, *arguments, cwd="."):
        argv = ["bash", self.folder / "toolchain/launch", self.nvcc, "-arch=sm_87", *arguments]
        return subprocess.run(argv, cwd=self.folder / cwd, env=os.environ | self.env, capture_output=True, text=True)

    def compile(self, *arguments, cwd=".", output="a.o"):
        done = self.launch(*arguments, self.folder / "a.cu", "-o", output, cwd=cwd)
        assert (done.returncode, done.stderr) == (0, "")
        return (self.folder / cwd / output).read_bytes()

    def run(self, *objects):
        (self.folder / "main.cpp").write_text("int main() {}")
        libraries = [f"-L{self.nvcc.parents[1]}/lib", "-lcudart_static"]
        subprocess.run(["g++", "main.cpp", *objects, *libraries], cwd=self.folder, check=True)
        return subprocess.check_output([self.folder / "a.out"], text=True).split()


@pytest.fixture
def work(tmp_path, cuda_bin):
    return Work(tmp_path / "my work", cuda_bin)


@pytest.mark.parametrize("flags", [["-c"], ["-c", "-g", "-lineinfo"], ["-dc"]])
def test_two_compiles_give_the_same_object(work, flags):
    assert work.compile(*flags, "-DNUMBER=1") == work.compile(*flags, "-DNUMBER=1")
    assert not list((work.folder / "tmp").glob("jetwright_unit_*"))


def test_a_build_tool_may_choose_a_random_folder(work):
    made = set()
    for name in ("tmp/tmpx1", "tmp/tmpy2"):
        (work.folder / name).mkdir()
        made.add(work.compile("-c", "-DNUMBER=1", f"-I{work.folder / name}", cwd=name))
    assert len(made) == 1


def test_one_file_compiled_in_two_ways_keeps_its_names_apart(work):
    for number in "12":
        (work.folder / number).mkdir()
        (work.folder / number / "number.h").write_text(f"#define NUMBER {number}")
        work.compile("-c", "-include", "number.h", cwd=number)
    assert work.run("1/a.o", "2/a.o") == ["1", "2"]


def test_two_copies_of_an_empty_object_can_be_linked(work):
    (work.folder / "a.cu").write_text("")
    work.compile("-c")
    shutil.copy(work.folder / "a.o", work.folder / "b.o")
    assert work.run("a.o", "b.o") == []


def test_the_code_is_that_of_plain_nvcc(work):
    work.compile("-c", "-DNUMBER=7", "-MD", "-MF", "a.d")
    subprocess.run([work.nvcc, "-arch=sm_87", "-c", "-DNUMBER=7", "a.cu", "-o", "b.o"], cwd=work.folder, check=True)
    argv = [work.nvcc.with_name("cuobjdump"), "-ptx"]
    ours, plain = (subprocess.check_output([*argv, work.folder / name], text=True) for name in ("a.o", "b.o"))
    assert ".entry" in ours
    assert re.sub(r"\w*_GLOBAL__N_\w+", "", ours) == re.sub(r"\w*_GLOBAL__N_\w+", "", plain)
    assert "jetwright_unit_" not in (work.folder / "a.d").read_text()  # make would stop at a file that is gone


def test_a_project_keeps_the_files_that_it_asks_for(work):
    work.compile("-c", "-DNUMBER=1", "--keep")
    assert (work.folder / "a.ptx").exists()


def test_an_error_is_reported_once(work):
    (work.folder / "a.cu").write_text("#error it is broken")
    done = work.launch("-c", "a.cu", "-o", "a.o")
    assert done.returncode != 0 and done.stderr.count("a.cu:1:2: error") == 1
    assert not list((work.folder / "tmp").glob("jetwright_unit_*"))
