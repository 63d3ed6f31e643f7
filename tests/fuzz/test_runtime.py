"""The runtime under libFuzzer and ThreadSanitizer, which need builds of their own."""

import os
import shutil

import numpy as np
import pytest

from tests.support.build import KERNELS, ROOT, run, tilec

pytestmark = pytest.mark.long

SECONDS = int(os.environ.get("TILE_FUZZ_SECONDS", "120"))
FLAGS = ["-D_GNU_SOURCE", f"-I{ROOT}", "-g", "-O1", *(ROOT / "runtime").glob("*.c")]


def succeed(*command):
    done = run(*command, timeout=SECONDS + 600)
    assert done.returncode == 0, done.stdout + done.stderr[-4000:]


def seed_manifests(corpus):
    for name in ("blur", "quicksort", "softmax"):
        manifest = tilec(KERNELS / f"{name}.tile", "--arch", "ref", "--dump", "manifest")
        (corpus / name).write_text(manifest)
    tilec(KERNELS / "axpy.tile", "-DBLOCK=512", "-o", corpus / "axpy.ptx")


def seed_arrays(corpus):
    for number, array in enumerate([np.ones((2, 3), ">f4").T, np.int8(3), np.zeros((0, 2), bool)]):
        np.save(corpus / str(number), array)


@pytest.mark.skipif(not shutil.which("clang-22"), reason="fuzzing needs clang-22")
@pytest.mark.parametrize(("target", "seed"), [("manifest", seed_manifests), ("npy", seed_arrays)])
def test_fuzzing_finds_nothing(target, seed, tmp_path):
    corpus, fuzzer = tmp_path / "corpus", tmp_path / "fuzzer"
    corpus.mkdir()
    seed(corpus)
    sources = [ROOT / f"runtime/tilerun/{name}.c" for name in ("npy", "array", "errors")]
    sanitizers = ["-fsanitize=fuzzer,address,undefined", "-fno-sanitize-recover=all"]
    target_source = ROOT / f"tests/fuzz/{target}.c"
    succeed("clang-22", *sanitizers, *FLAGS, *sources, target_source, "-lm", "-o", fuzzer)
    succeed(fuzzer, corpus, f"-max_total_time={SECONDS}", f"-artifact_prefix={tmp_path}/")


def test_sixteen_threads_do_not_race(tmp_path):
    driver, program = tmp_path / "libcuda.so.1", tmp_path / "threads"
    model = [ROOT / f"tests/driver/{name}.c" for name in ("model", "functions")]
    shared = ["-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", f"-I{ROOT}"]
    succeed("cc", "-fsanitize=thread", "-D_GNU_SOURCE", *shared, *model, "-o", driver)
    tests = [
        ROOT / f"tests/unit/{name}.c" for name in ("main", "runtime/fixture", "runtime/threads")
    ]
    libraries = [driver, f"-Wl,-rpath,{tmp_path}", "-lcunit"]
    root = f'-DTILE_SOURCE_DIRECTORY="{ROOT}"'
    succeed("cc", "-fsanitize=thread", root, *FLAGS, *tests, *libraries, "-o", program)
    succeed("setarch", "-R", program)  # older ThreadSanitizers cannot start at a random address
