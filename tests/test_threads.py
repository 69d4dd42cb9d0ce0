"""Output does not depend on the number of threads. These are the tests that run under TSan."""

import pytest
from support.recording import need_sampling
from support.scenes import Scenes
from support.tools import perfsym, started

pytestmark = pytest.mark.threads

SOURCES = "--root", "root", "--guestmount", "guests"
REPEAT = 1000  # enough samples for every thread to get a batch


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    return Scenes(tmp_path_factory.mktemp("scenes"), REPEAT).folder


def assert_same_for_any_jobs(scenes, command, *flags, input=b""):
    one, four = (
        perfsym(*command.split(), *flags, "--jobs", jobs, cwd=scenes, input=input).stdout
        for jobs in (1, 4)
    )
    assert one
    assert hash(one) == hash(four)


@pytest.mark.parametrize("name", ["user", "dwarf", "kernel", "guest", "jit"])
@pytest.mark.parametrize(
    "command",
    [
        "script -F +srcline,+disasm",
        "report --stdio -s comm,dso,sym,srcline",
        "flamegraph -o -",
        "annotate --stdio",
        "export --format pprof -o -",
        "why --json",
    ],
)
def test_readers(scenes, command, name):
    assert_same_for_any_jobs(scenes, command, "-i", f"{name}.data", *SOURCES)


@pytest.mark.parametrize(
    "command",
    [
        "script -i trace.data --kallsyms kallsyms",
        "report --stdio -i trace.data --kallsyms kallsyms",
        "script -i packed.data",
        "export --format firefox -o - -i user.data",
        "diff user.data packed.data",
        "archive -i user.data -o -",
        "inject -b -i user.data",
    ],
)
def test_other_inputs_and_outputs(scenes, command):
    assert_same_for_any_jobs(scenes, command, *SOURCES)


def test_an_archive(scenes):
    assert_same_for_any_jobs(scenes, "script -F +srcline -i user.psym")


def test_a_pipe(scenes):
    piped = (scenes / "piped.data").read_bytes()
    assert_same_for_any_jobs(scenes, "script -i -", *SOURCES, input=piped)


def test_resolve(scenes):
    addresses = "".join(f"{address:#x}\n" for address in range(0x1000, 0x3000)).encode()
    one, four = (
        perfsym(
            "resolve",
            "-e",
            "root/opt/templates",
            "--jobs",
            jobs,
            cwd=scenes,
            input=addresses,
            status=3,
        )
        for jobs in (1, 4)
    )
    assert b"Sorter::run" in one.stdout
    assert hash(one.stdout) == hash(four.stdout)


def test_top(scenes):
    need_sampling()
    with started(scenes / "root/opt/templates", 10**9) as busy:
        flags = "-g", "--stdio", "--intervals", 2, "-d", 0.3, "-e", "cpu-clock:u", "-p", busy.pid
        assert "templates" in perfsym("top", *flags).stdout
