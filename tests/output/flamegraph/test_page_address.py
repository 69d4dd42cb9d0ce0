"""The whole view of a page is in its address."""

import pytest
from support.page import (
    chips,
    choose_function,
    choose_threads,
    drag_range,
    functions,
    own_samples,
    point,
    search,
    text_of,
    tooltip,
)
from support.views import Scenario

pytestmark = pytest.mark.unsanitized

SHOWN = "#summary, #matched, #thread, .chip, #scope, #functions tr, #function-heading, #listing tr"
SETTINGS = """[...document.querySelectorAll("select, #search")].map(({value}) => value).concat(
    [...document.querySelectorAll("[aria-pressed=true], [aria-sort], [aria-selected=true]")]
        .filter((each) => each.checkVisibility())
        .map((each) => each.textContent + each.ariaSort))"""


def everything(page):
    return page.texts(SHOWN), page.evaluate(SETTINGS), tooltip(page, 1, 0.1)


@pytest.fixture
def varied(usual):
    faults = usual.event("page-faults", config=2, period=7)
    usual.add_thread(101, "worker", {"render": 3}).add({"main": 5}, event=faults)
    stacks = {"main;render;parse": 20, "main;parse": 9, "main;render": 8, "main;sys_read": 30}
    return usual.add(stacks, tid=101, event=faults)


def steps_in(page):
    return [
        lambda: page.choose("#event", "page-faults"),
        lambda: choose_threads(page, "worker"),
        lambda: drag_range(page, 0.3, 0.8),
        lambda: choose_function(page, "render"),
        lambda: page.click("#focus"),
        lambda: page.click(".chip", "focus"),
        lambda: page.click("#invert"),
        lambda: page.click_at(*point(page, 1, 0.1)),
        lambda: page.click("#functions th", "Total"),
        lambda: page.click("#functions th", "Total"),
        lambda: search(page, "^re|se$"),
        lambda: choose_function(page, "render"),
        lambda: page.click("#show-calls"),
    ]


def test_back_forward_reload_and_links_show_the_same(show, varied, tmp_path):
    page = show(varied)
    views = [everything(page)]
    for step in steps_in(page):
        step()
        assert everything(page) != views[-1]
        views.append(everything(page))
    link = page.address().split("#")[1]

    def shown():
        """Code that is out of sight keeps its rows."""
        texts, *rest = everything(page)
        return texts[:8], rest

    expected = [(texts[:8], rest) for texts, *rest in views]
    for view in reversed(views[:-1]):
        page.back()
        assert everything(page) == view
    for view in expected[1:]:
        page.forward()
        assert shown() == view
    page.reload()
    assert shown() == expected[-1]
    page.open(tmp_path / "page.html", link)
    assert shown() == expected[-1]


def test_the_menu_agrees_with_the_numbers_after_leaving_the_page(show, varied):
    page = show(varied)
    choose_threads(page, "worker")
    page.back()
    assert (text_of(page, "#thread"), sum(own_samples(page).values())) == ("All threads", 13)
    page.back()
    assert page.address() == "about:blank"
    page.forward()
    assert (text_of(page, "#thread"), sum(own_samples(page).values())) == ("All threads", 13)
    page.forward()
    assert (text_of(page, "#thread"), own_samples(page)) == ("worker 101", {"render": 3})


def test_back_returns_to_the_call_that_was_followed(show, usual):
    page = show(usual)
    choose_function(page, "render")
    page.click("#listing .link", "<parse>")
    assert text_of(page, "#function-name") == "parse"
    page.back()
    assert text_of(page, "#function-name") == "render"
    assert "<parse>" in text_of(page, '#listing [aria-selected="true"]')


def test_typing_is_one_step(show, usual):
    page = show(usual)
    page.press("/")
    for letter in "parse":
        page.press(letter)
    assert page.address().endswith("#search=parse")
    page.back()
    assert (page.evaluate("search.value"), len(functions(page))) == ("", 4)


def test_a_link_goes_by_names(show, usual, program, tmp_path):
    page = show(usual)
    page.click_at(*point(page, 3, 0.3))
    link = page.address().split("#")[1]
    again = Scenario(program).add({"sys_read": 1, "parse": 1, "main;render": 1})
    page = show(again.save(tmp_path / "again"), fragment=link)
    assert (chips(page), text_of(page, "#function-name")) == (["zoom: render"], "render")


def test_what_the_page_lacks_is_named_and_ignored(show, usual):
    link = "event=cycles&thread=nobody&range=9,x&focus=%3Cb%3E&zoom=..&part=1&at=-1"
    link += "&sort=size&only=new&x=%"
    page = show(usual, fragment=link)
    assert "event cycles; thread nobody; range 9,x; focus <b>;" in text_of(page, "#warnings")
    assert (chips(page), len(functions(page)), page.texts("b")) == ([], 4, [])
    page.click("#invert")
    assert page.texts("#warnings p") == []


def test_a_held_key_does_not_flood_the_address(show, many):
    page = show(many)
    page.press("l")
    page.evaluate("""for (let i = 0; i < 250; i++) {
        document.activeElement.dispatchEvent(new KeyboardEvent("keydown", {key: "ArrowDown"}));
    }""")
    page.wait_for("location.hash === '#function=rare250'")
