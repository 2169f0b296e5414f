"""pack.py MODULE VERSION FOLDER: packs a wheel that has the same bytes on every machine."""

import base64
import hashlib
import sys
import zipfile
from pathlib import Path


def pack(module, version, folder):
    info = f"greet-{version}.dist-info"
    files = {
        "greet.py": module,
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: greet\nVersion: {version}\n".encode(),
        f"{info}/WHEEL": b"Wheel-Version: 1.0\nGenerator: pack.py\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    record = f"{info}/RECORD,,\n"
    for name, data in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
        record += f"{name},sha256={digest},{len(data)}\n"
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(folder / f"greet-{version}-py3-none-any.whl", "w") as wheel:
        for name, data in {**files, f"{info}/RECORD": record}.items():
            wheel.writestr(zipfile.ZipInfo(name), data)


if __name__ == "__main__":
    pack(Path(sys.argv[1]).read_bytes(), sys.argv[2], Path(sys.argv[3]))
