"""Kills ztune with `kill -9` at random moments."""

import pytest

from kills import kill_count, kill_often
from local_specs import local_spec

SCRIPT = 'echo ${{ trial.number }} >> starts; echo "value: -1"; sleep 0.03; echo "value: $X"'


@pytest.mark.parametrize("parallel", [1, 3])
def test_no_trial_is_lost_or_run_twice_and_no_job_is_left(ztune, parallel):
    ztune.write("spec.yaml", local_spec(SCRIPT, seed=5, parallel=parallel))
    count = kill_often(ztune, kill_count(60), 0.12)

    trials = ztune.report()["trials"]
    assert sorted(map(int, (ztune.folder / "starts").read_text().split())) == list(range(count))
    assert [(trial["value"], len(trial["runs"])) for trial in trials] == [
        (trial["params"]["x"], 1) for trial in trials]
    for trial in trials:
        assert (ztune.folder / trial["log"]).read_text() == f"value: -1\nvalue: {trial['value']}\n"
    assert not (ztune.folder / ".ztune-jobs").exists()
    if parallel == 1:
        ztune.run("run", "spec.yaml", "--name", "calm", "--trials", str(count))
        assert [one["params"] for one in ztune.report()["trials"]] == [
            one["params"] for one in trials]
