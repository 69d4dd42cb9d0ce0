"""Searching a page for functions, and choosing its threads."""

import pytest
from support.page import (
    chips,
    choose_threads,
    color,
    functions,
    own_samples,
    search,
    text_of,
    tooltip,
)
from support.views import Scenario

pytestmark = pytest.mark.unsanitized

NAMES = {"Grid::operator()": 9, "Grid::operator[]": 14, "a" * 40 + "_long_name_of_a_function": 1}


@pytest.fixture
def named(program):
    """A hundred samples, with names that mean something else as patterns."""
    scenario = Scenario(program)
    for number, (name, count) in enumerate(NAMES.items()):
        scenario.addresses[name] = start = 0xFFFF_FFFF_C000_0000 + 16 * number
        scenario.ksymbol(start, 16, name)
        scenario.add({name: count})
    scenario.mmap(100, 0x7F00_0000_0000, 0x1000, "/no/libz.so.1.2.13")
    scenario.addresses.update(zlib=0x7F00_0000_0008, stray=64)
    return scenario.add({"stray": 51, "zlib": 4, "parse": 11}).add_thread(
        101, "parser", {"main": 10}
    )


@pytest.mark.parametrize(
    ("query", "share"),
    [
        ("[unknown]", 51),
        ("[libz.so.1.2.13]", 4),
        ("Grid::operator()", 9),
        (" Grid::operator[] ", 14),
    ],
)
def test_a_name_is_text_and_no_pattern(show, named, query, share):
    page = show(named)
    assert search(page, query) == f"{share}.00% matched"
    assert own_samples(page) == {query.strip(): share}


@pytest.mark.parametrize("query", ["[libssl.so.3]", "Mesh::operator()|parse ()", "absent"])
def test_an_absent_name_matches_nothing(show, named, query):
    page = show(named)
    assert search(page, query).startswith("0.00% matched")
    assert text_of(page, "#no-functions") == "No function has such a name."


def test_patterns(show, usual):
    page = show(usual)
    plain = color(page, 3, 0.6)
    assert search(page, "^(render|sys_)") == "90.00% matched by the pattern"
    assert [row[3] for row in functions(page)] == ["render", "sys_read"]
    assert plain != color(page, 3, 0.6) == color(page, 4, 0.88) != color(page, 3, 0.95)
    page.press("Escape")
    assert len(functions(page)) == 4
    assert search(page, "/[k]|y/") == "20.00% matched by the pattern"


def test_a_thread_is_no_match(show, named):
    page = show(named)
    assert search(page, "parse") == "11.00% matched"
    assert own_samples(page) == {"parse": 11}
    page.type("r")
    assert "a thread's name" in text_of(page, "#no-functions")


def test_a_bad_pattern_says_why(show, usual):
    page = show(usual)
    assert search(page, "(render") == "bad pattern"
    assert "no pattern: unterminated" in text_of(page, "#no-functions")


def test_an_endless_pattern_is_stopped(show, named):
    page = show(named)
    assert search(page, r"(\w+_?)+free$") == "bad pattern"
    assert "takes too long" in text_of(page, "#no-functions")
    page.press("Escape")
    assert search(page, "^par") == "11.00% matched by the pattern"


def test_thread_and_event_menus(show, usual):
    usual.add_thread(101, "worker", {"render": 3}).add_thread(102, "worker", {"parse": 1})
    usual.add({"main": 2}, event=usual.event("page-faults", config=2, period=7))
    page = show(usual)
    choose_threads(page, "worker")
    assert [row[0::3] for row in functions(page)] == [["75.00%", "render"], ["25.00%", "parse"]]
    choose_threads(page, "102")
    assert [row[0::3] for row in functions(page)] == [["100.00%", "parse"]]
    assert (text_of(page, "#thread"), chips(page)) == ("worker 102", ["worker 102"])
    choose_threads(page, "All threads")
    page.choose("#event", "page-faults")
    assert tooltip(page, 2, 0.5)[::2] == ["main", "100.00% · 2 samples · 14 events"]


def test_the_menu_of_many_threads_has_shares_and_a_search(show, usual):
    for tid in range(1000, 2290):
        usual.add_thread(tid, f"pool{tid % 2}", {"render": 1})
    page = show(usual)
    page.press("t")
    assert [row[1:3] for row in page.rows("#picker tbody tr")[:5]] == [
        ["100.00%", "All threads"],
        ["100.00%", "demo 100"],
        ["49.62%", "pool0"],
        ["49.62%", "pool1"],
        ["0.77%", "demo 100"],
    ]
    page.type("pool1 123")
    assert len(page.rows("#picker tbody tr")) == 7
    page.click("#picker .check")
    page.click("#picker tbody tr", "1239", "Control")
    page.type("x")
    page.press("Escape")
    assert (chips(page), own_samples(page)) == (["pool1 1123, pool1 1239"], {"render": 2})
