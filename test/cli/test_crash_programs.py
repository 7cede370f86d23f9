"""Tests which programs can fail a trial, both in the job's command and in its script files."""

import pytest

from crashing import HEALTHY, install_programs, log_of, output_without_ztune, run_trials

CRASH_HIDING_SCRIPT = '#!/bin/bash\necho "$0 $1"\npython train.py | tee log\necho done\n'


def check_script(ztune, script):
    install_programs(ztune)
    command = ["bash", "-c", script]
    trials = run_trials(ztune, command)
    assert [trial["value"] for trial in trials] == [HEALTHY, None, None]
    assert log_of(ztune, trials[0]) == output_without_ztune(ztune, command, HEALTHY)


@pytest.mark.parametrize("script", [
    "python <<END | cat\nimport model\nEND",
    "awk 'BEGIN { print \"value: \" ENVIRON[\"X\"]; exit ENVIRON[\"X\"] != 30 }' | cat",
    "python steady.py; solver | tee log",
    "solver steady --size 3; solver; echo done",
    "solver >log-$X; python parse.py steady; cat log-$X",
    "python check_speed.py $X; python steady.py",
    "python steady.py; out=$(python model.py); echo \"$out\"",
    "mkdir -p bin; : >bin/activate; . bin/activate; set -e; solver | cat",
])
def test_a_program_with_any_name_fails_its_trial(ztune, script):
    check_script(ztune, script)


@pytest.mark.parametrize("script", [
    "python train.py | cat; python optional.py $X || true",
    "python train.py | cat; python plot_training.py optional; echo done",
    "python download_train_data.py optional || true; python train.py | cat",
    "python -c 'import optional' || true; solver | cat",
    "./missing 2>/dev/null; python train.py; echo done",
])
def test_a_failure_of_a_side_command_fails_no_trial(ztune, script):
    check_script(ztune, script)


@pytest.mark.parametrize("script", [
    "cd jobs && bash run.sh a",
    "cd jobs; chmod +x run.sh; ./run.sh 'a b'",
    "python steady.py && env A=b bash -e jobs/run.sh",
    'bash "$PWD/jobs/run.sh"',
    "bash jobs/outer.sh",
    "jobs/launch a",
    "source jobs/run.sh",
    "cd jobs; . ./run.sh; echo $?",
])
def test_a_silent_crash_in_a_file_fails_its_trial_however_the_file_is_reached(ztune, script):
    ztune.write("jobs/run.sh", CRASH_HIDING_SCRIPT).chmod(0o755)
    ztune.write("jobs/outer.sh", 'cd "$(dirname "$0")"\n./run.sh\n')
    ztune.write("jobs/launch", '#!/bin/bash\nhere=$(dirname "${BASH_SOURCE[0]}")\n'
                               'bash "$here/run.sh" "$@"\n').chmod(0o755)
    check_script(ztune, script)


@pytest.mark.parametrize("start", ["bash run.sh", "./run.sh"])
def test_a_script_that_the_job_modifies_runs_with_its_new_content(ztune, start):
    install_programs(ztune)
    ztune.write("run.sh", CRASH_HIDING_SCRIPT).chmod(0o755)
    ztune.write("new", '#!/bin/sh\necho "value: $1"\n')
    [trial] = run_trials(ztune, f"cp new run.*; {start} 7", [HEALTHY])
    assert trial["value"] == 7
