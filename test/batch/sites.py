"""The places where a study can run, behind one interface."""

import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from local_specs import local_spec
from ztune_cli import Ztune

T = TypeVar("T")

# How long anything may take. It is less than ztune's own wait for a file that is late.
PATIENCE = 200

START = 'echo "${{ trial.name }}" >> starts\n'
WAIT = "until [ -e go ]; do sleep 0.2; done"
# The first job to get here waits for `release`.
HOLD = f"if mkdir held 2>/dev/null; then {WAIT}; fi\n"
VALUE = 'echo "value: $X"\n'
HELD = f"{START}echo before\n{HOLD}{VALUE}"


def grid(*choices: object) -> dict[str, Any]:
    """The keys of a spec that tries these values of x, in order and all at once."""
    return {"parameters": {"x": list(choices)}, "sampler": "grid", "trials": len(choices),
            "parallel": len(choices)}


class Site:
    """This machine, with no scheduler. Jobs run in `work`."""

    # A managed service keeps a log as lines of text, and has no nodes, folders or config files.
    managed = False
    multiline_words = True

    def __init__(self, ztune: Ztune) -> None:
        self.ztune, self.work = ztune, ztune.folder
        self._process: "subprocess.Popen[str] | None" = None

    def job(self, body: str) -> dict[str, Any]:
        return {"local": {"command": body}}

    def queue(self) -> list[str]:
        """The names of the jobs that have not ended."""
        return [job.name for job in self.folders() if not (job / "end.json").exists()]

    def folders(self) -> list[Path]:
        return sorted(self.work.glob(".ztune-jobs/*"))

    def remains(self) -> list[str]:
        """The names of the jobs, ended or not, whose cleanup is still to come."""
        return [job.name for job in self.folders()]

    def write_spec(self, job: str | Mapping[str, Any], **keys: Any) -> None:
        """`job` is a script's commands, or the spec's whole section."""
        self.ztune.write(
            "spec.yaml", local_spec("", job=self.job(job) if isinstance(job, str) else job, **keys))

    def start(self, *words: str) -> "subprocess.Popen[str]":
        """Starts ztune, by default on spec.yaml."""
        assert not self._process
        self._process = self.ztune.start(*words or ("run", "spec.yaml"))
        return self._process

    def finish(self, expect: int = 0) -> str:
        """Waits for ztune's end, and returns its stderr."""
        assert self._process
        errors = self._process.communicate(timeout=PATIENCE)[1]
        code, self._process = self._process.returncode, None
        assert code == expect, f"exit {code}:\n{errors}"
        return errors

    def kill(self) -> None:
        if self._process:
            with self._process as process:
                process.kill()
            self._process = None

    def run(self, *words: str, expect: int = 0) -> str:
        self.start(*words)
        return self.finish(expect)

    def study(self, job: str | Mapping[str, Any], expect: int = 0, **keys: Any) -> Any:
        """Runs a study to its end, and returns its trials."""
        self.write_spec(job, **keys)
        self.run(expect=expect)
        return self.trials()

    def start_held(self, job: str | Mapping[str, Any] = HELD, **keys: Any) -> str:
        """Starts a study, and returns its first job's name once ztune has seen it hold."""
        self.write_spec(job, **keys)
        self.start()
        self.until((self.work / "held").exists)
        self.until(lambda: bool(self.trials()[0]["state"] == "running"))
        return str(self.trials()[0]["job"])

    def release(self) -> None:
        (self.work / "go").touch()

    def until(self, predicate: Callable[[], T]) -> T:
        """Returns the predicate's first true result. It fails if ztune ends before that."""
        deadline = time.monotonic() + PATIENCE
        while True:
            process = self._process
            ended = process is not None and process.poll() is not None
            if result := predicate():
                return result
            assert not (process and ended), f"ztune has ended:\n{process.communicate()[1]}"
            assert time.monotonic() < deadline, f"still false after {PATIENCE} s"
            time.sleep(0.25)

    def trials(self) -> Any:
        return self.ztune.report()["trials"]

    def outcomes(self) -> list[list[object]]:
        """For each run of each trial: its failure's reason, else its value, else its state."""
        return [[run["reason"] or run["value"] or run["state"] for run in trial["runs"]]
                for trial in self.trials()]

    def log(self, run: Mapping[str, Any]) -> str:
        return (self.ztune.folder / str(run["log"])).read_text()

    def starts(self) -> list[str]:
        """A job's name for each time that it got to `START`."""
        path = self.work / "starts"
        return path.read_text().split() if path.exists() else []

    def names(self) -> list[str]:
        """Those of the study's jobs."""
        return [run["job"] for trial in self.trials() for run in trial["runs"]]

    def assert_clean(self, ran: Sequence[str] | None = None) -> None:
        """These jobs, by default all, have each run once, and nothing is left of any."""
        assert sorted(self.starts()) == sorted(self.names() if ran is None else ran)
        assert (self.queue(), self.remains()) == ([], [])
