"""Times a suggestion beside Optuna's GP sampler, each after the same number of random trials."""

import statistics
import time
from collections.abc import Iterator

from optuna_studies import make_sampler, make_study, suggest
from problem import Problem
from scores import PROBLEMS
from studies import Driver, make_spec

TIMED = 7
SEEDS = 5


def ztune_seconds(problem: Problem, trials: int, seed: int) -> Iterator[float]:
    with Driver() as driver:
        driver.send(spec=make_spec(problem, "random", seed))
        driver.run(problem, seed, trials)
        driver.send(spec=make_spec(problem, "auto", seed), keep=True)
        for number in range(trials, trials + TIMED):
            answer = driver.ask()
            yield answer["seconds"]
            driver.send(trial=number, loss=problem.evaluate(answer["point"], seed, number))


def optuna_seconds(problem: Problem, trials: int, seed: int) -> Iterator[float]:
    study = make_study("random", seed)
    for number in range(trials + TIMED):
        if number == trials:
            study.sampler = make_sampler("gp", seed)
        start = time.perf_counter()
        trial = study.ask()
        point = suggest(trial, problem)
        if number >= trials:
            yield time.perf_counter() - start
        value = problem.evaluate(point, seed, number)
        study.tell(trial, float("nan") if value is None else value)


def main() -> None:
    print("problem         at 100: ztune    Optuna  ratio    at 1,000: median   longest")
    for name in ("hartmann6", "noisy_loader", "kernel_tiles"):
        problem = PROBLEMS[name]
        # The two run alternately, so that both see the same load on the machine.
        pairs = [pair for seed in range(SEEDS) for pair in zip(
            ztune_seconds(problem, 100, seed), optuna_seconds(problem, 100, seed), strict=True)]
        ours, theirs = (1000 * statistics.median(column) for column in zip(*pairs))
        late = [1000 * one for seed in range(SEEDS) for one in ztune_seconds(problem, 1000, seed)]
        print(f"{name:16}{ours:10.1f} ms{theirs:7.0f} ms{ours / theirs:7.3f}"
              f"{statistics.median(late):17.0f} ms{max(late):7.0f} ms", flush=True)


if __name__ == "__main__":
    main()
