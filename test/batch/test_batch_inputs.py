"""A batch job's files are fingerprinted where it runs, and its run time ignores the clock."""

import pytest

from backend_setup import on
from backends import HOLD, VALUE
from fake_clock import faked_clock


@on("slurm", "ssh", "pbs")
def test_a_changed_script_that_the_job_runs_is_refused(backend):
    (backend.work / "code").mkdir()
    (backend.work / "code/train.sh").write_text(f". ./env.sh\n{VALUE}")
    (backend.work / "code/env.sh").write_text("")
    backend.study("cd code\nsh train.sh\n", confirm=0)
    (backend.work / "code/env.sh").write_text("X=1")
    assert "code/env.sh has changed" in backend.run("resume", "--trials", "2", expect=2)
    (backend.work / "code/env.sh").write_text("")
    backend.run("resume", "--trials", "2")
    assert len(backend.submitted()) == 2


@on("pbs")
def test_a_change_on_the_login_host_pauses_a_running_study(backend):
    # This ssh runs its command here, and keeps what ztune sends.
    backend.commands.add("ssh", ["sh", "-c", f"tee {backend.work}/sent | bash -s"])
    (backend.work / "train.py").write_text("import model")
    (backend.work / "model.py").write_text("")
    job = backend.job(f"python3 train.py\n{HOLD}{VALUE}", ssh="login", workdir=str(backend.work))
    backend.start_held(job, trials=2)

    def looks():
        return (backend.work / "sent").read_text().count("\nstat -L")
    (backend.work / "model.py").write_text("# edited")
    before = looks()
    backend.until(lambda: looks() > before)
    backend.release()
    assert f"login:{backend.work}/model.py has changed" in backend.finish(expect=4)
    assert backend.outcomes() == [[500]]
    backend.run("resume", expect=2)


@on("pbs")
@pytest.mark.parametrize("jump", ["-1h", "+1h"])
def test_setting_the_clock_changes_neither_a_duration_nor_a_timeout(backend, jump):
    clock = backend.work / "clock"
    backend.ztune.env.update(faked_clock(clock))
    body = f"date +%s > dates; echo {jump} > new; mv new clock; date +%s >> dates; sleep 7\n"
    [trial] = backend.study(backend.job(body, "-V"), timeout="10m", budget={"time": "20m"},
                            objective={"source": "duration", "direction": "minimize"})
    before, after = map(int, (backend.work / "dates").read_text().split())
    assert abs(after - before) > 3000
    assert 6.9 <= trial["value"] < 300


@on("pbs")
def test_a_timeout_still_ends_a_job_after_the_clock_was_set_back(backend):
    backend.ztune.env.update(faked_clock(backend.work / "clock"))
    backend.study(backend.job(f"echo -1h > new; mv new clock\n{HOLD}", "-V"), timeout=2, expect=1)
    assert backend.outcomes() == [["timeout"]]
