"""An API server for the faults that a real one cannot be made to show."""

import json
import ssl
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qs, urlsplit

JOBS = "/apis/batch/v1/namespaces/default/jobs"
PODS = "/api/v1/namespaces/default/pods"
LOG = b"value: 1\nvalue: 3\n"

BASE_JOB = {
    "metadata": {"name": "base"},
    "spec": {"template": {"spec": {"containers": [{"name": "main", "command": ["train"]}]}}},
}

# In place of a status: the request is carried out, and then its answer is cut short, or never sent.
CUT_SHORT = 0
HANG = -1


@dataclass
class Fault:
    """A fault for requests with this method and path fragment, after the first `skip` of them."""

    method: str
    path: str
    status: int
    message: str = ""
    times: int = 1
    skip: int = 0
    headers: dict[str, str] = field(default_factory=dict)
    # Called when the fault triggers, before the request is carried out.
    then: Callable[[], object] = lambda: None


@dataclass
class Request:
    time: float
    method: str
    path: str
    headers: dict[str, str]
    status: int


class FakeKubernetes(ThreadingHTTPServer):
    """A fake API server whose lists have no version, so they cannot be watched.

    Its Jobs run until `running` is false or they are in `ended`, and then succeed.
    """

    request_queue_size = 128

    def __init__(self, tls: ssl.SSLContext | None = None) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.faults: list[Fault] = []
        self.requests: list[Request] = []
        self.jobs: dict[str, Any] = {}
        self.created: list[str] = []
        self.running = False
        self.ended: list[str] = []
        self.page_size = 1000
        self.accepts: Callable[[str], bool] = lambda token: True
        self.lock = threading.Lock()
        self.closing = threading.Event()

    @contextmanager
    def serving(self) -> Iterator["FakeKubernetes"]:
        with self:
            threading.Thread(target=self.serve_forever, args=(0.02,)).start()
            try:
                yield self
            finally:
                self.closing.set()
                self.shutdown()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Ignores errors, because tests kill clients in the middle of a request."""

    def kubeconfig(self, user: Any = None, **cluster: Any) -> dict[str, Any]:
        return {"current-context": "c",
                "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
                "clusters": [{"name": "c", "cluster": {"server": self.url, **cluster}}],
                "users": [{"name": "u", "user": user}]}

    def match_fault(self, method: str, path: str) -> Fault | None:
        for fault in self.faults:
            if fault.method == method and fault.path in path and fault.times > 0:
                fault.skip -= 1
                if fault.skip < 0:
                    fault.times -= 1
                    fault.then()
                    return fault
        return None

    def act(self, method: str, url: str, body: Any) -> tuple[int, Any]:
        path = urlsplit(url).path
        name = path.removeprefix(JOBS + "/")
        if method == "POST":
            name = body["metadata"]["name"]
            if name in self.jobs:
                return 409, {"message": "already exists"}
            body["metadata"]["uid"] = f"uid-{name}"
            self.jobs[name] = body
            self.created.append(name)
            return 201, body
        if name in self.jobs:
            return 200, self.jobs.pop(name) if method == "DELETE" else self.jobs[name]
        if path.endswith("/log"):
            return 200, LOG
        if path in (JOBS, PODS):
            return 200, self.page(path, int(parse_qs(urlsplit(url).query).get("continue", "0")[0]))
        return (200, BASE_JOB) if name == "base" else (404, {"message": "not found"})

    def page(self, path: str, start: int) -> dict[str, Any]:
        items = [{**job, "status": self.status_of(name)} if path == JOBS else self.pod_of(name)
                 for name, job in self.jobs.items() if "ztune/study" in job["metadata"]["labels"]]
        end = start + self.page_size
        return {"items": items[start:end],
                "metadata": {"continue": str(end) if end < len(items) else ""}}

    def has_ended(self, job: str) -> bool:
        return not self.running or job in self.ended

    def status_of(self, job: str) -> dict[str, Any]:
        return {"conditions": [{"type": "Complete", "status": str(self.has_ended(job))}]}

    def pod_of(self, job: str) -> dict[str, Any]:
        return {"metadata": {"name": f"{job}-pod", "labels": {"job-name": job}},
                "spec": {"nodeName": "gpu-1", "containers": [{"name": "main"}]},
                "status": {"phase": "Succeeded" if self.has_ended(job) else "Running"}}


class Handler(BaseHTTPRequestHandler):
    server: FakeKubernetes

    def answer(self) -> None:
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        with server.lock:
            fault = server.match_fault(self.command, self.path)
            if fault and fault.status > 0:
                status = fault.status
                reply = fault.message.encode() if status == 200 else {"message": fault.message}
            elif server.accepts(token):
                status, reply = server.act(self.command, self.path, body)
            else:
                status, reply = 401, {"message": f"Unauthorized: {token}"}
            data: Any = json.dumps(reply).encode() if isinstance(reply, dict) else reply
            server.requests.append(
                Request(time.monotonic(), self.command, self.path, dict(self.headers), status))
        if fault and fault.status == HANG:
            server.closing.wait()
            return
        self.send_response(status)
        if not isinstance(data, bytes):
            self.stream(data, cut_short=fault is not None)
            return
        headers = {"Content-Length": str(len(data)), **(fault.headers if fault else {})}
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data[:len(data) // 2] if fault and fault.status == CUT_SHORT else data)

    def stream(self, pieces: Iterator[bytes], cut_short: bool) -> None:
        if cut_short:
            self.send_header("Content-Length", str(1 << 30))
        self.end_headers()
        for piece in pieces:
            self.wfile.write(piece[:-2] if cut_short else piece)
            if cut_short:
                return

    do_GET = do_POST = do_DELETE = answer

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are not logged."""
