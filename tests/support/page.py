"""Reading a flame graph page: its data without a browser, and what it shows in one."""

import base64
import itertools
import json
import re
import zlib
from collections import Counter

from support.tools import perfsym

BOX_HEIGHT = 19


def data_in(page):
    return json.loads(re.search(rb'<script id="profile"[^>]*>(.*?)</script>', page, re.DOTALL)[1])


def page_data(*arguments, input=b""):
    return data_in(perfsym("flamegraph", "-o", "-", *arguments, input=input).stdout)


def varints(column):
    number = shift = 0
    for byte in zlib.decompress(base64.b64decode(column, validate=True)):
        number, shift = number | (byte & 127) << shift, shift + 7
        if byte < 128:
            yield number
            number = shift = 0


def _series(column):
    return list(itertools.accumulate(each >> 1 ^ -(each & 1) for each in varints(column)))


def samples_by_site(data):
    """Keyed by label and site. Only for stacks without inlined calls or waits."""
    columns = data["columns"]
    labels, nodes = list(varints(columns[1])), _series(columns[3])
    cells = zip(varints(columns[5]), varints(columns[7]), strict=True)
    samples = Counter()
    for node, length in zip(nodes, varints(columns[4]), strict=True):
        site = 0
        for step, count in itertools.islice(cells, length):
            site += step
            samples[labels[node - 1], site] += count
    return samples


def listed_parts(data):
    """For each listing: its label's name, its part, and the samples by instruction's index."""
    samples = samples_by_site(data)
    for label, (name, _, _, *parts) in enumerate(data["labels"]):
        first = 0
        for part in parts:
            if "listing" in part:
                counts = Counter()
                for site, index in enumerate(part["listing"]["sites"], first):
                    counts[index] += samples[label, site]
                yield name, part, counts
            first += part.get("sites", 1)


def point(page, row, fraction):
    """A point of the graph: in this row from the top of what is in sight, and this far across."""
    box = page.box("#canvas")
    return box["x"] + fraction * box["width"], box["y"] + BOX_HEIGHT * row + 9


def tooltip_at(page, x, y):
    page.point_at(x, y)
    return page.texts("#tooltip:not([hidden]) > *")


def tooltip(page, row, fraction):
    return tooltip_at(page, *point(page, row, fraction))


def pixel(page, selector, x, y):
    """Red, green, blue and alpha, `x` of the way across a canvas and `y` pixels down."""
    return page.evaluate(f"""{{
        const canvas = document.querySelector({json.dumps(selector)});
        [...canvas.getContext("2d").getImageData({x} * canvas.width, {y}, 1, 1).data]
    }}""")


def color(page, row, fraction):
    return tuple(pixel(page, "#canvas", fraction, BOX_HEIGHT * row + 2)[:3])


def functions(page):
    return page.rows("#functions tbody tr")


def own_samples(page):
    return {row[3]: int(row[2].replace(",", "")) for row in functions(page) if row[2] != "0"}


def choose_function(page, name):
    page.click("#functions tbody tr", name)


def search(page, query):
    """Returns what the page says was matched."""
    page.press("/")
    page.type(query)
    return page.texts("#matched")[0]


def choose_threads(page, query):
    page.click("#thread")
    page.type(query)
    page.press("Enter")


def drag_range(page, start, end):
    """Between two fractions of the timeline."""
    axis = page.box("#axis")
    page.drag(*[(axis["x"] + x * axis["width"], axis["y"] + 30) for x in (start, end)])


def chips(page):
    return page.texts(".chip")


def text_of(page, selector):
    return " ".join(page.texts(selector))


def hot_instructions(page):
    """The share and the text of each sampled instruction."""
    return [(row[0], row[-1]) for row in page.rows("#listing .sampled")]


def hot_lines(page):
    return [(row[0], row[-1].strip()) for row in page.rows("#source .sampled")]


def is_in_sight(page, selector, within, text=""):
    """Whether all of an element lies within another, and within the window's width."""
    inner, outer = page.box(selector, text), page.box(within)
    right = min(outer["right"], page.evaluate("innerWidth"))
    return (
        inner["width"] > 0
        and outer["top"] - 1 <= inner["top"] <= inner["bottom"] <= outer["bottom"] + 1
        and outer["left"] - 1 <= inner["left"] <= inner["right"] <= right + 1
    )


def focused(page):
    """The id of the element that has the focus, or of the nearest around it."""
    return page.evaluate("document.activeElement.closest('[id]')?.id")
