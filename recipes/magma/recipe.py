"""MAGMA: configure, gate, compile, archive."""

import re

from jetwright.plan.build import Build
from jetwright.plan.cmake import CACHED_NVCC, archive_name, blas_packages, cmake_environment, with_definitions
from jetwright.plan.gate import Expect, gate_step
from jetwright.plan.steps import Step, Work, beside
from jetwright.plan.switches import final_switches
from jetwright.plan.trial import trial_step

DEFAULTS = {
    "CMAKE_BUILD_TYPE": "Release",
    "CMAKE_SKIP_RPATH": "ON",
    "BUILD_SHARED_LIBS": "ON",
    "BLA_VENDOR": "OpenBLAS",
    "CUDA_USE_STATIC_CUDA_RUNTIME": "OFF",
    "MAGMA_ENABLE_CUDA": "ON",
    "USE_FORTRAN": "OFF",  # only its testers and Fortran callers need it
}


def recipe(build: Build) -> Work:
    # The default targets are desktop chips. A board would compile their PTX at the first call, for many minutes.
    targets = " ".join(f"sm_{arch.replace('.', '')}" for arch in build.gpu_archs)
    switches = final_switches(build, {**DEFAULTS, "GPU_TARGET": targets})
    # Some releases read GPU_TARGET and then never tell CMake.
    switches.setdefault("CMAKE_CUDA_ARCHITECTURES", ";".join(re.findall(r"sm_(\d+)", switches["GPU_TARGET"])) or "OFF")
    env = {**cmake_environment(build, cuda=True), **switches}
    configure = Step(
        "configure",
        with_definitions(switches, CACHED_NVCC + beside(__file__, "configure.sh")),
        env=env,
        cwd="src/build",
        after=("python", "source"),
        outputs=("src/build/CMakeCache.txt", "src/build/build.ninja"),
    )
    expectations = [
        Expect("CUDA", "^-- Found CUDA( |$)", "Install the CUDA toolkit."),
        Expect("LAPACK", "^-- Found LAPACK", "Install libopenblas-dev."),
    ]
    if switches["GPU_TARGET"] == targets:
        fix = "This release drops a GPU that it does not know; choose a newer --version."
        expectations += [
            Expect(f"code for {target}", _compiles_for(arch), fix)
            for target, arch in zip(targets.split(), build.gpu_archs, strict=True)
        ]
    compile_ = Step(
        "compile",
        'ninja -j "$JOBS" magma\n',
        env=env,
        cwd="src/build",
        after=("source", "configure", "gate"),
        outputs=("src/build/lib/libmagma.*",),
    )
    archive = Step(
        "archive",
        beside(__file__, "archive.sh"),
        env={"ARCHIVE": archive_name("magma", build)},
        cwd="src/build",
        after=("source", "compile"),
        outputs=("out/*.tar.gz",),
    )
    rest = (trial_step("src/build", env, goal="magma"),) if build.trial else (compile_, archive)
    packages, runtime_packages = blas_packages(build)
    return Work(
        steps=(configure, gate_step(configure, expectations), *rest),
        packages=packages,
        runtime_packages=runtime_packages,
        switches=switches,
        features=("cuda", "lapack"),
        disk_mb=3000,
        job_memory_mb=1000,
        own_files=tuple(f"*/src/{folder}/*" for folder in ("control", "interface_cuda", "magmablas", "src")),
        compile_minutes=20 + 25 * len(build.gpu_archs),  # a guess: most of it is nvcc, once for each GPU
    )


def _compiles_for(arch: str) -> str:
    """Older releases print a line for each GPU, and newer ones a single line with a list."""
    listed = f"CMAKE_CUDA_ARCHITECTURES=([0-9a-z]+;)*{arch.replace('.', '')}(;|$)"
    return f"compile for (CUDA arch {re.escape(arch)}|{listed})"
