"""Stripped functions are told apart by their offsets, and only within one build."""

import pytest
from support.binaries import loads_of, record_at, symbols_of
from support.tools import compile_program, need, perfsym, run


def stripped(folder, *flags):
    """Returns the program, and the addresses and labels of its first two functions."""
    program = compile_program(
        folder / "demo", "lookalike.c", "-O1", "-falign-functions=4096", *flags
    )
    addresses = [
        each.address for name, each in sorted(symbols_of(program).items()) if "ran_" in name
    ]
    code = next(load for load in loads_of(program) if "E" in load.flags)
    run(need("strip"), program)
    return program, addresses, [f"demo+{at - code.address + code.offset:#x}" for at in addresses]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    program, (a, b, *_), labels = stripped(tmp_path_factory.mktemp("build"))
    rebuilt, addresses, other_labels = stripped(tmp_path_factory.mktemp("rebuild"), "-DOTHER")
    assert labels == other_labels
    return (
        record_at(folder / "before", program, [a, a, a, b]),
        record_at(folder / "after", program, [a, b, b, b]),
        record_at(folder / "rebuilt", rebuilt, addresses[:2]),
        labels[:2],
    )


def diff(*recordings):
    return sorted(
        perfsym("diff", "-q", "-t|", "-s", "sym", *recordings).stdout.replace("[.] ", "").split()
    )


def folded(*recordings):
    inputs = [word for each in recordings for word in ("-i", each)]
    lines = perfsym("export", "--format", "folded", "-o", "-", *inputs).stdout.splitlines()
    return {line.split()[0].removeprefix("demo;"): int(line.split()[1]) for line in lines}


def test_diff_matches_them_within_a_build(runs):
    before, after, _, (a, b) = runs
    assert diff(before, after) == [f"25.00|+50.00%|{b}", f"75.00|-50.00%|{a}"]


def test_diff_joins_them_across_builds(runs):
    before, after, rebuilt, _ = runs
    assert diff(before, rebuilt) == ["100.00|+0.00%|[demo]"]
    assert diff(before, after, rebuilt) == ["100.00|+0.00%|+0.00%|[demo]"]


def test_folded_stacks(runs):
    before, after, rebuilt, (a, b) = runs
    assert folded(before) == {a: 3000, b: 1000}
    assert folded(before, after) == {a: 4000, b: 4000}
    assert folded(before, rebuilt) == {"[demo]": 6000}


def test_differential_flame_graph(runs):
    before, after, rebuilt, (a, _) = runs
    assert a in perfsym("flamegraph", "--diff", before, after, "--format=svg", "-o", "-").stdout
    assert (
        a not in perfsym("flamegraph", "--diff", before, rebuilt, "--format=svg", "-o", "-").stdout
    )
