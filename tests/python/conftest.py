"""One module for all the tests of the package. It is a source, so it runs on any device."""

import pytest

import tilert
from tests.python import modules
from tests.support.build import USES_PREBUILT


@pytest.fixture(autouse=True, scope="module")
def compiler():
    with pytest.MonkeyPatch.context() as patch:
        if USES_PREBUILT:
            patch.setattr(tilert.code, "compile_source", modules.prebuilt_code)
        yield


@pytest.fixture(scope="session")
def module():
    return tilert.load(modules.OWN)
