"""Integer arithmetic where LLVM's meaning is not Tile's, against Python's integers."""

import numpy as np
import pytest

from tests.numerics.evaluate import assert_same, evaluate, type_of


def quotient(a, b):
    return b and abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)


def remainder(a, b):
    return b and a - b * quotient(a, b)


OPERATIONS = {
    "a + b": lambda a, b, bits: a + b,
    "a * b": lambda a, b, bits: a * b,
    "a / b": lambda a, b, bits: quotient(a, b),
    "a % b": lambda a, b, bits: remainder(a, b),
    "mod(a, b)": lambda a, b, bits: b and a % b,
    "cdiv(a, b)": lambda a, b, bits: b and -(-a // b),
    "a << b": lambda a, b, bits: a << b % bits,
    "a >> b": lambda a, b, bits: a >> b % bits,
    "mulhi(a, b)": lambda a, b, bits: a * b >> bits,
    "min(a, b)": lambda a, b, bits: min(a, b),
    "abs(a)": lambda a, b, bits: abs(a),
    "clz(a)": lambda a, b, bits: bits - (a % 2**bits).bit_length(),
    "popcount(a)": lambda a, b, bits: (a % 2**bits).bit_count(),
    # Known ranges choose cheaper forms.
    "(a & 0x7fffffff) / (b & 255)": lambda a, b, bits: quotient(a & 0x7FFFFFFF, b & 255),
    "cdiv(a & 0xffff, (b & 7) + 1)": lambda a, b, bits: -(-(a & 0xFFFF) // ((b & 7) + 1)),
    "mod(a, (b & 7) + 1)": lambda a, b, bits: a % ((b & 7) + 1),
    "a % 7": lambda a, b, bits: remainder(a, 7),
}


@pytest.mark.parametrize("dtype", ["i4", "u4", "i8", "u8"])
def test_integers_wrap_and_never_trap(tmp_path, target_device, dtype):
    edges = [0, 1, 2, 3, 7, 31, 32, 33, 63, 64, 65, 1000003, 2**31, 2**31 - 1, 2**32, 2**63]
    values = np.array([*edges, 2**63 - 1], "u8").astype(dtype)
    values = np.concatenate([values, -values])
    a, b = np.repeat(values, len(values)), np.tile(values, len(values))
    results = evaluate(tmp_path, target_device, list(OPERATIONS), type_of(a), {"a": a, "b": b})
    for text, got in results.items():
        pairs = zip(a.tolist(), b.tolist(), strict=True)
        want = [OPERATIONS[text](*pair, 8 * a.itemsize) % 2**64 for pair in pairs]
        assert_same(got, np.array(want, "u8").astype(dtype), text, a, b)
