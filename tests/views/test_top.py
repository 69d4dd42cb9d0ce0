"""`top`, on a program that the tests run, and on a kernel in a VM."""

import contextlib
import re
import signal
import subprocess

import pytest
from support import vm
from support.recording import need_sampling
from support.terminal import Terminal
from support.tools import PATIENCE, PERFSYM, perfsym, started

PERIOD = 250_000
QUICK = "-e", "cpu-clock:u", "-c", PERIOD, "-d", "0.1"


@pytest.fixture(scope="module")
def demo(demo):
    need_sampling()
    return demo


@contextlib.contextmanager
def watching(process, *flags):
    """Yields the tables as they come. Afterwards the end of the process must end top."""

    def tables(lines):
        table = ""
        for line in lines:
            if line.startswith("# top: ") and table:
                yield table
                table = ""
            table += line

    command = PERFSYM, "top", *QUICK, "-p", process.pid, *flags
    with started(*command, stderr=subprocess.DEVNULL) as top:
        yield tables(top.stdout)
        process.kill()
        top.communicate(timeout=PATIENCE)
    assert top.returncode == 0


def event_count(table):
    return sum(map(int, re.findall(r"Event count.* (\d+)", table)))


def first_with_samples(count, tables):
    """How many an interval brings depends on what else the machine has to do."""
    return next(table for table in tables if event_count(table) > count * PERIOD)


def test_a_number_of_tables(demo):
    with demo.running() as process:
        assert (
            perfsym("top", *QUICK, "-p", process.pid, "--intervals", 4).stdout.count("# top: ") == 4
        )


def test_tables_for_a_pipe(demo):
    with demo.running() as process, watching(process, "-E", 2) as tables:
        table = first_with_samples(100, tables)
    assert re.match(r"# top: \d+ samples/s, 0.0% kernel\n", table)
    assert sorted(re.findall(r"% +(\S+) +\[\.\] (\w+)", table)) == [
        ("demo", "divide"),
        ("demo", "multiply"),
    ]


def test_call_graphs(demo):
    flags = "--call-graph", "fp,folded,caller", "--no-children"
    with demo.running() as process, watching(process, *flags) as tables:
        assert "main;work;multiply\n" in first_with_samples(100, tables)


def test_samples_fade(demo):
    with demo.running() as process, watching(process) as tables:
        earlier = first_with_samples(100, tables)
        process.send_signal(signal.SIGSTOP)
        while not (later := next(tables)).startswith("# top: 0 samples/s"):
            earlier = later
    assert event_count(later) == pytest.approx(event_count(earlier) * 7 / 8, abs=2 * PERIOD)


def test_a_session_that_has_grown_is_replaced(demo):
    with demo.running("rename") as process:
        command = PERFSYM, "top", *QUICK, "-v", "-m", "8M", "-p", process.pid
        with started(*command, stderr=subprocess.STDOUT) as top:
            assert any("starting afresh" in line for line in top.stdout)
            assert any("[.] " in line and "0x0000" not in line for line in top.stdout)
            process.kill()
            top.communicate(timeout=PATIENCE)
    assert top.returncode == 0


def test_enter_annotates_live(demo):
    with demo.running() as process, Terminal("top", *QUICK, "-p", process.pid) as terminal:
        terminal.shows("multiply", "divide", "samples/s")
        terminal.press("/", "multiply", "Enter", "Enter")
        terminal.shows("sink = sink * 31 + 7;", "%")
        first = terminal.matches(r", (\d+) of 'cpu-clock")[1]
        terminal.matches(rf", (?!{first} )\d+ of 'cpu-clock")
        terminal.press("q", "f")
        terminal.shows("frozen", "Symbol: multiply")
        terminal.press("f")
        process.kill()
        terminal.shows("the target has exited")
        terminal.press("q")
        terminal.ends_cleanly()


@pytest.mark.parametrize(
    ("flags", "message"),
    [("-d 0", "--delay"), ("-d soon", "--delay"), ("-F 99 -c 5", "not both"), ("-u me", "-u")],
)
def test_bad_flags(flags, message):
    assert message in perfsym("top", *flags.split(), status=2).stderr


VM_SCRIPT = """
export LC_ALL=C.UTF-8 TERMINFO=/terminfo
shows() {
    for _ in $(seq 1000); do
        tmux capture-pane -p >"$2"
        grep -q "$1" "$2" && return
        sleep 0.3
    done
    cat "$2"
    return 1
}
dd if=/dev/urandom of=/dev/null bs=64k &
tmux -u new-session -d -x 120 -y 200 'TERM=screen perfsym top -F 500 -d 0.5; echo "exit $?"; cat'
shows 'k. chacha' table
tmux send-keys / chacha_permute Enter
shows 'Symbol: chacha_permute' table
shows 'k. chacha_permute' table
tmux send-keys Enter
shows 'Code: ' listing
shows 'rol  *.0x7,' listing
tmux send-keys q q
shows 'exit 0' end
"""


@pytest.mark.vm
def test_a_kernel_function_is_annotated_from_kcore(tmp_path):
    kernel = vm.kernel("6.1")
    tree = vm.packages(kernel, "tmux", "ncurses-base", "libc-bin")
    files = {"/terminfo": tree / "lib/terminfo", "/usr/lib/locale": tree / "usr/lib/locale"}
    out = vm.boot(kernel, tmp_path, VM_SCRIPT, programs=["tmux"], trees=[tree], files=files)
    listing = (out / "listing").read_text()
    assert listing.startswith("chacha_permute  [kernel.kallsyms]")
    assert "Code: /proc/kcore, as it is now" in listing
    assert re.search(r"\d% │ +\w+:? +[a-z]+ ", listing)
    assert re.search(r"rol +\$0x10,%", listing)
