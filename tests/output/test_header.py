"""What a recording says about itself: evlist, buildid-list, --header and --stats."""

import re

import pytest
from support.binaries import build_id_of
from support.kernels import note
from support.perfdata import CONTEXT_USER, KERNEL, Recording, c_string
from support.tools import PERFSYM, compile_program, need, perf_record, perfsym, run, write
from support.tracing import tracing_data


@pytest.fixture
def path(tmp_path):
    return tmp_path / "perf.data"


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    path = tmp_path_factory.mktemp("recorded") / "perf.data"
    events = ["-e", "{cpu-clock,page-faults/period=5/}", "-e", "task-clock:u", "-k", "mono"]
    return perf_record(path, "-N", "-g", *events, "--", "sh", "-c", "seq 300000 > /dev/null")


def both(*arguments):
    return perfsym(*arguments).stdout, run(need("perf"), *arguments).stdout


@pytest.mark.parametrize("flags", [[], ["-F"], ["-g"]])
def test_evlist_is_perfs(recorded, flags):
    ours, theirs = both("evlist", *flags, "-i", recorded)
    assert ours == theirs


def test_evlist_shows_the_attributes_that_perf_does(recorded):
    # What follows a type or a config differs between perf's versions, and so does a zero config.
    ours, theirs = (
        re.sub(r" \(\w+\)|, config: 0(?= |,)", "", text)
        for text in both("evlist", "-v", "-i", recorded)
    )
    assert ours == theirs


def test_evlist_refuses_groups_with_details(path):
    perfsym("evlist", "-g", "-F", "-i", Recording().write(path), status=2)


def test_unnamed_events_get_perfs_names(path):
    recording = Recording()
    recording.names_events = False
    recording.event(type=0, config=0, exclude_guest=1)
    recording.event(type=0, config=5, exclude_kernel=1, exclude_hv=1, precise_ip=2)
    recording.event(type=0, config=1, exclude_host=1)
    recording.event(type=1, config=9)
    recording.event(type=3, config=0x10000, exclude_guest=1)
    recording.event(type=3, config=0x102, exclude_user=1, exclude_guest=1)
    recording.event(type=4, config=0x1A8, exclude_guest=1)
    recording.event(type=17)
    assert perfsym("evlist", "-i", recording.write(path)).stdout.splitlines() == [
        "cycles",
        "branch-misses:upp",
        "instructions:G",
        "dummy:HG",
        "L1-dcache-load-misses",
        "LLC-stores:khH",
        "raw 0x1a8",
        "unknown attr type: 17",
    ]
    ours, theirs = both("evlist", "-i", path)
    assert ours == theirs


@pytest.mark.parametrize("pipe", [False, True])
def test_unnamed_tracepoints_are_named_by_the_tracing_data(path, pipe):
    recording = Recording()
    recording.names_events = False
    recording.event(type=2, config=316)
    recording.event(type=2, config=317)
    data = tracing_data("name: tick\nID: 316\nformat:\n")
    if pipe:
        data = c_string(data)
        recording.raw(recording.frame(66, 0, recording.pack("II", len(data), 0)) + data)
    else:
        recording.features[1] = data
    names = perfsym("evlist", "-i", recording.write(path, pipe=pipe)).stdout
    assert names == "demo:tick\nunknown tracepoint\n"


def test_the_header_is_perfs(recorded):
    varying = ("# event", "# missing", "# MEM_TOPOLOGY", "# bpf", "# btf", "# \t", "# Cannot")
    ours, theirs = (
        [line for line in text.splitlines() if not line.startswith(varying)]
        for text in both("report", "--header-only", "-i", recorded)
    )
    assert ours == theirs


def test_caches_are_listed_as_by_perf(path):
    recording = Recording()
    strings = b"".join(map(recording.string, ["Data", "48K", "0-1"]))
    recording.features[20] = recording.pack("6I", 1, 1, 2, 64, 64, 12) + strings
    for header in both("report", "--header-only", "-I", "-i", recording.write(path)):
        assert "#  L2 Data                 48K [0-1]\n" in header


def test_header_text_stays_text(path):
    Recording(hostname="evil\n\x1b[2J").write(path)
    header = perfsym("script", "--header-only", "-i", path).stdout
    assert "# hostname : evil\\x0a\\x1b[2J\n" in header
    assert "# event : name = cpu-clock, , id = { 100 }, type = 1 (software), size = 128" in header


def test_bpf_functions_are_found_in_the_header(path):
    recording = Recording()
    # A bpf_prog_info with two functions; its pointers are offsets into the arrays after it.
    program = recording.pack("II8sI", 1, 42, b"tagtagta", 8)
    program = program.ljust(104, b"\0") + recording.pack("IIQQ", 2, 2, 8, 24)
    arrays = bytes(8) + recording.words(0xC000, 0xD000) + recording.pack("II", 3, 5)
    sizes = recording.pack("IIIQ", 1, len(program), len(arrays), 0b11001)
    recording.features[25] = sizes + program + arrays
    header = perfsym("script", "--header-only", "-i", recording.write(path)).stdout
    assert "42: addr 0xc000 size 3\n# bpf_prog_info 42: addr 0xd000 size 5\n" in header


def test_stats_are_perfs(recorded):
    ours, theirs = both("report", "--stats", "-i", recorded)
    assert ours.split() == theirs.split()


def test_stats_count_lost_samples_by_event(path):
    recording = Recording()
    recording.event("idle")
    busy = recording.event("busy")
    recording.sample(1, event=busy)
    recording.lost_samples(7, event=busy)
    stats = perfsym("report", "--stats", "-i", recording.write(path)).stdout
    assert " ".join(stats.split()) == (
        "Aggregated stats: TOTAL events: 2 SAMPLE events: 1 (50.0%) LOST_SAMPLES events: 1 (50.0%) "
        "busy stats: SAMPLE events: 1 LOST_SAMPLES events: 7"
    )


def test_buildid_list_is_perfs(recorded):
    ours, theirs = both("buildid-list", "-i", recorded)
    assert sorted(ours.splitlines()) == sorted(theirs.splitlines()) != []


@pytest.mark.parametrize("in_table", [False, True])
def test_buildid_list_with_hits(path, in_table):
    recording = Recording()
    ids = {"/leaf": "11" * 20, "/caller": "22" * 20, "/idle": "33" * 20}
    for index, (name, build_id) in enumerate(ids.items(), 1):
        recording.mmap(1, index << 12, 1 << 12, name, build_id=None if in_table else build_id)
        if in_table:
            recording.build_id(name, build_id)
    recording.sample(0x1000, chain=[CONTEXT_USER, 0x1000, 0x2010])
    recording.write(path)
    hit = f"{ids['/caller']} /caller\n{ids['/leaf']} /leaf\n"
    table = "".join(f"{build_id} {name}\n" for name, build_id in ids.items())
    assert perfsym("buildid-list", "--with-hits", "-i", path).stdout == hit
    assert perfsym("buildid-list", "-i", path).stdout == (table if in_table else hit)


def test_buildid_list_shows_sampled_objects_that_have_no_id():
    recording = Recording()
    for pid, name in enumerate(["/hit", "/hit", "/idle"], 1):
        recording.mmap(pid, 0x1000, 0x1000, name, inode=pid)
    recording.sample(0x1000, pid=1)
    recording.sample(0x1000, pid=2)
    listed = perfsym("buildid-list", "-i", "-", input=recording.to_bytes(pipe=True)).stdout
    assert listed == b" " * 40 + b" /hit\n"


def test_buildid_list_finds_ids_late_in_a_pipe():
    recording = Recording()
    recording.sample(1)
    recording.build_id("[kernel.kallsyms]", "44" * 20, mode=KERNEL)
    recording.raw(recording.frame(67, *recording.build_ids.pop()))
    listed = perfsym("buildid-list", "-i", "-", input=recording.to_bytes(pipe=True)).stdout
    assert listed == b"44" * 20 + b" [kernel.kallsyms]\n"


def test_buildid_list_of_an_elf_file(tmp_path):
    expected = build_id_of(PERFSYM) + "\n"
    assert perfsym("buildid-list", "-i", PERFSYM).stdout == expected
    assert perfsym("buildid-list", PERFSYM).stdout == expected
    bare = compile_program(tmp_path / "bare", "-shared", "-xc", "/dev/null", "-Wl,--build-id=none")
    assert "has no build-id" in perfsym("buildid-list", bare, status=1).stderr


def test_buildid_list_of_a_kernel(tmp_path):
    assert "sys/kernel/notes" in perfsym("buildid-list", "-k", "--root", tmp_path, status=1).stderr
    write(tmp_path / "sys/kernel/notes", note("55" * 20))
    write(tmp_path / "proc/kallsyms", "ffffffff81000000 T _text\nffffffff82000000 T _etext\n")
    assert perfsym("buildid-list", "-k", "--root", tmp_path).stdout == "55" * 20 + "\n"
    assert perfsym("buildid-list", "-m", "--root", tmp_path).stdout.split() == [
        "55" * 20,
        "ffffffff81000000",
        "ffffffff82000000",
        "[kernel.kallsyms]",
    ]


def test_buildid_list_of_a_table_without_pids(path):
    recording = Recording()
    entry = (b"U" * 20).ljust(24, b"\0") + c_string("[kernel.kallsyms]", 64)
    recording.features[2] = recording.frame(0, KERNEL, entry)
    listed = perfsym("buildid-list", "-i", recording.write(path)).stdout
    assert listed == "55" * 20 + " [kernel.kallsyms]\n"
