"""No job is paid for twice, and no value is lost."""

import os
import random

import pytest

from cloud_sites import CLOUD, GRACE
from fake_cloud_jobs import Play
from opening import on
from sites import START, VALUE, grid

TRIALS = int(os.environ.get("ZTUNE_CLOUD_TRIALS", 60))
KILLS = int(os.environ.get("ZTUNE_CLOUD_KILLS", 3))
PARALLEL, GPUS = TRIALS // 3, TRIALS // 10


@on(*CLOUD)
@pytest.mark.parametrize("lag", [0, 0.9 * GRACE])
def test_a_create_whose_answer_is_lost_makes_one_job(site, lag):
    """The second trial's goes over a connection that is in use, where libcurl would resend it."""
    def script(job, _):
        site.cloud.lose["create"] = 1
        return Play([f"value: {job.env['X']}"], 10)
    site.fleet.script, site.fleet.list_lag, site.cloud.lose["create"] = script, lag, 1
    site.study("train", **{**grid(1, 2), "parallel": 1})
    assert site.outcomes() == [[1], [2]]
    assert site.cloud.lost["create"] >= 2 and len(site.created()) == 2
    site.assert_ran_once()


@on(*CLOUD)
def test_a_kill_just_after_a_create_makes_one_job(site):
    site.fleet.list_lag, site.cloud.lose["create"] = 0.9 * GRACE, 1
    site.write_spec(START + VALUE)
    site.start()
    with site.fleet.changed:
        assert site.fleet.changed.wait_for(site.created, 60)
        site.kill()
    site.run("resume")
    assert site.outcomes() == [[500]] and len(site.created()) == 1
    site.assert_clean()


@on(*CLOUD)
@pytest.mark.realtime
def test_a_cancel_whose_answer_is_lost_still_ends_the_trial(site):
    site.cloud.lose["cancel"] = 1
    site.study(f"{START}{VALUE}sleep 600", timeout=1, expect=1)
    assert site.outcomes() == [["timeout"]] and site.cloud.lost["cancel"] == 1
    site.assert_clean()


@on("vertex")
def test_a_job_that_is_listed_past_the_grace_is_cancelled_and_reported(site):
    def script(job, _):
        if job.env["X"] == "2":
            site.fleet.reveal()
        return Play([f"value: {job.env['X']}"], 1e9 if job is site.created()[0] else 10)
    site.fleet.script, site.fleet.list_lag, site.cloud.lose["create"] = script, 1e9, 1
    site.write_spec("train", **{**grid(1, 2), "parallel": 1})
    site.start()
    with site.fleet.changed:
        assert site.fleet.changed.wait_for(site.created, 60)
        site.fleet.list_lag = 0
    errors = site.finish()
    assert [trial["value"] for trial in site.trials()] == [1, 2] and site.queue() == []
    assert [job.ending for job in site.created()] == ["cancelled", "success", "success"]
    surplus = site.created()[0]
    assert any("warning" in line and (surplus.key in line or surplus.name in line)
               for line in errors.splitlines())


@on("vertex")
def test_stop_waits_until_a_surplus_job_has_really_ended(site):
    site.study(VALUE)
    [job] = site.created()
    site.fleet.script, site.fleet.ignored_cancels = lambda *_: Play(["value: 1"], 1e9), 1
    site.fleet.add(site.cloud.parse(job.name, job.request))
    site.run("stop")
    assert site.fleet.live() == [] and site.cloud.calls["cancel"] >= 2


@on(*CLOUD)
def test_a_large_study_under_every_limit_and_fault(site):
    def lines(x):
        return ["value: 9999", *(f"step {i} of {x}" for i in range(5)), f"value: {x}"]
    chance, cloud, fleet = random.Random(3), site.cloud, site.fleet
    fleet.script = lambda job, _: Play(lines(job.env["X"]), chance.uniform(40, 100))
    fleet.quota, fleet.log_lag, fleet.list_lag = GPUS, 0.8 * GRACE, 0.5 * GRACE
    cloud.lost_share, cloud.late_share = 0.05, 0.3
    values = list(range(101, 101 + TRIALS))
    site.write_spec("train", **{**grid(*values), "parallel": PARALLEL})
    for started in sorted(chance.sample(range(1, TRIALS - GPUS), KILLS)):
        site.start()
        site.until(lambda: len(fleet.ran) >= started)
        site.kill()
    site.run()

    trials = site.trials()
    assert [trial["value"] for trial in trials] == values
    assert [trial["number"] for trial, x in zip(trials, values)
            if site.log(trial).splitlines() != lines(x)] == []
    assert sorted(int(job.env["X"]) for job in site.created() if job.started) == values
    site.assert_ran_once()
    assert fleet.peak == GPUS and cloud.over_quota and cloud.lost.total()
    # After a kill, ztune cannot know how much of a limit it has spent.
    assert {name: count for name, count in cloud.throttled.items()
            if count > cloud.calls[name] / 5} == {}
    print(f"calls {dict(cloud.calls)}, throttled {dict(cloud.throttled)}, over quota "
          f"{cloud.over_quota}, lost {cloud.lost.total()}")
