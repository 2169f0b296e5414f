"""A small CUDA library, built by CMake as torch is. It names no run-time package."""

from jetwright.recipe import Step, Work, archive_name

CONFIGURE = 'cmake -G Ninja -DCMAKE_BUILD_TYPE=Release "-DCMAKE_CUDA_ARCHITECTURES=$GPUS" ..\n'
PACK = """rm -rf squares "$WORK/out" && mkdir "$WORK/out"
cmake --install . --prefix squares
tar --sort=name --mtime=@0 -czf "$WORK/out/$ARCHIVE" squares
"""


def recipe(build):
    env = {
        "GPUS": ";".join(arch.replace(".", "") for arch in build.gpu_archs),
        "ARCHIVE": archive_name("squares", build),
    }
    steps = (
        Step("configure", CONFIGURE, env, "src/build", after=("python", "source"), outputs=("src/build/build.ninja",)),
        Step("compile", 'ninja -j "$JOBS"\n', env, "src/build", ("source", "configure"), outputs=("src/build/*.so",)),
        Step("pack", PACK, env, "src/build", after=("compile",), outputs=("out/*.tar.gz",)),
    )
    return Work(steps, features=("cuda",), own_files=("/src/*.cu", "/src/*.cpp"), disk_mb=100, job_memory_mb=500)
