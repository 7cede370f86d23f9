"""Runs one study with `stop_early`: in the real binary, or in the bare driver."""

import json
import math
import os
import subprocess
import tempfile
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, TextIO

from problem import Point, Problem
from studies import BUILD, Driver, make_spec, parse_point

# A trial asks this process for its plan. It waits, with no new process, on a silent pipe.
TRIAL = """\
exec 3<> silence
echo "$*" > questions
until [ -e "plan.$1" ]; do read -r -t 0.005 -u 3; done
while read -r pause reading; do
  read -r -t "$pause" -u 3
  [ "$reading" = None ] && exit 1
  echo "value: $reading"
  echo >> "printed.$1"
done < "plan.$1"
"""


@dataclass
class Plan:
    """The readings that a job prints, each after `pause` seconds. None makes the job fail."""

    readings: list[float | None]
    pause: float


@dataclass
class Outcome:
    point: Point
    plan: Plan
    value: float | None = None
    pruned: bool = False
    steps: int = 0
    seconds: float = 0


@dataclass
class Study:
    problem: Problem
    plan: Callable[[Point, int], Plan]
    sampler: str
    seed: int
    trials: int
    rule: str
    parallel: int = 1
    more: dict[str, Any] = field(default_factory=dict)

    def spec(self) -> str:
        return make_spec(self.problem, self.sampler, self.seed, trials=self.trials,
                         max_failures=self.trials, parallel=self.parallel, stop_early=self.rule,
                         job={"local": {"command": ["bash", "trial", "${{ trial.number }}"]}},
                         **self.more)


def finite(reading: float | None) -> float | None:
    return reading if reading is not None and math.isfinite(reading) else None


def advance(driver: Driver, number: int, trial: Outcome, count: int, allowed: float | None) -> bool:
    """Runs up to `count` more steps, and returns whether the trial has ended."""
    readings = trial.plan.readings[trial.steps:trial.steps + count]
    driver.send(trial=number, readings=[finite(reading) for reading in readings])
    assert driver.process.stdout
    answer = json.loads(driver.process.stdout.readline())
    trial.steps += answer["taken"]
    trial.pruned = answer["pruned"]
    trial.seconds = trial.steps * trial.plan.pause
    if allowed is not None and trial.seconds > allowed:
        trial.pruned, trial.seconds = True, allowed
    if not trial.pruned and trial.steps < len(trial.plan.readings):
        return False
    trial.value = None if trial.pruned else finite(readings[-1])
    driver.send(trial=number, loss=trial.value, pruned=trial.pruned, seconds=trial.seconds)
    return True


def run_in_driver(study: Study) -> list[Outcome]:
    """Runs the study in the driver, interleaving the steps of parallel trials."""
    trials: list[Outcome] = []
    allowances: dict[int, float | None] = {}
    with Driver() as driver:
        driver.send(spec=study.spec())
        while allowances or len(trials) < study.trials:
            while len(allowances) < study.parallel and len(trials) < study.trials:
                answer = driver.ask()
                allowances[len(trials)] = answer["allowed"]
                trials.append(Outcome(answer["point"], study.plan(answer["point"], len(trials))))
            for number, allowed in list(allowances.items()):
                count = 1 if study.parallel > 1 else len(trials[number].plan.readings)
                if advance(driver, number, trials[number], count, allowed):
                    del allowances[number]
    return trials


def serve(folder: Path, questions: TextIO, study: Study) -> None:
    """Answers the trials' requests until it reads a blank line."""
    while words := questions.readline().split():
        plan = study.plan(parse_point(study.problem, words[1:]), int(words[0]))
        (folder / "plan").write_text(
            "".join(f"{plan.pause:.4f} {reading}\n" for reading in plan.readings))
        (folder / "plan").rename(folder / f"plan.{words[0]}")


def outcome_of(folder: Path, study: Study, trial: dict[str, Any]) -> Outcome:
    """Converts a trial of the report, using the step count that the job itself recorded."""
    printed = folder / f"printed.{trial['number']}"
    started, finished = (datetime.fromisoformat(trial[key]) for key in ("started", "finished"))
    return Outcome(trial["params"], study.plan(trial["params"], trial["number"]), trial["value"],
                   trial["state"] == "pruned", printed.stat().st_size if printed.exists() else 0,
                   (finished - started).total_seconds())


def run_in_binary(study: Study) -> list[Outcome]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "trial").write_text(TRIAL)
        (folder / "bench.yaml").write_text(study.spec())
        os.mkfifo(folder / "questions")
        os.mkfifo(folder / "silence")
        with open(os.open(folder / "questions", os.O_RDWR)) as questions:
            server = threading.Thread(target=serve, args=(folder, questions, study))
            server.start()
            try:
                done = subprocess.run([BUILD / "ztune", "run", "bench.yaml"], cwd=folder,
                                      text=True, capture_output=True)
            finally:
                (folder / "questions").write_text("\n")
                server.join()
        if done.returncode != 0:
            raise RuntimeError(f"{study.problem.name}: {done.stderr[-300:]}")
        report = subprocess.check_output([BUILD / "ztune", "report", "--format", "json"],
                                         cwd=folder)
        return [outcome_of(folder, study, trial) for trial in json.loads(report)["trials"]]
