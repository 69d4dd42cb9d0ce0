"""Recordings of the scheduler, of locks, of system calls and of disks, with known answers.

    traced = Traced("sched_switch", "sched_waking").threads(client=10, server=20)
    traced.switch_at(5, 10, "S", 20, "futex_wait;schedule")

Times are milliseconds from START. A stack is "outermost;innermost", of the names in SYMBOLS.
"""

import struct

from support.perfdata import CONTEXT_KERNEL, Recording
from support.tools import perfsym
from support.tracing import TEXT, tracing_data

MS = 1_000_000
START = 1000 * MS
SYMBOLS = """_text work futex_wait futex_wake do_nanosleep vfs_read vfs_write submit_bio
    try_to_wake_up hrtimer_wakeup __sched_text_start schedule __schedule mutex_lock __mutex_lock
    __sched_text_end __lock_text_start _raw_spin_lock __lock_text_end _etext big_mutex
    __start_init_stack _end"""
ADDRESSES = {name: TEXT + 0x100 * place for place, name in enumerate(SYMBOLS.split())}
KALLSYMS = "".join(
    f"{address:x} {'D' if name in ('big_mutex', '__start_init_stack') else 'T'} {name}\n"
    for name, address in ADDRESSES.items()
)
STATES = {"R": 0, "S": 1, "D": 2, "T": 4, "X": 16, "Z": 32, "I": 128, "R+": 256}
IN_HARDIRQ = 8

TYPES = {"16s": "char", "i": "int", "I": "unsigned int", "q": "long", "Q": "unsigned long"}
TYPES["P"] = "void *"
WOKEN = {"comm": "16s", "pid": "i"}
REQUEST = {"dev": "I", "sector": "Q", "error": "i"}
FIELDS = {
    "sched:sched_switch": {
        **{"prev_comm": "16s", "prev_pid": "i", "prev_prio": "i", "prev_state": "q"},
        **{"next_comm": "16s", "next_pid": "i", "next_prio": "i"},
    },
    "sched:sched_waking": WOKEN,
    "sched:sched_wakeup": WOKEN,
    "sched:sched_wakeup_new": WOKEN,
    "sched:sched_stat_runtime": {**WOKEN, "runtime": "Q"},
    "lock:contention_begin": {"lock_addr": "P", "flags": "I"},
    "lock:contention_end": {"lock_addr": "P", "ret": "i"},
    "raw_syscalls:sys_enter": {"id": "q"},
    "raw_syscalls:sys_exit": {"id": "q", "ret": "q"},
    "block:block_rq_issue": REQUEST,
    "block:block_rq_complete": REQUEST,
    "kmem:kmalloc": {"call_site": "Q", "bytes_alloc": "Q", "node": "i", "owner": "16s"},
    "probe:enter": {"request": "Q"},
    "probe:leave": {"reply": "Q"},
}
COMMON = "unsigned short common_type", "unsigned char common_flags"
CONVERSIONS = {"16s": "%s", "i": "%d", "I": "%u", "q": "%ld", "Q": "%lu", "P": "%p"}


def format_of(name, id):
    lines = [
        f"\tfield:{COMMON[0]};\toffset:0;\tsize:2;\tsigned:0;",
        f"\tfield:{COMMON[1]};\toffset:2;\tsize:1;\tsigned:0;\n",
    ]
    offset = 8
    for field, code in FIELDS[name].items():
        size = struct.calcsize(code)
        declared = f"{TYPES[code]} {field}{'[16]' * (code == '16s')}"
        lines.append(
            f"\tfield:{declared};\toffset:{offset};\tsize:{size};\tsigned:{int(code in 'iq')};"
        )
        offset += size
    text = " ".join(f"{field}={CONVERSIONS[code]}" for field, code in FIELDS[name].items())
    values = "".join(f", REC->{field}" for field in FIELDS[name])
    head = f"name: {name.split(':')[1]}\nID: {id}\nformat:\n"
    return head + "\n".join(lines) + f'\n\nprint fmt: "{text}"{values}\n'


def chain_of(stack):
    return [CONTEXT_KERNEL, *(ADDRESSES[name] + 8 for name in reversed(stack.split(";")))]


def at(ms):
    return START + round(ms * MS)


class Traced(Recording):
    """Has these tracepoints, and "cpu-clock" or the "off-cpu" mark of `record --off-cpu`."""

    def __init__(self, *names, switch_records=False, **options):
        super().__init__(**options)
        self.named, self.comms, formats = {}, {0: "swapper"}, []
        for id, name in enumerate(names, 300):
            if name == "cpu-clock":
                event = self.event(name, period=MS)
            elif name == "off-cpu":
                event = self.event(name, config=9, period=1)
                event.config1 = 0x6F66666370750001
            else:
                (full,) = (each for each in FIELDS if each.endswith(f":{name}"))
                event = self.event(full, type=2, config=id, period=1)
                formats.append(format_of(full, id))
            self.named[name] = event
        self.events[0].flags["context_switch"] = int(switch_records)
        self.has_switch_records = switch_records
        self.features[1] = tracing_data(*formats)
        self.kernel_map(TEXT, ADDRESSES["_end"] - TEXT)

    def threads(self, **tids):
        """They were there before the recording began."""
        for name, tid in tids.items():
            self.comms[tid] = name
            self.comm(tid, name, time=0)
        return self

    def hit(self, ms, name, tid, stack="work", cpu=0, context=0, **values):
        event = self.named[name]
        raw = struct.pack("<HB5x", event.config, context)
        for field, code in FIELDS[event.name].items():
            value = values.pop(field, "" if code == "16s" else 0)
            raw += struct.pack(code, value.encode() if code == "16s" else value)
        assert not values
        chain = chain_of(stack)
        self.sample(chain[1], tid, event=event, time=at(ms), cpu=cpu, chain=chain, raw=raw)

    def tick(self, ms, tid, stack="work", cpu=0):
        chain = chain_of(stack)
        self.sample(chain[1], tid, event=self.named["cpu-clock"], time=at(ms), cpu=cpu, chain=chain)

    def switch_at(self, ms, prev, state, next, stack="work", cpu=0):
        if "sched_switch" in self.named:
            fields = {"prev_comm": self.comms[prev], "prev_pid": prev, "prev_state": STATES[state]}
            fields |= {"next_comm": self.comms[next], "next_pid": next}
            self.hit(ms, "sched_switch", prev, f"{stack};schedule;__schedule", cpu, **fields)
        if self.has_switch_records and prev:
            self.switch(prev, out=True, preempted=state[0] == "R", time=at(ms), cpu=cpu)
        if self.has_switch_records and next:
            self.switch(next, time=at(ms), cpu=cpu)

    def wake(self, ms, waker, woken, stack="futex_wake", name="sched_waking", **more):
        stack += ";try_to_wake_up"
        self.hit(ms, name, waker, stack, comm=self.comms[woken], pid=woken, **more)

    def mark(self, ms, tid=0, state="\0", stack=None):
        """The recorder found a thread in a state, or with no thread was still recording."""
        chain = chain_of(stack) if stack else [0, 0]
        fields = {"raw": struct.pack("<III", ord(state), tid, 0), "chain": chain * bool(stack)}
        self.sample(chain[1], tid, event=self.named["off-cpu"], time=at(ms), **fields)

    def save(self, path):
        """As a folder, the way `record --kcore` leaves one."""
        (path / "kcore_dir").mkdir(parents=True)
        (path / "kcore_dir" / "kallsyms").write_text(KALLSYMS)
        self.write(path / "data")
        return path


def handover(*more_events):
    """100 ms in which a client waits for a server, which waits for a timer and for a disk.

    client: runs 0-10, sleeps 10-70, runnable 70-80, runs 80-100
    server: sleeps 0-5, runnable 5-10, runs 10-20, on the disk 20-58, runnable 58-60, runs 60-80,
            sleeps 80-100
    """
    names = "cpu-clock", *more_events, "off-cpu", "sched_switch", "sched_waking"
    traced = Traced(*names, switch_records=True).threads(client=10, server=20)
    traced.mark(0)
    traced.mark(0, 20, "S", "futex_wait")
    traced.wake(5, 10, 20)
    traced.tick(10, 10)
    traced.switch_at(10, 10, "S", 20, "work;futex_wait")
    traced.tick(20, 20, "work;vfs_read")
    traced.switch_at(20, 20, "D", 0, "work;vfs_read")
    traced.wake(58, 0, 20, "hrtimer_wakeup", context=IN_HARDIRQ)
    traced.switch_at(60, 0, "R", 20)
    traced.wake(70, 20, 10)
    traced.tick(80, 20)
    traced.switch_at(80, 20, "S", 10, "futex_wait")
    traced.tick(100, 10)
    traced.mark(100)
    return traced


def everything_traced():
    """One of each kind of span, and an allocation."""
    names = "contention_begin contention_end sys_enter sys_exit block_rq_issue block_rq_complete"
    traced = handover(*names.split(), "kmalloc")
    lock = ADDRESSES["big_mutex"]
    traced.hit(1, "sys_enter", 10, id=1)
    traced.hit(2, "contention_begin", 10, "vfs_write;__mutex_lock", lock_addr=lock, flags=32)
    traced.hit(3, "contention_end", 10, lock_addr=lock)
    traced.hit(3.5, "kmalloc", 10, call_site=ADDRESSES["vfs_write"] + 4, bytes_alloc=64)
    traced.hit(4, "sys_exit", 10, id=1, ret=-11)
    traced.hit(19, "block_rq_issue", 20, "vfs_read;submit_bio", dev=8 << 20, sector=64)
    traced.hit(57, "block_rq_complete", 0, dev=8 << 20, sector=64)
    return traced


def table(path, fields, *flags, **options):
    """The rows of a report, as tuples of text."""
    usual = "--stdio", "-q", "--no-children", "-g", "none", "-t", "|", "-F", fields
    lines = perfsym("report", "-i", path, *usual, *flags, **options).stdout.splitlines()
    return [tuple(cell.strip() for cell in line.split("|")) for line in lines if "|" in line]


def times(path, event, keys, *flags):
    """Milliseconds, by the values of the keys joined with a slash."""
    rows = table(path, f"period,{keys}", "--event", event, *flags)
    return {"/".join(values): int(period) / MS for period, *values in rows}
