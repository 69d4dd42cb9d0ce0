"""The fuzzing targets: for each, a folder to run in and seeds, made with the tests' builders."""

import contextlib
import io
import itertools
import struct
import tarfile
from functools import cached_property
from pathlib import Path

from support import binaries, go_table, jit, kernels, logs, tracing
from support.counting import CountsRecording
from support.everything import everything
from support.perfdata import CONTEXT_KERNEL, CONTEXT_USER, Recording
from support.simulated_pmu import MACHINES
from support.tools import ROOT, compile_program, need, perfsym, run, write
from support.traced import everything_traced
from support.zips import aligned_zip

LIBRARY = "/lib/subject.so"
MODULE_START = 0xFFFFFFFFC0000000
STACK = 0x7FFC0000
FUNCTIONS = "leaf", "branch", "unusual", "_ZN4demo3BoxIiE4openEPKcRS1_"
COMPACT = "-Wl,-z,noseparate-code,-z,norelro,-z,max-page-size=16,-z,common-page-size=16"


class Parts:
    """What the stages are made of. Each is built once, when it is first needed."""

    def __init__(self, folder):
        self.folder = folder
        self.numbers = itertools.count()
        folder.mkdir(parents=True, exist_ok=True)

    def library(self, flags="", compiler="gcc"):
        output = self.folder / f"subject-{next(self.numbers)}.so"
        usual = "-O2", "-shared", "-fPIC", "-nostdlib", "-Wl,--build-id", COMPACT
        source = ROOT / "fuzz/subject.c"
        return compile_program(output, source, *usual, *flags.split(), compiler=compiler)

    @cached_property
    def debuggable(self):
        return self.library("-g")

    @cached_property
    def boot(self):
        kernel = kernels.build_kernel(self.folder, COMPACT)
        module = kernels.build_module(self.folder, "demo")
        return kernels.Boot(kernel, slide=0x1200000).load(module, MODULE_START)

    def add_kernel(self, recording, **options):
        self.boot.add_maps(recording, **options)
        places = [self.boot.address(place) for place in ("schedule+4", "demo_work+4")]
        for place in places:
            recording.sample(place, chain=[CONTEXT_KERNEL, *places])
        return recording

    def machine(self, folder):
        """Writes a root with a library and a kernel. Returns a recording of both."""
        write(folder / "root" / LIBRARY[1:], self.debuggable)
        self.boot.write_root(folder / "root", module_files=True)
        recording = add_library(Recording(release=kernels.RELEASE), self.debuggable)
        self.add_kernel(recording).write(folder / "perf.data")
        return recording


def add_library(recording, library, depth=0, registers=(8, 7, 6)):
    """Samples each function, over a stack that returns to all. `registers`: pc, sp and fp."""
    if depth:
        # Only code is unwound, so the data that shares its page is not mapped. The build-id keeps
        # the file from being rejected for samples that lie inside instructions.
        bias = binaries.map_program(recording, library, path=LIBRARY, only_code=True)
    else:
        bias = binaries.map_program(recording, library, path=LIBRARY, with_id=False, inode=0)
    symbols = binaries.symbols_of(library)
    starts = [(bias + symbols[name].address, symbols[name].size) for name in FUNCTIONS]
    places = [start + size * step // (depth + 1) for start, size in starts for step in range(depth)]
    places += [start + size // 2 for start, size in starts]
    stack = recording.words(*(word for place in places for word in (STACK + 64, place)))
    for place in places:
        regs = dict.fromkeys(range(max(registers) + 1), STACK + 16)
        regs |= {registers[0]: place, registers[1]: STACK}
        recording.sample(place, chain=[CONTEXT_USER], regs=regs, stack=stack)
    return recording


class Stage:
    """`program` is the fuzzer that runs in `folder`."""

    def __init__(self, folder, parts):
        self.folder, self.parts = folder, parts
        self.program = "source"
        self.seed_count = self.case_count = 0

    def seed(self, *inputs):
        for data in inputs:
            write(self.folder / "seeds" / str(self.seed_count), data)
            self.seed_count += 1

    @contextlib.contextmanager
    def case(self, path, recording, *more_seeds):
        """Yields a root to fill; see source.c. What it then has at `path` is a seed."""
        folder = self.folder / str(self.case_count)
        (folder / "root").mkdir(parents=True)
        yield folder / "root"
        recording.write(folder / "perf.data")
        (folder / "input").symlink_to(f"root{path}")
        seeds = (folder / "input").read_bytes(), *more_seeds
        self.seed(*(bytes([self.case_count]) + data for data in seeds))
        self.case_count += 1

    def library_case(self, library, *variants, arch="x86_64", **sampling):
        recording = add_library(Recording(arch), library, **sampling)
        recording.register_abi = 1 if arch == "i686" else 2
        with self.case(LIBRARY, recording, *map(Path.read_bytes, variants)) as root:
            write(root / LIBRARY[1:], library)

    def kernel_case(self, path, contents=None, *more_seeds, ids=False, **root_options):
        recording = Recording(release=kernels.RELEASE)
        self.parts.add_kernel(recording, kernel_id=ids, module_ids=ids)
        with self.case(path, recording, *more_seeds) as root:
            self.parts.boot.write_root(root, **root_options)
            if contents:
                write(root / path[1:], contents)

    def jit_case(self, path, contents, *more_seeds, with_dump=False):
        recording = Recording()
        recording.event(use_clockid=1)
        if with_dump:
            recording.mmap(jit.PID, 0x9000, 0x1000, path, time=1)
        recording.mmap(jit.PID, jit.CODE, 0x10000, "//anon", jit.CODE, time=2)
        for time, offset in enumerate((0, 0x14, 0, 0x40), 1):
            registers = {6: STACK + 8, 7: STACK, 8: jit.CODE + offset}
            copied = {"regs": registers, "stack": recording.words(*[jit.CODE + 0x16] * 4)}
            recording.sample(jit.CODE + offset, pid=jit.PID, time=100 * time, chain=[], **copied)
        with self.case(path, recording, *more_seeds) as root:
            write(root / path[1:], contents)


TARGETS = {}


def target(function):
    TARGETS[function.__name__.replace("_", "-")] = function
    return function


@target
def recording(stage):
    stage.program = "recording"
    machine = stage.parts.machine(stage.folder)
    traced = tracing.tick_recording(tracing.payload(b"eth0"), tracing.FORMAT + tracing.PRINT)
    both_orders = (everything(byte_order=order) for order in "<>")
    for each in machine, traced, *both_orders:
        stage.seed(each.to_bytes(), each.to_bytes(pipe=True))
    stage.seed(machine.to_bytes(compressed=1), machine.to_bytes(pipe=True, compressed=2))

    spans = everything_traced()
    for cpus in range(8):
        spans.features[7] = spans.pack("II", cpus, cpus)
        stage.seed(spans.to_bytes())

    probed = Recording()
    kernels.add_bpf_program(probed, MODULE_START, b"\x90\xc3", [(0, 3, "a();"), (1, 4, "}")])
    probed.sample(MODULE_START, addr=MODULE_START, data_src=0x42, weight=3)
    stage.seed(probed.to_bytes())

    kept = jit.kept_logs()
    stage.seed(kept.to_bytes(), kept.to_bytes(pipe=True))

    # Only perf writes all the features of a header, and only where it may sample.
    command = need("perf"), "record", "-N", "-e", "cpu-clock:u", "-k", "mono", "-o", "real.data"
    if run(*command, "true", cwd=stage.folder, status=None).returncode == 0:
        stage.seed(stage.folder / "real.data")


@target
def counts(stage):
    """The recordings of `stat record`. The number of CPUs chooses how they are shown."""
    stage.program = "recording"
    (stage.folder / "root").mkdir(exist_ok=True)
    maps = [0, 1], b"\1\0\1\0\4\0\3\0\0\0", b"\2\0\0\0\0\0\1\0"
    for cpu_count, cpus in zip(range(2, 20), itertools.cycle(maps), strict=False):
        made = CountsRecording(byte_order="<>"[cpu_count % 2])
        clock, cycles = made.event("task-clock", config=1), made.event("cycles", type=0, config=0)
        instructions = made.event("instructions", type=0, config=1, leader=cycles)
        made.measure(clock, "msec", 1e-6)
        made.topology(*((cpu % 2, 0, cpu // 2) for cpu in range(cpu_count)))
        made.begin(cpus, [(7, "seven")], interval=cpu_count % 2 * 1000)
        for second in 1, 2:
            for event, cpu in itertools.product((clock, cycles, instructions), (0, 1)):
                made.count(event, second * 10**6, second * 1000, second * 900, cpu=cpu)
            made.end_round(second * 10**9)
        stage.seed(made.to_bytes())


@target
def events(stage):
    stage.program = "events"
    devices = stage.folder / "root/sys/bus/event_source/devices"
    for name, pmu in (MACHINES["intel-server"].pmus | MACHINES["intel-hybrid"].pmus).items():
        cpus = {"cpus": pmu.cpus[0]} if pmu.cpus else {}
        for path, text in {"type": pmu.type, **cpus, **pmu.files}.items():
            write(devices / name / path, f"{text}\n")
    for number, name in enumerate(("uprobe", "kprobe"), 8):
        write(devices / name / "type", f"{number}\n")
    for number, name in enumerate(("sched_switch", "sched_waking"), 300):
        write(stage.folder / "root/sys/kernel/tracing/events/sched" / name / "id", f"{number}\n")
    stage.seed(
        "cycles:upp,L1-dcache-load-misses,r01c2:G,duration_time,sched:sched_*",
        "{slots,topdown-retiring,cpu_core/mem-loads,ldlat=30/P}:SW,power/energy-pkg/",
        "cpu/event=0x3c,inv,name='a,b',period=9,call-graph=dwarf,stack-size=64,branch_type=any/k",
        "uprobe:./a.out:std::vector<int>::at+0x4/max-stack=3/,uretprobe:libc:ma*,sdt:a:b:c",
        "kprobe:ext4:super.c:120,kretprobe:0xffff0000,mem:0x1000/8:rw,mem:counter+4:x",
        *("0,2-3", "dwarf,8192", "any_call,u", "ax,bx", "64M", "monotonic", "signal,1G,30s"),
    )


@target
def zip_library(stage):
    library = stage.parts.library()
    entries = {"lib/subject.so": library.read_bytes()}
    plain, offsets = aligned_zip(entries)
    recording = Recording()
    recording.mmap(1, 0x70000000, 0x2000, "/base.apk", offsets["lib/subject.so"])
    recording.sample(0x70000000 + binaries.symbols_of(library)["leaf"].address)
    wide, _ = aligned_zip(entries, prefix=b"#!", zip64=True, comment=b"comment")
    with stage.case("/base.apk", recording, wide) as root:
        write(root / "base.apk", plain)


@target
def tracepoint(stage):
    stage.program = "tracepoint"
    (stage.folder / "root").mkdir()
    fields = """
field:u8 mac[6]; offset:20; size:6; signed:0;
field:const char __attribute__((user)) * path; offset:8; size:8; signed:0;
field:__u8 address[sizeof(struct in6_addr)]; offset:20; size:16; signed:0;
field:__data_loc cpumask_t cpus; offset:4; size:4; signed:0;
field:__rel_loc u64[] words; offset:4; size:4; signed:0;
field:char rest[]; offset:20; size:0;

print"""
    head = tracing.FORMAT.replace("\n\nprint", fields)
    for print_format in (
        tracing.PRINT,
        '"%s", __print_flags(REC->count & ~4, "|", { (u8)1 << 0, "A" }, { -1, ((void *)0) })',
        '"%-8s", REC->count ? __print_symbolic((REC)->count, { 1 | 2, "B" }, ) : "no" "ne"',
        '"%s %s", __print_hex(REC->mac, 6), __print_hex_str(__get_dynamic_array(words), 2)',
        '"%s", __print_array(REC->mac, __get_dynamic_array_len(name) / sizeof(u64), 2)',
        '"%pM %pI6c %pISpc %pUb", REC->mac, REC->address, REC->address, REC->address',
        '"%*ph %.*s %s", 2, __get_dynamic_array(name), REC->count, REC->rest, REC->path',
        '"%s %s", __get_cpumask(cpus), __get_bitmask(cpus)',
        "\"%c%% %#06lx\\n\", !REC->mac[1] ? 'a' : 'b', ((u8 *)REC->mac)[2] * 3 - jiffies % 10",
        '"%hhu", __builtin_expect(!!(REC->count >= 2 && sizeof(long) != 4), 0)',
    ):
        text = f'{head}{print_format}\n\0{tracing.TEXT + 0x104:#x} : "text"\n\0'
        stage.seed(text.encode() + tracing.payload(b"a name that fills every field"))


@target
def kernel_text(stage):
    boot = stage.parts.boot
    edited = "\ufeff" + boot.kallsyms().replace("\n", "\r\n").replace("ffff", "0xFFFF", 1)
    system_map = "".join(f"{at:016x} {kind} {name}\n" for at, kind, name in boot.kernel.symbols)
    index = "kernel/demo.ko: kernel/other.ko.xz\nkernel/other.ko.xz:\n"
    stage.kernel_case("/proc/kallsyms", None, edited.encode())
    stage.kernel_case("/proc/modules", None, b"a 4096 1 b,c, Loading 0x0 (OE+)\n")
    stage.kernel_case("/proc/version")
    stage.kernel_case(f"/boot/System.map-{kernels.RELEASE}", system_map, proc=False)
    stage.kernel_case(f"/lib/modules/{kernels.RELEASE}/modules.dep", index)


@target
def notes(stage):
    other = struct.pack("<III8s4s", 6, 3, 256, b"Linux", b"abc")
    for path, image in (
        ("/sys/kernel/notes", stage.parts.boot.kernel),
        ("/sys/module/demo/notes/.note.gnu.build-id", stage.parts.boot.loads[0].module),
    ):
        stage.kernel_case(path, None, other + kernels.note(image.build_id), ids=True)

    body = struct.pack("<3Q", 0x400, 0x500, 0x600) + b"demo\0start\0-4@%edi\0\0"
    marker = struct.pack("<III8s", 8, len(body), 3, b"stapsdt") + body
    library, markers = stage.parts.library(), write(stage.parts.folder / "markers", 2 * marker)
    run(need("objcopy"), f"--add-section=.note.stapsdt={markers}", library)
    stage.library_case(library)


@target
def perf_map(stage):
    text = "10000 40 old\n0x10010 0x10 with spaces\r\n\n1003A\t8\t_ZN1a1bEv\n10000 8 _RNvC1a1b"
    stage.jit_case(jit.MAP, text, b"10000 8 py::f\n10010 b py::g\n")


@target
def jitdump(stage):
    def dump(order):
        made = jit.Dump(order).lines(90, 0, (0, 1, b"a.js"), (4, 2, b"\xff"))
        made.load(100, 0, "first", 1).frames(140, b"\x41\x0e\x10").load(150, 16, "second", 2)
        made.frames(160, b"\x0c\6\x10\x86\2")
        return made.load(250, 0, "third", 3).move(350, 0, 0x40, 3).add(3, 400, b"").data

    stage.jit_case(jit.DUMP, dump("<"), dump(">"), with_dump=True)


def foreign_libraries(stage, flags, **sampling):
    library = stage.parts.library
    stage.library_case(library(f"{flags} -m32"), arch="i686", **sampling)
    arm64 = library(f"{flags} --target=aarch64-linux-gnu -fuse-ld=lld", "clang")
    stage.library_case(arm64, arch="aarch64", registers=(32, 31, 29), **sampling)


@target
def unwinder(stage):
    for flags in "", "-Wl,--no-eh-frame-hdr", "-g1 -fno-asynchronous-unwind-tables":
        stage.library_case(stage.parts.library(f"-fno-omit-frame-pointer {flags}"), depth=3)
    foreign_libraries(stage, "", depth=3)


@target
def sframe(stage):
    """Each seed has a .sframe and no other unwind data."""
    library = stage.parts.library("-Wa,--gsframe")
    run(need("objcopy"), "-R", ".eh_frame", "-R", ".eh_frame_hdr", library)
    stage.library_case(library, depth=3)


@target
def elf(stage):
    library = stage.parts.library
    bare = bytearray(library("-s -Wl,--hash-style=both").read_bytes())
    bare[0x28:0x30], bare[0x3C:0x40] = bytes(8), bytes(4)  # no section headers
    linked = library("-s")
    packed = write(linked.with_suffix(".xz"), run("xz", "-0", input=bytes(bare)).stdout)
    sections = f"--add-section=.gnu_debugdata={packed}", f"--add-gnu-debuglink={packed}"
    run(need("objcopy"), *sections, linked)
    variants = library("-fcf-protection -Wl,-z,ibtplt"), library("-fno-plt"), linked
    stage.library_case(library(), *variants, write(linked.with_suffix(".bare"), bytes(bare)))
    foreign_libraries(stage, "")

    module = stage.parts.boot.loads[0]
    stage.kernel_case(module.path, module_files=True)
    stage.kernel_case(module.path, proc=False, module_files=True, vmlinux=True)
    stage.kernel_case(f"/boot/vmlinux-{kernels.RELEASE}", proc=False, vmlinux=True)
    stage.kernel_case("/proc/kcore", ids=True)


@target
def dwarf(stage):
    for compiler, flags in (
        ("gcc", "-gdwarf-5"),
        ("gcc", "-gdwarf-2"),
        ("gcc", "-gdwarf-4 -gdwarf64 -flto -ffat-lto-objects"),
        ("gcc", "-g -gz"),
        ("clang", "-gdwarf-5 -ffunction-sections"),
    ):
        stage.library_case(stage.parts.library(flags, compiler), depth=1)
    for version in 4, 5:
        split = stage.parts.library(f"-gdwarf-{version} -gsplit-dwarf")
        (part,) = split.parent.glob(f"{split.name}*.dwo")
        with stage.case(part, add_library(Recording(), split)) as root:
            write(root / LIBRARY[1:], split)
            write(root / part.relative_to("/"), part)


@target
def types(stage):
    for compiler, flags in (
        ("gcc", "-g"),
        ("clang", "-gdwarf-4 -O0"),
        ("clang", "-g --target=aarch64-linux-gnu -fuse-ld=lld"),
    ):
        sources = ROOT / "tests/programs/items.c", ROOT / "tests/programs/kernel/faults.c"
        library = stage.parts.library(f"{flags} {' '.join(map(str, sources))}", compiler)
        stage.library_case(library, arch="aarch64" if "aarch64" in flags else "x86_64", depth=1)


@target
def kernel_tables(stage):
    """BTF, the lists of patch sites, and the page tables of a dump."""
    folder = stage.parts.folder / "tables"
    kernel = kernels.build_kernel(folder, COMPACT, "faults.c", "patched.c")
    run(need("pahole"), f"--btf_encode_detached={folder / 'btf'}", kernel.path)
    run(need("strip"), "-g", kernel.path)
    module = kernels.build_module(folder, "demo", "-g0", "patched.c")
    boot = kernels.Boot(kernel, slide=0x1200000)
    boot.load(module, MODULE_START)
    recording = Recording(release=kernels.RELEASE)
    boot.add_maps(recording, module_ids=True)
    own = next(at for at, _, name in kernel.symbols if name == "patched") + boot.slide
    for place in "fault", "patched", own:
        recording.sample(boot.address(place))
    for path, contents in (
        ("/sys/kernel/btf/vmlinux", folder / "btf"),
        ("/proc/kcore", kernels.vmcore(boot)),
        (f"/boot/vmlinux-{kernels.RELEASE}", kernel.path),
        (boot.loads[0].path, module.path),
    ):
        with stage.case(path, recording) as root:
            boot.write_root(root, vmlinux=True, module_files=True, patches={"patched": b"\x0f\x1f"})
            write(root / path[1:], contents)


@target
def log(stage):
    stage.program = "log"
    folder, root = stage.parts.folder / "logged", stage.folder / "root"
    kernel = logs.Code(kernels.build_kernel(folder, COMPACT, "faults.c"))
    module = logs.Code(kernels.build_module(folder, "demo", "faults.c"))
    write(root / f"boot/vmlinux-{kernels.RELEASE}", kernel.image.path)
    write(root / f"lib/modules/{kernels.RELEASE}/demo.ko", module.image.path)
    write(root / LIBRARY[1:], stage.parts.debuggable)
    leaf = binaries.symbols_of(stage.parts.debuggable)["leaf"].address
    others = [
        f"Linux version {kernels.RELEASE} (a@b) #1 SMP",
        f"@[\n    outer+{kernel.after_call('outer')}\n    fault+0\n]: 1\n => fault",
        f"a[1]: segfault at 0 ip {0x7000 + leaf:x} sp 0 error 4 in subject.so[7000+1000]",
        f"Code: {'90 ' * 42}<8b> 05 00 00 00 00",
        f"{LIBRARY}(leaf+0x2)[0x7f0000001000]\n  #0 0x7f00 ({LIBRARY}+{leaf:#x})",
    ]
    for text in logs.joined(kernel.oops()), logs.joined(module.oops(), ""), "\n".join(others):
        stage.seed(text, f"{text}\n")


@target
def go(stage):
    functions = dict(zip(FUNCTIONS, (0, 0, go_table.WRITES_SP, go_table.TOP_FRAME), strict=True))
    for version in 18, 26:
        output = stage.parts.folder / f"go-{version}.so"
        library = go_table.build_library(output, functions, version, COMPACT)
        run(need("strip"), "-o", stripped := output.with_suffix(".stripped"), library)
        stage.library_case(library, stripped, depth=3)


@target
def demangler(stage):
    names = (
        "_D3std4conv__T2toTAyaZ__TQlTHiG4lZQuFNaNbNfxlPFZvDxFKiZiZQz.part.0",
        "_D1a__T1bVAyaa2_0a41VdeN18P3VHiiA1i1N2VS1a1sS2nw1_41S_D1a1fFZvX1cVui65Z4__S16__ctorMxFZv",
        "_D1a1b6__initZ",
        "_Z1fIiEv" + "1aIiE" * 200 + "RT_" * 20,
    )
    lines = (
        f"{jit.CODE + at:x} 4 {name}" for at, name in zip((0, 0x14, 0x40), names, strict=False)
    )
    stage.jit_case(jit.MAP, "\n".join(lines), f"{jit.CODE:x} 4 {names[-1]}".encode())


@target
def archive(stage):
    stage.program = "archive"
    stage.parts.machine(stage.folder)
    perfsym("archive", "--root", "root", "-o", "seed.psym", cwd=stage.folder)
    whole = (stage.folder / "seed.psym").read_bytes()
    tar = run(need("zstd"), "-d", input=whole).stdout
    with tarfile.open(fileobj=io.BytesIO(tar)) as members:
        stage.seed(whole, tar, members.extractfile("objects").read())


@target
def query(stage):
    stage.program = "query"
    stage.parts.machine(stage.folder)
    stage.seed(
        f"{stage.parts.boot.address('schedule'):x} 0x56550400\nleaf+4\nschedule+0x2\nface\n",
        "[   1.5] Call Trace:\n[   1.6]  ? demo_work+0x4/0x20 [demo]\nRIP: 0010:schedule+0x1/0x9\n",
        "# a comment\r\n[<ffffffff82200010>] demo::Box<int>::open\n",
    )


@target
def field_filter(stage):
    stage.program = "filter"
    (stage.folder / "root").mkdir(exist_ok=True)
    everything_traced().write(stage.folder / "perf.data")
    stage.seed(
        'prev_state & 2 && (prev_comm ~ "s*[a-z]" || !(CPU & CPUS{0-1,3}))',
        "call_site.function != vfs_write || ret <= -0xb || COMM == 'client'",
        "block_rq_issue,block:block_rq_complete,dev,sector=sector",
        "sys_enter,sys_exit,tid,id",
        *("1.5,+2s 300ms,", "10%/2,30%-40%", "2027-01-02 14:30:05.25+01:00,15:00Z"),
        *("+comm,sched_switch.prev_state,time,srcline,trace", "trace:-period,+ip,sym"),
    )


def build_stage(name, folder, parts):
    """Returns the name of the program to run in `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    stage = Stage(folder, parts)
    TARGETS[name](stage)
    return stage.program
