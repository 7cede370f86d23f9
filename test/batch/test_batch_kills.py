"""`kill -9` at random moments."""

import random
import time

import pytest

from kills import kill_count
from opening import FORGETFUL, FORGETFUL_SSH, MIN_JOB_AGE, on
from sites import START, VALUE

TRIALS = 40
# The last jobs wait for the last kill, so that there is always a study to be killed.
BODY = f"""{START}echo 'value: -1'; sleep $((2 + X % 4))
[ ${{{{ trial.number }}}} -lt {TRIALS - 2} ] || until [ -e go ]; do sleep 0.2; done
{VALUE}"""


def pause_until_forgotten(site):
    """Kills ztune while it has jobs, and waits until the scheduler knows nothing of them."""
    site.start()
    site.until(site.queue)
    site.kill()
    time.sleep(MIN_JOB_AGE)
    site.until(lambda: site.queue() == [] and (site.kind == "pbs" or site.submitted() == []))


def kill_often(site, kills):
    chance = random.Random(kills)
    site.write_spec(BODY, trials=TRIALS, parallel=8, seed=5, sampler="random")
    for count in range(kills):
        if count == 2:
            pause_until_forgotten(site)
            continue
        process = site.start()
        # Half of the kills fall among the first finds and submits.
        time.sleep(chance.uniform(0, chance.choice([0.5, 2.5])))
        assert process.poll() is None, process.communicate()[1]
        site.kill()
    site.release()
    site.run()


@on(FORGETFUL, FORGETFUL_SSH, "pbs")
@pytest.mark.slow
def test_no_trial_is_lost_or_run_twice_and_no_job_is_left(site):
    kill_often(site, kill_count(30))
    trials = site.trials()
    assert len(trials) == TRIALS
    assert site.outcomes() == [[trial["params"]["x"]] for trial in trials]
    for trial in trials:
        assert site.log(trial) == f"value: -1\nvalue: {trial['value']}\n"
    site.assert_clean()
