"""Tests that Slurm and PBS trials do not write to the base job's outputs."""

from backend_setup import on
from backends import grid
from checkpoints import RESUMING, assert_each_started_fresh, content, production


@on("slurm", "ssh", "pbs")
def test_no_trial_touches_the_base_jobs_checkpoint(backend):
    before = production(backend.work / "runs" / "a")
    backend.ztune.write(str(backend.work / "fit.sh"), f'{RESUMING}; fit "$2"')
    trials = backend.study("sh fit.sh --output_dir runs/a\n", **grid(1, 2, 3))
    assert content(backend.work / "runs" / "a") == before
    assert_each_started_fresh(trials, backend.work)


@on("slurm")
def test_a_script_that_srun_starts_is_isolated(backend):
    before = production(backend.work / "ckpt")
    backend.ztune.write("run.sh", f'{RESUMING}; export SAVE_DIR=ckpt; fit "$SAVE_DIR"')
    trials = backend.study("srun bash run.sh\n", **grid(1, 2))
    assert content(backend.work / "ckpt") == before
    assert_each_started_fresh(trials, backend.work)
