"""Which stored results may stand for a build, or serve as its dependencies."""

from pathlib import Path

from jetwright.catalog.settings import ToolchainChoice
from jetwright.pipeline.prepare import Prepared
from jetwright.plan.build import Facts, Stored
from jetwright.store.manifest import ToolchainRecord
from jetwright.store.results import Result, is_whole, newest, results


def usable(out: Path, override: bool = False) -> list[Stored]:
    """What others may be built against."""
    return [result.as_stored() for result in newest(results(out)) if override or not result.failures]


def same_request(prepared: Prepared, out: Path) -> list[Result]:
    """The files of the last build that was asked for the same, if they are all there."""
    held = newest(results(out, prepared.plan.build.platform.name))
    found = [each for each in held if each.manifest.key == prepared.key]
    if not found:
        return []
    last = found[-1].manifest
    found = [each for each in found if each.path.name in (last.file, *last.made_with)]
    return found if is_whole(found) else []


def outdated(result: Result, prepared: Prepared, toolchain: ToolchainChoice, facts: Facts) -> str | None:
    """Why a result of the same request is not what a build would give now, if it is not."""
    manifest = result.manifest
    if manifest.plan_digest not in ("", prepared.digest):
        return "its recipe, requirements or packages have changed"
    if not same_code(manifest.toolchain, toolchain, facts):
        return f"it was made with the {manifest.toolchain.mode} toolchain"
    return None


def same_code(made: ToolchainRecord, asked: ToolchainChoice, facts: Facts) -> bool:
    """The modes give the same code unless the probe saw a difference, but one that is named is what the user gets."""
    if not (facts.container and facts.machine == "x86_64"):  # There is only the platform's own compiler here.
        return not made.differences
    return asked == "auto" or made.mode == asked or (made.mode, asked) == ("host", "emulated")
