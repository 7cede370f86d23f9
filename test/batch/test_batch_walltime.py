"""`walltime: auto`."""

import pytest

from opening import PBS, on
from sites import HOLD, START, VALUE, grid

DAY = 24 * 3600


def in_turn(*values):
    return {**grid(*values), "parallel": 1}


@on("slurm", "ssh", "pbs")
def test_a_days_request_comes_down_to_minutes_and_the_report_compares(site):
    trials = site.study(site.job("sleep 1\n" + VALUE, site.time_limit(DAY), walltime="auto"),
                        **in_turn(1, 2, 3))
    first, *later = site.limits()
    assert first == DAY and len(later) == 2
    assert all(120 <= limit <= 600 and limit % 60 == 0 for limit in later)
    assert [trial["runs"][0]["time_requested"] for trial in trials] == site.limits()
    time = site.ztune.report()["time"]
    assert time["requested"] == sum(site.limits())
    assert 3 <= time["used"] < 600 and 0 <= time["queued"] < 600
    lines = site.ztune.run("report", "--format", "swf").stdout.splitlines()
    assert [float(line.split()[8]) for line in lines if line[0] != ";"] == site.limits()


@on("slurm")
def test_a_guess_is_backfilled_ahead_of_a_reservation_that_the_script_waits_behind(site):
    job = site.job(START + VALUE, site.time_limit(DAY), walltime="auto")
    site.study(job, **{**in_turn(1, 2), "trials": 1})
    site.slurm.run("scontrol", "create", "reservation", "starttime=now+1hour", "duration=120",
                   "nodes=ALL", "users=nobody", "flags=maint")
    site.slurm.run("sbatch", "-J", "other", str(site.ztune.folder / "job.sh"))
    site.study(job, **in_turn(1, 2))
    assert site.outcomes() == [[1], [2]]
    [original] = site.slurm.jobs()
    assert (original["state"], original["limit"]) == ("PENDING", "1-00:00:00")
    assert "Reserv" in original["reason"]


@on("slurm", "pbs")
def test_a_guess_is_never_more_than_the_script_asks(site):
    site.study(site.job("sleep 1\n" + VALUE, site.time_limit(60), walltime="auto"), **in_turn(1, 2))
    assert site.limits() == [60, 60]


@on("pbs")
def test_a_failure_gives_no_guess(site):
    site.study(site.job(VALUE + "exit $((X == 1))", site.time_limit(DAY), walltime="auto"),
               **in_turn(1, 2))
    assert site.limits() == [DAY, DAY]


@on("pbs")
def test_without_auto_every_job_asks_what_the_script_does(site):
    site.study(site.job(VALUE, site.time_limit(DAY)), **in_turn(1, 2))
    assert site.limits() == [DAY, DAY]


@on("slurm", *PBS)
@pytest.mark.slow
def test_a_trial_that_hits_the_guess_runs_again_at_the_scripts_limit(site):
    site.write_spec(site.job(f"{START}[ $X = 1 ] || {HOLD}{VALUE}", site.time_limit(DAY),
                             walltime="auto"), retries=0, **in_turn(1, 2))
    site.start()
    site.until((site.work / "held").exists)
    site.expire(site.starts()[1])
    site.finish()
    assert site.outcomes() == [[1], ["timeout", 2]]
    first, guess, again = site.limits()
    assert first == again == DAY and guess <= 600
    site.assert_clean()


@on("pbs")
def test_one_that_hits_the_scripts_limit_too_has_failed_even_across_a_restart(site):
    site.write_spec(site.job(f"{START}[ $X = 1 ] || sleep 600\n{VALUE}", site.time_limit(DAY),
                             walltime="auto"), **in_turn(1, 2))
    site.start()
    for count in (2, 3):
        site.until(lambda: len(site.starts()) == count)
        site.kill()
        site.expire(site.starts()[-1])
        site.start()
    site.finish()
    assert site.outcomes() == [[1], ["timeout", "timeout"]] and site.limits()[2] == DAY
