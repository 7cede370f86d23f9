"""An admin client for the test cluster's REST API."""

import json
import select
import ssl
import threading
from collections.abc import Iterator
from contextlib import closing
from http.client import HTTPException, HTTPSConnection
from pathlib import Path
from typing import Any
from urllib.parse import quote

Json = dict[str, Any]

COLLECTIONS = {
    "PyTorchJob": ("/apis/kubeflow.org/v1", "pytorchjobs"),
    "TFJob": ("/apis/kubeflow.org/v1", "tfjobs"),
    "MPIJob": ("/apis/kubeflow.org/v2beta1", "mpijobs"),
    "TrainJob": ("/apis/trainer.kubeflow.org/v1alpha1", "trainjobs"),
    "TrainingRuntime": ("/apis/trainer.kubeflow.org/v1alpha1", "trainingruntimes"),
    "ClusterTrainingRuntime": ("/apis/trainer.kubeflow.org/v1alpha1", "clustertrainingruntimes"),
    "JobSet": ("/apis/jobset.x-k8s.io/v1alpha2", "jobsets"),
    "Job": ("/apis/batch/v1", "jobs"),
    "Workload": ("/apis/kueue.x-k8s.io/v1beta2", "workloads"),
    "LocalQueue": ("/apis/kueue.x-k8s.io/v1beta2", "localqueues"),
    "Event": ("/api/v1", "events"),
    "Pod": ("/api/v1", "pods"),
    "Service": ("/api/v1", "services"),
    "ConfigMap": ("/api/v1", "configmaps"),
    "Secret": ("/api/v1", "secrets"),
    "ResourceQuota": ("/api/v1", "resourcequotas"),
    "Namespace": ("/api/v1", "namespaces"),
    "ServiceAccount": ("/api/v1", "serviceaccounts"),
    "RoleBinding": ("/apis/rbac.authorization.k8s.io/v1", "rolebindings"),
    "SubjectAccessReview": ("/apis/authorization.k8s.io/v1", "subjectaccessreviews"),
}


class ApiError(Exception):
    def __init__(self, code: int, request: str, body: str) -> None:
        super().__init__(f"{code}: {request}: {body}")
        self.code = code
        self.explanation = str(json.loads(body)["message"]) if body.startswith("{") else body


FAULTS = (ApiError, HTTPException, OSError)


def collection(kind: str, namespace: str | None = None, version: str = "") -> str:
    """Returns a kind's API path. `version` is an apiVersion, and only MPIJob has two."""
    group, plural = COLLECTIONS[kind]
    group = f"/apis/{version}" if "/" in version else group
    return f"{group}/namespaces/{namespace}/{plural}" if namespace else f"{group}/{plural}"


def home(item: Json) -> str:
    return collection(item["kind"], item["metadata"].get("namespace"), item.get("apiVersion", ""))


def address(item: Json) -> str:
    return f"{home(item)}/{item['metadata']['name']}"


def child_metadata(owner: Json, name: str) -> Json:
    metadata = owner["metadata"]
    return {"name": name, "namespace": metadata["namespace"], "ownerReferences": [{
        "apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": metadata["name"],
        "uid": metadata["uid"], "controller": True, "blockOwnerDeletion": True}]}


def owned_by(owner: Json, items: list[Json]) -> dict[str, Json]:
    """Returns the objects that have this owner, keyed by name."""
    return {item["metadata"]["name"]: item for item in items
            if any(each["uid"] == owner["metadata"]["uid"]
                   for each in item["metadata"].get("ownerReferences", []))}


class Api:
    def __init__(self, port: int, pki: Path) -> None:
        self._port = port
        self._tls = ssl.create_default_context(cafile=pki / "ca.crt")
        self._tls.load_cert_chain(pki / "admin.crt", pki / "admin.key")
        self._thread = threading.local()

    def _connect(self) -> HTTPSConnection:
        return HTTPSConnection("127.0.0.1", self._port, context=self._tls, timeout=120)

    def _kept_connection(self) -> HTTPSConnection:
        """Each thread reuses one connection, because a TLS handshake costs more than a request."""
        if not hasattr(self._thread, "connection"):
            self._thread.connection = self._connect()
        connection: HTTPSConnection = self._thread.connection
        # An idle socket is readable only if the server has closed it. The next request reopens it.
        if connection.sock and select.select([connection.sock], [], [], 0)[0]:
            connection.close()
        return connection

    def text(self, method: str, path: str, body: Json | None = None) -> str:
        media = "application/merge-patch+json" if method == "PATCH" else "application/json"
        connection = self._kept_connection()
        try:
            connection.request(method, path, None if body is None else json.dumps(body).encode(),
                               {"Content-Type": media})
            response = connection.getresponse()
            text = response.read().decode()
        except BaseException:
            connection.close()
            raise
        if response.status >= 400:
            raise ApiError(response.status, f"{method} {path}", text)
        return text

    def call(self, method: str, path: str, body: Json | None = None) -> Json:
        reply: Json = json.loads(self.text(method, path, body))
        return reply

    def items(self, kind: str, namespace: str | None = None, *, labels: str = "",
              version: str = "") -> list[Json]:
        path = f"{collection(kind, namespace, version)}?labelSelector={quote(labels)}"
        listed = self.call("GET", path)["items"]
        served_as = collection(kind, None, version).split("/", 2)[2].rpartition("/")[0]
        return [{**item, "apiVersion": served_as, "kind": kind} for item in listed]

    def create(self, item: Json) -> Json:
        return self.call("POST", f"{home(item)}?fieldValidation=Strict", item)

    def suspend(self, job: Json, value: bool) -> None:
        """Suspends or resumes a job of any kind."""
        change: Json = {"suspend": value}
        if job.get("apiVersion", "").startswith("kubeflow.org/"):
            change = {"runPolicy": change}
        self.call("PATCH", address(job), {"spec": change})

    def delete(self, item: Json) -> None:
        """Deletes exactly this object, and never a later one with the same name."""
        options = {"propagationPolicy": "Background",
                   "preconditions": {"uid": item["metadata"]["uid"]}}
        try:
            self.call("DELETE", address(item), options)
        except ApiError as error:
            if error.code not in (404, 409):
                raise

    def watch(self, kind: str, labels: str) -> Iterator[Json]:
        """Yields each object, and then each object that changes, for a minute."""
        with closing(self._connect()) as connection:
            path = f"{collection(kind)}?watch=true&timeoutSeconds=60&labelSelector={quote(labels)}"
            connection.request("GET", path)
            response = connection.getresponse()
            if response.status >= 400:
                raise ApiError(response.status, f"GET {path}", response.read().decode())
            for line in response:
                if (event := json.loads(line))["type"] != "ERROR":
                    yield event["object"]
