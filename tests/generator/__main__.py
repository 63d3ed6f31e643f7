"""python3 -m tests.generator: tries generated programs, and shrinks one of each kind of failure."""

import argparse
import os
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor

from tests.generator.differential import (
    BATCH,
    Failures,
    as_test,
    batch,
    devices_for,
    find_failures,
    kind_of,
    shrink,
    tiled_programs,
)
from tests.generator.program import generate
from tests.support.devices import SIMULATOR


def try_batch(job: tuple[int, tuple[str, ...]]) -> tuple[Failures, int]:
    programs = batch(job[0])
    failures = find_failures(programs, job[1])
    return failures, tiled_programs([p for p in programs if p.name not in failures])


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m tests.generator", description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=1000, help=f"rounded up to {BATCH}")
    parser.add_argument("--devices", help="by default cpu, and each simulator in turn")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--shrink", type=int, default=1, help="how many failures of each kind")
    options = parser.parse_args()
    named = tuple(options.devices.split(",")) if options.devices else None
    seeds = range(options.first, options.first + options.count, BATCH)
    jobs = [(seed, named or devices_for(seed, ("cpu", SIMULATOR))) for seed in seeds]

    kinds, tiled = defaultdict(list), 0
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(options.jobs) as pool:
        tempfile.tempdir = folder  # the workers end without removing their files
        for (_, devices), (failures, count) in zip(jobs, pool.map(try_batch, jobs), strict=True):
            tiled += count
            for name, failure in failures.items():
                print(f"{name}: {failure}", flush=True)
                kinds[kind_of(failure)].append((generate(name, int(name[1:])), failure, devices))
        shortest = [
            failed
            for alike in kinds.values()
            for failed in sorted(alike, key=lambda f: len(f[0].source))[: options.shrink]
        ]
        for shrunk in [pool.submit(shrink, *failed) for failed in shortest]:
            print(f"\n{as_test(*shrunk.result())}", flush=True)
    total, failed = len(jobs) * BATCH, sum(map(len, kinds.values()))
    print(f"{total} programs, {failed} failed, {tiled / total:.1%} avoid the fallback")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
