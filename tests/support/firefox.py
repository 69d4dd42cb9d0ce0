"""Drives a headless Firefox over Marionette. It is offline, and can reach only local files."""

import base64
import json
import os
import socket
import subprocess

from support.browser import Browser, DocumentGone
from support.tools import PATIENCE, need, wait_until, write

# Marionette itself turns off updates, telemetry and the like, but only once it has started.
PREFERENCES = {
    "marionette.port": 0,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.manage-offline-status": False,
    "app.normandy.enabled": False,
    "app.update.disabledForTesting": True,
    "browser.newtabpage.enabled": False,
    "browser.region.network.url": "",
    "browser.startup.page": 0,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "security.fileuri.strict_origin_policy": True,  # as users have it; Marionette would relax it
    # The rest make it behave as Chromium does.
    "accessibility.typeaheadfind.manual": False,  # or "/" takes the focus to a search bar
    "browser.sessionhistory.max_total_viewers": 0,
    "general.smoothScroll": False,
    "widget.gtk.overlay-scrollbars.enabled": False,
}
# WebDriver's characters for the keys that have none.
KEYS = {
    "Backspace": "\ue003",
    "Tab": "\ue004",
    "Enter": "\ue006",
    "Shift": "\ue008",
    "Control": "\ue009",
    "Alt": "\ue00a",
    "Escape": "\ue00c",
    "PageUp": "\ue00e",
    "PageDown": "\ue00f",
    "End": "\ue010",
    "Home": "\ue011",
    "ArrowLeft": "\ue012",
    "ArrowUp": "\ue013",
    "ArrowRight": "\ue014",
    "ArrowDown": "\ue015",
    "Delete": "\ue017",
    "Meta": "\ue03d",
}
MODIFIERS = {"Alt": "altKey", "Control": "ctrlKey", "Meta": "metaKey", "Shift": "shiftKey"}

# Marionette's sandboxes cannot see a page's `const`, and a CSP may forbid eval. A debugger has
# neither limit.
EVALUATE = """
    ChromeUtils.importESModule("resource://gre/modules/jsdebugger.sys.mjs")
        .addDebuggerToGlobal(globalThis);
    const page = new Debugger().makeGlobalObjectReference(window);
    const outcome = page.executeInGlobal(arguments[0]);
    const promise = "throw" in outcome ? "Promise.reject(thrown)" : "Promise.resolve(value)";
    return page.executeInGlobalWithBindings(
        `${promise}.then((value) => JSON.stringify({value}))
            .catch((error) => JSON.stringify({error: error + "\\\\n" + error?.stack}))`,
        {value: outcome.return, thrown: outcome.throw},
    ).return.unsafeDereference();
"""
READ_ERRORS = """
    const id = window.windowGlobalChild.innerWindowId;
    const {warningFlag, infoFlag} = Ci.nsIScriptError;
    const reported = Services.console.getMessageArray()
        .filter((each) => each instanceof Ci.nsIScriptError && each.innerWindowID === id)
        .filter((each) => !(each.flags & (warningFlag | infoFlag)))
        .map((each) => `${each.errorMessage} (line ${each.lineNumber})`);
    const logged = Cc["@mozilla.org/consoleAPI-storage;1"].getService(Ci.nsIConsoleAPIStorage)
        .getEvents(id)
        .filter((each) => ["error", "assert"].includes(each.level))
        .map((each) => Array.from(each.arguments, String).join(" "));
    return [id, [...reported, ...logged]];
"""
# WebDriver's own actions count clicks by the clock, which a busy machine would upset.
SEND_MOUSE_EVENT = """
    const {event} = ChromeUtils.importESModule(
        "chrome://remote/content/shared/webdriver/Event.sys.mjs");
    return event.synthesizeMouseAtPoint(...arguments, window);
"""
# A window has a least width, but the element that shows the page in it has none.
START_AFRESH = """
    const [dark, width, height] = arguments;
    Services.prefs.setIntPref("layout.css.prefers-color-scheme.content-override", dark ? 0 : 1);
    const view = window.gBrowser.selectedBrowser;
    Object.assign(view.style, {width: `${width}px`, height: `${height}px`});
    const history = view.browsingContext.sessionHistory;
    if (history.index > 0) history.purgeHistory(history.index);
    view.focus();
"""
HAS_ENTRY = """
    const history = window.gBrowser.selectedBrowser.browsingContext.sessionHistory;
    const index = history.index + arguments[0];
    return 0 <= index && index < history.count;
"""


class Firefox(Browser):
    def __init__(self, folder):
        program, profile = need("firefox-esr", "firefox"), folder / "profile"
        lines = [f"user_pref({json.dumps(k)}, {json.dumps(v)});\n" for k, v in PREFERENCES.items()]
        write(profile / "user.js", "".join(lines))
        port_file = profile / "MarionetteActivePort"
        port_file.unlink(missing_ok=True)
        flags = "--headless --offline --no-remote --marionette --remote-allow-system-access"
        env = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")}
        env.update(HOME=str(folder), TMPDIR=str(folder), MOZ_CRASHREPORTER_DISABLE="1")
        env.update(MOZ_REMOTE_SETTINGS_DEVTOOLS="1")  # or it ignores services.settings.server
        self.process = subprocess.Popen(
            [program, *flags.split(), "--profile", profile],
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        self.last_id, self.errors_by_document = 0, {}

        def port():
            assert self.process.poll() is None, "the browser exited"
            return port_file.exists() and port_file.read_text().strip()

        try:
            address = "127.0.0.1", int(wait_until(port, lambda: "the browser does not listen"))
            self.socket = socket.create_connection(address, PATIENCE)
            self.replies = self.socket.makefile("rb")
            self._receive()  # its greeting
            self.call("WebDriver:NewSession", timeouts={"script": 1000 * PATIENCE})
        except BaseException:
            self.process.kill()
            self.process.wait()
            raise

    def close(self):
        try:
            self.call("Marionette:Quit", flags=["eForceQuit"])
            self.process.wait(PATIENCE)
        finally:
            self.process.kill()
            self.replies.close()
            self.socket.close()

    def _receive(self):
        length = b""
        while (byte := self.replies.read(1)) != b":":
            assert byte, "the browser exited"
            length += byte
        return json.loads(self.replies.read(int(length)))

    def call(self, command, **params):
        self.last_id += 1
        message = json.dumps([0, self.last_id, command, params]).encode()
        self.socket.sendall(b"%d:%s" % (len(message), message))
        while (reply := self._receive())[1] != self.last_id:
            pass
        error, result = reply[2:]
        if error and "Document was unloaded" in error["message"]:
            raise DocumentGone(error)
        assert not error, error
        return result

    def _run(self, script, *arguments):
        """Runs the body of a function beside the page, with the browser's own privileges."""
        params = {"script": script, "args": arguments, "sandbox": "system", "newSandbox": False}
        return self.call("WebDriver:ExecuteScript", **params)["value"]

    def _run_in_window(self, script, *arguments):
        """Runs it in the browser's window, which is around the page."""
        self.call("Marionette:SetContext", value="chrome")
        try:
            return self._run(script, *arguments)
        finally:
            self.call("Marionette:SetContext", value="content")

    def evaluate(self, expression):
        if (reply := self._run(EVALUATE, expression)) is None:
            raise DocumentGone(expression)
        outcome = json.loads(reply)
        assert "error" not in outcome, outcome["error"]
        return outcome.get("value")

    def _keep_errors(self):
        """Firefox drops the messages of a document along with it."""
        document, errors = self._run(READ_ERRORS)
        self.errors_by_document[document] = errors

    def errors(self):
        self.settle()
        self._keep_errors()
        return [error for errors in self.errors_by_document.values() for error in errors]

    def _start_afresh(self, dark, width, height):
        self._run_in_window(START_AFRESH, dark, width, height)
        self.errors_by_document.clear()

    def _load(self, url):
        self.call("WebDriver:Navigate", url=url)

    def _reload(self):
        self._keep_errors()
        self.call("WebDriver:Refresh")

    def _traverse(self, step):
        assert self._run_in_window(HAS_ENTRY, step), "the history ends here"
        self._keep_errors()
        self.call("WebDriver:Back" if step < 0 else "WebDriver:Forward")

    def _mouse(self, type, x, y, *, is_held=False, count=0, modifiers=()):
        event = {"type": type, "button": 0, "buttons": int(is_held), "clickCount": count}
        self._run(SEND_MOUSE_EVENT, x, y, event | {MODIFIERS[name]: True for name in modifiers})

    def _press(self, key, modifiers):
        values = [name if len(name) == 1 else KEYS[name] for name in (*modifiers, key)]
        actions = [{"type": "keyDown", "value": value} for value in values]
        actions += [{"type": "keyUp", "value": value} for value in reversed(values)]
        keyboard = {"type": "key", "id": "keyboard", "actions": actions}
        self.call("WebDriver:PerformActions", actions=[keyboard])

    def _insert(self, text):
        script = "window.windowUtils.sendContentCommandEvent('insertText', null, arguments[0])"
        self._run(script, text)

    def _png(self):
        return base64.b64decode(self.call("WebDriver:TakeScreenshot", full=False)["value"])
