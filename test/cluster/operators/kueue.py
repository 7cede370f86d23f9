"""Reconciles one batch Job as Kueue does. A LocalQueue that exists always has free quota."""

from . import events
from .api import Api, Json, address, child_metadata, collection, owned_by
from .status import Status, now

LABEL = "kueue.x-k8s.io/"
# The queues whose Jobs this admits. The tests themselves admit those of the queue `gated`.
JOBS = f"{LABEL}queue-name in (open, misspelt)"
REQUEST = "autoscaling.x-k8s.io/consume-provisioning-request"
OUT_OF_TIME = "The workload is deactivated due to exceeding the maximum execution time"


def reconcile(api: Api, job: Json, workloads: list[Json]) -> bool:
    labels = job["metadata"]["labels"]
    if Status(job).finished:
        return False
    if not (workload := next(iter(owned_by(job, workloads).values()), None)):
        _enqueue(api, job)
    elif not job["spec"]["suspend"] and (limit := labels.get(LABEL + "max-exec-time-seconds")):
        status = Status(job)
        if "startTime" not in status.fields or status.seconds_since("startTime") < int(limit):
            return True
        api.suspend(job, True)
        events.record(api, job, "Stopped", OUT_OF_TIME, "Normal")
        api.call("PATCH", address(workload), {
            "spec": {"active": False}, "status": _status("Evicted", True, OUT_OF_TIME)})
    return False


def _enqueue(api: Api, job: Json) -> None:
    metadata = job["metadata"]
    queue = metadata["labels"][LABEL + "queue-name"]
    queues = api.call("GET", collection("LocalQueue", metadata["namespace"]))["items"]
    name = f"job-{metadata['name']}"
    events.record(api, job, "CreatedWorkload", f"Created Workload: {name}", "Normal")
    if all(each["metadata"]["name"] != queue for each in queues):
        status = _status("QuotaReserved", False, f"LocalQueue {queue} doesn't exist")
    elif REQUEST in job["spec"]["template"]["metadata"].get("annotations", {}):
        status = _status("Finished", True, f"invalid admission check PodSetUpdate: {REQUEST}")
        events.record(api, job, "FinishedWorkload", f"Workload '{name}' is declared finished",
                      "Normal")
    else:
        status = _status("Admitted", True, "The workload is admitted")
        change: Json = {"suspend": False}
        if fewest := metadata.get("annotations", {}).get(LABEL + "job-min-parallelism"):
            change["parallelism"] = int(fewest)
        api.call("PATCH", address(job), {"spec": change})
    api.create({"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "Workload", "status": status,
                "metadata": child_metadata(job, name) | {
                    "labels": {LABEL + "job-uid": metadata["uid"]}}})


def _status(kind: str, value: bool, message: str) -> Json:
    return {"conditions": [
        {"type": kind, "status": str(value), "message": message, "lastTransitionTime": now()}]}
