"""Many recordings in one report, flame graph or export, read side by side."""

import re
import struct
import subprocess
from collections import Counter

import pytest
from support import tracing
from support.library import sanitizers
from support.page import listed_parts, page_data
from support.perfdata import CONTEXT_USER, USUAL_FIELDS, Field, Recording
from support.pprof import Pprof
from support.terminal import Terminal
from support.tools import PERFSYM, need, perfsym, run, started, write
from support.views import MILLISECOND, USUAL_STACKS, Program, Scenario, folded

BASE, STEP = 0x5555_0000_0000, 0x10_0000


def stacks_of(number):
    """Each recording has numbers of its own, and only the third ever reaches copy_page."""
    return {"main;parse": number + 1, "main;render": 2, **{"main;copy_page": 3 * (number == 2)}}


@pytest.fixture(scope="module")
def fleet(program, tmp_path_factory):
    """Twelve hosts, with their own load addresses and KASLR slides. Half run another build."""
    folder = tmp_path_factory.mktemp("fleet")
    builds = program, Program(tmp_path_factory.mktemp("rebuilt"), "-DREBUILT")
    return [
        Scenario(builds[n % 2], BASE + n * STEP, slide=n << 21, hostname=f"host{n}")
        .add(stacks_of(n))
        .save(folder / f"{n:02}.data")
        for n in range(12)
    ]


def rows(*arguments, **options):
    text = perfsym("report", "--stdio", "-q", "-g", "none", *arguments, **options).stdout
    return [" ".join(line.split()) for line in text.splitlines() if line]


def test_report_adds_up_by_name_across_builds_and_boots(fleet):
    assert rows("--no-children", "-F", "samples,comm,dso,sym", *fleet) == [
        "78 demo demo [.] parse",
        "24 demo demo [.] render",
        "3 demo [kernel.kallsyms] [k] copy_page",
    ]
    assert rows("-s", "sym", *fleet)[0] == "100.00% 0.00% [.] main"


def test_call_graphs_add_up_too(fleet):
    flags = "--stdio", "-q", "--no-children", "-s", "sym", "-g", "folded,0,caller,count"
    text = perfsym("report", *flags, *fleet).stdout
    assert re.findall(r"^\d+ \S+$", text, re.MULTILINE) == [
        "78 main;parse",
        "24 main;render",
        "3 main;copy_page",
    ]


@pytest.mark.parametrize(
    "flags",
    ["", "-s pid,cpu,sym", "-s srcline", "-H", "-s time,sym -g none", "-p render", "-S parse"],
)
def test_a_recording_merged_with_itself_has_its_own_shares(program, tmp_path, flags):
    path = Scenario(program).add(USUAL_STACKS).add_hostile_names().save(tmp_path / "a.data")
    once, thrice = (
        perfsym("report", "--stdio", "-q", *flags.split(), *[path] * n).stdout for n in (1, 3)
    )
    assert "%" in once and thrice == once


def test_static_functions_of_one_name_keep_their_own_rows(program, tmp_path):
    """Their rows join across boots and stay apart from each other, as in a lone recording."""
    paths = []
    for number in range(3):
        scenario = Scenario(program, slide=number << 21)
        scenario.add({"sys_read": 3, "copy_page": 1})
        scenario.kallsyms = scenario.kallsyms.replace("T copy_page", "t sys_read")
        paths.append(scenario.save(tmp_path / f"{number}.data"))
    flags = "--no-children", "-F", "samples,sym"
    assert rows(*flags, paths[0]) == ["3 [k] sys_read", "1 [k] sys_read"]
    assert rows(*flags, *paths) == ["9 [k] sys_read", "3 [k] sys_read"]


def test_a_filter_can_pick_one_build_among_the_recordings(fleet, program):
    build = f"demo@{program.build_id[:8]}"
    assert rows("--no-children", "-F", "samples,sym", "-d", build, *fleet) == [
        "36 [.] parse",
        "12 [.] render",
    ]


def test_offsets_without_a_name_are_not_added_up_across_builds(tmp_path):
    paths = []
    for number, build in enumerate(["aa", "bb", "aa"]):
        recording = Recording()
        recording.mmap(1, 0x1000, 0x1000, "/no/such/program", build_id=build * 20)
        recording.sample(0x1010)
        paths.append(recording.write(tmp_path / f"{number}.data"))
    assert [row.split()[0] for row in rows("-F", "samples,sym", *paths)] == ["2", "1"]


def test_different_events_get_their_own_tables_and_losses_add_up(program, tmp_path):
    paths = []
    for number, event in enumerate(["cpu-clock", "cycles", "cpu-clock"]):
        scenario = Scenario(program, event=event).add({"main": number + 1})
        scenario.lost_samples(10**number)
        paths.append(scenario.save(tmp_path / f"{number}.data"))
    text = perfsym("report", "--stdio", *paths).stdout
    assert re.findall(r"# Samples: (\d+) +of event '(.*)'", text) == [
        ("4", "cpu-clock"),
        ("2", "cycles"),
    ]
    assert "# Total Lost Samples: 111\n" in text


def test_measures_add_up(tmp_path):
    paths = []
    for weight in 10, 20, 60:
        recording = Recording()
        recording.event(sample_type=USUAL_FIELDS | Field.WEIGHT)
        recording.comm(1, "loads")
        recording.sample(1, weight=weight)
        paths.append(recording.write(tmp_path / f"{weight}.data"))
    assert rows("-F", "samples,weight1,comm", *paths) == ["3 30.0 loads"]


def test_each_recording_is_read_by_its_own_tracepoint_format(tmp_path):
    usual = tracing.FORMAT + tracing.PRINT + "\n"
    moved = usual.replace("offset:16", "offset:24")
    renamed = usual.replace("count", "total")
    payloads = tracing.payload(b"a", count=7), tracing.payload(b"abc", 1) + struct.pack("<i", 7)
    first, second, third = (
        tracing.tick_recording(raw, text).write(tmp_path / f"{number}.data")
        for number, (raw, text) in enumerate(
            [(payloads[0], usual), (payloads[1], moved), (payloads[0], renamed)]
        )
    )
    assert rows("-F", "samples,count", first, second, first) == ["3 7"]
    error = perfsym("report", "-s", "count", first, second, third, status=2).stderr
    assert f"{third}: the sort keys stand for other fields" in error
    error = perfsym("report", "-s", "tick.count", first, second, third, status=2).stderr
    assert f"{third}: --sort: " in error


def test_a_field_that_prints_as_a_symbol_is_one_row_across_boots(tmp_path):
    paths = []
    for slide in 0, 1 << 21:
        text, folder = tracing.TEXT + slide, tmp_path / f"{slide}.data"
        recording = Recording()
        recording.event("demo:tick", type=2, config=77)
        recording.features[1] = tracing.tracing_data(tracing.FORMAT + tracing.PRINT + "\n")
        recording.kernel_map(text, 0x1000)
        recording.sample(text, raw=struct.pack("<HxxHHQi2s", 77, 20, 2, text + 0x104, 0, b"a"))
        symbols = f"{text:x} T _text\n{text + 0x100:x} T tick\n{text + 0x1000:x} T _etext\n"
        write(folder / "kcore_dir" / "kallsyms", symbols)
        paths.append(recording.write(folder / "data").parent)
    assert rows("-F", "samples,function", *paths) == ["2 tick+0x4"]


def test_branches_are_the_default_only_if_every_recording_has_them(tmp_path):
    with_branches, without = Recording(), Recording()
    with_branches.sample(1, branches=[(1, 2), (3, 4), (5, 6)])
    without.sample(1)
    paths = with_branches.write(tmp_path / "a.data"), without.write(tmp_path / "b.data")
    assert "# Samples: 6 " in perfsym("report", "--stdio", paths[0], paths[0]).stdout
    assert "# Samples: 2 " in perfsym("report", "--stdio", *paths).stdout
    assert "some recordings have none" in perfsym("report", "-b", *paths, status=2).stderr


def test_flags_about_one_recording(fleet):
    headers = perfsym("report", "--header-only", *fleet).stdout
    assert re.findall(r"# hostname : (\w+)", headers) == [f"host{n}" for n in range(12)]
    for flag in "--stats", "-D":
        error = perfsym("report", flag, *fleet, status=2).stderr
        assert f"{flag} reads one recording, and 12 were named" in error
        assert perfsym("report", flag, fleet[1]).stdout == (
            perfsym("report", flag, "-i", fleet[1]).stdout
        )


def test_the_browser_shows_merged_recordings(fleet):
    with Terminal("report", "--no-children", *fleet) as terminal:
        terminal.shows("Samples: 105 of 'cpu-clock'", "74.29%")
        terminal.press("Enter", "t", "d")
        terminal.shows("Thread: demo", "DSO: demo", without=["copy_page"])
        terminal.press("a")
        terminal.shows("open one alone to annotate")
        terminal.press("q")
        terminal.ends_cleanly()


def test_pprof_keeps_each_recordings_host_and_addresses(fleet):
    profile, periods = Pprof(*fleet), Counter()
    for sample in profile.samples:
        number = int(profile.labels(sample)["host"].removeprefix("host"))
        caller = profile.stack(sample)[-1]
        start = profile.mappings[caller[2][0]][2][0]
        assert start == BASE + number * STEP and 0 < caller[3][0] - start < 0x4000
    for number in range(12):
        periods.update({stack: n * MILLISECOND for stack, n in stacks_of(number).items()})
    assert profile.periods() == +periods


def test_each_recording_keeps_its_own_limit_on_depth(tmp_path):
    paths = []
    for limit in 127, 2, 127:
        recording = Recording()
        recording.event().max_stack = limit
        recording.sample(1, chain=[CONTEXT_USER, 1, 2])
        paths.append(recording.write(tmp_path / f"{len(paths)}.data"))
    picture = perfsym("flamegraph", "--format", "svg", "-o", "-", *paths).stdout
    assert "depth limit] (1 samples, 33.33%)" in picture


def listed_samples(data):
    """The recording that each function is listed from, and the samples on its instructions."""
    return {
        name: (part.get("recording", 0), counts.total())
        for name, part, counts in listed_parts(data)
    }


def test_a_page_reads_closed_recordings_again_for_their_listings(program, tmp_path):
    stacks = [{"main;parse": 4}, {"main;render": 5}, {"main": 6}, {"main": 7}]
    paths = [Scenario(program).add(s).save(tmp_path / f"{n}.data") for n, s in enumerate(stacks)]
    expected = {"parse": (0, 4), "render": (1, 5), "main": (3, 13)}
    assert listed_samples(page_data(*paths)) == expected
    piped = Scenario(program).add(stacks[1]).to_bytes(pipe=True)
    assert listed_samples(page_data(paths[0], "-", *paths[2:], input=piped)) == expected


@pytest.mark.threads
@pytest.mark.parametrize(
    "command",
    [
        "report --stdio",
        "diff",
        "flamegraph -o -",
        *(f"export --format {name}" for name in ("folded", "pprof", "speedscope", "firefox")),
    ],
)
def test_output_and_notices_do_not_depend_on_the_jobs(fleet, command):
    results = [perfsym(*command.split(), "-v", "--jobs", n, *fleet, input=b"") for n in (1, 2, 7)]
    assert results[0].stdout and len({result.stdout for result in results}) == 1
    named = [re.findall(rb"^perfsym: \S*/(\d\d)\.data", r.stderr, re.MULTILINE) for r in results]
    assert named[0] and named[0] == named[1] == named[2]


def test_among_many_each_warning_names_its_recording_once(program, tmp_path):
    paths = []
    for number in range(3):
        scenario = Scenario(program).add({["parse", "render", "main"][number]: 1})
        scenario.lost_samples(number)
        paths.append(scenario.save(tmp_path / f"{number}.data"))
    lines = perfsym("flamegraph", "-o", tmp_path / "page.html", *paths).stderr.splitlines()
    assert [line.split(" while")[0] for line in lines if "lost" in line] == [
        f"perfsym: warning: {paths[n]}: {n} samples were lost" for n in (1, 2)
    ]


def test_a_short_path_is_not_mistaken_for_the_start_of_a_warning(tmp_path):
    recording = Recording()
    recording.sample(1)
    recording.write(tmp_path / "1")
    assert "warning: 1: 100.0% of" in perfsym("report", "1", "1", "1", cwd=tmp_path).stderr


def test_a_bad_recording_fails_the_whole_and_leaves_no_output(fleet, tmp_path):
    bad, output = tmp_path / "bad.data", tmp_path / "out.gz"
    bad.write_text("not a recording, though long enough to have a header" * 10)
    result = perfsym("export", "--format", "pprof", "-o", output, *fleet, bad, status=1)
    assert f"{bad}: " in result.stderr and not output.exists()


def test_a_recording_that_changes_between_two_readings_is_an_error(tmp_path):
    recording = Recording()
    recording.sample(1)
    path = recording.write(tmp_path / "a.data")
    # More than a pipe holds, so that writing it ends only once its turn has come.
    long = Recording()
    for _ in range(50_000):
        long.sample(1)
    command = PERFSYM, "export", "--format", "pprof", "--jobs", 1, path, path, "-"
    with started(*command, stdin=subprocess.PIPE, text=False) as export:
        export.stdin.write(long.to_bytes(pipe=True))
        export.stdin.flush()
        recording.sample(2)
        recording.write(path)
        _, error = export.communicate()
        assert export.returncode == 1 and f"{path}: it changed while".encode() in error


def test_archives_and_recordings_mix(fleet, tmp_path):
    archives = [tmp_path / f"{n}.psym" for n in range(3)]
    for archive, path in zip(archives, fleet, strict=False):
        perfsym("archive", "-i", path, "-o", archive)
    assert folded(*archives, *fleet[3:]) == folded(*fleet)


@pytest.mark.parametrize("jobs", [1, 8])
def test_too_few_file_descriptors_change_no_name(fleet, jobs):
    command = PERFSYM, "report", "--stdio", "-s", "dso,sym,srcline", "--jobs", jobs, *fleet
    expected, statuses = run(*command).stdout, set()
    for limit in [*range(4, 14), 200]:
        result = run(need("prlimit"), f"--nofile={limit}", *command, status=None)
        statuses.add(result.returncode)
        if result.returncode:
            assert "Too many open files" in result.stderr
        else:
            assert result.stdout == expected
    assert statuses == {0, 1}


@pytest.mark.parametrize("command", ["report --stdio", "export --format pprof", "flamegraph -o -"])
def test_a_thousand_recordings_need_few_files_and_little_memory(fleet, command):
    caps = ["--nofile=64"] + ([] if sanitizers() else [f"--data={128 * 2**20}"])
    listed = "\n".join(map(str, fleet * 84)).encode()
    flags = *command.split(), "--jobs", 2, "--from-list", "-"
    assert run(need("prlimit"), *caps, PERFSYM, *flags, input=listed).stdout
