"""Scores `auto` beside `tpe` over a thousand trials. Usage: long_studies.py [SEEDS]"""

import sys

from scores import PROBLEMS, measure, row, score
from studies import run_in_driver

BUDGETS = (100, 300, 1000)


def main(seeds: int) -> None:
    print(f"regret at {BUDGETS}, failed, repeated")
    for sampler in ("tpe", "auto"):
        results = []
        for problem in PROBLEMS.values():
            results.append(measure(run_in_driver, problem, sampler, seeds, BUDGETS))
            print(row(problem.name, results[-1]), flush=True)
        print(row(f"score of {sampler}", score(results)) + "\n")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 3)
