"""The end of every build: fetch the results, audit them, smoke-test them, and only then store them."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timezone
from importlib import metadata
from pathlib import Path

from jetwright import paths
from jetwright.catalog.load import Catalog
from jetwright.catalog.settings import ToolchainChoice
from jetwright.errors import BuildError
from jetwright.files import fingerprint, sha256_file
from jetwright.pipeline.prepare import Prepared
from jetwright.plan.build import UserFile
from jetwright.plan.plan import Plan
from jetwright.report import Reporter
from jetwright.run.runner import StepFailed
from jetwright.store.manifest import DependencyRecord, FileRecord, Manifest, SmokeRecord, ToolchainRecord
from jetwright.store.results import Result, read_result, store
from jetwright.targets.base import System, Target, Workspace
from jetwright.verify.audit import audit
from jetwright.verify.smoke import Subject, failures, smoke, summary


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
        build = run.prepared.plan.build
        names = [name for name in run.workspace.names("out") if name.endswith((".whl", ".tar.gz"))]
        if not names:
            raise BuildError(
                f"The recipe {build.project.name} left no wheel or archive in {run.workspace.location}/out"
            )
        # The same folder each time, so that a transfer which was cut goes on.
        folder = paths.home() / "incoming" / fingerprint(run.workspace.location)[:16]
        files = [folder / name for name in names]
        for file in files:
            run.workspace.download(f"out/{file.name}", file)
        try:
            drafts = [Result(file, _manifest(run, file, names, self.target.name)) for file in files]
            for draft in drafts:
                self._verify(run.prepared.plan, draft)
            return [store(draft.path, draft.manifest, self.out / build.platform.name) for draft in drafts]
        finally:
            shutil.rmtree(folder)

    def _verify(self, plan: Plan, draft: Result) -> None:
        """Enters the findings in the draft's manifest. A result that fails is kept aside."""
        build, manifest = plan.build, draft.manifest
        companions = [Path(need.file.path) for need in build.dependencies if need.file and need.project.distribution]
        companions = companions if manifest.distribution else []
        report = audit(
            [draft.path],
            build.platform,
            build.boards,
            self.catalog,
            installed=plan.runtime_packages,
            features=plan.work.features,
            companions=companions,
        )
        manifest.audit = report.as_json()
        for finding in report.findings:
            if finding.severity == "warning":
                self.reporter.warn(f"audit: {finding.message}")
        if not report.ok:
            errors = [finding.message for finding in report.findings if finding.severity == "error"]
            raise self._reject(draft, "its audit", errors)
        self.reporter.info(f"Audit passed: {draft.path.name}")
        if build.project.distribution and not manifest.distribution:  # An archive beside a wheel has no checks.
            return
        try:
            manifest.smoke = self._earlier_checks(draft) or [self._smoke(plan, draft, companions)]
        except StepFailed:
            self.reporter.info(self._reject(draft, "to install", []).fix)
            raise
        if failed := [f"{check.name}: {check.message}" for record in manifest.smoke for check in failures(record)]:
            raise self._reject(draft, "its checks", failed)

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
            packages=plan.runtime_packages,
            requirements=plan.runtime_requirements,
            companions=companions,
            system_site=plan.system_site,
            toolchain=self.toolchain,
        )
        self.reporter.info(summary(record))
        return record

    def _reject(self, draft: Result, what: str, reasons: Sequence[str]) -> BuildError:
        out = self.out.resolve()
        kept = store(draft.path, draft.manifest, out.with_name(f"{out.name}-rejected") / draft.manifest.platform)
        message = "\n  ".join([f"{draft.path.name} failed {what}:", *reasons])
        return BuildError(message, f"It is kept aside, with its report, in {kept.path.parent}")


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
    )


def _file(file: UserFile) -> FileRecord:
    return FileRecord(name=Path(file.path).name, sha256=file.sha256)
