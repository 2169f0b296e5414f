"""Builds the images of Dockerfiles/, each named by a hash of what it is made from."""

import os
import shlex
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from jetwright import paths
from jetwright.catalog.models import AptRepository, Platform
from jetwright.errors import TargetError
from jetwright.files import fingerprint, sha256_file, tail
from jetwright.network import APT_MIRROR_FUNCTIONS, Network
from jetwright.paths import dockerfiles
from jetwright.plan.packages import toolchain_packages
from jetwright.plan.steps import beside
from jetwright.process import Argv, answer
from jetwright.report import Reporter
from jetwright.sources.tree import Slot
from jetwright.targets.base import Needs
from jetwright.targets.container.bootstrap import LENT, bootstrap_argv
from jetwright.targets.container.engine import Engine, host_machine
from jetwright.targets.container.logged import log_of, run_logged
from jetwright.targets.container.repository import BASE_LABEL, Repository
from jetwright.targets.container.usage import Usage

_QEMU_CPU = "cortex-a72"  # for mmdebstrap, as in builder.Dockerfile
# Two tries, as in libc-bin's own installation script. 139 is a segmentation fault.
_LDCONFIG = "/sbin/ldconfig || /sbin/ldconfig; echo $?"


class ImageFailed(TargetError):
    """An image could not be built. `log` is a local file that holds this attempt's output."""

    def __init__(self, message: str, log: Path) -> None:
        super().__init__(message, f"The full log is in {log}")
        self.log = log


def image_arguments(needs: Needs) -> dict[str, str]:
    """The arguments of builder.Dockerfile, except its base images."""
    arguments = _choices(needs)
    lent = {name: value for name, value in arguments.items() if name.startswith("NATIVE_")}
    return arguments | {"SCRIPTS_DIGEST": _digest("scripts"), "NATIVE_DIGEST": fingerprint(_digest("native"), lent)}


def _choices(needs: Needs) -> dict[str, str]:
    platform, compiler = needs.platform, needs.compiler
    own_python = next(iter(platform.pythons.values()), [])
    python = [name for name in own_python if not name.endswith("-dev")]
    # CMake must be there when programs are swapped, whether this recipe uses it or not.
    shared = sorted({*toolchain_packages(platform, compiler), "cmake", *own_python} - {*python}) if compiler else []
    arguments = {
        "PYTHON_PACKAGES": " ".join(python),
        "NATIVE_PYTHON": platform.native_python,
        "COMPONENTS": " ".join(name for name in platform.components if name != "main"),
        "REPOSITORIES": _repositories(platform.repositories),
        "DEBCONF": ";".join(platform.debconf),
        "PACKAGES": " ".join(sorted(set(needs.packages) - {*shared, *python})),
    }
    if compiler:
        arguments |= {
            "TOOLCHAIN_PACKAGES": " ".join(shared),
            "IMAGE_EDITS": shlex.join(word for edit in platform.image_edits for word in (edit.file, edit.sed)),
            "COMPILER": compiler.cc,
            "CXX_COMPILER": compiler.cxx,
            "NATIVE_PACKAGES": " ".join(compiler.native_packages),
            "NATIVE_REPOSITORIES": _repositories(platform.native_repositories),
            "NATIVE_CUDA_PACKAGES": " ".join(platform.cuda.native_packages) if platform.cuda else "",
            "SLIM": "1" if platform.cuda and not needs.whole_toolkit else "",
            "CUDA_ROOT": platform.cuda.home if platform.cuda else "",
        }
    return arguments


def _repositories(repositories: Iterable[AptRepository]) -> str:
    return ";".join(" ".join([each.key_url or "-", each.url, each.suite, *each.components]) for each in repositories)


def host_secret(network: Network) -> str:
    """The secret "host" of builder.Dockerfile."""
    if not (mirrors := network.apt_mirrors()):
        return network.image_secret()
    hooks = f"APT_MIRRORS={shlex.quote(mirrors)}\n{APT_MIRROR_FUNCTIONS}{beside(__file__, 'mirrors.sh')}"
    return network.image_secret() + hooks


def stage_name(needs: Needs, native: bool) -> str:
    if needs.compiler:
        return "native" if native else "builder"
    return "native-runtime" if native else "runtime"


def image_tag(needs: Needs, native: bool) -> str:
    platform, stage, arguments = needs.platform, stage_name(needs, native), _choices(needs)
    content = fingerprint(platform.base_image, arguments, *_files(native))
    return f"localhost/jetwright-{stage}:{platform.name}-{content[:12]}"


def dockerfiles_digest(native: bool) -> str:
    """It changes when the files in Dockerfiles/ give every image of this kind a new name."""
    return fingerprint(*_files(native))


def _files(native: bool) -> tuple[str, list[str]]:
    folders = ["scripts", "native"] if native else ["scripts"]
    return sha256_file(dockerfiles() / "builder.Dockerfile"), [_digest(name) for name in folders]


def _digest(folder: str) -> str:
    return fingerprint([sha256_file(path) for path in sorted((dockerfiles() / folder).rglob("*")) if path.is_file()])


def _host_arch() -> str:
    return "arm64" if host_machine() == "aarch64" else "amd64"


def _base_tag(platform: Platform, arch: str) -> str:
    """One name for each architecture: an engine keeps only one image under a registry's name."""
    return f"localhost/jetwright-base:{platform.codename}-{fingerprint(str(platform.base_image))[:8]}-{arch}"


def _base_arguments(platform: Platform) -> dict[str, str]:
    host = _host_arch()
    bases = {"BASE": _base_tag(platform, "arm64"), "HOST_BASE": _base_tag(platform, host)}
    return bases | {"HOST_PLATFORM": f"linux/{host}"}


@dataclass(frozen=True)
class Images:
    engine: Engine
    network: Network
    reporter: Reporter
    repository: Repository | None = None

    def ensure(self, needs: Needs, native: bool) -> str:
        """The tag of the image for `needs`, pulled or built now if the engine does not have it."""
        tag, usage, repository = image_tag(needs, native), Usage(self.engine.name), self.repository
        usage.note(tag, dockerfiles=dockerfiles_digest(native))
        for arch in {"arm64", _host_arch()}:  # The next image of this platform is built on them.
            usage.note(_base_tag(needs.platform, arch))
        if not self.engine.has_image(tag):
            self.network.require(f"The image {tag}")
            with self._lock(tag):
                if not self.engine.has_image(tag):
                    pulled = [repository.name] if repository and repository.pull(tag) else []
                    usage.note(tag, repositories=pulled)
                    if not pulled:
                        self._make(tag, needs, native)
        if repository and repository.pushes and not self.network.offline:
            self._push(repository, tag, needs.platform)
        return tag

    def _push(self, repository: Repository, tag: str, platform: Platform) -> None:
        """Also an image that was built before the user asked for pushes."""
        usage = Usage(self.engine.name)
        with self._lock(f"push {tag}"):
            have = usage.note(tag).repositories
            if repository.name not in have and repository.push(tag, platform, self.base_digest(platform, tag)):
                usage.note(tag, repositories=[*have, repository.name])

    def base_arguments(self, platform: Platform) -> dict[str, str]:
        """The arguments that name the base images, once these are there."""
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda arch: self._base(platform, arch), {"arm64", _host_arch()}))
        return _base_arguments(platform)

    def base_digest(self, platform: Platform, image: str | None = None) -> str | None:
        """The registry's digest of the arm64 base image, or the engine's own for one that was made here.

        If `image` was pulled, it is the digest on the PC that built it.
        """
        label = f'{{{{with index .Config.Labels "{BASE_LABEL}"}}}}{{{{.}}}}{{{{end}}}}'
        if image and (
            told := (answer([*self.engine.argv, "image", "inspect", "--format", label, image]) or "").strip()
        ):
            return told if told.startswith("sha256:") else None
        listing = "{{range .RepoDigests}}{{.}} {{end}}{{.Id}}"
        found = answer([*self.engine.argv, "image", "inspect", "--format", listing, _base_tag(platform, "arm64")])
        digests = (each.rpartition("@")[2] for each in (found or "").split() if not each.startswith("localhost/"))
        return next((f"sha256:{each.removeprefix('sha256:')}" for each in digests), None)

    def _make(self, tag: str, needs: Needs, native: bool) -> None:
        """The x86-64 stages and the arm64 ones each keep one core busy, so they are built side by side first."""
        self.reporter.info(f"Building the image {tag}; it is kept for later builds.")
        arguments = image_arguments(needs) | _base_arguments(needs.platform)

        def x86_stages() -> None:
            self._base(needs.platform, _host_arch())
            self._build(f"{tag}-x86", "x86-compilers", arguments)

        with ThreadPoolExecutor() as pool:
            x86 = pool.submit(x86_stages) if native and needs.compiler else None
            self.base_arguments(needs.platform)
            if x86:
                self._build(f"{tag}-arm64", "toolchain", arguments)
                x86.result()
        self._build(tag, stage_name(needs, native), arguments, f"--tag={tag}")

    def _build(self, name: str, stage: str, arguments: Mapping[str, str], *flags: str) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            secret = Path(scratch, "host")
            secret.write_text(host_secret(self.network))
            argv: list[str | Path] = [*self.engine.build_argv(), "--platform=linux/arm64", f"--target={stage}"]
            argv += [*flags, f"--secret=id=host,src={secret}"]
            if self.network.ca_bundle:
                argv.append(f"--secret=id=ca,src={shutil.copy(self.network.ca_bundle, Path(scratch, 'ca'))}")
            argv += [f"--build-arg={name}={value}" for name, value in arguments.items()]
            self._logged(name, [*argv, "-f", dockerfiles() / "builder.Dockerfile", dockerfiles()])

    def _base(self, platform: Platform, arch: str) -> None:
        image, tag = str(platform.base_image), _base_tag(platform, arch)
        with self._lock(tag):
            if self.engine.has_image(tag):
                return
            try:
                self._pull(image, arch, tag)
            except TargetError as error:
                if platform.os != "debian":
                    raise TargetError(
                        f"Could not pull the base image {self.network.mirrored_image(image)}: {error.message}",
                        "Check the container engine's proxy, set network.registry_mirror, or build on a board with "
                        "--host.",
                    ) from None
                self.reporter.info(f"Could not pull {image} for {arch}, so it is made with mmdebstrap.")
                self._bootstrap(platform, arch, tag)
            else:
                if arch != _host_arch():
                    self._try_emulator(image, tag)

    def _pull(self, image: str, arch: str, tag: str) -> None:
        if not self.network.settings.registry:
            raise TargetError("network.registry is false.")
        qualified = self.network.mirrored_image(image)
        with self._lock(image):
            self.engine.call("pull", f"--platform=linux/{arch}", qualified, timeout=900)
            self.engine.call("tag", qualified, tag)

    def _try_emulator(self, image: str, tag: str) -> None:
        """Many builds of QEMU crash in Ubuntu 22.04's ldconfig, which every installation of a library runs."""
        run = [*self.engine.bare_run_argv(), "--network=none", f"--env=QEMU_CPU={_QEMU_CPU}", tag]
        if (answer([*run, "sh", "-c", _LDCONFIG]) or "").split()[-1:] == ["139"]:
            answer([*self.engine.argv, "rmi", tag])  # so that the next command tries again
            raise TargetError(
                f"This machine's QEMU crashes when it runs ldconfig in {image}, so no package can be installed there.",
                "Register another build of QEMU, newer or older, and run the same command again: your distribution's "
                "qemu-user-static, or another tag of tonistiigi/binfmt. Or build on a board with --host.",
            )

    def _bootstrap(self, platform: Platform, arch: str, tag: str) -> None:
        """The root file system is kept, for the other engine and for after the images are deleted."""

        def make(folder: Path) -> dict[str, str]:
            with tempfile.TemporaryDirectory() as scratch:
                argv = bootstrap_argv(platform.codename, arch, self.network, Path(scratch), folder / "rootfs.tar")
                self._logged(tag, argv, PATH=f"{LENT}:{os.environ['PATH']}")
            return {}

        slot = Slot("rootfs", platform.codename, arch)
        slot.fill(make, checked=True)
        build = [*self.engine.build_argv(), f"--platform=linux/{arch}", "-t", tag]
        self._logged(tag, [*build, "-f", shutil.copy(dockerfiles() / "base.Dockerfile", slot.path), slot.path])

    def _lock(self, name: str) -> FileLock:
        return FileLock(paths.lock(f"{self.engine.name} {name}"))

    def _logged(self, tag: str, argv: Argv, **more: str) -> None:
        if not run_logged(argv, log := log_of(tag), self.reporter, QEMU_CPU=_QEMU_CPU, **more):
            raise ImageFailed(f"The image {tag} could not be built:\n{tail(log)}", log)
