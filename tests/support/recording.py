"""Recording with perfsym, and reading the samples back with it or with perf."""

import functools
import re
from dataclasses import dataclass

import pytest

from support.tools import PERFSYM, compile_program, perfsym, run

HEADING = re.compile(r"\s*(.+?) +(-?\d+)/(-?\d+) +(\d+\.\d+): +(\S+): ?(.*)")
FRAME = re.compile(r"\s*([0-9a-f]+) (.*?) \((.*)\)")
SCRIPT = "script", "-F", "comm,pid,tid,time,event,ip,sym,dso", "--ns", "--no-inline"


@dataclass
class Sample:
    comm: str
    pid: int
    tid: int
    time: str
    event: str
    frames: list  # (symbol, object), innermost first

    @property
    def symbols(self):
        return [symbol for symbol, _ in self.frames]


def parse_samples(text):
    samples = []
    for line in text.splitlines():
        if not line.startswith("\t") and (heading := HEADING.fullmatch(line)):
            comm, pid, tid, stamp, event, line = heading.groups()
            samples.append(Sample(comm, int(pid), int(tid), stamp, event, []))
        if frame := FRAME.fullmatch(line):
            samples[-1].frames.append(frame.groups()[1:])
    return samples


def samples_of(recording, *options, tool=PERFSYM, **more):
    return parse_samples(run(tool, *SCRIPT, "-i", recording, *options, **more).stdout)


def build_burn(output, *flags, compiler="gcc"):
    usual = "-O1", "-g", "-fno-omit-frame-pointer", "-pthread"
    return compile_program(output, *usual, *flags, "burn.c", compiler=compiler)


@functools.cache
def _refusal(options):
    result = perfsym("record", "-N", "-o", "/dev/null", *options, "true", status=None)
    is_refusal = re.search("cannot sample|tracepoints need", result.stderr)
    assert result.returncode == 0 or is_refusal, result.stderr
    return result.stderr if result.returncode else None


def need_sampling(*options):
    """Skips the test where the kernel refuses to record with these options."""
    if refusal := _refusal(options):
        pytest.skip(refusal.strip())
