"""Generated programs give `ref`'s results, exactly, on every other device."""

import os

import pytest

from tests.generator import differential
from tests.generator.differential import (
    BATCH,
    GPU_SEEDS,
    as_test,
    batch,
    devices_for,
    find_failures,
    shrink,
    tiled_programs,
)
from tests.generator.program import PATTERNS, generate
from tests.support.build import USES_PREBUILT, compiled, scratch_file
from tests.support.devices import SIMULATOR, devices
from tests.support.launch import run_everywhere

QUICK_SEEDS = range(0, 100, BATCH)
LONG_SEEDS = range(0, int(os.environ.get("TILE_PROGRAMS", "20000")), BATCH)


def check_batch(first_seed):
    programs = batch(first_seed)
    tested = devices_for(first_seed, tuple(device for device in devices() if device != "ref"))
    failures = find_failures(programs, tested)
    for program in programs:
        if failure := failures.get(program.name):
            if not USES_PREBUILT:
                program, failure = shrink(program, failure, tested)
            pytest.fail(f"{as_test(program, failure)}\nAll failures: {failures}", pytrace=False)


@pytest.mark.parametrize("first_seed", GPU_SEEDS if USES_PREBUILT else QUICK_SEEDS)
def test_quick_set(first_seed):
    check_batch(first_seed)


@pytest.mark.long
@pytest.mark.parametrize("first_seed", LONG_SEEDS)
def test_long_set(first_seed):
    check_batch(first_seed)


def test_most_programs_avoid_the_fallback():
    tiled = sum(tiled_programs(batch(seed)) for seed in QUICK_SEEDS)
    assert tiled >= 0.8 * len(QUICK_SEEDS) * BATCH


def test_the_quick_set_has_every_pattern_and_programs_with_none():
    programs = [program for seed in QUICK_SEEDS for program in batch(seed)]
    patterns = {part.label for program in programs for part in program.tree.children}
    assert {pattern.__name__ for _, pattern in PATTERNS} <= patterns
    assert sum("@" not in program.source for program in programs) >= 15


def test_the_quick_set_simulates_clusters():
    seeds = [seed for seed in QUICK_SEEDS if devices_for(seed, (SIMULATOR,)) != (SIMULATOR,)]
    assert sum("const cluster" in p.source for seed in seeds for p in batch(seed)) >= 3


def test_a_recorded_tree_gives_the_same_program():
    for program in batch(0):
        again = generate(program.name, program.tree)
        assert (again.source, again.launches) == (program.source, program.launches)


def test_a_planted_fault_is_found_and_shrunk(monkeypatch):
    """The fault: on the CPU, every `max` reduction becomes a `min`."""

    def faulty(module, name, device, arguments):
        if device == "cpu":
            text = sources[module].replace("max(", "min(")
            module = compiled(scratch_file("planted.tile", text), "--arch", "cpu")
        return run_everywhere(module, name, device, arguments)

    def remembering(source, *options):
        sources[module := compiled(source, *options)] = source.read_text()
        return module

    sources = {}
    monkeypatch.setattr(differential, "run_everywhere", faulty)
    monkeypatch.setattr(differential, "compiled", remembering)
    programs = [p for p in batch(0) if "max(" in p.source][:5]
    failures = find_failures(programs, ("cpu",))
    longest = max((p for p in programs if p.name in failures), key=lambda p: len(p.source))
    small, failure = shrink(longest, failures[longest.name], ("cpu",))
    assert failure.startswith("cpu: wrong")
    assert "max(" in small.source
    assert len(small.source) < min(300, len(longest.source))
