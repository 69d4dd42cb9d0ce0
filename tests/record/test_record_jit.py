"""`record` and `top` follow the logs of a runtime whose samples say what they are in."""

import contextlib
import os
import re
import subprocess
import time
from collections import defaultdict
from pathlib import Path

import pytest
from support.binaries import UNKNOWN
from support.demo import Demo
from support.jit import hot_java
from support.recording import SCRIPT, need_sampling, parse_samples, samples_of
from support.tools import (
    PATIENCE,
    PERFSYM,
    PROGRAMS,
    compile_program,
    need,
    perf_record,
    perfsym,
    run,
    started,
    wait_until,
    write,
)

EVENT = "-e", "cpu-clock:u", "-c", 500_000
REUSE = ["map", "list=a", "sync", "run=a", "sync", "list=b", "sync", "run=b"]
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to be another user")


@pytest.fixture(scope="module")
def runtime(tmp_path_factory):
    need_sampling()
    return compile_program(tmp_path_factory.mktemp("jit") / "runtime", "-O1", "runtime.c")


def remove_logs(folder, said):
    for path in (*re.findall(r"^/tmp/perf-\d+\.map$", said, re.MULTILINE), *folder.glob("*.dump")):
        Path(path).unlink(missing_ok=True)


@pytest.fixture
def record(tmp_path):
    """Records a command, and removes its logs. `record.said` is what the two wrote."""

    def record_command(*command):
        data = tmp_path / "perf.data"
        result = perfsym(
            "record", "-N", *EVENT, "-o", data, *command, env={"RECORDING": data}, cwd=tmp_path
        )
        record_command.said = result.stderr
        remove_logs(tmp_path, result.stderr)
        return data

    return record_command


def names_by_truth(samples):
    """For the name of each piece of code that ran, what its samples are called."""
    names = defaultdict(set)
    for sample in samples:
        if sample.frames[0][1].startswith("/tmp/perf-"):
            names[sample.comm].add(sample.symbols[0])
    return dict(names)


def called(data, *flags):
    return names_by_truth(samples_of(data, *flags))


def exactly(*names):
    return {name: {name} for name in names}


def test_a_reused_address_is_right_when_the_map_has_gone(tmp_path, runtime, record):
    data = record(runtime, *REUSE)
    assert called(data) == exactly("a", "b")
    perfsym("inject", "-b", "-i", data, "-o", tmp_path / "injected")
    perfsym("archive", "-i", data, "-o", tmp_path / "a.psym")
    assert called(tmp_path / "injected") == called(tmp_path / "a.psym") == exactly("a", "b")
    theirs = run(need("perf"), "script", "-i", data, "-F", "tid")
    assert (len(theirs.stdout.split()), theirs.stderr) == (len(samples_of(data)), "")


@pytest.mark.parametrize("kind", ["shared", "private"])
def test_the_logs_of_code_in_a_memfd_are_kept(runtime, record, kind):
    data = record("env", f"CODE_MAP={kind}", runtime, *REUSE)
    assert called(data) == exactly("a", "b")
    assert "warning" not in record.said


@pytest.mark.parametrize("flags", [(), ("-z",), ("-k", "boottime")])
def test_no_sample_gets_another_name_however_quickly_code_changes(runtime, record, flags):
    words = [word for name in "abcdef" for word in (f"list={name}", f"run={name}")]
    names = called(record(*flags, runtime, "map", *words))
    assert sorted(names) == list("abcdef")
    assert all(truth in name.split(" | ") for truth in names for name in names[truth])


def test_through_a_pipe(tmp_path, runtime):
    data = tmp_path / "saved"
    with data.open("wb") as saved:
        command = PERFSYM, "record", "-N", *EVENT, "-o", "-", runtime, *REUSE, "unlink"
        with started(*command, stdout=saved, env={"RECORDING": str(data)}) as recorder:
            assert recorder.wait(PATIENCE) == 0
    piped = perfsym(*SCRIPT, "-i", "-", input=data.read_bytes()).stdout.decode()
    assert names_by_truth(parse_samples(piped)) == called(data) == exactly("a", "b")
    assert run(need("perf"), "script", "-i", "-", "-F", "tid", input=data.read_bytes()).stdout


def test_a_pipes_reader_waits_for_a_map_that_comes_late(tmp_path, runtime):
    words = *["run=a"] * 8, "map", "list=a"
    recorded = perfsym("record", "-N", *EVENT, "-o", "-", runtime, *words, input=b"")
    remove_logs(tmp_path, recorded.stderr.decode())
    piped = perfsym(*SCRIPT, "-i", "-", input=recorded.stdout).stdout.decode()
    assert names_by_truth(parse_samples(piped)) == exactly("a")


@pytest.mark.parametrize("target", ["-p", "-a"])
def test_a_program_that_runs_already(tmp_path, runtime, target):
    need_sampling(*["-a"] * (target == "-a"))
    data = tmp_path / "perf.data"
    words = "map", "list=old", "list=a", "say=ready", *REUSE[2:], "unlink"
    with started(runtime, *words, env={"RECORDING": str(data)}) as process:
        while process.stderr.readline().strip() != "ready":
            pass
        flags = (target, process.pid) if target == "-p" else (target,)
        with started(PERFSYM, "record", "-N", *EVENT, "-o", data, *flags) as recorder:
            assert process.wait(PATIENCE) == 0
            recorder.terminate()
            recorder.wait(PATIENCE)
    assert called(data, "--pid", process.pid) == exactly("a", "b")
    # perf looks for a perf map only in memory of this name.
    maps = perfsym("script", "--show-mmap-events", "-F", "pid", "-i", data).stdout
    assert re.search(rf"MMAP2 {process.pid}/.*x[ps] //anon$", maps, re.MULTILINE)


def test_names_outlive_a_container(runtime, record):
    contain = need("unshare"), "-rmpf", "sh", "-c"
    if run(*contain, "mount -t tmpfs none /tmp", status=None).returncode:
        pytest.skip("namespaces are not permitted here")
    # Its /tmp hides the program and the recording, but not the folder that it is in already.
    script = "exec 3<$0; mount -t tmpfs none /tmp; RECORDING=perf.data /dev/fd/3 $* 2>/dev/null"
    assert called(record(*contain, script, runtime, *REUSE)) == exactly("a", "b")


def test_a_jitdump_is_kept(runtime, record):
    data = record(runtime, *["dump", "load=a", "run=a", "load=b", "run=b"])
    assert called(data) == exactly("a", "b")
    assert "ret" in perfsym("annotate", "-i", data, "--stdio", "a").stdout


def test_a_forked_child_and_its_parent_go_their_own_ways(runtime, record):
    child = "( run=old map sync list=child sync run=child )"
    words = f"map list=old sync {child} wait sync ( run=old ) sync list=parent sync run=parent wait"
    names = called(record(runtime, *words.split()))
    assert (names["child"], names["parent"]) == ({"child"}, {"parent"})
    assert all("old" in name.split(" | ") for name in names["old"])


@contextlib.contextmanager
def forked_worker(tmp_path, runtime, before, after):
    """Yields the pid of a child that runs `a`. Its parent obeys words before and after the fork."""
    words = f"{before} nap ( until=a ) nap {after} say=ready wait".split()
    with started(runtime, *words, stdin=subprocess.PIPE, cwd=tmp_path) as parent:
        said = [parent.stderr.readline() for _ in range(3)]
        try:
            yield max(
                int(pid) for pid in re.findall(r"\d+", "".join(said)) if int(pid) != parent.pid
            )
        finally:
            parent.communicate("\n", timeout=PATIENCE)
            remove_logs(tmp_path, "".join(said))


def may_read_memory(pid):
    try:
        Path(f"/proc/{pid}/mem").open("rb").close()
    except OSError:
        return False
    return True


@pytest.mark.parametrize(
    ("before", "after", "name"),
    [
        ("map list=old list=a", "", "a"),
        ("dump load=old load=a", "load=later", "a"),
        ("map list=a", "list=later", "a | later"),
        ("map list=a", "scribble list=later", "a"),
        ("map", "scribble list=later", UNKNOWN),
    ],
)
def test_a_worker_that_was_forked_earlier(tmp_path, runtime, before, after, name):
    with forked_worker(tmp_path, runtime, before, after) as worker:
        if "scribble" in after and not may_read_memory(worker):
            pytest.skip("needs to read the memory of another process")
        with started(PERFSYM, "top", *EVENT, "-d0.1", "-p", worker, "-sdso,sym") as top:
            shown = next(line for line in top.stdout if "[JIT]" in line).split("[.] ")[1].strip()
        assert shown == name or (name == UNKNOWN and shown.startswith("0x"))
        data = tmp_path / "worker.data"
        with started(PERFSYM, "record", "-N", *EVENT, "-o", data, "-p", worker) as recorder:
            wait_until(lambda: data.exists() and b"perfsymJ" in data.read_bytes())
            size = data.stat().st_size
            wait_until(lambda: data.stat().st_size > size + 4000)
            recorder.terminate()
            recorder.wait(PATIENCE)
    assert called(data)["a"] == {name}


def test_resolve_asks_a_live_worker_and_not_its_parent(tmp_path, runtime):
    with forked_worker(tmp_path, runtime, "dump load=inherited", "load=later") as worker:
        assert "inherited" in perfsym("resolve", "-p", worker, "0x70000001").stdout


def test_the_next_program_of_a_process_has_its_own_map(runtime, record):
    words = "map list=a sync run=a sync exec map list=b sync run=b"
    names = called(record(runtime, *words.split()))
    assert (names["a"], names["b"]) == ({"a"}, {"b"})


def test_a_map_that_is_written_anew_leaves_the_time_between_in_doubt(runtime, record):
    words = "run=a map list=a sync run=unknown map list=b sync sync run=b"
    names = called(record(runtime, *words.split()))
    assert (names["unknown"], names["b"]) == ({"a | b"}, {"b"})
    assert all("a" in name.split(" | ") for name in names["a"])


def test_a_buffer_may_hold_more_when_a_block_ends_with_a_line(runtime, record):
    words = "map block=a run=b run=b run=b list=b"
    assert called(record(runtime, *words.split())) == {"b": {"a | b"}}


def test_what_an_earlier_process_left_is_not_kept(runtime, record):
    leave = (
        'sh=echo 70000000 8 stale >"$MAP.new"; touch -d yesterday "$MAP.new"; mv "$MAP.new" "$MAP"'
    )
    assert called(record(runtime, leave, "run=a")) == {"a": {UNKNOWN}}


PLANTS = {
    "link": 'ln -s "$PWD/secret" "$MAP"',
    "fifo": 'mkfifo "$MAP"',
    "stranger": 'cp secret "$MAP.x"; chown 1234 "$MAP.x"; mv "$MAP.x" "$MAP"',
}


@pytest.mark.parametrize("plant", ["link", "fifo", pytest.param("stranger", marks=needs_root)])
def test_what_others_plant_is_not_read(tmp_path, runtime, record, plant):
    data = record(
        runtime, "sh=echo 70000000 8 planted | tr a-z A-Z >secret", f"sh={PLANTS[plant]}", "run=a"
    )
    assert b"PLANTED" not in data.read_bytes()
    assert re.search(r"perf map of process \d+ is not kept", record.said)


def test_only_entries_are_kept(runtime, record):
    data = record(runtime, 'sh=echo no entry | tr a-z A-Z >"$MAP"', "append", "list=a", "run=a")
    assert called(data) == exactly("a")
    assert b"NO ENTRY" not in data.read_bytes()


@needs_root
def test_root_keeps_the_map_of_a_process_that_became_another_user(tmp_path, runtime):
    need_sampling("-a")
    data = tmp_path / "perf.data"
    with started(
        runtime, *["pause", "user=1234", "map", "list=a", "run=a", "pause"], stdin=subprocess.PIPE
    ) as process:
        said = process.stderr.readline()
        with started(PERFSYM, "record", "-N", *EVENT, "-o", data, "-a") as recorder:
            wait_until(lambda: data.exists() and b"perfsymJ" in data.read_bytes())
            print(file=process.stdin, flush=True)
            wait_until(lambda: re.search(rb"0x70000000 . a\n", data.read_bytes()))
            process.communicate(timeout=PATIENCE)
            recorder.terminate()
            recorder.wait(PATIENCE)
    remove_logs(tmp_path, said)
    assert called(data, "--pid", process.pid) == exactly("a")


def test_perfs_recording_takes_only_a_map_from_its_processs_life(tmp_path, runtime):
    data, said = tmp_path / "perf.data", tmp_path / "said"
    perf_record(data, "-N", *EVENT, "sh", "-c", f"exec {runtime} map list=a run=a 2>{said}")
    path = Path(said.read_text().strip())
    try:
        assert called(data) == exactly("a")
        before = time.time() - 0.1
        os.utime(write(tmp_path / "copy", data), (0, max(before, data.stat().st_mtime)))
        assert called(tmp_path / "copy") == exactly("a")
        for error in (-(10**6), 1000):
            os.utime(path, (0, time.time() + error))
            assert called(data) == {"a": {UNKNOWN}}
    finally:
        path.unlink()


def test_top_follows_a_reused_address(tmp_path, runtime):
    words = ["map", "list=a", "until=a", "list=b", "until=b"]
    with started(runtime, *words, stdin=subprocess.PIPE) as process:
        said = process.stderr.readline()
        flags = "-d", "0.1", "-p", process.pid, "--sort", "comm,dso,sym"
        with started(PERFSYM, "top", *EVENT, *flags) as top:
            for name in "ab":
                rows = (
                    re.search(r"% +([ab]) +\[JIT\].*\[\.\] (.*\S)", line) for line in top.stdout
                )
                for truth, shown in (row.groups() for row in rows if row):
                    assert truth in shown.split(" | ")
                    if shown == name:
                        break
                else:
                    pytest.fail(f"top ended without showing {name}")
                print(file=process.stdin, flush=True)
    remove_logs(tmp_path, said)


def test_top_gives_a_function_one_row_while_its_dump_grows(tmp_path, runtime):
    words = "dump", "load=a", "say=loaded", "churn"
    with started(runtime, *words, stdin=subprocess.PIPE, cwd=tmp_path) as process:
        assert "loaded\n" in iter(process.stderr.readline, "")
        flags = "-d0.1", "--intervals=600", "-ssym", f"-p{process.pid}"
        with started(PERFSYM, "top", *EVENT, *flags) as top:
            marks = filter(None, (re.search(r"^(#) top: | (a) *$", line) for line in top.stdout))
            shown = ""
            while shown.count("a") < 6:
                mark = next(marks)
                shown += mark[1] or mark[2]
    assert "aa" not in shown


def test_top_keeps_a_childs_inherited_names_when_it_forgets(tmp_path, runtime):
    words = "map", "list=a", "pause", "unlink", "(", "until=a", ")", "wait"
    row = re.compile(r"% +a +/tmp/perf-.*\[\.\] (.*\S)")
    with (
        started(runtime, *words, stdin=subprocess.PIPE) as process,
        Demo(tmp_path).running("rename") as churning,
    ):
        flags = "-v", "-m8M", "-E999", "-z", "-d0.1", "--intervals=600", "-scomm,dso,sym"
        targets = f"-p{process.pid},{churning.pid}"
        with started(PERFSYM, "top", *EVENT, *flags, targets, stderr=subprocess.STDOUT) as top:
            assert any(line.startswith("# top: ") for line in top.stdout)
            print(file=process.stdin, flush=True)
            assert any(row.search(line) for line in top.stdout)
            assert any("forgetting" in line for line in top.stdout)
            rows = filter(None, map(row.search, top.stdout))
            assert [next(rows)[1] for _ in range(3)] == ["a"] * 3


def hot_names(data):
    return [sample.symbols[0] for sample in samples_of(data) if "hotLoop" in sample.symbols[0]]


def assert_names_outlive_the_logs(tmp_path, data):
    maps = {sample.frames[0][1] for sample in samples_of(data)}
    remove_logs(tmp_path, "\n".join(maps))
    assert len(hot_names(data)) > 50


@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--perf-prof"])
def test_node(tmp_path, record, flag):
    need_sampling()
    assert_names_outlive_the_logs(tmp_path, record(need("node"), flag, PROGRAMS / "hot.js"))


def test_java(tmp_path, record):
    need_sampling()
    assert_names_outlive_the_logs(tmp_path, record(*hot_java(tmp_path)))
