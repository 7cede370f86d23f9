"""Tests quotas, rotated logs, early stopping and config files."""

import json

import pytest

from manifests import KINDS, pytorch_job, suspended_job
from namespace import Namespace, eventually
from studies import killed_afterwards, log_of, run_study, running, write_spec
from ztune_cli import Ztune

ONE_GPU = {"limits": {"nvidia.com/gpu": 1}}
ANY_BATCH = {"batch": {"type": "int", "low": 1, "high": 999}}
MEAN = {"regex": "tps={number}", "take": "mean", "direction": "maximize"}


def quota(namespace: Namespace, name: str, hard: int) -> None:
    made = namespace.create({"apiVersion": "v1", "kind": "ResourceQuota",
                             "metadata": {"name": "room"}, "spec": {"hard": {name: str(hard)}}})
    eventually(lambda: "used" in namespace.read(made).get("status", {}))


@pytest.mark.parametrize("name, hard", [("requests.nvidia.com/gpu", 2), ("count/jobs.batch", 3)])
@pytest.mark.slow
def test_trials_wait_for_a_quota_and_none_fails(
        ztune: Ztune, namespace: Namespace, name: str, hard: int) -> None:
    namespace.create(
        suspended_job("Job", namespace.template("sleep 2; echo tps=1", resources=ONE_GPU)))
    quota(namespace, name, hard)
    spec = write_spec(ztune, parameters=ANY_BATCH, objective=MEAN, trials=6, parallel=5, retries=0)
    assert "exceeded quota: room" in ztune.run("run", spec).stderr

    report = ztune.report()
    assert [(trial["state"], trial["gpus"]) for trial in report["trials"]] == [("complete", 1)] * 6
    assert report["gpu_hours"] >= 6 / 3600
    assert namespace.leftovers() == []


@pytest.mark.slow
def test_jobs_that_each_get_some_of_their_pods_do_not_wait_for_each_other(
        ztune: Ztune, namespace: Namespace) -> None:
    script = """mkdir -p "/shared/$JOB"; touch "/shared/$JOB/$JOB_COMPLETION_INDEX"
    until [ "$(ls "/shared/$JOB" | wc -l)" = 3 ]; do sleep 0.2; done; echo tps=1"""
    job = suspended_job("Job", namespace.template(script, resources=ONE_GPU))
    job["spec"] |= {"completions": 3, "parallelism": 3, "completionMode": "Indexed"}
    namespace.create(job)
    quota(namespace, "requests.nvidia.com/gpu", 4)
    trials = run_study(ztune, parameters=ANY_BATCH, objective=MEAN, trials=3, parallel=3, retries=0,
                       patch={"env": {"JOB": "${{ trial.name }}", "BATCH": "${{ batch }}"}})

    assert [trial["state"] for trial in trials] == ["complete"] * 3
    assert namespace.leftovers() == []


# The node itself can drop what is in flight at a rotation, and at a container's exit. So the lines
# that carry these logs past 10 MiB are no readings, and the scripts end with a pause.
def printer(form: str) -> str:
    """Returns the shell function `say LABEL FROM COUNT`, which prints numbered 110-byte pieces."""
    return ("say() { awk -v label=$1 -v from=$2 -v count=$3 'BEGIN { "
            f'for (i = from; i < from + count; i++) printf "{form}", label, i, 0 }}\'; }}; ')


@pytest.mark.slow
@pytest.mark.realtime
def test_a_log_is_complete_after_a_rotation_and_a_kill(ztune: Ztune, namespace: Namespace) -> None:
    namespace.create(suspended_job("Job", namespace.template(
        printer(r"%s=%d %0100d\n") + "say tps 0 40000; hold; say tps 40000 25000; "
        "say pad 0 20000; sleep 12; say tps 65000 35000; sleep 2")))
    with killed_afterwards(ztune, "run", write_spec(ztune, objective=MEAN)):
        namespace.await_holding()
        eventually(lambda: any(path.stat().st_size > 4_000_000
                               for path in ztune.folder.glob("outputs/study/*")))
    earlier = len(namespace.requests())
    with running(ztune, "resume"):
        eventually(lambda: any(event["verb"] == "watch" and event["stage"] == "ResponseStarted"
                               for event in namespace.requests()[earlier:]))
        namespace.release()

    [trial] = ztune.report()["trials"]
    numbers = [int(line.split()[0][4:]) for line in log_of(ztune, trial).splitlines()
               if line.startswith("tps=")]
    assert len(numbers) == 100_000
    assert numbers == list(range(100_000))
    assert (trial["value"], trial["message"]) == (49_999.5, None)


@pytest.mark.slow
@pytest.mark.realtime
def test_a_progress_bar_that_a_rotation_cuts_is_counted_once(
        ztune: Ztune, namespace: Namespace) -> None:
    namespace.create(suspended_job("Job", namespace.template(
        printer(r"\r%s=%d %0100d") + "echo; sleep 5; say tps 0 90000; say pad 0 10000; sleep 12; "
        "say tps 90000 1000; echo; sleep 2")))
    [trial] = run_study(ztune, objective=MEAN)
    assert trial["value"] == 45_499.5


def test_stop_after_goes_by_the_pod_that_prints_and_ends_the_job(
        ztune: Ztune, namespace: Namespace) -> None:
    script = 'for i in $(seq 9999); do [ "$RANK" = 0 ] || echo "tps=$i"; sleep 0.1; done'
    namespace.create(pytorch_job(namespace.template(script), workers=1, suspend=True))
    [trial] = run_study(ztune, objective={**MEAN, "skip": 2, "stop_after": 5}, cleanup="never")

    assert (trial["state"], trial["value"]) == ("complete", 5)
    assert trial["pod"].endswith("worker-0")
    assert namespace.leftovers() == []


@pytest.mark.slow
def test_a_hopeless_trial_is_pruned_and_removed(ztune: Ztune, namespace: Namespace) -> None:
    script = """b=$(option --batch-size "$@"); for i in $(seq 27); do
      echo "tps=$((b + i))"; [ "$i$b" != 91 ] || hold; done"""
    namespace.create(suspended_job("Job", namespace.template(script)))
    trials = run_study(
        ztune, objective={"regex": "tps={number}", "direction": "maximize"}, stop_early="asha",
        parameters={"batch": {"type": "int", "low": 1, "high": 999, "default": 700}},
        enqueue=[{"batch": 800}, {"batch": 900}, {"batch": 1}], trials=4)

    assert [trial["state"] for trial in trials] == ["complete"] * 3 + ["pruned"]
    assert "tps=10" in log_of(ztune, trials[3])
    assert namespace.leftovers() == []


@pytest.mark.parametrize("kind", KINDS)
def test_a_config_file_reaches_the_pod_and_goes_with_the_job(
        ztune: Ztune, namespace: Namespace, kind: str) -> None:
    namespace.create(suspended_job(kind, namespace.template('cat "$(option --config "$@")"')))
    ztune.write("ds.json", '{"batch": ${{ batch }}, "home": "$(HOME)"}')
    trials = run_study(
        ztune, objective={"regex": '"batch": {number}', "direction": "minimize"}, trials=2,
        parallel=2,
        patch={"files": {"ds": "ds.json"}, "command": {"set": {"--config": "${{ files.ds }}"}}})

    for trial, batch in zip(trials, (32, 128), strict=True):
        last_line = log_of(ztune, trial).splitlines()[-1]
        assert json.loads(last_line) == {"batch": batch, "home": "$(HOME)"}
    eventually(lambda: namespace.leftovers() == [])
