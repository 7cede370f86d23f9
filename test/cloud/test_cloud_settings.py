"""Tests values and files that a service could misinterpret."""

import json

import pytest

import contract
from backend_setup import on
from backends import VALUE
from cloud_backends import BASE, CLOUD


def with_file(backend, request, **keys):
    backend.ztune.write("job.json", request)
    backend.write_spec(backend.settings(file="job.json"), **keys)


@pytest.mark.parametrize("backend, part, key, meant", [
    ("vertex", (), "lables", "labels"), ("sagemaker", (), "Hyperparameters", "HyperParameters"),
    ("azureml", ("properties",), "limit", "limits")], indirect=["backend"])
def test_a_misspelled_key_in_a_file_gets_a_warning(backend, part, key, meant):
    request = backend.request(VALUE)
    (request[part[0]] if part else request)[key] = {}
    with_file(backend, request)
    assert f"did you mean '{meant}'?" in backend.run("check", "spec.yaml")


@on("sagemaker")
def test_the_sdks_quoted_hyperparameters_are_drafted_and_stay_quoted(backend):
    backend.base({**backend.request("echo 'loss: 1'"), "HyperParameters": {
        "learning_rate": '"0.001"', "checkpoint_dir": '"s3://b/c"', "model_dir": '"s3://b/m"'}},
           ["loss: 2", "loss: 1"])
    backend.ztune.write("spec.yaml",
                        backend.ztune.run("init", f"sagemaker/{BASE}", *backend.flags()).stdout)
    backend.run("run", "spec.yaml", "--trials", "2")
    assert len(backend.trials()) == 2
    for trial in backend.trials():
        sent = backend.named(trial["job"]).request["HyperParameters"]
        rate = json.loads(sent["learning_rate"])
        assert isinstance(rate, str) and float(rate) == trial["params"]["learning_rate"]
        assert sent["model_dir"] == f'"s3://b/m-ztune-{trial["job"]}"'
        assert sent["checkpoint_dir"] == f'"s3://b/c-ztune-{trial["job"]}"'


@on("azureml")
@pytest.mark.parametrize("use, value, fits", [
    ("${{inputs.a}}", "1e-3", True), ("${{ inputs.a }}", "a b; echo hi", False),
    ("'${{inputs.a}}'", "a b; echo hi", True), ('"${{inputs.a}}"', "$(id)", False)])
def test_an_input_stays_one_word_or_is_refused(backend, use, value, fits):
    request = backend.request(f"printf '<%s>' {use}; echo value: 1")
    request["properties"]["inputs"] = {"a": {"jobInputType": "literal", "value": "0"}}
    with_file(backend, request, parameters={"x": [value]}, patch={"fields": {
        "/properties/inputs/a/value": "${{ x }}", "/properties/computeId": "azureml:gpu"}})
    errors = backend.run(expect=0 if fits else 2)
    if fits:
        assert backend.log(backend.trials()[0]) == f"<{value}>value: 1\n"
    else:
        assert "would not stay one word" in errors and backend.created() == []


@on("vertex")
def test_a_config_file_of_gcloud_with_one_pool_and_a_shared_job_dir(backend):
    [pool] = backend.request(VALUE)["jobSpec"]["workerPoolSpecs"]
    pool["containerSpec"].update(command=["python3", "task.py"], args=["--job-dir=gs://b/j"])
    with_file(backend, {"workerPoolSpecs": pool, "scheduling": {"timeout": 600}})
    done = backend.ztune.run("check", "spec.yaml")
    assert "--job-dir=gs://b/j-ztune-" in done.stdout and "600s" in done.stdout


@on("vertex")
def test_an_empty_variable_is_refused(backend):
    backend.write_spec(VALUE, parameters={"x": ["a", ""]})
    assert "does not accept an empty variable" in backend.run(expect=2) and backend.created() == []


@on("sagemaker")
def test_a_name_and_a_region_that_disagree_are_refused(backend):
    backend.write_spec(backend.settings(name=f"arn:aws:sagemaker:eu-north-1:1:training-job/{BASE}"))
    assert "says eu-north-1" in backend.run(expect=2)


@on(*CLOUD)
def test_a_new_tag_on_the_base_job_is_no_change(backend):
    request = backend.request(VALUE)
    with_file(backend, request)
    backend.run()
    with_file(backend, json.loads(json.dumps(request).replace("vision", "speech")), trials=2)
    backend.run()
    assert [trial["state"] for trial in backend.trials()] == ["complete"] * 2


@pytest.mark.parametrize("backend, pointer", [
    ("vertex", "/jobSpec/workerPoolSpecs/0/machineSpec/machineTyp"),
    ("azureml", "/properties/resources/instanceCont"),
    ("sagemaker", "/ResourceConfig/InstanceTyp")], indirect=["backend"])
def test_a_field_that_ztune_sends_misspelled_fails_the_contract(backend, pointer):
    backend.write_spec(VALUE, patch={"env": {"X": "${{ x }}"}, "fields": {pointer: 1}})
    assert "did you mean the job's" in backend.ztune.run("run", "spec.yaml", expect=None).stderr
    faults = contract.faults(backend.kind, backend.cloud.exchanges)
    assert faults and all(pointer.split("/")[-1] in fault for fault in faults)
    backend.cloud.exchanges.clear()
