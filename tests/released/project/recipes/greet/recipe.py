"""A pure-Python wheel. The step "wheel" fails with the status in the file builds/fault, if there is one."""

from jetwright.plan.steps import Step, Work
from jetwright.plan.trial import trial_step

# Like make, it leaves alone what an earlier run has made.
GENERATE = """
mkdir -p build
[ -e build/made ] || { date +%s%N >build/made; echo "Generated."; }
echo "int one = 1;" >build/one.cpp
printf 'rule cxx\\n  command = g++ -c $in -o $out\\nbuild one.cpp.o: cxx one.cpp\\nbuild all: phony one.cpp.o\\n' \\
    >build/build.ninja
"""
WHEEL = """
if [ -e "$WORK/../../fault" ]; then
    echo "error: the packer is out of order"
    exit "$(cat "$WORK/../../fault")"
fi
python pack.py greet.py "$VERSION" "$WORK/out"
"""


def recipe(build):
    generate = Step("generate", GENERATE, after=("source",), outputs=("src/build/made",))
    after = ("python", "source", "generate")
    wheel = Step("wheel", WHEEL, env={"VERSION": build.full_version}, after=after, outputs=("out/*.whl",))
    last = trial_step("src/build", {}, after=after) if build.trial else wheel
    return Work(steps=(generate, last), switches=build.switches, disk_mb=10, job_memory_mb=10)
