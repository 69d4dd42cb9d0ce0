"""One small recording of each kind, and a root that has every kind of file that they need."""

import lzma
import platform
import shutil

import pytest

from support import binaries, jit, kernels, logs, tracing
from support.perfdata import CONTEXT_KERNEL, CONTEXT_USER, GUEST_KERNEL, Recording
from support.stepper import step
from support.tools import PROGRAMS, compile_program, need, perfsym, run, write
from support.traced import everything_traced

C_SOURCES = "inlined_main.c", "inlined_churn.c"
GUEST = 100


class Inputs:
    """Writes root/, guests/ and NAME.data into `folder`. Each sample comes `repeat` times."""

    def __init__(self, folder, repeat=1):
        if platform.machine() != "x86_64":
            pytest.skip("runs x86 programs")
        self.folder, self.root, self.repeat = folder, folder / "root", repeat
        self.programs = self.root / "opt"
        self.programs.mkdir(parents=True)
        for source in (*C_SOURCES, "inlined.h"):
            write(self.root / "src" / source, PROGRAMS / source)
        self.add_user()
        self.add_dwarf()
        self.add_kernel()
        self.add_jit()
        self.add_trace()
        everything_traced().save(folder / "spans.data")
        flags = "--source", "--root", "root", "-i", "user.data", "-o", "user.psym"
        perfsym("archive", *flags, cwd=folder)

    def build(self, name, *arguments, **options):
        folders = f"-fdebug-prefix-map={PROGRAMS}=/src", f"-fdebug-prefix-map={self.root}="
        return compile_program(self.programs / name, "-O2", "-g", *folders, *arguments, **options)

    def add_user(self):
        """Frame-pointer stacks in programs that each keep their debug information another way."""
        plain, mini = self.build("plain", *C_SOURCES, "-gz"), self.build("mini", *C_SOURCES, "-O1")
        linked, shrunk = self.build("linked", *C_SOURCES, "-Os"), self.build("shrunk", *C_SOURCES)
        split = self.build("split", *C_SOURCES, "-gsplit-dwarf")
        templates = self.build("templates", "inlined.cc", compiler="g++")
        recording, stacks = Recording(), []
        for pid, program in enumerate((plain, mini, linked, shrunk, split, templates), 1):
            recording.comm(pid, program.name)
            bias = binaries.map_program(recording, program, path=f"/opt/{program.name}", pid=pid)
            symbols = binaries.symbols_of(program).items()
            code = [s for name, s in symbols if name in ("main", "churn") or "Sorter3run" in name]
            for eighth in range(1, 8, 3):
                stacks.append((pid, [bias + s.address + s.size * eighth // 8 for s in code]))
        for pid, stack in stacks * self.repeat:
            recording.sample(stack[0], pid, chain=[CONTEXT_USER, *stack])
        recording.write(self.folder / "user.data")
        need("zstd")
        recording.write(self.folder / "packed.data", compressed=2)
        recording.write(self.folder / "piped.data", pipe=True)

        def tool(name, *arguments):
            run(need(name), *arguments, cwd=self.programs)

        tool("objcopy", "--only-keep-debug", "linked", "linked.debug")
        tool("objcopy", "--compress-debug-sections=zstd", "linked.debug")
        tool("objcopy", "-S", "--add-gnu-debuglink=linked.debug", "linked")
        tool("objcopy", "-g", "mini", "symbols")
        write(self.programs / "symbols", lzma.compress((self.programs / "symbols").read_bytes()))
        tool("objcopy", "-S", "--add-section=.gnu_debugdata=symbols", "mini")
        tool("dwz", "-m", "common.debug", "shrunk", shutil.copy(shrunk, self.folder))

    def add_dwarf(self):
        program = self.build("stepper", "stepper.c", "-Wl,-z,lazy")
        stepped = step(program, "signal")
        stepped.maps = [(*at, name.removeprefix(str(self.root))) for *at, name in stepped.maps]
        stepped.samples = stepped.samples[:4] * self.repeat
        stepped.write(self.folder / "dwarf.data")

    def add_kernel(self):
        """root/ has a kcore and the files; guests/ has only the files."""
        built = self.folder / "built"
        boot = kernels.Boot(kernels.build_kernel(built), 0x1E00000)
        boot.load(kernels.build_module(built, "demo"), 0xFFFFFFFF80100000)
        patches = {"cpu_startup_entry": bytes.fromhex("0f1f440000")}
        boot.write_root(self.root, vmlinux=True, module_files=True, patches=patches)
        guest = boot.write_root(self.folder / f"guests/{GUEST}", proc=False, vmlinux=True)
        write(guest / "proc/version", self.root / "proc/version")
        write(
            guest / f"{boot.loads[0].path[1:]}.xz", lzma.compress((built / "demo.ko").read_bytes())
        )

        host, guest = Recording(release=kernels.RELEASE), Recording(release=kernels.RELEASE)
        boot.add_maps(host, module_ids=True)
        boot.add_maps(guest, guest=GUEST)
        host.ksymbol(0xFFFFFFFF80200000, 0x40, "bpf_prog_demo")
        host.text_poke(boot.address("do_idle"), boot.bytes_at("do_idle", 1), b"\x90")
        places = "cpu_startup_entry", "schedule+4", "demo_work+4", 0xFFFFFFFF80200000
        stack = [boot.address(place) for place in places]
        for place in stack * self.repeat:
            host.sample(place, chain=[CONTEXT_KERNEL, place, *stack[1:3]])
            guest.sample(place, GUEST, mode=GUEST_KERNEL)
        host.write(self.folder / "kernel.data")
        guest.write(self.folder / "guest.data")

        faulty = kernels.build_module(built, "faulty", "faults.c")
        write(self.root / f"lib/modules/{kernels.RELEASE}/faulty.ko", faulty.path)
        frame = "/opt/plain(main+0x0)[0x401000]"
        write(self.folder / "oops.txt", logs.joined([*logs.Code(faulty).oops(), frame]))

    def add_jit(self):
        dump = jit.Dump().lines(9, 0, (0, 1, b"a.js"), (4, 2, b"b.js"))
        dump.load(10, 0, "Ljava/io/File;setLength(J)V", 1).load(10, 16, "moved", 2)
        write(self.root / jit.DUMP[1:], dump.move(11, 16, 0x40, 2).data)
        names = "10080 10 _RNvC4demo4main\n10090 10 _RNvC4demou8gdel_5qa\n100a0 10 a\ab\n"
        write(self.root / jit.MAP[1:], names)
        offsets = [0, 0x40, 0x80, 0x90, 0xA0, 0x100] * self.repeat
        jit.record(self.folder, offsets, with_dump=True).rename(self.folder / "jit.data")

    def add_trace(self):
        raw = tracing.payload(b"eth0")
        recording = tracing.tick_recording(raw, f"{tracing.FORMAT}{tracing.PRINT}\n")
        for _ in range(self.repeat):
            recording.sample(tracing.TEXT, raw=raw)
        recording.write(self.folder / "trace.data")
        symbols = (0, "_text"), (0x100, "on_tick"), (0x1000, "_etext")
        lines = (f"{tracing.TEXT + offset:x} T {name}\n" for offset, name in symbols)
        write(self.folder / "kallsyms", "".join(lines))
