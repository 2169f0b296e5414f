"""Dependencies that need not be built: results in the output folder, and the platform's own."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from jetwright.catalog.fields import satisfies
from jetwright.plan.build import Build, Dependency, Stored, UserFile


def stored_dependency(
    draft: Build, stored: Iterable[Stored], options: Mapping[str, bool], same_changes: bool, exact: bool
) -> Dependency | None:
    """The best result that can stand in for the build `draft`, and has these `options` on or off.

    With `same_changes` it must have the draft's switches and patches. With `exact` it must have its whole label.
    """
    fitting = [
        result
        for result in stored
        if (result.project, result.version) == (draft.project.name, draft.release.version)
        and result.platform == draft.platform.name
        and result.python in (None, draft.python.version)
        and set(result.gpu_archs) >= set(draft.gpu_archs)
        and all((name in result.options) == on for name, on in options.items())
        and (not same_changes or _has_same_hash(draft, result))
        and (not exact or result.label == draft.label)
    ]
    if not fitting:
        return None
    best = min(fitting, key=lambda result: (result.label != draft.label, len(result.label), result.path))
    return Dependency(draft.project, best.version, "stored", UserFile(best.path, best.sha256))


def prebuilt_dependency(draft: Build) -> Dependency | None:
    release, python = draft.release, draft.python.version
    prebuilt = draft.platform.prebuilt.get(draft.project.name)
    if not prebuilt or not satisfies(release.version, prebuilt.versions):
        return None
    if prebuilt.packages:  # apt's serve only the distribution's own Python.
        own = next(iter(draft.platform.pythons), None)
        return Dependency(draft.project, release.version, "system") if python == own else None
    return Dependency(draft.project, release.version, "index") if satisfies(python, release.python) else None


def _has_same_hash(draft: Build, result: Stored) -> bool:
    return replace(draft, gpu_archs=result.gpu_archs, options=frozenset(result.options)).label == result.label
