"""Reconciles one TrainJob as Kubeflow Trainer does, creating a JobSet from its runtime."""

from typing import Any

from . import events
from .api import Api, Json, address, child_metadata, owned_by
from .status import Status, now

STEP = "trainer.kubeflow.org/trainjob-ancestor-step"
NODE = "node"
# Trainer adds the recipe and its config only to exactly this command.
TORCHTUNE = ["tune", "run"]


def reconcile(api: Api, manifest: Json, job_sets: list[Json]) -> bool:
    status = Status(manifest)
    if status.finished:
        return False
    suspended = manifest["spec"].get("suspend", False)
    status.follow_suspension(suspended)
    job_set = owned_by(manifest, job_sets).get(manifest["metadata"]["name"])
    deadline = None if suspended else manifest["spec"].get("activeDeadlineSeconds")
    if deadline is None:
        status.fields.pop("startTime", None)
    else:
        status.fields.setdefault("startTime", now())
    if job_set is None:
        with events.reporting(api, manifest, "TrainJobResourcesCreationFailed",
                              "TrainJob resources reconciliation failed: "):
            api.create({"apiVersion": "jobset.x-k8s.io/v1alpha2", "kind": "JobSet",
                        "metadata": child_metadata(manifest, manifest["metadata"]["name"]),
                        "spec": _job_set_spec(api, manifest) | {"suspend": suspended}})
    elif deadline is not None and status.seconds_since("startTime") >= deadline:
        status.set("Failed", "TrainJob exceeded its active deadline")
        status.fields["conditions"][-1]["reason"] = "DeadlineExceeded"
        api.delete(job_set)
    else:
        if job_set["spec"]["suspend"] != suspended:
            api.suspend(job_set, suspended)
        theirs = Status(job_set)
        status.fields["jobsStatus"] = theirs.fields.get("replicatedJobsStatus", [])
        for condition, own in (("Completed", "Complete"), ("Failed", "Failed")):
            if theirs.holds(condition):
                status.set(own, f"jobset {condition.lower()}")
    status.save(api)
    return deadline is not None


def _merged(base: Any, patch: Any) -> Any:
    """Merges maps by key, and lists of named items by name."""
    if isinstance(base, dict):
        return base | {key: _merged(base.get(key), value) for key, value in patch.items()}
    if isinstance(base, list) and all(isinstance(item, dict) and "name" in item for item in base):
        by_name = [{item["name"]: item for item in items} for items in (base, patch)]
        return list(_merged(*by_name).values())
    return patch


def _job_set_spec(api: Api, manifest: Json) -> Json:
    reference, trainer = manifest["spec"]["runtimeRef"], manifest["spec"].get("trainer", {})
    local = reference["kind"] == "TrainingRuntime"
    runtime = api.call("GET", address({"kind": reference["kind"], "metadata": {
        "name": reference["name"],
        "namespace": manifest["metadata"]["namespace"] if local else None}}))["spec"]
    spec: Json = runtime["template"]["spec"]
    for patch in manifest["spec"].get("runtimePatches", []):
        template = patch.get("trainingRuntimeSpec", {}).get("template", {})
        spec = _merged(spec, template.get("spec", {}))
    policy = runtime.get("mlPolicy", {})
    nodes = trainer.get("numNodes", policy.get("numNodes", 1))
    if policy.get("mpi", {}).get("runLauncherAsNode"):
        nodes = max(nodes - 1, 1)
    for each in spec["replicatedJobs"]:
        job = each["template"]
        if each["name"] == NODE:
            job["spec"] |= {"parallelism": nodes, "completions": nodes}
        if job.get("metadata", {}).get("labels", {}).get(STEP) == "trainer":
            [main] = [container for container in job["spec"]["template"]["spec"]["containers"]
                      if container["name"] == NODE]
            _set_up(main, trainer, nodes if "torch" in policy else None)
    return spec


def _set_up(container: Json, trainer: Json, torch_nodes: int | None) -> None:
    container |= {key: trainer[key] for key in ("image", "command", "args") if key in trainer}
    if container.get("command") == TORCHTUNE:
        container["command"] = [*TORCHTUNE, "full_finetune_single_device", "--config", "llama"]
    if "resourcesPerNode" in trainer:
        container["resources"] = trainer["resourcesPerNode"]
    container["env"] = _merged(container.get("env", []), trainer.get("env", []))
    if torch_nodes is not None:
        index = "metadata.annotations['batch.kubernetes.io/job-completion-index']"
        container["env"] += [
            {"name": "PET_NNODES", "value": str(torch_nodes)},
            {"name": "PET_NODE_RANK", "valueFrom": {"fieldRef": {"fieldPath": index}}}]
