"""Tests quotas, and jobs that end for reasons outside their program."""

import pytest

from backend_setup import on
from backends import HELD, START, VALUE, grid
from cloud_backends import CLOUD
from fake_cloud_jobs import FakeRun

# The share of refusals that come later, as a failed job.
QUOTAS = pytest.mark.parametrize(
    "backend, late", [*((name, 0) for name in CLOUD), ("vertex", 1), ("azureml", 1)],
    indirect=["backend"])


@QUOTAS
def test_trials_wait_for_free_quota_and_use_no_retries(backend, late):
    backend.fleet.quota, backend.cloud.late_share = 2, late
    trials = backend.study(f"sleep 1; {VALUE}", retries=0, **grid(*range(1, 7)))
    assert [trial["value"] for trial in trials] == [1, 2, 3, 4, 5, 6]
    assert backend.cloud.over_quota and backend.fleet.peak == 2 and len(backend.fleet.ran) == 6
    backend.assert_ran_once()


@QUOTAS
def test_a_quota_of_zero_is_an_error_that_names_it(backend, late):
    backend.fleet.quota, backend.cloud.late_share = 0, late
    backend.write_spec(VALUE, **grid(1, 2))
    assert backend.quota_name in backend.run(expect=2)
    assert not backend.fleet.ran and backend.queue() == []
    backend.fleet.set_quota(2)
    backend.run()
    assert [trial["value"] for trial in backend.trials()] == [1, 2]


@QUOTAS
def test_a_job_that_is_larger_than_the_quota_cannot_start(backend, late):
    backend.fleet.quota, backend.cloud.late_share = 2, late
    backend.write_spec(backend.job(VALUE, machines=4))
    assert backend.quota_name in backend.run(expect=2) and not backend.fleet.ran


@on("vertex")
def test_a_quota_that_once_admitted_a_job_is_waited_for(backend):
    def script(job, _):
        backend.fleet.quota = int(job.env["X"]) - 1
        return FakeRun([f"value: {job.env['X']}"], 5)
    backend.fleet.script = script
    backend.write_spec("train", **{**grid(1, 2), "parallel": 1})
    backend.start()
    backend.until(lambda: backend.cloud.over_quota >= 5)
    backend.fleet.set_quota(1)
    backend.finish()
    assert backend.outcomes() == [[1], [2]]


@on("azureml", "sagemaker")
def test_a_quota_that_others_have_filled_is_waited_for(backend):
    backend.fleet.quota = 1
    other = backend.cloud.parse("other", backend.request("sleep 600"))
    backend.fleet.add(other)
    backend.write_spec(VALUE)
    backend.start()
    backend.until(lambda: backend.cloud.over_quota >= (3 if backend.kind == "sagemaker" else 1))
    backend.fleet.stop(other)
    backend.finish()
    assert backend.outcomes() == [[500]]


@on("azureml")
def test_start_timeout_cancels_a_queued_job(backend):
    backend.fleet.quota = 1
    backend.fleet.add(backend.cloud.parse("other", backend.request("sleep 600")))
    backend.study(VALUE, start_timeout=2, expect=1)
    assert backend.outcomes() == [["cannot_start"]] and backend.queue() == ["other"]


def interrupted(backend):
    """Interrupts a spot job, and returns it once ztune has had time to see the interruption."""
    job = backend.named(backend.start_held(backend.job(HELD, spot=True)))
    backend.fleet.interrupt(job)
    polls = backend.cloud.calls["get"] + backend.cloud.calls["list"]
    backend.until(lambda: backend.cloud.calls["get"] + backend.cloud.calls["list"] >= polls + 3)
    return job


@on(*CLOUD)
def test_a_spot_job_that_the_service_restarts_goes_on_with_a_caveat(backend):
    job = interrupted(backend)
    backend.fleet.restart(job)
    errors = backend.finish()
    assert backend.outcomes() == [[500]] and "more than one attempt" in errors
    # Azure ML gives each attempt a log of its own.
    attempts = 1 if backend.kind == "azureml" else 2
    assert backend.log(backend.trials()[0]) == "before\n" * attempts + "value: 500\n"
    backend.assert_clean([job.name] * 2)


@on(*CLOUD)
def test_a_spot_job_that_never_gets_its_machine_back_is_run_again(backend):
    backend.fleet.stop(interrupted(backend), "preempted")
    backend.finish()
    assert backend.outcomes() == [["lost", 500]]
    backend.assert_clean()


@on(*CLOUD)
def test_a_job_that_someone_cancels_is_run_again_whatever_it_printed(backend):
    backend.fleet.stop(backend.named(backend.start_held(f"echo value: 1\n{HELD}")))
    backend.finish()
    assert backend.outcomes() == [["lost", 500]]
    backend.assert_clean()


@pytest.mark.parametrize(
    "backend, cancels", [*((name, False) for name in CLOUD), ("vertex", True)],
    indirect=["backend"])
def test_the_services_time_limit_is_a_timeout(backend, cancels):
    backend.cloud.timeout_cancels = cancels
    [trial] = backend.study(backend.job(f"{START}echo value: 1; sleep 600", limit=2), expect=1)
    assert backend.outcomes() == [["timeout"]] and backend.log(trial).startswith("value: 1\n")
    backend.assert_clean()


@on("vertex")
def test_a_failure_is_judged_only_once_its_error_code_is_there(backend):
    backend.cloud.error_delay = 60
    backend.fleet.stop(backend.named(backend.start_held()), "preempted")
    backend.finish()
    assert backend.outcomes() == [["lost", 500]]


@on(*CLOUD)
def test_the_service_enforces_the_timeout_while_no_ztune_runs(backend):
    backend.ztune.env["ZTUNE_CLOCK_SPEED"] = "600"  # which shortens the allowance to a second
    backend.cloud.limits.clear()
    backend.write_spec("sleep 600", timeout=2)
    backend.start()
    with backend.fleet.changed:
        assert backend.fleet.changed.wait_for(backend.created, 60)
        backend.kill()
        assert backend.fleet.changed.wait_for(lambda: not backend.fleet.live(), 20)
    assert [job.ending for job in backend.created()] == ["timeout"]
    backend.run("resume", expect=1)
    assert backend.outcomes() == [["timeout"]]
    assert "still running after 2.0s" in backend.trials()[0]["message"]


@on(*CLOUD)
def test_stop_asks_again_until_the_job_has_really_ended(backend):
    backend.fleet.ignored_cancels = 1
    backend.start_held()
    backend.kill()
    backend.run("stop")
    assert backend.fleet.live() == [] and backend.cloud.calls["cancel"] >= 2
