"""`--plan` says what the same command then does, and changes nothing."""

import subprocess

import pytest

LOCAL = ("build.base", "--target=local")
PYTHONS = ("--python=3.7", "--python=3.8")


@pytest.fixture
def base(project, tmp_path):
    """The project `base`, with its source in a git repository."""
    project.env["JETWRIGHT_HOME"] = str(tmp_path / "home")  # An earlier run may have fetched the same path.
    source = project.add_base() / "source"
    git = ["git", "-C", source, "-c", "user.name=tests", "-c", "user.email=tests@example.org"]
    for command in (["init", "-qb", "main"], ["add", "."], ["commit", "-qm", "One"]):
        subprocess.run([*git, *command], check=True)
    entry = f'kind = "git", url = "{source.as_uri()}"'
    project.edit("base/configs/releases/base.toml", 'kind = "local", path = "source"', entry)
    return project


def actions(project, *flags):
    plan = project.json(*LOCAL, "--plan", *flags)["plan"]
    return [build["action"] for build in plan["builds"]], [each["what"] for each in plan["downloads"]]


def test_it_foresees_a_build_its_reuse_and_a_changed_recipe(base):
    done, downloads = actions(base)
    assert done == ["build"] and "the source of Base" in downloads
    assert not base.root.exists() and not (base.folder / "dist").exists()

    first = base.run(*LOCAL).stderr.splitlines()
    assert first[0] == "Plan for the target local:" and first[1].startswith("  build    Base 1.0.0")
    assert actions(base) == (["reuse"], [])
    assert "Nothing has to be built." in base.run(*LOCAL, "--plan").stdout
    assert base.json(*LOCAL)["builds"][0]["state"] == "reused"

    done, downloads = actions(base, "--fresh")
    assert done == ["build"] and "the source of Base" not in downloads
    base.edit("base/configs/releases/base.toml", "sources =", 'pins = [{ requirements = ["six"] }]\nsources =')
    assert actions(base)[0] == ["build"]


def test_a_whole_set_fits_one_screen(project):
    lines = project.run("build.all", "--platform=jetpack-6.2", "--board=orin-nano", "--plan").stdout.splitlines()
    assert sum(-(-len(line) // 100) or 1 for line in lines) <= 24
    assert [line.split()[0] for line in lines if line[:1].isupper()] == [
        "Plan",
        "Time",
        "Disk",
        "Download",
        "Hosts",
        "Evidence",
    ]


def test_time_follows_jobs_emulation_and_shared_work_folders(project):
    def plan(*flags):
        return project.json("build.torch", "--platform=jetpack-4.6", "--python=3.8", "--plan", *flags)["plan"]

    one = plan("--jobs=1")
    assert plan("--jobs=4")["minutes"] == pytest.approx(one["minutes"] / 4, abs=1)
    emulated = plan("--jobs=1", "--toolchain=emulated")
    assert emulated["minutes"] == 9 * one["minutes"] and "emulation" in emulated["basis"]
    both = plan("--jobs=1", "--python=3.7")
    assert one["minutes"] < both["minutes"] < 1.5 * one["minutes"] and both["disk_mb"] == one["disk_mb"]


def test_an_extension_takes_as_long_for_a_second_python(project):
    builds = project.json("build.vision", "--platform=jetpack-4.6", *PYTHONS, "--plan")["plan"]["builds"]
    first, second = (build["minutes"] for build in builds if build["project"] == "vision")
    assert first == second


def test_the_hosts_are_those_of_the_mirrors_without_their_passwords(project):
    words = ("build.magma", "--platform=jetpack-5.1", "--plan", "--json")
    assert "repo.download.nvidia.com" in project.run(*words).stdout
    project.configure('[network]\nnvidia_mirror = "https://me:secret@apt.example.org/jetson"\n')
    printed = project.run(*words).stdout
    assert "apt.example.org" in printed and "repo.download.nvidia.com" not in printed and "secret" not in printed


def test_an_application_is_planned_with_its_recipes_and_packages(project):
    (project.folder / "requirements.txt").write_text("torch\ncython_bbox==0.1.5\n")
    found = project.json("build.requirements", "requirements.txt", "--platform=jetpack-6.2", "--plan")
    assert {build["project"] for build in found["plan"]["builds"]} == {"torch", "cython-bbox"}
    assert found["lock"] is None and not (project.folder / "dist").exists()


def test_it_does_not_go_with_a_dry_run(project):
    assert "cannot be used together" in project.run("build.torch", "--plan", "--dry-run", status=2).stderr
