"""Tests how ztune changes a job script, and which scripts it rejects."""

import pytest

from backend_setup import on
from backends import HELD, START, VALUE, grid

BOTH = ("slurm", "pbs")


def refusal(backend, job):
    backend.write_spec(job)
    errors = backend.run(expect=2)
    assert (backend.queue(), backend.folders()) == ([], [])
    return errors


@on(*BOTH, "ssh")
def test_directives_still_count_and_take_templates(backend):
    directives = backend.pick(["--cpus-per-task=${{ x }}", "--gpus=${{ x }}", "-p short"],
                              ["-l select=1:ncpus=${{ x }}", "-q short"])
    body = backend.pick('echo "$SLURM_CPUS_PER_TASK $SLURM_JOB_PARTITION $SLURM_GPUS"\n',
                        'echo "$NCPUS $PBS_QUEUE $NCPUS"\n')
    trials = backend.study(backend.job(body + VALUE, *directives, backend.time_limit(240)),
                           **grid(2, 3))
    assert [backend.log(trial) for trial in trials] == [f"{x} short {x}\nvalue: {x}\n"
                                                        for x in (2, 3)]
    assert backend.limits() == [240, 240]


@on(*BOTH)
def test_directives_below_a_comment_count_and_those_below_a_command_do_not(backend):
    prefix = backend.pick("#SBATCH", "#PBS")
    job = backend.job("")
    backend.ztune.write("job.sh",
                        f"#!/bin/bash\n# A comment\n\n{prefix} {backend.time_limit(120)}\n"
                        f"{VALUE}{prefix} {backend.time_limit(600)}\n")
    backend.study(job)
    assert (backend.outcomes(), backend.limits()) == ([[500]], [120])


@on(*BOTH)
def test_both_streams_go_to_the_log_whatever_the_script_asks(backend):
    directives = backend.pick(["-J mine", "-o nowhere/%j.out", "--error=err.txt"],
                              ["-N mine", "-o nowhere/out", "-e err.txt", "-j n", "-k oe"])
    [trial] = backend.study(backend.job(START + "echo out; echo err >&2; " + VALUE, *directives))
    assert backend.log(trial) == "out\nerr\nvalue: 500\n"
    assert backend.submitted() == [trial["job"]] and not (backend.work / "err.txt").exists()
    backend.assert_clean()


@on(*BOTH, "ssh")
def test_a_script_saved_with_crlf_works(backend):
    job = backend.job(f"if true; then\n  echo one \\\n    two\nfi\n{VALUE}",
                      backend.time_limit(120))
    script = backend.ztune.folder / "job.sh"
    script.write_bytes(script.read_bytes().replace(b"\n", b"\r\n"))
    [trial] = backend.study(job)
    assert (backend.ztune.folder / trial["log"]).read_bytes() == b"one two\nvalue: 500\n"
    assert backend.limits() == [120]


@on(*BOTH, "ssh")
def test_args_options_walltime_and_an_odd_workdir_are_applied(backend):
    work = backend.work / "a b%j'c"
    work.mkdir()
    (work / "marker").write_text("here\n")
    body = 'cat marker; printf "<%s>" "$@" "$SLURM_JOB_PARTITION$PBS_QUEUE"; echo\n' + VALUE
    [trial] = backend.study(backend.job(
        body, backend.time_limit(3600), args=["one two", "$HOME", ""], workdir=work.name,
        options=[backend.pick("-p", "-q"), "short"], walltime="3m"))
    assert backend.log(trial) == "here\n<one two><$HOME><><short>\nvalue: 500\n"
    assert backend.limits() == [180] and not list(work.glob(".ztune-jobs/*"))


@on(*BOTH)
def test_the_script_keeps_its_interpreter_its_options_and_its_traps(backend):
    job = backend.job("")
    backend.ztune.write("job.sh", "#!/usr/bin/env -S bash -e\ntrap 'echo bye' EXIT\nwords=(a b)\n"
                                  f'echo "${{words[1]}}"\n[ $X = 1 ]\n{VALUE}')
    trials = backend.study(job, **grid(1, 2))
    assert [backend.log(trial) for trial in trials] == ["b\nvalue: 1\nbye\n", "b\nbye\n"]
    assert backend.outcomes() == [[1], ["exit_code"]]


@on("pbs")
def test_a_pbs_script_needs_no_interpreter_line_and_starts_at_home(backend):
    job = backend.job("")
    backend.ztune.write("job.sh", f"#PBS -l walltime=2:00\npwd\n{VALUE}")
    [trial] = backend.study(job)
    assert backend.log(trial) == f"{backend.pbs.home}\nvalue: 500\n" and backend.limits() == [120]


@on("slurm")
def test_srun_steps_get_the_options_and_the_env(backend):
    (backend.work / "train.py").write_text(
        "import os, sys; print('value:', int(os.environ['X']) + int(sys.argv[2]))")
    [trial] = backend.study(
        backend.job("srun /usr/bin/python3 train.py --add 0\n", "--ntasks=2"),
        patch={"env": {"X": "${{ x }}"}, "command": {"set": {"--add": "${{ x * 2 }}"}}})
    assert backend.log(trial) == "value: 1500\n" * 2


@on("slurm")
@pytest.mark.parametrize("export", ["NONE", "X=1,OTHER=2"])
def test_env_rules_reach_a_step_whatever_the_script_exports(backend, export):
    backend.study(backend.job("/usr/bin/srun /bin/sh -c 'echo value: $X'", f"--export={export}"))
    assert backend.outcomes() == [[500]]


@on("slurm")
def test_a_warning_signal_reaches_the_scripts_trap(backend):
    name = backend.start_held(f"trap 'touch go; echo warned' USR1\n{HELD}")
    backend.slurm.run("scancel", "--batch", "--signal=USR1", "-n", name)
    backend.finish()
    assert backend.log(backend.trials()[0]) == "before\nwarned\nvalue: 500\n"


@on("slurm")
def test_the_users_defaults_for_slurms_commands_do_no_harm(backend):
    backend.ztune.env.update(SQUEUE_PARTITION="short", SQUEUE_NAMES="mine", SQUEUE_FORMAT="%u",
                             SCANCEL_PARTITION="short", SBATCH_JOB_NAME="mine", SBATCH_WAIT="1")
    backend.start_held()
    backend.ztune.run("stop")
    backend.finish(expect=143)
    assert backend.outcomes() == [["cancelled"]]
    backend.assert_clean()


@on(*BOTH)
def test_a_process_that_the_script_leaves_behind_does_not_hold_the_job(backend):
    backend.study(f"sleep 600 &\n{START}{VALUE}")
    assert backend.outcomes() == [[500]]
    backend.assert_clean()


@on("pbs")
@pytest.mark.parametrize("start, passed", [
    ("docker run --rm -v /data:/data image", "-e THREADS image"),
    ("singularity exec --nv image.sif", "--nv image.sif"),
    ("apptainer exec --cleanenv image.sif", "--env THREADS=500 image.sif")])
def test_a_program_in_a_container_gets_its_options_and_variables(backend, start, passed):
    backend.commands.add(start.split()[0], ["echo"])
    backend.write_spec(f"PATH={backend.commands.folder}:$PATH\n{start} python train.py --lr 1\n"
                       "echo 'value: 1'\n",
                       patch={"env": {"THREADS": "${{ x }}"},
                              "command": {"set": {"--lr": "${{ x }}", "--new": 2}}})
    errors = backend.run()
    assert "python train.py --lr 500 --new 2\n" in backend.log(backend.trials()[0])
    assert passed in backend.log(backend.trials()[0]) and "THREADS" not in errors


@on("slurm", "ssh", "pbs")
def test_a_script_that_the_scheduler_refuses_is_exit_2_with_its_words(backend):
    assert backend.pick("invalid partition specified: gone", "qsub: Unknown queue") in refusal(
        backend, backend.job(VALUE, backend.pick("-p gone", "-q gone")))


@on(*BOTH)
def test_a_script_that_asks_for_too_much_is_not_taken_for_a_submit_limit(backend):
    job = backend.job(VALUE, *backend.pick(["--gpus=99"], ["-q short", "-l walltime=1:00:00"]))
    assert backend.pick("Requested node configuration is not available",
                        "Job violates queue and/or server resource limits") in refusal(backend, job)


@on(*BOTH)
def test_a_later_job_that_is_refused_fails_alone(backend):
    trials = backend.study(backend.job("echo 'value: 1'", backend.pick("-p", "-q") + " ${{ x }}",
                                       backend.time_limit(60)),
                           **{**grid("short", "gone"), "parallel": 1})
    assert backend.outcomes() == [[1], ["cannot_start"]] and backend.folders() == []
    assert backend.pick("partition", "Unknown queue") in trials[1]["message"]


@on(*BOTH)
def test_what_is_not_one_plain_job_is_refused(backend):
    for directive in backend.pick(["--array=1-4", "-a 1-4", "hetjob", "--wait"],
                                  ["-J 1-4", "-I", "-W block=true"]):
        assert "job.sh" in refusal(backend, backend.job(VALUE, directive)), directive
    assert "array" in refusal(backend,
                              backend.job(VALUE, options=backend.pick(["-a1-4"], ["-J", "1-4"])))
    job = backend.job("")
    backend.ztune.write("job.sh", f"#!/bin/tcsh\n{VALUE}")
    assert "csh" in refusal(backend, job)
    assert backend.submitted() == []


@on(*BOTH, "ssh")
def test_a_missing_script_or_workdir_is_named(backend):
    assert "gone.sh" in refusal(backend, backend.job(VALUE, script="gone.sh"))
    assert "no-folder" in refusal(backend, backend.job(VALUE, workdir="no-folder"))


@on("pbs")
def test_resume_uses_the_stored_script_and_run_refuses_a_changed_one(backend):
    backend.study(VALUE)
    backend.job("echo 'value: 0'")
    assert "job.script" in backend.run(expect=2)
    backend.run("resume", "--trials", "2")
    assert [trial["value"] for trial in backend.trials()] == [
        500, backend.trials()[1]["params"]["x"]]
