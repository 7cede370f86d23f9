"""init, check, best and stop."""

import json

import pytest
import yaml

from cloud_bases import FILES, full_request, print_base
from cloud_sites import CLOUD
from opening import on
from sites import HELD, VALUE, grid

PATCH = {"env": {"X": "${{ x }}"}, "command": {"set": {"--lr": "${{ x }}"}}}


def init_and_run(site, *words):
    """Returns the spec, once two of its trials have run with different rates."""
    text = site.ztune.run("init", *words, *site.flags()).stdout
    spec = yaml.safe_load(text)
    assert site.settings()[site.kind].items() <= spec["job"][site.kind].items()
    assert site.created() == []
    (site.work / "train.sh").write_text('echo "$*"; echo "loss: 0.5"')
    site.ztune.write("spec.yaml", text)
    site.run("run", "spec.yaml", "--trials", "2", "--seed", "1")
    assert [trial["state"] for trial in site.trials()] == ["complete"] * 2
    first, second = (site.log(trial).split()[:2] for trial in site.trials())
    assert first == ["--lr", "0.01"] and second[0] == "--lr" and second != first
    return spec


@on(*CLOUD)
def test_init_drafts_a_spec_from_a_named_job_and_its_log(site):
    name = site.base(full_request(site), [f"step {i} loss: {1 / i:.4f}" for i in range(1, 80)])
    spec = init_and_run(site, f"{site.kind}/{name}")
    assert str(spec["job"][site.kind]["name"]) == name and "loss" in spec["objective"]["regex"]


@pytest.mark.parametrize("site, file", FILES, indirect=["site"])
def test_init_drafts_a_spec_from_a_file(site, file):
    print_base(site, file)
    site.ztune.write("log.txt", "loss: 0.7\nloss: 0.6\n")
    spec = init_and_run(site, "--log", "log.txt", f"--{site.kind}", file)
    assert spec["job"][site.kind]["file"] == file


@on("sagemaker")
def test_init_offers_hyperparameters(site):
    request = {**site.request('echo "loss: $SM_HP_LEARNING_RATE"'),
               "HyperParameters": {"learning_rate": "0.01"}}
    name = site.base(request, ["loss: 0.01"])
    site.ztune.write("spec.yaml", site.ztune.run("init", f"sagemaker/{name}", *site.flags()).stdout)
    site.run("run", "spec.yaml", "--trials", "2")
    assert [trial["value"] for trial in site.trials()] == [
        trial["params"]["learning_rate"] for trial in site.trials()]


@on(*CLOUD)
def test_check_shows_the_change_reads_the_base_jobs_log_and_submits_nothing(site):
    name = site.base(full_request(site), ["value: 99"] * 120 + ["value: 77.25"])
    site.write_spec(site.settings(name=name), patch=PATCH)
    printed = site.ztune.run("check", "spec.yaml").stdout
    assert "77.25" in printed
    assert any(line.lstrip().startswith("+") and "500" in line for line in printed.splitlines())
    site.write_spec(site.settings(name=name), patch=PATCH,
                    objective={"regex": "absent {number}", "direction": "minimize"})
    site.ztune.run("check", "spec.yaml", expect=2)
    assert site.cloud.calls["create"] == 0


@on(*CLOUD)
def test_best_prints_a_request_that_the_service_would_take(site):
    site.study(site.settings(name=site.base(full_request(site))), patch=PATCH, **grid(7, 9))
    body = json.loads(site.ztune.run("best").stdout)
    name = body.get("displayName") or body.get("TrainingJobName") or "tuned"
    job = site.cloud.parse(name, body)
    assert job.env["X"] == "7" and "--lr 7 " in " ".join(job.programs[0].words)
    assert not [key for key in job.labels if key.startswith("ztune-")]
    assert name not in [one.name for one in site.fleet.jobs.values()]


@on(*CLOUD)
def test_stop_takes_over_cancels_what_runs_and_keeps_the_services_records(site):
    site.study(VALUE, name="other")
    name = site.start_held(HELD)
    site.ztune.run("stop")
    site.finish(expect=143)
    assert site.outcomes() == [["cancelled"]] and site.queue() == []
    assert [job.ending for job in site.created()] == ["success", "cancelled"]
    site.run("resume")
    assert site.outcomes() == [["cancelled", 500]] and site.names()[1] != name


@on(*CLOUD)
def test_stop_finds_a_job_whose_creation_was_never_answered(site):
    site.write_spec("sleep 600")
    site.cloud.lose["create"], site.fleet.list_lag = 100, 20
    site.start()
    with site.fleet.changed:
        assert site.fleet.changed.wait_for(site.created, 60)
        site.kill()
    site.run("stop")
    assert site.queue() == [] and [job.ending for job in site.created()] == ["cancelled"]
