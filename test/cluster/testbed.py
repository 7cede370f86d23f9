"""The cluster that all the tests of a pytest run share, which the `k8s` script starts and stops."""

import fcntl
import os
import shutil
import socket
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from requirements import require

SCRIPT = Path(__file__).with_name("k8s")
# The first pytest process puts an empty folder's path here, and its workers inherit it.
FOLDER_VARIABLE = "ZTUNE_TESTBED"


@dataclass(frozen=True)
class Server:
    state: Path
    port: int

    def control(self, command: str) -> None:
        subprocess.run([SCRIPT, command], env=self._env(), check=True)

    def kubectl(self, *words: str, given: str | None = None) -> str:
        """Runs kubectl as the admin."""
        return subprocess.run(
            [SCRIPT, "exec", "--", "kubectl", *words], env=self._env(), input=given,
            stdout=subprocess.PIPE, text=True, check=True).stdout

    def _env(self) -> dict[str, str]:
        return {**os.environ, "ZTUNE_K8S_STATE": str(self.state), "ZTUNE_K8S_PORT": str(self.port)}


@cache
def skip_reason() -> str | None:
    """Returns the reason why this machine cannot run the cluster, or None if it can."""
    if not sys.platform.startswith("linux"):
        return "the test cluster needs Linux"
    if os.geteuid() != 0:
        return "the test cluster needs root"
    for program in ("apt-get", "micromamba"):
        if not shutil.which(program):
            return f"the test cluster is installed with {program}, which is not on PATH"
    probe = subprocess.run(["unshare", "--net", "--mount", "true"], capture_output=True, text=True)
    if probe.returncode != 0:
        return f"the test cluster needs namespaces of its own ({probe.stderr.strip()})"
    return None


@cache
def shared() -> Server:
    """Returns the cluster of this pytest run."""
    require(skip_reason())
    return start(Path(os.environ[FOLDER_VARIABLE]))


def start(folder: Path) -> Server:
    """Starts a cluster in the folder, unless another process has done so."""
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "port").exists():
            (folder / "port").write_text(str(_free_port()))
            _server_in(folder).control("install")
            _server_in(folder).control("up")
            (folder / "started").touch()
    assert (folder / "started").exists(), f"the cluster did not start; see {folder}/state/log"
    return _server_in(folder)


def stop(folder: Path) -> None:
    """Stops the cluster. If it failed to start, its folder is kept for the logs."""
    wanted = (folder / "port").exists()
    if wanted:
        _server_in(folder).control("down")
    if not wanted or (folder / "started").exists():
        shutil.rmtree(folder)


def _server_in(folder: Path) -> Server:
    return Server(folder / "state", int((folder / "port").read_text()))


def _free_port() -> int:
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return int(listener.getsockname()[1])
