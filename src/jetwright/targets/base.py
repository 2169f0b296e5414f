"""What every target offers. The runner needs nothing else."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from jetwright.catalog.models import Compiler, Platform
from jetwright.catalog.settings import ToolchainChoice
from jetwright.plan.build import Facts


@dataclass(frozen=True)
class Needs:
    """What must be on a target before steps run. Without a compiler it is a place to run results, not to build."""

    platform: Platform
    packages: tuple[str, ...]  # apt, all of them: compiler, Python, CUDA and the recipe's
    compiler: Compiler | None = None
    toolchain: ToolchainChoice = "auto"
    memory_mb: int = 0  # what one compiler may take; a board adds swap for it
    aids: tuple[str, ...] = ()  # those of `packages` that change no result, and so not the system's identity


@dataclass(frozen=True)
class System:
    """A target made ready."""

    identity: str  # an input of every step: the image's tag, or the board's platform
    image: str | None = None
    toolchain: str = "host"  # native, emulated, or host where the processor is the platform's own
    swapped: tuple[str, ...] = ()  # programs that run natively
    fallbacks: Mapping[str, str] = field(default_factory=dict)  # program to why it stays emulated
    differences: Mapping[str, str] = field(default_factory=dict)  # what the probe saw and let pass


class Workspace(Protocol):
    """One work folder. Paths are relative to it. It is made by the first write."""

    @property
    def name(self) -> str: ...

    @property
    def location(self) -> str:
        """Where it is, for people: a path, or host:path."""

    def read(self, path: str, offset: int = 0, limit: int = 1 << 22) -> bytes:
        """Up to `limit` bytes from `offset`; empty if the file is missing or ends before."""

    def write(self, files: Mapping[str, bytes]) -> None:
        """Writes small files, each atomically, making their folders."""

    def names(self, folder: str) -> list[str]:
        """The sorted entries of a folder; empty if it is missing."""

    def upload(self, local: Path, path: str, sha256: str) -> None:
        """Sends a file, unless one with that hash is there already."""

    def download(self, path: str, local: Path) -> None:
        """Fetches a file. `local` appears only once it is whole."""

    def remove(self, paths: Sequence[str] = ()) -> None:
        """Deletes files or folders, or, given none, the whole work folder."""

    def start(self, system: System) -> None:
        """Starts `bash plan/supervisor.sh` in the folder, detached, with WORK and CACHE set to absolute paths.

        On return `running()` is true, or the supervisor has already ended. While it lives the supervisor holds a
        flock on `state/lock` and has its pid in `state/pid`.
        """

    def running(self) -> bool:
        """Whether the supervisor lives, or a step that it has left behind."""

    def stop(self) -> None:
        """Sends the supervisor SIGTERM, and returns once it and its steps have ended."""

    def interact(self, system: System, argv: Sequence[str]) -> int:
        """Runs a command in the folder on the user's terminal, with WORK and CACHE set."""


class Target(Protocol):
    @property
    def name(self) -> str: ...

    def inspect(self) -> Facts:
        """Asks the target what it is, changing nothing."""

    def provide(self, needs: Needs) -> System:
        """Makes the target ready: builds the image, or installs the packages. Quick when there is nothing to do."""

    def workspace(self, name: str) -> Workspace: ...

    def workspaces(self) -> list[Workspace]: ...

    def clear_caches(self) -> None:
        """Deletes what outlives work folders."""

    def close(self) -> None: ...
