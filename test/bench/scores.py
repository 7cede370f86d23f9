"""Runs a sampler over problems and seeds, and summarises the results."""

import statistics
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from multiprocessing import Pool

import suite_models
import suite_more
import suite_tables
from problem import Problem
from studies import Trials

SUITES = {"models": suite_models.SUITE, "more": suite_more.SUITE, "tables": suite_tables.SUITE}
PROBLEMS = {problem.name: problem for suite in SUITES.values() for problem in suite}
BUDGETS = (20, 40, 60)

Runner = Callable[[Problem, str, int, int, int], Trials]


@dataclass
class Result:
    """The median regret at each budget, and the shares of failed and of repeated trials."""

    regret: list[float]
    failed: float
    repeated: float


def one_study(runner: Runner, name: str, sampler: str, seed: int, budgets: Sequence[int],
              parallel: int) -> Result:
    problem = PROBLEMS[name]
    trials = runner(problem, sampler, seed, max(budgets), parallel)

    def regret(count: int) -> float:
        """Returns the regret of the point with the best observed value."""
        seen = [(value, k) for k, (_, value) in enumerate(trials[:count]) if value is not None]
        return problem.regret(trials[min(seen)[1]][0] if seen else None)

    return Result([regret(budget) for budget in budgets],
                  statistics.mean(value is None for _, value in trials),
                  1 - len({tuple(sorted(point.items())) for point, _ in trials}) / len(trials))


def combined(results: Iterable[Result], average: Callable[[Sequence[float]], float]) -> Result:
    listed = list(results)
    return Result([average(column) for column in zip(*(result.regret for result in listed))],
                  statistics.mean(result.failed for result in listed),
                  statistics.mean(result.repeated for result in listed))


def measure(runner: Runner, problem: Problem, sampler: str, seeds: int,
            budgets: Sequence[int] = BUDGETS, parallel: int = 1) -> Result:
    studies = [(runner, problem.name, sampler, seed, budgets, parallel) for seed in range(seeds)]
    with Pool() as pool:
        return combined(pool.starmap(one_study, studies, 1), statistics.median)


def score(results: Iterable[Result]) -> Result:
    """Returns one score for the results of several problems."""
    return combined(results, statistics.geometric_mean)


def row(label: str, result: Result) -> str:
    regrets = "".join(f"{regret:<10.3g}" for regret in result.regret)
    return f"{label:20}{regrets}{result.failed:6.1%}{result.repeated:10.1%}"
