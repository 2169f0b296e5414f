"""What a user does after an upgrade, with the files that a release left. Each job runs once, in its own folder."""

import shutil
import subprocess
from functools import cached_property
from types import SimpleNamespace
from unittest import mock

from jetwright.catalog.load import load_catalog
from jetwright.verify.audit.profile import known_projects
from tests.released.snapshot import DETACHED, UNFINISHED, recorded_python, restore
from tests.released.user import User

BUILD = ("build.greet", "--version=1.0.0")
DETACH = ("build.greet", f"--version={DETACHED}", "--set=COLOUR=green", "--out=elsewhere", "--detach")


def own_entries(user):
    """What is read from the user's settings and catalog files. Keys that they leave out are left out."""
    with user.inside():
        catalog = load_catalog()
    greet = catalog.project("greet")
    models = {
        "build": catalog.settings.build,
        "target": catalog.target("rover"),
        "board": catalog.board("rover-nx"),
        "platform": catalog.platform("r32.99.0"),
        "project": greet,
        "python": catalog.pythons.sources["3.99"][1],
        "audit": next(each.profile for each in known_projects(catalog) if each.project.name == "greet"),
    }
    left_out = {"folder": True, "sources": True, "releases": {index: {"sources"} for index in (1, 2, 3)}}
    entries = {
        name: each.model_dump(mode="json", exclude_unset=True, exclude=left_out) for name, each in models.items()
    }
    del entries["project"]["releases"][0]["sources"][2:]  # A local source has the user's folder in its path.
    return entries


class Jobs:
    """Each job gives its user, and what its tasks printed."""

    def __init__(self, release, folder):
        self.release = release
        self._folder = folder

    def user(self, name, *snapshots, python=None):
        user = User(self._folder / name, python)
        for snapshot in snapshots:
            restore(user, self.release / f"{snapshot}.json")
        return user

    @cached_property
    def reuse(self):
        """A result belongs to one Python, which need not be installed for the result to be reused."""
        user = self.user("reuse", "result", python=recorded_python(self.release / "result.json"))
        return _job(user, reused=user.json(*BUILD))

    @cached_property
    def resume(self):
        user = self.user("resume", "work", "index")
        name = f"--name={user.work(UNFINISHED).name}"
        return _job(
            user,
            status=user.json("status"),
            logs=user.run("logs", name),
            target_error=user.json("attach", name, status=3),
            build=user.json("build.greet", f"--version={UNFINISHED}"),
            index=user.json("index"),
        )

    @cached_property
    def attach(self):
        user = self.user("attach", "work")
        return _job(user, attach=user.json("attach", f"--name={user.work(DETACHED).name}"))

    @cached_property
    def check(self):
        user = self.user("check", "result")
        # Where the system has pip, this environment saves the seconds that installing pip takes.
        venv = ["/usr/bin/python3", "-m", "venv", "--without-pip", "--system-site-packages", user.folder / "env"]
        subprocess.run(venv, check=True)
        return _job(
            user,
            smoke=user.json("smoke", f"--python={user.python}"),
            install=user.json("install", f"--env={user.folder / 'env'}"),
        )

    @cached_property
    def ship(self):
        user = self.user("ship", "result")
        # Only the document of `image` is wanted here. tests/real/test_ship.py builds a real image.
        with mock.patch("jetwright.pipeline.bundle.image.runtime_image"):
            image = user.json("image")
        return _job(user, image=image, bundle=user.json("bundle", "--no-cuda", "--to=bundle.tar"))

    @cached_property
    def fail(self):
        user = self.user("fail")
        tried = user.json(*BUILD, "--trial")
        with user.fault(1):
            failed = user.json(*BUILD, status=1)
        diagnose = user.json("diagnose", failed["log"])
        with user.fault(137):
            stopped = user.json(*BUILD, status=1)
        return _job(user, tried=tried, failed_step=failed, stopped_step=stopped, diagnose=diagnose)

    @cached_property
    def ask(self):
        user = self.user("ask")
        wheel = shutil.copy(user.folder / "source/greet.py", user.folder / "greet-1.0.0-py3-none-any.whl")
        # A work folder below a file cannot be made, so `doctor` has a problem to report on every machine.
        settings = user.folder / "jetwright.toml"
        settings.write_text(settings.read_text().replace('"builds"', '"jetwright.toml/builds"'))
        return _job(
            user,
            dry_run=user.json("build.greet", "--platform=rover-1", "--dry-run"),
            matrix=user.json("matrix", "--platform=rover-1", "--project=greet"),
            audit=user.json("audit", wheel, status=1),
            doctor=user.json("doctor", status=3),
            request_error=user.json("build.greet", "--platform=nowhere", status=2),
        )

    def documents(self):
        jobs = (self.reuse, self.resume, self.attach, self.check, self.ship, self.fail, self.ask)
        return {name: value for job in jobs for name, value in vars(job).items() if isinstance(value, dict)}


def _job(user, **printed):
    return SimpleNamespace(user=user, **printed)
