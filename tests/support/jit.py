"""Recordings of generated code, and the jitdumps that name it."""

import struct

from support.perfdata import Recording, padded
from support.tools import PROGRAMS, need, run

PID = 77
CODE = 0x10000
MAP = f"/tmp/perf-{PID}.map"
DUMP = f"/tmp/jit-{PID}.dump"


def record(root, samples, *, with_dump=False, monotonic=True, pid=PID):
    """`samples` holds offsets into the code, or (offset, time)."""
    recording = Recording()
    recording.event(use_clockid=int(monotonic))
    recording.comm(pid, "vm", time=1)
    if with_dump:
        recording.mmap(pid, 0x9000, 0x1000, DUMP, time=2)
    recording.mmap(pid, CODE, 0x10000, "//anon", CODE, prot="rwx", time=3)
    for sample in samples:
        offset, moment = sample if isinstance(sample, tuple) else (sample, None)
        recording.sample(CODE + offset, pid=pid, time=moment)
        # JIT compilers change protections all the time, and each change is a new map.
        recording.mmap(pid, CODE, 0x10000, "//anon", CODE, time=moment)
    return recording.write(root / "perf.data")


def hot_java(folder):
    """Compiles Hot.java, and returns a command that runs it and leaves a perf map."""
    quickly = "-J-Xshare:auto", "-J-XX:TieredStopAtLevel=1"
    run(need("javac"), *quickly, "-d", folder, PROGRAMS / "Hot.java")
    options = "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit"
    return need("java"), *options, "-cp", folder, "Hot"


FOLLOWED, GREW, LOST, ENDED, DIVERGED = range(5)


def keep(recording, news, data=b"", *, pid=PID, moment=3, since=0, by=0, is_dump=False):
    """Adds one of the records in which `perfsym record` keeps a log."""
    fields = news, not is_dump, pid, 2**32 - 1, moment, since, by, 0, len(data)
    body = b"perfsymJ" + recording.pack("IIiI4QI12x", *fields) + padded(data)
    recording.raw(recording.frame(65, 0, body))


def entry(offset, name):
    return f"{CODE + offset:x} 10 {name}\n".encode()


class Dump:
    def __init__(self, order="<", flags=0, padding=0):
        self.order = order
        self.data = self.pack("6I2Q", 0x4A695444, 1, 40, 62, padding, PID, 0, flags)

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def add(self, kind, moment, body):
        self.data += self.pack("IIQ", kind, 16 + len(body), moment) + body
        return self

    def load(self, moment, offset, name, index=0, code=b"\x90" * 16):
        fields = self.pack("II4Q", PID, PID, CODE + offset, CODE + offset, len(code), index)
        return self.add(0, moment, fields + name.encode() + b"\0" + code)

    def move(self, moment, old, new, index):
        fields = self.pack("II5Q", PID, PID, CODE + new, CODE + old, CODE + new, 16, index)
        return self.add(1, moment, fields)

    def frames(self, moment, instructions, size=16):
        """An x86-64 unwind table for the next load, laid out as V8 and CPython do."""
        common = self.pack("I", 0) + b"\1zR\0\1\x78\x10\1\x1b" + b"\x0c\7\x08\x90\1"
        table = self.pack("I", len(common)) + common
        start = -(len(padded(bytes(size))) + len(table) + 8)
        own = self.pack("IiIB", len(table) + 4, start, size, 0) + instructions
        table += self.pack("I", len(own)) + own
        header = b"\1\x1b\3\x3b" + bytes(16)
        sizes = self.pack("3Q", len(table + header), len(header), 0)
        return self.add(4, moment, sizes + table + header)

    def lines(self, moment, offset, *entries):
        body = self.pack("QQ", CODE + offset, len(entries))
        for at, line, file in entries:
            body += self.pack("QII", CODE + offset + at, line, 0) + file + b"\0"
        return self.add(2, moment, body)


def kept_logs():
    """A recording with every kind of record that keeps a log, for a process and its child."""
    recording = Recording()
    recording.event(use_clockid=1)
    recording.mmap(PID, 0x9000, 0x1000, DUMP, time=2)
    recording.mmap(PID, CODE, 0x1000, "//anon", CODE, time=3)
    keep(recording, FOLLOWED)
    keep(recording, GREW, Dump().load(10, 32, "loaded").data, is_dump=True)
    keep(recording, GREW, entry(0, "first") + entry(16, "other"), since=10, by=20)
    keep(recording, GREW, entry(0, "second"), since=30, by=40)
    keep(recording, LOST, since=50)
    keep(recording, DIVERGED, recording.words(CODE, CODE + 8), pid=PID + 1, moment=35, by=36)
    keep(recording, ENDED)
    recording.fork(PID + 1, PID, time=35)
    for moment in range(5, 60):
        recording.sample(CODE + moment % 3 * 16, pid=PID + moment % 2, time=moment)
    return recording
