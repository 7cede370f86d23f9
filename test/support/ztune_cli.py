"""Drives the built binary in a folder, as a user would."""

import json
import os
import signal
import subprocess
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("ZTUNE", ROOT / "build" / "ztune")).resolve()

T = TypeVar("T")


def wait_for(predicate: Callable[[], T], seconds: float = 30) -> T:
    """Returns the predicate's first true result."""
    deadline = time.monotonic() + seconds
    while not (result := predicate()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.02)
    return result


class Ztune:
    def __init__(self, folder: Path, env: Mapping[str, str] | None = None) -> None:
        self.folder = folder
        # No test may find the kubeconfig of whoever runs it.
        self.env = {**os.environ, "KUBECONFIG": str(folder / "no-kubeconfig"), **(env or {})}
        self.env.pop("PYTHONUNBUFFERED", None)

    def write(self, name: str, content: str | bytes | Mapping[str, Any]) -> Path:
        """Writes a file in the folder; a mapping is written as JSON, which is also YAML."""
        if not isinstance(content, (str, bytes)):
            content = json.dumps(content, indent=1, ensure_ascii=False)
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def start(self, *args: str) -> "subprocess.Popen[str]":
        return subprocess.Popen(
            [BINARY, *args], cwd=self.folder, env=self.env, text=True, stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE, stderr=subprocess.PIPE,
            # ztune keeps SIGHUP ignored if it inherits that, and the tests may run under nohup.
            preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL))

    def run(self, *args: str, expect: int | None = 0) -> "subprocess.CompletedProcess[str]":
        """Runs to the end and checks the exit code, unless `expect` is None."""
        done = subprocess.run(
            [BINARY, *args], cwd=self.folder, env=self.env, text=True, stdin=subprocess.DEVNULL,
            capture_output=True, timeout=900)
        assert expect in (None, done.returncode), f"exit {done.returncode}:\n{done.stderr}"
        return done

    def report(self, *args: str) -> Any:
        return json.loads(self.run("report", "--format", "json", *args).stdout)
