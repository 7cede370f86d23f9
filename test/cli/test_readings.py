"""Tests how the objective's value is read from a log."""

import json
import subprocess
import sys

import pytest

from local_specs import local_spec, refusal, run_study
from ztune_cli import BINARY, ROOT

CASES = json.loads((ROOT / "test/cases/readings.json").read_text())
PRINT_PEAK = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(peak // 1024 if sys.platform == "darwin" else peak)"""


def read(ztune, log, **objective):
    """Runs a job that prints `log`. Returns its trial, with ztune's messages as `stderr`."""
    ztune.write("log", log)
    spec = local_spec("cat log", objective={"direction": "minimize", **objective})
    report = run_study(ztune, spec, expect=None)
    trial = report["trials"][0]
    assert (ztune.folder / trial["log"]).read_bytes() == (ztune.folder / "log").read_bytes()
    return {**trial, "stderr": report["stderr"], "result": trial["reason"] or trial["value"]}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_the_sample_logs_read_as_listed(ztune, case):
    log = case["log"].encode("latin-1" if case.get("latin1") else "utf-8")
    assert read(ztune, log, **case["objective"])["result"] == case["reads"]


@pytest.mark.parametrize("log, objective, expected", [
    ("gap=-3.25e-06", {"regex": "gap={number}"}, -0.00000325),
    ("gap=-3.25e-06", {"regex": "gap=([-0-9.]+)"}, -0.00000325),
    *[(f"rate={text}", {"regex": "rate={number}"}, number) for text, number in
      [("4096", 4096), ("731.5", 731.5), (".75", 0.75), ("12E3", 12000), ("+5.", 5),
       ("1,024.5", 1024.5)]],
    *[(f"loss=0.9\nloss=0.4\nloss={word}\n", {"regex": regex}, "not_finite")
      for word in ["nan", "inf", "-inf", "NaN"]
      for regex in ["loss={number}", "loss=([0-9.]+)", "loss=([0-9.]*)"]],
    ("loss: 2.0 | aux_loss: 9.0 | loss_kd: 5.0", {"regex": r"\bloss: {number}"}, 2),
    ("Result:\n  41.5\n", {"regex": r"Result:\s+(\S+)", "multiline": True}, 41.5),
    ("Result:\n  41.5\n", {"regex": r"Result:\s+(\S+)"}, "no_match"),
    ("\r10% 3.0it/s\r60% 4.0it/s\r100% 4.5it/s", {"regex": "{number}it/s"}, 4.5),
    ("\r10% 3.0it/s\r60% 4.5it/s\r100% 4.5it/s", {"regex": "{number}it/s", "take": "mean"}, 4),
    ("step time: \x1b[1;32m0.25\x1b[0m s", {"regex": "time: ([0-9.]+)"}, 0.25),
    (b"\xE2\x96 50%\x00\nacc=0.7\n", {"regex": "acc={number}"}, 0.7),
    ("t=4\n", {"regex": "t={number}", "value": "x * 1000 / reading"}, 125000),
    ("t=0\n", {"regex": "t={number}", "value": "1 / reading"}, "not_finite"),
])
def test_logs_as_programs_write_them(ztune, log, objective, expected):
    assert read(ztune, log, **objective)["result"] == expected


def test_a_capture_that_ends_inside_a_number_reads_all_of_it(ztune):
    trial = read(ztune, "rate=1,024.5 img/s\n", regex="rate=([0-9.]+)")
    assert trial["result"] == 1024.5 and "warning" not in trial["stderr"]


def test_no_match_shows_the_nearest_line_and_the_log(ztune):
    trial = read(ztune, "step 1\ntop1: 0.81\nsaved 3 files\n", regex=r"top1=(\S+)")
    assert trial["reason"] == "no_match" and "top1: 0.81" in trial["message"]
    assert "outputs/s/trial_0.txt" in trial["stderr"]


def test_broken_bytes_in_a_message_leave_the_reports_valid(ztune):
    trial = read(ztune, b"acc \xE2\x96 \x07\x1b 5\x00\n", regex="acc={number}")
    assert trial["reason"] == "no_match"
    assert all(c.isprintable() or c == "\n" for c in ztune.run("report").stdout)


def test_a_line_of_five_megabytes_is_matched(ztune):
    log = "step " + "#" * 5_000_000 + " loss=1.5\n"
    assert read(ztune, log, regex=r"step.*loss=(\S+)")["result"] == 1.5


def test_a_pattern_that_backtracks_without_end_is_reported(ztune):
    trial = read(ztune, "a" * 60 + "! 1\n", regex=r"^(?:a+)+ (\d)")
    assert trial["reason"] == "no_match" and "match limit" in trial["message"]


@pytest.mark.parametrize("filler", ["yes 'step 1 value: 2 ........'", "cat /dev/zero | tr '\\0' x"])
def test_a_large_log_is_read_with_little_memory(ztune, filler):
    size = 200 << 20
    ztune.write("spec.yaml", local_spec(f"{filler} | head -c {size}; echo ' value: 7'"))
    # A child inherits its parent's peak memory, so ztune is started from a new, small process.
    peak_kib = int(subprocess.check_output(
        [sys.executable, "-c", PRINT_PEAK, BINARY, "run", "spec.yaml"], cwd=ztune.folder))
    assert ztune.report()["best"]["value"] == 7
    (ztune.folder / "outputs/s/trial_0.txt").unlink()
    assert peak_kib << 10 < size / 2


SPEC_WITH_REGEX = """
job: {local: {command: 'echo t=15 # ${{ x }}'}}
parameters: {x: [1]}
objective:
  direction: minimize
  regex: %s
"""


@pytest.mark.parametrize("regex", [r"'t=(\d+)'", r'"t=(\\d+)"'])
def test_backslashes_work_in_either_quotes(ztune, regex):
    assert run_study(ztune, SPEC_WITH_REGEX % regex)["best"]["value"] == 15


def test_a_lone_backslash_in_double_quotes_suggests_single_ones(ztune):
    message = refusal(ztune, SPEC_WITH_REGEX % r'"t=(\d+)"')
    assert "spec.yaml:6:" in message and "single quotes" in message


@pytest.mark.parametrize("regex, advice", [(r'"\bt=([0-9]+)"', "backspace"),
                                           ("'(t|u)={number}'", "(?<value>{number})")])
def test_a_regex_that_would_not_read_the_number_is_refused(ztune, regex, advice):
    assert advice in refusal(ztune, SPEC_WITH_REGEX % regex)
