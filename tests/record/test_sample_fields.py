"""What `record` puts in a sample, on this machine's software events. perf is the other reader."""

import re
from collections import Counter
from pathlib import Path

import pytest
from support.recording import build_burn, need_sampling, samples_of
from support.tools import PERFSYM, need, perfsym, run

STACK = ["burn_leaf", "burn_middle", "burn_outer", "main"]
REGISTERS = "AX BX CX DX SI DI BP SP IP FLAGS CS SS R8 R9 R10 R11 R12 R13 R14 R15"
EVERY_FIELD = (
    "-d -W -R -I --phys-data --data-page-size --code-page-size --transaction --sample-identifier"
)


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    need_sampling("-e", "cpu-clock:k")
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def burn(tmp_path_factory):
    return build_burn(tmp_path_factory.mktemp("fields") / "burn")


def record(flags, *command, **options):
    return perfsym("record", "-N", *flags.split(), *(command or ["true"]), **options)


def script(fields, *flags, tool=PERFSYM):
    lines = run(tool, "script", "-i", "perf.data", "-F", fields, *flags).stdout.splitlines()
    return [line.split() for line in lines]


def agreed(fields, *flags):
    ours = script(fields, *flags)
    assert ours
    assert ours == script(fields, *flags, tool=need("perf"))
    return ours


def attributes():
    """What perf says that each event was opened with."""
    return run(need("perf"), "evlist", "-v", "-i", "perf.data").stdout.splitlines()


@pytest.mark.parametrize(
    ("flags", "pattern"),
    [
        ("-e cpu-clock -c 100000", r"sample_type: IP\|TID\|TIME,"),
        ("-e cpu-clock -c 100000 -P", r"sample_type: IP\|TID\|TIME\|PERIOD,"),
        ("-e faults -c 1 --no-period", r"sample_type: IP\|TID\|TIME,"),
        ("-e cpu-clock -R", r"\|CPU\|PERIOD\|RAW,"),
        ("-e cpu-clock -W", r"\|WEIGHT_STRUCT,"),
        ("-e cpu-clock --sample-identifier", r"\|IDENTIFIER,"),
        ("-e cpu-clock --sample-mem-info --data-mmap", r"\|PERIOD\|DATA_SRC,.* mmap_data: 1"),
        ("-e cpu-clock:S --running-time", r"\|READ\|.*TOTAL_TIME_ENABLED\|TOTAL_TIME_RUNNING"),
        ("-e {cpu-clock,faults}:S", r"\|READ\|.*read_format: ID\|GROUP"),
        ("-e {cpu-clock,faults:D}", r"pinned: 1"),
        ("-e cpu-clock -IAX,r15 --user-regs=sp", r"user: 0x80, .*intr: 0x800001"),
        ("-e cpu-clock/max-stack=3/", r"CALLCHAIN.*sample_max_stack: 3"),
        ("-e cpu-clock/call-graph=dwarf,stack-size=1001/", r"sample_stack_user: 1008"),
        ("-e cpu-clock/call-graph=no/ -g", r"sample_type: IP\|TID\|TIME\|PERIOD,"),
        ("-e faults/config=0,name='a,b/c'/", r"^a,b/c: type: 1, size: \d+, \{ sample_period"),
    ],
)
def test_flags_and_terms_reach_the_kernel(flags, pattern):
    record(flags)
    assert re.search(pattern, attributes()[0])


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ("-I?", 2, f"available registers: {REGISTERS}"),
        ("--user-regs=?", 2, f"available registers: {REGISTERS}\n"),
        ("--user-regs=ax,ds", 2, "no register is called 'ds'"),
        ("-j any,calls", 2, "no branch filter is called 'calls'"),
        ("--call-graph lbr,3", 2, "takes fp[,DEPTH], dwarf[,SIZE] or lbr"),
        ("-g --user-callchains --kernel-callchains", 2, "cannot go with"),
        ("--no-period", 2, "needs -c"),
        ("--strict-freq -F 1000000000", 2, "perf_event_max_sample_rate allows at most"),
        ("-e cpu-clock/stack-size=64/", 2, "needs call-graph=dwarf"),
        ("-e cpu-clock -b", 1, "has no branch records"),
        ("-e duration_time", 2, "only `stat` counts it"),
    ],
)
def test_refusals(flags, status, message):
    assert message in record(flags, status=status).stderr
    assert not Path("perf.data").exists()


@pytest.mark.parametrize(
    ("flags", "note"),
    [
        ("-e cpu-clock/time=0/", "in spite of time=0"),
        ("-e faults -c 100 -P", "every hit"),
        ("-e cpu-clock --user-regs --call-graph dwarf", "keeping 8192 bytes"),
    ],
)
def test_what_differs_from_the_request_is_noted(flags, note):
    assert note in record(flags).stderr


def test_transactions_are_asked_for():
    """perf's evlist has no name for the field."""
    record("-e faults:u --transaction")
    assert "... transaction: 0" in run(need("perf"), "script", "-D", "-i", "perf.data").stdout


@pytest.mark.parametrize("graph", ["", "--call-graph dwarf"])
def test_registers_hold_the_sampled_address(burn, graph):
    record(f"-e cpu-clock:u -Iip --user-regs=ip {graph}", burn, 20)
    for words in agreed("ip,iregs,uregs", "-G"):
        assert words.count(f"IP:0x{words[0]}") == 2


def test_a_call_graph_for_one_event_is_unwound_while_recording(tmp_path):
    burn = build_burn(tmp_path / "burn", "-fomit-frame-pointer")
    record(f"-e faults:u,cpu-clock/call-graph=dwarf,name=clock/u {EVERY_FIELD}", burn, 30)
    for tool in PERFSYM, need("perf"):
        samples = samples_of("perf.data", tool=tool)
        assert STACK in [each.symbols[:4] for each in samples if each.event == "clock"]
        assert {len(each.frames) for each in samples if each.event != "clock"} == {1}
    assert "sample_stack_user: 65528" in attributes()[1]
    assert re.search(r"ustack: size 0,", run("perf", "script", "-D", "-i", "perf.data").stdout)
    for words in agreed("ip,iregs,weight,code_page_size", "-G"):
        assert f"IP:0x{words[1]}" in words


@pytest.mark.parametrize("graph", ["fp", "dwarf"])
@pytest.mark.parametrize("side", ["user", "kernel"])
def test_call_graphs_of_one_side(graph, side):
    """The shell forks in the kernel, with its own frames below."""
    need_sampling("-e", "sched:sched_process_fork")
    flags = f"-e sched:sched_process_fork --call-graph {graph} --{side}-callchains"
    record(flags, "sh", "-c", "/bin/true; :")
    objects = {name for sample in samples_of("perf.data") for _, name in sample.frames}
    assert {name == "[kernel.kallsyms]" for name in objects} == {side == "kernel"}


def test_leader_sampling_counts_every_fault_between_samples(burn):
    """The leader takes a sample at each tenth fault, so each must find ten more of them."""
    record("-e {faults/period=10,name=a/,faults/name=b/}:uS", burn, 1, "faults")
    periods = agreed("period,event")
    counts = Counter(map(tuple, periods))
    assert counts["10", "a:"] >= 90
    assert counts["10", "b:"] >= 90


def test_threads_inherit_leader_sampling(burn):
    result = record("-e {cpu-clock,task-clock}:S", burn, 20, "threads")
    if "before Linux 6.12" in result.stderr:
        pytest.skip("needs Linux 6.12")
    seen = {(each.comm, each.event) for each in samples_of("perf.data")}
    assert seen == {(c, e) for c in ("burn", "second") for e in ("cpu-clock", "task-clock")}


@pytest.mark.parametrize("flags", ["-e {faults,cs}:S --running-time", "-e faults --running-time"])
def test_losses_are_counted_whatever_is_read(burn, flags):
    """The command stops the recorder, so the one page of each ring must overflow."""
    work = f"kill -STOP $PPID; {burn} 1 faults; kill -CONT $PPID"
    errors = record(f"{flags} -c 1 -m 1", "sh", "-c", work).stderr
    assert 900 < int(re.search(r"lost (\d+) samples", errors)[1]) < 5000


@pytest.mark.parametrize(
    "flags",
    [
        "-e faults/no-inherit,name=own/,faults/name=all/",
        "-i -e faults/name=own/,faults/inherit,name=all/",
    ],
)
def test_each_event_may_choose_whether_children_inherit_it(burn, flags):
    record(f"{flags} -c 1 --all-user", "sh", "-c", f"{burn} 1 faults; :")
    in_main = Counter(each.event for each in samples_of("perf.data") if each.symbols == ["main"])
    assert in_main.keys() == {"all"}
    assert in_main["all"] >= 1000


def test_waits_beside_every_field():
    need_sampling("-a", "-e", "sched:sched_switch")
    record(f"--off-cpu -e {{cpu-clock,faults}}:S --user-regs {EVERY_FIELD}", "sleep", "0.05")
    assert "nanosleep" in perfsym("report", "--stdio", "--event", "offcpu-time").stdout
    events = {words[0] for words in script("event", tool=need("perf"))}
    assert events >= {"off-cpu:", "sched:sched_switch:", "sched:sched_waking:"}
