"""Recordings in pieces: pauses, rotation, size limits and the flight recorder."""

import contextlib
import os
import re
import resource
import shutil
import signal
import time
from pathlib import Path

import pytest
from support.puppet import (
    FAULTS,
    Puppet,
    build_puppet,
    faults,
    recording,
    running_puppet,
    stamped_files,
)
from support.recording import need_sampling, samples_of
from support.tools import PERFSYM, compile_program, need, perfsym, run, wait_until
from support.traced import table, times

KIB = 1024


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    need_sampling()
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return build_puppet(tmp_path_factory.mktemp("puppet"))


@pytest.fixture
def puppet(built):
    with running_puppet(built) as running:
        yield running


def sample_times(path):
    return sorted(float(sample.time) for sample in samples_of(path))


def moments(path, kind="", **options):
    """The times of the records that have one, in milliseconds."""
    dump = perfsym("report", "-D", "-i", path, **options).stdout
    found = re.findall(rf"(\d+) 0x\S+ \S+ PERF_RECORD_{kind}", dump)
    return sorted(int(moment) / 1e6 for moment in found if moment != "0")


def recorded_time(path):
    """The milliseconds after a file's history."""
    return pytest.approx(moments(path)[-1] - moments(path, "LOST_SAMPLES")[0], abs=0.1)


def count_of(kind, path):
    return perfsym("report", "-D", "-i", path).stdout.count(f"PERF_RECORD_{kind}")


def test_only_what_happens_while_enabled_is_recorded(built):
    with recording("-N", *FAULTS, "-D", -1, built) as recorder:
        puppet = Puppet(recorder.process)
        puppet.do("first 50")
        recorder.order("enable")
        puppet.do("second 7")
        recorder.order("disable")
        puppet.do("first 50", "fork", "rename")
        recorder.order("enable")
        puppet.do("first 3")
    assert (
        faults("perf.data") == faults("perf.data", tool=need("perf")) == {"second": 7, "first": 3}
    )
    assert {s.comm for s in samples_of("perf.data") if s.symbols == ["first"]} == {"renamed"}
    for tool in PERFSYM, need("perf"):
        assert "lost" not in run(tool, "report", "--stdio").stderr.lower()


def test_one_event_can_be_switched_and_a_bad_order_is_answered(puppet):
    events = "-e", "page-faults:u,minor-faults:u", "-c", 1
    with recording("-N", *events, "-p", puppet.pid) as recorder:
        recorder.order("disable minor-faults")
        puppet.do("first 5")
        for order in "enable nothing", "dance", "snapshot", " enable  minor-faults:u\r", "evlist":
            recorder.order(order)
        puppet.do("second 2")
    assert faults("perf.data", "--event", "minor-faults") == {"second": 2}
    assert faults("perf.data", "--event", "page-faults") == {"first": 5, "second": 2}
    for complaint in "no event is called 'nothing'", "'dance' is none of", "snapshot needs":
        assert complaint in recorder.said
    assert "perfsym: minor-faults:u\n" in recorder.said


def test_orders_come_through_fifos_that_writers_open_and_close(built):
    os.mkfifo("orders")
    os.mkfifo("answers")
    script = "echo first 9 | $0; echo enable >orders; head -c5 answers; echo second 4 | $0"
    flags = "-D", -1, "--control", "fifo:orders,answers"
    perfsym("record", "-N", *FAULTS, *flags, "sh", "-c", script, built)
    assert faults("perf.data") == {"second": 4}


def test_stop_is_answered_once_the_file_is_complete():
    os.mkfifo("orders")
    os.mkfifo("answers")
    # A FIFO forgets its answer if nobody has it open when the recorder ends.
    script = "trap '' TERM; exec <answers; echo stop >orders; head -c5; ls perf.data*"
    flags = "--timestamp-filename", "--control", "fifo:orders,answers"
    result = perfsym("record", *FAULTS, *flags, "sh", "-c", script)
    assert result.stdout.endswith(f"{stamped_files()[0]}\n")


def test_a_delay_leaves_the_start_out(built):
    """The puppet works until there are samples, however late the recorder is."""
    began = time.monotonic()
    with recording("-N", *FAULTS, "-D", 200, built) as recorder:
        puppet = Puppet(recorder.process)
        wait_until(lambda: puppet.do("first 1") and faults("perf.data", status=None))
    assert sample_times("perf.data")[0] >= began + 0.2


def test_ranges_turn_the_events_on_and_off(built):
    began = time.monotonic() * 1000
    with recording("-N", *FAULTS, "-D", "10-50,100-150", built) as recorder:
        wait_until(lambda: len(moments("perf.data", "LOST_SAMPLES", status=None)) == 4)
        Puppet(recorder.process).do("first 5")
    switches = moments("perf.data", "LOST_SAMPLES")
    assert all(
        moment >= began + due for moment, due in zip(switches, (10, 50, 100, 150), strict=True)
    )
    assert faults("perf.data") == {}


def test_no_wait_is_measured_across_a_pause(puppet):
    need_sampling("-a", "-e", "sched:sched_switch")
    with recording("-N", "--off-cpu", "-e", "cpu-clock", "-p", puppet.pid) as recorder:
        puppet.do("nap 30")
        recorder.order("disable")
        puppet.do("nap 300")
        recorder.order("enable")
        puppet.do("nap 30")
    paused, resumed = moments("perf.data", "LOST_SAMPLES")
    # A patch of the kernel's code may be older than the first mark.
    first, last = moments("perf.data", "SAMPLE")[0], moments("perf.data")[-1]
    assert resumed - paused >= 300
    expected = pytest.approx(last - first - (resumed - paused), abs=0.1)
    assert times("perf.data", "wall-time", "comm") == {"puppet": expected}


def test_no_call_is_measured_across_a_pause(puppet):
    """One read() begins before the pause, and another ends after it."""
    need_sampling("-e", "raw_syscalls:sys_enter")
    puppet.await_line()
    with recording("-N", "-p", puppet.pid, verb=("trace", "record")) as recorder:
        puppet.do("nap 1")
        puppet.await_line()
        recorder.order("disable")
        puppet.do("nap 1")
        puppet.await_line()
        recorder.order("enable")
        puppet.do("nap 1")
    calls = dict(
        row[::-1] for row in table("perf.data", "sample,syscall", "--event", "syscall-time")
    )
    assert calls["clock_nanosleep"] == "2" and "read" not in calls


@pytest.mark.parametrize("flags", [(), ("-z",), ("-g",), ("--call-graph", "dwarf")])
def test_each_file_reads_by_itself(built, tmp_path, flags):
    """The program is deleted, and the process that mapped it is long gone."""
    program = shutil.copy(built, tmp_path / "doomed")
    with recording(*FAULTS, *flags, "--switch-output", "sh", "-c", f"{program} | cat") as recorder:
        puppet = Puppet(recorder.process)
        puppet.do("first 11", "fork", "rename")
        recorder.order("snapshot")
        os.unlink(program)
        puppet.do("second 12", "daemon", "nap 150")
        recorder.process.send_signal(signal.SIGUSR2)
        wait_until(lambda: len(stamped_files()) == 2)
        puppet.do("first 13")
    files = stamped_files()
    assert [faults(file) for file in files] == [{"first": 11}, {"second": 12}, {"first": 13}]
    assert {sample.comm for sample in samples_of(files[2]) if "first" in sample.symbols} == {
        "renamed"
    }
    assert [faults(file, tool=need("perf")) for file in files] == [faults(file) for file in files]
    assert not Path("perf.data").exists()
    assert re.findall(r"wrote .* to (.*)", recorder.said) == [str(file) for file in files]
    if "dwarf" in flags:
        assert all("main" in s.symbols for s in samples_of(files[2]) if "first" in s.symbols)


def test_a_deleted_program_is_kept_and_then_let_go(built, tmp_path):
    def held():
        with contextlib.suppress(FileNotFoundError):
            links = list(map(os.readlink, Path(f"/proc/{recorder.process.pid}/fd").iterdir()))
            return ["held" for link in links if "doomed" in link] or "none"

    program = shutil.copy(built, tmp_path / "doomed")
    with (
        running_puppet(program) as puppet,
        recording(*FAULTS, "--overwrite", "-p", puppet.pid) as recorder,
    ):
        assert wait_until(held) == ["held"]
        os.unlink(program)
        puppet.do("first 2")
        wait_until(lambda: held() == "none")
        puppet.do("second 3")
    assert faults("perf.data") == {"first": 2, "second": 3}


def test_the_kernel_has_its_names_in_every_file(puppet):
    need_sampling("-a", "-e", "sched:sched_switch")
    with recording("-e", "sched:sched_switch", "-g", "-a", "--switch-output") as recorder:
        recorder.order("snapshot")
        puppet.do("nap 1")
    for tool in {"tool": need("perf")}, {}:
        ours = [s for s in samples_of(stamped_files()[1], **tool) if s.pid == puppet.pid]
        assert any({"schedule", "do_nanosleep"} <= set(sample.symbols) for sample in ours)
        assert {sample.comm for sample in ours} == {"puppet"}


@pytest.mark.parametrize("mode", ["--switch-output", "--overwrite"])
def test_jit_code_has_its_names_in_a_later_file(tmp_path, mode):
    runtime = compile_program(tmp_path / "runtime", "-O1", "runtime.c")
    words = "map", "list=a", "nap", "run=a", "say=ran", "pause", "nap", "run=a", "say=ran", "pause"
    with recording("-N", "-e", "cpu-clock:u", mode, "--timestamp-filename", runtime, *words) as r:
        said = ""
        for _ in range(2):
            while not (said := said + r.process.stderr.readline()).endswith("ran\n"):
                pass
            if not stamped_files():
                r.order("snapshot")
                r.process.stdin.write("\n")
                r.process.stdin.flush()
    os.unlink(re.search(r"^/tmp/perf-\d+\.map$", said, re.MULTILINE)[0])
    for file in stamped_files():
        jitted = [s for s in samples_of(file) if s.frames[0][1].startswith("/tmp/perf-")]
        assert {sample.symbols[0] for sample in jitted} == {"a"}


def test_a_file_begins_with_the_living_and_with_no_repeats(puppet):
    with recording("-N", *FAULTS, "--switch-output", "-p", puppet.pid) as recorder:
        puppet.do("children 100", "remap 1000", "nap 150")
        recorder.order("snapshot")
        puppet.do("first 1")
    old, new = stamped_files()
    assert count_of("MMAP", old) > 1300 and count_of("MMAP", new) < 12
    assert count_of("FORK", new) == 1 and faults(new) == {"first": 1}


@pytest.mark.parametrize("mode", ["--switch-output", "--overwrite"])
def test_maps_that_are_gone_leave_the_history(puppet, mode):
    with recording("-N", *FAULTS, mode, "-p", puppet.pid) as recorder:
        puppet.do("roam 2000")
        for _ in range(4):
            recorder.order("snapshot")
            puppet.do("first 1")
    old, *_, new = stamped_files()
    assert count_of("MMAP", old) > 2000 and count_of("MMAP", new) < 12
    assert faults(new) == {"first": 1}


def test_a_child_keeps_the_maps_that_it_may_have_inherited(puppet):
    with recording("-N", *FAULTS, "--switch-output", "-p", puppet.pid) as recorder:
        puppet.do("roam 2000", "fork")
        for _ in range(3):
            recorder.order("snapshot")
    assert count_of("MMAP", stamped_files()[-1]) > 2000


def test_a_process_leaves_the_history_though_a_forgotten_thread_made_a_map(built, puppet):
    with (
        running_puppet(built) as other,
        recording("-N", *FAULTS, "--switch-output", "-p", f"{puppet.pid},{other.pid}") as recorder,
    ):
        other.do("roam 1", "nap 150")
        recorder.order("snapshot")
        other.process.communicate()
        puppet.do("nap 150")
        recorder.order("snapshot")
    assert f" {other.pid}/" not in perfsym("report", "-D", "-i", stamped_files()[-1]).stdout


def test_children_whose_exit_is_not_recorded_leave_the_history(puppet):
    with recording("-N", *FAULTS, "--switch-output", "-t", puppet.pid) as recorder:
        puppet.do("children 20")
        recorder.order("snapshot")
        puppet.do("nap 150")
        recorder.order("snapshot")
    old, _, new = stamped_files()
    assert count_of("FORK", old) > 20 and count_of("FORK", new) == 1


def test_rotation_follows_a_link_for_every_file(puppet):
    Path("disk").mkdir()
    Path("disk/big").touch()
    Path("perf.data").symlink_to("disk/big")
    with recording("-N", *FAULTS, "--switch-output", "-p", puppet.pid) as recorder:
        recorder.order("snapshot")
    assert len(list(Path("disk").glob("big.2*"))) == 2
    assert sorted(map(str, Path().iterdir())) == ["disk", "perf.data"]


def test_a_write_that_fails_at_a_switch_leaves_the_samples_that_fitted(built):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (80 * KIB, 80 * KIB))

    flags = "-N", *FAULTS, "--switch-output=100K", built
    work = "first 5000\n" + "nap 4000\n" * 100
    result = perfsym("record", *flags, input=work, preexec_fn=limit, status=1)
    assert "File too large" in result.stderr and "wrote" not in result.stderr
    (file,) = stamped_files()
    assert faults(file) == faults(file, tool=need("perf")) != {}


def test_files_of_a_size_lose_and_repeat_nothing(puppet):
    with recording("-N", *FAULTS, "--switch-output=40K", "-p", puppet.pid):
        puppet.do("first 3000", "second 2000")
    files = stamped_files()
    found = [faults(file) for file in files]
    assert len(files) > 3 and all(40 * KIB < f.stat().st_size < 56 * KIB for f in files[:-1])
    assert [sum(each.get(name, 0) for each in found) for name in ("first", "second")] == [
        3000,
        2000,
    ]
    stamps = [stamp for file in files for stamp in sample_times(file)]
    assert stamps == sorted(stamps)


def test_files_come_with_time_and_only_the_latest_stay(puppet):
    Path("perf.data.2001010100000000").write_text("not of this run")
    with recording(
        "-N", *FAULTS, "--switch-output=1s", "--switch-max-files=2", "-p", puppet.pid
    ) as r:
        wait_until(lambda: len(stamped_files()) > 1)
        for _ in range(3):
            r.order("snapshot")
    names = re.findall(r"wrote .* to (.*)", r.said)
    assert len(names) >= 5
    assert list(map(str, stamped_files())) == ["perf.data.2001010100000000", *names[-2:]]


def test_waits_are_of_each_file_alone(built):
    need_sampling("-a", "-e", "sched:sched_switch")
    with recording("-N", "--off-cpu", "-e", "cpu-clock", "--switch-output", built) as recorder:
        puppet = Puppet(recorder.process)
        puppet.do("fork", "nap 400")
        recorder.order("snapshot")
        puppet.do("nap 100")
    later = stamped_files()[1]
    assert list(times(later, "wall-time", "pid").values()) == [recorded_time(later)] * 2


def test_a_name_can_have_the_time_without_rotation(built):
    result = perfsym("record", "-N", *FAULTS, "--timestamp-filename", built, input="first 4\n")
    (file,) = Path().iterdir()
    assert [file] == stamped_files() and str(file) in result.stderr
    assert faults(file) == {"first": 4}


@pytest.mark.parametrize("output", ["perf.data", "-"])
def test_a_size_limit_ends_the_recording_and_the_command(built, output):
    flags = "-N", *FAULTS, "--max-size", "100K", "-o", output
    result = perfsym("record", *flags, built, input=b"first 100\n" * 100 + b"nap 4000\n" * 100)
    if output == "-":
        Path("perf.data").write_bytes(result.stdout)
    assert b"stopped at --max-size" in result.stderr
    assert 99 * KIB < Path("perf.data").stat().st_size < 108 * KIB
    assert faults("perf.data") == faults("perf.data", tool=need("perf")) != {}


def test_a_flight_recorder_writes_the_latest_samples_on_a_signal(puppet):
    room = 4 * os.sysconf("SC_PAGE_SIZE") * os.cpu_count()
    with recording("-N", *FAULTS, "--overwrite", "-m", 4, "-p", puppet.pid) as recorder:
        puppet.do("fork", "rename", *["first 500"] * (room // 10_000), "second 100")
        assert not list(Path().iterdir())
        recorder.process.send_signal(signal.SIGUSR2)
        wait_until(stamped_files)
        puppet.do("second 5")
    (dump,) = stamped_files()
    found = faults(dump)
    assert found["second"] == 100 and room / 2 < 40 * (found["first"] + 100) <= room
    assert {sample.comm for sample in samples_of(dump)} == {"renamed"}
    assert faults(dump, tool=need("perf")) == found
    assert faults("perf.data") == {"second": 5}


def test_a_flight_recorder_knows_a_thread_that_slept_throughout(built, puppet):
    need_sampling("-a", "-e", "sched:sched_switch")
    puppet.await_line()
    with running_puppet(built) as busy:
        flags = "--off-cpu", *FAULTS, "--overwrite", "-m", 4, "-p", f"{puppet.pid},{busy.pid}"
        with recording("-N", *flags):
            busy.do(*["first 500"] * 4 * os.cpu_count(), "nap 50")
    assert times("perf.data", "offcpu-time", "pid")[f"{puppet.pid}:puppet"] == recorded_time(
        "perf.data"
    )


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("-D 20-10", "rising ranges"),
        ("-D 10-", "rising ranges"),
        ("-D 10,20", "rising ranges"),
        ("-D -2", "rising ranges"),
        ("--control 5", "takes fifo:"),
        ("--control fd:77", "descriptor 77"),
        ("--control fifo:/etc/passwd", "is no FIFO"),
        ("--switch-output=5", "not '5'"),
        ("--switch-output=99999999999999999d", "a size such as"),
        ("--max-size 5s", "B, K, M or G"),
        ("--switch-max-files 2", "needs --switch-output"),
        ("--switch-output -o /dev/null", "/dev/null is none"),
        ("--overwrite --max-size 1M", "-m sets the size"),
        ("--switch-output -e {cpu-clock,cs}:S", "cannot be split"),
        ("--overwrite -o missing/perf.data", "cannot write missing"),
    ],
)
def test_bad_flags_are_refused_before_anything_runs(flags, complaint):
    result = perfsym("record", "-N", *flags.split(), "touch", "ran", status=None)
    assert result.returncode in (1, 2) and complaint in result.stderr
    assert not list(Path().iterdir())
