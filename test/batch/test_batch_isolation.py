"""Isolation under the schedulers."""

from opening import on
from checkpoints import RESUMING, assert_each_started_fresh, content, production
from sites import grid


@on("slurm", "ssh", "pbs")
def test_no_trial_touches_the_base_jobs_checkpoint(site):
    before = production(site.work / "runs" / "a")
    site.ztune.write(str(site.work / "fit.sh"), f'{RESUMING}; fit "$2"')
    trials = site.study("sh fit.sh --output_dir runs/a\n", **grid(1, 2, 3))
    assert content(site.work / "runs" / "a") == before
    assert_each_started_fresh(trials, site.work)


@on("slurm")
def test_a_script_that_srun_starts_is_isolated(site):
    before = production(site.work / "ckpt")
    site.ztune.write("run.sh", f'{RESUMING}; export SAVE_DIR=ckpt; fit "$SAVE_DIR"')
    trials = site.study("srun bash run.sh\n", **grid(1, 2))
    assert content(site.work / "ckpt") == before
    assert_each_started_fresh(trials, site.work)
