"""The best trial is chosen from repeat runs, and a gain is claimed only if it exceeds noise."""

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
    return local_spec(command, **{"trials": len(values), "confirm": 3, **keys})


def order(ztune):
    return (ztune.folder / "order").read_text().split()


def test_the_luckiest_trial_loses_to_the_best_on_interleaved_repeats(ztune):
    report = run_study(ztune, spec_of(
        [[100, 99, 100, 101], [70, 95, 96, 97], [82, 79, 80, 81], [200], [90, 90, 91, 92]]))
    assert order(ztune)[5:] == "0.1 1.1 2.1 4.1 1.2 2.2 4.2 0.2 2.3 4.3 0.3 1.3".split()
    assert (report["best"]["number"], report["best"]["value"]) == (2, 80)
    assert report["improvement"] == pytest.approx(0.2)
    low, high = report["confirmation"]["interval"]
    assert report["confirmation"]["significant"] and 0.17 < low < 0.2 < high < 0.23
    assert "20.0% better than the baseline, 100 (trial 0); 90% interval" in report["stdout"]

    trial = report["trials"][2]
    assert (trial["value"], [run["value"] for run in trial["runs"]]) == (82, [82, 79, 80, 81])
    assert (ztune.folder / "outputs/s/trial_2.r3a0.txt").read_text() == "value: 81\n"
    ztune.run("resume")
    assert len(order(ztune)) == 17


@pytest.mark.parametrize("values, keys, words", [
    ([[100, 95, 105, 100], [80, 104, 94, 96]], {}, "within the noise"),
    ([[100, 100], [80, 80]], {"confirm": 1}, "One repeat cannot tell"),
    ([[100, "nan", 1, 1], [80, 80, "nan", 80]], {"parameters": {"x": [1, 2]}},
     "Every leading trial failed or was disqualified when it ran again."),
])
def test_no_gain_is_claimed_that_the_repeats_do_not_show(ztune, values, keys, words):
    report = run_study(ztune, spec_of(values, **keys))
    assert words in report["stdout"]
    assert report["improvement"] is None and not report["confirmation"]["significant"]


def test_a_leader_that_fails_a_repeat_cannot_win(ztune):
    report = run_study(ztune, spec_of([[1, 1, 1, 1], [9, 9, "nan", 9], [5, 5, 5, 5]], objective={
        "regex": "value: {number}", "direction": "maximize"}))
    assert report["best"]["number"] == 2 and report["improvement"] == 4
    assert "cannot be the best: in repeat 2, it failed (not_finite)" in report["stdout"]
    assert "1.3" not in order(ztune) and "2.3" in order(ztune)


def test_a_baseline_that_fails_a_repeat_still_beats_a_worse_point(ztune):
    assert run_study(ztune, spec_of([[1, "nan", 1, 1], [9, 9, 9, 9]]))["best"]["number"] == 0


def test_when_every_leader_fails_its_repeat_the_next_best_trial_wins(ztune):
    report = run_study(ztune, spec_of([[9, 9], [1], [2], [3], [4]]))
    assert order(ztune)[5:] == ["0.1", "1.1", "2.1", "3.1"]
    assert report["best"]["number"] == 4 and report["improvement"] is None


def test_a_baseline_that_narrower_ranges_leave_out_is_still_run_again(ztune):
    values = [[9, 9, 9, 9], [5, 5, 5, 5]]
    run_study(ztune, spec_of(values, confirm=0))
    narrower = {"x": {"type": "int", "low": 1, "high": 2, "default": 1}}
    report = run_study(ztune, spec_of(values, parameters=narrower))
    assert report["improvement"] == pytest.approx(4 / 9)


def test_new_leaders_are_compared_only_on_rounds_that_all_of_them_ran(ztune):
    values = [[100, 100, 100, 200, 200], [90, 90, 90, 180, 180], [80, 0, 0, 160, 160]]
    run_study(ztune, spec_of(values, trials=2, confirm=2))
    report = run_study(ztune, spec_of(values, confirm=2))
    assert [one["values"] for one in report["confirmation"]["finalists"]] == [
        [200, 200], [180, 180], [160, 160]]


@pytest.mark.parametrize("stopped", [False, True])
def test_confirmation_resumes_after_a_kill_or_a_stop(ztune, stopped):
    gate = "[ ${{ trial.repeat }} != 2 ] || until [ -e go ]; do touch held; sleep 0.02; done; "
    ztune.write("spec.yaml", spec_of([[9, 9, 9, 9], [5, 5, 5, 5]], gate))
    process = ztune.start("run", "spec.yaml")
    wait_for((ztune.folder / "held").exists)
    kill(process)
    assert ztune.report()["confirmation"] is ztune.report()["improvement"] is None
    assert "not confirmed yet" in ztune.run("report").stdout
    if stopped:
        ztune.run("stop")
    ztune.write("go", "")
    ztune.run("resume")
    assert len(order(ztune)) == 8 + stopped
    report = ztune.report()
    assert report["confirmation"]["deterministic"] and report["improvement"] == pytest.approx(4 / 9)
