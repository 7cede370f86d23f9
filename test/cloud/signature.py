"""Checks the SigV4 signatures of requests to SageMaker and CloudWatch Logs with botocore."""

import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from importlib import import_module
from typing import Any

from cloud_traffic import Exchange
from contract_aws import signing_name
from contract_packages import MODULES, require

AUTHORIZATION = re.compile(r"AWS4-HMAC-SHA256 Credential=([^/]+)/(\d{8})/([^/]+)/([^/]+)/"
                           r"aws4_request, ?SignedHeaders=([^,]+), ?Signature=([0-9a-f]{64})")


@cache
def botocore(module: str) -> Any:
    if str(MODULES) not in sys.path:
        sys.path.append(str(MODULES))
    return import_module(f"botocore.{module}")


def _expected(one: Exchange, secret: str, region: str, service: str, signed: list[str]) -> Any:
    request = botocore("awsrequest").AWSRequest(
        one.method, f"http://{one.headers['host']}{one.target}",
        {name: one.headers[name] for name in signed}, one.body)
    request.context["timestamp"] = one.headers["x-amz-date"]
    credentials = botocore("credentials").Credentials("unused", secret)
    auth = botocore("auth").SigV4Auth(credentials, service, region)
    # A server uses the client's list of headers, while botocore would omit some, like User-Agent.
    auth.headers_to_sign = lambda _: request.headers
    return auth.signature(auth.string_to_sign(request, auth.canonical_request(request)), request)


def _faults(one: Exchange, secrets: Mapping[str, str]) -> Iterator[str]:
    if not (found := AUTHORIZATION.fullmatch(one.headers.get("authorization", ""))):
        yield "no SigV4 authorization"
        return
    key, day, region, service, names, signature = found.groups()
    signed = names.split(";")
    if service != signing_name(one.headers.get("x-amz-target", "")):
        yield f"signed for the service {service}"
    if signed != sorted(set(signed)):
        yield f"the signed headers are out of order: {names}"
    for name in one.headers:
        if (name == "host" or name.startswith("x-amz-")) and name not in signed:
            yield f"{name} is not signed"
    if absent := sorted({"host", "x-amz-date", *signed}.difference(one.headers)):
        yield f"not sent: {', '.join(absent)}"
    elif not re.fullmatch(day + r"T\d{6}Z", one.headers["x-amz-date"]):
        yield "x-amz-date is not a time on the day of the scope"
    elif key not in secrets:
        yield f"unknown access key {key}"
    elif signature != _expected(one, secrets[key], region, service, signed):
        yield "wrong signature"


def faults(exchanges: Sequence[Exchange], secrets: Mapping[str, str]) -> list[str]:
    """`secrets` maps each access key id to its secret key. Skips the test without botocore."""
    require()
    return list(dict.fromkeys(f"{one.headers.get('x-amz-target')}: {fault}"
                              for one in exchanges for fault in _faults(one, secrets)))
