"""By default, a gain is claimed only once a sequential test has shown that it is real."""

import pytest

from gated import kill
from local_specs import local_spec, run_study
from ztune_cli import wait_for

RECORD = "echo ${{ trial.number }}.${{ trial.repeat }} >> order; "


def spec_of(values, before="", **keys):
    """Trial n prints `values[n]`: the value of its first run, then those of its repeats."""
    cases = " ".join(f"{number}.{repeat}) echo value: {value};;"
                     for number, row in enumerate(values) for repeat, value in enumerate(row))
    command = RECORD + before + "case ${{ trial.number }}.${{ trial.repeat }} in " + cases + " esac"
    spec = local_spec(command, trials=len(values), seed=1)
    del spec["confirm"]
    return {**spec, **keys}


def repeats(ztune):
    return [job for job in (ztune.folder / "order").read_text().split() if not job.endswith(".0")]


FILLERS = [[value] for value in (131, 175, 152, 199, 120, 160, 143, 188)]


def test_a_clear_gain_takes_one_repeat_of_each(ztune):
    report = run_study(ztune, spec_of([[100, 101], [50, 50.5], *FILLERS]))
    assert repeats(ztune) == ["1.1", "0.1"]
    assert (report["best"]["value"], report["baseline"]["value"]) == (50.5, 101)
    assert report["improvement"] == pytest.approx(0.5)
    low, high = report["confirmation"]["interval"]
    assert report["confirmation"]["significant"] and 0 < low < 0.5 < high
    ztune.run("resume")
    assert len(repeats(ztune)) == 2


def test_an_uncertain_gain_takes_at_most_eight_jobs_and_is_not_claimed(ztune):
    report = run_study(ztune, spec_of([[100, 104, 96, 105, 97], [85, 93, 99, 92, 98], *FILLERS]))
    assert repeats(ztune) == "1.1 0.1 0.2 1.2 1.3 0.3 0.4 1.4".split()
    assert report["improvement"] is None and report["confirmation"]["significant"] is False


def test_a_small_study_gets_no_more_extra_jobs_than_it_has_trials(ztune):
    report = run_study(ztune, spec_of([[100, 104, 96], [85, 93], [120]]))
    assert (len(repeats(ztune)), report["improvement"]) == (3, None)


def test_a_lucky_leader_loses_to_the_baseline(ztune):
    report = run_study(ztune, spec_of([[100, 99, 100], [80, 103, 104], *FILLERS]))
    assert (len(repeats(ztune)), report["best"]["number"], report["improvement"]) == (4, 0, None)


def test_a_baseline_that_was_slow_only_once_gives_no_gain(ztune):
    report = run_study(ztune, spec_of([[300, 99], [100, 100.5], *FILLERS]))
    assert (len(repeats(ztune)), report["best"]["number"], report["improvement"]) == (2, 0, None)


@pytest.mark.parametrize("values, keys", [
    ([[50], [60], [50]], {}),
    ([[100], [50], [70]], {"parameters": {"x": [1, 2, 3]}}),
    ([["nan"], [50], [70]], {}),
], ids=["the baseline leads", "no defaults", "the baseline failed"])
def test_with_nothing_to_confirm_no_job_runs_again(ztune, values, keys):
    report = run_study(ztune, spec_of(values, **keys))
    assert (repeats(ztune), report["improvement"], report["best"]["value"]) == ([], None, 50)


def test_existing_trials_can_confirm_a_gain_without_repeats(ztune):
    report = run_study(ztune, {
        **spec_of([]), "trials": 12, "sampler": "grid",
        "job": {"local": {"command": RECORD + "echo value: ${{ speed + x * 7 % 5 / 10 }}"}},
        "parameters": {"x": {"type": "int", "low": 1, "high": 6, "default": 1},
                       "speed": {"choices": [50, 100], "default": 100}}})
    assert repeats(ztune) == [] and report["confirmation"]["significant"]
    assert report["improvement"] == pytest.approx(0.5, abs=0.002)


@pytest.mark.parametrize("leader, jobs", [(80, 2), (99, 4)])
def test_identical_repeats_give_the_gain_but_no_interval(ztune, leader, jobs):
    report = run_study(ztune, spec_of([[100] * 3, [leader] * 3, *FILLERS]))
    assert report["improvement"] == pytest.approx(1 - leader / 100)
    assert [report["confirmation"][key] for key in ("deterministic", "significant", "interval")] \
        == [True, None, None]
    assert len(repeats(ztune)) == jobs


def test_the_runner_up_replaces_a_leader_that_fails_a_repeat(ztune):
    report = run_study(ztune, spec_of([[100, 0, 100], [40, "nan"], [60, 0, 60], *FILLERS]))
    assert repeats(ztune) == ["1.1", "2.2", "0.2"]
    assert (report["best"]["number"], report["improvement"]) == (2, pytest.approx(0.4))


def test_a_new_leader_is_compared_with_new_runs_of_the_baseline(ztune):
    ztune.write("spec.yaml", spec_of([[100, 100, 100], [80, 80], [90], [50, 0, 50]]))
    ztune.run("run", "spec.yaml", "--trials", "3")
    ztune.run("run", "spec.yaml")
    assert repeats(ztune) == ["1.1", "0.1", "3.2", "0.2"]
    assert ztune.report()["improvement"] == 0.5


@pytest.mark.parametrize("stopped", [False, True])
def test_an_interrupted_confirmation_claims_nothing_and_can_be_finished(ztune, stopped):
    gate = ("[ ${{ trial.number }}.${{ trial.repeat }} != 0.1 ] || "
            "until [ -e go ]; do sleep 0.02; done; ")
    ztune.write("spec.yaml", spec_of([[100, 100], [50, 50]], gate, timeout=60))
    process = ztune.start("run", "spec.yaml")
    wait_for(lambda: (ztune.folder / "order").exists() and "0.1" in repeats(ztune))
    kill(process)
    if stopped:
        ztune.run("stop")
    assert ztune.report()["improvement"] is None
    assert "ztune resume" in ztune.run("report", "--expect", "improvement > 0", expect=3).stdout
    ztune.write("go", "")
    ztune.run("resume")
    assert (ztune.report()["improvement"], len(repeats(ztune))) == (0.5, 3 if stopped else 2)


def test_confirmation_stays_within_the_budget_and_resumes_when_it_is_raised(ztune):
    spec = spec_of([[100, 100], [50, 50]], "sleep 1; ", budget={"time": "3.9s"})
    report = run_study(ztune, spec)
    assert (report["state"], report["improvement"], repeats(ztune)) == ("finished", None, [])
    assert "budget" in report["stdout"]
    ztune.run("resume")
    assert repeats(ztune) == []
    assert run_study(ztune, {**spec, "budget": {"time": "1m"}})["improvement"] == 0.5


def test_the_search_reserves_part_of_a_large_budget_for_confirmation(ztune):
    spec = spec_of([], trials=1000, sampler="random", budget={"time": "30s"})
    spec["job"]["local"]["command"] = "sleep 0.75; echo value: $X.5"
    report = run_study(ztune, {**spec, "parameters": {
        "x": {"type": "int", "low": 1, "high": 5000, "default": 5000}}})
    assert len(report["trials"]) < 40 and report["improvement"] > 0
