"""The whole TorchVision 0.21.0 wheel: native, emulated, warm, and x86 both plain and tuned.

Run it on an idle x86 PC with Debian 12, which then has the image's compiler and Python, and with libjpeg-dev,
libpng-dev, libwebp-dev and ninja-build. It takes about an hour on two cores, and 15 GB of disk.
--only-native leaves out the emulated and the plain build, and most of that hour.
"""

import os
import shutil
import sys

from builds import Bench, timed
from instructions import compare, functions
from uv import find_uv_bin

from jetwright.catalog.load import shipped_catalog
from jetwright.network import Network
from jetwright.plan.build import Facts, Request
from jetwright.plan.plan import make_plan
from jetwright.plan.resolve import resolve
from jetwright.report import Reporter
from jetwright.sources.fetch import fetch
from jetwright.targets.base import Needs
from jetwright.targets.choose import open_target
from jetwright.toolchain import setup

JOBS = str(os.cpu_count())
BUILD = ("build.vision", "--platform=debian-12", f"--jobs={JOBS}")
catalog = shipped_catalog()
plan = make_plan(resolve(Request(("vision",), "debian-12"), catalog, Facts("docker", "x86_64", True, 1, 0))[0])
bench = Bench("vision")


def get_ready():
    """Images and downloads, so that no run is charged for them."""
    target, build = open_target(catalog, Reporter(), "docker"), plan.build
    for toolchain in ("native", "emulated"):
        target.provide(Needs(build.platform, plan.packages, build.compiler, toolchain))
    target.provide(Needs(build.platform, plan.runtime_packages))
    if not (bench.root / "cache/uv").exists():
        bench.jetwright(*BUILD, "--trial")
    venv = bench.folder / "x86-venv"
    timed([find_uv_bin(), "venv", "-q", "--allow-existing", "--python=/usr/bin/python3.11", venv])
    timed([find_uv_bin(), "pip", "install", "-q", f"--python={venv}", "torch==2.6.0", *build.requirements])
    timed([venv / "bin/python", "-c", "import torch.utils.cpp_extension"], PYTHONDONTWRITEBYTECODE="")


def tuned_compiler():
    """The variables that put the native build's launcher, and so its precompiled headers, before the host's g++."""
    folder = bench.folder / "x86-tuning"
    shutil.rmtree(folder, ignore_errors=True)
    for name, text in setup.launcher_files().items():
        (folder / "toolchain" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "toolchain" / name).write_text(text)
    (folder / "g++-12").write_text('#!/bin/sh\nexec bash "$WORK/toolchain/launch" /usr/bin/g++-12 "$@"\n')
    (folder / "g++-12").chmod(0o755)
    tuning = setup.Tuning(catalog.settings.cache, True, int(JOBS), int(JOBS), header_count=12)
    env = {name: text for name, text in setup.tuning_environment(plan, tuning).items() if name.startswith("JETWRIGHT_")}
    env |= {"WORK": str(folder), "TMPDIR": str(folder), "NATIVE_PYTHON": sys.executable}
    return env | {"PATH": f"{folder}:{os.environ['PATH']}", "JOBS": JOBS}


def x86(**tuning):
    """`setup.py bdist_wheel` alone, on the host."""
    source = bench.folder / "x86-source"
    shutil.rmtree(source, ignore_errors=True)
    shutil.copytree(fetch(plan.build.sources, False, Network(catalog.settings.network), Reporter())[1].path, source)
    env = {**plan.work.switches, "MAX_JOBS": JOBS, "CC": "gcc-12", "CXX": "g++-12", **tuning}
    return timed([bench.folder / "x86-venv/bin/python", "setup.py", "-q", "bdist_wheel"], source, **env)


def show(name, run):
    steps = ", ".join(f"{step} {seconds:.0f}" for step, seconds in run.steps.items())
    print(f"{name:<10} build {run.build:5.0f} s ({steps}); command {run.command:.0f} s; compiled {run.compiled}")
    return run


get_ready()
if "--only-get-ready" in sys.argv:
    sys.exit()
bench.forget()
cold = show("cold", bench.build(*BUILD, "--toolchain=native"))
native_code = functions(bench.root / "work")
warm = show("warm", bench.build(*BUILD, "--toolchain=native", "--fresh"))
repeat = bench.build(*BUILD)
print(f"repeat     command {repeat.command:.1f} s; compiled {repeat.compiled - warm.compiled}")
tuned = x86(**tuned_compiler())
print(f"tuned x86  {tuned:.0f} s")
print(f"native / tuned x86: build {cold.build / tuned:.2f}, command {cold.command / tuned:.2f}")
print(f"cold / warm:        build {cold.build / warm.build:.1f}, command {cold.command / warm.command:.1f}")
if "--only-native" in sys.argv:
    sys.exit()
plain = x86()
print(f"plain x86  {plain:.0f} s")
bench.forget()
emulated = show("emulated", bench.build_unchecked(*BUILD, "--toolchain=emulated"))
wheel_steps = emulated.steps["wheel"] / cold.steps["wheel"]
print(f"emulated / native:  build {emulated.build / cold.build:.1f}, the step 'wheel' alone {wheel_steps:.1f}")
print(f"native / plain x86: build {cold.build / plain:.2f}, command {cold.command / plain:.2f}")
print(f"functions:          {compare(native_code, functions(bench.root / 'work'))}")
