"""A crash fails its trial however the script hides it, and the script behaves as before."""

import os
import random

import pytest

from crashing import (EXITS, HEALTHY, KILLED, generated_script, install_programs, log_of,
                      output_without_ztune, program_lines, run_trials)
from local_specs import local_spec, refusal

SHELLS = pytest.mark.parametrize("shell", ["dash", "bash"])
DURATION = {"source": "duration", "direction": "minimize"}


def check_script(ztune, shell, script, healthy_log_is_the_same=True):
    install_programs(ztune)
    command = [shell, "-c", script]
    healthy, exits, killed = trials = run_trials(ztune, command)
    assert [trial["state"] for trial in trials] == ["complete", "failed", "failed"], script
    assert (healthy["value"], exits["reason"], killed["reason"]) == (
        HEALTHY, "exit_code", "exit_code"), script
    if healthy_log_is_the_same:
        assert log_of(ztune, healthy) == output_without_ztune(ztune, command, HEALTHY), script
    for trial in trials:
        assert program_lines(log_of(ztune, trial)) == program_lines(
            output_without_ztune(ztune, command, trial["params"]["x"])), script


@SHELLS
@pytest.mark.parametrize("seed", range(int(os.environ.get("ZTUNE_SCRIPTS", 40))))
def test_in_a_generated_script_a_trial_fails_if_and_only_if_its_program_crashes(ztune, shell, seed):
    script = generated_script(random.Random(f"{shell} {seed}"), shell == "bash")
    check_script(ztune, shell, script, "flaky" not in script and "optional ||" not in script)


@SHELLS
@pytest.mark.parametrize("script", [
    "julia model.jl | tee log; echo done",
    "lscpu >/dev/null; solver --size 3 | cat",
    "! python train.py; echo $?",
    "echo \"$(python run.py)\"",
    "echo \"`python run.py`\"",
    "python train.py; python optional_plot.py || true",
    "python train.py >log-$X; python evaluate.py steady",
    "python train.py || python optional_notify.py || true",
    "python optional.py || true; python model.py | cat",
    "python train.py >log-$X & python train.py steady >/dev/null & wait; cat log-$X",
    "for i in a b; do python train.py >log-$X & all=\"$all $!\"; done; wait $all; cat log-$X",
    "IFS=,; python train.py >log-$X & python train.py >/dev/null & wait; cat log-$X",
    "python train.py & p=$!; trap 'kill $p' TERM; wait $p; echo done",
    "python train.py & p=$!; (sleep 9; kill $p) >/dev/null 2>&1 & wait $p; echo done",
    "python train.py >log-$X & p=$!; while kill -0 $p 2>/dev/null; do sleep 0.1; done; cat log-$X",
    "python serve.py & s=$!; python train.py; kill -9 $s; wait 2>/dev/null",
    'run() { "$@" 2>&1 | tee -a log; }; run ls missing; run python train.py; run false',
    "CMD='python train.py'; eval \"$CMD | tee log\"",
    "CMD='python train.py'; $CMD | cat; echo $CMD",
    "CMD='python train.py | tee log'; eval $CMD",
    "sh <<END\npython train.py | tee log\nEND",
    "sh -c 'python train.py' | cat",
    "sh -c 'echo value: $X; [ $X = 30 ]'; echo done",
    "exec 3>&1 >log-$X 2>&1; python train.py; cat log-$X >&3",
    "{ python train.py; } 2>&1 | grep value",
    "set -e; python train.py && echo good; echo done",
    "set -e; set +e; python train.py; echo done",
    "finish() { exit 0; }; trap finish EXIT; python train.py",
    "for s in first steady; do python train.py $s || echo failed; done",
    "i=0; while [ $i -lt 2 ]; do python train.py $s || :; s=steady; i=$((i + 1)); done",
    "python train.py | cat; seq 20000",
])
def test_a_hidden_crash_fails_its_trial(ztune, shell, script):
    check_script(ztune, shell, script)


@pytest.mark.parametrize("script", [
    "python train.py |& grep value",
    "python train.py > >(cat >log-$X); sleep 1; cat log-$X",
    "exec > >(tee log) 2>&1; python train.py; sleep 1",
    "python train.py & wait -n; echo done",
    "python train.py & sleep 0.5; wait -n; echo done",
    "train() { python train.py | cat; }; export -f train; bash -c train",
    "ARGS=(python train.py); \"${ARGS[@]}\" | cat",
])
def test_a_crash_that_only_bash_can_hide_fails_its_trial(ztune, script):
    check_script(ztune, "bash", script)


@SHELLS
@pytest.mark.parametrize("script", [
    "until python train.py flaky; do n=x$n; [ $n != xxx ] || break; done",
    "for i in a b; do (python train.py flaky) && break; echo again; done",
    "for i in a b; do python train.py flaky & wait $! && break; done",
    "for i in a b; do python train.py flaky | tee log-$X; grep -q value log-$X && break; done",
    "s=1; n=0; while [ $s != 0 ] && [ $n != 2 ]; do python train.py flaky; s=$?; n=$((n+1)); done",
    'retry() { for i in a b; do "$@" && return; done; :; }; retry false; retry python run.py flaky',
    "python train.py optional; if [ $? -ne 0 ]; then python train.py; fi",
    "python train.py optional; s=$?; [ $s -eq 0 ] || python train.py; echo done",
    "if ! python a.py optional; then python b.py; fi; echo done",
    "python a.py optional || { echo again; python b.py; } || true",
])
def test_only_the_last_attempt_counts(ztune, shell, script):
    check_script(ztune, shell, script, healthy_log_is_the_same=False)


@SHELLS
@pytest.mark.parametrize("inner", [
    "python train.py <<END\ninput\nEND",
    "cat <<END\ninput\nEND\npython train.py | cat",
    "cat <<END\ninput\nEND\ntrap 'echo stopped' TERM\npython train.py | cat",
    "cat <<END\ninput\nEND\npython train.py &\nwait",
    "cat <<END\ninput\nEND\npython a.py optional || python train.py",
    "cat <<END\ninput\nEND\npython train.py >log-$X 2>&1\ncat log-$X",
])
def test_a_here_document_in_a_command_substitution_works_as_before(ztune, shell, inner):
    check_script(ztune, shell, f'out=$({inner}\n); echo "$? $out"', "optional" not in inner)


def test_ztunes_own_lines_give_no_reading(ztune):
    install_programs(ztune)
    [trial] = run_trials(ztune, "set -e; for i in a b; do python gpt2.py flaky && break; done",
                         [HEALTHY], objective={"regex": "{number}", "direction": "minimize",
                                               "take": "mean"})
    assert "~ztune~ " in log_of(ztune, trial) and trial["value"] == HEALTHY


@SHELLS
@pytest.mark.parametrize("script", [
    "python train.py >log-$X; cat log-$X",
    "python train.py & wait; echo done",
])
def test_the_trace_of_a_healthy_script_is_unchanged(ztune, shell, script):
    install_programs(ztune)
    command = [shell, "-c", "set -x; " + script]
    [trial] = run_trials(ztune, command, [HEALTHY])
    plain = output_without_ztune(ztune, command, HEALTHY)
    traced = log_of(ztune, trial).replace(f"-ztune-{trial['job']}", "")
    assert sorted(traced.split()) == sorted(plain.split())


@SHELLS
@pytest.mark.parametrize("script", [
    "python3 endless.py | head -1",
    "python3 endless.py | tee log | grep -m1 value",
    "./endless | head -1",
    "timeout 1 python3 slow.py; echo done",
    "timeout -s KILL 1 python3 slow.py || true",
    "timeout -s INT 1 python3 slow.py | cat",
    "python3 slow.py & sleep 1; kill $!; wait",
    "python3 slow.py & sleep 1; kill -9 $!; wait $!; echo $?",
])
def test_a_program_that_its_script_stops_has_not_crashed(ztune, shell, script):
    ztune.write("endless.py", "while True: print('value: 1')")
    ztune.write("slow.py", "import time; print('value: 1', flush=True); time.sleep(60)")
    ztune.write("endless", "#!/bin/sh\nexec yes 'value: 1'").chmod(0o755)
    [trial] = run_trials(ztune, [shell, "-c", script], [HEALTHY], objective=DURATION)
    assert trial["state"] == "complete"


@SHELLS
def test_a_signal_reaches_a_background_program_and_interrupts_wait(ztune, shell):
    install_programs(ztune, "#!/bin/sh\ntrap 'sleep 1; echo value: 1; exit' TERM\n"
                            "echo $$ >pid; sleep 1; kill $PPID; while sleep 0.1; do :; done")
    script = ("trap 'kill $p' TERM; python train.py & p=$!; wait; echo interrupted $?; "
              "wait $p; echo ended $?; [ $p = $(cat pid) ] && echo same")
    [trial] = run_trials(ztune, [shell, "-c", script], [HEALTHY])
    assert log_of(ztune, trial) == "interrupted 143\nvalue: 1\nended 0\nsame\n"


def test_the_message_names_the_program_and_its_status_and_rescore_agrees(ztune):
    install_programs(ztune)
    _, exits, killed = run_trials(ztune, "python train.py | tee log")
    assert "train.py failed with exit code 3" in exits["message"]
    assert "train.py was killed by SIGKILL" in killed["message"]
    assert "ztune~" not in ztune.run("best").stdout and "zt_" not in ztune.run("best").stdout
    ztune.run("rescore", "spec.yaml")
    assert [trial["state"] for trial in ztune.report()["trials"]].count("failed") == 2


@pytest.mark.parametrize("command", ["bash run.sh a", ["bash", "run.sh", "a"], "./run.sh a | cat"])
def test_a_silent_crash_in_a_local_script_file_fails_its_trial(ztune, command):
    install_programs(ztune)
    text = '#!/bin/bash\necho "$0 $1"\npython train.py | tee log\necho done\n'
    ztune.write("run.sh", text).chmod(0o755)
    healthy, exits, killed = run_trials(ztune, command)
    assert log_of(ztune, healthy).endswith("run.sh a\nvalue: 30\ndone\n")
    assert [trial["value"] for trial in (healthy, exits, killed)] == [HEALTHY, None, None]
    assert (ztune.folder / "run.sh").read_text() == text


TRAINER = f"""
import atexit, os, sys, traceback
def step():
    raise RuntimeError("CUDA out of memory. Tried to allocate 2.00 GiB")
try:
    step()
except RuntimeError:
    traceback.print_exc()
class Noisy:
    def __del__(self):
        raise OSError("closed")
noisy = Noisy()
print("value:", os.environ["X"], flush=True)
if os.environ["X"] == "{EXITS}":
    step()
if os.environ["X"] == "{KILLED}":
    os.kill(os.getpid(), 9)
print("[rank0]:[W ProcessGroupNCCL.cpp:1168] Warning: process group has NOT been destroyed")
"""


@SHELLS
def test_the_log_shows_a_crash_in_a_script_that_ztune_cannot_instrument(ztune, shell):
    ztune.write("jobs/train.py", TRAINER)
    ztune.write("jobs/run.sh", "python3 train.py\necho done\n")
    healthy, exits, killed = run_trials(ztune, f"cd jobs; {shell} run.sh")
    assert "Exception ignored in" in log_of(ztune, healthy)
    assert (healthy["value"], exits["reason"], killed["state"]) == (HEALTHY, "oom", "failed")


@pytest.mark.parametrize("script, advice", [
    ("nohup python train.py &", "end the script with 'wait'"),
    ("python train.py >log 2>&1", "tee FILE"),
])
def test_a_job_that_could_give_no_value_is_refused(ztune, script, advice):
    install_programs(ztune)
    assert advice in refusal(ztune, local_spec(script))
