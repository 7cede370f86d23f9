"""A study on a fake PBS with four nodes, whose timings are made up from a seed.

To see its findings for ten seeds, with a slow node and without:

    PYTHONPATH=test/support:test/fakes python3 test/batch/node_study.py
"""

import math
import random
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from batch_sites import PbsSite
from opening import opened

NODES = ("node1", "node2", "node3", "node4")
SLOW = "node3"
TRIALS = 40

# A bowl in x, times the trial's noise, times its node's factor.
BODY = """awk -v x="$X" -v row=$((${{ trial.number }} + 1)) \\
  'NR == row { print "Elapsed time:", (10 + ((x - 300) / 200) ^ 2) * $1, "seconds" }' \\
  "factors.$(cut -d. -f1 "$PBS_NODEFILE")"
"""


def node_study(folder: Path, seed: int, slowdown: float = 1, noise: float = 0.03,
               sampler: str = "random") -> Any:
    """Runs it in an empty folder, with `SLOW` taking `slowdown` times as long.

    Returns the JSON report, with the text report as `text`. A node runs one job at a time and the
    seed decides which, so with the random sampler nothing depends on this machine's speed.
    """
    chance = random.Random(seed)
    places = [chance.choice(NODES) for _ in range(TRIALS)]
    factors = [math.exp(chance.gauss(0, noise)) for _ in range(TRIALS)]
    with opened("pbs-history", folder) as site:
        assert isinstance(site, PbsSite)
        site.pbs.jobs_per_node = 1
        site.pbs.place = lambda job: places[int(job.name.split("-")[2])]
        for node in NODES:
            site.ztune.write(f"factors.{node}", "".join(
                f"{factor * (slowdown if node == SLOW else 1)}\n" for factor in factors))
        site.study(BODY, trials=TRIALS, parallel=8, seed=seed, sampler=sampler, objective={
            "regex": "Elapsed time: {number} seconds", "direction": "minimize"})
        report = site.ztune.report()
        assert [trial["runs"][0]["node"].split(".")[0] for trial in report["trials"]] == places
        return {**report, "text": site.ztune.run("report").stdout}


def _findings(seed: int, slowdown: float) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        return [one["message"] for one in node_study(Path(folder), seed, slowdown)["node_effects"]]


if __name__ == "__main__":
    with ThreadPoolExecutor(5) as pool:
        for planted in (1.3, 1):
            for number, found in enumerate(pool.map(_findings, range(10), [planted] * 10)):
                print(f"slowdown {planted}, seed {number}:", *found or ["nothing"], flush=True)
