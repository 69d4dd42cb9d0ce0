"""What each column of a data set holds, as an engine reads it back."""

import random
import re
from collections import Counter

import pytest
from support.perfdata import CONTEXT_USER, Field, Recording, c_string
from support.sql import NEW_YEAR, SECOND, export, files_in, set_clock
from support.tools import PROGRAMS, ROOT, need, run
from support.traced import MS, at, handover, table
from support.views import HOSTILE_FILE, HOSTILE_SYMBOL, HOSTILE_THREAD, USUAL_STACKS, Scenario

WHEN = "CAST(date AS STRING), CAST(time AS STRING), clock"


@pytest.fixture
def rows_of(engine, root, tmp_path):
    """Exports a recording, and selects from it."""

    def select(recording, sql, *flags):
        save = getattr(recording, "save", recording.write)
        export(root, *flags, save(tmp_path / "perf.data"))
        return engine.query(root, sql)

    return select


def test_a_sample(program, rows_of):
    scenario = set_clock(Scenario(program, hostname="web"), NEW_YEAR)
    scenario.record(19, scenario.words(7) + c_string("/app.slice"))
    scenario.fork(100, 100, 101)
    ip = scenario.addresses["tiny"]
    scenario.sample(ip, 100, 101, time=2 * SECOND + 123456789, cpu=3, period=2**63 - 1, cgroup=7)
    columns = "event, pmu, period, state, pid, tid, comm, cpu, cgroup, mode, object, build_id"
    assert rows_of(
        scenario, f"SELECT {WHEN}, {columns}, symbol, symbol_offset, host FROM samples"
    ) == [
        ("2027-01-01", "2027-01-01 00:00:01.123456", 2123456789, "cpu-clock", None, 2**63 - 1, None)
        + (
            100,
            101,
            "demo",
            3,
            "/app.slice",
            "user",
            "demo",
            program.build_id,
            "parse",
            None,
            "web",
        )
    ]


def test_a_stack(program, rows_of):
    source = PROGRAMS / "views.c"
    lines = enumerate(source.read_text().splitlines(), 1)
    marks = {match[1]: n for n, line in lines if (match := re.search(r"MARK\(in_(\w+)", line))}
    sql = "SELECT depth, object, symbol, file, line, inlined FROM stacks ORDER BY depth"
    assert rows_of(Scenario(program).add({"main;tiny;sys_read": 1}), sql) == [
        (0, "[kernel.kallsyms]", "sys_read", None, None, False),
        (1, "demo", "tiny", str(source), marks["tiny"], True),
        (2, "demo", "parse", str(source), marks["parse"] + 1, False),
        (3, "demo", "main", str(source), marks["main"], False),
    ]


def test_without_a_call_chain_the_stack_is_the_sampled_code(program, rows_of):
    scenario = Scenario(program)
    scenario.sample(scenario.addresses["tiny"], 100)
    sql = "SELECT stacks.symbol FROM samples JOIN stacks USING (stack_id) ORDER BY depth"
    assert rows_of(scenario, sql) == [("tiny",), ("parse",)]


def test_what_was_not_recorded_is_null(rows_of):
    recording = Recording(hostname=None)
    recording.event(sample_type=Field.IP)
    recording.sample(0x1234)
    columns = "pid, tid, comm, cpu, cgroup, object, build_id, symbol, symbol_offset, host"
    assert rows_of(recording, f"SELECT period, {WHEN}, {columns} FROM samples") == [
        (1000, *[None] * 13)
    ]


def test_code_without_a_name(program, rows_of, tmp_path):
    run(need("strip"), "-o", tmp_path / "bare", program.path)
    scenario = Scenario(program)
    scenario.mmap(100, 0x1000_0000, 0x4000, tmp_path / "bare", build_id="ab" * 8)
    scenario.mmap(100, 0x2000_0000, 0x4000, tmp_path / "bare")
    scenario.mmap(100, 0x3000_0000, 0x4000, "//anon")
    for base in 0x1000_0000, 0x2000_0000, 0x3000_0000:
        scenario.sample(base + program.offsets["parse"], 100)
    (start,) = re.findall(r"(\w+) T parse", run("nm", program.path).stdout)
    sql = "SELECT object, build_id, symbol, symbol_offset FROM samples ORDER BY clock"
    assert rows_of(scenario, sql) == [
        ("bare", "ab" * 8, None, None),
        ("bare", program.build_id, None, int(start, 16)),
        ("[JIT]", None, None, None),
    ]


def test_hostile_names_are_valid_text(program, rows_of):
    rows = rows_of(
        Scenario(program).add_hostile_names(), "SELECT comm, symbol, object FROM samples"
    )
    assert {row[0] for row in rows} == {HOSTILE_THREAD[1]}
    assert [rows[0][1], rows[2][2]] == [HOSTILE_SYMBOL[1], HOSTILE_FILE[1]]


def test_a_recording_that_crosses_midnight(program, rows_of, root):
    scenario = set_clock(Scenario(program), NEW_YEAR - SECOND)
    for time in 2 * SECOND - 1, 2 * SECOND:
        scenario.sample(scenario.addresses["main"], 100, time=time)
    sql = f"SELECT {WHEN} FROM samples JOIN stack_files USING (stack_id, date) ORDER BY clock"
    assert rows_of(scenario, sql) == [
        ("2026-12-31", "2026-12-31 23:59:59.999999", 2 * SECOND - 1),
        ("2027-01-01", "2027-01-01 00:00:00", 2 * SECOND),
    ]
    assert len(files_in(root)) == 4


@pytest.mark.parametrize(
    "hosts",
    [
        ["007", "1e3"],
        ["2027-01-01"],
        ["NaN"],
        ["../x", "..", "a=b", "%", "%41", "a b+c", "é", "_x", ".x", "*", "a\\b", "a:b", "?#"]
        + ["NULL", "null", "__HIVE_DEFAULT_PARTITION__", "Web", "web", "/" * 64, ""],
    ],
)
def test_any_host_name_comes_back(engine, root, tmp_path, hosts):
    for number, host in enumerate(hosts):
        recording = Recording(hostname=host)
        recording.sample(0x1000, pid=number)
        recording.write(tmp_path / f"{number}.data")
    export(root, *tmp_path.glob("*.data"))
    rows = engine.query(root, "SELECT host FROM samples ORDER BY pid")
    assert rows == [(host or None,) for host in hosts]
    assert len(list(root.glob("*/date=*/host=*/*.parquet"))) == 2 * len(hosts)


def test_a_plain_read_keeps_a_numeric_host_as_text(duckdb, root, tmp_path):
    recording = Recording(hostname="007")
    recording.sample(0x1000)
    export(root, recording.write(tmp_path / "perf.data"))
    assert duckdb.query(root, f"SELECT host FROM '{root}/samples/*/*/*.parquet'") == [("007",)]


def several_events():
    recording = Recording()
    names = "cpu_core/cycles/P", "cpu_atom/cycles/P", "page-faults", "page-faults"
    kinds = {"type": 0, "config": 4 << 32}, {"type": 0, "config": 8 << 32}, *[{"config": 2}] * 2
    for name, kind in zip(names, kinds, strict=True):
        recording.sample(0x1000, event=recording.event(name, **kind))
    return recording


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ([], ["cycles:P cpu_core", "cycles:P cpu_atom", "page-faults", "page-faults #2"]),
        (["-e", "cycles"], ["cycles:P cpu_core", "cycles:P cpu_atom"]),
        (["-e", "cpu_atom/cycles/"], ["cycles:P cpu_atom"]),
    ],
)
def test_events_and_kinds_of_core(rows_of, flags, expected):
    sql = "SELECT concat_ws(' ', event, pmu) FROM samples ORDER BY clock"
    assert [name for (name,) in rows_of(several_events(), sql, *flags)] == expected


def test_waits(rows_of, tmp_path):
    rows = rows_of(handover(), "SELECT event, comm, state, clock, period FROM samples")
    assert {row[1:] for row in rows if row[0] == "offcpu-time"} >= {
        ("client", "sleeping", at(10), 60 * MS),
        ("client", "waiting for a CPU", at(70), 10 * MS),
        ("server", "uninterruptible", at(20), 38 * MS),
    }
    totals = Counter()
    for event, *_, period in rows:
        totals[event] += period
    assert totals.keys() == {"cpu-clock", "offcpu-time", "wall-time"}
    for event in "offcpu-time", "wall-time":
        reported = table(tmp_path / "perf.data", "period,comm", "-e", event)
        assert totals[event] == sum(int(period) for period, _ in reported)


def test_filters_apply(program, rows_of):
    flags = "--focus", "^render$", "--hide", "^main$"
    sql = "SELECT stacks.symbol, count(*) FROM samples JOIN stacks USING (stack_id) GROUP BY 1"
    rows = rows_of(Scenario(program).add(USUAL_STACKS), sql, *flags)
    assert dict(rows) == {"render": 7, "parse": 5}


def test_labels_come_back_as_given(program, rows_of):
    labels = {"app.io/name": "a=b, 'ü' %41", "_same": "x", "Same": "x"}
    flags = [f"--label={key}={value}" for key, value in labels.items()]
    columns = ", ".join(f"labels['{key}']" for key in labels)
    rows = rows_of(Scenario(program).add(USUAL_STACKS), f"SELECT {columns} FROM samples", *flags)
    assert rows == [tuple(labels.values())] * 10


@pytest.mark.parametrize("count", [1, 2, 8, 9, 33, 34, 129, 130, 700])
def test_encodings_and_statistics_at_their_edges(engine, rows_of, root, count):
    """Groups of 8, miniblocks of 32, blocks of 128, and indexes of more than one byte."""
    choose, recording, expected = random.Random(count), Recording(), []
    times = sorted(SECOND + choose.getrandbits(choose.randrange(1, 62)) for _ in range(count))
    for pid, time in enumerate(times, 1):
        comm = choose.choice([None, f"é{pid}", f"z{pid}"])
        if comm:
            recording.comm(pid, comm, time=0)
        expected.append((pid, time, comm, choose.getrandbits(63)))
        recording.sample(
            0x1000, pid, time=time, period=expected[-1][3], chain=[CONTEXT_USER, 0x1000]
        )
    columns = "pid", "clock", "comm", "period"
    assert rows_of(recording, f"SELECT {', '.join(columns)} FROM samples ORDER BY pid") == expected

    # A wrong bound would make the engine skip the row group.
    counts = [
        f"(SELECT count(*) FROM samples WHERE {column} = {bound(values)!r})"
        for column, cells in zip(columns, zip(*expected, strict=True), strict=True)
        if (values := [cell for cell in cells if cell])
        for bound in (min, max)
    ]
    assert all(engine.query(root, f"SELECT {', '.join(counts)}")[0])


# Version 1, as perfsym 0.1.0 wrote it from archive-1/word_count.psym and off-cpu-1.data

STORED = ROOT / "tests/stored"
STORED_INPUTS = STORED / "archive-1/word_count.psym", STORED / "off-cpu-1.data"


def test_the_manual_still_reads_version_1(engine):
    lines = sorted(line for (line,) in engine.ask(STORED / "dataset-1", "folded", "cpu-clock:u"))
    assert lines == (STORED / "dataset-1/folded.txt").read_text().splitlines()


def test_names_ids_and_columns_are_those_of_version_1(duckdb, root, tmp_path):
    """Another name would let a recording in twice, and another id would part equal stacks."""
    export(root, "--label", "version=1.4", "--root", tmp_path, *STORED_INPUTS)
    assert files_in(root).keys() == files_in(STORED / "dataset-1").keys() - {"folded.txt"}
    for view in "samples", "stack_files":
        old = duckdb.query(STORED / "dataset-1", f"DESCRIBE {view}")
        sql = f"SELECT {', '.join(row[0] for row in old)} FROM {view} ORDER BY ALL"
        assert duckdb.query(root, sql) == duckdb.query(STORED / "dataset-1", sql)
    sql = f"SELECT DISTINCT decode(key), decode(value) FROM parquet_kv_metadata('{root}/*/*/*/*')"
    assert duckdb.query(root, sql) == [("perfsym.schema", "1")]
