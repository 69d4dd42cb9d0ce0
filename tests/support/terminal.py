"""Drives a command through a real terminal: a tmux server of the test's own."""

import re
import shlex
import shutil
import tempfile
from pathlib import Path

from support.tools import PERFSYM, need, run, wait_until

# The shell outlives the command, to say how it ended and what it left of the terminal's modes.
WRAPPER = """
trap : INT QUIT
before=$(stty -g)
sh -c 'echo $$ >"$0"; exec "$@"' "$0" "$@"
status=$?
[ "$before" = "$(stty -g)" ] && modes=restored || modes=changed
echo; echo "exit $status, modes $modes"
exec cat
"""


class Terminal:
    """A context manager that runs perfsym with these arguments."""

    def __init__(self, *arguments, width=100, height=30, env=None):
        self.tmux = need("tmux")
        # A socket's path must be short, which pytest's folders are not.
        self.folder = Path(tempfile.mkdtemp(prefix="perfsym-"))
        settings = [f"{name}={value}" for name, value in (env or {}).items()]
        command = ["sh", "-c", WRAPPER, self.folder / "pid", "env", *settings, PERFSYM, *arguments]
        size = "-x", width, "-y", height
        self.control("new-session", "-d", *size, shlex.join(str(word) for word in command))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.control("kill-server")
        shutil.rmtree(self.folder)

    def control(self, *arguments):
        options = "-u", "-f", "/dev/null", "-S", self.folder / "socket"
        return run(self.tmux, *options, *arguments, env={"SHELL": "/bin/sh"}).stdout

    @property
    def pid(self):
        return int((self.folder / "pid").read_text())

    def screen(self, escapes=False):
        return self.control("capture-pane", "-p", *(["-e"] if escapes else []))

    def selected(self):
        """The text that is in reverse video, on the first such line below the heading."""
        lines = self.screen(escapes=True).splitlines()[1:]
        line = next((line for line in lines if re.search(r"\x1b\[(\d+;)*7m", line)), "")
        return re.sub(r"\x1b\[[\d;]*m", "", line)

    def until(self, condition):
        """Waits for a function of the screen's text to be true, and returns its value."""
        return wait_until(
            lambda: condition(self.screen()), lambda: f"the screen stayed:\n{self.screen()}"
        )

    def shows(self, *texts, without=()):
        self.until(
            lambda screen: (
                all(text in screen for text in texts)
                and not any(text in screen for text in without)
            )
        )

    def matches(self, pattern):
        return self.until(re.compile(pattern, re.MULTILINE).search)

    def selects(self, text):
        """Returns the selected line."""
        return self.until(lambda _: text in (line := self.selected()) and line)

    def press(self, *keys):
        """Keys as tmux names them; any other word is typed."""
        self.control("send-keys", *keys)

    def resize(self, width, height):
        self.control("resize-window", "-x", width, "-y", height)

    def ends_cleanly(self, status=0):
        self.shows(f"exit {status}, modes restored")
        state = self.control("display", "-p", "#{alternate_on} #{cursor_flag} #{keypad_flag}")
        assert state.split() == ["0", "1", "0"]
