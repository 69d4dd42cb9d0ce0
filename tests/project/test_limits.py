"""Each limit of docs/limits.md, and files made to be slow, under caps on memory and CPU time."""

import json
import re
import struct
import tarfile

import pytest
from support import binaries, stress, tracing
from support.library import sanitizers
from support.perfdata import (
    CONTEXT_USER,
    CONTEXT_USER_DEFERRED,
    GUEST_KERNEL,
    USUAL_FIELDS,
    Field,
    Recording,
)
from support.tools import PERFSYM, ROOT, compile_program, need, run, write

KIB, MIB, GIB = 2**10, 2**20, 2**30
KERNEL_TEXT, MODULES = 0xFFFFFFFF81000000, 0xFFFFFFFFC0000000


def limit(name):
    """From the source, where it is a product of numbers and units."""
    (value,) = re.findall(rf"LIMIT_{name} \(?([\w *]+)", (ROOT / "src/base/limits.h").read_text())
    count, _, unit = value.partition("*")
    return int(count) * {"": 1, "KIB": KIB, "MIB": MIB, "GIB": GIB}[unit.strip()]


def capped(*arguments, memory=256 * MIB, **options):
    """Runs perfsym within `memory` and ten seconds of CPU. A sanitizer needs more of both."""
    caps = ["--cpu=100"] if sanitizers() else ["--cpu=10", f"--data={memory}"]
    return run(need("prlimit"), *caps, PERFSYM, *arguments, "--jobs", 2, **options)


@pytest.fixture
def on(tmp_path):
    """Runs a verb on a recording or on bytes, with the test's folder as the root."""

    def run_on(recording, *arguments, **options):
        data = recording if isinstance(recording, bytes) else recording.to_bytes()
        path = write(tmp_path / "perf.data", data)
        return capped(*arguments, "-i", path, "--root", tmp_path, **options)

    return run_on


def one_sample(address=1, **fields):
    recording = Recording()
    recording.sample(address, **fields)
    return recording


def zstd(data, zeros=0):
    """Compresses `data`, and adds blocks of four bytes that each expand to 128 KiB of zeros."""
    block = (128 * KIB << 3 | 2).to_bytes(4, "little")
    frame = b"\x28\xb5\x2f\xfd\x00\x58" + block * (zeros // (128 * KIB)) + b"\1\0\0"
    return run(need("zstd"), "-c", input=data).stdout + frame if data else frame


def sampled_library(folder, body, *offsets, size=".-f", after="", **fields):
    """Assembles the function f as /a.so, and samples it."""
    source = write(folder / "a.s", f".type f, %function\nf:\n{body}\n.size f, {size}\n{after}\n")
    library = compile_program(folder / "a.so", source, "-shared", "-nostdlib")
    recording = Recording()
    start = binaries.map_program(recording, library, path="/a.so", with_id=False, inode=0)
    start += binaries.symbols_of(library)["f"].address
    for offset in offsets:
        registers = {"regs": {7: 0x7000, 8: start + offset}} if fields else {}
        recording.sample(start + offset, **fields, **registers)
    return recording


def test_the_manual_gives_every_limit():
    names = re.findall(r"#define (LIMIT_\w+)", (ROOT / "src/base/limits.h").read_text())
    manual = (ROOT / "docs/limits.md").read_text()
    assert [name for name in names if f"`{name}`" not in manual] == []


# Recordings


def test_recordings_in_one_command(tmp_path):
    one_sample().write(tmp_path / "a")
    listed = write(tmp_path / "list", "a\n" * (limit("INPUTS") + 1))
    result = capped("report", "--from-list", listed, cwd=tmp_path, status=1)
    assert f"limit of {limit('INPUTS')} recordings" in result.stderr


def test_size_of_a_list_of_recordings():
    result = capped("report", "--from-list", "/dev/zero", status=1)
    assert "/dev/zero" in result.stderr and "limit" in result.stderr


def test_events(on):
    recording = one_sample()
    attribute = recording.frame(64, 0, recording.attr(recording.events[0]))
    piped = recording.to_bytes(pipe=True)[:16] + attribute * (limit("EVENTS") + 1)
    assert "the limit of 65536 events" in on(piped, "script", status=1).stderr

    claiming = bytearray(recording.to_bytes() + bytes(144 * (limit("EVENTS") + 1)))
    struct.pack_into("<Q", claiming, 32, 144 * (limit("EVENTS") + 1))
    assert "claims 65537 events" in on(bytes(claiming), "script", status=1).stderr


def test_cpus(on):
    recording = one_sample()
    recording.features[7] = recording.pack("II", 2**32 - 1, 2**32 - 1)
    recording.features[13] = bytes(8 + 8 * 2 * limit("CPUS"))
    assert on(recording, "script", "-I").stdout.count("Core ID") == limit("CPUS")


def test_data_files(tmp_path):
    one_sample().write(tmp_path / "data")
    for number in range(limit("DATA_FILES") + 1):
        (tmp_path / f"data.{number}").touch()
    assert "limit of 8192 data files" in capped("script", "-i", tmp_path, status=1).stderr


def test_guests(on):
    recording = Recording()
    for pid in range(1, limit("GUESTS") + 2):
        recording.module_map(MODULES, 1, "[m]", mode=GUEST_KERNEL, pid=pid)
    assert "the limit of 8192 guests" in on(recording, "script", status=1).stderr


def test_modules(on):
    recording = Recording()
    for size in range(1, limit("MODULES") + 2):
        recording.module_map(MODULES, size, "/m.ko")
    assert "the limit of 16384 modules" in on(recording, "script", status=1).stderr


def test_stack_depth(on):
    recording = one_sample(chain=[CONTEXT_USER, *[1] * 8000, CONTEXT_USER_DEFERRED, 7])
    recording.deferred_chain(7, [2] * 8000)
    assert len(on(recording, "script", "-F", "ip").stdout.split()) == limit("STACK_DEPTH")


def test_a_compressed_recording(on):
    recording = one_sample()
    bomb = zstd(recording.frame(120, 0, bytes(65000)) * 200) * 30
    recording.raw(recording.frame(81, 0, bomb))
    result = on(recording, "script", "-F", "ip")
    assert result.stdout.split() == ["1"] and "expands beyond the limit" in result.stderr


def test_a_file_through_a_pipe():
    data = bytearray(one_sample().to_bytes())
    struct.pack_into("<Q", data, 48, limit("PIPED_FILE") + 1)
    refusal = capped("script", "-i", "-", input=bytes(data), status=1).stderr
    assert b"too large to come through a pipe" in refusal


def archive_claiming(name, size):
    def header(name, size):
        member = tarfile.TarInfo(name)
        member.size = size
        return member.tobuf(tarfile.USTAR_FORMAT)

    start = header("manifest", 18) + b"perfsym-archive 1\n".ljust(512, b"\0")
    return zstd(start + header(name, size), zeros=size)


def test_archives(on):
    too_large = archive_claiming("objects", limit("ARCHIVED_OBJECTS") + 1)
    assert "objects is larger than the limit" in on(too_large, "script", status=1).stderr
    too_dense = archive_claiming("padding", GIB)
    assert "more than 4096 times its size" in on(too_dense, "script", status=1).stderr


def test_jobs(tmp_path):
    path = one_sample().write(tmp_path / "perf.data")
    result = run(PERFSYM, "script", "-F", "ip", "-i", path, "--jobs", 10**6)
    assert result.stdout.split() == ["1"]


# Tracepoint formats


def test_tracepoints(on):
    formats = ["name: a"] * (limit("TRACEPOINTS") + 1)
    recording = tracing.tick_recording(tracing.payload(b""), *formats)
    assert "more than 16384 tracepoint formats" in on(recording, "script", status=1).stderr


def with_fields(count):
    fields = "field:u8 a; offset:2; size:1;\n" * (count - 4)
    return tracing.FORMAT.replace("\n\nprint", f"\n{fields}\nprint") + '"%d", 1'


@pytest.mark.parametrize(
    "name, text_of, refusal",
    [
        ("FORMAT", lambda n: f'{tracing.FORMAT}"1"'.ljust(n), "does not fit"),
        ("FIELDS", with_fields, "does not fit"),
        ("NESTING", lambda n: f'{tracing.FORMAT}"%d", {"(" * (n - 1)}1{")" * (n - 1)}', "FAILED"),
        ("OPERATORS", lambda n: f'{tracing.FORMAT}"%d", 1{" | 1" * n}', "FAILED"),
    ],
)
def test_a_tracepoint_format(on, name, text_of, refusal):
    def printed(count):
        recording = tracing.tick_recording(tracing.payload(b""), text_of(count))
        return on(recording, "script", "-F", "trace").stdout

    assert printed(limit(f"TRACEPOINT_{name}")) == "1\n"
    assert refusal in printed(limit(f"TRACEPOINT_{name}") + 1)


# Text


def test_a_text_file(on, tmp_path):
    with write(tmp_path / "proc/kallsyms", "").open("w") as sparse:
        sparse.truncate(limit("TEXT_FILE") + 1)
    recording = one_sample(KERNEL_TEXT)
    recording.kernel_map(KERNEL_TEXT, 1)
    assert "larger than the limit of 1073741824 bytes" in on(recording, "why").stdout


def as_jit_name(on, root, name):
    write(root / "tmp/perf-1.map", f"1 1 {name}\n")
    recording = Recording()
    recording.mmap(1, 0, 0x1000, "//anon")
    recording.sample(1)
    return on(recording, "script", "-F", "ip,sym").stdout.split()[1]


def test_names(on, tmp_path):
    name = "a" * (limit("NAME_LENGTH") + 1)
    kallsyms = write(tmp_path / "kallsyms", f"{KERNEL_TEXT:x} T _text\n{KERNEL_TEXT:x} T {name}\n")
    assert "line 2" in capped("resolve", "--kallsyms", kallsyms, "1", status=1).stderr
    assert "over 65536 bytes long" in on(one_sample(), "resolve", input=name, status=1).stderr

    assert as_jit_name(on, tmp_path, name) == name[:-1]


@pytest.mark.parametrize(
    "name",
    [
        "_Z1fI" + "P" * 60000 + "iEvv",
        "_Z1fI" + "F" * (limit("CXX_NAME_LENGTH") - 5),
        "_RI" + "I" * 60000 + "C1a",
        "_D1a" + "P" * 60000 + "i",
    ],
    ids="CcRD",
)
def test_a_name_nested_too_deeply_stays_mangled(on, tmp_path, name):
    assert as_jit_name(on, tmp_path, name) == name


# Programs


def test_a_compressed_program(on, tmp_path):
    recording = sampled_library(tmp_path, "nop", 0)
    write(tmp_path / "a.so", zstd(b"", zeros=limit("DECOMPRESSED_SIZE")))
    assert "a.so" in (said := on(recording, "why").stdout) and "expands beyond the limit" in said


def test_a_compressed_section(on, tmp_path):
    recording = sampled_library(tmp_path, "nop", 0, after=nested_inlines(1))
    claim = write(tmp_path / "claim", b"ZLIB" + struct.pack(">Q", GIB) + bytes(MIB))
    flags = "--remove-section=.debug_info", f"--add-section=.zdebug_info={claim}"
    run(need("objcopy"), *flags, tmp_path / "a.so")
    assert on(recording, "script", "-F", "ip,sym,srcline").stdout.split()[1] == "f"


def nested_inlines(depth):
    """DWARF in which f is `depth` inlined calls deep."""
    name_and_range = "3, 8, 0x11, 1, 0x12, 0x0b, 0, 0"
    return f"""
    .section .debug_abbrev
    .byte 1, 0x11, 1, {name_and_range}
    .byte 2, 0x2e, 1, {name_and_range}
    .byte 3, 0x1d, 1, {name_and_range}, 0
    .macro entry kind, name
    .byte \\kind; .asciz "\\name"; .quad f; .byte 1
    .endm
    .section .debug_info
    .long 2f - 1f
    1: .short 4; .long 0; .byte 8
    entry 1, a.c
    entry 2, f
    .rept {depth}
    entry 3, inner
    .endr
    .fill {depth + 2}
    2:
    """


@pytest.mark.parametrize("depth", [limit("INLINE_DEPTH") + 10, 100 * limit("DWARF_NESTING")])
def test_inlined_calls_and_dwarf_nesting(on, tmp_path, depth):
    sampled_library(tmp_path, "nop", after=nested_inlines(depth))
    address = binaries.symbols_of(tmp_path / "a.so")["f"].address
    answer = capped("resolve", "-e", tmp_path / "a.so", hex(address)).stdout
    assert answer.count("inner") == limit("INLINE_DEPTH")


def test_call_frame_instructions(on, tmp_path):
    def ends(count):
        body = f".cfi_startproc\n.cfi_undefined 16\n.rept {count}\n.cfi_escape 0x2e, 0\n.endr\n"
        recording = sampled_library(tmp_path, f"{body}nop\n.cfi_endproc", 0, stack=bytes(16))
        return json.loads(on(recording, "why", "--json").stdout)["stack_ends"]

    most = limit("FRAME_PROGRAM") // 2
    assert ends(most - 8)["complete"]["samples"] == 1
    assert "complete" not in ends(most)


def test_a_function_to_annotate(on, tmp_path):
    count = limit("FUNCTION_SIZE") + 1
    recording = sampled_library(tmp_path, f".fill {count}, 1, 0x90", 0)
    assert "larger than 64 MiB" in on(recording, "annotate", "--stdio", "f", status=1).stderr


def test_instructions_to_annotate(on, tmp_path):
    recording = sampled_library(tmp_path, f".fill {limit('INSTRUCTIONS') + 1}, 1, 0x90", 0)
    refusal = on(recording, "annotate", "--stdio", "f", status=1).stderr
    assert "more than 2097152 instructions" in refusal


# Files that once took quadratic time or memory


def test_many_samples_share_one_deferred_chain(on):
    recording = Recording()
    for _ in range(1000):
        recording.sample(1, chain=[CONTEXT_USER_DEFERRED, 7])
    recording.deferred_chain(7, [2] * 8000)
    printed = on(recording, "script", "-F", "ip", memory=96 * MIB).stdout
    assert printed.count("2") == 1000 * 8000


def test_many_bpf_programs(on):
    recording = Recording()
    for number in range(50000):
        recording.ksymbol(MODULES + number, 1, f"bpf_prog_{number}")
        recording.sample(MODULES + number)
    assert "bpf_prog_49999" in on(recording, "flamegraph", "-o", "-").stdout


def test_many_builds_of_one_path(on):
    recording = Recording()
    for number in range(1, 80001):
        recording.mmap(1, 0, 0x1000, "/a", build_id=f"{number:040x}")
    recording.sample(1)
    assert f"{80000:040x}" in on(recording, "why").stdout


@pytest.mark.unsanitized
def test_many_bpf_programs_with_code(on):
    printed = on(stress.programs(30000), "script", "-F", "ip,srcline", memory=400 * MIB).stdout
    assert re.findall(r"a.bpf.c:(\d+)", printed) == [str(line) for line in range(1, 30001)]


@pytest.mark.unsanitized
def test_many_module_loads(on):
    count = limit("MODULES") - 1
    printed = on(stress.modules(count), "script", "-F", "ip,dso").stdout
    assert re.findall(r"m(\d+)", printed) == [str(number) for number in range(count)]


@pytest.mark.unsanitized
def test_many_generations_of_one_inode(on, tmp_path):
    on(stress.generations(50000), "archive", "-o", tmp_path / "a.psym", memory=GIB)
    printed = capped("script", "-F", "ip,dso", "-i", tmp_path / "a.psym", memory=GIB).stdout
    assert printed.count("/a.so") == 50000


# Outputs that are far larger than what they are made from


@pytest.mark.unsanitized
def test_a_call_graph_streams(tmp_path):
    path = stress.deep(tmp_path, 60).write(tmp_path / "perf.data")
    caps = need("prlimit"), f"--data={96 * MIB}"
    report = PERFSYM, "report", "--stdio", "-g", "fractal,0", "-i", path, "--jobs", 2
    counted = run("bash", "-o", "pipefail", "-c", '"$@" | wc -c', "bash", *caps, *report)
    assert int(counted.stdout) > 300 * MIB


def test_a_picture_of_deep_stacks_loses_its_top_rows(tmp_path):
    path = stress.deep(tmp_path, 30).write(tmp_path / "perf.data")
    flags = "flamegraph", "--format", "svg", "-o", "-", "-i", path
    picture = capped(*flags).stdout
    assert 49000 < picture.count("<title>func_") <= 50000 and "too deep" in picture
    assert 60 < capped(*flags, "--max-boxes", 100).stdout.count("<title>func_") <= 100


# Damage


@pytest.mark.parametrize("pipe", [False, True])
def test_a_cut_anywhere_keeps_the_samples_before_it(on, pipe):
    recording = Recording()
    for address in range(1, 4):
        recording.sample(address)
    whole, size = recording.to_bytes(pipe=pipe), len(recording.data()) // 3
    start = whole.index(recording.data())
    for end in [*range(0, start, 53), *range(start + 1, start + 3 * size, 11)]:
        result = on(whole[:end], "script", "-F", "ip", status=None)
        count = max(end - start, 0) // size
        assert result.returncode in (0, 1) and result.stdout.split() == ["1", "2", "3"][:count]
        if end > start and (end - start) % size:
            (offset,) = re.findall(r"offset (0x\w+)", result.stderr)
            assert int(offset, 16) in (end, start + count * size)


def test_a_sample_of_a_member_whose_leader_should_take_them_all(on):
    """It is printed with its leader's fields, and has no stack."""
    recording = Recording()
    leader = recording.event("leader", USUAL_FIELDS | Field.CALLCHAIN | Field.READ)
    recording.sample(1, event=recording.event("member", leader=leader))
    assert on(recording, "script", "-F", "event,ip").stdout.split() == ["member:"]
