"""Measures how often the report's importances name the two of eight parameters that matter."""

import argparse
import json
import math
import random
from collections import Counter
from typing import Any

from problem import Problem, Space, Suite, one_of, real
from studies import Driver, Trials, make_spec

# A parameter counts as named if its importance is at least this share.
NAMED = 0.05
# The method's constants were chosen on lower seeds.
FIRST_SEED = 100
EIGHT: Space = {name: real(0, 1) for name in "cdaefbgh"}
SUITE = Suite()


def bowl_of(a: float, b: float) -> float:
    return 1 + 4 * (a - 0.3) ** 2 + 3 * (b - 0.7) ** 2


@SUITE.add(EIGHT, 1)
def bowl(a: float, b: float, **_: Any) -> float:
    return bowl_of(a, b)


@SUITE.add(EIGHT, 1, noise=0.1)
def noisy_bowl(a: float, b: float, **_: Any) -> float:
    return bowl_of(a, b)


@SUITE.add(EIGHT, 1, noise=0.02)
def outliers(a: float, b: float, c: float, **_: Any) -> float:
    """One trial in twelve is ten times slower, for no reason."""
    return bowl_of(a, b) * (10 if random.Random(c + a).random() < 1 / 12 else 1)


@SUITE.add(EIGHT, 0.398)
def branin(a: float, b: float, **_: Any) -> float:
    x, y = 15 * a - 5, 15 * b
    return ((y - 5.1 / (4 * math.pi ** 2) * x * x + 5 / math.pi * x - 6) ** 2
            + 10 * (1 - 1 / (8 * math.pi)) * math.cos(x) + 10)


@SUITE.add(EIGHT, 1, noise=0.02)
def interaction(a: float, b: float, **_: Any) -> float:
    """The two parameters matter only together. Neither has any effect on average."""
    return 2 + (2 * a - 1) * (2 * b - 1)


@SUITE.add(EIGHT, 1, noise=0.02)
def cliff(a: float, b: float, **_: Any) -> float:
    """The trial diverges where both parameters are high."""
    return 1e4 * (a + b) if a + b > 1.4 else bowl_of(a, b)


@SUITE.add({**EIGHT, "a": one_of("p", "q", "r", "s"), "b": one_of(1, 2, 4, 8, 16),
            "c": one_of("x", "y", "z"), "d": one_of("on", "off"), "e": one_of(1, 2, 3)},
           1, noise=0.03)
def choices(a: str, b: int, **_: Any) -> float:
    return {"p": 1.6, "q": 1, "r": 2, "s": 1.3}[a] + 0.15 * (math.log2(b) - 2.5) ** 2


@SUITE.add({"a": one_of("p", "q"), **{name: real(0, 1) for name in "cdef"},
            "b": real(0, 1, when={"a": ["p"]}), "g": real(0, 1, when={"a": ["q"]}),
            "h": one_of("x", "y", "z", when={"a": ["p"]})}, 1, noise=0.03)
def conditional(a: str, b: float = 0, **_: Any) -> float:
    return 2 if a == "q" else 1 + 3 * (b - 0.3) ** 2


@SUITE.add(EIGHT, 1, noise=0.1)
def only_noise(**_: Any) -> float:
    return 1


@SUITE.add(EIGHT, 1, noise=1)
def only_skewed_noise(**_: Any) -> float:
    return 1


@SUITE.add(EIGHT, 1, noise=0.05)
def only_outliers(a: float, c: float, **_: Any) -> float:
    return random.Random(c + a).choice([0.1, 10] + [1] * 18)


def trials_of(driver: Driver, problem: Problem, sampler: str, seed: int, count: int) -> Trials:
    driver.send(spec=make_spec(problem, sampler, seed))
    return driver.run(problem, seed, count)


def score_importances(driver: Driver, problem: Problem, trials: Trials) -> tuple[str, float]:
    """Returns whether the report names both, some, none or a wrong parameter, and its time."""
    driver.send(points=[point for point, _ in trials], losses=[loss for _, loss in trials])
    assert driver.process.stdout
    answer = json.loads(driver.process.stdout.readline())
    named = {name for name, share in zip(problem.space, answer["shares"]) if share >= NAMED}
    truth = set() if problem.name.startswith("only_") else {"a", "b"}
    verdict = ("wrong" if named - truth else "right" if named == truth
               else "part" if named else "none")
    return verdict, answer["seconds"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sampler", default="auto")
    parser.add_argument("--seeds", type=int, default=25)
    parser.add_argument("--trials", type=int, nargs="+", default=[20, 40, 80])
    options = parser.parse_args()
    print("Studies that are right / name a wrong parameter, of", options.seeds)
    print("| function |", " | ".join(f"{count} trials" for count in options.trials), "|")
    print("| --- " * (len(options.trials) + 1) + "|")
    slowest = dict.fromkeys(options.trials, 0.0)
    with Driver() as driver:
        for problem in SUITE:
            verdicts: Counter[tuple[int, str]] = Counter()
            for seed in range(FIRST_SEED, FIRST_SEED + options.seeds):
                trials = trials_of(driver, problem, options.sampler, seed, max(options.trials))
                for count in options.trials:
                    verdict, seconds = score_importances(driver, problem, trials[:count])
                    verdicts[count, verdict] += 1
                    slowest[count] = max(slowest[count], seconds)
            cells = (f"{verdicts[n, 'right']} / {verdicts[n, 'wrong']}" for n in options.trials)
            print(f"| {problem.name} |", " | ".join(cells), "|", flush=True)
    print("| longest time |", " | ".join(f"{s * 1000:.0f} ms" for s in slowest.values()), "|")


if __name__ == "__main__":
    main()
