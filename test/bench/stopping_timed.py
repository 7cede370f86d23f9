"""Timed jobs, and the ways in which a spec can read their time."""

import math
import random
from dataclasses import dataclass
from typing import Any

from problem import Point, Problem
from scores import PROBLEMS

# The problems whose values are times.
TIMED = [PROBLEMS[name] for name in ("kernel_tiles", "noisy_loader", "matmul", "sqlite", "deflate")]
NOISE = 0.03

PRINTED = {"regex": r"value: (\S+)", "direction": "minimize"}
OBJECTIVES: dict[str, dict[str, Any]] = {
    "duration": {"source": "duration", "direction": "minimize"},
    # The job prints milliseconds, which leave out only its start.
    "printed": PRINTED,
    # The printed time leaves out a set-up, which takes longer the faster the rest is.
    "part": PRINTED,
    # The printed value is unrelated to the job's run time.
    "unrelated": PRINTED,
}


@dataclass
class Job:
    """A job's run time and value if it is not stopped. The value is None if the job fails."""

    seconds: float
    value: float | None


def job_of(problem: Problem, kind: str, shortest: float, point: Point, seed: int,
           trial: int) -> Job:
    """The best point's work takes `shortest` seconds, and none takes over ten times as long."""
    rng = random.Random(f"{problem.name}/{seed}/{trial}")
    start = shortest * 0.02 * math.exp(rng.gauss(0, 0.5))
    if (cost := problem.function(**point)) is None:
        return Job(start, None)
    work = shortest * min(cost / problem.optimum, 10) * math.exp(rng.gauss(0, NOISE))
    rest = {"part": shortest * (0.3 * shortest / work + 0.2 * rng.random()),
            "unrelated": shortest * 3 * rng.random() - work + shortest}.get(kind, 0)
    seconds = start + work + rest
    return Job(seconds, seconds if kind == "duration" else 1000 * work)
