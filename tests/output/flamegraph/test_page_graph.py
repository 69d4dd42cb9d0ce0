"""The graph and the table of a page, in a real browser."""

import re

import pytest
from support.page import (
    BOX_HEIGHT,
    chips,
    choose_function,
    choose_threads,
    color,
    functions,
    hot_instructions,
    is_in_sight,
    own_samples,
    pixel,
    point,
    search,
    text_of,
    tooltip,
    tooltip_at,
)
from support.perfdata import CONTEXT_GUEST_KERNEL, GUEST_KERNEL
from support.tools import perfsym
from support.traced import handover
from support.views import HOSTILE_FILE, HOSTILE_SYMBOL, HOSTILE_THREAD, Scenario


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
    assert page.texts("#notes") == ["A bar of the timeline is 125.0 µs."]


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
    names = {name for row in range(14) for name in tooltip(page, row, 0.2)[:1]}
    assert names == {"render", "parse"}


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


def test_page_says_what_it_left_out(show, usual):
    usual.lost_samples(5)
    page = show(usual, flags=["--max-boxes", 7, "--max-listings", 1])
    notes = page.texts("#notes")[0]
    assert "callers of 2 rare stacks (3 samples)" in notes
    assert "code of 2 functions" in notes
    assert "Lost while recording: 5 samples" in notes
    assert tooltip(page, 2, 0.9)[::2] == ["[rare stacks]", "30.00% · 3 samples · 3.0 ms"]
    selves = {row[3]: row[2] for row in functions(page)}
    assert selves == {"parse": "6", "render": "2", "sys_read": "2", "main": "0"}
    choose_function(page, "render")
    assert re.fullmatch(r"perfsym annotate -i \S+ render", page.texts("#code code")[0])


def test_hostile_names_stay_text_in_the_page(show, program):
    page = show(Scenario(program).add_hostile_names(), flags=["--title", "</title><i>"])
    assert page.texts("#title") == ["</title><i>"]
    assert tooltip(page, 1, 0.5)[0] == HOSTILE_THREAD[1]
    assert [row[3] for row in functions(page)[:2]] == [HOSTILE_SYMBOL[1], f"[{HOSTILE_FILE[1]}]"]
    page.click_at(*point(page, 3, 0.3))
    assert page.texts("#function-name") == [HOSTILE_SYMBOL[1]]
    page.click("#show-calls")
    choose_threads(page, "script")
    page.click("#focus")
    page.reload()
    assert chips(page) == [f"{HOSTILE_THREAD[1]} 666", f"focus: {HOSTILE_SYMBOL[1]}"]
    assert page.texts("img, b, i") == []


def test_waits_end_in_their_state_and_colour_their_callers(show):
    page = show(handover(), flags=["--comms", "client"])
    assert "of wall-time · 100.0 ms" in page.texts("#summary")[0]
    assert tooltip(page, 6, 0.3) == ["[sleeping]", "sleeping", "60.00% · 1 sample · 60.0 ms"]
    assert tooltip(page, 6, 0.65)[0] == "[waiting for a CPU]"
    assert [tooltip(page, row, 0.3)[0] for row in (2, 3)] == ["work", "futex_wait"]
    is_blue = [blue > red for red, _, blue in (color(page, row, 0.3) for row in (2, 3, 6))]
    assert is_blue == [False, True, True]
    assert functions(page)[0][:4] == ["70.00%", "70.00%", "2", "__schedule"]


def test_zoom(show, usual):
    page = show(usual)
    page.click_at(*point(page, 3, 0.8))
    assert chips(page) == ["zoom: parse"]
    assert [tooltip(page, 3, 0.01)[0], tooltip(page, 4, 0.6)[0]] == ["parse", "sys_read"]
    assert tooltip(page, 4, 0.6)[2:] == ["20.00% · 2 samples · 2.0 ms", "66.67% of parse"]
    page.press("ArrowLeft")
    assert chips(page) == ["zoom: render"]
    page.click(".chip")
    assert (chips(page), tooltip(page, 3, 0.8)[0]) == ([], "parse")


def test_table_listing_and_matches_follow_the_zoom(show, usual):
    page = show(usual.add({"main;tiny": 10}))
    assert search(page, "sys_") == "10.00% matched"
    page.click_at(*point(page, 3, 0.8))
    assert text_of(page, "#matched") == "0.00% matched"
    page.press("Escape")
    page.press("Escape")

    page.click_at(*point(page, 3, 0.3))
    assert text_of(page, "#scope") == "13 samples, 65.00% of all. The table counts these as 100%."
    assert [row[:4] for row in functions(page)] == [
        ["84.62%", "100.00%", "11", "parse"],
        ["15.38%", "15.38%", "2", "sys_read"],
        ["0.00%", "100.00%", "0", "main"],
    ]
    assert text_of(page, "#function-facts").startswith("11 samples")
    assert hot_instructions(page) == [("9.09%", "nop"), ("90.91%", "nop")]
    assert search(page, "sys_") == "15.38% matched"


def test_zoom_in_the_inverted_graph(show, usual):
    page = show(usual, fragment="inverted=1")
    page.click_at(*point(page, 2, 0.45))
    assert (chips(page), own_samples(page)) == (["zoom: render"], {"parse": 5})


def test_a_double_click_on_a_low_box_zooms_to_that_box(show, program):
    stacks = {"main;" + "render;" * 10 + "parse;" + "render;main;" * 20 + "main": 1, "parse": 1}
    page = show(Scenario(program).add(stacks))
    assert tooltip(page, 13, 0.25)[0] == "parse"
    page.double_click_at(*point(page, 13, 0.25))
    assert page.evaluate("scroller.scrollTop") > 0
    assert chips(page) == ["zoom: parse"]


def test_a_large_graph_is_laid_out_to_its_end_as_it_is_scrolled(show, many):
    many.add({"main;" + "render;" * 300 + str(number): 1 for number in range(200)}, period=10**6)
    page = show(many, fragment="inverted=1")
    heights = []
    while (height := page.evaluate("scroller.scrollHeight")) not in heights:
        heights.append(height)
        page.evaluate("scroller.scrollTop = scroller.scrollHeight")
        page.settle()
    assert len(heights) > 1 and heights[-1] // BOX_HEIGHT == 305
    box = page.box("#canvas")
    assert tooltip_at(page, box["x"] + 1, box["bottom"] - 1.5 * BOX_HEIGHT)[0] == "demo"


RECURSIVE = {"main;render;parse;render;parse": 4, "main;parse;sys_read": 2, "main;render": 4}


def test_callers_and_callees_count_recursion_once(show, program):
    page = show(Scenario(program).add(RECURSIVE))
    choose_function(page, "parse")
    page.click("#show-calls")
    assert page.rows("#callers tbody tr") == [["66.67%", "4", "render"], ["33.33%", "2", "main"]]
    assert page.rows("#callees tbody tr") == [
        ["66.67%", "4", "render"],
        ["66.67%", "4", "its own code"],
        ["33.33%", "2", "sys_read"],
    ]
    page.click("#callers tbody tr", "main")
    assert text_of(page, "#function-name") == "main"
    assert page.rows("#callers tbody tr") == [["100.00%", "10", "demo (thread)"]]


def test_focus_joins_all_boxes_however_thin(show, many):
    for number in range(300):
        many.add({f"main;{number};copy_page": 1}, period=1)
    page = show(many.add({"main;parse": 1}, period=10**6))
    assert all(tooltip(page, 4, x) == [] for x in (0.96, 0.97, 0.99))
    search(page, "copy_page")
    page.click("#focus")
    page.press("Escape")
    assert chips(page) == ["focus: copy_page"]
    assert tooltip(page, 0, 0.5)[::2] == ["copy_page", "0.03% · 300 samples · 0.3 µs"]
    assert own_samples(page) == {"copy_page": 300}
    page.click("#invert")
    assert re.fullmatch(r"rare\d+", tooltip(page, 1, 0.5)[0])
    assert tooltip(page, 2, 0.5)[0] == "main"


def test_focus_shows_callees_and_inverted_callers(show, program):
    page = show(Scenario(program).add(RECURSIVE), fragment="focus=parse")
    assert [tooltip(page, 1, x)[0] for x in (0.6, 0.7)] == ["render", "sys_read"]
    assert own_samples(page) == {"parse": 4, "sys_read": 2}
    page.click("#invert")
    assert [tooltip(page, 1, x)[0] for x in (0.6, 0.7)] == ["render", "main"]
    page.click_at(*point(page, 1, 0.7))
    assert own_samples(page) == {"sys_read": 2}


def test_a_box_brings_its_row_into_view(show, many, tmp_path):
    page = show(many)
    assert "main" not in text_of(page, "#functions tbody")
    page.click_at(*point(page, 2, 0.5))
    assert is_in_sight(page, '#functions [aria-selected="true"]', "#functions", "main")
    assert is_in_sight(page, "#functions tbody tr", "#functions", "rare000")
    page.press("Escape")
    assert functions(page)[0][3] == "rare000"
    page = show(many.write(tmp_path / "again"), fragment="function=rare200")
    assert is_in_sight(page, '#functions [aria-selected="true"]', "#functions", "rare200")


@pytest.mark.parametrize("fragment", ["", "inverted=1"])
def test_a_row_brings_its_box_into_view(show, program, fragment):
    trunk = "render;" * 30
    page = show(
        Scenario(program).add({f"{trunk}parse;{trunk}main": 1, "main;sys_read": 1}),
        fragment=fragment,
    )
    rows = range(int(page.box("#scroller")["height"] // BOX_HEIGHT))
    assert page.evaluate("scroller.scrollTop") == 0 and len(rows) < 30
    choose_function(page, "parse")
    assert "parse" in [name for row in rows for name in tooltip(page, row, 0.25)[:1]]


def test_a_box_too_thin_to_draw_is_pointed_at(show, program):
    scenario = Scenario(program).add({"main;render": 1, "sys_read": 1}, period=10**6)
    page = show(scenario.add({"main;" + "render;" * 40 + "parse": 1}, period=1))
    choose_function(page, "parse")
    top = page.evaluate("scroller.scrollTop")
    assert top > 0
    assert pixel(page, "#canvas", 0.001, 44 * BOX_HEIGHT - top + 7) == [0, 0, 0, 255]


def test_an_inlined_function_is_no_real_one_by_name(show, program):
    scenario = Scenario(program)
    scenario.addresses["namesake"] = 0xFFFF_FFFF_C000_0000
    scenario.ksymbol(0xFFFF_FFFF_C000_0000, 16, "tiny")
    scenario.add({"main;tiny": 1, "main;namesake": 2})
    page = show(
        Scenario(program).add({"main;tiny": 1}), scenario, flags=["--diff", "--by-name", "--inline"]
    )
    after = {row[5].removeprefix("new"): row[2] for row in functions(page)}
    assert (after["tiny"], after["parse"], after["main"]) == ("66.67%", "33.33%", "0.00%")
