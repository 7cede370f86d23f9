"""Fixtures. Each test has a namespace and a folder of its own, on a cluster that all share."""

from collections.abc import Iterator
from pathlib import Path

import pytest

import testbed
from namespace import Namespace
from ztune_cli import Ztune


@pytest.fixture
def server() -> testbed.Server:
    return testbed.shared()


@pytest.fixture
def namespace(server: testbed.Server) -> Iterator[Namespace]:
    fresh = Namespace(server)
    yield fresh
    fresh.empty()


@pytest.fixture
def ztune(namespace: Namespace, tmp_path: Path) -> Ztune:
    """Returns a ztune that uses the namespace's restricted account."""
    return Ztune(tmp_path, {"KUBECONFIG": str(namespace.kubeconfig)})
