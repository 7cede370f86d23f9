"""Tests patch.files, patch.exec and objective.exec."""

import json
import sys

import pytest

from gated import is_alive, kill
from local_specs import local_spec, refusal, run_study
from ztune_cli import Ztune, wait_for

FILES = {"files": {"ds": "conf/ds.json"}, "env": {"CONF": "${{ files.ds }}"}}
SET_X = """import json, sys
given = json.load(sys.stdin)
given["job"]["env"]["X"] = given["params"]["x"] + given["trial"]["number"]
print(json.dumps(given["job"]))
"""


def by_hook(*words):
    return {"exec": list(words), "direction": "minimize"}


def test_each_trial_gets_its_own_file_and_resume_needs_no_template(ztune):
    template = ztune.write(
        "conf/ds.json", '\ufeff{"x": "${{ x }}",\r\n "name": "${{ trial.name }}"}\r\n')
    spec = local_spec('cat "$CONF"; echo "$CONF" >> paths', patch=FILES, trials=2, parallel=2,
                      objective={"regex": '"x": {number}', "direction": "minimize"})
    run_study(ztune, spec)
    template.write_text('{"x": ${{ x + 1 }}}')
    assert "patch.files.ds.json" in ztune.run("run", "spec.yaml", expect=2).stderr
    template.unlink()
    ztune.run("resume", "--trials", "3")
    for trial in ztune.report()["trials"]:
        assert json.loads((ztune.folder / trial["log"]).read_text()) == {
            "x": trial["params"]["x"], "name": trial["job"]}
    paths = set((ztune.folder / "paths").read_text().split())
    assert len(paths) == 3 and all(path.endswith("/ds.json") for path in paths)
    assert not (ztune.folder / ".ztune-jobs").exists()


@pytest.mark.parametrize("text, words", [
    (None, "ds.json"), ('{"x": ${{ y }}}', "unknown name 'y'"), ('{"x": 1}', "nothing uses"),
    ('{"x" ${{ x }}}', "ds.json:1:")])
def test_a_bad_template_is_refused(ztune, text, words):
    if text:
        ztune.write("conf/ds.json", text)
    assert words in refusal(ztune, local_spec("true", patch=FILES))


def test_hooks_run_in_the_specs_folder(ztune):
    ztune.write("deep/set.py", SET_X)
    ztune.write("deep/read", '#!/bin/sh\necho banner; wc -c < "$2"\n').chmod(0o755)
    ztune.write("deep/spec.yaml", local_spec(
        'head -c "$X" /dev/zero', patch={"exec": [sys.executable, "set.py"]},
        objective={**by_hook("./read", "-q"), "value": "2 * reading"}, trials=12, parallel=12))
    ztune.run("run", "deep/spec.yaml")
    for trial in ztune.report()["trials"]:
        assert trial["value"] == 2 * (trial["params"]["x"] + trial["number"])


FAULTS = [("echo why >&2; exit 3", "exit code 3; its stderr: why"),
          ("echo why >&2; echo $$ > hung; exec sleep 600", "hook_timeout; its stderr: why"),
          ("echo why >&2; echo N/A", "its stderr: why"),
          ("yes", "printed more than")]


def assert_nothing_hangs(ztune: Ztune):
    assert not any(is_alive(path.read_text().strip()) for path in ztune.folder.glob("hung"))


@pytest.mark.parametrize("script, words", FAULTS)
def test_a_patch_hook_that_fails_at_once_runs_no_job(ztune, script, words):
    spec = local_spec("touch ran", patch={"exec": ["sh", "-c", script]}, hook_timeout=2)
    assert words in refusal(ztune, spec)
    assert not (ztune.folder / "ran").exists()
    assert_nothing_hangs(ztune)


def test_a_patch_hook_that_fails_later_fails_only_its_trial(ztune):
    ztune.write("set.py",
                SET_X.replace("print", 'assert given["trial"]["number"] != 1, "no"\nprint'))
    trials = run_study(ztune, local_spec(
        'echo "value: $X"', patch={"exec": [sys.executable, "set.py"]}, trials=3))["trials"]
    assert [trial["reason"] for trial in trials] == [None, "cannot_start", None]
    assert "AssertionError: no" in trials[1]["message"]


def test_a_patch_hook_that_breaks_pauses_the_study_and_costs_no_trial(ztune):
    ztune.write("set.py", "import os\nassert not os.path.exists('broken'), 'expired'\n" + SET_X)
    ztune.write("spec.yaml", local_spec(
        '[ ${{ trial.number }} != 1 ] || touch broken; echo "value: $X"',
        patch={"exec": [sys.executable, "set.py"]}, trials=5))
    for command in (["run", "spec.yaml"], ["resume"]):
        assert "AssertionError: expired" in ztune.run(*command, expect=4).stderr
    (ztune.folder / "broken").unlink()
    ztune.run("resume")
    assert [trial["state"] for trial in ztune.report()["trials"]] == ["complete"] * 5


@pytest.mark.parametrize("job, words", [
    ({"command": "true", "args": ["x"]}, "not 'args'"),
    ({"command": ["echo", None]}, "list of words"),
    ({"command": "true", "env": {"X": {}}}, "names to values"),
    ({"command": "true", "env": ["X=1"]}, "names to values")])
def test_a_patch_hook_must_print_a_job(ztune, job, words):
    assert words in refusal(ztune, local_spec("true", patch={"exec": ["echo", json.dumps(job)]}))


def test_a_patch_hook_cannot_drop_the_assigned_gpu(ztune):
    job = {"command": 'echo "value: $CUDA_VISIBLE_DEVICES"', "env": {}}
    spec = local_spec("true", patch={"exec": ["echo", json.dumps(job)]})
    spec["job"]["local"]["gpus"] = [3]
    assert run_study(ztune, spec)["best"]["value"] == 3


def test_a_corrected_objective_hook_reads_the_saved_logs(ztune):
    ztune.write("read.sh", "exit 1")
    spec = local_spec('echo >> ran; echo "size: 2"; echo "$X"', trials=3,
                      objective={**by_hook("sh", "read.sh"), "value": "reading * size"},
                      metrics={"size": {"regex": "size: {number}"}})
    assert run_study(ztune, spec, expect=1)["best"] is None
    ztune.write("read.sh", 'cat "$1"')
    ztune.run("resume")
    for trial in ztune.report()["trials"]:
        assert (trial["value"], trial["reason"]) == (2 * trial["params"]["x"], None)
    assert (ztune.folder / "ran").read_text() == "\n" * 3


@pytest.mark.parametrize("script, words", FAULTS)
def test_an_objective_hook_that_fails_keeps_the_log_and_the_study(ztune, script, words):
    hook = by_hook("sh", "-c", f'grep -q 500 "$0" || exec cat "$0"; {script}')
    first, second = run_study(
        ztune, local_spec('echo "$X"', objective=hook, hook_timeout=2, trials=2))["trials"]
    assert (first["reason"], first["value"]) == ("no_match", None) and words in first["message"]
    assert (ztune.folder / first["log"]).read_text() == "500\n"
    assert second["value"] == second["params"]["x"]
    assert_nothing_hangs(ztune)


def test_a_slow_hook_blocks_no_other_trial_and_a_kill_during_it_loses_nothing(ztune):
    hook = by_hook("sh", "-c",
                   '! grep -qx 500 "$0" || until [ -e go ]; do sleep 0.02; done; cat "$0"')
    ztune.write("spec.yaml", local_spec('echo ${{ trial.number }} >> ran; echo "$X"',
                                        objective=hook, trials=5, parallel=2))
    process = ztune.start("run", "spec.yaml")
    wait_for((ztune.folder / "ran").exists)
    wait_for(lambda: [trial["state"] for trial in ztune.report()["trials"]][1:] == ["complete"] * 4)
    kill(process)
    ztune.write("go", "")
    ztune.run("resume")
    assert ztune.report()["trials"][0]["value"] == 500
    assert sorted((ztune.folder / "ran").read_text().split()) == list("01234")


@pytest.mark.parametrize("keys, words", [
    ({"objective": by_hook("./gone")}, "objective.exec: there is no program"),
    ({"objective": by_hook("./spec.yaml")}, "is not executable"),
    ({"objective": {**by_hook("cat"), "regex": "{number}"}}, "keep one"),
    ({"patch": {"exec": "python3 hook.py"}}, "as a list"),
    ({"patch": {"exec": ["hook", "${{ x }}"]}}, "no templates")])
def test_a_hook_that_cannot_run_is_refused_before_any_trial(ztune, keys, words):
    assert words in refusal(ztune, local_spec("true", **keys))
