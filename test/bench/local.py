"""Measures local trials against their targets: long logs, a trial's cost, and a log's delay."""

import argparse
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from figures import MEGABYTE, VALUE, Figures, parse_options, script_seconds, ztune_run

LOSS = "loss=([0-9.]+)"
COMMAND = 'echo "value: $X"'
BARE_LOOP = 'for ((i = 0; i < $1; i++)); do X=$i sh -c "$2"; done > log'


def step_line(step: int, loss: float) -> str:
    return f"2026-01-05 09:00:00,120 INFO step={step} loss={loss:.4f} lr=3.0e-04 grad_norm=1.25\n"


def quiet_line(step: int, loss: float) -> str:
    if step % 5000 == 0:
        return step_line(step, loss)
    return f"node-3:4711:{step} [0] NCCL INFO Channel 02/0 : 3[3] -> 4[4] via P2P/IPC/read\n"


def progress_bar(step: int, loss: float) -> str:
    done = step % 100 + 1
    bar = ("█" * (done // 10)).ljust(10)
    return (f"\r\x1b[1mEpoch {step // 100}\x1b[0m: {done:3}%|\x1b[32m{bar}\x1b[0m| {done}/100 "
            f"[00:12<00:34, 8.21it/s, loss={loss:.4f}]" + "\n" * (done == 100))


LOGS = {"few matches": quiet_line, "a match on every line": step_line,
        "tqdm bars with colours": progress_bar}


def write_log(path: Path, line: Callable[[int, float], str], megabytes: int) -> float:
    """Repeats a block of about a megabyte, and returns the mean of its readings."""
    chance = random.Random(1)
    # Neighbours always differ, since a bar that repeats a value gives only one reading.
    text = "".join(line(step, chance.uniform(0.1, 1.5) + step % 2 * 1.5) for step in range(10_000))
    stretch = text.encode()
    with path.open("wb") as log:
        while log.tell() < megabytes * MEGABYTE:
            log.write(stretch)
    return statistics.fmean(map(float, re.findall(LOSS, text)))


def logs(figures: Figures, options: argparse.Namespace) -> None:
    for kind, line in LOGS.items():
        figures.heading(f"a log of {options.megabytes:,} MB: {kind}")
        ours, theirs, peaks = [], [], []
        with tempfile.TemporaryDirectory(prefix="ztune-bench-") as name:
            log = Path(name) / "log"
            mean = write_log(log, line, options.megabytes)
            # A line of bars holds a hundred readings, and without -o grep finds only its first.
            flags = "-aoP" if line is progress_bar else "-aP"
            for turn in range(options.turns):
                os.sync()
                # grep is at its fastest in the C locale, and would stop early for /dev/null.
                theirs.append(script_seconds('cp log copy; LC_ALL=C grep "$1" "$2" copy > matches',
                                             flags, LOSS, folder=log.parent))
                for written in ("copy", "matches"):
                    log.with_name(written).unlink()
                os.sync()
                with ztune_run({"local": {"command": ["cat", str(log)]}}, regex=LOSS, take="mean",
                               trials=1) as run:
                    ours.append(run.seconds())
                    peaks.append(run.megabytes())
                    if turn == 0:
                        figures.exactly("bytes saved", run.first_log.stat().st_size,
                                        log.stat().st_size)
                        figures.exactly("the mean of the readings", run.value(), mean)
        figures.note(f"cp and grep {flags}", min(theirs), "s")
        figures.note("ztune", min(ours), "s")
        figures.at_most("ztune over cp and grep", min(ours) / min(theirs), 2)
        figures.memory(max(peaks))


def time_trials(count: int) -> tuple[float, float]:
    """Returns the study's run time in seconds and its peak memory in megabytes."""
    with ztune_run({"local": {"command": COMMAND}}, trials=count) as run:
        if run.count("complete") != count:
            sys.exit(f"only {run.count('complete')} of {count} trials completed")
        return run.seconds(), run.megabytes()


def cost(figures: Figures, options: argparse.Namespace) -> None:
    figures.heading(f"the cost of a trial, over {options.trials:,}")
    count = str(options.trials)
    optuna = [options.optuna, Path(__file__).with_name("optuna_trials.py"), count, COMMAND, VALUE]
    with tempfile.TemporaryDirectory(prefix="ztune-bench-") as name:
        # The cases run alternately, so that all see the same load on the machine.
        turns = [(script_seconds(BARE_LOOP, count, COMMAND, folder=Path(name)),
                  time_trials(options.trials)[0], float(subprocess.check_output(optuna)))
                 for _ in range(options.turns)]
    bare, ours, theirs = (1000 * min(column) / options.trials for column in zip(*turns))
    figures.note("the bare command", bare, "ms")
    for what, less in (("with", 0), ("without", bare)):
        figures.note(f"Optuna with SQLite, {what} the command", theirs - less, "ms")
        figures.note(f"ztune, {what} the command", ours - less, "ms")
        figures.at_most(f"ztune over Optuna, {what} the command", (ours - less) / (theirs - less),
                        0.5)


def growth(figures: Figures, options: argparse.Namespace) -> None:
    few, many = options.trials, 10 * options.trials
    figures.heading(f"{many:,} trials beside {few:,}")
    turns = [(*time_trials(few), *time_trials(many)) for _ in range(options.turns)]
    short, _, long, peaks = zip(*turns)
    figures.note(f"{few:,} trials", min(short), "s")
    figures.note(f"{many:,} trials", min(long), "s")
    figures.at_most("the long study over the short", min(long) / min(short), 13)
    figures.memory(max(peaks))


def delay(figures: Figures, options: argparse.Namespace) -> None:
    figures.heading("from a line's printing to its being in the saved log")
    # The pauses are uneven, so that the lines do not synchronise with any timer.
    chance = random.Random(1)
    script = "".join(f"date '+value: %s.%N'; sleep {chance.uniform(0.05, 0.4):.3f}\n"
                     for _ in range(options.lines))
    delays: list[float] = []
    with ztune_run({"local": {"command": script}}, trials=1) as run:
        ended = False
        while not ended:
            time.sleep(0.001)
            ended = run.ended()
            saved = run.first_log.read_text() if run.first_log.exists() else ""
            now = time.time()
            delays += [1000 * (now - float(printed))
                       for printed in re.findall(VALUE + "\n", saved)[len(delays):]]
        run.check()
    figures.exactly("lines saved", len(delays), options.lines)
    if delays:
        figures.at_most("the median delay", statistics.median(delays), 100, "ms")
        figures.at_most("the longest delay", max(delays), 100, "ms")


PARTS = {"logs": logs, "cost": cost, "growth": growth, "delay": delay}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1000, help="logs: the size of each")
    parser.add_argument("--trials", type=int, default=300, help="cost, and growth's short study")
    parser.add_argument("--lines", type=int, default=40, help="delay: how many are printed")
    parser.add_argument("--turns", type=int, default=3, help="a time is the best of so many")
    parser.add_argument("--optuna", default=sys.executable, help="cost: a Python with Optuna")
    options = parse_options(parser, list(PARTS))
    figures = Figures()
    for part in options.parts:
        PARTS[part](figures, options)
    figures.finish()


if __name__ == "__main__":
    main()
