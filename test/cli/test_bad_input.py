"""Invalid input gives exit code 2 and an error that names the cause, and no job runs."""

import pytest

from local_specs import local_spec, refusal, run_study

GOOD = """\
job:
  local:
    command: 'echo "value: $X"'
parameters:
  x: [3]
patch:
  env:
    X: ${{ x }}
objective:
  regex: 'value: {number}'
  direction: minimize
"""


def test_all_spec_errors_are_reported_together_with_their_locations(ztune):
    spec = GOOD.replace("minimize", "down").replace("{{ x }}", "{{ y }}") + "trails: 3\n"
    assert refusal(ztune, spec).splitlines() == [
        "error: spec.yaml:8:5: patch.env.X: unknown name 'y'; did you mean 'x'?",
        "error: spec.yaml:11:14: objective.direction: 'down' is not known; use one of: minimize, "
        "maximize",
        "error: spec.yaml:12:1: unknown key 'trails' in the spec; did you mean 'trials'?"]
    assert [path.name for path in ztune.folder.iterdir()] == ["spec.yaml"]


def test_repeated_keys_and_unused_parameters_come_with_the_other_mistakes(ztune):
    spec = GOOD.replace("[3]", "[3]\n  idle: [1]") + "retries: 1\nretries: 2\nstart_timeout: soon\n"
    lines = refusal(ztune, spec).splitlines()
    assert [line.split(": ")[1] for line in lines] == [
        "spec.yaml:6:3", "spec.yaml:14:1", "spec.yaml:15:16"]
    assert "nothing uses" in lines[0] and "repeated" in lines[1] and "duration" in lines[2]


@pytest.mark.parametrize("encode", [
    lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    lambda text: text.encode("utf-16"),
    lambda text: text.replace("objective", "Objective").replace("minimize", "Minimize").encode(),
    lambda text: f"```yaml\n{text}```\n",
    lambda text: text.replace("  ", "\t"),
    lambda text: text.replace("  direction: minimize", "\tdirection: ｍｉｎｉｍｉｚｅ."),
    lambda text: text.replace("  ", "\u00a0 ").replace("x: ", "x:\u00a0"),
    lambda text: text.replace("  regex", "  <<: {take: max, skip: '0'}\n  regex") + "metrics:\n",
])
def test_a_spec_reads_the_same_however_it_was_saved(ztune, encode):
    assert run_study(ztune, encode(GOOD))["best"]["value"] == 3


def test_an_edit_that_fails_for_one_choice_is_found_before_anything_runs(ztune):
    spec = local_spec('A="--tag ${{ x }}"; python train.py $A',
                      parameters={"x": {"choices": ["a", "b c"], "default": "a"}})
    assert 'with x = "b c"' in refusal(ztune, spec)


def test_a_missing_program_is_refused_and_the_corrected_spec_runs(ztune):
    assert "cannot run ./missing" in refusal(ztune, local_spec(["./missing"]))
    assert len(run_study(ztune, local_spec(["echo", "value: 1"]))["trials"]) == 1


def test_a_missing_workdir_is_named(ztune):
    assert "nowhere is not a folder" in refusal(
        ztune, GOOD.replace("    command", "    workdir: nowhere\n    command"))


@pytest.mark.parametrize("arguments, cause", [
    ([], "a command is missing"),
    (["tune"], "tune"),
    (["run"], "spec is required"),
    (["run", "absent.yaml"], "cannot open absent.yaml"),
    (["run", "."], "Is a directory"),
    (["run", "spec.yaml", "--trials", "0"], "--trials needs a whole number"),
    (["run", "spec.yaml", "--name", "../up"], "cannot name a study"),
    (["run", "spec.yaml", "--fast"], "--fast"),
    (["resume"], "no database at study.db"),
    (["report", "--format", "pdf"], "pdf"),
])
def test_bad_usage_names_its_cause_and_leaves_nothing(ztune, arguments, cause):
    ztune.write("spec.yaml", GOOD)
    assert cause in ztune.run(*arguments, expect=2).stderr
    assert [path.name for path in ztune.folder.iterdir()] == ["spec.yaml"]
