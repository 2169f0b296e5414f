"""What a project needs if it is built with torch's `cpp_extension`."""

from collections.abc import Mapping

from jetwright.errors import RequestError
from jetwright.plan.build import Build
from jetwright.plan.cmake import cmake_environment
from jetwright.plan.switches import final_switches, is_on


def extension_switches(build: Build, defaults: Mapping[str, str] | None = None) -> dict[str, str]:
    """The final switches of an extension. `defaults` are the extension's own."""
    # Without FORCE_CUDA, a build on a machine with no GPU silently skips the CUDA operators.
    switches = {"FORCE_CUDA": "1" if build.platform.cuda else "0", **(defaults or {})}
    if build.platform.cuda:
        switches.setdefault("TORCH_CUDA_ARCH_LIST", build.arch_list)
        # torch 1.12 and 1.13 misread the versions of compilers that nvcc accepts; the catalog has chosen one.
        switches.setdefault("TORCH_DONT_CHECK_COMPILER_ABI", "1")
    switches = final_switches(build, switches)
    return switches | {"FORCE_CUDA": str(int(is_on(switches["FORCE_CUDA"])))}  # setup.py files compare it with "1"


def extension_environment(build: Build) -> dict[str, str]:
    """The version, the pin to torch, a numpy that can be imported, and nvcc behind the compiler cache."""
    env = {"BUILD_VERSION": build.full_version, **torch_pin(build), **cmake_environment(build, cuda=False)}
    if build.platform.cuda:
        env["PYTORCH_NVCC"] = "cached-nvcc"  # It is on PATH. torch would not quote a path with a space.
    return env


def torch_pin(build: Build) -> dict[str, str]:
    """The variable from which a setup.py takes the version of torch that its wheel requires."""
    torch = next((need for need in build.dependencies if need.project.distribution == "torch"), None)
    if torch is None:
        raise RequestError(
            f"{build.project.name} {build.release.version} is built as a torch extension, but does not need torch.",
            f'Add needs = {{ torch = "VERSION" }} to that release in configs/releases/{build.project.name}.toml.',
        )
    # With a pin to the public version, pip keeps any torch of that release, including ours. The user's wheel may be one
    # of NVIDIA's, which are pre-releases that do not match such a pin.
    return {} if torch.origin == "user" else {"PYTORCH_VERSION": torch.version}
