"""An API server for the faults that a real one cannot be made to show. Its Jobs end at once."""

import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import urlsplit

JOBS = "/apis/batch/v1/namespaces/default/jobs"
PODS = "/api/v1/namespaces/default/pods"
LOG = b"value: 1\nvalue: 3\n"

BASE_JOB = {
    "metadata": {"name": "base"},
    "spec": {"template": {"spec": {"containers": [{"name": "main", "command": ["train"]}]}}},
}


@dataclass
class Fault:
    """Strikes requests with this method and this in their path, after sparing `skip` of them.

    With status 0, the request is carried out and its answer is cut short.
    """

    method: str
    path: str
    status: int
    message: str = ""
    times: int = 1
    skip: int = 0


class FakeKubernetes(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.faults: list[Fault] = []
        self.jobs: dict[str, Any] = {}
        self.created: list[str] = []
        self.lock = threading.Lock()

    def kubeconfig(self) -> dict[str, Any]:
        server = f"http://127.0.0.1:{self.server_port}"
        return {"current-context": "c", "contexts": [{"name": "c", "context": {"cluster": "c"}}],
                "clusters": [{"name": "c", "cluster": {"server": server}}]}

    def strike(self, method: str, path: str) -> Fault | None:
        for fault in self.faults:
            if fault.method == method and fault.path in path and fault.times > 0:
                fault.skip -= 1
                if fault.skip < 0:
                    fault.times -= 1
                    return fault
        return None

    def act(self, method: str, path: str, body: Any) -> tuple[int, Any]:
        name = path.removeprefix(JOBS + "/")
        if method == "POST":
            name = body["metadata"]["name"]
            if name in self.jobs:
                return 409, {"message": "already exists"}
            body["metadata"]["uid"] = f"uid-{name}"
            body["status"] = {"conditions": [{"type": "Complete", "status": "True"}]}
            self.jobs[name] = body
            self.created.append(name)
            return 201, body
        if name in self.jobs:
            return 200, self.jobs.pop(name) if method == "DELETE" else self.jobs[name]
        if path.endswith("/log"):
            return 200, LOG
        known = {f"{JOBS}/base": BASE_JOB, JOBS: {"items": list(self.jobs.values())},
                 PODS: {"items": [pod_of(name) for name in self.jobs]}}
        return (200, known[path]) if path in known else (404, {"message": "not found"})


def pod_of(job: str) -> dict[str, Any]:
    return {"metadata": {"name": f"{job}-pod", "labels": {"job-name": job}},
            "spec": {"containers": [{"name": "main"}]}, "status": {"phase": "Succeeded"}}


class Handler(BaseHTTPRequestHandler):
    server: FakeKubernetes

    def answer(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        with self.server.lock:
            fault = self.server.strike(self.command, self.path)
            if fault and fault.status:
                status = fault.status
                reply = fault.message.encode() if status == 200 else {"message": fault.message}
            else:
                status, reply = self.server.act(self.command, urlsplit(self.path).path, body)
            data = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data[:len(data) // 2] if fault and not fault.status else data)

    do_GET = do_POST = do_DELETE = answer

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are not logged."""
