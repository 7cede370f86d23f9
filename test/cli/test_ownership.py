"""A study touches only its own jobs and files."""

import os
import shutil
from pathlib import Path

import pytest

from fake_kubernetes import FakeKubernetes
from fake_studies import SPEC
from gated import GATED, is_alive, kill, start_until_trial_1, starts
from local_specs import local_spec, run_study
from ztune_cli import Ztune, wait_for

VALUE = 'echo "value: $X"'


def states(ztune, *args):
    return [[run["state"] for run in trial["runs"]] for trial in ztune.report(*args)["trials"]]


def jobs(ztune, *args):
    return {run["job"] for trial in ztune.report(*args)["trials"] for run in trial["runs"]}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def leave_a_running_job(ztune, server):
    server.running = True
    ztune.write("config", server.kubeconfig())
    ztune.write("spec.yaml", SPEC)
    process = ztune.start("run", "spec.yaml")
    wait_for(lambda: any("/pods?" in request.path for request in server.requests))
    kill(process)


def assert_logs_are_own(ztune, *args):
    for trial in ztune.report(*args)["trials"]:
        assert (ztune.folder / trial["log"]).read_text().endswith(f"value: {trial['value']}\n")
        assert trial["value"] == trial["params"]["x"]


@pytest.mark.parametrize("command", [["resume"], ["run", "spec.yaml"]])
def test_a_copied_folder_leaves_the_originals_job_and_files_alone(tmp_path, command):
    ztune, copy = Ztune(tmp_path / "a"), Ztune(tmp_path / "b")
    kill(start_until_trial_1(ztune, retries=0))
    shared = jobs(ztune)
    shutil.copytree(ztune.folder, copy.folder)
    before = contents(ztune.folder)
    errors = copy.run("stop").stderr
    assert "is a copy" in errors and "Removed" not in errors
    copy.write("go", "")
    assert "is a copy" in copy.run(*command).stderr
    assert states(copy) == [["complete"], ["cancelled", "complete"], ["complete"]]
    assert not (copy.folder / ".ztune-jobs").exists()
    assert contents(ztune.folder) == before

    ztune.write("go", "")
    ztune.run("resume")
    assert states(ztune) == [["complete"]] * 3 and jobs(ztune) & jobs(copy) == shared


def test_a_copy_that_has_lost_its_job_folders_leaves_the_originals_job_alone(tmp_path):
    ztune, copy = Ztune(tmp_path / "a"), Ztune(tmp_path / "b")
    kill(start_until_trial_1(ztune))
    shutil.copytree(ztune.folder, copy.folder)
    copy.write("go", "")
    # The copy takes over the study, and the command fails before it contacts the back end.
    assert "is a copy" in copy.run("resume", "--retry", "9", expect=2).stderr
    shutil.rmtree(copy.folder / ".ztune-jobs", ignore_errors=True)
    copy.run("resume")
    assert is_alive(starts(ztune)[1][1])
    ztune.run("stop")


def test_a_database_that_is_copied_beside_the_original_gets_logs_of_its_own(ztune):
    kill(start_until_trial_1(ztune))
    shutil.copy(ztune.folder / "study.db", ztune.folder / "copy.db")
    before = contents(ztune.folder / "outputs/s")
    process = ztune.start("resume", "--db", "copy.db")
    wait_for(lambda: len(starts(ztune)) == 3)
    ztune.run("stop", "--db", "copy.db")
    process.communicate()
    assert [is_alive(pid) for _, pid in starts(ztune)[1:]] == [True, False]
    ztune.write("go", "")
    ztune.run("resume", "--db", "copy.db")
    assert contents(ztune.folder / "outputs/s") == before
    ztune.run("resume")
    assert states(ztune) == [["complete"]] * 3
    assert_logs_are_own(ztune)
    assert_logs_are_own(ztune, "--db", "copy.db")


def test_a_database_that_is_copied_alone_runs_nothing_in_the_originals_folder(tmp_path):
    ztune, copy = Ztune(tmp_path / "a"), Ztune(tmp_path / "b")
    run_study(ztune, local_spec(GATED))
    copy.write("study.db", (ztune.folder / "study.db").read_bytes())
    assert "ztune run SPEC" in copy.run("resume", "--trials", "2", expect=2).stderr
    assert len(starts(ztune)) == 1


def test_a_restored_backup_reuses_no_job_name_or_log(ztune):
    run_study(ztune, local_spec(VALUE))
    backup, shared = (ztune.folder / "study.db").read_bytes(), jobs(ztune)
    ztune.run("resume", "--trials", "3")
    earlier, logs = jobs(ztune), contents(ztune.folder / "outputs/s")
    ztune.write("study.db", backup)
    ztune.run("resume", "--trials", "3")
    assert jobs(ztune) & earlier == shared
    assert contents(ztune.folder / "outputs/s") == logs
    assert {Path(trial["log"]).parent.name for trial in ztune.report()["trials"]} == {"s-2"}
    assert_logs_are_own(ztune)


def test_a_database_that_is_restored_elsewhere_keeps_its_running_job(tmp_path):
    first, second = Ztune(tmp_path / "first"), Ztune(tmp_path / "second")
    with FakeKubernetes().serving() as server:
        leave_a_running_job(first, server)
        # The archive that a CI pipeline makes leaves out hidden files.
        shutil.copytree(first.folder, second.folder, ignore=shutil.ignore_patterns(".*"))
        shutil.rmtree(first.folder)
        server.running = False
        second.run("resume")
        assert states(second) == [["complete"]] * 2 and len(server.created) == 2
        assert not server.jobs
        assert Path(second.report()["trials"][0]["log"]).parent == Path("outputs/s")


def test_studies_of_one_name_in_two_databases_keep_their_own_logs(ztune):
    process = start_until_trial_1(ztune, seed=1)
    second = ["run", "spec.yaml", "--db", "b.db", "--seed", "2", "--output", "outputs"]
    ztune.run(*second, "--trials", "1")
    ztune.write("go", "")
    process.communicate()
    ztune.run(*second)
    ztune.run("run", "spec.yaml", "--db", "c.db", "--seed", "3")
    for database in ("study.db", "b.db", "c.db"):
        ztune.run("rescore", "spec.yaml", "--db", database)
        assert_logs_are_own(ztune, "--db", database)


def test_rescore_does_not_read_the_logs_of_a_study_that_took_the_folder(ztune):
    run_study(ztune, local_spec(VALUE, trials=2, seed=1))
    before = ztune.report()["trials"][1]["value"]
    shutil.rmtree(ztune.folder / "outputs")
    ztune.run("run", "spec.yaml", "--db", "b.db", "--seed", "2")
    assert "is missing" in ztune.run("rescore", "spec.yaml", expect=2).stderr
    assert ztune.report()["trials"][1]["value"] == before


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_link_at_a_logs_path_is_not_written_through(ztune, link):
    run_study(ztune, local_spec(VALUE))
    model = ztune.write("model.bin", "weights")
    link(model, ztune.folder / "outputs/s/trial_1.txt")
    ztune.run("resume", "--trials", "2")
    assert model.read_text() == "weights"
    assert_logs_are_own(ztune)


def test_the_job_of_a_deleted_database_is_named_keeps_its_gpu_and_can_be_ended(ztune):
    job = {"local": {"command": "echo $CUDA_VISIBLE_DEVICES >> gpus; " + GATED, "gpus": [0]}}
    kill(start_until_trial_1(ztune, job=job))
    name, (_, orphan) = ztune.report()["trials"][1]["job"], starts(ztune)[1]
    (ztune.folder / "study.db").unlink()
    assert name in ztune.run("stop", expect=2).stderr

    job["local"]["gpus"] = [0, 1]
    assert name in run_study(ztune, local_spec("", job=job))["stderr"]
    assert name in ztune.run("stop").stderr and is_alive(orphan)
    job["local"]["gpus"] = [0]
    ztune.write("spec.yaml", local_spec("", job=job))
    process = ztune.start("run", "spec.yaml", "--name", "waits")
    wait_for(lambda: ztune.report()["study"] == "waits" and states(ztune) == [["queued"]])
    assert name in ztune.run("stop", "--orphans").stderr and not is_alive(orphan)
    process.communicate()
    assert process.returncode == 0
    assert (ztune.folder / "gpus").read_text().split() == ["0", "0", "1", "0"]


def test_the_jobs_of_other_studies_and_databases_are_no_orphans(ztune):
    kill(start_until_trial_1(ztune))
    for args in (["--name", "other"], ["--db", "b.db"]):
        assert "--orphans" not in ztune.run("run", "spec.yaml", "--trials", "1", *args).stderr
    for database in ("study.db", "b.db", "missing.db"):
        ztune.run("stop", "--orphans", "--db", database)
    assert is_alive(starts(ztune)[1][1])
    ztune.run("stop", "--study", "s")


def test_stop_ends_a_job_whose_folder_was_moved_away(ztune):
    kill(start_until_trial_1(ztune))
    (ztune.folder / ".ztune-jobs").rename(ztune.folder / "elsewhere")
    ztune.run("stop")
    wait_for(lambda: not is_alive(starts(ztune)[1][1]))


def test_a_job_ends_when_its_folder_is_deleted(ztune):
    kill(start_until_trial_1(ztune))
    shutil.rmtree(ztune.folder / ".ztune-jobs")
    wait_for(lambda: not is_alive(starts(ztune)[1][1]))


def test_stop_does_not_claim_to_have_removed_a_job_that_it_left_alone(ztune):
    with FakeKubernetes().serving() as server:
        leave_a_running_job(ztune, server)
        server.jobs[server.created[0]]["metadata"]["labels"].clear()
        errors = ztune.run("stop", expect=4).stderr
        assert f"not gone: {server.created[0]}" in errors and "Removed" not in errors
        server.jobs.clear()
        ztune.run("stop")


def test_a_folder_whose_name_is_not_utf8_is_refused(tmp_path):
    ztune = Ztune(tmp_path / os.fsdecode(b"caf\xe9"))
    ztune.write("spec.yaml", local_spec(VALUE))
    assert "not UTF-8" in ztune.run("run", "spec.yaml", expect=2).stderr
    assert [path.name for path in ztune.folder.iterdir()] == ["spec.yaml"]
