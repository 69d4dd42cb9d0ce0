"""Drives a headless Chromium over its DevTools pipe. It can reach nothing but local files."""

import base64
import fcntl
import json
import os
import select
import subprocess

from support.tools import PATIENCE, need, wait_until

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --no-proxy-server --remote-debugging-pipe
    --enable-unsafe-swiftshader --allow-pre-commit-input --disable-dev-shm-usage"""


class Browser:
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
        self.call("Page.setLifecycleEventsEnabled", enabled=True)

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
        assert "error" not in reply, reply
        return reply["result"]

    def seen(self, method):
        """The parameters of such events since the page was opened."""
        return [event["params"] for event in self.events if event["method"] == method]

    def open(self, path, *, dark=False, width=1280, height=800):
        scheme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
        self.call("Emulation.setEmulatedMedia", features=[scheme])
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        self.events.clear()
        loader = self.call("Page.navigate", url=path.as_uri())["loaderId"]
        while not any(
            (stage["name"], stage["loaderId"]) == ("load", loader)
            for stage in self.seen("Page.lifecycleEvent")
        ):
            self._receive()
        self.settle()

    def evaluate(self, expression):
        options = {"returnByValue": True, "awaitPromise": True}
        reply = self.call("Runtime.evaluate", expression=expression, **options)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def wait_for(self, condition):
        wait_until(lambda: self.evaluate(f"Boolean({condition})"), lambda: f"never: {condition}")

    def settle(self):
        """Waits out a whole frame, since a page hears of scrolling and resizing only in one."""
        for _ in range(2):
            self.evaluate("new Promise((resolve) => requestAnimationFrame(resolve))")

    def texts(self, selector):
        nodes = f"document.querySelectorAll({json.dumps(selector)})"
        return self.evaluate(f"[...{nodes}].map((node) => node.textContent)")

    def rows(self, selector):
        rows = f"document.querySelectorAll({json.dumps(selector)})"
        return self.evaluate(f"[...{rows}].map((row) => [...row.cells].map((c) => c.textContent))")

    def point_at(self, x, y):
        self.call("Input.dispatchMouseEvent", type="mouseMoved", x=x, y=y)

    def click_at(self, x, y):
        for type in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=type, x=x, y=y, button="left", clickCount=1)
        self.settle()

    def click(self, selector, text=""):
        """The first element that matches and holds `text`."""
        self.click_at(
            *self.evaluate(f"""{{
                const node = [...document.querySelectorAll({json.dumps(selector)})]
                    .find((node) => node.textContent.includes({json.dumps(text)}));
                node.scrollIntoView({{block: "nearest"}});
                const box = node.getBoundingClientRect();
                [box.x + box.width / 2, box.y + box.height / 2]
            }}""")
        )

    def press(self, key):
        self.call("Input.dispatchKeyEvent", type="keyDown", key=key, text=key * (len(key) == 1))
        self.call("Input.dispatchKeyEvent", type="keyUp", key=key)
        self.settle()

    def type(self, text):
        self.call("Input.insertText", text=text)
        self.settle()

    def choose(self, selector, text):
        """An item of a <select>."""
        self.evaluate(f"""{{
            const menu = document.querySelector({json.dumps(selector)});
            [...menu.options].find((item) => item.text === {json.dumps(text)}).selected = true;
            menu.dispatchEvent(new Event("change"));
        }}""")
        self.settle()

    def choose_file(self, selector, path):
        found = self.call("Runtime.evaluate", expression=f"document.querySelector('{selector}')")
        self.call("DOM.setFileInputFiles", files=[str(path)], objectId=found["result"]["objectId"])

    def screenshot(self, path):
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))
