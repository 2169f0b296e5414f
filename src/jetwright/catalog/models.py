"""The typed entries of the catalog."""

# ruff: noqa: RUF012 (pydantic copies defaults)

import functools
import re
from pathlib import Path, PurePosixPath
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, model_validator

from jetwright.catalog.fields import Model, Pattern, Requirement, Specifier, VersionOrRange, VersionText

Evidence = Literal["built", "reported", "expected"]
Family = Literal["gcc", "clang"]


def _below(text: str) -> str:
    path = PurePosixPath(text)
    if path.is_absolute() or not path.parts or ".." in path.parts:
        raise ValueError(f'{text!r} must be a path inside the source, such as "third_party/zlib".')
    return str(path)


InnerPath = Annotated[str, AfterValidator(_below)]


class When(Model):
    """A condition on a build; every given field must match. Versions are PEP 440 specifiers such as `>=1.8,<2`."""

    version: Specifier | None = None
    python: Specifier | None = None
    cuda: Specifier | None = None
    cudnn: Specifier | None = None
    tensorrt: Specifier | None = None
    gcc: Specifier | None = None
    clang: Specifier | None = None
    has_cuda: bool | None = None
    platforms: list[str] = Field(default=[], description="Shell patterns; one must match the platform's name.")
    gpu_archs: list[str] = Field(default=[], description="The build must include one of them.")
    option: str | None = Field(default=None, description="A named option that must be on.")
    source: str | None = Field(default=None, description="The kind of source in use; !debian is any other.")
    # Serialized conditions and sources are cache keys, so a new field must be excluded from them.
    glibc: Specifier | None = Field(default=None, exclude=True)
    all_gpus: Specifier | None = Field(default=None, exclude=True, description="Every GPU architecture must match.")

    @functools.cached_property
    def given(self) -> list[tuple[str, object]]:
        return [(key, value) for key in type(self).model_fields if (value := getattr(self, key)) not in (None, [])]


class Board(Model):
    name: str
    title: str
    soc: str = Field(description="The device tree's chip name, such as tegra194.")
    modules: list[str] = Field(default=[], description="Prefixes of module ids in the device tree, such as p3668.")
    aliases: list[str] = []
    gpu_archs: list[VersionText] = Field(description="Compute capabilities, such as 7.2.")
    cores: int
    memory_gb: int
    unverified: list[str] = []


class AptRepository(Model):
    url: str
    suite: str
    components: list[str] = ["main"]
    key_url: str | None = None


class Compiler(Model):
    family: Family
    version: VersionText
    cc: str = Field(description="The program's name, such as gcc-12.")
    cxx: str
    packages: list[str]
    native_packages: list[str] = Field(default=[], description="The x86-64 build of it that emits arm64 code.")


class Component(Model):
    """CUDA, cuDNN or TensorRT, as a platform has it."""

    version: VersionText
    packages: list[str]
    runtime_packages: list[str] = []
    requirements: list[Requirement] = Field(default=[], description="pip requirements, if apt has no cuDNN.")


class Cuda(Component):
    home: str
    native_packages: list[str] = Field(default=[], description="The x86-64 nvcc of the same version.")


class Prebuilt(Model):
    """A project that needs no build on a platform. pip installs it, or apt if `packages` is given."""

    versions: Specifier = Field(default="", description="A PEP 440 specifier; empty for any.")
    packages: list[str] = []
    runtime_packages: list[str] = []
    requirements: list[Requirement] = Field(default=[], description="pip requirements that apt does not provide.")


class ImageEdit(Model):
    """A change to a file of the toolchain in a builder image. It must change something."""

    file: str
    sed: str = Field(description="A sed command, with extended regular expressions.")
    why: str = Field(min_length=1)


class Platform(Model):
    """A system that a wheel must work on, such as one point release of JetPack."""

    name: str
    aliases: list[str] = []
    label: str = Field(
        pattern="^[a-z][a-z0-9]*$", description="Starts the local version label of results, such as jp461."
    )
    arch: Literal["aarch64", "x86_64"] = "aarch64"
    os: str = Field(description="debian or ubuntu, as in /etc/os-release.")
    os_version: str
    codename: str
    base_image: str | None = Field(default=None, description="None if only the board itself can build.")
    components: list[str] = Field(default=[], description="Parts of the distribution's archive to turn on.")
    debconf: list[str] = Field(default=[], description="debconf answers for an image's packages.")
    l4t: list[str] = []
    glibc: VersionText
    glibcxx: VersionText
    cmake: VersionText | None = Field(default=None, description="The version of the distribution's CMake.")
    compilers: list[Compiler] = Field(min_length=1, description="The first that works with a release is used.")
    pythons: dict[VersionText, list[str]] = Field(
        description="Maps the distribution's Python versions to their packages, the system's default first."
    )
    default_pythons: list[VersionText] = Field(min_length=1)
    cuda: Cuda | None = None
    cudnn: Component | None = None
    tensorrt: Component | None = None
    repositories: list[AptRepository] = []
    native_repositories: list[AptRepository] = []
    boards: list[str] = []
    prebuilt: dict[str, Prebuilt] = {}
    unverified: list[str] = []
    native_python: str = Field(default="python3", description="The x86-64 Python that runs generators on a PC.")
    image_edits: list[ImageEdit] = []
    upgrade: str = Field(default="", description="What a board with this L4T must install to become this platform.")
    warning: str = Field(
        default="", description="Shown before each build, for a system that its vendor does not support."
    )

    @property
    def is_stock_jetpack(self) -> bool:
        """Whether it is the unmodified JetPack of its L4T versions."""
        return bool(self.l4t) and not (self.upgrade or self.warning)

    def serves(self, found: "Platform") -> bool:
        """Whether a host detected as `found` can be used as this platform. An upgrade keeps the old CUDA too."""
        return self.name == found.name or bool((self.upgrade or found.upgrade) and set(self.l4t) & set(found.l4t))


class _Source(Model):
    """Settings that any kind of source may add to the build that uses it."""

    when: When = When()
    switches: dict[str, str] = {}
    packages: list[str] = []
    runtime_packages: list[str] = []
    extra_sources: list["ExtraSource"] = Field(default=[], exclude=True)


class GitSource(_Source):
    kind: Literal["git"] = "git"
    url: str
    tag: str | None = Field(default=None, description="A tag or branch; None for the default branch.")
    commit: str | None = Field(default=None, description="The commit that the tag must point to.")


class ArchiveSource(_Source):
    kind: Literal["archive"] = "archive"
    url: str
    sha256: str | None = Field(description="None only for an archive that the user names.")


class DebianSource(_Source):
    kind: Literal["debian"] = "debian"
    package: str
    suite: str
    version: str = Field(description="The upstream version that the package must contain.")
    patched: bool = Field(default=False, description="Whether Debian's own patches are applied.")


class LocalSource(_Source):
    kind: Literal["local"] = "local"
    path: str


class PypiSource(_Source):
    """A source distribution from the index that the user's pip uses."""

    kind: Literal["pypi"] = "pypi"
    package: str
    version: str = "{version}"
    sha256: str | None = Field(default=None, description="None uses the hash from the index.")


Source = Annotated[GitSource | ArchiveSource | DebianSource | LocalSource | PypiSource, Field(discriminator="kind")]


class ExtraArchiveSource(ArchiveSource):
    """An extra source to download. Some projects publish only a SHA-1 or an MD5 hash."""

    sha256: str | None = Field(default=None, pattern="^[0-9a-f]{64}$")
    md5: str | None = Field(default=None, pattern="^[0-9a-f]{32}$")
    sha1: str | None = Field(default=None, pattern="^[0-9a-f]{40}$")


class ExtraSource(Model):
    """Code or data from elsewhere that is copied into the source tree. A later row replaces one of the same name."""

    name: str = Field(min_length=1)
    when: When = When()
    source: Annotated[GitSource | ExtraArchiveSource | DebianSource | LocalSource, Field(discriminator="kind")]
    destination: InnerPath = Field(description="Its path in the source tree, as a folder or a file.")
    unpack: bool = Field(default=True, description="False keeps a download or a local file as one file.")
    subfolder: InnerPath | None = Field(default=None, description="Use only this folder of it.")

    @model_validator(mode="after")
    def _check(self) -> "ExtraSource":
        source = self.source
        if misplaced := source.model_fields_set & _Source.model_fields.keys():
            raise ValueError(f"the source of an extra source cannot have {min(misplaced)!r}.")
        if isinstance(source, GitSource) and not re.fullmatch("[0-9a-f]{40}", source.commit or ""):
            raise ValueError("a git source must be pinned: give its commit, with all 40 digits.")
        if isinstance(source, ExtraArchiveSource) and not (source.sha256 or source.md5 or source.sha1):
            raise ValueError("an archive must be pinned: give its sha256 or its md5.")
        if not self.unpack and (self.subfolder or source.kind not in ("archive", "local")):
            raise ValueError(
                "unpack = false works only with an archive or a local file, and cannot be combined with subfolder."
            )
        return self


class DownloadList(Model):
    """A source file that lists what the build would download. Each download becomes an extra source, not unpacked."""

    when: When = When()
    file: InnerPath
    pattern: Pattern = Field(description="Matches each download that is wanted, with the groups name, url and sha1.")
    destination: InnerPath = Field(description="The folder to save them in, each under its URL's host and path.")

    @model_validator(mode="after")
    def _check(self) -> "DownloadList":
        if re.compile(self.pattern).groupindex.keys() != {"name", "url", "sha1"}:
            raise ValueError("pattern must have the named groups name, url and sha1, as in (?P<url>...).")
        return self


class Submodule(Model):
    """Special handling of one git submodule. By default, its recorded commit is fetched."""

    path: InnerPath
    when: When = When()
    skip: bool = Field(default=False, description="Whether to skip it, and remove it from .gitmodules.")
    needed_by: list[str] = Field(default=[], description="It is not skipped if one of these switches is on.")
    tags_in: InnerPath | None = Field(default=None, description="A file of the source that names tags to fetch.")
    tag_pattern: Pattern | None = Field(default=None, description="Its one group matches a tag or commit in that file.")

    @model_validator(mode="after")
    def _check(self) -> "Submodule":
        if self.skip == bool(self.tags_in) or bool(self.tags_in) != bool(self.tag_pattern):
            raise ValueError("give either skip = true, or both tags_in and tag_pattern.")
        if self.tag_pattern and re.compile(self.tag_pattern).groups != 1:
            raise ValueError("tag_pattern must have exactly one group, around the tag.")
        if self.needed_by and not self.skip:
            raise ValueError("needed_by requires skip = true.")
        return self


class RequiredFile(Model):
    """A file that the build needs, but that some kinds of source do not include."""

    when: When = When()
    files: list[InnerPath] = Field(min_length=1, description="One of them must exist.")
    reason: str = Field(min_length=1)


class StandaloneSource(Model):
    """A python-build-standalone interpreter, fetched through uv."""

    kind: Literal["standalone"] = "standalone"
    version: VersionText


class CondaSource(Model):
    """conda-forge's interpreter, fetched through micromamba."""

    kind: Literal["conda"] = "conda"
    version: VersionText


PythonSource = Annotated[StandaloneSource | CondaSource | ArchiveSource, Field(discriminator="kind")]


class Pythons(Model):
    """Where to get a Python version that the distribution does not have."""

    build_packages: list[str] = Field(description="apt packages needed to compile one from source.")
    sources: dict[VersionText, list[PythonSource]] = Field(description="Each version's sources, tried in order.")


class Edit(Model):
    """A change to a source file, located by a regular expression. It is safe to apply twice."""

    name: str
    why: str
    when: When = When()
    files: list[str] = Field(description="The file's path in different releases; the first that exists is used.")
    find: Pattern = Field(description="A regular expression (multi-line mode) that must match exactly once.")
    replace: str
    done: Pattern = Field(description="A regular expression that matches after the change is applied.")
    optional: bool = Field(default=False, description="Whether the file or the text to find may be missing.")


class Option(Model):
    help: str
    default: bool = False
    needs: list[str] = Field(default=[], description="Projects that it requires, each at its default version.")
    default_when: When | None = Field(default=None, description="The builds in which it is on by default.")
    statement: str = Field(default="", description="What the user confirms by turning it on. Required to build.")


class Pin(Model):
    """What a build installs. If two rows name the same pip package, or CMake, the later one is used."""

    when: When = When()
    requirements: list[Requirement] = Field(default=[], description="pip requirements to build.")
    runtime_requirements: list[Requirement] = Field(default=[], description="pip requirements to run the result.")
    packages: list[str] = Field(default=[], description="apt packages to build.")
    cmake: Specifier | None = Field(default=None, description="Installed from apt if that version fits, else from pip.")


class Constraint(Model):
    """Preferred versions of pip packages, used wherever a build's requirements allow them. It installs nothing."""

    when: When = When()
    versions: dict[str, VersionText]


class Conflict(Model):
    when: When
    reason: str = Field(min_length=1)


class Note(Model):
    """What the user is told before a build starts."""

    when: When
    text: str = Field(min_length=1)


class Preference(Model):
    """What is chosen if the request does not say."""

    when: When
    versions: Specifier = Field(default="", description="The releases that are known to work.")
    compiler: str | None = Field(default=None, description="A family or a program's name.")


class Sighting(Model):
    """Evidence that a build works."""

    when: When
    level: Literal["built", "reported"]
    note: str = Field(min_length=1)


class Release(Model):
    """One version of a project."""

    version: VersionText
    python: Specifier = Field(default="", description="A PEP 440 specifier; empty for any.")
    commit: str | None = Field(default=None, description="The commit that its git tag must point to.")
    sources: list[Source] = Field(default=[], description="Tried in order.")
    needs: dict[str, VersionOrRange] = Field(default={}, description="The version or range of each project it needs.")
    when: When = Field(default=When(), description="The builds that this release is for.")


class Project(Model):
    """A recipe's entry: its names, options and releases."""

    name: str
    title: str
    folder: Path = Field(description="The recipe's folder.")
    distribution: str | None = Field(default=None, description="Its pip name; None if the result is an archive.")
    keep_git: bool = Field(default=False, description="Whether its build needs the .git folder.")
    options: dict[str, Option] = {}
    edits: list[Edit] = []
    cut_from: str | None = Field(
        default=None, description="The project whose result it repacks, and whose releases it shares."
    )
    sources: list[Source] = Field(
        default=[], description="Tried after a release's sources; {version} and {commit} are filled in."
    )
    pins: list[Pin] = []
    conflicts: list[Conflict] = []
    preferences: list[Preference] = []
    evidence: list[Sighting] = []
    notes: list[Note] = []
    releases: list[Release] = Field(description="Oldest first.")
    extra_sources: list[ExtraSource] = []
    download_lists: list[DownloadList] = []
    submodules: list[Submodule] = []
    required_files: list[RequiredFile] = []
    constraints: list[Constraint] = Field(default=[], description="From constraints.toml, then from this project.")
    provides: list[str] = Field(default=[], description="Other distributions that its wheel replaces.")

    @property
    def is_package(self) -> bool:
        """Whether it has no recipe, which means that its build code is untrusted."""
        return False

    @property
    def user_changes(self) -> list[object]:
        """The user's additions, which make its results differ from the standard ones."""
        return []
