"""Isolation on a volume that the trials share with the base job."""

from checkpoints import RESUMING, assert_each_started_fresh, content, production
from manifests import suspended_job
from studies import arguments, log_of, run_study


def test_no_trial_touches_the_base_jobs_checkpoint(ztune, namespace):
    before = production(namespace.shared / "ckpt")
    settings = namespace.create({"apiVersion": "v1", "kind": "ConfigMap",
                                 "metadata": {"generateName": "settings-"},
                                 "data": {"WANDB_RUN_ID": "production"}})
    namespace.create(suspended_job("Job", namespace.template(
        f'{RESUMING}; fit "$(option --output-dir "$@")"; echo "tracker: $WANDB_RUN_ID"',
        args=["--output-dir", "/shared/ckpt", "--log-dir", "/tmp/own"],
        envFrom=[{"configMapRef": {"name": settings["metadata"]["name"]}}])))
    trials = run_study(ztune, trials=2, parallel=2,
                       objective={"regex": "value: {number}", "direction": "minimize"})
    assert content(namespace.shared / "ckpt") == before
    assert_each_started_fresh(trials, namespace.shared, "/shared/")
    assert "/tmp/own" in arguments(log_of(ztune, trials[0]))
    assert f"tracker: {trials[0]['job']}" in log_of(ztune, trials[0])
