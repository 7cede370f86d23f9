"""The machines of a fake cloud service: they run jobs, as processes or from a script."""

import io
import math
import os
import random
import signal
import subprocess
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import Any, Literal, NamedTuple

Phase = Literal["queued", "starting", "running", "interrupted", "finishing", "ended"]
Ending = Literal["success", "failure", "cancelled", "timeout", "preempted", "no_capacity"]


class Program(NamedTuple):
    words: list[str]
    env: dict[str, str]


class FakeRun(NamedTuple):
    """The output, duration and exit code of a simulated machine. Its last line comes at the end."""

    lines: Sequence[str]
    seconds: float = 0
    code: int = 0


@dataclass
class Chunk:
    """One or more lines of a log."""

    data: bytes
    nanoseconds: int
    visible: float


@dataclass
class Log:
    """The log of one attempt on one machine."""

    machine: int
    opened: float
    host: int = 0  # it changes when the machine is replaced
    chunks: list[Chunk] = field(default_factory=list)

    def arrived(self) -> list[Chunk]:
        """Returns what has arrived so far, for a service that keeps a log in order."""
        now = time.time()
        return list(takewhile(lambda chunk: chunk.visible <= now, self.chunks))


@dataclass(eq=False)
class Job:
    name: str  # chosen by the client
    key: str  # chosen by the service
    request: Any
    labels: dict[str, str]
    programs: list[Program]  # one for each machine
    gpus: int
    limit: float | None  # in real seconds, as timestamps are
    retries: int = 0  # after SIGABRT or SIGSEGV
    created: float = field(default_factory=time.time)
    listed: float = 0
    started: float | None = None
    ended: float | None = None
    phase: Phase = "queued"
    ending: Ending | None = None
    stopping: Ending | None = None
    interruptions: list[float] = field(default_factory=list)
    interrupted: bool = False
    in_place: bool = False  # whether the service hides its interruptions
    host: int = 0
    code: int = 0
    failed_machine: int = 0
    logs: list[Log] = field(default_factory=list)

    @property
    def env(self) -> dict[str, str]:
        return self.programs[0].env

    @property
    def updated(self) -> float:
        return self.ended or max(
            [self.created, *self.interruptions, *(log.opened for log in self.logs)])


class Fleet:
    """Runs a service's jobs. Durations are simulated seconds, `speed` to each real second."""

    def __init__(self, work: Path, speed: float) -> None:
        self.work, self.speed = work, speed
        self.changed = threading.Condition()
        self.chance = random.Random(1)
        self.jobs: dict[str, Job] = {}
        self.ran: Counter[str] = Counter()
        self.peak = 0  # the most GPUs in use
        self.quota: float = math.inf
        self.script: Callable[[Job, int], FakeRun] | None = None  # of a job and a machine
        self.start_delay, self.finish_delay, self.kill_delay = 3.0, 1.5, 30.0
        self.list_lag = self.log_lag = 0.0
        self.ignored_cancels = 0  # a cancel is best effort, and this many more will do nothing
        self.withheld: bytes | None = None  # a line with this in it waits for `reveal`
        self._unended: list[Job] = []
        self._threads: list[threading.Thread] = []

    def live(self) -> list[Job]:
        return list(self._unended)

    def in_use(self) -> int:
        return sum(job.gpus for job in self.live() if job.phase != "queued")

    def has_room(self, job: Job) -> bool:
        return self.in_use() + job.gpus <= self.quota

    def set_quota(self, quota: float) -> None:
        with self.changed:
            self.quota = quota
            self.changed.notify_all()

    def add(self, job: Job) -> None:
        """Adds a job. If the quota is full the job waits, unless it is already stopping."""
        with self.changed:
            self.jobs[job.key] = job
            self._unended.append(job)
            job.listed = job.created + self.list_lag / self.speed
            self._admit(job)
            self._threads.append(threading.Thread(target=self._live, args=(job,), daemon=True))
            self._threads[-1].start()
            self.changed.notify_all()

    def add_finished(self, job: Job, lines: Sequence[str]) -> None:
        """Adds a job that finished an hour ago."""
        job.created -= 3600
        job.started, job.ended = job.created + 60, job.created + 600
        job.phase, job.ending = "ended", "success"
        job.logs = [Log(0, job.started, 0, [
            Chunk(f"{line}\n".encode(), int((job.started + 1 + i) * 1e9), 0)
            for i, line in enumerate(lines)])]
        self.jobs[job.key] = job

    def stop(self, job: Job, why: Ending = "cancelled") -> None:
        with self.changed:
            job.stopping = job.stopping or why
            self.changed.notify_all()

    def cancel(self, job: Job) -> None:
        """Handles a client's request to cancel a job."""
        if self.ignored_cancels:
            self.ignored_cancels -= 1
        else:
            self.stop(job)

    def interrupt(self, job: Job) -> None:
        """Takes a spot job's machines away, until `restart` or `stop`."""
        with self.changed:
            job.interrupted = True
            self.changed.notify_all()
            self.changed.wait_for(lambda: job.phase in ("interrupted", "ended"))

    def restart_in_place(self, job: Job, moves: bool) -> None:
        """Starts a job's programs again at once, on other machines if it `moves`."""
        with self.changed:
            job.in_place = True
            job.host += moves
            self.interrupt(job)
            self.restart(job)

    def restart(self, job: Job) -> None:
        with self.changed:
            job.interrupted = False
            self.changed.notify_all()

    def reveal(self) -> None:
        """Delivers all the log lines that are delayed."""
        with self.changed:
            self.withheld = None
            for job in self.jobs.values():
                job.listed = 0
                for log in job.logs:
                    for chunk in log.chunks:
                        chunk.visible = 0

    def close(self) -> None:
        self.kill_delay = 0
        for job in self.live():
            self.stop(job)
        for thread in self._threads:
            thread.join()

    def _admit(self, job: Job) -> bool:
        if job.phase == "queued" and not job.stopping and self.has_room(job):
            job.phase = "starting"
            self.peak = max(self.peak, self.in_use())
        return job.phase != "queued"

    def _live(self, job: Job) -> None:
        with self.changed:
            self.changed.wait_for(lambda: job.stopping or self._admit(job))
            self._pause(self.start_delay, lambda: False)
            while not job.stopping and not job.ending:
                self._attempt(job)
                if job.interrupted:
                    job.phase = "interrupted"
                    job.interruptions.append(time.time())
                    self.changed.notify_all()
                    self.changed.wait_for(lambda: job.stopping or not job.interrupted)
                elif not job.stopping and job.retries and job.code in (134, 139):
                    job.retries -= 1
                elif not job.stopping:
                    job.phase, job.ending = "finishing", "failure" if job.code else "success"
                    self._pause(self.finish_delay, lambda: False)
            job.phase, job.ending, job.ended = "ended", job.ending or job.stopping, time.time()
            self._unended.remove(job)
            self.changed.notify_all()

    def _pause(self, seconds: float, unless: Callable[[], object]) -> bool:
        return bool(self.changed.wait_for(unless, min(seconds / self.speed, 3600)))

    def _attempt(self, job: Job) -> None:
        if job.started is None:
            job.started = time.time()
            self.ran[job.name] += 1
        job.phase, job.code = "running", 0
        groups: dict[int, int] = {}
        busy = set(range(len(job.programs)))

        def machine(log: Log) -> None:
            code = self._play(job, log) if self.script else self._execute(job, log, groups)
            with self.changed:
                if code and not job.code:
                    job.code, job.failed_machine = code, log.machine
                busy.remove(log.machine)
                self.changed.notify_all()

        for number in range(len(job.programs)):
            job.logs.append(Log(number, time.time(), job.host))
            threading.Thread(target=machine, args=(job.logs[-1],), daemon=True).start()
        if not self.changed.wait_for(lambda: not busy or self._halted(job), job.limit):
            self.stop(job, "timeout")
        number = signal.SIGKILL if job.interrupted else signal.SIGTERM
        while busy:
            for group in groups.values():
                with suppress(ProcessLookupError):
                    os.killpg(group, number)
            self._pause(max(self.kill_delay, 1), lambda: not busy)
            number = signal.SIGKILL

    @staticmethod
    def _halted(job: Job) -> bool:
        return bool(job.stopping or job.interrupted or job.code)

    def _play(self, job: Job, log: Log) -> int:
        assert self.script
        with self.changed:
            play = self.script(job, log.machine)
            for line in play.lines[:-1]:
                self._write(log, f"{line}\n".encode())
            if self._pause(play.seconds, lambda: self._halted(job)):
                return 128 + signal.SIGTERM
            for line in play.lines[-1:]:
                self._write(log, f"{line}\n".encode())
            return play.code

    def _execute(self, job: Job, log: Log, groups: dict[int, int]) -> int:
        words, env = job.programs[log.machine]
        with self.changed:
            try:
                process = subprocess.Popen(
                    words or ["true"], cwd=self.work, start_new_session=True,
                    env={"PATH": os.defpath, "MACHINE": str(log.machine), **env},
                    stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
            except OSError as error:
                self._write(log, f"{error}\n".encode())
                return 127
            groups[log.machine] = process.pid
        with process:
            assert process.stdout
            reader = threading.Thread(target=self._read, args=(process.stdout.fileno(), log))
            reader.start()
            # A container's processes end with its first one. That pid is ours until it is reaped.
            os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
            with self.changed, suppress(ProcessLookupError):
                os.killpg(groups.pop(log.machine), signal.SIGKILL)
            reader.join()
        return process.returncode if process.returncode >= 0 else 128 - process.returncode

    def _read(self, descriptor: int, log: Log) -> None:
        rest = b""
        while data := os.read(descriptor, 1 << 16):
            lines = io.BytesIO(rest + data).readlines()
            rest = b"" if lines[-1].endswith(b"\n") else lines.pop()
            for first in range(0, len(lines), 3):
                self._write(log, b"".join(lines[first:first + 3]))
        if rest:
            self._write(log, rest)

    def _write(self, log: Log, data: bytes) -> None:
        with self.changed:
            now = time.time_ns()
            # Stamps differ in their precision, and some are equal.
            stamp = now - now % self.chance.choice((1, 10**3, 10**6))
            stamp = max(stamp, log.chunks[-1].nanoseconds if log.chunks else 0)
            lag = self.log_lag * self.chance.uniform(0.2, 1) / self.speed
            if self.withheld and self.withheld in data:
                lag = math.inf
            log.chunks.append(Chunk(data, stamp, now / 1e9 + lag))
