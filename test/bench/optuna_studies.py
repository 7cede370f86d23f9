"""Runs one study of a problem with one of Optuna's samplers.

A name that ends in + has two workarounds that an expert would write: numeric choices are searched
as an ordered index, and a failure is reported as the worst value so far.
"""

import os
import warnings
from typing import Any

from problem import Parameter, Point, Problem, is_present
from studies import Trials

os.environ.setdefault("OMP_NUM_THREADS", "1")


def make_sampler(name: str, seed: int) -> Any:
    import optuna
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    warnings.simplefilter("ignore")
    if name == "random":
        return optuna.samplers.RandomSampler(seed=seed)
    if name.startswith("gp"):
        return optuna.samplers.GPSampler(seed=seed)
    return optuna.samplers.TPESampler(seed=seed, multivariate=name.startswith("tpe-mv"))


def make_study(sampler: str, seed: int) -> Any:
    import optuna
    return optuna.create_study(sampler=make_sampler(sampler, seed))


def suggest_one(trial: Any, name: str, parameter: Parameter, ordered: bool) -> Any:
    if parameter["type"] == "float":
        return trial.suggest_float(name, parameter["low"], parameter["high"],
                                   log=parameter.get("log", False))
    if parameter["type"] == "int":
        return trial.suggest_int(name, parameter["low"], parameter["high"], step=parameter["step"])
    choices = parameter["choices"]
    if ordered and not any(isinstance(choice, str) for choice in choices):
        return choices[trial.suggest_int(name, 0, len(choices) - 1)]
    return trial.suggest_categorical(name, choices)


def suggest(trial: Any, problem: Problem, ordered: bool = False) -> Point:
    point: Point = {}
    for name, parameter in problem.space.items():
        if is_present(parameter, point):
            point[name] = suggest_one(trial, name, parameter, ordered)
    return point


def run_in_optuna(problem: Problem, sampler: str, seed: int, count: int, parallel: int) -> Trials:
    import optuna
    assert parallel == 1
    expert = sampler.endswith("+")
    study = make_study(sampler, seed)
    trials: Trials = []
    for number in range(count):
        trial = study.ask()
        point = suggest(trial, problem, expert)
        trials.append((point, value := problem.evaluate(point, seed, number)))
        if value is None and expert:
            value = max((seen for _, seen in trials if seen is not None), default=None)
        study.tell(trial, value, state=optuna.trial.TrialState.FAIL if value is None else None)
    return trials
