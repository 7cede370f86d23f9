"""What the queues, limits and administrators of a PBS site do to a study."""

import time
from datetime import datetime

import pytest

from fake_pbs import Queue
from opening import PBS, on
from sites import HELD, START, VALUE, WAIT, grid


@on("pbs")
def test_a_job_that_can_never_run_on_the_present_nodes_waits_and_says_why(site):
    site.pbs.node_gpus = 0
    job = site.job(START + VALUE, "-l select=1:ngpus=1")
    [trial] = site.study(job, start_timeout=1, expect=1)
    assert "start_timeout" in trial["message"]
    assert "Can Never Run: Insufficient amount of resource: ngpus" in trial["message"]
    site.write_spec(job, name="patient")
    site.start()
    site.until(site.queue)
    before = len(site.commands.calls("qstat"))
    site.until(lambda: len(site.commands.calls("qstat")) > before + 2)
    site.pbs.node_gpus = 1
    site.finish()
    assert site.outcomes() == [[500]]


@on("pbs")
def test_a_queue_that_is_closed_for_a_while_costs_no_trial(site):
    site.start_held(retries=0, **{**grid(1, 2, 3), "parallel": 1})
    site.pbs.queues["workq"].enabled = False
    site.release()
    site.until(lambda: site.pbs.refusals)
    site.pbs.queues["workq"].enabled = True
    assert "is waiting: qsub: Queue is not enabled" in site.finish()
    assert site.outcomes() == [[1], [2], [3]]


@on("pbs-history")
@pytest.mark.slow
def test_a_guess_that_a_routing_queue_drops_costs_no_trial_and_is_not_made_again(site):
    site.pbs.queues.update(route=Queue(destination="workq"), workq=Queue(shortest=3600))
    site.study(site.job(VALUE, "-q route", site.time_limit(86400), walltime="auto"), retries=0,
               **{**grid(1, 2, 3), "parallel": 1})
    assert site.outcomes() == [[1], ["lost", 2], [3]]
    assert [limit == 86400 for limit in site.limits()] == [True, False, True, True]


@on("pbs")
def test_the_gpus_of_a_job_that_pbs_has_forgotten_still_count(site):
    site.commands.intercept("qstat", "echo qstat: End of File >&2; exit 1")
    site.write_spec(site.job(f"touch held; {WAIT}\n{VALUE}", "-l select=2:ngpus=2"))
    site.start()
    site.until((site.work / "held").exists)
    site.kill()
    site.release()
    site.until(lambda: site.queue() == [])
    site.commands.intercept("qstat", "")
    site.run()
    assert site.trials()[0]["runs"][0]["gpus"] == 4


@on("pbs")
def test_a_script_without_a_first_line_is_refused_where_the_login_shell_is_csh(site):
    site.commands.add("getent", ["sh", "-c", "echo ann:x:1:1::/home/ann:/bin/tcsh"])
    site.write_spec(site.job(""))
    site.ztune.write("job.sh", f"#PBS -l walltime=2:00\n{VALUE}")
    for command in ("check", "run"):
        errors = site.ztune.run(command, "spec.yaml", expect=2).stderr
        assert "/bin/tcsh" in errors and "#!/bin/bash" in errors
    assert site.submitted() == []
    site.ztune.write("job.sh", f"#PBS -S /bin/bash\n{VALUE}")
    site.ztune.run("check", "spec.yaml")


@on("pbs")
def test_the_login_shell_is_the_accounts_and_not_that_of_the_terminal(site):
    site.commands.add("getent", ["sh", "-c", "echo ann:x:1:1::/home/ann:/bin/bash"])
    site.ztune.env["SHELL"] = "/usr/bin/fish"
    site.write_spec(site.job(""))
    site.ztune.write("job.sh", f"#PBS -l walltime=2:00\n{VALUE}")
    assert "login shell" not in site.ztune.run("check", "spec.yaml").stderr


@on(*PBS)
def test_what_pbs_printed_is_shown_for_a_job_whose_script_never_began(site):
    shell = site.ztune.write("shell", "#!/bin/sh\nsleep 3; echo Illegal variable name.; exit 1\n")
    shell.chmod(0o755)
    site.pbs.login_shell = str(shell)
    [trial] = site.study(VALUE, expect=1)
    assert trial["reason"] == "cannot_start" and "Illegal variable name." in trial["message"]


@on("pbs")
def test_a_job_that_alone_exceeds_a_limit_fails_and_one_that_others_crowd_out_waits(site):
    site.pbs.queues["workq"].max_queued_cpus = 4
    site.write_spec(site.job(f"{START}{WAIT}\n{VALUE}", "-l select=1:ncpus=${{ x }}"),
                    **{**grid(2, 3, 5), "parallel": 2})
    site.start()
    site.until(lambda: site.pbs.refusals)
    site.release()
    site.until(lambda: len(site.starts()) == 2)
    site.finish()
    assert site.outcomes() == [[2], [3], ["cannot_start"]]
    assert "limit on resource ncpus in queue workq" in site.trials()[2]["message"]


@on("pbs-history")
def test_a_job_that_is_deleted_by_force_ends_at_once_and_at_the_time_that_pbs_gives(site):
    name = site.start_held(retries=0)
    site.kill()
    time.sleep(2)
    before = time.time()
    site.pbs.delete_by_force(site.pbs.named(name))
    deleted = time.time()
    time.sleep(2)
    site.run(expect=1)
    [trial] = site.trials()
    assert trial["reason"] == "lost"
    assert int(before) <= datetime.fromisoformat(trial["finished"]).timestamp() <= deleted


@on("pbs-history")
def test_a_variable_whose_lines_look_like_qstats_own_misleads_nothing(site):
    site.ztune.env["NOTE"] = ("a\n    Exit_status = -27\n\nJob Id: 5.x\n    Job_Name = x\n"
                              "    job_state = F\nqstat: End of File\n")
    name = site.start_held(site.job(HELD, "-V"))
    site.pbs.requeue(site.pbs.named(name))
    site.finish()
    assert site.outcomes() == [["lost", 500]]
