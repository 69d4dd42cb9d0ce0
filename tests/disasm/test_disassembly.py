"""Instruction boundaries, text and targets against objdump's."""

from pathlib import Path

import pytest
from support.binaries import record_at, symbols_of
from support.disassembly import compare, rows_in
from support.objdump import disassemble
from support.tools import compile_program, need, perfsym, run


def c_library(compiler, *flags):
    path = Path(run(need(compiler), *flags, "-print-file-name=libc.so.6").stdout.strip())
    if not path.is_absolute():
        pytest.skip(f"needs a C library for {compiler} {' '.join(flags)}")
    return path.resolve()


def cross_library(triplet):
    need("llvm-objdump")
    path = Path("/usr") / triplet / "lib/libc.so.6"
    if not path.exists():
        pytest.skip(f"needs {path}")
    return path


@pytest.mark.parametrize("syntax", ["att", "intel"])
def test_each_family_is_spelled_as_by_objdump(tmp_path, syntax):
    program = compile_program(
        tmp_path / "spellings",
        "-nostdlib",
        "-static",
        "spellings.s",
        compiler="x86_64-linux-gnu-gcc",
    )
    result = compare(program, syntax)
    assert result.instructions > 50
    assert result.boundaries == []
    # Since 2.42, objdump shows the count of a shift by one.
    assert [pair for pair in result.texts if "$1," not in pair[2]] == []


@pytest.mark.parametrize(
    ("flags", "syntax"), [((), "att"), ((), "intel"), (("-m32",), "att")], ids=str
)
def test_x86_libc(flags, syntax):
    result = compare(c_library("x86_64-linux-gnu-gcc", *flags), syntax, limit=150)
    assert result.instructions > 3000
    assert result.boundaries == result.targets == []
    assert len(result.texts) <= result.instructions / 100, result.texts[:10]


def test_a_stripped_signal_trampoline_starts_at_its_code(tmp_path):
    source = tmp_path / "trampoline.s"
    source.write_text("""
        .globl _start
        .byte 0x0f, 0x1f, 0x40  # as in glibc, the entry starts in the last byte of a long nop
        .cfi_startproc
        .cfi_signal_frame
        .byte 0
        _start: mov $15, %rax
        syscall
        .cfi_endproc
    """)
    program = compile_program(
        tmp_path / "demo", "-nostdlib", "-static", source, compiler="x86_64-linux-gnu-gcc"
    )
    start = symbols_of(program)["_start"].address
    run(need("x86_64-linux-gnu-strip"), program)
    recording = record_at(tmp_path / "perf.data", program, [start])
    listing = perfsym("annotate", "-i", recording, "--asm-raw").stdout
    assert list(rows_in(listing)) == [
        (start, 7, "mov    $0xf,%rax"),
        (start + 7, 2, "syscall"),
    ]


@pytest.mark.parametrize("arch", ["aarch64", "riscv64"])
def test_libc_through_llvm(arch):
    result = compare(cross_library(f"{arch}-linux-gnu"), arch=arch, limit=150)
    assert result.instructions > 3000
    assert result.boundaries == result.targets == []
    assert result.undecoded == 0


def test_thumb_is_told_by_its_symbol(tmp_path):
    library = cross_library("arm-linux-gnueabihf")
    name, symbol = next(s for s in symbols_of(library).items() if s[0].startswith("qsort@"))
    assert symbol.address & 1, name
    recording = record_at(tmp_path / "perf.data", library, [symbol.address - 1], arch="armv7l")
    text = perfsym("annotate", "-i", recording, "--no-source").stdout
    assert "<qsort_r>" in text
    assert ".byte" not in text


def test_without_llvm_the_message_names_the_package(tmp_path):
    program = compile_program(tmp_path / "demo", "annotated.c", compiler="aarch64-linux-gnu-gcc")
    recording = record_at(tmp_path / "perf.data", program, ["work"], arch="aarch64")
    absent = {"PERFSYM_LLVM": tmp_path / "absent.so"}
    result = perfsym("annotate", "-i", recording, "work", env=absent, status=1)
    assert "install the package llvm" in result.stderr

    shown = perfsym("script", "-i", recording, "-F", "ip,insn", env=absent).stdout
    first, *_ = disassemble(program, "--disassemble=work", arch="aarch64")
    assert bytes.fromhex(shown.split("insn:")[1]) == first.code
