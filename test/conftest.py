"""What holds for every folder of tests. See README.md."""

import os
import signal
import tempfile
import threading
from pathlib import Path

import pytest

pytest.register_assert_rewrite("backends", "node_study", "cloud_backends")

import scheduling  # noqa: E402
import testbed  # noqa: E402


def pytest_configure(config: pytest.Config) -> None:
    # Ending pytest by SIGTERM must take the daemons down too, as Ctrl-C does.
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    if not hasattr(config, "workerinput"):
        # A short path, since it holds Unix sockets.
        folder = tempfile.mkdtemp(prefix="ztune-k8s-", dir="/var/tmp")
        os.environ[testbed.FOLDER_VARIABLE] = folder
        config.add_cleanup(lambda: testbed.stop(Path(folder)))


# This must run before pytest-xdist reads the groups.
@pytest.hookimpl(tryfirst=True)  # type: ignore[misc]
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if hasattr(config, "workerinput"):
        scheduling.group_by_fixtures(items)
        scheduling.reorder(items)
