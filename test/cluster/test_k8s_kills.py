"""Kills ztune with SIGKILL at random moments, and checks that the study survives."""

import pytest

from kills import kill_count, kill_often
from manifests import pytorch_job
from namespace import Namespace
from studies import REPORT_BATCH, write_spec
from ztune_cli import Ztune


@pytest.mark.slow
def test_no_trial_is_lost_or_run_twice_and_no_job_is_left(
        ztune: Ztune, namespace: Namespace) -> None:
    template = namespace.template(f"hostname >> /shared/starts; barrier; {REPORT_BATCH}")
    namespace.create(pytorch_job(template, workers=1, suspend=True))
    parameters = {"batch": {"type": "int", "low": 1, "high": 1000}}
    write_spec(ztune, parameters=parameters, seed=5)
    count = kill_often(ztune, kill_count(25), 1.0)

    trials = ztune.report()["trials"]
    assert [trial["value"] for trial in trials] == [trial["params"]["batch"] for trial in trials]
    assert [job["metadata"]["name"] for job in namespace.submitted()] == [
        trial["job"] for trial in trials]
    assert sorted((namespace.shared / "starts").read_text().split()) == sorted(
        f"{trial['job']}-{pod}" for trial in trials for pod in ("master-0", "worker-0"))
    assert len(trials) == count and namespace.leftovers() == []

    # The trials depend only on the seed and the values, so a local study is the reference.
    ztune.run("run", write_spec(
        ztune, name="calm", job={"local": {"command": "echo Elapsed time: ${{ batch }} seconds"}},
        parameters=parameters, patch={}, seed=5, trials=count))
    assert [one["params"] for one in ztune.report()["trials"]] == [one["params"] for one in trials]
