"""Records a release's interface and stored formats in tests/released/VERSION/. Run it once for each release:

    git archive TAG | tar -x -C RELEASED
    PYTHONPATH=RELEASED/src python -m tests.released.record VERSION

Records are never edited afterwards. Nor are the files of project/, from which the recorded results were built.
"""

import argparse
import json
import tarfile
import tempfile
from pathlib import Path

import jetwright
from jetwright.cli.program import namespace
from tests.project import wait_for
from tests.released import words
from tests.released.jobs import BUILD, DETACH, Jobs, own_entries
from tests.released.names import public_names
from tests.released.snapshot import UNFINISHED, save
from tests.released.user import User

# Binaries and other people's code. A build sends its inputs and makes its environment again where they are missing.
_LEFT_OUT = ("/venv/", "/inputs/source.tar", "/state/reserve", "/wheels/pip-", "/.lock")


def record_formats(user, release):
    def keep(name, *patterns):
        found = [path for pattern in patterns for path in user.folder.glob(pattern) if not path.is_dir()]
        paths = [path for path in found if not any(part in f"/{path.relative_to(user.folder)}" for part in _LEFT_OUT)]
        save(user, paths, release / f"{name}.json")

    with user.fault(1):
        user.run("build.greet", f"--version={UNFINISHED}", status=1)
    user.run(*DETACH)
    wait_for(lambda: all(each["state"] != "running" for each in user.json("status")["folders"]), "the build", 60)
    keep("work", "builds/work/**/*", "home/commands/*")

    user.run(*BUILD)
    keep("result", "dist/**/*")
    user.run("index", "--url=https://example.com/wheels")
    keep("index", "site/**/*")
    user.run("bundle", "--no-cuda", "--to=bundle.tar")
    with tarfile.open(user.folder / "bundle.tar") as archive:
        archive.extractall(user.folder, filter="data")
    keep("bundle", "bundle/**/*")

    (release / "catalog.json").write_text(json.dumps(own_entries(user), indent=1) + "\n")
    (user.folder / "jetwright.toml").unlink()
    user.run("init")
    keep("settings", "jetwright.toml")


def record_interface(jobs, release):
    sections = {
        "names": public_names(jetwright),
        "tasks": words.tasks(namespace()),
        "exit_codes": words.exit_codes(),
        "catalog_names": words.catalog_names(),
        "file_keys": words.file_keys(),
        "json_keys": words.json_keys(jobs.documents()),
    }
    lines = {
        section: ",\n".join(f"  {json.dumps(group)}: {json.dumps(items)}" for group, items in groups.items())
        for section, groups in sections.items()
    }
    body = ",\n".join(f' "{section}": {{\n{text}\n }}' for section, text in lines.items())
    (release / "interface.json").write_text(f"{{\n{body}\n}}\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("version")
    release = Path(__file__).resolve().parent / parser.parse_args().version
    release.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        record_formats(User(Path(scratch, "release")), release)
        record_interface(Jobs(release, Path(scratch)), release)
    print(f"Recorded {Path(jetwright.__file__).parent} in {release}")


if __name__ == "__main__":
    main()
