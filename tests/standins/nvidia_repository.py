"""A stand-in for NVIDIA's apt repositories: their layout, signed, on loopback. The twins fill it."""

import functools
import hashlib
import http.server
import subprocess
import tempfile
import threading
from contextlib import contextmanager
from email.utils import formatdate
from pathlib import Path
from urllib.parse import urlsplit

from jetwright.files import sha256_file


class _Quiet(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


def moved(repository, url):
    """The catalog's entry for a repository, with `url` in place of NVIDIA's host."""
    return repository.model_copy(
        update={field: url + urlsplit(getattr(repository, field)).path for field in ("url", "key_url")}
    )


def build_package(tree, name, arch, depends=(), postinst=""):
    """Packs the folder `tree`, and returns the file beside it. Nothing is compressed: it only crosses loopback."""
    control = f"Package: {name}\nVersion: 1\nArchitecture: {arch}\nMaintainer: tests\nDescription: a stand-in\n"
    (tree / "DEBIAN").mkdir(parents=True, mode=0o755)
    (tree / "DEBIAN/control").write_text(control + (f"Depends: {', '.join(depends)}\n" if depends else ""))
    (tree / "DEBIAN/triggers").write_text("activate-noawait ldconfig\n")
    if postinst:
        (tree / "DEBIAN/postinst").write_text(f"#!/bin/sh\n{postinst}\n")
        (tree / "DEBIAN/postinst").chmod(0o755)
    deb = tree.with_name(f"{name}_1_{arch}.deb")
    subprocess.run(["dpkg-deb", "-Znone", "--root-owner-group", "-b", tree, deb], check=True, capture_output=True)
    return deb


class Publisher:
    """Writes repositories below `folder`, at the paths that they have on NVIDIA's host."""

    def __init__(self, folder, keys):
        self._folder, self._keys = folder, keys
        for user in ("stand-in", "stranger"):
            self._gpg("--passphrase=", "--quick-generate-key", user, "ed25519", "sign", "never")

    def publish(self, repository, arch, debs, signer="stand-in"):
        top, key = (self._folder / urlsplit(url).path[1:] for url in (repository.url, repository.key_url))
        suite = top / "dists" / repository.suite
        index = Path(repository.components[0], f"binary-{arch}", "Packages")
        (suite / index).parent.mkdir(parents=True, exist_ok=True)
        listing = "\n".join(_entry(deb.replace(top / deb.name)) for deb in debs).encode()
        (suite / index).write_bytes(listing)
        release = f"Suite: {repository.suite}\nDate: {formatdate(usegmt=True)}\n"
        (suite / "Release").write_text(
            f"{release}SHA256:\n {hashlib.sha256(listing).hexdigest()} {len(listing)} {index}\n"
        )
        self._gpg("-u", signer, "--yes", "-o", suite / "InRelease", "--clearsign", suite / "Release")
        key.write_bytes(self._gpg("--armor", "--export", "stand-in"))

    def _gpg(self, *args):
        return subprocess.run(
            ["gpg", "--batch", f"--homedir={self._keys}", *args], check=True, capture_output=True
        ).stdout


def _entry(deb):
    control = subprocess.check_output(["dpkg-deb", "-f", deb], text=True)
    return f"{control}Filename: {deb.name}\nSize: {deb.stat().st_size}\nSHA256: {sha256_file(deb)}\n"


@contextmanager
def publishing(folder):
    with tempfile.TemporaryDirectory() as keys:
        try:
            yield Publisher(folder, keys)
        finally:
            subprocess.run(["gpgconf", f"--homedir={keys}", "--kill", "all"], check=True)


@contextmanager
def serving(folder, port=0):
    """Yields the URL that stands for NVIDIA's host."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", port), functools.partial(_Quiet, directory=folder)) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
