"""Rehearsals of the tiny extension, with real compilers on this machine."""

import os
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest

from jetwright.toolchain import rehearsal
from jetwright.toolchain.rehearsal import EMPTY_MARK
from tests.project import wait_for

BUILD = ("build.tiny", "--target=local")
RECIPE = "recipes/tiny/recipe.py"


@pytest.fixture(autouse=True)
def _nothing_rehearsed_yet(project, tmp_path):
    project.env["JETWRIGHT_HOME"] = str(tmp_path / "home")


def make_long(project):
    project.edit(RECIPE, "disk_mb=20,", "disk_mb=20, compile_minutes=100_000,")


def empty_objects(folder):
    """The files below `folder` that hold one."""

    def holds(path):
        if path.suffix == ".whl":
            return EMPTY_MARK.encode() in zipfile.ZipFile(path).read("tiny.so")
        return path.suffix in (".o", ".so") and EMPTY_MARK.encode() in path.read_bytes()

    return [path for path in folder.rglob("*") if path.is_file() and holds(path)]


def test_it_reports_and_leaves_nothing_for_a_build_to_find(project):
    (outcome,) = project.json(*BUILD, "--rehearse")["builds"]
    report = outcome["rehearsal"]
    assert (outcome["state"], outcome["files"]) == ("rehearsed", [])
    assert {sample["file"] for sample in report["samples"]} == {"module.cpp", "part1.cpp", "part2.cpp"}
    assert report["estimate_seconds"] > 0 and "works correctly" in report["not_proved"][-1]
    assert not empty_objects(project.folder.parent)
    assert not list(project.folder.glob("dist*")) and not list(project.root.glob("cache/ccache/*"))

    assert project.json(*BUILD)["builds"][0]["state"] == "built"
    assert project.misses() == 3
    assert not empty_objects(project.folder.parent)


def test_a_missing_requirement_for_packing_is_named_and_the_build_never_begins(project):
    make_long(project)
    project.edit("source/pack.py", "import base64\n", "import base64\nimport tomli_w\n")
    failure = project.json(*BUILD, status=1)
    assert (failure["stage"], failure["step"]) == ("rehearsal", "wheel")
    assert "module-missing" in failure["error"] and "tomli_w" in failure["error"] and "--no-rehearse" in failure["fix"]
    (folder,) = project.root.glob("work/*")
    assert folder.name.startswith("rehearsal-") and len(empty_objects(folder / "src")) == 4

    project.edit(RECIPE, "disk_mb=20,", 'disk_mb=20, requirements=("tomli-w",),')
    (outcome,) = project.json(*BUILD)["builds"]
    assert outcome["state"] == "built" and outcome["rehearsal"]["proved"]
    assert project.misses() == 3
    assert not empty_objects(project.folder.parent)


def test_a_library_that_the_runtime_lacks_is_named_and_the_wheel_passes_no_audit(project):
    (project.folder / "recipes/tiny/audit.toml").write_text('[opens]\nalways = ["libnowhere.so.3"]\n')
    failure = project.json(*BUILD, "--rehearse", status=1)
    assert "libnowhere.so.3, needed by tiny-1.0.0" in failure["error"]
    assert not list(project.folder.glob("dist*"))
    (wheel,) = project.root.glob("work/rehearsal-*/out/*.whl")
    assert "It comes from a rehearsal" in project.run("audit", wheel, "--platform=debian-12", status=1).stdout


def test_a_sample_that_does_not_compile_is_named(project):
    (project.source / "part2.cpp").write_text("#include <no_such_header.h>\n")
    failure = project.json(*BUILD, "--rehearse", status=1)
    assert failure["step"] == "rehearsal-samples" and "no_such_header.h" in failure["error"]


def test_a_long_build_is_rehearsed_once_for_each_plan_unless_it_is_proved_or_told_not_to(project):
    def rehearses(*flags):
        for folder in (project.root / "work", project.folder / "dist/times"):  # A record would show that it is short.
            shutil.rmtree(folder, ignore_errors=True)
        return project.json(*BUILD, "--fresh", *flags)["builds"][0]["rehearsal"] is not None

    assert not rehearses()
    make_long(project)
    assert [rehearses("--no-rehearse"), rehearses(), rehearses()] == [False, True, False]
    assert rehearses("--set=GREETING=other")
    project.edit(
        "configs/releases/tiny.toml",
        "[[sources]]",
        '[[evidence]]\nwhen = {}\nlevel = "built"\nnote = "Proved."\n\n[[sources]]',
    )
    assert not rehearses("--set=GREETING=proved")


def test_attach_finishes_a_detached_one(project):
    (started,) = project.json(*BUILD, "--rehearse", "--detach")["builds"]
    assert started["state"] == "detached"
    wait_for(lambda: project.json("status", "--target=local")["folders"][0]["state"] == "done", "its end")
    assert project.json("attach", "--target=local", f"--name={started['folder']}")["builds"][0]["state"] == "rehearsed"


def test_what_cannot_be_rehearsed_is_refused(project):
    assert "--trial cannot be used together" in project.run(*BUILD, "--rehearse", "--trial", status=2).stderr
    assert "--no-rehearse cannot" in project.run(*BUILD, "--rehearse", "--no-rehearse", status=2).stderr
    project.edit(RECIPE, 'own_files=("/src/*.cpp",),', "")
    assert "has no own_files" in project.run(*BUILD, "--rehearse", status=2).stderr


def rehearsed(folder, script):
    """Runs a shell script with the rehearsal's ccache and ld. The project's own files start with "own"."""
    env = {"WORK": str(folder), "JETWRIGHT_OWN_FILES": "/own*", "JETWRIGHT_EMPTY_MARK": EMPTY_MARK}
    env["PATH"] = f"{folder}:{os.environ['PATH']}"
    Path(shutil.copy(Path(rehearsal.__file__).with_name("rehearse.sh"), folder / "ccache")).chmod(0o755)
    (folder / "ld").symlink_to("ccache")
    return subprocess.run(["bash", "-ec", script], cwd=folder, env=os.environ | env, capture_output=True, text=True)


@pytest.mark.parametrize("linker", ["ccache g++", "ccache clang++", "/usr/bin/g++"])
def test_a_link_keeps_its_libraries_and_the_empty_objects_of_its_archives(tmp_path, linker):
    """OpenCV links its modules from archives. CMake links CUDA code with the compiler's full path."""
    script = f"""for name in own1 own2; do ccache g++ -Wall -Werror -fPIC -c $name.cpp; done
        ar rc libown.a own1.o own2.o && {linker} -shared -Wl,--gc-sections,--as-needed libown.a -lopenblas -o own.so"""
    rehearsed(tmp_path, script).check_returncode()
    linked = (tmp_path / "own.so").read_bytes()
    assert EMPTY_MARK.encode() in linked and b"libopenblas.so.0" in linked


@pytest.mark.parametrize("linker", ["ccache g++", "ccache clang++", "/usr/bin/g++"])
@pytest.mark.parametrize(("base", "fits"), [("NEW", True), ("OLD", False), ("OLD -Wl,--allow-shlib-undefined", True)])
def test_a_program_is_refused_if_its_libraries_do_not_fit_each_other(tmp_path, linker, base, fits):
    """As with torch_shm_manager, whose libprotobuf needed a newer libstdc++ than the compiler offered."""
    script = f"""for version in OLD NEW; do
            mkdir $version && echo "$version {{ global: *; }};" >versions
            echo "void for_$version() {{}}" | gcc -xc - -shared -Wl,-soname=libbase.so,--version-script=versions \\
                -o $version/libbase.so
        done
        echo 'void for_NEW(), own(); void use() {{ for_NEW(); own(); }}' | gcc -xc - -shared -LNEW -lbase -o libuser.so
        ccache g++ -c own.cpp && {linker} own.o -L. -luser -lbase -L{base} -o program"""
    done = rehearsed(tmp_path, script)
    assert (done.returncode == 0, "for_NEW@NEW" in done.stderr) == (fits, not fits), done.stderr
