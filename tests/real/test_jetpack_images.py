"""The keys of NVIDIA's repositories, on Debian. tests/deep has the images with a real toolkit."""

import pytest

from jetwright.catalog.load import load_catalog
from jetwright.errors import TargetError
from jetwright.plan.packages import runtime_packages
from jetwright.report import Reporter
from jetwright.targets.base import Needs
from jetwright.targets.choose import open_target
from tests.standins.nvidia_repository import build_package, moved, publishing, serving

pytestmark = pytest.mark.usefixtures("docker")
DEBIANS_OWN = ("os", "codename", "base_image", "compilers", "pythons")


def runtime_image(name, folder, signer="stand-in"):
    """From repositories whose packages have NVIDIA's names and nothing in them."""
    catalog = load_catalog()
    jetpack, debian = catalog.platform(name), catalog.platform("debian-12")
    with publishing(folder / "host") as publisher:
        for repository, parts in zip(jetpack.repositories, (("cuda", "cudnn"), ("tensorrt",)), strict=True):
            debs = [build_package(folder / each, each, "arm64") for each in runtime_packages(jetpack, parts)]
            publisher.publish(repository, "arm64", debs, signer)
    with serving(folder / "host") as url:
        changes = {field: getattr(debian, field) for field in DEBIANS_OWN}
        platform = jetpack.model_copy(update=changes | {"repositories": [moved(r, url) for r in jetpack.repositories]})
        needs = Needs(platform, runtime_packages(platform), toolchain="emulated")
        return open_target(catalog, Reporter(), "docker").provide(needs).image


def test_a_repository_signed_with_another_key_is_refused(tmp_path):
    with pytest.raises(TargetError, match=r"NO_PUBKEY|not signed"):
        runtime_image("jetpack-6.2", tmp_path, signer="stranger")
