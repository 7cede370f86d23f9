"""The spec's search settings reach the jobs, and no trial is wasted."""

import json

import pytest

from local_specs import local_spec, refusal, run_study

OPTIMIZERS = {"optimizer": {"choices": ["adam", "sgd"], "default": "adam"},
              "momentum": {"choices": [0.5, 0.8], "when": {"optimizer": ["sgd"]}}}


def xs(report):
    return [trial["params"]["x"] for trial in report["trials"]]


def test_an_exhausted_search_space_ends_the_study(ztune):
    spec = local_spec("echo $A$B >> jobs; echo value: $A", trials=20, parallel=4,
                      parameters={"a": [1, 2, 3], "b": ["x", "y"]},
                      patch={"env": {"A": "${{ a }}", "B": "${{ b }}"}})
    assert "the space is used up" in run_study(ztune, spec)["stdout"]
    assert sorted((ztune.folder / "jobs").read_text().split()) == "1x 1y 2x 2y 3x 3y".split()


def test_the_sampler_learns_from_failures_but_not_from_lost_runs(ztune):
    command = '[ $X -le 200 ] && echo "value: -$X"'
    keys = {"parameters": {"x": {"type": "int", "low": 1, "high": 512}}, "trials": 40, "seed": 3}
    report = run_study(ztune, local_spec(command, **keys))
    assert report["best"]["params"] == {"x": 200} and len(set(xs(report))) == 40
    assert sum(x > 200 for x in xs(report)[20:]) <= 6

    evicting = "case ${{ trial.name }} in *-[2-6]) kill -9 $PPID; sleep 60;; esac; "
    disturbed = run_study(ztune, local_spec(evicting + command, **keys, name="disturbed"))
    assert len(disturbed["trials"][4]["runs"]) == 2 and xs(disturbed) == xs(report)


def test_a_metrics_bound_is_learned(ztune):
    report = run_study(ztune, local_spec(
        'echo "value: -$X"; echo "memory: $((X * 3))"', trials=14, seed=1,
        metrics={"memory": {"regex": "memory: {number}", "max": 2100}}))
    assert 690 <= report["best"]["params"]["x"] <= 700
    assert sum(x > 750 for x in xs(report)[7:]) <= 1


@pytest.mark.parametrize("seed", range(4))
def test_the_sampler_finds_the_boundary_of_a_pass_or_fail_metric(ztune, seed):
    report = run_study(ztune, local_spec(
        'echo "value: $((X + Y))"; echo "passed: $((X > 800))"', trials=25, seed=seed,
        parameters={name: {"type": "int", "low": 1, "high": 1000} for name in "xy"},
        patch={"env": {"X": "${{ x }}", "Y": "${{ y }}"}},
        metrics={"passed": {"regex": "passed: {number}", "min": 1}}))
    assert report["best"]["value"] < 830


def test_a_rule_that_uses_an_absent_parameter_is_skipped(ztune):
    ztune.write("train.py", 'import os, sys; print(os.environ["M"], *sys.argv[1:], "value: 1")')
    report = run_study(ztune, local_spec(
        "", parameters=OPTIMIZERS, trials=9,
        job={"local": {"command": "python3 train.py --m base", "env": {"M": "base"}}},
        patch={"env": {"M": "${{ momentum }}"}, "command": {
            "set": {"--m": "${{ momentum }}",
                    "--or": "${{ momentum if optimizer == 'sgd' else 0 }}"},
            "append": ["${{ optimizer }}", "--also", "${{ momentum }}", "--a", "m=${{ momentum }}",
                       "--b", "${{ '--high' if momentum > 0.6 else null }}"]}}))
    assert report["baseline"]["params"] == {"optimizer": "adam"}
    assert sorted((ztune.folder / trial["log"]).read_text() for trial in report["trials"]) == [
        "0.5 --m 0.5 --or 0.5 sgd --also 0.5 --a m=0.5 --b value: 1\n",
        "0.8 --m 0.8 --or 0.8 sgd --also 0.8 --a m=0.8 --b --high value: 1\n",
        "base --m base --or 0 adam --a --b value: 1\n"]


@pytest.mark.parametrize("keys, cause", [
    ({"constraints": ["x > 1000"]}, "no point was found that satisfies 'x > 1000'"),
    ({"constraints": ["x > 600"]}, "the defaults"),
    ({"parameters": OPTIMIZERS, "patch": {"env": {"O": "${{ optimizer }}"}},
      "objective": {"regex": "{number}", "value": "reading * momentum", "direction": "minimize"}},
     "absent"),
    ({"parameters": OPTIMIZERS, "job": {"local": {"command": "python3 train.py"}},
      "patch": {"command": {"append": ["--betas", "${{ momentum }}", "0.99"]}}}, "may belong"),
    ({"warm_start": [{"db": "old.db"}]}, "warm_start: there is no database at old.db"),
    ({"warm_start": [{"db": "spec.yaml"}]}, "not a database\n"),
    ({"warm_start": [{"db": "old.db"}], "sampler": "grid"}, "learns nothing"),
])
def test_a_search_that_cannot_work_is_refused(ztune, keys, cause):
    assert cause in refusal(ztune, local_spec("echo value: 1", **keys))


def test_a_resumed_study_accepts_new_constraints_and_enqueued_points(ztune):
    spec = local_spec("echo value: $X", trials=3, enqueue=[{"x": 7}])
    assert xs(run_study(ztune, spec))[:2] == [500, 7]
    report = run_study(ztune, {**spec, "trials": 30, "constraints": ["x % 250 == 0"],
                               "enqueue": [{"x": 750}]})
    assert 750 in xs(report)[:4] and {250, 1000} < set(xs(report))
    assert all(x % 250 == 0 for x in xs(report)[3:])
    assert "satisfies the constraints" in report["stdout"]
    assert report["best"]["params"] == {"x": 250}
    assert "trial 1: cannot be the best: it breaks the constraint 'x % 250" in report["stdout"]


def test_enqueued_points_beyond_the_budget_get_a_warning(ztune):
    spec = local_spec("echo value: $X", trials=2, enqueue=[{"x": 7}, {"x": 8}])
    assert "too small for every point of enqueue" in run_study(ztune, spec)["stderr"]


@pytest.mark.parametrize("sampler", ["gp", "tpe"])
def test_a_warm_start_added_later_tries_the_confirmed_winner_once(ztune, sampler):
    flaky = "[ $X != 3 ] || [ ${{ trial.repeat }} = 0 ] && echo value: $X"
    run_study(ztune, local_spec(flaky, name="old", trials=3, confirm=2,
                                enqueue=[{"x": 3}, {"x": 777}]))
    spec = local_spec("echo value: $X", sampler=sampler, trials=5, seed=1,
                      parameters={"x": {"type": "int", "low": 1, "high": 9000, "default": 9000}})
    run_study(ztune, spec)
    assert xs(run_study(ztune, {**spec, "trials": 7, "warm_start": [{"study": "old"}]}))[5] == 500


def test_a_warm_start_begins_at_the_earlier_best_and_needs_its_database_only_once(ztune):
    old = local_spec("echo value: $((-(X - 830) * (X - 830)))", trials=15, name="old",
                     objective={"regex": "value: {number}", "direction": "maximize"})
    ztune.write("old.yaml", old)
    ztune.run("run", "old.yaml", "--db", "old.db")
    before = (ztune.folder / "old.db").read_bytes()
    best = ztune.report("--db", "old.db")["best"]["params"]["x"]

    new = local_spec("echo value: $X", warm_start=[{"db": "old.db"}], seed=1,
                     parameters={"x": {"type": "int", "low": 700, "high": 5000, "default": 3000}})
    assert "did you mean 'old'" in refusal_of(ztune, new, {"db": "old.db", "study": "olt"})
    assert "warm start from the 15 trials" in run_study(ztune, new)["stderr"]
    assert (ztune.folder / "old.db").read_bytes() == before
    (ztune.folder / "old.db").unlink()
    ztune.run("resume", "--trials", "2")
    assert xs(run_study(ztune, {**new, "trials": 3}))[:2] == [3000, best]

    other = json.loads(json.dumps(new).replace('"x"', '"y"').replace("{ x }", "{ y }"))
    assert "none of these parameters" in refusal_of(ztune, {**other, "name": "t"}, {"study": "s"})
    assert "from itself" in refusal_of(ztune, new, {"study": "s"})


def refusal_of(ztune, spec, earlier):
    ztune.write("wrong.yaml", {**spec, "warm_start": [earlier]})
    return ztune.run("run", "wrong.yaml", expect=2).stderr
