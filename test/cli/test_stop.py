"""Tests cancelling a study's jobs."""

import signal

import pytest

from gated import GATED, is_alive, kill, start_until_trial_1, starts
from local_specs import local_spec, run_study
from ztune_cli import wait_for


def states(ztune):
    return [[run["state"] for run in trial["runs"]] for trial in ztune.report()["trials"]]


def assert_cancelled_and_resumable(ztune):
    assert states(ztune) == [["complete"], ["cancelled"]]
    assert not is_alive(starts(ztune)[1][1]) and not (ztune.folder / ".ztune-jobs").exists()
    cancelled = ztune.report()["trials"][1]
    assert (ztune.folder / cancelled["log"]).read_text() == "before\n"
    ztune.write("go", "")
    ztune.run("resume")
    assert states(ztune) == [["complete"], ["cancelled", "complete"], ["complete"]]
    assert ztune.report()["trials"][1]["value"] == cancelled["params"]["x"]


def test_stop_cancels_the_jobs_of_a_study_that_was_killed(ztune):
    kill(start_until_trial_1(ztune))
    assert "Removed 1 job " in ztune.run("stop").stderr
    assert "no jobs" in ztune.run("stop").stderr
    assert_cancelled_and_resumable(ztune)


def test_stop_takes_over_from_a_study_that_is_running(ztune):
    process = start_until_trial_1(ztune)
    ztune.run("stop", "--db", "study.db", "--study", "s")
    assert "ztune stop" in process.communicate()[1] and process.returncode == 143
    assert_cancelled_and_resumable(ztune)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_on_interrupt_cancel_cancels_the_jobs(ztune, number):
    process = start_until_trial_1(ztune, on_interrupt="cancel")
    process.send_signal(number)
    process.send_signal(number)
    process.communicate()
    assert process.returncode == 128 + number
    assert_cancelled_and_resumable(ztune)


def test_a_second_ctrl_c_exits_and_says_how_to_stop(ztune):
    process = start_until_trial_1(ztune, f"trap '' TERM; {GATED}", on_interrupt="cancel")
    wait_for(lambda: process.send_signal(signal.SIGINT) or process.poll())
    assert "ztune stop --db study.db" in process.communicate()[1] and process.returncode == 130
    ztune.run("stop")
    assert_cancelled_and_resumable(ztune)


def test_stop_counts_a_job_that_has_finished_meanwhile(ztune):
    kill(start_until_trial_1(ztune))
    ztune.write("go", "")
    wait_for(lambda: list(ztune.folder.glob(".ztune-jobs/*/end.json")))
    ztune.run("stop")
    assert states(ztune) == [["complete"], ["complete"]]


def test_stop_removes_the_jobs_that_cleanup_kept_and_no_other_studys(ztune):
    for name in ("other", "s"):
        run_study(ztune, local_spec("echo value: 1", name=name, trials=2, cleanup="never"))
    ztune.run("stop")
    assert [job.name[:5] for job in (ztune.folder / ".ztune-jobs").iterdir()] == ["other"] * 2
    assert ztune.report()["state"] == "finished"


def test_stop_names_another_study_that_has_jobs(ztune):
    kill(start_until_trial_1(ztune))
    run_study(ztune, local_spec("echo value: 1", name="later"))
    assert "ztune stop --db study.db --study s" in ztune.run("stop").stderr
    ztune.run("stop", "--study", "s")


def test_a_cancelled_point_that_has_left_the_space_is_not_run_again(ztune):
    kill(start_until_trial_1(ztune, parameters={"x": [1, 2, 3, 4]}, sampler="grid"))
    ztune.run("stop")
    ztune.write("go", "")
    report = run_study(ztune, local_spec(
        GATED, parameters={"x": [1, 3, 4, 5]}, sampler="grid", trials=3))
    assert [trial["value"] for trial in report["trials"]] == [1, None, 3, 4]
    assert "no longer in the space" in report["stderr"] and report["state"] == "finished"
