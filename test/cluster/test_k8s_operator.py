"""The stand-in operator and the CRD behave as Kubeflow's do. These tests do not run ztune."""

import time

import pytest

from manifests import BASE, pytorch_job
from namespace import Namespace, eventually
from operators.api import ApiError, Json, address

LABEL = "training.kubeflow.org/"
MASTER = f"{BASE}-master-0"
WORKERS = [f"{BASE}-worker-0", f"{BASE}-worker-1"]
ON_WORKER_0 = 'hostname | grep -q "worker-0$"'


def environment(namespace: Namespace, pod: str) -> dict[str, str]:
    return dict(line.split("=", 1) for line in namespace.log(pod).splitlines() if "=" in line)


def worker_counts(namespace: Namespace, job: Json) -> Json:
    return dict(namespace.read(job).get("status", {}).get("replicaStatuses", {}).get("Worker", {}))


def last_message(namespace: Namespace, job: Json) -> str:
    return str(namespace.read(job)["status"]["conditions"][-1]["message"])


def test_each_replica_gets_a_named_labelled_owned_pod_and_its_rank(namespace: Namespace) -> None:
    template = namespace.template("env; hold", env=[{"name": "RANK", "value": "mine"}])
    template["metadata"] = {"labels": {"team": "vision", LABEL + "job-name": "mine"}}
    job = namespace.create(pytorch_job(template, workers=2))
    namespace.await_holding(3)

    assert namespace.names("Pod") == namespace.names("Service") == [MASTER, *WORKERS]
    master, _, worker = namespace.items("Pod")
    common = {"team": "vision", LABEL + "job-name": BASE,
              LABEL + "operator-name": "pytorchjob-controller"}
    assert master["metadata"]["labels"] == common | {
        LABEL + "replica-type": "master", LABEL + "replica-index": "0",
        LABEL + "job-role": "master"}
    assert worker["metadata"]["labels"] == common | {
        LABEL + "replica-type": "worker", LABEL + "replica-index": "1"}
    assert [each["name"] for each in worker["spec"]["initContainers"]] == ["init-pytorch"]
    for rank, pod in enumerate([MASTER, *WORKERS]):
        assert environment(namespace, pod).items() >= {
            "RANK": str(rank), "WORLD_SIZE": "3", "MASTER_ADDR": MASTER, "MASTER_PORT": "23456",
            "PET_NNODES": "3", "PET_NPROC_PER_NODE": "auto", "PYTHONUNBUFFERED": "1"}.items()

    namespace.api.delete(job)
    eventually(lambda: not namespace.names("Pod") and not namespace.names("Service"))


def test_the_master_alone_decides_success(namespace: Namespace) -> None:
    template = namespace.template('hold; [ "$RANK" = 0 ] || sleep 600')
    job = namespace.create(pytorch_job(template, workers=1))
    namespace.await_holding(2)
    namespace.await_condition(job, "Running")
    namespace.release()
    namespace.await_condition(job, "Succeeded")

    assert namespace.conditions(job) == ["Created=True", "Running=False", "Succeeded=True"]
    eventually(lambda: worker_counts(namespace, job) == {"succeeded": 1})
    assert [pod["status"]["phase"] for pod in namespace.items("Pod")] == ["Succeeded", "Running"]
    assert namespace.read(job)["spec"] == job["spec"]


def test_without_a_master_every_worker_must_succeed(namespace: Namespace) -> None:
    template = namespace.template(f"env; {ON_WORKER_0} || hold")
    job = namespace.create(pytorch_job(template, master=False, workers=2))
    eventually(lambda: worker_counts(namespace, job) == {"succeeded": 1, "active": 1})

    assert namespace.conditions(job) == ["Created=True", "Running=True"]
    assert namespace.items("Pod")[0]["metadata"]["labels"][LABEL + "job-role"] == "master"
    assert "RANK" not in environment(namespace, WORKERS[0])
    namespace.release()
    namespace.await_condition(job, "Succeeded")


def test_an_elastic_job_succeeds_with_any_one_worker(namespace: Namespace) -> None:
    template = namespace.template(f"env; {ON_WORKER_0} || hold")
    manifest = pytorch_job(template, master=False, workers=2)
    manifest["spec"]["elasticPolicy"] = {"minReplicas": 1, "maxReplicas": 3, "maxRestarts": 0}
    namespace.await_condition(namespace.create(manifest), "Succeeded")

    assert environment(namespace, WORKERS[0]).items() >= {
        "PET_NNODES": "1:3", "PET_MAX_RESTARTS": "0", "PET_RDZV_BACKEND": "c10d",
        "PET_RDZV_ENDPOINT": f"{WORKERS[0]}:23456"}.items()


def test_by_default_a_crash_restarts_until_a_backoff_limit_removes_the_pods(
        namespace: Namespace) -> None:
    job = namespace.create(pytorch_job(namespace.template("exit 1")))
    eventually(lambda: any(container["restartCount"] for pod in namespace.items("Pod")
                           for container in pod["status"].get("containerStatuses", [])))
    assert "Failed=True" not in namespace.conditions(job)

    namespace.api.call("PATCH", address(job), {"spec": {"runPolicy": {"backoffLimit": 1}}})
    namespace.await_condition(job, "Failed")
    assert "backoff limit" in last_message(namespace, job)
    eventually(lambda: not namespace.names("Pod"))


def test_with_never_one_failed_worker_fails_the_job_and_pods_stay(namespace: Namespace) -> None:
    template = namespace.template('hold; [ "$RANK" = 0 ] || exit 137; sleep 600')
    job = namespace.create(pytorch_job(template, workers=1, restart="Never"))
    namespace.await_holding(2)
    namespace.release()
    namespace.await_condition(job, "Failed")

    assert namespace.conditions(job) == ["Created=True", "Running=False", "Failed=True"]
    assert [pod["status"]["phase"] for pod in namespace.items("Pod")] == ["Running", "Failed"]


def test_with_exit_code_only_codes_from_128_are_retried(namespace: Namespace) -> None:
    template = namespace.template("mkdir /shared/first-try && exit 137; exit 1")
    job = namespace.create(pytorch_job(template, restart="ExitCode"))
    namespace.await_condition(job, "Failed")

    [pod] = namespace.items("Pod")
    [container] = pod["status"]["containerStatuses"]
    assert (container["state"]["terminated"]["exitCode"], container["restartCount"]) == (1, 0)


@pytest.mark.parametrize("policy, kept", [("Running", [MASTER]), ("All", [])])
def test_clean_pod_policy_removes_pods_at_the_end(
        namespace: Namespace, policy: str, kept: list[str]) -> None:
    template = namespace.template('[ "$RANK" = 0 ] || hold')
    job = namespace.create(pytorch_job(template, workers=1, cleanPodPolicy=policy))
    namespace.await_condition(job, "Succeeded")
    eventually(lambda: WORKERS[0] not in namespace.names("Pod"))
    eventually(lambda: namespace.names("Pod") == kept)


def test_a_deadline_fails_the_job_at_its_next_change_and_a_ttl_then_deletes_it(
        namespace: Namespace) -> None:
    job = namespace.create(pytorch_job(namespace.template("hold"), activeDeadlineSeconds=2))
    time.sleep(3)
    namespace.api.call("PATCH", address(job), {"metadata": {"labels": {"changed": "yes"}}})
    namespace.await_condition(job, "Failed")

    assert "deadline" in last_message(namespace, job)
    namespace.api.call(
        "PATCH", address(job), {"spec": {"runPolicy": {"ttlSecondsAfterFinished": 1}}})
    eventually(lambda: not namespace.names("PyTorchJob"))


def test_suspending_removes_the_pods_and_resuming_makes_new_ones(namespace: Namespace) -> None:
    job = namespace.create(pytorch_job(namespace.template("hold")))
    namespace.await_condition(job, "Running")
    namespace.api.call("PATCH", address(job), {"spec": {"runPolicy": {"suspend": True}}})
    eventually(lambda: not namespace.names("Pod"))
    assert namespace.conditions(job) == ["Created=True", "Running=False", "Suspended=True"]

    namespace.api.call("PATCH", address(job), {"spec": {"runPolicy": {"suspend": False}}})
    namespace.await_condition(job, "Running")
    assert namespace.conditions(job) == ["Created=True", "Suspended=False", "Running=True"]


@pytest.mark.parametrize("path", ["", "runPolicy", "elasticPolicy", "pytorchReplicaSpecs/Worker"])
def test_an_unknown_field_is_refused(namespace: Namespace, path: str) -> None:
    manifest = pytorch_job(namespace.template("true"), workers=1)
    parent = manifest["spec"]
    for key in filter(None, path.split("/")):
        parent = parent.setdefault(key, {})
    parent["misspelt"] = 1
    with pytest.raises(ApiError, match="unknown field.*misspelt"):
        namespace.create(manifest)


@pytest.mark.parametrize("name, container, cause", [
    ("7b-run", "pytorch", "DNS-1035"), (BASE, "main", "container named pytorch")])
def test_a_job_that_the_webhook_would_deny_is_forbidden(
        namespace: Namespace, name: str, container: str, cause: str) -> None:
    with pytest.raises(ApiError, match=f"^403.*{cause}"):
        namespace.create(pytorch_job(namespace.template("true", name=container), name=name))
