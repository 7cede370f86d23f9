"""Fixtures: one cluster for the session, and an empty namespace and folder for each test."""

import os
import signal
from collections.abc import Iterator
from pathlib import Path

import pytest

import testbed
from namespace import Namespace
from ztune_cli import Ztune


@pytest.fixture(scope="session")
def server() -> Iterator[testbed.Server]:
    if obstacle := testbed.obstacle():
        if os.environ.get("CI"):
            pytest.fail(f"{obstacle}, and CI may not skip its tests", pytrace=False)
        pytest.skip(obstacle)
    # Ending pytest by SIGTERM must take the cluster down too, as Ctrl-C does.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    with testbed.running() as started:
        yield started
    signal.signal(signal.SIGTERM, previous)


@pytest.fixture
def namespace(server: testbed.Server) -> Iterator[Namespace]:
    fresh = Namespace(server)
    yield fresh
    fresh.empty()


@pytest.fixture
def ztune(server: testbed.Server, tmp_path: Path) -> Ztune:
    """ztune with the restricted account."""
    return Ztune(tmp_path, {"KUBECONFIG": str(server.state / "token.kubeconfig")})
