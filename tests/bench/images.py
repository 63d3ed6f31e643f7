"""Times the image examples' kernels beside OpenCV and scikit-learn, once their results agree."""

import argparse
import os
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import cv2
import numpy as np
import sklearn
from sklearn.cluster import DBSCAN

import tilert
from tests.images import inputs, peers
from tests.images.modules import image_module
from tests.support.devices import GPU, devices
from tests.support.elements import Array

Results = dict[str, Array]


@dataclass
class Workload:
    kernel: str
    given: dict[str, Any]
    results: Results  # the room for them
    is_right: Callable[[Results], bool]
    peer: Callable[[], object]


def preparation(source: tuple[int, int], size: tuple[int, int], channels: int) -> Workload:
    """A tenth of each side is cropped."""
    bgr, (width, height) = inputs.photo(*source), size
    crop = width // 20, height // 20, width * 9 // 10, height * 9 // 10
    peer = partial(peers.prepared, bgr, size, crop, 5, channels)
    given = {"bgr": bgr, "resized_width": width, "resized_height": height}
    given |= {"left": crop[0], "top": crop[1], "blur": 5}
    expected = peer()
    return Workload(
        "prepare",
        given,
        {"result": np.zeros_like(expected)},
        lambda found: bool(cv2.absdiff(found["result"], expected).max() <= 1),
        peer,
    )


def labelling(make_mask: Callable[[], Array]) -> Workload:
    mask = make_mask()
    labels = np.zeros(mask.shape, "i4")
    return Workload(
        "label_components",
        {"image": mask, "threshold": 0, "diagonals": True},
        {"labels": np.zeros_like(labels), "count": np.zeros((), "i4")},
        lambda found: np.array_equal(found["labels"], peers.components(mask, True)),
        lambda: cv2.connectedComponents(mask, labels),
    )


def tracing(make_mask: Callable[[], Array]) -> Workload:
    mask = make_mask()
    expected = peers.contours(mask)
    points = sum(len(line) // 8 for _, line in expected.values())
    shapes = {"contours": (len(expected), 3), "points": (points, 2), "counts": (2,)}
    return Workload(
        "find_contours",
        {"image": mask, "threshold": 0},
        {name: np.zeros(shape, "i4") for name, shape in shapes.items()},
        lambda found: peers.tile_contours(found["contours"], found["points"]) == expected,
        lambda: cv2.findContours(mask, cv2.RETR_TREE, cv2.CHAIN_APPROX_NONE),
    )


def clustering(count: int, clusters: int, radius: float) -> Workload:
    points = inputs.blobs(count, clusters)
    expected = peers.clusters(points, radius, 5)
    return Workload(
        "dbscan",
        {"points": points, "radius": radius, "min_points": 5},
        {"labels": np.zeros(count, "i4"), "count": np.zeros((), "i4")},
        lambda found: np.array_equal(found["labels"], expected),
        lambda: DBSCAN(radius, min_samples=5, n_jobs=-1).fit(points),
    )


def photo_mask(width: int, height: int) -> Array:
    return inputs.white_where(inputs.grey_photo(width, height) > 128)


MASKS: dict[str, Callable[[], Array]] = {
    "photo 451x300": partial(photo_mask, 451, 300),
    "photo 3840x2160": partial(photo_mask, 3840, 2160),
    "noise 1920x1080": partial(inputs.noise, 1920, 1080, 0.5),
    "spiral 1920x1080": partial(inputs.spiral, 1920, 1080),
}
WORKLOADS: dict[str, Callable[[], Workload]] = {
    "prepare 451x300 to 256x170, RGB": partial(preparation, (451, 300), (256, 170), 3),
    "prepare 3840x2160 to 1600x900, RGB": partial(preparation, (3840, 2160), (1600, 900), 3),
    "prepare 3840x2160 to 1600x900, grey": partial(preparation, (3840, 2160), (1600, 900), 1),
    "prepare 1280x720 to 3840x2160, RGB": partial(preparation, (1280, 720), (3840, 2160), 3),
    **{f"components {name}": partial(labelling, mask) for name, mask in MASKS.items()},
    **{f"contours {name}": partial(tracing, mask) for name, mask in MASKS.items()},
    "dbscan 10,000 points": partial(clustering, 10_000, 10, 0.2),
    "dbscan 500,000 points": partial(clustering, 500_000, 100, 0.08),
}


def least_milliseconds(call: Callable[[], object], seconds: float) -> float:
    times: list[float] = []
    while sum(times) < seconds:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return 1e3 * min(times)


class WrongResultError(Exception):
    """A kernel disagrees with its peer."""


def runners(workload: Workload, device: str) -> list[Callable[[], object]]:
    """One for the CPU. A GPU's second also copies from pinned memory, and back to it."""
    kernel: Any = tilert.load(image_module(workload.kernel, device), device)[workload.kernel]
    if device == "cpu":
        calls: list[Callable[[], object]] = [partial(kernel, **workload.given, **workload.results)]
        found = workload.results
    else:
        import torch

        arrays = {k: v for k, v in workload.given.items() if isinstance(v, np.ndarray)}
        host = {k: torch.from_numpy(v).pin_memory() for k, v in (arrays | workload.results).items()}
        there = {name: tensor.cuda() for name, tensor in host.items()}
        found, arguments = (
            {name: host[name].numpy() for name in workload.results},
            workload.given | there,
        )

        def call(uploads: Results, downloads: Results) -> None:
            for name in uploads:
                there[name].copy_(host[name], non_blocking=True)
            kernel(**arguments)
            for name in downloads:
                host[name].copy_(there[name], non_blocking=True)
            torch.cuda.synchronize()

        for name in found:
            there[name].zero_()
        calls = [partial(call, {}, {}), partial(call, arrays, found)]
    calls[-1]()
    tilert.synchronize()
    if not workload.is_right(found):
        raise WrongResultError(f"wrong on {device}")
    return calls


def main() -> int:
    parser = argparse.ArgumentParser("./build.sh bench-images", description=__doc__)
    parser.add_argument("names", nargs="*", help="the workloads whose names start so")
    parser.add_argument("--rounds", type=int, default=5, help="in which the runners take turns")
    parser.add_argument("--seconds", type=float, default=0.1, help="of each runner in a round")
    options = parser.parse_args()
    chosen = [name for name in WORKLOADS if name.startswith(tuple(options.names or [""]))]
    if not chosen or options.rounds < 1 or options.seconds <= 0:
        parser.error("there is nothing to time; the workloads are:\n  " + "\n  ".join(WORKLOADS))

    targets = ["cpu", GPU] if GPU in devices() else ["cpu"]
    columns = ["Peer", "CPU", "Ratio"] + ["GPU", "Ratio", "With copies", "Ratio"] * (GPU in targets)
    threads = len(os.sched_getaffinity(0))
    print(f"{threads} threads, OpenCV {cv2.__version__}, scikit-learn {sklearn.__version__}\n")
    print(f"| Milliseconds | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    status = 0
    for name in chosen:
        workload = WORKLOADS[name]()
        try:
            calls = [workload.peer, *(c for device in targets for c in runners(workload, device))]
        except (WrongResultError, tilert.Error) as error:
            print(f"| {name} | {error} |", flush=True)
            status = 1
            continue
        rounds = [
            [least_milliseconds(call, options.seconds) for call in calls]
            for _ in range(options.rounds)
        ]
        peer, *ours = np.min(rounds, axis=0)
        cells = " | ".join(f"{taken:.3f} | {peer / taken:.1f}" for taken in ours)
        print(f"| {name} | {peer:.3f} | {cells} |", flush=True)
    return status


if __name__ == "__main__":
    sys.exit(main())
