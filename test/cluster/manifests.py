"""Base jobs for the tests."""

from pytorch_operator.api import Json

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


def parked(kind: str, template: Json) -> Json:
    """A one-pod job of either kind that is suspended, and so costs a test no time."""
    if kind == "Job":
        return batch_job(template, suspend=True)
    return pytorch_job(template, suspend=True)
