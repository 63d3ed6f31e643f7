"""The Python package, and through it the runtime's launches by name."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import tilert
from tests.support.build import compiled

SOURCE = Path(__file__).with_name("runtime_kernels.tile")


@pytest.fixture(scope="module")
def module():
    return tilert.load(compiled(SOURCE, "--arch", "cpu"))


def grid(rows, columns, dtype=np.int32):
    return np.arange(rows * columns, dtype=dtype).reshape(rows, columns)


class Foreign:
    """An array that is known only through DLPack."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def test_results_are_allocated_and_defaults_apply(module):
    x = grid(3, 5, np.float64)
    x.flags.writeable = False
    y = module.scale(x)
    assert y.dtype == np.float64 and (y == 2 * x).all()
    assert module.scale(x, y, factor=np.float32(0.5)) is y and (y == x / 2).all()
    assert module.scale(x[:0]).shape == (0, 5)


def test_sizes_are_solved_or_given(module):
    total, ramp = module["pairs"](np.arange(7), R=2)
    assert total.shape == () and total == 15 and (ramp == grid(2, 3)).all()


@pytest.mark.parametrize("code", "?bBhHiIlLefd")
def test_the_type_picks_the_specialisation(module, code):
    x = np.array([0, 1, 100]).astype(code)
    y = module.same(x)
    assert y.dtype == x.dtype and (y == x).all()


def test_bits_carry_bf16(module):
    x = np.array([[0x3F80, 0xC040]], np.uint16)
    assert module.scale(tilert.Bits(x, "bf16")).tolist() == [[0x4000, 0xC0C0]]


def test_any_dlpack_array_is_used_in_place(module):
    x, y = grid(4, 6), np.zeros((6, 4), np.int32)
    references = sys.getrefcount(x)
    module.accumulate(Foreign(x), Foreign(y.T))
    assert (x == y.T).all() and sys.getrefcount(x) == references
    assert (module.same(Foreign(x[1])) == x[1]).all()


def test_every_scalar_type_arrives_exactly(module, capsys):
    module.echo(True, -(2**31), 2**32 - 1, -(2**63), 2**64 - 1, 0.125, 0.1, np.zeros((), np.int32))
    numbers = "-2147483648 4294967295 -9223372036854775808 18446744073709551615"
    assert capsys.readouterr().out == f"got true {numbers} 0.125 0.1\n"


def test_interleaved_reversed_broadcast_and_aliased_tensors_are_legal(module):
    both = grid(3, 8)
    want = both[:, 1::2] + both[::-1, ::2]
    assert (module.accumulate(both[::-1, ::2], both[:, 1::2]) == want).all()
    y = grid(2, 2)
    module.accumulate(y, y, np.array([10, 20], np.int32))
    module.accumulate(np.broadcast_to(np.int32(1), (2, 2)), y)
    assert y.tolist() == [[11, 23], [15, 27]]


SQUARE, FLOATS = grid(3, 3), grid(3, 4, np.float32)
FOLDED = np.lib.stride_tricks.as_strided(grid(3, 3), (3, 3), (4, 4))
ECHO = {"flag": True, **dict.fromkeys("abcdef", 0), "calls": np.zeros((), np.int32)}


@pytest.mark.parametrize(
    ("kernel", "arguments", "words"),
    [
        ("scale", {"x": SQUARE}, r"'x' has type i32.*case T = \{f32, f64, bf16\}"),
        ("scale", {"x": FLOATS[0]}, "has rank 1, but must have rank 2"),
        ("scale", {"x": FLOATS, "y": grid(4, 3, np.float32).T}, "'y' must be dense and row-major"),
        ("scale", {"x": FLOATS, "y": FLOATS[:2]}, r"shape \[2, 4\], but its extent M must be 3"),
        ("scale", {"x": FLOATS, "y": FLOATS}, "'y' is written, and overlaps 'x'"),
        ("scale", {"x": FLOATS, "T": "f64"}, "kernel 'scale'"),
        ("scale", {"x": FLOATS, "speed": 3}, "no parameter or size 'speed'"),
        ("scale", {"x": FLOATS.astype(">f4")}, "byte order"),
        ("scale", {"x": FLOATS.astype(complex)}, "complex128, which no tensor has"),
        ("scale", {"x": tilert.Bits(FLOATS, "bf16")}, "cannot carry bf16"),
        ("scale", {}, "tensor 'x' is missing"),
        ("accumulate", {"x": SQUARE, "y": SQUARE.T}, "only the very same tensor"),
        ("accumulate", {"x": SQUARE, "y": FOLDED}, "overlaps itself"),
        ("accumulate", {"x": SQUARE, "y": np.broadcast_to(SQUARE, (3, 3))}, "read-only"),
        ("pairs", {"x": np.arange(7)}, "size R does not follow from the shapes"),
        ("pairs", {"x": np.arange(6), "R": 1}, r"extent 2 \* P \+ 1 must be 5"),
        ("pairs", {"x": np.arange(7), "R": -1}, "R is -1, which is negative"),
        ("pairs", {"x": np.arange(7), "R": 2**48}, r"span of 'ramp' is above 2\^48"),
        ("pairs", {"x": np.arange(2001), "R": 1}, r"requires P < 1000, at .*tile:\d+ \(P = 1000"),
        ("echo", {**ECHO, "a": 2**31}, "i32, which cannot hold 2147483648"),
        ("echo", {**ECHO, "d": -1}, "u64, which cannot hold -1"),
        ("echo", {**ECHO, "c": 1.5}, "cannot hold the float 1.5"),
        ("echo", {**ECHO, "c": None}, "scalar 'c' is missing"),
        ("absent", {}, "no kernel 'absent'; the module has scale, same"),
    ],
)
def test_a_wrong_launch_is_refused(module, kernel, arguments, words):
    with pytest.raises(tilert.RefusedError, match=words):
        module[kernel](**arguments)


def test_what_is_no_argument_is_a_type_error(module):
    for arguments, keywords in [([[1.0]], {}), ([FLOATS] * 4, {}), ([FLOATS], {"x": FLOATS})]:
        with pytest.raises(TypeError):
            module.scale(*arguments, **keywords)


def test_each_thread_gets_its_own_faults(module):
    def outcome(index):
        try:
            return module.gather(np.float32([5, 6]), np.int32([index]))[0]
        except tilert.FaultError as error:
            assert "runtime_kernels.tile:30: fault in kernel 'gather'" in str(error)
            return None

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(outcome, [0, 1, 2] * 50)) == [5, 6, None] * 50


def test_configurations_are_listed_chosen_and_pinned(module):
    allowed = module.scale.configurations(FLOATS)
    assert [each.settings["BLOCK"] for each in allowed] == ["4", "8"]
    assert module.scale.best(FLOATS) in allowed
    assert (module.scale.pinned(allowed[1])(FLOATS) == 2 * FLOATS).all()
    with pytest.raises(tilert.RefusedError, match=r"BLOCK=16.* is not allowed"):
        module.scale.pinned(2)(FLOATS)


def test_a_source_is_compiled_for_the_chosen_device(tmp_path):
    source = tmp_path / "fill.tile"
    source.write_text("const V = 1; kernel fill(out y: i32[N]) { for i in N { y[i] = V; } }")
    assert tilert.load(source, "sim:sm_80", {"V": 7}).fill(N=2).tolist() == [7, 7]
    source.write_text("kernel broken(")
    with pytest.raises(tilert.CompileError, match=r"fill\.tile:1:\d+: error"):
        tilert.load(source, "ref")


def test_a_file_compiled_again_gives_its_new_code(tmp_path):
    source, path, loaded = tmp_path / "one.tile", tmp_path / "one.so", []
    for value in (1, 2):
        source.write_text(f"kernel one(out y: i32) {{ y = {value}; }}")
        path.write_bytes(compiled(source, "--arch", "ref").read_bytes())
        loaded.append(tilert.load(path, "ref"))
    assert [each.one() for each in loaded] == [1, 2]


def test_the_wrong_device_is_named():
    with pytest.raises(tilert.Error, match="no code for device ref: the module holds cpu"):
        tilert.load(compiled(SOURCE, "--arch", "cpu"), "ref")


def test_a_forked_child_still_launches(module):
    x = grid(2000, 64, np.float32)
    module.scale(x)
    child = os.fork()
    if child == 0:
        os._exit(int((module.scale(x) != 2 * x).any()))
    assert os.waitpid(child, 0)[1] == 0
