"""What is done to a job script, and which scripts are refused."""

import pytest

from opening import on
from sites import HELD, START, VALUE, grid

BOTH = ("slurm", "pbs")


def refusal(site, job):
    site.write_spec(job)
    errors = site.run(expect=2)
    assert (site.queue(), site.folders()) == ([], [])
    return errors


@on(*BOTH, "ssh")
def test_directives_still_count_and_take_templates(site):
    directives = site.pick(["--cpus-per-task=${{ x }}", "--gpus=${{ x }}", "-p short"],
                           ["-l select=1:ncpus=${{ x }}", "-q short"])
    body = site.pick('echo "$SLURM_CPUS_PER_TASK $SLURM_JOB_PARTITION $SLURM_GPUS"\n',
                     'echo "$NCPUS $PBS_QUEUE $NCPUS"\n')
    trials = site.study(site.job(body + VALUE, *directives, site.time_limit(240)), **grid(2, 3))
    assert [site.log(trial) for trial in trials] == [f"{x} short {x}\nvalue: {x}\n" for x in (2, 3)]
    assert site.limits() == [240, 240]


@on(*BOTH)
def test_directives_below_a_comment_count_and_those_below_a_command_do_not(site):
    prefix = site.pick("#SBATCH", "#PBS")
    job = site.job("")
    site.ztune.write("job.sh", f"#!/bin/bash\n# A comment\n\n{prefix} {site.time_limit(120)}\n"
                               f"{VALUE}{prefix} {site.time_limit(600)}\n")
    site.study(job)
    assert (site.outcomes(), site.limits()) == ([[500]], [120])


@on(*BOTH)
def test_both_streams_go_to_the_log_whatever_the_script_asks(site):
    directives = site.pick(["-J mine", "-o nowhere/%j.out", "--error=err.txt"],
                           ["-N mine", "-o nowhere/out", "-e err.txt", "-j n", "-k oe"])
    [trial] = site.study(site.job(START + "echo out; echo err >&2; " + VALUE, *directives))
    assert site.log(trial) == "out\nerr\nvalue: 500\n"
    assert site.submitted() == [trial["job"]] and not (site.work / "err.txt").exists()
    site.assert_clean()


@on(*BOTH, "ssh")
def test_a_script_saved_with_crlf_works(site):
    job = site.job(f"if true; then\n  echo one \\\n    two\nfi\n{VALUE}", site.time_limit(120))
    script = site.ztune.folder / "job.sh"
    script.write_bytes(script.read_bytes().replace(b"\n", b"\r\n"))
    [trial] = site.study(job)
    assert (site.ztune.folder / trial["log"]).read_bytes() == b"one two\nvalue: 500\n"
    assert site.limits() == [120]


@on(*BOTH, "ssh")
def test_args_options_walltime_and_an_odd_workdir_are_heeded(site):
    work = site.work / "a b%j'c"
    work.mkdir()
    (work / "marker").write_text("here\n")
    body = 'cat marker; printf "<%s>" "$@" "$SLURM_JOB_PARTITION$PBS_QUEUE"; echo\n' + VALUE
    [trial] = site.study(site.job(
        body, site.time_limit(3600), args=["one two", "$HOME", ""], workdir=work.name,
        options=[site.pick("-p", "-q"), "short"], walltime="3m"))
    assert site.log(trial) == "here\n<one two><$HOME><><short>\nvalue: 500\n"
    assert site.limits() == [180] and not list(work.glob(".ztune-jobs/*"))


@on(*BOTH)
def test_the_script_keeps_its_interpreter_its_options_and_its_traps(site):
    job = site.job("")
    site.ztune.write("job.sh", "#!/usr/bin/env -S bash -e\ntrap 'echo bye' EXIT\nwords=(a b)\n"
                               f'echo "${{words[1]}}"\n[ $X = 1 ]\n{VALUE}')
    trials = site.study(job, **grid(1, 2))
    assert [site.log(trial) for trial in trials] == ["b\nvalue: 1\nbye\n", "b\nbye\n"]
    assert site.outcomes() == [[1], ["exit_code"]]


@on("pbs")
def test_a_pbs_script_needs_no_interpreter_line_and_starts_at_home(site):
    job = site.job("")
    site.ztune.write("job.sh", f"#PBS -l walltime=2:00\npwd\n{VALUE}")
    [trial] = site.study(job)
    assert site.log(trial) == f"{site.pbs.home}\nvalue: 500\n" and site.limits() == [120]


@on("slurm")
def test_srun_steps_get_the_options_and_the_env(site):
    (site.work / "train.py").write_text(
        "import os, sys; print('value:', int(os.environ['X']) + int(sys.argv[2]))")
    [trial] = site.study(
        site.job("srun /usr/bin/python3 train.py --add 0\n", "--ntasks=2"),
        patch={"env": {"X": "${{ x }}"}, "command": {"set": {"--add": "${{ x * 2 }}"}}})
    assert site.log(trial) == "value: 1500\n" * 2


@on("slurm")
@pytest.mark.parametrize("export", ["NONE", "X=1,OTHER=2"])
def test_env_rules_reach_a_step_whatever_the_script_exports(site, export):
    site.study(site.job("/usr/bin/srun /bin/sh -c 'echo value: $X'", f"--export={export}"))
    assert site.outcomes() == [[500]]


@on("slurm")
def test_a_warning_signal_reaches_the_scripts_trap(site):
    name = site.start_held(f"trap 'touch go; echo warned' USR1\n{HELD}")
    site.slurm.run("scancel", "--batch", "--signal=USR1", "-n", name)
    site.finish()
    assert site.log(site.trials()[0]) == "before\nwarned\nvalue: 500\n"


@on("slurm")
def test_the_users_defaults_for_slurms_commands_do_no_harm(site):
    site.ztune.env.update(SQUEUE_PARTITION="short", SQUEUE_NAMES="mine", SQUEUE_FORMAT="%u",
                          SCANCEL_PARTITION="short", SBATCH_JOB_NAME="mine", SBATCH_WAIT="1")
    site.start_held()
    site.ztune.run("stop")
    site.finish(expect=143)
    assert site.outcomes() == [["cancelled"]]
    site.assert_clean()


@on(*BOTH)
def test_a_process_that_the_script_leaves_behind_does_not_hold_the_job(site):
    site.study(f"sleep 600 &\n{START}{VALUE}")
    assert site.outcomes() == [[500]]
    site.assert_clean()


@on("pbs")
@pytest.mark.parametrize("start, passed", [
    ("docker run --rm -v /data:/data image", "-e THREADS image"),
    ("singularity exec --nv image.sif", "--nv image.sif"),
    ("apptainer exec --cleanenv image.sif", "--env THREADS=500 image.sif")])
def test_a_program_in_a_container_gets_its_options_and_variables(site, start, passed):
    site.commands.add(start.split()[0], ["echo"])
    site.write_spec(f"PATH={site.commands.folder}:$PATH\n{start} python train.py --lr 1\n"
                    "echo 'value: 1'\n",
                    patch={"env": {"THREADS": "${{ x }}"},
                           "command": {"set": {"--lr": "${{ x }}", "--new": 2}}})
    errors = site.run()
    assert "python train.py --lr 500 --new 2\n" in site.log(site.trials()[0])
    assert passed in site.log(site.trials()[0]) and "THREADS" not in errors


@on("slurm", "ssh", "pbs")
def test_a_script_that_the_scheduler_refuses_is_exit_2_with_its_words(site):
    assert site.pick("invalid partition specified: gone", "qsub: Unknown queue") in refusal(
        site, site.job(VALUE, site.pick("-p gone", "-q gone")))


@on(*BOTH)
def test_a_script_that_asks_for_too_much_is_not_taken_for_a_submit_limit(site):
    job = site.job(VALUE, *site.pick(["--gpus=99"], ["-q short", "-l walltime=1:00:00"]))
    assert site.pick("Requested node configuration is not available",
                     "Job violates queue and/or server resource limits") in refusal(site, job)


@on(*BOTH)
def test_a_later_job_that_is_refused_fails_alone(site):
    trials = site.study(site.job("echo 'value: 1'", site.pick("-p", "-q") + " ${{ x }}",
                                 site.time_limit(60)),
                        **{**grid("short", "gone"), "parallel": 1})
    assert site.outcomes() == [[1], ["cannot_start"]] and site.folders() == []
    assert site.pick("partition", "Unknown queue") in trials[1]["message"]


@on(*BOTH)
def test_what_is_not_one_plain_job_is_refused(site):
    for directive in site.pick(["--array=1-4", "-a 1-4", "hetjob", "--wait"],
                               ["-J 1-4", "-I", "-W block=true"]):
        assert "job.sh" in refusal(site, site.job(VALUE, directive)), directive
    assert "array" in refusal(site, site.job(VALUE, options=site.pick(["-a1-4"], ["-J", "1-4"])))
    job = site.job("")
    site.ztune.write("job.sh", f"#!/bin/tcsh\n{VALUE}")
    assert "csh" in refusal(site, job)
    assert site.submitted() == []


@on(*BOTH, "ssh")
def test_a_missing_script_or_workdir_is_named(site):
    assert "gone.sh" in refusal(site, site.job(VALUE, script="gone.sh"))
    assert "no-folder" in refusal(site, site.job(VALUE, workdir="no-folder"))


@on("pbs")
def test_resume_uses_the_stored_script_and_run_refuses_a_changed_one(site):
    site.study(VALUE)
    site.job("echo 'value: 0'")
    assert "job.script" in site.run(expect=2)
    site.run("resume", "--trials", "2")
    assert [trial["value"] for trial in site.trials()] == [
        500, site.trials()[1]["params"]["x"]]
