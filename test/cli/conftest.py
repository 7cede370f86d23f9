from pathlib import Path

import pytest

from ztune_cli import Ztune


@pytest.fixture
def ztune(tmp_path: Path) -> Ztune:
    return Ztune(tmp_path)
