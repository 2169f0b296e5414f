"""A machine with an empty compiler cache gets another's, and compiles nothing."""

import shutil

import pytest


def forget(project):
    for folder in (project.root / "cache/ccache", project.root / "work", project.folder / "dist"):
        shutil.rmtree(folder)


@pytest.mark.usefixtures("docker")
def test_through_an_exported_folder(project):
    build = ("build.tiny", "--platform=debian-12")
    project.run(*build)
    assert project.misses() == 3
    project.run("cache", "--export=a share")
    forget(project)
    assert "Imported 0 " not in project.run("cache", "--import=a share").stdout
    project.run(*build)
    assert project.misses() == 0


def test_through_remote_storage(project, tmp_path):
    project.configure(f'[cache]\nremote_storage = "file:{tmp_path}/remote"\n')
    project.run("build.tiny", "--target=local")
    assert project.misses() == 3
    forget(project)
    project.run("build.tiny", "--target=local")
    assert project.misses() == 0
    assert "remote_storage_hit" in (project.work / "logs/ccache.log").read_text()
