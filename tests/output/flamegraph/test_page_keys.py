"""Using a page with the keyboard, and changing its theme."""

import pytest
from support.firefox import Firefox
from support.page import (
    chips,
    choose_function,
    drag_range,
    focused,
    hot_instructions,
    is_in_sight,
    own_samples,
    point,
    search,
    text_of,
)
from support.tools import perfsym

pytestmark = pytest.mark.unsanitized

CURSOR = '#functions [aria-selected="true"]'


def test_arrows_move_in_the_table(show, many):
    page = show(many)
    page.press("l")
    for key, name in (
        ("ArrowDown", "rare001"),
        ("End", "main"),
        ("ArrowUp", "rare299"),
        ("Home", "rare000"),
    ):
        page.press(key)
        assert text_of(page, "#function-name") == name
        assert is_in_sight(page, CURSOR, "#functions", name)
    page.press("PageDown")
    assert "rare005" < text_of(page, "#function-name") < "rare030"
    style = f"getComputedStyle(document.querySelector('{CURSOR}')).outlineStyle"
    assert page.evaluate(style) == "solid"
    page.back()
    assert "function=" not in page.address()


def test_a_listing_is_a_few_keys_from_its_row(show, many):
    page = show(many.add({"main;render": 1}, period=10**6))
    choose_function(page, "render")
    stops = []
    for _ in range(4):
        page.press("Tab")
        stops.append(focused(page))
    assert stops == ["show-calls", "focus", "source", "listing"]

    page.press("l")
    page.press("Enter")
    assert focused(page) == "listing"


def test_enter_follows_a_call(show, usual):
    page = show(usual, fragment="function=render")
    page.press("l")
    page.press("Enter")
    for _ in range(2):  # the call's line, and the call
        page.press("ArrowDown")
    page.press("Enter")
    assert (text_of(page, "#function-name"), focused(page)) == ("parse", "listing")


def test_every_stop_shows_the_focus(show, usual):
    page = show(usual)
    is_marked = """[document.activeElement, document.activeElement.closest(".list, #graph")].some(
        (each) => each && (getComputedStyle(each).outlineStyle !== "none" ||
            getComputedStyle(each).boxShadow !== "none"))"""
    stops = []
    while stops[-1:] != ["listing"]:
        page.press("Tab")
        stops.append(focused(page))
        assert page.evaluate(is_marked) and len(stops) < 20, stops
    assert {"search", "thread", "timeline", "canvas", "functions"} <= set(stops)


def test_the_keys_are_listed_and_work(show, usual):
    page = show(usual)
    page.press("?")
    assert {"/", "t", "l", "c", "f", "i", "Esc"} <= set(page.texts("#keys[open] dt"))
    page.press("Escape")
    assert page.texts("#keys[open]") == []
    for key in "icf":
        page.press(key)
    assert page.address().endswith("#focus=parse&inverted=1&function=parse&show=calls")
    page.press("Escape")
    assert chips(page) == []


def test_a_change_of_theme_keeps_every_scroll(show, many):
    page = show(many.add({"main;" + "render;" * 60 + "parse": 1}, period=10**4), height=600)
    panes = "[scroller, functions, source, listing]"
    page.evaluate(f"{panes}.forEach((pane) => pane.scrollTo(0, 37))")
    page.settle()
    background = "getComputedStyle(document.body).backgroundColor"
    before = page.evaluate(background)
    page.click("#theme")
    assert page.evaluate(background) != before
    assert page.evaluate(f"{panes}.map((pane) => pane.scrollTop)") == [37] * 4


@pytest.mark.consumers
def test_a_walk_in_firefox(usual, tmp_path):
    """PERFSYM_TEST_BROWSER=firefox runs all the other tests there too."""
    perfsym("flamegraph", "-o", tmp_path / "page.html", usual.save(tmp_path / "data"))
    page = Firefox(tmp_path / "firefox")
    try:
        page.open(tmp_path / "page.html")
        drag_range(page, 0.3, 0.99)
        assert own_samples(page) == {"parse": 3, "render": 2, "sys_read": 2}
        page.click_at(*point(page, 3, 0.1))
        page.click("#listing .link", "<parse>")
        assert search(page, "^par") == "50.00% matched by the pattern"
        page.reload()
        assert hot_instructions(page) == [("100.00%", "nop")]
        page.back()
        page.back()
        assert (text_of(page, "#function-name"), page.errors()) == ("render", [])
    finally:
        page.close()
