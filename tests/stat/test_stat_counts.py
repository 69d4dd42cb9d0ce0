"""What `stat` counts on this machine, against programs whose counts are known, and against perf."""

import contextlib
import os
import re
import resource
import shutil
import signal
import statistics
import tempfile
from pathlib import Path

import pytest
from support.counting import (
    GETPPID,
    attached,
    counts_in,
    need_counting,
    rows_in,
    serving,
    stat_counts,
    stat_rows,
)
from support.tools import PERFSYM, need, newer_perf, perfsym, run, started, wait_until, write

NOBODY = 65534
pytestmark = pytest.mark.usefixtures("counted")


@pytest.mark.usefixtures("tracing")
class TestCalls:
    def test_a_command_with_its_threads_and_children(self, counted):
        command = "-e", GETPPID, counted, "c100", "t20", "p3"
        assert stat_counts(*command) == {GETPPID: "123"}
        assert stat_counts("-i", *command) == {GETPPID: "100"}

    def test_nothing_before_the_exec(self, counted):
        events = "syscalls:sys_enter_execve,syscalls:sys_exit_execve"
        assert list(stat_counts("-e", events, counted, "c0").values()) == ["0", "1"]

    @pytest.mark.parametrize("peer", [lambda: need("perf"), newer_perf], ids=["perf", "newer"])
    def test_perf_agrees(self, counted, peer):
        events = f"{{{GETPPID},raw_syscalls:sys_enter}},sched:sched_process_*exec,major-faults"
        command = "-e", events, counted, "c70", "p5"
        run(counted, "c0")
        ours, theirs = stat_rows(*command), stat_rows(*command, tool=peer())
        assert [row[:3] + row[4:] for row in ours[:3]] == [row[:3] + row[4:] for row in theirs[:3]]

    def test_a_filter_is_of_the_event_before_it(self):
        flags = "-e", "syscalls:sys_enter_write", "--filter", "count == 7"
        command = "dd", "if=/dev/zero", "of=/dev/null", "bs=7", "count=11", "status=none"
        rows = stat_rows(*flags, *flags[:3], "count == 8", *command)
        assert [row[0] for row in rows] == ["11", "0"]

    def test_a_group_goes_on_without_what_is_not_supported(self, counted):
        lacking = "software/config=999/"
        rows = stat_rows("-e", f"{{{lacking},{GETPPID},{lacking},{GETPPID}}}", counted, "c9")
        assert [row[0] for row in rows] == ["<not supported>", "9", "<not supported>", "9"]
        assert rows[1][3] == rows[3][3]

    @pytest.mark.parametrize(
        ("flags", "calls"), [("-p {0}", 1111), ("-i -p {0}", 11), ("-t {0}", 1101), ("-t {1}", 10)]
    )
    def test_running_threads(self, counted, flags, calls):
        with serving(counted) as server:
            server.do("c5000")
            with attached("-e", GETPPID, *flags.format(server.pid, server.worker).split()) as stat:
                server.do("c1", "w10", "t100", "p1000")
                assert counts_in(stat.stop()) == {GETPPID: str(calls)}

    def test_each_thread_keeps_its_name_as_text(self, counted):
        with (
            serving(counted) as server,
            attached("-e", GETPPID, "--per-thread", "-p", server.pid) as stat,
        ):
            server.do("c1", "w10")
            found = {row[0]: row[1] for row in stat.stop()}
        assert found == {f"counted-{server.pid}": "1", f"'=a,\"b\\x1b-{server.worker}": "10"}

    def test_a_command_is_not_named_after_us(self, counted):
        need_counting("-a")
        rows = stat_rows("-a", "--per-thread", "-e", GETPPID, counted, "c4321")
        assert [row[0].split("-")[0] for row in rows if row[1] == "4321"] == ["counted"]
        perfsym("stat", "record", "-e", GETPPID, counted, "c5")
        assert perfsym("stat", "report", "--per-thread", "-x,").stderr.startswith("counted-")

    def test_it_ends_with_the_process_and_not_with_its_first_threads(self, counted):
        with serving(counted) as server, attached("-e", GETPPID, "-p", server.pid) as stat:
            server.do("w1", "x0", "s60", "c10")
            server.process.stdin.close()
            assert counts_in(stat.rows()) == {GETPPID: "11"}

    def test_a_group_in_a_process_that_keeps_starting_threads(self, counted):
        with started(counted, "b3") as busy:
            wait_until(lambda: len(os.listdir(f"/proc/{busy.pid}/task")) > 3)
            for _ in range(5):
                flags = "-e", "{task-clock,faults,cs}", "--timeout", 5, "-p", busy.pid
                assert len({row[3] for row in stat_rows(*flags)}) == 1

    def test_orders_start_and_stop_it(self, counted):
        with (
            serving(counted) as server,
            attached("-D", "-1", "-e", GETPPID, "-p", server.pid) as stat,
        ):
            orders = "enable", "disable", f"enable {GETPPID}", "disable"
            for order, calls in zip(orders, ("c1", "c10", "t100", "c1000"), strict=True):
                stat.order(order)
                server.do(calls)
            assert counts_in(stat.stop()) == {GETPPID: "101"}

    def test_a_delay_leaves_out_the_start(self, counted):
        assert stat_counts("-D", 10**7, "-e", GETPPID, counted, "c5") == {GETPPID: "<not counted>"}

    def test_intervals_add_up_to_the_summary(self, counted):
        rows = stat_rows("-I", 2, "--summary", "-e", GETPPID, counted, *["c7", "s3"] * 6)
        *intervals, summary = rows
        assert summary[:2] == ["summary", "42"]
        assert sum(int(row[1]) for row in intervals if row[1] != "<not counted>") == 42
        assert sorted(intervals, key=lambda row: float(row[0])) == intervals

    def test_repeats_give_the_mean_and_its_error(self, counted):
        write(Path("calls"), "")
        script = f"exec {counted} c$(wc -c < calls)0"
        flags = "-r", 3, "--pre", "echo >> calls", "--post", f"{counted} c1000", "-e", GETPPID
        own = int(stat_counts("-e", GETPPID, "sh", "-c", script)[GETPPID])
        ((mean, _, _, error, *_),) = stat_rows(*flags, "sh", "-c", script)
        assert mean == str(20 + own)
        assert error == f"{100 * statistics.stdev([10, 20, 30]) / 3**0.5 / (20 + own):.2f}%"

    def test_each_cpu(self, counted):
        need_counting("-a")
        cpu = max(os.sched_getaffinity(0))
        with serving("taskset", "-c", cpu, counted) as server:
            events = "-e", GETPPID, "--filter", f"common_pid == {server.pid}"
            with attached("-aA", *events) as every, attached("-C", cpu, *events) as one:
                server.do("c33")
                assert {row[0]: row[1] for row in every.stop() if row[1] != "0"} == {
                    f"CPU{cpu}": "33"
                }
                assert counts_in(one.stop()) == {GETPPID: "33"}

    def test_cgroups(self, counted, cgroups):
        first, second = (group.name for group in cgroups)
        with serving(counted) as server:
            write(cgroups[0] / "cgroup.procs", str(server.pid))
            with (
                attached("-e", f"{GETPPID},{GETPPID}", "-G", f"{second},{first}") as paired,
                attached("-e", GETPPID, "--for-each-cgroup", f"^{first[:-1]}.$") as each,
                attached("-e", GETPPID, "-G", first, "-a", "-e", GETPPID) as with_machine,
            ):
                server.do("c4", "p4")
                run(counted, "c100")
                for stat in paired, each:
                    found = {row[3]: row[0] for row in stat.stop()}
                    assert found in ({first: "8", second: none} for none in ("0", "<not counted>"))
                inside, everywhere = with_machine.stop()
                assert (inside[0], inside[3], everywhere[3]) == ("8", first, "")
                assert int(everywhere[0]) >= 108
            server.process.kill()
            server.process.wait()


@pytest.fixture
def cgroups():
    need_counting("-G", "/")
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    roots = [mount[1] for mount in mounts if "perf_event" in mount[3].split(",")]
    roots += [mount[1] for mount in mounts if mount[2] == "cgroup2"]
    with contextlib.ExitStack() as stack:
        groups = [Path(roots[0], f"perfsym-stat-{os.getpid()}-{name}") for name in "ab"]
        for group in groups:
            try:
                group.mkdir()
            except OSError as error:
                pytest.skip(f"cannot make a cgroup: {error}")
            stack.callback(group.rmdir)
        yield groups


def test_a_probe_counts_the_command_alone_in_every_run(counted):
    probe = f"uprobe:{counted}:tick"
    if perfsym("stat", "-e", probe, "true", status=None).returncode:
        pytest.skip("needs the right to place probes")
    with started(counted, "u2000000000"):
        rows = stat_rows("-r2", "-e", f"task-clock,{probe}", "sh", "-c", f"{counted} u12; :")
    assert (rows[1][0], rows[1][3]) == ("12", "0.00%")


def test_a_breakpoint_on_a_variable(counted):
    flags = "stat", "-e", "mem:ticks:w:u"
    result = perfsym(*flags, counted, "u17", status=None)
    if "cannot" in result.stderr or "<not supported>" in result.stderr:
        pytest.skip(result.stderr.strip())
    assert re.search(rf"stats for '{counted} u17':\s+17 +mem:ticks(.|\n)*user", result.stderr)
    assert "-r cannot" in perfsym(*flags, "-r2", counted, "u1", status=2).stderr


def test_page_faults_by_mode(counted):
    need_counting("-e", "faults:k")
    few, many = (stat_counts("-e", "faults:u,faults:k", counted, f"f{n}") for n in (0, 2000))
    assert abs(int(many["faults:u"]) - int(few["faults:u"]) - 2000) < 50
    assert int(many["faults:k"]) < 100
    assert int(stat_counts("--all-kernel", "-e", "faults", counted, "f2000")["faults"]) < 100


def test_each_sleep_is_a_switch(counted):
    need_counting("-e", "cs:k")
    # A timer can expire before its thread has left the CPU.
    assert int(stat_counts("-e", "cs", counted, "s40")["cs"]) >= 20


def test_the_tool_events_are_the_times_of_the_footer(counted):
    text = perfsym("stat", "-e", "duration_time,user_time,system_time", counted, "s5").stderr
    lines = [line.split() for line in text.splitlines()]
    counts = [int(words[0]) for words in lines if words[1:2] == ["ns"]]
    seconds = [int(words[0].replace(".", "")) for words in lines if words[1:2] == ["seconds"]]
    assert counts == seconds and len(counts) == 3 and counts[0] > 5_000_000


def test_without_rights_it_counts_user_mode_and_says_so():
    if os.geteuid() or Path("/proc/sys/kernel/perf_event_paranoid").read_text() != "2\n":
        pytest.skip("needs root, and kernel.perf_event_paranoid=2")
    with tempfile.TemporaryDirectory() as folder:
        os.chown(folder, NOBODY, NOBODY)
        stat, options = (shutil.copy(PERFSYM, folder), "stat"), {"cwd": folder, "user": NOBODY}
        text, table = (run(*stat, *flags, "true", **options).stderr for flags in ([], ["-x,"]))
        refusal = run(*stat, "-a", "true", status=1, **options).stderr
    assert "user mode only" in text and "perfsym:" not in table
    assert int(counts_in(rows_in(table))["page-faults:u"]) > 0
    assert "perf_event_paranoid=0" in refusal


@pytest.mark.parametrize(("script", "status"), [("exit 7", 7), ("kill $$", 143)])
def test_the_exit_status_is_the_commands(script, status):
    assert len(stat_rows("-e", "cs", "sh", "-c", script, status=status)) == 1


@pytest.mark.parametrize(
    ("flags", "rows"), [("--timeout 10", 1), ("-I 5 --interval-count 3", 3), ("-r2 --timeout 5", 1)]
)
def test_a_command_whose_time_is_up_is_ended(flags, rows):
    assert len(stat_rows("-e", "cs", *flags.split(), "sleep", 1000)) == rows


def test_ctrl_c_prints_the_whole_runs():
    script = "echo >> runs; [ $(wc -l < runs) -lt 3 ] || { touch third; exec sleep 1000; }"
    with started(PERFSYM, "stat", "-r", 9, "-e", "cs", "sh", "-c", script) as stat:
        wait_until(Path("third").exists)
        stat.send_signal(signal.SIGTERM)
        assert "(2 runs)" in stat.stderr.read() and stat.wait() == 128 + signal.SIGTERM


def test_a_failing_hook_stops_it():
    result = perfsym("stat", "--pre", "exit 3", "touch", "ran", status=1)
    assert "--pre 'exit 3' ended with status 3" in result.stderr and not Path("ran").exists()


def test_every_run_gets_our_own_limits_and_signals():
    def lower_limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (30, 200))

    script = "ulimit -n; grep -E '^Sig(Blk|Ign)' /proc/self/status; ls /proc/self/fd"
    alone = run("sh", "-c", script, preexec_fn=lower_limit).stdout
    flags = "stat", "-r2", "-e", ",".join(["cs"] * 60), "-o", "counts"
    assert perfsym(*flags, "sh", "-c", script, preexec_fn=lower_limit).stdout == 2 * alone
    refused = perfsym("stat", "-e", "cs," * 300 + "cs", "true", preexec_fn=lower_limit, status=1)
    assert "ulimit -n" in refused.stderr
