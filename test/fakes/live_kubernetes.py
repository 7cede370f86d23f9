"""A fake API server that can be watched, whose pods' logs grow and are rotated."""

import json
import time
from collections.abc import Iterator
from datetime import datetime, timezone
from typing import Any
from urllib.parse import parse_qs, urlsplit

from fake_kubernetes import FakeKubernetes

CONFIG_MAPS = "/api/v1/namespaces/default/configmaps"


def stamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%f000Z")


class LiveKubernetes(FakeKubernetes):
    """A fake API server with watches. All of its pods print the same log."""

    def __init__(self) -> None:
        super().__init__()
        self.running = True
        self.started = time.time()
        self.lines: list[tuple[str, str]] = []
        # The first line of the newest file.
        self.rotated_at = 0
        # Watches stay open but send nothing, as over a dead connection.
        self.deaf = False
        # Open log streams end when this changes.
        self.generation = 0
        # Open log streams stay open but send nothing more when this changes.
        self.silence = 0
        self.config_maps: dict[str, Any] = {}
        self.versions: list[dict[str, Any]] = []

    def print(self, *lines: str) -> None:
        self.lines += [(stamp(time.time()), line) for line in lines]

    def rotate(self) -> None:
        self.rotated_at = len(self.lines)

    def pod_of(self, job: str) -> dict[str, Any]:
        pod = super().pod_of(job)
        times: dict[str, Any] = {"startedAt": stamp(self.started)}
        state = ({"terminated": {**times, "finishedAt": stamp(self.started + 1), "exitCode": 0}}
                 if self.has_ended(job) else {"running": times})
        pod["status"]["containerStatuses"] = [{"name": "main", "state": state}]
        return pod

    def objects(self, path: str) -> dict[str, Any]:
        return {item["metadata"]["name"]: item for item in super().page(path, 0)["items"]}

    def page(self, path: str, start: int) -> dict[str, Any]:
        self.versions.append(self.objects(path))
        return {**super().page(path, start),
                "metadata": {"resourceVersion": str(len(self.versions) - 1)}}

    def act(self, method: str, url: str, body: Any) -> tuple[int, Any]:
        path, query = urlsplit(url).path, parse_qs(urlsplit(url).query)
        if "watch" in query:
            return 200, self.watch(path, self.versions[int(query["resourceVersion"][0])])
        if path.endswith("/log"):
            since = query.get("sinceTime", [""])[0].removesuffix("Z")
            return 200, self.log(self.rotated_at, since, "follow" in query)
        if path == CONFIG_MAPS:
            self.config_maps[body["metadata"]["name"]] = body
            return 201, body
        if found := self.config_maps.get(path.removeprefix(CONFIG_MAPS + "/")):
            return 200, found
        return super().act(method, url, body)

    def watch(self, path: str, known: dict[str, Any]) -> Iterator[bytes]:
        while not self.closing.wait(0.01):
            with self.lock:
                now = known if self.deaf else self.objects(path)
            for name in known | now:
                if known.get(name) != now.get(name):
                    yield json.dumps({"type": "MODIFIED" if name in now else "DELETED",
                                      "object": (known | now)[name]}).encode() + b"\n"
            known = now

    def log(self, sent: int, since: str, follow: bool) -> Iterator[bytes]:
        generation, silence = self.generation, self.silence
        while generation == self.generation:
            if silence != self.silence:
                self.closing.wait()
                return
            goes_on = follow and self.running
            lines = self.lines[sent:]
            sent += len(lines)
            if text := "".join(f"{when} {line}\n" for when, line in lines if when >= since):
                yield text.encode()
            if not goes_on or self.closing.wait(0.01):
                return
