"""The flame graph page in a real browser, and the static picture."""

import re
from xml.etree import ElementTree

import pytest
from support.browsers import start_browser
from support.chromium import Chromium
from support.perfdata import CONTEXT_GUEST_KERNEL, GUEST_KERNEL
from support.tools import perfsym
from support.traced import handover
from support.views import (
    HOSTILE_FILE,
    HOSTILE_SYMBOL,
    HOSTILE_THREAD,
    USUAL_STACKS,
    Program,
    Scenario,
)

SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    browser = start_browser(tmp_path_factory.mktemp("browser"))
    yield browser
    browser.close()


@pytest.fixture
def usual(program):
    return Scenario(program).add(USUAL_STACKS)


@pytest.fixture
def show(browser, tmp_path):
    """Opens the page of some scenarios. Later checks that it ran clean and fetched nothing."""

    def show(*scenarios, flags=(), **options):
        paths = [each.save(tmp_path / f"{n}.data") for n, each in enumerate(scenarios)]
        perfsym("flamegraph", "-o", tmp_path / "page.html", *flags, *paths)
        browser.open(tmp_path / "page.html", **options)
        return browser

    yield show
    assert browser.errors() == []
    if isinstance(browser, Chromium):  # which alone lists its requests
        assert set(browser.requests()) - {"data:,"} == {(tmp_path / "page.html").as_uri()}


def point(page, row, fraction):
    """A point of the graph: in this row from the top, and this far across."""
    box = page.evaluate("document.querySelector('canvas').getBoundingClientRect().toJSON()")
    return box["x"] + fraction * box["width"], box["y"] + 19 * row + 9


def tooltip(page, row, fraction):
    page.point_at(*point(page, row, fraction))
    return page.texts("#tooltip:not([hidden]) > *")


def color(page, row, fraction):
    x = f"{fraction} * canvas.width"
    pixel = f"canvas.getContext('2d').getImageData({x}, {19 * row + 2}, 1, 1)"
    return tuple(page.evaluate(f"[...{pixel}.data]")[:3])


def functions(page):
    return page.rows("#functions tbody tr")


def test_boxes_and_table_have_the_known_numbers(show, usual):
    page = show(usual)
    assert page.texts("#summary")[0].startswith("10 samples of cpu-clock · 10.0 ms · test")
    assert tooltip(page, 3, 0.69) == ["render", "user · demo", "70.00% · 7 samples · 7.0 ms"]
    assert tooltip(page, 3, 0.71)[0] == "parse"
    assert tooltip(page, 4, 0.6) == []
    assert functions(page) == [
        ["60.00%", "80.00%", "6", "parse", "demo"],
        ["20.00%", "70.00%", "2", "render", "demo"],
        ["20.00%", "20.00%", "2", "sys_read", "[kernel.kallsyms]"],
        ["0.00%", "100.00%", "0", "main", "demo"],
    ]
    assert page.texts("#notes") == [""]


def test_zoom(show, usual):
    page = show(usual)
    page.click_at(*point(page, 3, 0.8))
    assert page.texts("#zoomed") == ["30.00% in parse"]
    assert [tooltip(page, 3, 0.01)[0], tooltip(page, 4, 0.6)[0]] == ["parse", "sys_read"]
    page.press("ArrowLeft")
    assert page.texts("#zoomed") == ["70.00% in render"]
    page.click("#reset")
    assert tooltip(page, 3, 0.8)[0] == "parse"


def test_table_has_the_numbers_of_report(show, usual, tmp_path):
    usual.add({"main;tiny": 3, "main;render;render;tiny": 2}, period=700_000)
    page = show(usual, flags=["--inline"])
    flags = "--stdio", "--inline", "--children", "-g", "none", "-s", "sym", "-q"
    report = perfsym("report", "-i", tmp_path / "0.data", *flags).stdout
    expected = re.findall(r"(\S+%) +(\S+%) +\[.\] (.*?) *$", report, re.MULTILINE)
    assert len(expected) == 5
    assert sorted((row[1], row[0], row[3]) for row in functions(page)) == sorted(expected)


def test_a_strip_stands_for_thin_boxes(show, program):
    scenario = Scenario(program).add({"main;parse": 1}, period=10_000)
    for number in range(100):
        scenario.addresses[str(number)] = start = 0xFFFF_FFFF_C000_0000 + 16 * number
        scenario.ksymbol(start, 16, f"rare{number}")
        scenario.add({f"main;{number}": 1}, period=2)
    assert tooltip(show(scenario), 3, 0.99) == ["100 functions, too thin to draw: zoom in"]


def test_deep_graph_opens_where_it_forks(show, program):
    page = show(Scenario(program).add({"render;" * 60 + leaf: 1 for leaf in ("parse", "main")}))
    names = {name for row in range(15, 20) for name in tooltip(page, row, 0.2)[:1]}
    assert names == {"render", "parse"}


def test_search(show, usual):
    page = show(usual)
    plain = color(page, 3, 0.6)
    page.press("/")
    page.type("^(render|sys_)")
    assert page.texts("#matched") == ["90.00% matched"]
    assert [row[3] for row in functions(page)] == ["render", "sys_read"]
    assert plain != color(page, 3, 0.6) == color(page, 4, 0.88) != color(page, 3, 0.95)
    page.type("[")  # no longer an expression
    assert page.texts("#matched") == ["0.00% matched"]
    page.press("Escape")
    assert len(functions(page)) == 4


def test_a_listing_adds_up_the_kinds_of_core(show, program):
    scenario = Scenario(program)
    for kind, pmu, count in ("atom", 10, 1), ("core", 4, 6):
        event = scenario.event(f"cpu_{kind}/cycles/", type=0, config=pmu << 32)
        scenario.add({"main;parse": count}, event=event)
    page = show(scenario)
    page.click("#functions tbody tr", "parse")
    assert "7 samples" in page.texts("#code-heading p")[0]
    assert [(row[0], row[2]) for row in page.rows("#listing .sampled")] == [("100.00%", "nop")]


def test_click_through_to_the_disassembly(show, usual):
    page = show(usual)
    page.click_at(*point(page, 3, 0.3))
    assert page.texts("#code h2") == ["render"]
    page.click("#listing button", "<parse>")
    assert page.texts("#code h2") == ["parse"]
    assert "6 samples" in page.texts("#code-heading p")[0]
    assert [(row[0], row[2]) for row in page.rows("#listing .sampled")] == [("100.00%", "nop")]
    assert any(re.search(r"the hot line.*views.c:\d+", x) for x in page.texts("#listing .source"))
    page.click("#functions tbody tr", "sys_read")
    assert page.texts("#code h2") == ["sys_read"]
    assert "--vmlinux" in page.texts("#listing p")[0]


def test_inverted_view_and_sorting(show, usual):
    page = show(usual)
    page.click("#invert")
    assert tooltip(page, 1, 0.1)[::2] == ["parse", "60.00% · 6 samples · 6.0 ms"]
    assert [tooltip(page, 2, x)[0] for x in (0.45, 0.55)] == ["render", "main"]
    page.click("#functions th", "Function")
    assert [row[3] for row in functions(page)] == ["main", "parse", "render", "sys_read"]
    page.click("#functions th", "Total")
    page.click("#functions th", "Total")
    assert [row[1] for row in functions(page)] == ["20.00%", "70.00%", "80.00%", "100.00%"]


def test_thread_and_event_menus(show, usual):
    usual.add_thread(101, "worker", {"render": 3}).add_thread(102, "worker", {"parse": 1})
    usual.add({"main": 2}, event=usual.event("page-faults", config=2, period=7))
    page = show(usual)
    page.choose("#thread", "worker")
    assert [row[0::3] for row in functions(page)] == [["75.00%", "render"], ["25.00%", "parse"]]
    page.choose("#thread", "worker 102")
    assert [row[0::3] for row in functions(page)] == [["100.00%", "parse"]]
    page.choose("#thread", "All threads")
    page.choose("#event", "page-faults")
    assert tooltip(page, 2, 0.5)[::2] == ["main", "100.00% · 2 samples · 14 events"]


@pytest.mark.parametrize("dark", [False, True])
def test_kinds_of_code_have_their_own_colors(show, program, dark):
    scenario = Scenario(program)
    scenario.addresses.update(module=0xFFFF_FFFF_C100_0008, bpf=0xFFFF_FFFF_C000_0008, stray=64)
    scenario.module_map(0xFFFF_FFFF_C100_0000, 0x1000, "/lib/modules/none/extra.ko")
    scenario.ksymbol(0xFFFF_FFFF_C000_0000, 0x100, "bpf_prog_0123456789abcdef_probe")
    scenario.add({"main;tiny": 1, "sys_read": 1, "module": 1, "bpf": 1, "stray": 1})
    scenario.sample(0x1234, 100, mode=GUEST_KERNEL, chain=[CONTEXT_GUEST_KERNEL, 0x1234])
    page = show(scenario, flags=["--inline", "--host", "--guest"], dark=dark)

    kinds = ["user", "kernel", "module", "JIT", "guest", "inlined", "unknown", "thread"]
    assert page.texts("#legend li") == kinds
    places = [(row, (column + 0.95) / 6) for row in (2, 3, 4) for column in range(6)]
    colors = {tip[1].split()[0]: color(page, *at) for at in places if (tip := tooltip(page, *at))}
    assert set(colors) == set(kinds) - {"thread"}
    assert len(set(colors.values())) == len(colors)
    background = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert (background != "rgb(255, 255, 255)") == dark


def test_inlined_function_leads_to_its_host(show, program):
    page = show(Scenario(program).add({"main;tiny": 1, "main;parse": 1}), flags=["--inline"])
    rows = [row[:4] for row in functions(page)]
    assert rows[0] == ["100.00%", "100.00%", "2", "parse"]
    assert ["0.00%", "50.00%", "0", "tiny (inlined)"] in rows
    page.click_at(*point(page, 4, 0.2))
    assert page.texts("#code h2") == ["parse"]
    assert page.texts("#code-heading p")[0].startswith("tiny is inlined here")


def test_page_says_what_it_left_out(show, usual):
    usual.lost_samples(5)
    page = show(usual, flags=["--max-boxes", 7, "--max-listings", 1])
    notes = page.texts("#notes")[0]
    assert "callers of 2 rare stacks (3 samples)" in notes
    assert "code of 3 functions" in notes
    assert "Lost while recording: 5 samples" in notes
    assert tooltip(page, 2, 0.9)[::2] == ["[rare stacks]", "30.00% · 3 samples · 3.0 ms"]
    selves = {row[3]: row[2] for row in functions(page)}
    assert selves == {"parse": "6", "render": "2", "sys_read": "2", "main": "0"}
    page.click("#functions tbody tr", "render")
    assert re.fullmatch(r"perfsym annotate -i \S+ render", page.texts("#listing code")[0])


def test_difference(show, usual, tmp_path):
    rebuilt = Program(tmp_path / "rebuilt", "-DREBUILT")
    after = Scenario(rebuilt, base=0x5666_0000_0000, slide=0x200000)
    after.add({"main;newcomer": 12, "main;render;parse": 4, "main;parse;sys_read": 4})
    page = show(usual, after, flags=["--diff"])
    assert functions(page)[:3] == [
        ["+60.00%", "0.00%", "60.00%", "+60.00%", "newcomer", "demo"],
        ["-40.00%", "60.00%", "20.00%", "-40.00%", "parse", "demo"],
        ["-20.00%", "20.00%", "0.00%", "-50.00%", "render", "demo"],
    ]
    grown, shrunk = color(page, 3, 0.5), color(page, 3, 0.75)
    assert tooltip(page, 3, 0.75)[0] == "render"
    assert grown[0] > grown[2] + 50 and shrunk[2] > shrunk[0] + 50
    page.choose("#side", "Widths before")
    assert tooltip(page, 3, 0.5)[::4] == ["render", "-50.00%"]


def test_hostile_names_stay_text_in_the_page(show, program):
    page = show(Scenario(program).add_hostile_names(), flags=["--title", "</title><i>"])
    assert page.texts("#title") == ["</title><i>"]
    assert tooltip(page, 1, 0.5)[0] == HOSTILE_THREAD[1]
    assert [row[3] for row in functions(page)[:2]] == [HOSTILE_SYMBOL[1], f"[{HOSTILE_FILE[1]}]"]
    page.click_at(*point(page, 3, 0.3))
    assert page.texts("#code h2") == [HOSTILE_SYMBOL[1]]
    assert page.texts("img, b, i") == []


def picture(*arguments):
    """The tooltip of each box, with where it starts and ends as percentages of the width."""
    root = ElementTree.fromstring(perfsym("flamegraph", "--format=svg", "-o-", *arguments).stdout)
    assert {node.tag.removeprefix(SVG) for node in root.iter()} == {
        "svg",
        "g",
        "title",
        "rect",
        "text",
    }
    boxes = {}
    for title, rect, *_ in root.iter(f"{SVG}g"):
        left, width = float(rect.get("x")) - 10, float(rect.get("width"))
        boxes[title.text] = round(left / 11.8), round((left + width) / 11.8)
    return boxes


def test_picture(usual, tmp_path):
    assert picture(usual.save(tmp_path / "a.data")) == {
        "all (10 samples, 100.00%)": (0, 100),
        "demo (10 samples, 100.00%)": (0, 100),
        "main (10 samples, 100.00%) in demo": (0, 100),
        "parse (3 samples, 30.00%) in demo": (0, 30),
        "sys_read (2 samples, 20.00%) in [kernel.kallsyms]": (0, 20),
        "render (7 samples, 70.00%) in demo": (30, 100),
        "parse (5 samples, 50.00%) in demo": (30, 80),
    }


def test_picture_of_a_difference_by_name(program, usual, tmp_path):
    after = Scenario(program)
    after.comm(100, "renamed")
    paths = usual.save(tmp_path / "a"), after.add({"main;render": 4}).save(tmp_path / "b")
    assert "render (4 samples, 100.00%; +100.00%) in demo" in picture("--diff", *paths)
    assert "render (4 samples, 100.00%; +30.00%) in demo" in picture("--diff", "--by-name", *paths)


def test_picture_folds_stray_callers_and_counts_thin_boxes(program, tmp_path):
    scenario = Scenario(program)
    scenario.addresses.update(stray=64, astray=128)
    scenario.add({"stray;astray;stray": 1}, period=10_000).add({"main": 1}, period=1)
    path = scenario.save(tmp_path / "a")
    assert [title.split()[0] for title in picture(path)] == ["all", "demo", "[unknown]"]
    text = perfsym("flamegraph", "--format=svg", "-o-", path).stdout
    assert text.count("<title>[unknown]") == 1 and "too thin to draw: 1<" in text


def test_cut_stacks_are_marked(program, tmp_path):
    scenario = Scenario(program).add({"render;" * 126 + "parse": 1, "main": 1})
    scenario.sample(scenario.addresses["main"], 100, regs={8: 64, 7: 4096, 6: 0}, stack=bytes(8))
    marks = [title for title in picture(scenario.save(tmp_path / "a")) if "cut short" in title]
    assert marks == [
        "[cut short: kernel's depth limit] (1 samples, 33.33%)",
        "[cut short: no file] (1 samples, 33.33%)",
    ]


def test_hostile_names_stay_text_in_the_picture(program, tmp_path):
    titles = "\n".join(picture(Scenario(program).add_hostile_names().save(tmp_path / "a")))
    assert all(shown in titles for _, shown in (HOSTILE_THREAD, HOSTILE_SYMBOL, HOSTILE_FILE))


def test_output_names_and_private_pages(usual, tmp_path):
    usual.save(tmp_path / "perf.data")
    assert "wrote flamegraph.html" in perfsym("flamegraph", cwd=tmp_path).stderr
    page = (tmp_path / "flamegraph.html").read_text()
    assert "the hot line" in page
    assert page == perfsym("flamegraph", "-o-", "--jobs=1", cwd=tmp_path).stdout
    for flag in ("--no-annotate", "--max-listings=0"):
        assert "the hot line" not in perfsym("flamegraph", "-o-", flag, cwd=tmp_path).stdout
    perfsym("flamegraph", "-o", "x.svg", cwd=tmp_path)
    assert (tmp_path / "x.svg").read_text().startswith("<?xml")


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (["--format=png"], 2, "html or svg"),
        (["--by-name"], 2, "needs --diff"),
        (["--diff", "a", "b", "c"], 2, "two recordings"),
        (["--comms=nobody"], 1, "no samples"),
        (["-e", "cycles"], 1, "only of cpu-clock"),
        (["-o", "perf.data/data"], 2, "is a recording"),
    ],
)
def test_refusals_leave_no_file(usual, tmp_path, flags, status, message):
    usual.save(tmp_path / "perf.data")
    assert message in perfsym("flamegraph", *flags, cwd=tmp_path, status=status).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["perf.data"]


def test_waits_end_in_their_state_and_colour_their_callers(show):
    page = show(handover(), flags=["--comms", "client"])
    assert "of wall-time · 100.0 ms" in page.texts("#summary")[0]
    assert tooltip(page, 6, 0.3) == ["[sleeping]", "sleeping", "60.00% · 1 sample · 60.0 ms"]
    assert tooltip(page, 6, 0.65)[0] == "[waiting for a CPU]"
    assert [tooltip(page, row, 0.3)[0] for row in (2, 3)] == ["work", "futex_wait"]
    is_blue = [blue > red for red, _, blue in (color(page, row, 0.3) for row in (2, 3, 6))]
    assert is_blue == [False, True, True]
    assert functions(page)[0][:4] == ["70.00%", "70.00%", "2", "__schedule"]
