"""The program that the tests of tables sample, and its usual recording."""

import pytest
from support.demo import Demo


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    return Demo(tmp_path_factory.mktemp("demo"))


@pytest.fixture(scope="module")
def usual(demo):
    return demo.usual_recording(demo.path.parent / "usual.data")
