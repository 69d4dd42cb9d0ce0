"""Times a page in a browser, for scripts/bench: python3 -m support.page_timing PAGE

It prints JSON with the milliseconds until the page is first painted, and for each kind of action
those from the input to the end of the next frame.
A PAGE whose name ends in .json is opened in speedscope.
"""

import json
import sys
import tempfile
from pathlib import Path

from support.browsers import start_browser
from support.tools import ROOT

FIRST_PAINT = "performance.getEntriesByName('first-contentful-paint')[0]?.startTime"
WATCH_INPUT = """for (const type of ["pointerup", "keydown", "input"]) {
    addEventListener(type, ({timeStamp}) => {
        window.answered = new Promise(requestAnimationFrame)
            .then(() => new Promise((resolve) => setTimeout(resolve)))
            .then(() => performance.now() - timeStamp);
    }, true);
}"""


def actions_in(page):
    graph, axis = page.box("#canvas"), page.box("#axis")

    def on_box(row):
        return lambda: page.click_at(graph["x"] + 2, graph["y"] + 19 * row + 9)

    def on_row(number):
        return lambda: page.click(f"#functions tbody tr:nth-child({number})")

    def drag(start, end):
        points = [(axis["x"] + x * axis["width"], axis["y"] + 30) for x in (start, end)]
        return lambda: page.drag(*points)

    def on(*selector):
        return lambda: page.click(*selector)

    yield from (("row", on_row(number)) for number in range(1, 13))
    yield from (("box", on_box(row)) for row in (1, 2, 3, 1, 0))
    yield from (("range", drag(*ends)) for ends in ((0.1, 0.9), (0.4, 0.5), (0.5, 0.5)))
    yield from (("thread", on(f".lane:nth-child({number}) .name")) for number in (2, 1))
    yield from (("sort", on("#functions th", title)) for title in ("Function", "Total"))
    yield from (("invert", on("#invert")) for _ in range(2))
    yield from (("calls", on("#show-calls")) for _ in range(2))
    yield from (("focus", on("#focus")) for _ in range(2))
    page.press("/")
    yield from (("search", lambda letter=letter: page.type(letter)) for letter in "e_a")


def time_page(page, path):
    page.open(path, width=1400, height=900)
    page.wait_for(FIRST_PAINT)
    times = {"open": [page.evaluate(FIRST_PAINT)]}
    page.evaluate(WATCH_INPUT)
    for kind, act in actions_in(page):
        act()
        times.setdefault(kind, []).append(page.evaluate("answered"))
    assert page.errors() == []
    return times


def time_speedscope(page, path):
    """From the choice of the file until it names the first of its profiles."""
    page.open(ROOT / "node_modules/speedscope/dist/release/index.html", width=1400, height=900)
    page.wait_for("document.querySelector('input[type=file]')")
    page.evaluate("addEventListener('change', ({timeStamp}) => window.chosen = timeStamp, true)")
    page.choose_file("input[type=file]", path)
    page.wait_for("document.body.innerText.includes('(1/')")
    page.settle()
    return {"open": [page.evaluate("performance.now() - chosen")]}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        browser = start_browser(Path(folder))
        path = Path(sys.argv[1]).resolve()
        try:
            print(
                json.dumps(
                    (time_speedscope if path.suffix == ".json" else time_page)(browser, path)
                )
            )
        finally:
            browser.close()
