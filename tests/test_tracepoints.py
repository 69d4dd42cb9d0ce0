"""Tracepoint payloads."""

import struct

import pytest
from support.perfdata import Recording
from support.tools import perfsym

TEXT = 0xFFFFFFFF9A000000
FORMAT = """name: tick
ID: 77
format:
\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;

\tfield:__data_loc char[] name;\toffset:4;\tsize:4;\tsigned:1;
\tfield:void * function;\toffset:8;\tsize:8;\tsigned:0;
\tfield:int count;\toffset:16;\tsize:4;\tsigned:1;

print fmt: """
PRINT = '"name=%s function=%pS count=%d", __get_str(name), REC->function, REC->count'


def tracing_data(text):
    def sized(data, layout="<Q"):
        return struct.pack(layout, len(data)) + data

    start = b"\x17\x08Dtracing0.6\0\0\x08" + struct.pack("<I", 4096)
    headers = b"header_page\0" + sized(b"") + b"header_event\0" + sized(b"")
    systems = struct.pack("<II", 0, 1) + b"demo\0" + struct.pack("<I", 1) + sized(text.encode())
    return start + headers + systems + sized(b"", "<I") * 2 + sized(b"")


def payload(name, count=-3, where=20):
    return struct.pack("<HxxHHQi", 77, where, len(name) + 1, TEXT + 0x104, count) + name + b"\0"


@pytest.fixture
def trace(tmp_path):
    def text_of(raw, print_format=PRINT):
        recording = Recording()
        recording.event("demo:tick", type=2, config=77)
        recording.features[1] = tracing_data(FORMAT + print_format + "\n")
        recording.kernel_map(TEXT, 0x1000)
        recording.sample(TEXT, raw=raw)
        # From another boot, so that only the recorded map can give the right name.
        kallsyms = tmp_path / "kallsyms"
        kallsyms.write_text(
            "ffffffff81000000 T _text\nffffffff81000100 T on_tick\nffffffff81001000 T _etext\n"
        )
        path = recording.write(tmp_path / "perf.data")
        flags = "--root", tmp_path, "--kallsyms", kallsyms, "-F", "trace"
        return perfsym("script", "-i", path, *flags).stdout

    return text_of


def test_pointers_are_named_from_the_recorded_kernel(trace):
    assert trace(payload(b"eth0")) == "name=eth0 function=on_tick+0x4 count=-3\n"


def test_a_payload_stays_text(trace):
    assert trace(payload(b"\x1b[2J\n")).startswith(r"name=\x1b[2J\x0a function=")


def test_a_payload_cannot_point_outside_itself(trace):
    assert trace(payload(b"eth0", where=0xFFF0)).startswith("name= function=")
    assert "does not fit" in trace(payload(b"")[:8])


def test_a_division_by_zero_is_no_crash(trace):
    assert "count=0" in trace(payload(b"", count=0), '"%d", 10 / REC->count')


def test_real_tracepoints_read_as_in_perf(kernel_cases):
    case = kernel_cases / "tracepoints"
    ours = perfsym("script", "-i", case / "perf.data", "--root", case / "root").stdout
    theirs = (case / "perf-script.txt").read_text()

    def headings(text):
        return [line.split() for line in text.splitlines() if line and line[0] != "\t"]

    assert len(headings(theirs)) > 20 and headings(ours) == headings(theirs)
