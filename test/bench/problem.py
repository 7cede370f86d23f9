"""A minimisation problem for comparing samplers, and helpers that describe its search space."""

import math
import random
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

Parameter = dict[str, Any]
Space = dict[str, Parameter]
Point = dict[str, Any]
Function = Callable[..., float | None]

REGRET_FLOOR = 1e-4
NO_RESULT_REGRET = 10.0


def real(low: float, high: float, **more: Any) -> Parameter:
    return {"type": "float", "low": low, "high": high, **more}


def whole(low: int, high: int, step: int = 1, **more: Any) -> Parameter:
    return {"type": "int", "low": low, "high": high, "step": step, **more}


def one_of(*choices: Any, **more: Any) -> Parameter:
    return {"type": "categorical", "choices": list(choices), **more}


def is_present(parameter: Parameter, point: Point) -> bool:
    return all(point.get(name) in values for name, values in parameter.get("when", {}).items())


def values_of(parameter: Parameter) -> Sequence[Any] | None:
    """Returns every value of a discrete parameter."""
    if parameter["type"] == "int":
        return range(parameter["low"], parameter["high"] + 1, parameter["step"])
    return parameter.get("choices")


@dataclass
class Problem:
    """A test problem. `function` returns None for a failure. `noise` is relative to the value."""

    name: str
    space: Space
    function: Function
    optimum: float
    noise: float = 0.0
    stated_median: float | None = None

    def draw(self, rng: random.Random) -> Point:
        point: Point = {}
        for name, parameter in self.space.items():
            if not is_present(parameter, point):
                continue
            if (values := values_of(parameter)) is not None:
                point[name] = rng.choice(values)
            elif parameter.get("log"):
                point[name] = math.exp(
                    rng.uniform(math.log(parameter["low"]), math.log(parameter["high"])))
            else:
                point[name] = rng.uniform(parameter["low"], parameter["high"])
        return point

    @cached_property
    def random_median(self) -> float:
        """Returns the median value of the random points that succeed."""
        if self.stated_median is not None:
            return self.stated_median
        rng = random.Random(0)
        values = (self.function(**self.draw(rng)) for _ in range(20_000))
        return statistics.median(value for value in values if value is not None)

    def evaluate(self, point: Point, seed: int, trial: int) -> float | None:
        """Returns the value with noise, as a tuner would observe it."""
        value = self.function(**point)
        if value is None or not self.noise:
            return value
        return value * math.exp(random.Random(f"{self.name}/{seed}/{trial}").gauss(0, self.noise))

    def regret(self, point: Point | None) -> float:
        """Returns the noise-free value, scaled so that the optimum is 0 and the random median 1."""
        value = None if point is None else self.function(**point)
        if value is None:
            return NO_RESULT_REGRET
        return max(REGRET_FLOOR, (value - self.optimum) / (self.random_median - self.optimum))


class Suite(list[Problem]):
    def add(self, space: Space, optimum: float, noise: float = 0.0,
            median: float | None = None) -> Callable[[Function], Function]:
        """Decorates a problem's function."""
        def register(function: Function) -> Function:
            self.append(Problem(function.__name__, space, function, optimum, noise, median))
            return function
        return register
