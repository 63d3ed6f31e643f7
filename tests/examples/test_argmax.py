"""argmax on rows made to mislead it, in every configuration that the module holds."""

import numpy as np
import pytest

from tests.examples.cases import first_largest
from tests.support.elements import tensor
from tests.support.launch import example_module, manifest_lines, run_everywhere

pytestmark = pytest.mark.xdist_group("argmax")


def hard_rows(n):
    random = np.random.default_rng(n)

    def row(background, *marks):
        values = np.full(n, background, "f4")
        for at, value in marks:
            values[at % n] = value
        return values

    yield from (row(value) for value in (0.0, -0.0, 5.0, -np.inf, np.inf, np.nan))
    yield row(-np.inf, (-1, np.finfo("f4").min))
    yield row(-0.0, (n // 2, 0.0))
    yield row(0.0, (0, -0.0))
    yield row(-1.0, (n // 3, -0.0), (-1, 0.0))
    yield row(1.0, (0, np.inf), (-1, np.nan))
    yield row(1.0, (n // 3, -np.nan), (n // 2, np.nan), (-1, np.inf))
    yield row(0.0, (n // 2, 1e-45))
    # Ties within a thread, and between lanes, warps, tiles and parts. In the second of each
    # pair the later element has the lower lane, warp or register.
    for gap in (1, 4, 32, 128, 512, 2048, n // 2 + 1):
        yield row(-3.0, (2, 7.0), (2 + gap, 7.0))
        yield row(-3.0, (gap - 1, 7.0), (gap, 7.0), (-1, 7.0))
    for start in (n // 7, n // 2, n - 2):
        yield np.where(np.arange(n) < start, -1, random.integers(0, 3, n))
    yield np.where(random.random(n) < 3 / n, np.nan, random.standard_normal(n))
    yield from (np.arange(n), -np.arange(n), random.standard_normal(n), random.standard_normal(n))


def hard_input(n, k):
    rows = np.array(list(hard_rows(n)) if n else np.zeros((3, 0)), "f4")
    m = max(2, -(-len(rows) // k))
    return rows[np.arange(m * k) % len(rows)].reshape(m, k, n).transpose(0, 2, 1)


def all_configurations(device):
    lines = manifest_lines(example_module("argmax", device), "config")
    texts = [line.split(" ", 1)[1] for line in lines]
    return {text: dict(setting.split("=") for setting in text.split()) for text in texts}


def lengths(device):
    """A full tile and an odd length for each `pick`, and several tiles of the longest."""
    tiles = sorted({int(settings["BN"]) for settings in all_configurations(device).values()})
    return [0, 1, *tiles, *(tile - 3 for tile in tiles), 3 * tiles[-1] + 1]


def check(device, x, offset):
    want = first_largest(x)
    arguments = {"x": tensor(x, "f32", offset), "index": tensor(want + 77, "i64", offset)}
    ran = run_everywhere(example_module("argmax", device), "argmax", device, arguments)
    for configuration, results in ran.items():
        np.testing.assert_array_equal(results["index"], want, f"{x.shape} with {configuration}")
    return set(ran)


@pytest.mark.parametrize("offset", [0, 1])
def test_hard_rows_in_every_configuration(target_device, offset):
    ran = set()
    for n in lengths(target_device):
        for k in (1, 4, 67) if n < 300 else (1, 3):
            ran |= check(target_device, hard_input(n, k), offset)
    assert ran == set(all_configurations(target_device))


def test_ties_between_parts_of_several_tiles(target_device):
    every = all_configurations(target_device).values()
    n = max(int(settings["PARTS"]) * int(settings["BN"]) for settings in every) + 4099
    x = np.zeros((3, n, 1), "f4")
    x[0, n // 3 :: 1001] = 1
    x[1, -1] = 1
    x[2, n // 2 :: 4097] = np.nan
    check(target_device, x, offset=1)
