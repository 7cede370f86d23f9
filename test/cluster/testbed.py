"""Starts and stops a private cluster with the `k8s` script."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

SCRIPT = Path(__file__).with_name("k8s")


@dataclass(frozen=True)
class Server:
    state: Path
    port: int

    def control(self, command: str) -> None:
        subprocess.run([SCRIPT, command], env=self._env(), check=True)

    def kubectl(self, *words: str, given: str | None = None) -> str:
        """As the admin, in the tests' namespace."""
        return subprocess.run(
            [SCRIPT, "exec", "--", "kubectl", "-n", "ztune", *words], env=self._env(), input=given,
            stdout=subprocess.PIPE, text=True, check=True).stdout

    def _env(self) -> dict[str, str]:
        return {**os.environ, "ZTUNE_K8S_STATE": str(self.state), "ZTUNE_K8S_PORT": str(self.port)}


def obstacle() -> str | None:
    """Says why this machine cannot run the cluster, if it cannot."""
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


@contextmanager
def running() -> Iterator[Server]:
    """A cluster that fails to start leaves its folder behind, for the logs."""
    # A short path, since it holds Unix sockets.
    server = Server(Path(tempfile.mkdtemp(prefix="ztune-k8s-", dir="/var/tmp")), _free_port())
    started = False
    try:
        server.control("install")
        server.control("up")
        started = True
        yield server
    finally:
        server.control("down")
        if started:
            shutil.rmtree(server.state)


def _free_port() -> int:
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return int(listener.getsockname()[1])
