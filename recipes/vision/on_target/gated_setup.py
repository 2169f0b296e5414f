"""gated_setup.py wheel|trial FEATURE=SWITCH...: runs TorchVision's setup.py, and stops it if a feature is missing.

It looks at the extensions that setup.py is about to build, which no release's wording can hide. It all happens in one
process because importing torch is slow under emulation.
"""

import json
import os
import runpy
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, Callable, Dict, List

import setuptools

WORK = Path(os.environ["WORK"])
# An old setup.py reads no switch for these features: it builds each as soon as it finds one of these files.
SOUGHT = {"png": ["libpng-config", "pngfix"], "jpeg": ["jpeglib.h"], "video": ["ffmpeg"]}
LIBRARIES = {"png": "the development files of libpng 1.6 or newer"}


def hide(names: List[str]) -> Callable[[], None]:
    """Makes files of these names seem absent, until the returned function is called.

    `shutil.which`, distutils' `find_executable` and setup.py's own search all ask one of these two functions.
    """
    exists, isfile = os.path.exists, os.path.isfile

    def blind(test: Callable[[Any], bool]) -> Any:
        return lambda path: Path(str(path)).name not in names and test(path)

    def reveal() -> None:
        os.path.exists, os.path.isfile = exists, isfile

    os.path.exists, os.path.isfile = blind(exists), blind(isfile)
    return reveal


def found_features(extensions: List[Any]) -> Dict[str, bool]:
    libraries = {name for extension in extensions for name in extension.libraries}
    return {
        "cuda": any(source.endswith(".cu") for extension in extensions for source in extension.sources),
        "jpeg": "jpeg" in libraries,
        "png": any(name.startswith("png") for name in libraries),
        "webp": "webp" in libraries,
        "video": "avcodec" in libraries,
    }


def gate(extensions: List[Any], expected: Dict[str, str]) -> None:
    found = found_features(extensions)
    missing = [name for name in expected if not found[name]]
    if not missing:
        print("found: " + ", ".join(expected), flush=True)
        return
    print("The configure gate stopped the build: the result would lack what was asked for.")
    for name in missing:
        needed = LIBRARIES.get(name, "its development files")
        fix = "Install {}, or build without it: --set {}=0".format(needed, expected[name])
        print("  missing: {}. {}".format(name, fix))
    sys.exit(1)


def sample(folder: str, *_: Any, **__: Any) -> None:
    """Stands in for torch's call of ninja: compiles a few files of each language, and leaves."""
    listed = subprocess.check_output(["ninja", "-t", "targets", "all"], cwd=folder, universal_newlines=True)
    rules = [line.rsplit(": ", 1) for line in listed.splitlines()]
    languages = {"cxx": "compile", "cuda": "cuda_compile"}
    objects = {language: [path for path, rule in rules if rule == wanted] for language, wanted in languages.items()}
    samples, total = [], 0.0
    for language, paths in objects.items():
        chosen = paths[:: max(1, len(paths) // 2)][:2]
        for path in chosen:
            subprocess.check_call(["ninja", "-t", "clean", path], cwd=folder, stdout=subprocess.DEVNULL)
            started = time.monotonic()
            subprocess.check_call(["ninja", "-v", path], cwd=folder, env=dict(os.environ, CCACHE_RECACHE="1"))
            seconds = time.monotonic() - started
            samples.append({"file": os.path.relpath(path, folder), "language": language, "seconds": seconds})
            total += seconds / len(chosen) * len(paths)
    files = {language: len(paths) for language, paths in objects.items()}
    report = {"samples": samples, "files": files, "estimate_seconds": total / int(os.environ["JOBS"])}
    (WORK / "trial.json").write_text(json.dumps(report))
    sys.exit(0)


def main(goal: str, *pairs: str) -> None:
    real_setup = setuptools.setup
    expected = dict(pair.split("=") for pair in pairs)
    reveal = hide([name for feature, names in SOUGHT.items() if feature not in expected for name in names])

    def gated_setup(**arguments: Any) -> Any:
        reveal()
        gate(arguments["ext_modules"], expected)
        for extension in arguments["ext_modules"]:
            extension.sources.sort()  # They come in the file system's order, which would change the link.
        return real_setup(**arguments)

    setuptools.setup = gated_setup
    if goal == "trial":
        from torch.utils import cpp_extension

        cpp_extension._run_ninja_build = sample
    # setup.py packs whatever lies in these folders, an earlier build's files included.
    for folder in [WORK / "out", *Path("build").glob("lib.*"), *Path("build").glob("bdist.*")]:
        shutil.rmtree(str(folder), ignore_errors=True)
    sys.argv = ["setup.py", "bdist_wheel", "--dist-dir", str(WORK / "out")]
    runpy.run_path("setup.py", run_name="__main__")


if __name__ == "__main__":
    main(*sys.argv[1:])
