"""Unwinding through generated code: a jitdump's tables, and CPython's trampolines."""

import os
import shutil

import pytest
from support.jit import CODE, DUMP, MAP, PID, Dump
from support.perfdata import Recording
from support.recording import need_sampling
from support.stepper import ends_of, stacks_of
from support.tools import perfsym, run, write

STACK = 0x7FFC0000
OUTER, DECOY = CODE + 0x108, CODE + 0x208
OUTERMOST = b"\7\x10"  # DW_CFA_undefined for the return address


def frame_of(size):
    return bytes([0x0E, size])  # DW_CFA_def_cfa_offset


def runtime(arch="x86_64"):
    recording = Recording(arch)
    recording.event(use_clockid=1)
    recording.mmap(PID, CODE, 0x1000, "//anon", CODE, time=1)
    return recording


def with_dump():
    recording = runtime()
    recording.mmap(PID, 0x9000, 0x1000, DUMP, time=2)
    return recording, Dump().frames(3, OUTERMOST).load(3, 0x100, "outer", 9).load(3, 0x200, "decoy")


def take(recording, offset, *stack, frame_pointer=0, pid=PID, time=None):
    registers = {6: frame_pointer, 7: STACK, 8: CODE + offset}
    copied = {"regs": registers, "stack": recording.words(*stack)}
    recording.sample(CODE + offset, pid=pid, time=time, chain=[], **copied)


def names(recording, root):
    """The names in each stack, which an archive must give too."""
    data = recording.write(root / "perf.data")
    stacks = stacks_of(data, "--root", root)
    perfsym("archive", "-i", data, "--root", root, "-o", root / "a.psym")
    assert stacks_of(root / "a.psym") == stacks
    return [" ".join(name for _, name, _ in stack) for stack in stacks]


def test_the_rule_is_that_of_the_code_at_the_time(tmp_path):
    recording, dump = with_dump()
    dump.frames(10, frame_of(16)).load(10, 0, "small", 1, bytes(16))
    dump.frames(20, frame_of(24), size=13).load(20, 0, "large", 2, bytes(13))
    dump.load(30, 0, "bare", 3).move(40, 0x300, 0x400, 2)
    write(tmp_path / DUMP[1:], dump.data)
    take(recording, 4, DECOY, OUTER, DECOY, time=15)
    recording.fork(PID + 1, PID, time=16)
    take(recording, 4, DECOY, DECOY, OUTER, time=25)
    take(recording, 4, DECOY, OUTER, DECOY, pid=PID + 1, time=26)
    take(recording, 4, DECOY, DECOY, 0, OUTER, frame_pointer=STACK + 16, time=35)
    take(recording, 0x404, DECOY, DECOY, OUTER, time=45)
    expected = ["small outer", "large outer", "small outer", "bare outer", "large outer"]
    assert names(recording, tmp_path) == expected
    assert ends_of(tmp_path / "perf.data", "--root", tmp_path)["complete"] == 5


@pytest.mark.parametrize("table", [frame_of(8), b"\x3f"])
def test_the_frame_pointer_replaces_a_rule_that_is_wrong_or_damaged(tmp_path, table):
    recording, dump = with_dump()
    write(tmp_path / DUMP[1:], dump.frames(10, table).load(10, 0, "inner", 1).data)
    take(recording, 4, 0x1234, 0, OUTER, frame_pointer=STACK + 8, time=15)
    assert names(recording, tmp_path) == ["inner outer"]


# For each size of trampoline, where its instructions begin with and without a frame.
@pytest.mark.parametrize(
    ("size", "frameless", "framed"),
    [(11, [0, 10], [4, 6]), (15, [0, 4, 14], [8, 10]), (8, [0, 7], [1, 4, 6]), (12, [4, 11], [5])],
)
def test_python_trampolines_are_known_by_name_and_size(tmp_path, size, frameless, framed):
    entries = (0, size, "py::f"), (0x20, size, "other"), (0x40, 9, "py::g"), (0x100, 16, "outer")
    write(tmp_path / MAP[1:], "".join(f"{CODE + a:x} {n:x} {name}\n" for a, n, name in entries))
    recording = runtime()
    after_call = CODE + (6 if size in (8, 11) else 10)
    for offset in frameless:
        take(recording, offset, after_call, DECOY, OUTER)
    for offset in framed:
        take(recording, offset, DECOY, after_call, DECOY, OUTER)
    for offset in 0x20, 0x40:
        take(recording, offset, OUTER, OUTER)
    whole = ["py::f py::f outer"] * len(frameless + framed)
    assert names(recording, tmp_path) == [*whole, "other", "py::g"]


def test_a_python_trampoline_on_arm64(tmp_path):
    write(tmp_path / MAP[1:], f"{CODE:x} 14 py::f\n{CODE + 0x100:x} 10 outer\n")
    recording = runtime("aarch64")
    for offset, link, stack in (0, CODE + 12, (0, OUTER)), (4, DECOY, (0, CODE + 12, 0, OUTER)):
        registers = {29: 0, 30: link, 31: STACK, 32: CODE + offset}
        copied = {"regs": registers, "stack": recording.words(*stack)}
        recording.sample(CODE + offset, pid=PID, chain=[], **copied)
    assert names(recording, tmp_path) == ["py::f py::f outer"] * 2


PYTHON = """import os, time
def inner():
    while time.process_time() < 0.15:
        sum(range(1000))
def outer():
    inner()
outer()
print(os.getpid())
"""


@pytest.mark.parametrize(("option", "version"), [("perf", "3.12"), ("perf_jit", "3.13")])
def test_real_python(tmp_path, option, version):
    need_sampling()
    versions = [each for each in ("3.12", "3.13", "3.14") if each >= version]
    found = filter(None, (shutil.which(f"python{each}") for each in versions))
    working = (each for each in found if not run(each, "-X", option, "-V", status=None).returncode)
    if not (python := next(working, None)):
        pytest.skip(f"needs Python {version} or later")
    data = tmp_path / "perf.data"
    flags = "-N", "-e", "cpu-clock:u", "--call-graph", "dwarf,32768", "-o", data
    pid = int(perfsym("record", *flags, python, "-X", option, "-c", PYTHON).stdout)
    os.unlink(f"/tmp/perf-{pid}.map" if option == "perf" else f"/tmp/jit-{pid}.dump")
    stacks = [[name.split(":<")[0] for _, name, _ in stack] for stack in stacks_of(data)]
    inner = [stack for stack in stacks if "py::inner" in stack]
    assert len(inner) > 20
    for stack in inner:
        assert "py::outer" in stack and stack[-1] == "_start", stack
