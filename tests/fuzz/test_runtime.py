"""The runtime under libFuzzer and ThreadSanitizer, which need builds of their own."""

import numpy as np
import pytest

from tests.support.build import KERNELS, ROOT, TILERUN, tilec
from tests.support.fuzzing import fuzz, needs_clang, succeed

FLAGS = ["-D_GNU_SOURCE", f"-I{ROOT}", "-g", "-O1", *(ROOT / "runtime").glob("*.c")]


def seed_manifests(corpus):
    for name in ("blur", "quicksort", "softmax"):
        manifest = tilec(KERNELS / f"{name}.tile", "--arch", "ref", "--dump", "manifest")
        (corpus / name).write_text(manifest)
    blur = (corpus / "blur").read_text()
    (corpus / "ruled").write_text(blur.replace("\nend", "\nrule bound 1 9 bound 0 0 0\nend"))
    tilec(KERNELS / "axpy.tile", "-DBLOCK=512", "-o", corpus / "axpy.ptx")


def seed_results(corpus):
    (corpus / "version_1").write_bytes((ROOT / "tests/unit/runtime/version_1.tune").read_bytes())
    shapes = ["N=1,100,10000", "--offset", "0,1", "--device", "cpu"]
    succeed(TILERUN, "tune", KERNELS / "axpy.tile", *shapes, "-o", corpus / "axpy")


def seed_arrays(corpus):
    for number, array in enumerate([np.ones((2, 3), ">f4").T, np.int8(3), np.zeros((0, 2), bool)]):
        np.save(corpus / str(number), array)


@pytest.mark.long
@needs_clang
@pytest.mark.parametrize(
    ("target", "seed"),
    [("manifest", seed_manifests), ("npy", seed_arrays), ("results", seed_results)],
)
def test_fuzzing_finds_nothing(target, seed, tmp_path):
    parts = ("npy", "array", "errors", "distil", "samples")
    sources = [ROOT / f"runtime/tilerun/{name}.c" for name in parts]
    fuzz(target, [*FLAGS, *sources], seed, tmp_path)


def test_sixteen_threads_do_not_race(tmp_path):
    driver, program = tmp_path / "libcuda.so.1", tmp_path / "threads"
    model = [ROOT / f"tests/driver/{name}.c" for name in ("model", "functions", "graphs")]
    model += [ROOT / f"runtime/{name}.c" for name in ("tolerance", "value")]
    shared = ["-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", f"-I{ROOT}"]
    succeed("cc", "-fsanitize=thread", "-D_GNU_SOURCE", *shared, *model, "-o", driver)
    tests = [
        ROOT / f"tests/unit/{name}.c" for name in ("main", "runtime/fixture", "runtime/threads")
    ]
    libraries = [driver, f"-Wl,-rpath,{tmp_path}", "-lcunit"]
    root = f'-DTILE_SOURCE_DIRECTORY="{ROOT}"'
    succeed("cc", "-fsanitize=thread", root, *FLAGS, "-O0", *tests, *libraries, "-o", program)
    succeed("setarch", "-R", program)  # older ThreadSanitizers cannot start at a random address
