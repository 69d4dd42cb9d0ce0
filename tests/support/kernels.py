"""Made-up kernels: a vmlinux and modules built from tests/programs/kernel, and boots of them.

    boot = Boot(build_kernel(folder), slide=0x1200000)
    boot.load(build_module(folder, "demo"), 0xFFFFFFFFC0000000)
    root = boot.write_root(folder / "root")
    data = boot.record(folder / "perf.data", "schedule", "demo_work+4")
    assert names(data, "--root", root) == ["schedule+0x0", "demo_work+0x4"]

Addresses and bytes come from ld, which links each module where it is loaded.
"""

import json
import os
import re
import struct
from dataclasses import dataclass

from support.perfdata import GUEST_KERNEL, KERNEL, Recording
from support.tools import PROGRAMS, need, perfsym, run, write

RELEASE = "6.1.0-test"
PAGE = 0x1000
MACHINES = {"x86_64": 62, "aarch64": 183}
CODE_MODELS = {"x86_64": ["-mcmodel=kernel", "-fcf-protection=none"], "aarch64": []}
FRAME = re.compile(r"^\s*([0-9a-f]+) (.*?)(?:\+0x([0-9a-f]+))? \((.*)\)$", re.MULTILINE)


def round_up(value, alignment):
    return -(-value // alignment) * alignment


def tool(arch, name):
    return need(f"{arch}-linux-gnu-{name}")


@dataclass(frozen=True)
class Section:
    name: str
    address: int
    offset: int
    size: int
    flags: str
    alignment: int


class Image:
    """An ELF file, as binutils sees it."""

    def __init__(self, path, arch, release, name=None):
        self.path, self.arch, self.release, self.name = path, arch, release, name
        listing = run(need("readelf"), "-SWn", path).stdout
        found = re.search(r"Build ID: (\w+)", listing)
        self.build_id = found and found[1]
        row = r"\] (\S+) +\w+ +(\w{16}) (\w+) (\w+) \w+ +(\w*A\w*) +\d+ +\d+ +(\d+)"
        self.sections = [
            Section(name, int(address, 16), int(offset, 16), int(size, 16), flags, int(alignment))
            for name, address, offset, size, flags, alignment in re.findall(row, listing)
        ]
        lines = run(need("nm"), "-n", "--defined-only", path).stdout.splitlines()
        self.symbols = [(int(at, 16), kind, name) for at, kind, name in map(str.split, lines)]

    def code(self):
        """(address, bytes) for each code section."""
        data = self.path.read_bytes()
        wanted = [section for section in self.sections if "X" in section.flags]
        return [(each.address, data[each.offset : each.offset + each.size]) for each in wanted]


def _compile(arch, output, source, release, *flags):
    output.parent.mkdir(parents=True, exist_ok=True)
    usual = "-O1", "-g", "-fno-pie", "-nostdlib", "-fno-toplevel-reorder", "-fno-unwind-tables"
    usual += ("-fno-asynchronous-unwind-tables",)
    command = tool(arch, "gcc"), *usual, *CODE_MODELS[arch], f'-DRELEASE="{release}"'
    run(*command, "-Wl,--build-id", *flags, "-o", output, source, cwd=PROGRAMS / "kernel")


def build_kernel(folder, *flags, arch="x86_64", release=RELEASE):
    _compile(arch, folder / "vmlinux", "vmlinux.c", release, "-static", "-Tvmlinux.lds", *flags)
    return Image(folder / "vmlinux", arch, release)


def build_module(folder, name, *flags, arch="x86_64", release=RELEASE, depends=""):
    path = folder / f"{name}.ko"
    name = name.replace("-", "_")
    defines = f"-DNAME={name}", f'-DDEPENDS="{depends}"'
    _compile(arch, path, "module.c", release, "-r", f"-Wl,-T,{os.devnull}", *defines, *flags)
    return Image(path, arch, release, name)


def source_line(file, marker):
    lines = (PROGRAMS / "kernel" / file).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if f"LINE {marker} " in line)


def note(build_id):
    return struct.pack("<III4s", 4, len(build_id) // 2, 3, b"GNU") + bytes.fromhex(build_id)


def core_file(ranges, arch="x86_64"):
    """A kcore with these (address, bytes)."""
    fields = 4, MACHINES[arch], 1, 0, 64, 0, 0, 64, 56, len(ranges), 0, 0, 0
    head = b"\x7fELF\2\1\1".ljust(16, b"\0") + struct.pack("<HHIQQQIHHHHHH", *fields)
    body = b""
    for start, data in ranges:
        head += struct.pack("<II6Q", 1, 7, PAGE + len(body), start, 0, *[len(data)] * 2, PAGE)
        body += data
    return head.ljust(PAGE, b"\0") + body


@dataclass
class Load:
    module: Image
    start: int
    size: int
    linked: Image

    @property
    def path(self):
        return f"/lib/modules/{self.module.release}/kernel/{self.module.path.name}"


class Boot:
    def __init__(self, kernel, slide=0):
        self.kernel, self.slide, self.loads = kernel, slide, []
        self.symbols = {name: address + slide for address, _, name in kernel.symbols}

    def load(self, module, start, data_at=None):
        """With `data_at`, all but the code goes there, as it may since Linux 6.4."""
        kept = [s for s in module.sections if not s.name.startswith((".init", ".modinfo"))]
        code = [s for s in kept if "X" in s.flags]
        regions = code, *([s for s in kept if s.flags.strip("MS") == f] for f in ("A", "WA"))
        # The older loader gave the symbol table a page of its own.
        script, size, at = "", 0 if data_at else PAGE, start
        for region in regions:
            first = at
            for section in region:
                at = round_up(at, section.alignment)
                script += f"{section.name} {at:#x} : {{ *({section.name}) }}\n"
                at += section.size
            at = round_up(at, PAGE)
            size += at - first
            at = data_at if data_at and region is code else at
        imports = "".join(f'PROVIDE("{name}" = {at:#x});\n' for name, at in self.symbols.items())
        script = f"{imports}SECTIONS {{\n{script}/DISCARD/ : {{ *(*) }} }}\n"
        output = module.path.with_suffix(f".{self.slide:x}.{start:x}")
        script = write(output.with_name(f"{output.name}.lds"), script)
        run(tool(module.arch, "ld"), "-T", script, "-o", output, module.path)
        linked = Image(output, module.arch, module.release)
        linked.symbols = [symbol for symbol in linked.symbols if symbol[1] != "A"]
        self.symbols |= {name: address for address, _, name in linked.symbols}
        self.loads.append(Load(module, start, size, linked))
        return self

    def address(self, place):
        """From a number, "name" or "name+offset"."""
        if isinstance(place, int):
            return place
        name, _, offset = place.partition("+")
        return self.symbols[name] + int(offset or "0", 0)

    def kallsyms(self):
        lines = [
            f"{at + self.slide:016x} {kind} {name}\n" for at, kind, name in self.kernel.symbols
        ]
        for load in self.loads:
            for at, kind, name in reversed(load.linked.symbols):
                lines.append(f"{at:016x} {kind.lower()} {name}\t[{load.module.name}]\n")
        return "".join(lines)

    def modules(self):
        return "".join(f"{m.module.name} {m.size} 0 - Live {m.start:#x}\n" for m in self.loads)

    def memory(self):
        """(address, bytes) for the kernel's text and for each module's."""
        pieces = [[(at + self.slide, data) for at, data in self.kernel.code()]]
        for sections in pieces + [load.linked.code() for load in self.loads]:
            start, data = sections[0][0], b""
            for at, code in sections:
                data = data.ljust(at - start, b"\0") + code
            yield start, data.ljust(round_up(len(data), PAGE), b"\0")

    def bytes_at(self, place, size):
        at = self.address(place)
        start, data = next((s, d) for s, d in self.memory() if s <= at < s + len(d))
        return data[at - start : at - start + size]

    def patched_memory(self, patches):
        """`patches` maps places to the bytes that the running kernel has there."""
        ranges = [(start, bytearray(data)) for start, data in self.memory()]
        for place, patch in (patches or {}).items():
            at = self.address(place)
            start, data = next((s, d) for s, d in ranges if s <= at < s + len(d))
            data[at - start : at - start + len(patch)] = patch
        return ranges

    def kcore(self, patches=None):
        return core_file(self.patched_memory(patches), self.kernel.arch)

    def write_proc(self, folder, patches=None):
        write(folder / "kallsyms", self.kallsyms())
        write(folder / "modules", self.modules())
        write(folder / "kcore", self.kcore(patches))
        return folder

    def write_root(self, root, *, proc=True, module_files=False, vmlinux=False, patches=None):
        root.mkdir(parents=True, exist_ok=True)
        if proc:
            self.write_proc(root / "proc", patches)
            write(root / "proc/version", f"Linux version {self.kernel.release} (test@example)\n")
            write(root / "sys/kernel/notes", note(self.kernel.build_id))
        if vmlinux:
            write(root / f"boot/vmlinux-{self.kernel.release}", self.kernel.path)
        for load in self.loads:
            notes = root / "sys/module" / load.module.name / "notes"
            if proc:
                write(notes / ".note.gnu.build-id", note(load.module.build_id))
            if module_files:
                write(root / load.path[1:], load.module.path)
        return root

    def add_maps(self, recording, *, kernel_id=True, module_ids=False, guest=None, **more):
        """`more`: the kernel map's `reference` symbol, and its `end` as a place."""
        where = {"mode": GUEST_KERNEL, "pid": guest} if guest else {"mode": KERNEL, "pid": -1}
        name = f"[guest.kernel.kallsyms.{guest}]" if guest else "[kernel.kallsyms]"
        reference = more.get("reference", "_text")
        start, end = self.symbols[reference], self.address(more.get("end", "_etext"))
        recording.kernel_map(start, end - start, reference, name=name, **where)
        if kernel_id:
            recording.build_id(name, self.kernel.build_id, **where)
        for load in self.loads:
            recording.module_map(load.start, load.size, load.path, **where)
            if module_ids:
                recording.build_id(load.path, load.module.build_id, **where)

    def record(self, path, *places, **options):
        """A recording with one sample at each place. `options` are those of add_maps()."""
        recording = Recording(arch=self.kernel.arch, release=self.kernel.release)
        self.add_maps(recording, **options)
        for place in places:
            recording.sample(self.address(place))
        path.parent.mkdir(parents=True, exist_ok=True)
        return recording.write(path)


@dataclass(frozen=True)
class Frame:
    address: int
    symbol: str
    offset: int
    object: str

    def __str__(self):
        return self.symbol if self.offset is None else f"{self.symbol}+{self.offset:#x}"

    @property
    def owner(self):
        """ "kernel", or a module's name as the kernel spells it."""
        name = re.sub(r"\.ko(\.\w+)?$", "", self.object.rpartition("/")[2]).strip("[]")
        return "kernel" if "kernel.kallsyms" in name else name.replace("-", "_")


def parse_frames(text):
    return [
        Frame(int(address, 16), symbol, int(offset, 16) if offset else None, path)
        for address, symbol, offset, path in FRAME.findall(text)
    ]


def frames(data, *flags):
    fields = "-F", "ip,sym,symoff,dso", "--no-inline"
    return parse_frames(perfsym("script", "-i", data, *fields, *flags).stdout)


def names(data, *flags):
    return [str(frame) for frame in frames(data, *flags)]


def sources(data, name, *flags):
    """What `why` says about the sources of the one object with `name` in its own."""
    (found,) = json.loads(perfsym("why", "--json", "-i", data, *flags, name).stdout)["objects"]
    return found["sources"]


def source(data, name, suffix, *flags):
    """The one whose path ends in `suffix`."""
    (found,) = (each for each in sources(data, name, *flags) if each["path"].endswith(suffix))
    return found


def vmcore(boot, patches=None, **changes):
    """An x86 dump as from QEMU: memory by physical address, page tables, and a VMCOREINFO."""
    memory, tables = bytearray(PAGE), {(): 0}

    def add_page(data=b""):
        memory.extend(data.ljust(PAGE, b"\0"))
        return len(memory) - PAGE

    for start, data in boot.patched_memory(patches):
        for at in reversed(range(0, len(data), PAGE)):
            path = tuple((start + at) >> shift & 511 for shift in (39, 30, 21, 12))
            for depth in range(1, 5):
                if path[:depth] not in tables:
                    tables[path[:depth]] = add_page(data[at : at + PAGE] if depth == 4 else b"")
                    entry = tables[path[: depth - 1]] + 8 * path[depth - 1]
                    struct.pack_into("<Q", memory, entry, tables[path[:depth]] | 1 | 1 << 63)

    facts = {
        "OSRELEASE": boot.kernel.release,
        "BUILD-ID": boot.kernel.build_id,
        "SYMBOL(_stext)": f"{boot.address('_stext'):x}",
        "SYMBOL(init_top_pgt)": "ffffffff80005000",
        "NUMBER(phys_base)": -0x5000,
    } | changes
    text = "".join(f"{key}={value}\n" for key, value in facts.items() if value).encode()
    notes = struct.pack("<III12s", 11, len(text), 0, b"VMCOREINFO") + text + bytes(-len(text) % 4)
    core = bytearray(core_file([(0, b""), (0, memory)]))
    struct.pack_into("<II4Q", core, 64, 4, 0, 0x100, 0, 0, len(notes))
    core[0x100 : 0x100 + len(notes)] = notes
    return bytes(core)


def add_bpf_program(recording, start, code, lines, tag="00000000000000ab"):
    """Stores a program in the header as perf does. `lines` has (offset, number, text)."""
    strings, records = b"\0a.bpf.c\0", b""
    for _, number, text in lines:
        records += struct.pack("<4I", 0, 1, len(strings), number << 10 | 3)
        strings += text.encode() + b"\0"
    addresses = b"".join(struct.pack("<Q", start + offset) for offset, _, _ in lines)
    data = struct.pack("<QI", start, len(code)) + records + addresses + code

    count, info = (
        struct.unpack_from("<I", recording.features.get(25, bytes(4)))[0] + 1,
        bytearray(208),
    )
    struct.pack_into(
        "<I8sI4xQ", info, 4, count, bytes.fromhex(tag), len(code), len(data) - len(code)
    )
    struct.pack_into("<IIQQI", info, 104, 1, 1, 0, 8, count)
    struct.pack_into("<IQQIII", info, 148, len(lines), 12, 12 + len(records), len(lines), 16, 8)
    btf = struct.pack("<HBB5I", 0xEB9F, 1, 0, 24, 0, 0, 0, len(strings)) + strings
    for feature, entry in (
        (25, struct.pack("<IIQ", len(info), len(data), 0b11011001) + info + data),
        (26, struct.pack("<II", count, len(btf)) + btf),
    ):
        earlier = recording.features.get(feature, b"")[4:]
        recording.features[feature] = struct.pack("<I", count) + earlier + entry
    recording.ksymbol(start, len(code), f"bpf_prog_{tag}_probe")
