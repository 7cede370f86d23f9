"""Quirks of real scripts and clusters that could give a wrong value or lose a trial or job."""

import os
import pty

import pytest

from backend_setup import SLURM_NO_HISTORY, on
from backends import HELD, HOLD, START, VALUE, grid
from ztune_cli import BINARY

CHECKPOINTS = "trap 'exit 0' TERM USR1\necho 'value: 900'\n" + HOLD + VALUE


@on("slurm")
def test_a_step_that_exits_in_a_preemptions_grace_time_gives_no_result(backend):
    backend.slurm.run("scontrol", "update", "PartitionName=main", "GraceTime=600")
    backend.ztune.write("step.sh", CHECKPOINTS)
    backend.start_held(backend.job("srun bash step.sh\n"), **grid(7))
    backend.slurm.run("sbatch", "-p", "urgent", "-J", "other", "-n32", "--wrap", "true")
    backend.finish()
    assert backend.outcomes() == [["lost", 7]]


@on(SLURM_NO_HISTORY)
def test_a_preempted_step_that_slurm_has_forgotten_gives_no_result(backend):
    backend.slurm.run("scontrol", "update", "PartitionName=main", "GraceTime=600")
    backend.ztune.write("step.sh", CHECKPOINTS)
    # The wrappers on PATH work only outside the cluster.
    job = backend.job("srun bash step.sh\n", "--export=ALL,PATH=/usr/bin:/bin")
    name = backend.start_held(job, **grid(7))
    backend.kill()
    backend.slurm.run("sbatch", "-p", "urgent", "-J", "other", "-n32", "--wrap", "true")
    backend.until(lambda: name not in backend.submitted())
    backend.run("resume")
    assert backend.outcomes() == [["lost", 7]]


@on("slurm")
@pytest.mark.slow
def test_a_script_that_exits_on_its_warning_signal_has_timed_out(backend):
    backend.study(backend.job(CHECKPOINTS, "--time=10", "--signal=B:USR1@590"), expect=1, **grid(7))
    assert backend.outcomes() == [["timeout"]]


@on("slurm", "pbs")
def test_inherited_variables_keep_their_values(backend):
    names = "gpus node id folder signal child pipe code s said".split()
    backend.ztune.env.update({name: "own" for name in names})
    body = "echo " + " ".join(f"${name}" for name in names) + "\n" + VALUE
    [trial] = backend.study(backend.job(body, backend.pick("--export=ALL", "-V")), **grid(7))
    assert backend.log(trial).split()[:-2] == ["own"] * len(names)


@on("slurm")
def test_a_rule_reaches_srun_although_the_environment_exports_nothing(backend):
    backend.ztune.env["SBATCH_EXPORT"] = "NONE"
    backend.study(backend.job("srun /bin/sh -c 'echo value: ${X:-999}'\n"), **grid(7))
    assert backend.outcomes() == [[7]]


@on("slurm")
def test_a_log_that_is_overwritten_gives_no_value_and_jobs_dir_saves_it(backend, tmp_path):
    body = f"""echo 'value: 900'
until grep -rq 900 --include=log {tmp_path}; do sleep 0.1; done
stage=$(mktemp -d -p {tmp_path}); cp -r wd/. $stage
{VALUE}until grep -rq 'value: 7' --include=log {tmp_path}; do sleep 0.1; done
cp -r $stage/. wd; rm -r $stage
"""
    (backend.work / "wd").mkdir()
    (backend.work / "apart").mkdir()
    job = backend.job("cd ..\n" + body, workdir="wd")
    [trial] = backend.study(job, expect=1, retries=0, **grid(7))
    assert trial["reason"] == "lost" and "jobs_dir" in trial["message"]
    job["slurm"]["jobs_dir"] = "apart"
    backend.study(job, name="apart", **grid(7))
    assert backend.outcomes() == [[7]]


@on("slurm", "pbs")
def test_a_script_may_signal_its_own_process_group(backend):
    body = "set -e\ntrap 'trap \"\" TERM; kill 0; kill -- -$$' EXIT\nsleep 600 &\n"
    backend.study(backend.job(START + body + VALUE), **grid(7))
    assert backend.outcomes() == [[7]]
    backend.assert_clean()


@on("slurm")
def test_a_cancel_signals_the_program_once(backend):
    backend.ztune.write("program.py", """import pathlib, signal, time
signal.signal(signal.SIGTERM, lambda *_: open("terms", "a").write("x"))
pathlib.Path("held").mkdir()
time.sleep(600)
""")
    backend.start_held(backend.job("exec python3 program.py $X\n"), **grid(7))
    backend.kill()
    backend.run("stop")
    assert (backend.work / "terms").read_text() == "x"


@on("slurm")
def test_a_job_that_the_script_submits_of_itself_runs_nothing(backend):
    body = START + '[ -e again ] || { touch again; sbatch --wait -J other "$0"; }\n' + VALUE
    backend.write_spec(backend.job(body.replace("sbatch", "/usr/bin/sbatch")), **grid(7))
    assert "submit or end jobs itself" in backend.run()
    assert backend.outcomes() == [[7]]
    backend.assert_clean()


@on("pbs")
def test_a_guess_that_the_queue_refuses_costs_no_trial(backend):
    backend.pbs.queues["workq"].shortest = 3600
    backend.write_spec(backend.job(VALUE, backend.time_limit(86400), walltime="auto"),
                       **{**grid(1, 2, 3), "parallel": 1})
    assert "stops guessing" in backend.run()
    assert backend.outcomes() == [[1], [2], [3]]
    assert len(backend.commands.calls("qsub")) == 4


@on("slurm")
def test_a_listing_from_a_cache_loses_no_job(backend):
    backend.set_busy(True)
    backend.commands.intercept("squeue", 'if first; then exit 0; fi')
    backend.write_spec(backend.job(START + VALUE), **grid(7))
    backend.start()
    backend.until(lambda: len(backend.commands.calls("squeue")) > 1)
    backend.set_busy(False)
    backend.finish()
    assert backend.outcomes() == [[7]]
    backend.assert_clean()


@on("slurm")
def test_stop_cancels_a_job_whose_folder_has_moved(backend):
    (backend.work / "wd").mkdir()
    backend.start_held(backend.job("cd ..\n" + HELD, workdir="wd"))
    backend.kill()
    (backend.work / "wd").rename(backend.work / "moved")
    backend.run("stop")
    assert backend.queue() == []


@on("pbs")
def test_a_script_with_no_first_line_runs_in_the_shell_that_it_names(backend):
    backend.ztune.write("job.sh", '#PBS -S /bin/zsh\nvalues=($X 900)\necho "value: $values[1]"\n')
    backend.study({"pbs": {"script": "job.sh"}}, **grid(7))
    assert backend.outcomes() == [[7]]


@on("ssh")
def test_a_profile_may_read_its_input_and_trace(backend):
    with (backend.login.home / ".bash_profile").open("a") as profile:
        profile.write("read -r answer\nset -x\n")
    backend.study(VALUE, **grid(7))
    assert backend.outcomes() == [[7]]


@on("ssh")
def test_ctrl_c_at_a_terminal_cancels_without_a_new_login(backend):
    backend.write_spec(HELD, on_interrupt="cancel")
    pid, terminal = pty.fork()
    if not pid:
        os.chdir(backend.ztune.folder)
        os.execvpe("env", ["env", "--default-signal", BINARY, "run", "spec.yaml", "-q"],
                   {**backend.ztune.env, "TERM": "dumb"})
    try:
        backend.until((backend.work / "held").exists)
        backend.login.accept_key(False)
        os.write(terminal, b"\x03")
        assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 130
    finally:
        os.close(terminal)
    assert backend.queue() == []
