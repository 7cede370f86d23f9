"""A common representation of the types in all three providers' contracts, and a JSON check."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any
from urllib.parse import parse_qsl

DATE_TIME = re.compile(r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,9})?(Z|[+-]\d\d:\d\d)\Z")
TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,), "integer": (int,), "number": (int, float), "boolean": (bool,),
    "array": (list,), "map": (dict,), "object": (dict,)}


@dataclass(eq=False)
class Shape:
    kind: str  # one of TYPES, or "any"
    low: float | None = None  # of a number, or of the length of anything else
    high: float | None = None
    pattern: re.Pattern[str] | None = None  # a regex that may match anywhere
    enum: Collection[str] = ()
    key: "Shape | None" = None
    item: "Shape | None" = None
    members: dict[str, "Shape"] = field(default_factory=dict)
    required: set[str] = field(default_factory=set)
    read_only: set[str] = field(default_factory=set)
    nullable: bool = False  # whether null may stand for a member or item that is left out
    selector: str = ""  # the member that names one of the variants
    variants: dict[str, "Shape"] = field(default_factory=dict)


def integer(bits: int) -> Shape:
    return Shape("integer", low=-2 ** (bits - 1), high=2 ** (bits - 1) - 1)


def value_faults(shape: Shape, value: Any, at: str, request: bool) -> Iterator[str]:
    if shape.kind == "any":
        return
    if type(value) not in TYPES[shape.kind]:
        yield f"{at}: expected {shape.kind}, got {json.dumps(value):.60}"
        return
    if shape.low is not None or shape.high is not None:
        what, size = ("value", value) if isinstance(value, (int, float)) else ("length", len(value))
        if shape.low is not None and size < shape.low:
            yield f"{at}: {what} {size} is below {shape.low}"
        if shape.high is not None and size > shape.high:
            yield f"{at}: {what} {size} is above {shape.high}"
    if shape.enum and value not in shape.enum:
        yield f"{at}: {value!r:.60} is not one of {', '.join(shape.enum)}"
    if shape.pattern and not shape.pattern.search(value):
        yield f"{at}: {value!r:.60} does not match {shape.pattern.pattern}"
    if shape.kind == "object":
        yield from _member_faults(shape, value, at, request)
    elif shape.item:
        for key, item in value.items() if shape.kind == "map" else enumerate(value):
            if shape.key:
                yield from value_faults(shape.key, key, f"{at} (a key)", request)
            if item is not None or not shape.nullable:
                yield from value_faults(shape.item, item, f"{at}[{key}]", request)


def _member_faults(shape: Shape, value: dict[str, Any], at: str, request: bool) -> Iterator[str]:
    if shape.selector:
        shape = shape.variants.get(str(value.get(shape.selector)), shape)
    for name in sorted(shape.required.difference(value)):
        yield f"{at}.{name}: required, but missing"
    for name, member in value.items():
        if name not in shape.members:
            yield f"{at}.{name}: unknown field"
        elif request and name in shape.read_only:
            yield f"{at}.{name}: read-only"
        elif member is not None or not shape.nullable or name in shape.required:
            yield from value_faults(shape.members[name], member, f"{at}.{name}", request)


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(members := dict(pairs)) < len(pairs):
        names = [name for name, _ in pairs]
        raise ValueError(f"{max(names, key=names.count)} is there twice")
    return members


def _no_constant(word: str) -> None:
    raise ValueError(word)


_DECODER = json.JSONDecoder(object_pairs_hook=_unique, parse_constant=_no_constant)


@lru_cache(maxsize=1024)  # Polls mostly repeat themselves.
def body_faults(shape: Shape | None, body: bytes, at: str) -> tuple[str, ...]:
    """Checks a body. `at` is "request" or "reply".

    If there is no shape, there must be no body. A missing body counts as {}.
    """
    if shape is None:
        return (f"{at}: a body where none belongs",) if body else ()
    try:
        value = _DECODER.decode(body.decode() or "{}")
    except ValueError as error:
        return (f"{at}: not JSON: {error}",)
    return tuple(value_faults(shape, value, at, request=at == "request"))


def media_faults(headers: Mapping[str, str], expected: str, at: str) -> Iterator[str]:
    if (found := headers.get("content-type", "")).partition(";")[0].strip() != expected:
        yield f"{at}: content-type is {found!r}, not {expected}"


def query_faults(shape: Shape, query: str) -> Iterator[str]:
    """Checks a query string, whose parameters are the members of `shape`."""
    try:
        if not re.fullmatch(r"([\w.~!$&'()*+,;=:@/?-]|%[0-9A-Fa-f]{2})*", query, re.ASCII):
            raise ValueError("a character is not escaped")
        values = _unique(parse_qsl(query, keep_blank_values=True, strict_parsing=bool(query)))
    except ValueError as error:
        yield f"query: {error}"
        return
    for name, text in values.items():
        kind = shape.members[name].kind if name in shape.members else ""
        if kind in ("integer", "boolean") and re.fullmatch(r"0|-?[1-9]\d*|true|false", text):
            values[name] = json.loads(text)
    yield from value_faults(shape, values, "query", request=True)


def path_pattern(template: str) -> str:
    """Returns a regex for a path such as /jobs/{id}:cancel, with a group for each name."""
    parts = re.split(r"\{(\w+)\}", template)
    return "".join(f"(?P<{part}>[^/:]+)" if i % 2 else re.escape(part)
                   for i, part in enumerate(parts))
