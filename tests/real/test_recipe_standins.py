"""The Paddle, MAGMA and LibTorch recipes, run for real over stand-ins for what they build."""

import ctypes
import json
import platform
import resource
import subprocess
import tarfile
import zipfile
from dataclasses import replace
from fnmatch import fnmatchcase

import pytest

from jetwright.files import sha256_file
from jetwright.plan.build import UserFile
from jetwright.plan.plan import make_plan
from jetwright.run.runner import StepFailed
from tests.building import Bench, builds


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


def paddle(system="jetpack-4.5", board="xavier-nx", python="3.6", version="2.0.2", **flags):
    return builds("paddle", system, board, python, version=version, **flags)[0]


def magma(board="xavier-nx", **flags):
    return builds("magma", "jetpack-4.4", board, **flags)[0]


def stopped_by_gate(bench, build):
    with pytest.raises(StepFailed) as caught:
        bench.run(build)
    assert caught.value.step == "gate"
    assert not list(bench.work.glob("src/build/**/*_op.cc.o")) + list(bench.work.glob("src/build/**/dgesv.cpp.o"))
    return [line.strip() for line in bench.log("gate").splitlines() if "missing:" in line]


def test_paddle_stops_without_tensorrt_and_goes_on_once_it_is_installed(bench):
    build = paddle(options={"inference-lib": True})
    (bench.cuda / "include/NvInfer.h").unlink()
    (line,) = stopped_by_gate(bench, build)
    assert line.startswith("missing: TensorRT.")
    assert "--set WITH_TENSORRT=OFF" in line

    (bench.cuda / "include/NvInfer.h").touch()
    library, wheel = bench.run(build)
    assert wheel.name.startswith(f"paddlepaddle_gpu-{build.full_version}-cp3")
    metadata = zipfile.Path(wheel, f"paddlepaddle_gpu-{build.full_version}.dist-info/METADATA").read_text()
    assert f"\nVersion: {build.full_version}\n" in metadata
    assert "code=sm_72" in bench.log("configure")
    assert "sm_53" not in bench.log("configure")
    assert library.name == f"paddle_inference-{build.full_version}-linux_aarch64.tar.gz"
    with tarfile.open(library) as archive:
        assert "paddle_inference/paddle/lib/libpaddle_inference.so" in archive.getnames()
        assert b"WITH_TENSORRT: ON" in archive.extractfile("paddle_inference/version.txt").read()
    allowed = min(102400, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
    assert int((bench.work / "src/build/open-files").read_text()) >= allowed

    # Another label in the same folder leaves one wheel, and a switch that the user turned off is not expected.
    (bench.cuda / "include/NvInfer.h").unlink()
    plain = paddle(switches={"WITH_TENSORRT": "off", "NOTE": "it's $(not) a `command`"})
    (wheel,) = bench.run(plain)
    assert plain.full_version in wheel.name
    assert "=it's $(not) a `command`\n" in (bench.work / "src/build/CMakeCache.txt").read_text()


def test_paddle_3_builds_with_every_server_gone(bench):
    build = paddle("jetpack-5.1", "orin-nano", "3.8", "3.0.0")
    untagged = replace(build, project=build.project.model_copy(update={"submodules": []}))
    (line,) = stopped_by_gate(bench, untagged)
    assert line.startswith("missing: a submodule's tag (error: pathspec 'v0.3.28' did not match")

    (wheel,) = bench.run(build)
    assert zipfile.Path(wheel, "paddle/generated.py").read_text() == "SIX = 6\n"
    made = bench.work / "src/build/third_party"
    versions = [(made / "install" / name).read_text() for name in ("protobuf", "gloo", "openblas")]
    assert versions == ["v21.12", "v0.0.3", "v0.3.28"]
    assert (made / "install/lapack/liblapack.so.3").exists()
    assert (made / "externalError/data/externalErrorMsg.pb").exists()
    assert not (bench.work / "src/third_party/openvino").exists()
    assert "nvcc_lazy" not in bench.log("configure")


def test_paddle_2_4_keeps_nvcc_and_finds_cudnn_in_the_architectures_folder(bench, tmp_path):
    headers = tmp_path / f"usr/include/{platform.machine()}-linux-gnu"
    headers.mkdir(parents=True)
    (bench.cuda / "include/cudnn.h").rename(headers / "cudnn.h")
    build = paddle("jetpack-4.6", "nano", "3.8", "2.4.2", switches={"CUDNN_ROOT": str(tmp_path / "usr")}, trial=True)
    bench.run(build)
    assert f"CUDA compiler: {bench.cuda}/bin/nvcc," in bench.log("configure")
    assert f"Current cuDNN header is {headers}/" in bench.log("configure")


def test_paddle_3_1_compiles_only_with_its_edit_and_a_trial_finds_that(bench):
    build = paddle("jetpack-6.2", "orin-nano", "3.10", "3.1.1", trial=True)
    with pytest.raises(StepFailed) as caught:
        bench.run(replace(build, project=build.project.model_copy(update={"edits": []})))
    assert caught.value.step == "trial"
    assert "ChangeThreadNum" in bench.log("trial")
    assert "Traceback" not in bench.log("trial")

    assert bench.run(build) == []
    report = json.loads((bench.work / "trial.json").read_text())
    assert report["files"] == {"cxx": 2, "cuda": 1}  # The generator is counted, but never drawn.
    assert [sample["file"] for sample in report["samples"]] == [
        "paddle/fluid/operators/scale_op.cc",
        "paddle/fluid/operators/pool_op.cu",
    ]


def test_magma_has_xaviers_code_and_links_statically(bench, tmp_path):
    build = magma("nano xavier-nx")
    (archive,) = bench.run(build)
    assert archive.name == f"magma-{build.full_version}-linux_aarch64.tar.gz"
    subprocess.run(["tar", "-xf", archive], cwd=tmp_path, check=True)
    assert (tmp_path / "magma/lib/libmagma.so").exists()

    # As torch does: the static library goes into a shared one, which then needs no MAGMA.
    (tmp_path / "user.cpp").write_text('#include "magma.h"\nvoid* used[] = {(void*)magma_dgesv, (void*)magma_flags};')
    link = "g++ -shared -fPIC -Imagma/include user.cpp magma/lib/libmagma.a -lopenblas -o user.so"
    subprocess.run(link.split(), cwd=tmp_path, check=True)
    user = ctypes.CDLL(tmp_path / "user.so")
    user.magma_flags.restype = ctypes.c_char_p
    assert user.magma_flags().decode().split()[1::2] == ["arch=compute_53,code=sm_53", "arch=compute_72,code=sm_72"]
    assert user.magma_flags().endswith(b"MIN_CUDA_ARCH=530")
    a, b = (ctypes.c_double * 4)(1, 3, 2, 4), (ctypes.c_double * 2)(5, 11)
    assert user.magma_dgesv(2, a, b) == 0
    assert list(b) == pytest.approx([1, 2])


def test_a_new_magma_passes_the_gate_and_packs_its_own_config(bench):
    build = replace(builds("magma", "jetpack-6.2", version="2.9.0")[0], gpu_archs=("7.2", "8.7"))
    (archive,) = bench.run(build)
    with tarfile.open(archive) as opened:
        assert b'"72 87 ' in opened.extractfile("magma/include/magma_config.h").read()

    own = make_plan(build).work.own_files
    sources = [path for suffix in ("cpp", "cu") for path in (bench.work / "src").rglob(f"*.{suffix}")]
    matched = {path.name for path in sources if any(fnmatchcase(str(path), pattern) for pattern in own)}
    assert matched == {"dgesv.cpp", "flags.cu"}  # neither the tester nor CMake's probes


def test_magma_gate_names_all_that_is_missing(bench):
    build = magma("nano xavier-nx", switches={"BLA_VENDOR": "FLAME"})
    unedited = replace(build, project=build.project.model_copy(update={"edits": []}))
    assert [line.split(".")[0] for line in stopped_by_gate(bench, unedited)] == [
        "missing: LAPACK",
        "missing: code for sm_72",
    ]


def test_a_trial_really_compiles_and_the_full_build_reuses_it(bench):
    bench.run(magma())
    (bench.work / "logs/ccache.log").unlink()
    bench.run(magma(trial=True))
    report = json.loads((bench.work / "trial.json").read_text())
    assert report["files"] == {"cxx": 1, "cuda": 1}  # not the tester
    assert report["estimate_seconds"] == pytest.approx(sum(each["seconds"] for each in report["samples"]) / 2, abs=0.1)
    outcomes = (bench.work / "logs/ccache.log").read_text()
    assert "dgesv.cpp" in outcomes
    assert "cache_hit" not in outcomes

    left = subprocess.check_output(["ninja", "-n", "magma"], cwd=bench.work / "src/build", text=True)
    assert "Linking" in left
    assert "Building" not in left


def test_libtorch_is_cut_from_the_wheel(bench, tmp_path):
    build = builds("libtorch", "jetpack-6.2", version="2.6.0")[-1]
    kept = ["include/torch/script.h", "lib/libtorch_cpu.so", "share/cmake/Torch/TorchConfig.cmake"]

    def cut(names):
        path = tmp_path / "torch-2.6.0-py3-none-any.whl"
        with zipfile.ZipFile(path, "w") as wheel:
            for name in ["__init__.py", "lib/libtorch_python.so", *names]:
                wheel.writestr(f"torch/{name}", "raise SystemExit('Importing a CUDA torch takes a driver.')")
            wheel.writestr("torch.libs/libopenblas-0a1b.so", "")
            wheel.writestr("torch-2.6.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: torch\nVersion: 2.6.0\n")
            wheel.writestr("torch-2.6.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
            wheel.writestr("torch-2.6.0.dist-info/RECORD", "")
        need = replace(build.dependencies[0], origin="stored", file=UserFile(str(path), sha256_file(path)))
        return bench.run(replace(build, dependencies=(need,)))

    (archive,) = cut(kept)
    assert archive.name == f"libtorch-{build.full_version}-linux_aarch64.tar.gz"
    with tarfile.open(archive) as opened:
        files = {member.name for member in opened if member.isfile()}
    assert files == {f"libtorch/{name}" for name in [*kept, "build-version", "lib/libopenblas-0a1b.so"]}

    with pytest.raises(StepFailed):
        cut(kept[:2])
    assert "has no share/cmake/Torch" in bench.log("archive")
