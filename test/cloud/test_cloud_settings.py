"""Values and files that a service would take in another way than they were meant."""

import json

import pytest

import contract
from cloud_sites import BASE, CLOUD
from opening import on
from sites import VALUE


def with_file(site, request, **keys):
    site.ztune.write("job.json", request)
    site.write_spec(site.settings(file="job.json"), **keys)


@pytest.mark.parametrize("site, part, key, meant", [
    ("vertex", (), "lables", "labels"), ("sagemaker", (), "Hyperparameters", "HyperParameters"),
    ("azureml", ("properties",), "limit", "limits")], indirect=["site"])
def test_a_misspelled_key_in_a_file_gets_a_warning(site, part, key, meant):
    request = site.request(VALUE)
    (request[part[0]] if part else request)[key] = {}
    with_file(site, request)
    assert f"did you mean '{meant}'?" in site.run("check", "spec.yaml")


@on("sagemaker")
def test_the_sdks_quoted_hyperparameters_are_drafted_and_stay_quoted(site):
    site.base({**site.request("echo 'loss: 1'"), "HyperParameters": {
        "learning_rate": '"0.001"', "checkpoint_dir": '"s3://b/c"', "model_dir": '"s3://b/m"'}},
        ["loss: 2", "loss: 1"])
    site.ztune.write("spec.yaml", site.ztune.run("init", f"sagemaker/{BASE}", *site.flags()).stdout)
    site.run("run", "spec.yaml", "--trials", "2")
    assert len(site.trials()) == 2
    for trial in site.trials():
        sent = site.named(trial["job"]).request["HyperParameters"]
        rate = json.loads(sent["learning_rate"])
        assert isinstance(rate, str) and float(rate) == trial["params"]["learning_rate"]
        assert sent["model_dir"] == f'"s3://b/m-ztune-{trial["job"]}"'
        assert sent["checkpoint_dir"] == f'"s3://b/c-ztune-{trial["job"]}"'


@on("azureml")
@pytest.mark.parametrize("use, value, fits", [
    ("${{inputs.a}}", "1e-3", True), ("${{ inputs.a }}", "a b; echo hi", False),
    ("'${{inputs.a}}'", "a b; echo hi", True), ('"${{inputs.a}}"', "$(id)", False)])
def test_an_input_stays_one_word_or_is_refused(site, use, value, fits):
    request = site.request(f"printf '<%s>' {use}; echo value: 1")
    request["properties"]["inputs"] = {"a": {"jobInputType": "literal", "value": "0"}}
    with_file(site, request, parameters={"x": [value]}, patch={"fields": {
        "/properties/inputs/a/value": "${{ x }}", "/properties/computeId": "azureml:gpu"}})
    errors = site.run(expect=0 if fits else 2)
    if fits:
        assert site.log(site.trials()[0]) == f"<{value}>value: 1\n"
    else:
        assert "would not stay one word" in errors and site.created() == []


@on("vertex")
def test_a_config_file_of_gcloud_with_one_pool_and_a_shared_job_dir(site):
    [pool] = site.request(VALUE)["jobSpec"]["workerPoolSpecs"]
    pool["containerSpec"].update(command=["python3", "task.py"], args=["--job-dir=gs://b/j"])
    with_file(site, {"workerPoolSpecs": pool, "scheduling": {"timeout": 600}})
    done = site.ztune.run("check", "spec.yaml")
    assert "--job-dir=gs://b/j-ztune-" in done.stdout and "600s" in done.stdout


@on("vertex")
def test_an_empty_variable_is_refused(site):
    site.write_spec(VALUE, parameters={"x": ["a", ""]})
    assert "does not accept an empty variable" in site.run(expect=2) and site.created() == []


@on("sagemaker")
def test_a_name_and_a_region_that_disagree_are_refused(site):
    site.write_spec(site.settings(name=f"arn:aws:sagemaker:eu-north-1:1:training-job/{BASE}"))
    assert "says eu-north-1" in site.run(expect=2)


@on(*CLOUD)
def test_a_new_tag_on_the_base_job_is_no_change(site):
    request = site.request(VALUE)
    with_file(site, request)
    site.run()
    with_file(site, json.loads(json.dumps(request).replace("vision", "speech")), trials=2)
    site.run()
    assert [trial["state"] for trial in site.trials()] == ["complete"] * 2


@pytest.mark.parametrize("site, pointer", [
    ("vertex", "/jobSpec/workerPoolSpecs/0/machineSpec/machineTyp"),
    ("azureml", "/properties/resources/instanceCont"),
    ("sagemaker", "/ResourceConfig/InstanceTyp")], indirect=["site"])
def test_a_field_that_ztune_sends_misspelled_fails_the_contract(site, pointer):
    site.write_spec(VALUE, patch={"env": {"X": "${{ x }}"}, "fields": {pointer: 1}})
    assert "did you mean the job's" in site.ztune.run("run", "spec.yaml", expect=None).stderr
    faults = contract.faults(site.kind, site.cloud.exchanges)
    assert faults and all(pointer.split("/")[-1] in fault for fault in faults)
    site.cloud.exchanges.clear()
