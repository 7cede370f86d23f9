"""Real programs, each measured at every point of a grid by measure_tables.py."""

import itertools
import json
import statistics
from pathlib import Path

from problem import Problem, Suite, one_of


def load(path: Path) -> Problem:
    """Loads a table. Its values are in grid order, with the last parameter changing fastest."""
    table = json.loads(path.read_text())
    choices = table["choices"]
    values = dict(zip(itertools.product(*choices.values()), table["values"], strict=True))
    measured = [value for value in values.values() if value is not None]
    return Problem(path.stem, {name: one_of(*listed) for name, listed in choices.items()},
                   lambda **point: values[tuple(point[name] for name in choices)],
                   min(measured), stated_median=statistics.median(measured))


SUITE = Suite(map(load, sorted(Path(__file__).with_name("tables").glob("*.json"))))
