"""A pip that runs without being installed."""

import ensurepip
from pathlib import Path


def pip_wheel():
    """The one that comes with this Python. Debian keeps it in a folder of its own."""
    folders = (Path(ensurepip.__file__).with_name("_bundled"), Path("/usr/share/python-wheels"))
    return next(wheel for folder in folders for wheel in folder.glob("pip-*.whl"))
