"""`top`, on a program that the tests run, and on a kernel in a VM."""

import contextlib
import itertools
import os
import re
import signal
import subprocess

import pytest
from support import vm
from support.recording import build_burn, need_sampling
from support.terminal import Terminal
from support.tools import PATIENCE, PERFSYM, perfsym, run, started

PERIOD = 250_000
QUICK = "-e", "cpu-clock:u", "-c", PERIOD, "-d", "0.1"


@pytest.fixture(scope="module")
def demo(demo):
    need_sampling()
    return demo


@contextlib.contextmanager
def watching(process, *flags, stderr=subprocess.DEVNULL):
    """Yields the tables as they come. Afterwards the end of the process must end top."""

    def tables(lines):
        table = ""
        for line in lines:
            if line.startswith("# top: ") and table:
                yield table
                table = ""
            table += line

    command = PERFSYM, "top", *QUICK, "-p", process.pid, *flags
    with started(*command, stderr=stderr) as top:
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


def test_children_that_run_already(demo):
    """The child tells its pid itself, since one that starts just as top attaches may be missed."""
    script = f"sh -c 'echo $$; exec {demo.path} {PATIENCE}'; exit"
    with started("sh", "-c", script) as shell:
        child = int(shell.stdout.readline())
        try:
            with started(PERFSYM, "top", *QUICK, "-p", shell.pid, "--with-children") as top:
                assert any("[.] multiply" in line for line in top.stdout)
        finally:
            os.kill(child, signal.SIGTERM)


def test_tui_needs_a_terminal(demo):
    with demo.running() as process:
        result = perfsym("top", *QUICK, "-p", process.pid, "--tui", status=2)
    assert "needs a terminal" in result.stderr


def test_measures_fade_with_their_rows(demo):
    """top records no weights, so every mean is zero."""
    flags = "--fields", "weight1,comm", "--intervals", 4, "-q"
    with demo.running() as process:
        text = perfsym("top", *QUICK, "-p", process.pid, *flags).stdout
    assert set(text.split()) == {"0.0", "demo"}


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


def test_what_has_gone_is_forgotten_and_the_table_goes_on(demo):
    chain = "main;work;multiply\n"
    flags = "-v", "-m8M", "-E999", "-spid,sym", "--no-children", "--call-graph=fp,folded,0,caller"
    with demo.running() as steady, demo.running("rename") as churning:
        both = f"-p{steady.pid},{churning.pid}"
        with watching(steady, both, *flags, stderr=subprocess.STDOUT) as tables:
            before = next(table for table in tables if "forgetting" in table and chain in table)
            after = next(tables)
            churning.kill()
            # What was carried over has faded by then, so the rest went through the new maps.
            later = first_with_samples(100, itertools.islice(tables, 40, None))
    assert event_count(after) >= event_count(before) * 3 / 4
    assert re.search(rf"{steady.pid}:demo +\[\.\] multiply", later)
    assert chain in later


def test_a_program_that_is_overwritten_gets_its_new_names(demo, tmp_path):
    for leaf in ("older", "newer"):
        build_burn(tmp_path / leaf, f"-DLEAF={leaf}")
    script = """while read leaf; do
        cp $leaf job; ./job 100000 >&2 & echo $!
        read _; kill $!; wait
    done"""
    found = []
    with (
        started("sh", "-c", script, cwd=tmp_path, stdin=subprocess.PIPE, bufsize=1) as shell,
        watching(shell, "-z", "-spid,sym") as tables,
    ):
        next(tables)
        for leaf in ("older", "newer"):
            print(leaf, file=shell.stdin)
            row = re.compile(rf" {int(shell.stdout.readline())}:job +\[\.\] (older|newer)")
            found.append(next(filter(None, map(row.search, tables)))[1])
            print(file=shell.stdin)
        shell.stdin.close()
        assert shell.wait(PATIENCE) == 0
    assert found == ["older", "newer"]


def test_the_limit_on_descriptors_is_raised(demo):
    events = ",".join(["cpu-clock:u"] * 8)
    with demo.running() as process:
        command = PERFSYM, "top", "-e", events, "-d0.1", "--intervals=1", f"-p{process.pid}"
        assert "# top: " in run("sh", "-c", 'ulimit -Sn 10 && exec "$@"', "sh", *command).stdout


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
    [
        ("-d 0", "--delay"),
        ("-d soon", "--delay"),
        ("-F 99 -c 5", "cannot go with"),
        ("-u no-such-user", "there is no user"),
        ("-f 5", "--percent-limit"),
    ],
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


def test_stack_filters(demo):
    flags = "-g", "--no-children", "--focus=^descend$", "--hide=^divide$", "-ssym"
    with demo.running() as process, watching(process, *flags) as tables:
        table = first_with_samples(100, tables)
    (share,) = re.findall(r"([\d.]+)% +\[\.\] descend", table)
    assert float(share) < 100
    assert not re.search("multiply|divide", table)
