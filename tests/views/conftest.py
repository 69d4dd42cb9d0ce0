"""The programs that the tests of views sample."""

import pytest
from support.demo import Demo
from support.views import Program


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    return Demo(tmp_path_factory.mktemp("demo"))


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return Program(tmp_path_factory.mktemp("program"))


@pytest.fixture(scope="module")
def usual(demo):
    return demo.usual_recording(demo.path.parent / "usual.data")
