"""Base jobs that use many fields, and the form in which each provider's CLI prints them."""

import json
from collections.abc import Callable
from datetime import datetime, timedelta, timezone
from typing import Any

import yaml

from cloud_backends import BASE, CloudBackend
from fake_azureml import GROUP, W

TRAINER = 'echo "$KEPT $*"; echo "value: $X"\n'
COMMAND = "sh train.sh --lr 0.01 --epochs 3"
STORE = "azureml://datastores/workspaceblobstore/paths"


def full_request(backend: CloudBackend) -> dict[str, Any]:
    """Returns a request whose job prints "kept --lr 0.01 --epochs 3" and a value."""
    (backend.work / "train.sh").write_text(TRAINER)
    request = backend.request(COMMAND)
    if backend.kind == "vertex":
        spec = request["jobSpec"]
        spec["workerPoolSpecs"][0]["containerSpec"].update(
            command=COMMAND.split()[:2], args=COMMAND.split()[2:])
        spec["workerPoolSpecs"].append({})
        spec["serviceAccount"] = "trainer@dummy-project.iam.gserviceaccount.com"
        spec["experimentRun"] = "projects/1/locations/r/metadataStores/default/contexts/old-run"
    elif backend.kind == "azureml":
        request["properties"].update(
            command=COMMAND.replace("3", "${{inputs.epochs}}") + " && : ${{outputs.model}}",
            experimentName="vision", codeId=f"{W}/codes/train/versions/1",
            inputs={"epochs": {"jobInputType": "literal", "value": "3"},
                    "data": {"jobInputType": "uri_folder", "mode": "ReadOnlyMount",
                             "uri": f"{STORE}/data"}},
            outputs={"model": {"jobOutputType": "uri_folder", "mode": "ReadWriteMount",
                               "uri": f"{STORE}/model"}})
    else:
        request["AlgorithmSpecification"].update(
            ContainerEntrypoint=COMMAND.split()[:2], ContainerArguments=COMMAND.split()[2:])
        request["HyperParameters"] = {"lr": "0.01", "epochs": "3"}
        request["CheckpointConfig"] = {"S3Uri": "s3://dummy/checkpoints"}
    return request


def snake_case(job: Any) -> dict[str, Any]:
    """Converts keys to snake case, as `az ml job show` prints them."""
    given = job["properties"]

    def data(item: Any, kind: str) -> Any:
        mode = "rw_mount" if item.get("mode") == "ReadWriteMount" else "ro_mount"
        return item.get("value") or {"mode": mode, "path": item["uri"], "type": item[kind]}

    return {
        "code": f"azureml:{given['codeId']}", "command": given["command"], "compute": "azureml:gpu",
        "creation_context": {"created_at": job["systemData"]["createdAt"],
                             "created_by": "Dummy User", "created_by_type": "User"},
        "display_name": BASE, "environment": "azureml:train:3",
        "environment_variables": given["environmentVariables"],
        "experiment_name": given["experimentName"], "id": f"azureml:{job['id']}",
        "inputs": {name: data(one, "jobInputType") for name, one in given["inputs"].items()},
        "limits": {"timeout": 3600}, "name": BASE,
        "outputs": {name: data(one, "jobOutputType") for name, one in given["outputs"].items()},
        "parameters": {}, "properties": given["properties"], "resourceGroup": GROUP,
        "resources": {"instance_count": 1, "properties": {}, "shm_size": "2g"},
        "services": {name: {"endpoint": one["endpoint"], "job_service_type": name}
                     for name, one in given["services"].items()},
        "status": given["status"], "tags": given["tags"], "type": "command"}


def iso_times(value: Any, key: str = "") -> Any:
    """Converts times to ISO 8601, as `aws sagemaker describe-training-job` prints them."""
    if isinstance(value, dict):
        return {name: iso_times(one, name) for name, one in value.items()}
    if isinstance(value, list):
        return [iso_times(one) for one in value]
    if key.endswith("Time"):
        return datetime.fromtimestamp(value, timezone(timedelta(hours=9))).isoformat()
    return value


PRINTERS: dict[str, Callable[[Any], str]] = {
    "rest.json": lambda job: json.dumps(job, indent=2),
    "gcloud.yaml": lambda job: str(yaml.safe_dump(job)),
    "az.json": lambda job: json.dumps(snake_case(job), indent=2),
    "az.yaml": lambda job: str(yaml.safe_dump(snake_case(job))),
    "aws.json": lambda job: json.dumps(iso_times(job), indent=4)}

FILES = [("vertex", "rest.json"), ("vertex", "gcloud.yaml"), ("azureml", "rest.json"),
         ("azureml", "az.json"), ("azureml", "az.yaml"), ("sagemaker", "aws.json")]


def print_base(backend: CloudBackend, file: str) -> None:
    """Saves a finished job's description to a file, and removes the job from the service."""
    job = backend.fleet.jobs.pop(backend.base(full_request(backend)))
    backend.ztune.write(file, PRINTERS[file](backend.cloud.show(job)))
