"""What all end-to-end tests share: a clean environment, common inputs, flags for heavy tests."""

import os
import re
import tempfile

import pytest
from support.debian import cache_folder
from support.demo import Demo
from support.tools import need, run, shared
from support.views import Program

OPTIONAL = {
    "vm": "boots real kernels under QEMU",
    "consumers": "loads our output in other programs, which it downloads",
    "languages": "follows the recipes of docs/languages.md",
    "fleet": "queries data sets in Spark",
    "packages": "builds and installs the packages",
    "exhaustive": "fails allocations in every place",
}
KEPT_FROM_HOME = {
    "NPM_CONFIG_USERCONFIG": "~/.npmrc",
    "PERFSYM_TEST_CACHE": "~/.cache/perfsym-tests",
    "RUSTUP_HOME": "~/.rustup",
}
UNWANTED_VARIABLE = re.compile(r"(DEBUGINFOD|PERF|XDG)_.*|COLUMNS|LANGUAGE|LINES|NO_COLOR|PAGER")


def pytest_addoption(parser):
    for name, purpose in OPTIONAL.items():
        parser.addoption(f"--{name}", action="store_true", help=f"also run what {purpose}")


def pytest_configure(config):
    for name, purpose in OPTIONAL.items():
        config.addinivalue_line("markers", f"{name}: {purpose}")
    config.addinivalue_line("markers", "threads: runs under scripts/test --sanitize=thread too")
    config.addinivalue_line("markers", "unsanitized: is slow, and shows a sanitizer nothing new")


def pytest_runtest_setup(item):
    for name in OPTIONAL:
        if item.get_closest_marker(name) and not item.config.getoption(name):
            pytest.skip(f"runs with scripts/test --{name}")


@pytest.fixture(scope="session", autouse=True)
def clean_environment(tmp_path_factory):
    """Keeps the user's settings, build-id cache and debug servers out of the tests."""
    for name, path in KEPT_FROM_HOME.items():
        os.environ.setdefault(name, os.path.expanduser(path))
    for name in [name for name in os.environ if UNWANTED_VARIABLE.fullmatch(name)]:
        del os.environ[name]
    os.environ.update(
        HOME=str(tmp_path_factory.mktemp("home")), LC_ALL="C.UTF-8", PERF_CONFIG_NOSYSTEM="1"
    )
    for name in "conda", "duckdb":
        os.environ["PATH"] += f"{os.pathsep}{cache_folder(name) / 'bin'}"
    # A sanitizer's finding must not pass for the status 1 that a test expects.
    for name in ("ASAN_OPTIONS", "UBSAN_OPTIONS", "LSAN_OPTIONS"):
        os.environ.setdefault(name, "exitcode=99")


@pytest.fixture(autouse=True)
def own_home(tmp_path_factory, monkeypatch):
    """What one test leaves in the build-id cache must not name the programs of the next.

    It outlives the test: perf links libc into it, and removing that link while another test
    records makes libc look overwritten.
    """
    monkeypatch.setenv("HOME", tempfile.mkdtemp(prefix="home", dir=tmp_path_factory.getbasetemp()))


@pytest.fixture(scope="session")
def kernel_cases(tmp_path_factory):
    """The folder of real kernel recordings, unpacked."""
    archive = shared("kernel/recordings.tar.zst")
    need("zstd")
    folder = tmp_path_factory.mktemp("kernel")
    run("tar", "-xf", archive, "-C", folder)
    return folder


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    return Demo(tmp_path_factory.mktemp("demo"))


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return Program(tmp_path_factory.mktemp("program"))


@pytest.fixture(scope="module")
def rebuilt(tmp_path_factory):
    """`program` with one more function."""
    return Program(tmp_path_factory.mktemp("rebuilt"), "-DREBUILT")


@pytest.fixture(scope="module")
def usual(demo):
    return demo.usual_recording(demo.path.parent / "usual.data")


def pytest_unconfigure(config):
    """Ends the output with the counts, zeros included."""
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter and not hasattr(config, "workerinput"):
        passed, failed, errors, skipped = (
            len(reporter.stats.get(kind, ())) for kind in ("passed", "failed", "error", "skipped")
        )
        reporter.write_line(f"{passed} passed, {failed + errors} failed, {skipped} skipped")
