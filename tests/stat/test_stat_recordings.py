"""`stat record` and `stat report`. Made-up recordings also pin down the arithmetic and the text."""

from pathlib import Path

import pytest
from support.counting import CountsRecording, need_counting, rows_in
from support.perfdata import Recording
from support.tools import PERFSYM, need, newer_perf, perfsym, run

PEERS = pytest.mark.parametrize("peer", [lambda: need("perf"), newer_perf], ids=["perf", "newer"])


def report(recording, *flags, status=0):
    return perfsym("stat", "report", "-i", recording.write("in"), *flags, status=status).stderr


def hardware(recording, name, config, **more):
    return recording.event(name, type=0, config=config, **more)


@pytest.mark.parametrize("byte_order", "<>")
def test_the_text(byte_order):
    made = CountsRecording(byte_order=byte_order)
    clock, cycles = made.event("task-clock", config=1), hardware(made, "cycles", 0)
    instructions, branches = hardware(made, "instructions", 1), hardware(made, "branches", 4)
    misses, starved = hardware(made, "branch-misses", 5), hardware(made, "bus-cycles", 6)
    hardware(made, "ref-cycles", 9)
    energy = made.event("power/energy-pkg/", type=20)
    made.measure(energy, "Joules", 0.25)
    made.begin(threads=[(7, "seven")])
    for event, value in (clock, 5 * 10**8), (instructions, 3 * 10**9), (branches, 4 * 10**6):
        made.count(event, value)
    made.count(cycles, 5 * 10**8, 3000, 1000)
    made.count(misses, 50_000)
    made.count(starved, 0, 1000, 0)
    made.count(energy, 9)
    made.end_round()
    assert [line.rstrip() for line in report(made).splitlines()] == [
        "",
        " Performance counter stats for 'made up':",
        "",
        "            500.00 msec   task-clock                       #    0.500 CPUs utilized",
        f"        1500000000        cycles                           #    3.000 GHz{'':25}(33.33%)",
        "        3000000000        instructions                     #    2.00  insn per cycle",
        "           4000000        branches                         #    8.000 M/sec",
        "             50000        branch-misses                    #    1.25% of all branches",
        f"     <not counted>        bus-cycles{'':62}(0.00%)",
        "   <not supported>        ref-cycles",
        "              2.25 Joules power/energy-pkg/",
        "",
        "       1.000000000 seconds time elapsed",
        "",
    ]
    assert rows_in(report(made, "--metric-only", "-x,")) == [
        ["CPUs utilized", "GHz", "insn per cycle", "branch-misses of all branches"],
        ["0.500", "3.000", "2.00", "1.25"],
    ]


def test_each_cpu_and_each_interval_is_scaled_by_itself():
    made = CountsRecording()
    cycles = hardware(made, "cycles", 0)
    made.begin(cpus=[0, 5], interval=1000)
    rounds = [
        [(100, 10, 10), (10, 10, 1)],
        [(150, 20, 15), (12, 20, 11)],
        [(160, 30, 25), (12, 30, 11)],
    ]
    for second, readings in enumerate(rounds, 1):
        for cpu, reading in zip((0, 5), readings, strict=True):
            made.count(cycles, *reading, cpu=cpu)
        made.end_round(second * 10**9)
    assert [(row[0], row[1], row[5]) for row in rows_in(report(made, "-x,"))] == [
        ("1.000000000", "200", "55.00"),
        ("2.000000000", "102", "75.00"),
        ("3.000000000", "20", "50.00"),
    ]
    each = [row[2] for row in rows_in(report(made, "-x,", "-A"))]
    assert each == ["100", "100", "100", "2", "10", "<not counted>"]


def test_a_figure_joins_only_counts_of_one_mode_group_and_place():
    made = CountsRecording()
    user = {"exclude_kernel": 1, "exclude_hv": 1}
    values = [(hardware(made, "cycles", 0), 100), (hardware(made, "cycles:u", 0, **user), 10)]
    values += [(hardware(made, "instructions:u", 1, **user), 30)]
    values += [(hardware(made, "instructions:k", 1, exclude_user=1), 30)]
    leader = hardware(made, "cycles", 0)
    values += [(leader, 60), (hardware(made, "instructions", 1, leader=leader), 30)]
    made.begin(cpus=[0, 1])
    for event, value in values:
        made.count(event, value, cpu=0)
        made.count(event, 30, cpu=1)
    made.end_round()
    rows = [row for row in rows_in(report(made, "-x,", "-A")) if "instructions" in row[3]]
    assert [row[6] for row in rows] == ["3.00", "1.00", "", "", "0.50", "1.00"]


@pytest.mark.parametrize(
    "cpus",
    [
        b"\1\0\1\0\4\0\x0e\0\0\0",
        b"\1\0\1\0\x08\0" + bytes(4) + b"\x0e" + bytes(7),
        b"\2\0\0\0\1\0\3\0",
    ],
    ids=["mask", "long mask", "range"],
)
def test_places_are_those_of_the_recorded_machine(cpus):
    made = CountsRecording()
    switches = made.event("cs", config=3)
    made.topology((0, 0, 0), (1, 1, 4), (0, 0, 9), (1, 1, 4))
    made.begin(cpus=cpus)
    for cpu in 1, 2, 3:
        made.count(switches, 10**cpu, cpu=cpu)
    made.end_round()
    assert [row[:3] for row in rows_in(report(made, "-x,", "--per-core"))] == [
        ["S0-D0-C9", "1", "100"],
        ["S1-D1-C4", "2", "1010"],
    ]
    assert "not of threads" in report(made, "--per-thread", status=2)


@pytest.mark.parametrize(
    "damage",
    [
        lambda made, event: made.count(event, 1, cpu=2),
        lambda made, event: made.count(event, 1, cpu=0, thread=1),
        lambda made, event: made.tool_record(76, made.words(999, 0, 1, 1, 1)),
        lambda made, event: made.tool_record(76, made.words(event.ids[0])),
        lambda made, event: made.tool_record(73, made.words(2**60)),
        lambda made, event: made.tool_record(74, made.pack("4H", 0, 2, 1, 1)),
        lambda made, event: made.measure(event, "J", float("nan")),
    ],
)
def test_damage_is_an_error(damage):
    made = CountsRecording()
    event = made.event("cs", config=3)
    made.begin(cpus=[0, 1])
    damage(made, event)
    made.end_round()
    assert "is damaged" in report(made, status=1)


@pytest.mark.parametrize(
    ("events", "message"), [(17, "more than 1048576 counts"), (16385, "more than 16384 events")]
)
def test_limits(events, message):
    made = CountsRecording()
    made.names_events = False
    for _ in range(events):
        made.event("cs", config=3)
    made.begin(cpus=made.pack("HBBHH", 2, 0, 0, 0, 65000))
    made.end_round()
    assert message in report(made, "-A", status=1)


def test_samples_are_no_counts():
    samples = Recording()
    samples.sample(0x1000)
    assert "has no counts" in report(samples, status=1)


def counts_of(text):
    return [line.split("#")[0].split() for line in text.splitlines() if "faults" in line]


@PEERS
@pytest.mark.parametrize(
    "target", ["true", "-a --per-socket true", "-C 0 -I 20 --interval-count 1"]
)
def test_perf_and_we_read_each_others(peer, target):
    """The interval has no command, since perf reads none if that ends before its first look."""
    need_counting(*["-a"] * (target != "true"))
    flags = "stat", "record", "-e", "{task-clock,faults}", *target.split()
    for writer in PERFSYM, peer():
        # perf writes to its standard output if that is a pipe.
        live = run("sh", "-c", '"$@" > /dev/null', "sh", writer, *flags).stderr
        for reader in {PERFSYM, peer()} - {writer} | {PERFSYM}:
            read = run(reader, "stat", "report", "-i", "perf.data").stderr
            assert counts_of(read)[-1] == counts_of(live)[-1]
        if writer == PERFSYM:
            ours, theirs = (run(tool, "script", "-i", "perf.data") for tool in (PERFSYM, peer()))
            # The newer perf adds lines of zeros for the CPUs that were not counted.
            assert set(ours.stdout.splitlines()) <= set(theirs.stdout.splitlines())
            assert "faults" in ours.stdout


@pytest.mark.parametrize("writer", [lambda: PERFSYM, lambda: need("perf")], ids=["ours", "perf"])
def test_through_a_pipe(writer):
    need_counting()
    flags = "stat", "record", "-o", "-", "-e", "faults", "true"
    piped = run(writer(), *flags, input=b"").stdout
    text = perfsym("stat", "report", "-i", "-", input=piped).stderr.decode()
    heading, reading = perfsym("script", "-i", "-", input=piped).stdout.decode().splitlines()
    assert "stats for 'pipe'" in text and heading.split()[2] == "VAL"
    assert counts_of(text)[0][0] == reading.split()[2] != "0"


def test_a_command_that_cannot_start_leaves_the_earlier_recording():
    need_counting()
    perfsym("stat", "record", "true")
    earlier = Path("perf.data").read_bytes()
    perfsym("stat", "record", "no-such-command", status=1)
    assert Path("perf.data").read_bytes() == earlier and not Path("perf.data.old").exists()
