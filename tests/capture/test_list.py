"""`list`, the vendors' event names, and the advice for an unknown event."""

import ctypes.util
import json
import platform
import re

import pytest
from support.recording import need_sampling
from support.simulated_pmu import Simulator
from support.tools import PERFSYM, compile_program, need, perfsym, run, write

FORMS = "Raw event descriptor", "Hardware breakpoint", "Probe"


def names(output):
    return [event["EventName"] for event in json.loads(output)]


def listed(*words):
    return names(perfsym("list", "--json", *words).stdout)


@pytest.fixture(scope="module")
def tracepoints():
    return listed("tracepoint") or pytest.skip("needs read access to tracefs")


class Box:
    """A simulated machine, whose CPU libpfm4 takes for the model of `table`."""

    def __init__(self, folder, name, table=None):
        need_sampling()
        if table and (platform.machine() != "x86_64" or not ctypes.util.find_library("pfm")):
            pytest.skip("needs libpfm4 for x86-64")
        self.simulator = Simulator(folder, name)
        self.env = {"LIBPFM_FORCE_PMU": table or "no table"}

    def run(self, *words, **options):
        return self.simulator.run(PERFSYM, *words, env=self.env, **options)

    def events(self, *words):
        return json.loads(self.run("list", "--json", *words).stdout)

    def opens(self, event):
        result = self.run("record", "-N", "-e", event, "-o", "/dev/null", "true")
        cpu = self.simulator.real_cpus[0]
        return [each.attr for each in result.opened if each.is_used and each.cpu == cpu]

    def refusal(self, event):
        return self.run("record", "-e", event, "-o", "/dev/null", "true", status=2).stderr


@pytest.fixture(scope="module")
def skylake(tmp_path_factory):
    return Box(tmp_path_factory.mktemp("skylake"), "intel-server", "skx")


def test_software_events_are_printed_as_perf_prints_them():
    need_sampling()
    lines = perfsym("list", "sw").stdout.splitlines()
    assert "  context-switches OR cs                             [Software event]" in lines
    assert "  duration_time                                      [Tool event]" in lines
    theirs = run(need("perf"), "list", "sw").stdout.splitlines()
    assert {line for line in theirs if line.endswith("[Software event]")} <= set(lines)


@pytest.mark.parametrize("pattern", ["tracepoint", "sched:*", "*:sys_enter_open*", "sched_sw"])
def test_tracepoints_are_those_of_perf(tracepoints, pattern):
    theirs = run(need("perf"), "list", pattern).stdout
    expected = set(re.findall(r"^  (\S+) *\[Tracepoint event\]", theirs, re.MULTILINE))
    if not expected:
        pytest.skip("perf finds no tracefs")
    # Older perfs also list ftrace's events that have no id, and so cannot be opened.
    ours = set(perfsym("list", "--raw-dump", pattern).stdout.split())
    assert {name for name in ours ^ expected if not name.startswith("ftrace:")} == set()
    assert ours <= set(tracepoints)


def test_a_tracepoint_shows_its_fields(tracepoints):
    assert listed("sched:") == [name for name in tracepoints if name.startswith("sched:")]
    (event,) = json.loads(perfsym("list", "-j", "sched:sched_process_exec").stdout)
    assert event["PublicDescription"] == "__data_loc char[] filename; pid_t pid; pid_t old_pid"


def test_patterns_match_names_and_aliases_in_any_case():
    need_sampling()
    flags = "--unit", "software"
    assert listed(*flags, "M?[jn]or") == ["major-faults", "minor-faults"]
    assert listed(*flags, "cs", "clock") == ["context-switches", "cpu-clock", "task-clock"]
    nothing = perfsym("list", "--json", "\x1b[2J")
    assert json.loads(nothing.stdout) == []
    assert r"no event matches '\x1b[2J'" in nothing.stderr
    assert "no PMU called 'nothing'" in perfsym("list", "--unit=nothing", status=2).stderr
    assert "no metrics" in perfsym("list", "metric").stderr


def test_the_list_can_go_to_a_file(tmp_path):
    assert perfsym("list", "-j", "-o", tmp_path / "out", "tool").stdout == ""
    assert names((tmp_path / "out").read_text()) == ["duration_time", "user_time", "system_time"]


def test_the_markers_of_a_file_are_listed_once_each(tmp_path):
    note = (
        '.section .note.stapsdt,"","note"\n.balign 4\n.4byte 8, 2f-1f, 3\n.asciz "stapsdt"\n'
        '1: .8byte 1, 0, 0\n.asciz "shop", "{}", ""\n2: .balign 4\n'
    )
    source = write(tmp_path / "notes.s", "".join(map(note.format, ["sell", "buy", "sell"])))
    library = compile_program(tmp_path / "notes.so", "-shared", "-Wa,--noexecstack", source)
    assert listed(f"sdt:{library}") == [f"sdt:{library}:shop:{name}" for name in ("buy", "sell")]
    assert listed(f"sdt:{library}:s?ll") == listed(f"sdt:{library}:shop:s*") != []
    assert "not an ELF file" in perfsym("list", f"sdt:{source}", status=1).stderr


@pytest.mark.parametrize(
    ("machine", "table"),
    [
        ("intel-server", "icx"),
        ("intel-server", "snbep_unc_imc0"),
        ("amd", "amd64_fam19h_zen4"),
        ("intel-hybrid", None),
        ("arm64-big-little", None),
    ],
)
def test_every_listed_name_is_taken(tmp_path, machine, table):
    box = Box(tmp_path, machine, table)
    events = [event for event in box.events() if event["EventType"] not in (*FORMS, "Tool event")]
    traced = [event for event in events if event.get("Unit") == "tracepoint"]
    chosen = [event for event in events if event.get("Unit") != "tracepoint"] + traced[::100]
    words = [event[key] for event in chosen for key in ("EventName", "EventAlias") if key in event]
    assert any("Topic" in event for event in events) == bool(table)
    # Events are parsed in turn, and all of them before the first is opened.
    assert "event 'the-last':" in box.refusal(",".join([*words, "the-last"]))


def test_only_generic_events_that_open_are_listed(tmp_path):
    box = Box(tmp_path, "intel-hybrid")
    hardware = box.run("list", "--raw-dump", "hw", "cache").stdout.split()
    assert {"cycles", "instructions", "LLC-load-misses"} <= set(hardware)
    assert not {"stalled-cycles-backend", "iTLB-stores"} & set(hardware)
    small = [event["EventName"] for event in box.events("--cputype=atom", "instructions")]
    assert "cpu_atom/instructions/" in small
    assert {event["Unit"] for event in box.events("--unit=cpu_core")} == {"cpu_core"}


def test_the_boxes_of_a_pmu_are_listed_once(skylake):
    assert skylake.run("list", "--details", "cas_count_read").stdout == (
        "  uncore_imc/cas_count_read/                         [Kernel PMU event]\n"
        "        uncore_imc/event=0x05,umask=0xcf/\n"
    )
    assert [(each["EventName"], each["ScaleUnit"]) for each in skylake.events("count_read")] == [
        (f"uncore_imc_{box}/cas_count_read/", "6.103515625e-05MiB") for box in (0, 1)
    ]
    one_box = skylake.run("list", "--raw-dump", "--unit=imc_1", "count_read").stdout
    assert one_box.split() == ["uncore_imc_1/cas_count_read/"]


def test_a_vendors_event_has_its_description_and_its_terms(skylake):
    flags = "list", "--details", "load_retired.l3_miss"
    lines = skylake.run(*flags).stdout.splitlines()
    assert lines[:3] == ["", "Intel Skylake X:", "  mem_load_retired.l3_miss"]
    assert re.fullmatch(r" {7}\[.*L3.*\]", lines[3])
    assert lines[4:] == ["        cpu/event=0xd1,umask=0x20/"]
    assert skylake.run(*flags, "--no-desc").stdout.splitlines() == lines[:3] + lines[4:]


@pytest.mark.parametrize(
    ("event", "expected"),
    [
        ("mem_load_retired.l3_miss", {"config": 0x20D1, "exclude_kernel": 0}),
        ("Mem_Load_Retired.L3_Miss:upp", {"config": 0x20D1, "exclude_kernel": 1, "precise_ip": 2}),
        ("cpu/cmask=2,uops_issued.any,inv/k", {"config": 0x280010E, "exclude_user": 1}),
        ("uops_issued.stall_cycles/cmask=3/", {"config": 0x380010E}),
        ("uops_issued.any:e", {"config": 0x10E, "exclusive": 1}),
        ("UOPS_ISSUED:ANY:c=1:e", {"config": 0x104010E, "exclusive": 0}),
        ("skx::UOPS_ISSUED:ANY:c=1:u=1:k=0", {"config": 0x100010E, "exclude_kernel": 1}),
        ("inst_retired.any", {"config": 0xC0}),
        ("mem_trans_retired.load_latency_gt_32:pp", {"config": 0x1CD, "config1": 32}),
        ("LLC-misses", {"type": 3, "config": 0x10002}),
        ("l1d-write-miss", {"type": 3, "config": 0x10100}),
    ],
)
def test_a_name_opens_the_code_in_intels_tables(skylake, event, expected):
    attr = skylake.opens(event)[0]
    assert {key: attr[key] for key in ("type", *expected)} == {"type": 4} | expected


def test_vendor_events_form_groups(skylake):
    attrs = skylake.opens("{uops_issued.any,BR_INST_RETIRED:NEAR_CALL}:u")
    assert [(each["config"], each["exclude_kernel"]) for each in attrs] == [(0x10E, 1), (0x2C4, 1)]


@pytest.mark.parametrize(
    ("machine", "table", "event", "codes"),
    [
        ("amd", "amd64_fam19h_zen3", "ex_ret_brn_misp", (0xC3, 0)),
        ("amd", "amd64_fam19h_zen3", "ex_ret_fused_instr", (0x1000000D0, 0)),
        ("intel-server", "icx", "topdown.backend_bound_slots", (0x2A4, 0)),
        ("intel-server", "spr", "uops_retired.ms", (0x4C2, 8)),
    ],
)
def test_perfs_name_outranks_libpfms_name_and_code(tmp_path, machine, table, event, codes):
    attr = Box(tmp_path, machine, table).opens(event)[0]
    assert (attr["config"], attr["config1"]) == codes


def test_no_event_is_opened_on_a_pmu_that_it_is_not_for(tmp_path, skylake):
    assert "no such event" in skylake.refusal("icx::UOPS_ISSUED:ANY")
    assert "no such event" in skylake.refusal("ex_ret_instr")
    assert "neither in events/" in skylake.refusal("uncore_imc/uops_issued.any/")
    assert "no such event" in Box(tmp_path, "amd", "snbep_unc_imc0").refusal("unc_m_cas_count.rd")
    for machine, kind in ("intel-hybrid", "cpu_core"), ("arm64-big-little", "armv8_cortex_a55"):
        assert {each["Unit"] for each in Box(tmp_path, machine, "skx").events("pfm")} == {kind}


def test_the_table_of_the_small_cores_is_only_theirs(tmp_path):
    events = Box(tmp_path, "intel-hybrid", "adl_grt").events("pfm")
    if not events:
        pytest.skip("needs a libpfm4 that knows Alder Lake")
    assert {each["Unit"] for each in events} == {"cpu_atom"}
    assert Box(tmp_path, "intel-server", "adl_grt").events("pfm") == []


def test_an_uncore_event_means_every_box(tmp_path):
    box = Box(tmp_path, "intel-server", "snbep_unc_imc0")
    result = box.run("stat", "-a", "-e", "unc_m_cas_count.rd", "true")
    used = {(each.attr["type"], each.attr["config"]) for each in result.opened if each.is_used}
    assert used == {(42, 0x304), (43, 0x304)}


@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        ("cylces:u", "did you mean cycles?"),
        ("{task_clock,cs}", "did you mean task-clock?"),
        ("MEM_LOAD_RETIRED:L3_MIS", "did you mean mem_load_retired.l3_miss?"),
        ("cpu/umsk=1/", "did you mean umask?"),
        ("cpu/mem-load/", "did you mean mem-loads?"),
        ("uncore_imx/cas_count_read/", "did you mean uncore_imc?"),
        ("energy-pgk", "did you mean power/energy-pkg/?"),
        ("mem_load_retired", "missing unit mask"),
        pytest.param("x" * 5000, "`perfsym list` shows the events", id="long"),
    ],
)
def test_an_unknown_event_suggests_the_nearest(skylake, typed, advice):
    assert advice in skylake.refusal(typed)


@pytest.mark.parametrize(
    ("verb", "typed"),
    [("record", "sched_switch"), ("top", "sched:switch"), ("stat", "shed:sched_swich")],
)
def test_every_verb_suggests_tracepoints(tmp_path, tracepoints, verb, typed):
    assert "sched:sched_switch" in tracepoints
    message = perfsym(verb, "-e", typed, cwd=tmp_path, status=2).stderr
    assert "did you mean sched:sched_switch?" in message
