"""JetPack 7 has no twin, so its repositories' layout is tried with empty packages."""

import subprocess

import pytest

from tests.real.test_jetpack_images import runtime_image


@pytest.mark.usefixtures("docker")
def test_the_runtime_of_jetpack_7_takes_packages_from_both_repositories(tmp_path):
    image = runtime_image("jetpack-7.0", tmp_path)
    listed = subprocess.check_output(["docker", "run", "--rm", "--network=none", image, "dpkg-query", "-W"], text=True)
    subprocess.run(["docker", "rmi", image], check=True)  # Its name holds this run's port.
    assert {"cuda-libraries-13-0", "libcudnn9-cuda-13", "libnvinfer10"} <= set(listed.split())
