"""Counts the studies of the real binary that pass a gate on `improvement > 0.05`.

Usage: confirm.py [--confirm N] [--studies N] [SCENARIO...]
"""

import argparse
import json
import random
import subprocess
import tempfile
from collections.abc import Callable
from multiprocessing import Pool
from pathlib import Path

from studies import BUILD

TRIALS = 20
MOST_JOBS = 100
# Each job prints the next line of the file `noise`, so a drift follows the order of the jobs.
JOB = 'echo "$X $Y" >> jobs; sed -n "$(wc -l < jobs)p" noise'

# The objective's mean at (x, y). The defaults are (0.1, 0.5), where each is 1.
FLAT = "1"
BOWL = "0.8 + 0.2 * ((x - 0.7) / 0.6) ** 2"
STEP = "0.8 if x > 0.6 else 1"

Noise = Callable[[random.Random, int], float]


def normal(share: float) -> Noise:
    return lambda rng, job: rng.gauss(1, share)


def heavy_tailed(share: float) -> Noise:
    """The noise's logarithm follows Student's t with 2 degrees of freedom, so has no variance."""
    return lambda rng, job: float((1 + share) ** max(
        -30, min(30, rng.gauss(0, 1) / rng.expovariate(1) ** 0.5)))


def drifting(per_job: float) -> Noise:
    return lambda rng, job: rng.gauss(1, 0.03) * (1 + per_job) ** job


SCENARIOS: dict[str, tuple[str, Noise]] = {
    "none-5": (FLAT, normal(0.05)),
    "bowl-3": (BOWL, normal(0.03)),
    "step-3": (STEP, normal(0.03)),
    "none-10": (FLAT, normal(0.1)),
    "bowl-10": (BOWL, normal(0.1)),
    "none-heavy": (FLAT, heavy_tailed(0.03)),
    "bowl-heavy": (BOWL, heavy_tailed(0.03)),
    "none-faster": (FLAT, drifting(-0.01)),
    "bowl-faster": (BOWL, drifting(-0.01)),
    "bowl-slower": (BOWL, drifting(0.01)),
}


def run_study(scenario: str, confirm: int | None, seed: int) -> tuple[bool, int]:
    """Returns whether the gate passed, and how many extra jobs ran."""
    mean, noise = SCENARIOS[scenario]
    rng = random.Random(f"{scenario}/{seed}")
    spec = {
        "job": {"local": {"command": JOB}},
        "parameters": {"x": {"type": "float", "low": 0, "high": 1, "default": 0.1},
                       "y": {"type": "float", "low": 0, "high": 1, "default": 0.5}},
        "patch": {"env": {"X": "${{ x }}", "Y": "${{ y }}"}},
        "objective": {"regex": "{number}", "direction": "minimize", "value": f"reading * ({mean})"},
        "trials": TRIALS, "confirm": confirm, "seed": seed}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "noise").write_text(
            "".join(f"{100 * noise(rng, job)}\n" for job in range(MOST_JOBS)))
        Path(folder, "spec.yaml").write_text(json.dumps(spec))
        subprocess.run([BUILD / "ztune", "run", "spec.yaml"], cwd=folder, capture_output=True,
                       check=True)
        gate = subprocess.run([BUILD / "ztune", "report", "--expect", "improvement > 0.05"],
                              cwd=folder, capture_output=True)
        assert gate.returncode in (0, 3), gate.stderr
        return gate.returncode == 0, len(Path(folder, "jobs").read_text().splitlines()) - TRIALS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", default=list(SCENARIOS))
    parser.add_argument("--confirm", type=int)
    parser.add_argument("--studies", type=int, default=200)
    args = parser.parse_args()
    with Pool() as pool:
        for scenario in args.scenarios:
            results = pool.starmap(
                run_study, [(scenario, args.confirm, seed) for seed in range(args.studies)])
            print(f"{scenario}: {sum(passed for passed, _ in results)} of {args.studies} passed, "
                  f"with {sum(jobs for _, jobs in results) / args.studies:.2f} extra jobs",
                  flush=True)


if __name__ == "__main__":
    main()
