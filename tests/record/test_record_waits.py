"""`record --off-cpu`, kernel filters and the latency presets, on this machine."""

import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest
from support.recording import need_sampling, samples_of
from support.terminal import Terminal
from support.tools import (
    PERFSYM,
    compile_program,
    need,
    perf_record,
    perfsym,
    run,
    started,
    wait_until,
)
from support.traced import MS, table, times

RECORD = "record", "-N", "-o", "perf.data"
OFF_CPU = *RECORD, "--off-cpu", "-e", "cpu-clock"
NOBODY = 65534


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    need_sampling("-a", "-e", "sched:sched_switch")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def sleeper():
    with started("sleep", "1000") as process:
        wait_until(lambda: "(sleep) S" in Path(f"/proc/{process.pid}/stat").read_text())
        yield process


def build(name):
    flags = "-O1", "-g", "-pthread", "-fno-omit-frame-pointer"
    return compile_program(Path.cwd() / name, *flags, f"{name}.c")


def lifetime():
    """Milliseconds from the program's execve() to its exit."""
    lines = perfsym("script", "--show-task-events", "--ns", "-F", "time").stdout.splitlines()
    start, end = (
        next(float(line.split(":")[0]) for line in lines if kind in line)
        for kind in ("PERF_RECORD_COMM exec", "PERF_RECORD_EXIT")
    )
    return (end - start) * 1000


def test_each_part_of_a_program_gets_the_time_that_it_measures():
    """With a sample every millisecond, even a small ring buffer has room for a while."""
    flags = "--call-graph", "dwarf,1024", "-F", 1000
    printed = perfsym(*OFF_CPU, *flags, build("naps")).stdout.splitlines()
    measured = {name: int(time) / MS for name, time in map(str.split, printed)}
    found = times("perf.data", "wall-time", "caller")
    assert {name: found[name] for name in measured} == pytest.approx(measured, rel=0.05)
    assert sum(found.values()) == pytest.approx(lifetime(), rel=0.01)
    states = times("perf.data", "offcpu-time", "state,caller")
    assert states["sleeping/sleep_once"] > 500 and "sleeping/compute" not in states


def test_the_holder_of_a_mutex_is_the_waker():
    holder = perfsym(*OFF_CPU, "--call-graph", "dwarf", build("contended")).stdout.strip()
    found = times("perf.data", "offcpu-time", "state,caller,waker", "--comms", "contended")
    assert found[f"sleeping/want_the_lock/holder:{holder} hold_the_lock"] > 50


@pytest.mark.parametrize("whole_system", [False, True])
def test_a_thread_that_sleeps_throughout_counts_from_start_to_end(whole_system, sleeper):
    target = ["-a"] if whole_system else ["-p", sleeper.pid]
    perfsym(*OFF_CPU, "-F", 99, "-m", "16M", *target, "sleep", "0.2")
    found = times("perf.data", "wall-time", "state", "--tid", sleeper.pid)
    assert list(found) == ["sleeping"] and found["sleeping"] >= 200
    assert "swapper" not in times("perf.data", "offcpu-time", "comm")


def test_without_the_right_to_kernel_events_waits_have_times_but_no_stacks():
    if os.geteuid() or Path("/proc/sys/kernel/perf_event_paranoid").read_text() != "2\n":
        pytest.skip("needs root, and kernel.perf_event_paranoid=2")
    with tempfile.TemporaryDirectory() as folder:
        os.chown(folder, NOBODY, NOBODY)
        command = shutil.copy(PERFSYM, folder), *OFF_CPU, "sleep", "0.2"
        result = run(*command, cwd=folder, user=NOBODY, env={"HOME": folder})
        found = times(f"{folder}/perf.data", "offcpu-time", "state,caller", "-f")
    assert "waits will have no stacks; for those, run: sudo sysctl" in result.stderr
    assert found["sleeping or uninterruptible/[no stack]"] > 100


def test_perf_reads_the_recording_and_annotate_leaves_its_helpers_out():
    perfsym(*OFF_CPU, build("naps"))
    events = {sample.event for sample in samples_of("perf.data", tool=need("perf"))}
    assert events >= {"cpu-clock", "sched:sched_switch", "sched:sched_waking"}
    assert " for cpu-clock (" in perfsym("annotate", "--stdio", "compute").stdout


def test_top_shows_a_wait_that_has_not_ended(sleeper):
    flags = "-e", "offcpu-time", "-s", "comm,state", "-d", "0.1", "--intervals", 5
    text = perfsym("top", "--stdio", *flags, "-p", sleeper.pid).stdout
    assert re.search(r"100.00% +sleep +sleeping", text)


def test_the_browser_of_top_opens_on_the_waits(sleeper):
    flags = "-e", "offcpu-time", "-d", "0.1", "-p", sleeper.pid
    with Terminal("top", *flags) as terminal:
        terminal.shows("of 'offcpu-time'", "sleeping")


def test_filters_act_in_the_kernel():
    flags = "-e", "raw_syscalls:sys_exit", "--filter", "ret == 1234", "-c", 1
    perfsym(*RECORD, *flags, "dd", "if=/dev/zero", "of=/dev/null", "bs=1234", "count=5")
    assert table("perf.data", "samples,ret") == [("10", "1234")]
    error = perfsym(*RECORD, *flags[:3], "nothing == 1", "true", status=2).stderr
    assert "has no field 'nothing'; raw_syscalls:sys_exit has id ret" in error


def test_a_filter_may_name_a_function():
    if tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) < (6, 3):
        pytest.skip("needs Linux 6.3")
    command = "-e", "kmem:kmalloc", "-c", 1
    perfsym(*RECORD, *command, "ls", "/proc/self/")
    function = table("perf.data", "samples,call_site")[0][1].partition("+")[0]
    perfsym(*RECORD, *command, "--filter", f"call_site.function == {function}", "ls", "/proc/self/")
    sites = table("perf.data", "samples,call_site")
    assert {site.partition("+")[0] for _, site in sites} == {function}


def test_exclude_perf_leaves_out_the_recorder():
    flags = "-a", "-e", "raw_syscalls:sys_enter", "--exclude-perf", "sh", "-c", "echo $PPID $$"
    recorder, shell = map(int, perfsym(*RECORD, *flags).stdout.split())
    tids = set(map(int, perfsym("script", "-F", "tid").stdout.split()))
    assert shell in tids and recorder not in tids


def test_system_calls_of_a_command():
    command = "dd", "if=/dev/zero", "of=/dev/full", "bs=1", "count=1", "status=none"
    text = perfsym("trace", "-s", "--errno-summary", "-e", "write,exit*", *command, status=1).stderr
    assert re.search(r"write +\d+ +1 .*\n\s+ENOSPC: 1\n", text)
    piped = perfsym("trace", "record", "-N", "-o", "-", "true", input=b"").stdout
    assert b" mmap " in perfsym("trace", "-s", input=piped).stdout
    perfsym("trace", *RECORD, "dd", "if=/dev/zero", "of=/dev/null", "count=77", "status=none")
    assert re.search(r"write +77 +0 ", perfsym("trace", "-s", "-i", "perf.data").stdout)


def latency_of(tool, task):
    text = run(tool, "sched", "latency", "-i", "perf.data").stdout
    pattern = rf"{task}:\S+ +\| +(\S+) ms \| +(\d+) \| avg: *(\S+) ms \| max: *(\S+) ms"
    return [float(number) for number in re.search(pattern, text).groups()]


def test_sched_latency_agrees_with_perf():
    """A timer cannot wake a thread that is still on its CPU, which perf would overlook."""
    shutil.copy(need("sleep"), "napper")
    script = "for i in 1 2 3 4 5 6 7 8; do ./napper 0.01; done"
    perfsym("sched", *RECORD, "-m", "32M", "sh", "-c", script)
    runtime, count, _, longest = latency_of(PERFSYM, "napper")
    perfs = latency_of(need("perf"), "napper")
    assert runtime == pytest.approx(perfs[0], abs=0.002)
    assert count >= 8 and longest >= perfs[3] - 0.001


def test_waits_from_perfs_own_switches():
    flags = "-e", "sched:sched_switch", "--switch-events", "-g", "--no-bpf-event"
    perf_record("perf.data", *flags, "sleep", "0.2")
    assert times("perf.data", "offcpu-time", "state")["sleeping"] > 100
