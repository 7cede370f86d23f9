"""A test that asks for `backend` runs once on each back end."""

from collections.abc import Iterator
from pathlib import Path

import pytest

from adapters import ADAPTERS, VARIANTS
from backends import Backend

BACKENDS = ADAPTERS | VARIANTS


@pytest.fixture(params=BACKENDS)
def backend(request: pytest.FixtureRequest, tmp_path: Path) -> Iterator[Backend]:
    with BACKENDS[request.param](tmp_path) as one:
        yield one
