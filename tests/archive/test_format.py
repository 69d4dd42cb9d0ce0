"""The numbers that stored files hold stay what they are, and no kind of fact goes unwritten."""

import io
import os
import re
import shutil
import socket
import struct
import tarfile

import pytest
from support import jit, kernels
from support.binaries import map_program, symbols_of
from support.perfdata import Recording
from support.tools import PROGRAMS, ROOT, compile_program, need, perfsym, run, write


def counted(prefix, names):
    return {prefix + name: number for number, name in enumerate(names.split())}


# A new constant goes at the end of its list here, and in docs/archive.md.
STORED_ENUMS = {
    "fact_kind": counted(
        "FACT_",
        """SYMBOL DATA_SYMBOL LINES UNWIND_RULE SEGMENT_AT SEGMENT_OF COVERS VERSION SOURCE_LINE
        NAME BEST_CODE FILE_CODE LIVE_CODE RECORDED_CODE PER_CPU_SYMBOL FOLDED SOURCE_STAMP
        SOURCE_WITHHELD TYPE ACCESSES PATCH REFERENCE""",
    ),
    "access_kind": counted("ACCESS_", "UNKNOWN NONE STACK CANARY TYPED"),
    "patch_kind": counted(
        "PATCH_",
        """NONE FTRACE STATIC_KEY STATIC_CALL RETURN_THUNK RETPOLINE PARAVIRT ALTERNATIVE
        LOCK_PREFIX ENDBR RUNTIME_CONSTANT RELOCATION""",
    ),
    "type_kind": counted("TYPE_", "OPAQUE SCALAR POINTER STRUCT UNION ARRAY ALIAS FUNCTION"),
    "object_kind": counted("OBJECT_", "FILE VDSO JIT DATA KERNEL MODULE KSYMBOL MOVED_TEXT ZIP"),
    "verdict": counted("VERDICT_", "NOT_FOUND REJECTED UNVERIFIED VERIFIED"),
    "need": {"NEED_SYMBOLS": 1, "NEED_LINES": 2, "NEED_UNWIND": 4, "NEED_CODE": 8},
    "code_source": counted("CODE_", "BEST FILE LIVE RECORDED"),
    "arch": counted(
        "ARCH_",
        "UNKNOWN X86_64 I386 ARM64 ARM RISCV64 RISCV32 POWERPC64 POWERPC S390 MIPS LOONGARCH",
    ),
    "recovery_kind": counted(
        "RECOVER_",
        "UNCHANGED UNDEFINED AT_CFA FROM_CFA FROM_REGISTER AT_EXPRESSION FROM_EXPRESSION"
        " AT_REGISTER",
    ),
    "moved_content": counted("MOVED_", "OTHER_CODE FILE_CODE UNKNOWN_CODE"),
    "jit_log_kind": counted("LOG_", "JITDUMP PERF_MAP"),
    "jit_record_kind": counted("JIT_", "FOLLOWED GREW LOST ENDED DIVERGED"),
}

NEVER_WRITTEN = {
    "FACT_LIVE_CODE": "only `check code-reading` asks for it, and that needs the files themselves",
    "FACT_RECORDED_CODE": "no verb asks for it; the recording that holds it is in the archive",
}


def constants_of(enum):
    """From the headers. A constant without an explicit value has None."""
    headers = "".join(path.read_text() for path in (ROOT / "src").rglob("*.h"))
    (body,) = re.findall(rf"^enum {enum} {{(.*?)^}};", headers, re.MULTILINE | re.DOTALL)
    rows = re.findall(r"^\t(\w+)(?: = (\d+)(?: << (\d+))?)?", body, re.MULTILINE)
    return {
        name: int(value) << int(shift or 0) if value else None
        for name, value, shift in rows
        if not name.endswith("_COUNT")
    }


@pytest.mark.parametrize("enum", STORED_ENUMS)
def test_stored_numbers_are_explicit_and_unchanged(enum):
    assert constants_of(enum) == STORED_ENUMS[enum]


class Fields:
    """Reads the member `objects` as docs/archive.md describes it."""

    def __init__(self, data):
        self.data, self.at = data, 0

    def __bool__(self):
        return self.at < len(self.data)

    def number(self):
        value = shift = 0
        while True:
            byte = self.data[self.at]
            self.at += 1
            value |= (byte & 0x7F) << shift
            shift += 7
            if byte < 0x80:
                return value

    def skip(self, count):
        for _ in range(count):
            self.number()

    def bytes(self):
        size = self.number()
        self.at += size
        return Fields(self.data[self.at - size : self.at])


def fact_kinds_in(archive):
    unpacked = run(need("zstd"), "-dc", input=archive.read_bytes()).stdout
    with tarfile.open(fileobj=io.BytesIO(unpacked)) as tar:
        objects = Fields(tar.extractfile("objects").read())
    objects.bytes()
    while objects:
        objects.skip(3)  # guest, kind, path
        objects.bytes()  # build-id
        objects.skip(11)  # the rest of the identity
        objects.bytes()  # verdicts
        facts = objects.bytes()
        while facts:
            yield facts.number()
            facts.skip(3)
            facts.bytes()


def record_program(home):
    """Folded functions, a variable, a stack to unwind, and one source file that is too new."""
    need("ld.gold")
    kept, edited = (shutil.copy(PROGRAMS / "folded.c", home / name) for name in ("a.c", "b.c"))
    flags = "-g", "-O1", "-ffunction-sections"
    other = compile_program(home / "b.o", *flags, "-c", "-DOTHER_UNIT", "-Dsum=other_sum", edited)
    extra = write(home / "c.c", "volatile long other_sum;\n")
    linking = "-fuse-ld=gold", "-Wl,--icf=all,--build-id"
    program = compile_program(home / "program", *flags, *linking, kept, other, extra)
    os.utime(edited, (program.stat().st_mtime + 60,) * 2)

    recording = Recording(hostname=socket.gethostname())
    recording.register_abi = 2
    bias, symbols = map_program(recording, program), symbols_of(program)
    for name in "first", "in_the_other_unit":
        ip = bias + symbols[name].address
        registers = dict(enumerate([0] * 7 + [0x7000_0000, ip] + [0] * 15))
        stack = struct.pack("<Q", bias + symbols["main"].address + 1)
        recording.sample(ip, chain=[], regs=registers, stack=stack)
    return recording.write(home / "perf.data"), []


def record_kernel(home):
    """Live code that differs from vmlinux, and init code outside the kernel's map."""
    boot = kernels.Boot(kernels.build_kernel(home))
    root = boot.write_root(home / "root", vmlinux=True, patches={"schedule": b"\xcc"})
    source = PROGRAMS / "kernel/vmlinux.c"
    write(root / source.relative_to("/"), source)
    return boot.record(home / "perf.data", "schedule", "start_kernel"), ["--root", root]


def record_per_cpu_access(home):
    boot = kernels.Boot(kernels.build_kernel(home))
    load = b"\x65\x8b\x05" + struct.pack("<I", (0x100 - boot.address("schedule+7")) % 2**32)
    root = boot.write_root(home / "root", patches={"schedule": load})
    per_cpu = f"{0x100:016x} A counter\n{0x108:016x} A __per_cpu_end\n"
    write(root / "proc/kallsyms", per_cpu + boot.kallsyms())
    return boot.record(home / "perf.data", "schedule"), ["--root", root]


def record_module(home):
    """Patches of known kinds, and variables that only the module's relocations name."""
    boot = kernels.Boot(kernels.build_kernel(home, "patched.c", release="6.12.0-test"))
    boot.load(kernels.build_module(home, "demo", release="6.12.0-test"), 0xFFFFFFFFC0000000)
    root = boot.write_root(
        home / "root", vmlinux=True, module_files=True, patches={"patched+10": b">"}
    )
    source = PROGRAMS / "kernel/module.c"
    write(root / source.relative_to("/"), source)
    write(root / "proc/modules", "")
    write(root / "proc/kallsyms", kernels.Boot(boot.kernel).kallsyms())
    return boot.record(home / "perf.data", "patched", "demo_work"), ["--root", root]


def record_jit(home):
    write(home / jit.DUMP[1:], jit.Dump().load(10, 0, "first", 1).load(30, 0, "second", 2).data)
    return jit.record(home, [(4, 20), (4, 40)], with_dump=True), ["--root", home]


def shown(path, *flags):
    verbs = "script -F +srcline", "annotate --json --patched --code-with-type", "why"
    outputs = (perfsym(*verb.split(), "-i", path, *flags).stdout for verb in verbs)
    return [output.removeprefix(str(path)) for output in outputs]


def test_every_kind_of_fact_is_written_and_read_back(tmp_path):
    """A new kind fails here until src/archive/collect.c asks for it, and a recording needs it."""
    written = set()
    for record in record_program, record_kernel, record_per_cpu_access, record_module, record_jit:
        home, kept = tmp_path / "home", tmp_path / "run.psym"
        home.mkdir()
        recording, flags = record(home)
        at_home = shown(recording, *flags)
        perfsym("archive", "--source", "-i", recording, "-o", kept, *flags)
        shutil.rmtree(home)
        assert shown(kept) == at_home
        written |= set(fact_kinds_in(kept))

    unwritten = {name for name, kind in constants_of("fact_kind").items() if kind not in written}
    assert unwritten == set(NEVER_WRITTEN)
