"""Provides a system clock that a test can set, through libfaketime."""

import os
from pathlib import Path

import pytest


def faked_clock(file: Path) -> dict[str, str]:
    """Returns variables that shift a program's clock by the offset in `file`, such as `-1h`."""
    libraries = sorted(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))
    if not libraries:
        if os.environ.get("CI"):
            pytest.fail("it needs the package faketime")
        pytest.skip("it needs the package faketime")
    file.write_text("+0")
    return {"LD_PRELOAD": str(libraries[0]), "FAKETIME_TIMESTAMP_FILE": str(file),
            "FAKETIME_NO_CACHE": "1", "FAKETIME_DONT_FAKE_MONOTONIC": "1"}
