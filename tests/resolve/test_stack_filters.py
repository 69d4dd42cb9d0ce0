"""--focus, --ignore and --hide: against pprof, and the same in every verb."""

import json
import random
import re
from collections import Counter
from itertools import pairwise

import pytest
from support.binaries import map_program
from support.objdump import disassemble
from support.perfdata import CONTEXT_USER, Recording
from support.pprof import Pprof
from support.shop import usual_shop
from support.tools import compile_program, need, perfsym, run
from support.traced import handover, times
from support.views import Scenario, folded


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return usual_shop(tmp_path_factory.mktemp("shop"))


@pytest.fixture(scope="module")
def templates(tmp_path_factory):
    """A sample at each instruction of code that is mostly inlined, under random callers."""
    folder = tmp_path_factory.mktemp("templates")
    program = compile_program(folder / "sorter", "-O2", "-g", "inlined.cc", compiler="g++")
    recording, choose = Recording(), random.Random(1).choice
    recording.comm(1, "sorter")
    bias = map_program(recording, program)
    code = [each for each in disassemble(program) if re.match("main$|_Z.*[Ss]ort", each.function)]
    code = [each for each in code if not re.search("nop|xchg", each.text)]
    returns = [b.address for a, b in pairwise(code) if re.match("call|bl\\b", a.text)]
    for number, instruction in enumerate(code):
        chain = [bias + each for each in (instruction.address, choose(returns), choose(returns))]
        recording.sample(chain[0], chain=[CONTEXT_USER, *chain], period=1 + number % 7)
    return recording.write(folder / "perf.data")


FILTERS = [
    "--focus=unguarded_partition",
    "--ignore=stl_heap",
    "--hide=^std::",
    "--hide=bits/ --focus=^main$",
    "--hide=introsort|Sorter::run$",
    r"--hide=(?i)__GNU\w+ --ignore=\.cc$ --focus=(?:sort){1,}",
    "--focus=/sorter$ --hide=^main",
]


def pprof_traces(path, *flags):
    text = run(need("go"), "tool", "pprof", "-symbolize=none", "-unit=ns", "-traces", *flags, path)
    periods = Counter()
    for trace in re.split(r"^-+\+-+\n", text.stdout, flags=re.MULTILINE)[1:-1]:
        period, names = re.search(r"^ *(\d+)ns   (.*)", trace, re.MULTILINE | re.DOTALL).groups()
        stack = [name.strip().removesuffix(" (inline)") for name in names.splitlines()]
        periods[tuple(stack)] += int(period)
    return periods


@pytest.mark.consumers
@pytest.mark.parametrize("flags", FILTERS)
def test_the_filters_mean_what_they_do_in_pprof(templates, tmp_path, flags):
    whole, filtered = tmp_path / "whole.pb.gz", tmp_path / "filtered.pb.gz"
    perfsym("export", "--format=pprof", "-o", whole, templates)
    perfsym("export", "--format=pprof", "-o", filtered, templates, *flags.split())
    expected = pprof_traces(whole, *flags.split())
    assert expected not in ({}, pprof_traces(whole))
    assert pprof_traces(filtered) == expected


def report_rows(*flags):
    (event,) = json.loads(perfsym("report", "--json", *flags).stdout)["events"]
    return event, sum((Counter({row["symbol"]: row["period"]}) for row in event["rows"]), Counter())


@pytest.mark.threads
@pytest.mark.parametrize("flags", FILTERS)
def test_every_view_has_the_same_samples_in_the_same_functions(templates, flags):
    flags = "-i", templates, *flags.split()
    event, expected = report_rows(*flags, "-s", "sym", "--no-children")
    assert event["matched_period"] == expected.total()
    assert event["period"] == report_rows("-i", templates)[0]["period"]
    for more in ([], ["--no-inline"], ["--max-stack=1"], ["--jobs=1"]):
        assert report_rows(*flags, "-s", "sym", *more)[1] == expected

    of_script, of_folded = Counter(), Counter()
    for line in perfsym("script", "--json", "-G", *flags).stdout.splitlines():
        of_script[json.loads(line)["symbol"]] += json.loads(line)["period"]
    for stack, period in folded(*flags).items():
        of_folded[stack.split(";")[-1]] += period
    assert of_script == of_folded == expected
    assert Pprof(*flags).periods().total() == expected.total()
    assert report_rows(*flags, "-s", "sym", "-i", templates)[1] == expected + expected


def test_an_archive_answers_as_its_recording(templates, tmp_path):
    perfsym("archive", "-i", templates, "-o", tmp_path / "a.psym")
    flags = "--hide=^std::", "--ignore=stl_heap", "--inline"
    assert folded(tmp_path / "a.psym", *flags) == folded(templates, *flags)


def test_a_call_that_takes_the_place_of_a_hidden_function_has_no_offset(templates):
    flags = "-i", templates, "--hide=introsort"
    real = {
        json.loads(x)["symbol"] for x in perfsym("script", "--json", *flags[:2]).stdout.splitlines()
    }
    samples = [json.loads(line) for line in perfsym("script", "--json", *flags).stdout.splitlines()]
    lifted = [sample for sample in samples if sample["symbol"] not in real]
    assert lifted
    assert {sample["symoff"] for sample in lifted} == {None}
    assert f" {lifted[0]['symbol']} (" in perfsym("script", "-G", *flags).stdout
    listed = json.loads(perfsym("annotate", "--json", *flags).stdout)["functions"]
    assert {function["symbol"] for function in listed} <= real
    error = perfsym("annotate", "--stdio", *flags, lifted[0]["symbol"], status=1).stderr
    assert "it was inlined into a function that is hidden" in error


def test_a_listing_charges_the_call(demo, tmp_path):
    code = disassemble(demo.path, "--disassemble=work")
    call, after = next((a, b) for a, b in pairwise(code) if "<multiply>" in a.text)
    recording = demo.recording()
    demo.sample(recording, ["main", after.address, "multiply:"], 5)
    path = recording.write(tmp_path / "perf.data")
    listing = perfsym("annotate", "--json", "-i", path, "--hide=^multiply$").stdout
    (function,) = json.loads(listing)["functions"]
    hot = [int(row["address"], 16) for row in function["instructions"] if row["samples"] != [0]]
    assert (function["symbol"], hot) == ("work", [call.address])
    assert "--hide" in perfsym("annotate", "-i", path, "--data-type", "--hide=x", status=2).stderr
    line = perfsym("script", "-i", path, "-G", "-F", "ip,sym,insn", "--hide=^multiply$").stdout
    assert line.split() == [f"{after.address:x}", "work"]


def stacks(shop, *flags):
    lines = shop.ask("script", "--json", *flags).stdout.splitlines()
    return [" ".join(frame["symbol"] for frame in json.loads(line)["stack"]) for line in lines]


def test_patterns_see_the_whole_stack(shop):
    assert stacks(shop, "--focus=^serve$", "--max-stack=1") == [
        *("malloc", "malloc", "brk", "parse", "malloc", "serve")
    ]
    assert stacks(shop, "--focus=^brk$", "--hide=libc", "--max-stack=2") == ["parse serve"]
    assert stacks(shop, "--ignore=^luaD", "--hide=lua", "--comms=nightly") == []


def test_lists_of_symbols_see_what_is_left(shop):
    assert stacks(shop, "--hide=libc", "--symbols=render") == ["render luaD_call luaV_execute main"]
    assert stacks(shop, "--hide=libc", "--symbols=malloc") == []


def test_a_sample_with_no_frame_left_counts_only_in_the_total(shop):
    (event,) = json.loads(shop.ask("report", "--json", "--hide=/srv/").stdout)["events"]
    assert (event["samples"], event["matched_samples"]) == (10, 8)
    flags = "--json", "--hide=/srv/", "--percentage=relative"
    assert json.loads(shop.ask("report", *flags).stdout)["events"][0]["samples"] == 8


def test_a_flame_graph_and_a_diff(shop):
    shop.ask("flamegraph", "-o", "a.svg", "--focus=^render$", "--hide=lua")
    titles = re.findall(r"<title>([\w:]+)", (shop.folder / "a.svg").read_text())
    assert {"main", "render", "malloc"} <= set(titles)
    assert not {"parse", "luaD_call"} & set(titles)
    table = shop.ask("diff", "-q", "-t,", "-s", "sym", "perf.data", "perf.data", "--hide=libc|lua")
    assert "50.00,+0.00%,[.] parse\n" in table.stdout


def test_waits_are_chosen_by_their_own_stacks(tmp_path):
    path = handover().save(tmp_path / "perf.data")
    assert times(path, "offcpu-time", "comm,state", "--focus=^vfs_read$") == {
        "server/uninterruptible": 38,
        "server/waiting for a CPU": 2,
    }
    wakers = times(path, "offcpu-time", "waker", "--focus=^vfs_read$", "--hide=hrtimer")
    assert wakers == times(path, "offcpu-time", "waker", "--focus=^vfs_read$")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--focus", "a("], "--focus 'a(': missing closing parenthesis"),
        (["--ignore", "*a"], "--ignore '*a': quantifier does not follow"),
        (["--hide", "[z-a]"], "--hide '[z-a]': range out of order"),
        (["--hide", r"(a)\1"], "back-references are not supported"),
        (["--hide", "libstdc++"], r"for the characters ++, write \+\+"),
        (["--hide", "\udcff"], "UTF-8 error"),
        (["--hide", "(" * 5000], "too deeply nested"),
        (["--hide", "(a{60000}){60000}"], "too large"),
        (["--hide=a", "--hide=b"], "--hide was given twice; join patterns with |"),
    ],
)
@pytest.mark.parametrize("verb", ["report", "script"])
def test_bad_patterns(shop, verb, flags, message):
    result = shop.ask(verb, *flags, status=2)
    assert message in result.stderr
    assert not result.stdout


def test_a_module_matches_under_the_name_that_tables_show(tmp_path):
    recording = Recording()
    recording.module_map(0xFFFF_FFFF_C000_0000, 0x1000, "/lib/modules/snd-hda.ko.xz")
    for address in (0xFFFF_FFFF_C000_0008, 0x1000):
        recording.sample(address)
    path = recording.write(tmp_path / "perf.data")
    for pattern, ip in ((r"^\[snd_hda]$", "ffffffffc0000008"), (r"^\[unknown]$", "1000")):
        assert perfsym("script", "-i", path, "-Fip", "--focus", pattern).stdout.split() == [ip]


def test_no_pattern_backtracks(tmp_path):
    recording = Recording()
    recording.ksymbol(0xFFFF_FFFF_C000_0000, 64, "a" * 200 + "!free!")
    recording.sample(0xFFFF_FFFF_C000_0008)
    path = recording.write(tmp_path / "perf.data")
    assert perfsym("script", "-i", path, r"--ignore=^(\w+_?)+free$").stdout.count("\n") == 1


def test_warnings(shop, tmp_path):
    assert not shop.ask("script", "--focus=", "--ignore=", "--hide=").stderr
    assert shop.ask("script", "--focus=main", "--ignore=mian").stderr == (
        "perfsym: warning: --ignore matches no function, file or object in the chosen samples\n"
    )
    assert "--focus matches no" in shop.ask("flamegraph", "--focus=mian", status=1).stderr
    recording = Recording()
    recording.sample(0x1000)
    path = recording.write(tmp_path / "flat.data")
    assert "cpu-clock has no call chains" in perfsym("script", "-i", path, "--focus=unknown").stderr


def test_among_many_recordings_a_pattern_need_match_only_one(shop):
    shop.recording([(101, "main")]).write(shop.folder / "idle.data")
    assert not shop.ask("report", "idle.data", "perf.data", "idle.data", "--focus=brk").stderr
    warnings = shop.ask("report", "idle.data", "perf.data", "idle.data", "--focus=mian").stderr
    assert warnings.count("--focus matches no") == 1


def test_parameters_change_no_match(templates):
    flags = "script", "-i", templates, "-Ftime", "--focus=::run$", "--ignore=int[,)]|::next$"
    assert perfsym(*flags, "-v").stdout == perfsym(*flags).stdout != ""
    callers = "report", "-i", templates, "--callers=shapes::Sorter::run", "-qFperiod,dso"
    assert perfsym(*callers, "-v").stdout.split()[0] == perfsym(*callers).stdout.split()[0]


def test_an_event_or_a_side_without_stacks(shop):
    recording = shop.recording()
    recording.sample(shop.addresses["parse"], 100, event=recording.event("task-clock", config=1))
    recording.write(shop.folder / "mixed.data")
    warning = shop.ask("report", "mixed.data", "--focus=main").stderr
    assert "mixed.data: task-clock has no call chains" in warning
    assert not shop.ask("report", "mixed.data", "--focus=main", "-ecpu-clock").stderr

    flat = Recording()
    flat.sample(0x1000)
    flat.write(shop.folder / "flat.data")
    error = shop.ask("diff", "flat.data", "perf.data", "--focus=main", status=2).stderr
    assert "a pattern needs call chains, and flat.data has none" in error


def test_a_table_of_branches_hides_nothing(tmp_path):
    recording = Recording()
    recording.sample(0x1000, branches=[(0x1000, 0x2000)])
    error = perfsym("report", recording.write(tmp_path / "perf.data"), "--hide=x", status=2).stderr
    assert "--hide is about stacks, not branches" in error


def test_the_mode_is_that_of_the_frame_that_is_left(program, tmp_path):
    path = Scenario(program).add({"main;sys_read": 1}).save(tmp_path / "perf.data")
    line = json.loads(perfsym("script", "--json", "-i", path, "-F+misc", "--hide=^sys_").stdout)
    assert (line["mode"], line["symbol"]) == ("user", "main")
