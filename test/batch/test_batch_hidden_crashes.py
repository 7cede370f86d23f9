"""A crash that a job's script hides fails its trial, on every back end."""

import pytest

from cloud_sites import CLOUD
from crashing import EXITS, HEALTHY, KILLED, PROGRAM
from opening import on
from sites import grid


def check_study(site, script):
    program = site.ztune.write("bin/python", PROGRAM)
    program.chmod(0o755)
    trials = site.study(script.format(python=program), confirm=0, **grid(HEALTHY, EXITS, KILLED))
    trials.sort(key=lambda trial: -trial["params"]["x"])
    assert [(trial["value"], trial["reason"]) for trial in trials] == [
        (HEALTHY, None), (None, "exit_code"), (None, "exit_code")]
    assert "ztune~" not in site.log(trials[0])
    assert site.queue() == []


@on("local", "slurm", "pbs", *CLOUD)
def test_a_crash_behind_a_pipe_fails_its_trial(site):
    check_study(site, "{python} train.py | cat")


@on("slurm")
@pytest.mark.parametrize("script", [
    "srun {python} train.py\necho finished",
    "srun {python} train.py &\nwait\nexit 0",
    "srun bash -c '{python} train.py 2>&1 | tee log-$X'",
])
def test_a_crash_in_a_step_of_slurm_fails_its_trial(site, script):
    check_study(site, script)
