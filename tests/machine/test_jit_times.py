"""Which entry of which log names a sample, on made-up recordings whose times are exact."""

import os
import socket
import time
from pathlib import Path

import pytest
from support.binaries import UNKNOWN, names_in, sources_in
from support.jit import CODE, DUMP, ENDED, GREW, LOST, MAP, PID, Dump, entry, keep
from support.perfdata import Recording
from support.tools import ROOT, perfsym, write

CHILD, GRANDCHILD = PID + 1, PID + 2
SECOND = 10**9


def runtime(pid=PID, **options):
    recording = Recording(**options)
    recording.event(use_clockid=1)
    recording.comm(pid, "vm", time=1)
    recording.mmap(pid, CODE, 0x1000, "//anon", CODE, time=3)
    return recording


def take(recording, *samples, pid=PID):
    for offset, moment in samples:
        recording.sample(CODE + offset, pid=pid, time=moment)


@pytest.fixture
def names(tmp_path):
    """What a file gives, which must be what its archive and its copy by inject give."""

    def read(recording):
        data, root = recording.write(tmp_path / "perf.data"), ("--root", tmp_path)
        found = names_in(data, *root)
        perfsym("archive", "-i", data, *root, "-o", tmp_path / "a.psym")
        assert names_in(tmp_path / "a.psym") == found
        if recording.byte_order == "<":
            perfsym("inject", "-b", "-i", data, *root, "-o", tmp_path / "injected")
            assert names_in(tmp_path / "injected", *root) == found
        return found

    return read


def through_pipe(recording, root, *flags):
    data = recording.to_bytes(pipe=True)
    text = perfsym("script", "-i", "-", "--root", root, "-F", "ip,sym", *flags, input=data).stdout
    return [line.split(None, 1)[1] for line in text.decode().splitlines()]


@pytest.mark.parametrize("order", "<>")
def test_between_two_looks_either_name_may_be_right(tmp_path, names, order):
    recording = runtime(byte_order=order)
    keep(recording, GREW, entry(0, "a"), since=10, by=20)
    keep(recording, GREW, entry(0, "b") + entry(0, "c"), since=30, by=40)
    keep(recording, GREW, entry(0, "c"), since=50, by=60)
    take(recording, *((0, moment) for moment in (15, 29, 35, 40, 55, 70)))
    expected = ["a", "a", "a | b | c", "c", "c", "c"]
    assert names(recording) == through_pipe(recording, tmp_path) == expected
    report = perfsym("report", "-i", tmp_path / "perf.data", "--stdio", "--sort", "sym").stdout
    assert report.count("[.] c") == 1


def test_a_map_that_is_written_at_the_end_names_what_came_before(names):
    recording = runtime()
    take(recording, (0, 10), (16, 11), (32, 12))
    for _ in range(3):
        take(recording, (32, None))
        recording.finish_round()
    keep(recording, GREW, entry(0, "a") + entry(16, "b") + entry(16, "c"), since=90, by=91)
    keep(recording, GREW, entry(0, "later"), since=95, by=96)
    assert names(recording)[:3] == ["a", "b | c", UNKNOWN]


@pytest.mark.parametrize("jobs", [1, 3])
def test_logs_grow_while_a_pipe_is_read(tmp_path, jobs):
    recording, dump, sent = runtime(), Dump(), 0
    recording.mmap(PID, 0x9000, 0x1000, DUMP, time=4)
    for i in range(1, 200):
        dump.load(100 * i, 16, f"d{i}", i)
        # A look may end anywhere in a dump.
        keep(recording, GREW, dump.data[sent:-5], is_dump=True)
        keep(recording, GREW, dump.data[-5:], is_dump=True)
        keep(recording, GREW, entry(0, f"m{i}"), since=100 * i, by=100 * i + 1)
        sent = len(dump.data)
        take(recording, (0, 100 * i + 2), (16, 100 * i + 3))
        recording.finish_round()
    expected = [f"{log}{i}" for i in range(1, 200) for log in "md"]
    assert through_pipe(recording, tmp_path, "--jobs", jobs) == expected


def test_a_log_that_was_lost_says_nothing_of_later_times(names):
    recording = runtime()
    keep(recording, GREW, entry(0, "a"), by=10)
    keep(recording, LOST, since=20)
    take(recording, (0, 15), (0, 25))
    assert names(recording) == ["a", UNKNOWN]


@pytest.mark.parametrize(("has_ended", "name"), [(False, "on_disk"), (True, UNKNOWN)])
def test_the_disk_adds_only_to_the_log_of_a_program_that_ran_on(tmp_path, names, has_ended, name):
    write(tmp_path / MAP[1:], entry(0, "on_disk") + entry(16, "on_disk"))
    recording = runtime()
    keep(recording, GREW, entry(0, "kept"), by=10)
    if has_ended:
        keep(recording, ENDED)
    take(recording, (0, 15), (16, 16))
    assert names(recording) == ["kept", name]


def test_a_dump_that_was_flushed_after_the_recording(tmp_path, names):
    dump = Dump().load(10, 0, "first")
    recording = runtime()
    recording.mmap(PID, 0x9000, 0x1000, DUMP, time=4)
    keep(recording, GREW, dump.data, is_dump=True)
    write(tmp_path / DUMP[1:], dump.load(20, 0, "second", 1).data)
    take(recording, (0, 15), (0, 25))
    assert names(recording) == ["first", "second"]


@pytest.mark.parametrize("successor", ["fork", "exec"])
def test_each_program_with_a_pid_has_its_own_log(tmp_path, names, successor):
    recording = runtime()
    keep(recording, GREW, entry(0, "first") + entry(16, "first"), by=10)
    keep(recording, GREW, entry(0, "second"), moment=31, by=40)
    take(recording, (0, 15))
    if successor == "fork":
        recording.exit(PID, time=20)
        recording.fork(PID, 1, time=30)
    else:
        recording.comm(PID, "vm", exec=True, time=30)
    recording.mmap(PID, CODE, 0x1000, "//anon", CODE, time=31)
    take(recording, (0, 45), (16, 46))
    assert names(recording) == through_pipe(recording, tmp_path) == ["first", "second", UNKNOWN]


def test_a_child_has_what_its_parent_had_at_the_fork(names):
    recording = runtime()
    keep(recording, GREW, entry(0, "old") + entry(16, "old"), by=10)
    recording.fork(CHILD, PID, time=20)
    keep(recording, GREW, entry(0, "parent") + entry(32, "parent"), since=25, by=26)
    keep(recording, GREW, entry(16, "child"), pid=CHILD, moment=20, since=40, by=50)
    take(recording, (0, 30), (32, 31), (16, 32), (16, 45), (16, 55), pid=CHILD)
    recording.fork(GRANDCHILD, CHILD, time=60)
    take(recording, (0, 61), (16, 62), pid=GRANDCHILD)
    take(recording, (0, 70), (16, 71))
    assert names(recording) == [
        *("old", UNKNOWN, "old", "child | old", "child"),
        *("old", "child"),
        *("parent", "old"),
    ]


def test_without_times_a_childs_map_goes_before_its_parents(tmp_path, names):
    write(tmp_path / MAP[1:], entry(0, "parent") + entry(16, "shared") + entry(0x2000, "parent"))
    write(tmp_path / f"tmp/perf-{CHILD}.map", entry(0, "child"))
    recording = runtime()
    recording.fork(CHILD, PID, time=20)
    # Each maps new memory, and gets the same address.
    for pid in (PID, CHILD):
        recording.mmap(pid, CODE + 0x2000, 0x1000, "//anon", time=21)
    take(recording, (0, 30), (16, 31), (0x2000, 32), pid=CHILD)
    take(recording, (0, 33))
    assert names(recording) == ["child", "shared", UNKNOWN, "parent"]
    flags = "-i", tmp_path / "perf.data", "--root", tmp_path, "-p", CHILD
    answers = perfsym("resolve", *flags, "child+1", "shared+1").stdout
    assert f"{CODE + 1:x}" in answers
    assert f"{CODE + 17:x}" in answers


def test_an_archive_with_one_object_for_a_parent_and_its_child():
    assert names_in(ROOT / "tests/stored/archive-1/jit_fork.psym") == ["shared", "shared"]


def test_a_child_has_its_parents_dump_up_to_the_fork(tmp_path, names):
    write(tmp_path / DUMP[1:], Dump().load(10, 0, "before").load(30, 0, "after", 1).data)
    recording = runtime()
    recording.mmap(PID, 0x9000, 0x1000, DUMP, time=4)
    recording.fork(CHILD, PID, time=20)
    take(recording, (0, 40), pid=CHILD)
    take(recording, (0, 41))
    assert names(recording) == ["before", "after"]


@pytest.mark.parametrize(("loaded", "reason"), [(5, "older"), (25, None), (45, "after")])
def test_a_dump_dates_itself_even_as_a_copy(tmp_path, loaded, reason):
    write(tmp_path / DUMP[1:], Dump().load(loaded, 0, "f").data)
    recording = Recording()
    recording.event(use_clockid=1)
    recording.fork(PID, 1, time=20)
    recording.mmap(PID, 0x9000, 0x1000, DUMP, time=21)
    recording.mmap(PID, CODE, 0x1000, "//anon", time=22)
    take(recording, (0, 30))
    recording.exit(PID, time=40)
    source = sources_in(recording.write(tmp_path / "perf.data"), "--root", tmp_path)[
        f"{tmp_path}{DUMP}"
    ]
    assert source["verdict"] == ("rejected" if reason else "unverified")
    assert (reason or "") in source["reason"]


@pytest.fixture
def own_map():
    """A map in /tmp for a pid that no process can have."""
    pid = 2**23 + os.getpid()
    path = write(Path(f"/tmp/perf-{pid}.map"), entry(0, "f"))
    yield pid, path
    path.unlink()


def life_on_the_clock(pid, began, hostname, *, is_reused=False):
    """The process lives from 100 s to 200 s after `began`, a time of day."""
    recording = Recording(hostname=hostname)
    recording.event(use_clockid=1)
    recording.features[29] = recording.pack("IIQQ", 1, 1, began, 0)
    recording.fork(pid, 1, time=100 * SECOND)
    recording.fork(pid, pid, pid + 1)
    recording.mmap(pid, CODE, 0x1000, "//anon")
    take(recording, (0, None), pid=pid)
    recording.exit(pid, time=150 * SECOND)
    recording.exit(pid, tid=pid + 1, time=200 * SECOND)
    if is_reused:
        recording.fork(pid, 1, time=300 * SECOND)
        recording.mmap(pid, CODE, 0x1000, "//anon")
        take(recording, (0, None), pid=pid)
    return recording


@pytest.mark.parametrize(
    ("written", "expected"),
    [(99, [UNKNOWN, UNKNOWN]), (101, ["f", UNKNOWN]), (199, ["f", UNKNOWN]), (301, [UNKNOWN, "f"])],
)
def test_a_map_speaks_for_the_process_that_lived_when_it_was_written(
    tmp_path, own_map, written, expected
):
    (pid, path), began = own_map, time.time_ns() - 1000 * SECOND
    recording = life_on_the_clock(pid, began, socket.gethostname(), is_reused=True)
    os.utime(path, ns=(0, began + written * SECOND + 1))
    assert names_in(recording.write(tmp_path / "perf.data")) == expected


@pytest.mark.parametrize("is_piped", [False, True])
def test_a_recording_without_a_date_is_dated_by_the_boot(tmp_path, own_map, is_piped):
    pid, path = own_map
    uptime = time.clock_gettime_ns(time.CLOCK_BOOTTIME)

    def names_if_forked_at(moment):
        recording = Recording(hostname=socket.gethostname())
        recording.fork(pid, 1, time=moment)
        recording.mmap(pid, CODE, 0x1000, "//anon")
        take(recording, (0, None), pid=pid)
        if not is_piped:
            return names_in(recording.write(tmp_path / "copy"))
        piped = perfsym("script", "-i", "-", "-F", "ip,sym", input=recording.to_bytes(pipe=True))
        return piped.stdout.decode().split()[1:]

    assert names_if_forked_at(uptime) == ["f"]
    os.utime(path, ns=(0, time.time_ns() - uptime // 100 - 60 * SECOND))
    assert names_if_forked_at(uptime) == [UNKNOWN]
    # That one is of an earlier boot, which went on for longer.
    assert names_if_forked_at(2 * uptime + 10**5 * SECOND) == ["f"]


def test_a_copy_of_a_map_may_be_newer(tmp_path, own_map):
    (pid, path), began = own_map, time.time_ns() - 10**6 * SECOND
    local = life_on_the_clock(pid, began, socket.gethostname()).write(tmp_path / "local")
    foreign = life_on_the_clock(pid, began, "elsewhere.example").write(tmp_path / "foreign")
    write(tmp_path / "tmp" / path.name, path)
    assert "cp -p" in sources_in(local)[str(path)]["fix"]
    assert names_in(local) == [UNKNOWN]
    assert names_in(local, "--symfs", tmp_path) == names_in(local, "--trust-symbols") == ["f"]
    assert names_in(foreign) == ["f"]
    os.utime(path, ns=(0, began - 10**5 * SECOND))
    assert names_in(foreign) == [UNKNOWN]


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to give files away")
def test_a_map_must_be_its_users_or_roots(tmp_path, own_map):
    pid, path = own_map
    recording = runtime(pid)
    take(recording, (0, 10), pid=pid)
    data = recording.write(tmp_path / "perf.data")
    os.chown(path, 1234, 0)
    assert names_in(data) == [UNKNOWN]
    assert "belongs neither" in sources_in(data)[str(path)]["reason"]
    os.chown(data, 1234, 0)
    assert names_in(data) == ["f"]

    path.unlink()
    path.symlink_to(write(tmp_path / "of_root", entry(0, "f")))
    assert names_in(data) == ["f"]
    os.lchown(path, 4321, 0)
    assert names_in(data) == [UNKNOWN]
