"""offcpu-time and wall-time, from recordings whose answers are known by construction."""

import json
import struct
from xml.etree import ElementTree

import pytest
from support.perfdata import CONTEXT_USER, Recording
from support.pprof import Pprof, varints
from support.tools import ROOT, perfsym, shared
from support.traced import MS, Traced, at, handover, table, times
from support.views import folded

STATES = {
    "client/running": 30,
    "client/sleeping": 60,
    "client/waiting for a CPU": 10,
    "server/running": 30,
    "server/sleeping": 25,
    "server/uninterruptible": 38,
    "server/waiting for a CPU": 7,
}
WAITS = {key: time for key, time in STATES.items() if "running" not in key}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return handover().save(tmp_path_factory.mktemp("waits") / "perf.data")


@pytest.fixture
def waits(tmp_path):
    def of(traced, keys="comm,state", *flags, event="offcpu-time"):
        path = tmp_path / "perf.data"
        return times(path if path.exists() else traced.save(path), event, keys, *flags)

    return of


@pytest.mark.threads
@pytest.mark.parametrize("jobs", [1, 3])
def test_a_threads_states_add_up_to_its_life(path, jobs):
    assert times(path, "wall-time", "comm,state", "--jobs", jobs) == STATES
    assert times(path, "wall-time", "comm", "--jobs", jobs) == {"client": 100, "server": 100}
    assert times(path, "offcpu-time", "comm,state", "--jobs", jobs) == WAITS


def test_a_wait_names_its_caller_and_its_waker(path):
    assert times(path, "offcpu-time", "comm,caller,waker") == {
        "client/futex_wait/server:20 futex_wake": 60,
        "client/futex_wait/N/A": 10,
        "server/vfs_read/[interrupt] hrtimer_wakeup": 38,
        "server/vfs_read/N/A": 2,
        "server/futex_wait/client:10 futex_wake": 5,
        "server/futex_wait/N/A": 5,
        "server/futex_wait/[unknown]": 20,
    }


def test_an_off_cpu_recording_shows_its_times_unasked_and_hides_its_helpers(path):
    text = perfsym("report", "--stdio", "-i", path).stdout
    events = [line.split("'")[1] for line in text.splitlines() if line.startswith("# Samples")]
    assert events == ["cpu-clock", "offcpu-time", "wall-time"]
    assert len(table(path, "samples,next_pid", "--event", "sched:sched_switch")) == 3


def test_a_recording_that_lacks_its_header_keeps_its_waits(waits):
    """A recorder that is killed writes neither the events' names nor the tracepoints' formats."""
    traced = handover()
    traced.names_events = False
    del traced.features[1]
    assert waits(traced, "comm,caller") == {
        "client/futex_wait": 70,
        "server/futex_wait": 30,
        "server/vfs_read": 40,
    }


def of_perf(*events, **options):
    traced = Traced(*events, **options).threads(a=10, b=20)
    traced.switch_at(0, 0, "R", 10)
    traced.switch_at(10, 10, "S", 20, "do_nanosleep")
    if len(events) > 1:
        traced.wake(25, 20, 10, name=events[1])
    traced.switch_at(30, 20, "R+", 10)
    traced.switch_at(34, 10, "D", 20, "vfs_read")
    traced.switch_at(40, 20, "S", 0)
    return traced


def test_other_recordings_show_waits_only_on_request(tmp_path):
    path = of_perf("sched_switch", switch_records=True).save(tmp_path / "perf.data")
    assert "offcpu-time" not in perfsym("report", "--stdio", "-i", path).stdout
    assert "[sleeping]" not in "".join(folded("-i", path))


@pytest.mark.parametrize("switch_records", [False, True])
def test_sched_switch_alone(waits, switch_records):
    found = waits(of_perf("sched_switch", switch_records=switch_records), "comm,state,caller")
    assert found == {
        "a/sleeping/do_nanosleep": 20,
        "a/uninterruptible/vfs_read": 6,
        "b/waiting for a CPU/work": 4,
        "b/unknown/[no stack]": 10,
    }


@pytest.mark.parametrize("wake", ["sched_waking", "sched_wakeup"])
def test_perf_sched_record(waits, wake):
    found = waits(of_perf("sched_switch", wake), "state,waker", "--comms", "a")
    assert found == {
        "sleeping/b:20 futex_wake": 15,
        "waiting for a CPU/N/A": 5,
        "uninterruptible/[unknown]": 6,
    }


def test_switch_records_alone_give_waits_without_stacks(waits):
    assert waits(of_perf("cpu-clock", switch_records=True), "comm,state,sym") == {
        "a/sleeping or uninterruptible/[?] [no stack]": 26,
        "b/waiting for a CPU/[?] [no stack]": 4,
        "b/unknown/[?] [no stack]": 10,
    }


def test_a_recording_without_switches_says_how_to_get_them(tmp_path):
    traced = Traced("cpu-clock")
    traced.tick(1, 10)
    flags = "--event", "wall-time", "-i", traced.save(tmp_path / "perf.data")
    assert "has no context switches; record with" in perfsym("report", *flags, status=1).stderr


def test_idle_tasks_and_idle_workers_do_not_wait(waits):
    traced = Traced("sched_switch", "sched_waking").threads(kworker=10)
    traced.switch_at(0, 10, "I", 0)
    traced.wake(50, 0, 10)
    traced.switch_at(51, 0, "R", 10)
    traced.switch_at(52, 10, "I", 0)
    traced.wake(90, 0, 0)
    assert waits(traced) == {"kworker/waiting for a CPU": 1}


def test_a_kernel_thread_waits_only_if_it_cannot_be_interrupted(waits):
    traced = Traced("sched_switch").threads(kthreadd=2)
    traced.fork(10, 2, time=0)
    traced.threads(kswapd=10)
    traced.switch_at(0, 2, "S", 10)
    traced.switch_at(1, 10, "D", 0)
    traced.switch_at(4, 0, "R", 10)
    traced.switch_at(5, 10, "S", 0)
    traced.switch_at(90, 0, "R", 10)
    assert waits(traced) == {"kswapd/uninterruptible": 3}


def test_a_life_begins_with_its_fork_and_ends_with_its_last_switch(waits):
    traced = Traced("sched_switch", "sched_wakeup_new").threads(parent=10)
    traced.comms[11] = "parent"
    traced.switch_at(0, 0, "R", 10)
    traced.fork(11, 10, time=at(10))
    traced.wake(10, 10, 11, name="sched_wakeup_new")
    traced.switch_at(12, 10, "S", 11)
    traced.exit(11, 10, time=at(20))
    traced.switch_at(21, 11, "Z", 10)
    traced.switch_at(90, 10, "S", 0)
    found = waits(traced, "state", "--tid", 11, event="wall-time")
    assert found == {"running": 9, "waiting for a CPU": 2}


def test_a_wait_is_not_passed_on_to_the_next_owner_of_a_tid(waits):
    traced = Traced("sched_switch").threads(old=10, parent=20)
    traced.exit(10, time=at(0))
    traced.switch_at(0, 10, "X", 20)
    traced.fork(10, 20, time=at(50))
    traced.comm(10, "new", time=at(50))
    traced.switch_at(53, 20, "S", 10)
    traced.switch_at(60, 10, "S", 0)
    assert waits(traced, "comm,state", "--tid", 10) == {"new/waiting for a CPU": 3}


def test_payloads_are_matched_with_threads_across_a_pid_namespace(waits):
    """The records have the container's tids, and the payloads the host's."""
    traced = Traced("sched_switch", "sched_waking").threads(a=1, b=2)
    traced.hit(0, "sched_switch", 1, prev_pid=2, prev_state=1, next_pid=902)
    traced.hit(7, "sched_waking", 2, pid=2)
    traced.hit(9, "sched_switch", 2, prev_pid=902, prev_state=2, next_pid=2)
    traced.hit(12, "sched_switch", 1, prev_pid=2, prev_state=1, next_pid=902)
    assert waits(traced) == {"a/sleeping": 7, "a/waiting for a CPU": 2, "b/uninterruptible": 3}


@pytest.mark.parametrize("pipe", [False, True])
def test_a_span_with_lost_records_is_dropped_and_counted(tmp_path, pipe):
    """On CPU 1 the thread ran unseen, and the LOST record comes only after its next switch in."""
    traced = Traced("sched_switch").threads(a=10, b=20)
    traced.switch_at(0, 10, "S", 0)
    traced.switch_at(4, 0, "R", 10)
    traced.switch_at(5, 10, "S", 0)
    traced.switch_at(50, 0, "R", 10)
    traced.switch_at(70, 10, "S", 0)
    traced.switch_at(72, 0, "R", 10)
    traced.switch_at(6, 20, "I", 0, cpu=1)
    traced.lost(2, time=at(60), cpu=1)
    flags = "--event", "offcpu-time", "-F", "period", "-i", "-"
    result = perfsym("script", *flags, input=traced.to_bytes(pipe=pipe))
    assert result.stdout.split() == [b"4000000", b"2000000"]
    assert b"dropped 1 span during which records were lost" in result.stderr


def test_a_wait_ends_where_a_pause_begins(tmp_path):
    """The thread may have run meanwhile. This also pins the marks, which recordings store."""
    traced = Traced("sched_switch").threads(a=10)
    traced.switch_at(0, 10, "S", 0)
    traced.pause_mark(True, time=at(4))
    traced.pause_mark(False, time=at(50))
    traced.switch_at(53, 0, "R", 10)
    flags = "--event", "offcpu-time", "-F", "period", "-i", traced.save(tmp_path / "perf.data")
    result = perfsym("script", *flags)
    assert (result.stdout.split(), result.stderr) == (["4000000"], "")


def test_a_wait_without_a_switch_in_is_not_stretched(tmp_path):
    traced = Traced("sched_switch").threads(a=10)
    traced.switch_at(0, 10, "S", 0)
    traced.switch_at(50, 10, "S", 0)
    traced.switch_at(53, 0, "R", 10)
    flags = "--event", "offcpu-time", "-F", "period", "-i", traced.save(tmp_path / "perf.data")
    result = perfsym("script", *flags)
    assert result.stdout.split() == ["3000000"]
    assert "dropped 1 wait whose switch in was not recorded" in result.stderr


def test_a_time_filter_cuts_waits_at_its_ends(path):
    found = times(path, "offcpu-time", "comm,state", "--time", "1.030,1.059")
    assert found == {
        "client/sleeping": 29,
        "server/uninterruptible": 28,
        "server/waiting for a CPU": 1,
    }


def test_slices_of_time_cut_waits_too(path):
    found = times(path, "offcpu-time", "time", "--time-quantum", "25ms", "--comms", "client")
    assert found == {"1.000000": 15, "1.025000": 25, "1.050000": 25, "1.075000": 5}
    flags = "-s", "time", "--time-quantum", "1ns", "-i", path
    assert "raise --time-quantum" in perfsym("report", *flags, status=1).stderr


def test_a_field_filter_chooses_waits_by_their_switch(path):
    assert times(path, "offcpu-time", "comm", "--filter", "prev_state & 2") == {"server": 40}


def test_the_table_of_waits_has_their_spread(path):
    flags = "--stdio", "--event", "offcpu-time", "-g", "none", "--comms", "client", "--histogram"
    lines = [" ".join(x.split()) for x in perfsym("report", "-i", path, *flags).stdout.splitlines()]
    assert "# Overhead Count Total Mean Median p99 Max State Caller" in [
        line.replace("Command ", "") for line in lines
    ]
    assert any(" 1 " + "60.00 ms " * 5 in line for line in lines)
    assert f"33.55 ms .. 67.11 ms 1 {'#' * 40}" in lines


def test_script_prints_each_wait(path):
    flags = "--event", "offcpu-time", "--comms", "client", "-F", "time,period,wait"
    lines = perfsym("script", "-i", path, *flags).stdout.splitlines()
    assert [" ".join(line.split()) for line in lines] == [
        "1.010000: 60000000 sleeping, woken by server:20",
        "1.070000: 10000000 waiting for a CPU",
    ]


def test_stacks_default_to_wall_time_and_end_in_their_state(path):
    stacks = folded("-i", path, "--comms", "client")
    waiting = "client;work;futex_wait;schedule;__schedule;"
    assert stacks == {
        "client;work": 30 * MS,
        waiting + "[sleeping]": 60 * MS,
        waiting + "[waiting for a CPU]": 10 * MS,
    }


def test_waits_have_colours_of_their_own(path):
    svg = ElementTree.fromstring(perfsym("flamegraph", "--format=svg", "-o-", "-i", path).stdout)
    hues = {box[0].text.split(")")[0]: box[1].get("fill").split(",")[0] for box in svg if len(box)}
    assert "all (200.000 ms, 100.00%" in hues
    sleeping, disk = "[sleeping] (60.000 ms, 30.00%", "[uninterruptible] (38.000 ms, 19.00%"
    runnable, running = "[waiting for a CPU] (10.000 ms, 5.00%", "work (100.000 ms, 50.00%"
    assert len({hues[box] for box in (sleeping, disk, runnable, running)}) == 4
    assert hues["futex_wait (70.000 ms, 35.00%"] == hues[sleeping]
    assert hues["vfs_read (50.000 ms, 25.00%"] == hues[running]


def test_pprof_has_nanoseconds_and_states(path):
    pprof = Pprof("-i", path, "--event", "offcpu-time")
    assert pprof.types == [("samples", "count"), ("offcpu-time", "nanoseconds")]
    found = dict.fromkeys(WAITS, 0)
    for sample in pprof.samples:
        found["{thread}/{state}".format(**pprof.labels(sample))] += [*varints(sample[2][0])][1] / MS
    assert found == WAITS


def test_firefox_has_waits_and_tracepoints_as_markers(tmp_path):
    traced = handover("kmalloc")
    traced.hit(3, "kmalloc", 10, bytes_alloc=64, owner="x")
    flags = "--format", "firefox", "-i", traced.save(tmp_path / "perf.data")
    profile = json.loads(perfsym("export", *flags).stdout)
    names = profile["shared"]["stringArray"]
    threads = {thread["name"]: thread for thread in profile["threads"]}
    markers = threads["client (wall-time)"]["markers"]
    columns = markers["name"], markers["startTime"], markers["endTime"], markers["data"]
    found = [
        (names[name], start, end, data.get("waker") or data.get("trace"))
        for name, start, end, data in zip(*columns, strict=True)
    ]
    assert found == [
        ("kmem:kmalloc", 3, None, "call_site=0 bytes_alloc=64 node=0 owner=x"),
        ("sleeping", 10, 70, "server:20 futex_wake"),
        ("waiting for a CPU", 70, 80, None),
    ]
    assert sum(threads["client (wall-time)"]["samples"]["weight"]) == 100


def test_recordings_are_merged_compared_and_archived(path, tmp_path):
    assert times(path, "wall-time", "comm,state", path) == {k: 2 * v for k, v in STATES.items()}
    flags = "--event", "offcpu-time", "-s", "state", "-c", "ratio"
    lines = perfsym("diff", *flags, path, path).stdout.splitlines()
    assert ["60.71%", "1.000000", "sleeping"] in [line.split() for line in lines]
    perfsym("archive", "-i", path, "-o", tmp_path / "a.psym")
    keys = "comm,state,caller,waker"
    assert times(tmp_path / "a.psym", "wall-time", keys) == times(path, "wall-time", keys)


@pytest.mark.parametrize("layout", ["sums", "payloads"])
def test_perfs_own_off_cpu(tmp_path, layout):
    recording = Recording()
    clock, waits = recording.event(period=MS), recording.event("offcpu-time", config=10)
    recording.comm(10, "main")
    recording.fork(10, 10, 11)
    recording.comm(10, "waiter", 11)
    recording.comm(99, "bystander")
    recording.sample(0x1000, 10, 11, event=clock)
    chain = [CONTEXT_USER, 0x2000, 0x3000]
    # The BPF program writes the tid first, and perf itself the pid.
    for ids, length, time in ((11, 10), 700, at(900)), ((10, 11), 30, 2**64 - 2**32):
        if layout == "sums":
            recording.sample(
                0x2000, 10, 11, event=waits, period=length * MS, chain=chain, time=time
            )
        else:
            raw = struct.pack("<ii5Q", *ids, length * MS, len(chain), *chain)
            recording.sample(0x9000, 99, event=waits, raw=raw, time=time)
    path = recording.write(tmp_path / "perf.data")
    assert times(path, "offcpu-time", "comm,sym") == {"waiter/[.] 0x0000000000002000": 730}
    found = times(path, "wall-time", "comm,state")
    assert found == {"waiter/sleeping or uninterruptible": 730, "waiter/running": 1}
    profile = json.loads(perfsym("export", "--format", "firefox", "-i", path).stdout)
    assert max(time for thread in profile["threads"] for time in thread["samples"]["time"]) < 1000


def test_simpleperf():
    """The reference is each thread's switch records, as `script` lists them."""
    path = shared("corpus/simpleperf/perf_with_trace_offcpu_v2.data")
    flags = "--show-switch-events", "--ns", "-F", "tid,time", "-i", path
    left, expected = {}, 0
    for tid, time, *rest in map(str.split, perfsym("script", *flags).stdout.splitlines()):
        now = int(time.rstrip(":").replace(".", ""))
        if "OUT" in rest:
            left[tid] = now
        elif "IN" in rest and tid in left:
            expected += now - left.pop(tid)
    expected += sum(now - time for time in left.values())
    found = times(path, "offcpu-time", "state")
    assert sum(found.values()) - found["unknown"] == pytest.approx(expected / MS, rel=0.01)


def test_the_stored_recording_of_waits():
    """`record --off-cpu -p` wrote it, of a thread that was asleep throughout."""
    stored = ROOT / "tests/stored/off-cpu-1"
    flags = "--event", "wall-time", "-F", "comm,tid,time,period,wait"
    result = perfsym("script", *flags, "-i", stored.with_suffix(".data"))
    assert result.stdout == stored.with_suffix(".txt").read_text()
