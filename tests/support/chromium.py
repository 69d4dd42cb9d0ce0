"""Drives a headless Chromium over its DevTools pipe. It can reach nothing but local files."""

import base64
import fcntl
import json
import os
import re
import select
import subprocess

from support.browser import Browser, DocumentGone
from support.tools import PATIENCE, need

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --no-proxy-server --remote-debugging-pipe
    --enable-unsafe-swiftshader --allow-pre-commit-input --disable-dev-shm-usage
    --disable-smooth-scrolling --disable-back-forward-cache"""
MODIFIERS = {"Alt": 1, "Control": 2, "Meta": 4, "Shift": 8}
MOUSE_EVENTS = {"mousemove": "mouseMoved", "mousedown": "mousePressed", "mouseup": "mouseReleased"}
# Default actions go by these codes, not by the names.
KEY_CODES = {
    "Backspace": 8,
    "Tab": 9,
    "Enter": 13,
    "Shift": 16,
    "Control": 17,
    "Alt": 18,
    "Escape": 27,
    " ": 32,
    "PageUp": 33,
    "PageDown": 34,
    "End": 35,
    "Home": 36,
    "ArrowLeft": 37,
    "ArrowUp": 38,
    "ArrowRight": 39,
    "ArrowDown": 40,
    "Delete": 46,
    "Meta": 91,
}
DOCUMENT_GONE = re.compile("context was destroyed|target navigated|Cannot find (default )?context")


def _bits(modifiers):
    return sum(MODIFIERS[name] for name in modifiers)


def _key_code(key):
    if len(key) > 1 or key in KEY_CODES:
        return KEY_CODES[key]
    return ord(key.upper()) if key.isascii() and key.isalnum() else 0


class Chromium(Browser):
    def __init__(self, folder):
        command = [need("chromium", "chromium-browser", "google-chrome"), *FLAGS.split()]
        command += [f"--user-data-dir={folder}", "--host-resolver-rules=MAP * ~NOTFOUND"]
        command += ["--no-sandbox"] * (os.geteuid() == 0)
        its_input, self.commands = os.pipe()
        self.replies, its_output = os.pipe()
        ends = [fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, 5) for end in (its_input, its_output)]
        self.process = subprocess.Popen(
            ["bash", "-c", f'exec "$@" 3<&{ends[0]} 4>&{ends[1]}', "-", *command],
            pass_fds=ends,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        for end in (its_input, its_output, *ends):
            os.close(end)
        self.pending, self.last_id, self.session, self.events = b"", 0, {}, []
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Runtime", "Network", "Log"):
            self.call(f"{domain}.enable")

    def close(self):
        os.close(self.commands)  # which tells it to exit
        try:
            self.process.wait(PATIENCE)
        finally:
            self.process.kill()
            os.close(self.replies)

    def _receive(self):
        while b"\0" not in self.pending:
            assert select.select([self.replies], [], [], PATIENCE)[0], "the browser hangs"
            data = os.read(self.replies, 1 << 20)
            assert data, "the browser exited"
            self.pending += data
        text, self.pending = self.pending.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            assert message["method"] != "Page.javascriptDialogOpening", message
            self.events.append(message)
        return message

    def call(self, method, **params):
        self.last_id += 1
        message = {"id": self.last_id, "method": method, "params": params, **self.session}
        os.write(self.commands, json.dumps(message).encode() + b"\0")
        while (reply := self._receive()).get("id") != self.last_id:
            pass
        if DOCUMENT_GONE.search(reply.get("error", {}).get("message", "")):
            raise DocumentGone(reply)
        assert "error" not in reply, reply
        return reply["result"]

    def _seen(self, method):
        """The parameters of such events since the page was opened."""
        return [event["params"] for event in self.events if event["method"] == method]

    def evaluate(self, expression):
        options = {"returnByValue": True, "awaitPromise": True}
        reply = self.call("Runtime.evaluate", expression=expression, **options)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def errors(self):
        self.settle()
        thrown = [each["exceptionDetails"] for each in self._seen("Runtime.exceptionThrown")]
        values = [[each.get("exception", {"value": each["text"]})] for each in thrown]
        calls = self._seen("Runtime.consoleAPICalled")
        values += [call["args"] for call in calls if call["type"] in ("error", "assert")]
        entries = [each["entry"] for each in self._seen("Log.entryAdded")]
        return [
            *(" ".join(str(x.get("description", x.get("value"))) for x in each) for each in values),
            *(entry["text"] for entry in entries if entry["level"] == "error"),
        ]

    def requests(self):
        """The URLs requested since open(), without their fragments."""
        self.settle()
        return [each["request"]["url"] for each in self._seen("Network.requestWillBeSent")]

    def choose_file(self, selector, path):
        found = self.call("Runtime.evaluate", expression=f"document.querySelector('{selector}')")
        self.call("DOM.setFileInputFiles", files=[str(path)], objectId=found["result"]["objectId"])

    def _start_afresh(self, dark, width, height):
        scheme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
        self.call("Emulation.setEmulatedMedia", features=[scheme])
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        self.call("Page.resetNavigationHistory")
        self.call("Page.bringToFront")  # Tab may have taken the focus out of the last page
        self.events.clear()

    def _navigate(self, method, within=None, **params):
        """Returns once a new document has replaced this one, or this one is at URL `within`."""

        def has_arrived(event):
            if event["method"] == "Page.navigatedWithinDocument":
                return event["params"]["url"] == within
            is_new = event["method"] == "Page.frameNavigated"
            return is_new and "parentId" not in event["params"]["frame"]

        start = len(self.events)
        reply = self.call(method, **params)
        assert "errorText" not in reply, (params, reply)
        while not any(map(has_arrived, self.events[start:])):
            self._receive()

    def _load(self, url):
        self._navigate("Page.navigate", url=url)

    def _reload(self):
        self._navigate("Page.reload")

    def _traverse(self, step):
        history = self.call("Page.getNavigationHistory")
        index = history["currentIndex"] + step
        assert 0 <= index < len(history["entries"]), "the history ends here"
        entry = history["entries"][index]
        self._navigate("Page.navigateToHistoryEntry", within=entry["url"], entryId=entry["id"])

    def _mouse(self, type, x, y, *, is_held=False, count=0, modifiers=()):
        button = "left" if is_held or count else "none"
        state = {"button": button, "buttons": int(is_held), "modifiers": _bits(modifiers)}
        event = {"type": MOUSE_EVENTS[type], "x": x, "y": y, "clickCount": count}
        self.call("Input.dispatchMouseEvent", **event, **state)

    def _key(self, type, key, modifiers):
        text = "\r" if key == "Enter" else key * (len(key) == 1)
        event = {"key": key, "windowsVirtualKeyCode": _key_code(key), "modifiers": _bits(modifiers)}
        if type == "keyDown" and set(modifiers) <= {"Shift"}:
            event["text"] = text
        self.call("Input.dispatchKeyEvent", type=type, **event)

    def _press(self, key, modifiers):
        for index, name in enumerate(modifiers):
            self._key("keyDown", name, modifiers[: index + 1])
        self._key("keyDown", key, modifiers)
        self._key("keyUp", key, modifiers)
        for index, name in reversed(list(enumerate(modifiers))):
            self._key("keyUp", name, modifiers[:index])

    def _insert(self, text):
        self.call("Input.insertText", text=text)

    def _png(self):
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])
