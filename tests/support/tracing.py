"""Recordings of tracepoints, with any format and any payload."""

import struct
from pathlib import Path

from support.perfdata import Recording

TRACEFS_EVENTS = Path("/sys/kernel/tracing/events")
TEXT = 0xFFFFFFFF9A000000
PAGE_HEADER = """\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;
\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;
\tfield: char data;\toffset:16;\tsize:4080;\tsigned:1;
"""
FORMAT = """name: tick
ID: 77
format:
\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;

\tfield:__data_loc char[] name;\toffset:4;\tsize:4;\tsigned:1;
\tfield:void * function;\toffset:8;\tsize:8;\tsigned:0;
\tfield:int count;\toffset:16;\tsize:4;\tsigned:1;

print fmt: """
PRINT = '"name=%s function=%pS count=%d", __get_str(name), REC->function, REC->count'


def tracing_data(*formats, strings=""):
    def sized(text, layout="<Q"):
        return struct.pack(layout, len(text.encode())) + text.encode()

    start = b"\x17\x08Dtracing0.6\0\0\x08" + struct.pack("<I", 4096)
    headers = b"header_page\0" + sized(PAGE_HEADER) + b"header_event\0" + sized("\n")
    system = b"demo\0" + struct.pack("<I", len(formats)) + b"".join(map(sized, formats))
    rest = sized("", "<I") + sized(strings, "<I") + sized("")
    return start + headers + struct.pack("<II", 0, 1) + system + rest


def payload(name, count=-3, where=20):
    return struct.pack("<HxxHHQi", 77, where, len(name) + 1, TEXT + 0x104, count) + name + b"\0"


def tick_recording(raw, *formats, strings=""):
    """One sample of the event that FORMAT describes."""
    recording = Recording()
    recording.event("demo:tick", type=2, config=77)
    recording.features[1] = tracing_data(*formats, strings=strings)
    recording.kernel_map(TEXT, 0x1000)
    recording.sample(TEXT, raw=raw)
    return recording
