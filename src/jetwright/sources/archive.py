"""Downloads checked by hash, and archives unpacked."""

import hashlib
import http.client
import shutil
import socket
import ssl
import tempfile
import urllib.error
import urllib.request
import zipfile
from pathlib import Path

from jetwright.errors import BuildError, RequestError
from jetwright.files import sha256_file
from jetwright.network import Network
from jetwright.process import call
from jetwright.sources.tree import Interrupted, Unavailable, retrying


def download(url: str, sha256: str | None, path: Path, network: Network, md5: str | None = None) -> str:
    """Returns the file's SHA-256. A wrong one is an error that no other source makes up for."""
    retrying(lambda: _transfer(url, path, network))
    found = sha256_file(path)
    for name, pinned, actual in (("SHA-256", sha256, found), ("MD5", md5, md5 and _md5_file(path))):
        if pinned and actual != pinned:
            path.unlink()
            raise BuildError(
                f"{url} has the {name} {actual}, not the pinned {pinned}.",
                "Something between here and there changed it. To build it all the same, name it with --source.",
            )
    return found


def _md5_file(path: Path) -> str:
    digest = hashlib.md5(usedforsecurity=False)
    with path.open("rb") as stream:
        while block := stream.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def _transfer(url: str, path: Path, network: Network) -> None:
    try:
        context = ssl.create_default_context(cafile=network.ca_bundle) if url.startswith("https") else None
        with urllib.request.urlopen(url, timeout=60, context=context) as response, path.open("wb") as file:
            shutil.copyfileobj(response, file)
            if getattr(response, "length", 0):
                raise Interrupted(f"{url}: the connection was cut.")
    except urllib.error.HTTPError as error:
        raise (Interrupted if error.code >= 500 or error.code == 429 else Unavailable)(f"{url}: {error}") from None
    except urllib.error.URLError as error:
        final = isinstance(error.reason, socket.gaierror | ssl.SSLCertVerificationError | FileNotFoundError)
        raise (Unavailable if final else Interrupted)(f"{url}: {error.reason}") from None
    except (TimeoutError, ConnectionError, http.client.HTTPException) as error:
        raise Interrupted(f"{url}: {error}") from None


def unpack(archive: Path, tree: Path) -> None:
    """Makes the folder `tree` from a tar or zip archive, without the archive's own top folder."""
    with tempfile.TemporaryDirectory(dir=tree.parent) as scratch:
        inside = Path(scratch, "unpacked")
        inside.mkdir()
        with archive.open("rb") as stream:
            zipped = stream.read(2) == b"PK"
        if zipped:
            _unzip(archive, inside)
        else:
            call(["tar", "-xf", archive.resolve(), "-C", inside, "--no-same-owner"], error=RequestError)
        entries = list(inside.iterdir())
        single = len(entries) == 1 and entries[0].is_dir() and not entries[0].is_symlink()
        (entries[0] if single else inside).rename(tree)


def _unzip(archive: Path, folder: Path) -> None:
    try:
        with zipfile.ZipFile(archive) as bundle:
            for member in bundle.infolist():
                path = Path(bundle.extract(member, folder))
                if member.external_attr >> 16 & 0o100:
                    path.chmod(0o755)
    except zipfile.BadZipFile as error:
        raise RequestError(f"{archive} is a damaged zip archive: {error}") from None
