"""Finds the build under test: the folder that TILE_BUILD names, or else build/."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = (ROOT / os.environ.get("TILE_BUILD", "build")).resolve()


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def build():
    return BUILD


@pytest.fixture(scope="session")
def tilec():
    return BUILD / "bin" / "tilec"


@pytest.fixture(scope="session")
def tilerun():
    return BUILD / "bin" / "tilerun"
