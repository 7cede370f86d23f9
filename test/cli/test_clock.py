"""Setting the system's clock changes no value, timeout or budget."""

import pytest

from fake_clock import faked_clock
from gated import kill, start_until_trial_1
from local_specs import local_spec, run_study

JUMPS = pytest.mark.parametrize("jump", ["-1h", "+1h"])


@pytest.fixture(autouse=True)
def clock(ztune):
    ztune.env.update(faked_clock(ztune.folder / "clock"))


def set_clock(jump):
    return f"echo {jump} > new; mv new clock"


@JUMPS
def test_a_clock_jump_during_a_job_changes_nothing(ztune, jump):
    command = f"sleep 0.3; {set_clock(jump)}; sleep 0.7; echo value: $X"
    spec = local_spec("", job={"local": {"command": command, "gpus": [0]}}, trials=2, confirm=0,
                      timeout="10m", budget={"time": "20m", "gpu_hours": 0.5})
    report = run_study(ztune, spec)
    assert [trial["state"] for trial in report["trials"]] == ["complete"] * 2
    assert 2 <= report["gpu_hours"] * 3600 < 600
    ztune.write("spec.yaml", {**spec, "objective": {"source": "duration", "direction": "minimize"}})
    ztune.run("rescore", "spec.yaml")
    assert all(1 <= trial["value"] < 300 for trial in ztune.report()["trials"])


def test_a_clock_that_is_set_back_does_not_stop_the_budget(ztune):
    command = f"{set_clock('-1h')}; sleep 1; echo value: $X"
    report = run_study(ztune, local_spec(command, trials=9, confirm=0, budget={"time": "3.5s"}),
                       expect=None)
    assert len(report["trials"]) <= 3


def test_jobs_after_the_clock_was_set_back_do_not_overlap_earlier_ones(ztune):
    spec = local_spec("sleep 1; echo value: $X", trials=3, confirm=0, budget={"time": "4.5s"})
    run_study(ztune, spec)
    ztune.write("clock", "-3s")
    ztune.run("resume", "--trials", "9")
    assert len(ztune.report()["trials"]) <= 4


@JUMPS
def test_a_clock_jump_while_ztune_is_stopped_does_not_spend_the_budget(ztune, jump):
    kill(start_until_trial_1(ztune, confirm=0, timeout="10m", budget={"time": "20m"}))
    ztune.write("new", jump).rename(ztune.folder / "clock")
    with ztune.start("resume") as process:
        assert "study s" in process.stderr.readline()
        ztune.write("go", "")
        process.communicate()
    assert [trial["state"] for trial in ztune.report()["trials"]] == ["complete"] * 3
