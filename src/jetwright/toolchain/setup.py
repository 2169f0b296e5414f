"""The step that puts caching compiler wrappers in the work folder, and their settings."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from jetwright.catalog.settings import CacheSettings
from jetwright.plan.plan import Plan
from jetwright.plan.steps import Expand, Step, beside
from jetwright.targets.base import Workspace
from jetwright.toolchain.helpers import Helper


@dataclass(frozen=True)
class Tuning:
    """How compilers are run. These settings do not change the output, so they are not inputs of a step."""

    cache: CacheSettings
    precompiled_headers: bool = True
    local_jobs: int = 1
    heavy_jobs: int = 1
    helpers: Sequence[Helper] = ()
    header_count: int = 2  # how many of the precompiled headers that the launcher chooses may exist at once
    heavy: Sequence[str] | None = None  # in place of the recipe's

    @property
    def jobs(self) -> int:
        """With helpers, the local jobs preprocess files while the helpers compile others."""
        return self.local_jobs + sum(helper.slots for helper in self.helpers)


def launcher_script() -> str:
    """The program jetwright-launch: launch.sh, with its parts inlined."""
    source_line = re.compile(r'^source "\$\{0%/\*\}/(.+)"$', re.MULTILINE)
    return source_line.sub(lambda line: beside(__file__, line[1]), beside(__file__, "launch.sh"))


def launcher_files() -> dict[str, str]:
    """What setup.sh installs."""
    return {
        "launch": launcher_script(),
        "cached-nvcc": beside(__file__, "cached-nvcc.sh"),
        "unit.h": beside(__file__, "unit.h"),
        "measure.py": beside(__file__, "on_target/measure.py"),
        "headers/precompile.py": beside(__file__, "on_target/precompile.py"),
        "headers/jetwright/toolchain/on_target/prefixes.py": beside(__file__, "on_target/prefixes.py"),
    }


def with_toolchain(plan: Plan, ccache: Iterable[str] = ()) -> tuple[Step, ...]:
    """The toolchain step, then the plan's steps. `ccache` names the inputs that contain a ccache."""
    compiler, cuda = plan.build.compiler, plan.build.platform.cuda
    env = {"REAL_CC": compiler.cc, "REAL_CXX": compiler.cxx, "FAMILY": compiler.family}
    step = Step(
        "toolchain",
        beside(__file__, "setup.sh"),
        env=env | ({"CUDA_HOME": cuda.home} if cuda else {}),
        cwd=".",
        inputs=tuple(ccache),
        outputs=("toolchain/identity",),
        files=launcher_files(),
    )
    own = {each.name for each in plan.work.steps}
    return (step, *(replace(s, after=("toolchain", *s.after)) if s.name in own else s for s in plan.steps))


def build_folders(workspace: Workspace) -> list[str]:
    """The paths of the work folder and the cache, as the steps saw them."""
    return os.fsdecode(workspace.read("toolchain/folders")).splitlines()


def tuning_environment(plan: Plan, tuning: Tuning) -> dict[str, str]:
    # A helper gets preprocessed source, so it cannot use a precompiled header.
    precompiling = tuning.precompiled_headers and not tuning.helpers
    precompiled = plan.work.precompiled if precompiling else ()
    env: dict[str, str] = {
        "COMPILER_CACHE": Expand("$(PATH=$WORK/toolchain:$PATH type -P ccache || true)"),
        "CCACHE_DIR": Expand("$CACHE/package-ccache" if plan.build.project.is_package else "$CACHE/ccache"),
        "CCACHE_MAXSIZE": tuning.cache.max_size,
        "CCACHE_COMPILERCHECK": Expand("string:$(cat toolchain/identity 2>/dev/null || true)"),
        # The compiler lists the headers itself, which saves running the preprocessor twice.
        "CCACHE_DEPEND": "1",
        "CCACHE_SLOPPINESS": "include_file_mtime,include_file_ctime",
        "CCACHE_STATSLOG": Expand("$WORK/logs/ccache.log"),
        "CCACHE_PREFIX": "jetwright-launch",
        "JETWRIGHT_MEASURE": "1",
        "JETWRIGHT_PRECOMPILED": "\n".join(" ".join([rule.pattern, *rule.headers]) for rule in precompiled),
        "JETWRIGHT_PRECOMPILED_COUNT": str(tuning.header_count if precompiling else 0),
        "JETWRIGHT_HARMLESS_MACROS": " ".join(plan.work.harmless_macros),
        "JETWRIGHT_HEAVY": "\n".join(plan.work.heavy if tuning.heavy is None else tuning.heavy),
        "JETWRIGHT_LOCAL_JOBS": str(tuning.local_jobs),
        "JETWRIGHT_HEAVY_JOBS": str(tuning.heavy_jobs),
    }
    if tuning.helpers:
        hosts = " ".join(f"{helper.host}:{helper.port}/{helper.slots}" for helper in tuning.helpers)
        env |= {
            "DISTCC_HOSTS": f"--randomize --localslots_cpp={tuning.local_jobs} {hosts}",
            "DISTCC_DIR": Expand("$WORK/tmp"),
            "DISTCC_FALLBACK": "0",  # the launcher has its own fallback, which respects the memory limit
            "DISTCC_IO_TIMEOUT": "900",
        }
    if tuning.cache.remote_storage:
        # ccache renamed this setting in 4.7.
        env |= dict.fromkeys(("CCACHE_REMOTE_STORAGE", "CCACHE_SECONDARY_STORAGE"), tuning.cache.remote_storage)
    return env
