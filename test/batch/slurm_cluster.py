"""Starts and stops a private Slurm with the `slurm` script."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[1] / "cluster" / "slurm"
COMMANDS = ("sbatch", "squeue", "scancel", "scontrol", "sacct", "sinfo")


@dataclass(frozen=True)
class Slurm:
    state: Path

    def words(self, *words: str) -> list[str]:
        return ["env", f"ZTUNE_SLURM_STATE={self.state}", str(SCRIPT), *words]

    def run(self, *words: str) -> str:
        return subprocess.run(self.words("exec", "--", *words), cwd=self.state, text=True,
                              stdout=subprocess.PIPE, check=True).stdout

    def jobs(self, *options: str) -> list[dict[str, str]]:
        """Returns the jobs in the order in which they were submitted."""
        lines = self.run("squeue", "-h", "-S", "i", "-o", "%i|%j|%T|%r|%l", *options).splitlines()
        return [dict(zip(("id", "name", "state", "reason", "limit"), line.split("|")))
                for line in lines]


@cache
def skip_reason() -> str | None:
    """Returns the reason why this machine cannot run Slurm, or None if it can."""
    if not sys.platform.startswith("linux"):
        return "the test Slurm needs Linux"
    if os.geteuid() != 0:
        return "the test Slurm needs root"
    if not shutil.which("apt-get"):
        return "the test Slurm is installed with apt-get, which is not on PATH"
    probe = subprocess.run(["unshare", "--net", "--mount", "true"], capture_output=True, text=True)
    if probe.returncode != 0:
        return f"the test Slurm needs namespaces of its own ({probe.stderr.strip()})"
    return None


@cache
def install() -> None:
    subprocess.run([SCRIPT, "install"], check=True)


@contextmanager
def running(min_job_age: int = 3600) -> Iterator[Slurm]:
    """Runs a cluster during the block. If it fails to start, its folder is kept for the logs."""
    install()
    # The path must be short, since it holds Unix sockets.
    folder = Path(tempfile.mkdtemp(prefix="ztune-slurm-", dir="/var/tmp"))
    folder.chmod(0o755)
    slurm, started = Slurm(folder / "state"), False
    try:
        subprocess.run(slurm.words("up"), check=True,
                       env={**os.environ, "ZTUNE_SLURM_MIN_JOB_AGE": str(min_job_age)})
        started = True
        yield slurm
    finally:
        subprocess.run(slurm.words("down"), check=True)
        if started:
            shutil.rmtree(folder)
