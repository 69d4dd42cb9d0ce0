"""The terminal browser, through tmux."""

import os
import re
import signal

import pytest
from support.perfdata import Recording
from support.terminal import Terminal


def browse(path, *flags, **options):
    return Terminal("report", "-i", path, *flags, **options)


def test_unfolding_callees_and_callers(usual):
    with browse(usual, "-s", "sym") as terminal:
        terminal.shows("Samples: 6 of 'cpu-clock'", "churn")
        terminal.matches(r"^\+ +84\.60% +9\.60% +\[\.\] work")
        terminal.press("Enter")
        terminal.shows("+ 84.60% work", "15.00% divide", without=["50.00% multiply"])
        terminal.press("Down", "Down", "Enter")
        terminal.shows("- 84.60% work", "50.00% multiply", "+ 25.00% descend")
        terminal.press("Down", "Left")
        terminal.selects("- 84.60% work")
        terminal.press("C", "Down", "Down", "Down", "r", "e")
        terminal.shows("- 40.00% divide", "- 25.00% descend", "15.00% main")
        terminal.press("c")
        terminal.shows(without=["15.00% main"])
        terminal.press("E")
        terminal.shows("15.00% main", "- 50.00% multiply")
        terminal.press("q")
        terminal.ends_cleanly()


def test_zooming_and_searching(usual):
    with browse(usual, "--no-children", "-g", "none") as terminal:
        terminal.shows("helper")
        terminal.press("Down", "Down", "t")
        terminal.shows("Thread: helper", "15.00%", without=["multiply"])
        terminal.press("F")
        terminal.shows("100.00%")
        terminal.press("F", "Escape")
        terminal.shows("multiply", without=["Thread:"])
        terminal.selects("helper")
        terminal.press("/", "mulx", "BSpace", "Enter")
        terminal.shows("Symbol: mul", "multiply", without=["divide"])
        terminal.press("d")
        terminal.shows("DSO: demo")
        terminal.press("/", "C-u", "nothing", "Enter")
        terminal.shows("No samples to show")
        terminal.press("a", "e", "Enter", "End", "Left", "Left", "L", "20", "Enter")
        terminal.shows("multiply", "divide", without=["helper", "DSO:", "Symbol:"])
        terminal.press("U")
        terminal.shows("no user code", without=["multiply"])


def test_switching_events(demo, tmp_path):
    recording = Recording()
    events = [recording.event(name, config=n) for n, name in enumerate(["none", "one", "two"])]
    demo.add_processes(recording, {100: "demo"})
    recording.sample(demo.address("work"), 100, event=events[1])
    recording.sample(demo.address("churn"), 100, event=events[2])
    with browse(recording.write(tmp_path / "perf.data")) as terminal:
        terminal.shows("'one'", "work")
        terminal.press("Tab")
        terminal.shows("'two'", "churn")
        terminal.press("Tab")
        terminal.shows("'one'", "work")


def test_annotating(usual):
    with browse(usual, "--no-children", "-g", "none", height=40) as terminal:
        terminal.shows("multiply")
        terminal.press("Enter")
        terminal.shows("Annotate", "Zoom into this thread")
        terminal.press("Enter")
        terminal.shows("sink = sink * 31 + 7;", "2 of 'cpu-clock'")
        terminal.selects("100.00%")
        terminal.press("s", "t")
        terminal.shows("Period", without=["sink = sink"])
        terminal.selects(" 500 ")
        terminal.press("/", "<multiply+", "Enter")
        target = re.search(r"<multiply\+0x(\w+)>", terminal.selects("<multiply+"))[1]
        terminal.matches(rf" {target}: *[┌└]─>")
        terminal.press("Enter")
        terminal.selects(f" {target}:")
        terminal.press("End", "H")
        terminal.selects(" 500 ")
        terminal.press("q")
        terminal.shows("Overhead")


def test_following_a_call_and_returning(usual):
    with Terminal("annotate", "-i", usual, "work") as terminal:
        terminal.shows("work  demo")
        terminal.press("/", "<descend>", "Enter", "Enter")
        terminal.shows("descend  demo", "no samples of its own")
        terminal.press("/", "ret", "Enter", "Enter")
        terminal.shows("work  demo")
        terminal.selects("<descend>")
        terminal.press("q")
        terminal.ends_cleanly()


def test_annotate_offers_the_functions(usual):
    with Terminal("annotate", "-i", usual) as terminal:
        terminal.shows("50.00%", "40.00%")
        terminal.press("Down", "Enter")
        terminal.shows("divide  demo", "100.00%")


def test_annotate_prints_what_the_browser_cannot_show(usual):
    with Terminal("annotate", "-i", usual, "--no-pager", "-n", "multiply", height=60) as terminal:
        terminal.shows("Samples |", without=["? help"])


def test_code_that_cannot_be_shown_says_why(demo, tmp_path):
    recording = demo.recording()
    recording.sample(0x1234, 100)
    with browse(recording.write(tmp_path / "perf.data")) as terminal:
        terminal.shows("[unknown]")
        terminal.press("a")
        terminal.shows("Cannot annotate")
        terminal.press("Enter", "q")
        terminal.ends_cleanly()


def test_every_size_of_terminal(usual):
    with browse(usual) as terminal:
        terminal.shows("Shared Object")
        terminal.press("E", "?")
        terminal.shows("Annotate this function")
        for width, height in (1, 1), (5, 3), (12, 2), (200, 60):
            terminal.resize(width, height)
            terminal.press("Down")
        terminal.press("Enter", "a")
        terminal.shows("Percent")
        terminal.resize(3, 2)
        terminal.press("NPage", "/", "x", "Enter", "q")
        terminal.resize(54, 12)
        terminal.shows("Shared O…", "[.] main")
        terminal.press("Right")
        terminal.shows("[.] main", without=["Children"])
        terminal.press("q")
        terminal.ends_cleanly()


@pytest.mark.parametrize(
    ("locale", "shown"), [("C.UTF-8", "日本語   demo"), ("C", "???      demo")]
)
def test_wide_and_hostile_names(demo, tmp_path, locale, shown):
    recording = demo.recording({100: "日本語", 200: "\x1b[H"})
    demo.sample(recording, "main", 2)
    demo.sample(recording, "main", 1, pid=200)
    path = recording.write(tmp_path / "perf.data")
    with browse(path, "-w", "0,0,7", env={"LC_ALL": locale}) as terminal:
        terminal.shows(shown, r"\x1b[H   demo")


@pytest.mark.parametrize(("env", "is_colored"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_color(usual, env, is_colored):
    with browse(usual, env=env) as terminal:
        terminal.shows("multiply", "q quit")
        terminal.selects("main")
        assert bool(re.search(r"\x1b\[[34][0-7]m", terminal.screen(escapes=True))) == is_colored


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1])
def test_a_signal_restores_the_terminal(usual, number):
    with browse(usual) as terminal:
        terminal.shows("multiply")
        os.kill(terminal.pid, number)
        terminal.ends_cleanly(128 + number)


@pytest.mark.parametrize(
    ("flags", "env"), [(["--stdio"], {}), (["-g", "folded"], {}), ([], {"TERM": "dumb"})]
)
def test_text_where_the_browser_does_not_serve(usual, flags, env):
    with browse(usual, "--no-pager", *flags, env=env, height=200) as terminal:
        terminal.ends_cleanly()
        terminal.shows("# Samples: 6")


def test_a_relative_zoom_keeps_callees(usual):
    with browse(usual, "-s", "sym", "-g", "none") as terminal:
        terminal.shows("churn")
        terminal.press("F", "/", "work", "Enter")
        terminal.matches(r"100\.00% +11\.35% +\[\.\] work")
