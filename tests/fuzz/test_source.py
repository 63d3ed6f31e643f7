"""The front end under libFuzzer, from every Tile file of the project."""

import shutil

import pytest

from tests.support.build import BUILD, ROOT
from tests.support.fuzzing import fuzz, needs_clang


def seed_programs(corpus):
    for folder in ("examples", "lang", "tests"):
        for path in (ROOT / folder).rglob("*.tile"):
            shutil.copy(path, corpus / f"{path.parent.name}-{path.name}")


@pytest.mark.long
@needs_clang
def test_fuzzing_source_finds_nothing(tmp_path):
    folders = (ROOT / "lang", ROOT / "compiler" / "ir", BUILD / "lang")
    sources = [path for folder in folders for path in folder.rglob("*.c")]
    fuzz("source", [f"-I{ROOT}", f"-I{BUILD}", "-g", "-O1", *sources], seed_programs, tmp_path)
