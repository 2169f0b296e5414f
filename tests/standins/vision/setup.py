"""A stand-in for the setup.py of TorchVision 0.8, which reads no switch and takes whatever it finds.

Like that one, it compiles the PNG code before it knows whether libpng is new enough to link. It builds nothing, and
writes down what it would have built.
"""

import json
import os
import shutil
import subprocess
from distutils.spawn import find_executable
from pathlib import Path

from setuptools import Command, Extension, setup

compiled, linked = [], []
if config := find_executable("libpng-config") or shutil.which("pngfix"):
    compiled.append("png")
    if subprocess.check_output([config, "--version"], text=True) >= "1.6":
        linked.append("png")
if os.path.exists(os.environ["TORCHVISION_INCLUDE"] + "/jpeglib.h"):  # noqa: PTH110
    compiled.append("jpeg")
    linked.append("jpeg")
if shutil.which("ffmpeg"):
    compiled.append("video")
    linked.append("avcodec")


class Record(Command):
    user_options = [("dist-dir=", None, "")]  # noqa: RUF012

    def initialize_options(self):
        self.dist_dir = None

    def finalize_options(self):
        pass

    def run(self):
        Path("built.json").write_text(json.dumps({"compiled": compiled, "ffmpeg": shutil.which("ffmpeg")}))


setup(name="torchvision", ext_modules=[Extension("image", [], libraries=linked)], cmdclass={"bdist_wheel": Record})
