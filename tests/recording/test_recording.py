"""Reading perf.data: each format, perf's order, and each kind of damage."""

import gzip
import os
import random
import re
import struct
import subprocess

import pytest
from support.everything import everything
from support.library import sanitizers
from support.perfdata import (
    BRANCH_ANY,
    BRANCH_COUNTERS,
    CONTEXT_KERNEL,
    CONTEXT_USER_DEFERRED,
    Field,
    Recording,
)
from support.tools import PERFSYM, need, newer_perf, perf_record, perfsym, run

DATA_SECTION = 40  # where a file's header has the offset and size of its records


def ips(path, *flags, **options):
    """The sampled addresses in the order of `script`, and the warnings about the file itself."""
    result = perfsym("script", "-i", path, "-F", "ip", *flags, **options)
    name = "standard input" if path == "-" else str(path)
    errors = os.fsdecode(result.stderr).splitlines()
    return [int(word, 16) for word in result.stdout.split()], [e for e in errors if name in e]


def dump(path):
    """The text of -D, without the offsets."""
    return re.sub(r"\b0x\w+ (\[0x\w+\]: )", r"\1", perfsym("script", "-D", "-i", path).stdout)


def counting(count, **options):
    """A recording whose samples are at the addresses 1, 2, 3, ..."""
    recording = Recording(**options)
    for ip in range(1, count + 1):
        recording.sample(ip)
    return recording


def data_section(data):
    return struct.unpack_from("<QQ", data, DATA_SECTION)


def patched(data, offset, layout, *values):
    data = bytearray(data)
    struct.pack_into("<" + layout, data, offset, *values)
    return bytes(data)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "perf.data"


EVERYTHING = """\
PERF_RECORD_COMM exec: demo:7/8
PERF_RECORD_FORK(9:9):(7:7)
PERF_RECORD_MMAP2 7/7: [0x1000(0x2000) @ 0x3000 08:01 5 6]: r-xp /bin/demo
PERF_RECORD_MMAP2 7/7: [0x4000(0x1000) @ 0 <abababababababababababababababababababab>]: r-xp /lib/demo.so
PERF_RECORD_MMAP 7/7: [0x5000(0x1000) @ 0]: r /data
PERF_RECORD_KSYMBOL addr ffff0000 len 64 type 1 flags 0x0 name bpf_prog
PERF_RECORD_TEXT_POKE ffff0010 old len 1: 90 new len 1: cc
PERF_RECORD_SWITCH_CPU_WIDE OUT preempt  next pid/tid:     3/4\x20\x20\x20\x20
PERF_RECORD_LOST lost 11
PERF_RECORD_LOST_SAMPLES lost 12
PERF_RECORD_SAMPLE(IP, 0x2): 7/8: 0x1234 period: 99 addr: 0xadd
... event: leader
... sample_read: nr:2
.....  0: id 100, value 10
.....  1: id 101, value 20
... FP chain: nr:3
.....  0: fffffffffffffe00
.....  1: 0000000000001234
.....  2: 0000000000001500
... raw: size 4
..... 01 02 03 04
... branch stack: nr:1
.....  0: 0000000000001100 -> 0000000000001200 300 cycles M---
... user regs: mask 0x140 ABI 64-bit
.....  6: 0000000000000066
.....  8: 0000000000000088
... ustack: size 16 of 16
... intr regs: mask 0x2 ABI 64-bit
.....  1: 0000000000000011
... stream_id: 100
... weight: 41
... data_src: 0x42
... transaction: 0x43
... phys_addr: 0x44
... cgroup: 45
... data page size: 46
... code page size: 47
... aux size: 48
PERF_RECORD_SAMPLE(IP, 0x2): 7/7: 0x1240 period: 1000 addr: 0
... event: member
... sample_read: nr:1
.....  0: id 101, value 30
... weight: 1
... instruction latency: 2
... pipeline cycles: 3
PERF_RECORD_EXIT(9:9):(7:7)
"""  # noqa: E501


@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("pipe", [False, True])
@pytest.mark.parametrize("compressed", [None, 1, 2])
def test_every_field_in_every_format(path, byte_order, pipe, compressed):
    if compressed:
        need("zstd")
    everything(byte_order=byte_order).write(path, pipe=pipe, compressed=compressed)
    text = dump(path)
    assert EVERYTHING in re.sub(r"(?m)^.*\[0x\w+\]: (?=PERF_RECORD)", "", text)
    assert re.search(r"(?m)^3 1000011000 \[0x\w+\]: PERF_RECORD_SAMPLE", text)
    assert perfsym("evlist", "-g", "-i", path).stdout == "{leader,member}\n"
    assert (
        "precise_ip: 2, sample_id_all: 1, exclude_guest: 1,"
        in perfsym("evlist", "-v", "-i", path).stdout
    )
    assert perfsym("buildid-list", "-i", path).stdout.split() == ["cd" * 16, "/bin/demo"]


@pytest.mark.parametrize("pipe", [False, True])
def test_standard_input_takes_either_format(pipe):
    assert ips("-", input=counting(3).to_bytes(pipe=pipe)) == ([1, 2, 3], [])


def test_a_fifo_is_read_and_one_without_a_writer_does_not_hang(path):
    counting(3).write(path, pipe=True)
    result = run("bash", "-c", '"$0" script -F ip -i <(cat "$1")', PERFSYM, path)
    assert result.stdout.split() == ["1", "2", "3"]
    os.mkfifo(path.with_name("fifo"))
    assert "is empty" in perfsym("script", "-i", path.with_name("fifo"), status=1).stderr


@pytest.mark.parametrize("compressed", [1, 2])
def test_records_straddle_compressed_records(path, compressed):
    need("zstd")
    recording, noise = Recording(), random.Random(1)
    for ip in range(1, 201):
        recording.sample(ip, raw=noise.randbytes(noise.randrange(9000)))
    assert ips(recording.write(path, compressed=compressed)) == (list(range(1, 201)), [])


@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("header_size", [72, 104])
def test_the_old_magic_and_the_smallest_attributes(path, byte_order, header_size):
    recording = counting(2, byte_order=byte_order)
    recording.attr_size = 64
    path.write_bytes(b"PERFFILE" + recording.words(header_size) + recording.to_bytes()[16:])
    assert ips(path) == ([1, 2], [])


def test_the_feature_bitmap_of_a_32_bit_big_endian_machine(path):
    data = counting(1, byte_order=">", arch="ppc").to_bytes()
    path.write_bytes(data[:72] + data[76:80] + data[72:76] + data[80:])
    assert "# arch : ppc\n" in perfsym("script", "--header-only", "-i", path).stdout


@pytest.mark.parametrize("pipe", [False, True])
def test_what_a_future_perf_adds_is_skipped(path, pipe):
    recording = Recording()
    recording.attr_size = 256
    recording.features[77] = b"a new feature"
    recording.event(sample_type=Field.IP | Field.TID | 1 << 40)
    recording.record(40, b"new kind")
    recording.raw(recording.frame(120, 0, b"new tool"))
    recording.raw(recording.frame(9, 2, recording.words(1, 1, 0xF00D)))
    assert ips(recording.write(path, pipe=pipe)) == ([1], [])
    assert re.search(r"UNKNOWN events: +2 ", perfsym("report", "--stats", "-i", path).stdout)


def test_simpleperf_gives_ids_in_a_record(path):
    recording = Recording()
    recording.event("first", ids=[])
    second = recording.event("second", ids=[])
    recording.raw(recording.frame(32774, 0, recording.words(2, 0, 50, 1, 51)))
    recording.sample(1, event=second, id=51)
    assert "... event: second" in dump(recording.write(path))


def test_an_old_pipe_names_its_events_after_its_first_maps(path):
    recording = Recording()
    recording.names_events = False
    recording.comm(1, "demo", time=0)
    recording.raw(recording.frame(78, 0, recording.words(2, 100) + b"my-name\0"))
    recording.sample(1)
    shown = perfsym("script", "-F", "comm,event", "-i", recording.write(path, pipe=True)).stdout
    assert shown.split() == ["demo", "my-name:"]


@pytest.mark.parametrize("verb", ["script", "report"])
def test_an_event_that_joins_a_pipe_late(path, verb):
    recording = counting(1)
    late = recording.event(config=2, exclude_guest=1)
    recording.raw(recording.frame(64, 0, recording.attr(late) + recording.words(*late.ids)))
    recording.sample(2, event=late)
    recording.events.remove(late)
    assert "page-faults" in perfsym(verb, "-i", recording.write(path, pipe=True)).stdout


def test_hardware_trace_data_is_skipped_with_a_note(path):
    recording = counting(1)
    for _ in range(2):
        recording.raw(recording.frame(71, 0, recording.words(4000, 0, 0, 0, 0)) + b"\xff" * 4000)
    recording.sample(2)
    for pipe in (False, True):
        found, notes = ips("-", input=recording.to_bytes(pipe=pipe))
        assert found == [1, 2]
        assert len(notes) == 1 and "hardware trace" in notes[0]


# Order


@pytest.mark.parametrize("rounds", [False, True])
def test_time_order_is_stable_and_is_perfs(path, rounds):
    recording, noise, expected = Recording(), random.Random(2), []
    for start in range(0, 2000, 100):
        for cpu in range(4):
            for time in sorted(noise.randrange(start + 1, start + 150) for _ in range(20)):
                expected.append((time, len(expected) + 1))
                recording.sample(len(expected), time=time, cpu=cpu)
        if rounds:
            recording.finish_round()
    found, _ = ips(recording.write(path))
    assert found == [ip for _, ip in sorted(expected)]
    theirs = run(need("perf"), "script", "-F", "ip", "-i", path).stdout
    assert found == [int(word, 16) for word in theirs.split()]


def test_a_record_that_misses_its_round_is_still_read(path):
    recording = Recording()
    for ip, time in enumerate([10, 20, 30, 5], 1):
        recording.sample(ip, time=time)
        recording.finish_round()
    assert ips(recording.write(path))[0] == [1, 2, 4, 3]


def test_samples_without_times_keep_the_order_of_the_file(path):
    recording = Recording()
    recording.event(sample_type=Field.IP | Field.TID, sample_id_all=0)
    for ip in (3, 1, 2):
        recording.sample(ip)
    assert ips(recording.write(path)) == ([3, 1, 2], [])


def test_maps_without_times_do_not_overtake_samples(path):
    recording = Recording()
    recording.event(sample_type=Field.IP | Field.TID | Field.TIME, sample_id_all=0)
    for name in "first", "second":
        recording.comm(1, name, exec=True)
        recording.mmap(1, 0x1000, 0x1000, f"/absent/{name}")
        recording.sample(0x1000)
    shown = perfsym("script", "-i", recording.write(path), "-F", "comm,ip,dso").stdout
    assert " ".join(shown.split()) == "first 1000 (/absent/first) second 1000 (/absent/second)"


def test_the_files_of_a_directory_are_merged(tmp_path):
    Recording().write(tmp_path / "data")
    for name, times in {
        "data.0": [1, 4],
        "data.1": [],
        "data.10": [2, 3, 5],
        "data.x": [9],
    }.items():
        part = Recording()
        for time in times:
            part.sample(time, time=time)
            part.finish_round()
        (tmp_path / name).write_bytes(part.data())
    assert ips(tmp_path) == ([1, 2, 3, 4, 5], [])


@pytest.mark.parametrize("flags", [["--threads"], ["--threads", "-z"], ["-z"]])
def test_what_perf_records_with_threads_and_compression(path, flags):
    busy = ["sh", "-c", "for n in 1 2; do seq 1000000 > /dev/null & done; wait"]
    perf_record(path, "-N", "-e", "cpu-clock", "-F", "10000", *flags, "--", *busy)
    arguments = ["script", "-i", path, "--ns", "-F", "tid,time,ip"]
    ours, theirs = (
        [line.split() for line in run(tool, *arguments).stdout.splitlines()]
        for tool in (PERFSYM, "perf")
    )
    # Two files may hold samples of one nanosecond, which have no order.
    assert sorted(ours) == sorted(theirs) != []
    assert [time for _, time, _ in ours] == [time for _, time, _ in theirs]


@pytest.mark.parametrize("flags", ["-g", "-z", "--threads -z", "--call-graph fp,defer"])
def test_what_a_newer_perf_records(path, flags):
    perf, busy = newer_perf(), ["sh", "-c", "seq 3000000 > /dev/null"]
    command = perf, "record", "-N", "-e", "cpu-clock", "-o", path, *flags.split(), "--", *busy
    if run(*command, status=None).returncode:
        pytest.skip(f"that perf cannot record with {flags} here")
    arguments = ["script", "-i", path, "--ns", "-G", "-F", "comm,tid,time,period,ip"]
    assert perfsym(*arguments).stdout.split() == run(perf, *arguments).stdout.split() != []


def test_memory_is_bounded_without_rounds(path):
    """Half a gigabyte through a pipe: more than the reader may hold."""
    recording = Recording()
    recording.sample(1, time=1, raw=bytes(60000))
    head, record = recording.to_bytes(pipe=True), recording.data()
    reader = subprocess.Popen(
        [PERFSYM, "script", "-q", "--jobs", "2", "-F", "time", "--ns", "-i", "-"],
        stdin=subprocess.PIPE,
        stdout=path.open("w"),
        env={**os.environ, "ASAN_OPTIONS": "quarantine_size_mb=1"},
    )
    with reader.stdin:
        reader.stdin.write(head)
        for index in range(2, 9000):
            reader.stdin.write(patched(record, 32, "Q", index ^ 1))
        # Not ru_maxrss, which counts this interpreter's memory from before the exec.
        with open(f"/proc/{reader.pid}/status") as status:
            peak = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
    assert reader.wait() == 0
    times = path.read_text().split()
    assert len(times) == 8999 and times == sorted(times)
    if sanitizers() != "thread":
        assert peak < 350 * 1024


def test_deferred_chains_are_joined(path):
    kernel = 0xFFFFFFFF81000000
    recording = Recording()

    def sample(ip, tid, cookie):
        chain = [CONTEXT_KERNEL, kernel + ip, CONTEXT_USER_DEFERRED, cookie]
        recording.sample(kernel + ip, tid=tid, chain=chain)

    sample(1, tid=1, cookie=70)
    sample(2, tid=2, cookie=71)  # its thread exits first
    sample(3, tid=1, cookie=70)
    sample(4, tid=3, cookie=72)  # its chain was lost
    sample(5, tid=4, cookie=73)  # the recording ends first
    recording.deferred_chain(70, [0xA0, 0xB0], tid=1)
    recording.exit(1, tid=2)
    recording.deferred_chain(74, [0xC0], tid=3)
    stacks = perfsym("script", "-F", "ip", "-i", recording.write(path)).stdout.strip().split("\n\n")
    assert [[int(word, 16) % kernel for word in stack.split()] for stack in stacks] == [
        [1, 0xA0, 0xB0],
        [3, 0xA0, 0xB0],
        [2],
        [4],
        [5],
    ]


# Damage


def one_warning(path, expected_ips, offset, fragment):
    found, warnings = ips(path)
    assert found == expected_ips
    assert len(warnings) == 1
    assert re.search(rf"offset {offset:#x}\b", warnings[0]) and fragment in warnings[0]


@pytest.mark.parametrize("killed", [False, True])
@pytest.mark.parametrize(("missing", "whole"), [(0, 5), (1, 4), (52, 4), (56, 4), (280, 0)])
def test_a_killed_or_cut_file_gives_every_whole_sample(path, killed, missing, whole):
    data = counting(5).to_bytes()
    start, size = data_section(data)
    data = data[: start + size - missing]
    path.write_bytes(patched(data, DATA_SECTION + 8, "Q", 0) if killed else data)
    one_warning(path, list(range(1, whole + 1)), len(data), "killed" if killed else "cut short")


def test_a_recording_without_records_is_not_damaged(path):
    assert ips(Recording().write(path)) == ([], [])


def test_a_cut_pipe(path):
    data = counting(3).to_bytes(pipe=True)
    path.write_bytes(data[:-1])
    one_warning(path, [1, 2], len(data) - 56, "cut short")


def test_text_after_a_pipe(path):
    data = counting(2).to_bytes(pipe=True)
    path.write_bytes(data + b"[ perf record: Woken up 1 times to write data ]\n")
    one_warning(path, [1, 2], len(data), "text")


@pytest.mark.parametrize(
    "header", [(9, 2, 0), (9, 2, 7), (9, 2, 60000), (0, 0, 56), (0xDEADBEEF, 0, 56)]
)
def test_a_damaged_record_ends_the_reading(path, header):
    data = counting(4).to_bytes()
    third = data_section(data)[0] + 2 * 56
    path.write_bytes(patched(data, third, "IHH", *header))
    one_warning(path, [1, 2], third, "only what comes before")


def test_damaged_compressed_data(path):
    recording = counting(2)
    recording.raw(recording.frame(81, 0, b"not zstd at all."))
    recording.write(path)
    one_warning(path, [1, 2], data_section(path.read_bytes())[0] + 2 * 56, "zstd")


def test_a_compression_bomb_is_cut_off(path):
    recording = counting(1)
    bomb = run(need("zstd"), "-c", input=recording.frame(120, 0, bytes(65000)) * 4000).stdout
    recording.raw(recording.frame(81, 0, bomb))
    found, warnings = ips(recording.write(path))
    assert found == [1]
    assert "expands beyond the limit" in warnings[0]


def test_a_sample_of_no_event_is_counted_and_left_out(path):
    recording = Recording()
    recording.event("first")
    recording.event("second")
    recording.sample(1, id=999)
    recording.sample(2)
    found, warnings = ips(recording.write(path))
    assert found == [2]
    assert "1 sample" in warnings[0]


def test_malformed_records_are_shown_as_such(path):
    recording = Recording()
    recording.event(sample_type=Field.IP | Field.CALLCHAIN, sample_id_all=0)
    recording.raw(recording.frame(9, 2, recording.words(1, 2**61)))
    recording.raw(recording.frame(3, 0, recording.words(1) + b"endless!"))
    recording.comm(1, "\x1b[2J")
    text = dump(recording.write(path))
    assert "PERF_RECORD_SAMPLE (malformed)" in text
    assert "PERF_RECORD_COMM (malformed)" in text
    assert "PERF_RECORD_COMM: \\x1b[2J:1/1" in text


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"", "it is empty"),
        (b"demo  7 [000] 12.345678:  1000 cpu-clock:  4005d0 main+0x10 (/demo)\n", "script text"),
        (b"# Samples: 4K of event 'cycles'\n# Overhead  Command\n", "perf report text"),
        (b"hello\n", "this is text"),
        (b"\x7fELF" + bytes(60), "ELF"),
        (gzip.compress(b"PERFILE2", mtime=0), "gzip"),
        (bytes(200), "does not begin with PERFILE2"),
        (b"PERFILE2", "cut short"),
        (counting(1).to_bytes()[:100], "cut short"),
        (counting(1).to_bytes()[:150], "cut short"),
        (counting(1).to_bytes(pipe=True)[:40], "no event"),
        (patched(counting(1).to_bytes(), 8, "Q", 20), "a header cannot have 20 bytes"),
        (patched(counting(1).to_bytes(), 16, "Q", 0), "no events"),
        (patched(counting(1).to_bytes(), 32, "Q", 2**62), "the limit is 65536"),
        (patched(counting(1).to_bytes(), DATA_SECTION, "Q", 2**63), "cannot begin at offset"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_recording_gets_one_line(path, contents, cause):
    path.write_bytes(contents)
    result = perfsym("script", "-i", path, status=1)
    assert result.stdout == ""
    assert result.stderr.count("\n") == 1
    assert str(path) in result.stderr and cause in result.stderr


def test_a_directory_or_device_that_is_no_recording(tmp_path):
    assert "no file named data" in perfsym("script", "-i", tmp_path, status=1).stderr
    assert "not a regular file" in perfsym("script", "-i", "/dev/null", status=1).stderr
    os.mkfifo(tmp_path / "data")
    assert "not a regular file" in perfsym("script", "-i", tmp_path, status=1).stderr


@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("form", ["file", "pipe", "killed", "with a newer field"])
def test_branch_counters_follow_if_any_member_of_the_group_asks(tmp_path, byte_order, form):
    recording = Recording(byte_order=byte_order)
    counting = BRANCH_ANY | BRANCH_COUNTERS
    leader = recording.event("branches", branch_type=counting)
    member = recording.event("branch-misses", branch_type=counting, leader=leader)
    alone = recording.event("cycles")
    for weight, event in enumerate((leader, member, alone), 1234):
        recording.sample(0x1000, event=event, branches=[(1, 2), (3, 4)], weight=weight)
    # The samples keep their counters, but only the member asks.
    samples, recording.records = recording.data(), []
    recording.raw(samples)
    leader.branch_type = BRANCH_ANY
    for event in recording.events if form == "with a newer field" else ():
        event.sample_type = int(event.sample_type) | 1 << 40  # so a sample's size proves nothing

    data = recording.to_bytes(pipe=form == "pipe")
    if form == "killed":
        data = data[: data.index(samples) + len(samples)]
    (tmp_path / "perf.data").write_bytes(data)
    shown = perfsym("script", "-F", "weight", cwd=tmp_path).stdout
    assert shown.split() == ["1234", "1235", "1236"]


def test_trace_data_inside_samples_gets_a_note(tmp_path):
    recording = Recording()
    for _ in range(2):
        recording.sample(0x1000, aux=bytes(64))
    result = perfsym("script", "-F", "ip", "-i", recording.write(tmp_path / "perf.data"))
    assert result.stdout.split() == ["1000", "1000"]
    assert result.stderr.count("skipping its hardware trace data") == 1


@pytest.mark.parametrize("has_payload", [True, False])
def test_waits_that_are_only_in_a_payload_are_not_given_to_another_thread(tmp_path, has_payload):
    recording = Recording()
    clock, waits = recording.event(), recording.event("offcpu-time", config=10)
    recording.sample(0x1000, event=clock)
    recording.sample(0x2000, event=waits, **({"raw": bytes(12)} if has_payload else {}))
    result = perfsym("script", "-F", "ip", "-i", recording.write(tmp_path / "perf.data"))
    assert result.stdout.split() == (["1000"] if has_payload else ["1000", "2000"])
    assert ("skipped 1 samples of offcpu-time" in result.stderr) == has_payload
