"""The location where `install` puts the providers' packages."""

import os
from pathlib import Path

import pytest

PREFIX = Path(__file__).resolve().parents[2] / "build" / "cloud"
GOOGLE = PREFIX / "google"
AZURE = PREFIX / "azure"
MODULES = PREFIX / "modules"
MOTO_SERVER = PREFIX / "aws" / "bin" / "moto_server"


def require() -> None:
    """Skips the test if the packages are missing."""
    if not (PREFIX / "installed").exists():
        obstacle = "the clouds' contracts are missing (test/cloud/install needs micromamba)"
        if os.environ.get("CI"):
            pytest.fail(f"{obstacle}, and CI may not skip their tests", pytrace=False)
        pytest.skip(obstacle)
