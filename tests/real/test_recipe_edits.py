"""The edits against real files: Debian's source packages, and the headers in PyPI's wheels."""

import re
import shutil
import subprocess
from dataclasses import replace

import pytest
import uv

from jetwright import paths
from jetwright.catalog.models import Compiler, DebianSource
from jetwright.network import Network
from jetwright.report import Reporter
from jetwright.sources.edits import apply_edit
from jetwright.sources.fetch import fetch
from tests.building import CATALOG, builds

GCC_7 = Compiler(family="gcc", version="7.5", cc="gcc-7", cxx="g++-7", packages=[])
GENERATORS = {"native-aten-generator", "native-autograd-generator", "native-stub-generator"}
SMALL_GPUS = {"threads-per-block", "kernel-threads"}


def every_edit(project, version, source=None):
    """Those of a build with the oldest compiler, for every board at once."""
    build = builds(project, "jetpack-6.2")[-1]
    release = next(release for release in build.project.releases if release.version == version)
    sources = (source,) if source else release.sources[:1]
    return replace(build, release=release, sources=sources, compiler=GCC_7, gpu_archs=("5.3", "7.2", "8.7")).edits


def apply_twice(edits, original, tree):
    """Edits copies in `tree` of the files that `original(name)` locates, and returns the names that changed one."""
    for name in {name for edit in edits for name in edit.files}:
        if original(name).is_file():
            (tree / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(original(name), tree / name)

    def changes(edit):
        before = {path: path.read_bytes() for path in tree.rglob("*") if path.is_file()}
        apply_edit(tree, edit)
        return any(path.read_bytes() != data for path, data in before.items())

    changed = {edit.name for edit in edits if changes(edit)}
    assert not [edit.name for edit in edits if changes(edit)]
    return changed


def debian_tree(source):
    return fetch([source], False, Network(CATALOG.settings.network), Reporter())[1].path


def neon_is_used(header, gcc):
    """What the real preprocessor makes of the header, as that version of gcc on arm64."""
    text = re.sub(r"(?m)^#\s*include.*", "", header.read_text())
    command = ["cpp", "-undef", "-xc++", "-w", "-D__aarch64__", f"-D__GNUC__={gcc}"]
    return "float32x4" in subprocess.run(command, input=text, text=True, capture_output=True, check=True).stdout


def test_torch_1_13_source(tmp_path):
    tree = debian_tree(DebianSource(package="pytorch", suite="bookworm", version="1.13.1"))
    changed = apply_twice(every_edit("torch", "1.13.1"), tree.joinpath, tmp_path)
    assert changed == GENERATORS | SMALL_GPUS | {"neon-guard", "orin-extensions", "orin-threads-per-sm"}
    header = tmp_path / "aten/src/ATen/cpu/vec/vec256/vec256_float_neon.h"
    assert (neon_is_used(header, 7), neon_is_used(header, 8), neon_is_used(header, 9)) == (False, False, True)
    assert "'8.6', '8.7']" in (tmp_path / "torch/utils/cpp_extension.py").read_text()


def test_torch_2_6_source(tmp_path):
    source = builds("torch", "debian-13", version="2.6.0")[0].sources[-1]
    changed = apply_twice(every_edit("torch", "2.6.0", source), debian_tree(source).joinpath, tmp_path)
    debian = {"debian-version", "debian-rpath", "debian-link-path", "debian-soversion"}
    assert changed == GENERATORS | SMALL_GPUS | debian | {"neon-guard", "no-fp8-kernels"}


def test_torch_2_6_as_upstream_has_it_compiles_no_kernel_for_sve(tmp_path):
    tree = debian_tree(DebianSource(package="pytorch", suite="trixie", version="2.6.0"))
    assert "no-sve-kernels" in apply_twice(every_edit("torch", "2.6.0"), tree.joinpath, tmp_path)
    assert not re.search(r"(?m)^ *CHECK_SVE\(CXX", (tmp_path / "cmake/Modules/FindARM.cmake").read_text())


def test_torch_2_10_compiles_mimalloc_for_any_arm64_processor(tmp_path):
    """2.6 has the same lines as the releases after 2.10."""
    tree = debian_tree(DebianSource(package="pytorch", suite="trixie", version="2.6.0"))
    edits = [edit for edit in every_edit("torch", "2.10.0") if "mimalloc" in edit.name]
    assert apply_twice(edits, tree.joinpath, tmp_path) == {"mimalloc-for-armv8-0"}
    lines = "  set(MI_NO_OPT_ARCH ON)\n  add_subdirectory(third_party/mimalloc)\n"
    assert lines in (tmp_path / "CMakeLists.txt").read_text()


ATTENTION = {"no-old-attention-calls", "no-old-attention-backward-calls"}


def for_empty_files(version, platform="jetpack-6.2", board="orin-nx"):
    edits = builds("torch", platform, board, version=version)[0].edits
    return [edit for edit in edits if re.match("no-(old|fp8|grouped)", edit.name)]


def attention_kernels(tree):
    """Those that the edited headers can still launch, as the real preprocessor leaves them."""
    found = set()
    for header in tree.glob("**/cutlass[BF].h"):
        text = re.sub(r"(?m)^#\s*include.*", "", header.read_text())
        text = subprocess.run(["cpp", "-w", "-xc++"], input=text, text=True, capture_output=True, check=True).stdout
        for called in re.findall(r"(dispatch_\w+)\(cb, cc\);", text):
            found |= set(re.findall(r"fmha_\w+", text.partition(f"void {called}(")[2].partition("\n}")[0]))
    return found


def test_torch_2_6_leaves_out_only_cuda_files_that_an_orin_never_calls(tmp_path):
    tree = debian_tree(DebianSource(package="pytorch", suite="trixie", version="2.6.0"))
    changed = apply_twice(for_empty_files("2.6.0"), tree.joinpath, tmp_path)
    assert changed == ATTENTION | {"no-old-attention-files", "no-fp8-kernels"}
    lines = re.findall(
        r"(?m)^\w+\(\w+ mem_eff_attention_cuda_kernels_cu .*\n", next(tmp_path.glob("**/*.txt")).read_text()
    )
    (tmp_path / "list.cmake").write_text("".join(lines) + 'message("${mem_eff_attention_cuda_kernels_cu}")')
    listed = subprocess.check_output(
        ["cmake", "-P", tmp_path / "list.cmake"], cwd=tree / "aten/src/ATen", stderr=subprocess.STDOUT, text=True
    )
    kept = {tree / name for name in listed.strip().split(";")}
    dropped = set(tree.glob("aten/**/mem_eff_attention/kernels/*.cu")) - kept
    defined = set(re.findall(r"(?m)^fmha_\w+", "".join(path.read_text() for path in kept)))
    assert attention_kernels(tmp_path) == {name for name in defined if name.endswith("_sm80")}
    assert len(dropped) == 18 and not any("_sm80(" in path.read_text() for path in dropped)


def test_a_gpu_keeps_the_cuda_files_that_it_can_run():
    both = for_empty_files("2.6.0", "debian-13-cuda", "xavier-nx orin-nx")
    assert [edit.name for edit in both] == ["no-fp8-kernels"]
    assert {edit.name for edit in for_empty_files("2.9.1", "jetpack-7.0", "thor")} == ATTENTION | {
        "no-old-attention-files"
    }


def unpack(requirement, site, platform, python):
    install = [uv.find_uv_bin(), "pip", "install", "-q", "--no-deps", "--target", site, requirement]
    target = [f"--python-platform={platform}", f"--python-version={python}", f"--cache-dir={paths.home()}/uv"]
    subprocess.run([*install, *target], check=True)


@pytest.mark.parametrize("version", ["1.8.1", "1.10.0"])
def test_headers_of_older_wheels(version, tmp_path):
    site = tmp_path / "site"
    unpack(f"torch=={version}", site, "aarch64-manylinux2014", "3.8")

    def packed(name):
        return site / (name if name.startswith("torch/") else f"torch/include/{name.removeprefix('aten/src/')}")

    edits = [edit for edit in every_edit("torch", version) if any(packed(name).is_file() for name in edit.files)]
    changed = apply_twice(edits, packed, tmp_path / "tree")
    assert changed == {"neon-guard", "kernel-threads", "orin-extensions", "orin-threads-per-sm"}
    (header,) = tmp_path.glob("tree/**/vec256_float_neon.h")
    assert (neon_is_used(header, 7), neon_is_used(header, 9)) == (False, True)
    shutil.rmtree(site)


def test_the_headers_of_torch_2_10(tmp_path):
    site = tmp_path / "site"
    unpack("torch==2.10.0", site, "aarch64-manylinux_2_28", "3.10")
    (build,) = builds("torch", "jetpack-6.0", version="2.10.0")
    edits = [edit for edit in build.edits if edit.name == "kernels-with-several-outputs"]

    def packed(name):
        return site / "torch/include" / name.removeprefix("aten/src/")

    changed = apply_twice(edits, packed, tmp_path / "tree")
    assert changed == {"kernels-with-several-outputs"}
    assert "= std::apply(" not in next(tmp_path.glob("tree/**/Loops.cuh")).read_text()

    edits = [edit for edit in for_empty_files("2.10.0") if edit.name in ATTENTION]
    assert apply_twice(edits, packed, tmp_path / "attention") == ATTENTION
    kernels = attention_kernels(tmp_path / "attention")
    assert len(kernels) > 40 and not [name for name in kernels if "notaligned" in name]
    shutil.rmtree(site)


@pytest.mark.parametrize("version", ["0.8.0", "0.11.1", "0.15.0"])
def test_torchcodecs_own_cmake_file_links_no_libpython(version, tmp_path):
    """Its wheels hold that file."""
    site = tmp_path / "site"
    unpack(f"torchcodec=={version}", site, "x86_64-manylinux_2_28", "3.10")
    edits = builds("torchcodec", "jetpack-6.2", version=version)[-1].edits
    assert apply_twice(edits, lambda name: site / name.removeprefix("src/"), tmp_path / "tree") == {"no-libpython"}
    cmake = next(tmp_path.glob("tree/**/CMakeLists.txt")).read_text()
    assert "${Python3_LIBRARIES}" not in re.sub("#.*", "", cmake)
