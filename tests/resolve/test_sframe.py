"""Unwinding by .sframe alone: what the assembler writes, and each version made by hand."""

import os
import struct

import pytest
from support.binaries import symbols_of
from support.stepper import (
    CHAIN,
    Run,
    assert_chains,
    build,
    build_arm64,
    ends_of,
    on_x86,
    stacks_of,
    step,
)
from support.tools import compile_program, perfsym, run, write

SORTED, PC_RELATIVE = 1, 4
BASE, STACK, SECTION = 0x1000_0000, 0x7000_0000, 0x8000
RBP, R10 = 6, 10  # DWARF's numbers


def without_dwarf(program, objcopy="objcopy"):
    run(objcopy, "-R", ".eh_frame", "-R", ".eh_frame_hdr", program)
    return program


def assert_same_stacks_without_dwarf(program, case, arch="x86_64", objcopy="objcopy"):
    stepped, path = step(program, case, arch), program.with_suffix(".data")
    expected = stacks_of(stepped.write(path))
    without_dwarf(program, objcopy)
    assert stacks_of(stepped.write(path)) == expected
    assert ends_of(path) == {"complete": len(stepped.samples)}


@on_x86
@pytest.mark.parametrize(
    "flags", ["", "-O0 -no-pie", "-fcf-protection -Wl,-z,ibtplt", "-fuse-ld=gold", "-fuse-ld=lld"]
)
def test_every_instruction_unwinds_as_by_eh_frame(tmp_path, flags):
    """gold and lld join the sections of the two objects without merging them."""
    other = write(tmp_path / "other.c", "int other(int x) { return x + 1; }")
    program = build(tmp_path, "-Wa,--gsframe", str(other), *flags.split())
    assert_same_stacks_without_dwarf(program, "library")


@pytest.mark.parametrize("flags", ["", "-fomit-frame-pointer -mbranch-protection=pac-ret"])
def test_arm64_unwinds_as_by_eh_frame(tmp_path, flags):
    program = build_arm64(tmp_path, "-Wa,--gsframe", *flags.split())
    assert_same_stacks_without_dwarf(program, "realigned", "aarch64", "aarch64-linux-gnu-objcopy")


@on_x86
def test_the_segment_alone_bounds_and_unwinds_stripped_functions(tmp_path):
    program = build(tmp_path, "-Wa,--gsframe", "-s")
    stepped = step(program, "plain")
    image = bytearray(without_dwarf(program).read_bytes())
    image[40:48], image[60:64] = bytes(8), bytes(4)  # no section headers
    program.write_bytes(image)
    path = stepped.write(tmp_path / "perf.data")
    report = perfsym("report", "-i", path, "--stdio", "--no-children", "-g", "none", "-s", "sym")
    assert len(stepped.samples) > 2
    assert report.stdout.count("[.] ") == 2  # work and leaf
    assert ends_of(path) == {"complete": len(stepped.samples)}


@on_x86
def test_archives_keep_the_rules(tmp_path):
    program = without_dwarf(build(tmp_path, "-Wa,--gsframe"))
    expected = assert_chains(program, "plain", CHAIN)
    perfsym("archive", "-i", program.with_suffix(".data"), "-o", tmp_path / "archive")
    os.unlink(program)
    assert stacks_of(tmp_path / "archive") == expected


def encode(version, flags, functions):
    """A function is (start, size, information, type, rows), and a row (start, from sp, words)."""
    index, body, row_count = b"", b"", 0
    for start, size, information, kind, rows in functions:
        start -= SECTION + (28 + len(index) if flags & PC_RELATIVE else 0)
        if version == 3:
            index += struct.pack("<qII", start, size, len(body))
            body += struct.pack("<HBBB", len(rows), information | 1, kind, 16)
        else:
            index += struct.pack("<iIIIB", start, size, len(body), len(rows), information | 1)
            index += b"\x10\0\0" if version == 2 else b""
        for at, from_sp, words in rows:
            details = 1 << 5 | len(words) << 1 | from_sp  # two bytes for each word
            body += struct.pack(f"<HB{len(words)}h", at, details, *words)
        row_count += len(rows)
    counts = len(functions), row_count, len(body), 0, len(index)
    return struct.pack("<HBBBbbB5I", 0xDEE2, version, flags, 3, 0, -8, 0, *counts) + index + body


class Subject:
    """A library of functions of 64 bytes. `root` is outermost, and `by_rbx` needs that register."""

    def __init__(self, folder):
        bodies = {"inner": "", "middle": ""}
        bodies["by_rbx"] = ".cfi_startproc; .cfi_def_cfa %rbx, 8; .skip 64; .cfi_endproc"
        bodies["root"] = ".cfi_startproc; .cfi_undefined %rip; .skip 64; .cfi_endproc"
        source = "".join(
            f".type {name},@function; {name}: {body or '.skip 64'}; .size {name}, 64\n"
            for name, body in bodies.items()
        )
        self.plain = compile_program(
            folder / "plain.so", "-shared", "-nostdlib", "-znoexecstack",
            write(folder / "subject.s", source),
        )  # fmt: skip
        self.starts = {name: symbol.address for name, symbol in symbols_of(self.plain).items()}
        self.library = folder / "subject.so"

    def at(self, name, offset=8):
        return BASE + self.starts[name] + offset

    def describe(self, section):
        added = f"--add-section=.sframe={write(self.library.with_suffix('.sframe'), section)}"
        placed = f"--change-section-address=.sframe={SECTION}"
        run("objcopy", added, placed, self.plain, self.library)

    def sample(self, offset, words, rbx=0, rbp=0, r10=0):
        """Returns the names in the stack of a sample in `inner`, and why it ended."""
        registers = [0, rbx, 0, 0, 0, 0, rbp, STACK, self.at("inner", offset)] + [0] * 24
        registers[18] = r10
        samples = [(registers, struct.pack(f"<{len(words)}Q", *words))]
        path = Run("x86_64", [(BASE, BASE + 0x2000, 0, str(self.library))], samples).write(
            self.library.with_suffix(".data")
        )
        return [name for _, name, _ in stacks_of(path)[0]], *ends_of(path)


WHOLE = ["inner", "middle", "root"], "complete"


@on_x86
@pytest.mark.parametrize(
    "version, flags", [(1, SORTED), (2, SORTED), (2, SORTED | PC_RELATIVE), (3, PC_RELATIVE)]
)
def test_each_version_has_repeating_rows_and_saved_frame_pointers(tmp_path, version, flags):
    subject = Subject(tmp_path)
    inner = subject.starts["inner"], 64, 0x10, 0, [(0, 1, [8]), (11, 1, [16, -16])]
    middle = subject.starts["middle"], 64, 0, 0, [(0, 1, [8]), (4, 0, [16, -16])]
    subject.describe(encode(version, flags, [inner, middle]))
    callers = [subject.at("middle"), 0, 0, subject.at("root")]
    assert subject.sample(32 + 10, callers, rbp=STACK + 16) == WHOLE
    assert subject.sample(32 + 11, [STACK + 24, *callers]) == WHOLE


@on_x86
def test_flexible_rows_dereference_any_register(tmp_path):
    """These are the rows of a function that realigns its stack."""
    subject = Subject(tmp_path)
    in_r10, at_rbp = R10 << 3 | 1, RBP << 3 | 3
    rows = [(0, 0, [in_r10, 0]), (8, 0, [at_rbp, -8, 0, at_rbp, 0])]
    inner = subject.starts["inner"], 64, 0, 1, rows
    middle = subject.starts["middle"], 64, 0, 0, [(0, 0, [16, -16])]
    subject.describe(encode(3, SORTED | PC_RELATIVE, [inner, middle]))
    words = [STACK + 24, STACK + 24, subject.at("middle"), 0, subject.at("root")]
    assert subject.sample(0, words, r10=STACK + 24, rbp=STACK + 24) == WHOLE
    assert subject.sample(8, words, rbp=STACK + 8) == WHOLE


@on_x86
def test_a_row_without_words_is_outermost(tmp_path):
    subject = Subject(tmp_path)
    subject.describe(encode(2, SORTED, [(subject.starts["inner"], 64, 0, 0, [(0, 0, [])])]))
    assert subject.sample(0, [subject.at("middle")]) == (["inner"], "complete")


@on_x86
def test_other_callee_saved_registers_are_lost(tmp_path):
    subject = Subject(tmp_path)
    subject.describe(encode(2, SORTED, [(subject.starts["inner"], 64, 0, 0, [(0, 1, [8])])]))
    words = [subject.at("by_rbx"), subject.at("root")]
    assert subject.sample(0, words, rbx=STACK + 8) == (["inner", "by_rbx"], "bad_frame")


@on_x86
@pytest.mark.parametrize(
    "place, damage", [(2, b"\4"), (4, b"\2"), (8, b"\xff" * 4), (16, b"\4"), (36, b"\xff" * 4)]
)
def test_damage_gives_no_rule(tmp_path, place, damage):
    """To the version, the ABI, the count of functions, the rows' size and the first row's place."""
    subject = Subject(tmp_path)
    section = bytearray(encode(2, SORTED, [(subject.starts["inner"], 64, 0, 0, [(0, 1, [8])])]))
    section[place : place + len(damage)] = damage
    subject.describe(bytes(section))
    assert subject.sample(0, [subject.at("root")]) == (["inner"], "no_unwind_data")
