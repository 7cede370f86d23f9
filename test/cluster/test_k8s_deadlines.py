"""Timers on the cluster: the pods' deadline, and the operator's wait for the Master."""

import copy
from datetime import datetime

import pytest

from manifests import batch_job, pytorch_job, suspended_job
from namespace import Namespace, eventually
from operators.api import address
from operators.children import LOOKUPS
from studies import REPORT_BATCH, killed_afterwards, log_of, running, write_spec
from ztune_cli import Ztune

UNTIL_RELEASED = {
    "name": "fetch", "image": "busybox:1.35", "volumeMounts": [
        {"name": "shared", "mountPath": "/shared"}],
    "command": ["sh", "-c", "trap exit TERM; until [ -e /shared/released ]; do sleep 0.2; done"]}


def shorten_deadline(namespace: Namespace, seconds: int) -> int:
    """Shortens the only pod's deadline so that no test waits for it. Returns the old deadline."""
    eventually(lambda: bool(namespace.items("Pod")))
    [pod] = namespace.items("Pod")
    namespace.api.call("PATCH", address(pod), {"spec": {"activeDeadlineSeconds": seconds}})
    return int(pod["spec"]["activeDeadlineSeconds"])


def test_the_timeout_holds_while_no_ztune_runs(ztune: Ztune, namespace: Namespace) -> None:
    namespace.create(suspended_job("PyTorchJob", namespace.template("echo started; hold")))
    with killed_afterwards(ztune, "run", write_spec(ztune, timeout="2s")):
        eventually(lambda: bool(namespace.submitted()))
    namespace.await_holding()
    [pod] = namespace.items("Pod")
    start = pod["status"]["containerStatuses"][0]["state"]["running"]["startedAt"]
    delay = datetime.fromisoformat(start) - datetime.fromisoformat(pod["status"]["startTime"])
    assert shorten_deadline(namespace, delay.seconds + 3) == 92
    eventually(lambda: namespace.read(pod)["status"]["phase"] == "Failed")

    ztune.run("resume", expect=1)
    [trial] = ztune.report()["trials"]
    assert [run["reason"] for run in trial["runs"]] == ["timeout"]
    assert "the cluster stopped it" in trial["message"] and "started" in log_of(ztune, trial)


def create_job_that_waits_to_start(namespace: Namespace) -> None:
    template = namespace.template(REPORT_BATCH)
    template["spec"]["initContainers"] = [UNTIL_RELEASED]
    namespace.create(batch_job(template, suspend=True, activeDeadlineSeconds=20))


@pytest.mark.slow
def test_a_deadline_that_ran_out_before_the_start_is_explained(
        ztune: Ztune, namespace: Namespace) -> None:
    # A ztune that had just reported the wait would suppress this note, so start a new one.
    create_job_that_waits_to_start(namespace)
    with killed_afterwards(ztune, "run", write_spec(ztune, retries=0)):
        eventually(lambda: bool(namespace.submitted()))
    shorten_deadline(namespace, 21)
    eventually(lambda: [pod["status"]["phase"] for pod in namespace.items("Pod")] == ["Failed"])
    namespace.release()
    assert "so it is submitted again" in ztune.run("resume").stderr
    assert len(namespace.submitted()) == 2


@pytest.mark.slow
def test_a_deadline_that_runs_out_before_the_start_uses_no_retry(
        ztune: Ztune, namespace: Namespace) -> None:
    create_job_that_waits_to_start(namespace)
    with running(ztune, "run", write_spec(ztune, retries=0)):
        # Only a deadline that is longer than the job's limit is one that ztune has set.
        assert shorten_deadline(namespace, 21) == 110
        eventually(lambda: len(namespace.submitted()) == 2)
        namespace.release()

    [trial] = ztune.report()["trials"]
    assert (trial["value"], len(trial["runs"])) == (32, 1)
    best = ztune.run("best", "--format", "job").stdout
    assert best.count("activeDeadlineSeconds") == 1 and "activeDeadlineSeconds: 20\n" in best
    assert "suspend" not in best and "ztune/" not in best


def test_a_master_that_starts_after_its_worker_gave_up_uses_no_retry(
        ztune: Ztune, namespace: Namespace) -> None:
    job = pytorch_job(namespace.template(f"barrier; {REPORT_BATCH}"), workers=1, suspend=True)
    job["metadata"]["annotations"] = {LOOKUPS: "2"}
    master = job["spec"]["pytorchReplicaSpecs"]["Master"]
    master["template"] = copy.deepcopy(master["template"])
    master["template"]["spec"]["initContainers"] = [UNTIL_RELEASED]
    namespace.create(job)

    def worker_has_outwaited_the_operator() -> bool:
        return any(
            each["name"] == "ztune-wait" and "running" in each["state"]
            and namespace.log(pod["metadata"]["name"], "ztune-wait").count("for master") > 2
            for pod in namespace.items("Pod")
            for each in pod["status"].get("initContainerStatuses", []))

    with running(ztune, "run", write_spec(ztune, retries=0)):
        eventually(worker_has_outwaited_the_operator)
        namespace.release()
    [trial] = ztune.report()["trials"]
    assert (trial["value"], len(trial["runs"]), len(namespace.submitted())) == (32, 1, 2)
    assert namespace.leftovers() == []
