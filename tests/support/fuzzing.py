"""Builds and runs a libFuzzer target of tests/fuzz, with sanitizers."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

import pytest

from tests.support.build import ROOT, run

SECONDS = int(os.environ.get("TILE_FUZZ_SECONDS", "120"))
SANITIZERS = ["-fsanitize=fuzzer,address,undefined", "-fno-sanitize-recover=all"]

needs_clang = pytest.mark.skipif(not shutil.which("clang-22"), reason="fuzzing needs clang-22")


def succeed(*command: str | Path) -> None:
    done = run(*command, timeout=SECONDS + 600)
    assert done.returncode == 0, done.stdout + done.stderr[-4000:]


def fuzz(target: str, inputs: list[str | Path], seed: Callable[[Path], None], folder: Path) -> None:
    """`inputs` are for the C compiler, and `seed` fills the folder of the first corpus."""
    corpus, fuzzer = folder / "corpus", folder / "fuzzer"
    corpus.mkdir()
    seed(corpus)
    succeed("clang-22", *SANITIZERS, *inputs, ROOT / f"tests/fuzz/{target}.c", "-lm", "-o", fuzzer)
    succeed(fuzzer, corpus, f"-max_total_time={SECONDS}", f"-artifact_prefix={folder}/")
