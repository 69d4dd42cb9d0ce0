"""The page of a difference."""

import json

import pytest
from support.page import (
    choose_function,
    color,
    drag_range,
    functions,
    point,
    search,
    text_of,
    tooltip,
)
from support.tools import need, perfsym, run
from support.views import Program, Scenario

BEFORE = {"main;parse": 400, "main;render": 500, "main;sys_read": 60, "main;copy_page": 40}
AFTER = {"main;parse": 900, "main;render": 490, "main;sys_read": 10, "main;newcomer": 100}


@pytest.fixture
def changed(show, program, rebuilt):
    after = Scenario(rebuilt, base=0x5666_0000_0000, slide=0x200000).add(AFTER)
    return lambda **options: show(Scenario(program).add(BEFORE), after, flags=["--diff"], **options)


def names(page):
    return [row[5] for row in functions(page)]


def test_shares_marks_and_colours(changed):
    page = changed()
    assert [row[:6] for row in functions(page)] == [
        ["+20.00%", "40.00%", "60.00%", "+125.0% · slower", "+20.00%", "parse"],
        ["-17.33%", "50.00%", "32.67%", "-2.0% · noise", "-17.33%", "render"],
        ["+6.67%", "0.00%", "6.67%", "from 0 · slower", "+6.67%", "newnewcomer"],
        ["-5.33%", "6.00%", "0.67%", "-83.3% · faster", "-5.33%", "sys_read"],
        ["-4.00%", "4.00%", "0.00%", "-100% · faster", "-4.00%", "gonecopy_page"],
        ["+0.00%", "0.00%", "0.00%", "", "+0.00%", "main"],
    ]
    grown, shrunk = color(page, 3, 0.5), color(page, 3, 0.75)
    assert grown[0] > grown[2] + 50 and shrunk[2] > shrunk[0] + 50
    assert tooltip(page, 3, 0.95)[::4] == ["newcomer", "+6.67%, only after"]
    page.choose("#side", "Widths before")
    assert tooltip(page, 3, 0.98)[::4] == ["copy_page", "-4.00%, only before"]
    assert page.texts("#warnings p") == []


def test_lists_of_what_grew_and_shrank(changed):
    page = changed()
    for only, expected in {
        "Share grew": ["parse", "newnewcomer"],
        "Share shrank": ["render", "sys_read", "gonecopy_page"],
        "Slower": ["parse", "newnewcomer"],
        "Faster": ["sys_read", "gonecopy_page"],
        "New": ["newnewcomer"],
        "Gone": ["gonecopy_page"],
    }.items():
        page.choose("#only", only)
        assert names(page) == expected
    page.reload()
    assert (names(page), page.evaluate("only.value")) == (["gonecopy_page"], "gone")


def test_verdicts_are_those_of_diff(changed, tmp_path):
    page = changed(fragment="sort=change")
    (event,) = json.loads(
        perfsym("diff", "--json", tmp_path / "0.data", tmp_path / "1.data").stdout
    )["events"]

    def interval(row):
        limits = row["change_low"], row["change_high"]
        return "..".join("inf" if x is None else f"{x:+.{int(-100 < x < 900)}f}%" for x in limits)

    cells = (
        "[...document.querySelectorAll('td.change-column')].map((c) => [c.textContent, c.title])"
    )
    found = [(text.split()[-1], title) for text, title in page.evaluate(cells) if text]
    assert found == [(row["verdict"], f"95% interval: {interval(row)}") for row in event["rows"]]
    assert f"+50.0% ({interval(event['total'])}), slower" in text_of(page, "#summary")
    assert "only for sampling noise" in text_of(page, "#notes")


def test_a_part_of_the_samples_has_no_verdict(changed):
    page = changed()
    drag_range(page, 0.01, 0.2)
    assert [row[3] for row in functions(page)] == ["", "+0.0%"]
    assert "slower" not in text_of(page, "#summary")


def test_a_zoom_keeps_the_shares_of_the_whole(changed):
    page = changed()
    page.click_at(*point(page, 3, 0.5))
    assert functions(page)[0][:3] == ["+20.00%", "40.00%", "60.00%"]
    assert text_of(page, "#scope").startswith(
        "400 → 900 samples, 40.00% → 60.00% of all. Shares are of all"
    )


def test_matches_name_both_sides(changed):
    assert search(changed(), "parse") == "40.00% before and 60.00% after matched"


def test_one_build_has_one_listing_with_both_sides(show, program):
    before, after = (
        Scenario(program).add({"parse": 3, "tiny": 1}),
        Scenario(program).add({"tiny": 2}),
    )
    page = show(before, after, flags=["--diff"])
    choose_function(page, "parse")
    assert page.texts("#listing th")[:2] == ["Before", "After"]
    assert [row[:2] for row in page.rows("#listing .sampled")] == [
        ["75.00%", ""],
        ["25.00%", "100.00%"],
    ]


def test_stacks_that_were_captured_differently(show, usual, program):
    flat = Scenario(program)
    flat.sample(flat.addresses["parse"], 100)
    page = show(usual, flat, flags=["--diff"])
    assert "captured differently: frame pointers before, and no callers after" in text_of(
        page, "#warnings"
    )


def test_stacks_that_are_cut_on_one_side(show, usual, program):
    page = show(usual, Scenario(program).add({"render;" * 126 + "parse": 1}), flags=["--diff"])
    assert "cut short differs: 0.00% → 100.00%" in text_of(page, "#warnings")


def test_symbols_on_one_side_only(show, usual, tmp_path):
    bare = Program(tmp_path / "bare", "-DREBUILT")
    run(need("strip"), bare.path)
    page = show(usual, Scenario(bare).add({"main;parse": 500}), flags=["--diff"])
    assert "so its functions look new or gone" in text_of(page, "#warnings")
    assert [row[3] for row in functions(page) if row[6] == "demo" and row[3]] == [
        "from 0",
        "-100%",
        "-100%",
    ]


@pytest.mark.parametrize("width", [390, 800, 900, 1000, 1110, 1400])
def test_names_have_room_at_any_width(changed, width):
    page = changed(width=width)
    assert page.box("td.function-column")["width"] >= 160
    assert page.box("td.change-column")["width"] > 0
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_new_and_gone_are_of_the_whole_recordings(show, program):
    before = Scenario(program).add({"main;render;parse": 5, "main;render": 5})
    after = Scenario(program).add({"main;parse": 5, "main;render;sys_read": 5})
    page = show(before, after, flags=["--diff"], fragment="focus=render")
    assert sorted(names(page)) == ["main", "newsys_read", "parse", "render"]
    page.choose("#only", "Gone")
    assert names(page) == []


def test_callers_that_only_one_capture_finds_are_not_gone(show, usual, program):
    flat = Scenario(program)
    flat.sample(flat.addresses["parse"], 100)
    page = show(usual, flat, flags=["--diff"], fragment="only=gone")
    assert names(page) == ["gonerender", "gonesys_read"]
    assert text_of(page, "#function-name") == "render"


def test_an_event_of_one_side(show, usual, program):
    after = Scenario(program).add({"main": 1})
    after.add({"render;" * 126 + "parse": 1}, event=after.event("page-faults", config=2))
    page = show(usual, after, flags=["--diff"], fragment="event=page-faults")
    assert page.texts("#warnings p") == [
        "cannot compare page-faults: the baseline has no samples of it"
    ]
    assert names(page) == ["parse", "render"]


def test_each_build_has_a_listing_whose_calls_stay_in_it(changed):
    page = changed(fragment="function=render")
    assert [row[0] for row in page.rows("#parts tbody tr")] == ["100.00% before", "100.00% after"]
    assert "2 listings, of which this one has 490 after" in text_of(page, "#function-facts")
    page.click("#parts tbody tr", "before")
    page.click("#listing .link", "<parse>")
    assert "2 listings, of which this one has 400 before" in text_of(page, "#function-facts")
