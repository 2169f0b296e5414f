"""A build records what each file cost, and the next plan uses the record."""

import json

BUILD = ("build.tiny", "--target=local", "--set=BALLAST=60")


def test_a_whole_build_is_recorded_and_one_from_the_cache_is_not(project):
    assert project.json(*BUILD, "--plan")["plan"]["minutes"] is None
    project.run(*BUILD)
    (path,) = project.folder.glob("dist/times/tiny/*.json")
    record = json.loads(path.read_text())
    assert list(record["seconds"]) == ["module.cpp", "part1.cpp", "part2.cpp"]
    small, _, large = sorted(record["memory_mb"].values())
    assert small > 10 and large > small + 40
    assert record["whole"]["disk_mb"] > 0 and record["whole"]["kind"]["version"] == "1.0.0"

    (item,) = project.json(*BUILD, "--fresh", "--plan")["plan"]["builds"]
    assert item["recorded"] and item["minutes"] >= 1
    project.run(*BUILD, "--fresh")
    assert project.misses() == 0 and json.loads(path.read_text()) == record
    project.run(*BUILD, "--set=GREETING=another")
    assert 0 < project.misses() < 3 and json.loads(path.read_text()) == record


def test_a_trial_is_scaled_by_the_record_both_in_its_file_and_in_the_answer(project):
    trial = {"samples": [{"file": "module.cpp", "language": "cxx", "seconds": 900}], "files": {"cxx": 3}}
    (project.source / "trial.json").write_text(json.dumps(trial | {"estimate_seconds": 1}))
    project.edit("recipes/tiny/recipe.py", "python pack.py", 'cp trial.json "$WORK" && python pack.py')
    project.run(*BUILD)
    (build,) = project.json(*BUILD, "--trial")["builds"]
    assert build["trial"]["estimate_seconds"] > 450
    assert json.loads((project.work / "trial.json").read_text()) == build["trial"]


def test_the_disk_of_an_attempt_that_failed_counts(project):
    """Its temporary files, such as a recipe's precompiled headers, are gone when the build resumes."""
    once = '[ -e once ] || { touch once; head -c 90M /dev/urandom >"$TMPDIR/large"; exit 1; }'
    project.edit("recipes/tiny/recipe.py", 'ninja -j "$JOBS"', f'ninja -j "$JOBS"; {once}')
    project.run(*BUILD, status=1)
    project.run(*BUILD)
    (path,) = project.folder.glob("dist/times/tiny/*.json")
    assert json.loads(path.read_text())["whole"]["disk_mb"] > 90


def test_a_cmake_check_among_the_projects_files_does_not_keep_it_from_being_recorded(project):
    """OpenCV has such checks in cmake/checks/."""
    (project.source / "check.cpp").write_text("int main() {}\n")
    check = "try_compile(WORKS ${CMAKE_BINARY_DIR} ${CMAKE_SOURCE_DIR}/check.cpp)"
    (project.source / "CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 3.10)\nproject(tiny CXX)\n{check}\n"
    )
    project.edit("recipes/tiny/recipe.py", "bash configure.sh", "cmake -S . -B probes && bash configure.sh")
    project.run(*BUILD)
    (path,) = project.folder.glob("dist/times/tiny/*.json")
    assert list(json.loads(path.read_text())["seconds"]) == ["check.cpp", "module.cpp", "part1.cpp", "part2.cpp"]


def test_the_test_programs_of_cmake_do_not_keep_a_small_build_from_being_recorded(project):
    (project.source / "CMakeLists.txt").write_text("cmake_minimum_required(VERSION 3.10)\nproject(tiny C CXX)\n")
    project.edit("recipes/tiny/recipe.py", "bash configure.sh", "cmake -S . -B probes && bash configure.sh")
    project.run(*BUILD)
    assert "CompilerABI" in (project.work / "logs/ccache.log").read_text()
    (path,) = project.folder.glob("dist/times/tiny/*.json")
    assert list(json.loads(path.read_text())["seconds"]) == ["module.cpp", "part1.cpp", "part2.cpp"]
