"""Mending RPATHs, and deriving run-time packages."""

import ctypes
import io
import tarfile
import zipfile

import pytest
from elftools.elf.elffile import ELFFile

from jetwright.catalog.load import load_catalog
from jetwright.plan.packages import toolchain_packages
from jetwright.recipe import CUDNN_FROM_PIP
from jetwright.verify.accept.packages import derived_packages
from jetwright.verify.accept.search_paths import mend_search_paths
from jetwright.verify.audit.contents import read_contents
from jetwright.verify.audit.profile import known_projects
from jetwright.verify.smoke.stranger import linked_packages
from tests.unit.audit.making import MACHINE, library, tarball, wheel

STUBS = "/usr/local/cuda-10.2/lib64/stubs"
FOLDERS = ["/home/a user/work", "/home/a user/cache"]
SITE = "/home/a user/work/venv/lib/python3.8/site-packages"


def runpaths(data):
    return [tag.runpath for tag in ELFFile(io.BytesIO(data)).get_section_by_name(".dynamic").iter_tags("DT_RUNPATH")]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (f"$ORIGIN:{STUBS}", "$ORIGIN"),
        (f"{STUBS}:$ORIGIN/lib:/usr/local/cuda/lib64", "$ORIGIN/lib:/usr/local/cuda/lib64"),
        (f"/home/a user/work/src/build:/home/a user/cache/pythons/3.9/lib:{STUBS}", None),
        (f"$ORIGIN:{SITE}/nvidia/cudnn/lib", "$ORIGIN:$ORIGIN/../../nvidia/cudnn/lib"),
        (CUDNN_FROM_PIP.replace("$WORK", FOLDERS[0]) + "/lib", "$ORIGIN/../../nvidia/cudnn/lib"),
        ("$ORIGIN::::", "$ORIGIN"),
        # The linker keeps the name of the symbol `answer` in the end of this string.
        ("$ORIGIN:/home/a user/work/answer", "$ORIGIN"),
    ],
)
def test_a_wheel_is_mended_and_still_loads(before, after, tmp_path, expect):
    path = wheel(tmp_path, {"demo/lib/a.so": library(rpath=before), "demo/a b.txt": b"text"})
    mend_search_paths(read_contents(path, []), FOLDERS)
    assert runpaths(zipfile.ZipFile(path).read("demo/lib/a.so")) == ([after] if after else [])
    expect(None, path)
    loaded = ctypes.CDLL(zipfile.ZipFile(path).extract("demo/lib/a.so", tmp_path))
    assert ctypes.c_int.in_dll(loaded, "answer").value == 42


def test_a_sound_wheel_keeps_its_bytes(tmp_path):
    path = wheel(tmp_path, {"a.so": library(rpath="$ORIGIN:/opt/mine:/home/a user/workshop")})
    before = path.read_bytes()
    assert mend_search_paths(read_contents(path, []), FOLDERS) == []
    assert path.read_bytes() == before


def test_mending_hides_no_damage(tmp_path, run):
    path = wheel(tmp_path, {"a.so": library(rpath=STUBS[:-1] + "z")}, after={"a.so": library(rpath=STUBS)})
    assert mend_search_paths(read_contents(path, []), FOLDERS) == [STUBS]
    assert not run(path).ok


def test_an_archive_is_mended_and_keeps_its_links(tmp_path):
    files = {"./m/lib/libm.so.1": library(rpath=f"{STUBS}:$ORIGIN:{SITE}/torch/lib"), "./m/lib/libm.so": "libm.so.1"}
    path = tarball(tmp_path / "m-1.0.tar.gz", files)
    mend_search_paths(read_contents(path, []), FOLDERS)
    with tarfile.open(path) as archive:
        assert archive.getmember("./m/lib/libm.so").linkname == "libm.so.1"
        assert runpaths(archive.extractfile("./m/lib/libm.so.1").read()) == ["$ORIGIN"]


def here(catalog, platform):
    return catalog.platform(platform).model_copy(update={"arch": MACHINE})


@pytest.mark.parametrize(
    ("platform", "needs", "packages"),
    [
        ("jetpack-4.6", "libcupti.so.10.2 libcuda.so.1 libc.so.6", "cuda-cupti-10-2"),
        ("jetpack-4.6", "libopenblas.so.0 libcudart.so.10.2", "cuda-cudart-10-2 libopenblas-base"),
        ("jetpack-6.2", "libcusparse.so.12", "libcusparse-12-6 libnvjitlink-12-6"),
        ("debian-13-cuda", "libcublas.so.12 libcufft.so.11", "libcublas12 libcudart12 libcufft11 libnvjitlink12"),
    ],
)
def test_a_users_wheel_gets_the_packages_of_what_it_links(platform, needs, packages, tmp_path, catalog):
    path = wheel(tmp_path, {"torch/lib/a.so": library(needs=tuple(needs.split()))}, name="torch")
    assert linked_packages([path], here(catalog, platform), catalog) == packages.split()


def test_a_library_that_it_holds_needs_no_package(tmp_path, catalog):
    files = {"a.so": library(needs=("libgomp.so.1",)), "libgomp.so.1": library(soname="libgomp.so.1")}
    assert linked_packages([wheel(tmp_path, files)], here(catalog, "debian-12"), catalog) == []


def test_only_what_uses_tensorrt_gets_it(tmp_path, catalog):
    platform = here(catalog, "jetpack-5.1")
    paddle = read_contents(wheel(tmp_path, name="paddlepaddle_gpu"), known_projects(catalog))
    for features in (("cuda", "cudnn"), ("cuda", "cudnn", "tensorrt")):
        packages = derived_packages([paddle], platform, catalog, features)
        assert "libcudnn8-dev" in packages  # It opens libcudnn.so, without a version.
        building = toolchain_packages(platform, platform.compilers[0], features)
        assert ("libnvinfer-dev" in packages) == ("libnvinfer-dev" in building) == ("tensorrt" in features)


def test_a_recipe_that_does_not_say_what_it_opens_gets_all_of_its_features(tmp_path, catalog):
    platform = here(catalog, "jetpack-4.6")
    packages = derived_packages([read_contents(wheel(tmp_path), [])], platform, catalog, ["cuda"])
    assert packages == sorted(platform.cuda.runtime_packages)


def test_users_extend_the_table(tmp_path, monkeypatch):
    (tmp_path / "configs").mkdir()
    (tmp_path / "configs/libraries.toml").write_text('[[apt]]\nlibraries = { "libmine.so.2" = "my-runtime" }\n')
    (tmp_path / "jetwright.toml").write_text('include = ["."]\n')
    monkeypatch.chdir(tmp_path)
    catalog = load_catalog()
    path = wheel(tmp_path, {"a.so": library(needs=("libmine.so.2", "libgomp.so.1"))})
    assert linked_packages([path], here(catalog, "jetpack-4.6"), catalog) == ["libgomp1", "my-runtime"]


def test_every_library_of_nvidias_has_a_package_on_every_jetpack(catalog):
    table = catalog.libraries
    for platform in (each for each in catalog.platforms.values() if each.name.startswith("jetpack")):
        for row in (row for row in table.nvidia if not row.driver):
            assert table.needed_packages([f"{row.names[0].replace('*', 'c')}.so.1"], platform), (platform.name, row)
