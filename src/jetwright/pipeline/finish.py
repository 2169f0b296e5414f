"""The end of every build: fetch the results, mend and audit them, smoke-test them, and only then store them."""

import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timezone
from importlib import metadata
from pathlib import Path

from jetwright import paths
from jetwright.catalog.load import Catalog
from jetwright.catalog.settings import ToolchainChoice
from jetwright.errors import BuildError, JetwrightError
from jetwright.files import fingerprint, sha256_file
from jetwright.pipeline.prepare import Prepared
from jetwright.plan.build import Build, UserFile
from jetwright.plan.plan import Plan
from jetwright.report import Reporter
from jetwright.store.manifest import DependencyRecord, FileRecord, Manifest, SmokeRecord, ToolchainRecord
from jetwright.store.results import Result, is_whole, manifest_path, read_result, results, store
from jetwright.targets.base import System, Target, Workspace
from jetwright.toolchain.setup import build_folders
from jetwright.verify.accept import accept
from jetwright.verify.audit import Report, audit
from jetwright.verify.audit.findings import some
from jetwright.verify.smoke import Subject, failures, smoke, summary

_ONCE_MENDED = "Once the cause is mended, the same command checks it again without compiling."


class Rejected(BuildError):
    """A result was made, and failed its audit or its checks."""

    def __init__(self, name: str, what: str, reasons: Sequence[str], fix: str = "") -> None:
        super().__init__("\n  ".join([f"{name} failed {what}:", *reasons]), fix)


@dataclass(frozen=True)
class Run:
    """A plan that has run to its end."""

    prepared: Prepared
    workspace: Workspace
    system: System
    times: Mapping[str, float]
    command: Sequence[str]


@dataclass(frozen=True)
class Finisher:
    catalog: Catalog
    target: Target
    reporter: Reporter
    out: Path
    toolchain: ToolchainChoice

    def finish(self, run: Run) -> list[Result]:
        plan = run.prepared.plan
        with downloaded(run.workspace, plan.build) as files:
            names = [file.name for file in files]
            drafts = [Result(file, _manifest(run, file, names, self.target.name)) for file in files]
            return self._judge(plan, drafts, build_folders(run.workspace))

    def rejected(self, prepared: Prepared) -> list[Result]:
        """What these same steps made before and was kept aside, if it is all there."""
        found = [
            each
            for each in results(self._aside, prepared.plan.build.platform.name)
            if each.manifest.key == prepared.key and each.manifest.steps_digest in ("", prepared.steps_digest)
        ]
        return found if is_whole(found) else []

    def check_again(self, plan: Plan, rejected: Sequence[Result]) -> list[Result]:
        """Judges rejected results by today's catalog and checks, and stores them if they pass."""
        self.reporter.info(f"Checking {rejected[0].path.name} again, which was rejected. Nothing is compiled.")
        with tempfile.TemporaryDirectory(dir=self._aside, prefix=".") as folder:
            drafts = [Result(Path(shutil.copy(each.path, folder)), each.manifest) for each in rejected]
            return self._judge(plan, drafts)

    @property
    def _aside(self) -> Path:
        out = self.out.resolve()
        return out.with_name(f"{out.name}-rejected")

    def _judge(self, plan: Plan, drafts: Sequence[Result], folders: Sequence[str] = ()) -> list[Result]:
        """Stores them all, or keeps them all aside."""
        aside = self._aside / plan.build.platform.name
        for draft in drafts:
            self._accept(plan, draft, folders)
        try:
            for draft in drafts:
                self._verify(plan, draft)
        except JetwrightError as error:
            for draft in drafts:
                store(draft.path, draft.manifest, aside)
            kept = f"It is kept aside, with its report, in {aside}\n{_ONCE_MENDED}"
            if isinstance(error, Rejected):
                error.fix = kept
            else:
                self.reporter.info(kept)
            raise
        stored = [store(draft.path, draft.manifest, self.out / plan.build.platform.name) for draft in drafts]
        for draft in drafts:
            earlier = read_result(aside / draft.path.name)
            if earlier and earlier.manifest.key == draft.manifest.key:
                manifest_path(earlier.path).unlink()
                earlier.path.unlink(missing_ok=True)
        return stored

    def _accept(self, plan: Plan, draft: Result, folders: Sequence[str]) -> None:
        accepted, manifest = accept(draft.path, plan, self.catalog, folders), draft.manifest
        if accepted.removed:
            self.reporter.info(f"Took the builder's folders out of its RPATHs: {some(accepted.removed)}")
        manifest.sha256, manifest.size = sha256_file(draft.path), draft.path.stat().st_size
        manifest.runtime_packages = list(accepted.runtime_packages)
        manifest.runtime_requirements = list(plan.runtime_requirements)
        manifest.smoke = []

    def _verify(self, plan: Plan, draft: Result) -> None:
        """Enters the findings in the draft's manifest."""
        build, manifest = plan.build, draft.manifest
        companions = dependency_wheels(build) if manifest.distribution else []
        report = audit(
            [draft.path],
            build.platform,
            build.boards,
            self.catalog,
            installed=manifest.runtime_packages,
            features=plan.work.features,
            companions=companions,
        )
        manifest.audit = report.as_json()
        if errors := audit_errors(report, self.reporter):
            raise Rejected(draft.path.name, "its audit", errors)
        self.reporter.info(f"Audit passed: {draft.path.name}")
        if build.project.distribution and not manifest.distribution:  # An archive beside a wheel has no checks.
            return
        manifest.smoke = self._earlier_checks(draft) or [self._smoke(plan, draft, companions)]
        if failed := [f"{check.name}: {check.message}" for record in manifest.smoke for check in failures(record)]:
            raise Rejected(draft.path.name, "its checks", failed)

    def _earlier_checks(self, draft: Result) -> list[SmokeRecord]:
        """Those that the same bytes, built from the same inputs, have passed on this target."""
        new = draft.manifest
        earlier = read_result(self.out / new.platform / draft.path.name)
        if not earlier or (earlier.manifest.sha256, earlier.manifest.key) != (new.sha256, new.key):
            return []
        if not any(record.target == self.target.name for record in earlier.manifest.smoke):
            return []
        if any(failures(record) for record in earlier.manifest.smoke):
            return []
        self.reporter.info("It has the same bytes as the stored one, whose checks passed.")
        return earlier.manifest.smoke

    def _smoke(self, plan: Plan, draft: Result, companions: Sequence[Path]) -> SmokeRecord:
        build = plan.build
        self.reporter.info("Checking it in a clean environment.")
        record = smoke(
            self.target,
            self.catalog,
            build.platform,
            build.python,
            [Subject(build.project, draft.path, plan.work.features, build.full_version)],
            self.reporter,
            packages=draft.manifest.runtime_packages,
            requirements=plan.runtime_requirements,
            companions=companions,
            system_site=plan.system_site,
            toolchain=self.toolchain,
        )
        self.reporter.info(summary(record))
        return record


@contextmanager
def downloaded(workspace: Workspace, build: Build) -> Iterator[list[Path]]:
    """The wheels and archives that a run has left, on this machine until the block ends."""
    names = [name for name in workspace.names("out") if name.endswith((".whl", ".tar.gz"))]
    if not names:
        raise BuildError(f"The recipe {build.project.name} left no wheel or archive in {workspace.location}/out")
    # The same folder each time, so that a transfer which was cut goes on.
    folder = paths.home() / "incoming" / fingerprint(workspace.location)[:16]
    for name in names:
        workspace.download(f"out/{name}", folder / name)
    try:
        yield [folder / name for name in names]
    finally:
        shutil.rmtree(folder)


def dependency_wheels(build: Build) -> list[Path]:
    return [Path(need.file.path) for need in build.dependencies if need.file and need.project.distribution]


def audit_errors(report: Report, reporter: Reporter) -> list[str]:
    """Shows the warnings on the way."""
    for finding in report.findings:
        if finding.severity == "warning":
            reporter.warn(f"audit: {finding.message}")
    return [finding.message for finding in report.findings if finding.severity == "error"]


def _manifest(run: Run, file: Path, names: Sequence[str], target: str) -> Manifest:
    plan, system = run.prepared.plan, run.system
    build = plan.build
    wheel = file.suffix == ".whl"
    installed = run.workspace.read("python.txt").decode().splitlines()
    return Manifest(
        jetwright=metadata.version("jetwright"),
        file=file.name,
        made_with=[name for name in names if name != file.name],
        sha256=sha256_file(file),
        size=file.stat().st_size,
        key=run.prepared.key,
        project=build.project.name,
        distribution=file.name.partition("-")[0] if wheel else None,
        version=build.release.version,
        label=build.label,
        platform=build.platform.name,
        boards=[board.name for board in build.boards],
        gpu_archs=list(build.gpu_archs),
        python=build.python.version if wheel else None,
        evidence=build.evidence,
        options=sorted(build.options),
        features=list(plan.work.features),
        switches=dict(plan.work.switches),
        source=run.prepared.source,
        edits=list(run.prepared.edits),
        patches=[_file(patch) for patch in build.patches],
        dependencies=[
            DependencyRecord(
                project=need.project.name,
                version=need.version,
                origin=need.origin,
                file=_file(need.file) if need.file else None,
            )
            for need in build.dependencies
        ],
        build_requirements=[line for line in installed if not line.startswith("#")],
        runtime_packages=list(plan.runtime_packages),
        runtime_requirements=list(plan.runtime_requirements),
        target=target,
        image=system.image,
        toolchain=ToolchainRecord(
            mode=system.toolchain,
            compiler=f"{build.compiler.family} {build.compiler.version}",
            swapped=list(system.swapped),
            fallbacks=dict(system.fallbacks),
            differences=dict(system.differences),
        ),
        steps=dict(run.times),
        command=list(run.command),
        finished=datetime.now(timezone.utc).isoformat(timespec="seconds"),
        steps_digest=run.prepared.steps_digest,
        system=system.identity,
    )


def _file(file: UserFile) -> FileRecord:
    return FileRecord(name=Path(file.path).name, sha256=file.sha256)
