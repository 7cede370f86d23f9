"""Admin access to one test's namespace and its restricted account."""

import json
import time
from collections.abc import Callable
from pathlib import Path

import yaml

from operators.api import COLLECTIONS, Api, Json, address, collection
from testbed import Server
from ztune_cli import wait_for

ACCOUNT = "ztune"
TRAINER = Path(__file__).with_name("trainer.sh")
PATIENCE_SECONDS = 300
OURS = "app.kubernetes.io/managed-by=ztune"
# Each kind comes before the kinds that it owns.
JOB_KINDS = ("PyTorchJob", "TFJob", "MPIJob", "TrainJob", "JobSet", "Job")


def eventually(predicate: Callable[[], bool]) -> None:
    """Calls wait_for with an interval and a timeout that suit an API server on a busy machine."""
    def paced() -> bool:
        time.sleep(0.2)
        return predicate()
    wait_for(paced, PATIENCE_SECONDS)


class Namespace:
    def __init__(self, server: Server) -> None:
        self.server = server
        self.api = Api(server.port, server.state / "pki")
        self.name: str = self.api.create({
            "apiVersion": "v1", "kind": "Namespace",
            "metadata": {"generateName": "test-"}})["metadata"]["name"]
        self.user = f"system:serviceaccount:{self.name}:{ACCOUNT}"
        # Every pod of this test sees this folder as /shared.
        self.shared = server.state / self.name
        self.shared.mkdir(mode=0o700)
        self._audit_log = server.state / "log" / "audit.log"
        self._audit_offset = self._audit_log.stat().st_size
        self._requests: list[Json] = []
        self.token = self._add_account()
        self.kubeconfig = server.state / f"{self.name}.kubeconfig"
        self.kubeconfig.write_text(json.dumps(self.config("token", token=self.token)))

    def _add_account(self) -> str:
        """Returns the restricted account's token, once the account can run pods here."""
        account = self.create(
            {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": ACCOUNT}})
        self.create({
            "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "RoleBinding",
            "metadata": {"name": ACCOUNT}, "roleRef": {"kind": "ClusterRole", "name": ACCOUNT},
            "subjects": [{"kind": "ServiceAccount", "name": ACCOUNT, "namespace": self.name}]})
        review = {"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview",
                  "metadata": {}, "spec": {"user": self.user, "resourceAttributes": {
                      "namespace": self.name, "verb": "list", "resource": "pods"}}}
        eventually(lambda: self.api.create(review)["status"]["allowed"]
                   and "default" in self.names("ServiceAccount")
                   and "kube-root-ca.crt" in self.names("ConfigMap"))
        issued = self.api.call(
            "POST", f"{address(account)}/token", {"spec": {"expirationSeconds": 24 * 3600}})
        return str(issued["status"]["token"])

    def config(self, name: str, **user: object) -> Json:
        """Returns the kubeconfig `name`, set to this namespace and with these keys for its user."""
        config: Json = yaml.safe_load((self.server.state / f"{name}.kubeconfig").read_text())
        config["contexts"][0]["context"]["namespace"] = self.name
        if plugin := config["users"][0]["user"].get("exec"):
            plugin["args"] = [self.name]
        config["users"][0]["user"].update(user)
        return config

    def kubectl(self, *words: str, given: str | None = None) -> str:
        return self.server.kubectl("-n", self.name, *words, given=given)

    def template(self, script: str, **container: object) -> Json:
        """Returns a pod template whose `python` prints its arguments and runs `script` in sh."""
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
        metadata = {"namespace": self.name} | manifest["metadata"]
        return self.api.create({**manifest, "metadata": metadata})

    def read(self, item: Json) -> Json:
        return self.api.call("GET", address(item))

    def items(self, kind: str) -> list[Json]:
        return self.api.items(kind, self.name)

    def names(self, kind: str) -> list[str]:
        return sorted(item["metadata"]["name"] for item in self.items(kind))

    def log(self, pod: str, container: str = "") -> str:
        pods = collection("Pod", self.name)
        return self.api.text("GET", f"{pods}/{pod}/log?container={container}")

    def evict(self, pod: str) -> None:
        self.api.call("POST", f"{collection('Pod', self.name)}/{pod}/eviction", {
            "apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}})

    def conditions(self, job: Json) -> list[str]:
        """Returns the job's conditions in order, such as ["Created=True", "Running=False"]."""
        listed = self.read(job).get("status", {}).get("conditions", [])
        return [f"{each['type']}={each['status']}" for each in listed]

    def await_condition(self, job: Json, condition: str) -> None:
        eventually(lambda: f"{condition}=True" in self.conditions(job))

    def requests(self) -> list[Json]:
        """Returns the restricted account's audit events. A watch also has one at its start."""
        with self._audit_log.open("rb") as log:
            log.seek(self._audit_offset)
            whole_lines = [line for line in log if line.endswith(b"\n")]
        self._audit_offset += sum(map(len, whole_lines))
        events = [json.loads(line) for line in whole_lines if self.user.encode() in line]
        self._requests += [event for event in events if event["user"]["username"] == self.user]
        return list(self._requests)

    def submitted(self) -> list[Json]:
        """Returns the jobs that the restricted account has created, as they were sent."""
        resources = [COLLECTIONS[kind][1] for kind in JOB_KINDS]
        return [event["requestObject"] for event in self.requests()
                if event["verb"] == "create" and event["responseStatus"]["code"] == 201
                and event["objectRef"]["resource"] in resources
                and "dryRun" not in event["requestURI"]]

    def leftovers(self) -> list[str]:
        """Returns the jobs, pods and ConfigMaps that have ztune's label."""
        return sorted(f"{kind}/{item['metadata']['name']}"
                      for kind in (*JOB_KINDS, "Pod", "ConfigMap")
                      for item in self.api.items(kind, self.name, labels=OURS))

    def empty(self) -> None:
        """Deletes whatever still runs. Deleting the namespace would take a hundred requests."""
        for kind in (*JOB_KINDS, "Pod"):
            for item in self.items(kind):
                self.api.delete(item)
