"""Tests the behaviour that all back ends must share."""

import json
import signal
import time
from datetime import datetime

from adapters import ADAPTERS
from backends import HELD, HOLD, START, VALUE, WAIT, grid
from ztune_cli import ROOT, Ztune

ENDLESS = START + 'i=0; while :; do i=$((i + 1)); echo "value: $i"; sleep 0.1; done'


def test_every_back_end_has_an_adapter():
    schema = json.loads((ROOT / "specs" / "ztune.schema.json").read_text())
    assert ADAPTERS.keys() == schema["properties"]["job"]["properties"].keys()


def test_a_study_stores_each_value_log_node_and_time(backend):
    trials = backend.study(START + "echo out; echo err >&2; " + VALUE, trials=4, parallel=2)
    assert [trial["value"] for trial in trials] == [trial["params"]["x"] for trial in trials]
    assert len(trials) == 4 and backend.ztune.report()["baseline"]["value"] == 500
    for trial in trials:
        assert backend.log(trial) == f"out\nerr\nvalue: {trial['value']}\n"
        assert trial["submitted"][:19] <= trial["started"][:19] <= trial["finished"][:19]
        assert [bool(run["node"]) for run in trial["runs"]] == [not backend.managed]
    backend.assert_clean()


def test_each_kind_of_failure_has_its_reason_and_is_not_run_again(backend):
    trials = backend.study(START + """case $X in
      crash) echo 'value: 1'; echo boom >&2; exit 3;;
      signal) echo 'value: 1'; kill -9 $$;;
      gpu) echo 'torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2 GiB'; exit 1;;
      silent) ;;
      nan) echo 'value: nan';;
      *) echo 'value: 5';;
    esac""", **grid("crash", "signal", "gpu", "silent", "nan", "fine"))
    assert backend.outcomes() == [
        ["exit_code"], ["exit_code"], ["oom"], ["no_match"], ["not_finite"], [5]]
    assert "exit code 3" in trials[0]["message"] and backend.log(trials[0]) == "value: 1\nboom\n"
    backend.assert_clean()


def test_values_and_config_files_reach_the_program_as_they_are(backend):
    odd = "a,b 'q\" $(touch bad) `x` \\ %j é\n#SBATCH -h"
    if not backend.multiline_words:
        odd = odd.replace("\n", " ")
    (backend.work / "train.sh").write_text(
        'printf "<%s>" "$X" "${GONE-none}" "$@"; cat "$CONFIG"; echo "value: 1"')
    backend.ztune.write("config.txt", "rate ${{ y }}\n")
    files, config = {"c": "config.txt"}, "${{ files.c }}"
    if backend.managed:
        files, config = {}, "config.txt"
        (backend.work / config).write_text("rate 005\n")
    [trial] = backend.study(
        "export GONE=1\nsh train.sh --rate 1 --keep 'a b'\n", parameters={"x": [odd], "y": ["005"]},
        patch={"env": {"X": "${{ x }}", "GONE": None, "CONFIG": config}, "files": files,
               "command": {"program": "train.sh",
                           "set": {"--rate": "${{ y }}", "--text": "${{ x }}"}}})
    assert backend.log(trial) == (
        f"<{odd}><none><--rate><005><--keep><a b><--text><{odd}>rate 005\nvalue: 1\n")
    assert not (backend.work / "bad").exists()


def test_the_log_keeps_every_byte(backend):
    noise = bytes(range(256)) * 12000
    if backend.managed:
        noise = ("".join(map(chr, range(32, 256))) + "\x1b[1m\t\r€\n").encode() * 4000
    (backend.work / "noise").write_bytes(noise)
    [trial] = backend.study("cat noise; echo note > /dev/stderr; printf '\\nvalue: 7'")
    saved = (backend.ztune.folder / trial["log"]).read_bytes()
    if backend.managed:
        # A managed service may drop an empty line, and hides whether the last line was complete.
        saved = saved.removesuffix(b"\n").replace(b"note\nvalue", b"note\n\nvalue")
    whole = saved == noise + b"note\n\nvalue: 7"
    assert whole, f"{len(saved)} bytes, which end in {saved[-30:]!r}"
    assert trial["value"] == 7


def test_parallel_trials_run_together_and_never_more(backend):
    trials = backend.study("""touch on.$X seen.$X
    until [ "$(ls seen.* | wc -l)" -ge 3 ]; do sleep 0.1; done
    sleep 1; echo "value: $(ls on.* | wc -l)"; rm on.$X""", trials=6, parallel=3)
    assert max(trial["value"] for trial in trials) == 3


def test_stop_after_ends_an_endless_job(backend):
    backend.study(ENDLESS, objective={"regex": "value: {number}", "direction": "minimize",
                                      "take": "mean", "skip": 2, "stop_after": 5})
    assert backend.outcomes() == [[5]]
    backend.assert_clean()


def test_a_hopeless_trial_is_pruned_while_it_runs(backend):
    body = START + """for i in $(seq 27); do
      echo "value: $((X + 100 - i))"; [ $i != 9 ] || [ $X -le 100 ] || sleep 600; done"""
    keys = {**grid(1, 2, 3, 900), "stop_early": {"rule": "median", "min_trials": 3}}
    backend.study(body, **{**keys, "trials": 3})
    assert [trial["state"]
            for trial in backend.study(body, **keys)] == ["complete"] * 3 + ["pruned"]
    backend.assert_clean()


def test_the_specs_timeout_ends_a_job_and_keeps_its_log(backend):
    [trial] = backend.study(START + "echo 'value: 1'; sleep 600", timeout=3, expect=1)
    assert backend.outcomes() == [["timeout"]] and backend.log(trial).startswith("value: 1\n")
    backend.assert_clean()


def test_jobs_outlive_ztune_and_are_collected_from_another_folder(backend, tmp_path):
    backend.write_spec(f"{START}echo before; [ $X = 3 ] || {WAIT}\n{VALUE}exit $((X == 2))",
                       **{**grid(1, 2, 3), "parallel": 2})
    backend.start()
    logs = backend.ztune.folder / "outputs/s"
    # On Kubernetes, the name of a running trial's log includes its pod.
    backend.until(lambda: len(backend.starts()) == 2
                  and any(log.read_text() for log in logs.glob("trial_0.*")))
    backend.kill()
    backend.release()
    backend.until(lambda: backend.queue() == [])
    Ztune(tmp_path, backend.ztune.env).run("resume", "--db", str(backend.ztune.folder / "study.db"))
    assert backend.outcomes() == [[1], ["exit_code"], [3]]
    assert (logs / "trial_0.txt").read_text() == "before\nvalue: 1\n"
    backend.assert_clean()


def test_ctrl_c_leaves_the_job_running_for_resume(backend):
    backend.write_spec(HELD)
    process = backend.start()
    backend.until((backend.work / "held").exists)
    process.send_signal(signal.SIGINT)
    backend.finish(expect=130)
    assert backend.queue() == backend.names()
    backend.start("resume")
    backend.release()
    backend.finish()
    assert backend.outcomes() == [[500]]
    backend.assert_clean()


def test_stop_saves_the_log_and_removes_only_its_own_studys_jobs(backend):
    backend.write_spec(f"echo before; {START}{WAIT}")
    for count, name in enumerate(("other-study", "s"), 1):
        backend.start("run", "spec.yaml", "--name", name)
        backend.until(lambda: len(backend.starts()) == count)
        backend.kill()
    backend.run("stop")
    assert backend.outcomes() == [["cancelled"]]
    assert backend.log(backend.trials()[0]).startswith("before\n")
    assert backend.queue() == backend.starts()[:1]
    assert backend.leftovers() == ([] if backend.managed else backend.queue())
    backend.run("stop", "--study", "other-study")
    assert backend.queue() == []


def test_on_interrupt_cancel_ends_even_a_job_that_ignores_sigterm(backend):
    backend.write_spec(
        f"trap '' TERM\n{START}(while :; do echo >> beats; sleep 0.1; done) &\n{HOLD}",
        on_interrupt="cancel")
    process = backend.start()
    backend.until((backend.work / "held").exists)
    process.terminate()
    backend.finish(expect=143)
    assert backend.outcomes() == [["cancelled"]]
    backend.assert_clean()
    (backend.work / "beats").unlink()
    time.sleep(1)
    assert not (backend.work / "beats").exists()


def test_cleanup_keeps_a_failed_job_until_stop(backend):
    trials = backend.study(START + "echo 'value: 1'; exit $X", cleanup="on_success", **grid(0, 1))
    assert backend.leftovers() == ([] if backend.managed else [trials[1]["job"]])
    backend.run("stop")
    backend.assert_clean()


def test_the_history_is_written_in_the_standard_workload_format(backend):
    trials = backend.study("sleep 2; echo 'value: 1'; exit $X", **grid(0, 1))
    lines = backend.ztune.run("report", "--format", "swf").stdout.splitlines()
    assert "; Version: 2.2" in lines
    rows = [[float(word) for word in line.split()] for line in lines if not line.startswith(";")]
    assert [(len(row), row[0], row[10]) for row in rows] == [(18, 1, 1), (18, 2, 0)]
    for row, trial in zip(rows, trials):
        whole = datetime.fromisoformat(trial["finished"]) - datetime.fromisoformat(
            trial["submitted"])
        assert row[2] >= 0 and row[3] >= 1 and abs(row[2] + row[3] - whole.total_seconds()) <= 2
