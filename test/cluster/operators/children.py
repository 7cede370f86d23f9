"""Builds the pod and the service of each replica."""

import copy

from .api import Json, child_metadata
from .environment import injected
from .job import PORT_NAME, Job, ReplicaSpec

LABEL = "training.kubeflow.org/"

# The real init container looks the Master up 100 times, 2 s apart. This one looks more often in the
# same time, and a test can shorten that with this annotation on the job.
LOOKUPS = "test.ztune/master-lookups"
WAIT_FOR_MASTER = ("err=1;for i in $(seq {}); do if nslookup {}; then err=0 && break; fi;"
                   "echo waiting for master; sleep 0.25; done; exit $err")


def pod(job: Job, replica: ReplicaSpec, index: int) -> Json:
    template = copy.deepcopy(replica.template)
    labels = template.get("metadata", {}).get("labels", {}) | _labels(job, replica, index)
    if replica == job.leader and index == 0 and job.kind != "MPIJob":
        labels[LABEL + "job-role"] = "master"
    metadata = _metadata(job, replica, index, labels)
    metadata["annotations"] = template.get("metadata", {}).get("annotations", {})

    spec = template["spec"]
    policy = replica.restart_policy
    spec["restartPolicy"] = "Never" if policy == "ExitCode" else policy
    for container in spec["containers"]:
        container.setdefault("env", []).extend(
            {"name": name, "value": value} for name, value in injected(job, replica, index).items())
    if job.kind == "PyTorchJob" and job.has_master and replica.type == "Worker":
        lookups = job.manifest["metadata"].get("annotations", {}).get(LOOKUPS, 800)
        spec.setdefault("initContainers", []).append({
            "name": "init-pytorch", "image": "busybox:1.35",
            "command": ["sh", "-c", WAIT_FOR_MASTER.format(lookups, job.pod_name("Master", 0))]})
    if job.kind == "MPIJob" and replica.type == "Worker":
        spec["containers"][0].setdefault("command", ["sleep", "365d"])  # there is no sshd
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def service(job: Job, replica: ReplicaSpec, index: int) -> Json:
    labels = _labels(job, replica, index)
    return {
        "apiVersion": "v1", "kind": "Service", "metadata": _metadata(job, replica, index, labels),
        "spec": {"clusterIP": "None", "selector": labels,
                 "ports": [{"name": PORT_NAME, "port": replica.port}]}}


def _labels(job: Job, replica: ReplicaSpec, index: int) -> dict[str, str]:
    labels = {"operator-name": "mpi-operator" if job.is_v2 else f"{job.kind.lower()}-controller",
              "job-name": job.name,
              "job-role" if job.is_v2 else "replica-type": replica.type.lower()}
    if job.kind != "MPIJob" or job.is_v2 and replica.type == "Worker":
        labels["replica-index"] = str(index)
    return {LABEL + key: value for key, value in labels.items()}


def _metadata(job: Job, replica: ReplicaSpec, index: int, labels: dict[str, str]) -> Json:
    return child_metadata(job.manifest, job.pod_name(replica.type, index)) | {"labels": labels}
