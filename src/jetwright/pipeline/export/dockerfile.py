"""One Dockerfile: the stages of builder.Dockerfile with their arguments, one stage per build, and the results."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from jetwright.files import fingerprint
from jetwright.paths import dockerfiles
from jetwright.pipeline.build import title
from jetwright.plan.plan import Plan
from jetwright.targets.base import Needs
from jetwright.targets.container.images import image_arguments
from jetwright.targets.container.target import CACHE, WORK

_STAGE_NAME = re.compile(r"(?:^FROM |\bAS |\bfrom=)([a-z][\w-]*)", re.MULTILINE)


@dataclass(frozen=True)
class Stage:
    name: str
    plan: Plan
    inputs: Mapping[str, tuple[Path, str]]  # name in $INPUTS to the file and its hash
    handed: Mapping[str, "Stage"]  # name in $INPUTS to the stage that builds it

    @property
    def result_name(self) -> str:
        """The name of its result in later stages. pip only needs the right version and a tag in a wheel's name."""
        build = self.plan.build
        if distribution := build.project.distribution:
            return f"{distribution.replace('-', '_')}-{build.full_version}-py3-none-any.whl"
        return f"{build.project.name}-{build.full_version}.tar.gz"

    def input_folder(self, name: str) -> str:
        """The folder is named by a hash, so builds share a source and the Dockerfile needs no quoted file names."""
        return f"inputs/{fingerprint(name, self.inputs[name][1])[:12]}"


def dockerfile(stages: Sequence[Stage], machine: str, native: bool, jobs: int) -> str:
    base = _quote(str(stages[0].plan.build.platform.base_image))
    head = [
        *(f"# {title(stage.plan.build)}" for stage in stages),
        "#   docker build -o wheels .",
        "# On an arm64 machine the arguments are TOOLCHAIN=builder and HOST_PLATFORM=linux/arm64; on x86-64, native",
        '# and linux/amd64. The optional secrets "host" (shell variables) and "ca" carry network settings.',
        f"ARG BASE={base}",
        f"ARG HOST_BASE={base}",
        f"ARG HOST_PLATFORM=linux/{'arm64' if machine == 'aarch64' else 'amd64'}",
        f"ARG TOOLCHAIN={'native' if native else 'builder'}",
        f"ARG JOBS={jobs}",
    ]
    compilers = dict.fromkeys(stage.plan.build.compiler.cc for stage in stages)
    images = [_image([stage.plan for stage in stages if stage.plan.build.compiler.cc == cc]) for cc in compilers]
    last = ["FROM scratch", *(f"COPY --from={stage.name} {WORK}/out/ /" for stage in stages)]
    return "\n\n".join(["\n".join(head), *images, *map(_build, stages), "\n".join(last)]) + "\n"


def _image(plans: Sequence[Plan]) -> str:
    """The stages up to `builder` and `native`, for builds that share a compiler. Its name is added to each stage."""
    build = plans[0].build
    packages = tuple(name for plan in plans for name in plan.packages)
    text = re.sub(r"(?m)^#.*\n", "", (dockerfiles() / "builder.Dockerfile").read_text())
    for name, value in image_arguments(Needs(build.platform, packages, build.compiler, whole_toolkit=True)).items():
        text = re.sub(rf"(?m)^ARG {name}=.*", f"ARG {name}={_quote(value)}".replace("\\", r"\\"), text)
    wanted, kept = {"builder", "native"}, []
    for stage in reversed(re.split(r"(?m)^(?=FROM )", text)[1:]):
        if stage.splitlines()[0].split()[-1] in wanted:
            wanted |= set(_STAGE_NAME.findall(stage))
            kept.append(stage.strip())
    return _STAGE_NAME.sub(lambda match: f"{match[0]}-{build.compiler.cc}", "\n\n".join(reversed(kept)))


def _build(stage: Stage) -> str:
    return "\n".join(
        [
            f"FROM ${{TOOLCHAIN}}-{stage.plan.build.compiler.cc} AS {stage.name}",
            f"COPY {stage.name}/ {WORK}/",
            *(f"COPY {stage.input_folder(name)}/ {WORK}/inputs/" for name in stage.inputs),
            *(
                f"COPY --from={maker.name} {WORK}/out/*{Path(name).suffix} {WORK}/inputs/{name}"
                for name, maker in stage.handed.items()
            ),
            "ARG JOBS",
            f"RUN --mount=type=cache,id=jetwright,target={CACHE} \\",
            "    --mount=type=bind,source=tools,target=/run/tools \\",
            "    --mount=type=secret,id=host --mount=type=secret,id=ca \\",
            f"    WORK={WORK} CACHE={CACHE} bash /run/tools/build.sh",
        ]
    )


def _quote(text: str) -> str:
    return '"' + re.sub(r'["$\\]', r"\\\g<0>", text) + '"'
