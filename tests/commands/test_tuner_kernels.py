"""The tuner's own PTX, which no stand-in runs: ptxas must take it, and it is interpreted here."""

import operator
import re
import struct

import numpy as np
import pytest

from tests.support.build import BUILD, PTXAS, run

WORD = 2**64 - 1
PARAMETER, GOT, WANT, VERDICT = 0, 1024, 8192, 512
BINARY = {"shl": operator.lshift, "shr": operator.rshift, "and": operator.and_, "min": min}
BINARY |= {"max": max} | {name: getattr(operator, name) for name in ("add", "sub", "mul", "xor")}
OPERATIONS = BINARY | {"mov": int, "cvt": int, "abs": abs, "neg": operator.neg}
OPERATIONS["mad"] = lambda a, b, c: a * b + c


def tuner_ptx():
    library = (BUILD / "lib/libtilert.so").read_bytes()
    return re.search(rb"\.version [^\0]*tilert_evict[^\0]*", library)[0].decode()


@pytest.mark.skipif(not PTXAS, reason="there is no ptxas")
def test_ptxas_accepts_them(tmp_path):
    (tmp_path / "own.ptx").write_text(tuner_ptx())
    done = run(PTXAS, "-arch=sm_90", tmp_path / "own.ptx", "-o", tmp_path / "own.cubin")
    assert (done.returncode, done.stderr) == (0, "")


def as_real(bits):
    return struct.unpack("d", struct.pack("Q", bits))[0]


def as_bits(real):
    return struct.unpack("Q", struct.pack("d", real))[0]


def run_thread(lines, memory, registers):
    def value(text):
        return registers[text] if text in registers else int(text) & WORD

    at = 0
    while True:
        words, at = lines[at], at + 1
        if words[0].startswith("@"):
            if not registers[words[0][1:]]:
                continue
            words = words[1:]
        name, *suffixes = words[0].split(".")
        if name == "ret":
            return
        if name == "bra":
            at = lines.index([words[1] + ":"])
        elif name == "ld":
            address = sum(map(value, words[2].strip("[]").split("+")))
            size = int(suffixes[-1][1:]) // 8
            assert address % size == 0
            registers[words[1]] = int.from_bytes(memory[address : address + size], "little")
        elif name == "red":
            place = np.frombuffer(memory, np.uint64, 1, value(words[1].strip("[]")))
            place[0] = max(int(place[0]), value(words[2]))
        elif suffixes and name:
            is_real = suffixes[-1] == "f64"
            operands = [as_real(value(text)) if is_real else value(text) for text in words[2:]]
            if name == "setp":
                registers[words[1]] = getattr(operator, suffixes[0])(*operands)
                continue
            result = OPERATIONS[name](*operands)
            width = suffixes[0 if name == "cvt" else -1][1:]
            mask = WORD if "wide" in suffixes else 2 ** int(width) - 1
            registers[words[1]] = as_bits(result) if is_real else result & mask


def first_disagreement(got, want, relative=0.0, absolute=0.0):
    """The layout and the encoding are those of runtime/tolerance.h."""
    size, mask = got.itemsize, 2 ** (8 * got.itemsize) - 1
    encoding = (size, mask, mask, 0, mask, 0, 0.0)
    if got.dtype.kind == "f":
        facts = np.finfo(got.dtype)
        infinity = mask >> 1 >> facts.nmant << facts.nmant
        scale = 2.0 ** (1024 - facts.maxexp)
        encoding = (size, mask, mask >> 1, infinity - 1, infinity, 52 - facts.nmant, scale)
    memory = bytearray(2 * WANT)
    start = GOT + size  # aligned to its elements and no more
    fields = (start, WANT, got.nbytes, VERDICT, *encoding, relative, absolute)
    struct.pack_into("10Q3d", memory, PARAMETER, *fields)
    memory[start : start + got.nbytes] = got.tobytes()
    memory[WANT : WANT + want.nbytes] = want.tobytes()
    body = tuner_ptx().partition("tilert_compare")[2].partition("{\n")[2]
    lines = [re.findall(r"[^\s,;]+", line) for line in body.splitlines()]
    for block in range(2):
        for thread in range(256):
            special = {"%ctaid.x": block, "%tid.x": thread, "%nctaid.x": 2, "c": PARAMETER}
            run_thread(lines, memory, special)
    (verdict,) = struct.unpack_from("Q", memory, VERDICT)
    return (got.nbytes - verdict) // size if verdict else None


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.int64])
def test_integers_must_be_equal(dtype):
    want = np.arange(600).astype(dtype)
    got = want.copy()
    assert first_disagreement(got, want) is None
    got[[530, 599]] += 1
    assert first_disagreement(got, want, 1.0, 9.0) == 530


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_floats_may_differ_by_their_slack(dtype):
    nan, inf, largest = np.nan, np.inf, np.finfo(dtype).max
    near = [(nan, -nan), (inf, inf), (0.0, -0.0), (100.5, 100), (-100.5, -100), (-0.1, 0.1)]
    got, want = np.array(near, dtype).T.copy()
    assert first_disagreement(got, want, 0.01, 0.25) is None
    for far in [(nan, 1), (nan, inf), (inf, -inf), (inf, largest), (102, 100), (-0.2, 0.2)]:
        got, want = np.array([*near, far], dtype).T.copy()
        assert first_disagreement(got, want, 0.01, 0.25) == len(near), far
