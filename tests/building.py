"""Runs a shipped recipe's steps on this machine, as planned for a Jetson, over a stand-in for the project's source."""

import shutil
import subprocess
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from jetwright.catalog.fields import satisfies
from jetwright.catalog.load import shipped_catalog
from jetwright.catalog.models import LocalSource, Pin
from jetwright.catalog.settings import TargetSettings
from jetwright.pipeline.prepare import prepare
from jetwright.plan.build import Facts, Python, Request
from jetwright.plan.resolve import resolve
from jetwright.report import Reporter
from jetwright.run import runner
from jetwright.run.layout import Job
from jetwright.targets.base import System
from jetwright.targets.local import LocalTarget
from jetwright.toolchain.setup import Tuning, tuning_environment, with_toolchain
from tests.standins.paddle_upstream import PaddleUpstream

CATALOG = shipped_catalog()
PC = Facts("docker", "x86_64", container=True, cores=8, memory_mb=16000)
STANDINS = Path(__file__).parent / "standins"


def builds(projects, platform, board="", python="", **flags):
    request = Request(tuple(projects.split()), platform, tuple(board.split()), tuple(python.split()), **flags)
    return resolve(request, CATALOG, PC)


def system_python():
    return subprocess.check_output(["/usr/bin/python3", "-V"], text=True).split()[1].rpartition(".")[0]


class Bench:
    """A work folder, and a stand-in CUDA folder whose empty files say what is installed."""

    def __init__(self, folder):
        self.folder, self.cuda, self._paddles = folder, folder / "cuda", {}
        for name in ("bin/nvcc", "include/cudnn.h", "include/NvInfer.h"):
            (self.cuda / name).parent.mkdir(parents=True, exist_ok=True)
            (self.cuda / name).touch()
        settings = TargetSettings(kind="local", work_dir=str(folder / "work root"))
        self.workspace = LocalTarget("local", settings, CATALOG, Reporter()).workspace("bench")
        self.work = Path(self.workspace.location)

    def run(self, build, requirements=()):
        """Runs `build` with this machine's compiler, CMake and Python, and returns the files that it made.

        pip installs what the catalog pins, and `requirements` besides.
        """
        cmake = subprocess.check_output(["cmake", "--version"], text=True).split()[2]
        pins = [*build.project.pins, Pin(requirements=list(requirements))]
        cuda = build.platform.cuda and build.platform.cuda.model_copy(update={"home": str(self.cuda)})
        build = replace(
            build,
            project=build.project.model_copy(update={"pins": pins}),
            platform=build.platform.model_copy(update={"cuda": cuda, "cmake": cmake}),
            compiler=build.compiler.model_copy(update={"cc": "gcc", "cxx": "g++"}),
            python=Python(system_python(), packages=("python3",)),
        )
        with self._over_standin(build) as standing:
            prepared = prepare(standing, [], CATALOG.settings, Reporter())
        env = tuning_environment(prepared.plan, Tuning(CATALOG.settings.cache))
        job = Job(with_toolchain(prepared.plan), prepared.inputs, 2, env)
        runner.run(self.workspace, System("bench"), job, Reporter())
        return sorted(self.work.glob("out/*"))

    @contextmanager
    def _over_standin(self, build):
        """The build with a stand-in as its source. Whatever serves that is gone afterwards."""
        name, version = build.project.name, build.release.version
        if name == "paddle":
            if version not in self._paddles:
                self._paddles[version] = PaddleUpstream(self.folder / f"paddle-{version}", version)
            with self._paddles[version].online() as upstream:
                yield upstream.serving(build)
            return
        path = STANDINS / name
        if name == "magma" and satisfies(version, ">=2.9"):
            path = shutil.copytree(path, self.folder / "magma", dirs_exist_ok=True)
            shutil.copytree(path / "from-2.9", path, dirs_exist_ok=True)
        yield replace(build, sources=(LocalSource(path=str(path)),) if build.sources else ())

    def log(self, step):
        return (self.work / "logs" / f"{step}.log").read_text()
