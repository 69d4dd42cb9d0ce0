"""The table of sort keys, keys made from tracepoint fields, and metrics measured from samples."""

import re
import struct

import pytest
from support.perfdata import USUAL_FIELDS, Field, Recording
from support.tools import need, newer_perf, perfsym, run
from support.tracing import FORMAT, PRINT, TEXT, payload, tracing_data

SWITCH = """name: switch
ID: 78
format:
\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;

\tfield:char next_comm[16];\toffset:4;\tsize:16;\tsigned:0;
\tfield:int count;\toffset:20;\tsize:4;\tsigned:1;
\tfield:long prev_state;\toffset:24;\tsize:8;\tsigned:1;
\tfield:unsigned long mask;\toffset:32;\tsize:8;\tsigned:0;
\tfield:u8 mac[2];\toffset:40;\tsize:2;\tsigned:0;

print fmt: "next_comm=%s prev_state=%s", REC->next_comm, REC->prev_state ? "S" : "R"
"""


def switch(comm, count=0, state=0):
    return struct.pack("<Hxx16siqQ2B", 78, comm, count, state, 0xF0 + state, 1, 0xAB)


def traced(path, switches, ticks=()):
    """`switches` holds (pid, payload, number of samples), and `ticks` payloads."""
    recording = Recording()
    switch_event = recording.event("demo:switch", type=2, config=78, period=1)
    tick_event = recording.event("demo:tick", type=2, config=77, period=1)
    recording.features[1] = tracing_data(FORMAT + PRINT + "\n", SWITCH)
    recording.kernel_map(TEXT, 0x1000)
    recording.comm(1, "first")
    recording.comm(2, "second")
    for pid, raw, count in switches:
        for _ in range(count):
            recording.sample(TEXT, pid, raw=raw, event=switch_event)
    for raw in ticks:
        recording.sample(TEXT, raw=raw, event=tick_event)
    return recording.write(path)


@pytest.fixture(scope="module")
def tracepoints(tmp_path_factory):
    """The counts are powers of two, so that no order rests on a tie."""
    switches = [
        (1, switch(b"idle", 5, 1), 8),
        (1, switch(b"worker", -5, 0), 4),
        (2, switch(b"idle", 5, 0), 2),
        (2, switch(b"worker", 70000, 0), 1),
    ]
    ticks = [payload(b"a-long-name")] * 2 + [payload(b"b", 7)]
    return traced(tmp_path_factory.mktemp("keys") / "perf.data", switches, ticks)


def report(path, flags):
    return perfsym("report", "--stdio", "-i", path, *flags.split()).stdout


def rows(path, flags):
    return [" ".join(line.split()) for line in report(path, "-q " + flags).splitlines() if line]


def assert_as_perf(perf, path, flags):
    theirs = run(perf, "report", "--stdio", "-i", path, *flags.split()).stdout
    texts = report(path, flags), re.sub(r"#\n# \(.*\)\n#\n$", "", theirs)
    ours, theirs = ([line.rstrip() for line in text.splitlines()] for text in texts)
    assert ours == theirs


def test_help_lists_every_key(tracepoints):
    error = perfsym("report", "-i", tracepoints, "-s", "?", status=2).stderr
    keys = set(error.partition("keys are:")[2].partition(",")[0].split())
    assert {"comm", "dso_to", "weight1"} < keys
    assert keys < set(re.findall(r"\w+", perfsym("report", "--help").stdout))


@pytest.mark.parametrize(
    "flags",
    [
        "-s comm,prev_state",
        "-s demo:switch.next_comm -n",
        "-s count -n",
        "-s tick.count,switch.mask",
        "-s next_comm,count -t ;",
        "-s switch.prev_state -w 0,3",
    ],
)
def test_fields_as_perf_shows_them(tracepoints, flags):
    assert_as_perf(need("perf"), tracepoints, flags)


@pytest.mark.parametrize("jobs", [1, 3])
def test_a_field_is_a_column_of_its_own_event(tracepoints, jobs):
    assert rows(tracepoints, f"-F sample,prev_state,name --jobs {jobs}") == [
        *("8 S", "7 R"),
        *("2 a-long-name", "1 b"),
    ]
    assert rows(tracepoints, "-F switch.count") == ["-5", "5", "70000"]


def test_a_field_named_twice_is_one_column(tracepoints):
    assert rows(tracepoints, "-F next_comm -s switch.next_comm") == ["idle", "worker"]


def test_all_fields_of_an_event(tracepoints):
    assert rows(tracepoints, "-s switch.*")[0] == "53.33% idle 5 S 0xf1 ARRAY[01, ab]"


def test_fields_in_a_hierarchy(tracepoints):
    assert rows(tracepoints, "-H -s next_comm,prev_state") == [
        *("66.67% idle", "53.33% S", "13.33% R", "33.33% worker", "33.33% R"),
        "100.00%",
    ]


def test_strings_are_whole_and_cannot_pose_as_fields(tmp_path):
    path = traced(tmp_path / "perf.data", [(1, switch(b"\x1b prev_state=Z", state=1), 1)])
    assert rows(path, "-F next_comm,prev_state") == ["\\x1b prev_state=Z 1"]


def test_a_payload_that_lacks_the_field(tmp_path):
    path = traced(tmp_path / "perf.data", [(1, switch(b"idle")[:20], 1)])
    assert rows(path, "-F next_comm,prev_state") == ["idle N/A"]


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ("colour", "unknown key 'colour'"),
        ("tick.colour", "demo:tick has no field 'colour'; its fields are: common_type name"),
        ("sched.count", "has no event 'sched'"),
        ("demo.count", "'demo' is ambiguous: it fits demo:switch and demo:tick"),
    ],
)
def test_bad_fields(tracepoints, key, message):
    assert message in perfsym("report", "-i", tracepoints, "-s", key, status=2).stderr


def test_fields_are_compared(tracepoints):
    lines = perfsym("diff", "-s", "next_comm", "-c", "ratio", tracepoints, tracepoints).stdout
    assert ["66.67%", "1.000000", "idle"] in map(str.split, lines.splitlines())


def weighted(path, field, samples):
    """`samples` holds (pid, whether its code has a name, weight)."""
    recording = Recording()
    recording.event(sample_type=USUAL_FIELDS | field)
    recording.comm(1, "first")
    recording.comm(2, "second")
    recording.ksymbol(TEXT, 0x100, "load")
    for pid, is_named, weight in samples:
        recording.sample(TEXT if is_named else 0x1000, pid, weight=weight)
    return recording.write(path)


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    """It is long enough for several batches, whose sums must be joined."""
    samples = [(1, False, (90, 9, 0)), (1, True, (10, 1, 2)), (1, True, (15, 2, 2))]
    samples += [(2, True, (100, 0, 7))]
    path = tmp_path_factory.mktemp("keys") / "perf.data"
    return weighted(path, Field.WEIGHT_STRUCT, samples * 2000)


@pytest.mark.parametrize("jobs", [1, 3])
def test_weights_are_means_that_sort_by_their_sums(weights, jobs):
    assert rows(weights, f"-F weight1,weight2,weight3,comm --jobs {jobs}") == [
        "38.3 4.0 1.3 first",
        "100.0 0.0 7.0 second",
    ]


def test_weights_have_perfs_other_names(weights):
    assert report(weights, "-F ins_lat,retire_lat,comm") == report(
        weights, "-F weight2,weight3,comm"
    )
    assert "not supported" in perfsym("report", "-i", weights, "-s", "ins_lat", status=2).stderr


def test_weights_follow_the_rows_that_stay(weights):
    assert rows(weights, "-U -F comm,weight1") == ["first 12.5", "second 100.0"]


def test_weights_add_up_in_a_hierarchy(weights):
    assert rows(weights, "-U -H -s weight1,sym,comm") == [
        "100.00% 41.7 [k] load",
        "66.67% 12.5 first",
        "33.33% 100.0 second",
    ]


def test_a_plain_weight_has_64_bits(tmp_path):
    path = weighted(tmp_path / "perf.data", Field.WEIGHT, [(1, True, 2**40), (1, True, 2)])
    assert rows(path, "-F weight1,weight2") == [f"{2**39 + 1}.0 0.0"]


def test_weights_are_not_of_branches(tmp_path):
    recording = Recording()
    recording.event()
    recording.sample(0x1000, weight=5, branches=[(0x1000, 0x2000)])
    path = recording.write(tmp_path / "perf.data")
    assert "--no-branch-stack" in perfsym("report", "-i", path, "-F", "weight1", status=2).stderr
    assert rows(path, "--no-branch-stack -F weight1") == ["5.0"]


def test_weights_as_perf_shows_them(weights):
    assert_as_perf(newer_perf(), weights, "-F weight1,weight2,weight3,sample,comm")
