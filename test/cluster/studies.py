"""Specs for the tests, and what a study leaves in its folder."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from manifests import BASE
from namespace import PATIENCE_SECONDS
from operators.api import Json
from ztune_cli import Ztune

# A trainer whose result is its batch size, which tells each trial's log from the others'.
REPORT_BATCH = 'echo "Elapsed time: $(option --batch-size "$@") seconds"'

FIRST_SPEC = """\
name: resnet-speed                 # default: the file's stem
job:
  kubernetes:
    name: my-training-job          # a job that already exists on the cluster
parameters:
  learning_rate: {type: float, low: 1e-5, high: 1e-1, log: true, default: 0.001}
  batch_size: {type: categorical, choices: [16, 32, 64, 128], default: 32}
  omp_num_threads: {type: categorical, choices: [1, 2, 4, 8], default: 2}
patch:
  env:
    OMP_NUM_THREADS: ${{ omp_num_threads }}
  command:
    set:
      --learning-rate: ${{ learning_rate }}
      --batch-size: ${{ batch_size }}
objective:
  regex: 'Elapsed time: ([0-9.]+) seconds'
  direction: minimize
trials: 20
"""


def write_spec(ztune: Ztune, **changes: object) -> str:
    """Writes a one-trial study of the base job's batch size, with `changes` at its top level."""
    return ztune.write("spec.yaml", {
        "name": "study",
        "job": kubernetes(),
        "parameters": {"batch": {"type": "categorical", "choices": [32, 128], "default": 32}},
        "patch": {"command": {"set": {"--batch-size": "${{ batch }}"}}},
        "objective": {"regex": "Elapsed time: ([0-9.]+) seconds", "direction": "minimize"},
        "trials": 1,
        "confirm": 0,
        **changes}).name


def kubernetes(**keys: object) -> Json:
    return {"kubernetes": {"name": BASE, **keys}}


def run_study(ztune: Ztune, expect: int = 0, **changes: object) -> list[Json]:
    """Runs a study, and returns the trials of its report."""
    ztune.run("run", write_spec(ztune, **changes), expect=expect)
    return list(ztune.report()["trials"])


@contextmanager
def killed_afterwards(ztune: Ztune, *args: str) -> Iterator[None]:
    """Runs ztune during the block, and then ends it as `kill -9` does."""
    with ztune.start(*args) as process:
        try:
            yield
            assert process.poll() is None, f"ztune ended by itself: {process.communicate()[1]}"
        finally:
            process.kill()


@contextmanager
def running(ztune: Ztune, *args: str, expect: int = 0) -> Iterator[list[str]]:
    """Runs ztune during the block, and waits for it to exit. The list then holds its stderr."""
    errors: list[str] = []
    with ztune.start(*args) as process:
        try:
            yield errors
            errors.append(process.communicate(timeout=PATIENCE_SECONDS)[1])
        finally:
            process.kill()
    assert process.returncode == expect, errors[0]


def log_of(ztune: Ztune, trial: Json, pod: str | None = None) -> str:
    """Returns the log that ztune read, or the log of the pod `pod`, such as "worker-0"."""
    path = ztune.folder / str(trial["log"])
    if pod and trial["pod"] != f"{trial['job']}-{pod}":
        path = path.with_suffix(f".{trial['job']}-{pod}.txt")
    return path.read_text()


def arguments(log: str) -> list[str]:
    """Returns the arguments that the trainer printed."""
    return re.findall(r"^argument: (.*)$", log, re.MULTILINE)
