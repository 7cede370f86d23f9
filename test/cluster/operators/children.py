"""The pod and the service of each replica."""

import copy

from .api import Json
from .environment import injected
from .job import PORT_NAME, Job, ReplicaSpec

LABEL = "training.kubeflow.org/"

# The real one waits for the Master's DNS name. With no DNS, this one only delays the worker.
INIT_CONTAINER = {"name": "init-pytorch", "image": "busybox:1.35", "command": ["true"]}


def pod(job: Job, replica: ReplicaSpec, index: int) -> Json:
    template = copy.deepcopy(replica.template)
    labels = template.get("metadata", {}).get("labels", {}) | _labels(job, replica, index)
    if replica == job.leader and index == 0:
        labels[LABEL + "job-role"] = "master"
    metadata = _metadata(job, replica, index, labels)
    metadata["annotations"] = template.get("metadata", {}).get("annotations", {})

    spec = template["spec"]
    policy = replica.restart_policy
    spec["restartPolicy"] = "Never" if policy == "ExitCode" else policy
    for container in spec["containers"]:
        container.setdefault("env", []).extend(
            {"name": name, "value": value} for name, value in injected(job, replica, index).items())
    if job.has_master and replica.type == "Worker":
        spec.setdefault("initContainers", []).append(INIT_CONTAINER)
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def service(job: Job, replica: ReplicaSpec, index: int) -> Json:
    labels = _labels(job, replica, index)
    return {
        "apiVersion": "v1", "kind": "Service", "metadata": _metadata(job, replica, index, labels),
        "spec": {"clusterIP": "None", "selector": labels,
                 "ports": [{"name": PORT_NAME, "port": replica.port}]}}


def _labels(job: Job, replica: ReplicaSpec, index: int) -> dict[str, str]:
    return {
        LABEL + "operator-name": "pytorchjob-controller",
        LABEL + "job-name": job.name,
        LABEL + "replica-type": replica.type.lower(),
        LABEL + "replica-index": str(index),
    }


def _metadata(job: Job, replica: ReplicaSpec, index: int, labels: dict[str, str]) -> Json:
    owner = {"apiVersion": "kubeflow.org/v1", "kind": "PyTorchJob", "name": job.name,
             "uid": job.manifest["metadata"]["uid"], "controller": True, "blockOwnerDeletion": True}
    return {"name": job.pod_name(replica.type, index),
            "namespace": job.manifest["metadata"]["namespace"],
            "labels": labels, "ownerReferences": [owner]}
