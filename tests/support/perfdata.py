"""Builds synthetic perf.data recordings. It shares no code with perfsym, and perf reads its output.

    recording = Recording()
    recording.comm(100, "demo")
    recording.mmap(100, 0x400000, 0x1000, "/bin/demo", build_id="ab" * 20)
    recording.sample(0x400010, pid=100, chain=[CONTEXT_USER, 0x400010, 0x400800])
    recording.write(tmp_path / "perf.data")

Records keep the order of the calls. Each takes `time`, `cpu` and `event`; without a time it comes
one microsecond after the latest so far. Without a call to event() there is one cpu-clock event.
"""

import functools
import struct
import subprocess
from collections import Counter
from dataclasses import dataclass, field
from enum import IntFlag
from pathlib import Path

Field = IntFlag(
    "Field",
    "IP TID TIME ADDR READ CALLCHAIN ID CPU PERIOD STREAM_ID RAW BRANCH_STACK REGS_USER STACK_USER "
    "WEIGHT DATA_SRC IDENTIFIER TRANSACTION REGS_INTR PHYS_ADDR AUX CGROUP DATA_PAGE_SIZE "
    "CODE_PAGE_SIZE WEIGHT_STRUCT",
)
ReadFormat = IntFlag("ReadFormat", "TIME_ENABLED TIME_RUNNING ID GROUP LOST")

UNKNOWN, KERNEL, USER, HYPERVISOR, GUEST_KERNEL, GUEST_USER = range(6)

CONTEXT_HYPERVISOR = 2**64 - 32
CONTEXT_KERNEL = 2**64 - 128
CONTEXT_USER = 2**64 - 512
CONTEXT_USER_DEFERRED = 2**64 - 640
CONTEXT_GUEST = 2**64 - 2048
CONTEXT_GUEST_KERNEL = 2**64 - 2176
CONTEXT_GUEST_USER = 2**64 - 2560

BRANCH_ANY, BRANCH_CALL_STACK, BRANCH_HW_INDEX, BRANCH_COUNTERS = 1 << 3, 1 << 11, 1 << 17, 1 << 19

# The one-bit members of perf_event_attr, in order. precise_ip takes two.
ATTR_FLAGS = """disabled inherit pinned exclusive exclude_user exclude_kernel exclude_hv
    exclude_idle mmap comm freq inherit_stat enable_on_exec task watermark precise_ip - mmap_data
    sample_id_all exclude_host exclude_guest exclude_callchain_kernel exclude_callchain_user mmap2
    comm_exec use_clockid context_switch write_backward namespaces ksymbol bpf_event aux_output
    cgroup text_poke build_id inherit_thread remove_on_exec sigtrap defer_callchain""".split()  # noqa: SIM905

# The keywords of Recording.sample(), and the field that each one needs.
SAMPLE_KEYWORDS = {
    "addr": Field.ADDR,
    "read": Field.READ,
    "chain": Field.CALLCHAIN,
    "raw": Field.RAW,
    "branches": Field.BRANCH_STACK,
    "regs": Field.REGS_USER,
    "stack": Field.STACK_USER,
    "weight": Field.WEIGHT,
    "data_src": Field.DATA_SRC,
    "transaction": Field.TRANSACTION,
    "intr_regs": Field.REGS_INTR,
    "phys_addr": Field.PHYS_ADDR,
    "cgroup": Field.CGROUP,
    "data_page_size": Field.DATA_PAGE_SIZE,
    "code_page_size": Field.CODE_PAGE_SIZE,
    "aux": Field.AUX,
}
SAMPLE_ID_KEYWORDS = {"time", "cpu", "event", "id"}
USUAL_FIELDS = Field.IP | Field.TID | Field.TIME | Field.CPU | Field.PERIOD | Field.IDENTIFIER


@dataclass
class Event:
    name: str
    type: int
    config: int
    ids: list
    sample_type: int
    grows: bool
    period: int
    read_format: int
    branch_type: int
    leader: object
    flags: dict
    regs: set = field(default_factory=set)
    intr_regs: set = field(default_factory=set)
    stack_size: int = 0
    max_stack: int = 0
    config1: int = 0


def padded(data, alignment=8):
    return data + bytes(-len(data) % alignment)


def c_string(text, alignment=8):
    data = text if isinstance(text, bytes) else str(text).encode(errors="surrogateescape")
    return padded(data + b"\0", alignment)


def id_bytes(build_id):
    return bytes.fromhex(build_id) if isinstance(build_id, str) else build_id


@functools.cache
def selected_fields(sample_type, names):
    """The names that a sample type has. Testing an IntFlag for each record would be slow."""
    return [name for name in names.split() if sample_type & Field[name]]


class Recording:
    """`arch`, `release` and `hostname` may be None, to leave them out. `byte_order` is < or >."""

    def __init__(self, arch="x86_64", release="6.1.0-test", hostname="test", byte_order="<"):
        self.byte_order = byte_order
        self.events = []
        self.features = {}  # bit: bytes. Add any that this class lacks.
        self.build_ids = []
        self.records = []  # functions, since a layout is known only when all samples are
        self.now = 1_000_000_000
        self.attr_size = 128
        self.register_abi = 2  # 1 for the registers of a 32-bit process
        self.names_events = True  # whether to write EVENT_DESC
        for bit, text in ((3, hostname), (4, release), (6, arch)):
            if text is not None:
                self.features[bit] = self.string(text)
        self.features[7] = self.pack("II", 4, 4)

    def pack(self, layout, *values):
        return struct.pack(self.byte_order + layout, *values)

    def words(self, *values):
        return self.pack(f"{len(values)}Q", *(value % 2**64 for value in values))

    def string(self, text):
        data = c_string(text, 64)
        return self.pack("I", len(data)) + data

    def bit_fields(self, *fields):
        """A word of C bit fields, from (value, width) pairs."""
        word = position = 0
        for value, width in fields:
            word |= value << (position if self.byte_order == "<" else 64 - position - width)
            position += width
        return self.words(word)

    def event(self, name="cpu-clock", sample_type=None, *, type=1, config=0, period=1000, **more):
        """Adds an event. Without a `sample_type` it has the usual fields and all that its samples
        use. `more`: ids, read_format, branch_type, leader, and attr flags like exclude_kernel=1."""
        event = Event(
            name,
            type,
            config,
            ids=more.pop("ids", [100 + len(self.events)]),
            sample_type=USUAL_FIELDS if sample_type is None else sample_type,
            grows=sample_type is None,
            period=period,
            read_format=more.pop("read_format", 0),
            branch_type=more.pop("branch_type", BRANCH_ANY),
            leader=more.pop("leader", None),
            flags={"sample_id_all": 1, **more},
        )
        assert set(event.flags) <= set(ATTR_FLAGS)
        self.events.append(event)
        return event

    def build_id(self, path, build_id, mode=USER, pid=-1):
        """Adds to the build-id table. An id is hex text or bytes."""
        data = id_bytes(build_id)
        body = self.pack("i20sB3x", pid, data, len(data)) + c_string(path, 64)
        self.build_ids.append((mode | 1 << 15, body))

    # Records from the kernel

    def sample(self, ip, pid=1, tid=None, mode=None, *, period=None, misc=0, **fields):
        """The mode defaults to what `ip` looks like. `fields` are SAMPLE_KEYWORDS: `chain` is a
        list; `branches` holds (from, to[, mispredicted[, cycles]]); `regs` maps perf's register
        numbers to values; `stack`, `raw` and `aux` are bytes; `read` is a list of (event, value);
        under WEIGHT_STRUCT `weight` is a triple."""
        sample_id = self._sample_id(
            pid, tid, **{k: fields.pop(k) for k in SAMPLE_ID_KEYWORDS & set(fields)}
        )
        event = sample_id["event"]
        for keyword in fields:
            needed = SAMPLE_KEYWORDS[keyword]
            event.sample_type |= needed if event.grows else 0
        if CONTEXT_USER_DEFERRED in fields.get("chain", ()):
            event.flags["defer_callchain"] = 1
        event.regs |= set(fields.get("regs") or ())
        event.intr_regs |= set(fields.get("intr_regs") or ())
        event.stack_size = max(event.stack_size, len(padded(fields.get("stack", b""))))
        if mode is None:
            mode = KERNEL if ip >> 63 else USER
        values = {
            **sample_id,
            **fields,
            "ip": ip,
            "period": event.period if period is None else period,
        }
        self.records.append(lambda: self.frame(9, mode | misc, self._sample_body(event, values)))

    def mmap(self, pid, start, size, path, offset=0, *, build_id=None, mode=USER, **more):
        """An MMAP2 record, or with version=1 an MMAP. `more`: tid, prot ("r-x"), shared, device
        (major, minor), inode, generation."""
        tid, prot = more.pop("tid", pid), more.pop("prot", "r-x")
        misc = mode | (0 if "x" in prot else 1 << 13)
        body = self.pack("ii", pid, tid) + self.words(start, size, offset)
        if more.pop("version", 2) == 1:
            assert build_id is None
            return self.record(1, body + c_string(path), misc, pid, tid, **more)
        if build_id is None:
            inode = more.pop("inode", 0), more.pop("generation", 0)
            body += self.pack("IIQQ", *more.pop("device", (0, 0)), *inode)
        else:
            body += self.pack("B3x20s", len(id_bytes(build_id)), id_bytes(build_id))
            misc |= 1 << 14
        protection = sum(1 << bit for bit, letter in enumerate("rwx") if letter in prot)
        body += self.pack("II", protection, 1 if more.pop("shared", False) else 2)
        return self.record(10, body + c_string(path), misc, pid, tid, **more)

    def kernel_map(self, start, size, reference="_text", *, name="[kernel.kallsyms]", **more):
        """The kernel's text. `offset` is the address of the symbol `reference`: `start` unless
        given. A guest's needs mode=GUEST_KERNEL, its pid, and name="[guest.kernel.kallsyms]"."""
        self.module_map(start, size, name + reference, **{"offset": start, **more})

    def module_map(self, start, size, path, *, pid=-1, **more):
        version = 2 if more.get("build_id") else 1
        usual = {"mode": KERNEL, "tid": 0, "time": 0, "version": version}
        self.mmap(pid, start, size, path, **{**usual, **more})

    def comm(self, pid, name, tid=None, *, exec=False, **sample_id):
        tid = pid if tid is None else tid
        body = self.pack("ii", pid, tid) + c_string(name)
        self.record(3, body, 1 << 13 if exec else 0, pid, tid, **sample_id)

    def fork(self, pid, parent_pid, tid=None, parent_tid=None, **sample_id):
        """A new process, or with pid == parent_pid and a `tid`, a new thread."""
        self._task(7, pid, parent_pid, tid, parent_tid, **sample_id)

    def exit(self, pid, parent_pid=1, tid=None, parent_tid=None, **sample_id):
        self._task(4, pid, parent_pid, tid, parent_tid, **sample_id)

    def ksymbol(self, start, size, name, *, kind=1, unregister=False, **sample_id):
        """`kind` is 1 for BPF, 2 for out-of-line code."""
        body = self.pack("QIHH", start, size, kind, unregister) + c_string(name)
        self.record(17, body, **sample_id)

    def text_poke(self, address, old, new, **sample_id):
        body = self.pack("QHH", address, len(old), len(new)) + old + new
        self.record(20, padded(body), KERNEL, **sample_id)

    def lost(self, count, **sample_id):
        self.record(2, self.words(self._event(sample_id.get("event")).ids[0], count), **sample_id)

    def lost_samples(self, count, **sample_id):
        self.record(13, self.words(count), **sample_id)

    def pause_mark(self, begins, **sample_id):
        self.record(13, self.words(0), 1 << 13 if begins else 1 << 14, **sample_id)

    def switch(self, pid, tid=None, *, out=False, preempted=False, other=None, **sample_id):
        """With `other`, the (pid, tid) that runs next or ran before, it is CPU-wide."""
        body = self.pack("ii", *other) if other else b""
        self.record(15 if other else 14, body, out << 13 | preempted << 14, pid, tid, **sample_id)

    def deferred_chain(self, cookie, chain, pid=1, tid=None, **sample_id):
        """The user part of the chains that end in CONTEXT_USER_DEFERRED, `cookie`."""
        self.record(22, self.words(cookie, len(chain), *chain), USER, pid, tid, **sample_id)

    def record(self, type, body, misc=0, pid=0, tid=None, **sample_id):
        """Any record from the kernel. Its trailer is added."""
        values = self._sample_id(pid, tid, **sample_id)
        self.records.append(lambda: self.frame(type, misc, body + self._trailer(values)))

    # Records from the tool

    def finish_round(self):
        self.raw(self.frame(68, 0, b""))

    def raw(self, data):
        """Bytes for the data section, as they are."""
        self.records.append(lambda: data)

    def frame(self, type, misc, body):
        return self.pack("IHH", type, misc, 8 + len(body)) + body

    # Output

    def write(self, path, **options):
        """Takes the options of to_bytes(), and returns the path."""
        Path(path).write_bytes(self.to_bytes(**options))
        return path

    def to_bytes(self, pipe=False, compressed=None):
        """`compressed` is 1 for COMPRESSED records and 2 for COMPRESSED2; it needs zstd(1)."""
        self._event(None)
        features, data = self._features(), self.data()
        if compressed:
            features[27] = self.pack("5I", 0, 1, 1, 1, 1 << 24)
            data = self._compress(data, compressed)
        return self._pipe(features, data) if pipe else self._file(features, data)

    def data(self):
        """The records alone."""
        return b"".join(encode() for encode in self.records)

    def attr(self, event):
        has = event.sample_type
        flags = [(event.flags.get(name, 0), 1 + (name == "precise_ip")) for name in ATTR_FLAGS]
        del flags[ATTR_FLAGS.index("-")]
        data = self.pack("II", event.type, self.attr_size)
        data += self.words(event.config, event.period, has, event.read_format)
        data += self.bit_fields(*flags) + self.words(0, event.config1, 0)
        data += self.words(event.branch_type if has & Field.BRANCH_STACK else 0)
        data += self.pack("QI", sum(1 << number for number in event.regs), event.stack_size)
        data += self.pack("i", event.flags.get("use_clockid", 0))  # 1 is CLOCK_MONOTONIC
        data += self.words(sum(1 << number for number in event.intr_regs))
        data += self.pack("IH", 0, event.max_stack)
        return data.ljust(self.attr_size, b"\0")[: self.attr_size]

    def _event(self, event):
        return event or (self.events[0] if self.events else self.event())

    def _sample_id(self, pid, tid, time=None, cpu=0, event=None, id=None):
        event = self._event(event)
        time = self.now + 1000 if time is None else time
        self.now = max(self.now, time)
        thread = self.pack("ii", pid, pid if tid is None else tid)
        id = event.ids[0] if id is None else id
        return {"event": event, "thread": thread, "time": time, "cpu": cpu, "id": id}

    def _task(self, type, pid, parent_pid, tid, parent_tid, misc=0, **sample_id):
        tid, parent_tid = tid or pid, parent_tid or parent_pid
        time = sample_id.setdefault("time", self.now + 1000)
        body = self.pack("iiiiQ", pid, parent_pid, tid, parent_tid, time)
        self.record(type, body, misc, pid, tid, **sample_id)

    def _fields(self, event, values, names):
        encoders = {
            "TID": lambda: values["thread"],
            "CPU": lambda: self.pack("II", values["cpu"], 0),
            "IDENTIFIER": lambda: self.words(values["id"]),
            "STREAM_ID": lambda: self.words(values["id"]),
            "READ": lambda: self._read(event, values.get("read", [(event, 0)])),
            "CALLCHAIN": lambda: self.words(len(chain := values.get("chain", ())), *chain),
            "RAW": lambda: self._raw(values.get("raw", b"")),
            "BRANCH_STACK": lambda: self._branches(event, values.get("branches", ())),
            "REGS_USER": lambda: self._registers(event.regs, values.get("regs")),
            "REGS_INTR": lambda: self._registers(event.intr_regs, values.get("intr_regs")),
            "STACK_USER": lambda: self._stack(event, values.get("stack")),
            "WEIGHT_STRUCT": lambda: self._weights(*values.get("weight", (0, 0, 0))),
            "AUX": lambda: self.words(len(aux := padded(values.get("aux", b"")))) + aux,
        }
        return b"".join(
            encoders[name]() if name in encoders else self.words(values.get(name.lower(), 0))
            for name in selected_fields(event.sample_type, names)
        )

    def _trailer(self, values):
        names = "TID TIME ID STREAM_ID CPU IDENTIFIER"
        event = values["event"]
        return self._fields(event, values, names if event.flags["sample_id_all"] else "")

    def _sample_body(self, event, values):
        names = """IDENTIFIER IP TID TIME ADDR ID STREAM_ID CPU PERIOD READ CALLCHAIN RAW
            BRANCH_STACK REGS_USER STACK_USER WEIGHT WEIGHT_STRUCT DATA_SRC TRANSACTION REGS_INTR
            PHYS_ADDR CGROUP DATA_PAGE_SIZE CODE_PAGE_SIZE AUX"""
        return self._fields(event, values, names)

    def _read(self, event, counters):
        has = ReadFormat(event.read_format)
        times = [1000] * ((ReadFormat.TIME_ENABLED in has) + (ReadFormat.TIME_RUNNING in has))
        rows = [
            [value] + [counted.ids[0]] * (ReadFormat.ID in has) + [0] * (ReadFormat.LOST in has)
            for counted, value in counters
        ]
        if ReadFormat.GROUP in has:
            return self.words(len(rows), *times, *(word for row in rows for word in row))
        return self.words(rows[0][0], *times, *rows[0][1:])

    def _raw(self, data):
        data += bytes(-(len(data) + 4) % 8)
        return self.pack("I", len(data)) + data

    def _branches(self, event, branches):
        def entry(source, target, missed=False, cycles=0):
            flags = (missed, 1), (not missed, 1), (0, 2), (cycles, 16)
            return self.words(source, target) + self.bit_fields(*flags)

        data = self.words(len(branches)) + bytes(8 if event.branch_type & BRANCH_HW_INDEX else 0)
        data += b"".join(entry(*branch) for branch in branches)
        return data + bytes(8 * len(branches) if event.branch_type & BRANCH_COUNTERS else 0)

    def _registers(self, numbers, values):
        if not values:
            return self.words(0)
        return self.words(self.register_abi, *(values.get(number, 0) for number in sorted(numbers)))

    def _stack(self, event, stack):
        if not stack:
            return self.words(0)
        size = event.stack_size
        return self.words(size) + stack.ljust(size, b"\0") + self.words(len(stack))

    def _weights(self, weight, instruction_latency, pipeline_cycles):
        return self.words(weight | instruction_latency << 32 | pipeline_cycles << 48)

    def _features(self):
        features = dict(self.features)
        if self.names_events:
            features[12] = self.pack("II", len(self.events), self.attr_size)
            for event in self.events:
                features[12] += self.attr(event) + self.pack("I", len(event.ids))
                features[12] += self.string(event.name) + self.words(*event.ids)
        sizes = Counter(id(event.leader) for event in self.events)
        groups = [
            self.string("{anon_group}") + self.pack("II", index, members + 1)
            for index, event in enumerate(self.events)
            if (members := sizes[id(event)])
        ]
        if groups:
            features[17] = self.pack("I", len(groups)) + b"".join(groups)
        return features

    def _compress(self, data, version):
        stream = subprocess.run(["zstd", "-c"], input=data, capture_output=True, check=True).stdout
        pieces = [stream[start : start + 4001] for start in range(0, len(stream), 4001)]
        if version == 1:
            return b"".join(self.frame(81, 0, piece) for piece in pieces)
        return b"".join(self.frame(83, 0, self.words(len(p)) + padded(p)) for p in pieces)

    def _magic(self):
        return self.words(int.from_bytes(b"PERFILE2", "little"))

    def _pipe(self, features, data):
        records = [(64, 0, self.attr(event) + self.words(*event.ids)) for event in self.events]
        records += [(80, 0, self.words(bit) + padded(features[bit])) for bit in sorted(features)]
        records += [(80, 0, self.words(32))]
        records += [(67, misc, body) for misc, body in self.build_ids]
        return self._magic() + self.words(16) + b"".join(self.frame(*r) for r in records) + data

    def _file(self, features, data):
        if self.build_ids:
            features[2] = b"".join(self.frame(0, *entry) for entry in self.build_ids)
        header_size, ids, attrs = 104, bytearray(), bytearray()
        for event in self.events:
            attrs += self.attr(event) + self.words(header_size + len(ids), 8 * len(event.ids))
            ids += self.words(*event.ids)
        attrs_at = header_size + len(ids)
        data_at = attrs_at + len(attrs)
        table, sections = b"", b""
        for bit in sorted(features):
            section_at = data_at + len(data) + 16 * len(features) + len(sections)
            table += self.words(section_at, len(features[bit]))
            sections += features[bit]
        bits = sum(1 << bit for bit in features)
        header = self._magic() + self.words(header_size, self.attr_size + 16)
        header += self.words(attrs_at, len(attrs), data_at, len(data), 0, 0)
        header += self.words(*(bits >> shift for shift in range(0, 256, 64)))
        return header + ids + attrs + data + table + sections
