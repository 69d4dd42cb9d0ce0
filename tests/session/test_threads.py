"""Output does not depend on the number of threads. These are the tests that run under TSan."""

import pytest
from support.inputs import Inputs
from support.recording import need_sampling
from support.tools import PATIENCE, PERFSYM, perfsym, started

pytestmark = pytest.mark.threads

SOURCES = "--root", "root", "--guestmount", "guests"
REPEAT = 1000  # enough samples for every thread to get a batch


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    return Inputs(tmp_path_factory.mktemp("inputs"), REPEAT).folder


def assert_same_for_any_jobs(inputs, command, *flags, input=b""):
    one, four = (
        perfsym(*command.split(), *flags, "--jobs", jobs, cwd=inputs, input=input).stdout
        for jobs in (1, 4)
    )
    assert one
    assert hash(one) == hash(four)  # pytest would take minutes to show a difference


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
def test_readers(inputs, command, name):
    assert_same_for_any_jobs(inputs, command, "-i", f"{name}.data", *SOURCES)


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
def test_other_inputs_and_outputs(inputs, command):
    assert_same_for_any_jobs(inputs, command, *SOURCES)


def test_an_archive(inputs):
    assert_same_for_any_jobs(inputs, "script -F +srcline -i user.psym")


def test_a_pipe(inputs):
    piped = (inputs / "piped.data").read_bytes()
    assert_same_for_any_jobs(inputs, "script -i -", *SOURCES, input=piped)


def test_resolve(inputs):
    addresses = "".join(f"{address:#x}\n" for address in range(0x1000, 0x3000)).encode()
    one, four = (
        perfsym(
            "resolve",
            "-e",
            "root/opt/templates",
            "--jobs",
            jobs,
            cwd=inputs,
            input=addresses,
            status=3,
        )
        for jobs in (1, 4)
    )
    assert b"Sorter::run" in one.stdout
    assert hash(one.stdout) == hash(four.stdout)


def test_top(inputs):
    need_sampling()
    flags = "-g", "--stdio", "-d", 0.1, "-e", "cpu-clock:u"
    with (
        started(inputs / "root/opt/templates", 10**7) as busy,
        started(PERFSYM, "top", *flags, "-p", busy.pid) as top,
    ):
        for _ in range(3):
            assert any("templates" in line for line in top.stdout)
            assert any(line.startswith("# top: ") for line in top.stdout)
        busy.kill()
        _, errors = top.communicate(timeout=PATIENCE)
    assert top.returncode == 0, errors
