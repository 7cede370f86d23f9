"""Tests features that only Azure ML has: job tiers, and versions of environments and data."""

import pytest

from backend_setup import on
from backends import VALUE, grid
from fake_azureml import W
from local_specs import local_spec, refusal

LATEST = {"type": "command", "command": VALUE, "environment": "azureml:train@latest",
          "inputs": {"data": {"type": "uri_folder", "path": "azureml:images@latest"}}}


@on("azureml")
@pytest.mark.parametrize("named", [True, False])
def test_a_spot_jobs_trials_keep_its_tier(backend, named):
    request = backend.request(VALUE)
    del request["properties"]["computeId"]
    request["properties"]["queueSettings"] = {"jobTier": "Spot"}
    backend.ztune.write("job.yaml", {"command": VALUE, "environment": "azureml:train:3",
                                     "queue_settings": {"job_tier": "spot"}})
    backend.write_spec(backend.settings(name=backend.base(request)) if named
                       else backend.settings(file="job.yaml"))
    errors = backend.run()
    assert backend.created()[0].request["properties"]["queueSettings"] == {"jobTier": "Spot"}
    assert "low-priority" not in errors and "full price" not in errors


@on("azureml")
def test_latest_is_resolved_once_for_the_whole_study(backend):
    backend.cloud.versions = {"train": ["9", "10"], "images": ["old", "new"]}
    backend.ztune.write("job.yaml", LATEST)
    backend.study(backend.settings(file="job.yaml"), **{**grid(1, 2), "trials": 1})
    backend.cloud.versions["train"].append("11")
    assert "environmentId" in backend.run(expect=2)
    backend.run("resume", "--trials", "2")
    assert [(job.request["properties"]["environmentId"],
             job.request["properties"]["inputs"]["data"]["uri"]) for job in backend.created()] == [
        (f"{W}/environments/train/versions/10", f"{W}/data/images/versions/new")] * 2


@on("azureml")
def test_latest_is_resolved_in_a_job_that_is_written_as_a_request(backend):
    backend.cloud.versions = {"images": ["old", "new"]}
    request = backend.request(VALUE)
    request["properties"]["inputs"] = {
        "data": {"jobInputType": "uri_folder", "uri": "azureml:images@latest"}}
    backend.ztune.write("job.yaml", request)
    backend.study(backend.settings(file="job.yaml"))
    [job] = backend.created()
    assert job.request["properties"]["inputs"]["data"]["uri"] == f"{W}/data/images/versions/new"


@on("azureml")
def test_latest_is_refused_where_it_cannot_be_resolved(backend):
    backend.ztune.write("job.yaml", LATEST)
    assert "latest version of train" in refusal(
        backend.ztune, local_spec("", job=backend.settings(file="job.yaml")))
    job = backend.job(VALUE)
    data = {"data": {"jobInputType": "uri_folder", "uri": "azureml:images@latest"}}
    for fields in ({"/properties/environmentId": "train@latest"}, {"/properties/inputs": data}):
        patch = {"env": {"X": "${{ x }}"}, "fields": fields}
        assert "NAME:VERSION" in refusal(backend.ztune, local_spec("", job=job, patch=patch))
    assert backend.created() == []
