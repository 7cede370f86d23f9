"""Models of training runs whose learning curves cross, so a fast start may end badly."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from problem import Point, Problem, Space, one_of, real, whole

# The loss once a share `t` of the run is done; NaN if it has diverged.
Shape = Callable[..., float]


@dataclass
class Family:
    """A family of curves. `noise` is relative, and `digits` is the number of printed decimals."""

    name: str
    space: Space
    shape: Shape
    length: int
    noise: float
    digits: int

    def final(self, **point: float) -> float | None:
        loss = self.shape(1.0, **point)
        return None if math.isnan(loss) else loss

    @cached_property
    def problem(self) -> Problem:
        """Returns the problem of the noise-free final loss. Random descent finds its optimum."""
        problem = Problem(self.name, self.space, self.final, math.inf)
        rng = random.Random(0)
        best: Point = {}
        for turn in range(30_000):
            point = problem.draw(rng)
            for name in best if turn > 5000 else ():
                if rng.random() < 0.6:
                    point[name] = best[name]
                elif self.space[name]["type"] == "float":
                    point[name] = best[name] + (point[name] - best[name]) * rng.random()**4
            if (loss := self.final(**point)) is not None and loss < problem.optimum:
                problem.optimum, best = loss, point
        return problem

    def readings(self, point: Point, seed: int, trial: int) -> list[float]:
        """Returns noisy readings. Half of the noise's variance carries over to the next step."""
        rng = random.Random(f"{self.name}/{seed}/{trial}")
        drift, readings = rng.gauss(0, self.noise), []
        for step in range(1, self.length + 1):
            drift = math.sqrt(0.5) * (drift + rng.gauss(0, self.noise))
            loss = self.shape(step / self.length, **point)
            readings.append(round(loss * math.exp(drift), self.digits))
        return readings

    def crossing(self) -> float:
        """Returns the share of pairs that swap rank after step 1, in the better half of points."""
        rng = random.Random(0)
        points = [self.problem.draw(rng) for _ in range(400)]
        ends = sorted((loss, self.shape(1 / self.length, **point)) for point in points
                      if (loss := self.final(**point)) is not None)
        starts = [start for _, start in ends[:len(ends) // 2]]
        swapped = [a > b for k, a in enumerate(starts) for b in starts[k + 1:]]
        return sum(swapped) / len(swapped)


FAMILIES: dict[str, Family] = {}


def family(space: Space, length: int, noise: float, digits: int = 6) -> Callable[[Shape], Shape]:
    def register(shape: Shape) -> Shape:
        FAMILIES[shape.__name__] = Family(shape.__name__, space, shape, length, noise, digits)
        return shape
    return register


def off(value: float, best: float) -> float:
    """Returns the squared distance on a log10 scale."""
    return math.log10(value / best)**2


@family({"lr": real(1e-4, 1, log=True), "momentum": real(0, 0.95),
         "batch": one_of(16, 32, 64, 128, 256)}, length=27, noise=0.01)
def noisy_quadratic(t: float, lr: float, momentum: float, batch: int) -> float:
    """SGD: a large step falls quickly, to a high floor."""
    step, updates = lr / (1 - momentum), t * 60_000 / batch
    if step > 2 and t > 0.1:
        return math.nan
    left = [(h, math.exp(-2 * step * h * updates)) for h in (1, 0.3, 0.1, 0.03, 0.01)]
    return 0.1 + 0.03 * (momentum - 0.8)**2 + sum(
        h * share + (1 - share) * 6 * step / batch for h, share in left)


@family({"lr": real(1e-5, 1e-1, log=True), "dropout": real(0, 0.7),
         "weight_decay": real(1e-6, 1e-1, log=True)}, length=40, noise=0.01)
def overfitting(t: float, lr: float, dropout: float, weight_decay: float) -> float:
    """Regularisation slows the start; without it the validation loss turns up again."""
    progress = 14 * t * (lr / 3e-3)**0.5 * (1 - dropout)
    guard = 3 * dropout + 0.5 * math.log1p(weight_decay / 1e-4)
    return float(0.3 + 2 / (1 + progress)**1.5 + 0.5 * dropout**3 + 0.8 * weight_decay**0.5 +
                 0.25 * math.log1p(progress / 3) * math.exp(-guard) + 1.5 * lr**0.7)


@family({"width": one_of(64, 128, 256, 512, 1024), "depth": whole(2, 12),
         "lr": real(1e-5, 1e-2, log=True), "warmup": real(0, 0.3)}, length=81, noise=0.005)
def model_size(t: float, width: int, depth: int, lr: float, warmup: float) -> float:
    """In a fixed time a small model sees more data, and a large one learns more from it."""
    size = depth * width**2 / 1e6
    data = 3000 * t * t / (t + warmup) / size**0.7
    return float(1.7 + 0.7 / size**0.25 + 4 / (1 + data)**0.35 + 0.3 * off(lr, 0.2 / width) +
                 0.1 * off(width / depth, 80) + 100 * lr * math.exp(-25 * warmup))


@family({"lr": real(1e-3, 3, log=True), "weight_decay": real(1e-6, 1e-2, log=True),
         "augment": one_of("none", "flip", "mixup"), "smoothing": real(0, 0.3)},
        length=100, noise=0.015, digits=3)
def cosine_schedule(t: float, lr: float, weight_decay: float, augment: str,
                    smoothing: float) -> float:
    """An error rate: the best learning rate looks poor until it has decayed."""
    gain, pace = {"none": (0.04, 1.4), "flip": (0.015, 1), "mixup": (0, 0.6)}[augment]
    end = (0.05 + gain + 0.02 * off(lr, 0.1) + 0.008 * off(weight_decay, 5e-4) +
           0.3 * (smoothing - 0.1)**2)
    heat = 0.12 * math.sqrt(lr) * (1 + math.cos(math.pi * t)) / 2
    return min(0.9, end + heat + 0.9 * math.exp(-t * pace * 60 * min(lr, 0.2)**0.4))


@family({"lr": real(1e-6, 1e-3, log=True), "warmup": real(0, 0.3), "frozen": whole(0, 10)},
        length=12, noise=0.015, digits=3)
def fine_tuning(t: float, lr: float, warmup: float, frozen: int) -> float:
    """A short run, in which many trials tie at chance on the first step."""
    progress = max(0.0, t - warmup / 2) * 12 * (lr / 5e-5)**0.6 * (1 + frozen / 10)
    end = (0.1 + 0.06 * off(lr, 3e-5) + 0.0012 * (frozen - 3)**2 + 0.6 * (warmup - 0.12)**2)
    return min(0.5, end + 0.5 * math.exp(-progress))


@family({"x": real(0, 1), "y": real(0, 1), "z": real(0, 1)}, length=30, noise=0.02)
def hare_and_tortoise(t: float, x: float, y: float, z: float) -> float:
    """The early speed keeps rising with x, well past the x with the best final loss."""
    end = 0.2 + (x - 0.35)**2 + (y - 0.7)**2 + 0.5 * (z - 0.25)**2
    return end + (1.5 - end) * math.exp(-t * (4 + 12 * x))


@family({"lr": real(1e-5, 1, log=True), "dropout": real(0, 0.8), "momentum": real(0, 1),
         "width": one_of(32, 64, 128, 256)}, length=27, noise=0.02)
def gentle(t: float, lr: float, dropout: float, momentum: float, width: int) -> float:
    """The early loss predicts the final loss well, but not perfectly."""
    end = (0.2 + 0.1 * off(lr, 3e-2) + 1.5 * (dropout - 0.15)**2 + (momentum - 0.85)**2 +
           6 / width)
    return float(end + 0.8 * math.exp(-t * 7 * (lr / 1e-2)**0.12 * (100 / width)**0.2))


@family({"x": real(-3, 3), "y": real(-3, 3)}, length=50, noise=0.015)
def rippled(t: float, x: float, y: float) -> float:
    """Many local minima, and a speed that changes from one to the next."""
    end = 1 + 0.1 * ((x - 1.7)**2 + (y + 1.2)**2) + 0.25 * (2 - math.cos(4 * x) - math.cos(3 * y))
    return end + 2 * math.exp(-t * (8 + 4 * math.sin(2 * x + y)))


@family({name: real(0, 1) for name in "abcdef"}, length=64, noise=0.02)
def power_law(t: float, a: float, b: float, c: float, d: float, e: float, f: float) -> float:
    """Six parameters, with a speed that has no bearing on the end."""
    end = (0.5 + (a - 0.25)**2 + 2 * (b - 0.5 * a - 0.55)**2 + 0.6 * abs(c - 0.8) +
           0.3 * (d - 0.3)**2)
    return float(end + 0.12 * (0.5 + e + 0.3 * math.sin(7 * a + 3 * f)) * (t**-0.5 - 1))


@family({"lr": real(1e-4, 1, log=True), "weight_decay": real(1e-6, 1e-1, log=True)},
        length=20, noise=0.03)
def two_knobs(t: float, lr: float, weight_decay: float) -> float:
    """The noise is high, and the space is so small that most trials are soon near the best."""
    end = 0.25 + 0.15 * off(lr, 4e-3) + 0.04 * off(weight_decay, 2e-3)
    return float(end + 2 * math.exp(-t * 8 * (lr / 4e-3)**0.3))
