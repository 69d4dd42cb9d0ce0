"""Recordings with known answers, for the tests of flamegraph, export and diff."""

import re
from collections import Counter

from support.binaries import build_id_of
from support.perfdata import CONTEXT_KERNEL, CONTEXT_USER, Recording
from support.tools import compile_program, need, perfsym, run

MILLISECOND = 1_000_000

# Each as it is recorded, and as it must be shown.
HOSTILE_THREAD = b'</script>;\n"\xff', '</script>;\\x0a"\\xff'
HOSTILE_SYMBOL = (
    b"<img src=x onerror=alert(1)><!--<script>;'&\x1b[2J\xc3",
    "<img src=x onerror=alert(1)><!--<script>;'&\\x1b[2J\\xc3",
)
HOSTILE_FILE = b'/no/<b>"lib;\r.so', '<b>"lib;\\x0d.so'

USUAL_STACKS = {"main;render;parse": 5, "main;render": 2, "main;parse": 1, "main;parse;sys_read": 2}


class Program:
    """tests/programs/views.c, built as `folder`/demo."""

    def __init__(self, folder, *flags):
        folder.mkdir(exist_ok=True)
        self.path = compile_program(
            folder / "demo", "-O1", "-g", "-fPIE", "-pie", *flags, "views.c"
        )
        self.build_id = build_id_of(self.path)
        words = [line.split() for line in run(need("nm"), self.path).stdout.splitlines()]
        values = {name: int(value, 16) for value, _, name in (w for w in words if len(w) == 3)}
        # Offsets inside each function. The second of the mark's instructions serves callers too.
        self.offsets = {
            name.removeprefix("in_"): (values["main"] + value + 1) % 2**64
            for name, value in values.items()
            if name.startswith("in_")
        }


class Scenario(Recording):
    """The program running as pid 100, under a kernel whose symbols come with the recording."""

    def __init__(self, program, base=0x5555_0000_0000, slide=0, event="cpu-clock", **options):
        super().__init__(**options)
        self.event(event, period=MILLISECOND, type=int(event == "cpu-clock"))
        self.addresses = {name: base + offset for name, offset in program.offsets.items()}
        self.comm(100, "demo")
        self.mmap(100, base, 0x4000, program.path, build_id=program.build_id)

        self.text = 0xFFFF_FFFF_8100_0000 + slide
        self.kernel_map(self.text, 0x1000)
        self.kallsyms = ""
        for place, name in enumerate(["_text", "sys_read", "copy_page"]):
            self.kallsyms += f"{self.text + 0x100 * place:x} T {name}\n"
            self.addresses[name] = self.text + 0x100 * place + 8
        self.kallsyms += f"{self.text + 0x1000:x} T _etext\n"

    def add(self, stacks, pid=100, **fields):
        """`stacks` maps "outermost;innermost" to a number of samples."""
        for stack, count in stacks.items():
            addresses = [self.addresses[name] for name in reversed(stack.split(";"))]
            kernel = [address for address in addresses if address >> 63]
            user = addresses[len(kernel) :]
            chain = [CONTEXT_KERNEL, *kernel] * bool(kernel) + [CONTEXT_USER, *user] * bool(user)
            for _ in range(count):
                self.sample(addresses[0], pid, chain=chain, time=self.now + MILLISECOND, **fields)
        return self

    def add_thread(self, tid, name, stacks):
        self.fork(100, 100, tid)
        self.comm(100, name, tid)
        return self.add(stacks, tid=tid)

    def add_hostile_names(self):
        """Three samples in the hostile thread: two in the symbol, and one in the file."""
        self.addresses.update(symbol=0xFFFF_FFFF_C000_0008, file=0x7F00_0000_0008)
        self.ksymbol(0xFFFF_FFFF_C000_0000, 0x100, HOSTILE_SYMBOL[0])
        self.mmap(100, 0x7F00_0000_0000, 0x1000, HOSTILE_FILE[0])
        return self.add_thread(666, HOSTILE_THREAD[0], {"main;symbol": 2, "main;file": 1})

    def save(self, path):
        """As a folder, the way `perf record --kcore` leaves one."""
        (path / "kcore_dir").mkdir(parents=True)
        (path / "kcore_dir" / "kallsyms").write_text(self.kallsyms)
        self.write(path / "data")
        return path


def folded(*arguments):
    """The period of each stack, from `export`."""
    lines = perfsym("export", "--format", "folded", *arguments).stdout.splitlines()
    stacks = Counter({stack: int(period) for stack, period in (x.rsplit(" ", 1) for x in lines)})
    assert len(stacks) == len(lines)
    return stacks


def self_periods_in_report(*arguments):
    """By symbol name; what has no symbol is left out."""
    flags = "--stdio", "--no-children", "-g", "none", "-F", "period,sym", "-q"
    periods = Counter()
    for line in perfsym("report", *flags, *arguments).stdout.splitlines():
        if (match := re.match(r"\s*(\d+)\s+\[.\] (.*?)\s*$", line)) and match[2][:2] != "0x":
            periods[match[2]] += int(match[1])
    return periods
