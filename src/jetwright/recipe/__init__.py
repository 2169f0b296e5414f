"""Everything that a recipe imports. docs/own-recipe.md is its reference."""

from jetwright.catalog.models import When
from jetwright.errors import RequestError
from jetwright.plan.build import Build, Dependency
from jetwright.plan.cmake import CACHED_NVCC, archive_name, blas_packages, cmake_environment, with_definitions
from jetwright.plan.gate import Expect, gate_step, gpu_code
from jetwright.plan.python import CUDNN_FROM_PIP
from jetwright.plan.steps import Expand, Precompiled, Step, Work, beside
from jetwright.plan.switches import ON_PATTERN, final_switches, is_on, wanted
from jetwright.plan.trial import trial_step
from jetwright.recipe.extension import extension_environment, extension_switches, torch_pin
from jetwright.recipe.scikit_build import scikit_configure_step, scikit_wheel_step
from jetwright.recipe.skeleton import archive_step, build_steps, configure_step, ninja_step, own_python_tag, wheel_step

__all__ = [
    "CACHED_NVCC",
    "CUDNN_FROM_PIP",
    "ON_PATTERN",
    "Build",
    "Dependency",
    "Expand",
    "Expect",
    "Precompiled",
    "RequestError",
    "Step",
    "When",
    "Work",
    "archive_name",
    "archive_step",
    "beside",
    "blas_packages",
    "build_steps",
    "cmake_environment",
    "configure_step",
    "extension_environment",
    "extension_switches",
    "final_switches",
    "gate_step",
    "gpu_code",
    "is_on",
    "ninja_step",
    "own_python_tag",
    "scikit_configure_step",
    "scikit_wheel_step",
    "torch_pin",
    "trial_step",
    "wanted",
    "wheel_step",
    "with_definitions",
]
