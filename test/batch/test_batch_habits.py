"""What real scripts and sites do that could give a wrong number, waste a trial or leak a job."""

import os
import pty

import pytest

from opening import FORGETFUL, on
from sites import HELD, HOLD, START, VALUE, grid
from ztune_cli import BINARY

CHECKPOINTS = "trap 'exit 0' TERM USR1\necho 'value: 900'\n" + HOLD + VALUE


@on("slurm")
def test_a_step_that_winds_up_in_a_preemptions_grace_time_is_no_result(site):
    site.slurm.run("scontrol", "update", "PartitionName=main", "GraceTime=600")
    site.ztune.write("step.sh", CHECKPOINTS)
    site.start_held(site.job("srun bash step.sh\n"), **grid(7))
    site.slurm.run("sbatch", "-p", "urgent", "-J", "other", "-n32", "--wrap", "true")
    site.finish()
    assert site.outcomes() == [["lost", 7]]


@on(FORGETFUL)
def test_so_is_one_that_slurm_has_forgotten(site):
    site.slurm.run("scontrol", "update", "PartitionName=main", "GraceTime=600")
    site.ztune.write("step.sh", CHECKPOINTS)
    # The wrappers on PATH work only outside the cluster.
    job = site.job("srun bash step.sh\n", "--export=ALL,PATH=/usr/bin:/bin")
    name = site.start_held(job, **grid(7))
    site.kill()
    site.slurm.run("sbatch", "-p", "urgent", "-J", "other", "-n32", "--wrap", "true")
    site.until(lambda: name not in site.submitted())
    site.run("resume")
    assert site.outcomes() == [["lost", 7]]


@on("slurm")
@pytest.mark.slow
def test_a_script_that_winds_up_on_its_signal_has_timed_out(site):
    site.study(site.job(CHECKPOINTS, "--time=10", "--signal=B:USR1@590"), expect=1, **grid(7))
    assert site.outcomes() == [["timeout"]]


@on("slurm", "pbs")
def test_inherited_variables_keep_their_values(site):
    names = "gpus node id folder signal child pipe code s said".split()
    site.ztune.env.update({name: "own" for name in names})
    body = "echo " + " ".join(f"${name}" for name in names) + "\n" + VALUE
    [trial] = site.study(site.job(body, site.pick("--export=ALL", "-V")), **grid(7))
    assert site.log(trial).split()[:-2] == ["own"] * len(names)


@on("slurm")
def test_a_rule_reaches_srun_although_the_environment_exports_nothing(site):
    site.ztune.env["SBATCH_EXPORT"] = "NONE"
    site.study(site.job("srun /bin/sh -c 'echo value: ${X:-999}'\n"), **grid(7))
    assert site.outcomes() == [[7]]


@on("slurm")
def test_a_log_that_is_overwritten_gives_no_value_and_jobs_dir_saves_it(site, tmp_path):
    body = f"""echo 'value: 900'
until grep -rq 900 --include=log {tmp_path}; do sleep 0.1; done
stage=$(mktemp -d -p {tmp_path}); cp -r wd/. $stage
{VALUE}until grep -rq 'value: 7' --include=log {tmp_path}; do sleep 0.1; done
cp -r $stage/. wd; rm -r $stage
"""
    (site.work / "wd").mkdir()
    (site.work / "apart").mkdir()
    job = site.job("cd ..\n" + body, workdir="wd")
    [trial] = site.study(job, expect=1, retries=0, **grid(7))
    assert trial["reason"] == "lost" and "jobs_dir" in trial["message"]
    job["slurm"]["jobs_dir"] = "apart"
    site.study(job, name="apart", **grid(7))
    assert site.outcomes() == [[7]]


@on("slurm", "pbs")
def test_a_script_may_signal_its_own_process_group(site):
    body = "set -e\ntrap 'trap \"\" TERM; kill 0; kill -- -$$' EXIT\nsleep 600 &\n"
    site.study(site.job(START + body + VALUE), **grid(7))
    assert site.outcomes() == [[7]]
    site.assert_clean()


@on("slurm")
def test_a_cancel_signals_the_program_once(site):
    site.ztune.write("program.py", """import pathlib, signal, time
signal.signal(signal.SIGTERM, lambda *_: open("terms", "a").write("x"))
pathlib.Path("held").mkdir()
time.sleep(600)
""")
    site.start_held(site.job("exec python3 program.py $X\n"), **grid(7))
    site.kill()
    site.run("stop")
    assert (site.work / "terms").read_text() == "x"


@on("slurm")
def test_a_job_that_the_script_submits_of_itself_runs_nothing(site):
    body = START + '[ -e again ] || { touch again; sbatch --wait -J other "$0"; }\n' + VALUE
    site.write_spec(site.job(body.replace("sbatch", "/usr/bin/sbatch")), **grid(7))
    assert "submit or end jobs itself" in site.run()
    assert site.outcomes() == [[7]]
    site.assert_clean()


@on("pbs")
def test_a_guess_that_the_queue_refuses_costs_no_trial(site):
    site.pbs.queues["workq"].shortest = 3600
    site.write_spec(site.job(VALUE, site.time_limit(86400), walltime="auto"),
                    **{**grid(1, 2, 3), "parallel": 1})
    assert "stops guessing" in site.run()
    assert site.outcomes() == [[1], [2], [3]]
    assert len(site.commands.calls("qsub")) == 4


@on("slurm")
def test_a_listing_from_a_cache_loses_no_job(site):
    site.set_busy(True)
    site.commands.intercept("squeue", 'if first; then exit 0; fi')
    site.write_spec(site.job(START + VALUE), **grid(7))
    site.start()
    site.until(lambda: len(site.commands.calls("squeue")) > 1)
    site.set_busy(False)
    site.finish()
    assert site.outcomes() == [[7]]
    site.assert_clean()


@on("slurm")
def test_stop_cancels_a_job_whose_folder_has_moved(site):
    (site.work / "wd").mkdir()
    site.start_held(site.job("cd ..\n" + HELD, workdir="wd"))
    site.kill()
    (site.work / "wd").rename(site.work / "moved")
    site.run("stop")
    assert site.queue() == []


@on("pbs")
def test_a_script_with_no_first_line_runs_in_the_shell_that_it_names(site):
    site.ztune.write("job.sh", '#PBS -S /bin/zsh\nvalues=($X 900)\necho "value: $values[1]"\n')
    site.study({"pbs": {"script": "job.sh"}}, **grid(7))
    assert site.outcomes() == [[7]]


@on("ssh")
def test_a_profile_may_read_its_input_and_trace(site):
    with (site.login.home / ".bash_profile").open("a") as profile:
        profile.write("read -r answer\nset -x\n")
    site.study(VALUE, **grid(7))
    assert site.outcomes() == [[7]]


@on("ssh")
def test_ctrl_c_at_a_terminal_cancels_without_a_new_login(site):
    site.write_spec(HELD, on_interrupt="cancel")
    pid, terminal = pty.fork()
    if not pid:
        os.chdir(site.ztune.folder)
        os.execvpe("env", ["env", "--default-signal", BINARY, "run", "spec.yaml", "-q"],
                   {**site.ztune.env, "TERM": "dumb"})
    try:
        site.until((site.work / "held").exists)
        site.login.accept_key(False)
        os.write(terminal, b"\x03")
        assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 130
    finally:
        os.close(terminal)
    assert site.queue() == []
