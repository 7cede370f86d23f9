"""Counts the studies of the real binary in which `confirm` claims a gain, under 3% noise."""

import json
import random
import subprocess
import tempfile
from multiprocessing import Pool
from pathlib import Path

from studies import BUILD

STUDIES = 100
TRIALS = 20


def claims_gain(gain: float, confirm: int, seed: int) -> bool:
    """The default is 1, and the quarter of the range above 750 is faster by `gain`."""
    rng = random.Random(f"{gain}/{confirm}/{seed}")
    spec = {
        "job": {"local": {"command": "sed -n ${{ 1 + trial.number * 10 + trial.repeat }}p noise"}},
        "parameters": {"x": {"type": "int", "low": 1, "high": 1000, "default": 1}},
        "objective": {"regex": "{number}", "direction": "minimize",
                      "value": f"reading * ({1 - gain} if x > 750 else 1)"},
        "trials": TRIALS, "confirm": confirm, "seed": seed}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "noise").write_text(
            "".join(f"{rng.gauss(100, 3)}\n" for _ in range(10 * TRIALS)))
        Path(folder, "spec.yaml").write_text(json.dumps(spec))
        for words in (["run", "spec.yaml"], ["report", "--format", "json"]):
            done = subprocess.run([BUILD / "ztune", *words], cwd=folder, capture_output=True,
                                  check=True)
    return (json.loads(done.stdout)["improvement"] or 0) > 0


def main() -> None:
    with Pool() as pool:
        for confirm in (3, 5):
            for gain in (0, 0.1):
                claims = pool.starmap(claims_gain, [(gain, confirm, k) for k in range(STUDIES)])
                print(f"confirm: {confirm}, a gain of {gain:.0%}: claimed in {sum(claims)} of "
                      f"{STUDIES} studies", flush=True)


if __name__ == "__main__":
    main()
