"""The back ends that have a batch scheduler: Slurm, Slurm over ssh, and PBS."""

import shutil
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

import fake_pbs_commands
import slurm_cluster
from backends import Backend
from fake_pbs import FakePbs, clock_text
from login_node import HOST, LoginNode
from slurm_cluster import Slurm
from wrappers import Wrappers
from ztune_cli import Ztune


class BatchBackend(Backend, ABC):
    kind: str
    submit_command: str
    status_command: str
    header: str

    def __init__(self, ztune: Ztune, commands: Wrappers) -> None:
        super().__init__(ztune)
        self.commands = commands
        self.settings: dict[str, str] = {}

    def script(self, body: str, *directives: str) -> str:
        lines = "".join(f"#{'SBATCH' if self.kind == 'slurm' else 'PBS'} {directive}\n"
                        for directive in directives)
        return f"#!/bin/bash\n{lines}\n{self.header}{body}"

    def job(self, body: str, *directives: str, **keys: Any) -> dict[str, Any]:
        self.ztune.write("job.sh", self.script(body, *directives))
        return {self.kind: {"script": "job.sh", **self.settings, **keys}}

    def pick(self, slurm: Any, pbs: Any) -> Any:
        return slurm if self.kind == "slurm" else pbs

    def time_limit(self, seconds: int) -> str:
        """Returns the script directive that requests this time limit."""
        return str(self.pick("--time=", "-l walltime=")) + clock_text(seconds)

    @abstractmethod
    def submitted(self) -> list[str]:
        """Returns the names of all the jobs that the scheduler has accepted."""

    @abstractmethod
    def limits(self) -> list[int]:
        """Returns the time limits of the submitted jobs, in seconds."""

    @abstractmethod
    def cancel(self, name: str) -> None: ...

    @abstractmethod
    def requeue(self, name: str) -> None: ...

    @abstractmethod
    def expire(self, name: str) -> None:
        """Brings a running job's time limit forward."""

    @abstractmethod
    def set_busy(self, busy: bool) -> None:
        """While the cluster is busy, no job starts."""


class SlurmBackend(BatchBackend):
    kind, submit_command, status_command, header = "slurm", "sbatch", "squeue", ""

    def __init__(self, ztune: Ztune, commands: Wrappers, slurm: Slurm) -> None:
        super().__init__(ztune, commands)
        self.slurm = slurm
        for command in slurm_cluster.COMMANDS:
            commands.add(command, slurm.words("exec", "--", f"/usr/bin/{command}"))

    def queue(self) -> list[str]:
        return [job["name"] for job in self.slurm.jobs() if job["name"] != "other"]

    def submitted(self) -> list[str]:
        return [job["name"] for job in self._all()]

    def limits(self) -> list[int]:
        parts = [job["limit"].replace("-", ":").split(":")[::-1] for job in self._all()]
        return [sum(int(n) * unit for n, unit in zip(one, (1, 60, 3600, 86400))) for one in parts]

    def cancel(self, name: str) -> None:
        self.slurm.run("scancel", "-n", name)

    def requeue(self, name: str) -> None:
        self.slurm.run("scontrol", "requeue", self._id(name))
        self.until(lambda: self.slurm.jobs("-n", name, "-t", "completing") == [])

    def skip_requeue_delay(self, name: str) -> None:
        """Lets a requeued job start without Slurm's usual delay of two minutes."""
        self.slurm.run("scontrol", "update", f"job={self._id(name)}", "StartTime=now")

    def expire(self, name: str) -> None:
        self.slurm.run("scontrol", "update", f"job={self._id(name)}", "EndTime=now")

    def set_busy(self, busy: bool) -> None:
        if busy:
            self.slurm.run("sbatch", "-J", "other", "--exclusive", "--wrap", "sleep 3600")
            self.until(lambda: self.slurm.jobs("-n", "other", "-t", "running"))
        else:
            self.cancel("other")

    def _all(self) -> list[dict[str, str]]:
        return [job for job in self.slurm.jobs("-t", "all") if job["name"] != "other"]

    def _id(self, name: str) -> str:
        [job] = self.slurm.jobs("-n", name)
        return job["id"]


class SshBackend(SlurmBackend):
    """A Slurm whose commands work only on its login node. Jobs run in that node's home folder."""

    def __init__(self, ztune: Ztune, commands: Wrappers, slurm: Slurm, folder: Path) -> None:
        super().__init__(ztune, commands, slurm)
        self.login = LoginNode(folder / "login", commands.folder)
        self.work, self.settings = self.login.home, {"ssh": HOST}
        self.laptop = Wrappers(folder / "laptop")
        self.laptop.add("ssh", [str(shutil.which("ssh")), "-F", str(self.login.config)])
        for command in slurm_cluster.COMMANDS:
            self.laptop.add(command, ["sh", "-c", f"echo {command}: not here >&2; exit 127"])


class PbsBackend(BatchBackend):
    kind, submit_command, status_command, header = "pbs", "qsub", "qstat", 'cd "$PBS_O_WORKDIR"\n'

    def __init__(self, ztune: Ztune, commands: Wrappers, pbs: FakePbs, client: list[str]) -> None:
        super().__init__(ztune, commands)
        self.pbs = pbs
        for command in fake_pbs_commands.COMMANDS:
            commands.add(command, [*client, command])

    def queue(self) -> list[str]:
        return [job.name for job in self.pbs.live()]

    def submitted(self) -> list[str]:
        return [job.name for job in list(self.pbs.jobs.values())]

    def limits(self) -> list[int]:
        return [job.walltime or 0 for job in list(self.pbs.jobs.values())]

    def cancel(self, name: str) -> None:
        self.pbs.delete(self.pbs.named(name))

    def requeue(self, name: str) -> None:
        self.pbs.requeue(self.pbs.named(name))

    def expire(self, name: str) -> None:
        self.pbs.exceed_limit(self.pbs.named(name), "walltime")

    def set_busy(self, busy: bool) -> None:
        self.pbs.scheduling = not busy
