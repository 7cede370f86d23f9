"""Measures what `stop_early` saves, and what it costs."""

import argparse
import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from statistics import geometric_mean, mean

from problem import Point, Problem
from stopping_curves import FAMILIES, Family
from stopping_studies import Outcome, Plan, Study, run_in_binary, run_in_driver
from stopping_timed import OBJECTIVES, TIMED, job_of

# This is a little longer than ztune's polling interval for a local log.
STEP_SECONDS = 0.07
# Below this, noise decides which trial looks best.
REGRET_FLOOR = 1e-3


@dataclass
class Bench:
    run: Callable[[Study], list[Outcome]]
    seeds: range
    trials: int
    parallel: int
    # How long the best timed job takes.
    shortest: float


def regret(problem: Problem, trials: Sequence[Outcome]) -> float:
    """Returns the regret of the complete trial with the best observed value."""
    seen = [(one.value, k) for k, one in enumerate(trials) if one.value is not None]
    return max(REGRET_FLOOR, problem.regret(trials[min(seen)[1]].point if seen else None))


def curve_studies(bench: Bench, family: Family, sampler: str, rules: Sequence[str],
                  seed: int) -> list[tuple[float, float, float]]:
    """Runs a study with each stopping rule.

    For each rule, returns the share of the steps that ran, the regret, and the regret of a study
    without stopping after at least as many steps.
    """
    def study(rule: str, trials: int, pause: float) -> list[Outcome]:
        return bench.run(Study(
            family.problem, lambda point, k: Plan([*family.readings(point, seed, k)], pause),
            sampler, seed, trials, rule, bench.parallel))

    stopped = [study(rule, bench.trials, STEP_SECONDS) for rule in rules]
    costs = [sum(one.steps for one in trials) / family.length for trials in stopped]
    plain = study("none", math.ceil(max(costs)), 0)
    return [(cost / bench.trials, regret(family.problem, trials),
             regret(family.problem, plain[:math.ceil(cost)]))
            for cost, trials in zip(costs, stopped)]


def curve_row(label: str, results: Sequence[tuple[float, float, float]]) -> str:
    shares, stopped, plain = zip(*results)
    ours, theirs = geometric_mean(stopped), geometric_mean(plain)
    return f"{label:36}{mean(shares):6.0%}{ours:10.4f}{theirs:10.4f}{ours / theirs:8.2f}"


def wrongly_stopped(trials: Sequence[Outcome], values: Sequence[float | None]) -> int:
    """Counts the pruned trials whose final value would have been the best so far."""
    count, best = 0, math.inf
    for one, value in zip(trials, values):
        count += one.pruned and value is not None and value < best
        best = min(best, math.inf if one.value is None else one.value)
    return count


@dataclass
class Timed:
    """The results of one study of timed jobs.

    `seconds` covers the trials as they ran, `whole` the same trials if none had been stopped, and
    `plain` a study without stopping.
    """

    seconds: float
    whole: float
    plain: float
    pruned: int
    wrong: int
    regret: float
    plain_regret: float


def timed_studies(bench: Bench, problem: Problem, sampler: str, kind: str, seed: int) -> Timed:
    def plan(point: Point, trial: int) -> Plan:
        job = job_of(problem, kind, bench.shortest, point, seed, trial)
        return Plan([job.value], job.seconds)

    study = Study(problem, plan, sampler, seed, bench.trials, "slower",
                  more={"objective": OBJECTIVES[kind]})
    trials = bench.run(study)
    # With no stopping the times are known in advance, so no job needs to wait them out.
    plain = run_in_driver(replace(study, rule="none"))
    # A real job takes a little longer than its plan.
    lag = min(one.seconds - one.plan.pause for one in trials if not one.pruned)
    values = [one.plan.readings[0] for one in trials]
    if kind == "duration":
        values = [value and value + lag for value in values]
    return Timed(sum(one.seconds for one in trials),
                 sum(max(one.seconds, one.plan.pause + lag) for one in trials),
                 sum(one.seconds + lag for one in plain), sum(one.pruned for one in trials),
                 wrongly_stopped(trials, values), regret(problem, trials), regret(problem, plain))


def timed_row(label: str, results: Sequence[Timed]) -> str:
    return (f"{label:36}{1 - mean(one.seconds / one.whole for one in results):6.0%}"
            f"{1 - sum(one.seconds for one in results) / sum(one.plain for one in results):10.0%}"
            f"{sum(one.pruned for one in results):8}{sum(one.wrong for one in results):7}"
            f"{geometric_mean(one.regret for one in results):10.4f}"
            f"{geometric_mean(one.plain_regret for one in results):10.4f}")


def measure(bench: Bench, pool: ThreadPoolExecutor, samplers: Sequence[str], rules: Sequence[str],
            kinds: Sequence[str]) -> None:
    curve_rules = [rule for rule in rules if rule != "slower"]
    families = sorted(FAMILIES.values(), key=lambda one: -one.length) if curve_rules else []
    labels = {one.name: f"  {one.name} ({one.length}, {one.crossing():.0%})" for one in families}
    curves = {(sampler, one.name): [
        pool.submit(curve_studies, bench, one, sampler, curve_rules, seed) for seed in bench.seeds]
        for one in families for sampler in samplers}
    timed = {(sampler, kind, one.name): [
        pool.submit(timed_studies, bench, one, sampler, kind, seed) for seed in bench.seeds]
        for one in TIMED for sampler in samplers for kind in kinds if "slower" in rules}

    for sampler in samplers:
        for k, rule in enumerate(curve_rules):
            print(f"{f'{rule}, {sampler} (steps, crossing)':36} steps    regret   no stop   ratio")
            rows = {label: [study.result()[k] for study in curves[sampler, name]]
                    for name, label in labels.items()}
            rows["  all"] = [result for results in rows.values() for result in results]
            print(*(curve_row(*row) for row in rows.items()), "", sep="\n", flush=True)
        for kind in kinds if timed else ():
            print(f"{f'slower, {sampler}, {kind}':36} saved  of plain  pruned  wrong"
                  "    regret   no stop")
            times = {f"  {one.name}": [study.result() for study in timed[sampler, kind, one.name]]
                     for one in TIMED}
            times["  all"] = [result for results in times.values() for result in results]
            print(*(timed_row(*row) for row in times.items()), "", sep="\n", flush=True)


def main() -> None:
    rules = ["asha", "median", "slower"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rules", nargs="+", choices=rules, default=rules)
    parser.add_argument("--samplers", nargs="+", default=["auto", "random"])
    parser.add_argument("--kinds", nargs="+", choices=OBJECTIVES, default=list(OBJECTIVES))
    parser.add_argument("--seeds", type=int, help="default: 2, or with --driver 20")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--trials", type=int, default=40)
    parser.add_argument("--parallel", type=int, default=1, help="for asha and median")
    parser.add_argument("--driver", action="store_true", help="skip the jobs and the database")
    parser.add_argument("--studies", type=int, help="at once; default: 32, or with --driver 2")
    args = parser.parse_args()

    seeds = range(args.first_seed, args.first_seed + (args.seeds or (20 if args.driver else 2)))
    bench = Bench(run_in_driver if args.driver else run_in_binary, seeds, args.trials,
                  args.parallel, shortest=30 if args.driver else 0.4)
    with ThreadPoolExecutor(args.studies or (2 if args.driver else 32)) as pool:
        measure(bench, pool, args.samplers, args.rules, args.kinds)


if __name__ == "__main__":
    main()
