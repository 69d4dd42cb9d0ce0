"""Runs perfsym or perf on a machine with hardware counters that this one lacks.

    machine = Simulator(folder, "intel-hybrid")
    result = machine.run(PERFSYM, "stat", "true", counts={(0, 4 << 32): (1000, 20, 10)})

A private mount namespace shows the machine's sysfs, and tests/programs/simulated_pmu has its
kernel's rules. Its first CPUs are this machine's, and nothing ever runs on the others.
"""

import functools
import os
import struct
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from support.tools import PROGRAMS, compile_program, need, run, write

DEVICES = Path("/sys/bus/event_source/devices")
REAL_PMUS = "software", "tracepoint", "breakpoint", "uprobe", "kprobe"
WORDS = "type size config sample_period sample_type read_format flags wakeup bp_type config1 \
config2 branch_sample_type sample_regs_user sample_stack_user clockid sample_regs_intr \
aux_watermark sample_max_stack"
FLAGS = "disabled inherit pinned exclusive exclude_user exclude_kernel exclude_hv exclude_idle \
mmap comm freq inherit_stat enable_on_exec task watermark precise_ip - mmap_data sample_id_all \
exclude_host exclude_guest exclude_callchain_kernel exclude_callchain_user"


@dataclass
class Pmu:
    driver: str
    type: int
    counters: int
    files: dict
    precision: int = 0
    cpus: tuple = ()  # of a kind of core


@dataclass
class Machine:
    cpuid: str
    pmus: dict
    cpu_count: int = 4


@dataclass
class Opened:
    """One call of perf_event_open()."""

    attr: dict
    thread: int
    cpu: int
    errno: int
    pmu: int  # the type of the simulated PMU that took it, or 0
    leader: "Opened | None" = field(repr=False)
    is_used: bool = False  # and not just tried
    ring_size: int = 0


def files(folder, **texts):
    return {f"{folder}/{name.replace('__', '-')}": text for name, text in texts.items()}


X86_FORMAT = files(
    "format", event="config:0-7", umask="config:8-15", edge="config:18", inv="config:23"
) | files("format", cmask="config:24-31")
INTEL = (
    X86_FORMAT
    | files("format", ldlat="config1:0-15", offcore_rsp="config1:0-63")
    | files("caps", branches="32", max_precise="3")
    | files("events", cpu__cycles="event=0x3c", instructions="event=0xc0")
    | files("events", branch__instructions="event=0xc4", branch__misses="event=0xc5")
)
INTEL_BIG = INTEL | files(
    "events",
    mem__loads="event=0xcd,umask=0x1,ldlat=3",
    mem__loads__aux="event=0x03,umask=0x82",
    mem__stores="event=0xcd,umask=0x2",
    slots="event=0x00,umask=0x4",
    topdown__retiring="event=0x00,umask=0x80",
    topdown__bad__spec="event=0x00,umask=0x81",
    topdown__fe__bound="event=0x00,umask=0x82",
    topdown__be__bound="event=0x00,umask=0x83",
)
INTEL_SMALL = INTEL | files(
    "events",
    mem__loads="event=0xd0,umask=0x5,ldlat=3",
    mem__stores="event=0xd0,umask=0x6",
    topdown__retiring="event=0xc2,umask=0x0",
)
MEMORY_CONTROLLER = X86_FORMAT | {
    "cpumask": "0,2",
    "events/cas_count_read": "event=0x05,umask=0xcf",
    "events/cas_count_write": "event=0x05,umask=0xf0",
    **{f"events/cas_count_{way}.scale": "6.103515625e-5" for way in ("read", "write")},
    **{f"events/cas_count_{way}.unit": "MiB" for way in ("read", "write")},
}
POWER = {
    "cpumask": "0",
    "format/event": "config:0-7",
    "events/energy-pkg": "event=0x02",
    "events/energy-pkg.scale": "2.3283064365386962890625e-10",
    "events/energy-pkg.unit": "Joules",
}
AMD = (
    X86_FORMAT
    | files("format", event="config:0-7,32-35")
    | files("caps", branches="16", max_precise="0")
    | files("events", cpu__cycles="event=0x76", instructions="event=0xc0")
)
ARM = files("format", event="config:0-15", long="config1:0") | files(
    "events", cpu_cycles="event=0x0011", inst_retired="event=0x0008", l1d_cache="event=0x0004"
)
SERVER_CAPS = files(
    "caps", pmu_name="granite_rapids", branch_counter_nr="4", branch_counter_width="2"
)

MACHINES = {
    "virtual": Machine("GenuineIntel-6-55-4", {}),
    "intel-hybrid": Machine(
        "GenuineIntel-6-97-2",
        {
            "cpu_core": Pmu("intel-big", 4, 8, INTEL_BIG, precision=3, cpus=(0, 2)),
            "cpu_atom": Pmu("intel-small", 40, 6, INTEL_SMALL, precision=3, cpus=(1, 3)),
            "power": Pmu("uncore", 41, 4, POWER),
        },
    ),
    "intel-server": Machine(
        "GenuineIntel-6-AD-1",
        {
            "cpu": Pmu("intel-big-server", 4, 8, INTEL_BIG | SERVER_CAPS, precision=3),
            "power": Pmu("uncore", 41, 4, POWER),
            "intel_pt": Pmu("uncore", 44, 1, {}),
            "uncore_imc_0": Pmu("uncore", 42, 4, MEMORY_CONTROLLER),
            "uncore_imc_1": Pmu("uncore", 43, 4, MEMORY_CONTROLLER),
        },
    ),
    "amd": Machine(
        "AuthenticAMD-25-11-1",
        {
            "cpu": Pmu("amd", 4, 6, AMD),
            "ibs_fetch": Pmu("ibs-fetch", 40, 1, files("format", rand_en="config:57")),
            "ibs_op": Pmu("ibs-op", 41, 1, files("format", cnt_ctl="config:19")),
        },
    ),
    "arm64": Machine("0x00000000410fd0c0", {"armv8_pmuv3_0": Pmu("arm", 40, 7, ARM, 0, range(4))}),
    "arm64-big-little": Machine(
        "0x00000000410fd050",
        {
            "armv8_cortex_a55": Pmu("arm", 40, 7, ARM, cpus=(0, 2)),
            "armv8_cortex_a76": Pmu("arm", 41, 7, ARM, cpus=(1, 3)),
        },
    ),
}


@functools.cache
def _library():
    """The first test that needs it builds it."""
    if run(need("unshare"), "-m", "true", status=None).returncode:
        pytest.skip("needs root, for a mount namespace")
    folder = tempfile.TemporaryDirectory(prefix="simulated_pmu")
    sources = sorted((PROGRAMS / "simulated_pmu").glob("*.c"))
    Path(folder.name).chmod(0o755)
    return compile_program(Path(folder.name) / "pmu.so", "-shared", "-fPIC", *sources), folder


def _decode_attr(data):
    attr = dict(zip(WORDS.split(), struct.unpack_from("IIQQQQQIIQQQQIiQIH", data), strict=True))
    flags = attr.pop("flags")
    attr |= {name: flags >> bit & 1 for bit, name in enumerate(FLAGS.split()) if name != "-"}
    return attr | {"precise_ip": flags >> 15 & 3}


def _listed(cpus):
    return ",".join(map(str, cpus))


class Simulator:
    """`linux` is 601 for 6.1. `offline` lists CPUs."""

    def __init__(self, folder, name, *, linux=612, cpu_count=None, offline=()):
        self.library = _library()[0]
        self.folder, self.machine = Path(tempfile.mkdtemp(dir=folder)), MACHINES[name]
        every = range(cpu_count or self.machine.cpu_count)
        self.online = [cpu for cpu in every if cpu not in offline]
        self.real_cpus = sorted(os.sched_getaffinity(0) & set(self.online))
        if not self.real_cpus:
            pytest.skip("needs one of the first CPUs")

        def mask(cpus):
            return "".join("01"[cpu in cpus and cpu in self.online] for cpu in every)

        self.description = f"machine {linux} {mask(every)}\n" + "".join(
            f"pmu {pmu.driver} {pmu.type} {pmu.counters} {pmu.precision} "
            f"{mask(pmu.cpus or every)}\n"
            for pmu in self.machine.pmus.values()
        )
        self._write_pmus()
        self._write_cpus(every)
        self._write_cpu_info()

    def _write_pmus(self):
        (self.folder / "pmus").mkdir()
        for name, pmu in self.machine.pmus.items():
            served = {"cpus": _listed(c for c in pmu.cpus if c in self.online)} if pmu.cpus else {}
            served["perf_event_mux_interval_ms"] = 1  # libpfm4 knows a PMU by this file
            for path, text in {"type": pmu.type, **served, **pmu.files}.items():
                write(self.folder / "pmus" / name / path, f"{text}\n")
        for name in REAL_PMUS:
            if (DEVICES / name).exists():
                (self.folder / "pmus" / name).symlink_to((DEVICES / name).resolve())

    def _write_cpus(self, every):
        texts = dict.fromkeys(("possible", "present"), f"0-{every[-1]}")
        texts["online"] = _listed(self.online)
        for cpu in self.online[:8]:
            texts |= files(f"cpu{cpu}/topology", physical_package_id=0, die_id=0, core_id=cpu)
            texts |= files(f"cpu{cpu}/topology", core_cpus_list=cpu, thread_siblings_list=cpu)
            texts |= files(f"cpu{cpu}/topology", package_cpus_list=texts["online"])
        for path, text in texts.items():
            write(self.folder / "cpus" / path, f"{text}\n")

    def _write_cpu_info(self):
        labels = "vendor_id", "cpu family", "model", "stepping"
        vendor, *numbers = self.machine.cpuid.split("-")
        values = vendor, *(int(n, base) for n, base in zip(numbers, (10, 16, 16), strict=False))
        lines = [f"{label}\t: {value}\n" for label, value in zip(labels, values, strict=False)]
        write(self.folder / "cpuinfo", "".join([*lines, "model name\t: Simulated CPU\n"]))

    def run(self, *command, counts=None, env=None, **options):
        """As tools.run(), and the result's `opened` lists the calls of perf_event_open().

        `counts` maps an event's (type, config) to the (value, time enabled, time running) that each
        of its descriptors reads. Any other hardware event counts nanoseconds.
        """
        chosen = [(*event, *reading) for event, reading in (counts or {}).items()]
        lines = "".join(f"count {' '.join(map(str, row))}\n" for row in chosen)
        # A command that gives up its rights can reach these files only through the mount.
        write(self.folder / "cpus/simulated/machine", self.description + lines)
        log = write(self.folder / "cpus/simulated/log", "")
        log.chmod(0o666)
        env = {
            "SIMULATED_MACHINE": "/sys/devices/system/cpu/simulated/machine",
            "SIMULATED_LOG": "/sys/devices/system/cpu/simulated/log",
            "PERF_CPUID": self.machine.cpuid,
            "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
            **(env or {}),
        }
        shown = {"pmus": DEVICES, "cpus": "/sys/devices/system/cpu", "cpuinfo": "/proc/cpuinfo"}
        enter = "".join(f'mount --bind "$0/{name}" {path} && ' for name, path in shown.items())
        enter += f'LD_PRELOAD={self.library} exec "$@"'
        prefix = "taskset", "-c", _listed(self.real_cpus), "unshare", "-m", "sh", "-c", enter
        result = run(*prefix, self.folder, *command, env=env, **options)
        return SimulatedRun(result, _parse_log(log.read_text()))


class SimulatedRun(subprocess.CompletedProcess):
    def __init__(self, result, opened):
        super().__init__(result.args, result.returncode, result.stdout, result.stderr)
        self.opened = opened


def _parse_log(text):
    calls, by_serial = [], {}
    for line in text.splitlines():
        kind, serial, *words = line.split()
        if kind == "use":
            by_serial[serial].is_used = True
            by_serial[serial].ring_size += int(words[0])
            continue
        thread, cpu, leader, errno, pmu, attr = words
        leader = by_serial[leader] if leader != serial else None
        opened = Opened(
            _decode_attr(bytes.fromhex(attr)), int(thread), int(cpu), int(errno), int(pmu), leader
        )
        calls.append(opened)
        by_serial[serial] = opened
    return calls
