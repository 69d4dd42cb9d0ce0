"""`decode` on the crashes of programs: segfault lines, and real backtraces."""

import re

import pytest
from support import objdump
from support.binaries import loads_of
from support.logs import codes_in, decode, frames_in, joined
from support.tools import PROGRAMS, compile_program, perfsym, run, write

START = 0x7F3A4C000000
SOURCE = (PROGRAMS / "crashes.c").read_text().splitlines()
LOAD, CALL, REPORT = (
    next(number for number, line in enumerate(SOURCE, 1) if f"LINE {marker} " in line)
    for marker in ("load", "call", "report")
)


def build(path, *flags, **options):
    path.parent.mkdir(exist_ok=True)
    return compile_program(path, "crashes.c", "-g", *flags, **options)


def own_lines(entries):
    """Frames in libc are unknown without its debug package."""
    levels = (level for frame in frames_in(entries) for level in frame["lines"])
    return [level["line"] for level in levels if level["file"].endswith("crashes.c")]


def segfault(program, with_offset=False, with_code=True):
    (segment,) = (load for load in loads_of(program) if "E" in load.flags)
    lead = segment.address % 4096
    size = -(-(lead + segment.memory_size) // 4096) * 4096
    rows = objdump.disassemble(program, "--disassemble=fault")
    at = next(row.address for row in rows if "0x8(%rax)" in row.text) - segment.address
    offset = f"{segment.offset + at:x}," if with_offset else ""
    window = program.read_bytes()[segment.offset + at - 42 :][:64]
    code = " ".join(f"<{byte:02x}>" if i == 42 else f"{byte:02x}" for i, byte in enumerate(window))
    where = f"ip {START + lead + at:016x} sp 00007ffc0000 error 4"
    first = f"a[7]: segfault at 8 {where} in {program.name}[{offset}{START:x}+{size:x}] likely on"
    return joined([first, f"Code: {code}"][: 1 + with_code])


@pytest.mark.parametrize("with_offset", [False, True])
@pytest.mark.parametrize(
    "flags", [["-shared", "-fPIC"], ["-no-pie"], ["-fuse-ld=lld"], ["-Wl,-z,noseparate-code"]]
)
def test_a_segfault_line(tmp_path, flags, with_offset):
    program = build(tmp_path / "libx.so", *flags)
    entries = decode(segfault(program, with_offset), "-e", tmp_path)
    assert own_lines(entries) == [LOAD] and frames_in(entries)[0]["symbol"] == "fault"
    (code,) = codes_in(entries)
    assert (code["matches"], code["access"]) == (True, "reads struct item.weight through RAX")


def test_the_other_lines_about_a_fault(tmp_path):
    line = segfault(build(tmp_path / "a"), with_code=False)
    ip, place = re.search(r"ip (\w+) .*( in \S+)", line).groups()
    traps = f"traps: a[7] general protection fault ip:{int(ip, 16):x} sp:7ffc0000 error:0{place}"
    arm64 = [f"a[7]: unhandled exception: DABT (lower EL), ESR 0x92000006{place}", f"pc : {ip}"]
    assert own_lines(decode(joined([traps, *arm64]), cwd=tmp_path)) == [LOAD, LOAD]


def test_another_build_of_a_program_is_not_used(tmp_path):
    log = segfault(build(tmp_path / "ran/a"))
    entries = decode(log, "-e", build(tmp_path / "rebuilt/a", "-O1"), status=3)
    assert not own_lines(entries) and codes_in(entries)[0]["matches"] is False
    larger = log.replace("+1000]", "+2000]")
    (frame,) = frames_in(decode(larger, "-e", tmp_path / "ran", status=3))
    assert "another build" in frame["problem"]
    assert "pass it or its folder with -e" in perfsym("decode", input=log, status=3).stdout


def test_an_installed_file_needs_the_code_to_speak_for_it(tmp_path):
    program = build(tmp_path / "libx.so", "-shared", "-fPIC")
    write(tmp_path / "root/usr/lib/libx.so", program)
    assert own_lines(decode(segfault(program), "--root", tmp_path / "root")) == [LOAD]
    bare = segfault(program, with_code=False)
    assert not own_lines(decode(bare, "--root", tmp_path / "root", status=3))


@pytest.mark.parametrize("flags", [[], ["-rdynamic"], ["-no-pie"], ["-static"]])
def test_a_backtrace_of_glibc(tmp_path, flags):
    program = build(tmp_path / "with space/a", *flags)
    log = run(program).stdout
    named = ["-e", program] if flags == ["-static"] else []  # its frames name no file
    assert own_lines(decode(log, *named, status=None)) == [REPORT, LOAD, CALL]
    if not flags:
        without_addresses = re.sub(r"\[0x\w+\]", "", log)
        assert own_lines(decode(without_addresses, status=None)) == [REPORT, LOAD, CALL]


def test_a_backtrace_is_not_read_by_a_rebuilt_program(tmp_path):
    log = run(build(tmp_path / "a")).stdout
    build(tmp_path / "a", "-O2", "-DREBUILT")
    assert not own_lines(decode(log, status=3))


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_report_of_a_sanitizer(tmp_path, compiler):
    program = build(tmp_path / "a", "-fsanitize=address", "-Wl,--build-id", compiler=compiler)
    report = run(program, "alone", env={"ASAN_OPTIONS": "symbolize=0"}, status=None).stderr
    assert own_lines(decode(report, status=None))[:2] == [LOAD, CALL]
    moved = write(tmp_path / "elsewhere/a", program).parent
    program.unlink()
    assert own_lines(decode(report, "-e", moved, status=None))[:2] == [LOAD, CALL]
