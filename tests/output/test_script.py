"""The text of `script`, and the filters that all verbs share."""

import random

import pytest
from support import perfdata
from support.binaries import map_program, symbols_of
from support.objdump import disassemble
from support.perfdata import CONTEXT_USER, Recording
from support.tools import compile_program, need, perf_record, perfsym, run

SOURCE = """
#include <stdlib.h>
long counters[64];
__attribute__((noinline)) void leaf(void) { counters[1]++; }
__attribute__((noinline, noreturn)) void fatal(void) { exit(1); }
__attribute__((noinline)) void giving_up(void) { leaf(); fatal(); }
__attribute__((noinline)) void neighbour(void) { leaf(); leaf(); }
int main(void) { neighbour(); giving_up(); }
"""


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    source = tmp_path_factory.mktemp("script") / "demo.c"
    source.write_text(SOURCE)
    return compile_program(source.with_suffix(""), source, "-g", "-O1", "-no-pie")


@pytest.fixture(scope="module")
def at(program):
    return {name: symbol.address for name, symbol in symbols_of(program).items()}


@pytest.fixture(scope="module")
def ten_samples(program, at):
    """Sample N is at N + 1 seconds. Even ones are in leaf(), thread 11 and CPU 0."""
    recording = Recording()
    recording.comm(10, "even", tid=11)
    recording.comm(20, "odd")
    for pid in (10, 20):
        map_program(recording, program, pid=pid)
    for n in range(10):
        ip, pid, tid = (at["neighbour"], 20, 20) if n % 2 else (at["leaf"], 10, 11)
        chain = [CONTEXT_USER, ip, at["main"] + 9]
        recording.sample(ip, pid, tid, chain=chain, cpu=n % 2, time=(n + 2) * 10**9, period=n + 1)
    recording.features[21] = recording.words(2 * 10**9, 11 * 10**9)
    return recording.write(program.with_name("ten.data"))


def script(recording, *flags, **options):
    return perfsym("script", "-i", recording, *flags, **options).stdout


def test_the_default_text(ten_samples, program, at):
    assert script(ten_samples).startswith(
        "even      11 [000]     2.000000:          1 cpu-clock: \n"
        f"\t{at['leaf']:16x} leaf+0x0 ({program})\n"
        f"\t{at['main'] + 9:16x} main+0x9 ({program})\n\n"
    )
    assert script(ten_samples, "-G", "--ns", "-F", "+pid,-period,-dso").startswith(
        "            even      10/11      [000]     2.000000000: cpu-clock: "
        f" {at['leaf']:16x} leaf+0x0\n"
    )
    assert script(ten_samples, "-F", "ip,sym", "--max-stack", 1).split()[1:4:2] == [
        "leaf",
        "neighbour",
    ]


@pytest.mark.parametrize(
    "flags",
    [
        "-G",
        "-G -F comm,pid,tid,cpu,time,misc,ip,sym,symoff --ns",
        "-G -F -period,-event,+insn",
        "-F sw:comm,event --show-task-events",
        "-F tid,time --show-mmap-events",
        "-G --comms odd",
        "-G --pid 10",
        "-G --tid 20",
        "-G --cpu 1",
        "-G --symbols leaf",
        "-G --dsos demo",
        "-G --time 3.5,6",
        "-G --time ,4",
    ],
)
def test_perf_prints_the_same_words(ten_samples, flags):
    theirs = run(need("perf"), "script", "-i", ten_samples, *flags.split()).stdout
    assert theirs and script(ten_samples, *flags.split()).split() == theirs.split()


@pytest.mark.parametrize(
    ("flags", "periods"),
    [
        (["--time", "3,4 9.000000001,"], [2, 3, 9, 10]),
        (["--time", "50%/2"], [6, 7, 8, 9, 10]),
        (["--time", "0%-20%,90%-100%"], [1, 2, 10]),
        (["--time", "0%-20% 90%-100%"], [1, 2, 10]),
        (["--cpu", "1-3", "--pid", "20,30"], [2, 4, 6, 8, 10]),
        (["--comms", "even", "--symbols", "neighbour"], []),
        (["--dsos", "other"], []),
        (["--guest"], []),
    ],
)
def test_filters(ten_samples, flags, periods):
    assert list(map(int, script(ten_samples, "-F", "period", *flags).split())) == periods


def test_a_filter_reads_its_names_from_a_file(ten_samples, tmp_path):
    (tmp_path / "names").write_bytes(b"\xef\xbb\xbfleaf\r\n\r\nmain\r\n")
    text = script(ten_samples, "-F", "period", "-S", f"file://{tmp_path}/names")
    assert text.split() == ["1", "3", "5", "7", "9"]


@pytest.mark.parametrize(
    ("flags", "status", "cause"),
    [
        (["-F", "comm,colour"], 2, "'colour' is not supported"),
        (["-F", "comm,+ip"], 2, "either list the fields"),
        (["-F", "gpu:comm"], 2, "'gpu' is none of"),
        (["-F", "sym"], 2, "'sym' describes 'ip'"),
        (["-F", "+brstack"], 1, "have no 'brstack'"),
        (["--time", "5,3"], 2, "--time"),
        (["--time", "10%/11"], 2, "--time"),
        (["--pid", "abc"], 2, "--pid"),
        (["--root", "/no/such/root"], 1, "/no/such/root"),
    ],
)
def test_refusals(ten_samples, flags, status, cause):
    result = perfsym("script", "-i", ten_samples, *flags, status=status)
    assert cause in result.stderr and not result.stdout


def test_a_call_that_ends_its_function_is_not_charged_to_the_next(program, at, tmp_path):
    caller = symbols_of(program)["giving_up"]
    assert caller.address + caller.size == at["neighbour"]
    recording = Recording()
    map_program(recording, program)
    recording.sample(at["fatal"], chain=[CONTEXT_USER, at["fatal"], at["neighbour"]])
    text = script(recording.write(tmp_path / "perf.data"), "-F", "ip,sym,symoff")
    assert text.split()[1::2] == ["fatal+0x0", f"giving_up+{caller.size:#x}"]


def test_addr_is_named_from_code_and_data_maps(program, at, tmp_path):
    recording = Recording()
    recording.event("page-faults", config=2)
    map_program(recording, program)
    recording.sample(at["leaf"], addr=at["counters"] + 8)
    recording.sample(at["leaf"], addr=at["main"] + 1)
    text = script(recording.write(tmp_path / "perf.data"), "-F", "addr,ip,sym,symoff")
    assert text.split()[1::2] == ["counters+0x8", "leaf+0x0", "main+0x1", "leaf+0x0"]


def test_branches_weights_and_registers(program, at, tmp_path):
    recording = Recording()
    recording.event(branch_type=perfdata.BRANCH_ANY)
    map_program(recording, program)
    branches = [(at["main"] + 4, at["neighbour"], True, 7), (0x50, at["leaf"])]
    recording.sample(at["leaf"], branches=branches, weight=33, intr_regs={0: 1, 8: 2, 16: 3})
    path = recording.write(tmp_path / "perf.data")
    assert script(path, "-F", "weight,brstacksym").split() == [
        "33main+0x4/neighbour+0x0/M/-/-/7//-",
        "[unknown]/leaf+0x0/P/-/-/0//-",
    ]
    assert script(path, "-F", "brstack").split()[1] == f"0x50/{at['leaf']:#x}/P/-/-/0//-"
    assert script(path, "-F", "iregs").split() == ["ABI:2", "AX:0x1", "IP:0x2", "R8:0x3"]


def test_source_lines_and_instructions(ten_samples, program, at):
    listing = disassemble(program, "--disassemble=neighbour")
    [(code, text)] = [(each.code, each.text) for each in listing if each.address == at["neighbour"]]
    output = script(ten_samples, "-G", "-F", "ip,srcline,insn,disasm", "--time", "3,3")
    assert output.split()[1:] == ["demo.c:7", "insn:", *code.hex(" ").split(), *text.split()]


def test_names_stay_text(tmp_path):
    recording = Recording()
    recording.comm(1, b"a\n\x1b[2Jb\xff")
    recording.mmap(1, 0x1000, 0x1000, "/x\ny")
    recording.sample(0x1000)
    flags = "--show-mmap-events", "--show-task-events"
    text = script(recording.write(tmp_path / "perf.data"), *flags)
    assert text.count("\n") == 3 and text.replace("\n", "").isprintable()
    assert r"a\x0a\x1b[2Jb\xff" in text


def test_the_number_of_jobs_changes_nothing(program, at, tmp_path):
    recording, choose = Recording(), random.Random(1)
    for n in range(12000):
        if n % 500 == 0:
            map_program(recording, program, pid=n // 500)
        chain = [at["leaf"] + choose.randrange(80) for _ in range(choose.randrange(1, 9))]
        recording.sample(chain[0], choose.randrange(24), chain=[CONTEXT_USER, *chain])
    path = recording.write(tmp_path / "perf.data")
    for verb in (["script", "-F", "+srcline"], ["report", "--stdio"]):
        one, *more = (perfsym(*verb, "-i", path, "--jobs", jobs).stdout for jobs in (1, 2, 7))
        assert one and more == [one, one]


def test_warnings_go_to_standard_error_unless_quiet(tmp_path):
    recording = Recording()
    recording.sample(0x1000)
    recording.lost(12)
    path = recording.write(tmp_path / "perf.data")
    lost, unnamed = perfsym("script", "-i", path).stderr.splitlines()
    assert "12 samples were lost" in lost and "`perfsym why`" in unnamed
    assert not perfsym("script", "-q", "-i", path).stderr


def test_a_fresh_recording_has_the_samples_that_perf_shows(tmp_path):
    work = "for n in 1 2 3 4 5 6; do seq 200000 | sort -r | cksum; done"
    path = perf_record(tmp_path / "perf.data", "-e", "cpu-clock", "-F", 5000, "sh", "-c", work)
    flags = "-F", "pid,tid,time,period,event,ip", "--ns", "--show-task-events"
    theirs = run("perf", "script", "-i", path, *flags).stdout
    assert theirs.count("\n") > 100
    assert script(path, *flags).split() == theirs.split()


def test_records_that_perf_made_up_show_their_threads_name(tmp_path):
    path = perf_record(tmp_path / "perf.data", "-e", "cpu-clock", "true")
    lines = script(path, "-F", "comm,tid", "--show-task-events").splitlines()
    assert lines[0].split()[:3] == ["perf-exec", "0", "PERF_RECORD_COMM:"]
