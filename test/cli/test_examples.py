"""The examples run without changes."""

import os
import sys

from ztune_cli import ROOT


def run_example(ztune, example, trials):
    """Runs an example, checks that the output assesses the gain, and returns the report.

    The times are measured, so the best trial may or may not beat the baseline.
    """
    stdout = ztune.run("run", str(ROOT / "examples" / example), "--trials", str(trials)).stdout
    report = ztune.report()
    assert len(report["trials"]) == trials and report["baseline"]["number"] == 0
    if report["improvement"]:
        assert "The gain is real" in stdout or "the gain stands" in stdout
    else:
        assert "That is the baseline" in stdout or "the noise" in stdout
    return {**report, "stdout": stdout}


def test_the_quick_start_runs(ztune):
    report = run_example(ztune, "quickstart/spec.yaml", 6)
    assert all(trial["state"] == "complete" for trial in report["trials"])
    assert report["objective"] == {"name": "elapsed time", "unit": "s"}
    assert f" s (trial {report['best']['number']}, minimize elapsed time)" in report["stdout"]


def test_the_pytorch_example_runs_locally(ztune):
    # The example's `python3` must be this interpreter, which has torch.
    ztune.env["PATH"] = f"{os.path.dirname(sys.executable)}:{ztune.env['PATH']}"
    run_example(ztune, "pytorch/local.yaml", 2)
