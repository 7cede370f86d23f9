"""Tests which pod's log a trial's value is read from."""

import pytest

from manifests import pytorch_job
from namespace import Namespace
from studies import kubernetes, log_of, run_study
from ztune_cli import Ztune

TFLOPS = {"regex": "tflops={number}", "direction": "maximize"}


def test_the_one_worker_of_eleven_that_prints_is_found_and_recorded(
        ztune: Ztune, namespace: Namespace) -> None:
    script = 'barrier; if hostname | grep -q "worker-10$"; then echo tflops=140; fi'
    namespace.create(pytorch_job(namespace.template(script), workers=11, suspend=True))
    [trial] = run_study(ztune, objective=TFLOPS)

    assert (trial["value"], trial["pod"]) == (140, f"{trial['job']}-worker-10")
    assert trial["runs"][0]["pod"] == trial["pod"]
    assert "tflops=140" in log_of(ztune, trial)
    others = ["master-0", *(f"worker-{index}" for index in range(10))]
    assert {path.name for path in (ztune.folder / "outputs/study").glob("*.txt")} == {
        "trial_0.txt", *(f"trial_0.{trial['job']}-{pod}.txt" for pod in others)}


@pytest.mark.parametrize("logs, workers, pod, rank", [
    ("auto", 2, "master-0", 0),
    ("first", 2, "master-0", 0),
    ("last", 11, "worker-10", 11)])  # By name, worker-9 would be last.
def test_when_every_pod_prints_logs_chooses_one_by_rank(
        ztune: Ztune, namespace: Namespace, logs: str, workers: int, pod: str, rank: int) -> None:
    template = namespace.template('barrier; echo "tflops=$((100 + RANK))"')
    namespace.create(pytorch_job(template, workers=workers, suspend=True))
    [trial] = run_study(ztune, job=kubernetes(logs=logs), objective=TFLOPS)

    assert (trial["value"], trial["pod"]) == (100 + rank, f"{trial['job']}-{pod}")
    assert "tflops=101" in log_of(ztune, trial, "worker-0")


def test_logs_first_does_not_fall_back_to_a_worker(ztune: Ztune, namespace: Namespace) -> None:
    template = namespace.template('barrier; [ "$RANK" = 0 ] || echo tflops=140')
    namespace.create(pytorch_job(template, workers=1, suspend=True))
    [trial] = run_study(ztune, expect=1, job=kubernetes(logs="first"), objective=TFLOPS)

    assert (trial["reason"], trial["value"]) == ("no_match", None)


def test_a_worker_that_prints_after_the_master_has_succeeded_is_still_read(
        ztune: Ztune, namespace: Namespace) -> None:
    template = namespace.template('barrier; [ "$RANK" = 0 ] || { sleep 5; echo tflops=140; }')
    namespace.create(pytorch_job(template, workers=1, suspend=True))
    [trial] = run_study(ztune, objective=TFLOPS)

    assert trial["value"] == 140
