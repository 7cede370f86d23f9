"""Tests stopping ztune and resuming the study."""

import os
import signal
import subprocess

import pytest

from gated import GATED, is_alive, kill, start_until_trial_1, starts
from local_specs import local_spec, run_study
from ztune_cli import Ztune, wait_for


def assert_study_complete(ztune):
    trials = ztune.report()["trials"]
    assert [t["value"] for t in trials] == [t["params"]["x"] for t in trials]
    assert [number for number, _ in starts(ztune)] == [0, 1, 2]
    log = (ztune.folder / "outputs/s/trial_1.txt").read_text()
    assert log == f"before\nvalue: {trials[1]['value']}\n"
    assert not (ztune.folder / ".ztune-jobs").exists()


def test_a_job_that_ends_while_ztune_is_dead_is_counted_from_another_folder(ztune):
    kill(start_until_trial_1(ztune))
    assert ztune.report()["state"] == "paused"
    ztune.write("go", "")
    wait_for((ztune.folder / "done.1").exists)
    (ztune.folder / "spec.yaml").unlink()
    (ztune.folder / "elsewhere").mkdir()
    Ztune(ztune.folder / "elsewhere").run("resume", "--db", "../study.db")
    assert_study_complete(ztune)


@pytest.mark.parametrize("command", [["resume"], ["run", "spec.yaml"]])
def test_a_job_that_still_runs_is_waited_for(ztune, command):
    kill(start_until_trial_1(ztune))
    process = ztune.start(*command)
    wait_for(lambda: ztune.report()["state"] == "running")
    ztune.write("go", "")
    process.communicate()
    assert process.returncode == 0
    assert_study_complete(ztune)


@pytest.mark.parametrize("number, code", [
    (signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGHUP, 129)])
def test_an_interrupt_leaves_the_job_running_and_says_how_to_resume(ztune, number, code):
    process = start_until_trial_1(ztune)
    process.send_signal(number)
    assert "ztune resume --db study.db" in process.communicate()[1]
    assert process.returncode == code
    ztune.write("go", "")
    ztune.run("resume")
    assert_study_complete(ztune)


def test_a_second_runner_is_refused_and_report_works_meanwhile(ztune):
    process = start_until_trial_1(ztune)
    assert "in use" in ztune.run("run", "spec.yaml", expect=2).stderr
    assert "in use" in ztune.run("resume", expect=2).stderr
    wait_for(lambda: [t["state"] for t in ztune.report()["trials"]] == ["complete", "running"])
    ztune.write("go", "")
    process.communicate()
    assert_study_complete(ztune)


def test_the_timeout_is_enforced_while_ztune_is_dead(ztune):
    kill(start_until_trial_1(ztune, timeout=3))
    wait_for(lambda: not is_alive(starts(ztune)[1][1]))
    ztune.run("resume")
    assert [t["reason"] for t in ztune.report()["trials"]] == [None, "timeout", None]


@pytest.mark.parametrize("retries, reasons", [(0, ["lost"]), (1, ["lost", None])])
def test_a_job_whose_supervisor_is_killed_is_stopped_and_run_again(ztune, retries, reasons):
    apart = "setsid" if os.uname()[0] == "Linux" else ""
    process = start_until_trial_1(
        ztune, f"{apart} sleep 300 & echo $! >> workers; {GATED}", retries=retries, trials=2)
    job, worker = starts(ztune)[1][1], (ztune.folder / "workers").read_text().split()[1]
    os.kill(int(subprocess.check_output(["ps", "-o", "ppid=", "-p", str(job)])), signal.SIGKILL)
    wait_for(lambda: not is_alive(job) and not is_alive(worker))
    ztune.write("go", "")
    process.communicate()
    trial = ztune.report()["trials"][1]
    assert [run["reason"] for run in trial["runs"]] == reasons and trial["reason"] == reasons[-1]
    assert [run["log"] for run in trial["runs"]] == [
        "outputs/s/trial_1.txt", "outputs/s/trial_1.r0a1.txt"][:len(reasons)]


def test_readers_and_second_runners_never_disturb_a_study(ztune):
    process = start_until_trial_1(ztune, trials=150, sampler="random")
    assert "in use" in ztune.run("run", "spec.yaml", expect=2).stderr
    ztune.write("go", "")
    counts = []
    while process.poll() is None:
        counts.append(len(ztune.report()["trials"]))
    process.communicate()
    assert process.returncode == 0 and counts == sorted(counts) and len(set(counts)) > 2
    assert [trial["state"] for trial in ztune.report()["trials"]] == ["complete"] * 150


def test_choices_that_are_edited_keep_their_history(ztune):
    def run(choices, trials):
        return run_study(ztune, local_spec(
            'echo "value: ${#X}"', parameters={"x": choices, "y": [1, 2]}, sampler="grid",
            patch={"env": {"X": "${{ x }}", "Y": "${{ y }}"}}, trials=trials))["trials"]
    before = run(["a", "bb", "ccc"], 3)
    after = run(["ccc", "a"], 20)
    assert after[:3] == before and [trial["params"]["x"] for trial in before] == ["a", "a", "bb"]
    assert [(trial["params"]["x"], trial["value"]) for trial in after[3:]] == [("ccc", 3)] * 2


@pytest.mark.parametrize("ending", ["echo value: 1", "trap '' TERM; sleep 60"])
def test_no_process_outlives_its_trial(ztune, ending):
    apart = "setsid" if os.uname()[0] == "Linux" else ""
    script = f"sleep 300 & echo $! > pids; {apart} sleep 300 & echo $! $$ >> pids; {ending}"
    run_study(ztune, local_spec(script, timeout=2), expect=None)
    pids = (ztune.folder / "pids").read_text().split()
    assert len(pids) == 3 and not any(is_alive(pid) for pid in pids)


@pytest.mark.parametrize("sampler", ["auto", "sobol", "random", "grid"])
def test_a_resumed_study_equals_an_undisturbed_one(ztune, sampler):
    ztune.write("spec.yaml", local_spec('echo "value: $X"', sampler=sampler))

    def points(name):
        return [trial["params"] for trial in ztune.report("--study", name)["trials"]]

    ztune.run("run", "spec.yaml", "--name", "whole", "--trials", "12", "--seed", "11")
    ztune.run("run", "spec.yaml", "--name", "parts", "--trials", "5", "--seed", "11")
    ztune.run("resume", "--trials", "12")
    assert points("parts") == points("whole") and len(points("whole")) == 12


def test_running_again_accepts_new_ranges_and_refuses_a_changed_job_or_objective(ztune):
    command = 'echo "value: $X"'
    run_study(ztune, local_spec(command, trials=2))
    narrow = {"x": {"type": "int", "low": 2000, "high": 3000}}
    trials = run_study(ztune, local_spec(command, trials=12, parameters=narrow))["trials"]
    assert trials[0]["value"] == 500 and all(t["value"] >= 2000 for t in trials[2:])

    other = {"regex": "loss: {number}", "direction": "minimize"}
    ztune.write("spec.yaml", local_spec(command + " 2>&1", trials=20, objective=other))
    message = ztune.run("run", "spec.yaml", expect=2).stderr
    assert "objective.regex" in message and "job.command" in message and "--name" in message
    assert ztune.report()["trials"] == trials


@pytest.mark.parametrize("command", [["resume"], ["run", "spec.yaml"]])
def test_a_folder_that_is_moved_in_mid_trial_loses_nothing(tmp_path, command):
    ztune = Ztune(tmp_path / "old")
    kill(start_until_trial_1(ztune))
    ztune.folder = ztune.folder.rename(tmp_path / "new")
    ztune.write("go", "")
    ztune.run(*command)
    assert_study_complete(ztune)


def test_a_job_that_removes_the_outputs_folder_keeps_its_own_log(ztune):
    script = ("echo value: 1; until [ -s outputs/s/trial_0.txt ]; do sleep 0.02; done; "
              "rm -r outputs; echo done")
    assert run_study(ztune, local_spec(script))["best"]["value"] == 1
    assert (ztune.folder / "outputs/s/trial_0.txt").read_text() == "value: 1\ndone\n"
