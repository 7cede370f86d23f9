"""Each test acts as Kueue: it admits and preempts the jobs that the queue `gated` suspends."""

import time

import pytest

from manifests import mpi_job, renamed, replicated_job, runtime, suspended_job, train_job
from namespace import OURS, Namespace, eventually
from operators.api import Json
from studies import REPORT_BATCH, killed_afterwards, running, write_spec
from ztune_cli import Ztune


def create_in_queue(namespace: Namespace, kind: str, script: str) -> None:
    template = namespace.template(script)
    if kind == "TrainJob":
        namespace.create(runtime(replicated_job("node", renamed(template, "node"), step="trainer")))
        job = train_job()
    else:
        job = mpi_job(template, "v2beta1") if kind == "MPIJob" else suspended_job(kind, template)
    job["metadata"]["labels"] = {"kueue.x-k8s.io/queue-name": "gated"}
    namespace.create(job)


def await_suspended(namespace: Namespace, kind: str, suffix: str) -> Json:
    """Returns the trial's job with this name suffix, once it is waiting in the queue."""
    def found() -> list[Json]:
        return [job for job in namespace.api.items(kind, namespace.name, labels=OURS)
                if job["metadata"]["name"].endswith(suffix)]
    eventually(lambda: bool(found()))
    [job] = found()
    namespace.await_condition(job, "Suspended")
    return job


def until_stopped(exit_code: int) -> str:
    """The first attempt waits. On SIGTERM it prints a number and exits."""
    return f"""
trap 'echo "Elapsed time: 1 seconds"; exit {exit_code}' TERM
case $(hostname) in *-a1-*) ;; *) hold ;; esac
{REPORT_BATCH}"""


def admit_first_attempt(ztune: Ztune, namespace: Namespace, kind: str) -> Json:
    job = await_suspended(namespace, kind, "-0")
    namespace.api.suspend(job, False)
    eventually(lambda: any(namespace.shared.glob("holding.*")))
    eventually(lambda: ztune.report()["trials"][0]["state"] == "running")
    return job


def assert_preempted_once(ztune: Ztune, namespace: Namespace, errors: str) -> None:
    [trial] = ztune.report()["trials"]
    assert [(run["reason"], run["value"]) for run in trial["runs"]] == [("lost", None), (None, 32)]
    assert "will run again (retry 1 of 2): the job was preempted" in errors
    assert namespace.leftovers() == []


def test_time_suspended_is_neither_timeout_nor_duration(ztune: Ztune, namespace: Namespace) -> None:
    create_in_queue(namespace, "PyTorchJob", "sleep 1")
    spec = write_spec(ztune, timeout="8s",
                      objective={"source": "duration", "direction": "minimize"})
    with running(ztune, "run", spec) as errors:
        job = await_suspended(namespace, "PyTorchJob", "-0")
        time.sleep(13)
        assert ztune.report()["trials"][0]["state"] == "queued"
        namespace.api.suspend(job, False)
    [trial] = ztune.report()["trials"]
    assert 1 <= trial["value"] <= 8 and len(trial["runs"]) == 1
    assert "trial 0 is waiting: it is suspended" in errors[0]


@pytest.mark.parametrize("kind, exit_code", [
    ("Job", 0), ("PyTorchJob", 143), ("MPIJob", 1), ("TrainJob", 143)])
def test_a_preemption_is_a_rerun_however_the_program_exits(
        ztune: Ztune, namespace: Namespace, kind: str, exit_code: int) -> None:
    create_in_queue(namespace, kind, until_stopped(exit_code))
    with running(ztune, "run", write_spec(ztune)) as errors:
        namespace.api.suspend(admit_first_attempt(ztune, namespace, kind), True)
        namespace.api.suspend(await_suspended(namespace, kind, "-a1"), False)
    assert_preempted_once(ztune, namespace, errors[0])


def test_a_job_that_was_preempted_and_admitted_again_while_ztune_was_dead_runs_afresh(
        ztune: Ztune, namespace: Namespace) -> None:
    create_in_queue(namespace, "Job", until_stopped(0))
    with killed_afterwards(ztune, "run", write_spec(ztune)):
        job = admit_first_attempt(ztune, namespace, "Job")
    namespace.api.suspend(job, True)
    eventually(lambda: not namespace.names("Pod"))
    namespace.release()
    namespace.api.suspend(job, False)
    namespace.await_condition(job, "Complete")
    with running(ztune, "resume") as errors:
        namespace.api.suspend(await_suspended(namespace, "Job", "-a1"), False)
    assert_preempted_once(ztune, namespace, errors[0])


def test_a_job_that_is_preempted_before_its_pods_start_only_queues_longer(
        ztune: Ztune, namespace: Namespace) -> None:
    template = namespace.template(REPORT_BATCH)
    [main] = template["spec"]["containers"]
    template["spec"] |= {"terminationGracePeriodSeconds": 3, "initContainers": [
        main | {"name": "wait", "command": [
            "sh", "-c", "touch /shared/waiting; until [ -e /shared/released ]; do sleep 1; done"]}]}
    base = suspended_job("Job", template)
    base["metadata"]["labels"] = {"kueue.x-k8s.io/queue-name": "gated"}
    namespace.create(base)
    with running(ztune, "run", write_spec(ztune)):
        job = await_suspended(namespace, "Job", "-0")
        namespace.api.suspend(job, False)
        eventually((namespace.shared / "waiting").exists)
        namespace.api.suspend(job, True)
        eventually(lambda: not namespace.names("Pod"))
        namespace.release()
        namespace.api.suspend(job, False)
    [trial] = ztune.report()["trials"]
    assert (trial["value"], len(trial["runs"])) == (32, 1)
