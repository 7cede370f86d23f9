"""Tests stop_after, pruning, budgets and the assignment of GPUs."""

import os
import signal
import sys
import time
from datetime import datetime

import pytest

from gated import is_alive, kill, starts
from local_specs import local_spec, refusal, run_study
from ztune_cli import wait_for

STARTS = 'echo "${{ trial.number }} $$" >> starts; '
ENDLESS = STARTS + 'i=0; while :; do i=$((i + 1)); echo "value: $i"; sleep 0.01; done'
FIRST_FIVE = {"regex": "value: {number}", "direction": "minimize", "take": "mean", "skip": 2,
              "stop_after": 5}


def in_order(*values):
    return {"parameters": {"x": {"type": "int", "low": 0, "high": 1000, "default": values[0]}},
            "enqueue": [{"x": value} for value in values[1:]], "trials": len(values)}


def states(report):
    return [trial["state"] for trial in report["trials"]]


@pytest.mark.parametrize("cleanup", ["always", "never"])
def test_stop_after_ends_an_endless_job_with_exactly_that_many_readings(ztune, cleanup):
    report = run_study(ztune, local_spec(ENDLESS, objective=FIRST_FIVE, trials=2, cleanup=cleanup))
    assert [(trial["state"], trial["value"]) for trial in report["trials"]] == [("complete", 5)] * 2
    assert not any(is_alive(pid) for _, pid in starts(ztune))
    assert "fewer than" not in report["stderr"]


@pytest.mark.parametrize("command, value, words", [
    ("seq -f 'value: %g' 9; exit 1", 5, ""),
    ("seq -f 'value: %g' 4", 3.5, "fewer than the 5 of stop_after"),
    ("seq -f 'value: %g' 4; exit 1", None, "exit code 1"),
    ("seq -f 'value: %g' 6; printf 'value: 7'", 5, ""),
    ("seq -f 'value: %g' 6; printf 'value: 7'; kill -9 $$", None, "failed")])
def test_stop_after_and_a_job_that_ends_by_itself(ztune, command, value, words):
    report = run_study(ztune, local_spec(command, objective=FIRST_FIVE), expect=None)
    assert report["trials"][0]["value"] == value and words in report["stderr"]
    assert ("fewer than" in report["stderr"]) == ("fewer than" in words)


def test_stop_after_counts_what_was_printed_while_ztune_was_dead(ztune):
    ztune.write("spec.yaml", local_spec(
        STARTS + "seq -f 'value: %g' 3; until [ -e go ]; do sleep 0.02; done;"
        "seq -f 'value: %g' 4 50; sleep 600", objective=FIRST_FIVE))
    process = ztune.start("run", "spec.yaml")
    log = ztune.folder / "outputs/s/trial_0.txt"
    wait_for(lambda: log.exists() and "3" in log.read_text())
    process.terminate()
    process.communicate()
    ztune.write("go", "")
    ztune.run("resume")
    assert ztune.report()["trials"][0]["value"] == 5
    assert [is_alive(pid) for _, pid in starts(ztune)] == [False]


# A trial with an x above 100 would never end.
CURVE = STARTS + """for i in $(seq 27); do
  echo "value: $((X + 100 - i))"; [ $i != 9 ] || [ $X -le 100 ] || sleep 600; done"""


@pytest.mark.parametrize("rule", ["ASHA", {"rule": "median", "min_trials": 3}])
def test_a_hopeless_curve_is_pruned_and_never_wins(ztune, rule):
    spec = local_spec(CURVE, stop_early=rule, **in_order(30, 20, 10, 500, 5))
    spec["job"]["local"]["gpus"] = [0]
    report = run_study(ztune, spec)
    assert states(report) == ["complete"] * 3 + ["pruned", "complete"]
    pruned = report["trials"][3]
    assert (pruned["value"], pruned["reason"]) == (None, None) and "reading" in pruned["message"]
    assert "value: 599" in (ztune.folder / pruned["log"]).read_text()
    assert report["best"]["number"] == 4 and "1 pruned" in report["stdout"]
    assert not any(is_alive(pid) for _, pid in starts(ztune))


def test_the_curves_of_earlier_trials_survive_a_restart(ztune):
    spec = local_spec(CURVE, stop_early="asha", **in_order(30, 20, 10, 500))
    run_study(ztune, {**spec, "trials": 3})
    assert states(run_study(ztune, spec))[3] == "pruned"


def test_slower_stops_only_what_has_passed_the_best_time(ztune):
    report = run_study(ztune, local_spec(
        'case $X in 1) sleep 2;; 2) sleep 600;; esac', stop_early="slower", **in_order(1, 2, 3),
        objective={"source": "duration", "direction": "minimize"}))
    assert states(report) == ["complete", "pruned", "complete"]
    assert report["best"]["number"] == 2


def test_slower_spares_a_trial_that_has_printed_a_winning_time(ztune):
    report = run_study(ztune, local_spec(
        'sleep "$((X / 10))"; echo "value: $((X / 10))"; [ $X != 0 ] || sleep 4',
        stop_early="slower", **in_order(30, 20, 0)))
    assert states(report) == ["complete"] * 3 and report["best"]["number"] == 2


def test_python_is_made_to_print_at_once(ztune):
    script = "import time; [print('value:', i) for i in range(9)]; time.sleep(600)"
    report = run_study(ztune, local_spec([sys.executable, "-c", script], objective=FIRST_FIVE))
    assert report["best"]["value"] == 4


def test_stop_after_warns_of_a_metric_that_is_printed_too_late(ztune):
    report = run_study(ztune, local_spec(
        "seq -f 'value: %g' 9; echo 'size: 1'", objective=FIRST_FIVE,
        metrics={"size": {"regex": "size: {number}"}}))
    assert "no usable reading for size; with stop_after" in report["stderr"]


def test_trials_that_all_start_at_once_are_pruned_too(ztune):
    script = 'for i in 1 2 3; do echo "value: $X"; sleep 0.$((X > 100 ? 9 : 1)); done; '
    ztune.write("spec.yaml", local_spec(
        script + "until [ -e go ]; do sleep 0.02; done", stop_early="asha", parallel=5,
        **in_order(1, 2, 3, 4, 500)))
    process = ztune.start("run", "spec.yaml")
    wait_for((ztune.folder / "outputs/s/trial_4.txt").exists)
    wait_for(lambda: states(ztune.report())[4] == "pruned")
    ztune.write("go", "")
    process.communicate()
    assert ztune.report()["best"]["number"] == 0


def test_the_report_counts_gpu_hours_spent_and_saved(ztune):
    spec = local_spec('echo "value: $X"; sleep 2; seq -f "value: $X.%g" 9', stop_early="asha",
                      **in_order(1, 2, 3, 900), parallel=1)
    spec["job"]["local"]["gpus"] = ["0,1"]
    report = run_study(ztune, spec)
    pruned = states(report).count("pruned")
    assert pruned > 0 and [trial["gpus"] for trial in report["trials"]] == [2] * 4
    assert report["gpu_hours"] >= (4 - pruned) * 2 * 2 / 3600
    assert report["gpu_hours_saved"] > 0
    assert "saved by stopping early" in report["stdout"]


@pytest.mark.parametrize("budget, count, words", [
    ({"target": 30}, 3, "trial 2 met the target of 30"),
    ({"patience": 2}, 5, "2 trials in a row brought no gain")])
def test_a_target_or_patience_ends_the_study_and_it_resumes_without_them(
        ztune, budget, count, words):
    spec = local_spec('echo "value: $X"', **in_order(50, 60, 30, 40, 45, 10))
    report = run_study(ztune, {**spec, "budget": budget})
    assert (report["state"], len(report["trials"])) == ("finished", count)
    assert words in report["stdout"]
    assert words in ztune.run("resume").stdout and len(ztune.report()["trials"]) == count
    assert len(run_study(ztune, spec)["trials"]) == 6


@pytest.mark.parametrize("budget", [{"time": "3s"}, {"gpu_hours": 3 / 3600}, {"target": 1}])
def test_a_spent_budget_cancels_what_still_runs(ztune, budget):
    spec = local_spec(STARTS + '[ $X = 1 ] || sleep 600; echo "value: $X"', budget=budget,
                      parallel=2, **in_order(2, 1))
    spec["job"]["local"]["gpus"] = [0, 1]
    report = run_study(ztune, spec)
    assert (report["state"], states(report)) == ("finished", ["cancelled", "complete"])
    assert not any(is_alive(pid) for _, pid in starts(ztune))


def test_the_baseline_finishes_for_confirmation_after_the_target_is_met(ztune):
    report = run_study(ztune, local_spec(
        '[ ${{ trial.repeat }}$X != 02 ] || sleep 1; echo "value: $X"', budget={"target": 1},
        parallel=2, confirm=2, **in_order(2, 1)))
    assert report["improvement"] == 0.5


def test_downtime_after_a_machine_crash_does_not_count_as_run_time(ztune):
    spec = local_spec(
        '[ -e go ] || { echo "$PPID $$" >> starts; exec sleep 600; }; echo "value: 1"')
    spec["job"]["local"]["gpus"] = [0]
    ztune.write("spec.yaml", spec)
    process = ztune.start("run", "spec.yaml")
    wait_for(lambda: starts(ztune) and states(ztune.report()) == ["running"])
    kill(process)
    for pid in starts(ztune)[0]:
        os.kill(int(pid), signal.SIGKILL)
    time.sleep(4)
    ztune.write("go", "")
    ztune.run("resume")
    lost, again = ztune.report()["trials"][0]["runs"]
    assert (datetime.fromisoformat(again["submitted"])
            - datetime.fromisoformat(lost["finished"])).total_seconds() > 2


def test_no_trial_starts_that_would_not_end_within_the_budget(ztune):
    report = run_study(ztune, local_spec(
        'sleep 3; echo "value: $X"', budget={"time": 5.9}, trials=9))
    assert states(report) == ["complete"] and "no room for another trial" in report["stdout"]


@pytest.mark.parametrize("keys, words", [
    ({"stop_early": "ahsa"}, "did you mean 'asha'"),
    ({"stop_early": {"rule": "median", "factor": 2}}, "median has no such setting"),
    ({"stop_early": {"rule": "asha", "factor": 1}}, "at least 2"),
    ({"stop_early": {"start": 3}}, "stop_early.rule is missing"),
    ({"stop_early": "asha", "objective": {"source": "duration", "direction": "minimize"}},
     "needs objective.regex"),
    ({"objective": {"source": "duration", "direction": "minimize", "stop_after": 3}},
     "stop_after needs objective.regex"),
    ({"stop_early": {"rule": "asha", "start": 5}, "objective": FIRST_FIVE}, "less than"),
    ({"job": {"local": {"command": "true", "gpus": ["0,0"]}}}, "a device twice"),
    ({"job": {"local": {"command": "true", "gpus": [0], "env": {"CUDA_VISIBLE_DEVICES": 1}}}},
     "keep one of the two"),
    ({"budget": {"gpu_hours": 5}}, "job.local.gpus"),
    ({"budget": {"time": "soon"}}, "not a duration"),
    ({"budget": {"patience": 0}}, "at least 1")])
def test_a_rule_that_cannot_work_is_refused(ztune, keys, words):
    assert words in refusal(ztune, local_spec("true", **keys))


USES_GPU = """mkdir "gpu.$CUDA_VISIBLE_DEVICES" || exit 1
echo "${{ trial.number }} $$" >> starts
[ ${{ trial.number }} != 0 ] || until [ -e go ]; do sleep 0.02; done
sleep 0.1; rmdir "gpu.$CUDA_VISIBLE_DEVICES"; echo "$CUDA_VISIBLE_DEVICES value: 1" """


def test_no_gpu_is_assigned_twice_even_across_a_kill(ztune):
    spec = local_spec("export CUDA_VISIBLE_DEVICES=7\n" + USES_GPU, trials=8, parallel=5)
    spec["job"]["local"]["gpus"] = ["0, 1", 2]
    ztune.write("spec.yaml", spec)
    process = ztune.start("run", "spec.yaml")
    wait_for(lambda: len(starts(ztune)) >= 3)
    kill(process)
    process = ztune.start("resume")
    wait_for(lambda: len(starts(ztune)) == 8)
    ztune.write("go", "")
    assert "GPUs for only 2 of the 5" in process.communicate()[1]
    logs = [(ztune.folder / trial["log"]).read_text() for trial in ztune.report()["trials"]]
    assert logs == ["0,1 value: 1\n"] + ["2 value: 1\n"] * 7
