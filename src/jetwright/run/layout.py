"""A job as the files that supervisor.sh reads."""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from jetwright.errors import RequestError
from jetwright.files import fingerprint
from jetwright.plan.steps import Expand, Step, beside

FORMAT = "1"  # of a work folder's state/ and logs/
_SCRIPTS = ("supervisor.sh", "session.sh", "dates.sh", "source_changes.sh", "enter.sh")


@dataclass(frozen=True)
class Job:
    """Steps to run, and the local files that they read. `jobs`, `env` and `time_limit` are no inputs of theirs."""

    steps: Sequence[Step]
    inputs: Mapping[str, Path] = field(default_factory=dict)
    jobs: int = 1
    env: Mapping[str, str] = field(default_factory=dict)
    time_limit: int = 0  # seconds; 0 for none
    record: Mapping[str, bytes] = field(default_factory=dict)  # files kept in state/ for later commands


def exports(env: Mapping[str, str]) -> str:
    """Shell that sets `env`. Only an `Expand` is more than text to the shell."""
    lines = []
    for name, value in env.items():
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            raise RequestError(f"{name!r} cannot be the name of an environment variable.")
        text = '"' + value.replace('"', '\\"') + '"' if isinstance(value, Expand) else shlex.quote(value)
        lines.append(f"export {name}={text}\n")
    return "".join(lines)


def environment_script(step: Step) -> str:
    folder = f'"$WORK"/{shlex.quote(step.cwd)}'
    return f"{exports(step.env)}mkdir -p {folder}\ncd {folder}\n"


def step_hash(step: Step, identity: str, inputs: Mapping[str, str]) -> str:
    """All that a step depends on but for earlier steps. `inputs` maps the names of input files to their hashes."""
    read = {name: inputs[name] for name in step.inputs}
    return fingerprint(identity, step.script, environment_script(step), step.outputs, dict(step.files), read)


def plan_files(job: Job, hashes: Mapping[str, str]) -> dict[str, bytes]:
    """The folder plan/. `hashes` has each step's."""
    files = {
        **{name: beside(__file__, name) for name in _SCRIPTS},
        "order": "".join(f"{step.name}\n" for step in job.steps),
        "run.sh": exports(job.env) + f"JOBS={job.jobs}\nTIME_LIMIT={job.time_limit}\n",
        "id": fingerprint(list(hashes.items())),
    }
    for step in job.steps:
        meta = f"HASH={hashes[step.name]}\nAFTER=({shlex.join(step.after)})\nOUTPUTS=({shlex.join(step.outputs)})\n"
        files[f"{step.name}/meta.sh"] = meta
        files[f"{step.name}/env.sh"] = environment_script(step)
        files[f"{step.name}/script.sh"] = step.script
        files |= {f"{step.name}/files/{name}": text for name, text in step.files.items()}
    return {f"plan/{name}": text.encode(errors="surrogateescape") for name, text in files.items()}
