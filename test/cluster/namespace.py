"""The namespace that the restricted account may use, as its admin sees it during one test."""

import json
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from operators.api import COLLECTIONS, Api, Json, address, collection
from testbed import Server
from ztune_cli import wait_for

NAME = "ztune"
TRAINER = Path(__file__).with_name("trainer.sh")
PATIENCE_SECONDS = 120
OURS = "app.kubernetes.io/managed-by=ztune"
# Each before what it owns.
JOB_KINDS = ("PyTorchJob", "TFJob", "MPIJob", "TrainJob", "JobSet", "Job")


def eventually(predicate: Callable[[], bool]) -> None:
    """wait_for, at a pace and with a patience that suit an API server on a busy machine."""
    def paced() -> bool:
        time.sleep(0.1)
        return predicate()
    wait_for(paced, PATIENCE_SECONDS)


class Namespace:
    def __init__(self, server: Server) -> None:
        self.api = Api(server.port, server.state / "pki")
        # Every pod of this test sees this folder as /shared.
        self.shared = Path(tempfile.mkdtemp(prefix="test-", dir=server.state))
        self._audit_log = server.state / "log" / "audit.log"
        self._audit_start = self._audit_log.stat().st_size

    def template(self, script: str, **container: object) -> Json:
        """A pod template whose `python` prints its arguments and then runs `script` in sh."""
        config = self.create({
            "apiVersion": "v1", "kind": "ConfigMap", "metadata": {"generateName": "trainer-"},
            "data": {"python": f"{TRAINER.read_text()}\n{script}\n"}})
        main: Json = {
            "name": "pytorch", "image": "busybox:1.35", "command": ["python", "train.py"],
            "volumeMounts": [{"name": "trainer", "mountPath": "/usr/bin"},
                             {"name": "shared", "mountPath": "/shared"}],
            **container}
        return {"spec": {
            "terminationGracePeriodSeconds": 1,
            "containers": [main],
            "volumes": [
                {"name": "trainer",
                 "configMap": {"name": config["metadata"]["name"], "defaultMode": 0o755}},
                {"name": "shared", "hostPath": {"path": str(self.shared)}}]}}

    def release(self) -> None:
        """Lets every pod, present or future, pass the trainer's `hold`."""
        (self.shared / "released").touch()

    def await_holding(self, pods: int = 1) -> None:
        """Waits until that many pods are in `hold`, and the API shows them running."""
        eventually(lambda: pods <= len([
            pod for pod in self.items("Pod") if pod["status"]["phase"] == "Running"
            and (self.shared / f"holding.{pod['metadata']['name']}").exists()]))

    def create(self, manifest: Json) -> Json:
        return self.api.create({**manifest, "metadata": {"namespace": NAME} | manifest["metadata"]})

    def read(self, item: Json) -> Json:
        return self.api.call("GET", address(item))

    def items(self, kind: str) -> list[Json]:
        return self.api.items(kind, NAME)

    def names(self, kind: str) -> list[str]:
        return sorted(item["metadata"]["name"] for item in self.items(kind))

    def log(self, pod: str, container: str = "") -> str:
        return self.api.text("GET", f"{collection('Pod', NAME)}/{pod}/log?container={container}")

    def evict(self, pod: str) -> None:
        self.api.call("POST", f"{collection('Pod', NAME)}/{pod}/eviction", {
            "apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}})

    def conditions(self, job: Json) -> list[str]:
        """Such as ["Created=True", "Running=False"], in the job's order."""
        listed = self.read(job).get("status", {}).get("conditions", [])
        return [f"{each['type']}={each['status']}" for each in listed]

    def await_condition(self, job: Json, condition: str) -> None:
        eventually(lambda: f"{condition}=True" in self.conditions(job))

    def requests(self) -> list[Json]:
        """The audit events of the restricted account. A watch has one at its start, too."""
        with self._audit_log.open("rb") as log:
            log.seek(self._audit_start)
            return [json.loads(line) for line in log if line.endswith(b"\n")]

    def submitted(self) -> list[Json]:
        """The jobs that the restricted account has created, as it sent them."""
        resources = [COLLECTIONS[kind][1] for kind in JOB_KINDS]
        return [event["requestObject"] for event in self.requests()
                if event["verb"] == "create" and event["responseStatus"]["code"] == 201
                and event["objectRef"]["resource"] in resources
                and "dryRun" not in event["requestURI"]]

    def leftovers(self) -> list[str]:
        """The jobs, pods and ConfigMaps that carry ztune's label."""
        return sorted(f"{kind}/{item['metadata']['name']}"
                      for kind in (*JOB_KINDS, "Pod", "ConfigMap")
                      for item in self.api.items(kind, NAME, labels=OURS))

    def empty(self) -> None:
        def sweep() -> bool:
            kinds = (*JOB_KINDS, "TrainingRuntime", "LocalQueue", "Pod", "Service",
                     "ResourceQuota")
            found = [item for kind in kinds for item in self.items(kind)]
            found += self.api.items("ConfigMap", NAME, labels=OURS)
            found += self.api.items("ClusterTrainingRuntime")
            for item in found:
                if "deletionTimestamp" not in item["metadata"]:
                    self.api.delete(item)
            return not found
        eventually(sweep)
