"""A batch job's files are fingerprinted where it runs, and its run time ignores the clock."""

import pytest

from fake_clock import faked_clock
from opening import on
from sites import HOLD, VALUE


@on("slurm", "ssh", "pbs")
def test_a_changed_script_that_the_job_runs_is_refused(site):
    (site.work / "code").mkdir()
    (site.work / "code/train.sh").write_text(f". ./env.sh\n{VALUE}")
    (site.work / "code/env.sh").write_text("")
    site.study("cd code\nsh train.sh\n", confirm=0)
    (site.work / "code/env.sh").write_text("X=1")
    assert "code/env.sh has changed" in site.run("resume", "--trials", "2", expect=2)
    (site.work / "code/env.sh").write_text("")
    site.run("resume", "--trials", "2")
    assert len(site.submitted()) == 2


@on("pbs")
def test_a_change_on_the_login_host_pauses_a_running_study(site):
    # This ssh runs its command here, and keeps what ztune sends.
    site.commands.add("ssh", ["sh", "-c", f"tee {site.work}/sent | bash -s"])
    (site.work / "train.py").write_text("import model")
    (site.work / "model.py").write_text("")
    job = site.job(f"python3 train.py\n{HOLD}{VALUE}", ssh="login", workdir=str(site.work))
    site.start_held(job, trials=2)

    def looks():
        return (site.work / "sent").read_text().count("\nstat -L")
    (site.work / "model.py").write_text("# edited")
    before = looks()
    site.until(lambda: looks() > before)
    site.release()
    assert f"login:{site.work}/model.py has changed" in site.finish(expect=4)
    assert site.outcomes() == [[500]]
    site.run("resume", expect=2)


@on("pbs")
@pytest.mark.parametrize("jump", ["-1h", "+1h"])
def test_setting_the_clock_changes_neither_a_duration_nor_a_timeout(site, jump):
    clock = site.work / "clock"
    site.ztune.env.update(faked_clock(clock))
    body = f"date +%s > dates; echo {jump} > new; mv new clock; date +%s >> dates; sleep 7\n"
    [trial] = site.study(site.job(body, "-V"), timeout="10m", budget={"time": "20m"},
                         objective={"source": "duration", "direction": "minimize"})
    before, after = map(int, (site.work / "dates").read_text().split())
    assert abs(after - before) > 3000
    assert 6.9 <= trial["value"] < 300


@on("pbs")
def test_a_timeout_still_ends_a_job_after_the_clock_was_set_back(site):
    site.ztune.env.update(faked_clock(site.work / "clock"))
    site.study(site.job(f"echo -1h > new; mv new clock\n{HOLD}", "-V"), timeout=2, expect=1)
    assert site.outcomes() == [["timeout"]]
