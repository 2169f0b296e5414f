"""From a resolved build to a plan with its inputs at hand: the source, the dependencies' files and the Python."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from jetwright.catalog.load import Catalog, shipped_catalog
from jetwright.catalog.settings import Settings
from jetwright.errors import BuildError, RequestError
from jetwright.files import fingerprint, sha256_file
from jetwright.network import Network
from jetwright.plan.build import Build, Dependency, UserFile
from jetwright.plan.plan import Plan, make_plan
from jetwright.report import Reporter
from jetwright.run.layout import step_hash
from jetwright.sources.extras import fetch_extras
from jetwright.sources.fetch import fetch
from jetwright.sources.pack import content_digest, pack
from jetwright.sources.python import is_source, python_inputs
from jetwright.sources.submodules import submodule_rules
from jetwright.sources.tree import Tree
from jetwright.store.manifest import SourceRecord
from jetwright.store.results import Result, read_result
from jetwright.verify.smoke.stranger import linked_packages


@dataclass(frozen=True)
class Prepared:
    plan: Plan
    inputs: dict[str, Path]
    source: SourceRecord | None
    edits: tuple[str, ...]

    @property
    def key(self) -> str:
        """All that decides what the result is. Where and how fast it was built is no part of it."""
        build, work = self.plan.build, self.plan.work
        return fingerprint(
            [build.project.name, build.full_version, build.platform.name, build.compiler.cc],
            build.project.distribution and build.python.version,
            self.source and self.source.sha256,
            [(need.project.name, need.version, need.file and need.file.sha256) for need in build.dependencies],
            [dict(work.switches), work.features],
        )

    @functools.cached_property
    def steps_digest(self) -> str:
        """Of all that the steps run and read, wherever they run. Unlike the key, it changes with the recipe."""
        inputs = {name: sha256_file(path) for name, path in self.inputs.items()}
        return fingerprint([step_hash(step, "", inputs) for step in self.plan.steps])


def prepare(
    build: Build,
    made: Sequence[Result],
    settings: Settings,
    reporter: Reporter,
    own_source: bool = False,
    catalog: Catalog | None = None,
) -> Prepared:
    """`made` are this request's earlier results. `own_source` says that the user named a source, which may move.

    The `catalog` tells what a wheel without a manifest needs; the default is the shipped one.
    """
    build = replace(build, dependencies=tuple(_with_file(need, build, made) for need in build.dependencies))
    files = [Path(need.file.path) for need in build.dependencies if need.file]
    inputs = {path.name: path for path in files} | python_inputs(build.python, build.platform, settings, reporter)
    record = None
    edits: tuple[str, ...] = ()
    if build.sources:
        moving = own_source and build.sources[0] not in build.release.sources
        network = Network(settings.network)
        source, tree = fetch(build.sources, build.project.keep_git, network, reporter, moving, submodule_rules(build))
        digest = content_digest(tree) if moving or source.kind == "local" else ""
        build = replace(build, sources=(source,), source_digest=digest if moving else "")
        _check_files(build, tree)
        additions, extras = fetch_extras(build.extra_sources, network, reporter, tree if moving else None)
        packed = pack(tree, digest, build.edits, build.patches, additions)
        inputs |= packed.inputs
        edits = packed.edits
        record = SourceRecord(
            kind=source.kind, location=tree.location, revision=tree.revision, sha256=packed.sha256, extra_sources=extras
        )
    manifests = [result.manifest for result in map(read_result, files) if result]
    packages = [name for manifest in manifests for name in manifest.runtime_packages]
    if strangers := [path for path in files if not read_result(path)]:
        packages += linked_packages(strangers, build.platform, catalog or shipped_catalog())
    if is_source(inputs):  # Wherever the result is to run, this Python is compiled first.
        packages += build.python.build_packages
    requirements = [line for manifest in manifests for line in manifest.runtime_requirements]
    return Prepared(make_plan(build, packages, requirements), inputs, record, edits)


def _check_files(build: Build, tree: Tree) -> None:
    for row in build.project.required_files:
        if build.holds(row.when) and not any((tree.path / name).exists() for name in row.files):
            raise RequestError(
                f"{build.project.title} {build.release.version} cannot be built from {tree.location}, "
                f"which has no {' or '.join(row.files)}.",
                row.reason,
            )


def _with_file(need: Dependency, build: Build, made: Sequence[Result]) -> Dependency:
    if need.origin == "stored" and need.file and sha256_file(Path(need.file.path)) != need.file.sha256:
        raise BuildError(
            f"{need.file.path} is not the file that its manifest describes.", "Delete both, and run again."
        )
    if need.origin != "build":
        return need
    suffix = ".whl" if need.project.distribution else ".gz"
    result = next(
        each
        for each in made
        if (each.manifest.project, each.manifest.version, each.path.suffix) == (need.project.name, need.version, suffix)
        and each.manifest.python in (None, build.python.version)
    )
    return replace(need, file=UserFile(str(result.path.resolve()), result.manifest.sha256))
