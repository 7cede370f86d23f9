"""Prints the seconds that Optuna takes for COUNT random trials of `sh -c COMMAND`, with SQLite.

Its start-up is left out.
"""

import os
import re
import subprocess
import sys
import tempfile
import time

import optuna


def main() -> None:
    count, command, regex = sys.argv[1:]

    def objective(trial: optuna.Trial) -> float:
        environment = {**os.environ, "X": str(trial.suggest_float("x", 1, 2))}
        log = subprocess.check_output(["sh", "-c", command], env=environment, text=True)
        return float(re.findall(regex, log)[-1])

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    with tempfile.TemporaryDirectory(prefix="ztune-bench-") as folder:
        study = optuna.create_study(storage=f"sqlite:///{folder}/optuna.db",
                                    sampler=optuna.samplers.RandomSampler(1))
        start = time.perf_counter()
        study.optimize(objective, n_trials=int(count))
        print(time.perf_counter() - start)


if __name__ == "__main__":
    main()
