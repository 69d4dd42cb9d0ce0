"""The progress line. A recording in a pipe that the test holds open is work of any length."""

import contextlib
import os
import pty
import re
import select
import signal
import subprocess
import termios
import time
import tty

import pytest
from support.perfdata import Recording
from support.tools import PATIENCE, PERFSYM, started

ERASE = "\r\033[K"
LINE = r"\r([^\r\n\033]+)\033\[K\r"
AFTER_A_SECOND = r", [1-9]\d* s\033"


@pytest.fixture(scope="module")
def piped():
    recording = Recording()
    for n in range(100):
        recording.sample(0x1000 + n)
    return recording.to_bytes(pipe=True)


class Job:
    """perfsym with its standard error on a terminal, and with `data` so far on its input."""

    def __init__(self, process, terminal, data):
        self.process, self.terminal, self.text = process, terminal, ""
        if process.stdin:
            process.stdin.write(data)
            process.stdin.flush()

    def read(self):
        assert select.select([self.terminal], [], [], PATIENCE)[0], self.text
        with contextlib.suppress(OSError):  # EIO: no process has the terminal any more
            self.text += os.read(self.terminal, 4096).decode()
            return True
        return False

    def shows(self, pattern):
        deadline = time.monotonic() + PATIENCE
        while not re.search(pattern, self.text):
            assert self.read() and time.monotonic() < deadline, self.text

    def finish(self):
        """Returns the exit status, and what follows the last progress line."""
        self.process.stdin.close()
        while self.read():
            pass
        return self.process.wait(PATIENCE), re.split(LINE, self.text)[-1]


@pytest.fixture
def start(piped, tmp_path):
    def begin(*words, width=0, term="xterm", on_screen=False, is_typed_to=False, **options):
        ours, theirs = pty.openpty()
        stack.callback(os.close, ours)
        tty.setraw(theirs)
        termios.tcsetwinsize(theirs, (24, width))
        options = {
            "stdin": theirs if is_typed_to else subprocess.PIPE,
            "stdout": theirs if on_screen else subprocess.DEVNULL,
            "stderr": theirs,
            "env": {**os.environ, "TERM": term, "PERF_PAGER": "sed s/^/paged:/"},
            "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            **options,
        }
        process = stack.enter_context(started(PERFSYM, *words, cwd=tmp_path, text=False, **options))
        os.close(theirs)
        return Job(process, ours, piped)

    with contextlib.ExitStack() as stack:
        yield begin


def test_every_reading_verb_shows_a_line_and_erases_it(start, piped, tmp_path):
    (tmp_path / "other.data").write_bytes(piped)
    reading = r"\rreading: \d+\.\d MB, \d+ s"
    lines = {
        "report --stdio": reading,
        "script": reading,
        "export --format folded -o out.folded": reading,
        "flamegraph -o out.html": reading,
        "archive -o out.psym": reading,
        "inject -b -o out.data": reading,
        "diff other.data -": r"\rreading the recordings \[#{15} {15}\]  50%, \d+ s",
    }
    jobs = {words: start(*words.split()) for words in lines}
    for words, job in jobs.items():
        job.shows(lines[words])
        status, rest = job.finish()
        assert status == 0 and rest.startswith(ERASE), words
        assert not re.search(r"\033\[K\r[^\r]", job.text), words


def test_the_line_is_gone_before_the_pager_starts(start):
    job = start("report", "--stdio", on_screen=True)
    job.shows(LINE)
    assert job.finish()[0] == 0
    before, after = job.text.split("paged:", 1)
    assert before.endswith((ERASE, "\n")) and "\r" not in after


def test_an_error_replaces_the_line(start):
    job = start("annotate", "--stdio", "missing")
    job.shows(LINE)
    status, rest = job.finish()
    assert status == 1 and rest.startswith(ERASE + "perfsym: ")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_erases_the_line(start, number):
    job = start("script")
    job.shows(LINE)
    job.process.send_signal(number)
    job.process.wait(PATIENCE)
    assert job.finish() == (-number, ERASE)


def test_the_line_fits_the_terminal(start):
    job = start("script", width=10)
    job.shows(LINE)
    assert set(re.findall(LINE, job.text)) == {"reading: "}


def test_no_line_covers_what_the_user_types(start, piped, tmp_path):
    (tmp_path / "perf.data").write_bytes(piped)
    job = start("resolve", "-i", "perf.data", is_typed_to=True)
    start("script").shows(AFTER_A_SECOND)
    job.process.kill()
    while job.read():
        pass
    assert not re.search(r"working, [1-9]", job.text)


def test_where_no_line_belongs(start, tmp_path):
    """Each of these is held for at least as long as a job that does show a line."""
    with open(tmp_path / "errors", "w") as errors:
        silent = [
            start("script", "-q"),
            start("script", term="dumb"),
            start("script", stderr=errors),
            start("inject", stdout=subprocess.PIPE),
            start("script", "--header", stdout=subprocess.PIPE),
        ]
    start("script").shows(AFTER_A_SECOND)
    for job in silent:
        assert job.finish()[0] == 0 and "\r" not in job.text
    assert "\r" not in (tmp_path / "errors").read_text()
