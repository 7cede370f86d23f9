"""Fixtures. Each test has a fake service of its own, so that tests can run side by side."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from cloud_sites import CloudSite, opened_cloud


@pytest.fixture
def site(request: Any, tmp_path: Path) -> Iterator[CloudSite]:
    with opened_cloud(request.param, tmp_path) as one:
        yield one
