"""What tests do in a headless web browser, written on a few primitives that each browser has."""

import abc
import json

from support.tools import wait_until

IS_QUIET = """(async () => {
    const isIdle = () =>
        document.readyState === "complete" && !document.querySelector('[aria-busy="true"]');
    const wasIdle = isIdle();
    await new Promise(requestAnimationFrame);
    await new Promise(requestAnimationFrame);
    return wasIdle && isIdle();
})()"""
DRAG_STEPS = 4


class DocumentGone(Exception):
    """Another document replaced the one in which an expression ran."""


def _first(selector, text):
    nodes = f"document.querySelectorAll({json.dumps(selector)})"
    return f"[...{nodes}].find((node) => node.textContent.includes({json.dumps(text)}))"


class Browser(abc.ABC):
    """Keys and modifiers go by the names of KeyboardEvent.key. Points are in the viewport."""

    @abc.abstractmethod
    def close(self): ...

    @abc.abstractmethod
    def evaluate(self, expression):
        """The value of an expression or a `{ block; value }` in the page, awaited, as JSON."""

    @abc.abstractmethod
    def errors(self):
        """Since open(): uncaught exceptions and rejections, console errors, CSP violations."""

    @abc.abstractmethod
    def _start_afresh(self, dark, width, height):
        """Sets the screen up, and forgets the errors and the history of earlier pages."""

    @abc.abstractmethod
    def _load(self, url): ...

    @abc.abstractmethod
    def _reload(self): ...

    @abc.abstractmethod
    def _traverse(self, step):
        """Goes one entry back (-1) or forward (1) in the history, which must have one there."""

    @abc.abstractmethod
    def _mouse(self, type, x, y, *, is_held=False, count=0, modifiers=()):
        """Sends "mousemove", "mousedown" or "mouseup". The left button `is_held` after it."""

    @abc.abstractmethod
    def _press(self, key, modifiers): ...

    @abc.abstractmethod
    def _insert(self, text): ...

    @abc.abstractmethod
    def _png(self): ...

    def open(self, path, fragment="", dark=False, width=1280, height=800):
        """Loads the page anew. Only about:blank comes before it in the history."""
        self._load("about:blank")
        self._start_afresh(dark, width, height)
        self.wait_for(f"innerWidth === {width} && innerHeight === {height}")
        self.wait_for(f"matchMedia('(prefers-color-scheme: dark)').matches === {json.dumps(dark)}")
        self._mouse("mousemove", 0, 0)  # or the page would open with something under the pointer
        self._load(path.as_uri() + (fragment and "#" + fragment.removeprefix("#")))
        self.settle()

    def reload(self):
        self._reload()
        self.settle()

    def back(self):
        self._traverse(-1)
        self.settle()

    def forward(self):
        self._traverse(1)
        self.settle()

    def address(self):
        return self.evaluate("location.href")

    def wait_for(self, condition):
        def holds():
            try:
                return self.evaluate(f"Promise.resolve({condition}).then(Boolean)")
            except DocumentGone:
                return False

        wait_until(holds, lambda: f"never: {condition}")

    def settle(self):
        """Waits out a whole frame in which nothing is marked aria-busy.

        A page hears of scrolling and resizing only in a frame.
        """
        self.wait_for(IS_QUIET)

    def texts(self, selector):
        nodes = f"document.querySelectorAll({json.dumps(selector)})"
        return self.evaluate(f"[...{nodes}].map((node) => node.textContent)")

    def rows(self, selector):
        rows = f"document.querySelectorAll({json.dumps(selector)})"
        return self.evaluate(f"[...{rows}].map((row) => [...row.cells].map((c) => c.textContent))")

    def box(self, selector, text=""):
        """Where the first element is that matches and holds `text`."""
        box = self.evaluate(f"{_first(selector, text)}?.getBoundingClientRect().toJSON()")
        assert box, f"no {selector} holds {text!r}"
        return box

    def point_at(self, x, y):
        self._mouse("mousemove", x, y)
        self.settle()

    def _click(self, x, y, count, modifiers=()):
        self._mouse("mousedown", x, y, is_held=True, count=count, modifiers=modifiers)
        self._mouse("mouseup", x, y, count=count, modifiers=modifiers)
        self.settle()

    def click_at(self, x, y, *modifiers):
        self._mouse("mousemove", x, y, modifiers=modifiers)
        self._click(x, y, 1, modifiers)

    def double_click_at(self, x, y):
        self.click_at(x, y)
        self._click(x, y, 2)

    def click(self, selector, text="", *modifiers):
        """The first element that matches and holds `text`."""
        self.evaluate(f"{_first(selector, text)}?.scrollIntoView({{block: 'nearest'}})")
        box = self.box(selector, text)
        self.click_at(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, *modifiers)

    def drag(self, start, end):
        self._mouse("mousemove", *start)
        self._mouse("mousedown", *start, is_held=True, count=1)
        for step in range(1, DRAG_STEPS + 1):
            point = [a + (b - a) * step / DRAG_STEPS for a, b in zip(start, end, strict=True)]
            self._mouse("mousemove", *point, is_held=True)
        self._mouse("mouseup", *end, count=1)
        self.settle()

    def press(self, key, *modifiers):
        self._press(key, modifiers)
        self.settle()

    def type(self, text):
        """Inserts the text at once, without key events."""
        self._insert(text)
        self.settle()

    def choose(self, selector, text):
        """An item of a <select>."""
        self.evaluate(f"""{{
            const menu = document.querySelector({json.dumps(selector)});
            [...menu.options].find((item) => item.text === {json.dumps(text)}).selected = true;
            menu.dispatchEvent(new Event("change"));
        }}""")
        self.settle()

    def screenshot(self, path):
        path.write_bytes(self._png())
