"""Reconciles one MPIJob as the MPI operator does. Its launcher Job decides the outcome."""

from . import children
from .api import Api, Json, child_metadata, owned_by
from .job import Job
from .status import Status


def reconcile(api: Api, manifest: Json, pods: list[Json], jobs: list[Json]) -> None:
    job, status = Job(manifest), Status(manifest)
    workers = owned_by(manifest, pods)
    suspended = job.run_policy.get("suspend", False)
    if suspended or status.finished and job.run_policy.get("cleanPodPolicy", "None") != "None":
        for pod in workers.values():
            if "deletionTimestamp" not in pod["metadata"]:
                api.delete(pod)
    if status.finished:
        return
    status.set("Created", f"{job.title} is created.")
    status.follow_suspension(suspended)
    ready = suspended or _make_workers(api, job, workers)
    launcher = owned_by(manifest, jobs).get(job.pod_name("Launcher", 0))
    if launcher is None:
        if ready or manifest["spec"].get("launcherCreationPolicy") != "WaitForWorkersReady":
            api.create(_launcher(job, suspended))
    elif Status(launcher).holds("Complete"):
        status.set("Succeeded", f"{job.title} successfully completed.")
    elif Status(launcher).holds("Failed"):
        status.set("Failed", "Job has reached the specified backoff limit")
    elif launcher["spec"]["suspend"] != suspended:
        api.suspend(launcher, suspended)
    elif ready and launcher["status"].get("ready"):
        status.set("Running", f"{job.title} is running.", value=not suspended)
    status.save(api)


def _make_workers(api: Api, job: Job, present: dict[str, Json]) -> bool:
    """Creates the workers, and returns whether all of them are running."""
    replica = job.replicas.get("Worker")
    if replica is None:
        return True
    for index in range(replica.count):
        if job.pod_name("Worker", index) not in present:
            api.create(children.pod(job, replica, index))
    phases = [pod["status"]["phase"] for pod in present.values()]
    return phases.count("Running") == replica.count


def _launcher(job: Job, suspended: bool) -> Json:
    pod = children.pod(job, job.leader, 0)
    name = pod["metadata"]["name"]
    template = {"metadata": {key: pod["metadata"][key] for key in ("labels", "annotations")},
                "spec": pod["spec"] | {"hostname": name}}
    limits = {key: value for key, value in job.run_policy.items()
              if key in ("backoffLimit", "activeDeadlineSeconds")}
    return {"apiVersion": "batch/v1", "kind": "Job",
            "metadata": child_metadata(job.manifest, name) | {"labels": {"app": job.name}},
            "spec": {"template": template, "suspend": suspended, **limits}}
