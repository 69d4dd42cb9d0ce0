"""The programs that our exports are made for load them, and find the same totals."""

import json
import re
import tempfile
from pathlib import Path

import pytest
from support.chromium import Chromium
from support.tools import ROOT, need, perfsym, run, wait_until
from support.traced import everything_traced
from support.views import HOSTILE_SYMBOL, HOSTILE_THREAD, USUAL_STACKS, Program, Scenario

pytestmark = pytest.mark.consumers

# Samples of a millisecond each: self and total.
EXPECTED = {"parse": (6, 8), "render": (2, 7), "sys_read": (2, 2), "main": (0, 10)}


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    """The usual stacks in one thread, and three samples with hostile names in another."""
    folder = tmp_path_factory.mktemp("consumers")
    return Scenario(Program(folder)).add(USUAL_STACKS).add_hostile_names().save(folder / "a.data")


@pytest.fixture(scope="module")
def node_modules():
    if not (ROOT / "node_modules").exists():
        run(need("npm"), "ci", "--ignore-scripts", cwd=ROOT, timeout=600)
    return ROOT / "node_modules"


def convert(recording, format, folder):
    path = folder / f"profile.{format}"
    if format == "script":
        path.write_text(perfsym("script", "-i", recording).stdout)
    else:
        perfsym("export", "--format", format, "-i", recording, "-o", path)
    return path


def test_go_tool_pprof(recording, tmp_path):
    path = convert(recording, "pprof", tmp_path)

    def pprof(*flags):
        return run(need("go"), "tool", "pprof", "-unit=ms", *flags, path).stdout

    assert "of 13ms total" in pprof("-top")
    assert HOSTILE_SYMBOL[1] in pprof("-traces", "-symbolize=none")
    top = pprof("-top", "-tagfocus=thread=^demo$")
    found = re.findall(r"^ *(\d+)(?:ms)? +\S+% +\S+% +(\d+)ms +\S+% +(.*)$", top, re.MULTILINE)
    assert {name: (int(flat), int(cum)) for flat, cum, name in found} == EXPECTED
    assert re.search(r"6ms +8ms +\d+:.*the hot line", pprof("-list=parse"))
    assert re.search(r"host: Total 13.*\n.*: test", pprof("-tags"))


def test_flamegraph_pl(recording, tmp_path):
    debian = Path("/usr/share/perl5/Devel/NYTProf/flamegraph.pl")
    script = debian if debian.exists() else need("flamegraph.pl")
    result = run(need("perl"), script, convert(recording, "folded", tmp_path))
    assert result.stderr == ""
    boxes = re.findall(r"<title>(.*?) \(([\d,]+) samples", result.stdout)
    milliseconds = [(name, int(period.replace(",", "")) / 1e6) for name, period in boxes]
    assert {("all", 13), ("demo", 10), ("render", 7), ("sys_read", 2)} <= set(milliseconds)
    assert len(boxes) == 11


@pytest.mark.parametrize("format", ["speedscope", "script"])
def test_speedscope(recording, node_modules, tmp_path, format):
    browser = Chromium(tmp_path / "browser")
    try:
        browser.open(node_modules / "speedscope/dist/release/index.html")
        browser.wait_for("document.querySelector('input[type=file]')")
        browser.choose_file("input[type=file]", convert(recording, format, tmp_path))
        browser.wait_for("document.body.innerText.includes('(1/2)')")

        def press_until(key, text):
            """Keys are lost until a new view has begun to listen."""

            def has_effect():
                browser.press(key)
                return text in browser.evaluate("document.body.innerText")

            wait_until(has_effect)

        if "demo" not in browser.evaluate("document.body.innerText"):
            press_until("n", "(2/2)")
        press_until("3", "sys_read")  # the table of functions
        rows = [row for row in browser.rows("tr") if "%" in row[0]]
    finally:
        browser.close()

    def milliseconds(cell):
        return float(re.match(r"[\d.]+", cell)[0])

    # From text it weighs a sample by the times of its neighbours, so the first and last are halved.
    halved = {"parse": (5.5, 7), "render": (2, 6.5), "sys_read": (1.5, 1.5), "main": (0, 9)}
    found = {name: (milliseconds(own), milliseconds(total)) for total, own, name in rows}
    assert found == (halved if format == "script" else EXPECTED)


def ask_firefox(node_modules, path, thread, question):
    """The names of the profile's threads, and the answer about one of them."""
    program = node_modules / "@firefox-devtools/profiler-cli/dist/profiler-cli.js"
    flags = "--session=test", "--json"
    # A short path, since it holds a socket. Without symbolication it asks no server.
    with tempfile.TemporaryDirectory() as sessions:
        env = {"PROFILER_CLI_SESSION_DIR": sessions, "PROFILER_CLI_NO_SYMBOLICATE": 1}

        def profiler(*arguments, **options):
            return run(need("node"), program, *arguments, env=env, **options)

        def thread_list():
            result = profiler("thread", "list", *flags, status=None)
            return result.returncode == 0 and result.stdout

        try:
            # `load` waits half a second for its daemon, which on a busy machine is still starting.
            loaded = profiler("load", "--session=test", path, status=None)
            listed = wait_until(thread_list, lambda: loaded.stderr)
            handles = {each["name"]: each["threadHandle"] for each in json.loads(listed)["threads"]}
            found = profiler("thread", question, *flags, "--thread", handles[thread])
        finally:
            profiler("stop", "test", status=None)
    return set(handles), json.loads(found.stdout)


def test_firefox_profiler_reads_the_markers(node_modules, tmp_path):
    path = convert(everything_traced().save(tmp_path / "a.data"), "firefox", tmp_path)
    _, found = ask_firefox(node_modules, path, "client (wall-time)", "markers")
    kinds = {each["markerName"]: each for each in found["byType"]}
    assert kinds["sleeping"]["durationStats"]["max"] == 60
    assert kinds["kmem:kmalloc"]["count"] == 1


@pytest.mark.parametrize("format", ["firefox", "script"])
def test_firefox_profiler(recording, node_modules, tmp_path, format):
    path = convert(recording, format, tmp_path)
    threads, found = ask_firefox(node_modules, path, "demo", "functions")
    assert threads == {"demo", HOSTILE_THREAD[1]}
    functions = found["functions"]
    assert {f["name"]: (f["selfSamples"], f["totalSamples"]) for f in functions} == EXPECTED
