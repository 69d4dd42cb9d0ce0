"""Running `stat` and reading its output, and making the recordings of `stat record`."""

import contextlib
import csv
import functools
import os
import re
import subprocess

import pytest

from support.perfdata import Recording, c_string, padded
from support.tools import PERFSYM, perfsym, run, started

GETPPID = "syscalls:sys_enter_getppid"


@functools.cache
def _refusal(options):
    result = perfsym("stat", *options, "true", status=None)
    is_refusal = re.search("cannot count|tracepoint|cgroup", result.stderr)
    assert result.returncode == 0 or is_refusal, result.stderr
    return result.stderr if result.returncode else None


def need_counting(*options):
    """Skips the test where the kernel refuses to count with these options."""
    if refusal := _refusal(options):
        pytest.skip(refusal.strip())


def rows_in(text):
    lines = [line for line in text.splitlines() if line and not line.startswith(("#", "perfsym:"))]
    return list(csv.reader(lines))


def stat_rows(*arguments, tool=PERFSYM, **options):
    return rows_in(run(tool, "stat", "-x,", *arguments, **options).stderr)


def counts_in(rows):
    """From each event's name to its count as printed, for rows without a place."""
    return {row[2]: row[0] for row in rows}


def stat_counts(*arguments, **options):
    return counts_in(stat_rows(*arguments, **options))


class Server:
    """counted.c, as it waits for orders."""

    def __init__(self, process):
        self.process, self.pid = process, process.pid
        assert process.stdout.readline()
        (self.worker,) = set(map(int, os.listdir(f"/proc/{self.pid}/task"))) - {self.pid}

    def do(self, *orders):
        for order in orders:
            print(order, file=self.process.stdin, flush=True)
            assert self.process.stdout.readline()


@contextlib.contextmanager
def serving(*command):
    with started(*command, stdin=subprocess.PIPE) as process:
        yield Server(process)


class Attached:
    """A `stat` that takes orders on its standard input, and is counting."""

    def __init__(self, process):
        self.process = process
        self.order("ping")

    def order(self, line):
        print(line, file=self.process.stdin, flush=True)
        assert self.process.stdout.read(5) == "ack\n\0", self.process.stderr.read()

    def rows(self):
        """Waits for it to end."""
        text = self.process.stderr.read()
        assert self.process.wait() == 0, text
        return rows_in(text)

    def stop(self):
        self.order("stop")
        return self.rows()


@contextlib.contextmanager
def attached(*arguments):
    command = PERFSYM, "stat", "-x,", "--control", "fd:0,1", *arguments
    with started(*command, stdin=subprocess.PIPE) as process:
        yield Attached(process)


class CountsRecording(Recording):
    """Add the events, then call begin(), then count() and end_round() in turn."""

    def tool_record(self, kind, body):
        self.raw(self.frame(kind, 0, padded(body)))

    def measure(self, event, unit, scale):
        self.tool_record(78, self.words(0, event.ids[0]) + c_string(unit))
        self.tool_record(78, self.words(1, event.ids[0]) + self.pack("d", scale))

    def topology(self, *cpus):
        """Takes a (socket, die, core) for each CPU."""
        ids = b"".join(self.pack("ii", core, socket) for socket, _, core in cpus)
        dies = b"".join(self.pack("i", die) for _, die, _ in cpus)
        siblings = self.pack("I", 1) + self.string("0")
        self.features[7] = self.pack("II", len(cpus), len(cpus))
        self.features[13] = siblings + siblings + ids + siblings + dies

    def begin(self, cpus=(-1,), threads=((-1, ""),), interval=0):
        """`cpus` may be the bytes of a map."""
        self.features[19] = b""
        self.features[11] = self.pack("I", 1) + self.string("made up")
        entries = (self.words(tid) + name.encode().ljust(16, b"\0") for tid, name in threads)
        self.tool_record(73, self.words(len(threads)) + b"".join(entries))
        if not isinstance(cpus, bytes):
            cpus = self.pack(f"HH{len(cpus)}H", 0, len(cpus), *(cpu % 65536 for cpu in cpus))
        self.tool_record(74, cpus)
        self.tool_record(75, self.words(3, 0, 1, 1, interval, 2, 1))

    def count(self, event, value, enabled=1000, running=None, *, cpu=-1, thread=0):
        place = self.words(event.ids[0]) + self.pack("iI", cpu, thread)
        running = enabled if running is None else running
        self.tool_record(76, place + self.words(value, enabled, running))

    def end_round(self, time=10**9):
        self.tool_record(77, self.words(1, time))
