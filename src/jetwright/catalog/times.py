"""Recorded compile times and memory: `times/<project>/*.json`, below `configs/` or the output folder."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, ValidationError

from jetwright.errors import RequestError
from jetwright.files import write_atomically


class Kind(BaseModel):
    """Builds of one project and kind compile the same files, at about the same cost."""

    version: str
    features: list[str]
    options: list[str]
    gpus: int  # how many GPU architectures it has code for
    compiler: str  # the family


class Whole(BaseModel):
    """The rest of a build that compiled every file itself."""

    kind: Kind
    slowness: PositiveInt  # of its target, compared with a PC
    other_seconds: NonNegativeFloat  # the time that its compilers do not account for
    disk_mb: NonNegativeInt


class Times(BaseModel):
    format: Literal[1] = 1
    whole: Whole | None = None
    seconds: dict[str, PositiveFloat]  # by the path of the source file
    memory_mb: dict[str, NonNegativeInt] = {}
    precompiled: list[str] = []  # the files that used a precompiled header


def read_records(folders: Iterable[Path], project: str) -> list[Times]:
    """In the order of `folders`, each of which may contain times/."""
    records = []
    for path in (path for folder in folders for path in sorted(folder.glob(f"times/{project}/[!.]*.json"))):
        try:
            records.append(Times.model_validate_json(path.read_text(encoding="utf-8-sig")))
        except (ValidationError, UnicodeDecodeError):
            raise RequestError(
                f"{path} is not a record of compile times in format 1.", "Delete it, or copy it again."
            ) from None
    return records


def read_times(roots: Iterable[Path], project: str) -> dict[str, float]:
    """Later roots take priority."""
    records = read_records((root / "configs" for root in roots), project)
    return dict(sorted({name: each for record in records for name, each in record.seconds.items()}.items()))


def write_record(out: Path, project: str, name: str, record: Times) -> None:
    text = record.model_dump_json(indent=1, exclude_none=True)
    write_atomically(out / "times" / project / f"{name}.json", f"{text}\n".encode())
