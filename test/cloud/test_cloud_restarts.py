"""Restarts that a service does not show in its job's state."""

import sys

import pytest

from backend_setup import on
from backends import HOLD, VALUE
from cloud_backends import CLOUD

MEAN = {"regex": "value: {number}", "direction": "minimize", "take": "mean"}
# The first attempt prints a reading that would spoil the mean, and waits.
SCRIPT = f"[ -e held ] || echo value: 100\n{HOLD}{VALUE}"


def restart_while_no_ztune_runs(backend, job, moves):
    job = backend.named(backend.start_held(job, objective=MEAN))
    backend.kill()
    backend.fleet.restart_in_place(job, moves)
    backend.until(lambda: job.ended)
    backend.run("resume")
    assert backend.outcomes() == [["lost", 500]]
    assert backend.log(backend.trials()[0]) == "value: 500\n"


@on(*CLOUD)
def test_a_restart_in_place_never_mixes_two_attempts(backend):
    restart_while_no_ztune_runs(backend, SCRIPT, moves=False)


@on("vertex")
def test_a_move_to_another_machine_shows_the_restart_of_a_job_that_has_no_shell(backend):
    request = backend.request(SCRIPT)
    request["jobSpec"]["workerPoolSpecs"][0]["containerSpec"]["command"].insert(0, "env")
    backend.ztune.write("job.json", request)
    restart_while_no_ztune_runs(backend, backend.settings(file="job.json"), moves=True)


@on("vertex")
def test_a_restart_of_a_python_program_on_the_same_machine_is_noticed(backend):
    request = backend.request(SCRIPT)
    request["jobSpec"]["workerPoolSpecs"][0]["containerSpec"]["command"][:0] = [
        sys.executable, "-c", "import subprocess, sys; subprocess.run(sys.argv[1:])"]
    backend.ztune.write("job.json", request)
    restart_while_no_ztune_runs(backend, backend.settings(file="job.json"), moves=False)


@on("vertex")
def test_stop_after_takes_no_readings_from_a_second_attempt(backend):
    script = f"[ -e held ] || echo value: 100\n{HOLD}{VALUE}{VALUE}sleep 600"
    job = backend.named(backend.start_held(script, objective={**MEAN, "stop_after": 2}))
    backend.fleet.restart_in_place(job, moves=False)
    backend.finish()
    assert backend.outcomes() == [["lost", 500]] and backend.queue() == []


@pytest.mark.parametrize("backend", ["vertex", "sagemaker"], indirect=True)
def test_the_services_own_retries_are_turned_off(backend):
    request = backend.request("echo value: 1; mkdir crashed && exit 139; true")
    if backend.kind == "sagemaker":
        request["RetryStrategy"] = {"MaximumRetryAttempts": 3}
    backend.study(backend.settings(name=backend.base(request)), expect=1)
    [job] = backend.created()
    assert backend.outcomes() == [["exit_code"]] and "RetryStrategy" not in job.request
