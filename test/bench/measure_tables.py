"""Measures real programs at every point of a grid, and writes tables/NAME.json.

Usage: measure_tables.py NAME...     It needs g++ and scikit-learn. New tables void optuna.json.
"""

import ctypes
import itertools
import json
import lzma
import math
import random
import sqlite3
import subprocess
import sys
import tempfile
import textwrap
import time
import warnings
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from problem import Function

HERE = Path(__file__).resolve().parent
GRIDS: dict[str, tuple[Function, dict[str, list[Any]]]] = {}


def grid(**choices: list[Any]) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        GRIDS[function.__name__] = (function, choices)
        return function
    return register


def milliseconds(work: Callable[[], object], times: int = 2) -> float:
    """Returns the lowest CPU time of a few runs."""
    def once() -> float:
        start = time.process_time()
        work()
        return 1000 * (time.process_time() - start)
    return min(once() for _ in range(times))


@cache
def text() -> bytes:
    """Returns Python's source files as sample text."""
    files = sorted(Path(json.__file__).parents[1].glob("*.py"))
    return b"".join(path.read_bytes() for path in files)[:200_000]


@cache
def multiplier() -> Any:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["g++", "-O3", "-shared", "-fPIC", "-o", f"{folder}/multiply.so",
                        HERE / "multiply.cpp"], check=True)
        return ctypes.CDLL(f"{folder}/multiply.so").multiply


@grid(rows=[2, 8, 32, 128, 256], columns=[4, 8, 16, 32, 64, 128, 256], depth=[2, 8, 32, 128, 256],
      order=["ijk", "ikj", "jik", "jki", "kij", "kji"], padding=[0, 1, 4, 16])
def matmul(rows: int, columns: int, depth: int, order: str, padding: int) -> float:
    """Milliseconds for a tiled product of two 256 x 256 matrices."""
    multiply = multiplier()
    return milliseconds(lambda: multiply(rows, columns, depth, order.encode(), padding))


@grid(level=list(range(1, 10)), window=list(range(9, 16)), memory=list(range(1, 10)),
      strategy=["default", "filtered", "huffman", "runs", "fixed"])
def deflate(level: int, window: int, memory: int, strategy: str) -> float:
    """Milliseconds to compress text with zlib and send it at 2 MB/s."""
    def size() -> int:
        number = GRIDS["deflate"][1]["strategy"].index(strategy)
        packer = zlib.compressobj(level, zlib.DEFLATED, window, memory, number)
        return len(packer.compress(text()) + packer.flush())
    return milliseconds(size, 1) + size() / 2000


@grid(dictionary=[2 ** k for k in (12, 14, 16, 20, 24)], context=[0, 2, 3, 4], position=[0, 1, 2],
      nice=[4, 8, 16, 64, 273], finder=["hc3", "hc4", "bt2", "bt4"], mode=["fast", "normal"])
def xz(dictionary: int, context: int, position: int, nice: int, finder: str,
       mode: str) -> float | None:
    """Milliseconds to compress text with LZMA2 and send it at 100 kB/s. Some settings fail."""
    settings = {"id": lzma.FILTER_LZMA2, "dict_size": dictionary, "lc": context, "lp": position,
                "nice_len": nice, "mf": getattr(lzma, "MF_" + finder.upper()),
                "mode": getattr(lzma, "MODE_" + mode.upper())}
    packed = []
    try:
        taken = milliseconds(lambda: packed.append(lzma.compress(text(), filters=[settings])), 1)
    except lzma.LZMAError:
        return None
    return taken + len(packed[0]) / 100


@grid(page=[512, 1024, 4096, 16384, 65536], pages=[2, 8, 64, 512], batch=[8, 32, 256, 4000],
      journal=["delete", "truncate", "memory", "wal"], locking=["normal", "exclusive"],
      layout=["rowid", "clustered"])
def sqlite(page: int, pages: int, batch: int, journal: str, locking: str, layout: str) -> float:
    """Milliseconds to insert 4,000 rows in random order and look each up."""
    keys = [(f"{key:020}",) for key in random.Random(0).sample(range(10 ** 9), 4000)]

    def work() -> None:
        with tempfile.TemporaryDirectory() as folder:
            database = sqlite3.connect(f"{folder}/t.db")
            database.executescript(f"""
                PRAGMA page_size = {page}; PRAGMA cache_size = {pages}; PRAGMA synchronous = OFF;
                PRAGMA locking_mode = {locking}; PRAGMA journal_mode = {journal};
                CREATE TABLE t (k TEXT PRIMARY KEY, v)
                {"" if layout == "rowid" else "WITHOUT ROWID"}
            """)
            for first in range(0, len(keys), batch):
                database.executemany("INSERT INTO t VALUES (?, zeroblob(150))",
                                     keys[first:first + batch])
                database.commit()
            for key in keys:
                database.execute("SELECT v FROM t WHERE k = ?", key).fetchall()
            database.close()
    return milliseconds(work, 1)


@grid(rate=[0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1], decay=[1e-05, 0.001, 0.1, 1],
      width=[8, 32, 128], batch=[16, 64, 256], solver=["sgd", "adam"], layers=[1, 2],
      activation=["relu", "tanh", "logistic"])
def network(rate: float, decay: float, width: int, batch: int, solver: str, layers: int,
            activation: str) -> float | None:
    """Held-out loss of a small network after five epochs on scikit-learn's digits."""
    from sklearn import datasets, metrics, neural_network
    pixels, labels = datasets.load_digits(return_X_y=True)
    model = neural_network.MLPClassifier(
        (width,) * layers, activation, solver=solver, alpha=decay, batch_size=batch,
        learning_rate_init=rate, max_iter=5, random_state=0)
    try:
        model.fit(pixels[::2] / 8, labels[::2])
        loss = metrics.log_loss(labels[1::2], model.predict_proba(pixels[1::2] / 8))
    except ValueError:
        return None
    return loss if math.isfinite(loss) else None


def measure(name: str) -> None:
    function, choices = GRIDS[name]
    points = list(itertools.product(*choices.values()))
    # The order is random, so that the machine's drift becomes noise and not a trend.
    values = {point: function(*point) for point in random.Random(0).sample(points, len(points))}
    rounded = [value and float(f"{value:.4g}") for value in map(values.get, points)]
    lines = ["{", f'"about": {json.dumps(function.__doc__)},', f'"choices": {json.dumps(choices)},',
             *textwrap.wrap(f'"values": {json.dumps(rounded)}', 100), "}"]
    (HERE / "tables" / f"{name}.json").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for wanted in sys.argv[1:] or GRIDS:
        measure(wanted)
