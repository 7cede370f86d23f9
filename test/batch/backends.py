"""A common interface to the back ends that tests run studies on."""

import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from local_specs import local_spec
from ztune_cli import Ztune

T = TypeVar("T")

# The limit on every wait. It is shorter than ztune's wait for a file that appears late.
TIMEOUT_SECONDS = 200

START = 'echo "${{ trial.name }}" >> starts\n'
WAIT = "until [ -e go ]; do sleep 0.2; done"
# The first job to get here waits for `release`.
HOLD = f"if mkdir held 2>/dev/null; then {WAIT}; fi\n"
VALUE = 'echo "value: $X"\n'
HELD = f"{START}echo before\n{HOLD}{VALUE}"


def grid(*choices: object) -> dict[str, Any]:
    """Returns the spec keys that try these values of x, in order and all in parallel."""
    return {"parameters": {"x": list(choices)}, "sampler": "grid", "trials": len(choices),
            "parallel": len(choices)}


class Backend:
    """The local back end, and the base class of the others. Jobs run in the folder `work`."""

    # A managed service keeps a log as lines of text, and has no nodes, folders or config files.
    managed = False
    multiline_words = True

    def __init__(self, ztune: Ztune) -> None:
        self.ztune, self.work = ztune, ztune.folder
        self._process: "subprocess.Popen[str] | None" = None

    def job(self, body: str) -> dict[str, Any]:
        return {"local": {"command": body}}

    def queue(self) -> list[str]:
        """Returns the names of the jobs that have not ended."""
        return [job.name for job in self.folders() if not (job / "end.json").exists()]

    def folders(self) -> list[Path]:
        return sorted(self.work.glob(".ztune-jobs/*"))

    def leftovers(self) -> list[str]:
        """Returns the names of the jobs, ended or not, that have not been cleaned up."""
        return [job.name for job in self.folders()]

    def write_spec(self, job: str | Mapping[str, Any], **keys: Any) -> None:
        """Writes spec.yaml. `job` is either a script's commands or the spec's `job` section."""
        self.ztune.write(
            "spec.yaml", local_spec("", job=self.job(job) if isinstance(job, str) else job, **keys))

    def start(self, *words: str) -> "subprocess.Popen[str]":
        """Starts ztune, by default on spec.yaml."""
        assert not self._process
        self._process = self.ztune.start(*words or ("run", "spec.yaml"))
        return self._process

    def finish(self, expect: int = 0) -> str:
        """Waits for ztune to exit, and returns its stderr."""
        assert self._process
        errors = self._process.communicate(timeout=TIMEOUT_SECONDS)[1]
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
        """Starts a study, and returns the name of its first job once that job is blocked."""
        self.write_spec(job, **keys)
        self.start()
        self.until((self.work / "held").exists)
        self.until(lambda: bool(self.trials()[0]["state"] == "running"))
        return str(self.trials()[0]["job"])

    def release(self) -> None:
        (self.work / "go").touch()

    def until(self, predicate: Callable[[], T]) -> T:
        """Returns the predicate's first true result. Fails if ztune exits before then."""
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while True:
            process = self._process
            ended = process is not None and process.poll() is not None
            if result := predicate():
                return result
            assert not (process and ended), f"ztune has ended:\n{process.communicate()[1]}"
            assert time.monotonic() < deadline, f"still false after {TIMEOUT_SECONDS} s"
            time.sleep(0.25)

    def trials(self) -> Any:
        return self.ztune.report()["trials"]

    def outcomes(self) -> list[list[object]]:
        """Returns each run's failure reason, or else its value or state, grouped by trial."""
        return [[run["reason"] or run["value"] or run["state"] for run in trial["runs"]]
                for trial in self.trials()]

    def log(self, run: Mapping[str, Any]) -> str:
        return (self.ztune.folder / str(run["log"])).read_text()

    def starts(self) -> list[str]:
        """Returns a job's name for each time that a job reached `START`."""
        path = self.work / "starts"
        return path.read_text().split() if path.exists() else []

    def names(self) -> list[str]:
        """Returns the names of the study's jobs."""
        return [run["job"] for trial in self.trials() for run in trial["runs"]]

    def assert_clean(self, ran: Sequence[str] | None = None) -> None:
        """Asserts that these jobs (by default all) each ran once, and that all were cleaned up."""
        assert sorted(self.starts()) == sorted(self.names() if ran is None else ran)
        assert (self.queue(), self.leftovers()) == ([], [])
