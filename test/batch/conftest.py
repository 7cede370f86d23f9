"""Fixtures. Each test has a scheduler of its own, so that tests can run side by side."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from opening import opened
from sites import Site


@pytest.fixture
def site(request: Any, tmp_path: Path) -> Iterator[Site]:
    with opened(request.param, tmp_path) as one:
        yield one
