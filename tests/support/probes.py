"""What the tests of probes share: programs whose hits are known by construction."""

import collections
import functools
import re
from pathlib import Path

import pytest

from support.tools import PROGRAMS, compile_program, perfsym, run


def build_probed(output, *flags, compiler="gcc"):
    return compile_program(output, "-O2", "-g", "-pthread", *flags, "probed.c", compiler=compiler)


def line_of(comment):
    """FILE:LINE of the line of probed.c that has this comment."""
    lines = (PROGRAMS / "probed.c").read_text().splitlines()
    (number,) = (n for n, line in enumerate(lines, 1) if f"/* {comment} */" in line)
    return f"probed.c:{number}"


@functools.cache
def _refusal():
    if not Path("/sys/bus/event_source/devices/uprobe").exists():
        return "needs the uprobe PMU"
    result = perfsym("stat", "-e", "uprobe:libc:getppid", "true", status=None)
    assert result.returncode == 0 or "takes root" in result.stderr, result.stderr
    return result.stderr.strip() if result.returncode else None


def need_uprobes():
    if refusal := _refusal():
        pytest.skip(refusal)


def hits_in(recording, tool):
    """How many samples each event has."""
    script = run(tool, "script", "-i", recording, "-F", "event").stdout
    return collections.Counter(re.findall(r"^ *(\S.*): *$", script, re.MULTILINE))


def latency_rows(table):
    """{the last key: (count, the longest call in ns)} of --field-separator |."""
    rows = (line.split("|") for line in table.splitlines() if re.match(r"\s*\d", line))
    return {row[-1].split("] ")[-1].strip(): (int(row[1]), int(row[6])) for row in rows}
