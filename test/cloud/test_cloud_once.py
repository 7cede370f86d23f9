"""No job is paid for twice, and no value is lost."""

import os
import random

import pytest

from backend_setup import on
from backends import START, VALUE, grid
from cloud_backends import CLOUD, GRACE
from fake_cloud_jobs import FakeRun

TRIALS = int(os.environ.get("ZTUNE_CLOUD_TRIALS", 60))
KILLS = int(os.environ.get("ZTUNE_CLOUD_KILLS", 3))
PARALLEL, GPUS = TRIALS // 3, TRIALS // 10


@on(*CLOUD)
@pytest.mark.parametrize("lag", [0, 0.9 * GRACE])
def test_a_create_whose_answer_is_lost_makes_one_job(backend, lag):
    """The second trial's request reuses a connection, on which libcurl would resend it."""
    def script(job, _):
        backend.cloud.lose["create"] = 1
        return FakeRun([f"value: {job.env['X']}"], 10)
    backend.fleet.script, backend.fleet.list_lag, backend.cloud.lose["create"] = script, lag, 1
    backend.study("train", **{**grid(1, 2), "parallel": 1})
    assert backend.outcomes() == [[1], [2]]
    assert backend.cloud.lost["create"] >= 2 and len(backend.created()) == 2
    backend.assert_ran_once()


@on(*CLOUD)
def test_a_kill_just_after_a_create_makes_one_job(backend):
    backend.fleet.list_lag, backend.cloud.lose["create"] = 0.9 * GRACE, 1
    backend.write_spec(START + VALUE)
    backend.start()
    with backend.fleet.changed:
        assert backend.fleet.changed.wait_for(backend.created, 60)
        backend.kill()
    backend.run("resume")
    assert backend.outcomes() == [[500]] and len(backend.created()) == 1
    backend.assert_clean()


@on(*CLOUD)
@pytest.mark.realtime
def test_a_cancel_whose_answer_is_lost_still_ends_the_trial(backend):
    backend.cloud.lose["cancel"] = 1
    backend.study(f"{START}{VALUE}sleep 600", timeout=1, expect=1)
    assert backend.outcomes() == [["timeout"]] and backend.cloud.lost["cancel"] == 1
    backend.assert_clean()


@on("vertex")
def test_a_job_that_is_listed_past_the_grace_is_cancelled_and_reported(backend):
    def script(job, _):
        if job.env["X"] == "2":
            backend.fleet.reveal()
        return FakeRun([f"value: {job.env['X']}"], 1e9 if job is backend.created()[0] else 10)
    backend.fleet.script, backend.fleet.list_lag, backend.cloud.lose["create"] = script, 1e9, 1
    backend.write_spec("train", **{**grid(1, 2), "parallel": 1})
    backend.start()
    with backend.fleet.changed:
        assert backend.fleet.changed.wait_for(backend.created, 60)
        backend.fleet.list_lag = 0
    errors = backend.finish()
    assert [trial["value"] for trial in backend.trials()] == [1, 2] and backend.queue() == []
    assert [job.ending for job in backend.created()] == ["cancelled", "success", "success"]
    duplicate = backend.created()[0]
    assert any("warning" in line and (duplicate.key in line or duplicate.name in line)
               for line in errors.splitlines())


@on("vertex")
def test_stop_waits_until_a_duplicate_job_has_really_ended(backend):
    backend.study(VALUE)
    [job] = backend.created()
    backend.fleet.script, backend.fleet.ignored_cancels = lambda *_: FakeRun(["value: 1"], 1e9), 1
    backend.fleet.add(backend.cloud.parse(job.name, job.request))
    backend.run("stop")
    assert backend.fleet.live() == [] and backend.cloud.calls["cancel"] >= 2


@on(*CLOUD)
def test_a_large_study_under_every_limit_and_fault(backend):
    def lines(x):
        return ["value: 9999", *(f"step {i} of {x}" for i in range(5)), f"value: {x}"]
    chance, cloud, fleet = random.Random(3), backend.cloud, backend.fleet
    fleet.script = lambda job, _: FakeRun(lines(job.env["X"]), chance.uniform(40, 100))
    fleet.quota, fleet.log_lag, fleet.list_lag = GPUS, 0.8 * GRACE, 0.5 * GRACE
    cloud.lost_share, cloud.late_share = 0.05, 0.3
    values = list(range(101, 101 + TRIALS))
    backend.write_spec("train", **{**grid(*values), "parallel": PARALLEL})
    for started in sorted(chance.sample(range(1, TRIALS - GPUS), KILLS)):
        backend.start()
        backend.until(lambda: len(fleet.ran) >= started)
        backend.kill()
    backend.run()

    trials = backend.trials()
    assert [trial["value"] for trial in trials] == values
    assert [trial["number"] for trial, x in zip(trials, values)
            if backend.log(trial).splitlines() != lines(x)] == []
    assert sorted(int(job.env["X"]) for job in backend.created() if job.started) == values
    backend.assert_ran_once()
    assert fleet.peak == GPUS and cloud.over_quota and cloud.lost.total()
    # After a kill, ztune cannot know how much of a limit it has spent.
    assert {name: count for name, count in cloud.throttled.items()
            if count > cloud.calls[name] / 5} == {}
    print(f"calls {dict(cloud.calls)}, throttled {dict(cloud.throttled)}, over quota "
          f"{cloud.over_quota}, lost {cloud.lost.total()}")
