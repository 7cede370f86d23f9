"""The contracts of SageMaker and CloudWatch Logs, taken from botocore's models."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

from cloud_traffic import Exchange
from contract_packages import MODULES
from contract_shapes import Shape, body_faults, integer, media_faults

MODELS = {"SageMaker": "sagemaker/2017-07-24", "Logs_20140328": "logs/2014-03-28"}
SIMPLE = {
    "string": Shape("string"), "blob": Shape("string"), "boolean": Shape("boolean"),
    "integer": integer(32), "long": integer(64), "float": Shape("number"),
    "double": Shape("number"), "timestamp": Shape("number"),
}
# Java's character classes, which the models use only between brackets.
CLASSES = {r"\p{L}": r"\w", r"\p{N}": r"\d", r"\p{Z}": r" \xa0", r"\p{Alnum}": "a-zA-Z0-9"}
# Members that the model's prose says are refused in a request.
READ_ONLY = {"ResourceConfig": {"SelectedInstanceType", "SelectedInstanceCount"}}
# Errors that any operation can give, and no model lists.
CLIENT_ERRORS = ("ValidationException", "ThrottlingException", "AccessDeniedException",
                 "ExpiredTokenException", "UnrecognizedClientException",
                 "InvalidSignatureException", "IncompleteSignatureException",
                 "MissingAuthenticationTokenException")
SERVER_ERRORS = ("InternalFailure", "ServiceUnavailable")


@dataclass
class Operation:
    request: Shape
    reply: Shape
    errors: dict[int, Shape]  # by the first digit of the status


class Model:
    def __init__(self, folder: str) -> None:
        model = json.loads((MODULES / "botocore/data" / folder / "service-2.json").read_bytes())
        self.operations, self.shapes = model["operations"], model["shapes"]
        self.signing_name: str = model["metadata"].get(
            "signingName", model["metadata"]["endpointPrefix"])
        self.made: dict[str, Shape] = {}

    def shape(self, reference: dict[str, str] | None) -> Shape:
        if not reference:
            return Shape("object")
        if (name := reference["shape"]) in self.made:
            return self.made[name]
        model = self.shapes[name]
        kind = model["type"]
        shape = self.made[name] = replace(SIMPLE[kind]) if kind in SIMPLE else Shape("object")
        shape.low, shape.high = model.get("min", shape.low), model.get("max", shape.high)
        shape.enum = model.get("enum", ())
        if "pattern" in model:
            pattern = re.sub(r"\\p\{\w+\}", lambda found: CLASSES[found[0]], model["pattern"])
            shape.pattern = re.compile(rf"^(?:{pattern})\Z")
        if kind == "list":
            shape.kind, shape.item = "array", self.shape(model["member"])
        elif kind == "map":
            shape.kind = "map"
            shape.key, shape.item = self.shape(model["key"]), self.shape(model["value"])
        elif kind == "structure":
            shape.members = {key: self.shape(one) for key, one in model["members"].items()}
            shape.required = set(model.get("required", ()))
            shape.read_only = READ_ONLY.get(name, set())
        return shape


@cache
def _model(prefix: str) -> Model:
    return Model(MODELS[prefix])


def signing_name(target: str) -> str | None:
    """Returns the service that a request with this X-Amz-Target must be signed for."""
    prefix = target.partition(".")[0]
    return _model(prefix).signing_name if prefix in MODELS else None


def _error(*names: str) -> Shape:
    kind = Shape("string", pattern=re.compile(rf"(^|#)({'|'.join(names)})\Z"))
    return Shape("object", required={"__type"},
                 members={"__type": kind, "message": Shape("string"), "Message": Shape("string")})


@cache
def _operation(target: str) -> Operation | None:
    prefix, _, name = target.partition(".")
    if prefix not in MODELS or name not in (model := _model(prefix)).operations:
        return None
    operation = model.operations[name]
    errors = [error["shape"] for error in operation.get("errors", ())]
    ours = [error for error in errors if not model.shapes[error].get("fault")]
    theirs = [error for error in errors if error not in ours]
    return Operation(model.shape(operation.get("input")), model.shape(operation.get("output")),
                     {4: _error(*ours, *CLIENT_ERRORS), 5: _error(*theirs, *SERVER_ERRORS)})


def faults(one: Exchange) -> Iterator[str]:
    operation = _operation(one.headers.get("x-amz-target", ""))
    if not operation or (one.method, one.target) != ("POST", "/"):
        yield "unknown route"
        return
    yield from media_faults(one.headers, "application/x-amz-json-1.1", "request")
    yield from body_faults(operation.request, one.body, "request")
    if reply := operation.reply if one.status == 200 else operation.errors.get(one.status // 100):
        yield from body_faults(reply, one.reply, "reply")
    else:
        yield f"reply: unknown status {one.status}"
