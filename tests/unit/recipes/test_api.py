"""`jetwright.recipe`: what it offers, who uses it, and its guide."""

import ast
import dataclasses
import re
import sys
from importlib import import_module
from pathlib import Path

import pytest

from jetwright import recipe as api
from jetwright.catalog.models import Edit
from jetwright.plan.build import UserFile
from jetwright.plan.plan import make_plan
from jetwright.toolchain.setup import launcher_files
from tests.building import builds

TOP = Path(__file__).parents[3]
PAGE = (TOP / "docs/own-recipe.md").read_text()
NVIDIA = UserFile("/w/torch-2.1.0a0+41361538.nv23.06-cp38-cp38-linux_aarch64.whl", "a" * 64)


def quoted(text):
    """The names that start a piece of code in the text."""
    return set(re.findall(r"`(\w+)", text))


def section(title):
    return re.search(rf"(?ms)^###? {title}\n(.*?)(?=^##|\Z)", PAGE)[1]


def example_plan(title, build, folder):
    (folder / "recipe.py").write_text(re.search(r"(?s)```python\n(.*?)```", section(title))[1])
    return make_plan(dataclasses.replace(build, project=build.project.model_copy(update={"folder": folder})))


def test_shipped_recipes_import_only_the_api_and_the_standard_library():
    paths = list(TOP.glob("recipes/[!_]*/recipe.py"))
    assert len(paths) >= 6
    for path in paths:
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module == "jetwright.recipe":
                assert {alias.name for alias in node.names} <= set(api.__all__), path
            elif isinstance(node, ast.Import | ast.ImportFrom):
                modules = [node.module] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]
                assert {name.partition(".")[0] for name in modules} <= sys.stdlib_module_names, path


def test_the_older_paths_give_the_same_objects():
    older = {"plan.steps": "Step Work Expand", "plan.build": "Build", "plan.gate": "Expect", "catalog.models": "When"}
    for module, names in older.items():
        for name in names.split():
            assert getattr(import_module(f"jetwright.{module}"), name) is getattr(api, name)


def test_every_name_is_on_the_page():
    assert {name for name in api.__all__ if hasattr(api, name)} & quoted(PAGE) == set(api.__all__)


@pytest.mark.parametrize("kind", [api.Build, api.Work, api.Step])
def test_every_attribute_is_on_the_page(kind):
    names = {field.name for field in dataclasses.fields(kind)} | {name for name in vars(kind) if name[0] != "_"}
    first_cells = "".join(re.findall(r"(?m)^\|([^|]*)", section(kind.__name__)))
    assert quoted(first_cells) == names


def test_every_field_of_an_edit_is_on_the_page():
    assert quoted(section("Edits")) >= Edit.model_fields.keys()


@pytest.mark.parametrize(
    ("trial", "rest"),
    [
        (False, {"compile": ("python", "source", "configure", "gate"), "archive": ("source", "compile")}),
        (True, {"trial": ("python", "source", "configure", "gate")}),
    ],
)
def test_the_pages_cmake_recipe(tmp_path, trial, rest):
    (build,) = builds("magma", "jetpack-6.2", trial=trial, switches={"WITH_ZLIB": "OFF"})
    steps = example_plan("A CMake project", build, tmp_path).work.steps
    order = {"configure": ("python", "source"), "gate": ("configure",), **rest}
    assert [(step.name, step.after) for step in steps] == list(order.items())
    assert "-DWITH_ZLIB=OFF" in steps[0].script


def test_the_skeleton_follows_steps_of_other_names():
    (build,) = builds("magma", "jetpack-6.2", trial=True)
    *_, trial = api.build_steps(build, api.Step("prepare", ""), [], api.Step("make", "", cwd="o"), api.Step("zip", ""))
    assert (trial.after, trial.cwd) == (("python", "source", "prepare", "gate"), "o")


def test_the_pages_extension_gets_gpu_code_and_the_cache(tmp_path):
    build = builds("vision", "jetpack-5.1", python="3.8", version="0.16.0")[-1]
    plan = example_plan("A torch extension", build, tmp_path)
    env = plan.steps[-1].env
    assert (env["FORCE_CUDA"], env["TORCH_CUDA_ARCH_LIST"], env["PYTORCH_VERSION"]) == ("1", "7.2;8.7", "2.1.0")
    assert env["PYTORCH_NVCC"] in launcher_files()
    assert (env["OPENBLAS_CORETYPE"], plan.work.features) == ("ARMV8", ("cuda",))


def test_an_extensions_switches_give_way_to_the_recipe_and_the_user():
    build = builds("vision", "jetpack-6.2", switches={"FORCE_CUDA": "off"})[-1]
    switches = api.extension_switches(build, {"TORCH_CUDA_ARCH_LIST": "8.7+PTX"})
    assert (switches["FORCE_CUDA"], switches["TORCH_CUDA_ARCH_LIST"]) == ("0", "8.7+PTX")
    assert api.extension_switches(builds("vision", "debian-12")[-1]) == {"FORCE_CUDA": "0"}


@pytest.mark.parametrize("project", ["vision", "audio"])
def test_a_wheel_is_not_pinned_to_a_version_that_the_users_torch_lacks(project):
    (build,) = builds(project, "jetpack-5.1", wheels=(NVIDIA,))
    assert "PYTORCH_VERSION" not in make_plan(build).steps[-1].env


def test_an_extension_must_need_torch():
    with pytest.raises(api.RequestError, match=r"(?s)does not need torch.*needs = \{ torch"):
        api.extension_environment(builds("magma", "jetpack-6.2")[0])
