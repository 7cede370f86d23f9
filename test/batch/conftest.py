"""Fixtures. Each test has a scheduler of its own, so that tests can run side by side."""

import signal
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

pytest.register_assert_rewrite("sites", "node_study", "cloud_sites")

from opening import opened  # noqa: E402
from sites import Site  # noqa: E402


@pytest.fixture(scope="session", autouse=True)
def orderly_end() -> None:
    """Ending pytest by SIGTERM must take the daemons down too, as Ctrl-C does."""
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, signal.default_int_handler)


@pytest.fixture
def site(request: Any, tmp_path: Path) -> Iterator[Site]:
    with opened(request.param, tmp_path) as one:
        yield one
