"""Adding to a data set: nothing counts twice, nothing is dropped in silence, and errors say why."""

import contextlib
import os
import re
import shutil
import stat
import struct

import pytest
from support.library import sanitizers
from support.perfdata import CONTEXT_USER, Recording
from support.sql import DAY, NEW_YEAR, SECOND, export, files_in, set_clock
from support.tools import PERFSYM, ROOT, compile_program, need, perfsym, run, started, write
from support.traced import everything_traced, handover
from support.views import USUAL_STACKS, Scenario

EXPORT = PERFSYM, "export", "--format", "parquet", "-o"
NOBODY = 65534


def usual(program, **options):
    """Its ten samples lie on both sides of midnight."""
    return set_clock(Scenario(program, **options), NEW_YEAR - SECOND // 200).add(USUAL_STACKS)


@pytest.fixture
def data(program, tmp_path):
    return usual(program).write(tmp_path / "perf.data")


def inodes_in(root):
    return {path: path.stat().st_ino for path in root.rglob("*")}


def test_every_form_of_a_recording_is_the_same_recording(program, data, root, tmp_path):
    assert f"added 1 recording with 10 samples to {root}\n" in export(root, data).stderr
    before = files_in(root), inodes_in(root)
    perfsym("archive", "-i", data, "-o", tmp_path / "a.psym")
    perfsym("inject", "-b", "-i", data, "-o", tmp_path / "injected.data")
    need("zstd")
    usual(program).write(tmp_path / "packed.data", compressed=2)
    os.utime(write(tmp_path / "copy.data", data), (0, 0))
    assert f"{root} has 5 recordings already\n" in export(root, tmp_path).stderr
    for is_pipe in False, True:
        result = export(root, "-i", "-", input=usual(program).to_bytes(pipe=is_pipe))
        assert b"has 1 recording already\n" in result.stderr
    assert (files_in(root), inodes_in(root)) == before


def test_unwinding_makes_no_other_recording(root):
    stored = ROOT / "tests/stored"
    export(root, stored / "recording-1/perf.data")
    assert "1 recording already" in export(root, stored / "unwound-1.data", status=None).stderr


def test_a_recording_named_twice_counts_once(duckdb, data, root):
    assert "has 2 recordings already" in export(root, data, data, data).stderr
    assert duckdb.count(root) == 10


def test_recordings_that_differ_at_all_are_both_added(duckdb, program, data, root, tmp_path):
    usual(program, hostname="other").write(tmp_path / "host.data")
    usual(program).add({"main": 1}).write(tmp_path / "longer.data")
    assert "added 3 recordings with 31 samples" in export(root, tmp_path).stderr
    assert duckdb.count(root) == 31


def test_the_order_of_labels_does_not_matter(data, root):
    export(root, data, "--label", "a=1", "--label", "a.b=2")
    assert "already" in export(root, data, "--label", "a.b=2", "--label", "a=1").stderr


@pytest.mark.parametrize(
    "flags",
    ["--label a=b", "--symbols parse", "--max-stack 1", "--root /var/empty", "--hide ^main"],
)
def test_another_export_of_a_recording_is_refused(duckdb, program, data, root, tmp_path, flags):
    flags = flags.replace("/var/empty", str(tmp_path)).split()
    export(root, data)
    before = files_in(root)
    assert (
        "with other labels, filters or names" in export(root, "-q", data, *flags, status=1).stderr
    )
    assert files_in(root) == before

    other = usual(program, hostname="other").write(tmp_path / "other.data")
    message = export(root, data, other, *flags, status=1).stderr
    assert "added 1 recording" in message
    (pattern,) = re.findall(
        rf"{data}: not added; to export it anew, first remove {root}/(.*)", message
    )
    for path in list(root.glob(pattern)):
        path.unlink()
    export(root, data, *flags)
    (first, second) = duckdb.query(root, "SELECT sum(period) FROM samples GROUP BY host")
    assert first == second
    sql = "SELECT count(*) FROM samples ANTI JOIN stacks USING (stack_id)"
    assert duckdb.query(root, sql) == [(0,)]


def test_a_time_filter_moves_no_wait_to_another_day(root, tmp_path):
    """Midnight is 50 ms in. The client's wait from 10 to 70 would else be added in part again."""
    path = set_clock(handover(), NEW_YEAR - SECOND // 20).save(tmp_path / "perf.data")
    export(root, path, "-e", "offcpu-time", "--comms", "client", "--time", "1.055,1.065")
    assert [path.name for path in root.glob("samples/*")] == ["date=2026-12-31"]


def test_an_interrupted_export_is_completed(data, root):
    export(root, data)
    whole = files_in(root)
    for table in "samples", "stacks":
        shutil.rmtree(root / table / "date=2027-01-01")
        export(root, data)
        assert files_in(root) == whole


@pytest.mark.parametrize("has_tmpfile", [True, False])
def test_of_exports_that_run_at_once_one_wins(duckdb, data, root, tmp_path, has_tmpfile):
    start = [] if has_tmpfile else [compile_program(tmp_path / "no_tmpfile", "no_tmpfile.c")]
    with contextlib.ExitStack() as stack:
        commands = ([*start, *EXPORT, root, data, "--label", f"n={n}"] for n in range(6))
        processes = [stack.enter_context(started(*command)) for command in commands]
        statuses = [process.wait() for process in processes]
    assert sorted(statuses) == [0, 1, 1, 1, 1, 1]
    rows = duckdb.query(root, "SELECT labels['n'], count(*) FROM samples GROUP BY 1")
    assert rows == [(str(statuses.index(0)), 10)]
    assert len(files_in(root)) == 4


def test_no_sample_appears_before_its_stack(data, root):
    write(root / "stacks", "in the way")
    assert "Not a directory" in export(root, data, status=1).stderr
    assert list(files_in(root)) == ["stacks"]


def test_nothing_appears_until_a_recording_ends(program, root):
    scenario = Scenario(program).add({"main": 40000})
    read_end, write_end = os.pipe()
    with started(*EXPORT, root, "-i", "-", stdin=read_end) as process:
        os.close(read_end)
        with open(write_end, "wb") as pipe:
            pipe.write(scenario.to_bytes(pipe=True))
            assert root.is_dir() and not files_in(root)
            process.kill()
            process.wait()
    assert not files_in(root)


# Modes and owners


def test_each_file_takes_its_own_recordings_mode(program, root, tmp_path):
    modes = {"private": 0o600, "group": 0o640, "all": 0o666}
    for host, mode in modes.items():
        usual(program, hostname=host).write(tmp_path / f"{host}.data").chmod(mode)
    export(root, tmp_path, umask=0o022)
    for host, mode in modes.items():
        found = {stat.S_IMODE(path.stat().st_mode) for path in root.glob(f"*/*/host={host}/*")}
        assert found == {mode & ~0o022}
    assert {stat.S_IMODE(path.stat().st_mode) for path in root.glob("**/")} == {0o755}


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_under_sudo_all_that_is_new_belongs_to_the_caller(data, root):
    export(root, data, env={"SUDO_UID": NOBODY, "SUDO_GID": NOBODY})
    owners = {(path.stat().st_uid, path.stat().st_gid) for path in (root, *root.rglob("*"))}
    assert owners == {(NOBODY, NOBODY)}
    assert root.parent.stat().st_uid == 0


# Errors


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["version"], "--label 'version': expected KEY=VALUE"),
        (["=1"], "the key is empty"),
        (["1st=a"], "must begin with a letter or _"),
        (["a b=c"], "only letters, digits and _ . - /"),
        (["a="], "the value is empty"),
        (["a=1", "b=1", "a=1"], "--label 'a=1': the key was given already"),
        (["a=\x1b[2J"], "--label 'a=\\x1b[2J': the value has a control character"),
        (["a=\udcff"], "is not UTF-8"),
        (["a=" + "x" * 1023], "longer than 1024 bytes"),
        ([f"k{n}=v" for n in range(33)], "at most 32 times"),
    ],
)
def test_bad_labels(data, root, labels, message):
    assert message in export(root, data, *(f"--label={each}" for each in labels), status=2).stderr
    assert not root.exists()


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ("--format folded --label a=b", 2, "--label needs --format parquet"),
        ("--format parquet", 2, "a data set is a folder; name it with -o"),
        ("--format parquet -o -", 2, "a data set is a folder; name it with -o"),
        ("--format parquet -o s3://bucket/x", 2, "-o takes a folder, not a URL"),
        ("--format parquet -o perf.data", 1, "cannot write perf.data: Not a directory"),
        ("--format parquet -o set --comms none", 1, "there are no samples"),
        ("--format parquet -o set -e cycles", 1, "has no event 'cycles', only cpu-clock"),
    ],
)
def test_bad_requests(data, tmp_path, flags, status, message):
    before = files_in(tmp_path)
    assert message in perfsym("export", *flags.split(), cwd=tmp_path, status=status).stderr
    assert files_in(tmp_path) == before


def test_an_unfinished_recording_is_left_out(duckdb, program, data, root, tmp_path):
    cut = usual(program, hostname="other").write(tmp_path / "cut.data")
    start, size = struct.unpack_from("<QQ", cut.read_bytes(), 40)
    os.truncate(cut, start + size - 100)
    errors = perfsym("export", "-q", "--format=parquet", "-o", root, cut, data, status=1).stderr
    assert "left out 1 unfinished or damaged recording" in errors
    assert duckdb.count(root) == 10
    perfsym("inject", "-b", "-i", cut, "-o", tmp_path / "whole.data")
    export(root, tmp_path / "whole.data")
    assert 10 < duckdb.count(root) < 20


def test_a_weighed_event_has_a_name_of_its_own(duckdb, root, tmp_path):
    path = everything_traced().save(tmp_path / "perf.data")
    assert "`time` and `date` are NULL" in export(root, "--weight-by=bytes_alloc", path).stderr
    sql = "SELECT event, sum(period) FROM samples WHERE event LIKE 'kmem%' GROUP BY event"
    assert duckdb.query(root, sql) == [("kmem:kmalloc.bytes_alloc", 64)]


def test_an_idle_recording_does_not_stop_the_others(program, data, root, tmp_path):
    idle = Scenario(program).write(tmp_path / "idle.data")
    message = export(root, idle, data).stderr
    assert f"warning: {idle}: it has no samples" in message and "added 1 recording" in message


@pytest.mark.parametrize(
    ("host", "days", "period", "message"),
    [
        ("/" * 84, 1, 1, "the host's name is too long"),
        ("test", 101, 1, "more than 100 days"),
        ("test", 1, 2**63, "a period of 9223372036854775808 is too large"),
    ],
)
def test_limits(root, tmp_path, host, days, period, message):
    recording = set_clock(Recording(hostname=host), NEW_YEAR)
    for day in range(days):
        recording.sample(0x1000, time=SECOND + day * DAY, period=period)
    assert message in export(root, recording.write(tmp_path / "perf.data"), status=1).stderr
    assert not files_in(root)


# Large recordings

OBJECTS = 100


def distinct_stacks(count, rounds):
    """Each round has `count` samples, whose stacks are their numbers in base OBJECTS."""
    recording = Recording()
    for number in range(OBJECTS):
        recording.mmap(1, (number + 1) << 12, 1 << 12, f"/no/{number}")
    recording.sample(0, time=SECOND * 2, chain=[CONTEXT_USER, 0, 0, 0])
    template = recording.records.pop()()
    head, middle = template[:16], template[24:-24]
    pack = struct.Struct(f"<16sQ{len(middle)}s3Q").pack

    def sample(n):
        a, b, c = ((n // OBJECTS**digit % OBJECTS + 1 << 12) + 8 for digit in range(3))
        return pack(head, a, middle, a, b, c)

    recording.raw(b"".join(map(sample, range(count))) * rounds)
    return recording


@pytest.mark.threads
def test_the_files_are_the_same_for_any_jobs(program, root, tmp_path):
    distinct_stacks(5000, 3).write(tmp_path / "large.data")
    for host in "abcde":
        usual(program, hostname=host).write(tmp_path / f"{host}.data")
    handover().save(tmp_path / "waits.data")
    for jobs in 1, 2, 7:
        export(root / str(jobs), tmp_path, "--jobs", jobs, "--label", "a=b")
    assert files_in(root / "1") == files_in(root / "2") == files_in(root / "7")


def test_memory_is_bounded_and_the_answers_stay_right(engine, root, tmp_path):
    """More stacks than are remembered, and rows that would take over 300 MB."""
    if sanitizers():
        pytest.skip("a sanitizer needs more memory")
    count = 510_000
    path = distinct_stacks(count, 2).write(tmp_path / "perf.data")
    run(need("prlimit"), f"--data={200 << 20}", *EXPORT, root, path, "--jobs", 2)
    export(tmp_path / "again", path, "--jobs", 1)
    assert files_in(root) == files_in(tmp_path / "again")

    sql = "SELECT count(*), count(DISTINCT stack_id), (SELECT count(*) FROM stack_files)"
    ((samples, stacks, frames),) = engine.query(root, f"{sql} FROM samples")
    assert (samples, stacks) == (2 * count, count) and frames > 3 * count
    holders = sum(7 in (n % 100, n // 100 % 100, n // 10000) for n in range(count))
    assert ("7", None, 2 * holders * 1000) in engine.ask(root, "inclusive")
