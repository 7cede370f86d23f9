"""Compares the time for long logs and for each trial with that of another build of ztune."""

import argparse
import os
import tempfile
from pathlib import Path
from typing import Any

from figures import ZTUNE, Figures, parse_options, ztune_run
from local import COMMAND, LOGS, LOSS, write_log

MOST_SLOWDOWN = 1.1


def compare(figures: Figures, options: argparse.Namespace, command: str | list[str],
            **keys: Any) -> None:
    """Runs the two builds alternately, so that both see the same load on the machine."""
    seconds: dict[Path, list[float]] = {options.other: [], ZTUNE: []}
    for _ in range(options.turns):
        for binary, times in seconds.items():
            os.sync()
            with ztune_run({"local": {"command": command}}, binary=binary, **keys) as run:
                times.append(run.seconds())
                assert run.count("complete") == keys["trials"]
    figures.note("the other build", min(seconds[options.other]), "s")
    figures.note("this build", min(seconds[ZTUNE]), "s")
    figures.at_most("this over the other", min(seconds[ZTUNE]) / min(seconds[options.other]),
                    MOST_SLOWDOWN)


def logs(figures: Figures, options: argparse.Namespace) -> None:
    for kind, line in LOGS.items():
        figures.heading(f"a log of {options.megabytes:,} MB: {kind}")
        with tempfile.TemporaryDirectory(prefix="ztune-bench-") as name:
            log = Path(name) / "log"
            write_log(log, line, options.megabytes)
            compare(figures, options, ["cat", str(log)], regex=LOSS, take="mean", trials=1)


def cost(figures: Figures, options: argparse.Namespace) -> None:
    figures.heading(f"{options.trials:,} trials")
    compare(figures, options, COMMAND, trials=options.trials)


PARTS = {"logs": logs, "cost": cost}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--other", type=lambda path: Path(path).resolve(), required=True,
                        help="the binary to compare with, such as the last release's")
    parser.add_argument("--megabytes", type=int, default=1000, help="logs: the size of each")
    parser.add_argument("--trials", type=int, default=300, help="cost: how many run")
    parser.add_argument("--turns", type=int, default=5, help="a time is the best of so many")
    options = parse_options(parser, list(PARTS))
    figures = Figures()
    for part in options.parts:
        PARTS[part](figures, options)
    figures.finish()


if __name__ == "__main__":
    main()
