"""Tests `ztune rescore`, and the advice to use it when a regex matches nothing."""

from local_specs import local_spec, run_study

PRINTS = 'echo >> jobs; echo "loss=$X"; echo "speed=$((X * 2))"; [ $X != 3 ]'


def study(regex, command=PRINTS, objective=None, **keys):
    return local_spec(command, **{
        "parameters": {"x": [1, 2, 3, 4]}, "sampler": "grid", "trials": 4,
        "objective": {"regex": regex, "direction": "minimize", **(objective or {})}, **keys})


def rescore(ztune, spec, expect=0):
    ztune.write("spec.yaml", spec)
    return ztune.run("rescore", "spec.yaml", expect=expect)


def values(ztune, *options):
    return [trial["value"] or trial["reason"] for trial in ztune.report(*options)["trials"]]


def jobs_run(ztune):
    return len((ztune.folder / "jobs").read_text())


def test_a_study_that_a_wrong_regex_ended_is_rescored_and_resumes(ztune):
    first = run_study(ztune, study("loss: {number}", max_failures=3), expect=1)
    assert "'loss=1'" in first["stderr"] and "ztune rescore" in first["stderr"]
    corrected = study("loss={number}", max_failures=3, metrics={"s": {"regex": "speed={number}"}})
    ztune.write("spec.yaml", corrected)
    assert "ztune rescore" in ztune.run("run", "spec.yaml", expect=2).stderr

    assert "ztune resume" in rescore(ztune, corrected).stderr
    report = ztune.report()
    assert values(ztune) == [1, 2, "exit_code"] and jobs_run(ztune) == 3
    assert (report["state"], report["trials"][1]["metrics"]) == ("paused", {"s": 4})
    ztune.run("run", "spec.yaml")
    assert values(ztune) == [1, 2, "exit_code", 4] and jobs_run(ztune) == 4


def test_a_rescore_can_be_undone(ztune):
    run_study(ztune, study("loss={number}"))
    before = ztune.report()
    rescore(ztune, study("speed={number}", objective={"direction": "maximize"}))
    assert ztune.report()["best"] == {"number": 3, "value": 8, "params": {"x": 4}}
    rescore(ztune, study("loss={number}"))
    assert ztune.report() == before


def test_a_refusal_changes_nothing(ztune):
    run_study(ztune, study("loss={number}"))
    before = ztune.report()
    assert "'speed=2'" in rescore(ztune, study("speed: {number}"), expect=1).stderr
    assert "job.command" in rescore(ztune, study("speed={number}", "true"), expect=2).stderr
    other_patch = study("speed={number}", patch={"env": {"X": "${{ x + 1 }}"}})
    assert "patch.env.X" in rescore(ztune, other_patch, expect=2).stderr
    (ztune.folder / "outputs/s/trial_3.txt").unlink()
    assert "trial_3.txt is missing" in rescore(ztune, study("speed={number}"), expect=2).stderr
    assert ztune.report() == before


def test_rescore_uses_the_study_of_the_spec_and_not_the_latest_one(ztune):
    run_study(ztune, study("loss={number}"))
    ztune.write("other.yaml", study("speed={number}", name="other"))
    ztune.run("run", "other.yaml")
    rescore(ztune, study("loss={number}", objective={"value": "reading * 10"}))
    assert values(ztune, "--study", "s")[0] == 10 and values(ztune, "--study", "other")[0] == 2


def test_a_log_cut_by_stop_after_is_marked_and_its_partial_last_line_is_ignored(ztune):
    command = "printf 'v=1\\nv=2\\nv=3'; sleep 60"
    run_study(ztune, study("v={number}", command, {"stop_after": 1}, trials=1))
    for _ in range(2):
        assert "cut its job short" in rescore(ztune, study("v={number}", command, trials=1)).stderr
        assert values(ztune) == [2]
    timed = {**study("", command), "objective": {"source": "duration", "direction": "minimize"}}
    assert "whole run time is not known" in rescore(ztune, timed, expect=1).stderr


def test_a_job_that_timed_out_counts_once_stop_after_has_enough(ztune):
    command = "echo v=5; echo v=7; sleep 60"
    keys = {"objective": {"stop_after": 2}, "trials": 1, "timeout": "0.5s"}
    run_study(ztune, study("w={number}", command, **keys), expect=1)
    assert values(ztune) == ["timeout"]
    rescore(ztune, study("v={number}", command, **keys))
    assert values(ztune) == [7]


def test_a_hook_or_the_run_time_can_replace_a_regex(ztune):
    spec = study("loss={number}", trials=2)
    run_study(ztune, spec)
    spec["objective"] = {"exec": ["sed", "-n", "s/speed=//p"], "direction": "minimize"}
    rescore(ztune, spec)
    assert values(ztune) == [2, 4]
    spec["objective"] = {"source": "duration", "direction": "minimize", "value": "x + 0 * reading"}
    rescore(ztune, spec)
    assert values(ztune) == [1, 2]


def test_repeats_are_read_too_and_new_leaders_are_confirmed(ztune):
    keys = {"parameters": {"x": [4, 5, 6, 7, 8]}, "trials": 5, "confirm": 2}
    run_study(ztune, study("loss={number}", **keys))
    rescore(ztune, study("speed={number}", objective={"direction": "maximize"}, **keys))
    report = ztune.report()
    assert report["state"] == "paused" and report["confirmation"] is None
    assert [run["value"] for run in report["trials"][0]["runs"]] == [8, 8, 8]
    ztune.run("resume")
    report = ztune.report()
    assert report["best"]["value"] == 16 and report["confirmation"] is not None
