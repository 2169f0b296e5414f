"""Tasks that take results elsewhere."""

import functools
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from invoke.context import Context

from jetwright.cli.flags import BuildFlags, with_build_flags
from jetwright.cli.support import Session, command, print_json
from jetwright.errors import RequestError
from jetwright.pipeline.bundle.contents import Contents, choose_contents
from jetwright.store.results import results

_CONTENTS_HELP = {
    "platform": "The platform, where the results are for several.",
    "python": "The Python version, where the results are for several.",
    "wheel": "A wheel to take, with those that it was built against (default: all). Repeatable.",
    "override": "Also take wheels that failed their checks.",
}
# The flags of a build that decide what comes of it, and the two that become defaults in the Dockerfile.
_EXPORTED = (
    "target platform board python version source set option patch wheel also compiler override out toolchain jobs"
)


@command(
    {
        "site": "The folder of the index (default: site).",
        "url": "Where that folder will be served; it is remembered. Without it the page uses its own address.",
        "files_url": "Where the new files already lie, such as a release: the index links there and copies nothing.",
        "override": "Also publish results that failed their checks.",
    }
)
def index(
    _: Context,
    out: str = "",
    site: str = "site",
    url: str = "",
    files_url: str = "",
    json: bool = False,
    override: bool = False,
) -> None:
    """Add the results to a static package index, one for each platform. Nothing published is dropped or replaced."""
    from jetwright.store.index.publish import publish

    session = Session()
    folder = Path(site).expanduser().resolve()
    published = publish(results(session.out(out)), folder, url, files_url, override)
    for warning in [*published.warnings, *(f"Not published: {notice}" for notice in published.choice.replaced)]:
        session.reporter.warn(warning)
    root = published.ledger.url or folder.as_uri()
    entries = published.ledger.entries
    indexes = {entry.manifest.platform: f"{root}/{entry.manifest.platform}/simple/" for entry in entries}
    if json:
        published.choice.require_all()
        added = [entry.path for entry in published.added]
        print_json({"ok": True, "site": str(folder), "indexes": indexes, "added": added})
        return
    for entry in published.added:
        session.print(f"added {entry.path}")
    for platform, address in indexes.items():
        session.print(f"{platform}: {address}")
    session.print(f"Published: {len(entries)}. The install commands are on {folder / 'index.html'}")
    published.choice.require_all()


@command(
    {
        **_CONTENTS_HELP,
        "to": "The archive to write (default: beside the wheels).",
        "cuda": "Include CUDA, cuDNN and TensorRT (default). A board flashed with all of JetPack has them.",
    },
    iterable=["wheel"],
)
def bundle(
    _: Context,
    platform: str = "",
    python: str = "",
    wheel: Sequence[str] | None = None,
    to: str = "",
    cuda: bool = True,
    target: str = "",
    host: str = "",
    out: str = "",
    yes: bool = False,
    json: bool = False,
    override: bool = False,
) -> None:
    """Pack wheels, their dependencies, their Python and their system packages for a board with no network."""
    from jetwright.pipeline.bundle import gather

    session = Session(yes=yes)
    contents = _contents(session, out, platform, python, wheel, override, (target, host))
    file = Path(to).expanduser() if to else contents.wheels[0].with_name(f"bundle-{contents.name}.tar")
    if file.suffix != ".tar" or file.is_dir():
        raise RequestError(f"--to takes the name of a .tar file, not {file}.")
    with session.target(target, host) as opened:
        gather.bundle(
            contents, file, cuda, opened, session.catalog.settings, session.reporter, session.catalog.libraries
        )
    steps = shlex.join(["tar", "-xf", file.name]), shlex.quote(f"{file.stem}/install.sh")
    session.reporter.info(f"It has {file.stat().st_size / 1e6:.0f} MB. On the board: {' && '.join(steps)}")
    print_json({"ok": True, "file": str(file.resolve())}) if json else session.print(str(file))


@command({**_CONTENTS_HELP, "tag": "The image's name (default: from its contents)."}, iterable=["wheel"])
def image(
    _: Context,
    platform: str = "",
    python: str = "",
    wheel: Sequence[str] | None = None,
    tag: str = "",
    target: str = "",
    out: str = "",
    json: bool = False,
    override: bool = False,
) -> None:
    """Make an arm64 image with the wheels installed, and no compiler."""
    from jetwright.pipeline.bundle.image import runtime_image

    session = Session()
    contents = _contents(session, out, platform, python, wheel, override, (target, ""))
    tag = tag or f"localhost/jetwright-wheels:{contents.name}"
    with session.target(target) as opened:
        runtime_image(contents, tag, opened, session.catalog.settings, session.reporter)
    print_json({"ok": True, "image": tag}) if json else session.print(tag)


def _export(_: Context, project: str, to: str = "export", **given: Any) -> None:
    """Write a build as a Dockerfile with its context, for plain `docker build -o`."""
    from jetwright.pipeline.export.context import export

    session, flags, folder = Session(), BuildFlags(project, **given), Path(to).expanduser()
    settings = session.catalog.settings.build
    request = flags.request(tuple(settings.all) if project == "all" else (project,))
    with session.target(flags.target) as target:
        export(request, flags.options(settings), folder, session.catalog, target.inspect(), session.reporter)
    session.print(shlex.join(["docker", "build", "-o", "wheels", str(folder)]))


def _contents(
    session: Session,
    out: str,
    platform: str,
    python: str,
    wheels: Sequence[str] | None,
    override: bool,
    address: tuple[str, str],
) -> Contents:
    named = [Path(name).expanduser().absolute() for name in dict.fromkeys(wheels or ())]
    find = functools.cache(lambda name: session.platform(name, *address))
    return choose_contents(session.catalog, session.out(out), platform, python, named, override, find)


_EXPORT_HELP = {"project": "What to build, such as vision, or all.", "to": "The folder to write (default: export)."}
TASKS = [index, bundle, image, with_build_flags(_export, "export", _EXPORTED.split(), _EXPORT_HELP, ["project"])]
