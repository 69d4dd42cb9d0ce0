"""`top`, on a program that the tests run, and on a kernel in a VM."""

import re
import signal
import subprocess

import pytest
from support import vm
from support.terminal import Terminal
from support.tools import PERFSYM, perfsym

QUICK = "-e", "cpu-clock:u", "-d", "0.1"


@pytest.fixture(scope="module")
def demo(demo):
    with demo.running() as process:
        probe = perfsym("top", *QUICK, "-p", process.pid, "--intervals", "1", status=None)
    if "perf_event_paranoid" in probe.stderr or "seccomp" in probe.stderr:
        pytest.skip("sampling is not permitted here")
    return demo


def tables(demo, *flags):
    with demo.running() as process:
        text = perfsym("top", *QUICK, "-p", process.pid, *flags).stdout
    return text.split("# top: ")[1:]


def test_tables_for_a_pipe(demo):
    found = tables(demo, "--intervals", "4", "-E", "2")
    assert len(found) == 4
    assert re.match(r"\d+ samples/s, 0.0% kernel\n", found[-1])
    assert sorted(re.findall(r"% +(\S+) +\[\.\] (\w+)", found[-1])) == [
        ("demo", "divide"),
        ("demo", "multiply"),
    ]


def test_call_graphs(demo):
    table = tables(demo, "--intervals", "3", "--call-graph", "fp,folded,caller", "--no-children")[
        -1
    ]
    assert "main;work;multiply\n" in table


def test_samples_fade_and_the_end_of_the_target_ends_it(demo):
    with demo.running() as process:
        command = [PERFSYM, "top", *QUICK, "-F", "4000", "-p", str(process.pid)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as top:
            counts = (int(line.split()[-1]) for line in top.stdout if "Event count" in line)
            assert any(count > 100 * 250_000 for count in counts)
            process.send_signal(signal.SIGSTOP)
            *_, earlier, later = (next(counts) for _ in range(8))
            process.kill()
            top.communicate(timeout=60)
    assert top.returncode == 0
    assert later == pytest.approx(earlier * 7 / 8, abs=250_000)


def test_a_session_that_has_grown_is_replaced(demo):
    with demo.running("rename") as process:
        command = [PERFSYM, "top", *QUICK, "-v", "-m", "8M", "-p", str(process.pid)]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        with subprocess.Popen(command, **streams) as top:
            assert any("starting afresh" in line for line in top.stdout)
            assert any("[.] " in line and "0x0000" not in line for line in top.stdout)
            process.kill()
            top.communicate(timeout=60)
    assert top.returncode == 0


def test_enter_annotates_live(demo):
    def count(screen):
        return re.search(r"(\d+) of 'cpu-clock", screen)[1]

    with demo.running() as process, Terminal("top", *QUICK, "-p", process.pid) as terminal:
        terminal.shows("multiply", "divide", "samples/s")
        terminal.press("/", "multiply", "Enter", "Enter")
        first = count(terminal.shows("sink = sink * 31 + 7;", "%"))
        terminal.until(lambda screen: count(screen) != first)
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
    for _ in $(seq 100); do
        tmux capture-pane -p >"$2"
        grep -q "$1" "$2" && return
        sleep 0.3
    done
    cat "$2"
    return 1
}
dd if=/dev/urandom of=/dev/null bs=64k &
tmux -u new-session -d -x 120 -y 40 'TERM=screen perfsym top -F 500 -d 0.5; echo "exit $?"; cat'
shows 'k. chacha' table
tmux send-keys / chacha_permute Enter
shows 'Symbol: chacha_permute' table
shows 'k. chacha_permute' table
tmux send-keys Enter
shows 'Code: ' listing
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
