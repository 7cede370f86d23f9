"""Every report says what was measured, how well the gain is confirmed, and what is uncertain."""

import csv
import io
import json
import sqlite3
from contextlib import closing

import pytest

from job_histories import set_run
from local_specs import local_spec, run_study

FORMATS = ["text", "json", "markdown", "html", "junit", "csv", "swf"]
FILLERS = [[value] for value in (131, 175, 152, 199, 120, 160, 143, 188)]
MAXIMIZE = {"regex": "value: {number}", "direction": "maximize"}


def spec_of(values, before="", **keys):
    """Trial n prints `values[n]`: the value of its first run, then those of its repeats."""
    cases = " ".join(f"{number}.{repeat}) echo value: {value};;"
                     for number, row in enumerate(values) for repeat, value in enumerate(row))
    command = before + "case ${{ trial.number }}.${{ trial.repeat }} in " + cases + " esac"
    return local_spec(command, **{"trials": len(values), "confirm": "auto", "seed": 1, **keys})


def text_of(ztune, form):
    """Returns the report's text, without Markdown's backticks."""
    text = ztune.run("report", "--format", form).stdout
    return text.replace("`", "") if form == "markdown" else text


def kinds(caveats):
    return [caveat["kind"] for caveat in caveats]


def assert_in_every_format(ztune, caveats):
    for form in FORMATS:
        text = text_of(ztune, form)
        for caveat in caveats:
            assert caveat["message"] in text, form
            assert form != "text" or text.count(caveat["message"]) == 1


@pytest.mark.parametrize("values, keys, words, caveats, why_null", [
    ([[100, 101], [50, 50.5], *FILLERS], {},
     "That is 50.0% better than the baseline, 101 (trial 0); 90% interval", [], None),
    ([[100, 104, 96, 105, 97], [85, 93, 99, 92, 98], *FILLERS], {},
     "It measured 5.0% better", ["within_noise"], "within the noise"),
    ([[100, 99, 100], [80, 103, 104], *FILLERS], {},
     "the leading trial did not beat it", [], "did not beat the baseline"),
    ([[100, 100], [80, 80]], {}, "set it to ${{ trial.repeat }}", ["seed_not_varied"], None),
    ([[100, 104, 96], [85, 93], [120]], {}, "3 trials are too few", ["unconfirmed"], "too few"),
    ([[100], [50, "nan"]], {}, "Every leading trial failed", ["unconfirmed"],
     "every leading trial failed"),
    ([[100, "nan"], [50, 50]], {}, "No gain is confirmed", ["unconfirmed"], "gave no value"),
    ([[50], [60]], {}, "no trial improved on the defaults", [], "no trial improved"),
    ([[100], [50]], {"confirm": 0}, "set 'confirm: auto'", ["unconfirmed"], None),
    ([[100], [50]], {"parameters": {"x": [1, 2]}}, "no baseline", ["no_baseline"], "a default"),
    ([[7], [7], [7]], {}, "the same value", ["identical_values"], "no trial improved"),
], ids=["real", "noise", "the baseline wins", "deterministic", "few trials", "no leader",
        "the baseline fails", "the baseline leads", "unchecked", "no defaults", "identical"])
def test_each_confirmation_outcome_is_explained(ztune, values, keys, words, caveats, why_null):
    report = run_study(ztune, spec_of(values, **keys))
    assert words in report["stdout"] and kinds(report["caveats"]) == caveats
    assert ("The gain is real" in report["stdout"]) == (not caveats and not why_null)
    assert_in_every_format(ztune, report["caveats"])
    errors = ztune.run("report", "--expect", "improvement > 0", expect=3 if why_null else 0).stderr
    assert not why_null or ("improvement is null, because " in errors and why_null in errors)


def test_a_gain_confirmed_by_existing_trials_says_that_no_job_ran_again(ztune):
    report = run_study(ztune, local_spec(
        "echo value: ${{ speed + x * 7 % 5 / 10 }}", trials=12, sampler="grid", confirm="auto",
        parameters={"x": {"type": "int", "low": 1, "high": 6, "default": 1},
                    "speed": {"choices": [50, 100], "default": 100}}))
    assert report["confirmation"]["settled_by_trials"]
    assert "The gain is real. No job ran again" in report["stdout"]
    assert "run again  " not in report["stdout"]


def test_following_the_advice_for_a_spent_budget_finishes_the_confirmation(ztune):
    spec = spec_of([[100, 100], [50, 50], [70]], budget={"time": "150m"})
    run_study(ztune, {**spec, "trials": 2, "confirm": 0})
    for trial in (0, 1):
        set_run(ztune, trial, submitted=3600 * trial, started=3600 * trial,
                finished=3600 * (trial + 1))
    report = run_study(ztune, spec)
    assert (report["state"], report["improvement"]) == ("finished", None)
    assert "raise the budget and run the spec again with '--trials 2'" in report["stdout"]
    assert "the budget was too small" in ztune.run("best").stderr
    ztune.write("spec.yaml", {**spec, "budget": {"time": "5h"}})
    ztune.run("run", "spec.yaml", "--trials", "2")
    assert ztune.report()["improvement"] == 0.5


@pytest.mark.parametrize("values, keys, words", [
    ([[100], [603.8]], {"objective": MAXIMIZE}, "6.0 times the baseline"),
    ([[100], [0.004]], {}, "99.996% better than the baseline"),
    ([[100], [99.998]], {}, "0.002% better than the baseline"),
    ([[1], [0.123456782], [0.123456781]], {}, "Best: 0.123456781 "),
])
def test_rounding_does_not_make_a_number_misleading(ztune, values, keys, words):
    run_study(ztune, spec_of(values, confirm=0, **keys))
    for form in ("text", "markdown", "html", "junit", "swf"):
        assert words in text_of(ztune, form), form


def test_the_objective_and_the_metrics_are_named_with_their_units(ztune):
    report = run_study(ztune, spec_of(
        [["100 mem 5", "100 mem 9", "102 mem 11"], ["50 mem 7", "51 mem 25", "49 mem 27"]],
        confirm=2, metrics={"memory": {"regex": "mem {number}", "unit": "GiB"}},
        objective={"regex": "value: {number}", "direction": "minimize", "name": "step time",
                   "unit": "ms"}))
    assert report["objective"] == {"name": "step time", "unit": "ms"}
    assert report["metrics"] == {
        "memory": {"unit": "GiB", "best": 26, "baseline": 10, "change": 1.6}}
    assert report["trials"][1]["metrics"] == {"memory": 7}
    assert "trial 1, repeat 2: step time 49 ms  x=" in report["stderr"]
    assert ztune.run("best").stderr.startswith("trial 1: step time 50 ms  x=")
    for form in ("text", "markdown", "html", "junit", "swf"):
        text = text_of(ztune, form)
        assert "Best: 50 ms (trial 1, minimize step time)" in text, form
        assert "26 GiB" in text and "10 GiB" in text and "2.6 times" in text, form
    row = list(csv.DictReader(io.StringIO(text_of(ztune, "csv"))))[1]
    assert [row[key] for key in ("objective", "unit", "metrics.memory", "units.memory",
                                 "confirmed_metrics.memory", "changes.memory")] == [
        "step time", "ms", "7", "GiB", "26", "1.6"]
    assert kinds(report["caveats"]) == ["metric_changed"]
    assert_in_every_format(ztune, report["caveats"])


def test_a_metric_that_moves_away_from_its_bound_gets_no_caveat(ztune):
    report = run_study(ztune, spec_of([["9 mem 8"], ["5 mem 2"]], confirm=0, metrics={
        "memory": {"regex": "mem {number}", "max": 10}}))
    assert kinds(report["caveats"]) == ["unconfirmed"]
    assert "memory: 2 (was 8), 75.0% lower than the baseline" in report["stdout"]


def test_a_caveat_that_many_trials_share_is_reported_once(ztune):
    report = run_study(ztune, local_spec(
        "echo value: $X", trials=14, metrics={"memory": {"regex": "mem {number}"}}))
    for trial in report["trials"]:
        assert kinds(trial["caveats"]) == kinds(trial["runs"][0]["caveats"]) == ["missing_metric"]
    assert "doubtful_trials" in kinds(report["caveats"])
    assert "trials 0, 1, 2, 3, 4, 5, 6, 7, 8 and 5 more: the log has no" in report["stdout"]
    assert_in_every_format(ztune, report["caveats"] + report["trials"][0]["caveats"])


def test_a_value_from_a_log_with_a_gap_is_shown_as_disqualified(ztune):
    run_study(ztune, spec_of([[100], [50], [70]], confirm=0))
    gap = {"kind": "log_gap", "message": "part of the log is gone"}
    with closing(sqlite3.connect(ztune.folder / "study.db")) as database, database:
        database.execute("UPDATE runs SET caveats = ? WHERE trial = 1", [json.dumps([gap])])
    report = ztune.report()
    assert report["best"]["number"] == 2 and "missing part" in report["trials"][1]["disqualified"]
    assert report["trials"][1]["caveats"] == [gap]
    assert kinds(report["caveats"]) == ["unconfirmed", "doubtful_trials"]
    assert "1      disqualified  50" in text_of(ztune, "text")
    assert_in_every_format(ztune, [gap, *report["caveats"]])


@pytest.mark.parametrize("narrowed", [
    {"size": {"choices": [16], "default": 16}},
    {"size": {"choices": [16, 32], "default": 32}},
    {"kind": {"choices": ["b"], "default": "b"}},
    {"rate": {"type": "float", "low": 0.009, "high": 0.011, "log": True, "default": 0.01}},
    {"rate": {"type": "float", "low": 0.01, "high": 0.01, "default": 0.01}},
], ids=["one choice", "two choices", "one text", "a small range", "a single number"])
def test_narrowing_the_space_leaves_the_importances_as_they_were(ztune, narrowed):
    parameters = {
        "rate": {"type": "float", "low": 1e-4, "high": 0.1, "log": True, "default": 0.01},
        "size": {"choices": [16, 32, 64, 128], "default": 32},
        "kind": {"choices": ["a", "b", "c"], "default": "a"}}
    spec = local_spec(
        "echo value: ${{ rate ** 0.2 + size / 500 + (0.1 if kind == 'c' else 0) }}", patch={},
        parameters=parameters, trials=16, sampler="sobol", seed=1)

    def shares(report):
        return {one["parameter"]: one["share"] for one in report["importances"]}

    before = shares(run_study(ztune, spec))
    report = run_study(ztune, {**spec, "parameters": {**parameters, **narrowed}})
    assert before["rate"] > 0.3 and shares(report) == pytest.approx(before, abs=0.1)
    (name, parameter), = narrowed.items()
    changed = parameter["default"] != parameters[name]["default"]
    assert ("defaults_changed" in kinds(report["caveats"])) == changed
