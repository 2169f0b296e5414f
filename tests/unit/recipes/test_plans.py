"""What the shipped recipes plan."""

import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from jetwright.errors import RequestError
from jetwright.plan.build import Facts, Request
from jetwright.plan.matching import Matcher
from jetwright.plan.place import Place, Refusal, choose_python, known_pythons
from jetwright.plan.plan import make_plan
from jetwright.plan.resolve import resolve
from jetwright.run.resources import job_count
from jetwright.toolchain.setup import with_toolchain
from tests.building import CATALOG, builds


def planned(*args, **flags):
    return make_plan(builds(*args, **flags)[-1])


def steps(plan):
    return {step.name: step for step in plan.work.steps}


def on_board(projects, board, platform, memory_mb, **flags):
    found = {"platform": CATALOG.platform(platform), "board": CATALOG.board(board)}
    facts = Facts("board", "aarch64", container=False, cores=found["board"].cores, memory_mb=memory_mb, **found)
    plans = [make_plan(build) for build in resolve(Request(projects, **flags), CATALOG, facts)]
    return plans, job_count(facts, plans[0].work.job_memory_mb)


def differences(platform):
    """Point releases of JetPack that have the same libraries get the same scripts."""
    libraries = [each and each.version for each in (platform.cuda, platform.cudnn, platform.tensorrt)]
    return platform.base_image, platform.compilers[0].cc, *platform.boards, *libraries


def every_build():
    """Every release on every platform, with each Python, with and without its options."""
    for platform in {differences(each): each for each in CATALOG.platforms.values()}.values():
        place = Place(platform, tuple(map(CATALOG.board, platform.boards)))
        for python in known_pythons(CATALOG, platform):
            matcher = Matcher(Request(()), CATALOG, place, choose_python(CATALOG, platform, python))
            for project in CATALOG.projects.values():
                for release in project.releases:
                    try:
                        build = matcher.starting_from(project, release)[-1]
                    except Refusal:
                        continue
                    yield build
                    if project.options:
                        yield replace(build, options=frozenset(project.options), sources=build.sources[-1:])


def test_every_plan_passes_shellcheck(tmp_path):
    scripts, projects, arrays = set(), set(), {}
    for build in every_build():
        projects.add(build.project.name)
        for trial in (False, True):
            try:
                plan = make_plan(replace(build, trial=trial))
            except RequestError as error:
                assert trial and "--trial" in error.fix
                continue
            for step in plan.steps if scripts else with_toolchain(plan):
                # Hundreds of scripts differ only in the arrays at their top, so those are checked together.
                head, body = re.fullmatch(r"(?s)((?:\w+=\([^\n]*\)\n)*)(.*)", step.script).groups()
                arrays.setdefault(body, set()).add(head)
                scripts.update(text for name, text in step.files.items() if name.endswith(".sh") or text[:2] == "#!")
    assert projects == set(CATALOG.projects)
    scripts.update("".join([*heads, body]) for body, heads in arrays.items())
    for number, script in enumerate(scripts):
        (tmp_path / f"{number}.sh").write_text(script)
    shellcheck = [Path(sys.executable).with_name("shellcheck"), "--shell=bash", "--extended-analysis=false"]
    result = subprocess.run([*shellcheck, *tmp_path.iterdir()], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[:4000]


def test_the_container_build_of_torch_1_10():
    plan = planned("torch", "jetpack-4.6", python="3.9", version="1.10.0")
    env = steps(plan)["configure"].env
    off = "BUILD_CAFFE2_OPS BUILD_TEST USE_FBGEMM USE_FAKELOWP USE_MKLDNN USE_NNPACK USE_XNNPACK USE_QNNPACK"
    off += " USE_PYTORCH_QNNPACK USE_NCCL USE_SYSTEM_NCCL USE_OPENCV USE_DISTRIBUTED"
    assert {env[name] for name in off.split()} == {"0"}
    assert env["USE_CUDA"] == env["USE_CUDNN"] == env["_GLIBCXX_USE_CXX11_ABI"] == "1"
    assert env["TORCH_CUDA_ARCH_LIST"] == "5.3;6.2;7.2"
    assert env["LIBRARY_PATH"].endswith("/lib64/stubs")
    assert {"libcudnn8-dev", "libopenblas-dev", "clang-8", "libomp-8-dev"} <= set(plan.packages)


def test_the_nano_build_of_torch_1_11():
    (torch, _), jobs = on_board(("torch", "vision"), "nano", "jetpack-4.6", 3956, pythons=("3.8",), version="1.11.0")
    assert jobs == 2
    assert torch.work.switches["TORCH_CUDA_ARCH_LIST"] == "5.3"
    assert {"threads-per-block", "kernel-threads"} <= {edit.name for edit in torch.build.edits}


def test_torch_1_7_with_magma():
    plan = planned("torch", "jetpack-4.4", "xavier-nx", "3.6", version="1.7.1", options={"magma": True})
    edits = {edit.name for edit in plan.build.edits}
    assert "neon-guard" in edits
    assert "kernel-threads" not in edits
    assert "magma" in plan.work.features
    assert "Compiling with MAGMA" in steps(plan)["gate"].script


def test_the_xavier_build_of_paddle_2_0():
    (plan,), jobs = on_board(("paddle",), "xavier-nx", "jetpack-4.5", 7765, pythons=("3.6",), version="2.0.2")
    on = {name for name, value in plan.work.switches.items() if value == "ON"}
    assert on == {"WITH_GPU", "WITH_TENSORRT", "WITH_NV_JETSON", "WITH_ARM", "WITH_PYTHON", "ON_INFER"}
    assert "CMAKE_CXX_FLAGS" not in plan.work.switches  # gcc 7 rejects the one that later compilers need
    assert {"patch", "patchelf"} <= set(plan.packages)
    assert jobs == 4


def test_the_user_wins_over_the_source_and_the_source_over_the_recipe():
    build = builds("torch", "debian-13", switches={"BLAS": "user's"})[0]
    source = build.sources[-1].model_copy(update={"switches": {"BLAS": "source's", "USE_NUMA": "source's"}})
    switches = make_plan(replace(build, sources=(source,))).work.switches
    assert (switches["BLAS"], switches["USE_NUMA"]) == ("user's", "source's")


def test_without_cuda_there_is_no_cudnn():
    plan = planned("torch", "jetpack-6.2", switches={"USE_CUDA": "OFF"})
    assert not {"cuda", "cudnn"} & set(plan.work.features)
    assert "cuDNN" not in steps(plan)["gate"].script


@pytest.mark.parametrize("project", ["torch", "audio", "magma", "paddle"])
def test_a_trial_shares_the_full_builds_first_steps(project):
    build = builds(project, "jetpack-5.1")[-1]
    full, trial = make_plan(build).steps, make_plan(replace(build, trial=True)).steps
    assert trial[-1].name == "trial"
    assert trial[:-1] == full[: len(trial) - 1]


@pytest.mark.parametrize("project", ["torch", "audio"])
def test_only_the_wheel_step_sees_the_label(project):
    plan = planned(project, "jetpack-6.2")
    assert [step.name for step in plan.work.steps if plan.build.label in repr(step)] == ["wheel"]


def test_old_audio_is_not_told_of_sox():
    assert "BUILD_SOX" not in steps(planned("audio", "jetpack-4.4", python="3.6", version="0.7.2"))["wheel"].env


@pytest.mark.parametrize(("native", "ran"), [("", "own"), ("echo native", "native"), ("echo old >&2; exit 1", "own")])
def test_torchs_generators_fall_back_to_the_builds_python(native, ran, tmp_path):
    for name, text in {"python": "echo own", "native": native}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{text}\n")
        (tmp_path / name).chmod(0o755)
    script = steps(planned("torch", "debian-13"))["configure"].files["generator-python"]
    env = {"PATH": f"{tmp_path}:/usr/bin:/bin", "WORK": tmp_path, "NATIVE_PYTHON": native and tmp_path / "native"}
    assert subprocess.check_output(["bash", "-c", script], env=env, stderr=subprocess.STDOUT, text=True) == f"{ran}\n"


def test_a_build_installs_what_its_dependencies_need_to_be_imported():
    """On debian-13-cuda, our torch loads cuDNN from a pip package. A recipe's own line for a package stays."""
    torch, vision = builds("torch vision", "debian-13-cuda", "orin-nx")
    plan = make_plan(vision, (), [*make_plan(torch).runtime_requirements, "SetupTools>=81"])
    assert plan.requirements == (*make_plan(vision).requirements, "nvidia-cudnn-cu12==9.3.0.75")
    assert "nvidia-cudnn-cu12" in plan.steps[0].script


@pytest.mark.parametrize(("project", "variable"), [("torch", "CUDNN_ROOT_DIR"), ("onnxruntime", "CUDNN_HOME")])
def test_a_second_python_finds_cudnn_at_the_same_path(project, variable):
    """Otherwise it would compile every CUDA file again."""
    plans = [planned(project, "debian-13-cuda", python=python) for python in ("3.12", "3.13")]
    assert len({steps(plan)["configure"].env[variable] for plan in plans}) == 1
