"""Views of so many rows and stacks that they are filled, sorted and printed in parallel."""

from collections import Counter

import pytest
from support import stress
from support.tools import perfsym

pytestmark = pytest.mark.threads

DISTINCT = 20000, 3, 12000  # stacks, frames of each, and functions


@pytest.fixture(scope="module")
def distinct(tmp_path_factory):
    folder = tmp_path_factory.mktemp("distinct")
    stress.stacks(folder, *DISTINCT).write(folder / "perf.data")
    return folder


@pytest.mark.unsanitized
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
    arguments = *command.split(), "-i", distinct / "perf.data"
    one, four = (perfsym(*arguments, "--jobs", jobs, input=b"").stdout for jobs in (1, 4))
    assert one
    assert hash(one) == hash(four)  # pytest would take minutes to show a difference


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
