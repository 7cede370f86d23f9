"""Tests how a base job is cloned into a trial's job."""

import json

import pytest

from backend_setup import on
from backends import VALUE, grid
from cloud_backends import BASE, CLOUD
from cloud_bases import FILES, STORE, full_request, print_base
from fake_azureml import W, seconds
from local_specs import local_spec, refusal

PATCH = {"env": {"X": "${{ x }}"}, "command": {"set": {"--lr": "${{ x }}"}}}


def check_vertex(bodies):
    for body in bodies:
        spec = body["jobSpec"]
        assert set(body) == {"displayName", "labels", "jobSpec"} and "experimentRun" not in spec
        assert spec["serviceAccount"].startswith("trainer@") and spec["workerPoolSpecs"][1] == {}
    return "gs://dummy/", "out", [
        body["jobSpec"]["baseOutputDirectory"]["outputUriPrefix"] for body in bodies]


def check_azureml(bodies):
    for body in bodies:
        job = body["properties"]
        assert set(body) == {"properties"} and not {"status", "parameters"} & set(job)
        assert list(job["outputs"]) == ["model"] and not job.get("services")
        assert not [key for key in job.get("properties") or {} if "ztune" not in key]
        assert (job["computeId"], job["environmentId"], job["codeId"], job["experimentName"]) == (
            f"{W}/computes/gpu", f"{W}/environments/train/versions/3",
            f"{W}/codes/train/versions/1", "vision")
        assert job["inputs"]["data"] == {
            "jobInputType": "uri_folder", "mode": "ReadOnlyMount", "uri": f"{STORE}/data"}
        assert seconds(job["limits"]["timeout"]) == 3600
    return STORE, "/model", [body["properties"]["outputs"]["model"]["uri"] for body in bodies]


def check_sagemaker(bodies):
    for body in bodies:
        assert not {"TrainingJobArn", "TrainingJobStatus", "CreationTime"} & set(body)
        assert set(body["ResourceConfig"]) == {"InstanceType", "InstanceCount", "VolumeSizeInGB"}
        assert body["HyperParameters"] == {"lr": "0.01", "epochs": "3"}
    return "s3://dummy/", "checkpoints", [body["CheckpointConfig"]["S3Uri"] for body in bodies]


def assert_cloned(backend, job):
    trials = backend.study(job, patch=PATCH, **grid(1, 2))
    assert [backend.log(trial) for trial in trials] == [
        f"kept --lr {x} --epochs 3\nvalue: {x}\n" for x in (1, 2)]
    jobs = [backend.named(trial["job"]) for trial in trials]
    for number, job in enumerate(jobs):
        assert (job.labels["ztune-trial"], job.labels["ztune-job"]) == (str(number), job.name)
        assert job.labels["ztune-study"] == jobs[0].labels["ztune-study"] != ""
    check = {"vertex": check_vertex, "azureml": check_azureml, "sagemaker": check_sagemaker}
    store, original, places = check[backend.kind]([job.request for job in jobs])
    assert len({store + original, *places}) == 3
    assert all(place.startswith(store) for place in places)
    backend.assert_ran_once()


@on(*CLOUD)
def test_a_named_job_is_stripped_and_each_clone_has_its_own_outputs(backend):
    name = backend.base(full_request(backend))
    before = json.dumps(backend.cloud.show(backend.fleet.jobs[name]))
    assert_cloned(backend, backend.settings(name=name))
    assert [job.labels["team"] for job in backend.created()] == ["vision"] * 2
    assert json.dumps(backend.cloud.show(backend.fleet.jobs[name])) == before


@pytest.mark.parametrize("backend, file", FILES, indirect=["backend"])
def test_a_job_is_read_as_its_providers_cli_prints_it(backend, file):
    print_base(backend, file)
    assert_cloned(backend, backend.settings(file=file))


@on(*CLOUD)
def test_a_named_jobs_text_is_no_template(backend):
    name = backend.base(backend.request("echo '${{ x }}'; " + VALUE))
    [trial] = backend.study(backend.settings(name=name))
    assert backend.log(trial) == "${{ x }}\nvalue: 500\n"


@on(*CLOUD)
def test_a_job_that_does_not_exist_is_named(backend):
    assert "4242" in refusal(backend.ztune, local_spec("", job=backend.settings(name="4242")))
    assert backend.created() == []


@on(*CLOUD)
def test_fields_choose_the_machines(backend):
    machine, count = {
        "vertex": ("/jobSpec/workerPoolSpecs/0/machineSpec/machineType",
                   "/jobSpec/workerPoolSpecs/0/machineSpec/acceleratorCount"),
        "azureml": ("/properties/resources/instanceType", "/properties/resources/instanceCount"),
        "sagemaker": ("/ResourceConfig/InstanceType",
                      "/ResourceConfig/InstanceCount")}[backend.kind]
    kind = {"vertex": "g2-standard-24", "azureml": "Standard_NC8as_T4_v3",
            "sagemaker": "ml.g5.2xlarge"}[backend.kind]
    trials = backend.study(VALUE, **grid(1, 2), patch={
        "env": {"X": "${{ x }}"}, "fields": {machine: kind, count: "${{ x }}"}})
    jobs = [backend.named(trial["job"]) for trial in trials]
    assert [job.gpus for job in jobs] == [1, 2] and backend.outcomes() == [[1], [2]]
    assert all(kind in json.dumps(job.request) for job in jobs)


@on("vertex")
def test_a_replica_count_is_sent_as_text(backend):
    backend.study("echo value: 1", **grid(2),
                  patch={"fields": {"/jobSpec/workerPoolSpecs/0/replicaCount": "${{ x }}"}})
    assert backend.created()[0].request["jobSpec"]["workerPoolSpecs"][0]["replicaCount"] == "2"


@on("vertex")
def test_only_the_base_jobs_own_references_to_variables_are_expanded(backend):
    request = backend.request('echo "$OWN $X"; echo value: 1')
    request["jobSpec"]["workerPoolSpecs"][0]["containerSpec"]["env"].append(
        {"name": "OWN", "value": "$(KEPT)"})
    [trial] = backend.study(backend.settings(name=backend.base(request)), **grid("$(KEPT)"))
    assert backend.log(trial) == "kept $(KEPT)\nvalue: 1\n"


@on("vertex")
def test_a_python_package_is_patched_like_a_container(backend):
    (backend.work / "task.py").write_text(
        "import os, sys; print(*sys.argv[1:]); print('value:', os.environ['X'])")
    request = backend.request("")
    [pool] = request["jobSpec"]["workerPoolSpecs"]
    pool["pythonPackageSpec"] = {
        "executorImageUri": pool.pop("containerSpec")["imageUri"], "pythonModule": "task",
        "packageUris": ["gs://dummy/task.tar.gz"], "args": ["--lr=0.01"]}
    [trial] = backend.study(backend.settings(name=backend.base(request)), patch=PATCH)
    assert backend.log(trial) == "--lr=500\nvalue: 500\n"


@on("azureml")
def test_a_field_sets_a_literal_input(backend):
    [trial] = backend.study(
        backend.settings(name=backend.base(full_request(backend))),
        patch={"env": {"X": 1}, "fields": {"/properties/inputs/epochs/value": "${{ x }}"}})
    assert backend.log(trial) == "kept --lr 0.01 --epochs 500\nvalue: 1\n"


@on("sagemaker")
def test_hyperparameters_are_sent_as_text(backend):
    request = {**backend.request('echo "value: $SM_HP_LR"'),
               "HyperParameters": {"lr": "0.1", "epochs": "3", "gone": "1"}}
    backend.study(backend.settings(name=backend.base(request)), **grid(0.25), patch={"fields": {
        "/HyperParameters/lr": "${{ x }}", "/HyperParameters/gone": None,
        "/HyperParameters/steps": "${{ x * 8 }}"}})
    assert backend.outcomes() == [[0.25]]
    sent = backend.created()[0].request["HyperParameters"]
    assert (float(sent.pop("steps")), sent) == (2, {"lr": "0.25", "epochs": "3"})


@on("sagemaker")
def test_a_value_that_is_too_long_for_the_service_is_refused(backend):
    assert "512" in refusal(backend.ztune,
                            local_spec("", job=backend.job(VALUE), **grid("x" * 513)))
    assert backend.created() == []


@on("sagemaker")
def test_a_line_break_in_an_argument_is_refused(backend):
    spec = local_spec("", job=backend.job("sh train.sh --lr 1"), patch=PATCH, **grid("1", "a\nb"))
    assert "ContainerArguments" in refusal(backend.ztune, spec)
    assert backend.cloud.calls["create"] == 0


@on(*CLOUD)
def test_any_studys_name_gives_a_legal_job_name(backend):
    backend.study(VALUE, name="9_Long.Name-" + "x" * 50)
    assert backend.outcomes() == [[500]] and backend.created()[0].name != BASE


@on(*CLOUD)
def test_config_files_are_refused_before_anything_runs(backend):
    backend.ztune.write("config.txt", "rate ${{ x }}\n")
    spec = local_spec("", job=backend.job(VALUE),
                      patch={"files": {"c": "config.txt"}, "env": {"X": "${{ files.c }}"}})
    assert "patch.files" in refusal(backend.ztune, spec)
    assert "patch.files" in backend.ztune.run("check", "spec.yaml", expect=2).stderr
    assert backend.cloud.calls["create"] == 0
