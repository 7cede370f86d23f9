"""Fixtures. Each test has a scheduler of its own, so that tests can run side by side."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from backend_setup import open_backend
from backends import Backend


@pytest.fixture
def backend(request: Any, tmp_path: Path) -> Iterator[Backend]:
    with open_backend(request.param, tmp_path) as one:
        yield one
