"""Times whole PyTorch programs by the host's clock, as the example applications time themselves."""

import time
from collections.abc import Callable
from typing import Any

import torch


def captured(work: Callable[[], object], device: Any) -> Callable[[], object]:
    """Runs the work once, to compile and tune it. On a GPU, gives it as a CUDA graph."""
    work()
    if torch.device(device).type != "cuda":
        return work
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        work()
    return lambda: (graph.replay(), work)  # a graph does not keep the work's tensors alive


def best_seconds(work: Callable[[], object], rounds: int, device: Any) -> float:
    wait = torch.get_device_module(torch.device(device)).synchronize
    times = []
    for _ in range(rounds):
        wait()
        start = time.perf_counter()
        work()
        wait()
        times.append(time.perf_counter() - start)
    return min(times)
