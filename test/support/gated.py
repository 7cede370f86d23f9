"""Provides a local study that blocks in the middle of a trial until the test releases it."""

import subprocess
from typing import Any

from local_specs import local_spec
from ztune_cli import Ztune, wait_for

# Trial 1 waits until the file `go` exists.
GATED = """echo "${{ trial.number }} $$" >> starts; echo before
[ ${{ trial.number }} != 1 ] || until [ -e go ]; do sleep 0.02; done
echo "value: $X"; touch done.${{ trial.number }}"""


def starts(ztune: Ztune) -> list[tuple[int, ...]]:
    """Returns the trial number and process ID of each job that has started."""
    path = ztune.folder / "starts"
    lines = path.read_text().splitlines() if path.exists() else []
    return [tuple(map(int, line.split())) for line in lines]


def wait_until_running(ztune: Ztune, trial: int) -> None:
    wait_for(lambda: bool(ztune.report()["trials"][trial]["state"] == "running"))


def start_until_trial_1(
        ztune: Ztune, command: str = GATED, **keys: Any) -> "subprocess.Popen[str]":
    ztune.write("spec.yaml", local_spec(command, **{"trials": 3, "timeout": 60, **keys}))
    process = ztune.start("run", "spec.yaml")
    wait_for(lambda: len(starts(ztune)) == 2)
    wait_until_running(ztune, 1)
    return process


def kill(process: "subprocess.Popen[str]") -> None:
    process.kill()
    process.communicate()


def is_alive(pid: int | str) -> bool:
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return state.stdout.strip()[:1] not in ("", "Z")
