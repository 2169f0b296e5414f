"""The interface of every target. The runner needs nothing else."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from jetwright.catalog.models import Compiler, Platform
from jetwright.catalog.settings import ToolchainChoice
from jetwright.plan.build import Facts


@dataclass(frozen=True)
class Needs:
    """What a target must have before steps run. Without a compiler it can run results, but not build."""

    platform: Platform
    packages: tuple[str, ...]  # all apt packages: compiler, Python, CUDA and the recipe's
    compiler: Compiler | None = None
    toolchain: ToolchainChoice = "auto"
    memory_mb: int = 0  # the memory that one compiler process may need; a board adds swap for it
    aids: tuple[str, ...] = ()  # the `packages` that affect no result, and so are not in the system's identity
    whole_toolkit: bool = False  # whether a builder image also has CUDA's static libraries, profilers and samples


@dataclass(frozen=True)
class System:
    """A target that is ready to run steps."""

    identity: str  # an input of every step: the image's tag, or the board's platform
    image: str | None = None
    toolchain: str = "host"  # native, emulated, or host if the processor matches the platform
    swapped: tuple[str, ...] = ()  # programs that run natively
    fallbacks: Mapping[str, str] = field(default_factory=dict)  # why a program stays emulated, by program
    differences: Mapping[str, str] = field(default_factory=dict)  # differences that the probe found and accepted


class Workspace(Protocol):
    """One work folder. Paths are relative to it. The first write creates it."""

    @property
    def name(self) -> str: ...

    @property
    def location(self) -> str:
        """Its location for display: a path, or host:path."""

    def read(self, path: str, offset: int = 0, limit: int = 1 << 22) -> bytes:
        """Up to `limit` bytes from `offset`; empty if the file is missing or shorter than `offset`."""

    def write(self, files: Mapping[str, bytes]) -> None:
        """Writes small files, each atomically, and creates their folders."""

    def names(self, folder: str) -> list[str]:
        """The sorted entries of a folder; empty if it is missing."""

    def upload(self, local: Path, path: str, sha256: str) -> None:
        """Sends a file, unless one with that hash is there already."""

    def download(self, path: str, local: Path) -> None:
        """Downloads a file. `local` appears only when it is complete."""

    def remove(self, paths: Sequence[str] = ()) -> None:
        """Deletes files or folders. With no paths, deletes the whole work folder."""

    def start(self, system: System) -> None:
        """Starts `bash plan/supervisor.sh` in the folder, detached, with WORK and CACHE set to absolute paths.

        On return `running()` is true, or the supervisor has already exited. While it runs, the supervisor holds a flock
        on `state/lock` and has its pid in `state/pid`.
        """

    def running(self) -> bool:
        """Whether the supervisor is running, or a step that it left behind."""

    def stop(self) -> None:
        """Sends the supervisor SIGTERM, and returns once it and its steps have ended."""

    def interact(self, system: System, argv: Sequence[str]) -> int:
        """Runs a command in the folder on the user's terminal, with WORK and CACHE set."""


class Target(Protocol):
    @property
    def name(self) -> str: ...

    def inspect(self) -> Facts:
        """Inspects the target without changing it."""

    def provide(self, needs: Needs) -> System:
        """Makes the target ready: builds the image, or installs the packages. Quick when there is nothing to do."""

    def workspace(self, name: str) -> Workspace: ...

    def workspaces(self) -> list[Workspace]: ...

    def clear_caches(self) -> None:
        """Deletes the caches, which remain when work folders are removed."""

    def close(self) -> None: ...
