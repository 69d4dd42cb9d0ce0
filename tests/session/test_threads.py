"""Output does not depend on the number of threads. These are the tests that run under TSan."""

from collections import Counter

import pytest
from support import stress
from support.inputs import Inputs
from support.recording import need_sampling
from support.tools import PATIENCE, PERFSYM, perfsym, started

pytestmark = pytest.mark.threads

SOURCES = "--root", "root", "--guestmount", "guests"
REPEAT = 1000  # enough samples for every thread to get a batch
DISTINCT = 20000, 3, 12000  # stacks, frames of each, and functions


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


@pytest.fixture(scope="module")
def distinct(tmp_path_factory):
    """Enough rows and stacks for each stage after the samples to be shared out."""
    folder = tmp_path_factory.mktemp("distinct")
    stress.stacks(folder, *DISTINCT).write(folder / "perf.data")
    return folder


@pytest.mark.parametrize(
    "command",
    [
        "report --stdio -g graph,0",
        "report --stdio --no-children -g fractal,0,callee -s pid,sym",
        "report --stdio --hierarchy -g none -s pid,sym",
        "flamegraph -o -",
        "flamegraph -o - --max-boxes 5000",
        "flamegraph -o - --format svg",
        "export --format pprof -o -",
        "export --format speedscope -o -",
        "export --format firefox -o -",
    ],
)
def test_many_distinct_stacks(distinct, command):
    assert_same_for_any_jobs(distinct, command, "-i", "perf.data")


def test_many_stacks_are_folded_in_order(distinct):
    counts = Counter(
        ";".join(["worker", *map(stress.function_name, reversed(stack))])
        for stack in stress.random_stacks(*DISTINCT)
    )
    printed = perfsym("export", "--format", "folded", "--jobs", 4, cwd=distinct).stdout
    assert printed.splitlines() == [f"{line} {1000 * counts[line]}" for line in sorted(counts)]


def test_many_rows_are_counted_once(distinct):
    counts = Counter(stress.function_name(stack[0]) for stack in stress.random_stacks(*DISTINCT))
    flags = "--no-children", "-g", "none", "-F", "sample,sym", "--jobs", 4
    printed = perfsym("report", "--stdio", "-q", *flags, cwd=distinct).stdout
    rows = [line.split() for line in printed.splitlines() if line]
    assert {row[-1]: int(row[0]) for row in rows} == counts
    assert [int(row[0]) for row in rows] == sorted(counts.values(), reverse=True)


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
