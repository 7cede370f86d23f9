"""Tests what happens to a local job, or to its folder, while ztune is not running."""

import os
import signal

import pytest

from gated import GATED, is_alive, kill, start_until_trial_1, starts
from local_specs import local_spec, run_study
from ztune_cli import wait_for


def runs_of_trial_1(ztune):
    return [run["reason"] for run in ztune.report()["trials"][1]["runs"]]


@pytest.mark.parametrize("handler", ["echo value: -1; exit 0", "exit 143"])
def test_a_job_that_a_system_shutdown_ends_is_lost_and_runs_again(ztune, handler):
    kill(start_until_trial_1(ztune, f"echo $PPID > supervisor; trap '{handler}' TERM; {GATED}"))
    os.kill(int((ztune.folder / "supervisor").read_text()), signal.SIGSTOP)
    os.kill(starts(ztune)[1][1], signal.SIGTERM)
    wait_for(lambda: not is_alive(starts(ztune)[1][1]))
    for number in (signal.SIGTERM, signal.SIGCONT):
        os.kill(int((ztune.folder / "supervisor").read_text()), number)
    ztune.write("go", "")
    ztune.run("resume")
    assert runs_of_trial_1(ztune) == ["lost", None]


def test_a_database_that_was_moved_without_its_folder_finds_its_job(ztune):
    kill(start_until_trial_1(ztune))
    os.renames(ztune.folder / "study.db", ztune.folder / "db" / "study.db")
    ztune.write("go", "")
    ztune.run("resume", "--db", "db/study.db")
    assert [number for number, _ in starts(ztune)] == [0, 1, 2]
    assert not (ztune.folder / ".ztune-jobs").exists()


def test_a_shorter_timeout_applies_to_a_running_job(ztune):
    kill(start_until_trial_1(ztune, timeout="1h"))
    run_study(ztune, local_spec(GATED, trials=2, timeout=1))
    assert runs_of_trial_1(ztune) == ["timeout"]


def test_a_longer_timeout_applies_to_a_running_job(ztune):
    command = "echo 0 $$ >> starts; sleep ${{ 6 * trial.number }}; echo value: $X"
    kill(start_until_trial_1(ztune, command, timeout=5))
    run_study(ztune, local_spec(command, trials=2, timeout="1h"))
    assert runs_of_trial_1(ztune) == [None]


def test_a_changed_default_is_reported(ztune):
    run_study(ztune, local_spec("echo value: $X"))
    changed = {"x": {"type": "int", "low": 1, "high": 1000, "default": 7}}
    errors = run_study(ztune, local_spec("echo value: $X", parameters=changed))["stderr"]
    assert "trial 0 stays as it ran: x=500" in errors
