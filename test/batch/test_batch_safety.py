"""A job inherits only what it should, exposes no secret, and releases its resources."""

import os
import stat
import subprocess

import pytest

from backend_setup import on
from backends import HELD, HOLD, START, VALUE, grid

OF_THE_ALLOCATION = {
    "SLURM_CPU_BIND": "quiet,mask_cpu:0x3", "SLURM_CPUS_PER_TASK": "2", "SLURM_MEM_PER_CPU": "100",
    "SRUN_CPUS_PER_TASK": "2", "PMI_RANK": "3", "PMIX_RANK": "3", "PBS_ARRAY_INDEX": "4",
    "PBS_O_LANG": "old", "CUDA_VISIBLE_DEVICES": "5", "TMPDIR": "/var/tmp/job.9077"}
OF_THE_USER = {"SLURM_TIME_FORMAT": "standard", "SLURM_MPI_TYPE": "none", "SBATCH_COMMENT": "mine",
               "PBS_CONF_FILE": "/etc/other.conf", "PBS_DEFAULT": "pbs01", "PMIX_MCA_gds": "hash"}


@on("slurm", "pbs")
def test_a_trial_inherits_the_users_settings_but_not_the_allocation_that_ztune_runs_in(backend):
    job_id = backend.pick({"SLURM_JOB_ID": "9077"}, {"PBS_JOBID": "9077.pbs01"})
    backend.ztune.env.update({**job_id, **OF_THE_ALLOCATION, **OF_THE_USER})
    [trial] = backend.study(backend.job("env\n" + VALUE, backend.pick("--export=ALL", "-V")))
    seen = {tuple(line.split("=", 1)) for line in backend.log(trial).splitlines()}
    assert seen >= OF_THE_USER.items() and not seen & (OF_THE_ALLOCATION | job_id).items()


@on("pbs")
def test_outside_an_allocation_every_variable_is_the_users(backend):
    backend.ztune.env.update(SRUN_CPUS_PER_TASK="2", CUDA_VISIBLE_DEVICES="5")
    backend.study(backend.job('echo "value: $SRUN_CPUS_PER_TASK$CUDA_VISIBLE_DEVICES"', "-V"))
    assert backend.outcomes() == [[25]]


@on("slurm")
def test_only_the_owner_can_read_a_jobs_script_and_its_outputs_keep_the_umask(backend):
    before = os.umask(0o002)
    try:
        backend.study(f"TOKEN=hunter2\ntouch model\n{VALUE}", cleanup="never")
    finally:
        os.umask(before)
    [folder] = backend.folders()
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (
        folder, folder / "job.sh", folder / "supervise", folder.parent, backend.work / "model")]
    assert modes == [0o700, 0o600, 0o600, 0o775, 0o664]


@on("slurm", "pbs")
def test_timeout_ends_a_job_while_no_ztune_runs(backend):
    # One job exits cleanly on SIGTERM, and the other ignores the signal.
    traps = "if [ $X = 1 ]; then trap 'exit 0' TERM; else trap '' TERM; fi\n"
    backend.write_spec(f"{traps}{START}{VALUE}while :; do sleep 0.2; done", timeout=4, **grid(1, 2))
    backend.set_busy(True)
    backend.start()
    backend.until(lambda: len(backend.queue()) == 2)
    backend.kill()
    backend.set_busy(False)
    backend.until(lambda: backend.queue() == [])
    backend.run(expect=1)
    assert backend.outcomes() == [["timeout"], ["timeout"]]
    backend.assert_clean()


@on("pbs")
def test_a_timeout_that_is_set_later_reaches_a_job_that_already_runs(backend):
    backend.start_held()
    backend.kill()
    backend.commands.intercept("qstat", "echo qstat: End of File >&2; exit 1")
    backend.write_spec(HELD, timeout=1)
    before = len(backend.commands.calls("qstat"))
    backend.start()
    backend.until(lambda: len(backend.commands.calls("qstat")) > before + 2)
    backend.kill()
    backend.until(lambda: backend.queue() == [])
    backend.commands.intercept("qstat", "")
    backend.run(expect=1)
    assert backend.outcomes() == [["timeout"]]


@on("pbs")
def test_stop_returns_only_when_pbs_has_let_go_of_the_job(backend):
    backend.pbs.delete_delay = 4
    backend.start_held()
    backend.kill()
    assert "Removed 1 job" in backend.run("stop")
    backend.assert_clean()


@on("pbs")
def test_stop_ends_a_running_job_that_the_current_scheduler_does_not_know(backend):
    backend.start_held()
    backend.kill()
    backend.commands.intercept("qstat", "echo qstat: Unknown Job Id 700.pbs01 >&2; exit 153")
    backend.commands.intercept("qselect", "exit 0")
    assert "Removed 1 job" in backend.run("stop")
    [job] = backend.pbs.jobs.values()
    assert job.shell.wait(timeout=2) != 0


@pytest.fixture
def small_disk(tmp_path):
    """Request this before `backend`, since Slurm sees only the mounts that it started with."""
    folder = tmp_path / "disk"
    folder.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", folder]).returncode != 0:
        pytest.skip("only root can mount a small disk")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


@on("slurm", "pbs")
def test_stop_works_when_the_disk_of_the_jobs_folders_is_full(small_disk, backend):
    # One job ends on the full disk, one still runs, and one is queued.
    body = f"{START}if [ $X = 1 ]; then {HOLD}else sleep 600; fi\n"
    backend.write_spec(
        backend.job(body, backend.pick("-c 16", "-q workq"), jobs_dir=str(small_disk)),
        **grid(1, 2, 3))
    if backend.kind == "pbs":
        backend.pbs.jobs_per_node = 2
    backend.start()
    backend.until(lambda: len(backend.starts()) == 2 and len(backend.queue()) == 3)
    backend.kill()
    with pytest.raises(OSError, match="No space"):
        (small_disk / "filler").write_bytes(bytes(2 << 20))
    if backend.kind == "pbs":
        backend.set_busy(True)
    else:
        backend.slurm.run("scontrol", "update", "PartitionName=main", "State=DOWN")
    backend.release()
    backend.until(lambda: len(backend.queue()) == 2)
    assert "Removed 3 jobs" in backend.run("stop")
    assert backend.queue() == [] and not (small_disk / ".ztune-jobs").exists()
