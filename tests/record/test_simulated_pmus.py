"""`record` on simulated hardware: what it opens, what it refuses, and what it reads back.

Each case states the events that it expects, and $PERFSYM_NEWER_PERF confirms them.
"""

import re
from collections import defaultdict
from pathlib import Path

import pytest
from support.recording import build_burn, need_sampling, samples_of
from support.simulated_pmu import Simulator
from support.tools import PERFSYM, need, newer_perf, perfsym, run

STACK = ["burn_leaf", "burn_middle", "burn_outer", "main"]
NOBODY = "setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"
# perf takes the code of `instructions` from sysfs, which is the same counter.
NAMES = {
    (0, 0): "cycles",
    (0, 1): "instructions",
    (4, 0xC0): "instructions",
    (40, 0xC0): "instructions",
    (0, 4): "branches",
    (1, 0): "cpu-clock",
    (1, 2): "faults",
    (4, 0x1CD): "mem-loads",
    (4, 0x8203): "mem-loads-aux",
    (4, 0x400): "slots",
}
FIELDS = {3: "addr", 4: "read", 5: "chain", 10: "raw", 15: "source", 19: "phys", 24: "weights"}
NUMBERS = {
    "precise_ip": "precise",
    "config1": "config1",
    "branch_sample_type": "branches",
    "sample_regs_intr": "iregs",
    "sample_max_stack": "depth",
}
CORE, ATOM = "on 0,2", "on 1,3"
SEVEN = ",".join(f"r{code}" for code in range(1, 8))

# The machine, the flags, and the events. + marks a member of a group, and "guests" an event that
# had to do without exclude_guest. A fourth item is the reason why perf opens something else.
CASES = [
    ("amd", "-e cycles:P", "cycles precise=2 guests"),
    ("amd", "-e cycles:pp", "cycles precise=2 guests"),
    ("amd", "-e cycles:Pu", "cycles:u"),
    ("amd", "-e instructions:P", "instructions"),
    ("amd", "-e cycles:P -b", "cycles branches=8"),
    ("amd", "-d", "cycles addr source precise=2 guests"),
    ("amd", "-e ibs_op/cnt_ctl=1/ -WR --phys-data", "41:80000 raw phys weights guests"),
    ("amd", "-e {cycles,instructions}:P", "cycles; +instructions", "it drops instructions"),
    ("amd", f"-e {{{SEVEN}}}:W", "; ".join(f"4:{code}" for code in range(1, 8))),
    ("intel-server", "-e cycles:P", "cycles precise=3"),
    (
        "intel-server",
        "-dW -e {mem-loads-aux,mem-loads}:P",
        "mem-loads-aux addr source weights precise=3; "
        "+mem-loads addr source weights precise=3 config1=3",
    ),
    (
        "intel-server",
        "-e {cpu/mem-loads-aux/,cpu/ldlat=30,mem-loads/P}:S",
        "mem-loads-aux idle read; +mem-loads read precise=3 config1=1e",
        "it samples mem-loads-aux, and joins the bits of both values of ldlat",
    ),
    (
        "intel-server",
        "-e {slots,cycles,topdown-retiring}:S",
        "slots idle read; +cycles read; +4:8000 idle read",
    ),
    (
        "intel-server",
        "-e {branches:p,instructions} -j any,counter",
        "branches precise=1 branches=80008; +instructions branches=80008",
    ),
    ("intel-server", "-e cycles -j any_call,k", "cycles branches=12"),
    ("intel-server", "-e cycles -j u", "cycles branches=9", "it forgets the u"),
    ("intel-server", "-e cycles --call-graph lbr", "cycles chain branches=2c801"),
    ("intel-server", "-e cycles:k --call-graph lbr", "cycles:k chain"),
    ("intel-server", "-e cycles --call-graph lbr -b", "cycles chain branches=8"),
    (
        "intel-server",
        "-b -e cycles/branch_type=no,call-graph=lbr/,instructions/branch_type=cond,max-stack=5/",
        "cycles chain branches=2c801; instructions chain branches=400 depth=5",
        "its -b keeps the LBR from call stacks even where a term has taken -b back",
    ),
    ("intel-server", "-e cycles:p -Iax,xmm1", "cycles precise=1 iregs=c00000001"),
    ("intel-server", "-e cycles:p -I", "cycles precise=1 iregs=ff0fff", "it adds the XMM ones"),
    (
        "intel-server@611",
        "-e {cycles,instructions}:S",
        "cycles alone read; +instructions idle alone read",
        "it keeps inherit, and fails",
    ),
    (
        "intel-server@504",
        "-e cycles --call-graph lbr",
        "cycles chain branches=c801",
    ),
    (
        "intel-hybrid",
        "-e {cycles,instructions}",
        f"cycles {CORE}; +instructions {CORE}; cycles {ATOM}; +instructions {ATOM}",
    ),
    (
        "intel-hybrid",
        "-e {mem-loads-aux,mem-loads}:P --sample-mem-info",
        f"mem-loads-aux source precise=3 {CORE}; +mem-loads source precise=3 config1=3 {CORE}; "
        f"40:5d0 source precise=3 config1=3 {ATOM}",
    ),
    (
        "intel-hybrid",
        "-e {cycles,faults}:S",
        f"cycles read {CORE}; +faults idle read {CORE}; "
        f"cycles read {ATOM}; +faults idle read {ATOM}",
        "it reads faults on one kind of core only",
    ),
    (
        "intel-hybrid",
        "-e {cpu-clock,cycles}",
        f"cpu-clock; cycles {CORE}; cycles {ATOM}",
        "it lets cpu-clock lead one kind of core",
    ),
    (
        "intel-hybrid",
        "-e r1a8:u",
        f"4:1a8:u {CORE}; 40:1a8:u {ATOM}",
        "it takes a raw code for the big cores only",
    ),
    ("intel-hybrid", "-e cycles -C 1", "cycles alone on 1"),
    ("arm64", "-e inst_retired,cycles:P", "40:8; cycles precise=3"),
    (
        "arm64-big-little",
        "-e {cycles,l1d_cache}:S",
        f"cycles read {CORE}; +40:4 idle read {CORE}; cycles read {ATOM}; +41:4 idle read {ATOM}",
    ),
    (
        "arm64-big-little@601",
        "-e {cycles,l1d_cache}",
        f"cycles {CORE}; +40:4 {CORE}; cycles {ATOM}; +41:4 {ATOM}",
    ),
]


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    need_sampling("-a", "-e", "cpu-clock:kS")
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def burn(tmp_path_factory):
    return build_burn(tmp_path_factory.mktemp("simulated") / "burn")


@pytest.fixture(scope="module")
def machines(tmp_path_factory):
    """Returns the simulator of "NAME" or "NAME@LINUX"."""
    folder, made = tmp_path_factory.mktemp("machines"), {}

    def machine(text, **options):
        name, _, linux = text.partition("@")
        if options or text not in made:
            simulator = Simulator(folder, name, linux=int(linux or 612), **options)
            return simulator if options else made.setdefault(text, simulator)
        return made[text]

    return machine


def record(machine, flags, *command, tool=PERFSYM, **options):
    words = "record", "-N", "-o", "perf.data", *flags.split(), *(command or ["true"])
    return machine.run(tool, *words, **options)


def describe(attr):
    is_generic = attr["type"] in (0, 3)
    code = attr["type"], attr["config"] & 0xFFFFFFFF if is_generic else attr["config"]
    mode = ":u" * attr["exclude_kernel"] + ":k" * attr["exclude_user"]
    words = [NAMES.get(code, f"{code[0]}:{code[1]:x}") + mode]
    words += ["idle"] * (not attr["sample_period"]) + ["alone"] * (not attr["inherit"])
    words += [name for bit, name in FIELDS.items() if attr["sample_type"] >> bit & 1]
    words += [f"{name}={attr[key]:x}" for key, name in NUMBERS.items() if attr[key]]
    return " ".join(words + ["guests"] * (not attr["exclude_guest"]))


def events_of(result, cpu_count=4):
    """In the notation of CASES, without the events that only track."""
    cpus = defaultdict(list)
    for call in result.opened:
        if call.is_used and (call.attr["type"], call.attr["config"]) != (1, 9):
            home = (call.leader or call).pmu
            cpus[home, "+" * bool(call.leader) + describe(call.attr)].append(call.cpu)
    return [
        text + f" on {','.join(map(str, where))}" * (len(where) < cpu_count)
        for (_, text), where in cpus.items()
    ]


def case_id(case):
    return f"{case[0]} {case[1]}"


@pytest.mark.parametrize("case", CASES, ids=case_id)
def test_what_is_opened(machines, case):
    machine, flags, expected = case[:3]
    assert "; ".join(events_of(record(machines(machine), flags))) == expected


@pytest.mark.parametrize("case", CASES, ids=case_id)
def test_the_newest_perf_opens_the_same(machines, case):
    """It never sets exclude_guest unless it must, and begins with another kind of core."""
    machine, flags, expected, *difference = case
    flags = f"--no-bpf-event --synth=no {flags}"
    theirs = events_of(record(machines(machine), flags, tool=newer_perf(), status=None))

    def comparable(events):
        return sorted(event.replace(" guests", "") for event in events)

    assert (comparable(theirs) != comparable(expected.split("; "))) == bool(difference), theirs


@pytest.mark.parametrize(
    ("machine", "flags", "message"),
    [
        ("amd", "-e cycles:ppp", "not that precise"),
        ("amd", "-e instructions:p", "not that precise"),
        ("amd", "-e cycles:pu", "cannot leave out a mode"),
        ("amd", "-e {cycles:p,instructions}", "instructions: it does not fit in its group"),
        ("amd", f"-e {{{SEVEN}}}", "r7: it does not fit in its group"),
        ("amd", "--call-graph lbr", "cycles: its PMU records branches, but not"),
        ("arm64", "-b", "cycles: it has no branch records"),
        ("arm64", "-e cycles:I", "cannot leave out a mode"),
        ("intel-server", "-d -e mem-loads:P", "{mem-loads-aux,mem-loads}"),
        ("intel-server", "-e topdown-retiring", "a group that slots leads"),
        ("intel-server", "-e cycles -Ixmm0", "only a precise event"),
        ("intel-server", "-b -e cycles,cs", "cs: it has no branch records"),
        ("intel-server", "-a -e uncore_imc/cas_count_read/", "use `stat -a`"),
        ("intel-server", "-e intel_pt//", "hardware traces are not supported"),
        ("intel-hybrid", "-e stalled-cycles-backend", "none for that event"),
        ("intel-hybrid", "-C 1 -e cpu_core/cycles/", "runs on CPUs 0,2"),
    ],
)
def test_a_refusal_names_its_cause(machines, machine, flags, message):
    result = record(machines(machine), flags, status=None)
    assert result.returncode in (1, 2)
    assert message in result.stderr


def test_without_counters_cycles_become_the_clock(machines):
    result = record(machines("virtual"), "-e cycles:u,faults")
    assert "sampling cpu-clock for cycles:u" in result.stderr
    assert events_of(result) == ["cpu-clock:u", "faults"]
    assert perfsym("evlist").stdout.split() == ["cpu-clock:u", "faults"]
    for events in "instructions", "{cycles,faults}":
        assert "no such counter" in record(machines("virtual"), f"-e {events}", status=1).stderr


def test_offline_cores(machines):
    machine = machines("intel-hybrid", offline=[1, 3])
    assert events_of(record(machine, "-a -e {cycles,instructions}:S")) == [
        f"cycles alone read {CORE}",
        f"+instructions idle alone read {CORE}",
    ]
    assert "are offline" in record(machine, "-e cpu_atom/cycles/", status=2).stderr


def test_what_a_user_without_rights_gets(machines, tmp_path):
    if run("sysctl", "-n", "kernel.perf_event_paranoid").stdout.strip() != "2":
        pytest.skip("needs kernel.perf_event_paranoid=2")
    if run(need("setpriv"), *NOBODY[1:], PERFSYM, "--version", status=None).returncode:
        pytest.skip("needs a build that anyone may run")

    def attempt(machine, flags, status=0):
        words = *NOBODY, PERFSYM, "record", "-N", "-o", "/dev/null", *flags.split(), "true"
        return machines(machine).run(*words, status=status, cwd=tmp_path.root)

    assert events_of(attempt("amd", "-e cycles:P")) == ["cycles:u"]
    assert events_of(attempt("intel-server", "-e cycles:P")) == ["cycles:u precise=3"]
    assert events_of(attempt("intel-server", "-b --all-user")) == ["cycles:u branches=9"]
    assert "forbids sampling physical addresses" in attempt("amd", "--phys-data", 1).stderr


@pytest.mark.parametrize("verb", [("record", "-N", "-o", "/dev/null"), ("stat",)])
def test_an_event_has_its_cgroup_on_each_kind_of_core(machines, verb):
    if "cgroup2" not in Path("/proc/mounts").read_text():
        pytest.skip("needs cgroups")
    flags = "-e", "cycles,instructions", "-G", ",/", "true"
    opened = machines("intel-hybrid").run(PERFSYM, *verb, *flags).opened
    found = {
        (NAMES[0, each.attr["config"] & 0xFF], each.cpu, each.thread != -1)
        for each in opened
        if each.is_used and each.attr["type"] == 0
    }
    assert found == {
        (name, cpu, name == "instructions")
        for name in ("cycles", "instructions")
        for cpu in range(4)
    }


def test_the_rings_of_192_cpus_stay_within_256_mib(machines):
    result = record(machines("intel-server", cpu_count=192), "-e cycles:u --call-graph dwarf")
    assert [call.ring_size for call in result.opened if call.ring_size] == [1 << 20] * 192


def script(fields, tool=PERFSYM):
    return run(tool, "script", "-i", "perf.data", "-F", fields).stdout.splitlines()


def test_branches_are_read_back(machines, burn):
    record(machines("intel-server"), "-b -e cycles:u", burn, 30)
    calls = r"burn_middle\S+/burn_leaf\S+/M/-/-/1/\S* burn_outer\S+/burn_middle\S+/P/-/-/2/"
    for tool in PERFSYM, need("perf"):
        assert any(re.search(calls, line) for line in script("ip,brstacksym", tool))
        report = run(tool, "report", "--stdio", "-i", "perf.data").stdout
        assert re.search(r"\[\.\] burn_outer +\[\.\] burn_middle", report)


@pytest.mark.parametrize("flags", ["--call-graph lbr", "--call-graph lbr --off-cpu -z"])
def test_lbr_call_stacks_are_read_back(machines, burn, flags):
    record(machines("intel-hybrid"), flags, burn, 30)
    for tool in PERFSYM, need("perf"):
        stacks = [list(dict.fromkeys(each.symbols)) for each in samples_of("perf.data", tool=tool)]
        assert STACK in [stack[:4] for stack in stacks]


def test_weights_and_vector_registers_are_read_back(machines, burn):
    flags = "-dW -Iip,xmm1 -e {mem-loads-aux,mem-loads}:SPu"
    record(machines("intel-server"), flags, burn, 20)
    ours = [line.split() for line in script("event,weight,ins_lat,ip,iregs")]
    assert {words[0] for words in ours} == {"mem-loads-aux:", "mem-loads:"}
    assert {(*words[1:3], *words[-2:]) for words in ours} == {
        ("300", "20", "XMM1:0x22", "XMM1:0x23")
    }
    as_json = perfsym("script", "--json", "-F", "ip,iregs").stdout
    assert re.search(r'"XMM1_low": ?"0x22", ?"XMM1_high": ?"0x23"', as_json)
    theirs = script("event,weight,ins_lat,ip", need("perf"))
    assert [words[:4] for words in ours] == [line.split() for line in theirs]


def test_the_header_describes_the_hardware(machines):
    def header(machine, flags):
        record(machines(machine), flags)
        return run(need("perf"), "report", "--header-only", "-I", "-i", "perf.data").stdout

    server = header("intel-server", "-b -e {cycles,instructions}")
    assert "cpuid : GenuineIntel,6,173,1" in server
    assert "contains samples with branch stack" in server
    assert "group: {cycles,instructions}" in server
    assert re.search(r"pmu mappings: .*cpu = 4, .*uncore_imc_1 = 43", server)
    assert re.search(r"cpu pmu capabilities: .*branches=32, max_precise=3", server)

    hybrid = header("intel-hybrid", "--call-graph lbr")
    assert "contains samples with branch stack" not in hybrid
    assert re.search(r"cpu_core cpu list : 0,2\n# cpu_atom cpu list : 1,3", hybrid)
    assert "cpu_atom pmu capabilities: branches=32" in hybrid


def test_an_older_kernel_cannot_let_threads_inherit_readings(machines, burn):
    result = record(machines("amd@611"), "-e {cycles,instructions}:S", burn, 20, "threads")
    assert "before Linux 6.12" in result.stderr
    assert {sample.comm for sample in samples_of("perf.data")} == {"burn"}


def test_a_software_member_is_read_on_each_kind_of_core(machines):
    record(machines("intel-hybrid"), "-e {cycles/period=200000/,faults:u}:S")
    assert perfsym("evlist").stdout.split()[:4] == [
        f"{kind}/{name}"
        for kind in ("cpu_core", "cpu_atom")
        for name in ("cycles,period=200000/", "faults/u")
    ]
