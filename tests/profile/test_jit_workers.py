"""The JIT functions of forked workers are added up by name."""

import json
import re

import pytest
from support.binaries import names_in
from support.jit import CODE, DUMP, GREW, PID, Dump, entry, keep
from support.perfdata import Recording
from support.tools import perfsym, write

WORKERS = range(PID + 1, PID + 33)
STRANGER = 500
FORK_EXEC = 1 << 13


def runtime(*, has_jit=True):
    recording = Recording()
    recording.event(use_clockid=1)
    recording.comm(PID, "vm", time=1)
    if has_jit:
        recording.mmap(PID, CODE, 0x1000, "//anon", CODE, time=3)
    return recording


def workers(path, *, parent_has_jit=True):
    """Each worker runs `shared` and `own`, which it compiles at an address of its own."""
    recording = runtime(has_jit=parent_has_jit)
    keep(recording, GREW, entry(0, "shared"), by=4)
    for pid in WORKERS:
        recording.fork(pid, PID)
        recording.mmap(pid, CODE, 0x1000, "//anon", CODE)
        entries = entry(16 * (pid - PID), "own") + (b"" if parent_has_jit else entry(0, "shared"))
        keep(recording, GREW, entries, pid=pid, moment=recording.now, by=recording.now)
        for offset in 1, 16 * (pid - PID):
            recording.sample(CODE + offset, pid=pid, chain=[CODE + offset, CODE + 5])
    return recording, recording.write(path)


def rows(*flags):
    text = perfsym("report", "--stdio", "--no-children", "-g", "none", *flags).stdout
    return sorted(" ".join(line.split()) for line in text.splitlines() if "[.]" in line)


@pytest.mark.parametrize("parent_has_jit", [True, False])
def test_one_row_for_all_workers(tmp_path, parent_has_jit):
    _, data = workers(tmp_path / "perf.data", parent_has_jit=parent_has_jit)
    dso = f"[JIT] tid {PID if parent_has_jit else WORKERS[0]}"
    expected = [f"50.00% vm {dso} [.] {name}" for name in ("own", "shared")]
    perfsym("archive", "-i", data, "-o", tmp_path / "a.psym")
    assert rows("-i", data) == rows("-i", tmp_path / "a.psym") == expected
    assert rows("-i", data, "-i", tmp_path / "a.psym") == expected
    assert len(rows("-i", data, "--sort", "pid,sym")) == 2 * len(WORKERS)
    assert perfsym("diff", data, data).stdout.count("[.]") == 2


def test_one_box_for_all_workers(tmp_path):
    _, data = workers(tmp_path / "perf.data")
    perfsym("flamegraph", "-i", data, "-o", tmp_path / "graph.svg")
    titles = re.findall(r"<title>(own|shared)\b", (tmp_path / "graph.svg").read_text())
    assert sorted(titles) == ["own", "shared", "shared"]
    perfsym("export", "-i", data, "--format", "speedscope", "-o", tmp_path / "s.json")
    frames = json.loads((tmp_path / "s.json").read_text())["shared"]["frames"]
    assert [frame["name"] for frame in frames].count("own") == 1


def test_a_program_that_a_worker_executes_is_apart(tmp_path):
    recording, _ = workers(tmp_path / "perf.data")
    recording.fork(STRANGER, PID)
    recording.comm(STRANGER, "vm", exec=True)
    recording.mmap(STRANGER, CODE, 0x1000, "//anon", CODE)
    keep(recording, GREW, entry(0, "own"), pid=STRANGER, moment=recording.now, by=recording.now)
    recording.sample(CODE, pid=STRANGER, chain=[CODE])
    found = [row.split(" vm ")[1] for row in rows("-i", recording.write(tmp_path / "perf.data"))]
    assert len(found) == 3 and f"[JIT] tid {STRANGER} [.] own" in found


def test_a_listing_adds_up_only_workers_with_the_same_code(tmp_path):
    write(tmp_path / DUMP[1:], Dump().load(5, 0, "f").data)
    own = Dump().load(30, 32, "f", code=b"\xc3" * 16)
    write(tmp_path / f"tmp/jit-{PID + 3}.dump", own.data)
    recording = runtime()
    recording.mmap(PID, 0x9000, 0x1000, DUMP, time=4)
    for pid in WORKERS[:3]:
        recording.fork(pid, PID, time=20)
    recording.mmap(PID + 3, 0xA000, 0x1000, f"/tmp/jit-{PID + 3}.dump", time=21)
    for pid, offset in (PID, 0), (PID + 1, 0), (PID + 2, 0), (PID + 3, 32):
        recording.sample(CODE + offset, pid=pid)
    flags = "-i", recording.write(tmp_path / "perf.data"), "--root", tmp_path
    listed = perfsym("annotate", "--stdio", *flags).stdout
    assert re.findall(r"100\.00.*(nop|ret)", listed) == ["nop", "ret"]


def test_shared_memory_has_what_the_parent_compiles_later(tmp_path):
    recording = runtime(has_jit=False)
    recording.mmap(PID, CODE, 0x1000, "/dev/zero (deleted)", shared=True, time=3)
    keep(recording, GREW, entry(0, "old"), by=10)
    recording.fork(PID + 1, PID, time=20)
    keep(recording, GREW, entry(0, "new") + entry(16, "added"), since=25, by=26)
    for offset in 0, 16:
        recording.sample(CODE + offset, pid=PID + 1)
    assert names_in(recording.write(tmp_path / "perf.data")) == ["old | new", "added"]


def test_perf_attached_to_a_worker_that_has_its_parents_dump(tmp_path):
    write(tmp_path / DUMP[1:], Dump().load(10, 0, "first").load(30, 0, "second", 1).data)
    recording = Recording()
    recording.event(use_clockid=1)
    recording.fork(PID + 1, PID, misc=FORK_EXEC, time=0)
    recording.mmap(PID + 1, 0x9000, 0x1000, DUMP, time=0)
    recording.mmap(PID + 1, CODE, 0x1000, "//anon", CODE, time=0)
    recording.sample(CODE, pid=PID + 1, time=40)
    data = recording.write(tmp_path / "perf.data")
    assert names_in(data, "--root", tmp_path) == ["first | second"]
