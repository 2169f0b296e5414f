"""Small real git repositories and a file server on loopback, to stand in for a project's servers."""

import functools
import http.server
import io
import subprocess
import tarfile
import threading
from contextlib import contextmanager

SETTINGS = {"protocol.file.allow": "always", "user.name": "test", "user.email": "test@localhost"}
GIT_ENV = {"GIT_CONFIG_PARAMETERS": " ".join(f"'{key}={value}'" for key, value in SETTINGS.items())}


def git(folder, *args):
    """Needs GIT_ENV in the environment."""
    return subprocess.check_output(["git", "-C", folder, *args], text=True, stderr=subprocess.STDOUT).strip()


def commit(folder, files, tag=None):
    """Makes the repository if it is missing, and returns the commit."""
    if not (folder / ".git").exists():
        folder.mkdir(parents=True, exist_ok=True)
        git(folder, "init")
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    git(folder, "add", ".")
    git(folder, "commit", "-m", tag or "more")
    if tag:
        git(folder, "tag", tag)
    return git(folder, "rev-parse", "HEAD")


def write_archive(path, files):
    """Returns its bytes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, "w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text.encode())
            archive.addfile(entry, io.BytesIO(text.encode()))
    return path.read_bytes()


@contextmanager
def file_server(folder, port=0):
    """Yields the port."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.HTTPServer(("127.0.0.1", port), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()
