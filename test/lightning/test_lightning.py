"""Tunes a real Lightning script. `test/long lightning` installs Lightning and runs this."""

import os
import subprocess
from pathlib import Path

import pytest

from checkpoints import content, runs_of
from local_specs import run_study
from ztune_cli import Ztune


@pytest.mark.parametrize("option", ["--default_root_dir runs", ""])
def test_the_production_checkpoint_is_neither_changed_nor_resumed(tmp_path, option):
    ztune = Ztune(tmp_path)
    ztune.write("train.py", Path(__file__).with_name("train.py").read_text())
    command = f"{os.environ['LIGHTNING_PYTHON']} train.py --lr 0.01 --epochs 2 {option}"
    subprocess.run(f"{command} --epochs 1", shell=True, cwd=tmp_path, check=True)
    before = content(tmp_path / "runs")
    assert "last.ckpt" in before

    report = run_study(ztune, {
        "job": {"local": {"command": command}},
        "parameters": {"lr": {"choices": [0.1, 0.01, 0.001], "default": 0.01}},
        "patch": {"command": {"set": {"--lr": "${{ lr }}"}}},
        "objective": {"regex": "loss: {number}", "direction": "minimize"}})

    assert content(tmp_path / "runs") == before
    assert report["best"]["params"] == {"lr": 0.1}
    runs = runs_of(report["trials"])
    assert len({run["outputs"][0] for run in runs}) == len(runs) > 3
    for run in runs:
        assert "first epoch: 0" in (tmp_path / run["log"]).read_text()
        assert (tmp_path / run["outputs"][0] / "last.ckpt").exists()
