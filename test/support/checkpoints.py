"""Provides a trainer that resumes from its output folder, and checks of output isolation."""

from pathlib import Path
from typing import Any

# This shell function counts its runs in $1/model. It expects the folder to exist, as the base job's
# folder does.
RESUMING = 'fit() { echo run >> "$1/model"; echo "value: $(wc -l < "$1/model")"; }'


def production(folder: Path) -> dict[str, bytes]:
    """Makes the base job's output folder, and returns its content."""
    folder.mkdir(parents=True)
    (folder / "model").write_text("the\nproduction\nmodel\n")
    return content(folder)


def content(folder: Path) -> dict[str, bytes]:
    """Maps each path below the folder to its content, which is empty for a folder."""
    return {str(path.relative_to(folder)): path.read_bytes() if path.is_file() else b""
            for path in folder.rglob("*")}


def runs_of(trials: Any) -> list[Any]:
    return [run for trial in trials for run in trial["runs"]]


def assert_each_started_fresh(trials: Any, folder: Path, seen_as: str = "") -> None:
    """Asserts that each run of `RESUMING` had a new folder. Jobs see `folder` as `seen_as`."""
    runs = runs_of(trials)
    assert len(runs) > 1 and [run["value"] for run in runs] == [1] * len(runs)
    for run in runs:
        [output] = run["outputs"]
        assert (folder / output.removeprefix(seen_as) / "model").read_text() == "run\n"
