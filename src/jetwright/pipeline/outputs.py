"""A work folder's out/: it holds only what the current plan made, and nothing in it is lost before it is stored."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from jetwright import paths
from jetwright.errors import BuildError
from jetwright.files import fingerprint
from jetwright.plan.plan import Plan
from jetwright.report import Reporter
from jetwright.run import state
from jetwright.targets.base import Workspace

_PLAN = "plan-digest"  # in state/: the plan that has begun there
_SETTLED = "settled"  # in state/: empty until the client has stored its results, or kept them aside


def result_names(workspace: Workspace) -> list[str]:
    return [name for name in workspace.names("out") if name.endswith((".whl", ".tar.gz"))]


def has_begun(workspace: Workspace, digest: str) -> bool:
    return workspace.read(f"state/{_PLAN}") == digest.encode()


def run_record(digest: str, wanted: bool) -> dict[str, bytes]:
    """For `Job.record`. What a trial or a rehearsal leaves is not `wanted`."""
    return {_PLAN: digest.encode(), _SETTLED: b"" if wanted else b"yes"}


def settle(workspace: Workspace) -> None:
    workspace.write({f"state/{_SETTLED}": b"yes"})


def is_unstored(workspace: Workspace) -> bool:
    """Whether a build has ended there, and has the only copy of its results as far as is known."""
    settled = workspace.read(f"state/{_SETTLED}")
    return not settled and bool(result_names(workspace)) and state.status(workspace).state == "done"


def make_room(workspace: Workspace, plan: Plan, digest: str, rescue: Path, reporter: Reporter) -> None:
    """Empties out/ of another plan's results. Those that were never stored go to the folder `rescue`."""
    if has_begun(workspace, digest) or not (names := result_names(workspace)) or state.supervised(workspace):
        return
    if workspace.read(f"state/{_PLAN}") and is_unstored(workspace):
        for name in names:
            workspace.download(f"out/{name}", rescue / name)
        reporter.warn(f"Another build had ended here, and was never checked or stored. Its results are now in {rescue}")
    # A step that names its outputs runs again when they are gone. The last may name none.
    last = plan.steps[-1]
    stamps = [] if any(pattern.startswith("out") for pattern in last.outputs) else [f"state/stamps/{last.name}"]
    workspace.remove([*(f"out/{name}" for name in names), *stamps])


@contextmanager
def downloaded(workspace: Workspace, plan: Plan) -> Iterator[list[Path]]:
    """The wheels and archives that a run has left, on this machine until the block ends."""
    if not (names := result_names(workspace)):
        raise BuildError(f"The recipe {plan.build.project.name} left no wheel or archive in {workspace.location}/out")
    # The same folder each time, so that a transfer which was cut goes on.
    folder = paths.home() / "incoming" / fingerprint(workspace.location)[:16]
    for name in names:
        workspace.download(f"out/{name}", folder / name)
    try:
        yield [folder / name for name in names]
    finally:
        shutil.rmtree(folder)
