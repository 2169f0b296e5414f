"""nvcc, native against emulated, on one file of TorchVision. First run:

    invoke build.vision --platform=debian-13-cuda --board=xavier-nx --board=orin-nano

Both compiles use that build's own command and image; for the second, every swapped program is put back.
"""

import shlex

from samples import EMULATE, in_folder

COMPILE = r"""
# The next extension overwrites build.ninja, and then the log has the command.
command=$({ ninja -C build/temp.* -t commands && cat "$WORK/logs/wheel.log"; } | grep -m 1 'cuda/nms_kernel\.cu -o' |
    sed -E 's|^\[[0-9/]+\] ||; s|[^ ]*/nms_kernel\.o|/tmp/nms.o|g')
TIMEFORMAT='%R %U %S'
{ time CCACHE_DISABLE=1 TMPDIR=/tmp sh -c "$command" >/dev/null 2>&1; } 2>&1
cuobjdump --list-elf /tmp/nms.o | grep -o 'sm_[0-9]*' | sort -u | paste -sd ,
cuobjdump --dump-sass /tmp/nms.o | grep -E '^\s+/\*' >/tmp/sass
wc -l </tmp/sass
sha256sum </tmp/sass
"""

FOLDER = "vision-0.21.0-debian-13-cuda-sm72-sm87"


def measure(name, before):
    said = in_folder(FOLDER, f"{before} && exec bash plan/enter.sh wheel bash -ec {shlex.quote(COMPILE)}")
    wall, user, kernel, archs, lines, sass, _ = said.split()
    cpu = float(user) + float(kernel)
    print(f"{name:<9} {float(wall):.0f} s, CPU {cpu:.0f} s; {archs}; {lines} lines of SASS", flush=True)
    return float(wall), cpu, int(lines) and sass


native = measure("native", "true")
emulated = measure("emulated", EMULATE)
print(f"emulated / native: {emulated[0] / native[0]:.1f}, CPU {emulated[1] / native[1]:.1f}")
print(f"same SASS: {bool(native[2]) and native[2] == emulated[2]}")
