"""Collects what wheels need to run, on a target of their platform, into the archive that install.sh installs from."""

import shlex
import shutil
import tarfile
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from jetwright.catalog.settings import Settings
from jetwright.errors import BuildError, RequestError
from jetwright.files import replacing, sha256_file, tail
from jetwright.network import Network
from jetwright.paths import dockerfiles
from jetwright.pipeline.bundle.contents import Contents
from jetwright.plan import python as python_module
from jetwright.plan.packages import runtime_packages
from jetwright.plan.python import VENV_FUNCTIONS, python_step
from jetwright.plan.steps import Step, beside
from jetwright.report import Reporter
from jetwright.run.runner import Job, StepFailed, run
from jetwright.sources.python import python_inputs
from jetwright.store.results import manifest_path
from jetwright.targets.base import Needs, Target
from jetwright.verify.audit.libraries import Table, load_table

FORMAT = "1"


def bundle(
    contents: Contents,
    file: Path,
    cuda: bool,
    target: Target,
    settings: Settings,
    reporter: Reporter,
    libraries: Table | None = None,
) -> None:
    """Without `cuda` the board must have the platform's CUDA, cuDNN and TensorRT, as a flashed one does."""
    nvidia = (libraries or load_table()).nvidia_packages(contents.platform)
    left_out = () if cuda else (*runtime_packages(contents.platform), *nvidia)
    # A board that has the Python's headers can take the bundle's newer Python only together with newer headers.
    debs = sorted({*contents.packages, *contents.python.dev_packages} - set(left_out))
    with (
        replacing(file) as partial,
        gathered(contents, debs, target, settings, reporter) as folder,
        tarfile.open(partial, "w") as archive,
    ):
        archive.add(folder, file.name.removesuffix(".tar"), filter=_anonymous)


@contextmanager
def gathered(
    contents: Contents, debs: Sequence[str], target: Target, settings: Settings, reporter: Reporter
) -> Iterator[Path]:
    """A folder with install.sh and all that it installs; of system packages, `debs` and what they depend on."""
    platform, install = contents.platform, contents.install
    own = target.inspect().platform
    if own and own.name != platform.name:
        raise RequestError(f"The wheels are for {platform.name}, but {target.name} runs {own.name}.")
    if not own and not platform.base_image:
        raise RequestError(f"{platform.name} has no image.", "Name a board that has a network with --target.")
    system = target.provide(Needs(platform, contents.packages, toolchain=settings.build.toolchain))
    interpreter = python_inputs(contents.python, platform, settings, reporter)
    wheels = {wheel.name: wheel for wheel in contents.wheels}
    steps = [
        python_step(contents.python, [*install.requirements, "pip"], list(wheels), install.system_site),
        Step("wheels", beside(__file__, "wheels.sh"), cwd="wheels", after=("python",)),
        *([_debs_step(debs)] if debs else []),
    ]
    network = Network.detect(settings.network)
    env = {} if own else {"APT_SETTINGS": network.apt_settings, "DEBIAN_MIRROR": network.debian_mirror or ""}
    workspace = target.workspace(f"bundle-{contents.name}")
    try:
        run(workspace, system, Job(steps, wheels | interpreter, env=env), reporter, fresh=not workspace.running())
    except StepFailed as failure:
        raise BuildError(f"{failure.message}\n{tail(failure.log)}", failure.fix) from None

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "bundle")
        for part in ("wheels", "debs"):
            for name in workspace.names(part):
                workspace.download(f"{part}/{name}", folder / part / name)
        workspace.remove()
        for path in [*contents.wheels, *filter(Path.is_file, map(manifest_path, contents.wheels))]:
            shutil.copyfile(path, folder / "wheels" / path.name)
        for name, path in interpreter.items():
            shutil.copyfile(path, folder / name)
        _add_scripts(folder, contents)
        yield folder


def _debs_step(packages: Sequence[str]) -> Step:
    script = f"packages=({shlex.join(packages)})\n" + beside(__file__, "debs.sh")
    return Step("debs", script, cwd="debs", files={"mirror.sh": (dockerfiles() / "scripts/mirror.sh").read_text()})


def _add_scripts(folder: Path, contents: Contents) -> None:
    platform = contents.platform
    facts = {
        "FORMAT": FORMAT,
        "PLATFORM": platform.name,
        "SYSTEM": f"{platform.os} {platform.os_version} {platform.arch}",
        "L4T": " ".join(platform.l4t),
        "PYTHON": contents.python.version,
        "SYSTEM_SITE": "1" if contents.install.system_site else "",
        "PACKAGES": " ".join(contents.packages),
    }
    (folder / "facts.sh").write_text("".join(f"{name}={shlex.quote(value)}\n" for name, value in facts.items()))
    (folder / "install.sh").write_text(beside(__file__, "install.sh"))
    (folder / "install.sh").chmod(0o755)
    (folder / "venv.sh").write_text(VENV_FUNCTIONS)
    if contents.python.sources:
        (folder / "interpreter.sh").write_text(beside(python_module.__file__, "interpreter.sh"))
    files = sorted(filter(Path.is_file, folder.rglob("*")))
    (folder / "SHA256SUMS").write_text("".join(f"{sha256_file(path)}  {path.relative_to(folder)}\n" for path in files))


def _anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = 0
    member.uname = member.gname = "root"
    return member
