"""A PBS server that runs its jobs on this machine. It behaves as OpenPBS 23.06 does."""

import os
import re
import signal
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

SERVER = "pbs01"
NODE_CPUS = 8
LIMIT_STATUS = {"walltime": -29, "mem": -27}
DELETED, FINISHED, FAILED = 91, 92, 93


def seconds_of(text: str) -> int:
    return sum(int(part) * 60 ** place for place, part in enumerate(reversed(text.split(":"))))


def clock_text(seconds: float) -> str:
    return f"{int(seconds) // 3600:02}:{int(seconds) // 60 % 60:02}:{int(seconds) % 60:02}"


@dataclass
class Queue:
    enabled: bool = True
    # The limits on a job's walltime.
    shortest: int = 0
    longest: int | None = None
    # The limits on the user's jobs in it, and on their CPUs.
    max_queued: int | None = None
    max_queued_cpus: int | None = None
    # A routing queue takes any job, and then hands it on to this one.
    destination: str | None = None

    def fits(self, walltime: int | None) -> bool:
        return walltime is None or self.shortest <= walltime <= (self.longest or walltime)


@dataclass
class Job:
    id: str
    name: str
    script: bytes
    arguments: list[str]
    options: dict[str, str]
    resources: dict[str, str]
    variables: dict[str, str]
    # Where each stream, "o" and "e", is to be delivered.
    paths: dict[str, Path]
    state: str = "Q"
    substate: int = 10
    comment: str | None = None
    node: str | None = None
    run_count: int = 0
    exit_status: int | None = None
    used: float = 0
    times: dict[str, float] = field(default_factory=dict)
    shell: "subprocess.Popen[bytes] | None" = None
    # The job has left no trace, even in the history.
    purged: bool = False
    # "deleted", "requeued" or the limit that it broke, and when its processes get SIGKILL.
    doom: str | None = None
    deadline: float = 0
    # The job is listed as running until this time, although its processes may be gone.
    lingers_until: float = 0

    @property
    def walltime(self) -> int | None:
        return seconds_of(self.resources["walltime"]) if "walltime" in self.resources else None

    @property
    def owner(self) -> str:
        return f"{self.variables['PBS_O_LOGNAME']}@{self.variables['PBS_O_HOST']}"

    @property
    def vnode(self) -> str:
        return f"({self.node}:ncpus={self.cpus})"

    @property
    def cpus(self) -> int:
        """Returns the number of CPUs in the job's first chunk."""
        parts = self.resources.get("select", "").split("+")[0].split(":")
        return int(dict(part.split("=", 1) for part in parts if "=" in part).get("ncpus", 1))

    @property
    def gpus(self) -> int:
        chunks = [re.fullmatch(r"(?:(\d+):)?.*ngpus=(\d+).*", chunk)
                  for chunk in self.resources.get("select", "").split("+")]
        return sum(int(one[1] or 1) * int(one[2]) for one in chunks if one)


class FakePbs:
    """The server's state. A test may change the public attributes at any time."""

    def __init__(self, folder: Path) -> None:
        self.history = False
        self.down = False
        self.scheduling = True
        # Releases before 22.05 report a broken limit only as the signal that ended the job.
        self.old_release = False
        self.max_jobs: int | None = None
        self.queues = {"workq": Queue(), "short": Queue(longest=300)}
        self.node_gpus = 8
        self.login_shell = "/bin/bash"
        # The number of upcoming submissions that are queued although qsub fails.
        self.lost_answers = 0
        # How long after a job has gone its output file shows up.
        self.output_delay = 0.0
        self.kill_delay = 10.0
        # How long a running job that is deleted is still listed as running.
        self.delete_delay = 0.5
        self.jobs_per_node = 100
        self.place: Callable[[Job], str] = lambda job: "node1"

        self.jobs: dict[str, Job] = {}
        self.refusals = 0
        self.lock = threading.RLock()
        self.home = folder / "home"
        self._spool = folder / "spool"
        self._deliveries: list[tuple[float, Path, bytes]] = []
        self.home.mkdir()
        self._spool.mkdir()

    def live(self) -> list[Job]:
        with self.lock:
            return [job for job in self.jobs.values() if job.state != "F"]

    def named(self, name: str) -> Job:
        [job] = [job for job in self.live() if job.name == name]
        return job

    def delete(self, job: Job) -> None:
        with self.lock:
            if job.state == "R":
                if not job.doom:
                    job.comment = f"{job.comment} and terminated by {job.owner}"
                    job.lingers_until = time.time() + self.delete_delay
                self._end(job, "deleted")
            elif job.state in "QH":
                job.state, job.substate = "F", DELETED

    def delete_by_force(self, job: Job) -> None:
        """Ends a running job as `qdel -W force` does: at once, and with no output delivered."""
        with self.lock:
            assert job.shell
            os.kill(job.shell.pid, signal.SIGSTOP)
            while self._signal(job, signal.SIGKILL):
                time.sleep(0.01)
            job.shell.wait()
            job.state, job.substate, job.exit_status = "F", DELETED, 256 + signal.SIGKILL
            job.times["obittime"] = job.times["mtime"] = time.time()

    def requeue(self, job: Job) -> None:
        """Requeues a job as if its node had died, so its processes get no warning."""
        with self.lock:
            job.doom = "requeued"
            self._signal(job, signal.SIGKILL)

    def exceed_limit(self, job: Job, limit: str) -> None:
        """Ends a running job as if it had just gone over its `walltime` or `mem`."""
        with self.lock:
            if limit == "walltime":
                assert job.walltime is not None
                job.used = max(job.used, job.walltime + 1)
                excess = f"{int(job.used)} exceeded limit {job.walltime}"
            else:
                excess = "2097152kb exceeded limit 1048576kb"
            with self._stream(job, "e").open("a") as errors:
                errors.write(f"=>> PBS: job killed: {limit} {excess}\n")
            self._end(job, limit)

    def tick(self) -> None:
        with self.lock:
            for job in self.live():
                if job.state == "Q":
                    self._schedule(job)
                elif job.state == "R":
                    self._watch(job)
                elif job.state == "E":
                    self._finish(job)
            for delivery in [one for one in self._deliveries if one[0] <= time.time()]:
                self._deliveries.remove(delivery)
                with suppress(OSError):
                    delivery[1].write_bytes(delivery[2])

    def close(self) -> None:
        for job in self.live():
            if job.state == "R" and job.shell:
                while self._signal(job, signal.SIGKILL):
                    time.sleep(0.01)
                job.shell.wait()

    def _schedule(self, job: Job) -> None:
        if destination := self.queues[job.options["q"]].destination:
            if self.queues[destination].fits(job.walltime):
                job.options["q"] = destination
            else:
                job.state, job.purged = "F", True
            return
        node = self.place(job)
        there = sum(other.state == "R" and other.node == node for other in self.jobs.values())
        lack = f"Insufficient amount of resource: ncpus (R: {job.cpus} A: 0 T: {NODE_CPUS})"
        if job.cpus > NODE_CPUS:
            job.comment = f"Can Never Run: {lack}"
        elif job.gpus > self.node_gpus:
            job.comment = ("Can Never Run: Insufficient amount of resource: ngpus "
                           f"(R: {job.gpus} A: {self.node_gpus} T: {self.node_gpus})")
        elif not self.scheduling or there >= self.jobs_per_node:
            job.comment = f"Not Running: {lack}"
        else:
            self._start(job, node)

    def _start(self, job: Job, node: str) -> None:
        script, nodes = self._spool / f"{job.id}.SC", self._spool / f"{job.id}.nodes"
        script.write_bytes(job.script)
        script.chmod(0o700)
        nodes.write_text(f"{node}.cluster.test\n")
        env = {
            "PATH": "/usr/local/bin:/usr/bin:/bin", **job.variables, "HOME": str(self.home),
            "USER": job.variables["PBS_O_LOGNAME"], "PBS_ENVIRONMENT": "PBS_BATCH",
            "PBS_JOBID": job.id, "PBS_JOBNAME": job.name, "PBS_NODEFILE": str(nodes),
            "PBS_QUEUE": job.options["q"], "NCPUS": str(job.cpus),
            "OMP_NUM_THREADS": str(job.cpus)}
        # The shell gets the script's name on its input, so a `#!` line counts.
        with self._stream(job, "o").open("ab") as out, self._stream(job, "e").open("ab") as errors:
            job.shell = subprocess.Popen(
                [job.options.get("S", self.login_shell)], stdin=subprocess.PIPE, stdout=out,
                stderr=errors, cwd=self.home, env=env, start_new_session=True)
        assert job.shell.stdin
        with job.shell.stdin as commands:
            commands.write(f"{script}\n".encode())
        job.state, job.substate, job.node, job.used = "R", 42, node, 0
        job.run_count += 1
        job.times["stime"] = time.time()
        job.comment = f"Job run at {time.strftime('%a %b %d at %H:%M')} on {job.vnode}"

    def _watch(self, job: Job) -> None:
        assert job.shell
        job.used = max(job.used, time.time() - job.times["stime"])
        if not job.doom and job.walltime is not None and job.used > job.walltime:
            self.exceed_limit(job, "walltime")
        if job.doom and time.time() < job.deadline and self._signal(job, 0):
            return
        if not job.doom and job.shell.poll() is None or self._signal(job, signal.SIGKILL):
            return
        code = job.shell.wait()
        if time.time() < job.lingers_until:
            return
        if job.doom == "requeued" and job.options.get("r") != "n":
            job.state, job.substate, job.node, job.doom = "Q", 10, None, None
            return
        job.exit_status = code if code >= 0 else 256 - code
        if job.doom == "requeued":
            job.exit_status = -4
        elif job.doom in LIMIT_STATUS and not self.old_release:
            job.exit_status = LIMIT_STATUS[job.doom]
        job.state, job.substate = "E", 51

    def _finish(self, job: Job) -> None:
        for stream, path in job.paths.items():
            spooled = self._spool / f"{job.id}.{stream}"
            if stream in job.options.get("k", "") and "d" not in job.options["k"]:
                path = self.home / f"{job.name}.{stream}{job.id.split('.')[0]}"
            if spooled.exists() and (job.exit_status or stream not in job.options.get("R", "")):
                due = time.time() + self.output_delay
                self._deliveries.append((due, path, spooled.read_bytes()))
        if job.doom == "deleted":
            job.substate, outcome = DELETED, "terminated"
        elif job.doom in LIMIT_STATUS and not self.old_release:
            job.substate, outcome = FAILED, f"exceeded resource {job.doom}"
        elif job.exit_status:
            job.substate, outcome = FAILED, "failed"
        else:
            job.substate, outcome = FINISHED, "finished"
        job.state = "F"
        if job.doom != "deleted":
            job.comment = f"{job.comment} and {outcome}"
        job.times["obittime"] = job.times["mtime"] = time.time()

    def _stream(self, job: Job, stream: str) -> Path:
        joined = job.options.get("j", "n")
        return self._spool / f"{job.id}.{stream if joined == 'n' else joined[0]}"

    def _end(self, job: Job, doom: str) -> None:
        if not job.doom:
            job.doom, job.deadline = doom, time.time() + self.kill_delay
            self._signal(job, signal.SIGTERM if self.kill_delay else signal.SIGKILL)

    @staticmethod
    def _signal(job: Job, number: int) -> bool:
        """Signals the processes of the job's session, and returns whether there were any."""
        assert job.shell
        found = False
        for pid in [int(name) for name in os.listdir("/proc") if name.isdigit()]:
            with suppress(OSError):
                if os.getsid(pid) == job.shell.pid and (
                        Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"):
                    os.kill(pid, number)
                    found = True
        return found
