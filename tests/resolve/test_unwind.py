"""DWARF unwinding: known call chains at every instruction, and agreement with perf."""

import os
import re
import struct

import pytest
from support.objdump import disassemble
from support.perfdata import Recording
from support.stepper import (
    ARM64_PC,
    CHAIN,
    SIGNAL_CHAIN,
    Run,
    assert_chains,
    build,
    build_arm64,
    ends_of,
    on_x86,
    parse_stacks,
    stacks_of,
    step,
)
from support.tools import (
    PROGRAMS,
    compile_program,
    need,
    perf_record,
    perfsym,
    run,
)

X86_FRAME_POINTER = 6
NO_EH_FRAME = ["-g", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]


@on_x86
@pytest.mark.parametrize(
    "compiler, flags",
    [
        ("gcc", ""),
        ("gcc", "-O0 -no-pie"),
        ("gcc", "-fcf-protection -Wl,-z,ibtplt"),
        ("gcc", "-fuse-ld=gold"),
        ("gcc", "-fuse-ld=mold"),
        ("gcc", "-static"),
        ("gcc", "-Wl,--no-eh-frame-hdr"),
        ("gcc", " ".join(NO_EH_FRAME)),
        ("clang", "-fuse-ld=lld"),
        ("clang", "-gz " + " ".join(NO_EH_FRAME)),
    ],
)
def test_every_instruction_of_a_library_call_unwinds(tmp_path, compiler, flags):
    stacks = assert_chains(build(tmp_path, *flags.split(), compiler=compiler), "library", CHAIN)
    objects = {os.path.basename(stack[0][2]) for stack in stacks}
    assert flags == "-static" or {"[vdso]", "ld-linux-x86-64.so.2", "libc.so.6"} <= objects


@on_x86
@pytest.mark.parametrize("flags", ["", "-fuse-ld=lld", "-static", " ".join(NO_EH_FRAME)])
def test_i386_library_calls(tmp_path, flags):
    stepped = step(build(tmp_path, "-m32", *flags.split()), "library", "i686")
    stacks = stacks_of(stepped.write(tmp_path / "perf.data"))
    # A 64-bit process cannot read the 32-bit vdso, whose prologues defeat the frame pointer.
    outside = [stack for stack in stacks if all(frame[2] != "[vdso]" for frame in stack)]
    assert len(outside) > 10
    for stack in outside:
        assert [name for _, name, _ in stack if name in CHAIN] == CHAIN, stack


@on_x86
@pytest.mark.parametrize("arch, flags", [("x86_64", []), ("i686", ["-m32"])])
def test_realigned_frames_need_expressions(tmp_path, arch, flags):
    program = build(tmp_path, "-mincoming-stack-boundary=4", "-mforce-drap", *flags)
    assert "DW_CFA_def_cfa_expression (DW_OP_breg" in run("readelf", "-wf", program).stdout
    stacks = assert_chains(program, "realigned", CHAIN, arch)
    assert ["leaf", "realigned", "work"] in [[frame[1] for frame in stack[:3]] for stack in stacks]


@on_x86
@pytest.mark.parametrize("case", ["signal", "signal-with-info"])
@pytest.mark.parametrize("arch, flags", [("x86_64", "-static"), ("i686", "-m32")])
def test_signal_frames(tmp_path, arch, flags, case):
    stacks = assert_chains(build(tmp_path, flags), case, SIGNAL_CHAIN, arch)
    if arch == "x86_64":
        assert [frame[1] for frame in stacks[0][:3]] == ["work", "on_signal", "__restore_rt"]


@on_x86
def test_a_signal_trampoline_without_cfi(tmp_path):
    """As musl has. The program's own CFI is in .debug_frame, and the C library's is removed."""
    program = build(tmp_path, "-static", *NO_EH_FRAME)
    stepped = step(program, "signal")
    run("objcopy", "--rename-section=.eh_frame=.hidden", program)
    stacks = stacks_of(stepped.write(tmp_path / "perf.data"))
    assert len(stacks) == len(stepped.samples) >= 2
    for stack in stacks:
        names = [name for _, name, _ in stack]
        assert "kill" in names[names.index("__restore_rt") + 1], stack


@on_x86
@pytest.mark.parametrize("arch, flags", [("x86_64", []), ("i686", ["-m32"])])
def test_frame_pointers_bridge_generated_code(tmp_path, arch, flags):
    stacks = assert_chains(build(tmp_path, *flags), "jit", CHAIN, arch)
    assert stacks[0][1][2] == "/tmp/perf-1.map"


@on_x86
def test_debug_frame_in_a_separate_debug_file(tmp_path):
    program = build(tmp_path, *NO_EH_FRAME)
    run("objcopy", "--only-keep-debug", "--compress-debug-sections=zstd", program, f"{program}.dbg")
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={program}.dbg", program)
    assert_chains(program, "plain", CHAIN)


@pytest.mark.parametrize("case", ["plain", "realigned", "jit", "signal"])
@pytest.mark.parametrize(
    "flags",
    [
        "",
        "-static -mbranch-protection=pac-ret+b-key",
        "-mbranch-protection=standard -g -fno-asynchronous-unwind-tables -fno-unwind-tables",
    ],
)
def test_arm64(tmp_path, flags, case):
    program = build_arm64(tmp_path, *flags.split())
    assert_chains(program, case, SIGNAL_CHAIN if case == "signal" else CHAIN, "aarch64")


def test_arm64_return_addresses_are_really_signed(tmp_path):
    program = build_arm64(tmp_path, "-static", "-mbranch-protection=pac-ret")
    stepped = step(program, "plain", "aarch64")
    words = [word for (word,) in struct.iter_unpack("<Q", stepped.samples[0][1])]
    start, end, _, _ = stepped.maps[0]
    assert any(word >> 48 and start <= word % 2**48 < end for word in words)


def test_arm64_signal_frame_in_a_vdso_that_cannot_be_read(tmp_path):
    stepped = step(build_arm64(tmp_path, "-static"), "signal", "aarch64")
    stacks = stacks_of(stepped.write(tmp_path / "perf.data"))
    trampoline = int(stacks[0][2][0], 16)
    stepped.maps.append((trampoline - 64, trampoline + 64, 0, "[vdso]"))
    stacks = stacks_of(stepped.write(tmp_path / "perf.data"))
    assert len(stacks) == len(stepped.samples)
    for stack in stacks:
        assert [name for _, name, _ in stack if name in SIGNAL_CHAIN] == SIGNAL_CHAIN
        # The frame pointer alone would skip the interrupted function.
        assert "kill" in stack[[frame[2] for frame in stack].index("[vdso]") + 1][1]


def test_arm64_plt_stub(tmp_path):
    program = build_arm64(tmp_path, "-no-pie")
    stepped = step(program, "plain", "aarch64")
    stubs = disassemble(program, "-j.plt", arch="aarch64")
    registers, stack = stepped.samples[1]  # in leaf(), which like a stub has no frame
    registers[ARM64_PC] = next(each.address for each in stubs if each.function == "raise@plt") + 4
    stepped.samples = [(registers, stack)]
    [stack] = stacks_of(stepped.write(tmp_path / "perf.data"))
    assert [name for _, name, _ in stack[:6]] == ["raise@plt", *CHAIN]


@on_x86
def test_each_stack_knows_why_it_ended(tmp_path):
    program = build(tmp_path, "-fomit-frame-pointer")
    stepped, path = step(program, "plain"), tmp_path / "perf.data"
    registers, stack = stepped.samples[0]
    registers[X86_FRAME_POINTER] = 1
    stepped.samples = [(registers, stack)]

    assert ends_of(stepped.write(path)) == {"complete": 1}
    assert len(stacks_of(path, "--max-stack", 2)[0]) == 2
    assert ends_of(stepped.write(path, stack_limit=64)) == {"copy_ran_out": 1}
    run("objcopy", "-R", ".eh_frame", "-R", ".eh_frame_hdr", program)
    assert ends_of(stepped.write(path)) == {"no_unwind_data": 1}
    program.unlink()
    assert ends_of(path) == {"no_file": 1}


@on_x86
def test_a_frame_pointer_loop_ends(tmp_path):
    stack_pointer, code = 0x7000_0000, 0x1000_0000
    registers = [0] * 6 + [stack_pointer, stack_pointer, code] + [0] * 24
    stack = struct.pack("<2Q", stack_pointer, code + 16)
    looping = Run("x86_64", [(code, code + 4096, 0, "")], [(registers, stack)])
    assert len(stacks_of(looping.write(tmp_path / "perf.data"))[0]) == 2


def test_a_caller_counts_only_while_its_code_is_mapped(tmp_path):
    stack_pointer, leaf, caller = 0x7000_0000, 0x1000_0000, 0x2000_2000
    registers = dict(enumerate([0] * 6 + [stack_pointer, stack_pointer, leaf] + [0] * 15))
    recording = Recording("x86_64")
    recording.register_abi = 2
    for start, size, prot in [
        (leaf, 0x1000, "r-x"),
        (caller, 0x1000, "r-x"),
        (caller - 0x1000, 0x1000, "rw-"),
        (caller - 0x2000, 0x3000, "rw-"),
    ]:
        recording.mmap(1, start, size, "//anon", prot=prot)
        recording.sample(leaf, chain=[], regs=registers, stack=struct.pack("<2Q", 0, caller + 16))
    stacks = stacks_of(recording.write(tmp_path / "perf.data"))
    assert [len(stack) for stack in stacks] == [1, 2, 2, 1]


@on_x86
def test_absurd_cfi_costs_nothing(tmp_path):
    """Rules for registers that do not exist are ignored; endless nesting gives no rule."""
    source, code, stack_pointer = tmp_path / "absurd.s", 0x1000_0000, 0x7000_0000
    bodies = {"wide": ".cfi_offset 100000000, -16", "deep": ".rept 99; .cfi_remember_state; .endr"}
    function = "{}: .cfi_startproc; {}; ret; .cfi_endproc\n"
    source.write_text("".join(function.format(*item) for item in bodies.items()))
    library = compile_program(
        tmp_path / "absurd.so", "-shared", "-nostdlib", "-znoexecstack", source
    )
    starts = re.findall(r"(\w+) t \w+", run("nm", "-n", library).stdout)
    samples = [
        ([0] * 7 + [stack_pointer, code + int(start, 16)] + [0] * 24, bytes(8)) for start in starts
    ]
    absurd = Run("x86_64", [(code, code + 0x2000, 0, str(library))], samples)
    assert ends_of(absurd.write(tmp_path / "perf.data")) == {"complete": 1, "no_unwind_data": 1}


@on_x86
@pytest.mark.parametrize("without_section_headers", [False, True])
def test_stripped_functions_have_one_row_each(tmp_path, without_section_headers):
    program = build(tmp_path, "-s")
    if without_section_headers:
        image = bytearray(program.read_bytes())
        image[40:48], image[60:64] = bytes(8), bytes(4)
        program.write_bytes(image)
    stepped = step(program, "realigned")
    path = stepped.write(tmp_path / "perf.data")
    report = perfsym("report", "-i", path, "--stdio", "--no-children", "-g", "none", "-s", "sym")
    assert len(stepped.samples) > 10
    assert len(re.findall(r"% +\[\.\] 0x", report.stdout)) == 3  # work, realigned and leaf
    assert ends_of(path) == {"complete": len(stepped.samples)}


def is_subsequence(short, long):
    remaining = iter(long)
    return all(item in remaining for item in short)


@pytest.mark.parametrize(
    "compiler, arguments",
    [
        ("gcc", "-O2 inlined_main.c inlined_churn.c"),
        ("g++", "-O2 inlined.cc"),
        ("rustc", "-O inlined.rs"),
    ],
)
def test_stacks_hold_every_frame_that_perf_finds(tmp_path, compiler, arguments):
    program = compile_program(tmp_path / "busy", *arguments.split(), compiler=compiler)
    path = perf_record(
        tmp_path / "perf.data", "-N", "-e", "cpu-clock:u", "-F", 2000, "--call-graph", "dwarf",
        "--", program, 30000, cwd=PROGRAMS,
    )  # fmt: skip
    flags = "script", "-i", path, "--no-inline", "-F", "time,ip,sym,dso"
    theirs = run(need("perf"), *flags).stdout.split("\n\n")
    ours = perfsym(*flags).stdout.split("\n\n")
    assert len(ours) == len(theirs) > 100

    def places(block):
        """perf 6.1 shows file offsets, which share their low bits with addresses."""
        frames = (frame for stack in parse_stacks(block) for frame in stack)
        return [(address[-3:], name) for address, _, name in frames if name != "[unknown]"]

    held = sum(is_subsequence(places(a), places(b)) for a, b in zip(theirs, ours, strict=True))
    assert held >= 0.99 * len(ours)
    assert sum(" main (" in block for block in ours) >= 0.9 * len(ours)
