"""Reconciles one JobSet as the JobSet controller does. Its batch Jobs create the pods."""

import copy

from . import events
from .api import Api, Json, child_metadata, owned_by
from .status import Status

LABEL = "jobset.sigs.k8s.io/"


def reconcile(api: Api, manifest: Json, all_jobs: list[Json]) -> None:
    spec, status = manifest["spec"], Status(manifest)
    jobs = owned_by(manifest, all_jobs)
    active = [job for job in jobs.values()
              if not Status(job).finished and "deletionTimestamp" not in job["metadata"]]
    if status.finished:
        for job in active:
            api.delete(job)
        return
    counts = {each["name"]: _counts(each["name"], jobs) for each in spec["replicatedJobs"]}
    sizes = {each["name"]: each.get("replicas", 1) for each in spec["replicatedJobs"]}
    status.fields["replicatedJobsStatus"] = list(counts.values())
    policy = spec.get("successPolicy", {})
    targets = policy.get("targetReplicatedJobs") or list(counts)
    needed = 1 if policy.get("operator") == "Any" else sum(sizes[name] for name in targets)

    def is_met(need: Json) -> bool:
        count = counts[need["name"]]
        ready = count["ready"] if need["status"] == "Ready" else 0
        return bool(count["succeeded"] + ready >= sizes[need["name"]])

    if any(count["failed"] for count in counts.values()):
        status.set("Failed", "jobset failed due to one or more job failures")
    elif sum(counts[name]["succeeded"] for name in targets) >= needed:
        status.set("Completed", "jobset completed successfully")
    else:
        suspended = spec.get("suspend", False)
        status.follow_suspension(suspended)
        for job in active:
            if job["spec"]["suspend"] != suspended:
                api.suspend(job, suspended)
        for each in spec["replicatedJobs"]:
            for index in range(sizes[each["name"]]):
                job = _job(manifest, each, index)
                if job["metadata"]["name"] not in jobs \
                        and all(map(is_met, each.get("dependsOn", []))):
                    with events.reporting(api, manifest, "JobCreationFailed"):
                        api.create(job)
    status.save(api)


def _counts(name: str, jobs: dict[str, Json]) -> Json:
    own = [job for job in jobs.values()
           if job["metadata"]["labels"][LABEL + "replicatedjob-name"] == name]
    return {"name": name,
            "ready": sum(job["status"].get("ready", 0) >= job["spec"]["parallelism"]
                         for job in own),
            "active": sum(job["status"].get("active", 0) > 0 for job in own),
            "suspended": sum(job["spec"]["suspend"] for job in own),
            "succeeded": sum(Status(job).holds("Complete") for job in own),
            "failed": sum(Status(job).holds("Failed") for job in own)}


def _job(manifest: Json, replicated: Json, index: int) -> Json:
    name = manifest["metadata"]["name"]
    job: Json = copy.deepcopy(replicated["template"])
    spec = job["spec"]
    for labelled in (job, spec["template"]):
        labelled.setdefault("metadata", {}).setdefault("labels", {}).update({
            LABEL + "jobset-name": name, LABEL + "replicatedjob-name": replicated["name"],
            LABEL + "job-index": str(index), LABEL + "restart-attempt": "0"})
    job["metadata"] |= child_metadata(manifest, f"{name}-{replicated['name']}-{index}")
    spec["suspend"] = manifest["spec"].get("suspend", False)
    spec.setdefault("completionMode", "Indexed")
    spec["template"]["spec"].setdefault("restartPolicy", "OnFailure")
    return {"apiVersion": "batch/v1", "kind": "Job", **job}
