"""--fetch, which gathers all that builds need from the network, and the check of that before an --offline build."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from jetwright import paths
from jetwright.catalog.load import Catalog
from jetwright.catalog.models import Platform
from jetwright.catalog.packages import Package
from jetwright.catalog.settings import OfflineNetworkSettings
from jetwright.files import write_atomically
from jetwright.network import Network
from jetwright.pipeline.launch import Launcher, diagnosed
from jetwright.pipeline.options import title
from jetwright.pipeline.prepare import Prepared, stocked
from jetwright.plan.build import Build
from jetwright.plan.packages import runtime_packages, toolchain_packages
from jetwright.plan.plan import SOURCE_TAR
from jetwright.plan.requirements import for_other_packages
from jetwright.run import runner
from jetwright.sources.ccache import ccache_for
from jetwright.sources.declared import declared_requirements
from jetwright.sources.offline_index import Gatherer
from jetwright.sources.wheelhouse import Wheelhouse, wheel_requirements
from jetwright.store.results import Result, rejected_folder, results
from jetwright.targets.base import Needs, System
from jetwright.targets.container.target import ContainerTarget
from jetwright.verify.smoke.session import CMAKE_FOR_CHECKS

_ASKS_THE_BACKEND = "requires"  # the step of recipes/_package that installs what a build backend asks for


def without_network(catalog: Catalog) -> Catalog:
    """With the settings under which nothing is downloaded."""
    settings = catalog.settings
    network = OfflineNetworkSettings(**dict(settings.network))
    cache = settings.cache.model_copy(update={"remote_storage": None})
    return replace(catalog, settings=settings.model_copy(update={"network": network, "cache": cache}))


def check_fetched(prepared: Prepared, catalog: Catalog) -> None:
    """Raises NotFetched for a pip requirement of the build or of its checks, before anything is compiled."""
    plan, gatherer = prepared.plan, _gatherer(prepared.plan.build, catalog)
    for lines in (plan.requirements, plan.runtime_requirements):
        gatherer.gather(lines, _wheels(plan.build))


def note_missing_packages(platform: Platform, packages: Sequence[str]) -> None:
    """The next --fetch for this platform also makes a place with these apt packages."""
    noted = [each for each in _noted(platform) if each != sorted(packages)]
    write_atomically(_notes(platform), json.dumps({"format": 1, "sets": [*noted, sorted(packages)]}).encode())


def _notes(platform: Platform) -> Path:
    return paths.home() / "offline" / "missing" / f"{platform.name}.json"


def _noted(platform: Platform) -> list[list[str]]:
    with suppress(OSError, ValueError, KeyError, TypeError):
        return [[str(name) for name in each] for each in json.loads(_notes(platform).read_bytes())["sets"]]
    return []


def _gatherer(build: Build, catalog: Catalog) -> Gatherer:
    own = [need.project for need in build.dependencies if need.origin != "index"]
    absent = [name for project in own if project.distribution for name in (project.distribution, *project.provides)]
    return Gatherer(Wheelhouse(build.platform, build.python, Network(catalog.settings.network), absent))


def _wheels(build: Build) -> list[Path]:
    return [Path(need.file.path) for need in build.dependencies if need.file and need.project.distribution]


@dataclass(frozen=True)
class _Handed:
    """What a project that is not built yet will probably hand on to those that are built against it."""

    packages: tuple[str, ...] = ()  # apt: those of its builder, which has every library that it can link
    runtime_packages: tuple[str, ...] = ()
    requirements: tuple[str, ...] = ()
    guessed: tuple[str, ...] = ()

    def __add__(self, other: "_Handed") -> "_Handed":
        return _Handed(*((*mine, *vars(other)[name]) for name, mine in vars(self).items()))


@dataclass
class Fetcher:
    """Takes the builds of one request in their order. Locking them has fetched their sources and Pythons."""

    launcher: Launcher
    _handed: dict[str, _Handed] = field(default_factory=dict)

    def fetch(self, prepared: Prepared) -> None:
        plan, build, launcher = prepared.plan, prepared.plan.build, self.launcher
        launcher.reporter.info(f"Fetching the pip and apt packages for {title(build)}")
        waits = [need.project.name for need in build.dependencies if need.origin == "build" and not need.file]
        built = self._built(prepared)
        inherited = sum((self._handed[name] for name in waits), _Handed())
        runtime = (*plan.runtime_packages, *runtime_packages(build.platform, plan.work.features))
        own = _Handed(plan.packages, runtime, plan.runtime_requirements, self._guessed(prepared, built))
        whole = self._handed[build.project.name] = own + inherited

        gatherer, beside = _gatherer(build, launcher.catalog), _wheels(build)
        asked = [*plan.requirements, *for_other_packages(inherited.requirements, plan.requirements)]
        gatherer.gather_guesses(asked, inherited.guessed, beside)
        gatherer.gather_guesses(whole.requirements, whole.guessed, beside)

        toolkit = plan.needs_whole_toolkit(launcher.catalog.settings.images)
        system = self._provide(build, whole.packages, compiler=True, whole_toolkit=toolkit)
        machine = "x86_64" if system.toolchain == "native" else build.platform.arch
        ccache_for(build.platform, [machine], launcher.catalog, launcher.reporter)
        exact = [(*build.python.packages, *each.manifest.runtime_packages) for each in built]
        for packages in [*(exact or [whole.runtime_packages]), *_noted(build.platform)]:
            self._provide(build, packages, compiler=False)
        _notes(build.platform).unlink(missing_ok=True)
        if (build.project.folder / "on_target/CMakeLists.txt").is_file():  # Its checks compile a program.
            gatherer.gather([CMAKE_FOR_CHECKS])
            first = replace(build, compiler=build.platform.compilers[0])
            tools = toolchain_packages(build.platform, first.compiler)
            if first.compiler != build.compiler:
                self._provide(first, (*tools, *whole.runtime_packages), compiler=True)
        if any(step.name == _ASKS_THE_BACKEND for step in plan.steps) and build.project.is_package:
            if waits:
                launcher.reporter.warn(
                    f"The build backend of {build.project.name} may ask for more pip packages, which is known only "
                    f"once {' and '.join(waits)} is built. If the offline build lacks one, run --fetch again."
                )
            else:
                gatherer.gather([*plan.requirements, *self._asked_by_backend(prepared, system)], beside)
        launcher.reporter.info(f"  {len(gatherer.files)} pip package file(s) are ready.")

    def _provide(self, build: Build, packages: Sequence[str], compiler: bool, whole_toolkit: bool = False) -> System:
        target, container = self.launcher.target, isinstance(self.launcher.target, ContainerTarget)
        # With a compiler, a board would also get swap and clocks for a build.
        with_compiler = build.compiler if compiler and container else None
        toolchain = self.launcher.options.toolchain
        needs = Needs(build.platform, tuple(sorted({*packages})), with_compiler, toolchain, whole_toolkit=whole_toolkit)
        return target.keep_for_offline(needs) if isinstance(target, ContainerTarget) else target.provide(needs)

    def _built(self, prepared: Prepared) -> list[Result]:
        """Earlier results of this request, also those whose checks failed. They tell exactly what is needed."""
        out, platform = self.launcher.options.out, prepared.plan.build.platform.name
        found = [*results(out, platform), *results(rejected_folder(out), platform)]
        return [each for each in found if each.manifest.key == prepared.key]

    def _guessed(self, prepared: Prepared, built: Sequence[Result]) -> tuple[str, ...]:
        """What its wheel requires."""
        project, inputs = prepared.plan.build.project, prepared.inputs
        if wheels := [each.path for each in built if each.path.suffix == ".whl"]:
            return tuple(line for wheel in wheels for line in wheel_requirements(wheel))
        if not (project.distribution and SOURCE_TAR in inputs):
            return ()
        subdirectory = project.subdirectory if isinstance(project, Package) else None
        return tuple(declared_requirements(inputs[SOURCE_TAR], subdirectory))

    def _asked_by_backend(self, prepared: Prepared, system: System) -> list[str]:
        """Runs the package's steps up to that question, in a work folder that is as confined as its build's."""
        launcher = self.launcher
        prepared = stocked(prepared, launcher.catalog.settings, anew=True)
        workspace = launcher.target.workspace(f"fetch-{prepared.plan.folder}")
        with launcher.alone(workspace), diagnosed():
            job = launcher.job(prepared, workspace, system, ())
            last = [step.name for step in job.steps].index(_ASKS_THE_BACKEND)
            runner.run(workspace, system, replace(job, steps=job.steps[: last + 1]), launcher.reporter, fresh=True)
            added = workspace.read("venv/added.txt").decode(errors="replace").splitlines()
            workspace.remove()
        return [line for line in added if re.fullmatch(r"\w[\w.-]*==[\w.!+]+", line, re.ASCII)]
