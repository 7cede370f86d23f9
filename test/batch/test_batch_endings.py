"""What the scheduler or a person does to a job maps to the right state."""

import time
from datetime import datetime

import pytest

from opening import BATCH, PBS, on
from sites import HELD, START, VALUE, grid

# When it is told to stop, it prints a number and ends well.
GRACEFUL = f"trap 'echo value: 1; exit 0' TERM\n{HELD}"


def assert_ran_again(site):
    assert site.outcomes() == [["lost", 500]]
    assert site.submitted() == site.names() and len(set(site.names())) == 2
    site.assert_clean()


@on("slurm")
@pytest.mark.slow
def test_a_job_over_slurms_time_limit_is_a_timeout(site):
    [trial] = site.study(site.job(START + "echo 'value: 1'; sleep 600", "--time=1"), expect=1)
    assert site.outcomes() == [["timeout"]] and site.log(trial).startswith("value: 1\n")
    site.assert_clean()


@on(*PBS)
@pytest.mark.parametrize("old_release", [False, True])
@pytest.mark.parametrize("limit, reason", [("walltime", "timeout"), ("mem", "oom")])
def test_a_job_over_a_limit_of_pbs_fails_for_that_reason(site, old_release, limit, reason):
    site.pbs.old_release, site.pbs.output_delay = old_release, 5
    name = site.start_held(site.job(GRACEFUL, "-l walltime=1:00:00,mem=1gb"))
    site.pbs.strike(site.pbs.named(name), limit)
    site.finish(expect=1)
    assert site.outcomes() == [[reason]]
    site.assert_clean()


@on("pbs")
def test_a_time_limit_is_known_although_the_script_keeps_its_output_on_the_node(site):
    site.expire(site.start_held(site.job(GRACEFUL, site.time_limit(3600), "-k oe")))
    site.finish(expect=1)
    assert site.outcomes() == [["timeout"]]


@on("pbs")
def test_a_time_limit_that_struck_while_ztune_was_dead_is_known_without_history(site):
    site.pbs.kill_delay = 0
    name = site.start_held(site.job(HELD, site.time_limit(3600)))
    site.kill()
    site.expire(name)
    site.until(lambda: site.queue() == [])
    site.run(expect=1)
    assert site.outcomes() == [["timeout"]]


@on("slurm")
def test_slurms_out_of_memory_state_is_oom(site):
    # The test cluster has no cgroups to enforce a limit.
    site.commands.intercept("squeue", 'real "$@" | sed s/FAILED/OUT_OF_MEMORY/; exit')
    site.study("echo 'value: 1'; sh -c 'kill -9 $$'", expect=1)
    assert site.outcomes() == [["oom"]]


@on(*BATCH)
def test_a_cancelled_job_is_run_again(site):
    site.cancel(site.start_held(GRACEFUL))
    assert "trial 0 will run again (retry 1 of 2)" in site.finish()
    assert site.log(site.trials()[0]["runs"][0]).startswith("before\n")
    assert_ran_again(site)


@on(*PBS)
def test_so_is_one_that_got_no_time_to_say_so(site):
    site.pbs.kill_delay = 0
    site.cancel(site.start_held())
    site.finish()
    assert_ran_again(site)


@on("slurm", *PBS)
def test_so_is_one_that_was_cancelled_in_the_queue(site):
    site.set_busy(True)
    site.write_spec(START + VALUE)
    site.start()
    site.until(lambda: site.queue() and site.commands.calls(site.status_command))
    site.cancel(site.queue()[0])
    site.set_busy(False)
    site.finish()
    assert site.outcomes() == [["lost", 500]]
    site.assert_clean(ran=site.names()[1:])


@on("slurm", *PBS)
def test_a_requeued_job_runs_again_under_a_new_name(site):
    site.requeue(site.start_held())
    site.finish()
    assert_ran_again(site)


@on("slurm", *PBS)
def test_a_job_that_was_requeued_while_ztune_was_dead_does_not_run_its_script_twice(site):
    name = site.start_held(site.job(HELD, site.pick("--requeue", "-r y")))
    site.kill()
    site.requeue(name)
    if site.kind == "slurm":
        site.hasten(name)
    site.until(lambda: site.queue() == [])
    site.run()
    assert_ran_again(site)


@on("slurm")
def test_a_preempted_job_is_run_again(site):
    site.start_held(GRACEFUL)
    site.slurm.run("sbatch", "-J", "other", "-p", "urgent", "--exclusive", "--wrap", "true")
    site.finish()
    assert_ran_again(site)


@on("slurm")
@pytest.mark.parametrize("directive", ["--requeue", "--no-requeue"])
def test_a_job_whose_node_fails_is_run_again(site, directive):
    site.start_held(site.job(GRACEFUL, directive))
    # The node returns to service as soon as its daemon is heard from.
    site.slurm.run("scontrol", "update", "node=testbed", "state=down", "reason=test")
    site.finish()
    assert_ran_again(site)


@on("slurm", *PBS)
@pytest.mark.parametrize("body", [HELD, START + "mkdir held; sleep 600"], ids=["loop", "program"])
def test_a_killed_job_has_finished_when_it_died_and_not_when_that_was_seen(site, body):
    name = site.start_held(body, retries=0)
    site.kill()
    site.cancel(name)
    site.until(lambda: site.queue() == [])
    gone = time.time()
    time.sleep(3)
    site.run(expect=1)
    assert datetime.fromisoformat(site.trials()[0]["finished"]).timestamp() <= gone + 1


@on("pbs-history")
def test_a_job_that_is_always_lost_uses_up_its_retries(site):
    site.write_spec(START + "sleep 600", retries=1)
    site.start()
    for count in (1, 2):
        site.until(lambda: len(site.starts()) == count)
        site.cancel(site.starts()[-1])
    site.finish(expect=1)
    assert site.outcomes() == [["lost", "lost"]]


@on("slurm")
def test_a_job_that_can_never_start_fails_at_once(site):
    trials = site.study(site.job(START + VALUE, "-p short", "--time=${{ x }}"), **grid(2, 64))
    assert site.outcomes() == [[2], ["cannot_start"]]
    assert "PartitionTimeLimit" in trials[1]["message"]
    site.assert_clean(ran=site.names()[:1])


@on("slurm", "pbs")
def test_start_timeout_ends_a_wait_in_the_queue(site):
    site.set_busy(True)
    site.study(START + VALUE, start_timeout=3, expect=1)
    assert site.outcomes() == [["cannot_start"]]
    site.assert_clean(ran=[])


@on("slurm", "pbs")
def test_a_duration_leaves_out_the_wait_in_the_queue(site):
    site.set_busy(True)
    site.write_spec("sleep 1", objective={"source": "duration", "direction": "minimize"})
    site.start()
    site.until(site.queue)
    time.sleep(4)
    assert site.trials()[0]["state"] == "queued"
    opened = time.monotonic()
    site.set_busy(False)
    site.until(lambda: site.queue() == [])
    longest = time.monotonic() - opened
    site.finish()
    assert 1 <= site.trials()[0]["value"] <= longest + 1
