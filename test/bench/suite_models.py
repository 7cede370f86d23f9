"""Two standard test functions, and eight invented models of tuning work."""

import math
from math import cos, exp, log, log2, log10, pi, sqrt

from problem import Suite, one_of, real, whole

SUITE = Suite()


def bowl(distance: float, below: float, above: float) -> float:
    """Zero at 0, quadratic nearby, then linear with a different slope on each side."""
    return (below if distance < 0 else above) * (sqrt(distance * distance + 0.25) - 0.5)


@SUITE.add({"x": real(-5, 10), "y": real(0, 15)}, optimum=0.397887358, median=34.8849)
def branin(x: float, y: float) -> float:
    """Branin: 2 continuous dimensions, three equal minima."""
    valley = y - 5.1 * x * x / (4 * pi * pi) + 5 * x / pi - 6
    return valley * valley + 10 * (1 - 1 / (8 * pi)) * cos(x) + 10


HARTMANN_WELLS = (  # depth, sharpness, centre
    (1.0, (10, 3, 17, 3.5, 1.7, 8), (0.1312, 0.1696, 0.5569, 0.0124, 0.8283, 0.5886)),
    (1.2, (0.05, 10, 17, 0.1, 8, 14), (0.2329, 0.4135, 0.8307, 0.3736, 0.1004, 0.9991)),
    (3.0, (3, 3.5, 1.7, 10, 17, 8), (0.2348, 0.1451, 0.3522, 0.2883, 0.3047, 0.6650)),
    (3.2, (17, 8, 0.05, 10, 0.1, 14), (0.4047, 0.8828, 0.8732, 0.5743, 0.1091, 0.0381)),
)


@SUITE.add({f"x{i}": real(0, 1) for i in range(6)}, optimum=-3.32236801, median=-0.103359)
def hartmann6(**x: float) -> float:
    """Hartmann-6: 6 continuous dimensions, a deep second-best well."""
    return -sum(
        depth * exp(-sum(sharp[i] * (x[f"x{i}"] - centre[i]) ** 2 for i in range(6)))
        for depth, sharp, centre in HARTMANN_WELLS)


@SUITE.add({f"x{i}": real(0, 1) for i in range(10)}, optimum=0.0, median=2.1976)
def sparse10(x2: float, x5: float, x8: float, **_unused: float) -> float:
    """10 continuous dimensions of which 3 matter; those are coupled and rippled."""
    a, b, c = x2 - 0.23, x5 - 0.71, x8 - 0.82
    u, v, w = 0.8 * a + 0.6 * b, 0.8 * b - 0.6 * a, c + 0.7 * a * b - 0.4 * a
    return log(1 + 30 * u * u + 6 * v * v + 12 * w * w) + 0.15 * (1 - cos(14 * v) * cos(9 * w))


@SUITE.add({
    "lr": real(1e-5, 1.0, log=True),
    "weight_decay": real(1e-4, 1.0, log=True),
    "warmup": real(0, 0.4),
    "clip": real(0.01, 100, log=True),
}, optimum=2.2053884, median=2.98959)
def lr_divergence(lr: float, weight_decay: float, warmup: float, clip: float) -> float | None:
    """Training loss that improves with the learning rate until the run diverges."""
    rate = log10(lr)
    limit = -2.2 + 0.8 * (1 - exp(-warmup / 0.05)) + 0.4 / (1 + clip)
    if rate > limit:
        return None
    progress = rate + 0.5 * log10(clip / (clip + 0.15)) + log10(1 - warmup)
    undertrained = 1.6 / (1 + exp(1.5 * (progress + 3.4)))
    spikes = 0.5 * exp((rate - limit) / 0.18)
    shrinkage = log10(lr * weight_decay) + 3.1
    regularisation = 0.15 * (1 - exp(-shrinkage ** 2 / 1.5)) + 0.2 * max(0.0, shrinkage) ** 2
    return 2.0 + undertrained + spikes + regularisation + 0.35 * warmup


@SUITE.add({
    "lr": real(1e-4, 10, log=True),
    "momentum": real(0, 0.99),
    "batch": one_of(8, 16, 32, 64, 128, 256, 512),
    "final_lr_ratio": real(1e-3, 1.0, log=True),
}, optimum=0.002154451, median=0.485634)
def sgd_stability(lr: float, momentum: float, batch: int, final_lr_ratio: float) -> float | None:
    """Momentum SGD on a noisy quadratic: a curved ridge, values over orders of magnitude."""
    top_curvature = 9.0
    edge = 2 * (1 + momentum)
    if lr * top_curvature >= edge:
        return None
    steps = 40000 / batch
    loss = 0.0
    for k in range(1, 13):
        curvature = top_curvature / k ** 2.5
        error = 1.0
        for phase in range(4):  # four equal phases, the rate falling geometrically
            rate = lr * final_lr_ratio ** (phase / 3)
            pull = rate / (1 - momentum)
            speed = min(2 * pull * curvature, 0.25 * (1 - momentum))
            settled = 0.6 * pull / (batch * (1 - rate * curvature / edge))
            error = settled + (error - settled) * exp(-speed * steps / 4)
        loss += 0.5 * curvature * error + 0.05 * error
    return loss + 0.004 * batch ** -0.5 + 0.002 * log10(final_lr_ratio / 0.02) ** 2


@SUITE.add({
    "lr": real(1e-5, 1e-1, log=True),
    "batch": one_of(16, 32, 64, 128, 256),
    "threads": one_of(1, 2, 4, 8, 16),
    "activation": one_of("relu", "tanh", "gelu", "silu"),
    "norm": one_of("batch", "none", "layer"),
    "layers": whole(2, 16, 2),
    "dropout": real(0, 0.6),
}, optimum=0.139286367, median=0.320638)
def mixed_training(lr: float, batch: int, threads: int, activation: str, norm: str, layers: int,
                   dropout: float) -> float:
    """Validation error after a fixed time, over parameters of every type."""
    best_rate = (-3.3 + 0.5 * log10(batch / 64) - 0.4 * log10(layers / 8)
                 + {"batch": 0.5, "none": -0.5, "layer": 0.0}[norm])
    compute = (6 + 0.12 * batch) * layers / 8
    loading = 0.9 * batch / threads + 0.9 * threads
    samples_per_ms = batch / (max(compute, loading) + 0.2 * min(compute, loading))
    error = 0.06 + 0.09 / sqrt(samples_per_ms) + 0.22 / layers + 0.004 * log2(batch / 32) ** 2
    error += bowl(log10(lr) - best_rate, 0.09, 0.16)
    error += {"relu": 0.012, "tanh": 0.02 + 0.004 * layers, "gelu": 0.0, "silu": 0.005}[activation]
    error += {"batch": 0.004 + 0.7 / batch, "none": 0.005 * layers, "layer": 0.003}[norm]
    return error + 0.45 * (dropout - 0.05 - 0.011 * layers) ** 2


@SUITE.add({
    "micro_batch": whole(2, 64, 2),
    "recompute_layers": whole(0, 32, 4),
    "sharding": one_of("optimizer", "none", "full", "gradients"),
    "precision": one_of("bf16", "fp32"),
    "bucket_mb": real(5, 2000, log=True),
}, optimum=-564.590558, median=-247.557)
def throughput_oom(micro_batch: int, recompute_layers: int, sharding: str, precision: str,
                   bucket_mb: float) -> float | None:
    """Negated samples per second; the best point is just short of running out of memory."""
    width = {"bf16": 1.0, "fp32": 1.8}[precision]
    recomputed = recompute_layers / 32
    state_gb = {"none": 44, "optimizer": 23, "gradients": 18, "full": 8}[sharding]
    activations_gb = 3.4 * micro_batch * width * (1 - 0.86 * recomputed)
    if state_gb + activations_gb + 0.012 * bucket_mb > 80:
        return None
    tile_waste = 1.0 if micro_batch % 4 == 0 else 1.025
    compute_ms = 9 * width * (micro_batch + 5) * (1 + 0.52 * recomputed ** 1.7) * tile_waste
    traffic_ms: float = {"none": 120, "optimizer": 135, "gradients": 175, "full": 330}[sharding]
    traffic_ms *= 1 + 22 / bucket_mb
    exposed = 0.25 + 0.75 * bucket_mb / (bucket_mb + 900)
    hidden_ms = min(traffic_ms * (1 - exposed), 0.6 * compute_ms)
    return -8000 * micro_batch / (compute_ms + traffic_ms - hidden_ms)


@SUITE.add({
    "block_m": one_of(16, 32, 64, 128, 256),
    "block_n": one_of(16, 32, 64, 128, 256),
    "block_k": one_of(16, 32, 64, 128),
    "warps": one_of(2, 4, 8, 16),
    "stages": whole(1, 4),
    "order": one_of("row", "grouped", "column"),
}, optimum=0.22617721, median=0.78488)
def kernel_tiles(block_m: int, block_n: int, block_k: int, warps: int, stages: int,
                 order: str) -> float | None:
    """Matrix-multiply kernel time in ms over 4,800 discrete settings, with cliffs."""
    m, n, k, units = 2880, 1600, 4096, 108
    shared_kb = 2 * (block_m + block_n) * block_k * stages / 1024
    if shared_kb > 100:
        return None
    registers = 36 + block_m * block_n / (32 * warps) + block_k / 4
    resident = max(1, min(int(100 / shared_kb), int(2048 / (warps * min(registers, 255))), 8))
    blocks = math.ceil(m / block_m) * math.ceil(n / block_n)
    slots = units * resident
    padding = math.ceil(blocks / slots) * slots * block_m * block_n / (m * n)
    per_warp = block_m * block_n / warps
    arithmetic = 0.13 * padding * (1 + 420 / per_warp) * (1 + 10 / block_k)
    arithmetic *= max(1.0, 8 / (warps * resident)) ** 0.6
    reuse = {"row": (1.0, 0.55), "grouped": (0.6, 0.6), "column": (0.5, 1.15)}[order]
    memory = k / 340 * (reuse[0] / block_m + reuse[1] / block_n) * (1.35 if block_k == 16 else 1)
    overlap = (0.0, 0.6, 0.88, 0.93)[stages - 1]
    time = max(arithmetic, memory) + (1 - overlap) * min(arithmetic, memory)
    if registers > 168:
        time *= 2.5  # registers spill
    return time + (0.006 if order == "grouped" else 0.0)


@SUITE.add({
    "workers": whole(1, 32),
    "prefetch": one_of(1, 2, 4, 8, 16),
    "threads": one_of(1, 2, 4, 8),
    "decoder": one_of("reference", "simd", "device"),
    "pin_memory": one_of("off", "on"),
    "read_kb": real(16, 65536, log=True),
}, optimum=80.6292091, median=129.312, noise=0.04)
def noisy_loader(workers: int, prefetch: int, threads: int, decoder: str, pin_memory: str,
                 read_kb: float) -> float:
    """Step time in ms of an input pipeline, measured with 4% noise."""
    cores = 24
    decode = {"reference": 1500, "simd": 820, "device": 260}[decoder] / threads ** 0.6
    read = 170 * (1 + 0.11 * log(read_kb / 3000) ** 2)
    crowding = max(1.0, workers * threads / cores)
    supply = (decode + read) / workers * crowding ** 0.8
    step: float = 62 + (17 if decoder == "device" else 0) + (3 if pin_memory == "on" else 11)
    step *= 1 + 0.07 * log(crowding) + 0.004 * workers
    stalls = 0.45 * supply / prefetch
    paging = (0.09 if pin_memory == "on" else 0.04) * max(0, workers * prefetch - 64)
    return (step ** 4 + supply ** 4) ** 0.25 + stalls + paging


@SUITE.add({
    "optimizer": one_of("sgd", "rmsprop", "adamw", "lion"),
    "lr": real(1e-5, 1.0, log=True),
    "weight_decay": real(1e-5, 1.0, log=True),
    "momentum": real(0, 0.99, when={"optimizer": ["sgd", "rmsprop"]}),
    "nesterov": one_of("off", "on", when={"optimizer": ["sgd"]}),
    "beta1": real(0.5, 0.99, when={"optimizer": ["adamw", "lion"]}),
    "eps": real(1e-10, 1e-3, log=True, when={"optimizer": ["adamw", "rmsprop"]}),
}, optimum=0.1, median=0.315431)
def optimizer_choice(optimizer: str, lr: float, weight_decay: float, momentum: float = 0,
                     nesterov: str = "", beta1: float = 0, eps: float = 0) -> float:
    """Conditional space: the most forgiving optimizer is not the best one once tuned."""
    rate, decay = log10(lr), log10(weight_decay)
    if optimizer == "sgd":
        memory = -log10(1 - momentum)
        error = 0.100 + bowl(rate + memory + 0.35, 0.13, 0.3) + 0.05 * (memory - 0.85) ** 2
        error += bowl(decay + 3.4, 0.015, 0.05) + (0.008 if nesterov == "off" else 0.0)
    elif optimizer == "rmsprop":
        error = 0.150 + bowl(rate - log10(1 - momentum) + 3.0, 0.1, 0.2)
        error += 0.04 * (momentum - 0.4) ** 2 + bowl(decay + 4.0, 0.01, 0.04)
        error += 0.002 * (log10(eps) + 6) ** 2
    elif optimizer == "adamw":
        error = 0.125 + bowl(rate + 2.8, 0.07, 0.14) + 0.2 * (beta1 - 0.88) ** 2
        error += bowl(decay + 1.5, 0.008, 0.04) + bowl(log10(eps) + 7.5, 0.002, 0.012)
    else:
        error = 0.118 + bowl(rate + 3.9, 0.14, 0.26) + 0.6 * (beta1 - 0.92) ** 2
        error += bowl(decay + 0.8, 0.016, 0.05)
    return min(error, 0.9)  # no worse than guessing
