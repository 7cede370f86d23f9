"""Azure ML's jobs, assets, computes, workspace and run history, by the SDK's generated clients.

Debian's SDK has no API later than 2022-10-01. ztune uses 2024-04-01, so the one field of that
version which it needs, a command job's queueSettings, is added here by hand.
"""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from urllib.parse import parse_qs, unquote

from cloud_traffic import Exchange
from contract_azure_models import Models, definitions, limited
from contract_packages import AZURE
from contract_shapes import (Shape, body_faults, media_faults, path_pattern, query_faults,
                             value_faults)

ARM, HISTORY = "v2022_10_01", "runhistory"
API_VERSION = "2024-04-01"
TIERS = ["Null", "Spot", "Basic", "Standard", "Premium"]
# A client, its file of operations, the function that builds a request, and the method that sends it
OPERATIONS = [
    (ARM, "jobs", "build_get_request", "get"),
    (ARM, "jobs", "build_list_request", "list"),
    (ARM, "jobs", "build_create_or_update_request", "create_or_update"),
    (ARM, "jobs", "build_cancel_request_initial", "_cancel_initial"),
    (ARM, "jobs", "build_delete_request_initial", "_delete_initial"),
    (ARM, "workspaces", "build_get_request", "get"),
    (ARM, "compute", "build_get_request", "get"),
    (ARM, "environment_versions", "build_list_request", "list"),
    (ARM, "data_versions", "build_list_request", "list"),
    (HISTORY, "runs", "build_get_details_request", "get_details"),
]


@dataclass
class Route:
    method: str
    path: re.Pattern[str]
    names: Shape
    query: Shape
    request: Shape | None
    statuses: list[int]
    reply: Shape | None
    error: Shape


@cache
def _models(client: str) -> Models:
    models = Models(AZURE / client)
    if client == ARM:
        models.shape("CommandJob").members["queueSettings"] = Shape(
            "object", nullable=True, members={"jobTier": Shape("string", enum=TIERS)})
    return models


@cache
def _error(client: str) -> Shape:
    response = _models(client).shape("ErrorResponse")
    error = response.members["error"]
    # Beyond its contract, Resource Manager passes on an inner code, such as JobPropertyImmutable.
    members = {"innerError": _models(HISTORY).shape("InnerErrorResponse"), **error.members}
    return replace(response, required={"error"},
                   members={**response.members, "error": replace(error, members=members)})


def _names(builder: str) -> Shape:
    names = Shape("object")
    for name, call in re.findall(r'"(\w+)": (_SERIALIZER\.url\(.*\)),', builder):
        rules = {node.arg: ast.literal_eval(node.value) for node in ast.walk(ast.parse(call))
                 if isinstance(node, ast.keyword) and node.arg}
        names.members[name] = limited(Shape("string"), rules)
    return names


def _query(builder: str, models: Models) -> Shape:
    query = Shape("object")
    for name, variable in re.findall(r"_query_parameters\['(.+?)'\] = \S+\(\"(\w+)\"", builder):
        enum = re.search(rf"pop\('{variable}'.*_models\.(\w+)", builder)
        query.members[name] = Shape("string", enum=models.enums[enum[1]] if enum else ())
    if "pop('api_version'" in builder:
        query.members["api-version"].enum = [API_VERSION]
        query.required.add("api-version")
    return query


def _route(client: str, group: str, builder_name: str, sender_name: str) -> Route:
    path, models = AZURE / client / f"operations/_{group}_operations.py", _models(client)
    builder = definitions(path, "def")[builder_name]
    sender = definitions(path, "    def")[sender_name]
    [method] = re.findall(r'method="(\w+)"', builder)
    [template] = re.findall(r'"template_url", "(.+?)"', builder)
    [statuses] = re.findall(r"status_code not in (\[.+?\])", sender)
    request = re.search(r"_serialize\.body\(\w+, '(\w+)'", sender)
    reply = re.search(r"deserialized = self\._deserialize\(.(\w+)", sender)
    return Route(method, re.compile(path_pattern(template)), _names(builder),
                 _query(builder, models), models.shape(request[1]) if request else None,
                 ast.literal_eval(statuses), models.shape(reply[1]) if reply else None,
                 _error(client))


@cache
def _routes() -> list[Route]:
    return [_route(*operation) for operation in OPERATIONS]


def _route_faults(route: Route, names: dict[str, str], query: str, one: Exchange) -> Iterator[str]:
    yield from value_faults(route.names, {k: unquote(v) for k, v in names.items()}, "path", True)
    yield from query_faults(route.query, query)
    yield from body_faults(route.request, one.body, "request")
    if one.body and route.request:
        yield from media_faults(one.headers, "application/json", "request")
    if one.status in route.statuses:
        yield from body_faults(route.reply, one.reply, "reply")
    elif one.status >= 400:
        yield from body_faults(route.error, one.reply, "reply")
    else:
        yield f"reply: unknown status {one.status}"


def _methods_without_contract(path: str, query: str) -> tuple[str, ...]:
    if "sig" in parse_qs(query):
        return ("GET", "HEAD")
    if re.fullmatch(r"/[^/]+/oauth2/v2\.0/token", path):
        return ("POST",)
    return ("GET",) if "discovery" in path else ()


def faults(one: Exchange) -> Iterator[str]:
    path, _, query = one.target.partition("?")
    for route in _routes():
        if route.method == one.method and (found := route.path.fullmatch(path)):
            yield from _route_faults(route, found.groupdict(), query, one)
            return
    if one.method not in _methods_without_contract(path, query):
        yield "unknown route"
    elif "authorization" in one.headers:
        yield "request: an authorization header where none belongs"
