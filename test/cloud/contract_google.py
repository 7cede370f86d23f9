"""The contracts of Vertex AI custom jobs and Cloud Logging, from their discovery documents."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Any
from urllib.parse import parse_qs

from cloud_traffic import Exchange
from contract_packages import GOOGLE
from contract_shapes import (DATE_TIME, Shape, body_faults, integer, media_faults, path_pattern,
                             query_faults)

FORMATS = {
    "int64": re.compile(r"^-?\d{1,19}\Z"),
    "google-datetime": DATE_TIME,
    "google-duration": re.compile(r"^-?\d+(\.\d{1,9})?s\Z"),
}
LABEL = Shape("string", high=64, pattern=re.compile(r"^([a-z0-9_-]|[^\x00-\x7f])*\Z"))
# Limits that the documents give only in prose.
PROSE: dict[tuple[str, str], dict[str, Any]] = {
    ("CustomJob", "displayName"): {"low": 1, "high": 128},
    ("CustomJob", "labels"): {"key": replace(LABEL, low=1), "item": LABEL},
    ("CustomJobSpec", "workerPoolSpecs"): {"low": 1},
    ("ContainerSpec", "env"): {"high": 100},
    ("PythonPackageSpec", "env"): {"high": 100},
    ("PythonPackageSpec", "packageUris"): {"high": 100},
    ("EnvVar", "name"): {"pattern": re.compile(r"^[A-Za-z_][A-Za-z0-9_]*\Z")},
    ("ListLogEntriesRequest", "filter"): {"high": 20000},
    ("ListLogEntriesRequest", "orderBy"): {"enum": ("timestamp asc", "timestamp desc")},
    ("ListLogEntriesRequest", "pageSize"): {"low": 0},
}
# The documents have no errors. These are the codes of google.rpc, by their HTTP status.
CODES = {
    400: ("INVALID_ARGUMENT", "FAILED_PRECONDITION", "OUT_OF_RANGE"), 401: ("UNAUTHENTICATED",),
    403: ("PERMISSION_DENIED",), 404: ("NOT_FOUND",), 409: ("ALREADY_EXISTS", "ABORTED"),
    429: ("RESOURCE_EXHAUSTED",), 499: ("CANCELLED",), 500: ("INTERNAL", "UNKNOWN", "DATA_LOSS"),
    501: ("UNIMPLEMENTED",), 503: ("UNAVAILABLE",), 504: ("DEADLINE_EXCEEDED",),
}


@dataclass
class Route:
    method: str
    path: re.Pattern[str]
    query: Shape
    request: Shape | None
    reply: Shape
    masked_reply: Shape


class Schemas:
    """A document's schemas. If `whole` is set, members described as "Required." must be present."""

    def __init__(self, document: Any, whole: bool) -> None:
        self.schemas, self.whole = document["schemas"], whole
        self.made: dict[str, Shape] = {}

    def shape(self, schema: Any) -> Shape:
        if "$ref" in schema:
            return self._named(schema["$ref"])
        kind = schema["type"]
        if kind == "array":
            return Shape("array", item=self.shape(schema["items"]))
        if kind == "object":
            return Shape("map", item=self.shape(schema["additionalProperties"]))
        if kind == "integer":
            return integer(32)
        return Shape(kind, enum=schema.get("enum", ()), pattern=FORMATS.get(schema.get("format")))

    def _named(self, name: str) -> Shape:
        if name not in self.made:
            shape = self.made[name] = Shape("object")
            for member, schema in self.schemas[name]["properties"].items():
                shape.members[member] = self.shape(schema)
                if limits := PROSE.get((name.removeprefix("GoogleCloudAiplatformV1"), member)):
                    shape.members[member] = replace(shape.members[member], **limits)
                if schema.get("readOnly"):
                    shape.read_only.add(member)
                elif self.whole and schema.get("description", "").startswith("Required."):
                    shape.required.add(member)
        return self.made[name]


def _routes_of(document: Any, methods: list[Any]) -> Iterator[Route]:
    whole, masked = Schemas(document, whole=True), Schemas(document, whole=False)
    for method in methods:
        parameters = {**document["parameters"], **method["parameters"]}
        query = {name: whole.shape(one) for name, one in parameters.items()
                 if one["location"] == "query"}
        yield Route(method["httpMethod"], re.compile(path_pattern("/" + method["flatPath"])),
                    Shape("object", members=query),
                    whole.shape(method["request"]) if "request" in method else None,
                    whole.shape(method["response"]), masked.shape(method["response"]))


@cache
def _routes() -> list[Route]:
    vertex, logging = (json.loads((GOOGLE / name).read_bytes())
                       for name in ("aiplatform.v1.json", "logging.v2.json"))
    jobs = vertex["resources"]["projects"]["resources"]["locations"]["resources"]["customJobs"]
    return [*_routes_of(vertex, list(jobs["methods"].values())),
            *_routes_of(logging, [logging["resources"]["entries"]["methods"]["list"]])]


@cache
def _error(status: int) -> Shape:
    error = Shape("object", required={"code", "message", "status"}, members={
        "code": Shape("integer", low=status, high=status), "message": Shape("string"),
        "status": Shape("string", enum=CODES[status]),
        "details": Shape("array", item=Shape("map", item=Shape("any")))})
    return Shape("object", members={"error": error}, required={"error"})


def faults(one: Exchange) -> Iterator[str]:
    path, _, query = one.target.partition("?")
    route = next((r for r in _routes() if r.method == one.method and r.path.fullmatch(path)), None)
    if not route:
        yield "unknown route"
        return
    yield from query_faults(route.query, query)
    yield from body_faults(route.request, one.body, "request")
    if one.body and route.request:
        yield from media_faults(one.headers, "application/json", "request")
    if one.status == 200:
        masked = parse_qs(query).keys() & {"readMask", "fields"}
        yield from body_faults(route.masked_reply if masked else route.reply, one.reply, "reply")
    elif one.status in CODES:
        yield from body_faults(_error(one.status), one.reply, "reply")
    else:
        yield f"reply: unknown status {one.status}"
