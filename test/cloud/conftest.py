"""Fixtures. Each test has a fake service of its own, so that tests can run side by side."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from cloud_backends import CloudBackend, open_cloud


@pytest.fixture
def backend(request: Any, tmp_path: Path) -> Iterator[CloudBackend]:
    with open_cloud(request.param, tmp_path) as one:
        yield one
