"""The fields, labels and filters of libperfsym's samples."""

import re
import struct
from collections import Counter, namedtuple

import pytest
from support.binaries import map_program, symbols_of
from support.library import link, sanitizers
from support.perfdata import CONTEXT_USER, Recording
from support.tools import PROGRAMS, ROOT, compile_program, perfsym, run, shared
from support.traced import ADDRESSES, MS, Traced, at, everything_traced, table
from support.tracing import TEXT, tracing_data

INTEGER, STRING, ARRAY = range(3)
LIMIT, UNSUPPORTED, USAGE = 4, 6, 7
PLACEHOLDERS = "", "N/A", "unknown", "[unknown]", "(unknown)", "??:0", "-001"
CGROUP_RECORD = 19
L1_HIT = 0x142 | 4 << 19 | 2 << 24 | 10 << 26 | 2 << 40  # snooped, locked, in the TLB, and blocked

Sample = namedtuple("Sample", "event time period address stack keys labels fields")
Field = namedtuple("Field", "event name is_common is_of_end kind value bytes")


def text(word):
    return None if word == "<null>" else word


def parse_field(event, name, is_common, is_of_end, kind, integer, string, elements, data):
    *elements, past_the_end = map(int, elements.split())
    values = [int(integer), text(string), elements]
    assert past_the_end == 0
    assert (values[STRING] is not None) == (int(kind) == STRING)
    assert elements == [values[INTEGER]] if int(kind) == INTEGER else not values[INTEGER]
    marks = is_common == "1", is_of_end == "1"
    return Field(event, name, *marks, int(kind), values[int(kind)], bytes.fromhex(data))


class Asker:
    """Runs programs/api_questions.c."""

    def __init__(self, folder):
        self.program = link(folder / "api_questions", PROGRAMS / "api_questions.c", "-std=c99")

    def run(self, path, *names, status=0, **options):
        words = [f"{name}={value}" for name, value in options.items()]
        return run(self.program, path, *words, *(f"field={name}" for name in names), status=status)

    def __call__(self, path, *names, **options):
        result, samples = self.run(path, *names, **options), []
        assert result.stderr == ""
        for kind, *words in (line.split("\t") for line in result.stdout.splitlines()):
            if kind == "field":
                samples[-1].fields.append(parse_field(*words))
                continue
            event, time, period, address, stack, *labels = words
            pairs = [label.split("=", 1) for label in labels]
            numbers = int(time), int(period), int(address, 16)
            labelled = [key for key, _ in pairs], tuple(text(value) for _, value in pairs)
            samples.append(Sample(event, *numbers, stack.split(), *labelled, []))
        return samples

    def error(self, path, *names, **options):
        code, message = self.run(path, *names, status=1, **options).stderr.split(" ", 1)
        return int(code), message


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    return Asker(tmp_path_factory.mktemp("asker"))


@pytest.fixture(scope="module")
def traced(tmp_path_factory):
    return everything_traced().save(tmp_path_factory.mktemp("traced") / "perf.data")


@pytest.fixture(scope="module")
def profiled(tmp_path_factory):
    """Two threads at each byte of a function, with data addresses and cgroups, and once astray."""
    folder = tmp_path_factory.mktemp("profiled")
    (folder / "demo.c").write_text(
        "struct item { long id, weight; } items[4];\n"
        "static inline long weigh(volatile struct item *item) { return item->weight; }\n"
        "__attribute__((noipa)) long sum(struct item *item) { return weigh(item) + 1; }\n"
        "int main(void) { return (int)sum(items) + 1; }\n"
    )
    program = compile_program(folder / "demo", "-O1", "-g", folder / "demo.c")
    symbols, recording = symbols_of(program), Recording()
    recording.comm(7, "pool-12")
    recording.comm(7, "main", tid=8)
    recording.record(CGROUP_RECORD, struct.pack("<Q8s", 5, b"/web"))
    bias = map_program(recording, program, pid=7)
    for n in range(symbols["sum"].size):
        ip = bias + symbols["sum"].address + n
        data = {"addr": bias + symbols["items"].address + n, "data_src": L1_HIT * (n % 2)}
        chain = [CONTEXT_USER, ip, bias + symbols["main"].address + symbols["main"].size - 1]
        recording.sample(ip, 7, 7 + n % 2, cpu=n % 3, chain=chain, weight=n, cgroup=5, **data)
    recording.sample(0x10, 7, period=3, cgroup=6)
    return recording.write(folder / "perf.data")


def values_of(sample):
    return {field.name: field.value for field in sample.fields}


# Fields

KINDS = """name: kinds
ID: 77
format:
\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;

\tfield:short small;\toffset:2;\tsize:2;\tsigned:1;
\tfield:int medium;\toffset:4;\tsize:4;\tsigned:1;
\tfield:u64 large;\toffset:8;\tsize:8;\tsigned:0;
\tfield:char full[4];\toffset:16;\tsize:4;\tsigned:1;
\tfield:s16 pair[2];\toffset:20;\tsize:4;\tsigned:1;
\tfield:__data_loc char[] path;\toffset:24;\tsize:4;\tsigned:1;
\tfield:__rel_loc u32[] list;\toffset:28;\tsize:4;\tsigned:0;

print fmt: "medium=%d", REC->medium
"""
VALUES = {"common_type": 77, "small": -2, "medium": -70000, "large": 2**64 - 2, "full": "N/A\\x1b"}
VALUES |= {"pair": [-1, 300], "path": "a b", "list": [1, 2**31]}


def kinds_recording(path, order="<", size=None, where=40):
    data = tracing_data(KINDS)
    if order == ">":
        little = struct.pack("<I", 4096), struct.pack("<II", 0, 1), b"demo\0\1\0\0\0"
        big = struct.pack(">I", 4096), struct.pack(">II", 0, 1), b"demo\0\0\0\0\1"
        sizes = re.findall(rb"(?:header_page\0|header_event\0|demo\0....)(.{8})", data, re.DOTALL)
        for before, after in zip([*sizes, *little], [*(s[::-1] for s in sizes), *big], strict=True):
            head, _, tail = data.partition(before)
            data = head + after + tail
        data = data.replace(b"0.6\0\0", b"0.6\0\1")
    recording = Recording(byte_order=order)
    recording.event("demo:kinds", type=2, config=77)
    recording.features[1] = data
    numbers = 77, -2, -70000, 2**64 - 2, b"N/A\x1b", -1, 300, 4 << 16 | where, 8 << 16, 1, 2**31
    recording.sample(TEXT, raw=struct.pack(f"{order}HhiQ4s2h4I4s", *numbers, b"a b")[:size])
    return recording.write(path / "perf.data")


@pytest.mark.parametrize("order", ["<", ">"])
def test_every_kind_of_field_in_either_byte_order(ask, tmp_path, order):
    path = kinds_recording(tmp_path, order)
    [sample] = ask(path, fields=99)
    assert list(values_of(sample).items()) == list(VALUES.items())
    assert [field.kind for field in sample.fields] == [INTEGER] * 4 + [STRING, ARRAY] * 2
    assert [field.name for field in sample.fields if field.is_common] == ["common_type"]
    assert {(field.event, field.is_of_end) for field in sample.fields} == {("demo:kinds", False)}
    assert sample.fields[-1].bytes == struct.pack(f"{order}II", 1, 2**31)
    assert ask(path, *VALUES, "absent", "", ".", fields=3)[0].fields == (
        sample.fields[:3] + sample.fields
    )


@pytest.mark.parametrize(
    ("damage", "lost"),
    [
        ({"size": 12}, "large full pair path list"),
        ({"size": 36}, "path list"),
        ({"where": 0xFFFF}, "path"),
    ],
)
def test_a_field_that_is_not_whole_is_left_out(ask, tmp_path, damage, lost):
    path = kinds_recording(tmp_path, **damage)
    whole = {name: value for name, value in VALUES.items() if name not in lost.split()}
    assert values_of(ask(path, fields=99)[0]) == values_of(ask(path, *VALUES)[0]) == whole
    assert ask(path, labels="path")[0].labels == (None,)


def test_a_span_has_the_fields_of_its_begin_and_then_of_its_end(ask, tmp_path):
    recording = Traced("sys_enter", "sys_exit").threads(client=10)
    recording.hit(1, "sys_enter", 10, id=1)
    recording.hit(2, "sys_exit", 10, id=2, ret=-11)
    path = recording.save(tmp_path / "perf.data")

    def own(*names, **options):
        [span] = ask(path, *names, span="sys_enter,sys_exit", **options)
        fields = (each for each in span.fields if not each.is_common)
        return [(f.event.split(":")[1], f.is_of_end, f.name, f.value) for f in fields]

    listed = [("sys_enter", False, "id", 1), ("sys_exit", True, "id", 2)]
    listed += [("sys_exit", True, "ret", -11)]
    assert own(fields=99) == own("id", "sys_exit.id", "ret") == listed
    assert own("raw_syscalls:sys_exit.id", "sys_enter.ret", "exit.id") == listed[1:2]


def test_a_wait_ends_with_its_wake_up_and_a_tick_has_no_fields(ask, traced):
    samples = ask(traced, "prev_state", "comm", event="wall-time", labels="comm,state")
    assert {each.labels: values_of(each) for each in samples if each.labels[0] == "client"} == {
        ("client", "running"): {},
        ("client", "sleeping"): {"prev_state": 1, "comm": "client"},
        ("client", "waiting for a CPU"): {"prev_state": 1},
    }


@pytest.mark.parametrize("name", ["perf.data", "pipe.data"])
def test_the_fields_of_a_real_recording_are_those_of_report(ask, name):
    path, names = shared(f"corpus/linuxtracepoints/{name}"), ["prev_pid", "next_comm", "prev_state"]
    samples = ask(path, *names, event="sched:sched_switch")
    rows = table(path, ",".join(["samples", *names]), "--raw-trace", "-e", "sched:sched_switch")
    assert len(rows) > 10
    assert Counter(tuple(str(field.value) for field in each.fields) for each in samples) == {
        tuple(values): int(count) for count, *values in rows
    }


def test_formats_that_cannot_be_read_fail_only_a_program_that_asks(ask, tmp_path):
    recording = Recording()
    recording.event("demo:kinds", type=2, config=77)
    recording.features[1] = tracing_data(*["name: a\nID: 1\n"] * 20000)
    recording.sample(TEXT, raw=bytes(44))
    path = recording.write(tmp_path / "perf.data")
    assert len(ask(path)) == 1
    code, message = ask.error(path, "small")
    assert code == LIMIT and "tracepoint formats" in message


# Labels


@pytest.fixture(scope="module")
def keys(ask, profiled):
    """All of report's keys that are labels, so that a new key is tested too."""
    known = ask.error(profiled, labels="nonesuch")[1].split("the keys are:")[1].split()
    refused = {key for key in known if ask.run(profiled, labels=key, status=None).returncode}
    of_tables = r"overhead.*|samples|period|weight\d|count|total|mean|median|p99|min|max"
    of_tables += r"|.*_(from|to)|mispredict|cycles|parent|time|pid|tgid|last_comm|trace"
    assert refused >= {key for key in known if re.fullmatch(of_tables, key)}
    return [key for key in known if key not in refused]


def check_against_report(ask, path, keys, **options):
    """Returns the keys that had a value."""

    def label(key, cell):
        cell = re.sub(r"^\[.\] (0x.*)?", "", cell) if key in ("symbol", "symoff") else cell
        return None if cell in PLACEHOLDERS else cell

    ours, theirs = Counter(), Counter()
    for sample in ask(path, labels=",".join(keys), **options):
        ours[tuple(value and value.strip() for value in sample.labels)] += sample.period
    flags = (f"--{name}={value}" for name, value in options.items())
    for period, *cells in table(path, ",".join(["period", *keys]), *flags):
        theirs[tuple(map(label, keys, cells))] += int(period)
    assert ours == theirs
    return {key for labels in ours for key, value in zip(keys, labels, strict=True) if value}


def test_every_label_is_what_report_prints(ask, keys, profiled, traced):
    seen = check_against_report(ask, profiled, keys)
    recorded = r".*_daddr|dcacheline|mem|snoop|tlb|locked|blocked|cgroup"
    # In a table, `weight` is multiplied by the row's samples.
    of_spans = [key for key in keys if not re.fullmatch(f"{recorded}|weight", key)]
    for event in ("wall-time", "sched-delay", "lock-time", "syscall-time", "block-time"):
        seen |= check_against_report(ask, traced, of_spans, event=event)
    assert len(seen) >= 33


def test_labels_whose_values_are_known(ask, traced, profiled):
    def labels(path, keys, **options):
        return [sample.labels for sample in ask(path, labels=keys, **options)]

    assert labels(traced, "lock,lock_type,caller,syscall,lock_class", event="lock-time") == [
        ("big_mutex", "mutex", "vfs_write+0x8", None, "mutex")
    ]
    assert labels(traced, "syscall,errno,lock_class,ret/raw", event="syscall-time") == [
        ("write", "EAGAIN", None, "-11")
    ]
    assert labels(traced, "call_site/raw,prev_comm,bytes_alloc/raw", event="kmem:kmalloc") == [
        (hex(ADDRESSES["vfs_write"] + 4), None, "0x40")
    ]
    first, *_, astray = labels(profiled, "comm_nodigit,cgroup,sym,dso,srcline,typeoff", threads=2)
    assert first == ("pool-<N>", "/web", "sum", "demo", "demo.c:2", "struct item +0x8 (weight)")
    assert astray == ("pool-<N>", *[None] * 5)


def test_a_field_is_one_label_whichever_event_has_it(ask, tmp_path):
    recording = Traced("sched_waking", "sys_enter", "sys_exit").threads(client=10)
    recording.hit(1, "sys_enter", 10, id=1)
    recording.hit(2, "sys_exit", 10, id=2, ret=3)
    recording.wake(3, 10, 10)
    samples = ask(recording.save(tmp_path / "perf.data"), labels="id/raw,sys_exit.*/raw,co,comm")
    assert samples[0].keys == ["id", "id", "ret", "comm", "comm"]
    assert [sample.labels[:3] for sample in samples] == [
        ("1", None, None),
        ("2", "2", "3"),
        (None, None, None),
    ]


def test_a_wait_has_the_labels_of_its_switch_and_its_wake_up(ask, traced):
    samples = ask(traced, labels="state,next_comm,sched_waking.comm")
    assert ("sleeping", "server", "client") in [sample.labels for sample in samples]


@pytest.mark.parametrize("name", ["N/A", "unknown", "[unknown]"])
def test_what_was_recorded_is_never_taken_for_a_placeholder(ask, tmp_path, name):
    recording = Traced("kmalloc").threads(**{name: 10})
    recording.hit(1, "kmalloc", 10, owner=name)
    [sample] = ask(recording.save(tmp_path / "perf.data"), labels="comm,comm_nodigit,owner,state")
    assert sample.labels == (name, name, name, None)


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        ({"labels": "comm,nonesuch"}, USAGE, "labels: unknown key 'nonesuch'"),
        ({"labels": "kmalloc.size"}, USAGE, "kmem:kmalloc has no field 'size'"),
        ({"labels": "overhead"}, UNSUPPORTED, "only a table has the key 'overhead'"),
        ({"labels": "prev_state"}, UNSUPPORTED, "'prev_state' needs the kernel's text"),
        ({"focus": "("}, USAGE, "--focus '('"),
        ({"time": "noon"}, USAGE, "--time"),
        ({"pids": "me"}, USAGE, "--pid: 'me'"),
    ],
)
def test_a_bad_option_fails_to_open_and_is_named(ask, traced, options, code, message):
    error = ask.error(traced, **options)
    assert error[0] == code and message in error[1]


@pytest.mark.skipif(sanitizers() is not None, reason="a sanitizer has its own heap")
def test_memory_is_flat_though_no_value_repeats(ask, tmp_path):
    recording, mark = Traced("kmalloc").threads(client=10), 0x1122334455667788
    recording.hit(0, "kmalloc", 10, bytes_alloc=mark, owner="OWNER678")
    record = recording.records.pop()()
    for start in range(0, 200_000, 1000):
        recording.raw(
            b"".join(
                record.replace(struct.pack("<Q", at(0)), struct.pack("<Q", at(0) + n))
                .replace(struct.pack("<Q", mark), struct.pack("<Q", n))
                .replace(b"OWNER678", b"%08d" % n)
                for n in range(start, start + 1000)
            )
        )
        recording.finish_round()
    path = recording.save(tmp_path / "perf.data")
    printed = ask.run(path, "owner", labels="owner,bytes_alloc/raw,caller", quiet=1).stdout
    sizes = [int(size) for size in printed.split()]
    assert len(sizes) == 20 and max(sizes[10:]) - max(sizes[:10]) < 100_000


# Filters


@pytest.mark.parametrize(
    ("option", "flag", "value"),
    [
        ("comms", "--comms", "main"),
        ("tids", "--tid", "7"),
        ("cpus", "--cpu", "1-2"),
        ("dsos", "--dsos", "demo"),
        ("symbols", "--symbols", "sum"),
        ("focus", "--focus", "^weigh$"),
        ("ignore", "--ignore", "^weigh$"),
    ],
)
def test_a_filter_keeps_the_samples_that_script_does(ask, profiled, option, flag, value):
    printed = perfsym("script", "-i", profiled, "-G", "-F", "ip", flag, value).stdout
    kept = [sample.address for sample in ask(profiled, **{option: value})]
    assert kept == [int(address, 16) for address in printed.split()]
    assert 0 < len(kept) < len(ask(profiled))


def test_an_older_caller_has_no_filters_and_no_labels(ask, profiled):
    up_to_weight_by = struct.calcsize("NII17P")
    assert ask(profiled, size=up_to_weight_by, labels="comm", comms="none") == ask(profiled)


def test_pids_and_time(ask, traced, profiled):
    assert [len(ask(profiled, pids=pid)) for pid in (7, 8)] == [len(ask(profiled)), 0]
    waits = ask(traced, event="offcpu-time", comms="client", time="1.05,1.075")
    assert [(each.time, each.period) for each in waits] == [(at(50), 20 * MS), (at(70), 5 * MS)]


def test_a_hidden_function_gives_way_to_its_caller_and_that_address(ask, traced):
    [lock] = ask(traced, event="lock-time", hide="mutex", labels="symoff")
    assert (lock.stack, lock.address) == (["vfs_write"], ADDRESSES["vfs_write"] + 8)
    assert lock.labels == ("vfs_write+0x8",)


def test_the_example_of_the_manual(tmp_path, traced):
    page = (ROOT / "docs/library.md").read_text().split("## Fields and labels")[1]
    source, output = re.search(r"```c\n(.*?)```.*?\n\n    (.*?\n)\n", page, re.DOTALL).groups()
    (tmp_path / "example.c").write_text(source)
    example = link(tmp_path / "example", tmp_path / "example.c", "-std=c99")
    assert run(example, cwd=traced.parent).stdout == output
