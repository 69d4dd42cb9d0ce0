"""libperfsym's answers, through its examples and a C++ program."""

import re
from types import SimpleNamespace

import pytest
from support.binaries import build_id_of, loads_of, map_program, record_at, symbols_of, why
from support.kernels import Boot, build_kernel, build_module
from support.library import link
from support.objdump import disassemble
from support.perfdata import CONTEXT_USER, Recording
from support.tools import PROGRAMS, ROOT, compile_program, need, perfsym, run
from support.traced import MS, at, everything_traced

EXAMPLES = ROOT / "examples"
LINES, MANGLED = 1, 2
KERNEL, USER = 1, 2
REJECTED, VERIFIED = 1, 3
NOT_FOUND, USAGE = 5, 7

SOURCE = """\
static inline __attribute__((always_inline)) void inner(volatile int *p) { *p = 1; }
namespace space { __attribute__((noinline)) void outer(volatile int *p) { inner(p); } }
int main() { volatile int x; space::outer(&x); return 0; }
"""
OUTER = "_ZN5space5outerEPVi"


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    """Runs programs/api_user.cc. Yields its lines, by their first word."""
    output = tmp_path_factory.mktemp("api") / "api_user"
    user = link(output, PROGRAMS / "api_user.cc", "-std=c++11")

    def ask(*arguments):
        result = run(user, *arguments)
        assert result.stderr == ""
        rows = {kind: [] for kind in ("sample", "frame", "stack", "source", "warning", "error")}
        for kind, *words in (line.split("\t") for line in result.stdout.splitlines()):
            if kind not in ("warning", "error"):
                pairs = (word.split("=", 1) for word in words)
                words = SimpleNamespace(**dict(pairs))
            rows[kind].append(words)
        return SimpleNamespace(**rows)

    return ask


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("program")
    (folder / "demo.cc").write_text(SOURCE)
    return compile_program(folder / "demo", "-O1", "-g", folder / "demo.cc", compiler="g++")


def test_every_member_of_a_sample_and_its_frames(ask, program, tmp_path):
    symbols = symbols_of(program)
    outer, main = symbols[OUTER], symbols["main"]
    recording = Recording()
    recording.comm(7, "de\x1bmo")
    bias = map_program(recording, program, pid=7)
    chain = [CONTEXT_USER, bias + outer.address, bias + main.address + 5, 0x10]
    recording.sample(chain[1], pid=7, period=42, time=5_000_000_000, cpu=1, chain=chain)
    got = ask(LINES, "recording", recording.write(tmp_path / "perf.data"), 9)

    assert [vars(sample) for sample in got.sample] == [
        {"event": "cpu-clock", "comm": "de\\x1bmo", "time": "5000000000", "period": "42"}
        | {"pid": "7", "tid": "7", "cpu": "1", "cut": "0"}
        | {"state": "0", "waker": "-", "waker_tid": "-1"}
    ]
    [load] = (load for load in loads_of(program) if "E" in load.flags)
    offset = outer.address - load.address + load.offset
    common = {"address": bias + outer.address, "offset": offset, "link": outer.address}
    common |= {"mode": USER, "object": program, "into": 0, "size": outer.size}
    common |= {"file": program.with_suffix(".cc"), "id": build_id_of(program)}
    common |= {"code": program.read_bytes()[offset : offset + 4].hex()}
    assert [vars(frame) for frame in got.frame] == [
        {name: str(value) for name, value in (common | own).items()}
        for own in (
            {"function": "inner", "line": 1, "inlined": 1},
            {"function": "space::outer", "line": 2, "inlined": 0},
        )
    ]
    assert got.stack[:2] == got.frame
    assert [(frame.function, frame.into, frame.object, frame.line) for frame in got.stack[2:]] == [
        ("main", "5", str(program), "3"),
        ("-", "0", "-", "0"),
    ]


def test_a_broken_chain_is_cut_and_keeps_what_was_recorded(ask, tmp_path):
    recording = Recording()
    recording.mmap(1, 0x1000, 0x1000, "/gone/demo")
    recording.sample(0x1010, chain=[CONTEXT_USER, 0x1010, 0x5640_9CEF_24E0])
    got = ask(0, "recording", recording.write(tmp_path / "perf.data"), 9)
    assert (got.sample[0].cut, len(got.stack)) == ("1", 2)


def test_by_default_there_are_no_lines_and_names_can_stay_mangled(ask, program, tmp_path):
    got = ask(MANGLED, "recording", record_at(tmp_path / "perf.data", program, [OUTER]), 9)
    assert [(frame.function, frame.file) for frame in got.frame] == [(OUTER, "-")]
    assert not got.stack


def test_the_visitor_can_stop_and_a_recording_is_read_once(ask, program, tmp_path):
    got = ask(0, "recording", record_at(tmp_path / "perf.data", program, ["main"] * 5000), 2)
    assert len(got.sample) == 2
    assert [int(code) for code, _ in got.error] == [USAGE]


def test_a_rebuilt_program_gives_no_name_or_code_and_says_why(ask, program, tmp_path):
    copy = tmp_path / "demo"
    copy.write_bytes(program.read_bytes())
    recording = record_at(tmp_path / "perf.data", copy, ["main"])

    def verdict(got):
        [source] = (source for source in got.source if source.path == str(copy))
        return source

    assert int(verdict(ask(0, "recording", recording, 1)).verdict) == VERIFIED
    compile_program(copy, "-O0", program.with_suffix(".cc"), compiler="g++")
    got = ask(0, "recording", recording, 1)
    assert [(frame.function, frame.code, frame.link) for frame in got.frame] == [("-", "", "0")]
    assert (int(verdict(got).verdict), verdict(got).uses) == (REJECTED, "0")
    assert verdict(got).reason in [s["reason"] for s in why(recording)["objects"][0]["sources"]]
    assert got.warning


def test_damage_is_a_warning(ask, tmp_path):
    recording = Recording()
    for n in range(10):
        recording.sample(0x1000 + n)
    (tmp_path / "cut.data").write_bytes(recording.to_bytes(pipe=True)[:-4])
    got = ask(0, "recording", tmp_path / "cut.data", 99)
    assert len(got.sample) == 9 and "cut.data" in got.warning[0][0]


def test_a_file_has_the_lines_and_inlined_calls_of_llvm_symbolizer(ask, program):
    symbolizer = need("llvm-symbolizer", "llvm-symbolizer-14")
    outer = symbols_of(program)[OUTER]
    addresses = [hex(outer.address + offset) for offset in range(outer.size)]
    words = run(symbolizer, "--no-demangle", "-e", program, *addresses).stdout.split()
    expected = [
        (name, place.rsplit(":", 1)[0]) for name, place in zip(words[::2], words[1::2], strict=True)
    ]
    got = ask(LINES | MANGLED, "file", program, *addresses).frame
    assert [(frame.function, f"{frame.file}:{frame.line}") for frame in got] == expected
    assert [frame.inlined for frame in got[:2]] == ["1", "0"]
    assert [frame.function for frame in ask(0, "file", program, addresses[0]).frame] == [
        "space::outer"
    ]


def test_a_kernel_and_its_modules(ask, tmp_path):
    boot = Boot(build_kernel(tmp_path), slide=0x1200000)
    boot.load(build_module(tmp_path, "demo"), 0xFFFFFFFFC0000000)
    root = boot.write_root(tmp_path / "root")
    got = ask(0, "kernel", root, boot.address("schedule"), boot.address("demo_work+4"))
    assert [(frame.function, frame.into, int(frame.mode)) for frame in got.frame] == [
        ("schedule", "0", KERNEL),
        ("demo_work", "4", KERNEL),
    ]
    [(code, message)] = ask(0, "kernel", tmp_path).error
    assert int(code) == NOT_FOUND and "kallsyms" in message


def test_print_stacks_reads_an_archive_as_script_does(tmp_path):
    archive = EXAMPLES / "word_count.psym"
    example = link(tmp_path / "print_stacks", EXAMPLES / "print_stacks.c", "-std=c99")
    frame = re.compile(r"^\t *(\w+) (\S+)", re.MULTILINE)
    expected = frame.findall(perfsym("script", "-i", archive, "-F", "ip,sym").stdout)
    assert len(expected) > 100
    assert frame.findall(run(example, archive).stdout) == expected
    assert "absent: No such file" in run(example, tmp_path / "absent", status=1).stderr


def test_own_backtrace_names_its_callers(tmp_path):
    source = EXAMPLES / "own_backtrace.c"
    printed = run(link(tmp_path / "own_backtrace", source, "-O2")).stdout
    lines = source.read_text().splitlines()
    calls = re.findall(rf"^(\w+) at {re.escape(str(source))}:(\d+)", printed, re.MULTILINE)
    assert [name for name, _ in calls] == ["print_backtrace", "main"]
    assert "= backtrace(" in lines[int(calls[0][1]) - 1]
    assert "= print_backtrace(" in lines[int(calls[1][1]) - 1]


def test_disassemble_agrees_with_objdump_on_a_long_function(tmp_path):
    body = "".join(f"v += {n * 1001};" for n in range(1000))
    (tmp_path / "long.c").write_text(f"volatile long v; int main(void) {{ {body} }}")
    program = compile_program(tmp_path / "long", tmp_path / "long.c")
    assert symbols_of(program)["main"].size > 3 * 4096

    example = link(tmp_path / "disassemble", EXAMPLES / "disassemble.c")
    printed = run(example, "main", program).stdout
    listing = disassemble(program, "--disassemble=main")
    assert re.findall(r"^ *(\w+):\t(.*?) *(?:<.*>)?$", printed, re.MULTILINE) == [
        (f"{each.address:x}", each.text.partition("<")[0].rstrip()) for each in listing
    ]
    assert f"# used {program}: " in printed
    assert "no such symbol" in run(example, "absent", program, status=1).stderr


def test_waits_spans_and_weights(ask, tmp_path):
    path = everything_traced().save(tmp_path / "perf.data")

    def samples(*choices):
        return ask(0, "recording", path, 100, *choices).sample

    waits = [each for each in samples() if each.event == "offcpu-time" and each.comm == "client"]
    assert [(int(s.time), int(s.period), s.state, s.waker, s.waker_tid) for s in waits] == [
        (at(10), 60 * MS, "3", "server", "20"),
        (at(70), 10 * MS, "2", "-", "-1"),
    ]
    assert sum(int(each.period) for each in samples("wall-time")) == 200 * MS
    assert [int(each.period) for each in samples("", "sys_enter,sys_exit")] == [3 * MS]
    assert [each.period for each in samples("", "", "node == 0", "bytes_alloc")] == ["64"]
