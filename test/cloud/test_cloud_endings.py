"""Quotas, and endings that are not the program's doing."""

import pytest

from cloud_sites import CLOUD
from fake_cloud_jobs import Play
from opening import on
from sites import HELD, START, VALUE, grid

# The share of refusals that come later, as a failed job.
QUOTAS = pytest.mark.parametrize(
    "site, late", [*((name, 0) for name in CLOUD), ("vertex", 1), ("azureml", 1)],
    indirect=["site"])


@QUOTAS
def test_trials_wait_for_room_under_a_quota_and_use_no_retries(site, late):
    site.fleet.quota, site.cloud.late_share = 2, late
    trials = site.study(f"sleep 1; {VALUE}", retries=0, **grid(*range(1, 7)))
    assert [trial["value"] for trial in trials] == [1, 2, 3, 4, 5, 6]
    assert site.cloud.over_quota and site.fleet.peak == 2 and len(site.fleet.ran) == 6
    site.assert_ran_once()


@QUOTAS
def test_a_quota_of_zero_is_an_error_that_names_it(site, late):
    site.fleet.quota, site.cloud.late_share = 0, late
    site.write_spec(VALUE, **grid(1, 2))
    assert site.quota_name in site.run(expect=2)
    assert not site.fleet.ran and site.queue() == []
    site.fleet.set_quota(2)
    site.run()
    assert [trial["value"] for trial in site.trials()] == [1, 2]


@QUOTAS
def test_a_job_that_is_larger_than_the_quota_cannot_start(site, late):
    site.fleet.quota, site.cloud.late_share = 2, late
    site.write_spec(site.job(VALUE, machines=4))
    assert site.quota_name in site.run(expect=2) and not site.fleet.ran


@on("vertex")
def test_a_quota_that_once_had_room_is_waited_for(site):
    def script(job, _):
        site.fleet.quota = int(job.env["X"]) - 1
        return Play([f"value: {job.env['X']}"], 5)
    site.fleet.script = script
    site.write_spec("train", **{**grid(1, 2), "parallel": 1})
    site.start()
    site.until(lambda: site.cloud.over_quota >= 5)
    site.fleet.set_quota(1)
    site.finish()
    assert site.outcomes() == [[1], [2]]


@on("azureml", "sagemaker")
def test_a_quota_that_others_have_filled_is_waited_for(site):
    site.fleet.quota = 1
    other = site.cloud.parse("other", site.request("sleep 600"))
    site.fleet.add(other)
    site.write_spec(VALUE)
    site.start()
    site.until(lambda: site.cloud.over_quota >= (3 if site.kind == "sagemaker" else 1))
    site.fleet.stop(other)
    site.finish()
    assert site.outcomes() == [[500]]


@on("azureml")
def test_start_timeout_cancels_a_queued_job(site):
    site.fleet.quota = 1
    site.fleet.add(site.cloud.parse("other", site.request("sleep 600")))
    site.study(VALUE, start_timeout=2, expect=1)
    assert site.outcomes() == [["cannot_start"]] and site.queue() == ["other"]


def interrupted(site):
    """Returns a spot job once ztune has had the chance to see it without its machine."""
    job = site.named(site.start_held(site.job(HELD, spot=True)))
    site.fleet.interrupt(job)
    polls = site.cloud.calls["get"] + site.cloud.calls["list"]
    site.until(lambda: site.cloud.calls["get"] + site.cloud.calls["list"] >= polls + 3)
    return job


@on(*CLOUD)
def test_a_spot_job_that_the_service_restarts_goes_on_with_a_caveat(site):
    job = interrupted(site)
    site.fleet.restart(job)
    errors = site.finish()
    assert site.outcomes() == [[500]] and "more than one attempt" in errors
    # Azure ML gives each attempt a log of its own.
    attempts = 1 if site.kind == "azureml" else 2
    assert site.log(site.trials()[0]) == "before\n" * attempts + "value: 500\n"
    site.assert_clean([job.name] * 2)


@on(*CLOUD)
def test_a_spot_job_that_never_gets_its_machine_back_is_run_again(site):
    site.fleet.stop(interrupted(site), "preempted")
    site.finish()
    assert site.outcomes() == [["lost", 500]]
    site.assert_clean()


@on(*CLOUD)
def test_a_job_that_someone_cancels_is_run_again_whatever_it_printed(site):
    site.fleet.stop(site.named(site.start_held(f"echo value: 1\n{HELD}")))
    site.finish()
    assert site.outcomes() == [["lost", 500]]
    site.assert_clean()


@pytest.mark.parametrize(
    "site, cancels", [*((name, False) for name in CLOUD), ("vertex", True)], indirect=["site"])
def test_the_services_time_limit_is_a_timeout(site, cancels):
    site.cloud.timeout_cancels = cancels
    [trial] = site.study(site.job(f"{START}echo value: 1; sleep 600", limit=2), expect=1)
    assert site.outcomes() == [["timeout"]] and site.log(trial).startswith("value: 1\n")
    site.assert_clean()


@on("vertex")
def test_a_failure_is_judged_only_once_its_error_code_is_there(site):
    site.cloud.error_delay = 60
    site.fleet.stop(site.named(site.start_held()), "preempted")
    site.finish()
    assert site.outcomes() == [["lost", 500]]


@on(*CLOUD)
def test_the_service_enforces_the_timeout_while_no_ztune_runs(site):
    site.ztune.env["ZTUNE_CLOCK_SPEED"] = "600"  # which shortens the allowance to a second
    site.cloud.limits.clear()
    site.write_spec("sleep 600", timeout=2)
    site.start()
    with site.fleet.changed:
        assert site.fleet.changed.wait_for(site.created, 60)
        site.kill()
        assert site.fleet.changed.wait_for(lambda: not site.fleet.live(), 20)
    assert [job.ending for job in site.created()] == ["timeout"]
    site.run("resume", expect=1)
    assert site.outcomes() == [["timeout"]]
    assert "still running after 2.0s" in site.trials()[0]["message"]


@on(*CLOUD)
def test_stop_asks_again_until_the_job_has_really_ended(site):
    site.fleet.ignored_cancels = 1
    site.start_held()
    site.kill()
    site.run("stop")
    assert site.fleet.live() == [] and site.cloud.calls["cancel"] >= 2
