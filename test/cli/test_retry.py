"""`--retry` runs trials again."""

import pytest

from gated import kill
from local_specs import local_spec, run_study
from ztune_cli import wait_for

VALUE = 'echo "value: $X"'
FAILS_AT_FIRST = f"test -e mended || exit 1; {VALUE}"


def outcomes(ztune):
    return [[run["reason"] or run["value"] for run in trial["runs"]]
            for trial in ztune.report()["trials"]]


def grid(*choices):
    return {"parameters": {"x": {"choices": list(choices), "default": choices[0]}},
            "sampler": "grid", "trials": len(choices)}


@pytest.mark.parametrize("command", [["resume"], ["run", "spec.yaml"]])
def test_after_max_failures_a_retry_continues_as_if_nothing_had_failed(ztune, command):
    spec = local_spec(FAILS_AT_FIRST, trials=12, max_failures=3, seed=1,
                      enqueue=[{"x": 100}, {"x": 900}])
    report = run_study(ztune, spec, expect=1)
    assert len(report["trials"]) == 3 and "--retry failed" in report["stderr"]
    ztune.write("mended", "")
    assert "was lost" not in ztune.run(*command, "--retry", "failed").stdout
    ztune.run("report", "--expect", "failed == 0 and baseline.value == 500")
    trials = ztune.report()["trials"]
    assert [len(trial["runs"]) for trial in trials] == [2] * 3 + [1] * 9
    assert len({run["job"] for trial in trials for run in trial["runs"]}) == 15
    calm = run_study(ztune, {**spec, "name": "calm"})["trials"]
    assert [trial["params"] for trial in trials] == [trial["params"] for trial in calm]


def test_only_the_named_trials_run_again_although_max_failures_is_reached(ztune):
    run_study(ztune, local_spec(FAILS_AT_FIRST, **grid(1, 2, 3), max_failures=3), expect=1)
    ztune.run("run", "spec.yaml", "--retry", "1", expect=1)
    ztune.write("spec.yaml", local_spec(FAILS_AT_FIRST, **grid(1, 2, 3), max_failures=1))
    ztune.write("mended", "")
    ztune.run("run", "spec.yaml", "--retry", "0,2")
    assert outcomes(ztune) == [["exit_code", 1], ["exit_code"] * 2, ["exit_code", 3]]


def test_a_retry_resumes_after_a_kill_and_respects_parallel(ztune):
    command = f"test -e mended || exit 1; touch held; until [ -e go ]; do sleep 0.02; done; {VALUE}"
    run_study(ztune, local_spec(command, **grid(1, 2, 3)), expect=1)
    ztune.write("mended", "")
    process = ztune.start("resume", "--retry", "failed")
    wait_for((ztune.folder / "held").exists)
    kill(process)
    assert [len(runs) for runs in outcomes(ztune)] == [2, 1, 1]
    assert ztune.report()["state"] == "paused"
    ztune.write("go", "")
    ztune.run("resume")
    assert outcomes(ztune) == [["exit_code", x] for x in (1, 2, 3)]


@pytest.mark.parametrize("confirm", [2, "auto"])
def test_a_failed_repeat_can_run_again(ztune, confirm):
    command = f"[ ${{{{ trial.repeat }}}}$X != 11 ] || test -e mended || exit 1; {VALUE}"
    spec = local_spec(command, **grid(50, 1, 60, 70), confirm=confirm)
    assert run_study(ztune, spec)["best"]["value"] != 1
    ztune.write("mended", "")
    ztune.run("resume", "--retry", "failed")
    assert ztune.report()["best"]["value"] == 1


@pytest.mark.parametrize("confirm", [2, "auto"])
def test_the_old_repeats_of_a_retried_trial_no_longer_count(ztune, confirm):
    command = f'if [ $X = 1 ] && test -e mended; then echo "value: 90"; else {VALUE}; fi'
    spec = local_spec(command, **grid(50, 1, 20, 70), confirm=confirm)
    assert run_study(ztune, spec)["best"]["value"] == 1
    ztune.write("mended", "")
    ztune.run("resume", "--retry", "1")
    assert ztune.report()["best"]["value"] == 20


def test_a_bad_request_is_refused_and_changes_nothing(ztune):
    run_study(ztune, local_spec(FAILS_AT_FIRST, **grid(1, 2)), expect=1)
    before = ztune.report()
    for text, cause in [("all", "'failed', or trial numbers"), ("0,-1", "not '0,-1'"),
                        (",", "'failed'"), ("0,2", "no trial 2")]:
        assert cause in ztune.run("resume", "--retry", text, expect=2).stderr
    ztune.write("spec.yaml", local_spec(FAILS_AT_FIRST, **grid(1, 3)))
    assert "no longer in the space" in ztune.run(
        "run", "spec.yaml", "--retry", "1", expect=2).stderr
    assert ztune.report() == before
