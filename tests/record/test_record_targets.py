"""Whom `record` samples: children, users and cgroups. And what it says if it finds nothing."""

import contextlib
import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest
from support.probes import need_uprobes
from support.puppet import FAULTS, build_puppet, faults, recording, running_puppet
from support.recording import need_sampling, samples_of
from support.tools import PERFSYM, need, perfsym, run, wait_until
from support.traced import table

STRANGER = 54_321 + os.getpid() % 1000
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    need_sampling()
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def built():
    """In a folder that another user may use."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        yield build_puppet(Path(folder))


@pytest.fixture
def puppet(built):
    with running_puppet(built) as running:
        yield running


@pytest.fixture
def new_cgroup():
    """Makes a cgroup with a process in it, and returns its directory."""
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    roots = [mount[1] for mount in mounts if mount[2] == "cgroup" and "perf_event" in mount[3]]
    roots += [mount[1] for mount in mounts if mount[2] == "cgroup2"]
    if not roots or not os.access(roots[0], os.W_OK):
        pytest.skip("needs the right to make cgroups")
    made = []

    def make(name, pid):
        made.append(Path(roots[0], f"perfsym {os.getpid()} {name}"))
        made[-1].mkdir()
        (made[-1] / "cgroup.procs").write_text(str(pid))
        return made[-1]

    yield make
    for cgroup in made:
        for pid in (cgroup / "cgroup.procs").read_text().split():
            with contextlib.suppress(ProcessLookupError):
                Path(roots[0], "cgroup.procs").write_text(pid)
        wait_until(lambda cgroup=cgroup: not (cgroup / "cgroup.procs").read_text())
        cgroup.rmdir()


def test_children_that_run_already_are_sampled_if_asked_and_else_mentioned(puppet):
    grandchild = puppet.do("fork", "fork")
    with recording("-N", *FAULTS, "-p", puppet.pid) as recorder:
        puppet.do("first 5")
    assert faults("perf.data") == {}
    assert "left out (1); to include them, add --with-children" in recorder.said

    with recording("-N", *FAULTS, "-p", puppet.pid, "--with-children") as recorder:
        puppet.do("first 5", "fork", "second 6")
    assert (
        faults("perf.data") == faults("perf.data", tool=need("perf")) == {"first": 5, "second": 6}
    )
    assert {s.pid for s in samples_of("perf.data") if s.symbols == ["first"]} == {grandchild}
    assert "left out" not in recorder.said


@pytest.mark.parametrize("verb", ["trace", "latency"])
def test_a_verb_that_hints_at_children_takes_them(built, puppet, verb):
    need_sampling("-a", "-e", "raw_syscalls:sys_enter")
    if verb == "latency":
        need_uprobes()
    flags = ("-s",) if verb == "trace" else ("-e", f"uprobe:{built}:first")
    puppet.do("fork")
    pipes = f"/proc/{puppet.pid}/fd"
    script = f"echo first 1 >{pipes}/0; read -r _ <{pipes}/1"
    result = perfsym(verb, *flags, "-p", puppet.pid, "--with-children", "sh", "-c", script)
    assert ("madvise" if verb == "trace" else "[.] first") in result.stdout + result.stderr


def test_per_thread_leaves_new_children_out(built):
    lines = "first 3\nfork\nsecond 3\n"
    perfsym("record", "-N", *FAULTS, "--per-thread", built, input=lines)
    assert faults("perf.data") == {"first": 3}


@needs_root
def test_a_user_stands_for_all_that_users_processes(built, puppet):
    with (
        running_puppet(built, user=STRANGER) as one,
        running_puppet(built, user=STRANGER) as two,
        recording("-N", *FAULTS, "-u", STRANGER),
    ):
        one.do("first 2")
        two.do("fork", "first 3")
        puppet.do("second 9")
    assert faults("perf.data") == {"first": 5}


@needs_root
def test_cgroups_go_with_events_in_order(built, puppet, new_cgroup):
    with running_puppet(built) as other:
        ours, theirs = new_cgroup("a", puppet.pid), new_cgroup("b", other.pid)
        for flags, expected in [
            ((*FAULTS, "-G", ours.name), {"first": 4}),
            ((*FAULTS, "-a", "-G", theirs), {"second": 6}),
            (
                (*FAULTS, "-G", f"/{ours.name}", *FAULTS[:2], "-G", theirs),
                {"first": 4, "second": 6},
            ),
            (("-e", "cs,faults:u", "-c", 1, "-G", f"{ours},{theirs}"), {"second": 6}),
            (("-e", "dummy", "-G", ours.name, *FAULTS), {"first": 4, "second": 6}),
        ]:
            with recording("-N", *flags):
                puppet.do("first 4")
                other.do("second 6")
            both = "perf.data", "--pid", f"{puppet.pid},{other.pid}"
            assert faults(*both) == faults(*both, tool=need("perf")) == expected


@needs_root
@pytest.mark.parametrize("flags", [(), ("--call-graph", "dwarf"), ("--off-cpu",)])
def test_old_and_new_cgroups_have_their_paths_in_every_file(puppet, new_cgroup, flags):
    old = new_cgroup("old", puppet.pid)
    more = "--all-cgroups", "--overwrite", "-p", puppet.pid
    with recording("-N", *FAULTS, *more, *flags) as recorder:
        new = new_cgroup("new", puppet.pid)
        puppet.do("first 1")
        recorder.order("snapshot")
        puppet.do("second 3")
        (old / "cgroup.procs").write_text(str(puppet.pid))
        puppet.do("first 2")
    rows = table("perf.data", "sample,cgroup,sym", "--event", "page-faults", "--pid", puppet.pid)
    assert {("2", f"/{old.name}", "[.] first"), ("3", f"/{new.name}", "[.] second")} <= set(rows)
    theirs = run(need("perf"), "report", "--stdio", "-s", "cgroup", "--pid", puppet.pid).stdout
    assert old.name in theirs and new.name in theirs


@needs_root
def test_namespaces_are_those_of_proc(puppet):
    with recording("-N", *FAULTS, "--namespaces", "-p", puppet.pid):
        child = puppet.do("fork")
    text = run(need("perf"), "script", "--show-namespace-events").stdout
    assert re.findall(r"PERF_RECORD_NAMESPACES (\d+)", text) == [str(puppet.pid), str(child)]
    for kind in "net", "uts", "ipc", "pid", "user", "mnt", "cgroup":
        inode = os.stat(f"/proc/self/ns/{kind}").st_ino
        assert len(re.findall(rf"{kind}: \d+/{inode:#x}", text)) == 2
    links = re.compile(r"nr_namespaces.*?]", re.DOTALL)
    assert links.findall(perfsym("script", "--show-namespace-events").stdout) == links.findall(text)


@needs_root
def test_a_sample_has_the_cgroup_namespace_of_its_time(built):
    inner = f"stat -Lc %d/%i /proc/self/ns/cgroup >inner; echo second 4 | {built}"
    script = f"echo first 3 | {built}; exec {need('unshare')} --cgroup sh -c '{inner}'"
    perfsym("record", "-N", *FAULTS, "--namespaces", "sh", "-c", script)
    outer = os.stat("/proc/self/ns/cgroup")
    device, inode = map(int, Path("inner").read_text().split("/"))
    assert {
        ("3", f"{outer.st_dev}/{outer.st_ino:#x}", "[.] first"),
        ("4", f"{device}/{inode:#x}", "[.] second"),
    } <= set(table("perf.data", "sample,cgroup_id,sym"))


def test_no_build_ids_are_listed_or_kept_but_names_are_still_verified(built):
    perfsym("record", *FAULTS, "-B", built, input="first 3\n")
    assert not Path.home().joinpath(".debug").exists()
    assert "BUILD_ID" in run(need("perf"), "report", "--header-only").stdout.split("missing")[1]
    assert faults("perf.data") == {"first": 3}


def test_a_dry_run_checks_and_does_nothing():
    perfsym("record", "--dry-run", "-e", "cpu-clock", "touch", "ran")
    perfsym("record", "--dry-run", "-e", "cpu-cluck", "true", status=2)
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ("-e cs:u", "cs:u: it happens in the kernel, and only user mode was sampled"),
        ("-e cpu-clock -F 1", r"the command ran for [\d.]+ ms, and a sample is due every 1000.000"),
        ("-e faults:u -c 1000000", r"it happened \d+ times, and a sample is due every 1000000"),
        ("-e emulation-faults:u", "it never happened in the command in user mode"),
        ("-D 100000", "ended before -D or --control enabled its events"),
    ],
)
def test_a_recording_without_samples_says_why(flags, reason):
    assert re.search(reason, perfsym("record", "-N", *flags.split(), "true").stderr)


def test_the_reason_holds_only_for_the_time_that_was_recorded(puppet):
    puppet.await_line()
    with recording("-N", *FAULTS, "-p", puppet.pid) as recorder:
        recorder.order("disable")
        puppet.do("first 5")
    assert "never happened in the sampled threads in user mode (while it was" in recorder.said


def test_a_sleeping_process_did_not_run(puppet):
    puppet.await_line()
    said = perfsym("record", "-N", "-e", "cpu-clock", "-p", puppet.pid, "true").stderr
    assert "the sampled threads did not run; --off-cpu shows" in said


@needs_root
def test_switches_that_fell_back_to_user_mode_are_explained_at_once(built):
    if Path("/proc/sys/kernel/perf_event_paranoid").read_text() != "2\n":
        pytest.skip("needs kernel.perf_event_paranoid=2")
    command = shutil.copy(PERFSYM, built.parent), "record", "-N", "-e", "context-switches,faults"
    said = run(*command, "true", cwd=built.parent, user=STRANGER).stderr
    assert "context-switches:u will have no samples: it happens in the kernel" in said


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("-u no-such-user", "there is no user 'no-such-user'"),
        ("-u 4000000", "4000000 has no process"),
        ("-u 0 -p 1", "-u cannot go with"),
        ("--with-children", "needs -p or -u"),
        ("-G no-such-cgroup", "cgroup"),
        ("-G / -p 1", "-G cannot go with"),
        ("-e cs -G /,/", "cgroup"),
    ],
)
def test_bad_targets_are_refused(flags, complaint):
    result = perfsym("record", "-N", *flags.split(), "touch", "ran", status=None)
    assert result.returncode in (1, 2) and complaint in result.stderr
    assert not list(Path().iterdir())
