"""Threads and maps over time, and the address space that each CPU mode picks."""

import pytest
from support import perfdata
from support.binaries import why
from support.perfdata import CONTEXT_KERNEL, CONTEXT_USER, Field, ReadFormat, Recording
from support.tools import perfsym

TEXT = 0xFFFFFFFF81000000
MODULES = 0xFFFFFFFFC0000000


@pytest.fixture
def show(tmp_path):
    """The lines of `script`, with single spaces."""

    def lines(recording, fields, *flags, **options):
        path = recording.write(tmp_path / "perf.data", **options)
        text = perfsym("script", "-i", path, "--root", tmp_path, "-F", fields, *flags).stdout
        return [" ".join(line.split()) for line in text.splitlines() if line.strip()]

    return lines


def test_a_map_cuts_what_it_overlaps_from_its_time_on(show):
    recording = Recording()
    recording.mmap(1, 0x1000, 0x3000, "/old", 0x10000)
    recording.sample(0x2010)
    recording.mmap(1, 0x2000, 0x1000, "/new")
    for address in (0x1010, 0x2010, 0x3010, 0x4010):
        recording.sample(address)
    assert show(recording, "ip,dsoff") == [
        "2010 (/old+0x11010)",
        "1010 (/old+0x10010)",
        "2010 (/new+0x10)",
        "3010 (/old+0x12010)",
        "4010 ([unknown])",
    ]


def test_a_child_gets_a_copy_of_the_maps_and_a_thread_shares_them(show):
    recording = Recording()
    recording.comm(1, "parent")
    recording.mmap(1, 0x1000, 0x1000, "/before")
    recording.fork(2, 1)
    recording.fork(1, 1, tid=3)
    recording.mmap(1, 0x1000, 0x1000, "/after")
    recording.comm(1, "worker", tid=3)
    for pid, tid in ((1, 1), (2, 2), (1, 3)):
        recording.sample(0x1000, pid, tid)
    assert show(recording, "comm,tid,ip,dso") == [
        "parent 1 1000 (/after)",
        "parent 2 1000 (/before)",
        "worker 3 1000 (/after)",
    ]


def test_exec_drops_the_maps_but_its_own_caller_is_remembered(show):
    recording = Recording()
    recording.mmap(1, 0x1000, 0x1000, "/shell")
    recording.comm(1, "tool", exec=True)
    recording.sample(TEXT, chain=[CONTEXT_KERNEL, TEXT, CONTEXT_USER, 0x1010, 0x1020])
    recording.sample(0x1010, chain=[CONTEXT_USER, 0x1010])
    assert show(recording, "ip,dso")[1:] == [
        "1010 (/shell)",
        "1020 ([unknown])",
        "1010 ([unknown])",
    ]


def test_a_reused_pid_inherits_nothing_from_its_last_owner(show):
    recording = Recording()
    recording.comm(1, "init")
    recording.comm(7, "first")
    recording.mmap(7, 0x1000, 0x1000, "/first")
    recording.exit(7)
    recording.sample(0x1000, 7)
    recording.fork(7, 1)
    recording.sample(0x1000, 7)
    assert show(recording, "comm,ip,dso") == ["first 1000 (/first)", "init 1000 ([unknown])"]


def test_a_process_outlives_its_first_thread_and_many_other_exits(show):
    recording = Recording()
    recording.mmap(5, 0x1000, 0x1000, "/server")
    recording.fork(5, 5, tid=6)
    recording.exit(5)
    for pid in range(100, 3000):
        recording.fork(pid, 1)
        recording.exit(pid)
    recording.sample(0x1000, 5, 6)
    assert show(recording, "ip,dso") == ["1000 (/server)"]


def test_threads_without_a_name(show):
    recording = Recording()
    recording.sample(0x1000, 0)
    recording.sample(0x1000, 42)
    assert show(recording, "comm") == ["swapper", ":42"]


@pytest.mark.parametrize("sign", ["comm", "map"])
def test_tasks_outside_the_pid_namespace_lend_each_other_nothing(show, tmp_path, sign):
    recording = Recording()
    if sign == "comm":
        recording.comm(0, "gzip")
    recording.mmap(0, 0x1000, 0x1000, "/gzip")
    recording.exit(0)
    recording.fork(7, 0)
    for pid in 0, 0, 7:
        recording.sample(0x1000, pid)
    assert show(recording, "comm,ip,dso") == [f":{pid} 1000 ([unknown])" for pid in (0, 0, 7)]
    assert "pid namespace" in perfsym("why", "-i", tmp_path / "perf.data").stdout


def two_spaces():
    recording = Recording()
    recording.kernel_map(TEXT, 0x100000)
    recording.mmap(1, 0x1000, 0x1000, "/user")
    return recording


@pytest.mark.parametrize(
    ("mode", "address", "found"),
    [
        (perfdata.USER, TEXT, "[unknown]"),
        (perfdata.KERNEL, 0x1000, "[unknown]"),
        (perfdata.HYPERVISOR, TEXT, "[unknown]"),
        (perfdata.GUEST_USER, 0x1000, "[unknown]"),
        (perfdata.GUEST_KERNEL, TEXT, "[guest.kernel.kallsyms]"),
        (perfdata.UNKNOWN, TEXT, "[kernel.kallsyms]"),
        (perfdata.UNKNOWN, 0x1000, "/user"),
    ],
)
def test_the_mode_picks_the_space(show, mode, address, found):
    recording = two_spaces()
    recording.sample(address, mode=mode)
    assert show(recording, "ip,dso") == [f"{address:x} ({found})"]


@pytest.mark.parametrize(
    ("chain", "objects"),
    [
        ([0x1000, TEXT], ["/user", "[unknown]"]),
        ([TEXT, 0x1000], ["[kernel.kallsyms]", "[unknown]"]),
        ([0x9000, TEXT, CONTEXT_USER, 0x1000], ["[unknown]", "[kernel.kallsyms]", "/user"]),
        ([CONTEXT_USER, TEXT, CONTEXT_KERNEL, 0x1000], ["[unknown]", "[unknown]"]),
    ],
)
def test_a_chain_keeps_the_mode_that_it_was_told_or_found(show, chain, objects):
    recording = two_spaces()
    recording.sample(0x1000, chain=chain)
    assert [line.split()[1][1:-1] for line in show(recording, "ip,dso")] == objects


def test_without_a_map_of_the_kernel_its_addresses_have_no_object(show, tmp_path):
    recording = Recording()
    recording.sample(TEXT)
    assert show(recording, "ip,dso") == [f"{TEXT:x} ([unknown])"]
    assert "kptr_restrict" in perfsym("why", "-i", tmp_path / "perf.data").stdout


def test_the_vdso_is_in_user_space_even_at_a_kernel_like_address(show):
    recording = Recording(arch="i686")
    recording.kernel_map(0xC1000000, 0x3F000000)
    recording.mmap(1, 0xFFFFE000, 0x1000, "[vdso]", 0xFFFFE000)
    recording.sample(0xFFFFE424, mode=perfdata.USER)
    assert show(recording, "ip,dsoff") == ["ffffe424 ([vdso]+0x424)"]


@pytest.mark.parametrize("order", [1, -1])
def test_modules_that_overlap_do_not_replace_each_other(show, order):
    recording = Recording(release="6.12.0")
    recording.kernel_map(TEXT, 2**64 - TEXT)
    for name, start in [("[low]", MODULES), ("[high]", MODULES + 0x2000)][::order]:
        recording.module_map(start, 0x8000, name)
    recording.sample(MODULES + 0x1FFF)
    recording.sample(MODULES + 0x2000)
    assert [line.split()[1] for line in show(recording, "ip,dsoff")] == [
        "([low]+0x1fff)",
        "([high]+0x0)",
    ]


def test_a_branch_stack_serves_as_the_user_call_chain(show):
    recording = two_spaces()
    recording.event(branch_type=perfdata.BRANCH_CALL_STACK)
    recording.sample(
        TEXT,
        chain=[CONTEXT_KERNEL, TEXT, CONTEXT_USER, 0x1999],
        branches=[(0x1200, 0x1100), (0x1300, 0x11F0)],
        event=recording.events[-1],
    )
    assert show(recording, "ip") == [f"{TEXT:x}", "1100", "1200", "1300"]


def test_a_group_read_counts_for_each_counter_that_rose(show):
    recording = Recording()
    layout = {"read_format": ReadFormat.GROUP | ReadFormat.ID}
    fields = perfdata.USUAL_FIELDS | Field.READ
    leader = recording.event("cpu-clock", fields, **layout)
    member = recording.event("faults", fields, config=2, leader=leader, **layout)
    for clock, faults in ((100, 3), (250, 3), (300, 10)):
        recording.sample(0x1000, read=[(leader, clock), (member, faults)])
    assert show(recording, "period,event") == [
        "100 cpu-clock:",
        "3 faults:",
        "150 cpu-clock:",
        "50 cpu-clock:",
        "7 faults:",
    ]


def test_in_a_pipe_a_later_build_id_reaches_each_file_of_its_path(tmp_path):
    """Among so many that looking at every file for each id would never end."""
    recording, count = Recording(), 60_000
    for n in range(count):
        recording.mmap(1, n << 12, 0x1000, f"/lib{n // 2}", inode=n + 1, time=0)
    for n in range(count // 2):
        recording.build_id(f"/lib{n}", f"{n + 1:040x}")
        recording.raw(recording.frame(67, *recording.build_ids.pop()))
    for n in (0, 1, count - 1):
        recording.sample(n << 12)
    objects = why(recording.write(tmp_path / "perf.data", pipe=True), "--root", tmp_path)["objects"]
    assert [int(each["build_id"], 16) for each in objects] == [1, 1, count // 2]
