"""The test cluster's REST API, as its admin."""

import json
import ssl
from collections.abc import Iterator
from contextlib import closing
from http.client import HTTPSConnection
from pathlib import Path
from typing import Any

Json = dict[str, Any]

COLLECTIONS = {
    "PyTorchJob": ("/apis/kubeflow.org/v1", "pytorchjobs"),
    "Job": ("/apis/batch/v1", "jobs"),
    "Pod": ("/api/v1", "pods"),
    "Service": ("/api/v1", "services"),
    "ConfigMap": ("/api/v1", "configmaps"),
    "Secret": ("/api/v1", "secrets"),
    "ResourceQuota": ("/api/v1", "resourcequotas"),
}


class ApiError(Exception):
    def __init__(self, code: int, message: str) -> None:
        super().__init__(f"{code}: {message}")
        self.code = code


def collection(kind: str, namespace: str | None = None) -> str:
    group, plural = COLLECTIONS[kind]
    return f"{group}/namespaces/{namespace}/{plural}" if namespace else f"{group}/{plural}"


def address(item: Json) -> str:
    metadata = item["metadata"]
    return f"{collection(item['kind'], metadata['namespace'])}/{metadata['name']}"


class Api:
    def __init__(self, port: int, pki: Path) -> None:
        self._port = port
        self._tls = ssl.create_default_context(cafile=pki / "ca.crt")
        self._tls.load_cert_chain(pki / "admin.crt", pki / "admin.key")

    def _connect(self) -> "closing[HTTPSConnection]":
        return closing(HTTPSConnection("127.0.0.1", self._port, context=self._tls, timeout=120))

    def text(self, method: str, path: str, body: Json | None = None) -> str:
        media = "application/merge-patch+json" if method == "PATCH" else "application/json"
        with self._connect() as connection:
            connection.request(
                method, path, None if body is None else json.dumps(body), {"Content-Type": media})
            response = connection.getresponse()
            text = response.read().decode()
        if response.status >= 400:
            raise ApiError(response.status, f"{method} {path}: {text}")
        return text

    def call(self, method: str, path: str, body: Json | None = None) -> Json:
        reply: Json = json.loads(self.text(method, path, body))
        return reply

    def items(self, kind: str, namespace: str | None = None) -> list[Json]:
        listed = self.call("GET", collection(kind, namespace))["items"]
        return [{**item, "kind": kind} for item in listed]

    def create(self, item: Json) -> Json:
        path = collection(item["kind"], item["metadata"]["namespace"])
        return self.call("POST", f"{path}?fieldValidation=Strict", item)

    def delete(self, item: Json) -> None:
        """Deletes that very object, never a successor of the same name."""
        options = {"propagationPolicy": "Background",
                   "preconditions": {"uid": item["metadata"]["uid"]}}
        try:
            self.call("DELETE", address(item), options)
        except ApiError as error:
            if error.code not in (404, 409):
                raise

    def watch(self, kind: str) -> Iterator[bytes]:
        """Yields a line for each object and then for each change, for a minute."""
        with self._connect() as connection:
            connection.request("GET", f"{collection(kind)}?watch=true&timeoutSeconds=60")
            yield from connection.getresponse()
