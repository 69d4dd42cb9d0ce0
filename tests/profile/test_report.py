"""`report` as text, on recordings whose answers are known."""

import re

import pytest
from support.perfdata import Recording
from support.tools import need, perfsym, run
from support.views import USUAL_STACKS, Scenario

FLAT = "--no-children", "-g", "none"


def report(path, *flags):
    return perfsym("report", "-i", path, *flags).stdout


def rows(path, *flags):
    """The lines that are no comments, with their spaces squeezed."""
    lines = report(path, *flags).splitlines()
    return [" ".join(line.split()) for line in lines if line.strip() and line[0] != "#"]


def test_flat_table(usual):
    assert report(usual, *FLAT, "-n").splitlines() == [
        "# To display the perf.data header info, please use --header/--header-only options.",
        "#",
        "#",
        "# Total Lost Samples: 0",
        "#",
        "# Samples: 6  of event 'cpu-clock'",
        "# Event count (approx.): 1000",
        "#",
        "# Overhead       Samples  Command  Shared Object  Symbol      ",
        "# ........  ............  .......  .............  ............",
        "#",
        "    50.00%             2  demo     demo           [.] multiply",
        "    25.00%             1  demo     demo           [.] divide",
        "    15.00%             1  helper   demo           [.] divide",
        "     9.60%             1  demo     demo           [.] work",
        "     0.40%             1  demo     demo           [.] churn",
        "",
        "",
    ]


def test_children_count_a_recursive_caller_once(usual):
    assert rows(usual, "-g", "none", "-s", "sym") == [
        "100.00% 0.00% [.] main",
        "84.60% 9.60% [.] work",
        "50.00% 50.00% [.] multiply",
        "40.00% 40.00% [.] divide",
        "25.00% 0.00% [.] descend",
        "0.40% 0.40% [.] churn",
    ]


def test_a_filter_chooses_rows_and_leaves_children_whole(usual):
    def chosen(*flags):
        return rows(usual, "-g", "none", "-s", "sym", *flags)

    assert chosen("--symbols", "work,divide") == [
        "84.60% 9.60% [.] work",
        "40.00% 40.00% [.] divide",
    ]
    assert chosen("--symbols", "main", "--comms", "helper") == ["15.00% 0.00% [.] main"]
    # The whole is then what the chosen rows count: 84.6% of the samples.
    for flag in "--symbols", "--symbol-filter":
        assert chosen(flag, "work", "--percentage", "relative") == ["100.00% 11.35% [.] work"]
    unfiltered = report(usual, "-q", "-s", "sym").split("\n\n")
    assert "multiply" in (graph := report(usual, "-q", "-s", "sym", "-S", "work").rstrip())
    assert graph in [entry.rstrip() for entry in unfiltered]


def test_children_in_other_objects_stay(program, tmp_path):
    data = Scenario(program).add(USUAL_STACKS).save(tmp_path / "perf.data")
    assert rows(data, "-g", "none", "-s", "dso,sym", "--dsos", "demo") == [
        "100.00% 0.00% demo [.] main",
        "80.00% 60.00% demo [.] parse",
        "70.00% 20.00% demo [.] render",
    ]
    assert rows(data, "-g", "none", "-s", "comm", "--dsos", "demo") == ["100.00% 80.00% demo"]


def test_graph_of_callees(usual):
    text = report(usual, "-q", "-s", "sym", "--symbol-filter", "main")
    assert [line.rstrip() for line in text.rstrip().splitlines()] == [
        "   100.00%     0.00%  [.] main",
        "            |",
        "            |--84.60%--work",
        "            |          |",
        "            |          |--50.00%--multiply",
        "            |          |",
        "            |           --25.00%--descend",
        "            |                     descend",
        "            |                     divide",
        "            |",
        "             --15.00%--divide",
    ]


@pytest.mark.parametrize(
    ("style", "expected"),
    [
        ("folded", ["25.00% divide;descend;descend;work;main", "15.00% divide;main"]),
        ("folded,caller,period", ["250 main;work;descend;descend;divide", "150 main;divide"]),
        ("folded,0,1,count", ["1 divide;descend;descend;work;main"]),
        ("folded,20", ["25.00% divide;descend;descend;work;main"]),
        ("flat,20", ["25.00%", "divide", "descend", "descend", "work", "main"]),
        (
            "fractal,50",
            ["|", "|--62.50%--descend", "| descend", "| work", "| main", "--37.50%--[...]"],
        ),
    ],
)
def test_graph_styles(usual, style, expected):
    flags = "--no-children", "-s", "sym", "--symbol-filter", "divide", "-g", style
    assert rows(usual, *flags) == ["40.00% [.] divide", *expected]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("-s pid", ["85.00% 100:demo", "15.00% 200:helper"]),
        ("-s tgid", ["85.00% 100:demo", "15.00% 200:helper"]),
        ("-s cpu", ["65.00% 000", "35.00% 001"]),
        ("-F period,comm,sample", ["850 demo 5", "150 helper 1"]),
        ("-F comm,overhead -s sample", ["demo 85.00% 5", "helper 15.00% 1"]),
        ("-s dso -F +period", ["100.00% 1000 demo"]),
        ("-s dso --show-total-period --show-cpu-utilization", ["100.00% 0.00% 100.00% 1000 demo"]),
        ("-s dso -p ^desc", ["75.00% demo [other]", "25.00% demo descend"]),
        ("-s dso -p ^desc -x", ["25.00% demo descend"]),
        ("-s sym --percent-limit 40", ["50.00% [.] multiply", "40.00% [.] divide"]),
        (
            "-s sym --ignore-callees ^work$ --percent-limit 1",
            ["84.60% [.] work", "15.00% [.] divide"],
        ),
        ("-s comm,sym --comms helper", ["15.00% [.] divide"]),
        ("-s comm,sym --pid 200 --percentage relative", ["100.00% helper [.] divide"]),
        ("-s comm --symbols divide", ["25.00% demo", "15.00% helper"]),
        ("-s comm --cpu 1", ["57.14% demo", "42.86% helper"]),
        ("-s comm,sym -w 0,3,7 --percent-limit 30", ["50.00% dem [.] mul"]),
        ("-s time --time-quantum 8us", ["75.00% 1.000000", "25.00% 1.000008"]),
        ("-s trace", ["100.00% N/A"]),
        ("-s srcfile", ["100.00% report_demo.c"]),
        ("-s symoff --symbol-filter work", ["9.60% [.] work+0x4"]),
    ],
)
def test_keys_columns_and_filters(usual, flags, expected):
    assert rows(usual, *FLAT, *flags.split()) == expected


def test_source_lines_are_those_of_the_innermost_code(demo, tmp_path):
    recording = demo.recording()
    demo.sample(recording, "main multiply:", 3)
    demo.sample(recording, "main stir:", 1)
    path = recording.write(tmp_path / "perf.data")
    expected = [
        f"75.00% [.] multiply report_demo.c:{demo.line('multiply')}",
        f"25.00% [.] descend report_demo.c:{demo.line('stir')}",
    ]
    assert rows(path, *FLAT, "-s", "sym,srcline") == expected
    with_graphs = rows(path, "--no-children", "-s", "sym,srcline", "-g", "folded,srcline")
    assert with_graphs[::2] == expected
    assert with_graphs[3].startswith(
        f"25.00% stir report_demo.c:{demo.line('stir')} (inlined);descend"
    )
    assert "25.00% 0.00% [.] stir (inlined)" in rows(path, "-g", "none", "-s", "sym")
    assert "stir" not in report(path, "--no-inline")
    assert "/programs/report_demo.c:" in report(path, *FLAT, "-s", "srcline", "--full-source-path")


def test_a_stripped_function_is_one_row(demo, tmp_path):
    run(need("strip"), "-o", tmp_path / "stripped", demo.path)
    recording = Recording()
    recording.mmap(1, 0x400000, 0x2000, str(tmp_path / "stripped"))
    for place in demo.starts["multiply"], "multiply", "multiply:":
        recording.sample(demo.address(place))
    path = recording.write(tmp_path / "perf.data")
    assert rows(path, "-s", "sym") == [f"100.00% [.] {demo.starts['multiply'] - 0x400000:#018x}"]


def test_hiding_unresolved_code(demo, tmp_path):
    recording = demo.recording()
    demo.sample(recording, ["main", 0x1234, "work"], 1)
    demo.sample(recording, ["main", 0x1234], 3)
    path = recording.write(tmp_path / "perf.data")
    flags = "--no-children", "-s", "dso", "-g", "folded"
    assert rows(path, *flags) == [
        *("75.00% [unknown]", "75.00% 0x1234;main"),
        *("25.00% demo", "25.00% work;0x1234;main"),
    ]
    assert rows(path, *flags, "-U") == ["100.00% demo", "100.00% work;main"]


def test_events_and_groups(demo, tmp_path):
    recording = Recording()
    first = recording.event("first")
    second = recording.event("second", config=1, leader=first)
    third = recording.event("third", config=2)
    recording.event("unused", config=3)
    demo.add_processes(recording, {100: "demo"})
    for event, name, period in (
        (first, "work", 1),
        (second, "work", 1),
        (second, "main", 3),
        (third, "main", 1),
    ):
        recording.sample(demo.address(name), 100, period=period, event=event)
    path = recording.write(tmp_path / "perf.data")

    def headings(*flags):
        return re.findall(r"# Samples: (.*)", report(path, *flags))

    assert headings() == ["3  of events 'anon group { first, second }'", "1  of event 'third'"]
    assert len(headings("--no-group")) == 3
    assert headings("--no-skip-empty")[-1] == "0  of event 'unused'"
    assert rows(path, "-s", "sym") == [
        "100.00% 25.00% [.] work",
        "0.00% 75.00% [.] main",
        "100.00% [.] main",
    ]


def test_branches(demo, tmp_path):
    recording = demo.recording()
    call = demo.address("main"), demo.address("work")
    back = demo.address("work"), demo.address("main")
    recording.sample(
        call[1], 100, branches=[(*call, True, 7), (*call, False, 7), (*back, False, 0)]
    )
    recording.sample(call[1], 100, branches=[(*call, False, 7)])
    path = recording.write(tmp_path / "perf.data")
    assert rows(path) == [
        "75.00% demo demo [.] main [.] work 7",
        "25.00% demo demo [.] work [.] main -",
    ]
    assert rows(path, "-b", "-s", "mispredict") == ["75.00% N", "25.00% Y"]
    assert rows(path, "-s", "addr_to,dso_to")[0] == "75.00% [.] work+0x4 demo"
    assert rows(path, "--no-branch-stack", "-s", "sym") == ["100.00% [.] work"]


def test_names_stay_text(demo, tmp_path):
    recording = demo.recording({100: "a,b\x1b[2J\n"})
    demo.sample(recording, "main", 1)
    text = report(recording.write(tmp_path / "perf.data"), *FLAT, "-q", "-t", ",", "-s", "comm")
    assert text.strip() == r"100.00%,a.b\x1b[2J\x0a"


def test_a_cut_name_keeps_its_characters_whole(demo, tmp_path):
    recording = demo.recording({100: "ééé"})
    demo.sample(recording, "main", 1)
    path = recording.write(tmp_path / "perf.data")
    assert rows(path, *FLAT, "-q", "-s", "comm", "-w", "0,3") == ["100.00% é"]


def test_color(usual):
    text = report(usual, *FLAT, "--color", "always")
    assert "\x1b[31m 50.00%\x1b[m" in text
    assert "\n     0.40%" in text


def test_header_and_stats(usual):
    assert "# hostname : test" in report(usual, "--header-only")
    assert not rows(usual, "--header-only")
    assert "# hostname : test" in report(usual, "--header")
    assert rows(usual, "--header") == rows(usual)
    assert re.search(r"SAMPLE events: +6", report(usual, "--stats"))


def test_a_recording_without_samples_says_so(demo, tmp_path):
    result = perfsym("report", "-i", demo.recording().write(tmp_path / "perf.data"))
    assert "no samples" in result.stderr


def test_very_deep_forking_stacks(demo, tmp_path):
    recording = demo.recording()
    for depth in range(1, 200):
        demo.sample(recording, ["main", *["descend"] * depth, "divide"], 1)
    path = recording.write(tmp_path / "perf.data")
    text = report(path, "-q", "-g", "graph,0", "--symbol-filter", "main", "--no-inline")
    assert text.count("divide") == 199


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-s colour", "unknown key 'colour'"),
        ("-s socket", "'socket' is not supported"),
        ("-s symbol_from", "needs branch records"),
        ("-F ,", "names no column"),
        ("-b", "none were recorded"),
        ("-g sideways", "'sideways' is not"),
        ("-g graph,1,2x", "'2x' is not"),
        ("--percent-limit 101", "not from 0 to 100"),
        ("--percentage both", "relative or absolute"),
        ("-p (", "--parent '('"),
        ("-w 8,wide", "'wide' is not"),
        ("-t .", "--field-separator"),
        ("-s time --time-quantum 0ms", "not a time"),
        ("--hierarchy -F sym", "--hierarchy"),
        ("-M arm", "att or intel"),
        ("--tui", "needs a terminal"),
        ("--mem-mode", "--mem-mode"),
    ],
)
def test_bad_flags(usual, flags, message):
    assert message in perfsym("report", "-i", usual, *flags.split(), status=2).stderr
