"""Where unwinding ends: at the root of a fiber or a thread, or for a reason that is true."""

import struct

import pytest
from support.binaries import map_program, symbols_of, why
from support.perfdata import Recording
from support.stepper import CHAIN, build, build_arm64, ends_of, on_x86, stacks_of, step
from support.tools import compile_program, perfsym, write

STACK, VG = 0x7000_0000, 46
ARCHES = [pytest.param("x86_64", marks=on_x86), pytest.param("i686", marks=on_x86), "aarch64"]


def names_of(path):
    return [[name for _, name, _ in stack] for stack in stacks_of(path)]


def build_for(arch, folder, *flags):
    if arch == "aarch64":
        return build_arm64(folder, *flags)
    return build(folder, *flags, *(["-m32"] if arch == "i686" else []))


@pytest.mark.parametrize("arch", ARCHES)
def test_other_stacks(tmp_path, arch):
    program, path = build_for(arch, tmp_path, "-static"), tmp_path / "perf.data"

    count = len((stepped := step(program, "other-fiber", arch)).samples)
    assert ends_of(stepped.write(path)) == {"complete": count}
    for names in names_of(path):
        assert names[-3:-1] == ["work", "on_fiber"] and "context" in names[-1]

    count = len((stepped := step(program, "other-thread", arch)).samples)
    assert ends_of(stepped.write(path)) == {"complete": count}

    count = len((stepped := step(program, "other-signal", arch)).samples)
    if arch == "aarch64":  # QEMU has no vdso, and the trampoline's code cannot be read
        assert ends_of(stepped.write(path)) == {"switched": count}
        trampoline = int(stacks_of(path)[0][2][0], 16)
        stepped.maps.append((trampoline - 64, trampoline + 64, 0, "[vdso]"))
    assert ends_of(stepped.write(path)) == {"signal_stack": count}
    assert "dwarf" not in (why(path)["stack_ends"]["signal_stack"].get("fix") or "")
    for names in names_of(path):
        interrupted = names[names.index("on_signal") + 2 :]
        assert len(interrupted) == 1 and (arch == "i686" or "kill" in interrupted[0])


@on_x86
@pytest.mark.parametrize("flags", [[], ["-static"]])
def test_musl_only_starts_the_program_and_its_threads(tmp_path, flags):
    program, path = build(tmp_path, *flags, compiler="musl-gcc"), tmp_path / "perf.data"
    for case, first, roots in (
        ("plain", "main", ["_start"]),
        ("other-thread", "on_thread", ["__clone", "[unknown]"]),
    ):
        stepped = step(program, case)
        assert ends_of(stepped.write(path)) == {"complete": len(stepped.samples)}
        for names in names_of(path):
            assert names[-3] == first and names[-1] in roots


def test_a_frame_of_sve_vectors_needs_their_length(tmp_path):
    program = build_arm64(tmp_path, "-static", "-march=armv8.2-a+sve")
    stepped, path = step(program, "vectors", "aarch64"), tmp_path / "perf.data"
    stepped.samples = stepped.samples[1:]
    stepped.write(path, more_registers={VG: 8})  # QEMU's vectors have 64 bytes
    assert names_of(path)[0][:7] == ["leaf", "scalable", *CHAIN]
    assert ends_of(path) == {"complete": 1}
    assert ends_of(stepped.write(path)) == {"no_vector_length": 1}
    assert names_of(path) == [["leaf", "scalable"]]


class Library:
    """Functions in assembly, and samples in them over stacks that are made by hand."""

    def __init__(self, folder, source, arch="x86_64"):
        macros = r"""
        .macro begin name; .type \name, %function; \name: .cfi_startproc; .endm
        .macro end name; .cfi_endproc; .size \name, . - \name; .endm
        """
        self.arch, self.path = arch, folder / "perf.data"
        self.file = compile_program(
            folder / "library.so", "-shared", "-nostdlib", "-znoexecstack",
            write(folder / "library.s", macros + source),
            compiler="gcc" if arch == "x86_64" else "aarch64-linux-gnu-gcc",
        )  # fmt: skip
        self.symbols = symbols_of(self.file)

    def sample(self, function, words, registers=None, capacity=0):
        """A word may be a label. Returns the names in the stack, and why it ended."""
        recording = Recording(self.arch)
        recording.register_abi = 2
        bias = map_program(recording, self.file)
        at = {name: bias + symbol.address for name, symbol in self.symbols.items()}
        sp, pc = (7, 8) if self.arch == "x86_64" else (31, 32)
        regs = dict.fromkeys(range(pc), 1) | (registers or {}) | {sp: STACK, pc: at[function]}
        stack = struct.pack(f"<{len(words)}Q", *(at.get(word, word) for word in words))
        recording.sample(at[function], chain=[], regs=regs, stack=stack)
        recording.events[0].stack_size = max(capacity, len(stack))
        recording.write(self.path)
        return names_of(self.path)[0], *ends_of(self.path)


@pytest.fixture(scope="module")
def x86(tmp_path_factory):
    source = """
    begin root; .cfi_undefined %rip; call framed; in_root: nop; end root
    begin frameless; .skip 8; end frameless
    begin framed; .cfi_def_cfa_offset 16; .skip 8; 1: jmp 1b; end framed
    begin after_jump; .skip 8; ret; end after_jump
    .skip 8
    begin after_padding; .skip 8; ret; end after_padding
    .skip 8; push %rbp; jmp *%rbx; finish: hlt
    begin calls_last; .cfi_def_cfa_offset 16; .skip 8; call root; end calls_last
    begin after_call; .skip 8; ret; end after_call
    begin by_rbp; .cfi_def_cfa %rbp, 16; nop; end by_rbp
    begin large; .cfi_def_cfa_offset 30000; nop; end large
    begin huge; .cfi_def_cfa_offset 100000; nop; end huge
    syscall; cloned: test %rax, %rax; jl 1f; je 1f; ret; 1: nop
    """
    return Library(tmp_path_factory.mktemp("x86"), source)


@on_x86
@pytest.mark.parametrize("label", ["after_jump", "after_padding", "finish"])
def test_a_planted_return_address_is_the_root(x86, label):
    whole = ["framed", label], "complete"
    assert x86.sample("framed", [0, label, "in_root"]) == whole
    perfsym("archive", "-i", x86.path, "-o", archive := x86.path.with_name(f"{label}.psym"))
    assert (names_of(archive)[0], *ends_of(archive)) == whole
    assert x86.sample("frameless", [label, 0, "after_jump"])[1] == "complete"


@on_x86
def test_a_call_that_ends_its_function_plants_nothing(x86):
    words = [0, "after_call", 0, "in_root"]
    assert x86.sample("framed", words) == (["framed", "calls_last", "root"], "complete")


@on_x86
@pytest.mark.parametrize("pushed", [0, "after_padding"])
def test_a_push_without_cfi_is_no_root(x86, pushed):
    assert x86.sample("frameless", [pushed, 1, "in_root"]) == (["frameless"], "bad_frame")


@on_x86
def test_clone_returns_only_in_the_parent(x86):
    assert x86.sample("cloned", ["in_root"], {0: 1234}) == (["cloned", "root"], "complete")
    assert x86.sample("cloned", ["in_root"] * 2, {0: 0}) == (["cloned"], "complete")


@on_x86
@pytest.mark.parametrize(
    "function, rbp, size, capacity, end",
    [
        ("large", 1, 8192, 8192, "copy_ran_out"),
        ("large", 1, 4096, 8192, "out_of_reach"),
        ("huge", 1, 8192, 8192, "out_of_reach"),
        ("huge", 1, 65000, 65000, "copy_ran_out"),
        ("by_rbp", STACK + 30000, 8192, 8192, "copy_ran_out"),
        ("by_rbp", STACK + (1 << 30), 8192, 8192, "switched"),
        ("by_rbp", STACK - 30000, 8192, 8192, "switched"),
        ("by_rbp", 8, 8192, 8192, "bad_frame"),
        ("by_rbp", 1 << 60, 8192, 8192, "bad_frame"),
    ],
)
def test_the_copy_ran_out_only_if_more_could_help(x86, function, rbp, size, capacity, end):
    assert x86.sample(function, [1] * (size // 8), {6: rbp}, capacity) == ([function], end)


def test_a_saved_vector_length_holds_for_the_callers(tmp_path):
    """With SME a function changes the length, and saves its caller's."""
    source = """
    begin streaming; .cfi_def_cfa_offset 16; .cfi_offset 46, -16; .cfi_offset 30, -8; nop
    end streaming
    begin scalable
    .cfi_escape 0x0f, 8, 0x8f, 0, 0x92, 46, 0, 0x38, 0x1e, 0x22  // CFA = sp + VG * 8
    .cfi_offset 30, -8; bl streaming; in_scalable: nop; end scalable
    begin root; .cfi_undefined 30; bl scalable; in_root: nop; end root
    """
    library = Library(tmp_path, source, "aarch64")
    words = [2, "in_scalable", 0, "in_root"]
    assert library.sample("streaming", words, {VG: 8}) == (
        ["streaming", "scalable", "root"],
        "complete",
    )
