"""Helpers for benchmarks with targets: a timed run of the binary, and the table of results."""

import argparse
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from studies import BUILD

Json = dict[str, Any]

ZTUNE = BUILD.resolve() / "ztune"
MEGABYTE = 1_000_000
MOST_MEGABYTES = 40
VALUE = "value: ([0-9.]+)"


class Figures:
    """Prints each measurement as it is made, with its target and the ratio of the two."""

    def __init__(self) -> None:
        self.missed = 0

    def heading(self, text: str) -> None:
        print(f"\n{text}", flush=True)

    def note(self, name: str, value: float, unit: str = "", rest: str = "") -> None:
        number = f"{value:,}" if isinstance(value, int) else f"{value:,.2f}"
        print(f"  {name:46}{number:>12} {unit:4}{rest}".rstrip(), flush=True)

    def at_most(self, name: str, value: float, limit: float, unit: str = "") -> None:
        self._judge(name, value, unit, "at most", limit, value <= limit)

    def at_least(self, name: str, value: float, least: float) -> None:
        self._judge(name, value, "", "at least", least, value >= least)

    def under(self, name: str, value: float, limit: float, unit: str = "") -> None:
        self._judge(name, value, unit, "under", limit, value < limit)

    def exactly(self, name: str, value: float, target: float) -> None:
        self._judge(name, value, "", "exactly", target, abs(value - target) <= 1e-9 * abs(target))

    def memory(self, megabytes: float) -> None:
        self.at_most("ztune's peak memory", megabytes, MOST_MEGABYTES, "MB")

    def finish(self) -> None:
        sys.exit(f"\ntargets missed: {self.missed}" if self.missed else 0)

    def _judge(self, name: str, value: float, unit: str, relation: str, target: float,
               met: bool) -> None:
        self.missed += not met
        goal = f"{relation} {target:,.10g}"
        ratio = f"ratio {value / target:.2f}" if target else ""
        self.note(name, value, unit, f"{goal:22}{ratio:14}{'met' if met else 'MISSED'}")


class Run:
    """One `ztune run`, in a folder of its own."""

    def __init__(self, folder: Path, process: "subprocess.Popen[bytes]",
                 seconds: "Future[float]") -> None:
        self.folder = folder
        self.first_log = folder / "outputs" / "bench" / "trial_0.txt"
        self._process = process
        self._seconds = seconds

    def ended(self) -> bool:
        return self._seconds.done()

    def check(self) -> None:
        """Exits if ztune failed. A study whose trials all failed still counts as a result."""
        if self.ended() and self._process.returncode not in (0, 1):
            sys.exit(f"ztune exited with {self._process.returncode}:\n"
                     + (self.folder / "said").read_text()[-2000:])

    def seconds(self) -> float:
        """Waits for ztune to exit, and returns how long it ran."""
        seconds = self._seconds.result()
        self.check()
        return seconds

    def megabytes(self) -> float:
        """Returns the highest peak memory among ztune and the children that it waited for."""
        self._seconds.result()
        return int((self.folder / "peak").read_text().split()[-1]) * 1024 / MEGABYTE

    def trials(self) -> list[Json]:
        self.seconds()
        report = subprocess.run([ZTUNE, "report", "--format", "json"], cwd=self.folder,
                                stdout=subprocess.PIPE).stdout
        return list(json.loads(report)["trials"])

    def count(self, state: str) -> int:
        return sum(trial["state"] == state for trial in self.trials())

    def value(self) -> float:
        """Returns the first trial's value, or NaN."""
        value = self.trials()[0]["value"]
        return float("nan" if value is None else value)


@contextmanager
def ztune_run(job: Json, environment: Mapping[str, str] | None = None, *, regex: str = VALUE,
              take: str = "last", binary: Path = ZTUNE, **keys: Any) -> Iterator[Run]:
    """Runs a random search over the variable X. Leaving the block early cancels its jobs."""
    with tempfile.TemporaryDirectory(prefix="ztune-bench-") as name, ThreadPoolExecutor() as pool:
        folder = Path(name)
        (folder / "bench.yaml").write_text(json.dumps({
            "job": job, "parameters": {"x": {"type": "float", "low": 1, "high": 2}},
            "patch": {"env": {"X": "${{ x }}"}},
            "objective": {"regex": regex, "take": take, "direction": "minimize"},
            "sampler": "random", "seed": 1, "on_interrupt": "cancel", **keys}))
        start = time.perf_counter()
        # A child's peak starts at the size of the process that forked it, so GNU time, which is
        # tiny, stands between Python and ztune.
        with (folder / "said").open("wb") as said:
            process = subprocess.Popen(
                ["time", "-f", "%M", "-o", "peak", binary, "run", "bench.yaml"], cwd=folder,
                env={**os.environ, **(environment or {})}, stdin=subprocess.DEVNULL, stdout=said,
                stderr=said, start_new_session=True)

        def wait() -> float:
            process.wait()
            return time.perf_counter() - start
        run = Run(folder, process, pool.submit(wait))
        try:
            yield run
        finally:
            if not run.ended():
                os.killpg(process.pid, signal.SIGINT)


def script_seconds(script: str, *arguments: str | Path, folder: Path | None = None,
                   environment: Mapping[str, str] | None = None) -> float:
    start = time.perf_counter()
    subprocess.run(["bash", "-euc", script, "bash", *arguments], cwd=folder, check=True,
                   env={**os.environ, **(environment or {})})
    return time.perf_counter() - start


def parse_options(parser: argparse.ArgumentParser, parts: Sequence[str]) -> argparse.Namespace:
    """Parses the options and a choice of `parts`. All parts run if none is named."""
    parser.formatter_class = argparse.ArgumentDefaultsHelpFormatter
    parser.add_argument("parts", nargs="*", default=parts, help="which to run")
    options = parser.parse_args()
    for part in options.parts:
        if part not in parts:
            parser.error(f"there is no part '{part}'; use any of: {', '.join(parts)}")
    if not os.access(ZTUNE, os.X_OK):
        parser.error(f"{ZTUNE} is not built; ZTUNE_BUILD names another folder")
    if not shutil.which("time"):
        parser.error("peak memory is measured with GNU time; install the package 'time'")
    return options
