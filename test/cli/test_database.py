"""ztune protects the database from damage, and can read what earlier releases wrote."""

import contextlib
import json
import shutil
import sqlite3

import pytest

from disks import fill, mounted_small_disk
from gated import is_alive, kill, start_until_trial_1, starts
from local_specs import local_spec, refusal, run_study
from ztune_cli import ROOT, Ztune, wait_for

SPEC = local_spec("echo value: 1")
FORMATS = sorted((ROOT / "test" / "formats").glob("[0-9]*"))


def files(ztune):
    return {path.name: path.read_bytes() for path in ztune.folder.glob("study.db*")}


@pytest.mark.parametrize("content, cause", [
    ("x", "not a database"),
    ("notes that someone wants to keep\n" * 9, "not a database"),
    (["CREATE TABLE studies (x)"], "another program's database"),
    (["PRAGMA journal_mode = WAL", "CREATE TABLE studies (x)"], "another program's database"),
    (["PRAGMA application_id = 2054452590", "PRAGMA user_version = 99"], "newer ztune"),
])
def test_a_file_that_is_not_a_ztune_database_is_left_unchanged(
        ztune, tmp_path_factory, content, cause):
    if isinstance(content, str):
        ztune.write("study.db", content)
    else:
        elsewhere = tmp_path_factory.mktemp("other")
        with contextlib.closing(sqlite3.connect(elsewhere / "study.db")) as database:
            database.executescript(";".join(content))
            # Copy the files while the database is open, as a killed program would leave them.
            shutil.copytree(elsewhere, ztune.folder, dirs_exist_ok=True)
    before = files(ztune)
    assert cause in refusal(ztune, SPEC)
    for command in ("report", "resume", "stop"):
        assert cause in ztune.run(command, expect=2).stderr
    assert files(ztune) == before


def test_a_truncated_database_is_reported_and_left_unchanged(ztune):
    run_study(ztune, SPEC)
    ztune.write("study.db", files(ztune)["study.db"][:5000])
    before = files(ztune)
    assert "restore it from a copy" in ztune.run("run", "spec.yaml", expect=2).stderr
    assert files(ztune) == before


@pytest.mark.parametrize("touched", [False, True])
def test_only_its_owner_can_read_the_database(ztune, touched):
    if touched:
        ztune.write("study.db", "").chmod(0o666)
    run_study(ztune, SPEC)
    assert (ztune.folder / "study.db").stat().st_mode & 0o777 == 0o600


@pytest.fixture
def small_disk(tmp_path):
    with mounted_small_disk(tmp_path):
        yield Ztune(tmp_path)


@pytest.mark.parametrize("watched", [True, False])
def test_a_full_disk_pauses_the_study_and_loses_nothing(small_disk, watched):
    ztune = small_disk
    process = start_until_trial_1(ztune, """echo "${{ trial.number }} $$" >> starts
        [ ${{ trial.number }} != 1 ] || until [ -e go ]; do sleep 0.02; done
        seq 9000; echo "value: $X" """)
    if not watched:
        kill(process)
    fill(ztune.folder)
    ztune.write("go", "")
    if watched:
        errors = process.communicate()[1]
        assert process.returncode == 4
    else:
        errors = ztune.run("resume", expect=4).stderr
    assert "full" in errors and "ztune resume --db study.db" in errors

    (ztune.folder / "ballast").unlink()
    wait_for(lambda: list(ztune.folder.glob(".ztune-jobs/*/end.json")))
    ztune.run("resume")
    assert [number for number, _ in starts(ztune)] == [0, 1, 2]
    for trial in ztune.report()["trials"]:
        assert trial["value"] == trial["params"]["x"]
        assert len((ztune.folder / trial["log"]).read_text().splitlines()) == 9001


@pytest.mark.parametrize("how", ["stop", "interrupt"])
def test_jobs_are_stopped_on_a_full_disk_and_run_again_later(small_disk, how):
    ztune = small_disk
    process = start_until_trial_1(ztune, retries=0, on_interrupt="cancel")
    if how == "stop":
        kill(process)
    fill(ztune.folder)
    if how == "stop":
        errors = ztune.run("stop").stderr
    else:
        process.terminate()
        errors = process.communicate()[1]
    assert "without saving" in errors and "Removed" not in errors
    assert not is_alive(starts(ztune)[1][1])

    (ztune.folder / "ballast").unlink()
    ztune.write("go", "")
    ztune.run("resume")
    runs = ztune.report()["trials"][1]["runs"]
    assert [run["state"] for run in runs] == ["cancelled", "complete"]
    assert (ztune.folder / runs[0]["log"]).read_text() == "before\n"
    assert all(path.suffix == ".txt" for path in ztune.folder.glob("outputs/s/*"))


def assert_includes(new, old):
    """Asserts that `new` equals `old`, except for fields that a later release has added."""
    if isinstance(old, dict):
        for key in old:
            assert_includes(new[key], old[key])
    elif isinstance(old, list):
        for pair in zip(new, old, strict=True):
            assert_includes(*pair)
    else:
        assert new == old


@pytest.mark.parametrize("fixture", FORMATS, ids=lambda path: path.name)
def test_a_study_in_each_database_format_opens_and_resumes(ztune, fixture):
    shutil.copytree(fixture, ztune.folder, dirs_exist_ok=True)
    reports = {path.stem: json.loads(path.read_text()) for path in fixture.glob("*.json")}
    for name, report in reports.items():
        assert_includes(ztune.report("--study", name), report)
        logs = [run["log"] for trial in report["trials"] for run in trial["runs"] if run["log"]]
        assert logs and all((ztune.folder / log).exists() for log in logs)
    assert files(ztune)["study.db"] == (fixture / "study.db").read_bytes()

    ztune.run("run", "local.yaml")
    trials = ztune.report()["trials"]
    for trial, old in zip(trials[:4], reports["local"]["trials"]):
        assert_includes({**trial, "runs": [run for run in trial["runs"] if not run["repeat"]]}, old)
    assert [trial["state"] for trial in trials[4:]] == ["complete"] * 2


def test_the_current_database_format_has_a_fixture(ztune):
    run_study(ztune, SPEC)

    def layout(path):
        with contextlib.closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as database:
            return [database.execute(query).fetchall() for query in (
                "PRAGMA user_version", "SELECT sql FROM sqlite_master ORDER BY name")]
    assert layout(ztune.folder / "study.db") == layout(FORMATS[-1] / "study.db")
