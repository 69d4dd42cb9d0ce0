"""Generated code in files that serve as memory, and precompiled code in .NET's assemblies."""

import pytest
from support.binaries import UNKNOWN
from support.jit import CODE, DUMP, MAP, PID, Dump, entry
from support.perfdata import Recording
from support.tools import perfsym, write

CHILD = PID + 1
FILES = ["/memfd:code (deleted)", "/dev/shm/code", "/tmp/#12 (deleted)", "/app/System.dll"]


def runtime():
    recording = Recording()
    recording.event(use_clockid=1)
    recording.comm(PID, "vm", time=1)
    return recording


def frames(recording, root):
    """Each sample's symbol and dso, which must be the same from a pipe and from an archive."""

    def script(*flags, **more):
        text = perfsym("script", "-F", "ip,sym,dso", *flags, **more).stdout
        lines = (text.decode() if more else text).splitlines()
        return [tuple(line.split(None, 2)[1:]) for line in lines]

    data = recording.write(root / "perf.data")
    found = script("-i", data, "--root", root)
    assert script("-i", "-", "--root", root, input=recording.to_bytes(pipe=True)) == found
    perfsym("archive", "-i", data, "--root", root, "-o", root / "a.psym")
    assert script("-i", root / "a.psym") == found
    return [(symbol, dso[1:-1]) for symbol, dso in found]


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("path", FILES)
def test_logs_name_what_they_list_in_a_file(tmp_path, path, shared):
    write(tmp_path / MAP[1:], entry(16, "listed"))
    write(tmp_path / DUMP[1:], Dump().load(5, 32, "old").load(20, 32, "new").data)
    recording = runtime()
    recording.mmap(PID, 0x9000, 0x1000, DUMP, time=2)
    recording.mmap(PID, CODE, 0x1000, path, 0x5000, shared=shared, inode=9, time=3)
    for moment, offset in enumerate((16, 0, 31, 32, 48), 10):
        recording.sample(CODE + offset, pid=PID, time=moment)
    recording.sample(CODE + 32, pid=PID, time=21)
    recording.fork(CHILD, PID, time=22)
    recording.sample(CODE + 16, pid=CHILD, time=23)
    unlisted = UNKNOWN, MAP if shared and not path.endswith(".dll") else path
    listed = "listed", MAP
    assert frames(recording, tmp_path) == [
        *(listed, unlisted, listed, ("old", MAP), unlisted, ("new", MAP)),
        ("listed", f"/tmp/perf-{CHILD}.map"),
    ]


def test_a_file_takes_no_names_from_the_code_that_it_replaced(tmp_path):
    write(tmp_path / MAP[1:], entry(0, "gone"))
    recording = runtime()
    recording.mmap(PID, CODE, 0x1000, "//anon", CODE, time=2)
    recording.mmap(PID, CODE, 0x1000, FILES[0], inode=9, time=3)
    recording.sample(CODE, pid=PID, time=4)
    assert frames(recording, tmp_path) == [(UNKNOWN, FILES[0])]


@pytest.mark.parametrize("shared", [False, True])
def test_a_map_with_a_build_id_is_a_program(tmp_path, shared):
    write(tmp_path / MAP[1:], entry(0, "stale"))
    recording = runtime()
    recording.mmap(PID, CODE, 0x1000, FILES[0], build_id="ab" * 20, shared=shared, time=3)
    recording.sample(CODE, pid=PID, time=4)
    assert frames(recording, tmp_path) == [(UNKNOWN, FILES[0])]
