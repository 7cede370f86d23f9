"""Tests the isolation of fields that say where the service writes a job's outputs."""

import json

from backend_setup import on
from backends import VALUE, grid
from cloud_backends import CLOUD
from cloud_bases import STORE
from fake_sagemaker import ACCOUNT, REGION
from local_specs import local_spec, refusal

GROUP = f"arn:aws:sagemaker:{REGION}:{ACCOUNT}:model-package-group/production"


def with_outputs(backend):
    """Returns a request and its output locations, with `@` marking where a run's tag goes."""
    request = backend.request(VALUE)
    if backend.kind == "vertex":
        return request, ["gs://dummy/out-@"]
    if backend.kind == "azureml":
        request["properties"]["outputs"] = {
            "model": {"jobOutputType": "mlflow_model", "uri": f"{STORE}/model/",
                      "assetName": "production", "assetVersion": "7"},
            "weights": {"jobOutputType": "uri_file", "uri": f"{STORE}/v1.0/w.pt"},
            "root": {"jobOutputType": "uri_folder", "uri": STORE},
            "own": {"jobOutputType": "uri_folder", "uri": STORE + "/${{name}}"}}
        return request, [f"{STORE}/model-@/", f"{STORE}/v1.0/w-@.pt", f"{STORE}/@"]
    request.update(
        CheckpointConfig={"S3Uri": "s3://dummy/checkpoints"},
        TensorBoardOutputConfig={"S3OutputPath": "s3://boards/"},
        DebugHookConfig={"S3OutputPath": "s3://dummy/debug"},
        ExperimentConfig={"ExperimentName": "vision", "RunName": "production"},
        ModelPackageConfig={"ModelPackageGroupArn": GROUP})
    return request, ["s3://dummy/checkpoints-@", "s3://boards/@/", "s3://dummy/debug-@"]


@on(*CLOUD)
def test_each_run_writes_beside_the_base_jobs_outputs_and_registers_nothing(backend):
    request, places = with_outputs(backend)
    backend.ztune.write("job.json", request)
    backend.write_spec(backend.settings(file="job.json"), **grid(1, 2))
    assert places[0].split("@")[0] + "ztune-" in backend.ztune.run("check", "spec.yaml").stdout
    backend.run()
    for trial in backend.trials():
        own = [place.replace("@", f"ztune-{trial['job']}") for place in places]
        sent = json.dumps(backend.named(trial["job"]).request)
        assert trial["runs"][0]["outputs"] == own
        assert all(f'"{place}"' in sent for place in own) and "production" not in sent
    best = backend.ztune.run("best").stdout
    assert f'"{places[0].replace("-@", "")}"' in best and "ztune-" not in best


@on("sagemaker")
def test_shared_keeps_a_field_and_a_writable_file_system_is_isolated(backend):
    request, _ = with_outputs(backend)
    request["AlgorithmSpecification"]["ContainerArguments"] += [
        "sh", "--output_dir", "/opt/ml/input/data/fsx/run"]
    request["AlgorithmSpecification"]["ContainerArguments"][0] = 'sh train.sh "$@"'
    (backend.work / "train.sh").write_text(VALUE)
    request["InputDataConfig"] = [{"ChannelName": "fsx", "DataSource": {"FileSystemDataSource": {
        "FileSystemId": "fs-0123456789", "FileSystemAccessMode": "rw",
        "FileSystemType": "FSxLustre", "DirectoryPath": "/fsx"}}}]
    [trial] = backend.study(backend.settings(name=backend.base(request)),
                            shared=["CheckpointConfig"])
    assert backend.created()[0].request["CheckpointConfig"] == request["CheckpointConfig"]
    assert f"/opt/ml/input/data/fsx/run-ztune-{trial['job']}" in trial["runs"][0]["outputs"]


@on("azureml", "sagemaker")
def test_a_field_that_cannot_be_separated_is_refused_with_the_line_to_add(backend):
    request = backend.request(VALUE)
    if backend.kind == "azureml":
        name, request["properties"]["inputs"] = "inputs.state", {"state": {
            "jobInputType": "uri_folder", "mode": "ReadWriteMount", "uri": f"{STORE}/state"}}
    else:
        name, request["ModelPackageConfig"] = "ModelPackageConfig", {
            "ModelPackageGroupArn": GROUP, "SourceModelPackageArn": GROUP.replace("-group", "")}
    backend.ztune.write("job.json", request)
    spec = local_spec("", job=backend.settings(file="job.json"))
    assert f"shared: [{name}]" in refusal(backend.ztune, spec) and backend.created() == []
    backend.study(backend.settings(file="job.json"), shared=[name])
    assert backend.outcomes() == [[500]]
