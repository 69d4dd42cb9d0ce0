"""Tracepoint payloads."""

import random
import re
import struct

import pytest
from support.perfdata import Recording
from support.tools import need, perfsym, run
from support.tracing import (
    FORMAT,
    PRINT,
    TEXT,
    TRACEFS_EVENTS,
    payload,
    tick_recording,
    tracing_data,
)

BY_FIELD = f"[FAILED TO PARSE] name=eth0 function={TEXT + 0x104:#x} count=0\n"
NO_FORMAT = "[the payload does not fit any recorded format]\n"


@pytest.fixture
def trace(tmp_path):
    def text_of(raw, print_format=PRINT, head=FORMAT, strings=""):
        recording = tick_recording(raw, head + print_format + "\n", strings=strings)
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


@pytest.mark.parametrize(
    "print_format",
    [
        '"%d", 10 / REC->count',
        '"%d", 10 % 0',
        '"%d", REC->count / 2 * 0',
        '"%d", REC->count / -1',
        '"%d", REC->name[0][0]',
        '"%d", sizeof(',
        '"%s", __print_flags(REC->missing, "|", { 1, "a" })',
        '"%s", __print_symbolic(REC->count, { -REC->count, "a" })',
        '"%s", __print_symbolic(REC->count, { 0, -1 })',
        '"%s", __print_hex(1 + 2, 4)',
        '"%s", __get_cpumask(name)',
        '"%s", __get_bitmask(count)',
        '"%999999999d", 1',
        '"%" "*.*s", 1, 2, "a"',
        '"%ls", "a"',
        '"%d %d", 1',
        r'"\\", "%n"',
    ],
)
def test_an_unsafe_format_prints_field_by_field(trace, print_format):
    assert trace(payload(b"eth0", count=0), print_format) == BY_FIELD


@pytest.mark.parametrize(
    "print_format, text",
    [
        ('"%s", __print_hex(__get_dynamic_array(name), REC->count)', "65 74 68\n"),
        # Releases of libtraceevent differ in how they print an array.
        ('"%s", __print_array(REC->name, REC->count, 1)', ("20 0 5\n", "{0x14,0x0,0x5}\n")),
        ('"%.*s", REC->count, __get_str(name)', "eth\n"),
        ('"%d", REC->count ? 7 : REC->function[REC->count]', "7\n"),
        ('"%d", REC->function[REC->count]', "0\n"),
    ],
)
def test_lengths_and_indexes_stay_near_the_payload(trace, print_format, text):
    assert trace(payload(b"eth0", count=3 - 2**24), print_format).startswith(text)


@pytest.mark.parametrize(
    "old, new",
    [
        ("offset:16", "offset:2147483647"),
        ("offset:4;\tsize:4", "offset:4;\tsize:2"),
        ("int count;", "int count[;"),
        ("int count;", "count;"),
        ("offset:0", "offset:2"),
    ],
)
def test_unsafe_fields_are_not_read(trace, old, new):
    assert trace(payload(b"eth0"), head=FORMAT.replace(old, new)) == NO_FORMAT


def test_the_length_of_a_relative_field_is_no_crash(trace):
    head, length = FORMAT.replace("__data_loc", "__rel_loc"), '"%d", __get_dynamic_array_len(name)'
    assert trace(payload(b"eth0", count=0, where=12), length, head) == BY_FIELD


@pytest.mark.parametrize("string", ["", "a", "ab\\n"])
def test_the_kernels_strings_may_be_short(trace, string):
    strings = f'0x1\n:\n0x2 : "\n{TEXT + 0x104:#x} : "{string}"\n'
    printed = trace(payload(b""), '"<%s>", REC->function', strings=strings)
    assert printed == "<{}>\n".format(string.removesuffix("\\n"))


# Mutation seldom keeps the syntax, so this reaches what the sanitizer lets through.
GRAMMAR = {
    "E": ["O", "O", "O B E", "O B O B O", "E ? E : O", "O / 3", "O % sizeof(long) + O"],
    "B": "+ - * << >> < > <= >= == != & | ^ && ||".split(),  # noqa: SIM905
    "O": [
        *("0", "1", "0xffffffffffffffff", "jiffies", "'a'", '"text"', "sizeof(u16)"),
        *("REC->count", "(REC)->function", "REC->name", "REC->count [ E ]", "( E ) [ E ]"),
        *("( E )", "( E )", "- O", "! O", "~ O", "(u8 *) O", "(unsigned long) O", "(a) O"),
        *("__get_str(name)", "__get_bitmask(name)", "__get_dynamic_array_len(name)", "A"),
        *("__print_hex( A , E )", "__print_array( A , E , E )", "__builtin_expect( E , 0)"),
        *('__print_flags( E , "|", { C , D }, { C , D })', "__print_symbolic( E , { C , D })"),
    ],
    "A": ["REC->count", "__get_dynamic_array(name)"],
    "C": ["D", "D", "D B D", "D B C"],
    "D": ["1", "0", "NAME", '"a"', "( C )", "- D", "~ D", "(int) D", "(void *) D", "sizeof(long)"],
}
CONVERSIONS = "%d %llx %c %s %s %s %.*s %*d %p %pS %pM %pI4 %pI6c %pISpc %pU %*ph".split()  # noqa: SIM905


def expand(word, choices, depth=0):
    if word not in GRAMMAR:
        return word
    rule = choices.choice(GRAMMAR[word][: 2 if depth > 5 else None])
    return " ".join(expand(each, choices, depth + 1) for each in rule.split())


def test_random_expressions_are_no_crash(tmp_path):
    recording, choices, formats = Recording(), random.Random(1), []
    for number in range(1, 1001):
        conversion = choices.choice(CONVERSIONS)
        arguments = "".join(f", {expand('E', choices)}" for _ in range(1 + ("*" in conversion)))
        formats.append(f'{FORMAT.replace("77", str(number))}"{conversion}"{arguments}\n')
        raw = payload(b"eth0", choices.choice([0, -1, 5]), choices.choice([20, 0xFFFF]))
        event = recording.event("demo:tick", type=2, config=number)
        recording.sample(1, raw=struct.pack("<H", number) + raw[2:], event=event)
    recording.features[1] = tracing_data(*formats)
    path = recording.write(tmp_path / "perf.data")
    lines = perfsym("script", "-i", path, "-F", "trace", "--root", tmp_path).stdout.splitlines()
    assert len(lines) == 1000 and sum("[FAILED TO" in line for line in lines) < 500


def plausible_payload(text, number, choices):
    """Small numbers, since some are lengths, and a word in every dynamic field."""
    fields = re.findall(r"field:(.*);\toffset:(\d+);\tsize:(\d+)", text)
    end = max(int(offset) + int(size) for _, offset, size in fields) + 8
    data = bytearray(end) + b"abcdefg".ljust(256, b"\0")
    for declaration, offset, size in fields:
        offset, size = int(offset), int(size)
        if declaration.startswith("__data_loc"):
            struct.pack_into("<HH", data, offset, end, 8)
        elif declaration.startswith("__rel_loc"):
            struct.pack_into("<HH", data, offset, end - offset - size, 8)
        else:
            data[offset] = choices.randrange(1, 7) + (64 if "char" in declaration else 0)
    return struct.pack("<H", number) + data[2:]


def test_every_format_of_this_kernel_reads_as_in_perf(tmp_path):
    try:
        formats = [path.read_text() for path in sorted(TRACEFS_EVENTS.glob("*/*/format"))]
    except PermissionError:
        formats = []
    if not formats:
        pytest.skip("needs to read tracefs")
    recording, choices = Recording(), random.Random(1)
    recording.features[1] = tracing_data(*formats)
    for text in formats:
        name, number = re.match(r"name: (\S+)\nID: (\d+)", text).groups()
        event = recording.event(f"demo:{name}", type=2, config=int(number))
        recording.sample(1, raw=plausible_payload(text, int(number), choices), event=event)
    flags = "script", "-i", recording.write(tmp_path / "perf.data"), "-F", "trace:event,trace"

    def lines(result):
        text = re.sub(r"\\x(..)", lambda escape: chr(int(escape[1], 16)), result.stdout)
        return [" ".join(line.split()) for line in text.split("demo:")[1:]]

    pairs = list(zip(lines(perfsym(*flags)), lines(run(need("perf"), *flags)), strict=True))
    assert len(pairs) == len(formats)
    assert [pair for pair in pairs if pair[0] != pair[1] and "[FAILED TO" not in pair[1]] == []


def test_real_tracepoints_read_as_in_perf(kernel_cases):
    case = kernel_cases / "tracepoints"
    ours = perfsym("script", "-i", case / "perf.data", "--root", case / "root").stdout
    theirs = (case / "perf-script.txt").read_text()

    def headings(text):
        return [line.split() for line in text.splitlines() if line and line[0] != "\t"]

    assert len(headings(theirs)) > 20 and headings(ours) == headings(theirs)
