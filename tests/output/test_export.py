"""The export formats, read back by decoders written here. test_consumers.py has the real ones."""

import gzip
import json
import re
from collections import Counter

import pytest
from support.perfdata import CONTEXT_USER
from support.pprof import Pprof, varints
from support.tools import PROGRAMS, perfsym
from support.views import (
    HOSTILE_SYMBOL,
    HOSTILE_THREAD,
    MILLISECOND,
    USUAL_STACKS,
    Program,
    Scenario,
    folded,
    self_periods_in_report,
)

FORMATS = "folded", "pprof", "speedscope", "firefox"
USUAL_PERIODS = {stack: count * MILLISECOND for stack, count in USUAL_STACKS.items()}


@pytest.fixture
def usual(program, tmp_path):
    return Scenario(program).add(USUAL_STACKS).save(tmp_path / "usual.data")


def export(format, *arguments):
    return perfsym("export", "--format", format, *arguments, input=b"").stdout


def speedscope_threads(*arguments):
    """The (stack, period) of each thread, in order."""
    file = json.loads(export("speedscope", *arguments))
    names = [frame["name"] for frame in file["shared"]["frames"]]
    assert all(sum(each["weights"]) == each["endValue"] for each in file["profiles"])
    return {
        each["name"]: [
            (";".join(names[frame] for frame in stack), weight)
            for stack, weight in zip(each["samples"], each["weights"], strict=True)
        ]
        for each in file["profiles"]
    }


def firefox_threads(*arguments):
    """The (stack, time, weight) of each thread's samples."""
    file = json.loads(export("firefox", *arguments))
    shared, stacks = file["shared"], []
    for prefix, frame in zip(*map(shared["stackTable"].get, ["prefix", "frame"]), strict=True):
        name = shared["stringArray"][
            shared["funcTable"]["name"][shared["frameTable"]["func"][frame]]
        ]
        stacks.append(name if prefix is None else f"{stacks[prefix]};{name}")
    assert len({thread["tid"] for thread in file["threads"]}) == len(file["threads"])
    return {
        thread["name"]: [
            (stacks[stack], *rest)
            for stack, *rest in zip(
                *map(thread["samples"].get, ["stack", "time", "weight"]), strict=True
            )
        ]
        for thread in file["threads"]
    }


def test_folded_stacks_are_sorted_and_weighted_by_period(program, tmp_path):
    scenario = Scenario(program).add({"main;render": 2}, period=7).add({"main": 1}, period=100)
    scenario.add({"main;render": 1}, period=1).add_thread(101, "#a b", {"parse;sys_read": 1})
    assert export("folded", scenario.save(tmp_path / "a")).decode().splitlines() == [
        "_a_b;parse;sys_read 1000000",
        "demo;main 100",
        "demo;main;render 15",
    ]


def test_a_folded_name_never_ends_like_a_weight(program, tmp_path):
    scenario = Scenario(program)
    for number, name in enumerate(["lambda 12", "at 1.5", "a b2", "7"]):
        scenario.ksymbol(start := 0xFFFF_FFFF_C000_0000 + 16 * number, 16, name)
        scenario.sample(start, 100)
    stacks = folded(scenario.save(tmp_path / "a"))
    assert set(stacks) == {"demo;lambda_12", "demo;at_1.5", "demo;a b2", "demo;7"}


def test_stack_always_ends_in_the_sampled_function(program, tmp_path):
    scenario = Scenario(program)
    at = scenario.addresses
    scenario.sample(at["tiny"], 100, period=1)
    scenario.sample(at["sys_read"], 100, period=2, chain=[CONTEXT_USER, at["render"], at["main"]])
    scenario.sample(64, 100, period=3)
    path = scenario.save(tmp_path / "a")
    assert folded(path) == {"demo;parse": 1, "demo;main;render;sys_read": 2, "demo;[unknown]": 3}
    assert folded("--inline", path)["demo;parse;tiny"] == 1


@pytest.mark.parametrize(
    "filters",
    [
        [],
        ["--comms=worker"],
        ["--tid=100"],
        ["--dsos=demo"],
        ["--symbols=parse"],
        ["--time=,1.005"],
    ],
)
def test_numbers_are_those_of_report(program, tmp_path, filters):
    scenario = Scenario(program).add(USUAL_STACKS, period=333)
    path = scenario.add_thread(101, "worker", {"parse": 3, "copy_page": 1}).save(tmp_path / "a")
    tips = Counter()
    for stack, period in folded("-i", path, *filters).items():
        tips[stack.rsplit(";", 1)[1]] += period
    assert tips and tips == self_periods_in_report("-i", path, *filters)


def test_pprof(program, usual):
    profile = Pprof(usual)
    assert profile.strings[0] == ""
    assert profile.types == [("samples", "count"), ("cpu", "nanoseconds")]
    assert profile.periods() == USUAL_PERIODS

    leaf = profile.stack(profile.samples[0])[0]
    mapping = profile.mappings[leaf[2][0]]
    assert profile.text(mapping[5]) == str(program.path)
    assert profile.text(mapping[6]) == program.build_id
    assert mapping[2] <= leaf[3] < mapping[3]
    assert leaf[3][0] - mapping[2][0] + sum(mapping[4]) == program.offsets["parse"]


def test_pprof_is_dated_by_the_recording_and_not_by_its_copy(program, tmp_path):
    scenario = Scenario(program).add(USUAL_STACKS)
    second = 1000 * MILLISECOND
    scenario.features[21] = scenario.words(3 * second, 4 * second)  # the first and last sample
    scenario.features[29] = scenario.pack("IIQQ", 1, 1, 1_500_000_000 * second, second)
    assert Pprof(scenario.write(tmp_path / "perf.data")).time == 1_500_000_002 * second


def test_pprof_lists_the_program_first(program, tmp_path):
    profile = Pprof(Scenario(program).add({"sys_read": 2, "main": 1}).save(tmp_path / "a"))
    files = [profile.text(mapping[5]) for mapping in profile.mappings.values()]
    assert files == [str(program.path), "[kernel.kallsyms]"]


def test_pprof_has_lines_inlines_and_labels(program, tmp_path):
    scenario = Scenario(program, hostname="web7").add_thread(101, "worker", {"tiny": 1})
    profile = Pprof(scenario.save(tmp_path / "a"))
    (sample,) = profile.samples
    (location,) = profile.stack(sample)
    source = (PROGRAMS / "views.c").read_text().splitlines()
    assert [(name, file, source[n - 1].strip()) for name, file, n in profile.lines(location)] == [
        ("tiny", str(PROGRAMS / "views.c"), "MARK(in_tiny);"),
        ("parse", str(PROGRAMS / "views.c"), "tiny();"),
    ]
    labels = {"host": "web7", "process": "demo", "thread": "worker", "pid": 100, "tid": 101}
    assert profile.labels(sample) == labels


def test_speedscope_keeps_the_order(usual):
    assert speedscope_threads(usual) == {"demo 100/100": list(USUAL_PERIODS.items())}


def test_firefox_keeps_times_and_weighs_by_period(program, tmp_path):
    scenario = Scenario(program).add({"main;parse": 1}, period=30).add({"main": 1}, period=10)
    threads = firefox_threads(scenario.save(tmp_path / "a"))
    assert threads == {"demo": [("main;parse", 0, 1.5), ("main", 1, 0.5)]}


def test_merged_recordings_are_resolved_apart(program, usual, tmp_path):
    rebuilt = Program(tmp_path / "rebuilt", "-DREBUILT")
    assert rebuilt.offsets["parse"] != program.offsets["parse"]
    other = Scenario(rebuilt, hostname="other")
    other.kallsyms = other.kallsyms.replace("sys_read", "sys_write")  # at the same address
    other = other.add({"main;parse": 4, "main;sys_read": 1}).save(tmp_path / "other.data")
    both = "-i", usual, "-i", other

    expected = {**USUAL_PERIODS, "main;parse": 5 * MILLISECOND, "main;sys_write": MILLISECOND}
    assert folded(*both) == {f"demo;{stack}": period for stack, period in expected.items()}
    profile = Pprof(*both)
    assert profile.periods() == expected
    assert {profile.labels(sample)["host"] for sample in profile.samples} == {"test", "other"}
    assert set(speedscope_threads(*both)) == {f"demo 100/100 in {x}" for x in (usual, other)}
    assert [len(samples) for samples in firefox_threads(*both).values()] == [10, 5]


def test_events_are_never_added_together(program, tmp_path):
    scenario = Scenario(program).add({"main": 1})
    scenario.add({"parse": 2}, event=scenario.event("faults:u", config=2, period=3))
    scenario.add({"render": 1}, event=scenario.event("faults:u", config=2, period=5))
    path = scenario.save(tmp_path / "a")

    assert "first of 3 events" in perfsym("export", "--format=folded", path).stderr
    assert folded(path) == {"demo;main": MILLISECOND}
    assert folded("-e", "faults", path) == {"demo;parse": 6}
    assert folded("-e", "faults:u #2", path) == {"demo;render": 5}
    profile = Pprof(path)
    assert [name for name, _ in profile.types[1::2]] == ["cpu-clock", "faults:u", "faults:u #2"]
    assert list(varints(profile.samples[1][2][0])) == [0, 0, 2, 6, 0, 0]
    assert Pprof("-e", "faults", path).periods() == {"parse": 6}
    assert len(speedscope_threads(path)) == 3
    assert list(firefox_threads("-e", "faults", path)) == ["demo"]


def test_hostile_names_stay_text(program, tmp_path):
    path = Scenario(program).add_hostile_names().save(tmp_path / "a")
    thread, symbol = HOSTILE_THREAD[1], HOSTILE_SYMBOL[1]
    stacks = folded(path)
    assert [stack.count(";") for stack in stacks] == [2, 2]
    assert stacks[";".join(x.replace(";", ":") for x in (thread, "main", symbol))] == 2_000_000
    assert {thread, symbol} <= set(Pprof(path).strings)
    assert speedscope_threads(path)[f"{thread} 100/666"][0][0] == f"main;{symbol}"
    assert firefox_threads(path)[thread][0][0] == f"main;{symbol}"


@pytest.mark.parametrize("format", FORMATS)
def test_output_is_the_same_for_any_jobs_and_destination(program, tmp_path, format):
    scenario = Scenario(program)
    for tid in range(101, 141):
        scenario.add_thread(tid, f"t{tid % 7}", {stack: tid for stack in USUAL_STACKS})
    path = scenario.save(tmp_path / "a")
    export(format, path, "--jobs=4", "-o", tmp_path / "out.gz")
    alone = export(format, path, "--jobs=1")
    expected = gzip.decompress(alone) if format == "pprof" else alone
    assert gzip.decompress((tmp_path / "out.gz").read_bytes()) == expected


def test_reads_a_pipe(program):
    data = Scenario(program).add({"main;parse": 1}).to_bytes(pipe=True)
    assert (
        perfsym("export", "--format=folded", "-i-", input=data).stdout
        == b"demo;main;parse 1000000\n"
    )


def test_never_overwrites_a_recording(program, usual, tmp_path):
    plain = Scenario(program).add(USUAL_STACKS).write(tmp_path / "plain.data")
    (tmp_path / "link").symlink_to(plain)
    before = plain.read_bytes()
    for input, output in (plain, plain), (plain, tmp_path / "link"), (usual, plain):
        result = perfsym("export", "--format=folded", "-i", input, "-o", output, status=2)
        assert "is a recording" in result.stderr
    assert plain.read_bytes() == before
    for magic in b"2ELIFREP", b"PERFFILE":
        plain.write_bytes(magic + before[len(magic) :])
        result = perfsym("export", "--format=folded", "-i", usual, "-o", plain, status=2)
        assert "is a recording" in result.stderr


def test_failures_are_reported_and_keep_the_old_file(usual, tmp_path):
    output = tmp_path / "out"
    output.write_text("old")
    flags = "export", "-i", usual, "--format=pprof"
    assert "no samples" in perfsym(*flags, "--pid=5", "-o", output, status=1).stderr
    assert output.read_text() == "old"
    assert "No space left" in perfsym(*flags, "-o", "/dev/full", status=1).stderr
    assert "--format must be" in perfsym("export", usual, status=2).stderr
    assert "only once" in perfsym(*flags, "-i-", "-i-", status=2).stderr


@pytest.mark.parametrize("case", ["modules", "kcore", "arm64-kcore", "bpf"])
def test_real_kernels_give_the_numbers_of_report(kernel_cases, case):
    source = "-i", kernel_cases / case / "perf.data", "--root", kernel_cases / case / "root"
    tips = Counter()
    for stack, period in folded(*source).items():
        tips[stack.rsplit(";", 1)[1]] += period
    named = {name: period for name, period in tips.items() if not name.startswith("[")}
    assert named and named == self_periods_in_report(*source)


def test_the_help_offers_every_format_that_there_is():
    known = re.search(r"must be (.*)", perfsym("export", "--format", "?", status=2).stderr)[1]
    assert "|".join(re.split(", | or ", known)) in perfsym("export", "--help").stdout.split()
