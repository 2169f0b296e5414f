"""A stand-in for a large project: a real C++ extension of a few files, built by ninja.

Switches: GREETING is compiled in as it is typed. HOLD names a file below the work folder that the last source file
waits for, which lets a test act in the middle of a compile. BALLAST makes one file take that many MB to compile.
LINK is added to the link line.
"""

from jetwright.plan.steps import Precompiled, Step, Work
from jetwright.plan.switches import final_switches


def recipe(build):
    switches = final_switches(build, {"GREETING": "hello", "HOLD": "", "BALLAST": "0"})
    env = {**switches, "VERSION": build.full_version}
    return Work(
        steps=(
            Step(
                "configure",
                "bash configure.sh\n",
                env,
                after=("python", "source"),
                outputs=("src/build/build.ninja", "src/build/greeting.h"),
            ),
            Step(
                "compile",
                'ninja -j "$JOBS"\n',
                env,
                cwd="src/build",
                after=("source", "configure"),
                outputs=("src/build/tiny.so",),
            ),
            Step("wheel", 'python pack.py "$WORK/out"\n', env, after=("python", "compile"), outputs=("out/*.whl",)),
        ),
        switches=switches,
        precompiled=(Precompiled("*/part*.cpp", ("vector",)),),
        disk_mb=20,
        job_memory_mb=100,
        own_files=("/src/*.cpp",),
    )
