"""Skips or fails a test on a machine that cannot run it."""

import os

import pytest


def require(obstacle: str | None) -> None:
    """If there is an obstacle, skips the test with it as the reason. In CI the test fails."""
    if obstacle and os.environ.get("CI"):
        pytest.fail(f"{obstacle}, and CI may not skip its tests", pytrace=False)
    if obstacle:
        pytest.skip(obstacle)
