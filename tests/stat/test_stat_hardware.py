"""Scaling, derived figures, uncore PMUs and kinds of core, on simulated machines."""

import json

import pytest
from support.counting import counts_in, rows_in
from support.simulated_pmu import Simulator
from support.tools import PERFSYM, write

CYCLES, INSTRUCTIONS, BRANCHES, MISSES, FRONTEND = ((0, config) for config in (0, 1, 4, 5, 7))
BIG, SMALL = 4 << 32, 40 << 32
READS = {(42, 0xCF05): (16384, 9, 9), (43, 0xCF05): (32768, 9, 9)}


def stat(machine, flags, counts=None):
    return rows_in(
        machine.run(PERFSYM, "stat", "-x,", *flags.split(), "true", counts=counts).stderr
    )


@pytest.fixture
def server(tmp_path):
    return Simulator(tmp_path, "intel-server")


@pytest.fixture
def hybrid(tmp_path):
    return Simulator(tmp_path, "intel-hybrid")


def test_multiplexed_counts_are_scaled(server):
    counts = {CYCLES: (1000, 40, 10), INSTRUCTIONS: (4000, 40, 20), BRANCHES: (0, 40, 0)}
    assert stat(server, "-e cycles,instructions,branches", counts) == [
        ["4000", "", "cycles", "10", "25.00", "", ""],
        ["8000", "", "instructions", "20", "50.00", "2.00", "insn per cycle"],
        ["<not counted>", "", "branches", "0", "0.00", "", ""],
    ]
    cycles, instructions = stat(server, "--no-scale -e cycles,instructions", counts)
    assert (cycles[0], instructions[0], instructions[5]) == ("1000", "4000", "2.00")
    assert stat(server, "-a -e cycles", counts)[0][0] == "16000"


def test_a_group_is_opened_and_read_as_one(server):
    counts = {BRANCHES: (200, 8, 8), MISSES: (5, 8, 8)}
    command = PERFSYM, "stat", "-x,", "-e", "{branches,branch-misses}", "true"
    result = server.run(*command, counts=counts)
    leader, member = result.opened[-2:]
    assert member.leader is leader and leader.attr["enable_on_exec"] and member.attr["inherit"]
    assert rows_in(result.stderr)[1][::5] == ["5", "2.50"]


def test_a_group_that_does_not_fit(server):
    group = "{" + ",".join(["cycles"] * 10) + "}"
    strict = server.run(PERFSYM, "stat", "-x,", "-e", group, "true").stderr
    assert "does not fit in its group" in strict and rows_in(strict)[-1][0] == "<not supported>"
    assert all(row[0].isdigit() for row in stat(server, f"-r2 -e {group}:W"))


def test_default_events_have_the_stalls_that_the_cpu_has(server):
    counts = {CYCLES: (1000, 9, 9), INSTRUCTIONS: (500, 9, 9), FRONTEND: (250, 9, 9)}
    result = server.run(PERFSYM, "stat", "-x,", "true", counts=counts)
    figures = {row[-1]: row[-2] for row in rows_in(result.stderr)}
    assert figures["frontend cycles idle"] == "25.00" and figures["insn per cycle"] == "0.50"
    assert figures["stalled cycles per insn"] == "0.50" and "backend" not in result.stderr
    assert {len(row) for row in rows_in(result.stderr)} == {7}


def test_uncore_boxes_are_merged_and_scaled(server):
    event = "uncore_imc/cas_count_read/"
    assert stat(server, f"-e {event}", READS)[0][:3] == ["6.00", "MiB", event]
    assert [row[0] for row in stat(server, f"-e {event},{event}", READS)] == ["6.00", "6.00"]
    assert counts_in(stat(server, f"--no-merge -e {event}", READS)) == {
        "uncore_imc_0/cas_count_read/": "2.00",
        "uncore_imc_1/cas_count_read/": "4.00",
    }
    assert [row[0] for row in stat(server, f"-aA -e {event}")] == ["CPU0", "CPU2"] * 2
    assert stat(server, f"-C 1 -e {event}")[0][0] == "<not counted>"


def test_an_uncore_event_beside_a_commands_own(server):
    counts = {(41, 2): (3 << 32, 9, 9), CYCLES: (77, 9, 9)}
    rows = stat(server, "-r2 -e cycles,power/energy-pkg/", counts)
    assert [row[:2] for row in rows] == [["77", ""], ["3.00", "Joules"]]


def test_a_package_counts_once_and_a_level_is_not_a_difference(server):
    events = server.folder / "pmus/uncore_imc_0/events"
    write(events / "cas_count_read.per-pkg", "1\n")
    write(events / "cas_count_read.snapshot", "1\n")
    assert stat(server, "-a -e uncore_imc_0/cas_count_read/", READS)[0][0] == "1.00"
    command = ["stat", "-x,", "-I1", "--interval-count", "2", "-e", "uncore_imc_0/cas_count_read/"]
    rows = rows_in(server.run(PERFSYM, *command, counts=READS).stderr)
    assert [row[1] for row in rows] == ["1.00", "1.00"]


def test_each_kind_of_core_has_its_own_figures(hybrid):
    counts = {(0, BIG): (100, 9, 9), (0, BIG | 1): (300, 9, 9)}
    counts |= {(0, SMALL): (50, 9, 9), (0, SMALL | 1): (25, 9, 9)}
    rows = stat(hybrid, "-a -e cycles,instructions", counts)
    assert [(row[2], row[0], row[5]) for row in rows] == [
        ("cpu_core/cycles/", "200", ""),
        ("cpu_atom/cycles/", "100", ""),
        ("cpu_core/instructions/", "600", "3.00"),
        ("cpu_atom/instructions/", "50", "0.50"),
    ]
    assert [row[0] for row in stat(hybrid, "-aA -e cycles")] == ["CPU0", "CPU2", "CPU1", "CPU3"]
    assert list(counts_in(stat(hybrid, "--cputype atom -e cycles"))) == ["cpu_atom/cycles/"]
    command = ["stat", "-a", "-j", "--metric-only", "-e", "cycles,instructions", "true"]
    assert json.loads(hybrid.run(PERFSYM, *command, counts=counts).stderr) == {
        "cpu_core/instructions/ insn per cycle": "3.00",
        "cpu_atom/instructions/ insn per cycle": "0.50",
    }


def test_time_on_another_kind_of_core_is_not_multiplexing(hybrid):
    counts = {(0, BIG): (300, 100, 75), (0, SMALL): (50, 100, 25)}
    ((count, _, name, _, share, *_),) = stat(hybrid, "--hybrid-merge -e cycles:u", counts)
    assert (count, name, share) == ("350", "cycles:u", "100.00")
    counts[0, BIG] = 100, 100, 25
    assert stat(hybrid, "--hybrid-merge -e cycles", counts)[0][::4] == ["300", "50.00"]


def test_places_follow_sysfs(server):
    for cpu in range(4):
        folder = server.folder / f"cpus/cpu{cpu}"
        for name, value in ("physical_package_id", cpu // 2), ("core_id", 0), ("cluster_id", 8):
            write(folder / "topology" / name, f"{value}\n")
        for index, (level, shared) in enumerate([(1, cpu), (2, cpu), (3, f"{cpu & 2}-{cpu | 1}")]):
            write(folder / f"cache/index{index}/level", f"{level}\n")
            write(folder / f"cache/index{index}/shared_cpu_list", f"{shared}\n")

    def places(flags):
        return [
            " ".join(row[:3]) for row in stat(server, f"{flags} -e cycles", {CYCLES: (5, 1, 1)})
        ]

    assert places("-a --per-core") == ["S0-D0-C0 2 10", "S1-D0-C0 2 10"]
    assert places("-C 1-3 --per-socket") == ["S0 1 5", "S1 2 10"]
    assert places("-a --per-cluster") == ["S0-D0-CLS8 2 10", "S1-D0-CLS8 2 10"]
    assert places("-a --per-cache") == ["S0-D0-L3-ID0 2 10", "S1-D0-L3-ID2 2 10"]
    assert places("-C 3 --per-cache=l2") == ["S1-D0-L2-ID3 1 5"]
    assert "have no L4" in server.run(PERFSYM, "stat", "-a", "--per-cache=L4", status=2).stderr
