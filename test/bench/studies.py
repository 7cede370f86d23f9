"""Runs one study of a problem with ztune's samplers: in the real binary, or in the bare driver."""

import json
import os
import subprocess
import tempfile
import threading
from pathlib import Path
from typing import Any, TextIO

from problem import Point, Problem, values_of

BUILD = Path(os.environ.get("ZTUNE_BUILD", Path(__file__).resolve().parents[2] / "build"))

Trials = list[tuple[Point, float | None]]

# A trial asks this process for its value, which is far quicker than starting Python.
TRIAL = """\
mkfifo "answer.$1"
echo "$*" > questions
read -r value < "answer.$1"
[ "$value" != None ] && echo "value: $value"
"""


def make_spec(problem: Problem, sampler: str, seed: int, **more: Any) -> str:
    return json.dumps({
        "job": {"local": {"command": ["sh", "trial", "${{ trial.number }}"]}},
        "parameters": problem.space,
        "patch": {"command": {"program": "trial",
                              "set": {name: "${{ %s }}" % name for name in problem.space}}},
        "objective": {"regex": r"value: (\S+)", "direction": "minimize"},
        "sampler": sampler, "seed": seed, "confirm": 0, **more}, indent=1)


class Driver:
    """A client for the benchmark driver. See driver.cpp for the protocol."""

    def __init__(self) -> None:
        self.process = subprocess.Popen([BUILD / "ztune-bench-driver"], text=True,
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def __enter__(self) -> "Driver":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.communicate()

    def send(self, **request: Any) -> None:
        print(json.dumps(request), file=self.process.stdin, flush=True)

    def ask(self) -> Any:
        self.send(ask=True)
        assert self.process.stdout
        return json.loads(self.process.stdout.readline())

    def run(self, problem: Problem, seed: int, count: int, parallel: int = 1) -> Trials:
        """Runs a study in which the oldest trial ends whenever `parallel` trials are running."""
        trials: Trials = []
        while len(trials) < count and (point := self.ask()["point"]) is not None:
            trials.append((point, problem.evaluate(point, seed, len(trials))))
            if (oldest := len(trials) - parallel) >= 0:
                self.send(trial=oldest, loss=trials[oldest][1])
        return trials


def run_in_driver(problem: Problem, sampler: str, seed: int, count: int, parallel: int) -> Trials:
    with Driver() as driver:
        driver.send(spec=make_spec(problem, sampler, seed))
        return driver.run(problem, seed, count, parallel)


def parse_point(problem: Problem, words: list[str]) -> Point:
    point = {}
    for name, text in (word.split("=", 1) for word in words):
        values = values_of(problem.space[name])
        point[name] = float(text) if values is None else {str(v): v for v in values}[text]
    return point


def serve(folder: Path, questions: TextIO, problem: Problem, seed: int, seen: Trials) -> None:
    """Answers the trials' requests until it reads a blank line."""
    answered = {}
    while words := questions.readline().split():
        number, point = int(words[0]), parse_point(problem, words[1:])
        answered[number] = (point, problem.evaluate(point, seed, number))
        (folder / f"answer.{number}").write_text(f"{answered[number][1]!r}\n")
    seen.extend(answered[number] for number in sorted(answered))


def run_in_binary(problem: Problem, sampler: str, seed: int, count: int, parallel: int) -> Trials:
    trials: Trials = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "trial").write_text(TRIAL)
        (folder / "bench.yaml").write_text(make_spec(
            problem, sampler, seed, trials=count, max_failures=count, parallel=parallel))
        os.mkfifo(folder / "questions")
        with open(os.open(folder / "questions", os.O_RDWR)) as questions:
            server = threading.Thread(target=serve, args=(folder, questions, problem, seed, trials))
            server.start()
            done = subprocess.run([BUILD / "ztune", "run", "bench.yaml"], cwd=folder, text=True,
                                  capture_output=True)
            (folder / "questions").write_text("\n")
            server.join()
    if len(trials) != count:
        raise RuntimeError(f"{problem.name}: {len(trials)} trials ran: {done.stderr[-300:]}")
    return trials
