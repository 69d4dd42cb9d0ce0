"""Failed allocations and writes give the whole right answer or an error."""

import functools
import os
import random
import re
import resource
import shlex
import subprocess
import tempfile
import termios
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pytest
from support.inputs import Inputs
from support.library import sanitizers
from support.probes import need_uprobes
from support.recording import need_sampling
from support.tools import PATIENCE, PERFSYM, compile_program, run

SAMPLE_SIZE = 40
FEW = 500  # of more allocations, only the first and last from each chain of callers fail
FOREVER = 2**62
NO_MEMORY = re.compile(rb"[Oo]ut of memory|Cannot allocate memory")

# Each runs in an empty folder among the inputs. @NAME stands for the flags that read NAME.data.
PRINTING = [
    "script @user -F +srcline,+symoff",
    "script @user -v -c plain,templates -S churn --time 0,9 --pid 1,6 -C 0-3",
    "script @user --jobs 3",
    "script @user --json -F +srcline,+srccode --reltime --time +0, --focus main --hide '^std::'",
    "script @spans --json",
    "report @user --json --callers main -s comm_nodigit --ignore nothing",
    "report @user --csv --time 1,1",
    "diff --root ../root --jobs 1 --json ../spans.data ../spans.data",
    "diff --root ../root --jobs 1 --children --csv --fail-above 900% --before '../u[s]er.data'"
    " --before ../dwarf.data --after ../user.data",
    "script @packed --header --show-mmap-events --show-task-events",
    "script @packed -D",
    "script --root ../root --jobs 1 -i - < piped.data",
    "script @dwarf",
    "script @kernel -F +srcline,+disasm",
    "script @guest --guestmount ../guests -F +srcline",
    "script @jit -F +srcline,+insn",
    "script @trace --kallsyms ../kallsyms",
    "script --jobs 1 -i ../user.psym -F +srcline",
    "report @user --stdio",
    "report @user --stdio --hierarchy -s comm,dso,sym,srcline",
    "report @kernel --stdio --no-children -g folded,0,callee",
    "report @user --stats",
    "report @spans --stdio -e wall-time -s state,caller,waker --filter 'prev_state > 0'",
    "report @spans --stdio --span sys_enter,sys_exit,id --histogram",
    "report @spans --stdio --weight-by bytes_alloc -s call_site",
    "sched latency --jobs 1 -i ../spans.data --percentiles",
    "sched timehist @spans -S -w",
    "lock contention @spans -l",
    "trace -s --jobs 1 -i ../spans.data",
    "annotate @user --stdio -l",
    "annotate @kernel --stdio --patched",
    "annotate @guest --guestmount ../guests --json",
    "annotate @jit --stdio",
    "why @user",
    "why @dwarf --json",
    "why @kernel -v",
    "resolve --root ../root -e /opt/plain main churn+9 nothing",
    "resolve @kernel --json schedule demo_work+4",
    "decode --root ../root --jobs 1 < oops.txt",
    "decode --root ../root --jobs 1 --json < oops.txt",
    "annotate @user --stdio --code-with-type --inline",
    "annotate @user --data-type",
    "report @user --stdio -s type,typeoff",
    "diff --root ../root --jobs 1 ../user.data ../packed.data",
    "report --stdio --root ../root --jobs 1 ../user.data ../dwarf.data ../user.psym",
    "export @dwarf --format folded",
    "buildid-list -i ../kernel.data --with-hits",
    "buildid-list ../root/opt/plain",
    "evlist -v -i ../user.data",
    "kvm --guestmount ../guests report --stdio @guest",
    "check kallsyms --root ../root",
    "check code-reading @kernel",
    "list --json sw probe",
    "data convert @spans --to-json -",
    "report --help",
]
WRITING = [
    "flamegraph @user -o out.html",
    "flamegraph --root ../root --jobs 1 --diff ../user.data ../dwarf.data -o out.svg",
    "flamegraph --root ../root --jobs 1 --diff ../user.data ../dwarf.data -o out.html",
    "flamegraph --root ../root --jobs 1 ../user.data ../packed.data ../dwarf.data -o out.html",
    "export @user --format pprof -o out.gz",
    "export @kernel --format firefox -o out.json.gz",
    "export @spans --format firefox -o out.json",
    "flamegraph @spans -o out.svg",
    "export @jit --format speedscope -o out.json",
    "export @user --format parquet --label a=b -o out",
    "archive @user --source -o out.psym",
    "archive @kernel -o out.psym",
    "archive --root ../root --jobs 1 -i - -o out.psym < piped.data",
    "archive --extract -i ../user.psym -o out.data",
    "inject -b @packed -o out.data",
    "buildid-cache --buildid-dir cache -a ../root/opt/plain",
]
# A failure leaves the recordings that were added before it. The last is the second once more.
ADDING = [
    "export --root ../root --jobs 1 --format parquet -o out ../spans.data ../user.psym ../user.data"
]
# What these give differs from run to run.
SAMPLING = [
    "stat -r2 -x, -e {{task-clock,cs}},cycles,user_time -o out true",
    "stat record -j -I 100000 --summary --per-thread -p {pid} true",
    "record -e cpu-clock:u --call-graph dwarf -o out.data true",
    "top -e cpu-clock:u --stdio --intervals 1 -d 0.1 -p {pid}",
    "stat -o out -e uretprobe:../root/opt/plain:churn,uprobe:../root/opt/plain:inlined.h:18 true",
]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    return Inputs(tmp_path_factory.mktemp("inputs")).folder


@pytest.fixture(scope="module")
def shim(inputs):
    if sanitizers():
        pytest.skip("a sanitizer brings its own allocator")
    return compile_program(inputs / "shim.so", "-O1", "-shared", "-fPIC", "failing_malloc.c")


@functools.cache
def idle_process():
    """It is never sampled, so every run of top allocates alike. It ends with the tests."""
    return subprocess.Popen("cat", stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)


@dataclass
class Outcome:
    status: int
    stdout: bytes
    stderr: bytes
    files: dict


def execute(inputs, command, env=None, stdout=subprocess.PIPE, **options):
    command, _, piped = command.format(pid=idle_process().pid).partition(" < ")
    words = shlex.split(re.sub(r"@(\w+)", r"--root ../root --jobs 1 -i ../\1.data", command))
    if "stdin" not in options:
        options["input"] = (inputs / piped).read_bytes() if piped else b""
    with tempfile.TemporaryDirectory(dir=inputs) as folder:
        result = subprocess.run(
            [PERFSYM, *words],
            stdout=stdout,
            stderr=subprocess.PIPE,
            cwd=folder,
            env={**os.environ, **(env or {})},
            timeout=PATIENCE,
            check=False,
            **options,
        )
        paths = [path for path in Path(folder).rglob("*") if path.is_file()]
        files = {str(path.relative_to(folder)): path.read_bytes() for path in paths}
    return Outcome(result.returncode, result.stdout, result.stderr, files)


def fault_in(outcome, right, is_repeatable):
    """What is wrong with the outcome of a run that met a fault, or None."""
    if outcome.status == right.status and (outcome == right or not is_repeatable):
        return None
    if outcome.status < 0:
        return f"killed by signal {-outcome.status}"
    if outcome.status != 1 or not NO_MEMORY.search(outcome.stderr.strip().rpartition(b"\n")[2]):
        return "another answer, or an error that hides its cause"
    if is_repeatable and not (right.stdout or b"").startswith(outcome.stdout or b""):
        return "wrong output before the error"
    if is_repeatable and not outcome.files.items() <= right.files.items():
        return "a partial file"
    return None


def starve(inputs, shim, command, first=0, last=0, **options):
    """Returns the outcome, the blocks left allocated, and the log; see failing_malloc.c."""
    log = inputs / "allocations"
    env = {"LD_PRELOAD": shim, "FAIL_LOG": log, "FAIL_FROM": str(first), "FAIL_TO": str(last)}
    outcome = execute(inputs, command, env, **options)
    text = log.read_text()
    return outcome, int((re.findall(r"live (\S+)", text) or [0])[0]), text


def callers_in(log):
    ours = re.findall(r"/perfsym(?:\(\+(\w+)\))?\[(\w+)\]", log)
    places = [hex(int(offset or address, 16) - 1) for offset, address in ours]
    theirs = re.findall(r"/(lib\w+)\.so.*?\((\w*)", re.split(r"/perfsym[([]", log)[0])
    lines = run("addr2line", "-fipse", PERFSYM, "0", *places).stdout.splitlines()
    return " < ".join([*map(":".join, theirs), *(line.split("by) ")[-1] for line in lines[1:14])])


def is_beyond_us(outcome, fault, log):
    """Some libraries mishandle their own failed allocations. A wrong answer is never excused."""
    callers = "".join(re.findall(r"shim\.so.*\n(?:(?!.*/perfsym[([]).*\n)+", log))
    if "libtraceevent" in callers:
        return outcome.status < 0 or fault == "a leak"
    if re.search("libncurses|libtinfo", callers):
        return outcome.status < 0 or b"terminal" in outcome.stderr
    return outcome.status < 0 and "ZSTD_compressStream2" in callers


def choose_faults(sites, everything):
    """Ranges of allocations to fail: one alone, or one and all after it."""
    numbered = list(enumerate(sites, 1))
    firsts, lasts = ({site: n for n, site in order} for order in (numbered[::-1], numbered))
    numbers = list(lasts.values())
    if everything:
        alone = range(1, len(sites) + 1) if len(sites) <= FEW else {*firsts.values(), *numbers}
        return [(n, n) for n in alone] + [(n, FOREVER) for n in numbers]
    generator = random.Random(1)
    numbers = generator.sample(numbers, min(len(numbers), SAMPLE_SIZE))
    return [(n, generator.choice((n, n, n, FOREVER))) for n in numbers]


@pytest.fixture(params=["sample", pytest.param("all", marks=pytest.mark.exhaustive)])
def try_faults(request, record_property):
    """Takes the log of a whole run, and a function from a range to (outcome, fault, log)."""

    def try_each(log, attempt):
        findings, counts = [], Counter()
        for failing in choose_faults(re.findall(r"site (\S+)", log), request.param == "all"):
            outcome, fault, log = attempt(*failing)
            if not fault:
                counts["errors" if outcome.status == 1 else "whole"] += 1
            elif is_beyond_us(outcome, fault, log):
                counts["libraries"] += 1
            else:
                findings.append(f"{failing}: {fault}: {callers_in(log)} {outcome.stderr[-200:]}")
        record_property("faults", dict(counts))
        assert not findings, "\n".join(findings)
        assert counts["errors"]

    return try_each


@pytest.mark.parametrize("command", PRINTING + WRITING + ADDING + SAMPLING)
def test_failed_allocations(inputs, shim, command, try_faults):
    if "uprobe:" in command:
        need_uprobes()
    if command in SAMPLING:
        need_sampling()
    right, usual_live, log = starve(inputs, shim, command)
    assert right.status in (0, 3) and (right.stdout or right.files), right.stderr
    assert usual_live == starve(inputs, shim, "--version")[1], "more is left than the loader's"

    def attempt(first, last):
        outcome, live, log = starve(inputs, shim, command, first, last)
        fault = fault_in(outcome, right, command not in SAMPLING)
        return outcome, fault or (live > usual_live and "a leak"), log

    try_faults(log, attempt)


def test_failed_allocations_in_the_browser(inputs, shim, try_faults, monkeypatch):
    """Leaks are not counted, since ncurses keeps memory."""

    def browse(*failing):
        keyboard, terminal = os.openpty()
        with open(keyboard, "wb", buffering=0) as keys, open(terminal, "wb") as screen:
            keys.write(b"+aqqqq")
            options = {"stdin": screen, "stdout": screen}
            outcome, _, log = starve(inputs, shim, "report @kernel --tui", *failing, **options)
            is_restored = termios.tcgetattr(screen)[3] & termios.ICANON
        return outcome, is_restored, log

    def attempt(first, last):
        outcome, is_restored, log = browse(first, last)
        fault = fault_in(outcome, right, is_repeatable=False)
        return outcome, fault if is_restored else "a raw terminal", log

    monkeypatch.setenv("TERM", "xterm")
    right, _, log = browse()
    assert right.status == 0
    try_faults(log, attempt)


def file_size_limit(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


@pytest.mark.parametrize("command", PRINTING)
def test_a_full_standard_output_is_an_error(inputs, command):
    with open("/dev/full", "wb") as full:
        outcome = execute(inputs, command, stdout=full)
    assert outcome.status == 1
    assert outcome.stderr.endswith(b"cannot write standard output: No space left on device\n")


@pytest.mark.parametrize(
    "command", [c for c in WRITING if not re.search("extract|cache|parquet", c)] + SAMPLING[:1]
)
def test_a_full_device_is_an_error(inputs, command):
    if command in SAMPLING:
        need_sampling()
    outcome = execute(inputs, re.sub(r"-o \S+", "-o /dev/full", command))
    assert (outcome.status, outcome.files) == (1, {})
    assert re.search(rb"/dev/full.*: No space left on device\n$", outcome.stderr)


@pytest.mark.parametrize("command", WRITING)
def test_a_file_size_limit_leaves_no_file(inputs, command):
    size = max(map(len, execute(inputs, command).files.values()))
    for limit in 0, size // 2, size - 1:
        outcome = execute(inputs, command, preexec_fn=file_size_limit(limit))
        assert (outcome.status, outcome.files) == (1, {})
        assert outcome.stderr.endswith(b"File too large\n")
