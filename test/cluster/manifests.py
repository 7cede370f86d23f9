"""Base jobs for the tests."""

import copy

from operators.api import Json

BASE = "my-training-job"
KINDS = ["PyTorchJob", "Job"]


def pytorch_job(template: Json, *, name: str = BASE, master: bool = True, workers: int = 0,
                restart: str | None = None, **run_policy: object) -> Json:
    counts = {"Master": int(master), "Worker": workers}
    policy = {"restartPolicy": restart} if restart else {}
    spec: Json = {"pytorchReplicaSpecs": {
        kind: {"replicas": count, "template": template, **policy}
        for kind, count in counts.items() if count}}
    if run_policy:
        spec["runPolicy"] = run_policy
    return {"apiVersion": "kubeflow.org/v1", "kind": "PyTorchJob", "metadata": {"name": name},
            "spec": spec}


def batch_job(template: Json, *, restart: str = "Never", **spec: object) -> Json:
    template = {**template, "spec": {**template["spec"], "restartPolicy": restart}}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": BASE},
            "spec": {"template": template, **spec}}


def suspended_job(kind: str, template: Json) -> Json:
    """Returns a suspended one-pod job of either kind, which takes no time to run."""
    if kind == "Job":
        return batch_job(template, suspend=True)
    return pytorch_job(template, suspend=True)


def renamed(template: Json, container: str, **changes: object) -> Json:
    """Returns the template with its container renamed. A change to None removes the field."""
    template = copy.deepcopy(template)
    fields = template["spec"]["containers"][0] | {"name": container} | changes
    template["spec"]["containers"][0] = {
        key: value for key, value in fields.items() if value is not None}
    return template


def tf_job(template: Json, **counts: int) -> Json:
    """Returns a suspended TFJob. `counts` gives the number of replicas of each type."""
    specs = {kind: {"replicas": count, "template": renamed(template, "tensorflow")}
             for kind, count in counts.items()}
    return {"apiVersion": "kubeflow.org/v1", "kind": "TFJob", "metadata": {"name": BASE},
            "spec": {"tfReplicaSpecs": specs, "runPolicy": {"suspend": True}}}


def mpi_job(template: Json, version: str, workers: int = 1) -> Json:
    """Returns a suspended MPIJob whose workers have no command."""
    specs = {"Launcher": {"replicas": 1, "template": renamed(template, "launcher")},
             "Worker": {"replicas": workers, "template": renamed(template, "worker", command=None)}}
    return {"apiVersion": f"kubeflow.org/{version}", "kind": "MPIJob", "metadata": {"name": BASE},
            "spec": {"mpiReplicaSpecs": specs,
                     "runPolicy": {"suspend": True, "cleanPodPolicy": "Running"}}}


def replicated_job(name: str, template: Json, *, pods: int = 1, step: str = "",
                   **fields: object) -> Json:
    """Returns a JobSet's replicated job. `step` is its role in a training runtime."""
    labels = {"trainer.kubeflow.org/trainjob-ancestor-step": step} if step else {}
    return {"name": name, **fields, "template": {
        "metadata": {"labels": labels},
        "spec": {"parallelism": pods, "completions": pods, "template": template}}}


def job_set(*jobs: Json, **spec: object) -> Json:
    """Returns a suspended JobSet."""
    return {"apiVersion": "jobset.x-k8s.io/v1alpha2", "kind": "JobSet", "metadata": {"name": BASE},
            "spec": {"replicatedJobs": list(jobs), "suspend": True, **spec}}


def runtime(*jobs: Json, kind: str = "TrainingRuntime", policy: Json | None = None,
            **spec: object) -> Json:
    return {"apiVersion": "trainer.kubeflow.org/v1alpha1", "kind": kind,
            "metadata": {"name": "stock"},
            "spec": {"mlPolicy": {"numNodes": 1, **(policy or {"torch": {}})},
                     "template": {"spec": {"replicatedJobs": list(jobs), **spec}}}}


def train_job(runtime_kind: str = "TrainingRuntime", **trainer: object) -> Json:
    """Returns a suspended TrainJob."""
    return {"apiVersion": "trainer.kubeflow.org/v1alpha1", "kind": "TrainJob",
            "metadata": {"name": BASE},
            "spec": {"runtimeRef": {"name": "stock", "kind": runtime_kind}, "trainer": trainer,
                     "suspend": True}}
