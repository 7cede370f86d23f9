"""Sets the order in which parallel workers take the tests."""

from collections import Counter
from pathlib import Path

import pytest


def group_by_fixtures(items: list[pytest.Item]) -> None:
    """Keeps a file on one worker if its tests share a fixture, such as a browser."""
    files = {item.path for item in items if _has_module_fixture(item)}
    for item in items:
        if item.path in files:
            item.add_marker(pytest.mark.xdist_group(item.path.stem))


def reorder(items: list[pytest.Item]) -> None:
    """Starts the slow tests and the groups first, so that the run does not end waiting for one.

    The other tests of each folder are spread evenly over the run. Some folders mostly compute and
    others mostly wait, so this keeps the load steady.
    """
    sizes = Counter(item.path.parent for item in items)
    seen: Counter[Path] = Counter()
    positions: dict[pytest.Item, float] = {}
    for item in items:
        folder = item.path.parent
        seen[folder] += 1
        early = item.get_closest_marker("slow") or item.get_closest_marker("xdist_group")
        # The early tests are spread too, over the first third of the run.
        positions[item] = seen[folder] / sizes[folder] / (3 if early else 1)
    items.sort(key=positions.__getitem__)


def _has_module_fixture(item: pytest.Item) -> bool:
    return isinstance(item, pytest.Function) and any(
        definitions[-1].scope == "module"
        for definitions in item._fixtureinfo.name2fixturedefs.values())
