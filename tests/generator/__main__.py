"""python3 -m tests.generator: tries generated programs, and shrinks one of each kind of failure."""

import argparse
import multiprocessing
import sys
from collections import defaultdict

from tests.generator.differential import (
    BATCH,
    Failures,
    as_test,
    batch,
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
    parser.add_argument("--devices", default=f"cpu,{SIMULATOR}")
    parser.add_argument("--jobs", type=int, default=multiprocessing.cpu_count())
    parser.add_argument("--shrink", type=int, default=1, help="how many failures of each kind")
    options = parser.parse_args()
    devices = tuple(options.devices.split(","))
    jobs = [(seed, devices) for seed in range(options.first, options.first + options.count, BATCH)]

    kinds, tiled = defaultdict(list), 0
    with multiprocessing.Pool(options.jobs) as pool:
        for failures, count in pool.imap(try_batch, jobs):
            tiled += count
            for name, failure in failures.items():
                print(f"{name}: {failure}", flush=True)
                kinds[kind_of(failure)].append((generate(name, int(name[1:])), failure))
        shortest = [
            (*failed, devices)
            for alike in kinds.values()
            for failed in sorted(alike, key=lambda f: len(f[0].source))[: options.shrink]
        ]
        for program, failure in pool.starmap(shrink, shortest, 1):
            print(f"\n{as_test(program, failure)}")
        pool.close()
        pool.join()  # so that the workers remove their files
    total, failed = len(jobs) * BATCH, sum(map(len, kinds.values()))
    print(f"{total} programs, {failed} failed, {tiled / total:.1%} avoid the fallback")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
