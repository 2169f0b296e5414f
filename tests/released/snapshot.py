"""Files that a release wrote, kept as JSON: each path below the user's folder, with its text or how to make it.

What differs between machines is kept as a placeholder. A wheel is kept as its module and hash, and packed again.
"""

import hashlib
import json
import runpy
import zipfile
from pathlib import Path

from tests.released.user import PROJECT, replaced

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/interface.json"))
UNFINISHED, DETACHED = "1.1.0", "1.2.0"  # the versions of the two work folders


def save(user, paths, file):
    hidden = {value: name for name, value in _placeholders(user).items()}
    entries = {replaced(str(path.relative_to(user.folder)), hidden): _entry(path, hidden) for path in sorted(paths)}
    file.write_text(json.dumps({"python": user.python, "files": entries}, indent=1) + "\n")


def restore(user, file):
    placeholders = _placeholders(user)
    for name, entry in json.loads(file.read_text())["files"].items():
        path = user.folder / replaced(name, placeholders)
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(entry, str):
            path.write_text(replaced(entry, placeholders))
        elif "program" in entry:
            path.write_text(replaced(entry["program"], placeholders))
            path.chmod(0o755)
        elif "link" in entry:
            path.symlink_to(entry["link"])
        else:
            pack = runpy.run_path(str(PROJECT / "source/pack.py"))["pack"]
            pack(entry["module"].encode(), path.name.split("-")[1], path.parent)
            assert sha256(path) == entry["sha256"], f"{name} is not the wheel that was recorded."


def recorded_python(file):
    return json.loads(file.read_text())["python"]


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _entry(path, hidden):
    if path.is_symlink():
        return {"link": str(path.readlink())}
    if path.suffix == ".whl":
        with zipfile.ZipFile(path) as wheel:
            return {"module": wheel.read("greet.py").decode(), "sha256": sha256(path)}
    text = replaced(path.read_text(), hidden)
    return {"program": text} if path.stat().st_mode & 0o100 else text


def _placeholders(user):
    return {
        "@FOLDER@": str(user.folder),
        "@SYSTEM@": " ".join(user.host.values()),
        '"python": "@PYTHON@"': f'"python": "{user.python}"',
        "PYTHON=@PYTHON@": f"PYTHON={user.python}",
        **{f"@COMMAND-{version}@": _command_name(user.work(version)) for version in (UNFINISHED, DETACHED)},
    }


def _command_name(work):
    """How the client names its record of a work folder's command. It is part of the format, so it is not imported."""
    return hashlib.sha256(json.dumps([str(work)]).encode()).hexdigest()[:24]
