"""A test that asks for `site` runs once on each back end."""

from collections.abc import Iterator
from pathlib import Path

import pytest

from adapters import ADAPTERS, VARIANTS
from sites import Site

SITES = ADAPTERS | VARIANTS


@pytest.fixture(params=SITES)
def site(request: pytest.FixtureRequest, tmp_path: Path) -> Iterator[Site]:
    with SITES[request.param](tmp_path) as one:
        yield one
