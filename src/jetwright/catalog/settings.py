"""The keys of `jetwright.toml`."""

# ruff: noqa: RUF012 (pydantic copies defaults)

import re
from typing import Annotated, ClassVar, Literal
from urllib.parse import unquote

from pydantic import AfterValidator, BeforeValidator, Field

from jetwright.catalog.fields import ANY_CASE, Model, PythonText, VersionText

ToolchainChoice = Literal["auto", "native", "emulated"]
_SERVER = r"(https?://([^/\s#?\[\]]+@)?|ssh://([\w.-]+@)?|git://)([\w.-]+|\[[0-9a-fA-F:]+\])(:\d+)?"
_PATH = r"[\w.~%+:/-]*"
_REGISTRY_HOST = r"(localhost|[\w-]+(\.[\w-]+)+|[\w-]+(?=:))(:\d+)?"


def _listed(value: object) -> object:
    return value if isinstance(value, list) else [value]


def _size(text: str) -> str:
    match = re.fullmatch(r"([0-9]+(?:\.[0-9]+)?) ?([MGT])(I?)B?", text.strip().upper())
    if not match:
        raise ValueError(f'{text!r} is not a valid size. Write one such as "500M" or "20G".')
    return match[1] + match[2] + match[3].lower()


def _release(text: str) -> str:
    if "+" in text:
        raise ValueError(f'Jetwright adds the label after the + itself. Write "{text.partition("+")[0]}".')
    return text


def _switch_names(switches: dict[str, str]) -> dict[str, str]:
    for name in switches:
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            raise ValueError(f"{name!r} is not a valid name for a switch. Use letters, digits and _.")
    return switches


def _mirror(text: str) -> str:
    """An error never repeats the value, which may hold a password."""
    if not re.fullmatch(rf"({_SERVER}(/{_PATH})?|[\w.-]+@[\w.-]+:{_PATH})", text, re.ASCII):
        raise ValueError(
            'this must be a URL such as "https://mirror.example.com/path". '
            "In a password, write / as %2F, # as %23 and ? as %3F."
        )
    return text


def _web_mirror(text: str) -> str:
    if not text.startswith(("http://", "https://")):
        raise ValueError('this must start with http:// or https://, as in "https://mirror.example.com/path".')
    if re.search(r"\s", unquote(text)):
        raise ValueError("apt cannot use a URL or a password with a space in it.")
    return _mirror(text)


def _prefixes(table: dict[str, str]) -> dict[str, str]:
    for prefix in table:
        if re.match(r"https?://[^/]*@", prefix):
            raise ValueError("a key has a user name or a password. The key is the original URL, the value its mirror.")
        try:
            _mirror(prefix)
        except ValueError:
            raise ValueError(f'{prefix!r} must be the start of a URL, such as "https://github.com/".') from None
    return table


def _registry(text: str) -> str:
    if "@" in text:
        raise ValueError("this must not hold a password. Run `docker login` or `podman login` for the registry.")
    name = re.sub(r"^https?://", "", text).rstrip("/")
    if not re.fullmatch(rf"{_REGISTRY_HOST}(/[a-z0-9][a-z0-9._-]*)*", name, re.ASCII):
        raise ValueError(f'{text!r} is not a registry. Write one such as "registry.example.com/docker-hub".')
    return name


def _repository(text: str) -> str:
    if "@" in text:
        raise ValueError("this must not hold a password or a digest. Log in with `docker login` or `podman login`.")
    name = re.sub(r"^https?://", "", text).rstrip("/")
    if not re.fullmatch(rf"(?!-){_REGISTRY_HOST}(/[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*)+", name, re.ASCII):
        raise ValueError(
            f"{text!r} is not a repository. Write a registry and a path in lower case, without a tag, such as "
            '"registry.example.com/team/jetwright" or "docker.io/me/jetwright".'
        )
    return name


_WebMirror = Annotated[str, AfterValidator(_web_mirror)]
_ONE_OR_MORE = BeforeValidator(_listed, json_schema_input_type=str | list[str])


class TargetSettings(Model):
    kind: Annotated[Literal["container", "ssh", "local"], ANY_CASE] = Field(
        default="ssh", description="Where steps run."
    )
    engine: Annotated[Literal["auto", "docker", "podman"], ANY_CASE] = Field(
        default="auto", description="The container engine; auto uses Docker if it works, else Podman."
    )
    memory_gb: float | None = Field(default=None, gt=0, description="A memory limit for the container.")
    host: str | None = Field(default=None, description="A name from ~/.ssh/config, or an address.")
    user: str | None = Field(default=None, description="The account on the board.")
    port: int | None = Field(default=None, ge=1, le=65535, description="The SSH port.")
    identity_file: str | None = Field(default=None, description="The private key to log in with.")
    known_hosts: str | None = Field(default=None, description="The file of trusted host keys.")
    work_dir: str | None = Field(default=None, description="Where work folders and caches go on the target.")
    platform: str | None = Field(default=None, description="The platform that a dry run assumes.")
    board: str | None = Field(default=None, description="The board that a dry run assumes.")


class BuildSettings(Model):
    """Defaults for the flags of the build tasks."""

    target: str = Field(default="docker", description="Where to build.")
    platform: str = Field(default="jetpack-4.6", description="The platform that results must work on.")
    board: Annotated[list[str], _ONE_OR_MORE] = Field(default=[], description="Empty for all boards of the platform.")
    python: Annotated[list[PythonText], _ONE_OR_MORE] = Field(default=[], description="Empty for the default one.")
    toolchain: Annotated[ToolchainChoice, ANY_CASE] = Field(default="auto", description="The compilers on an x86 PC.")
    max_jobs: int | None = Field(default=None, ge=1, description="The maximum number of parallel compilers.")
    out: str = Field(default="dist", description="The results folder.")
    all: list[str] = Field(default=[], min_length=1, description="The projects that build.all builds.")
    precompiled_headers: bool = Field(default=True, description="Whether common headers are compiled once.")


class NetworkSettings(Model):
    """Mirrors and certificates. Debian's mirror, the index and the certificates default to those of this machine."""

    offline: ClassVar[bool] = False

    debian_mirror: str | None = Field(default=None, description="The URL of a Debian mirror.")
    pip_index: str | None = Field(default=None, description="The URL of a package index.")
    ca_bundle: str | None = Field(default=None, description="A file of certificates to trust.")
    check_valid_until: bool | None = Field(default=None, description="False accepts expired apt indexes.")
    registry: bool = Field(default=True, description="False bootstraps Debian base images without asking a registry.")
    ubuntu_mirror: _WebMirror | None = Field(default=None, description="A mirror of Ubuntu's archive for x86-64.")
    ubuntu_ports_mirror: _WebMirror | None = Field(default=None, description="A mirror of Ubuntu's archive for arm64.")
    nvidia_mirror: _WebMirror | None = Field(default=None, description="A mirror of NVIDIA's Jetson apt repository.")
    registry_mirror: Annotated[str, AfterValidator(_registry)] | None = Field(
        default=None, description="A registry that serves Docker Hub's images."
    )
    mirrors: Annotated[dict[str, Annotated[str, AfterValidator(_mirror)]], AfterValidator(_prefixes)] = Field(
        default={}, description="The start of a URL, and what replaces it: for git, downloads and apt."
    )


class OfflineNetworkSettings(NetworkSettings):
    """Those of a build with --offline. No file can ask for this, because only the build tasks can work so."""

    offline: ClassVar[bool] = True


class CacheSettings(Model):
    max_size: Annotated[str, AfterValidator(_size)] = Field(default="20G", description="The compiler cache's size.")
    remote_storage: str | None = Field(default=None, description="ccache's remote storage, such as an http:// URL.")


class ImageSettings(Model):
    """The builder and runtime images that Jetwright makes for itself."""

    repository: Annotated[str, AfterValidator(_repository)] | None = Field(
        default=None, description="Your own repository for them. An image that it has is pulled, not built."
    )
    push: bool = Field(default=False, description="Whether builds push their images to that repository.")
    keep_days: int = Field(default=30, ge=1, description="How long `clean --images` keeps an image after its last use.")
    whole_toolkit: bool = Field(
        default=False, description="Whether builder images keep CUDA's static libraries, profilers and samples."
    )


class ProjectSettings(Model):
    """How one project is built, also as a dependency of another. Flags override these."""

    version: Annotated[VersionText, AfterValidator(_release)] | None = Field(
        default=None, description="The release, as for --version."
    )
    options: Annotated[list[str], _ONE_OR_MORE] = Field(default=[], description="NAME turns one on, and no-NAME off.")
    switches: Annotated[dict[str, str], AfterValidator(_switch_names)] = Field(
        default={}, description="Build switches, as for --set."
    )
    patches: Annotated[list[str], _ONE_OR_MORE] = Field(default=[], description="Patch files, relative to this file.")


class Settings(Model):
    format: Literal[1] = Field(default=1, description="The version of this file's format.")
    include: Annotated[list[str], _ONE_OR_MORE] = Field(
        default=[], description="Folders with your own configs/ and recipes/, relative to this file."
    )
    build: BuildSettings = BuildSettings()
    network: NetworkSettings = NetworkSettings()
    cache: CacheSettings = CacheSettings()
    targets: dict[str, TargetSettings] = {}
    projects: dict[str, ProjectSettings] = {}
    images: ImageSettings = ImageSettings()
