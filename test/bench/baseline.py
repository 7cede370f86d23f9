"""Optuna's results, which take hours to measure and so are kept in optuna.json.

Usage: baseline.py SAMPLER...     Measures what the file lacks of these samplers.
"""

import json
import sys
from pathlib import Path

from optuna_studies import run_in_optuna
from scores import PROBLEMS, Result, measure

FILE = Path(__file__).with_name("optuna.json")
SEEDS = 20


def load() -> dict[str, dict[str, Result]]:
    """Returns the stored results, keyed by sampler and then by problem."""
    results: dict[str, dict[str, Result]] = {}
    for sampler, problem, regret, failed, repeated in json.loads(FILE.read_text()):
        results.setdefault(sampler, {})[problem] = Result(regret, failed, repeated)
    return results


def save(results: dict[str, dict[str, Result]]) -> None:
    rows = [json.dumps([sampler, problem, [float(f"{regret:.4g}") for regret in result.regret],
                        round(result.failed, 4), round(result.repeated, 4)])
            for sampler, by_problem in results.items() for problem, result in by_problem.items()]
    FILE.write_text("[\n" + ",\n".join(rows) + "\n]\n")


def main(samplers: list[str]) -> None:
    results = load()
    for sampler in samplers:
        for name, problem in PROBLEMS.items():
            if name not in results.setdefault(sampler, {}):
                results[sampler][name] = measure(run_in_optuna, problem, sampler, SEEDS)
                save(results)


if __name__ == "__main__":
    main(sys.argv[1:])
