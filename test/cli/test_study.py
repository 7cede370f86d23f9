"""Tests local studies from start to finish."""

import re

import pytest

from local_specs import local_spec, run_study

BOWL = 'echo "value: $(( (X - 300) * (X - 300) + 100 ))"'


def grid(command, choices, **keys):
    return local_spec(command, parameters={"x": choices}, sampler="grid", trials=20, **keys)


def test_a_study_reports_its_best_point_and_its_gain(ztune):
    report = run_study(ztune, local_spec(BOWL, trials=25, seed=3))
    trials = report["trials"]
    assert (report["study"], report["state"], report["direction"]) == ("s", "finished", "minimize")
    assert report["baseline"] == {"number": 0, "value": 40100, "params": {"x": 500}}
    assert [t["value"] for t in trials] == [(t["params"]["x"] - 300) ** 2 + 100 for t in trials]
    assert report["best"]["value"] == min(t["value"] for t in trials) < 1000
    assert report["improvement"] == pytest.approx(1 - report["best"]["value"] / 40100)
    assert f"{report['improvement']:.1%} better than the baseline" in report["stdout"]
    assert report["stdout"] == ztune.run("report").stdout
    assert len(re.findall(r"^trial \d+:", report["stderr"], re.M)) == 25
    for trial in trials:
        assert trial["log"] == f"outputs/s/trial_{trial['number']}.txt"
        assert (ztune.folder / trial["log"]).read_text() == f"value: {trial['value']}\n"
        assert trial["submitted"] <= trial["started"] <= trial["finished"]
        assert [run["job"] for run in trial["runs"]] == [trial["job"]]
    assert not (ztune.folder / ".ztune-jobs").exists()


def test_maximizing_reverses_the_ranking_and_the_sign_of_the_gain(ztune):
    spec = grid('echo "value: $X"', {"choices": [-4, -2, -1], "default": -2},
                objective={"regex": "value: {number}", "direction": "MAXIMIZE"})
    report = run_study(ztune, spec)
    assert (report["best"]["value"], report["improvement"]) == (-1, 0.5)


def test_without_all_defaults_there_is_no_baseline(ztune):
    spec = local_spec('echo "value: ${{ y }}"')
    spec["parameters"]["y"] = [1, 2]
    report = run_study(ztune, spec)
    assert report["trials"][0]["params"]["x"] == 500
    assert report["baseline"] is None and report["improvement"] is None


def test_each_kind_of_failure_has_its_reason_and_the_study_goes_on(ztune):
    script = """case $X in
      crash) echo 'value: 1'; echo boom >&2; exit 3;;
      signal) kill -9 $$;;
      gpu) echo 'torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2 GiB'; exit 1;;
      slow) echo 'value: 1'; sleep 60;;
      silent) echo hello;;
      nan) echo 'value: nan';;
      *) echo 'value: 5';;
    esac"""
    choices = ["crash", "signal", "gpu", "slow", "silent", "nan", "fine"]
    report = run_study(ztune, grid(script, choices, timeout="2s"))
    assert [t["reason"] for t in report["trials"]] == [
        "exit_code", "exit_code", "oom", "timeout", "no_match", "not_finite", None]
    assert [t["value"] for t in report["trials"]] == [None] * 6 + [5]
    assert "exit code 3" in report["trials"][0]["message"]
    assert (ztune.folder / "outputs/s/trial_0.txt").read_text() == "value: 1\nboom\n"
    assert (ztune.folder / "outputs/s/trial_3.txt").read_text() == "value: 1\n"
    assert all(t["message"] in report["stdout"] for t in report["trials"][:6])


def test_nan_never_wins(ztune):
    assert run_study(ztune, grid('echo "value: $X"', ["nan", 7, 3]))["best"]["value"] == 3


def test_a_study_with_no_success_exits_with_1_and_has_no_best(ztune):
    report = run_study(ztune, grid('echo "value: $X"', ["nan"]), expect=1)
    assert report["best"] is None and report["trials"][0]["reason"] == "not_finite"


def test_a_study_that_only_fails_stops_early(ztune):
    report = run_study(ztune, local_spec("echo top1: 0.81", trials=50, max_failures=3), expect=1)
    assert len(report["trials"]) == 3 and "max_failures" in report["stderr"]


def test_a_trial_outside_a_metrics_bound_is_never_the_best(ztune):
    script = 'echo "value: $X"; [ $X = 2 ] || echo "mem: $((10 - X))"'
    spec = grid(script, [1, 2, 3, 4], metrics={"mem": {"regex": "mem: {number}", "max": 7}})
    report = run_study(ztune, spec)
    assert [t["metrics"]["mem"] for t in report["trials"]] == [9, None, 7, 6]
    assert report["best"]["params"] == {"x": 3}


def test_the_objective_can_be_an_expression_over_metrics(ztune):
    spec = local_spec("echo a=6 b=4", objective={"value": "a / b", "direction": "minimize"},
                      metrics={"a": {"regex": "a={number}"}, "b": {"regex": "b={number}"}})
    assert run_study(ztune, spec)["best"]["value"] == 1.5


def test_the_objective_can_be_the_jobs_duration(ztune):
    spec = local_spec("sleep 0.3", objective={"source": "duration", "direction": "minimize"})
    assert 0.3 <= run_study(ztune, spec)["best"]["value"] < 60


def test_trials_run_concurrently_up_to_the_parallel_limit(ztune):
    script = """touch on.$X seen.$X
    until [ "$(ls seen.* | wc -l)" -ge 3 ]; do sleep 0.02; done
    sleep 0.2; echo "value: $(ls on.* | wc -l)"; rm on.$X"""
    report = run_study(ztune, local_spec(script, trials=9, parallel=3, timeout=30))
    assert max(t["value"] for t in report["trials"]) == 3


def test_five_equal_values_get_a_warning(ztune):
    assert "same value" in run_study(ztune, local_spec("echo value: 1", trials=5))["stderr"]
    assert "same value" not in ztune.run("run", "spec.yaml", "--name", "t", "--trials", "4").stderr


@pytest.mark.parametrize("cleanup, kept", [("always", 0), ("on_success", 1), ("never", 2)])
def test_cleanup_says_which_jobs_are_kept(ztune, cleanup, kept):
    run_study(ztune, grid('echo "value: 1"; exit $X', [0, 1], cleanup=cleanup))
    assert len(list(ztune.folder.glob(".ztune-jobs/*"))) == kept


def test_a_job_runs_in_its_workdir_with_its_env(ztune):
    ztune.env.update(GONE="1", KEPT="k", NULLED="1")
    ztune.write("specs/work/marker", "here\n")
    script = 'export GONE=2; cat marker; echo "$KEPT $OWN ${GONE-none} ${NULLED-none} value: $X"'
    spec = local_spec(script)
    spec["job"]["local"].update(
        workdir="work", env={"OWN": "${{ study.name }}/${{ trial.number }}", "NULLED": None})
    spec["patch"]["env"]["GONE"] = None
    ztune.write("specs/spec.yaml", spec)
    ztune.run("run", "specs/spec.yaml", "--output", "logs", "--name", "n")
    assert (ztune.folder / "logs/n/trial_0.txt").read_text() == "here\nk n/0 none none value: 500\n"


def test_writing_to_dev_stderr_does_not_empty_the_log(ztune):
    run_study(ztune, local_spec("echo value: 1; echo note > /dev/stderr"))
    assert (ztune.folder / "outputs/s/trial_0.txt").read_text() == "value: 1\nnote\n"


def test_a_point_whose_job_cannot_be_built_fails_only_its_trial(ztune):
    spec = local_spec('echo "value: ${{ 6 / (x - 2) }}"', sampler="grid", trials=3,
                      parameters={"x": {"type": "int", "low": 1, "high": 3}})
    trials = run_study(ztune, spec)["trials"]
    assert [t["reason"] or t["value"] for t in trials] == [-6, "cannot_start", 6]


def test_a_database_holds_many_studies_and_reports_the_last(ztune):
    ztune.write("spec.yaml", local_spec(BOWL))
    for name in ["one", "two"]:
        ztune.run("run", "spec.yaml", "--name", name, "--db", "all.db")
    assert ztune.report("--db", "all.db")["study"] == "two"
    assert ztune.run("report", "--db", "all.db", "--study", "one", "-o", "r.txt").stdout == ""
    assert "Study one" in (ztune.folder / "r.txt").read_text()
    assert "'one'?" in ztune.run("report", "--db", "all.db", "--study", "ome", expect=2).stderr
