"""More synthetic problems, with features that the first suite lacks.

These are optima at the ends of ranges, plateaus, many minima, scattered failure regions and many
switches.
"""

import zlib
from math import ceil, cos, exp, log, log2, log10, pi, sqrt

from problem import Suite, one_of, real, whole

SUITE = Suite()


def jitter(*key: object) -> float:
    """Returns a fixed number in [0, 1) for each key."""
    return zlib.crc32(repr(key).encode()[::-1] * 3) / 2 ** 32


@SUITE.add({f"x{i}": real(-2, 1.5) for i in range(4)}, optimum=0)
def rosenbrock4(**x: float) -> float:
    """Rosenbrock: a curved valley near one corner, with values over four powers of ten."""
    v = list(x.values())
    return sum(100 * (b - a * a) ** 2 + (1 - a) ** 2 for a, b in zip(v, v[1:]))


@SUITE.add({f"x{i}": real(-4, 12) if i % 2 else real(-13, 3) for i in range(5)}, optimum=0)
def ackley5(**x: float) -> float:
    """Ackley, off centre: one funnel under many small minima."""
    squares = sum(v * v for v in x.values()) / 5
    waves = sum(cos(2 * pi * v) for v in x.values()) / 5
    return 20 + exp(1) - 20 * exp(-0.2 * sqrt(squares)) - exp(waves)


@SUITE.add({"c": real(1e-3, 1e5, log=True), "gamma": real(1e-6, 1e3, log=True),
            "scaling": one_of("none", "range", "standard"), "tolerance": real(1e-5, 1, log=True)},
           optimum=0.005846557)
def kernel_machine(c: float, gamma: float, scaling: str, tolerance: float) -> float:
    """Error that is no better than guessing over most of the space, with a diagonal trough."""
    width = log10(gamma) + {"none": 3.0, "range": -0.7, "standard": 0.4}[scaling]
    under = 1 / (1 + exp(2.5 * (log10(c) + min(width, -1.0) + 1.2)))
    over = 1 / (1 + exp(-3.5 * (width + 0.2)))
    detail = 0.004 * (width + 1.6) ** 2 + 0.002 * max(0.0, log10(c) - 1.5) + 0.05 * tolerance
    detail += {"none": 0.02, "range": 0.004, "standard": 0.0}[scaling]
    return min(0.9, 0.9 * max(under, over) + detail)


@SUITE.add({"rate": real(1e-3, 1, log=True), "trees": whole(20, 1000), "depth": whole(2, 12),
            "leaf": whole(1, 200), "rows": real(0.3, 1), "columns": real(0.2, 1),
            "l2": real(1e-3, 100, log=True)}, optimum=0.3121322, noise=0.005)
def boosting(rate: float, trees: int, depth: int, leaf: int, rows: float, columns: float,
             l2: float) -> float | None:
    """A ridge along rate times trees that improves towards the time limit."""
    if trees * depth * rows * columns > 4200:
        return None
    fit = log(rate * trees / 18) + 0.5 * log(depth / 6)
    capacity = log(depth / 6) - 0.2 * log(leaf / 12) - 0.15 * log(1 + l2)
    error = 0.3 + (0.03 if fit < 0 else 0.008) * fit ** 2 + 0.04 * capacity ** 2 + 0.1 * rate
    return error + 0.003 * log(leaf / 12) ** 2 + 0.1 * (rows - 0.85) ** 2 + 0.01 / columns


@SUITE.add({"tensor": one_of(1, 2, 4, 8), "pipeline": one_of(1, 2, 4, 8, 16),
            "micro": one_of(1, 2, 4, 8, 16), "chunks": whole(1, 4),
            "recompute": one_of("none", "selective", "full"), "overlap": one_of("off", "on")},
           optimum=11.68563, noise=0.01)
def model_parallel(tensor: int, pipeline: int, micro: int, chunks: int, recompute: str,
                   overlap: str) -> float | None:
    """Step time of a large model on 64 devices; most layouts do not fit."""
    if tensor * pipeline > 64 or 48 % (pipeline * chunks):
        return None
    data = 64 // (tensor * pipeline)
    kept, extra = {"none": (1, 1), "selective": (0.45, 1.05), "full": (0.1, 1.33)}[recompute]
    if (130 + 260 / data) / (tensor * pipeline) + 42 * micro * kept / tensor > 78:
        return None
    bubble = 1 + (pipeline - 1) / (chunks * 512 / (data * micro))
    compute = 10 * extra * (1 + 0.07 * tensor ** 0.7 / micro) * (1 + 0.035 * (tensor - 1))
    traffic = 9 * (1 - 1 / data) / (tensor * pipeline) + 0.1 * chunks * log2(pipeline)
    return compute * bubble + traffic * (0.35 if overlap == "on" else 1)


@SUITE.add({**{f"flag{i}": one_of("off", "on") for i in range(12)},
            "level": whole(0, 3), "unroll": one_of(1, 2, 4, 8, 16)}, optimum=0.62653, noise=0.01)
def compiler_flags(level: int, unroll: int, **flags: str) -> float:
    """Twelve switches of which a few matter, some only in pairs."""
    on = [value == "on" for value in flags.values()]
    time = (0.9, 0.25, 0.02, 0.0)[level] + 0.015 * (log2(unroll) - 1 - 2 * on[3]) ** 2
    time += sum(on[i] * (jitter(i) - 0.6) * 0.4 / (1 + i) for i in range(12))
    time += sum(0.16 * (jitter(i, 1) - 0.5) * on[i] * on[(5 * i + 2) % 12] for i in range(7))
    return exp(time)


@SUITE.add({"batch": whole(1, 256), "replicas": whole(1, 8), "wait_ms": real(0, 50),
            "cache": real(0.1, 0.98), "compile": one_of("eager", "graph", "autotune")},
           optimum=-4576.745, noise=0.02)
def serving(batch: int, replicas: int, wait_ms: float, cache: float, compile: str) -> float | None:
    """Negated requests per second: a staircase that rises to the ends of two ranges."""
    if cache + 0.012 * replicas + (0.06 if compile != "eager" else 0) > 1.03:
        return None
    filled = min(batch, 30 + 14 * wait_ms, 520 * cache / replicas)
    launch = {"eager": 14, "graph": 5, "autotune": 4}[compile]
    step = launch / replicas ** 0.6 + 3.2 * ceil(filled / 16) + 0.12 * wait_ms
    return -1000 * filled / step


@SUITE.add({"schedule": one_of("constant", "step", "cosine"), "lr": real(1e-6, 1e-1, log=True),
            "rank": one_of(2, 4, 8, 16, 32, 64), "beta2": real(0.8, 0.9999),
            "drop": real(0.01, 0.9, when={"schedule": ["step"]}),
            "every": whole(1, 20, when={"schedule": ["step"]}),
            "floor": real(0, 0.5, when={"schedule": ["cosine"]})}, optimum=1.101875, noise=0.003)
def finetuning(schedule: str, lr: float, rank: int, beta2: float, drop: float = 1, every: int = 1,
               floor: float = 0) -> float:
    """Loss that leaps to a huge value, and does not fail, where training diverges."""
    last = {"constant": 1, "step": drop ** (19 // every), "cosine": floor}[schedule]
    mean = {"constant": 1, "step": (every + (20 - every) * sqrt(last) / 2) / 20,
            "cosine": (1 + floor) / 2}[schedule]
    pace = log10(lr * sqrt(rank))
    if pace > -1.7 - 0.2 * log10(1e-1 / (1 - beta2)):
        return 9 * 100 ** jitter(round(pace, 2))
    return (1.1 + 0.045 * (pace + log10(mean) + 2.7) ** 2 + 12 * last * 10 ** pace + 0.12 / rank
            + 0.012 * (log10(1 - beta2) + 1.9) ** 2 + (0.01 if schedule == "step" else 0))
