"""Admin access to the test cluster, on which ztune runs under the restricted account."""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from figures import Json, Run, ztune_run

sys.path += [str(Path(__file__).resolve().parents[1] / name) for name in ("cluster", "support")]
import testbed  # noqa: E402

PROGRAMS = Path(os.environ.get("ZTUNE_K8S_PREFIX", "/opt/ztune-testbed/k8s")) / "bin"
ACCOUNT = "system:serviceaccount:ztune:ztune"
JOBS = "/apis/batch/v1/namespaces/ztune/jobs"
PODS = "/api/v1/namespaces/ztune/pods"


@dataclass(frozen=True)
class Event:
    seen: float
    deleted: bool
    item: Json

    @property
    def name(self) -> str:
        return str(self.item["metadata"]["name"])


def seconds_of(timestamp: str) -> float:
    return datetime.fromisoformat(timestamp.replace("Z", "+00:00")).timestamp()


def happens(condition: Callable[[], bool], patience: float) -> bool:
    end = time.monotonic() + patience
    while not (held := condition()) and time.monotonic() < end:
        time.sleep(0.5)
    return held


def make_job(script: str, gpus: int = 0, name: str = "base") -> Json:
    container = {"name": "main", "image": "busybox:1.35", "command": ["sh", "-c", script],
                 "env": [{"name": "X", "value": "1"}],
                 "resources": {"limits": {"nvidia.com/gpu": gpus} if gpus else {}}}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name},
            "spec": {"backoffLimit": 0, "template": {"spec": {
                "restartPolicy": "Never", "terminationGracePeriodSeconds": 1,
                "containers": [container]}}}}


class Cluster:
    def __init__(self, state: Path) -> None:
        self._audit_logs = state / "log"
        self._kubectl = [str(PROGRAMS / "kubectl"), f"--kubeconfig={state}/admin.kubeconfig",
                         f"--cache-dir={state}/cache", "--namespace=ztune"]
        # This is the environment of a user of the restricted account.
        self.environment = {"KUBECONFIG": f"{state}/token.kubeconfig",
                            "KUBECACHEDIR": f"{state}/cache",
                            "PATH": f"{PROGRAMS}:{os.environ['PATH']}"}

    def kubectl(self, *words: str) -> str:
        return subprocess.check_output([*self._kubectl, *words], text=True)

    def names(self, kinds: str) -> list[str]:
        return self.kubectl("get", kinds, "--output=name").split()

    def limit_gpus(self, gpus: int) -> None:
        self.kubectl("create", "quota", "gpus", f"--hard=requests.nvidia.com/gpu={gpus}")
        self.kubectl("wait", "quota/gpus", "--for=jsonpath={.status.used}")

    def empty(self) -> None:
        self.kubectl("delete", "jobs,quota", "--all", "--wait=false")
        if not happens(lambda: not self.names("jobs,pods"), 300):
            sys.exit("the cluster's pods do not go away")

    @contextmanager
    def study(self, job: Json, **keys: Any) -> Iterator[Run]:
        with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
            print(json.dumps(job), file=file, flush=True)
            with ztune_run({"kubernetes": {"file": file.name}}, self.environment, **keys) as run:
                yield run

    @contextmanager
    def watch(self, collection: str) -> Iterator[list[Event]]:
        """Gives a list to which each later change is appended, with its time of arrival."""
        listing = json.loads(self.kubectl("get", "--raw", collection))
        events: list[Event] = []
        processes: list[subprocess.Popen[bytes]] = []
        ending, starting = threading.Event(), threading.Lock()

        def read(version: str) -> None:
            # A busy server closes watches, which then go on from their last change.
            while True:
                with starting:
                    if ending.is_set():
                        return
                    processes.append(subprocess.Popen(
                        [*self._kubectl, "get", "--raw",
                         f"{collection}?watch=1&resourceVersion={version}"],
                        stdout=subprocess.PIPE))
                with processes[-1] as process:
                    for line in process.stdout or ():
                        seen = time.monotonic()
                        if not line.endswith(b"\n"):
                            break
                        if (event := json.loads(line))["type"] == "ERROR":
                            return
                        events.append(Event(seen, event["type"] == "DELETED", event["object"]))
                        version = event["object"]["metadata"]["resourceVersion"]

        reader = threading.Thread(target=read, args=[listing["metadata"]["resourceVersion"]])
        reader.start()
        try:
            yield events
            if not reader.is_alive():
                sys.exit(f"the watch of {collection} broke off, so its figures would be wrong")
        finally:
            with starting:
                ending.set()
                for process in processes[-1:]:
                    process.terminate()
            reader.join()

    def requests(self) -> list[Json]:
        """Returns one audit record for each request that the restricted account made."""
        records = [json.loads(line) for log in self._audit_logs.glob("audit*.log")
                   for line in log.read_bytes().split(b"\n")[:-1]]
        return list({record["auditID"]: record for record in records
                     if record["user"].get("username") == ACCOUNT}.values())


@contextmanager
def running_cluster() -> Iterator[Cluster]:
    if skip_reason := testbed.skip_reason():
        sys.exit(skip_reason)
    # The path is short because it holds Unix sockets.
    folder = Path(tempfile.mkdtemp(prefix="ztune-k8s-", dir="/var/tmp"))
    try:
        yield Cluster(testbed.start(folder).state)
    finally:
        testbed.stop(folder)
