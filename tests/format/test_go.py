"""Names, lines and unwind rules from the table that Go leaves in a stripped program."""

import json
import os
import platform
import shutil
import struct
from pathlib import Path

import pytest
from support import go_table
from support.binaries import map_program, record_at, sources_in, symbols_of, why
from support.perfdata import Recording
from support.tools import PROGRAMS, need, perfsym, run, write

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="builds x86-64 programs")

STACK = 0x7FFC0000
FUNCTIONS = {
    "main.work": 0,
    "runtime.goexit": go_table.TOP_FRAME,
    "runtime.systemstack": go_table.WRITES_SP,
    "runtime.mcall": go_table.WRITES_SP,
    "runtime.asyncPreempt": 0,
}
WITH_C = """package main

// static __attribute__((noipa)) int in_c(int n) { return n * n + 1; }
import "C"

func init() { println(C.in_c(3)) }
"""


def stripped(program, tool="strip"):
    run(need(tool), "-o", copy := program.with_suffix(".stripped"), program)
    return copy


def resolved(program, addresses):
    """For each address: its symbol, the symbol's size, and its levels of inlining."""
    queries = "".join(f"{address:#x}\n" for address in addresses)
    answers = json.loads(
        perfsym("resolve", "--json", "-e", program, input=queries, status=None).stdout
    )
    return [
        (
            each["symbol"],
            each["size"],
            [(at["inlined"] and at["function"], at["file"], at["line"]) for at in each["lines"]],
        )
        for each in answers
    ]


def stacks_in(recording, *flags):
    text = perfsym("script", "-i", recording, "--no-inline", "-F", "ip,sym", *flags).stdout
    blocks = text.strip().split("\n\n\n")
    return [[line.split(None, 1)[1] for line in block.splitlines()] for block in blocks]


@pytest.mark.parametrize(
    "version, flags", [(18, ""), (20, "-fuse-ld=lld"), (26, ""), (99, "-fuse-ld=lld")]
)
def test_each_layout(tmp_path, version, flags):
    need("ld.lld")
    library = go_table.build_library(tmp_path / "a.so", FUNCTIONS, version, *flags.split())
    start, file = symbols_of(library)["main.work"].address, go_table.FILE
    inlined = [("main.inner", file, 12), ("main.middle", file, 11), (False, file, 10)]
    assert resolved(stripped(library), [start - 1, start + 9, start + 23, start + 24]) == [
        (None, None, []),
        ("main.work", "0x18", inlined),
        ("main.work", "0x18", [(False, file, 13)]),
        (None, None, []),
    ]


def test_a_table_that_does_not_end_with_the_code_names_nothing(tmp_path):
    library = go_table.build_library(tmp_path / "a.so", FUNCTIONS, 20)
    start = symbols_of(library)["main.work"].address
    end = symbols_of(library)["runtime.asyncPreempt"].address + go_table.SIZE
    image = stripped(library).read_bytes()
    moved = write(
        tmp_path / "b.so", image.replace(struct.pack("<Q", end), struct.pack("<Q", end + 32))
    )
    assert resolved(moved, [start]) == [(None, None, [])]


def test_how_stacks_end(tmp_path):
    library = go_table.build_library(tmp_path / "a.so", FUNCTIONS, 20)
    recording = Recording()
    bias = map_program(recording, stripped(library))
    symbols = symbols_of(library)
    work, goexit, switch, mcall, preempt = (bias + symbols[name].address for name in FUNCTIONS)

    def sample(ip, *frames):
        """A frame is a saved frame pointer and a return address, above one word of locals."""
        stack = recording.words(*(word for frame in frames for word in (0, *frame)))
        recording.sample(ip, chain=[], regs={8: ip, 7: STACK, 6: 0}, stack=stack)

    sample(work + 9, (0, work + 10), (0, goexit + 1))
    sample(work + 9, (0, mcall + 10), (0, work + 10))
    sample(work + 9, (STACK + 32, switch + 10), (0, goexit + 1))
    sample(work + 9, (0xC000001000, switch + 10), (0, goexit + 1))
    # The interrupted instruction is the first of a function, which has no frame yet.
    stack = recording.words(0, 0, work, goexit + 1)
    recording.sample(preempt + 9, chain=[], regs={8: preempt + 9, 7: STACK, 6: 0}, stack=stack)

    recorded, archive = recording.write(tmp_path / "perf.data"), tmp_path / "a.psym"
    perfsym("archive", "-i", recorded, "-o", archive)
    for path in recorded, archive:
        assert stacks_in(path) == [
            ["main.work", "main.work", "runtime.goexit"],
            ["main.work", "runtime.mcall"],
            ["main.work", "runtime.systemstack", "runtime.goexit"],
            ["main.work", "runtime.systemstack"],
            ["runtime.asyncPreempt", "main.work", "runtime.goexit"],
        ]
        ends = {end: share["samples"] for end, share in why(path)["stack_ends"].items()}
        assert ends == {"complete": 4, "switched": 1}


@pytest.mark.parametrize("name", ["runtime.sigreturn", "runtime.sigreturn__sigaction"])
def test_the_return_from_a_signal_has_no_caller(tmp_path, name):
    library = go_table.build_library(tmp_path / "a.so", {name: 0}, 20)
    recording = Recording()
    ip = map_program(recording, stripped(library)) + symbols_of(library)[name].address + 9
    recording.sample(ip, chain=[], regs={8: ip, 7: STACK, 6: 0}, stack=recording.words(7, 7, 7))
    path = recording.write(tmp_path / "perf.data")
    assert stacks_in(path) == [[name]]
    assert list(why(path)["stack_ends"]) == ["complete"]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Builds with the real toolchain."""
    folder = tmp_path_factory.mktemp("go")
    shutil.copy(PROGRAMS / "inlined.go", folder)

    def build(name, *arguments):
        command = need("go"), "build", "-o", name, *arguments, "inlined.go"
        run(*command, cwd=folder, env={"GOCACHE": folder / "cache"})
        return folder / name

    return build


@pytest.fixture(scope="module")
def plain(built):
    return built("plain")


def addresses_in(program):
    """Addresses in compiled Go functions, whose names have no suffix for an ABI."""
    symbols = symbols_of(program)
    return [
        symbol.address + offset
        for name, symbol in symbols.items()
        if name.startswith(("main.main", "runtime.malloc", "runtime.gcDrain", "runtime.(*mheap)"))
        and symbol.address < symbols["runtime.etext"].address
        for offset in range(0, symbol.size, 5)
    ]


def without_sections(program):
    image = bytearray(program.read_bytes())
    image[0x28:0x30], image[0x3C:0x40] = bytes(8), bytes(4)
    return write(program.with_suffix(".bare"), bytes(image))


@pytest.mark.parametrize(
    "strip", [stripped, lambda program: stripped(program, "llvm-strip"), without_sections]
)
def test_a_stripped_program_answers_as_its_dwarf_did(plain, strip):
    addresses = addresses_in(plain)
    expected = resolved(plain, addresses)
    assert sum(len(levels) > 2 for _, _, levels in expected) > 20
    assert resolved(strip(plain), addresses) == expected


def test_each_caller_is_the_one_that_debug_frame_gives(plain, tmp_path):
    """Each word of the stack returns to another address, so a wrong frame size would show."""
    hidden = tmp_path / "hidden"
    run(need("objcopy"), "-R", ".noptrdata", "-R", ".go.module", plain, hidden)
    addresses, callers = addresses_in(plain)[::7], []
    for program in hidden, stripped(plain):
        recording = Recording()
        map_program(recording, program, with_id=False)
        stack = recording.words(*addresses[:128])
        for ip in addresses:
            recording.sample(ip, chain=[], regs={8: ip, 7: STACK, 6: 0}, stack=stack)
        path = recording.write(tmp_path / "perf.data")
        flags = "--no-inline", "--max-stack", 2, "-F", "ip", "--trust-symbols"
        callers.append(perfsym("script", "-i", path, *flags).stdout.split())
    assert callers[0] == callers[1] and len(set(callers[0][1::2])) > 10


def test_only_c_functions_call_for_a_remedy(built, plain, tmp_path):
    program = built("mixed", write(plain.parent / "c.go", WITH_C).name)
    symbols, addresses, copy = symbols_of(program), addresses_in(program), stripped(program)
    assert resolved(copy, addresses) == resolved(program, addresses)

    def verdict(function):
        path = record_at(tmp_path / "perf.data", copy, [symbols[function].address])
        return sources_in(path)[str(copy)]

    assert verdict("main.main")["fix"] is None and "symbols" in verdict("main.main")["used_for"]
    assert "C functions are stripped" in verdict("in_c")["fix"]


def test_an_abridged_copy_keeps_the_table(built, tmp_path):
    """A program of over 256 MiB is abridged."""
    program = built("large", "-ldflags=-s -w -B 0x0123456789abcdef0123456789abcdef01234567")
    os.truncate(program, 257 << 20)
    recorded = tmp_path / "perf.data"
    flags = "-e", "page-faults:u", "-c", 1, "--call-graph", "dwarf,2048", "-o", recorded
    if perfsym("record", *flags, program, status=None).returncode:
        pytest.skip("sampling is not permitted here")
    script = "script", "-i", recorded, "-F", "ip,sym,srcline"
    expected = perfsym(*script).stdout
    assert "runtime.schedinit" in expected and "(inlined)" in expected and "proc.go:" in expected
    program.unlink()
    assert list((Path.home() / ".debug").rglob("elf.abridged"))
    assert perfsym(*script).stdout == expected


def test_the_samples_test_a_stripped_program(plain, tmp_path):
    """The file has no build-id to show, so only the table's functions can catch it out."""
    copy = stripped(plain)
    starts = [at.address for name, at in symbols_of(plain).items() if "runtime.(*mheap)" in name]
    for shift, verdict in (0, "unverified"), (1, "rejected"):
        addresses = [start + shift for start in starts]
        path = record_at(tmp_path / "perf.data", copy, addresses, with_id=False)
        assert sources_in(path)[str(copy)]["verdict"] == verdict
