"""A job gets no more than it should, shows no secret, and gives its resources back."""

import os
import stat
import subprocess

import pytest

from opening import on
from sites import HELD, HOLD, START, VALUE, grid

OF_THE_ALLOCATION = {
    "SLURM_CPU_BIND": "quiet,mask_cpu:0x3", "SLURM_CPUS_PER_TASK": "2", "SLURM_MEM_PER_CPU": "100",
    "SRUN_CPUS_PER_TASK": "2", "PMI_RANK": "3", "PMIX_RANK": "3", "PBS_ARRAY_INDEX": "4",
    "PBS_O_LANG": "old", "CUDA_VISIBLE_DEVICES": "5", "TMPDIR": "/var/tmp/job.9077"}
OF_THE_USER = {"SLURM_TIME_FORMAT": "standard", "SLURM_MPI_TYPE": "none", "SBATCH_COMMENT": "mine",
               "PBS_CONF_FILE": "/etc/other.conf", "PBS_DEFAULT": "pbs01", "PMIX_MCA_gds": "hash"}


@on("slurm", "pbs")
def test_a_trial_inherits_the_users_settings_but_not_the_allocation_that_ztune_runs_in(site):
    job_id = site.pick({"SLURM_JOB_ID": "9077"}, {"PBS_JOBID": "9077.pbs01"})
    site.ztune.env.update({**job_id, **OF_THE_ALLOCATION, **OF_THE_USER})
    [trial] = site.study(site.job("env\n" + VALUE, site.pick("--export=ALL", "-V")))
    seen = {tuple(line.split("=", 1)) for line in site.log(trial).splitlines()}
    assert seen >= OF_THE_USER.items() and not seen & (OF_THE_ALLOCATION | job_id).items()


@on("pbs")
def test_outside_an_allocation_every_variable_is_the_users(site):
    site.ztune.env.update(SRUN_CPUS_PER_TASK="2", CUDA_VISIBLE_DEVICES="5")
    site.study(site.job('echo "value: $SRUN_CPUS_PER_TASK$CUDA_VISIBLE_DEVICES"', "-V"))
    assert site.outcomes() == [[25]]


@on("slurm")
def test_only_the_owner_can_read_a_jobs_script_and_its_outputs_keep_the_umask(site):
    before = os.umask(0o002)
    try:
        site.study(f"TOKEN=hunter2\ntouch model\n{VALUE}", cleanup="never")
    finally:
        os.umask(before)
    [folder] = site.folders()
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (
        folder, folder / "job.sh", folder / "supervise", folder.parent, site.work / "model")]
    assert modes == [0o700, 0o600, 0o600, 0o775, 0o664]


@on("slurm", "pbs")
def test_timeout_ends_a_job_while_no_ztune_runs(site):
    # One job ends well when it is told to, and the other does not end at all.
    traps = "if [ $X = 1 ]; then trap 'exit 0' TERM; else trap '' TERM; fi\n"
    site.write_spec(f"{traps}{START}{VALUE}while :; do sleep 0.2; done", timeout=4, **grid(1, 2))
    site.set_busy(True)
    site.start()
    site.until(lambda: len(site.queue()) == 2)
    site.kill()
    site.set_busy(False)
    site.until(lambda: site.queue() == [])
    site.run(expect=1)
    assert site.outcomes() == [["timeout"], ["timeout"]]
    site.assert_clean()


@on("pbs")
def test_a_timeout_that_is_set_later_reaches_a_job_that_already_runs(site):
    site.start_held()
    site.kill()
    site.commands.intercept("qstat", "echo qstat: End of File >&2; exit 1")
    site.write_spec(HELD, timeout=1)
    before = len(site.commands.calls("qstat"))
    site.start()
    site.until(lambda: len(site.commands.calls("qstat")) > before + 2)
    site.kill()
    site.until(lambda: site.queue() == [])
    site.commands.intercept("qstat", "")
    site.run(expect=1)
    assert site.outcomes() == [["timeout"]]


@on("pbs")
def test_stop_returns_only_when_pbs_has_let_go_of_the_job(site):
    site.pbs.delete_delay = 4
    site.start_held()
    site.kill()
    assert "Removed 1 job" in site.run("stop")
    site.assert_clean()


@on("pbs")
def test_stop_ends_a_running_job_that_the_scheduler_at_hand_does_not_know(site):
    site.start_held()
    site.kill()
    site.commands.intercept("qstat", "echo qstat: Unknown Job Id 700.pbs01 >&2; exit 153")
    site.commands.intercept("qselect", "exit 0")
    assert "Removed 1 job" in site.run("stop")
    [job] = site.pbs.jobs.values()
    assert job.shell.wait(timeout=2) != 0


@pytest.fixture
def small_disk(tmp_path):
    """It must come before `site`, since a Slurm sees only the mounts that it started with."""
    folder = tmp_path / "disk"
    folder.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", folder]).returncode != 0:
        pytest.skip("only root can mount a small disk")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


@on("slurm", "pbs")
def test_stop_works_when_the_disk_of_the_jobs_folders_is_full(small_disk, site):
    # One job ends on the full disk, one still runs, and one is queued.
    body = f"{START}if [ $X = 1 ]; then {HOLD}else sleep 600; fi\n"
    site.write_spec(site.job(body, site.pick("-c 16", "-q workq"), jobs_dir=str(small_disk)),
                    **grid(1, 2, 3))
    if site.kind == "pbs":
        site.pbs.jobs_per_node = 2
    site.start()
    site.until(lambda: len(site.starts()) == 2 and len(site.queue()) == 3)
    site.kill()
    with pytest.raises(OSError, match="No space"):
        (small_disk / "filler").write_bytes(bytes(2 << 20))
    if site.kind == "pbs":
        site.set_busy(True)
    else:
        site.slurm.run("scontrol", "update", "PartitionName=main", "State=DOWN")
    site.release()
    site.until(lambda: len(site.queue()) == 2)
    assert "Removed 3 jobs" in site.run("stop")
    assert site.queue() == [] and not (small_disk / ".ztune-jobs").exists()
