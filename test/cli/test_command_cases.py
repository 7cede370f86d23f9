"""Runs edited commands in a real shell, with programs that record their arguments."""

import json
import os

import pytest
import yaml

from local_specs import local_spec, refusal, run_study
from ztune_cli import ROOT, Ztune

RECORDER = """#!/bin/sh
for word; do printf '%s\\0' "$word"; done > "$CALLS/${0##*/}"
"""
PROGRAMS = "python python3 torchrun pip upload bench accelerate mpirun".split()
# This fake srun skips its options and runs the rest of its command line.
SRUN = """#!/bin/sh
while [ "${1#-}" != "$1" ]; do shift; done
exec "$@"
"""


def load_cases():
    cases = json.loads((ROOT / "test/cases/commands.json").read_text())
    for case in yaml.safe_load((ROOT / "test/cases/more_commands.yaml").read_text()):
        if isinstance(case["command"], str):
            case["command"] = ["bash", "-c", case["command"]]
        cases.append({"rules": {"set": {"--lr": "${{ v }}"}}, **case})
    return cases


@pytest.mark.parametrize("case", load_cases(), ids=lambda case: case["name"])
def test_each_program_gets_the_right_arguments(tmp_path, case):
    calls = tmp_path / "calls"
    calls.mkdir()
    ztune = Ztune(tmp_path, {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}", "CALLS": str(calls)})
    for name, text in {**dict.fromkeys(PROGRAMS, RECORDER), "srun": SRUN}.items():
        ztune.write(f"bin/{name}", text).chmod(0o755)
    ztune.write("run.sh", 'python train.py "$@"\n')
    spec = local_spec(
        case["command"], parameters={"v": [case.get("v", "0.5")]},
        patch={"env": {"V": "${{ v }}"}, "command": case["rules"]},
        objective={"source": "duration", "direction": "minimize"})

    if case["gets"] == "error":
        assert case.get("says", "patch.command") in refusal(ztune, spec)
        assert not list(calls.iterdir())
    else:
        run_study(ztune, spec)
        got = {call.name: call.read_text().split("\0")[:-1] for call in calls.iterdir()}
        assert got == case["gets"]
