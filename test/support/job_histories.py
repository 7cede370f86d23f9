"""Edits a study's runs to have the nodes, times and resource requests of a cluster."""

import json
import sqlite3
from contextlib import closing
from typing import Any

from ztune_cli import Ztune

# Mon Jan 05 09:00:00 UTC 2026
ORIGIN = 1767603600


def set_run(ztune: Ztune, trial: int, attempt: int = 0, **columns: Any) -> None:
    """Sets columns of a run in the database.

    Times are in seconds from ORIGIN. A later attempt begins as a copy of the first.
    """
    for name in {"submitted", "started", "finished"} & columns.keys():
        if columns[name] is not None:
            columns[name] = round((ORIGIN + columns[name]) * 1e6)
    if "finished" in columns:
        columns["run_time"] = None
    if "booking" in columns:
        columns["booking"] = json.dumps(columns["booking"])
    with closing(sqlite3.connect(ztune.folder / "study.db")) as database, database:
        database.row_factory = sqlite3.Row
        database.execute("PRAGMA synchronous = OFF")
        first = database.execute("SELECT * FROM runs WHERE trial = ?", [trial]).fetchone()
        row = {**first, "attempt": attempt, **columns}
        database.execute(f"REPLACE INTO runs VALUES ({', '.join('?' * len(row))})", [*row.values()])


def slow_down(ztune: Ztune, node: str) -> None:
    """Puts the trials on four nodes in turn. The last is `node`, where values are 30% higher."""
    for trial in ztune.report()["trials"]:
        number = trial["number"]
        if trial["value"] is not None:
            set_run(ztune, number, node=["a", "b", "c", node][number % 4],
                    value=trial["value"] * (1.3 if number % 4 == 3 else 1),
                    submitted=number, started=number, finished=number + 1)
