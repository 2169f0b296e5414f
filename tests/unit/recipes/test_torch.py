"""What PyTorch's recipe does about upstream's habits."""

import subprocess
from fnmatch import fnmatchcase

import pytest

from jetwright.plan.plan import make_plan
from jetwright.sources.submodules import submodule_rules
from tests.building import builds


def plan(project, platform, **flags):
    return make_plan(builds(project, platform, **flags)[-1])


def test_libraries_that_a_fresh_board_lacks_are_never_linked_by_chance():
    switches = plan("torch", "jetpack-6.2").work.switches
    assert {switches[f"USE_{name}"] for name in ("CUSPARSELT", "CUDSS", "CUFILE", "NVSHMEM")} == {"0"}


@pytest.mark.parametrize("name", ["RowwiseScaledMM", "MixedDtypesLinear", "SparseSemiStructuredOps", "ScaledGroupMM"])
def test_files_with_cutlass_are_heavy(name):
    heavy = plan("torch", "jetpack-6.2").work.heavy
    assert any(fnmatchcase(f"/work/src/aten/src/ATen/native/cuda/{name}.cu", pattern) for pattern in heavy)


def test_breakpad_is_neither_fetched_nor_built():
    torch = plan("torch", "jetpack-4.6", version="1.11.0")
    assert [row.path for row in submodule_rules(torch.build) if row.skip] == ["third_party/breakpad"]
    assert torch.work.switches["USE_BREAKPAD"] == "0"


@pytest.mark.parametrize(("nccl", "there"), [("0", True), ("1", False)])
def test_setup_py_finds_a_folder_for_nccl_and_so_clones_none(nccl, there, tmp_path):
    configure = plan("torch", "jetpack-6.2", version="2.7.0").work.steps[0]
    (tmp_path / "generator-python").touch()
    script = f"python() {{ [ -d third_party/nccl ]; }}\n{configure.script}"  # upstream's own test
    env = {"PATH": "/usr/bin:/bin", "FILES": str(tmp_path), "WORK": str(tmp_path), "USE_NCCL": nccl}
    assert (subprocess.run(["bash", "-euc", script], cwd=tmp_path, env=env).returncode == 0) == there


def test_only_steps_that_import_a_cuda_package_see_the_drivers_stub():
    def sees(*args):
        return all("LD_LIBRARY_PATH" in step.env for step in plan(*args).steps[-1:])

    assert [sees("vision", "jetpack-6.2"), sees("torch", "jetpack-6.2"), sees("vision", "debian-12")] == [1, 0, 0]
