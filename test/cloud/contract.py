"""Checks a service's requests and replies against its provider's API contracts."""

from collections.abc import Sequence

import contract_aws
import contract_azure
import contract_google
from cloud_traffic import Exchange
from contract_packages import require

CHECKS = {"vertex": contract_google.faults, "azureml": contract_azure.faults,
          "sagemaker": contract_aws.faults}


def faults(service: str, exchanges: Sequence[Exchange]) -> list[str]:
    """Returns each violation once, with its first request. Skips if contracts are missing."""
    require()
    found: dict[tuple[str, str], str] = {}
    for one in exchanges:
        for fault in CHECKS[service](one):
            path = one.target.partition("?")[0]
            call = one.headers.get("x-amz-target") or f"{one.method} {path}"
            found.setdefault((fault, call if fault == "unknown route" else ""), f"{call}: {fault}")
    return list(found.values())
