"""A crash that a job's script hides fails its trial, on every back end."""

import pytest

from backend_setup import on
from backends import grid
from cloud_backends import CLOUD
from crashing import EXITS, HEALTHY, KILLED, PROGRAM


def check_study(backend, script):
    program = backend.ztune.write("bin/python", PROGRAM)
    program.chmod(0o755)
    trials = backend.study(script.format(python=program), confirm=0, **grid(HEALTHY, EXITS, KILLED))
    trials.sort(key=lambda trial: -trial["params"]["x"])
    assert [(trial["value"], trial["reason"]) for trial in trials] == [
        (HEALTHY, None), (None, "exit_code"), (None, "exit_code")]
    assert "ztune~" not in backend.log(trials[0])
    assert backend.queue() == []


@on("local", "slurm", "pbs", *CLOUD)
def test_a_crash_behind_a_pipe_fails_its_trial(backend):
    check_study(backend, "{python} train.py | cat")


@on("slurm")
@pytest.mark.parametrize("script", [
    "srun {python} train.py\necho finished",
    "srun {python} train.py &\nwait\nexit 0",
    "srun bash -c '{python} train.py 2>&1 | tee log-$X'",
])
def test_a_crash_in_a_step_of_slurm_fails_its_trial(backend, script):
    check_study(backend, script)
