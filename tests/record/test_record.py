"""`perfsym record` on this machine, with perf and samply as independent readers."""

import fcntl
import gzip
import json
import os
import pty
import re
import resource
import select
import shutil
import signal
import socket
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from support.binaries import build_id_of
from support.recording import build_burn, need_sampling, samples_of
from support.tools import (
    PATIENCE,
    PERFSYM,
    compile_program,
    need,
    perfsym,
    run,
    started,
    wait_until,
)

STACK = ["burn_leaf", "burn_middle", "burn_outer", "main"]
RECORD = PERFSYM, "record", "-N", "-e", "cpu-clock"
FOREVER = 100_000


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    need_sampling()
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def burn(tmp_path_factory):
    return build_burn(tmp_path_factory.mktemp("recorded") / "burn")


def record(*arguments, **options):
    return run(*RECORD, *arguments, **options)


def written(stderr):
    return int(re.search(r"wrote (\d+) sample", stderr)[1])


def in_leaf(samples, leaf="burn_leaf"):
    return [sample for sample in samples if sample.symbols[:1] == [leaf]]


def attributes(*arguments):
    """What perf says that the first event was opened with."""
    perfsym("record", "-N", *arguments, "true")
    return run(need("perf"), "evlist", "-v", "-i", "perf.data").stdout.splitlines()[0]


def assert_perf_agrees():
    """On every sample, and on the names of burn's: whatever else runs on the machine may be known
    to neither, and perf's unwinder can get stuck outside the leaf. Returns the samples."""

    def essentials(sample):
        names = [sample.comm, *(symbol for symbol in sample.symbols if symbol in STACK)]
        is_burn = in_leaf([sample]) and "/recorded" in sample.frames[0][1]
        return sample.time, sample.pid, sample.tid, sample.event, names if is_burn else []

    ours, theirs = samples_of("perf.data"), samples_of("perf.data", tool=need("perf"))
    assert sorted(map(essentials, ours)) == sorted(map(essentials, theirs))
    return ours


def flushed():
    """The samples that a running recorder has written so far."""
    return samples_of("perf.data", status=None)


def wait_for_samples(count):
    wait_until(
        lambda: perfsym("script", "-i", "perf.data", status=None).stdout.count("\n") >= count
    )


def record_until(is_enough, *arguments):
    """The command, which ends the recording, runs until the samples satisfy is_enough()."""
    Path("perf.data").unlink(missing_ok=True)
    with started(*arguments, "cat", stdin=subprocess.PIPE) as recorder:
        wait_until(lambda: is_enough(flushed()))
        _, errors = recorder.communicate(timeout=PATIENCE)
    assert recorder.returncode == 0, errors


@pytest.mark.parametrize(
    "options", ["", "-g", "-g -z", "--call-graph dwarf", "--call-graph dwarf,1024 -z", "-a -g"]
)
def test_perf_reads_the_same_samples_and_names(burn, options):
    need_sampling(*options.split())
    result = record("-F", 1000, *options.split(), burn, 100)
    samples = assert_perf_agrees()
    assert len(samples) == written(result.stderr)
    stacks = [sample.symbols[:4] for sample in in_leaf(samples)]
    assert stacks.count(STACK if options else STACK[:1]) > 30


@pytest.mark.parametrize("options", ["-g", "--call-graph dwarf", "-g -a"])
def test_samply_reads_it(burn, options):
    samply = need("samply")
    need_sampling(*options.split())
    record("-F", 1000, *options.split(), burn, 100)
    run(samply, "import", "--save-only", "perf.data")
    profile = json.loads(gzip.decompress(Path("profile.json.gz").read_bytes()))
    samples = samples_of("perf.data")
    (tid,) = {sample.tid for sample in samples if ("burn_leaf", str(burn)) in sample.frames}
    (thread,) = [
        each
        for each in profile["threads"]
        if (each["name"], each["tid"].partition(".")[0]) == ("burn", str(tid))
    ]

    # It leaves names to its viewer, and gives addresses within each object.
    listing = re.findall(r"(\w+) (\w+) [tT] (\w+)", run(need("nm"), "-S", burn).stdout)
    extents = [(int(start, 16), int(size, 16), name) for start, size, name in listing]

    def names(stack):
        while stack is not None:
            address = thread["frameTable"]["address"][thread["stackTable"]["frame"][stack]]
            yield next((name for start, size, name in extents if 0 <= address - start < size), None)
            stack = thread["stackTable"]["prefix"][stack]

    theirs = [list(names(stack))[:4] for stack in thread["samples"]["stack"]]
    ours = [sample.symbols[:4] for sample in samples if sample.tid == tid]
    assert theirs.count(STACK) == ours.count(STACK) > 30


@pytest.mark.parametrize("options", [[], ["-z"]])
def test_a_pipe_gets_records_and_not_the_commands_output(burn, options):
    result = record("-o", "-", *options, burn, 50, input=b"")
    assert b"begun" in result.stderr
    for tool in (PERFSYM, need("perf")):
        text = run(tool, "script", "-i", "-", input=result.stdout).stdout
        assert text.count(b"\n") == written(result.stderr.decode())
        assert text.count(b" burn_leaf+") > 30


def test_tracepoints_with_globs():
    need_sampling("-e", "sched:sched_process_exec")
    perfsym(
        "record", "-N", "-e", "sched:sched_process_[ef]*", "sh", "-c", "/bin/true; /bin/true; :"
    )
    ours, theirs = (
        run(tool, "script", "-i", "perf.data").stdout for tool in (PERFSYM, need("perf"))
    )
    assert ours.split() == theirs.split()
    assert ours.count("filename=/bin/true") == 2
    assert ours.count("sched:sched_process_fork") == 2


def test_several_events_and_a_group(burn):
    events = "{cpu-clock,task-clock/name=second/}:u,page-faults/period=1/u"
    perfsym("record", "-N", "-e", events, burn, 50)
    samples = assert_perf_agrees()
    assert {sample.event for sample in samples} == {"cpu-clock", "second", "page-faults/period=1/u"}
    listing = run(need("perf"), "evlist", "-g", "-i", "perf.data").stdout
    assert listing.startswith("{cpu-clock,second}")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("-e cpu-clock -F 123", "sample_freq }: 123,"),
        ("-e faults -c 77", "sample_freq }: 77,"),
        ("-e cpu-clock --all-user", "exclude_kernel: 1"),
        ("-e cpu-clock --all-kernel", "exclude_user: 1"),
        ("-e cpu-clock:G", "exclude_host: 1"),
        ("-e cpu-clock -k mono", "clockid: 1"),
        ("-e cpu-clock -k raw", "clockid: 4"),
        ("-e cpu-clock --sample-cpu", "|CPU"),
        ("-e cpu-clock --switch-events", "context_switch: 1"),
        ("-e cpu-clock --call-graph dwarf,4001", "sample_stack_user: 4008"),
        ("-e cpu-clock --call-graph fp,9", "sample_max_stack: 9"),
        ("-e software/config=2,period=5/", "config: 0x2"),
    ],
)
def test_flags_reach_the_kernel(options, expected):
    need_sampling(*options.split())
    assert expected in attributes(*options.split())


def test_guests_are_sampled_only_when_asked_for():
    assert "exclude_guest" in attributes("-e", "cpu-clock")
    assert "exclude_guest" not in attributes("-e", "cpu-clock", "--guest")


def test_guestmount_gives_each_guest_its_maps():
    proc = Path("guests/77/proc")
    proc.mkdir(parents=True)
    (proc / "kallsyms").write_text("ffffffff91000000 T _text\nffffffff91200000 T _etext\n")
    (proc / "modules").write_text("demo 8192 0 - Live 0xffffffffc1230000\n")
    record("--guestmount", "guests", "true")
    dump = run(need("perf"), "script", "-D", "-i", "perf.data").stdout
    assert re.search(r"77/0: \[0xffffffff91000000\(0x200000\).*kallsyms\.77\]_text", dump)
    assert re.search(r"77/0: \[0xffffffffc1230000\(0x2000\).*\[demo\]", dump)


def test_a_fixed_period_and_data_addresses(burn):
    result = perfsym("record", "-N", "-e", "page-faults", "-c", 10, "-d", burn, 0, "faults")
    start = int(result.stdout.split()[1], 16)
    listed = run(need("perf"), "script", "-F", "addr", "-i", "perf.data").stdout.split()
    assert 90 <= sum(start <= int(address, 16) < start + 1000 * 4096 for address in listed) <= 110


def test_the_default_event_and_a_lowered_frequency_are_noted():
    result = perfsym("record", "-N", "-F", 10**9, "true")
    event = re.search(r"sampling ((cycles|cpu-clock|cpu_core/cycles/):?u?)", result.stderr)[1]
    assert perfsym("evlist", "-i", "perf.data").stdout.split()[0] == event
    assert re.search(r"lowering the frequency to \d+ Hz.*perf_event_max_sample_rate", result.stderr)


def test_running_processes_and_threads(burn):
    with started(burn, FOREVER, "threads") as target:
        target.stdout.readline()
        (second,) = {int(tid) for tid in os.listdir(f"/proc/{target.pid}/task")} - {target.pid}
        wait_until(lambda: Path(f"/proc/{second}/comm").read_text() == "second\n")

        def threads_sampled(count, *options):
            def is_enough(samples):
                tids = Counter(sample.tid for sample in in_leaf(samples))
                return sum(taken > 100 for taken in tids.values()) >= count

            record_until(is_enough, *RECORD, *options)
            return {(sample.tid, sample.comm) for sample in in_leaf(assert_perf_agrees())}

        assert threads_sampled(2, "-p", target.pid) == {(target.pid, "burn"), (second, "second")}
        assert threads_sampled(1, "-t", second) == {(second, "second")}


def test_it_ends_with_the_last_thread_of_its_target(burn):
    with (
        started(burn, FOREVER, "threads") as target,
        started(*RECORD, "-p", target.pid) as recorder,
    ):
        wait_until(lambda: in_leaf(flushed()))
        target.kill()
        assert recorder.wait(PATIENCE) == 0
    assert in_leaf(samples_of("perf.data"))


def test_one_cpu(burn):
    cpu = max(os.sched_getaffinity(0))
    need_sampling("-C", str(cpu))
    record("-C", cpu, need("taskset"), "-c", cpu, burn, 50)
    assert in_leaf(samples_of("perf.data"))
    assert set(perfsym("script", "-F", "cpu", "-i", "perf.data").stdout.split()) == {f"[{cpu:03}]"}


def test_whole_cpus_from_inside_a_pid_namespace():
    need_sampling("-a")
    inside = need("unshare"), "--pid", "--fork", "--mount-proc"
    if run(*inside, "true", status=None).returncode:
        pytest.skip("may not make a pid namespace")
    with started("sh", "-c", "while :; do :; done"):
        result = run(*inside, PERFSYM, "record", "-N", "-a", "-e", "cpu-clock", "sleep", 0.3)
    assert "outside this pid namespace" in result.stderr
    assert set(perfsym("script", "-F", "comm", "--pid", 0).stdout.split()) == {":0"}


def test_children_are_sampled_unless_told_otherwise(burn):
    record(burn, 50, "fork")
    assert in_leaf(samples_of("perf.data"))
    record("--no-inherit", burn, 50, "fork")
    assert not in_leaf(samples_of("perf.data"))


@pytest.mark.parametrize("target", [[], ["-a"]])
def test_every_object_has_its_build_id(burn, target):
    need_sampling(*target)
    record(*target, burn, 20)
    listing = run(need("perf"), "buildid-list", "-i", "perf.data").stdout
    assert f"{build_id_of(burn)} {burn}" in listing
    # The list leaves out a name that two objects share, as with any 32-bit process about.
    assert target or "[vdso]" in listing
    maps = run(need("perf"), "script", "--show-mmap-events", "-i", "perf.data").stdout
    assert re.search(f"<{build_id_of(burn)}>.* {burn}", maps)
    assert re.search(r"burn .*<\w{40}>.* \[vdso\]", maps)


@pytest.mark.parametrize("target", [[], ["-a"]])
def test_programs_that_were_rebuilt_or_deleted_keep_their_names(target, tmp_path):
    need_sampling(*target)
    # Names of its own, since a twin in another run of the tests would lend its file.
    leaves = {name: f"{name}_{os.getpid()}" for name in ("first", "second")}
    for name, leaf in leaves.items():
        build_burn(tmp_path / name, f"-DLEAF={leaf}")
    script = """
        seen() { until find -L /proc/$PPID/fd -maxdepth 1 -samefile job | grep -q .; do :; done; }
        mv first job; ./job 50; seen; mv second job; ./job 50 fork; seen; rm job
    """
    perfsym("record", "--buildid-dir", "cache", *target, "sh", "-c", script)

    samples = samples_of("perf.data", "--buildid-dir", "cache")
    first, second = (in_leaf(samples, leaf) for leaf in leaves.values())
    assert first and second and float(first[-1].time) < float(second[0].time)
    assert not in_leaf(samples_of("perf.data"), leaves["first"])

    listing = perfsym("buildid-cache", "--buildid-dir", "cache", "-l").stdout
    assert listing.count(f" {tmp_path}/job\n") == 2
    assert "[vdso]" in listing


def test_a_program_that_was_overwritten_unseen_lends_no_names(tmp_path):
    need_sampling("-a")
    for leaf in ("older", "newer"):
        build_burn(tmp_path / leaf, f"-DLEAF={leaf}")
    # The recorder is held up, so that it sees the map only when the file has changed.
    script = "kill -STOP $PPID; cp older once; ./once 50; cp newer once; kill -CONT $PPID"
    record("-a", "-F", 500, "-m", "8M", "sh", "-c", script)
    ran = [sample for sample in samples_of("perf.data") if sample.comm == "once"]
    assert ran and not in_leaf(ran, "newer")


def test_perf_finds_a_program_that_was_deleted_before_the_recording(burn):
    shutil.copy(burn, "gone")
    with started("./gone", FOREVER) as target:
        target.stdout.readline()
        os.unlink("gone")
        record_until(in_leaf, PERFSYM, "record", "-p", target.pid)
    for tool in (PERFSYM, need("perf")):
        assert in_leaf(samples_of("perf.data", tool=tool))


def test_the_cache_may_be_named_before_the_verb(burn):
    perfsym("--buildid-dir", "named", "record", "-e", "cpu-clock", burn, 20)
    assert str(burn) in perfsym("--buildid-dir", "named", "buildid-cache", "-l").stdout


@pytest.mark.parametrize(("flags", "level"), [("-z", 1), ("-z3", 3), ("--compression-level 5", 5)])
def test_compression_levels(flags, level):
    record(*flags.split(), "true")
    assert f"level = {level}," in perfsym("report", "--header-only").stdout


def test_a_recording_of_several_files_becomes_old():
    Path("perf.data").mkdir()
    for name in ("data", "data.0"):
        Path("perf.data", name).write_text("earlier")
    record("true")
    assert sorted(os.listdir("perf.data.old")) == ["data", "data.0"]


def test_the_cache_is_optional(burn, tmp_path):
    record(burn, 20, env={"HOME": tmp_path})
    assert not Path(".debug").exists()
    Path(".debug").write_text("in the way")
    assert "is not kept" in perfsym("record", burn, 20, env={"HOME": tmp_path}).stderr


@pytest.mark.parametrize(("script", "status"), [(":", 0), ("exit 42", 42), ("kill -USR1 $$", 138)])
def test_the_exit_status_is_the_commands(script, status):
    record("sh", "-c", script, status=status)


def test_the_command_inherits_nothing_of_ours():
    script = "ls /proc/$$/fd; grep '^Sig[BI]' /proc/self/status; ulimit -n; cat"
    alone = run("sh", "-c", script, input="typed").stdout
    assert record("sh", "-c", script, input="typed").stdout == alone


def test_an_earlier_recording_becomes_old_and_files_are_private():
    Path("perf.data").write_text("earlier")
    Path("perf.data.old").write_text("earliest")
    record("true", umask=0)
    assert Path("perf.data.old").read_text() == "earlier"
    assert Path("perf.data").stat().st_mode & 0o777 == 0o600
    assert sorted(os.listdir()) == ["perf.data", "perf.data.old"]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("./absent", 1, "cannot run ./absent: No such file"),
        ("-e nonsense touch ran", 2, "event 'nonsense': no such event"),
        ("-e cycles:z touch ran", 2, "'z' is not one of the modifiers"),
        ("-F 10 -c 10 touch ran", 2, "-F cannot go with -c"),
        ("-F fast touch ran", 2, "-F takes"),
        ("-c 0 touch ran", 2, "-c takes"),
        ("-m 3X touch ran", 2, "-m takes"),
        ("-k sundial touch ran", 2, "-k takes"),
        ("-C 60000 touch ran", 2, "CPU 60000 is not online"),
        ("-p 1x touch ran", 2, "not a list of processes"),
        ("-p 2000000000 touch ran", 1, "there is no process 2000000000"),
        ("-a -p 1 touch ran", 2, "-a cannot go with -p"),
        ("--all-user --all-kernel touch ran", 2, "cannot go with"),
        ("--call-graph lbr touch ran", 1, "cannot sample cpu-clock"),
        ("--call-graph dwarf,70000 touch ran", 2, "from 1 to 65528"),
        ("--compression-level 23 touch ran", 2, "highest compression level"),
        ("--kcore -o - touch ran", 2, "cannot go into a pipe"),
        ("-o absent/perf.data touch ran", 1, "cannot write absent/perf.data"),
        ("-o . touch ran", 1, "is no recording"),
        ("--guestmount absent touch ran", 1, "absent: No such file"),
    ],
)
def test_a_failed_start_changes_nothing(arguments, status, message):
    Path("perf.data").write_text("earlier")
    assert message in record(*arguments.split(), status=status).stderr
    assert os.listdir() == ["perf.data"]
    assert Path("perf.data").read_text() == "earlier"


@pytest.mark.parametrize("name", ["perf.data", "perf.data.old"])
@pytest.mark.parametrize("kind", ["read-only", "an ELF file"])
def test_a_dear_file_is_not_replaced(burn, name, kind):
    Path("perf.data").write_text("earlier")
    dear = burn.read_bytes() if kind == "an ELF file" else b"dear"
    Path(name).write_bytes(dear)
    Path(name).chmod(0o444 if kind == "read-only" else 0o755)
    assert f"{name} is {kind}" in record("touch", "ran", status=2).stderr
    assert Path(name).read_bytes() == dear
    assert {*os.listdir()} == {"perf.data", name}


@pytest.mark.parametrize("second", ["perf.data", "link", "earlier"])
def test_a_recording_in_progress_is_not_replaced(burn, second):
    """Not by its name, through a link, or as the .old of another."""
    name = "earlier.old" if second == "earlier" else "perf.data"
    Path("earlier").write_text("earlier")
    Path("link").symlink_to("perf.data")
    with started(*RECORD, "-o", name, "cat", stdin=subprocess.PIPE) as first:
        wait_until(Path(name).exists)
        assert "another recorder" in record("-o", second, "touch", "ran", status=1).stderr
        copy = "inject", "-i", name, "-o", second
        assert "another recorder" in perfsym(*copy, status=1).stderr
        first.communicate(timeout=PATIENCE)
    assert first.returncode == 0
    assert {*os.listdir()} == {name, "earlier", "link"}
    record("-o", second, "true")


def test_a_file_system_without_unnamed_files(tmp_path_factory):
    no_tmpfile = compile_program(tmp_path_factory.mktemp("filter") / "filter", "no_tmpfile.c")
    for _ in range(2):
        run(no_tmpfile, *RECORD, "true")
    assert {*os.listdir()} == {"perf.data", "perf.data.old"}
    perfsym("script")


def test_a_directory_in_progress_is_not_replaced():
    Path("perf.data").mkdir()
    with open("perf.data/data", "w") as data:
        fcntl.flock(data, fcntl.LOCK_EX)
        assert "another recorder" in record("true", status=1).stderr


@pytest.mark.parametrize(
    "name", ["INT", "TERM", "HUP", "QUIT", "USR1", "ALRM", "XCPU", "ABRT", "BUS", "RTMAX"]
)
def test_a_signal_leaves_a_valid_file_and_reaches_the_command(burn, name):
    sent = signal.Signals[f"SIG{name}"]

    def restore():
        signal.signal(sent, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    with started(*RECORD, burn, FOREVER, preexec_fn=restore) as recorder:
        wait_for_samples(100)
        recorder.send_signal(sent)
        _, stderr = recorder.communicate(timeout=PATIENCE)
    assert recorder.returncode == 128 + sent
    assert len(assert_perf_agrees()) == written(stderr)
    assert os.listdir() == ["perf.data"]


def test_a_sigbus_from_a_low_pid():
    """The sender's pid stands where a fault has its address, and here rounds down to null."""
    unshare = need("unshare"), "--pid", "--fork", "--mount-proc"
    if run(*unshare, "true", status=None).returncode:
        pytest.skip("needs a pid namespace")
    script = "kill -BUS $PPID; exec sleep 100000"
    run(*unshare, *RECORD, "sh", "-c", script, status=128 + signal.SIGBUS)


def test_a_second_signal_leaves_no_command_behind():
    script = "trap '' USR1; echo up; exec sleep 100000"
    with started(*RECORD, "sh", "-c", script) as recorder:
        assert recorder.stdout.readline() == "up\n"
        recorder.send_signal(signal.SIGUSR1)
        assert any("wrote" in line for line in recorder.stderr)
        recorder.terminate()
        recorder.communicate(timeout=PATIENCE)  # the command holds the pipes too


def blocks_signal(process, number):
    mask = re.search(r"SigBlk:\s*(\w+)", Path(f"/proc/{process.pid}/status").read_text())[1]
    return int(mask, 16) >> number - 1 & 1


@pytest.mark.parametrize("output", ["pipe", "socket", "both in a pipe", "fifo"])
def test_sigint_ends_it_when_nobody_reads(burn, output):
    os.mkfifo("fifo")
    ours, theirs = (
        [end.detach() for end in socket.socketpair()] if output == "socket" else os.pipe()
    )
    command = "--call-graph", "dwarf", "-o", "fifo" if output == "fifo" else "-", burn, FOREVER
    errors = theirs if output == "both in a pipe" else subprocess.PIPE
    with started(*RECORD, *command, stdout=theirs, stderr=errors) as recorder:
        wait_until(lambda: blocks_signal(recorder, signal.SIGINT))
        wait_until(lambda: output == "fifo" or not select.select([], [theirs], [], 0)[1])
        recorder.send_signal(signal.SIGINT)
        _, stderr = recorder.communicate(timeout=PATIENCE)
    os.close(ours)
    os.close(theirs)
    assert recorder.returncode == 1
    assert errors == theirs or "reader" in stderr


def test_a_pipe_that_is_read_after_sigint_is_complete(burn):
    ours, theirs = os.pipe()
    with started(*RECORD, "-g", "-o", "-", burn, FOREVER, stdout=theirs) as recorder:
        os.close(theirs)
        with open(ours, "rb") as pipe:
            start = pipe.read(20_000)
            recorder.send_signal(signal.SIGINT)
            Path("perf.data").write_bytes(start + pipe.read())
        _, stderr = recorder.communicate(timeout=PATIENCE)
    assert len(samples_of("perf.data")) == written(stderr)


def test_ctrl_c_on_a_terminal_reaches_the_command_once():
    script = (
        "trap 'echo once >>heard; sleep 0.2; exit 7' INT; touch up; while :; do sleep 0.01; done"
    )
    pid, terminal = pty.fork()
    if pid == 0:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.execv(PERFSYM, [*RECORD, "sh", "-c", script])
    wait_until(Path("up").exists)
    os.write(terminal, b"\3")
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 7
    os.close(terminal)
    assert Path("heard").read_text() == "once\n"
    assert "perf.data" not in perfsym("script", "-i", "perf.data", "-F", "time").stderr


@pytest.mark.parametrize("options", [[], ["-z"]])
def test_what_was_flushed_survives_sigkill(burn, options):
    with started(burn, FOREVER) as target, started(*RECORD, *options, "-p", target.pid) as recorder:
        wait_until(lambda: len(in_leaf(flushed())) > 50)
        recorder.kill()
    assert len(in_leaf(samples_of("perf.data"))) > 50


def test_tracepoint_samples_survive_sigkill():
    need_sampling("-e", "sched:sched_process_exec")
    command = "record", "-N", "-e", "sched:sched_process_exec", "sh", "-c", "/bin/true; exec cat"
    with started(PERFSYM, *command, stdin=subprocess.PIPE) as recorder:
        wait_for_samples(3)
        recorder.kill()
        assert recorder.wait(PATIENCE) == -signal.SIGKILL
    assert len(perfsym("script", "-i", "perf.data").stdout.splitlines()) == 3


def test_a_full_disk_leaves_a_valid_file(burn):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    result = record("-g", burn, FOREVER, status=1, preexec_fn=limit)
    assert "cannot write perf.data: File too large" in result.stderr
    assert len(assert_perf_agrees()) > 300


def test_a_closed_pipe_ends_the_recording(burn):
    with started(*RECORD, "-o", "-", burn, FOREVER, text=False) as recorder:
        assert recorder.stderr.readline() == b"begun\n"
        recorder.stdout.read(5000)
        recorder.stdout.close()
        assert recorder.wait(PATIENCE) == 0
        assert recorder.stderr.read() == b""  # and it ends, so the command has too


def test_lost_samples_are_counted(burn):
    script = f"kill -STOP $PPID; {burn} 100; kill -CONT $PPID"
    result = record("-m", 1, "sh", "-c", script)
    lost = int(re.search(r"lost (\d+) samples", result.stderr)[1])
    counts = run(need("perf"), "report", "--stats", "-i", "perf.data").stdout
    assert lost == int(re.findall(r"LOST_SAMPLES events: +(\d+)", counts)[-1]) > 100
    assert f"{lost} samples were lost" in perfsym("script", "-i", "perf.data").stderr


def test_seccomp_is_explained(tmp_path):
    confined = compile_program(tmp_path / "confined", "confined.c")
    result = run(confined, "seccomp", *RECORD, "true", status=1)
    assert "seccomp" in result.stderr
    assert "--cap-add PERFMON" in result.stderr


def test_a_terminal_gets_no_binary_data():
    ours, theirs = pty.openpty()
    result = subprocess.run([*RECORD, "-o", "-", "true"], stdout=theirs, stderr=subprocess.PIPE)
    os.close(ours)
    os.close(theirs)
    assert result.returncode == 2
    assert b"terminal" in result.stderr
