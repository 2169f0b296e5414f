"""Today's code opens and uses the files that a release wrote, and its JSON documents keep their keys."""

import json
import re
import subprocess
import tarfile
from pathlib import Path

import pytest

from jetwright.catalog.load import load_catalog
from jetwright.catalog.tables import read_table
from jetwright.store.index.ledger import read_ledger
from jetwright.store.results import results
from tests.released import words
from tests.released.jobs import own_entries
from tests.released.snapshot import DETACHED, UNFINISHED, sha256


def within(new, old):
    """`new` without the keys that `old` lacks, at any depth. It equals `old` if nothing was lost or changed."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: within(new[key], old[key]) for key in old if key in new}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return list(map(within, new, old))
    return new


def recorded(release, snapshot, pattern):
    files = json.loads((release / f"{snapshot}.json").read_text())["files"]
    (entry,) = (entry for name, entry in files.items() if Path(name).match(pattern))
    return entry


def greeting(environment):
    program = "import greet; print(greet.GREETING)"
    return subprocess.check_output([environment / "bin/python", "-I", "-c", program], text=True).strip()


@pytest.mark.parametrize("every_key", [False, True])
def test_settings_from_init_are_read(jobs, every_key):
    user = jobs.user(f"settings-{every_key}", "settings")
    path = user.folder / "jetwright.toml"
    if every_key:
        path.write_text(re.sub(r"(?m)^#(?=\w+ = )", "", path.read_text()))
        (user.folder / "my-catalog/configs").mkdir(parents=True)
    written = read_table(path)
    assert ("max_jobs" in written["build"]) == every_key
    with user.inside():
        assert within(load_catalog().settings.model_dump(), written) == written


def test_catalog_files_mean_what_they_meant(release, jobs):
    then = json.loads((release / "catalog.json").read_text())
    assert within(own_entries(jobs.user("catalog")), then) == then


def test_catalog_files_decide_a_plan(jobs):
    (build,) = jobs.ask.dry_run["builds"]
    assert (build["version"], build["python"], build["boards"]) == ("1.1.0+rover1.sm72", "3.6", ["rover"])
    assert build["edits"] == ["whole-world"]
    assert {"zip", "cuda-toolkit-10-2"} <= set(build["packages"])


def test_a_result_is_listed_with_its_whole_manifest(jobs):
    out = jobs.user("manifest", "result").folder / "dist"
    then = json.loads(next(out.glob("*/*.json")).read_text())
    (result,) = results(out)
    assert result.intact()
    assert within(result.manifest.model_dump(mode="json"), then) == then
    assert not result.manifest.model_extra


def test_a_result_is_reused(release, jobs):
    (build,) = jobs.reuse.reused["builds"]
    assert build["state"] == "reused"
    assert [sha256(Path(file)) for file in build["files"]] == [recorded(release, "result", "*.whl")["sha256"]]
    assert not jobs.reuse.user.work("1.0.0").exists()


def test_a_result_is_checked_and_installed(jobs):
    (run,) = jobs.check.smoke["runs"]
    assert ("greet.greets", "passed") in [(check["name"], check["status"]) for check in run["checks"]]
    assert greeting(jobs.check.user.folder / "env") == "hello, world"


def test_work_folders_show_their_status_and_logs(jobs):
    found = {each["name"]: (each["state"], each["step"], each["steps_done"]) for each in jobs.resume.status["folders"]}
    work = jobs.resume.user.work
    assert found == {work(UNFINISHED).name: ("failed", "wheel", 4), work(DETACHED).name: ("done", None, 5)}
    assert jobs.resume.logs.endswith("Generated.\nerror: the packer is out of order\n")


def test_a_failed_build_resumes_with_what_it_had_made(release, jobs):
    (build,) = jobs.resume.build["builds"]
    work = jobs.resume.user.work(UNFINISHED)
    assert (build["state"], build["folder"]) == ("built", work.name)
    assert (work / "src/build/made").read_text() == recorded(release, "work", f"{work.name}/src/build/made")


def test_attach_finishes_the_remembered_command(release, jobs):
    user = jobs.attach.user
    (result,) = results(user.folder / "elsewhere")
    assert (result.manifest.version, result.manifest.switches) == (DETACHED, {"COLOUR": "green"})
    assert [build["files"] for build in jobs.attach.attach["builds"]] == [[str(result.path)]]
    work = user.work(DETACHED)
    assert (work / "src/build/made").read_text() == recorded(release, "work", f"{work.name}/src/build/made")


def test_the_index_takes_a_further_result_and_loses_nothing(jobs):
    before = jobs.user("index", "index").folder / "site"
    site = jobs.resume.user.folder / "site"
    (added,) = jobs.resume.index["added"]
    then = json.loads((before / "published.json").read_text().replace(str(before.parent), str(site.parent)))
    now = read_ledger(site).model_dump(mode="json")
    files = [entry["manifest"] for entry in now["entries"]]
    assert [each["version"] for each in files] == ["1.0.0", UNFINISHED]
    assert within(now | {"entries": now["entries"][:1]}, then) == then
    assert [path for path in before.rglob("*") if not (site / path.relative_to(before)).exists()] == []
    page = (site / "workbench/simple/greet/index.html").read_text()
    for manifest in files:
        assert f"#sha256={sha256(site / 'workbench' / manifest['file'])}" in page
        assert f"#sha256={manifest['sha256']}" in page
    assert added == f"workbench/{files[1]['file']}"


def test_todays_installer_installs_a_bundle(jobs):
    """The release's facts, wheels and list of hashes, with the scripts and the pip of a bundle made today."""
    user = jobs.user("bundle", "bundle")
    bundle = user.folder / "bundle"
    with tarfile.open(jobs.ship.bundle["file"]) as archive:
        for member in archive:
            if re.fullmatch(r"bundle/((?!facts\.sh).*\.(sh|py)|wheels/pip-.*)", member.name):
                (user.folder / member.name).parent.mkdir(exist_ok=True)
                (user.folder / member.name).write_bytes(archive.extractfile(member).read())
    # Only the wheel keeps its recorded hash: the facts and the manifest now name this machine's system and Python.
    sums = bundle / "SHA256SUMS"
    kept = [line for line in sums.read_text().splitlines() if re.search(r"/greet-.*\.whl$", line)]
    others = [path for path in bundle.rglob("*") if path.is_file() and path != sums and not path.match("greet-*.whl")]
    sums.write_text("\n".join([*kept, *(f"{sha256(path)}  {path.relative_to(bundle)}" for path in others), ""]))

    done = subprocess.run(["bash", bundle / "install.sh", user.folder / "env"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert greeting(user.folder / "env") == "hello, world"


def test_json_documents_keep_their_keys(interface, jobs):
    lost = words.lost(interface["json_keys"], words.json_keys(jobs.documents()))
    assert not lost, "\n".join(lost)


def test_a_lost_json_key_is_noticed(interface, jobs):
    folders = [{key: value for key, value in each.items() if key != "step"} for each in jobs.resume.status["folders"]]
    documents = jobs.documents() | {"status": {"folders": folders}}
    assert "status: folders[].step" in words.lost(interface["json_keys"], words.json_keys(documents))


def test_every_task_with_json_is_recorded(interface):
    tasks = {name.partition(".")[0] for name, flags in interface["tasks"].items() if "--json" in flags}
    assert tasks - interface["json_keys"].keys() == set()
