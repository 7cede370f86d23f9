"""Tests `walltime: auto`, which estimates each job's time limit."""

import pytest

from backend_setup import PBS, on
from backends import HOLD, START, VALUE, grid

DAY = 24 * 3600


def in_turn(*values):
    return {**grid(*values), "parallel": 1}


@on("slurm", "ssh", "pbs")
def test_a_days_request_comes_down_to_minutes_and_the_report_compares(backend):
    trials = backend.study(
        backend.job("sleep 1\n" + VALUE, backend.time_limit(DAY), walltime="auto"),
        **in_turn(1, 2, 3))
    first, *later = backend.limits()
    assert first == DAY and len(later) == 2
    assert all(120 <= limit <= 600 and limit % 60 == 0 for limit in later)
    assert [trial["runs"][0]["time_requested"] for trial in trials] == backend.limits()
    time = backend.ztune.report()["time"]
    assert time["requested"] == sum(backend.limits())
    assert 3 <= time["used"] < 600 and 0 <= time["queued"] < 600
    lines = backend.ztune.run("report", "--format", "swf").stdout.splitlines()
    assert [float(line.split()[8]) for line in lines if line[0] != ";"] == backend.limits()


@on("slurm")
def test_a_guess_is_backfilled_ahead_of_a_reservation_that_the_script_waits_behind(backend):
    job = backend.job(START + VALUE, backend.time_limit(DAY), walltime="auto")
    backend.study(job, **{**in_turn(1, 2), "trials": 1})
    backend.slurm.run("scontrol", "create", "reservation", "starttime=now+1hour", "duration=120",
                      "nodes=ALL", "users=nobody", "flags=maint")
    backend.slurm.run("sbatch", "-J", "other", str(backend.ztune.folder / "job.sh"))
    backend.study(job, **in_turn(1, 2))
    assert backend.outcomes() == [[1], [2]]
    [original] = backend.slurm.jobs()
    assert (original["state"], original["limit"]) == ("PENDING", "1-00:00:00")
    assert "Reserv" in original["reason"]


@on("slurm", "pbs")
def test_a_guess_is_never_more_than_the_script_asks(backend):
    backend.study(backend.job("sleep 1\n" + VALUE, backend.time_limit(60), walltime="auto"),
                  **in_turn(1, 2))
    assert backend.limits() == [60, 60]


@on("pbs")
def test_a_failure_gives_no_guess(backend):
    backend.study(backend.job(VALUE + "exit $((X == 1))", backend.time_limit(DAY), walltime="auto"),
                  **in_turn(1, 2))
    assert backend.limits() == [DAY, DAY]


@on("pbs")
def test_without_auto_every_job_asks_what_the_script_does(backend):
    backend.study(backend.job(VALUE, backend.time_limit(DAY)), **in_turn(1, 2))
    assert backend.limits() == [DAY, DAY]


@on("slurm", *PBS)
@pytest.mark.slow
def test_a_trial_that_hits_the_guess_runs_again_at_the_scripts_limit(backend):
    backend.write_spec(backend.job(f"{START}[ $X = 1 ] || {HOLD}{VALUE}", backend.time_limit(DAY),
                                   walltime="auto"), retries=0, **in_turn(1, 2))
    backend.start()
    backend.until((backend.work / "held").exists)
    backend.expire(backend.starts()[1])
    backend.finish()
    assert backend.outcomes() == [[1], ["timeout", 2]]
    first, guess, again = backend.limits()
    assert first == again == DAY and guess <= 600
    backend.assert_clean()


@on("pbs")
def test_a_rerun_that_hits_the_scripts_limit_fails_even_across_a_restart(backend):
    backend.write_spec(
        backend.job(f"{START}[ $X = 1 ] || sleep 600\n{VALUE}", backend.time_limit(DAY),
                    walltime="auto"), **in_turn(1, 2))
    backend.start()
    for count in (2, 3):
        backend.until(lambda: len(backend.starts()) == count)
        backend.kill()
        backend.expire(backend.starts()[-1])
        backend.start()
    backend.finish()
    assert backend.outcomes() == [[1], ["timeout", "timeout"]] and backend.limits()[2] == DAY
