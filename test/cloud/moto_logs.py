"""moto as SageMaker and CloudWatch Logs, behind a router that writes each job's log.

moto's jobs are Completed at once and print nothing. Requests and replies pass unchanged.
"""

import json
import re
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from cloud_traffic import Exchange
from contract_packages import MOTO_SERVER, require
from fake_cloud_http import Reply, Request, serving
from ztune_cli import wait_for

REGION, GROUP = "us-east-1", "/aws/sagemaker/TrainingJobs"
KEY, SECRET = "AKIDDUMMY", "dummy"
ENV = {"AWS_ACCESS_KEY_ID": KEY, "AWS_SECRET_ACCESS_KEY": SECRET,
       "AWS_EC2_METADATA_DISABLED": "true"}


class Moto:
    def __init__(self, port: int) -> None:
        self.url = ""  # the router's address
        self.exchanges: list[Exchange] = []
        # Gets the name and environment of each new job.
        self.on_create: Callable[[str, dict[str, str]], None] = lambda name, env: None
        self.overtaken = 0  # how often a reader got to the end of a log before its late events
        self._port = port
        self._streams: set[str] = set()
        self._late: dict[str, tuple[float, Sequence[str]]] = {}
        self._lock = threading.Lock()

    def write(self, stream: str, messages: Sequence[str]) -> None:
        names = {"logGroupName": GROUP, "logStreamName": stream}
        if not self._streams:
            self._call("CreateLogGroup", logGroupName=GROUP)
        if stream not in self._streams:
            self._call("CreateLogStream", **names)
            self._streams.add(stream)
        now = int(time.time() * 1000)
        for start in range(0, len(messages), 10000):
            self._call("PutLogEvents", **names, logEvents=[
                {"timestamp": now, "message": text} for text in messages[start:start + 10000]])

    def write_late(self, stream: str, messages: Sequence[str], seconds: float) -> None:
        """Writes the lines after a reader has reached the log's end, or after a timeout."""
        self._late[stream] = time.monotonic() + seconds, messages

    def answer(self, request: Request) -> Reply:
        operation, asked = request.headers.get("x-amz-target", ""), request.json()
        with self._lock:
            for stream, (due, _) in list(self._late.items()):
                if time.monotonic() > due:
                    self.write(stream, self._late.pop(stream)[1])
            reply = self._send(request.headers, request.body)
            if operation == "SageMaker.CreateTrainingJob" and reply.status == 200:
                self.on_create(asked["TrainingJobName"], asked.get("Environment", {}))
            elif operation.startswith("Logs_20140328."):
                for stream in list(self._late):
                    if _no_more(stream, asked, reply):
                        self.overtaken += 1
                        self.write(stream, self._late.pop(stream)[1])
        return reply

    def _send(self, headers: Mapping[str, str], body: bytes) -> Reply:
        with closing(HTTPConnection("127.0.0.1", self._port, timeout=60)) as connection:
            connection.request("POST", "/", body, dict(headers))
            reply = connection.getresponse()
            kept = {name.lower(): value for name, value in reply.getheaders()
                    if name.lower().startswith(("content-type", "x-amz"))}
            return Reply(reply.status, reply.read(), kept)

    def _call(self, operation: str, **members: Any) -> None:
        # moto takes the service and region from the scope, and checks no signature.
        reply = self._send({
            "authorization": f"AWS4-HMAC-SHA256 Credential={KEY}/0/{REGION}/logs/aws4_request",
            "content-type": "application/x-amz-json-1.1",
            "x-amz-target": f"Logs_20140328.{operation}"}, json.dumps(members).encode())
        assert reply.status == 200, reply.body


def _no_more(stream: str, asked: Any, reply: Reply) -> bool:
    if reply.status != 200:
        return b"ResourceNotFoundException" in reply.body
    found = json.loads(reply.body)
    if "logStreams" in found:
        return stream.startswith(asked.get("logStreamNamePrefix", "")) and not found["logStreams"]
    return asked.get("logStreamName") == stream and not found["events"]


@contextmanager
def running(folder: Path) -> Iterator[Moto]:
    require()
    log = folder / "moto.log"
    with log.open("w") as output, subprocess.Popen(
            [MOTO_SERVER, "-H", "127.0.0.1", "-p", "0"], env={**ENV, "HOME": str(folder)},
            stdin=subprocess.DEVNULL, stdout=output, stderr=output) as server:
        try:
            wait_for(lambda: server.poll() is not None or "CTRL+C" in log.read_text(), 120)
            address = re.search(r"http://127\.0\.0\.1:(\d+)", log.read_text())
            assert address, log.read_text()
            moto = Moto(int(address[1]))
            with serving(moto.answer, moto.exchanges) as moto.url:
                yield moto
        finally:
            server.kill()
