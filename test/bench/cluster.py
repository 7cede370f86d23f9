"""Measures studies on the real test cluster against their targets. It needs root."""

import argparse
import collections
import json
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from cluster_admin import (JOBS, PODS, Cluster, Event, happens, make_job, running_cluster,
                           seconds_of)
from figures import MEGABYTE, Figures, Json, Run, parse_options, script_seconds

REPORT = 'echo "value: $X"'
LINE_BYTES = 100
KUBECTL_LOOP = """
for file in *.json; do
  job=job/${file%.json}
  kubectl create --filename "$file"
  kubectl wait --for condition=Complete --timeout 120s "$job"
  kubectl logs "$job"
  kubectl delete "$job"
done > said
"""


def running_counts(pods: list[Event]) -> Iterator[int]:
    """Returns the number of running pods at the start and after each event."""
    running: set[str] = set()
    yield 0
    for event in pods:
        running.discard(event.name)
        if not event.deleted and event.item["status"]["phase"] == "Running":
            running.add(event.name)
        yield len(running)


def busy_share(trials: list[Json], gpus: int) -> float:
    """Returns the share of GPU time that trials used, from the first submit to the last end."""
    ran = [trial for trial in trials if trial["started"] and trial["finished"]]
    if not ran:
        return 0
    busy = sum(seconds_of(trial["finished"]) - seconds_of(trial["started"]) for trial in ran)
    return busy / gpus / (max(seconds_of(trial["finished"]) for trial in ran)
                          - min(seconds_of(trial["submitted"]) for trial in ran))


def wide_study(cluster: Cluster, figures: Figures, options: argparse.Namespace, gpus: int) -> None:
    job = make_job(f"sleep {options.trial_seconds}; {REPORT}", gpus=1)
    with cluster.watch(PODS) as pods, cluster.study(job, trials=options.trials,
                                                    parallel=options.parallel) as run:
        figures.note("the study", run.seconds(), "s")
        figures.exactly("jobs left at the exit", len(cluster.names("jobs")), 0)
        # Kubernetes, and not ztune, removes the pods of a deleted job.
        happens(lambda: not cluster.names("pods"), 60)
        figures.exactly("pods left within a minute", len(cluster.names("pods")), 0)
        figures.at_least("pods that ran at the same time", max(running_counts(pods)), gpus)
        ran = {event.name for event in pods if event.item["status"]["phase"] == "Running"}
        # A quota may admit a job's pod in the moment before the job is withdrawn.
        figures.note("pods that ran in all", len(ran))
        figures.exactly("complete trials", run.count("complete"), options.trials)
        figures.exactly("failed trials", run.count("failed"), 0)
        figures.note(f"how busy the {gpus} GPUs were", 100 * busy_share(run.trials(), gpus), "%")
        figures.memory(run.megabytes())


def wide(cluster: Cluster, figures: Figures, options: argparse.Namespace) -> None:
    figures.heading(f"{options.trials} trials, {options.parallel} at a time")
    wide_study(cluster, figures, options, options.parallel)


def quota(cluster: Cluster, figures: Figures, options: argparse.Namespace) -> None:
    figures.heading(f"{options.trials} trials, {options.parallel} at a time, under a quota of "
                    f"{options.quota} GPUs")
    cluster.limit_gpus(options.quota)
    wide_study(cluster, figures, options, min(options.quota, options.parallel))


def gaps_between_jobs(jobs: list[Event]) -> list[float]:
    """Returns the milliseconds from each job's end to the creation of the next job."""
    created: dict[str, float] = {}
    ended: dict[str, float] = {}
    for event in jobs:
        created.setdefault(event.name, event.seen)
        if event.deleted or any(one["type"] in ("Complete", "Failed") and one["status"] == "True"
                                for one in event.item["status"].get("conditions", [])):
            ended.setdefault(event.name, event.seen)
    names = list(created)
    return [1000 * (created[after] - ended[before]) for before, after in zip(names, names[1:])]


def loop_seconds(cluster: Cluster, count: int) -> float:
    with tempfile.TemporaryDirectory(prefix="ztune-bench-") as name:
        for number in range(count):
            job = make_job(REPORT, name=f"loop-{number}")
            Path(name, f"loop-{number}.json").write_text(json.dumps(job))
        seconds = script_seconds(KUBECTL_LOOP, folder=Path(name), environment=cluster.environment)
    cluster.empty()
    return seconds


def serial(cluster: Cluster, figures: Figures, options: argparse.Namespace) -> None:
    count = options.serial_trials
    figures.heading(f"{count} short trials, one at a time")
    loop_seconds(cluster, 1)  # The first pod and kubectl's first call are slow.
    theirs = loop_seconds(cluster, count)
    with cluster.watch(JOBS) as jobs, cluster.study(make_job(REPORT), trials=count) as run:
        figures.exactly("complete trials", run.count("complete"), count)
        figures.note("a loop of kubectl create, wait, logs, delete", theirs, "s")
        figures.note("ztune", run.seconds(), "s")
        figures.at_most("ztune over the loop", run.seconds() / theirs, 1)
    if gaps := gaps_between_jobs(jobs):
        figures.at_most("a job's end to the next creation, median", statistics.median(gaps), 100,
                        "ms")
        figures.note("the longest", max(gaps), "ms")


def await_pods(run: Run, pods: list[Event], count: int) -> None:
    happens(lambda: run.ended() or max(running_counts(pods)) >= count, 600)
    run.check()
    if max(running_counts(pods)) < count:
        sys.exit(f"only {max(running_counts(pods))} of {count} pods came to run")


def idle(cluster: Cluster, figures: Figures, options: argparse.Namespace) -> None:
    count = options.parallel
    figures.heading(f"{count} trials that run while nothing changes, for {options.seconds} s")
    job = make_job(f"{REPORT}; sleep 86400", gpus=1)
    with cluster.watch(PODS) as pods, cluster.study(job, trials=count, parallel=count) as run:
        await_pods(run, pods, count)
        time.sleep(options.settle)
        start = time.time()
        time.sleep(options.seconds)
        end = time.time()
        figures.exactly("pods that still ran", 0 if run.ended() else [*running_counts(pods)][-1],
                        count)
    # Read after the study, since a request may be recorded only when it ends.
    requests = cluster.requests()
    if not any(request["verb"] in ("get", "list", "watch") for request in requests):
        sys.exit("the cluster's audit policy records no reads, so requests cannot be counted")
    kinds = collections.Counter(
        f"{request['verb']} {request['requestURI'].split('?')[0].split('/')[-1]}"
        for request in requests if start <= seconds_of(request["requestReceivedTimestamp"]) < end)
    for kind, times in kinds.most_common(5):
        figures.note(kind, times)
    figures.under("requests a second", kinds.total() / (end - start), 1)


def log(cluster: Cluster, figures: Figures, options: argparse.Namespace) -> None:
    figures.heading(f"a pod that prints {options.megabytes} MB in {options.seconds} s")
    bursts = 5 * options.seconds
    each = max(1, round(options.megabytes * MEGABYTE / LINE_BYTES / bursts))
    form = "value: %09d ".ljust(LINE_BYTES - 6, "x")
    # The pauses run beside the printing, so that its own time does not stretch the whole.
    job = make_job(f"""for burst in `seq 0 {bursts - 1}`; do
      sleep 0.2 &
      awk -v n=$burst 'BEGIN {{ for (i = 1; i <= {each}; i++) printf "{form}\\n", n * {each} + i }}'
      wait
    done""")
    printed = [(form % number).encode() for number in range(1, bursts * each + 1)]
    with cluster.study(job, trials=1, take="mean") as run:
        figures.note("the study", run.seconds(), "s")
        saved = run.first_log.read_bytes().splitlines() if run.first_log.exists() else []
        figures.exactly("lines saved", len(saved), len(printed))
        figures.exactly("lines lost", len(set(printed) - set(saved)), 0)
        figures.exactly("lines out of place", sum(a != b for a, b in zip(saved, printed)), 0)
        figures.exactly("the mean of the readings", run.value(), (len(printed) + 1) / 2)
        figures.memory(run.megabytes())


PARTS = {"wide": wide, "quota": quota, "serial": serial, "idle": idle, "log": log}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for flag, default, meaning in (
            ("--parallel", 100, "wide, quota, idle: trials at a time"),
            ("--trials", 300, "wide, quota: trials in all"),
            ("--trial-seconds", 60, "wide, quota: a trial's length; all must start within it"),
            ("--quota", 30, "quota: GPUs"),
            ("--serial-trials", 20, "serial: trials in all"),
            ("--settle", 10, "idle: seconds from the last pod's start to the count's"),
            ("--seconds", 60, "idle: the count's length; log: the printing's"),
            ("--megabytes", 50, "log: its size")):
        parser.add_argument(flag, type=int, default=default, help=meaning)
    options = parse_options(parser, list(PARTS))
    figures = Figures()
    with running_cluster() as cluster:
        for part in options.parts:
            PARTS[part](cluster, figures, options)
            cluster.empty()
    figures.finish()


if __name__ == "__main__":
    main()
