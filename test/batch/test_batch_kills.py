"""Kills ztune with SIGKILL at random moments, and checks that the study survives."""

import random
import time

import pytest

from backend_setup import SLURM_NO_HISTORY, SSH_NO_HISTORY, MIN_JOB_AGE, on
from backends import START, VALUE
from kills import kill_count

TRIALS = 40
# The last jobs wait for the last kill, so that there is always a study to be killed.
BODY = f"""{START}echo 'value: -1'; sleep $((2 + X % 4))
[ ${{{{ trial.number }}}} -lt {TRIALS - 2} ] || until [ -e go ]; do sleep 0.2; done
{VALUE}"""


def pause_until_forgotten(backend):
    """Kills ztune while it has jobs, and waits until the scheduler knows nothing of them."""
    backend.start()
    backend.until(backend.queue)
    backend.kill()
    time.sleep(MIN_JOB_AGE)
    backend.until(lambda: backend.queue() == []
                  and (backend.kind == "pbs" or backend.submitted() == []))


def kill_often(backend, kills):
    chance = random.Random(kills)
    backend.write_spec(BODY, trials=TRIALS, parallel=8, seed=5, sampler="random")
    for count in range(kills):
        if count == 2:
            pause_until_forgotten(backend)
            continue
        process = backend.start()
        # Half of the kills fall among the first finds and submits.
        time.sleep(chance.uniform(0, chance.choice([0.5, 2.5])))
        assert process.poll() is None, process.communicate()[1]
        backend.kill()
    backend.release()
    backend.run()


@on(SLURM_NO_HISTORY, SSH_NO_HISTORY, "pbs")
@pytest.mark.slow
def test_no_trial_is_lost_or_run_twice_and_no_job_is_left(backend):
    kill_often(backend, kill_count(30))
    trials = backend.trials()
    assert len(trials) == TRIALS
    assert backend.outcomes() == [[trial["params"]["x"]] for trial in trials]
    for trial in trials:
        assert backend.log(trial) == f"value: -1\nvalue: {trial['value']}\n"
    backend.assert_clean()
