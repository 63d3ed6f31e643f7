"""Times launches on the GPU, and the floors that they are set against."""

import statistics
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import torch

from tests.bench import cuda_peers

REPLAYS, WARM_UPS = 11, 2
SLOW_LAUNCH = 50_000  # microseconds, past which one launch is measure enough
LONGEST_TIMING = 500_000  # microseconds, past which there are fewer replays


def set_count(bytes_moved: int) -> int:
    """How many sets of inputs overflow L2."""
    return 1 + min(400_000_000 // bytes_moved, 48)


def elapsed(work: Callable[[], object]) -> float:
    start, stop = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    start.record()
    work()
    stop.record()
    stop.synchronize()
    return float(start.elapsed_time(stop) * 1000)


def microseconds(run: Callable[..., object], sets: list[list[Any]], in_graph: bool = True) -> float:
    """The median time of a launch, over replays of launches that rotate through the sets."""
    once = partial(run, *sets[0])
    if elapsed(once) > SLOW_LAUNCH and (again := elapsed(once)) > SLOW_LAUNCH:
        return again
    launches = len(sets) * max(1, 12 // len(sets))

    def launch_all() -> list[object]:
        """Holds every result, so that each has memory of its own."""
        return [run(*sets[number % len(sets)]) for number in range(launches)]

    replay = launch_all
    if in_graph:
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            _results = launch_all()
        replay = graph.replay
    times: list[float] = []
    while len(times) < (REPLAYS if sum(times) < LONGEST_TIMING else WARM_UPS + 1):
        times.append(elapsed(replay))
    return statistics.median(times[WARM_UPS:]) / launches


@cache
def streaming_floor(bytes_read: int, bytes_written: int) -> float:
    """The time of a kernel that only streams that many bytes in and out."""
    reads, writes = bytes_read // 16, bytes_written // 16 + 1
    sets = [
        [torch.randn(4 * reads, device="cuda"), torch.empty(4 * writes, device="cuda")]
        for _ in range(set_count(16 * (reads + writes)))
    ]
    stream = partial(cuda_peers.call, "streams", "stream_bytes")
    return min(
        microseconds(stream, [[*buffers, reads, writes, most] for buffers in sets])
        for most in (256, 512, 1024)
    )


def arithmetic_floor(operations: int) -> float:
    """Their time if every f32 lane did a multiply-add in each cycle of the highest clock."""
    gpu = torch.cuda.get_device_properties(0)
    lanes = 64 if (gpu.major, gpu.minor) <= (8, 0) else 128
    return float(operations / (2 * lanes * gpu.multi_processor_count * gpu.clock_rate / 1000))
