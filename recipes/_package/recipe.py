"""Builds any package by PEP 517. Settings for each package are in configs/packages/ and in the user's flags."""

import json
import shlex

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from jetwright.catalog.packages import Package, Rule
from jetwright.plan.package import package_of, rules_for, uses_cuda
from jetwright.plan.python import VENV_FUNCTIONS
from jetwright.recipe import CUDNN_FROM_PIP, Build, Expand, Step, Work, beside, cmake_environment

# The version that setuptools-scm gives a repository with no tag.
UNTAGGED = "0.1.dev0"


def recipe(build: Build) -> Work:
    package = package_of(build)
    known, survey = package.knowledge, package.survey
    rules = rules_for(build, known.rules)
    cuda = uses_cuda(build) and (bool(survey.cuda_files) if known.cuda is None else known.cuda)
    switches = _switches(build, rules)
    steps = _steps(build, package, rules, _environment(build, package) | switches)
    wanted = [*survey.build_requirements, *(line for rule in rules for line in rule.requirements)]
    if survey.backend.startswith("setuptools."):
        wanted.append("wheel")  # An older setuptools needs it.
    own = {canonicalize_name(Requirement(line).name) for line in package.additions.requires}
    wanted = [
        *(line for line in wanted if canonicalize_name(Requirement(line).name) not in own),
        *package.additions.requires,
    ]
    minutes = (cuda and known.compile_minutes) or _minutes(build, package, cuda)
    return Work(
        steps=steps,
        packages=(*(name for rule in rules for name in rule.packages), *package.additions.apt),
        runtime_packages=tuple(name for rule in rules for name in rule.runtime_packages),
        requirements=tuple(line for line in wanted if canonicalize_name(Requirement(line).name) not in _given(build)),
        runtime_requirements=tuple(line for rule in rules for line in rule.runtime_requirements),
        switches=switches,
        features=("cuda", *known.features) if cuda else (),
        disk_mb=3000 if build.dependencies or cuda else 1000,
        job_memory_mb=known.job_memory_mb or (2500 if build.dependencies or cuda else 1000),
        # Includes generated files, but not the test programs of autoconf, setuptools and meson.
        own_files=("/@(src|build)/!(*conftest*|*_configtest*|meson-private/*)",),
        compile_minutes=minutes,
        advice={"cpu-only": _why_no_gpu_code(package)},
    )


def _given(build: Build) -> list[str]:
    """The distributions that the build has as its dependencies. No other copy of them may be installed."""
    return [canonicalize_name(need.project.distribution) for need in build.dependencies if need.project.distribution]


def _steps(build: Build, package: Package, rules: list[Rule], env: dict[str, str]) -> tuple[Step, ...]:
    survey = package.survey
    settings: dict[str, list[str]] = {}
    for key, _, value in (text.partition("=") for text in package.additions.config_settings):
        settings.setdefault(key, []).append(value)
    spec = {
        "folder": package.subdirectory or ".",
        "backend": survey.backend,
        "backend_path": survey.backend_path,
        "given": _given(build),
        "config_settings": {key: value for rule in rules for key, value in rule.config_settings.items()}
        | {key: values[0] if len(values) == 1 else values for key, values in settings.items()},
    }
    files = {"spec.json": json.dumps(spec), **{name: beside(__file__, f"on_target/{name}") for name in ["backend.py"]}}
    start = beside(__file__, "start.sh")
    if uses_cuda(build):
        files["nvcc"] = beside(__file__, "nvcc.sh")
    steps = []
    if survey.asks_for_more:
        script = f"given=({shlex.join(_given(build))})\n{start}{VENV_FUNCTIONS}{beside(__file__, 'requires.sh')}"
        more = {"VENV": Expand("$WORK/venv"), "VERSION": build.python.version}
        steps.append(
            Step("requires", script, env | more, after=("python", "source"), outputs=("venv/added.txt",), files=files)
        )
    before = "".join(f"(\n{rule.before.strip()}\n)\n" for rule in rules if rule.before)
    after = ("python", "source", *(step.name for step in steps))
    script = start + before + beside(__file__, "wheel.sh")
    return (*steps, Step("wheel", script, env, after=after, outputs=("out/*.whl",), files=files))


def _environment(build: Build, package: Package) -> dict[str, str]:
    """Build folders get fixed names, so that a restarted build gets hits from the compiler cache."""
    env = cmake_environment(build, uses_cuda(build)) | {
        "PYTHONUNBUFFERED": "1",  # so that the log is in order
        "SKBUILD_BUILD_DIR": Expand("$WORK/build"),
        "CARGO_HOME": Expand("$CACHE/cargo"),
        "CARGO_TARGET_DIR": Expand("$WORK/cargo"),
        "CARGO_BUILD_JOBS": Expand("$JOBS"),
        "NPY_NUM_BUILD_JOBS": Expand("$JOBS"),
        "GIT_CEILING_DIRECTORIES": Expand("$WORK"),  # Ignore a repository that contains the work folder.
        "USER_CMAKE_ARGS": build.switches.get("CMAKE_ARGS", ""),
    }
    if not package.survey.is_sdist:  # The source arrives without its .git folder.
        env["TAG_VERSION"] = package.tag_version or UNTAGGED
    if cuda := build.platform.cuda:
        stubs = f"{cuda.home}/lib64/stubs:{cuda.home}/lib/{build.platform.arch}-linux-gnu/stubs"
        env |= {"LIBRARY_PATH": stubs, "LD_LIBRARY_PATH": Expand("$WORK/toolchain/driver")}
    if "cudnn" in package.knowledge.features and build.platform.cudnn and build.platform.cudnn.requirements:
        env["CMAKE_PREFIX_PATH"] = CUDNN_FROM_PIP
    return env


def _switches(build: Build, rules: list[Rule]) -> dict[str, str]:
    switches = _for_gpus(build) if uses_cuda(build) else {"FORCE_CUDA": "0", "CUDA_VISIBLE_DEVICES": ""}
    switches |= {name: Expand(value) for rule in rules for name, value in rule.switches.items()}
    definitions = {name: value for rule in rules for name, value in rule.cmake.items()}
    # The user's CMAKE_ARGS come last, so they override these.
    words = [*(f"-D{name}={value}" for name, value in definitions.items())]
    words += ["$USER_CMAKE_ARGS"] if "CMAKE_ARGS" in build.switches else []
    own = {name: value for name, value in build.switches.items() if name != "CMAKE_ARGS"}
    return {**switches, **own, **({"CMAKE_ARGS": Expand(" ".join(words))} if words else {})}


def _for_gpus(build: Build) -> dict[str, str]:
    """The boards' GPUs in each form that build systems read. The rules of _all.toml derive more names from these."""
    numbers = build.arch_numbers
    return {
        "TORCH_CUDA_ARCH_LIST": build.arch_list,
        "CUDAARCHS": ";".join(numbers),
        "CUPY_NVCC_GENERATE_CODE": ";".join(f"arch=compute_{number},code=sm_{number}" for number in numbers),
        "CUDA_COMPUTE_CAP": numbers[0],
    }


def _minutes(build: Build, package: Package, cuda: bool) -> int:
    """A rough guess from the number of files. With torch's headers, each takes several times as long."""
    survey = package.survey
    weight = 4 if build.dependencies else 1
    return round(weight * (0.3 * len(survey.cuda_files) * cuda + 0.05 * survey.cpp_files) + 0.01 * survey.c_files)


def _why_no_gpu_code(package: Package) -> str:
    files = package.survey.cuda_files
    seen = f"Its source has CUDA code, such as {files[0]}" if files else "It has a CUDA build"
    return (
        f"{seen}, but none of that was compiled. The log of the step 'wheel' may say why: `logs --step=wheel`.\n"
        "If the package has a switch for CUDA, set it with --set NAME=VALUE or --config-setting KEY=VALUE. "
        "To build for the CPU on purpose, add --cpu."
    )
