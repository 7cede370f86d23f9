"""Tests the commands init, check, best and stop on the cloud services."""

import json

import pytest
import yaml

from backend_setup import on
from backends import HELD, VALUE, grid
from cloud_backends import CLOUD
from cloud_bases import FILES, full_request, print_base

PATCH = {"env": {"X": "${{ x }}"}, "command": {"set": {"--lr": "${{ x }}"}}}


def init_and_run(backend, *words):
    """Drafts a spec, runs two trials with different learning rates, and returns the spec."""
    text = backend.ztune.run("init", *words, *backend.flags()).stdout
    spec = yaml.safe_load(text)
    assert backend.settings()[backend.kind].items() <= spec["job"][backend.kind].items()
    assert backend.created() == []
    (backend.work / "train.sh").write_text('echo "$*"; echo "loss: 0.5"')
    backend.ztune.write("spec.yaml", text)
    backend.run("run", "spec.yaml", "--trials", "2", "--seed", "1")
    assert [trial["state"] for trial in backend.trials()] == ["complete"] * 2
    first, second = (backend.log(trial).split()[:2] for trial in backend.trials())
    assert first == ["--lr", "0.01"] and second[0] == "--lr" and second != first
    return spec


@on(*CLOUD)
def test_init_drafts_a_spec_from_a_named_job_and_its_log(backend):
    name = backend.base(full_request(backend),
                        [f"step {i} loss: {1 / i:.4f}" for i in range(1, 80)])
    spec = init_and_run(backend, f"{backend.kind}/{name}")
    assert str(spec["job"][backend.kind]["name"]) == name and "loss" in spec["objective"]["regex"]


@pytest.mark.parametrize("backend, file", FILES, indirect=["backend"])
def test_init_drafts_a_spec_from_a_file(backend, file):
    print_base(backend, file)
    backend.ztune.write("log.txt", "loss: 0.7\nloss: 0.6\n")
    spec = init_and_run(backend, "--log", "log.txt", f"--{backend.kind}", file)
    assert spec["job"][backend.kind]["file"] == file


@on("sagemaker")
def test_init_offers_hyperparameters(backend):
    request = {**backend.request('echo "loss: $SM_HP_LEARNING_RATE"'),
               "HyperParameters": {"learning_rate": "0.01"}}
    name = backend.base(request, ["loss: 0.01"])
    backend.ztune.write("spec.yaml",
                        backend.ztune.run("init", f"sagemaker/{name}", *backend.flags()).stdout)
    backend.run("run", "spec.yaml", "--trials", "2")
    assert [trial["value"] for trial in backend.trials()] == [
        trial["params"]["learning_rate"] for trial in backend.trials()]


@on(*CLOUD)
def test_check_shows_the_change_reads_the_base_jobs_log_and_submits_nothing(backend):
    name = backend.base(full_request(backend), ["value: 99"] * 120 + ["value: 77.25"])
    backend.write_spec(backend.settings(name=name), patch=PATCH)
    printed = backend.ztune.run("check", "spec.yaml").stdout
    assert "77.25" in printed
    assert any(line.lstrip().startswith("+") and "500" in line for line in printed.splitlines())
    backend.write_spec(backend.settings(name=name), patch=PATCH,
                       objective={"regex": "absent {number}", "direction": "minimize"})
    backend.ztune.run("check", "spec.yaml", expect=2)
    assert backend.cloud.calls["create"] == 0


@on(*CLOUD)
def test_best_prints_a_request_that_the_service_would_take(backend):
    backend.study(backend.settings(name=backend.base(full_request(backend))), patch=PATCH,
                  **grid(7, 9))
    body = json.loads(backend.ztune.run("best").stdout)
    name = body.get("displayName") or body.get("TrainingJobName") or "tuned"
    job = backend.cloud.parse(name, body)
    assert job.env["X"] == "7" and "--lr 7 " in " ".join(job.programs[0].words)
    assert not [key for key in job.labels if key.startswith("ztune-")]
    assert name not in [one.name for one in backend.fleet.jobs.values()]


@on(*CLOUD)
def test_stop_takes_over_cancels_what_runs_and_keeps_the_services_records(backend):
    backend.study(VALUE, name="other")
    name = backend.start_held(HELD)
    backend.ztune.run("stop")
    backend.finish(expect=143)
    assert backend.outcomes() == [["cancelled"]] and backend.queue() == []
    assert [job.ending for job in backend.created()] == ["success", "cancelled"]
    backend.run("resume")
    assert backend.outcomes() == [["cancelled", 500]] and backend.names()[1] != name


@on(*CLOUD)
def test_stop_finds_a_job_whose_creation_was_never_answered(backend):
    backend.write_spec("sleep 600")
    backend.cloud.lose["create"], backend.fleet.list_lag = 100, 20
    backend.start()
    with backend.fleet.changed:
        assert backend.fleet.changed.wait_for(backend.created, 60)
        backend.kill()
    backend.run("stop")
    assert backend.queue() == [] and [job.ending for job in backend.created()] == ["cancelled"]
