"""Trains a small network to tell three spirals apart, and prints the time to a target accuracy.

It runs alone, or as one rank of a PyTorchJob, which sets WORLD_SIZE, RANK and MASTER_ADDR.
"""

# Parts of torch have no type annotations.
# mypy: allow-untyped-calls

import argparse
import math
import os
import sys
import time

import torch
from torch import distributed, nn

CLASSES = 3
TRAINING_POINTS = 8192
VALIDATION_POINTS = 2048


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--learning-rate", type=float, default=0.001)
    parser.add_argument("--batch-size", type=int, default=32, help="for each rank")
    parser.add_argument("--target-accuracy", type=float, default=0.97)
    parser.add_argument("--max-epochs", type=int, default=20)
    return parser.parse_args()


def spirals(count: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Returns noisy points on interleaved spirals, and the spiral that each belongs to."""
    labels = torch.randint(CLASSES, (count,))
    radius = 0.1 + 0.9 * torch.rand(count)
    angle = 2 * math.pi * (1.5 * radius + labels / CLASSES) + 0.25 * torch.randn(count)
    return torch.stack([radius * angle.cos(), radius * angle.sin()], dim=1), labels


def train(options: argparse.Namespace, rank: int, ranks: int) -> float | None:
    """Returns the seconds taken to reach the target, or None if the epochs ran out."""
    torch.manual_seed(0)  # Every rank makes the same data and shuffles it in the same way.
    points, labels = spirals(TRAINING_POINTS)
    held_points, held_labels = spirals(VALIDATION_POINTS)
    network = nn.Sequential(
        nn.Linear(2, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, CLASSES))
    model = nn.parallel.DistributedDataParallel(network) if ranks > 1 else network
    optimizer = torch.optim.Adam(model.parameters(), lr=options.learning_rate)
    share = TRAINING_POINTS // ranks

    start = time.perf_counter()
    for epoch in range(1, options.max_epochs + 1):
        mine = torch.randperm(TRAINING_POINTS)[rank * share:(rank + 1) * share]
        for batch in torch.split(mine, options.batch_size):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(points[batch]), labels[batch]).backward()
            optimizer.step()
        with torch.no_grad():
            accuracy = (network(held_points).argmax(dim=1) == held_labels).float().mean()
        if ranks > 1:
            distributed.broadcast(accuracy, src=0)  # All ranks must stop at the same epoch.
        print(f"epoch {epoch}: accuracy {accuracy.item():.4f}", flush=True)
        if accuracy.item() >= options.target_accuracy:
            return time.perf_counter() - start
    return None


def main() -> None:
    options = parse_options()
    rank, ranks = int(os.environ.get("RANK", "0")), int(os.environ.get("WORLD_SIZE", "1"))
    if ranks > 1:
        distributed.init_process_group("gloo")
    elapsed = train(options, rank, ranks)
    if ranks > 1:
        distributed.destroy_process_group()
    if elapsed is None:
        sys.exit(f"accuracy {options.target_accuracy} not reached in {options.max_epochs} epochs")
    print(f"Elapsed time: {elapsed:.3f} seconds")


if __name__ == "__main__":
    main()
