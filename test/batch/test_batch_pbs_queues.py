"""Tests how PBS queues, limits and administrators affect a study."""

import time
from datetime import datetime

import pytest

from backend_setup import PBS, on
from backends import HELD, START, VALUE, WAIT, grid
from fake_pbs import Queue


@on("pbs")
def test_a_job_that_can_never_run_on_the_present_nodes_waits_and_says_why(backend):
    backend.pbs.node_gpus = 0
    job = backend.job(START + VALUE, "-l select=1:ngpus=1")
    [trial] = backend.study(job, start_timeout=1, expect=1)
    assert "start_timeout" in trial["message"]
    assert "Can Never Run: Insufficient amount of resource: ngpus" in trial["message"]
    backend.write_spec(job, name="patient")
    backend.start()
    backend.until(backend.queue)
    before = len(backend.commands.calls("qstat"))
    backend.until(lambda: len(backend.commands.calls("qstat")) > before + 2)
    backend.pbs.node_gpus = 1
    backend.finish()
    assert backend.outcomes() == [[500]]


@on("pbs")
def test_a_queue_that_is_closed_for_a_while_costs_no_trial(backend):
    backend.start_held(retries=0, **{**grid(1, 2, 3), "parallel": 1})
    backend.pbs.queues["workq"].enabled = False
    backend.release()
    backend.until(lambda: backend.pbs.refusals)
    backend.pbs.queues["workq"].enabled = True
    assert "is waiting: qsub: Queue is not enabled" in backend.finish()
    assert backend.outcomes() == [[1], [2], [3]]


@on("pbs-history")
@pytest.mark.slow
def test_a_guess_that_a_routing_queue_drops_costs_no_trial_and_is_not_made_again(backend):
    backend.pbs.queues.update(route=Queue(destination="workq"), workq=Queue(shortest=3600))
    backend.study(backend.job(VALUE, "-q route", backend.time_limit(86400), walltime="auto"),
                  retries=0,
                  **{**grid(1, 2, 3), "parallel": 1})
    assert backend.outcomes() == [[1], ["lost", 2], [3]]
    assert [limit == 86400 for limit in backend.limits()] == [True, False, True, True]


@on("pbs")
def test_the_gpus_of_a_job_that_pbs_has_forgotten_still_count(backend):
    backend.commands.intercept("qstat", "echo qstat: End of File >&2; exit 1")
    backend.write_spec(backend.job(f"touch held; {WAIT}\n{VALUE}", "-l select=2:ngpus=2"))
    backend.start()
    backend.until((backend.work / "held").exists)
    backend.kill()
    backend.release()
    backend.until(lambda: backend.queue() == [])
    backend.commands.intercept("qstat", "")
    backend.run()
    assert backend.trials()[0]["runs"][0]["gpus"] == 4


@on("pbs")
def test_a_script_without_a_first_line_is_refused_where_the_login_shell_is_csh(backend):
    backend.commands.add("getent", ["sh", "-c", "echo ann:x:1:1::/home/ann:/bin/tcsh"])
    backend.write_spec(backend.job(""))
    backend.ztune.write("job.sh", f"#PBS -l walltime=2:00\n{VALUE}")
    for command in ("check", "run"):
        errors = backend.ztune.run(command, "spec.yaml", expect=2).stderr
        assert "/bin/tcsh" in errors and "#!/bin/bash" in errors
    assert backend.submitted() == []
    backend.ztune.write("job.sh", f"#PBS -S /bin/bash\n{VALUE}")
    backend.ztune.run("check", "spec.yaml")


@on("pbs")
def test_the_login_shell_is_the_accounts_and_not_that_of_the_terminal(backend):
    backend.commands.add("getent", ["sh", "-c", "echo ann:x:1:1::/home/ann:/bin/bash"])
    backend.ztune.env["SHELL"] = "/usr/bin/fish"
    backend.write_spec(backend.job(""))
    backend.ztune.write("job.sh", f"#PBS -l walltime=2:00\n{VALUE}")
    assert "login shell" not in backend.ztune.run("check", "spec.yaml").stderr


@on(*PBS)
def test_what_pbs_printed_is_shown_for_a_job_whose_script_never_began(backend):
    shell = backend.ztune.write("shell",
                                "#!/bin/sh\nsleep 3; echo Illegal variable name.; exit 1\n")
    shell.chmod(0o755)
    backend.pbs.login_shell = str(shell)
    [trial] = backend.study(VALUE, expect=1)
    assert trial["reason"] == "cannot_start" and "Illegal variable name." in trial["message"]


@on("pbs")
def test_a_job_that_alone_exceeds_a_limit_fails_and_one_that_others_crowd_out_waits(backend):
    backend.pbs.queues["workq"].max_queued_cpus = 4
    backend.write_spec(backend.job(f"{START}{WAIT}\n{VALUE}", "-l select=1:ncpus=${{ x }}"),
                       **{**grid(2, 3, 5), "parallel": 2})
    backend.start()
    backend.until(lambda: backend.pbs.refusals)
    backend.release()
    backend.until(lambda: len(backend.starts()) == 2)
    backend.finish()
    assert backend.outcomes() == [[2], [3], ["cannot_start"]]
    assert "limit on resource ncpus in queue workq" in backend.trials()[2]["message"]


@on("pbs-history")
def test_a_job_that_is_deleted_by_force_ends_at_once_and_at_the_time_that_pbs_gives(backend):
    name = backend.start_held(retries=0)
    backend.kill()
    time.sleep(2)
    before = time.time()
    backend.pbs.delete_by_force(backend.pbs.named(name))
    deleted = time.time()
    time.sleep(2)
    backend.run(expect=1)
    [trial] = backend.trials()
    assert trial["reason"] == "lost"
    assert int(before) <= datetime.fromisoformat(trial["finished"]).timestamp() <= deleted


@on("pbs-history")
def test_a_variable_that_looks_like_qstat_output_is_not_misparsed(backend):
    backend.ztune.env["NOTE"] = ("a\n    Exit_status = -27\n\nJob Id: 5.x\n    Job_Name = x\n"
                                 "    job_state = F\nqstat: End of File\n")
    name = backend.start_held(backend.job(HELD, "-V"))
    backend.pbs.requeue(backend.pbs.named(name))
    backend.finish()
    assert backend.outcomes() == [["lost", 500]]
