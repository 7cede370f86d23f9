"""Tests units, progress bars and steps across the trials of a study."""

import sys

import pytest

from local_specs import run_study


def study_of(lines, **objective):
    """Returns a spec whose trials each print one of the lines, in order."""
    return {"job": {"local": {"command": 'printf "%b\\n" "$LINE"'}},
            "parameters": {"line": {"choices": lines, "default": lines[0]}},
            "patch": {"env": {"LINE": "${{ line }}"}},
            "enqueue": [{"line": line} for line in lines[1:]], "confirm": 0,
            "objective": {"regex": "cost: {number}", "direction": "minimize", **objective}}


def values(report):
    return [trial["reason"] or trial["value"] for trial in report["trials"]]


@pytest.mark.parametrize("first, second, expected", [
    ("950ms", "1.2s", [950, 1200]),
    ("900MB", "1.5GB", [900, 1500]),
    ("45 s", "2 min", [45, 120]),
    ("950", "12k", [950, 12000]),
    ("59s", "1m05s", [59, 65]),
    ("2s/it", "0.25it/s", [2, 4]),
    ("950 W", "1.2 kW", [950, 1200]),
])
def test_every_trial_is_read_in_the_first_unit_of_the_study(ztune, first, second, expected):
    report = run_study(ztune, study_of([f"cost: {first}", f"cost: {second}"]))
    assert values(report) == expected and report["best"]["number"] == 0


def test_the_unit_survives_a_restart_and_rescore_changes_it(ztune):
    lines = ["cost: 950 ms", "cost: 1.2 s"]
    ztune.write("spec.yaml", study_of(lines))
    ztune.run("run", "spec.yaml", "--trials", "1")
    ztune.write("spec.yaml", study_of(lines, name="latency"))
    ztune.run("run", "spec.yaml", "--trials", "2")
    assert values(ztune.report()) == [950, 1200]
    ztune.write("spec.yaml", study_of(lines, unit="s"))
    assert "objective.unit" in ztune.run("run", "spec.yaml", expect=2).stderr
    ztune.run("rescore", "spec.yaml")
    assert values(ztune.report()) == [0.95, 1.2]


@pytest.mark.parametrize("first, second", [("ms", "GB"), ("samples/s", "tokens/s"), ("g", "kg")])
def test_a_reading_that_cannot_be_converted_fails_its_trial(ztune, first, second):
    report = run_study(ztune, study_of([f"cost: 950 {first}", f"cost: 3 {second}"]))
    assert values(report) == [950, "no_match"]
    assert f"in {second} cannot be converted to {first}" in report["trials"][1]["message"]


@pytest.mark.parametrize("first, second, words", [
    ("12 USD", "11 EUR", "in 'USD' and in 'EUR'"),
    ("93%", "0.95", "a percentage in one log"),
])
def test_unknown_units_that_differ_get_a_caveat_in_a_later_process(ztune, first, second, words):
    ztune.write("spec.yaml", study_of([f"cost: {first}", f"cost: {second}"]))
    ztune.run("run", "spec.yaml", "--trials", "1")
    ztune.run("run", "spec.yaml", "--trials", "2")
    none, [caveat] = (trial["caveats"] for trial in ztune.report()["trials"])
    assert none == [] and caveat["kind"] == "ambiguous_number" and words in caveat["message"]


def test_check_shows_the_unit_of_a_metric(ztune):
    spec = study_of(["cost: 1", "cost: 2"])
    spec["metrics"] = {"memory": {"regex": "memory: {number}", "unit": "GB"}}
    ztune.write("spec.yaml", spec)
    ztune.write("job.log", "cost: 1 memory: 900 MB\n")
    assert "memory reads 0.9 GB" in ztune.run("check", "spec.yaml", "--log", "job.log").stdout


def test_a_metric_is_converted_before_its_bound_is_checked(ztune):
    spec = study_of(["cost: 2 memory: 900 MB", "cost: 1 memory: 1.5 GB"])
    spec["metrics"] = {"memory": {"regex": "memory: {number}", "unit": "GB", "max": 1}}
    report = run_study(ztune, spec)
    assert [trial["metrics"]["memory"] for trial in report["trials"]] == [0.9, 1.5]
    assert report["best"]["number"] == 0


def test_a_hook_may_print_a_unit_that_the_spec_converts(ztune):
    spec = study_of(["950 ms", "tensor(1.2)"])
    spec["objective"] = {"exec": ["cat"], "unit": "s", "direction": "minimize"}
    assert values(run_study(ztune, spec)) == [0.95, 1.2]


def test_a_trial_that_leads_at_every_epoch_is_not_pruned_for_its_redraws(ztune):
    ztune.write("train.sh", """for epoch in 1 2 3 4 5 6 7 8; do
  for draw in $(seq $((256 / $1))); do printf '\\rloss=%s ' $((9000 / epoch + $1)); done
  echo; sleep 0.03
done""")
    sizes = [128, 96, 80, 64, 56, 48, 8]
    report = run_study(ztune, {
        "job": {"local": {"command": "sh train.sh ${{ batch }}"}},
        "parameters": {"batch": {"choices": sizes, "default": 128}},
        "enqueue": [{"batch": size} for size in sizes[1:]], "confirm": 0, "stop_early": "median",
        "objective": {"regex": "loss={number}", "direction": "minimize"}})
    assert values(report) == [1125 + size for size in sizes]


@pytest.mark.parametrize("batch", ["32", "64"])
def test_the_draft_for_a_progress_bar_reads_both_of_its_units(ztune, batch):
    ztune.write("train.py", """import sys
rate = {8: 4, 16: 2.5, 32: 1.5, 64: 0.8, 128: 0.5, 256: 0.2}[int(sys.argv[2])]
speed = f"{rate:5.2f}it/s" if rate >= 1 else f"{1 / rate:5.2f}s/it"
for i in range(1, 10):
    print(f"\\r{i * 11:3}%|####  | {i}/9 [00:01<00:08, {speed}]", end="")
""")
    speed = {"32": "1.50it/s", "64": "1.25s/it"}[batch]
    ztune.write("base.log", f"\r 11%|#  | 1/9 [00:01<00:08,  {speed}]" * 9)
    draft = ztune.run("init", "--log", "base.log", "--", sys.executable, "train.py",
                      "--batch-size", batch).stdout
    report = run_study(ztune, draft + "confirm: 0\n")
    assert all(trial["state"] == "complete" for trial in report["trials"])
    assert report["best"]["params"] == {"batch_size": 128} and report["best"]["value"] == 64


def test_a_unit_that_converts_nothing_needs_no_rescore(ztune):
    lines = ["cost: 950 ms", "cost: 1.2 s"]
    ztune.write("spec.yaml", study_of(lines))
    ztune.run("run", "spec.yaml", "--trials", "1")
    ztune.write("spec.yaml", study_of(lines, unit="ms"))
    ztune.run("run", "spec.yaml", "--trials", "2")
    assert values(ztune.report()) == [950, 1200]
