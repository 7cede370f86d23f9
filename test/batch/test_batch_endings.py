"""Tests the state that a trial gets when the scheduler or a person ends its job."""

import time
from datetime import datetime

import pytest

from backend_setup import BATCH, PBS, on
from backends import HELD, START, VALUE, grid

# On SIGTERM, this script prints a number and exits with 0.
GRACEFUL = f"trap 'echo value: 1; exit 0' TERM\n{HELD}"


def assert_ran_again(backend):
    assert backend.outcomes() == [["lost", 500]]
    assert backend.submitted() == backend.names() and len(set(backend.names())) == 2
    backend.assert_clean()


@on("slurm")
@pytest.mark.slow
def test_a_job_over_slurms_time_limit_is_a_timeout(backend):
    [trial] = backend.study(backend.job(START + "echo 'value: 1'; sleep 600", "--time=1"), expect=1)
    assert backend.outcomes() == [["timeout"]] and backend.log(trial).startswith("value: 1\n")
    backend.assert_clean()


@on(*PBS)
@pytest.mark.parametrize("old_release", [False, True])
@pytest.mark.parametrize("limit, reason", [("walltime", "timeout"), ("mem", "oom")])
def test_a_job_over_a_limit_of_pbs_fails_for_that_reason(backend, old_release, limit, reason):
    backend.pbs.old_release, backend.pbs.output_delay = old_release, 5
    name = backend.start_held(backend.job(GRACEFUL, "-l walltime=1:00:00,mem=1gb"))
    backend.pbs.exceed_limit(backend.pbs.named(name), limit)
    backend.finish(expect=1)
    assert backend.outcomes() == [[reason]]
    backend.assert_clean()


@on("pbs")
def test_a_time_limit_is_known_although_the_script_keeps_its_output_on_the_node(backend):
    backend.expire(backend.start_held(backend.job(GRACEFUL, backend.time_limit(3600), "-k oe")))
    backend.finish(expect=1)
    assert backend.outcomes() == [["timeout"]]


@on("pbs")
def test_a_time_limit_reached_while_ztune_was_dead_is_known_without_history(backend):
    backend.pbs.kill_delay = 0
    name = backend.start_held(backend.job(HELD, backend.time_limit(3600)))
    backend.kill()
    backend.expire(name)
    backend.until(lambda: backend.queue() == [])
    backend.run(expect=1)
    assert backend.outcomes() == [["timeout"]]


@on("slurm")
def test_slurms_out_of_memory_state_is_oom(backend):
    # The test cluster has no cgroups to enforce a limit.
    backend.commands.intercept("squeue", 'real "$@" | sed s/FAILED/OUT_OF_MEMORY/; exit')
    backend.study("echo 'value: 1'; sh -c 'kill -9 $$'", expect=1)
    assert backend.outcomes() == [["oom"]]


@on(*BATCH)
def test_a_cancelled_job_is_run_again(backend):
    backend.cancel(backend.start_held(GRACEFUL))
    assert "trial 0 will run again (retry 1 of 2)" in backend.finish()
    assert backend.log(backend.trials()[0]["runs"][0]).startswith("before\n")
    assert_ran_again(backend)


@on(*PBS)
def test_a_job_cancelled_with_no_grace_period_is_run_again(backend):
    backend.pbs.kill_delay = 0
    backend.cancel(backend.start_held())
    backend.finish()
    assert_ran_again(backend)


@on("slurm", *PBS)
def test_a_job_cancelled_in_the_queue_is_run_again(backend):
    backend.set_busy(True)
    backend.write_spec(START + VALUE)
    backend.start()
    backend.until(lambda: backend.queue() and backend.commands.calls(backend.status_command))
    backend.cancel(backend.queue()[0])
    backend.set_busy(False)
    backend.finish()
    assert backend.outcomes() == [["lost", 500]]
    backend.assert_clean(ran=backend.names()[1:])


@on("slurm", *PBS)
def test_a_requeued_job_runs_again_under_a_new_name(backend):
    backend.requeue(backend.start_held())
    backend.finish()
    assert_ran_again(backend)


@on("slurm", *PBS)
def test_a_job_that_was_requeued_while_ztune_was_dead_does_not_run_its_script_twice(backend):
    name = backend.start_held(backend.job(HELD, backend.pick("--requeue", "-r y")))
    backend.kill()
    backend.requeue(name)
    if backend.kind == "slurm":
        backend.skip_requeue_delay(name)
    backend.until(lambda: backend.queue() == [])
    backend.run()
    assert_ran_again(backend)


@on("slurm")
def test_a_preempted_job_is_run_again(backend):
    backend.start_held(GRACEFUL)
    backend.slurm.run("sbatch", "-J", "other", "-p", "urgent", "--exclusive", "--wrap", "true")
    backend.finish()
    assert_ran_again(backend)


@on("slurm")
@pytest.mark.parametrize("directive", ["--requeue", "--no-requeue"])
def test_a_job_whose_node_fails_is_run_again(backend, directive):
    backend.start_held(backend.job(GRACEFUL, directive))
    # The node returns to service as soon as its daemon is heard from.
    backend.slurm.run("scontrol", "update", "node=testbed", "state=down", "reason=test")
    backend.finish()
    assert_ran_again(backend)


@on("slurm", *PBS)
@pytest.mark.parametrize("body", [HELD, START + "mkdir held; sleep 600"], ids=["loop", "program"])
def test_a_killed_job_has_finished_when_it_died_and_not_when_that_was_seen(backend, body):
    name = backend.start_held(body, retries=0)
    backend.kill()
    backend.cancel(name)
    backend.until(lambda: backend.queue() == [])
    gone = time.time()
    time.sleep(3)
    backend.run(expect=1)
    assert datetime.fromisoformat(backend.trials()[0]["finished"]).timestamp() <= gone + 1


@on("pbs-history")
def test_a_job_that_is_always_lost_uses_up_its_retries(backend):
    backend.write_spec(START + "sleep 600", retries=1)
    backend.start()
    for count in (1, 2):
        backend.until(lambda: len(backend.starts()) == count)
        backend.cancel(backend.starts()[-1])
    backend.finish(expect=1)
    assert backend.outcomes() == [["lost", "lost"]]


@on("slurm")
def test_a_job_that_can_never_start_fails_at_once(backend):
    trials = backend.study(backend.job(START + VALUE, "-p short", "--time=${{ x }}"), **grid(2, 64))
    assert backend.outcomes() == [[2], ["cannot_start"]]
    assert "PartitionTimeLimit" in trials[1]["message"]
    backend.assert_clean(ran=backend.names()[:1])


@on("slurm", "pbs")
def test_start_timeout_ends_a_wait_in_the_queue(backend):
    backend.set_busy(True)
    backend.study(START + VALUE, start_timeout=3, expect=1)
    assert backend.outcomes() == [["cannot_start"]]
    backend.assert_clean(ran=[])


@on("slurm", "pbs")
def test_a_duration_leaves_out_the_wait_in_the_queue(backend):
    backend.set_busy(True)
    backend.write_spec("sleep 1", objective={"source": "duration", "direction": "minimize"})
    backend.start()
    backend.until(backend.queue)
    time.sleep(4)
    assert backend.trials()[0]["state"] == "queued"
    opened = time.monotonic()
    backend.set_busy(False)
    backend.until(lambda: backend.queue() == [])
    longest = time.monotonic() - opened
    backend.finish()
    assert 1 <= backend.trials()[0]["value"] <= longest + 1
