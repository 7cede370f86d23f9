"""The base of the fake cloud services: rate limits, dropped replies and recorded traffic."""

import random
import time
import traceback
from abc import ABC, abstractmethod
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cloud_traffic import Exchange
from fake_cloud_http import Refusal, Reply, Request, serving
from fake_cloud_jobs import Fleet, Job
from fake_cloud_login import Login


def iso(seconds: float) -> str:
    return iso_nanoseconds(int(seconds * 1e6) * 1000)


def iso_nanoseconds(stamp: int) -> str:
    """Formats a time with 0, 3, 6 or 9 decimals."""
    fraction = f".{stamp % 10**9:09}"
    while fraction.endswith("000"):
        fraction = fraction[:-3]
    whole = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(stamp // 10**9))
    return f"{whole}{fraction.rstrip('.')}Z"


def present(**members: Any) -> dict[str, Any]:
    return {name: value for name, value in members.items() if value not in (None, "", [], {})}


class Bucket:
    def __init__(self, size: float, per_second: float) -> None:
        self.size, self.per_second, self.level, self.time = size, per_second, size, 0.0

    def take(self, now: float) -> bool:
        self.level = min(self.size, self.level + (now - self.time) * self.per_second)
        self.time, allowed = now, self.level >= 1
        self.level -= allowed
        return allowed


class PerMinute:
    def __init__(self, calls: int) -> None:
        self.times: deque[float] = deque(maxlen=calls)

    def take(self, now: float) -> bool:
        allowed = len(self.times) != self.times.maxlen or now - self.times[0] >= 60
        if allowed:
            self.times.append(now)
        return allowed


class FakeCloud(ABC):
    """One server that stands in for all of a service's hosts.

    Its operations are create, get, list, cancel, delete and log, plus a few that are specific to
    the service.
    """

    def __init__(self, folder: Path, speed: float) -> None:
        (folder / "work").mkdir()
        self.fleet, self.login = Fleet(folder / "work", speed), Login(folder / "login")
        self.url = ""
        self.chance = random.Random(2)
        self.limits: dict[str, Bucket | PerMinute] = {}
        self.lost_share = 0.0
        self.lose: Counter[str] = Counter()  # the next answers of an operation that succeeds
        self.page = 10_000  # the most entries in a page of a log
        self.empty_share = 0.15  # of the pages of a log that has more

        self.exchanges: list[Exchange] = []
        self.calls: Counter[str] = Counter()
        self.throttled: Counter[str] = Counter()
        self.lost: Counter[str] = Counter()
        self.over_quota = self.expired = 0
        self.late_share = 0.0  # of the refusals for quota, those that come as a failed job
        self.complaints: list[str] = []  # requests that no client should ever make
        self.other_secrets: list[str] = []

    @abstractmethod
    def route(self, request: Request) -> Reply: ...

    @abstractmethod
    def parse(self, name: str, body: Any) -> Job:
        """Returns the job that a create request describes."""

    @abstractmethod
    def show(self, job: Job) -> dict[str, Any]: ...

    @contextmanager
    def running(self) -> Iterator[None]:
        try:
            with serving(self._answer, self.exchanges) as self.url:
                yield
        finally:
            self.fleet.close()

    def add_finished(self, name: str, body: Any, lines: Sequence[str]) -> Job:
        job = self.parse(name, body)
        self.fleet.add_finished(job, lines)
        return job

    def listed(self) -> list[Job]:
        """Returns the jobs, newest first."""
        now = time.time()
        return [job for job in reversed(self.fleet.jobs.values()) if job.listed <= now]

    def secrets(self) -> list[str]:
        parts = [part for one in self.login.issued().values() for part in one[:3] if part]
        return parts + self.other_secrets

    def admit(self, request: Request, operation: str, limit: str, refusal: Reply) -> None:
        """Counts a call against a rate limit."""
        request.operation = operation
        self.calls[operation] += 1
        now = time.monotonic() * self.fleet.speed
        if limit in self.limits and not self.limits[limit].take(now):
            self.throttled[operation] += 1
            raise Refusal(refusal)

    def unknown(self, request: Request) -> Reply:
        self.complaints.append(f"no such call: {request.method} {request.path}")
        return Reply(404)

    def _answer(self, request: Request) -> Reply:
        with self.fleet.changed:
            try:
                reply = self.route(request)
            except Refusal as refusal:
                reply = refusal.reply
            except Exception:
                self.complaints.append(f"{request.method} {request.path}: {traceback.format_exc()}")
                reply = Reply(400)
            if reply.status < 300 and self.lose[request.operation] > 0:
                self.lose[request.operation] -= 1
                reply.lost = True
            reply.lost |= self.chance.random() < self.lost_share
            self.lost[request.operation] += reply.lost
            return reply
