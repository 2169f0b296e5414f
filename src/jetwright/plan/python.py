"""The step that makes a private Python environment on a target."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from jetwright.plan.build import Python
from jetwright.plan.steps import Expand, Step, beside

INTERPRETER = "python.tar"  # the input with a Python that the distribution does not have
VENV_FUNCTIONS = beside(__file__, "venv.sh")  # for any script that installs into an environment
_VENV = Expand("$WORK/venv")
# The path is in the command of every file that may use cuDNN. So it names no Python, or each would compile them again.
CUDNN_FROM_PIP = Expand("$WORK/venv/site-packages/nvidia/cudnn")


@dataclass(frozen=True)
class Stock:
    wheels: tuple[Path, ...]  # to be installed as they are, without their dependencies
    left: tuple[str, ...] = ()  # requirements that have no wheel, left to the installer on the target

    @property
    def inputs(self) -> dict[str, Path]:
        return {path.name: path for path in self.wheels}


def python_step(
    python: Python,
    requirements: Sequence[str] = (),
    wheels: Sequence[str] = (),
    system_site: bool = False,
    venv: str = _VENV,
    locked: str = "",
    stocked: bool = False,
) -> Step:
    """`wheels` are names in $INPUTS. The step writes the list of installed packages to python.txt.

    `locked` is the text of a requirements file, and replaces `requirements`: exactly its lines and the wheels are
    installed, without their dependencies, and all of its hashes are checked. With `stocked`, the wheels include pip and
    their own dependencies, and only the `requirements` come from an index.
    """
    header = f"requirements=({shlex.join(() if locked else requirements)})\nwheels=({shlex.join(wheels)})\n"
    header += "STOCKED=1\n" if stocked else ""
    interpreter = {"interpreter.sh": beside(__file__, "interpreter.sh")} if python.sources else {}
    return Step(
        "python",
        header + VENV_FUNCTIONS + beside(__file__, "python.sh"),
        env={"VERSION": python.version, "VENV": venv, "SYSTEM_SITE": "1" if system_site else ""},
        cwd=".",
        inputs=(*wheels, *([INTERPRETER] if python.sources else [])),
        outputs=("python.txt", *(["venv/pyvenv.cfg"] if venv == _VENV else [])),
        files={"bytecode.py": beside(__file__, "on_target/bytecode.py")}
        | interpreter
        | (_locked_files(locked) if locked else {}),
    )


def _locked_files(locked: str) -> dict[str, str]:
    """Two files, because pip requires a hash on every line of a file once one line has it."""
    lines = re.sub(r"(?m)(^|\s)#.*", "", locked).replace("\\\n", " ").splitlines()
    files = {"hashed.txt": "", "unhashed.txt": ""}
    for line in filter(None, map(str.strip, lines)):
        files["hashed.txt" if "--hash" in line else "unhashed.txt"] += line + "\n"
    return files
