"""Times the digits example beside PyTorch: docs/digits.md."""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch

from tests.bench.replays import best_seconds, captured
from tests.examples.models import DIGITS, MNIST, digit_logits, digit_weights, output_of

ROUNDS = 3
TYPES = {"f32": torch.float32, "f16": torch.float16}
PEERS = ("eager", "graph", "compiled")


def classify(images: Any, weights: list[Any]) -> Any:
    return digit_logits(images, weights).argmax(1)


def is_accurate(right: int, kind: str) -> bool:
    return abs(right - 993) <= (2 if kind == "f16" else 0)


def time_program(kind: str, batch: int, runs: int, device: str) -> float:
    options = ["--device", device, "--batch", str(batch), "--time", str(runs)]
    options += ["--f16"] * (kind == "f16")
    first, second = output_of(DIGITS, MNIST, *options)[0].splitlines()
    if not is_accurate(int(first.split()[0]), kind):
        sys.exit(f"tilec is wrong in {kind}: {first}")
    return float(second.split()[0])


def prepare_peer(name: str, kind: str, batch: int, device: str) -> Callable[[], object]:
    """Gives what reads all the images, once it has read them rightly."""
    images, labels = (
        torch.from_numpy(np.load(MNIST / f"{file}.npy")).to(device) for file in ("images", "labels")
    )
    batches = [part.clone() for part in images.split(batch)]
    weights = digit_weights(TYPES[kind], device)
    network = torch.compile(classify, dynamic=False) if name == "compiled" else classify
    digits: list[Any] = []

    def read_all() -> None:
        digits[:] = [network(part, weights) for part in batches]

    work = read_all if name == "eager" else captured(read_all, device)
    work()
    if not is_accurate(int((torch.cat(digits) == labels).sum()), kind):
        sys.exit(f"PyTorch ({name}) is wrong in {kind}")
    return work


def repeat(work: Callable[[], object], runs: int) -> None:
    for _ in range(runs):
        work()


def main() -> None:
    parser = argparse.ArgumentParser(prog="./build.sh bench-digits", description=__doc__)
    parser.add_argument("--device", default="cuda:0" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--peers", default=",".join(PEERS))
    options = parser.parse_args()
    names, device = options.peers.split(","), options.device
    if unknown := set(names) - set(PEERS):
        parser.error(f"unknown peers: {', '.join(unknown)}")
    torch.backends.cudnn.benchmark = True
    print(f"| Microseconds a batch | tilec | {' | '.join(names)} | Against the best |")
    print("|---|" + "--:|" * (len(names) + 2))
    for kind in TYPES:
        for batch in (1, 1000):
            runs = 1 if batch == 1 or device == "cpu" else 100
            peers = [
                partial(repeat, prepare_peer(name, kind, batch, device), runs) for name in names
            ]
            times = [1e3 * batch * best_seconds(peer, ROUNDS, device) / runs for peer in peers]
            ours = time_program(kind, batch, runs * ROUNDS, device)
            row = " | ".join(f"{time:.1f}" for time in (ours, *times))
            print(f"| {kind}, batch {batch} | {row} | {min(times) / ours:.2f} |", flush=True)


if __name__ == "__main__":
    main()
