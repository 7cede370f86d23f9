"""Kills a study again and again."""

import os
import random
from subprocess import TimeoutExpired

from ztune_cli import Ztune


def wanted(usual: int) -> int:
    return int(os.environ.get("ZTUNE_KILLS", usual))


def kill_often(ztune: Ztune, kills: int, longest: float) -> int:
    """Runs spec.yaml, with a `kill -9` within `longest` seconds of each start, and then to its end.

    Whenever the study finishes, it gets more trials. Returns how many it has had.
    """
    chance = random.Random(kills)
    trials, killed = 4, 0
    while killed < kills:
        with ztune.start("run", "spec.yaml", "--trials", str(trials)) as process:
            try:
                errors = process.communicate(timeout=chance.uniform(0, longest))[1]
                assert process.returncode == 0, errors
                trials += 4
            except TimeoutExpired:
                process.kill()
                killed += process.wait() == -9
    ztune.run("run", "spec.yaml", "--trials", str(trials))
    print(f"{killed} kills in {trials} trials")
    return trials
