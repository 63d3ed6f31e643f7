"""Compiles every module that the GPU tests need into build/prebuilt."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from tests.debugging.programs import TRACED_HEADER, gpu_modules
from tests.examples.test_products import SHAPES
from tests.generator import differential
from tests.python.modules import prebuilt_modules
from tests.support import runs
from tests.support.build import EXAMPLE_SOURCES, PREBUILT, prebuild, scratch
from tests.support.devices import GPU, GPU_ARCH, gpu_arch
from tests.support.directives import language_tests, long_tests, parse_directives
from tests.support.repeater import REPEATER


def main() -> None:
    PREBUILT.mkdir(exist_ok=True)
    for stale in PREBUILT.glob("*.so.xz"):  # the rest is the benchmark's
        stale.unlink()
    shutil.copy(REPEATER, PREBUILT)
    scratch()  # before any thread asks for it

    jobs = [partial(prebuild, source, "--arch", gpu_arch()) for source in EXAMPLE_SOURCES.values()]
    jobs += [partial(prebuild, EXAMPLE_SOURCES[name], "--arch", GPU_ARCH) for name in SHAPES]
    for source in (language_tests() | long_tests()).values():
        variants = {runs.module_options(line, (GPU,)) for line in parse_directives(source).runs}
        jobs += [partial(prebuild, source, *options) for options in variants]
    for source, options, suffix in (TRACED_HEADER, *gpu_modules().values()):
        jobs.append(partial(prebuild, source, *options, suffix=suffix))
    jobs += [partial(prebuild, source, *options) for source, options in prebuilt_modules()]
    for seed in differential.GPU_SEEDS:
        source = differential.source_file(differential.batch(seed))
        jobs.append(partial(prebuild, source, *differential.module_options((GPU,))))

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for job in [pool.submit(job) for job in jobs]:
            job.result()
    size = sum(path.stat().st_size for path in PREBUILT.iterdir())
    print(f"{len(jobs)} modules, {size / 1e6:.1f} MB, in {PREBUILT}")


if __name__ == "__main__":
    main()
