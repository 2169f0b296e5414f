"""Job counts, heavy files and estimates, from records of earlier builds."""

from dataclasses import replace
from fnmatch import fnmatchcase

import pytest

from jetwright.catalog.times import Times, Whole, write_record
from jetwright.pipeline.budget import budget
from jetwright.pipeline.options import Options
from jetwright.plan.plan import make_plan
from jetwright.run.costs import kind_of
from jetwright.targets.base import System
from tests.building import CATALOG, PC, builds

PLAN = make_plan(builds("torch", "jetpack-4.6", "nano")[0])
SMALL = {f"aten/src/small{number}.cpp": 600 for number in range(38)}
BOARD = replace(PC, container=False, board=CATALOG.boards["nano"], cores=6, memory_mb=3900)
PEAKS = SMALL | {"aten/src/cuda/large.cu": 4000, "../build/my [own] file.cpp": 1000}


def record(out, name="one", slowness=1, **other):
    whole = Whole(
        kind=kind_of(PLAN).model_copy(update=other), slowness=slowness, other_seconds=600 * slowness, disk_mb=7000
    )
    seconds = dict.fromkeys(PEAKS, 180 if slowness == 1 else 1800)
    write_record(out, "torch", name, Times(whole=whole, seconds=seconds, memory_mb=PEAKS, precompiled=list(SMALL)[1:]))


def expected(out, jobs=None, facts=PC):
    return budget(PLAN, CATALOG, Options(out, jobs=jobs), facts, System(""))


def heavy(found):
    return [name for name in PEAKS if any(fnmatchcase(f"/work/{name}", pattern) for pattern in found.heavy)]


def test_without_a_record_the_recipe_decides(tmp_path):
    found, work = expected(tmp_path, 2, BOARD), PLAN.work
    assert (found.job_memory_mb, found.disk_mb, found.record) == (work.job_memory_mb, work.disk_mb, None)
    assert set(work.heavy) <= set(found.heavy) and found.minutes == work.compile_minutes * 1.5
    assert found.from_samples([{"file": "aten/src/small0.cpp", "seconds": 1}]) is None


def test_most_files_decide_the_job_count_and_the_largest_take_turns(tmp_path):
    record(tmp_path)
    found = expected(tmp_path, facts=BOARD)
    assert (found.jobs, found.heavy_jobs(1500), found.disk_mb) == (4, 1, 7000)
    assert expected(tmp_path, facts=replace(PC, memory_mb=15000)).heavy_jobs(1500) == 2
    assert heavy(found) == list(PEAKS)[-2:] and not any(" " in pattern for pattern in found.heavy)
    assert (expected(tmp_path, 2).minutes, found.minutes) == (70, 120)


@pytest.mark.parametrize("other", [{"version": "1.9.0"}, {"gpus": 3}, {"features": []}, {"compiler": "other"}])
def test_another_kind_of_build_gives_only_its_large_files(tmp_path, other):
    record(tmp_path, **other)
    found = expected(tmp_path)
    assert (found.record, found.job_memory_mb) == (None, PLAN.work.job_memory_mb)
    assert heavy(found) == ["aten/src/cuda/large.cu"] and set(PLAN.work.heavy) < set(found.heavy)


def test_a_board_uses_a_boards_record(tmp_path):
    record(tmp_path, "board", slowness=3)
    record(tmp_path, "pc")
    assert expected(tmp_path, 4, BOARD).minutes == 330
    assert expected(tmp_path, 4).minutes == 40


def test_a_trial_scales_the_record_by_the_files_that_had_no_precompiled_header(tmp_path):
    record(tmp_path)
    taken = {"aten/src/small0.cpp": 300, "temp/aten/src/cuda/large.o": 420, "aten/src/small1.cpp": 9000, "new.cpp": 1}
    samples = [{"file": name, "seconds": seconds} for name, seconds in taken.items()]
    assert expected(tmp_path, 2).from_samples(samples) == 2 * 70 * 60
    assert expected(tmp_path, 2, BOARD).from_samples(samples) == 2 * 70 * 60
    assert expected(tmp_path, 2).from_samples(samples[2:]) is None


def test_torch_for_an_orin_has_a_shipped_record(tmp_path):
    plan = make_plan(builds("torch", "jetpack-6.2", "orin-nano", version="2.6.0")[0])
    found = budget(plan, CATALOG, Options(tmp_path, jobs=2), PC, System(""))
    assert found.record and found.minutes == pytest.approx(179, rel=0.05)
    assert found.minutes == pytest.approx(plan.work.compile_minutes / 2, rel=0.3)
    assert "*/aten/src/ATen/native/cuda/Indexing.cu" in found.heavy
