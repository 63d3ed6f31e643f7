"""Each mechanism of docs/cpu.md applies, and gives `ref`'s bits on every target."""

from pathlib import Path

import numpy as np
import pytest

from tests.support.build import TILERUN, compiled, run, tilec

SOURCE = Path(__file__).with_name("mechanisms.tile")
ARCHS = ["x86-64", "x86-64-v3", "x86-64-v4", pytest.param("aarch64", marks=pytest.mark.long)]
PRODUCTS = [(0, 5, 3), (3, 2, 0), (1, 1, 1), (12, 32, 128), (13, 67, 131), (541, 259, 9)]
ROWS = [(2, 1), (40, 7), (200, 32), (200, 97), (1030, 70), (3, 40001)]
SPECIAL = np.float32([-np.inf, np.inf, np.nan, -0.0, 0.0, 1, -1])

random = np.random.default_rng(0)


def whole(*shape, element=np.float32, low=-3, high=4):
    return random.integers(low, high, shape).astype(element)


def special(rows, length):
    """Each row is one value, with a few of two others strewn in."""
    values = random.choice(SPECIAL, (rows, 3))
    chosen = random.integers(1, 3, (rows, length)) * (random.random((rows, length)) < 3 / length)
    return np.take_along_axis(values, chosen, 1)


# For each kernel: what --explain says, its results, and its launches.
CASES = {
    "product": (
        "is packed",
        "y",
        [
            {"a": whole(m, k, element=element), "b": whole(k, n, element=element)}
            for m, n, k in PRODUCTS
            for element in (np.float32, np.float64, np.int32)
        ],
    ),
    "turned_product": (
        "is packed",
        "y",
        [
            {"a": whole(k, m), "b": whole(n, k, element="f2"), "bias": whole(n), "y": whole(m, n)}
            for m, n, k in PRODUCTS
        ],
    ),
    "convolution": (
        "is packed",
        "y",
        [{"a": whole(3, m, k), "b": whole(n, 3, k)} for m, n, k in PRODUCTS],
    ),
    "row_extremes": ("reduces in", "y at", [{"x": special(*shape)} for shape in ROWS]),
    "column_extremes": ("runs innermost", "y at", [{"x": special(*s).T.copy()} for s in ROWS]),
    "totals": (
        "is split among",
        "y",
        [{"x": whole(n, element=np.int32, low=-999, high=999)} for n in (0, 5, 77, 100003)],
    ),
    "transpose": (
        "is turned",
        "y",
        [{"x": whole(m, n), "other": whole(n, m)} for m, n in [(1, 1), (64, 64), (131, 70)]],
    ),
    "bins": (
        "its own copy",
        "y",
        [
            {"x": whole(70001, element="i4", high=bins + 3), "y": whole(bins, element="i4")}
            for bins in (1, 300, 4096, 4097)
        ],
    ),
    "passes": ("is kept from", "y", [{"x": whole(*s)} for s in [(2, 1), (21, 333), (11, 30000)]]),
    "windows": (
        "is tested only at its ends",
        "y",
        [
            {"x": whole(n, element=np.uint8, low=10, high=256), "step": np.int64([step])}
            for n, step in [(1, 1), (20, -1), (150, 1 << 60)]
        ],
    ),
    "from_libm": ("", "y", [{"x": whole(50, element=np.float64)}]),
}


def launch(command, arch, kernel, tensors, folder):
    words = [f"{name}={folder / name}.npy" for name in tensors]
    for name, tensor in tensors.items():
        np.save(folder / name, tensor)
    saved = {name: folder / f"result-{name}.npy" for name in CASES[kernel][1].split()}
    words += [f"--save={name}={path}" for name, path in saved.items()]
    module = compiled(SOURCE, "--arch", arch, "--verify")
    device = "ref" if arch == "ref" else "cpu"
    result = run(*command, "run", module, "--device", device, "--kernel", kernel, *words)
    assert result.returncode == 0, result.stderr
    return [np.load(path) for path in saved.values()]


@pytest.mark.parametrize("kernel", [name for name, case in CASES.items() if case[0]])
def test_it_applies(kernel):
    assert CASES[kernel][0] in tilec(SOURCE, "--arch", "cpu", "--kernel", kernel, "--explain")


@pytest.mark.parametrize("kernel", CASES)
@pytest.mark.parametrize("arch", ARCHS)
@pytest.mark.xdist_group("cpu mechanisms")
def test_it_agrees_with_ref(kernel, arch, tilerun_for_arch, tmp_path):
    for tensors in CASES[kernel][2]:
        results = launch(tilerun_for_arch, arch, kernel, tensors, tmp_path)
        wanted = launch([TILERUN], "ref", kernel, tensors, tmp_path)
        for result, expected in zip(results, wanted, strict=True):
            np.testing.assert_array_equal(result, expected)
            zeros = expected == 0
            np.testing.assert_array_equal(np.signbit(result[zeros]), np.signbit(expected[zeros]))
