"""The request, the facts about the target, and the builds that result from both."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any, Literal

from packaging.utils import canonicalize_name

from jetwright.catalog.fields import satisfies
from jetwright.catalog.models import (
    Board,
    Compiler,
    Component,
    DownloadList,
    Edit,
    Evidence,
    ExtraSource,
    Pin,
    Platform,
    Project,
    PythonSource,
    Release,
    Source,
    When,
)
from jetwright.catalog.projects import extra_for
from jetwright.files import fingerprint
from jetwright.plan.requirements import layered, narrowed


@dataclass(frozen=True)
class UserFile:
    """A file that the user named, by absolute path."""

    path: str
    sha256: str


@dataclass(frozen=True)
class Request:
    """The flags that decide what is built. None or empty means the default."""

    projects: tuple[str, ...]
    platform: str | None = None
    boards: tuple[str, ...] = ()
    pythons: tuple[str, ...] = ()
    version: str | None = None  # of the first project; the others get the matching versions
    source: Source | None = None
    switches: Mapping[str, str] = field(default_factory=dict)
    options: Mapping[str, bool] = field(default_factory=dict)
    patches: tuple[UserFile, ...] = ()
    wheels: tuple[UserFile, ...] = ()  # the user's own wheels of these projects' dependencies
    compiler: str | None = None  # gcc, clang, or a program's name such as gcc-13
    override: bool = False  # try a release that the catalog refuses or does not know
    trial: bool = False
    use_settings: bool = True  # whether the settings' [projects.NAME] tables apply


@dataclass(frozen=True)
class Stored:
    """A result in the output folder."""

    path: str
    sha256: str
    project: str
    version: str  # without the local label
    label: str
    platform: str
    python: str | None
    gpu_archs: tuple[str, ...]
    options: tuple[str, ...] = ()


@dataclass(frozen=True)
class Facts:
    """A description of a target. A container has no platform or board of its own: the request chooses them."""

    target: str
    machine: str  # of the processor that does the work: x86_64 or aarch64
    container: bool
    cores: int
    memory_mb: int
    swap_mb: int = 0  # real swap: zram is not counted
    disk_mb: int = 0  # free space where the work folders are
    platform: Platform | None = None
    board: Board | None = None
    assumed: tuple[str, ...] = ()  # the values that a dry run took from the configuration


@dataclass(frozen=True)
class Python:
    """How a target gets an interpreter: from apt where `packages` are given, else from the first source that works."""

    version: str
    packages: tuple[str, ...] = ()  # apt packages to run it and create a venv
    dev_packages: tuple[str, ...] = ()  # apt packages with its headers
    sources: tuple[PythonSource, ...] = ()
    build_packages: tuple[str, ...] = ()  # apt packages to compile it from an archive


@dataclass(frozen=True)
class Dependency:
    """A project that a build needs, and where it comes from.

    `file` is the user's wheel or a stored result. For origin "build" it is None until that build has ended.
    """

    project: Project
    version: str
    origin: Literal["user", "stored", "build", "index", "system"]
    file: UserFile | None = None


@dataclass(frozen=True)
class Build:
    """One project, one version, one platform, one Python: all that a recipe may know."""

    project: Project
    release: Release
    platform: Platform
    boards: tuple[Board, ...]
    gpu_archs: tuple[str, ...]
    python: Python
    compiler: Compiler
    sources: tuple[Source, ...]  # the candidates in order; after fetching, only the one that was fetched
    evidence: Evidence
    options: frozenset[str] = frozenset()
    switches: Mapping[str, str] = field(default_factory=dict)  # the user's, which override the recipe's
    patches: tuple[UserFile, ...] = ()
    dependencies: tuple[Dependency, ...] = ()
    source_digest: str = ""  # of the user's own source, once it is read
    trial: bool = False
    notes: tuple[str, ...] = ()  # warnings to show before it starts
    custom_compiler: bool = False  # the user chose a compiler other than the default

    @property
    def source(self) -> Source | None:
        return self.sources[0] if self.sources else None

    @property
    def arch_list(self) -> str:
        """The GPU architectures as TORCH_CUDA_ARCH_LIST takes them: `7.2;8.7`."""
        return ";".join(self.gpu_archs)

    @property
    def arch_numbers(self) -> tuple[str, ...]:
        """The GPU architectures without their dots: `("72", "87")`."""
        return tuple(arch.replace(".", "") for arch in self.gpu_archs)

    @property
    def label(self) -> str:
        """The local version label, which distinguishes different builds: `jp461.sm53`."""
        archs = [f"sm{arch}" for arch in self.gpu_archs]
        parts = [self.platform.label, *archs, *sorted(self.options)]
        if self.project.is_package:  # The same version can be built against many versions of a dependency.
            parts += [f"{need.project.name}{need.version}" for need in self.dependencies]
        wheels = sorted(need.file.sha256 for need in self.dependencies if need.origin == "user" and need.file)
        patches = [patch.sha256 for patch in self.patches]
        own = (dict(self.switches), patches, self.custom_compiler and self.compiler.cc, wheels, self.source_digest)
        if any(own) or self.project.user_changes:
            digest = fingerprint(*own, *self.project.user_changes)
            parts.append(f"h{digest[:8]}")  # PEP 440 would strip the leading zeros of a bare number.
        return ".".join(re.sub("[^a-z0-9]", "", part.lower()) for part in parts)

    @property
    def full_version(self) -> str:
        return f"{self.release.version}+{self.label}"

    def holds(self, when: When) -> bool:
        """Whether a condition is true for this build. A condition on a component that the build lacks is false."""
        return all(_CONDITIONS[key](self, wanted) for key, wanted in when.given)

    @property
    def edits(self) -> tuple[Edit, ...]:
        return tuple(edit for edit in self.project.edits if self.holds(edit.when))

    @property
    def extra_sources(self) -> tuple[ExtraSource, ...]:
        """The extra sources of the chosen source, then those of the project."""
        rows = [*(self.source.extra_sources if self.source else ()), *self.project.extra_sources]
        return tuple({row.name: extra_for(row, self.release) for row in rows if self.holds(row.when)}.values())

    @property
    def download_lists(self) -> tuple[DownloadList, ...]:
        return tuple(row for row in self.project.download_lists if self.holds(row.when))

    @property
    def requirements(self) -> tuple[str, ...]:
        """The pip requirements for building."""
        cmake = [] if self._cmake is None or self._cmake_from_apt else [f"cmake{self._cmake}"]
        return self.constrained(layered([cmake, *(pin.requirements for pin in self._pins)]))

    @property
    def runtime_requirements(self) -> tuple[str, ...]:
        """The pip requirements to install with the result, in versions that work on the platform."""
        return self.constrained(layered(pin.runtime_requirements for pin in self._pins))

    def constrained(self, requirements: Iterable[str]) -> tuple[str, ...]:
        """pip requirements, narrowed to the versions of the catalog's constraints."""
        rows = [row for row in self.project.constraints if self.holds(row.when)]
        versions = {str(canonicalize_name(name)): version for row in rows for name, version in row.versions.items()}
        return tuple(narrowed(line, versions) for line in requirements)

    @property
    def packages(self) -> tuple[str, ...]:
        """The apt packages for building."""
        cmake = ["cmake"] if self._cmake_from_apt else []
        return tuple(dict.fromkeys([*cmake, *(name for pin in self._pins for name in pin.packages)]))

    @property
    def _pins(self) -> list[Pin]:
        return [pin for pin in self.project.pins if self.holds(pin.when)]

    @property
    def _cmake(self) -> str | None:
        return next((pin.cmake for pin in reversed(self._pins) if pin.cmake is not None), None)

    @property
    def _cmake_from_apt(self) -> bool:
        wanted, found = self._cmake, self.platform.cmake
        return wanted is not None and found is not None and satisfies(found, wanted)


def _within(part: Component | Compiler | None, specifier: str) -> bool:
    return part is not None and satisfies(part.version, specifier)


_CONDITIONS: dict[str, Callable[[Build, Any], bool]] = {
    "version": lambda build, wanted: satisfies(build.release.version, wanted),
    "python": lambda build, wanted: satisfies(build.python.version, wanted),
    "cuda": lambda build, wanted: _within(build.platform.cuda, wanted),
    "cudnn": lambda build, wanted: _within(build.platform.cudnn, wanted),
    "tensorrt": lambda build, wanted: _within(build.platform.tensorrt, wanted),
    "gcc": lambda build, wanted: build.compiler.family == "gcc" and _within(build.compiler, wanted),
    "clang": lambda build, wanted: build.compiler.family == "clang" and _within(build.compiler, wanted),
    "has_cuda": lambda build, wanted: wanted == (build.platform.cuda is not None),
    "platforms": lambda build, patterns: any(fnmatchcase(build.platform.name, each.lower()) for each in patterns),
    "gpu_archs": lambda build, archs: any(arch in build.gpu_archs for arch in archs),
    "all_gpus": lambda build, wanted: bool(build.gpu_archs) and all(satisfies(a, wanted) for a in build.gpu_archs),
    "option": lambda build, name: name in build.options,
    "source": lambda build, kind: (
        build.source is not None and (build.source.kind == kind.removeprefix("!")) != kind.startswith("!")
    ),
    "glibc": lambda build, wanted: satisfies(build.platform.glibc, wanted),
}
