"""Measures how often the report finds a slow or crowded node, and how often it is wrong."""

import argparse
import heapq
import json
import math
import random
import statistics
from dataclasses import dataclass
from typing import Any

import suite_models
import suite_more
import suite_tables
from problem import Problem, Suite, one_of, real, whole
from studies import Driver, make_spec

# The method's constants were chosen on lower seeds.
FIRST_SEED = 1000
SMALL = Suite()
# More parameters, with failures, cliffs and rugged tables.
HARD = [*suite_models.SUITE, *suite_more.SUITE, *suite_tables.SUITE]


@SMALL.add({"a": real(0, 1), "b": real(0, 1)}, 1)
def bowl(a: float, b: float) -> float:
    return 1 + 4 * (a - 0.3) ** 2 + 3 * (b - 0.7) ** 2


@SMALL.add({"batch": one_of(16, 32, 64, 128, 256), "workers": whole(1, 16),
            "amp": one_of("on", "off")}, 1)
def step_time(batch: int, workers: int, amp: str) -> float:
    return max((0.6 if amp == "on" else 1) * (1 + 64 / batch), 6 / workers) + 0.03 * workers


@SMALL.add({"rate": real(1e-5, 0.1, log=True), "width": whole(1, 100), "idle": real(0, 1)}, 1)
def valley(rate: float, width: int, idle: float) -> float:
    return 1 + abs(math.log10(rate) + 3) + (width / 60 - 1) ** 2


@dataclass
class Scenario:
    """A simulated cluster. A job goes to a random free node, and its value is its run time."""

    name: str
    nodes: int = 4
    room: int = 1
    parallel: int = 4
    noise: float = 0.03
    # The share by which the first `slow_nodes` are slower.
    slow: float = 0
    slow_nodes: int = 1
    # The share by which each other job on its node slows a job down: those that are there at its
    # start or, if `throughout`, each for the time that they share. The sampler sees only the first.
    crowding: float = 0
    throughout: bool = False
    # The share of jobs that are three to ten times slower, for no reason.
    outliers: float = 0
    # The share by which all is slower at the end, as the jobs move from node to node in turn.
    drift: float = 0
    timed: bool = True


SCENARIOS = [
    Scenario("one of 4 nodes is 30% slower", slow=0.3),
    Scenario("the same, with 10% noise", slow=0.3, noise=0.1),
    Scenario("the same, with outliers", slow=0.3, outliers=0.08),
    Scenario("one of 4 nodes is 10% slower", slow=0.1),
    Scenario("one of 2 nodes is 30% slower", nodes=2, room=2, slow=0.3),
    Scenario("two of 4 nodes are 30% slower", slow=0.3, slow_nodes=2),
    Scenario("each neighbour costs 30% while it is there", room=4, crowding=0.3, throughout=True),
    Scenario("each neighbour at a job's start costs 30%", room=4, crowding=0.3),
    Scenario("4 like nodes"),
    Scenario("the same, with no noise", noise=0),
    Scenario("the same, with outliers", outliers=0.08),
    Scenario("the same, shared", room=4),
    Scenario("the same, used in turn while values drift by 30%", parallel=1, drift=0.3),
    Scenario("20 like nodes", nodes=20, parallel=8),
    Scenario("one node, 4 at once", nodes=1, room=4),
    Scenario("the same, with values unrelated to time", nodes=1, room=4, timed=False),
    Scenario("the same, with no noise", nodes=1, room=4, timed=False, noise=0),
    Scenario("one node, one at a time", nodes=1, parallel=1),
]


def worsened(loss: float | None, factor: float) -> float | None:
    return loss and (loss * factor if loss > 0 else loss / factor)


def simulate(driver: Driver, scenario: Scenario, problem: Problem, sampler: str, seed: int,
             count: int) -> list[dict[str, Any]]:
    driver.send(spec=make_spec(problem, sampler, seed))
    rng = random.Random(seed)
    stays: list[dict[str, Any]] = []
    running: list[tuple[float, int, int]] = []
    now = 0.0
    while len(stays) < count:
        if len(running) == scenario.parallel:
            end, number, _ = heapq.heappop(running)
            now = max(now, end)
            driver.send(trial=number, loss=stays[number]["loss"])
        if (point := driver.ask()["point"]) is None:
            break
        now += rng.expovariate(20)
        taken = [node for _, _, node in running]
        progress = len(stays) / count
        node = int(progress * scenario.nodes) if scenario.drift else rng.choice(
            [one for one in range(scenario.nodes) if taken.count(one) < scenario.room])
        factor = (math.exp(rng.gauss(0, scenario.noise)) * (1 + scenario.drift * progress)
                  * (1 + scenario.slow * (node < scenario.slow_nodes))
                  * (1 + scenario.crowding * taken.count(node) * (not scenario.throughout))
                  * (rng.uniform(3, 10) if rng.random() < scenario.outliers else 1))
        loss = worsened(problem.function(**point), factor)
        seconds = (min(max(abs(loss / problem.random_median), 0.1), 10) if loss and scenario.timed
                   else rng.uniform(0.2, 2))
        heapq.heappush(running, (now + seconds, len(stays), node))
        stays.append({"point": point, "loss": loss, "node": str(node), "from": now,
                      "to": now + seconds})
    for one in stays if scenario.throughout else []:
        shared = sum(max(0, min(one["to"], other["to"]) - max(one["from"], other["from"]))
                     for other in stays if other is not one and other["node"] == one["node"])
        one["loss"] = worsened(one["loss"],
                               1 + scenario.crowding * shared / (one["to"] - one["from"]))
    return stays


def judge(driver: Driver, scenario: Scenario, stays: list[dict[str, Any]]) -> tuple[bool, bool,
                                                                                    float]:
    """Returns whether all injected effects were found, whether any other was, and the time."""
    driver.send(stays=stays)
    assert driver.process.stdout
    answer = json.loads(driver.process.stdout.readline())
    named = {"overlap" if one["overlap"] else (one["node"], one["change"] > 0)
             for one in answer["effects"]}
    planted: set[Any] = {(str(node), True) for node in range(scenario.slow_nodes) if scenario.slow}
    planted |= {"overlap"} if scenario.crowding else set()
    return planted <= named, bool(named - planted), answer["seconds"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sampler", default="auto")
    parser.add_argument("--studies", type=int, default=100, help="for each cell")
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    parser.add_argument("--trials", type=int, default=36)
    options = parser.parse_args()
    print("Studies that name what was planted / anything else, of", options.studies)
    print("| cluster | 2 or 3 parameters | the 23 problems |\n| --- | --- | --- |")
    times: list[float] = []
    with Driver() as driver:
        for scenario in SCENARIOS:
            cells = []
            for problems in (SMALL, HARD):
                hits, wrong, seconds = zip(*(
                    judge(driver, scenario,
                          simulate(driver, scenario, problems[seed % len(problems)],
                                   options.sampler, seed, options.trials))
                    for seed in range(options.first_seed, options.first_seed + options.studies)))
                cells.append(
                    f"{sum(hits) if scenario.slow or scenario.crowding else '-'} / {sum(wrong)}")
                times += seconds
            print(f"| {scenario.name} |", " | ".join(cells), "|", flush=True)
    print(f"A median of {statistics.median(times) * 1000:.0f} ms, and at most "
          f"{max(times) * 1000:.0f} ms")


if __name__ == "__main__":
    main()
