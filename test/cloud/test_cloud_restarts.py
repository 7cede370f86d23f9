"""Restarts that a service does not show in its job's state."""

import sys

import pytest

from cloud_sites import CLOUD
from opening import on
from sites import HOLD, VALUE

MEAN = {"regex": "value: {number}", "direction": "minimize", "take": "mean"}
# The first attempt prints a reading that would spoil the mean, and waits.
SCRIPT = f"[ -e held ] || echo value: 100\n{HOLD}{VALUE}"


def restart_while_no_ztune_runs(site, job, moves):
    job = site.named(site.start_held(job, objective=MEAN))
    site.kill()
    site.fleet.restart_in_place(job, moves)
    site.until(lambda: job.ended)
    site.run("resume")
    assert site.outcomes() == [["lost", 500]]
    assert site.log(site.trials()[0]) == "value: 500\n"


@on(*CLOUD)
def test_a_restart_in_place_never_mixes_two_attempts(site):
    restart_while_no_ztune_runs(site, SCRIPT, moves=False)


@on("vertex")
def test_a_move_to_another_machine_shows_the_restart_of_a_job_that_has_no_shell(site):
    request = site.request(SCRIPT)
    request["jobSpec"]["workerPoolSpecs"][0]["containerSpec"]["command"].insert(0, "env")
    site.ztune.write("job.json", request)
    restart_while_no_ztune_runs(site, site.settings(file="job.json"), moves=True)


@on("vertex")
def test_a_restart_of_a_python_program_on_the_same_machine_is_noticed(site):
    request = site.request(SCRIPT)
    request["jobSpec"]["workerPoolSpecs"][0]["containerSpec"]["command"][:0] = [
        sys.executable, "-c", "import subprocess, sys; subprocess.run(sys.argv[1:])"]
    site.ztune.write("job.json", request)
    restart_while_no_ztune_runs(site, site.settings(file="job.json"), moves=False)


@on("vertex")
def test_stop_after_takes_no_readings_from_a_second_attempt(site):
    script = f"[ -e held ] || echo value: 100\n{HOLD}{VALUE}{VALUE}sleep 600"
    job = site.named(site.start_held(script, objective={**MEAN, "stop_after": 2}))
    site.fleet.restart_in_place(job, moves=False)
    site.finish()
    assert site.outcomes() == [["lost", 500]] and site.queue() == []


@pytest.mark.parametrize("site", ["vertex", "sagemaker"], indirect=True)
def test_the_services_own_retries_are_turned_off(site):
    request = site.request("echo value: 1; mkdir crashed && exit 139; true")
    if site.kind == "sagemaker":
        request["RetryStrategy"] = {"MaximumRetryAttempts": 3}
    site.study(site.settings(name=site.base(request)), expect=1)
    [job] = site.created()
    assert site.outcomes() == [["exit_code"]] and "RetryStrategy" not in job.request
