"""Tests `ztune check` on local jobs, and the warnings that `run` shares with it."""

import pytest

from local_specs import local_spec


def check(ztune, spec, *options, expect=0):
    ztune.write("spec.yaml", spec)
    done = ztune.run("check", "spec.yaml", *options, expect=expect)
    assert not list(ztune.folder.glob("study.db*")) and not (ztune.folder / "outputs").exists()
    return done


def test_check_compares_trial_0_with_the_base_job_and_runs_nothing(ztune):
    done = check(ztune, local_spec(
        ["touch", "ran", "--key", "hidden", "--other", "1", "--lr", "0.1"],
        patch={"command": {"set": {"--lr": "${{ x }}"}}}))
    assert '    - --lr\n  - - "0.1"\n  + - "500"\n' in done.stdout
    assert "hidden" not in done.stdout
    assert "--log" in done.stderr and not (ztune.folder / "ran").exists()


def test_the_objective_and_metrics_are_tried_on_a_log(ztune):
    ztune.write("old.log", "value: 9\r\nvalue: 2\r\nvalue: 4\r\nmemory 70\r\n")
    done = check(ztune, local_spec(
        "true", metrics={"memory": {"regex": "memory {number}", "max": 64}},
        objective={"regex": "value: {number}", "direction": "minimize", "take": "mean", "skip": 1,
                   "value": "reading * x"}), "--log", "old.log")
    assert "reads 1500 in old.log, from 2 readings after 1 skipped" in done.stdout
    assert "memory reads 70" in done.stdout and "above its max of 64" in done.stderr


def test_a_regex_that_misses_fails_with_the_nearest_lines(ztune):
    ztune.write("old.log", "start\nValue = 1\nValue = 2\nvalue of loss 3\nstep 4\nend\n")
    errors = check(ztune, local_spec("true"), "--log", "old.log", expect=2).stderr
    assert "nearest lines are 'value of loss 3', 'Value = 2', 'step 4'" in errors


def test_a_bounded_metric_without_a_reading_is_an_error(ztune):
    ztune.write("old.log", "value: 1\n")
    spec = local_spec("true", metrics={"memory": {"regex": "memory {number}", "max": 64}})
    assert "no trial could be the best" in check(ztune, spec, "--log", "old.log", expect=2).stderr
    del spec["metrics"]["memory"]["max"]
    assert "warning: the metric memory" in check(ztune, spec, "--log", "old.log").stderr


def test_both_hooks_are_tried(ztune):
    ztune.write("old.log", "a\nb\nc\n")
    spec = local_spec(
        "echo old", patch={"exec": ["sed", "s/echo old/echo new/"]},
        objective={"exec": ["sh", "-c", 'wc -l < "$0"'], "direction": "minimize"})
    output = check(ztune, spec, "--log", "old.log").stdout
    assert '+ command: "echo new"' in output and "reads 3 in old.log" in output
    spec["patch"]["exec"] = ["false"]
    assert "patch.exec" in check(ztune, spec, expect=2).stderr


@pytest.mark.parametrize("command, options, cause", [
    (["no-such-program"], [], "no-such-program"),
    ("/usr/bin/python3 missing.py", [], "there is no missing.py"),
    ("true", ["--log", "missing.log"], "missing.log"),
    ("true", ["--log", "."], "directory"),
])
def test_a_missing_program_or_an_unreadable_log_is_an_error(ztune, command, options, cause):
    assert cause in check(ztune, local_spec(command), *options, expect=2).stderr


def test_a_script_may_make_its_program_first(ztune):
    assert "cannot start" not in check(ztune, local_spec("mkdir b; cd b; ./made")).stderr
