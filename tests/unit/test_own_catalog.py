"""What a user's files can say: ranges, conditions, markers, constraints, placeholders and `[projects.NAME]`."""

import re
from dataclasses import replace
from pathlib import Path

import pytest

from jetwright.catalog.load import load_catalog, shipped_catalog
from jetwright.errors import RequestError
from jetwright.plan.build import Facts, Request, Stored, UserFile
from jetwright.plan.resolve import resolve

PC = Facts("docker", "x86_64", container=True, cores=8, memory_mb=16000)
NVIDIA = UserFile("/w/torch-2.1.0a0+41361538.nv23.06-cp38-cp38-linux_aarch64.whl", "a" * 64)
TEAM = """
[projects.torch]
version = "1.11"
options = ["distributed"]
switches = { USE_XNNPACK = "1", USE_NUMA = "1" }
patches = ["patches/fix.patch"]
"""


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("JETWRIGHT_CONFIG", "team/jetwright.toml")
    write("team/jetwright.toml", "")
    write("team/patches/fix.patch", "one")


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def own(name, text):
    write(f"home/jetwright/configs/{name}.toml", text)


def ops(needs="", rest=""):
    own("releases/ops", f'distribution = "ops"\nreleases = [{{ version = "1.0", needs = {{ {needs} }} }}]\n{rest}')


def ask(projects, platform="jetpack-4.6", python="3.8", stored=(), **flags):
    return resolve(Request(tuple(projects.split()), platform, (), (python,), **flags), load_catalog(), PC, stored)


def refusal(*args, **flags):
    with pytest.raises(RequestError) as caught:
        ask(*args, **flags)
    return str(caught.value)


def versions(builds):
    return [f"{build.project.name} {build.release.version}" for build in builds]


def needs(builds):
    return [f"{need.project.name} {need.version} {need.origin}" for need in builds[-1].dependencies]


def result(build):
    name, version, label = build.project.name, build.release.version, build.label
    where = (build.platform.name, build.python.version, build.gpu_archs, tuple(build.options))
    return Stored(f"/dist/{name}-{version}+{label}.whl", "c" * 64, name, version, label, *where)


def test_a_range_builds_the_best_release_in_it():
    ops('torch = ">=1.10,<1.13"')
    assert versions(ask("ops")) == ["torch 1.12.1", "ops 1.0"]
    assert versions(ask("ops", python="3.6")) == ["torch 1.10.2", "ops 1.0"]
    assert versions(ask("ops vision")) == ["torch 1.12.1", "ops 1.0", "vision 0.13.1"]
    assert versions(ask("torch ops", version="1.11.0")) == ["torch 1.11.0", "ops 1.0"]
    assert "no ops that is compatible with torch 1.13.1" in refusal("torch ops", version="1.13.1")
    assert needs(ask("ops", version="1.1", override=True)) == ["torch 1.12.1 build"]


def test_a_range_takes_a_wheel_then_a_stored_result_then_the_platforms_own():
    ops('torch = ">=2.1"')
    assert needs(ask("ops", "jetpack-5.1", wheels=(NVIDIA,))) == ["torch 2.1.0 user"]
    old, fitting = (result(ask("torch", "debian-12", "3.11", version=each)[0]) for each in ("2.0.1", "2.2.0"))
    assert needs(ask("ops", "debian-12", "3.11", [old, fitting])) == ["torch 2.2.0 stored"]
    assert needs(ask("ops", "debian-12", "3.11", [replace(fitting, version="2.12.1")])) == ["torch 2.12.1 stored"]
    assert needs(ask("ops", "debian-12", "3.11", [old])) == ["torch 2.6.0 index"]
    assert needs(ask("ops", "debian-13-cuda", "3.13")) == ["torch 2.6.0 system"]


@pytest.mark.parametrize(
    ("text", "project", "version"),
    [
        ('torch = ">=1.10", vision = ">=0.11"', "torch", "1.11.0"),
        ('vision = ">=0.11", torch = ">=1.10"', "vision", "0.12.0"),
    ],
)
def test_two_ranges_get_versions_that_go_together(text, project, version):
    ops(text)
    builds = ask("ops", stored=[result(ask(project, version=version)[-1])])
    assert {need.project.name: need.version for need in builds[-1].dependencies} == {
        "torch": "1.11.0",
        "vision": "0.12.0",
    }


def test_what_lies_outside_a_range_is_refused():
    ops('torch = ">=2.2"')
    assert "ops 1.0 needs torch >=2.2. torch" in refusal("ops")
    assert "requires torch >=2.2, not 2.1.0" in refusal("ops", "jetpack-5.1", version="1.0", wheels=(NVIDIA,))
    ops('torch = ">=9"')
    assert "needs torch >=9. The catalog has no torch in that range" in refusal("ops")
    ops('torch = ">=two"')
    assert re.search(r"ops\.toml: releases\[0\]\.needs\.torch: .* not a valid version range", refusal("ops"))


def test_a_release_is_only_for_the_builds_of_its_condition():
    rows = (f'{{ version = "{v}", when.tensorrt = "=={v}.*" }}' for v in ("8.2", "8.5"))
    own("releases/ops", f"releases = [{', '.join(rows)}]")
    assert versions(ask("ops") + ask("ops", "jetpack-5.1")) == ["ops 8.2", "ops 8.5"]
    assert re.search(r'(?s)only for builds with tensorrt = "==8\.5\.\*".*--version=8\.2', refusal("ops", version="8.5"))
    assert ask("ops", version="8.5", override=True)[0].notes[0].startswith("Overridden")


def test_a_pin_keeps_a_line_for_each_marker_until_a_later_pin_replaces_them():
    lines = ("six<1.15; python_version<'3.9'", "Six; python_version>='3.9'")
    pins = f'[[pins]]\nrequirements = ["six==1"]\n[[pins]]\nrequirements = {list(lines)}\n'
    ops(rest=pins + '[[pins]]\nwhen.cuda = ">=11"\nrequirements = ["six==1.16"]')
    assert ask("ops")[0].requirements == lines
    assert ask("ops", "jetpack-5.1")[0].requirements == ("six==1.16",)


def test_every_project_gets_the_numpy_that_works_on_python_3_6():
    ops(rest='[[pins]]\nrequirements = ["NumPy>=1.13; os_name == \'posix\'"]\nruntime_requirements = ["numpy"]')
    (old,) = ask("ops", python="3.6")
    assert old.requirements + old.runtime_requirements == ('NumPy==1.19.4; os_name == "posix"', "numpy==1.19.4")
    assert old.constrained(["numpy<1.19", "./folder", "six"]) == ("numpy<1.19", "./folder", "six")
    assert ask("ops")[0].runtime_requirements == ("numpy",)
    assert not any("numpy" in line for line in ask("magma", python="3.6")[0].requirements)


def test_nvidias_repositories_follow_from_a_suite():
    own("platforms/x", '[x]\nlike = "jetpack-6.2.2"\nlabel = "x"\nplaceholders.suite = "r36.9"')
    platform = load_catalog().platform("x")
    found = [(each.url, each.suite, each.key_url) for each in platform.repositories + platform.native_repositories]
    top = "https://repo.download.nvidia.com/jetson"
    key = f"{top}/jetson-ota-public.asc"
    assert found == [(f"{top}/{part}", "r36.9", key) for part in ("common", "t234", "x86_64/jammy")]


def test_a_platform_with_repositories_of_its_own_gets_none_of_nvidias():
    own("platforms/x", '[x]\nlike = "_jetpack-6"\nlabel = "x"\nrepositories = [{ url = "http://a/b", suite = "s" }]')
    platform = load_catalog().platform("x")
    assert [(each.url, each.key_url) for each in platform.repositories + platform.native_repositories] == [
        ("http://a/b", None)
    ]
    own("platforms/x", '[x]\nlike = "_jetpack-6"\nlabel = "x"\nrepositories = [{ url = "{host}", suite = "s" }]')
    assert "x.toml: x.repositories: {host} has no value" in refusal("torch")


@pytest.mark.parametrize(
    "name", ["boards", "platforms/x", "pythons", "constraints", "releases/torch", "../recipes/torch/edits"]
)
def test_a_catalog_file_may_state_its_format(name):
    own("boards", "")
    own(name, "format = 1")
    load_catalog()
    own(name, "format = 2\nnew_key = 1")
    assert f"{Path(name).name}.toml: format: this Jetwright reads only format 1, not 2" in refusal("torch")


@pytest.mark.parametrize(("name", "version"), [("vision", "0.21.0"), ("audio", "2.6.0"), ("paddle", "3.3.1")])
def test_a_releases_commit_reaches_its_git_source(name, version):
    releases = {release.version: release for release in shipped_catalog().project(name).releases}
    assert re.fullmatch("[0-9a-f]{40}", releases[version].commit)
    assert all(release.sources[0].commit == release.commit for release in releases.values())


@pytest.mark.parametrize("projects", ["torch", "vision", "torch vision audio"])
def test_the_settings_apply_to_their_project_alone_however_it_is_built(projects):
    write("team/jetwright.toml", TEAM)
    torch, *others = ask(projects)
    assert (torch.release.version, torch.options) == ("1.11.0", {"distributed"})
    assert torch.switches == {"USE_XNNPACK": "1", "USE_NUMA": "1"}
    assert [patch.path for patch in torch.patches] == [str(Path("team/patches/fix.patch").absolute())]
    assert [build.label for build in others] == ["jp461.sm53.sm62.sm72"] * len(others)


def test_the_settings_give_the_label_that_the_same_flags_give():
    write("team/jetwright.toml", TEAM)
    (torch,) = ask("torch")
    flags = {"options": {"distributed": True}, "switches": torch.switches, "patches": torch.patches}
    assert ask("torch", version="1.11", use_settings=False, **flags) == ask("torch", **flags) == [torch]
    assert [build.full_version for build in ask("libtorch")] == [torch.full_version] * 2
    assert ask("torch", use_settings=False)[0].full_version == "1.13.1+jp461.sm53.sm62.sm72"
    write("team/patches/fix.patch", "two")
    assert ask("torch")[0].label != torch.label


def test_flags_win_over_the_settings():
    write("team/jetwright.toml", TEAM + '[projects.torchvision]\nversion = "0.12.0"')
    patch = UserFile("/w/more.patch", "b" * 64)
    (torch,) = ask(
        "torch", version="1.12.1", options={"distributed": False}, switches={"USE_NUMA": "0"}, patches=(patch,)
    )
    assert (torch.release.version, torch.options, torch.patches[1:]) == ("1.12.1", set(), (patch,))
    assert torch.switches == {"USE_XNNPACK": "1", "USE_NUMA": "0"}
    builds = ask("vision", version="0.14.1")
    assert versions(builds) == ["torch 1.13.1", "vision 0.14.1"]
    assert "projects.torch.version asks for 1.11, but the flags require torch 1.13.1" in builds[0].notes[0]
    assert versions(ask("vision", "jetpack-5.1", wheels=(NVIDIA,))) == ["vision 0.16.0"]


def test_a_ready_dependency_must_fit_the_settings():
    (plain,) = ask("torch", version="1.11.0", options={"distributed": True})
    write("team/jetwright.toml", TEAM)
    (ours,) = ask("torch", options={"magma": True})[1:]
    assert needs(ask("vision", stored=[result(plain)])) == ["torch 1.11.0 build"]
    assert ask("vision", stored=[result(plain), result(ours)])[0].dependencies[0].file.path == result(ours).path
    write("team/jetwright.toml", '[projects.torch]\nversion = "2.5.1"')
    ops('torch = ">=2.1"')
    assert needs(ask("ops", "debian-12", "3.11")) == ["torch 2.5.1 index"]
    write("team/jetwright.toml", '[projects.torch]\nswitches.USE_NUMA = "1"')
    assert needs(ask("vision", "debian-12", "3.11")) == ["torch 2.6.0 build"]


def test_the_users_and_the_teams_settings_are_layered():
    write("home/jetwright/jetwright.toml", '[projects.Torch]\npatches = "mine.patch"\nversion = "1.10"')
    write("team/jetwright.toml", '[projects.torch]\nversion = "1.12.0"')
    assert re.search(
        r"home/jetwright/jetwright\.toml: projects\.torch\.patches: .*mine\.patch cannot", refusal("torch")
    )
    assert versions(ask("paddle")) == ["paddle 2.4.2"]
    write("home/jetwright/mine.patch", "")
    (torch,) = ask("torch")
    assert (torch.release.version, len(torch.patches)) == ("1.12.0", 1)


@pytest.mark.parametrize(
    ("text", "pattern"),
    [
        ("[projects.toch]", r"toch: Unknown project.*Nearest: torch"),
        ('[projects.torch]\noptions = "magna"', r"torch\.options: Unknown option.*magma"),
        ("[projects.torch]\nswitches.USE_NUMA = 1", r"torch\.switches\.USE_NUMA: 1 must be a string"),
        ('[projects.torch]\nswitches."A B" = "1"', r"torch\.switches: 'A B' is not a valid name"),
        ('[projects.torch]\nversion = "1.11.0+a"', r'torch\.version: .*Write "1\.11\.0"'),
        ('[projects.torch]\nversion = "newest"', r"torch\.version: 'newest' is not a valid version"),
        ('[projects.torch]\nversion = "2.6.0"', r"torch\.version asks for 2\.6\.0"),
        ('[projects.torch]\nversion = "1.11"\n[projects.vision]\nversion = "0.14.1"', r"vision\.version asks for 0"),
        ('[projects.libtorch]\nversion = "1.11"', r"libtorch: .*under \[projects\.torch\]"),
        ("[projects.vision]\n[projects.torchvision]", "torchvision: vision has another table"),
    ],
)
def test_a_wrong_table_is_named_with_its_file_and_key(text, pattern):
    write("team/jetwright.toml", text)
    assert re.search(rf"(?s)team/jetwright\.toml: projects\.{pattern}", refusal("vision"))


@pytest.mark.parametrize(("name", "shipped"), [("opencv", "pypi"), ("vision", "git")])
def test_the_users_source_is_tried_first_and_once(name, shipped):
    """OpenCV lists a source for each release, and TorchVision one for all."""
    own(f"releases/{name}", 'sources = [{ kind = "local", path = "/sources/{version}" }]')
    for release in load_catalog().project(name).releases:
        first, second, *rest = release.sources
        assert (first.path, second.kind) == (f"/sources/{release.version}", shipped) and first not in rest
