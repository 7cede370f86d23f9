"""What only Azure ML has: job tiers, and versions of environments and data."""

import pytest

from fake_azureml import W
from local_specs import local_spec, refusal
from opening import on
from sites import VALUE, grid

LATEST = {"type": "command", "command": VALUE, "environment": "azureml:train@latest",
          "inputs": {"data": {"type": "uri_folder", "path": "azureml:images@latest"}}}


@on("azureml")
@pytest.mark.parametrize("named", [True, False])
def test_a_spot_jobs_trials_keep_its_tier(site, named):
    request = site.request(VALUE)
    del request["properties"]["computeId"]
    request["properties"]["queueSettings"] = {"jobTier": "Spot"}
    site.ztune.write("job.yaml", {"command": VALUE, "environment": "azureml:train:3",
                                  "queue_settings": {"job_tier": "spot"}})
    site.write_spec(site.settings(name=site.base(request)) if named
                    else site.settings(file="job.yaml"))
    errors = site.run()
    assert site.created()[0].request["properties"]["queueSettings"] == {"jobTier": "Spot"}
    assert "low-priority" not in errors and "full price" not in errors


@on("azureml")
def test_latest_is_resolved_once_for_the_whole_study(site):
    site.cloud.versions = {"train": ["9", "10"], "images": ["old", "new"]}
    site.ztune.write("job.yaml", LATEST)
    site.study(site.settings(file="job.yaml"), **{**grid(1, 2), "trials": 1})
    site.cloud.versions["train"].append("11")
    assert "environmentId" in site.run(expect=2)
    site.run("resume", "--trials", "2")
    assert [(job.request["properties"]["environmentId"],
             job.request["properties"]["inputs"]["data"]["uri"]) for job in site.created()] == [
        (f"{W}/environments/train/versions/10", f"{W}/data/images/versions/new")] * 2


@on("azureml")
def test_latest_is_resolved_in_a_job_that_is_written_as_a_request(site):
    site.cloud.versions = {"images": ["old", "new"]}
    request = site.request(VALUE)
    request["properties"]["inputs"] = {
        "data": {"jobInputType": "uri_folder", "uri": "azureml:images@latest"}}
    site.ztune.write("job.yaml", request)
    site.study(site.settings(file="job.yaml"))
    [job] = site.created()
    assert job.request["properties"]["inputs"]["data"]["uri"] == f"{W}/data/images/versions/new"


@on("azureml")
def test_latest_is_refused_where_it_cannot_be_resolved(site):
    site.ztune.write("job.yaml", LATEST)
    assert "latest version of train" in refusal(
        site.ztune, local_spec("", job=site.settings(file="job.yaml")))
    job = site.job(VALUE)
    data = {"data": {"jobInputType": "uri_folder", "uri": "azureml:images@latest"}}
    for fields in ({"/properties/environmentId": "train@latest"}, {"/properties/inputs": data}):
        patch = {"env": {"X": "${{ x }}"}, "fields": fields}
        assert "NAME:VERSION" in refusal(site.ztune, local_spec("", job=job, patch=patch))
    assert site.created() == []
