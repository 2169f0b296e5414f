"""A cold builder image with the whole CUDA toolkit, and with only what builds use.

python benchmarks/images.py [PLATFORM]

It deletes Docker's build cache and untagged images, also those of other projects. The base images are not timed.
"""

import subprocess
import sys
import time

from jetwright.catalog.load import load_catalog
from jetwright.plan.packages import toolchain_packages
from jetwright.report import Reporter
from jetwright.targets.base import Needs
from jetwright.targets.choose import open_target
from jetwright.targets.container.images import image_tag


def docker(*words):
    return subprocess.run(["docker", *words], capture_output=True, text=True).stdout


def main(name="debian-13-cuda"):
    catalog = load_catalog()
    platform, images, figures = catalog.platform(name), open_target(catalog, Reporter(), "docker").images, []
    compiler = platform.compilers[0]
    images.base_arguments(platform)
    for whole in (True, False):
        needs = Needs(platform, toolchain_packages(platform, compiler), compiler, whole_toolkit=whole)
        docker("rmi", image_tag(needs, native=True))
        docker("image", "prune", "--force")
        docker("builder", "prune", "--all", "--force")
        started = time.monotonic()
        tag = images.ensure(needs, native=True)
        seconds, size = time.monotonic() - started, int(docker("image", "inspect", "--format={{.Size}}", tag))
        print(f"whole_toolkit = {whole!s:<5} {seconds:4.0f} s, {size / 1e9:.2f} GB", flush=True)
        figures.append((seconds, size))
        if whole:
            docker("rmi", tag)
    print(
        "The smaller image takes {:.2f} of the time and {:.2f} of the disk.".format(*map(lambda a, b: b / a, *figures))
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
