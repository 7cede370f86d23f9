"""The examples run as they stand."""

import os
import sys

from ztune_cli import ROOT


def assert_reports_a_gain(ztune, example, trials):
    stdout = ztune.run("run", str(ROOT / "examples" / example), "--trials", str(trials)).stdout
    report = ztune.report()
    assert len(report["trials"]) == trials and report["baseline"]["number"] == 0
    assert report["improvement"] >= 0 and "baseline" in stdout
    return report


def test_the_quick_start_runs(ztune):
    report = assert_reports_a_gain(ztune, "quickstart/spec.yaml", 6)
    assert all(trial["state"] == "complete" for trial in report["trials"])


def test_the_pytorch_example_runs_locally(ztune):
    # Its `python3` is to be this one, which has torch.
    ztune.env["PATH"] = f"{os.path.dirname(sys.executable)}:{ztune.env['PATH']}"
    assert_reports_a_gain(ztune, "pytorch/local.yaml", 2)
