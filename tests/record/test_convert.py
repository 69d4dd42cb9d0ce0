"""Unwinding while recording, and `inject --convert-callchain`. A page fault is sampled every time,
so each test knows how many samples there must be, and what their stacks are."""

import contextlib
import ctypes
import fcntl
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from support.library import sanitizers
from support.perfdata import Recording
from support.recording import need_sampling, samples_of
from support.stepper import ends_of
from support.tools import (
    PATIENCE,
    PERFSYM,
    compile_program,
    need,
    perf_record,
    perfsym,
    run,
    started,
    wait_until,
)

pytestmark = pytest.mark.threads

FAULTS = "-e", "page-faults:u", "-c", 1
RECORD = PERFSYM, "record", "-N", *FAULTS, "--call-graph"
RAW = "dwarf,65528"
DEPTH, COUNT = 40, 50
CHAIN = ["touch", *["descend"] * DEPTH, "main"]
ONLY_DEBUG_FRAME = "-fno-asynchronous-unwind-tables", "-fno-unwind-tables"
PTRACE_DETACH, PTRACE_SEIZE, PTRACE_INTERRUPT, WAIT_ALL = 17, 0x4206, 0x4207, 0x40000000


def build(path, *flags):
    return compile_program(path, "-O2", "-g", "-pthread", *flags, "deep.c")


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    need_sampling("--call-graph", RAW, "-m", "32M")  # so that no burst overflows a ring
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def deep(tmp_path_factory):
    return build(tmp_path_factory.mktemp("converted") / "deep")


def whole_stacks(path, chain=CHAIN, **options):
    return sum(sample.symbols[: len(chain)] == chain for sample in samples_of(path, **options))


def copied_sizes(path, **options):
    """How much of a stack each sample still has."""
    dump = perfsym("report", "-D", "-i", path, **options).stdout
    return [int(size) for size in re.findall(r"ustack: size (\d+)", dump)]


def raw_stacks(path, **options):
    """How many samples keep a copy as deep as CHAIN."""
    return sum(size >= 1000 * DEPTH for size in copied_sizes(path, **options))


def assert_converted(path, count=COUNT, **options):
    assert whole_stacks(path, **options) == count
    assert raw_stacks(path) == 0


def rounds_of(path):
    return perfsym("report", "-D", "-i", path, status=None).stdout.count("_FINISHED_ROUND")


def assert_rounds_keep_their_promise(path):
    """After the end of a round, no record is older than the newest of the round before."""
    dump = perfsym("report", "-D", "-i", path).stdout
    promised = last_round = newest = 0
    for time, kind in re.findall(r"^(\d+ )?0x\w+ \[0x\w+\]: PERF_RECORD_(\w+)", dump, re.MULTILINE):
        if kind == "FINISHED_ROUND":
            promised, last_round = last_round, newest
        elif kind == "SAMPLE":
            assert int(time) >= promised
        newest = max(newest, int(time or 0))
    assert promised


def feed(process, name):
    """Has `deep ... lines` take its faults once."""
    process.stdin.write(f"{name}\n")
    process.stdin.flush()
    assert process.stdout.readline() == f"{name}\n"


def finish(process):
    _, errors = process.communicate(timeout=PATIENCE)
    assert process.returncode == 0, errors
    return errors


def idle_helper(pid):
    """The last thread of a process, once that has nothing to do."""
    tid = max(wait_until(lambda: set(map(int, os.listdir(f"/proc/{pid}/task"))) - {pid}))
    wait_until(lambda: "futex" in Path(f"/proc/{tid}/wchan").read_text())
    return tid


@contextlib.contextmanager
def stopped_helper(pid):
    """Stops the last thread of a process while it is idle, as a slow disk would later."""
    tid, ptrace = idle_helper(pid), ctypes.CDLL(None).ptrace
    if ptrace(PTRACE_SEIZE, tid, None, None):
        pytest.skip("may not use ptrace")
    try:
        assert ptrace(PTRACE_INTERRUPT, tid, None, None) == 0
        os.waitpid(tid, WAIT_ALL)
        yield
    finally:
        ptrace(PTRACE_DETACH, tid, None, None)


def test_stacks_equal_those_unwound_afterwards_from_the_same_samples(deep):
    pipes = {"stdin": subprocess.PIPE}
    with started("sh", "-c", f"read -r _; exec {deep} {DEPTH} 20 all", **pipes) as program:
        attach = "-m", "32M", "-p", program.pid, "cat"
        with (
            started(*RECORD, RAW, "-o", "raw.data", *attach, **pipes) as copying,
            started(*RECORD, "dwarf", *attach, **pipes) as unwinding,
        ):
            for recorder in copying, unwinding:
                feed(recorder, "begun")
            for process in program, copying, unwinding:
                finish(process)
    perfsym("inject", "--convert-callchain", "-i", "raw.data", "-o", "injected.data")

    def stacks(path, *flags):
        fields = "-F", "tid,ip,sym,symoff,dso,srcline"
        text = perfsym("script", "-i", path, "--comms", "deep", *fields, *flags).stdout
        return [stack for stack in text.split("\n\n") if " descend+" in stack]

    afterwards = stacks("raw.data")
    assert sum(" poke+" in stack for stack in afterwards) == 4 * 20
    assert all(any(name in stack for stack in afterwards) for name in ("in_thread", "in_handler"))
    for path in "perf.data", "injected.data":
        assert stacks(path) == afterwards
        assert stacks(path, "--max-stack", 9) == stacks("raw.data", "--max-stack", 9)
        assert ends_of(path, "--comms", "deep") == ends_of("raw.data", "--comms", "deep")
        assert raw_stacks(path) == 0
    assert perfsym("export", "--format", "folded", "-i", "perf.data").stdout.count(";poke") >= 3


@pytest.mark.parametrize("options", ["", "-z", "-d --sample-cpu -e cs:u", "-o -"])
def test_perf_reads_plain_call_chains(deep, options):
    result = run(*RECORD, "dwarf", *options.split(), deep, DEPTH, COUNT, input=b"")
    if result.stdout:
        Path("perf.data").write_bytes(result.stdout)
    assert_converted("perf.data")
    assert whole_stacks("perf.data", tool=need("perf")) == COUNT


def test_a_size_keeps_raw_copies_of_that_size(deep):
    run(*RECORD, "dwarf,8192", deep, DEPTH, COUNT)
    assert copied_sizes("perf.data").count(8192) >= COUNT
    assert ends_of("perf.data")["copy_ran_out"] >= COUNT


def test_why_a_stack_ended_is_kept(deep):
    run(*RECORD, "dwarf", deep, 70, COUNT)
    assert raw_stacks("perf.data") == 0
    assert ends_of("perf.data")["copy_ran_out"] >= COUNT


@pytest.mark.parametrize("target", ["-p", "-a"])
def test_a_running_process_is_unwound(deep, target):
    """Faults on whole CPUs would flood the rings, so there the samples are of one system call."""
    pipes = {"stdin": subprocess.PIPE}
    with started(deep, DEPTH, COUNT, "lines", **pipes) as program:
        feed(program, "before")
        if target == "-p":
            flags, count = (*FAULTS, "-p", program.pid), COUNT
        else:
            flags, count = ("-e", "syscalls:sys_enter_madvise", "--all-user", "-a"), 1
            need_sampling(*flags)
        with started(*RECORD[:3], *flags, "--call-graph", "dwarf", "cat", **pipes) as recorder:
            feed(recorder, "begun")
            feed(program, "during")
            finish(recorder)
    samples = [each for each in samples_of("perf.data") if each.pid == program.pid]
    assert sum(each.symbols.count("descend") == DEPTH for each in samples) >= count
    assert all("_start" in each.symbols for each in samples)
    dump = perfsym("report", "-D", "-i", "perf.data").stdout
    sizes = re.findall(rf"SAMPLE\(.*?\): {program.pid}/(?s:.*?)ustack: size (\d+)", dump)
    assert set(sizes) == {"0"}


@pytest.mark.parametrize("place", ["deleted", "container"])
def test_a_program_that_is_gone_before_its_turn_is_unwound(deep, place):
    shutil.copy(deep, "mine")
    Path("elsewhere").mkdir()
    start = f"./mine {DEPTH} {COUNT} lines; rm mine"
    if place == "container":
        if run(need("unshare"), "-m", "true", status=None).returncode:
            pytest.skip("may not make a mount namespace")
        inside = f"mount -t tmpfs none elsewhere; mv mine elsewhere; cd elsewhere; {start}"
        start = f"unshare -m sh -c '{inside}'"
    command = "-m", "128M", "sh", "-c", f"head -n 1; {start}; echo gone"
    with started(*RECORD, "dwarf", *command, stdin=subprocess.PIPE) as recorder:
        feed(recorder, "begun")
        with stopped_helper(recorder.pid):
            feed(recorder, "has-run")
            wait_until(lambda: b"has-run" in Path("perf.data").read_bytes())
            recorder.stdin.close()
            assert recorder.stdout.readline() == "gone\n"
        assert recorder.wait(PATIENCE) == 0
    perfsym("buildid-cache", "-a", deep)
    assert_converted("perf.data")


def test_a_program_that_was_gone_at_first_is_unwound_when_it_runs_again(deep):
    once = f"cp {deep} mine; head -n 1 | ./mine {DEPTH} {COUNT} lines; rm mine; echo gone"
    again = f"head -n 1; cp {deep} mine; ./mine {DEPTH} {COUNT} lines"
    command = "-m", "128M", "sh", "-c", f"head -n 1; {once}; {again}"
    with started(*RECORD, "dwarf", *command, stdin=subprocess.PIPE) as recorder:
        feed(recorder, "begun")
        recorder.send_signal(signal.SIGSTOP)
        os.waitpid(recorder.pid, os.WUNTRACED)
        feed(recorder, "missed")
        assert recorder.stdout.readline() == "gone\n"
        recorder.send_signal(signal.SIGCONT)
        wait_until(lambda: raw_stacks("perf.data", status=None) >= COUNT)
        for name in "going-on", "found":
            feed(recorder, name)
        finish(recorder)
    assert whole_stacks("perf.data") == 2 * COUNT
    assert raw_stacks("perf.data") < 2 * COUNT


def test_draining_never_waits_and_nothing_is_lost(deep):
    depth, burst, bursts = 60, 250, 12  # 180 MB, which is more than may wait
    cpu = min(os.sched_getaffinity(0))  # so that the name comes after the samples
    command = "taskset", "-c", cpu, deep, depth, burst, "lines"
    with started(*RECORD, "dwarf", *command, stdin=subprocess.PIPE) as recorder:
        wait_until(lambda: rounds_of("perf.data"))  # the first, which precedes the command
        for _ in range(2):  # so that rounds have ended
            before = rounds_of("perf.data")
            feed(recorder, "begun")
            wait_until(lambda before=before: rounds_of("perf.data") > before)
        with stopped_helper(recorder.pid), open("perf.data", "rb") as written:
            seen = bytearray()
            for number in range(bursts):
                name = f"burst-{number}."
                feed(recorder, name)
                wait_until(lambda name=name: seen.extend(written.read()) or name.encode() in seen)
        errors = finish(recorder)
    chain = ["touch", *["descend"] * depth, "main"]
    assert whole_stacks("perf.data", chain) == (2 + bursts) * burst
    assert 0 < raw_stacks("perf.data") < bursts * burst / 2
    assert "could not be unwound in time" in errors and "lost" not in errors
    assert_rounds_keep_their_promise("perf.data")

    perfsym("inject", "--convert-callchain", "-i", "perf.data", "-o", "small.data")
    assert_converted("small.data", (2 + bursts) * burst, chain=chain)
    assert_rounds_keep_their_promise("small.data")


def test_a_stack_that_a_missing_debug_file_would_unwind_stays_raw():
    program = build(Path.cwd() / "deep", *ONLY_DEBUG_FRAME)
    run(need("objcopy"), "--only-keep-debug", program, "away")
    run("objcopy", "--strip-debug", program)
    errors = run(*RECORD, "dwarf", program, DEPTH, COUNT).stderr
    assert "unwind data is missing" in errors
    assert whole_stacks("perf.data") == 0
    perfsym("inject", "--convert-callchain", "-i", "perf.data", "-o", "still.data")
    assert raw_stacks("still.data") >= COUNT

    os.rename("away", "deep.debug")
    assert whole_stacks("perf.data") == whole_stacks("still.data") == COUNT
    perfsym("inject", "--convert-callchain", "-i", "still.data", "-o", "small.data")
    assert_converted("small.data")


def test_a_stack_in_a_pe_file_has_nothing_to_wait_for():
    library, stack_pointer, instruction_pointer = Path.cwd() / "Lib.dll", 7, 8
    recording = Recording()
    recording.mmap(1, 0x10000, 0x1000, str(library))
    registers = {stack_pointer: 0x7000_0000, instruction_pointer: 0x10000}
    recording.sample(0x10000, chain=[], regs=registers, stack=bytes(64))
    recording.write(Path("perf.data"))
    perfsym("inject", "--convert-callchain", "-i", "perf.data", "-o", "missing.data")
    assert copied_sizes("missing.data") == [64]
    library.write_bytes(b"MZ" + bytes(100))
    perfsym("inject", "--convert-callchain", "-i", "perf.data", "-o", "small.data")
    assert copied_sizes("small.data") == [0]


def test_programs_that_overwrite_each_other_keep_their_own_stacks(deep):
    builds = deep, build(Path.cwd() / "other", "-O0"), build(Path.cwd() / "third", "-O1", "-no-pie")
    script = "for build; do cp $build same; ./same $DEPTH $COUNT lines <line; sleep 0.03; done"
    Path("line").write_text("line\n")
    run(*RECORD, "dwarf", "-m", "256M", "sh", "-c", script, "sh", *builds, *builds,
        env={"DEPTH": DEPTH, "COUNT": COUNT})  # fmt: skip
    for each in builds:
        perfsym("buildid-cache", "-a", each)
    touching = [each.symbols for each in samples_of("perf.data") if each.symbols[:1] == ["touch"]]
    assert all(symbols[: len(CHAIN)] == CHAIN for symbols in touching)


def test_a_program_that_shrinks_does_not_end_the_recording(deep):
    """It has ended by then, but its last samples are still to be unwound."""
    shutil.copy(deep, "mine")
    script = f"./mine {DEPTH} {COUNT} lines; : >mine; echo gone"
    with started(*RECORD, "dwarf", "sh", "-c", script, stdin=subprocess.PIPE) as recorder:
        feed(recorder, "first")
        wait_until(lambda: whole_stacks("perf.data", status=None) == COUNT)
        with stopped_helper(recorder.pid):
            feed(recorder, "second")
            recorder.stdin.close()
            assert recorder.stdout.readline() == "gone\n"
        assert recorder.wait(PATIENCE) == 0
    perfsym("buildid-cache", "-a", deep)
    assert whole_stacks("perf.data") == 2 * COUNT


def test_a_program_that_is_overwritten_under_another_name_spoils_no_stack():
    """A container's file too has another name once the container has gone."""
    program = build(Path.cwd() / "deep", "-no-pie")
    shutil.copy(program, "mine")
    script = f"./mine {DEPTH} {COUNT} lines; mv mine away; : >away; cp deep mine; "
    script += f"./mine {DEPTH} {COUNT} all"
    command = "-m", "128M", "sh", "-c", script
    with started(*RECORD, "dwarf", *command, stdin=subprocess.PIPE) as recorder:
        feed(recorder, "first")
        wait_until(lambda: whole_stacks("perf.data", status=None) == COUNT)
        finish(recorder)
    ends = [each.symbols[-1] for each in samples_of("perf.data") if "in_handler" in each.symbols]
    assert ends.count("_start") >= COUNT


def test_a_file_that_shrinks_unnoticed_does_not_end_the_recording():
    """The debug file has left its path, so only reading it shows that it is empty."""
    program = build(Path.cwd() / "deep", "-no-pie", *ONLY_DEBUG_FRAME)
    run(need("objcopy"), "--only-keep-debug", program, "deep.debug")
    run("objcopy", "--strip-debug", program)
    script = f"./deep {DEPTH} {COUNT} lines; mv deep.debug away; : >away; ./deep 1 1 all"
    with started(*RECORD, "dwarf", "sh", "-c", script, stdin=subprocess.PIPE) as recorder:
        feed(recorder, "first")
        wait_until(lambda: whole_stacks("perf.data", status=None) == COUNT)
        finish(recorder)


def test_processes_are_remembered_while_thousands_come_and_go(deep):
    """One is sampled before and after them, and the other only after."""
    event = "-e", "syscalls:sys_enter_madvise", "--all-user"
    need_sampling(*event)
    build(Path.cwd() / "late", "-O1")
    others = f"for i in $(seq 2500); do (:); done; seq 2500 | {deep} 1 0 lines >/dev/null"
    script = f"""{{ echo a; {others}; sleep 0.2; echo b; }} | {deep} {DEPTH} {COUNT} lines |
        {{ read -r _; exec ./late {DEPTH} {COUNT} lines; }}; rm late"""
    perfsym("record", *event, "--call-graph", "dwarf", "sh", "-c", script)
    depths = [each.symbols.count("descend") for each in samples_of("perf.data")]
    assert depths.count(DEPTH) == 3 * COUNT
    assert raw_stacks("perf.data") == 0


SHORT_LIVED_RUNTIMES = """
import mmap, os, sys, time
for line in sys.stdin:
    if not os.fork():
        size, path = os.path.getsize("perf.data"), f"/tmp/perf-{os.getpid()}.map"
        code = mmap.mmap(-1, 4096, mmap.MAP_PRIVATE, mmap.PROT_READ | mmap.PROT_EXEC)
        with open(path, "w") as log:
            size += log.write("".join(f"{i + 1:x} 1 {i:01000}\\n" for i in range(4000)))
        while os.path.getsize("perf.data") < size:
            time.sleep(0.01)
        os.remove(path)
        os._exit(0)
    os.wait()
    print(line, end="", flush=True)
"""


def test_the_logs_of_runtimes_that_have_ended_are_forgotten():
    if sanitizers():
        pytest.skip("a sanitizer keeps freed memory")
    flags = "-N", "-e", "cpu-clock:u", "-F", 10, "--call-graph", "dwarf", "-m", "1M"
    command = sys.executable, "-c", SHORT_LIVED_RUNTIMES
    with started(PERFSYM, "record", *flags, *command, stdin=subprocess.PIPE) as recorder:
        for _ in range(50):  # 200 MB of logs
            feed(recorder, "once more")
            idle_helper(recorder.pid)
        status = Path(f"/proc/{recorder.pid}/status").read_text()
        finish(recorder)
    os.remove("perf.data")
    assert int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) < 150 * 1024


def test_a_time_namespace_does_not_shift_the_recorders_clock(deep):
    """The kernel stamps records without the namespace's offset."""
    shifted = need("unshare"), "--time", "--fork", "--monotonic", 1000
    if run(*shifted, "true", status=None).returncode:
        pytest.skip("may not make a time namespace")
    command = deep, DEPTH, COUNT, "lines"
    with started(*shifted, *RECORD, "dwarf", *command, stdin=subprocess.PIPE) as recorder:
        feed(recorder, "begun")
        wait_until(lambda: whole_stacks("perf.data", status=None) == COUNT)
        finish(recorder)
    assert_converted("perf.data")
    header = run(need("perf"), "report", "--header-only").stdout
    reference = re.search(r"reference time: .* = ([\d.]+) \(monotonic\)", header)[1]
    first_sample = re.search(r"time of first sample : ([\d.]+)", header)[1]
    assert 0 <= float(first_sample) - float(reference) < PATIENCE


def test_a_user_with_little_locked_memory_gets_whole_stacks(deep):
    if os.getuid():
        pytest.skip("needs root")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        for program in PERFSYM, deep:
            shutil.copy(program, folder)
        script = "ulimit -l 64; exec ./perfsym record -N -e cpu-clock:u -F 200 --call-graph dwarf "
        script += f"./deep {DEPTH} 200000"
        result = run("sh", "-c", script, cwd=folder, user=54321, status=None)
        if "cannot sample" in result.stderr:
            pytest.skip("users may not sample")
        assert result.returncode == 0, result.stderr
        shutil.copy(f"{folder}/perf.data", ".")
        assert whole_stacks("perf.data") > 0
    assert raw_stacks("perf.data") == 0


def test_a_small_ring_gets_shorter_copies(deep):
    errors = run(*RECORD, "dwarf", "-m", "64K", deep, 2, 2).stderr
    assert "copying only 8192 bytes of each stack" in errors
    assert "sample_stack_user: 8192" in run(need("perf"), "evlist", "-v").stdout


def test_top_drains_the_rings_while_it_cannot_print(deep):
    burst, bursts = 40, 8  # a ring holds 128 samples
    ours, theirs = os.pipe()
    os.write(theirs, b"\n" * fcntl.fcntl(theirs, fcntl.F_SETPIPE_SZ, 4096))
    flags = "--call-graph", "dwarf", "-m", "8M", "-d", 0.1, "-z", "-n", "--no-inline"

    def naps(pid):
        """How often the threads of a process have gone to sleep."""
        texts = (each.read_text() for each in Path(f"/proc/{pid}/task").glob("*/status"))
        return sum(int(re.search(r"\nvoluntary_ctxt_switches:\s*(\d+)", each)[1]) for each in texts)

    with started(deep, DEPTH, burst, "lines", stdin=subprocess.PIPE) as program:
        feed(program, "before")
        with started(PERFSYM, "top", *FAULTS, *flags, "-p", program.pid, stdout=theirs) as top:
            os.close(theirs)
            wait_until(lambda: "pipe_w" in Path(f"/proc/{top.pid}/wchan").read_text())
            for _ in range(bursts):
                feed(program, "again")
                wait_until(lambda before=naps(top.pid): naps(top.pid) >= before + 2)  # noqa: B008
            finish(program)
            with open(ours) as output:
                tables = output.read()
    assert sum(map(int, re.findall(r"% +(\d+) +deep +\[.\] touch", tables))) == burst * bursts
    assert "lost" not in tables and "[.] main" in tables


@pytest.mark.parametrize("way", ["file", "-z", "--threads", "pipe", "archive"])
def test_inject_shrinks_perfs_recordings_and_changes_no_output(deep, way):
    flags = [way] if way.startswith("-") else []
    raw = perf_record("raw.data", "-N", "--no-bpf-event", *FAULTS, "--call-graph", RAW, "-m", "32M",
                      *flags, deep, DEPTH, COUNT)  # fmt: skip
    convert = "inject", "-b", "--convert-callchain"
    if way == "archive":
        perfsym("archive", "-i", raw, "-o", raw := "raw.psym")
    if way == "pipe":
        piped = perfsym("inject", "-i", raw, input=b"").stdout
        Path("perf.data").write_bytes(perfsym(*convert, "-i", "-", input=piped).stdout)
    else:
        perfsym(*convert, "-i", raw, "-o", "perf.data")
    assert_converted("perf.data")
    shown = "script", "--show-mmap-events", "--show-task-events", "-i"
    assert perfsym(*shown, "perf.data").stdout == perfsym(*shown, raw).stdout
    assert whole_stacks("perf.data", tool=need("perf")) == COUNT


def test_inject_keeps_the_stacks_of_a_program_that_is_missing(deep):
    shutil.copy(deep, "mine")
    run(*RECORD, RAW, "-o", "raw.data", "./mine", DEPTH, COUNT)
    os.rename("mine", "away")
    perfsym("inject", "--convert-callchain", "-i", "raw.data", "-o", "perf.data")
    os.rename("away", "mine")
    assert whole_stacks("perf.data") == COUNT
    assert perfsym("script").stdout == perfsym("script", "-i", "raw.data").stdout
    assert os.path.getsize("perf.data") < os.path.getsize("raw.data")


def test_inject_keeps_the_stacks_that_an_unverified_file_cuts_short(deep):
    shutil.copy(deep, "mine")
    run(*RECORD, RAW, "-o", "raw.data", "./mine", DEPTH, COUNT)
    os.rename("mine", "away")
    build(Path.cwd() / "mine", "-O0")
    perfsym("inject", "--convert-callchain", "--trust-symbols", "-i", "raw.data", "-o", "perf.data")
    os.rename("away", "mine")
    assert whole_stacks("perf.data") == COUNT


def test_inject_refuses_a_recording_without_stack_copies(deep):
    run(*RECORD, "fp", deep, 1, 1)
    errors = perfsym("inject", "--convert-callchain", "-o", "out.data", status=1).stderr
    assert "perf.data: has no stacks to unwind" in errors
    assert not os.path.exists("out.data")
