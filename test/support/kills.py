"""Kills ztune repeatedly during a study."""

import os
import random
from subprocess import TimeoutExpired

from ztune_cli import Ztune


def kill_count(default: int) -> int:
    return int(os.environ.get("ZTUNE_KILLS", default))


def kill_often(ztune: Ztune, kills: int, longest: float) -> int:
    """Runs spec.yaml, kills ztune within `longest` seconds of each start, and finishes the study.

    Whenever the study finishes, it gets more trials. Returns the final number of trials.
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
