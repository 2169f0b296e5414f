"""The JSON record beside each result: enough to repeat the build."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict


class _Record(BaseModel):
    """Keys that a later release adds are kept."""

    model_config = ConfigDict(extra="allow")


class ExtraSourceRecord(_Record):
    name: str
    kind: str
    location: str
    revision: str  # the commit, the download's SHA-256 or the package's version
    destination: str  # below the source tree


class SourceRecord(_Record):
    kind: str
    location: str
    revision: str  # the commit, the archive's hash or the package's version
    sha256: str  # of the tree as it was built, edits and patches included
    extra_sources: list[ExtraSourceRecord] = []


class FileRecord(_Record):
    name: str
    sha256: str


class DependencyRecord(_Record):
    project: str
    version: str
    origin: str
    file: FileRecord | None = None


class ToolchainRecord(_Record):
    mode: str  # native, emulated or host
    compiler: str
    swapped: list[str] = []
    fallbacks: dict[str, str] = {}
    differences: dict[str, str] = {}


class CheckRecord(_Record):
    name: str
    status: Literal["passed", "failed", "not-run"]
    message: str = ""
    seconds: float = 0
    gpu: bool = False


class SmokeRecord(_Record):
    target: str
    board: str | None = None
    python: str
    finished: str
    checks: list[CheckRecord]


class Manifest(_Record):
    format: Literal[1] = 1
    jetwright: str
    file: str
    made_with: list[str] = []  # the other files of the same build
    sha256: str
    size: int
    key: str  # the hash of all that was asked for; a result is reused only where it is the same
    project: str
    distribution: str | None
    version: str  # without the local label
    label: str
    platform: str
    boards: list[str]
    gpu_archs: list[str]
    python: str | None  # None for an archive that serves every Python
    evidence: str
    options: list[str]
    features: list[str]
    switches: dict[str, str]
    source: SourceRecord | None
    edits: list[str]
    patches: list[FileRecord]
    dependencies: list[DependencyRecord]
    build_requirements: list[str]  # as installed
    runtime_packages: list[str]  # apt, its dependencies' included
    runtime_requirements: list[str]  # pip
    target: str
    image: str | None
    toolchain: ToolchainRecord
    steps: dict[str, float]  # seconds, summed over resumed runs
    command: list[str]
    finished: str  # ISO 8601, UTC
    audit: dict[str, Any] | None = None  # as `audit --json` gives it
    smoke: list[SmokeRecord] = []  # the latest for each target
    steps_digest: str = ""  # of the steps that made it; empty where that was not recorded
    system: str = ""  # the identity of the image or board that they ran on
    build_tag: int = 0  # 1 for the first result that replaces one of the same name, and so on
