"""Turns a build into steps: the engine's own, then the recipe's."""

import functools
import importlib.util
import shlex
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path, PurePath

from jetwright.catalog.models import When
from jetwright.catalog.settings import ImageSettings
from jetwright.errors import JetwrightError, RequestError
from jetwright.files import fingerprint
from jetwright.paths import data_root
from jetwright.plan import packages as platform_packages
from jetwright.plan.build import Build, Dependency
from jetwright.plan.python import Stock, python_step
from jetwright.plan.requirements import for_other_packages
from jetwright.plan.steps import Expand, Step, Work, beside

SOURCE_TAR = "source.tar"
SOURCE_LISTING = "source.listing"
CONFINED = "-pep517"  # A work folder with this suffix runs untrusted code, and is isolated from everything else.
SHARD = "shard-"  # With this prefix, a work folder fills the compiler cache of the folder without it.


@dataclass(frozen=True)
class Plan:
    build: Build
    work: Work
    steps: tuple[Step, ...]
    packages: tuple[str, ...]  # apt packages for building
    runtime_packages: tuple[str, ...]  # the declared ones; more are derived from the result's libraries
    runtime_requirements: tuple[str, ...]
    requirements: tuple[str, ...] = ()  # pip requirements for building, as requested

    @property
    def folder(self) -> str:
        return folder_name(self.build)

    @property
    def system_site(self) -> bool:
        return _uses_system_packages(self.build)

    def needs_whole_toolkit(self, settings: ImageSettings) -> bool:
        """Jetwright's recipes link CUDA's shared libraries. The user's own recipe or switches may not."""
        build = self.build
        static = any("static" in f"{name}={value}".lower() for name, value in build.switches.items())
        return settings.whole_toolkit or static or not build.project.folder.is_relative_to(data_root() / "recipes")


def folder_name(build: Build) -> str:
    """Builds that differ only in Python, switches or patches share a work folder, and so share object files."""
    archs = [f"sm{arch.replace('.', '')}" for arch in build.gpu_archs]
    compiler = [build.compiler.cc] if build.custom_compiler else []
    name = "-".join([build.project.name, build.release.version, build.platform.name, *archs, *compiler])
    return name + CONFINED if build.project.is_package else name


def input_name(need: Dependency) -> str | None:
    """The name of a dependency's file in $INPUTS. A file that is not built yet has a placeholder name."""
    if need.file:
        return PurePath(need.file.path).name
    suffix = "whl" if need.project.distribution else "tar.gz"
    return f"{need.project.name}-{need.version}-to-be-built.{suffix}" if need.origin == "build" else None


def make_plan(
    build: Build,
    inherited_packages: Iterable[str] = (),
    inherited_requirements: Iterable[str] = (),
    locked: str = "",
    stock: Stock | None = None,
) -> Plan:
    """`inherited_*` are what the dependencies' files need at run time. `locked` pins all that pip installs to build.

    If `stock` is given, its wheels are installed instead of the requirements.
    """
    work = _run_recipe(build)
    source = build.source
    prebuilt = [build.platform.prebuilt[need.project.name] for need in build.dependencies if need.origin == "system"]
    pins = [f"{need.project.distribution}=={need.version}" for need in build.dependencies if need.origin == "index"]
    pins += [line for each in prebuilt for line in each.requirements]
    if build.platform.cudnn and "cudnn" in work.features:
        pins += build.platform.cudnn.requirements
    runtime = {
        *build.python.packages,
        *work.runtime_packages,
        *(source.runtime_packages if source else ()),
        *(name for each in prebuilt for name in each.runtime_packages),
        *inherited_packages,
    }
    packages = {
        *platform_packages.toolchain_packages(build.platform, build.compiler, work.features),
        *runtime,
        *build.python.dev_packages,
        *build.python.build_packages,
        *build.packages,
        *work.packages,
        *(source.packages if source else ()),
        *(name for each in prebuilt for name in each.packages),
    }
    asked = [*build.requirements, *build.constrained(work.requirements), *pins]
    inherited_requirements = list(inherited_requirements)
    asked += for_other_packages(inherited_requirements, asked)  # A build may import what it is built against.
    first = _first_steps(build, asked, locked, stock)
    names = {step.name for step in first}
    steps = [
        replace(
            step,
            env=_environment(build) | dict(step.env),
            after=tuple(name for name in step.after if name != "source" or name in names)
            + (("dependencies",) if "python" in step.after and "dependencies" in names else ()),
        )
        for step in work.steps
    ]
    _check_order(build, [*first, *steps])
    requirements = [
        *build.runtime_requirements,
        *build.constrained(work.runtime_requirements),
        *pins,
        *inherited_requirements,
    ]
    return Plan(
        build,
        work,
        (*first, *steps),
        tuple(sorted(packages)),
        tuple(sorted(runtime)),
        tuple(dict.fromkeys(requirements)),
        tuple(asked),
    )


def _uses_system_packages(build: Build) -> bool:
    return any(need.origin == "system" for need in build.dependencies)


def _first_steps(build: Build, requirements: list[str], locked: str, stock: Stock | None) -> list[Step]:
    files = {need.project.name: name for need in build.dependencies if (name := input_name(need))}
    wheels = [name for name in files.values() if name.endswith(".whl")]
    system_site = _uses_system_packages(build)
    if stock:
        steps = [python_step(build.python, stock.left, [*stock.inputs, *wheels], system_site, stocked=True)]
    else:
        steps = [python_step(build.python, requirements, wheels, system_site, locked=locked)]
    if archives := {project: name for project, name in files.items() if name not in wheels}:
        script = "".join(
            f"rm -rf {folder} && mkdir {folder}\n"
            f'tar -xf "$INPUTS"/{shlex.quote(name)} -C {folder} --strip-components=1 --no-same-owner\n'
            for project, name in archives.items()
            for folder in [shlex.quote(project)]
        )
        steps.append(Step("dependencies", script, cwd="deps", inputs=tuple(archives.values()), outputs=("deps",)))
    if build.source:
        script = beside(__file__, "source.sh")
        steps.append(Step("source", script, inputs=(SOURCE_TAR, SOURCE_LISTING), outputs=(SOURCE_LISTING,)))
    return steps


def _environment(build: Build) -> dict[str, str]:
    """The base environment of a recipe's steps. The toolchain puts caching compiler wrappers in $WORK/toolchain."""
    compiler, cuda = build.compiler, build.platform.cuda
    cuda_path = f"{cuda.home}/bin:" if cuda and cuda.home != "/usr" else ""
    env: dict[str, str] = {
        "PATH": Expand(f"$WORK/toolchain:$WORK/venv/bin:{cuda_path}$PATH"),
        "VIRTUAL_ENV": Expand("$WORK/venv"),
        "CC": compiler.cc,
        "CXX": compiler.cxx,
        "SOURCE_DATE_EPOCH": "315532800",  # The earliest date that zip supports; makes wheels reproducible.
    }
    if build.holds(When(clang="<10")):
        # Extensions inherit the flags that gcc built their Python with. clang rewrites its arguments by this rule.
        env["CCC_OVERRIDE_OPTIONS"] = "# s/^-ffile-prefix-map=/-fdebug-prefix-map=/"
    if cuda:
        env |= {
            "CUDA_HOME": cuda.home,
            "CUDACXX": f"{cuda.home}/bin/nvcc",
            "CUDAHOSTCXX": f"/usr/bin/{compiler.cxx}",
            "CMAKE_CUDA_COMPILER_LAUNCHER": Expand("$COMPILER_CACHE"),
        }
        if any(need.project.distribution for need in build.dependencies):
            env["LD_LIBRARY_PATH"] = Expand("$WORK/toolchain/driver")
    return env


def _check_order(build: Build, steps: list[Step]) -> None:
    seen: set[str] = set()
    for step in steps:
        if step.name in seen or not step.name.replace("-", "").replace("_", "").isalnum():
            raise RequestError(
                f"The recipe {build.project.name} has a step with an invalid or duplicate name: {step.name!r}."
            )
        if unknown := set(step.after) - seen:
            raise RequestError(
                f"In the recipe {build.project.name}, '{step.name}' needs '{min(unknown)}', "
                "which is not an earlier step."
            )
        seen.add(step.name)


def _run_recipe(build: Build) -> Work:
    path = build.project.folder / "recipe.py"
    try:
        work = _load(path)(build)
    except JetwrightError:
        raise
    except Exception as error:  # An error in a user's recipe is a configuration error.
        raise RequestError(f"The recipe {path} failed: {type(error).__name__}: {error}") from error
    if not isinstance(work, Work):
        raise RequestError(f"recipe() in {path} must return a Work.")
    return work


@functools.cache
def _load(path: Path) -> Callable[[Build], object]:
    spec = importlib.util.spec_from_file_location(f"jetwright_recipe_{fingerprint(str(path))[:12]}", path)
    assert spec and spec.loader  # true for any name that ends in .py
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    recipe: Callable[[Build], object] = module.recipe
    return recipe
