"""A pure-Python project that behaves as an sdist does: it knows nothing of labels, and leaves out/ as it finds it."""

from jetwright.recipe import Step, Work


def recipe(build):
    step = Step("wheel", 'python pack.py "$WORK/out"\n', build.switches, after=("python", "source"))
    return Work(steps=(step,), switches=build.switches, disk_mb=1, job_memory_mb=10)
