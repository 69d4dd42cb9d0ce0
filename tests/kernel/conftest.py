"""A made-up kernel and module, and a root to install them in."""

import pytest
from support.kernels import build_kernel, build_module


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    return build_kernel(tmp_path_factory.mktemp("kernel"))


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    return build_module(tmp_path_factory.mktemp("demo"), "demo")


@pytest.fixture
def root(tmp_path):
    """Empty, until a test fills it."""
    (tmp_path / "root").mkdir()
    return tmp_path / "root"
