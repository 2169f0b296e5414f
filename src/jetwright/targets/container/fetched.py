"""The images that --fetch has made, and which of them can replace a missing one when there is no network.

Which apt packages a result needs is known only once it is built. So the image for its checks, and that for a project
built against it, cannot always be made beforehand.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from jetwright import paths
from jetwright.files import fingerprint, write_atomically
from jetwright.targets.base import Needs
from jetwright.targets.board.packages import LIST_INSTALLED, installed
from jetwright.targets.container.engine import Engine


class _Record(BaseModel):
    format: Literal[1] = 1
    compiler: str | None
    packages: list[str]  # as they were asked for
    installed: list[str]
    whole_toolkit: bool = False


def _folder(needs: Needs) -> Path:
    return paths.home() / "offline" / "images" / needs.platform.name


def _name(image: str) -> str:
    return f"{fingerprint(image)[:16]}.json"


def is_fetched(image: str) -> bool:
    return any(paths.home().glob(f"offline/images/*/{_name(image)}"))


def remember(needs: Needs, image: str, engine: Engine) -> None:
    listing = engine.call(
        *engine.bare_run_argv()[len(engine.argv) :], "--network=none", image, "sh", "-c", LIST_INSTALLED
    )
    compiler = needs.compiler.cc if needs.compiler else None
    record = _Record(
        compiler=compiler,
        packages=list(needs.packages),
        installed=sorted(installed(listing)),
        whole_toolkit=needs.whole_toolkit,
    )
    write_atomically(_folder(needs) / _name(image), record.model_dump_json().encode())


def replacements(needs: Needs) -> Iterator[Needs]:
    """Those whose images have every package of `needs`, the smallest first. A compiler must be the same."""
    records = []
    for path in sorted(_folder(needs).glob("*.json")):
        try:
            records.append(_Record.model_validate_json(path.read_bytes()))
        except ValidationError:
            continue
    compilers = {each.cc: each for each in needs.platform.compilers}
    wanted = needs.compiler.cc if needs.compiler else None
    for record in sorted(records, key=lambda each: len(each.installed)):
        if needs.whole_toolkit and needs.platform.cuda and not record.whole_toolkit:
            continue
        if wanted in (None, record.compiler) and set(needs.packages) <= {*record.packages, *record.installed}:
            compiler = needs.compiler or compilers.get(record.compiler or "")
            yield replace(
                needs, packages=tuple(record.packages), compiler=compiler, aids=(), whole_toolkit=record.whole_toolkit
            )
