"""A study on a fake PBS with four nodes, whose timings are made up from a seed.

To see its findings for ten seeds, with a slow node and without:

    PYTHONPATH=test/support:test/fakes:test/cloud python3 test/batch/node_study.py
"""

import math
import random
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from backend_setup import open_backend
from batch_backends import PbsBackend

NODES = ("node1", "node2", "node3", "node4")
SLOW = "node3"
TRIALS = 40

# The value is a quadratic in x, multiplied by the trial's noise and its node's factor.
BODY = """awk -v x="$X" -v row=$((${{ trial.number }} + 1)) \\
  'NR == row { print "Elapsed time:", (10 + ((x - 300) / 200) ^ 2) * $1, "seconds" }' \\
  "factors.$(cut -d. -f1 "$PBS_NODEFILE")"
"""


def node_study(folder: Path, seed: int, slowdown: float = 1, noise: float = 0.03,
               sampler: str = "random") -> Any:
    """Runs the study in an empty folder. Jobs on the node `SLOW` take `slowdown` times as long.

    Returns the JSON report, with the text report under `text`. Each node runs one job at a time and
    the seed chooses the node, so with the random sampler nothing depends on this machine's speed.
    """
    chance = random.Random(seed)
    places = [chance.choice(NODES) for _ in range(TRIALS)]
    factors = [math.exp(chance.gauss(0, noise)) for _ in range(TRIALS)]
    with open_backend("pbs-history", folder) as backend:
        assert isinstance(backend, PbsBackend)
        backend.pbs.jobs_per_node = 1
        backend.pbs.place = lambda job: places[int(job.name.split("-")[2])]
        for node in NODES:
            backend.ztune.write(f"factors.{node}", "".join(
                f"{factor * (slowdown if node == SLOW else 1)}\n" for factor in factors))
        backend.study(BODY, trials=TRIALS, parallel=8, seed=seed, sampler=sampler, objective={
            "regex": "Elapsed time: {number} seconds", "direction": "minimize"})
        report = backend.ztune.report()
        assert [trial["runs"][0]["node"].split(".")[0] for trial in report["trials"]] == places
        return {**report, "text": backend.ztune.run("report").stdout}


def _findings(seed: int, slowdown: float) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        return [one["message"] for one in node_study(Path(folder), seed, slowdown)["node_effects"]]


if __name__ == "__main__":
    with ThreadPoolExecutor(5) as pool:
        for planted in (1.3, 1):
            for number, found in enumerate(pool.map(_findings, range(10), [planted] * 10)):
                print(f"slowdown {planted}, seed {number}:", *found or ["nothing"], flush=True)
