"""Packs base.py. The switches NAME and VERSION misname the wheel, and NOTE goes into it."""

import base64
import hashlib
import os
import sys
import zipfile
from pathlib import Path

name, version, out = os.environ.get("NAME", "base"), os.environ.get("VERSION", "1.0.0"), Path(sys.argv[1])
info = f"{name}-{version}.dist-info"
files = {
    "base.py": Path("base.py").read_bytes() + f"NOTE = {os.environb.get(b'NOTE')!r}\n".encode(),
    f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n".encode(),
    f"{info}/WHEEL": b"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
}
record = f"{info}/RECORD,,\n"
for path, data in files.items():
    record += (
        f"{path},sha256={base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip('=')},{len(data)}\n"
    )
out.mkdir(exist_ok=True)
with zipfile.ZipFile(out / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
    for path, data in {**files, f"{info}/RECORD": record}.items():
        wheel.writestr(zipfile.ZipInfo(path), data)
