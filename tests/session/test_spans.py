"""Latency from pairs of tracepoints, and its presets, on recordings with known answers."""

import random
import re

import pytest
from support.tools import need, perfsym, run, shared
from support.traced import ADDRESSES, MS, Traced, at, everything_traced, table, times

PAIR = "--span", "enter,leave"
SPINS, READS, WRITES, MUTEX = 1, 2, 4, 32
BIG_MUTEX, HEAP = ADDRESSES["big_mutex"], 0xFFFF888000001000


@pytest.fixture
def save(tmp_path):
    return lambda traced: traced.save(tmp_path / "perf.data")


def lengths(path, *flags):
    return [
        int(x) / MS for x in perfsym("script", "-F", "period", "-i", path, *flags).stdout.split()
    ]


def words(*arguments):
    return [" ".join(line.split()) for line in perfsym(*arguments).stdout.splitlines() if line]


def probed(*hits):
    """Each hit is (time, tid, +key for an entry or -key for a return)."""
    traced = Traced("enter", "leave").threads(a=10, b=20)
    for time, tid, key in hits:
        if key > 0:
            traced.hit(time, "enter", tid, request=key)
        else:
            traced.hit(time, "leave", tid, reply=-key)
    return traced


def test_pairs_are_by_thread_and_nest(save):
    path = save(probed((0, 10, 1), (1, 20, 1), (2, 10, 1), (5, 10, -1), (8, 20, -1), (20, 10, -1)))
    assert lengths(path, *PAIR) == [3, 7, 20]


def test_pairs_by_a_field_cross_threads_and_belong_to_the_begin(save):
    path = save(probed((0, 10, 1), (1, 10, 2), (4, 20, -2), (9, 20, -1)))
    rows = table(path, "total,comm,request", "--span", "probe:enter,probe:leave,request=reply")
    assert rows == [(f"{9 * MS}", "a", "1"), (f"{3 * MS}", "a", "2")]


def test_halves_of_pairs_are_left_out(save):
    path = save(probed((0, 10, -1), (1, 10, 1), (3, 10, -1), (4, 10, 1)))
    assert lengths(path, *PAIR) == [2]
    assert "left out 1 span whose end" in perfsym("report", *PAIR, "-i", path).stderr


def test_a_pair_is_never_made_across_lost_records(save):
    traced = probed((0, 10, 1), (1, 10, -1), (2, 10, 1))
    traced.lost(2, time=at(90))
    for time, name in (91, "leave"), (92, "enter"), (95, "leave"):
        traced.hit(time, name, 10)
    path = save(traced)
    assert lengths(path, *PAIR) == [1, 3]
    assert "dropped 1 span during which" in perfsym("report", *PAIR, "-i", path).stderr


@pytest.mark.threads
def test_statistics_are_those_of_the_sorted_lengths(save):
    draw = random.Random(1)
    spans = [int(draw.lognormvariate(10, 1.5)) for _ in range(3000)]
    hits = [(100 * n + x / MS, 10, k) for n, s in enumerate(spans) for x, k in ((0, 1), (s, -1))]
    fields = "count,total,mean,min,max,median,p99"
    (row,) = table(save(probed(*hits)), fields, *PAIR, "--jobs", 3)
    *exact, median, p99 = map(int, row)
    spans.sort()
    assert exact == [3000, sum(spans), sum(spans) // 3000, spans[0], spans[-1]]
    assert (median, p99) == pytest.approx((spans[1499], spans[2969]), rel=0.008)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--span enter", "BEGIN,END"),
        ("--span enter,enter", "--span"),
        ("--span enter,nothing", "has no event 'nothing'"),
        ("--span enter,leave,request", "no field 'request' to pair them by"),
        ("--span enter,leave --weight-by request", "a span weighs its time"),
        ("--event lock-time", "record with `perfsym lock record`"),
        ("--event nothing", "has no event 'nothing', only probe:enter, probe:leave"),
    ],
)
def test_what_cannot_be_paired_is_refused(save, flags, message):
    result = perfsym("report", "-i", save(probed((0, 10, 1))), *flags.split(), status=None)
    assert result.returncode in (1, 2) and message in result.stderr


def test_sampled_tracepoints_make_no_pairs(save):
    traced = probed((0, 10, 1), (1, 10, -1))
    traced.named["leave"].period = 10
    assert "need every hit" in perfsym("report", *PAIR, "-i", save(traced), status=1).stderr


def scheduled():
    """a is delayed by 2 ms and by 6, and b by 1 after a wake-up that came before it had left."""
    traced = Traced("sched_switch", "sched_waking", "sched_stat_runtime").threads(a=10, b=20)
    traced.switch_at(0, 10, "S", 20, "futex_wait")
    traced.wake(3, 20, 10)
    traced.hit(5, "sched_stat_runtime", 20, pid=20, runtime=5 * MS)
    traced.wake(4.99, 0, 20, cpu=1)
    traced.switch_at(5, 20, "S", 10)
    traced.hit(6, "sched_stat_runtime", 10, pid=10, runtime=1 * MS)
    traced.switch_at(6, 10, "R+", 20)
    traced.switch_at(12, 20, "D", 10)
    return traced


def test_sched_latency(save):
    lines = words("sched", "latency", "-i", save(scheduled()))
    assert [line for line in lines if "|" in line][1:] == [
        "a:10 | 1.000 ms | 2 | avg: 4.000 ms | max: 6.000 ms | max start: 1.006000 s | "
        "max end: 1.012000 s",
        "b:20 | 5.000 ms | 1 | avg: 1.000 ms | max: 1.000 ms | max start: 1.005000 s | "
        "max end: 1.006000 s",
        "TOTAL: | 6.000 ms | 3 |",
    ]


def test_the_delay_of_a_thread_that_runs_to_the_end(save):
    """Its first run has no switch out, and the wake-up before that run is not for the second."""
    traced = Traced("sched_switch", "sched_waking", "sched_stat_runtime").threads(hog=10)
    for start, delay in (0, 1), (50, 2):
        traced.wake(start, 0, 10)
        traced.switch_at(start + delay, 0, "R", 10)
    traced.hit(56, "sched_stat_runtime", 10, pid=10, runtime=4 * MS)
    assert times(save(traced), "sched-delay", "comm") == {"hog": 2}


def test_sched_latency_sorts_and_filters(save):
    path = save(scheduled())

    def tasks(*flags):
        return re.findall(r"^ +(\w:\d+) ", perfsym("sched", "lat", "-i", path, *flags).stdout, re.M)

    assert tasks("-s", "runtime") == ["b:20", "a:10"]
    assert tasks("--comms", "b") == ["b:20"]
    assert "speed" in perfsym("sched", "latency", "-s", "speed", "-i", path, status=2).stderr


def test_sched_timehist(save):
    lines = words("sched", "timehist", "--state", "--no-call-graph", "-w", "-i", save(scheduled()))
    assert lines[3:] == [
        "1.000000 [0000] a[10] 0.000 0.000 0.000 S",
        "1.003000 [0000] b[20] awakened: a[10]",
        "1.004990 [0001] <idle> awakened: b[20]",
        "1.005000 [0000] b[20] 0.000 0.000 5.000 S",
        "1.006000 [0000] a[10] 5.000 2.000 1.000 R",
        "1.012000 [0000] b[20] 1.000 1.000 6.000 D",
    ]


@pytest.mark.parametrize("flag", ["-t", "-p"])
def test_timehist_of_one_thread_has_its_wake_ups(save, flag):
    lines = words("sched", "timehist", "-w", flag, 10, "-i", save(scheduled()))[3:]
    assert [line.split()[2] for line in lines] == ["a[10]", "b[20]", "a[10]"]
    assert lines[1].endswith("awakened: a[10]")


def test_delays_without_wake_ups_are_said_to_be_few(save):
    traced = Traced("sched_switch").threads(a=10)
    traced.switch_at(0, 10, "R", 0)
    assert "has no wake-ups" in perfsym("sched", "latency", "-i", save(traced)).stderr


def contended():
    traced = Traced("contention_begin", "contention_end").threads(a=10, b=20)
    of_mutex = "work;vfs_write;mutex_lock;__mutex_lock"
    for start, end, tid in (0, 3, 10), (1, 8, 20):
        traced.hit(
            start, "contention_begin", tid, of_mutex, lock_addr=BIG_MUTEX, flags=MUTEX | SPINS
        )
        traced.hit(start + 1, "contention_begin", tid, of_mutex, lock_addr=BIG_MUTEX, flags=MUTEX)
        traced.hit(end, "contention_end", tid, lock_addr=BIG_MUTEX)
    traced.hit(4, "contention_begin", 20, "vfs_read;_raw_spin_lock", lock_addr=HEAP, flags=SPINS)
    traced.hit(4.5, "contention_end", 20, lock_addr=HEAP)
    return traced


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("", ["2 10.00 ms 7.00 ms 5.00 ms mutex vfs_write+0x8", "spinlock vfs_read+0x8"]),
        ("-l", [f"5.00 ms {BIG_MUTEX:x} big_mutex (mutex)", f"500.00 us {HEAP:x} (spinlock)"]),
        ("-t", ["2 7.50 ms 7.00 ms 3.75 ms 20 b", "1 3.00 ms 3.00 ms 3.00 ms 10 a"]),
        ("-Y spinlock", ["spinlock vfs_read+0x8"]),
        ("-L big_mutex", ["mutex vfs_write+0x8"]),
        (f"-L {HEAP:x}", ["spinlock vfs_read+0x8"]),
        ("-E 1 -x ,", ["2, 10000000, 7000000, 5000000, mutex, vfs_write+0x8"]),
    ],
)
def test_lock_contention(save, flags, expected):
    rows = words("lock", "contention", "-i", save(contended()), *flags.split())[1:]
    assert [row[-len(end) :] for row, end in zip(rows, expected, strict=True)] == expected


@pytest.mark.parametrize("verb", ["lock contention", "trace"])
def test_a_letter_that_perf_uses_for_something_else_is_refused(verb):
    assert "perf's -S is not supported" in perfsym(*verb.split(), "-S", "f", status=2).stderr


def test_a_lock_is_one_row_and_is_not_named_after_its_section(save):
    """Without CONFIG_KALLSYMS_ALL, kallsyms has no variables but the bounds of sections."""
    traced, lock = (
        Traced("contention_begin", "contention_end"),
        ADDRESSES["__start_init_stack"] + 64,
    )
    for time, flags in (0, READS), (5, WRITES):
        traced.hit(time, "contention_begin", 10, lock_addr=lock, flags=flags)
        traced.hit(time + 1, "contention_end", 10, lock_addr=lock)
    rows = words("lock", "contention", "-l", "-i", save(traced))
    assert rows[1:] == [f"2 2.00 ms 1.00 ms 1.00 ms {lock:x} (rwsem)"]


def test_locks_keep_their_names_and_callers_in_an_archive(save, tmp_path):
    path = save(contended())
    perfsym("archive", "-i", path, "-o", tmp_path / "a.psym")
    found = times(tmp_path / "a.psym", "lock-time", "lock,caller")
    assert found == {"big_mutex/vfs_write+0x8": 10, f"{HEAP:#x}/vfs_read+0x8": 0.5}


def test_the_lock_of_a_module(tmp_path):
    """perf has the same times, but skips a fixed number of frames and so names ksys_write."""
    need("zstd")
    run("tar", "-xf", shared("kernel/driver.tar.zst"), "-C", tmp_path, "--strip-components=1")
    flags = "-i", tmp_path / "lock-perf.data", "--kallsyms", tmp_path / "preon/kcore_dir/kallsyms"
    by_caller = words("lock", "contention", "-x,", *flags)
    assert by_caller[1] == "38, 476919076, 36293409, 12550502, mutex, kt_write+0x105"
    assert words("lock", "contention", "-l", *flags)[1].endswith(" kt_mutex (mutex)")


@pytest.mark.parametrize(("arch", "read", "write"), [("x86_64", 0, 1), ("aarch64", 63, 64)])
def test_system_calls_by_name_with_errors(save, arch, read, write):
    traced = Traced("sys_enter", "sys_exit", arch=arch).threads(a=10)
    traced.mmap(10, 0x7F00_0000_0000, 0x1000, "[vdso]")
    calls = [(read, 1, 5), (read, 3, -11), (read, 2, -11), (write, 8, -32), (9999, 1, -38)]
    for number, (id, length, result) in enumerate(calls):
        traced.hit(10 * number, "sys_enter", 10, id=id)
        traced.hit(10 * number + length, "sys_exit", 10, id=id, ret=result)
    path = save(traced)
    assert words("trace", "-s", "--errno-summary", "-i", path)[5:] == [
        "write 1 1 8.000 8.000 8.000 8.000 0.00%",
        "EPIPE: 1",
        "read 3 2 6.000 1.000 2.000 3.000 28.87%",
        "EAGAIN: 2",
        "syscall_9999 1 1 1.000 1.000 1.000 1.000 0.00%",
        "ENOSYS: 1",
    ]
    assert [x.split()[0] for x in words("trace", "-s", "-e", "wr*", "-i", path)[5:]] == ["write"]


def test_block_requests_by_device_and_by_issuer(save):
    traced = Traced("block_rq_issue", "block_rq_complete").threads(reader=10, writer=20)
    sda, nvme = 8 << 20, 259 << 20 | 1
    traced.hit(0, "block_rq_issue", 10, "vfs_read;submit_bio", dev=sda, sector=8)
    traced.hit(1, "block_rq_issue", 20, "vfs_write;submit_bio", dev=nvme, sector=8)
    traced.hit(2, "block_rq_issue", 20, "vfs_write;submit_bio", dev=sda, sector=16)
    traced.hit(3, "block_rq_complete", 0, dev=nvme, sector=8, error=-5)
    traced.hit(6, "block_rq_complete", 10, dev=sda, sector=16)
    traced.hit(9, "block_rq_complete", 0, dev=sda, sector=8)
    path = save(traced)
    found = times(path, "block-time", "device,comm,errno")
    assert found == {"8:0/reader/-": 9, "8:0/writer/-": 4, "259:1/writer/EIO": 2}
    lines = words("block", "latency", "-g", "folded", "-i", path)
    assert "86.67% 2 13.00 ms 6.50 ms 4.00 ms 9.00 ms 9.00 ms 8:0" in lines
    assert "60.00% submit_bio;vfs_read" in lines


@pytest.mark.parametrize("verb", ["sched latency", "lock contention", "trace -s", "block latency"])
def test_an_empty_table_says_so(save, verb):
    result = perfsym(*verb.split(), "--comms", "nobody", "-i", save(everything_traced()))
    assert "there were no such spans" in result.stderr
