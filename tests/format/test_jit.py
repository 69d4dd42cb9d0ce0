"""Perf maps and jitdumps: made up for each rule, and from real node and java."""

import os
import re
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest
from support.binaries import UNKNOWN, names_in, sources_in
from support.jit import CODE, DUMP, MAP, Dump, hot_java, record
from support.tools import PROGRAMS, need, perf_record, perfsym, run, write


def names_by_map(root, text, offsets):
    write(root / MAP[1:], text)
    return names_in(record(root, offsets), "--root", root)


def test_a_map_is_read_as_runtimes_write_it(tmp_path):
    text = (
        b"10000 10 plain\n0x10010 0x10 with spaces (and more)\r\n\nnot a line\n10020 10\n"
        b"10030 0 empty\n1004A\t6\tupper\n10050 10 bell\a\n10060 10 cut sho"
    )
    assert names_by_map(tmp_path, text, [0xF, 0x10, 0x20, 0x30, 0x4A, 0x50, 0x60, 0x70]) == [
        *("plain", "with spaces (and more)", UNKNOWN, UNKNOWN),
        *("upper", "bell\\x07", "cut sho", UNKNOWN),
    ]


def test_without_times_an_address_shows_all_its_names(tmp_path):
    text = b"10010 10 buried\n10000 40 old\n10020 10 new\n10020 8 newest\n10000 40 old\n"
    names = names_by_map(tmp_path, text, [0, 0x10, 0x20, 0x28, 0x30])
    assert names == ["old", "buried | old", "old | new | newest", "old | new", "old"]


def test_many_overlapping_entries_load(tmp_path):
    text = "".join(f"{CODE + i:x} {400_000 - 2 * i:x} f{i}\n" for i in range(100_000))
    some = " | ".join(f"f{i}" for i in range(8))
    assert names_by_map(tmp_path, text.encode(), [0, 0xFFFF]) == ["f0", f"{some} | ..."]


def test_a_map_without_one_readable_line_is_explained(tmp_path):
    assert names_by_map(tmp_path, "10000 10 wide\n".encode("utf-16"), [0]) == [UNKNOWN]
    source = sources_in(record(tmp_path, [0]), "--root", tmp_path)[f"{tmp_path}{MAP}"]
    assert (source["verdict"], source["used_for"]) == ("rejected", [])
    assert "START SIZE NAME" in source["reason"]


def test_a_missing_map_has_a_fix(tmp_path):
    sources = sources_in(record(tmp_path, [0]), "--root", tmp_path)
    assert "--perf-basic-prof" in sources[f"{tmp_path}{MAP}"]["fix"]


def test_a_container_has_its_own_pid_and_tmp(tmp_path):
    script = (
        'mount -t tmpfs none /tmp && echo "10000 10 inside" >/tmp/perf-$$.map && echo && exec cat'
    )
    command = [need("unshare"), "-rmpf", "sh", "-c", script]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as outer:
        if not outer.stdout.readline():
            pytest.skip("namespaces are not permitted here")
        pid = int(run(need("pgrep"), "-P", outer.pid).stdout)
        data = record(tmp_path, [0], pid=pid)
        assert names_in(data) == ["inside"]
        # A process that began after the recording is another one.
        os.utime(data, (0, time.time() - 100))
        assert names_in(data) == [UNKNOWN]


def names_by_dump(root, data, samples, **more):
    write(root / DUMP[1:], data)
    return names_in(record(root, samples, with_dump=True, **more), "--root", root)


@pytest.mark.parametrize("order", "<>")
def test_loads_and_moves_take_effect_at_their_time(tmp_path, order):
    dump = Dump(order).load(100, 0, "first", 1).add(99, 150, b"unknown").load(200, 0, "second", 2)
    dump.move(300, 0, 0x40, 2)
    samples = [(0, 99), (0, 100), (0, 199), (0, 200), (0x40, 299), (0x40, 300), (0, 301)]
    names = names_by_dump(tmp_path, dump.data, samples)
    assert names == [UNKNOWN, "first", "first", "second", UNKNOWN, "second", UNKNOWN]


@pytest.mark.parametrize(("monotonic", "flags"), [(False, 0), (True, 1)])
def test_on_another_clock_a_reused_address_shows_both_names(tmp_path, monotonic, flags):
    dump = Dump(flags=flags).load(500, 0, "first").load(600, 0, "second").load(700, 16, "only")
    names = names_by_dump(tmp_path, dump.data, [(0, 550), (16, 551)], monotonic=monotonic)
    assert names == ["first | second", "only"]
    sources = sources_in(tmp_path / "perf.data", "--root", tmp_path)
    assert "-k mono" in sources[f"{tmp_path}{DUMP}"]["fix"]


def test_a_map_names_only_what_the_dump_never_had(tmp_path):
    write(tmp_path / MAP[1:], b"10000 10 later\n10010 10 mapped\n")
    names = names_by_dump(tmp_path, Dump().load(100, 0, "later").data, [(0, 50), (16, 51)])
    assert names == [UNKNOWN, "mapped"]


def test_a_damaged_dump_gives_what_is_whole(tmp_path):
    whole = Dump().load(10, 0, "whole").data
    cut = Dump().load(10, 0, "whole").load(11, 16, "cut").data[:-20]
    for data in (cut, whole + bytes(64)):
        assert names_by_dump(tmp_path, data, [0, 16]) == ["whole", UNKNOWN]
    assert names_by_dump(tmp_path, b"no jitdump at all", [0]) == [UNKNOWN]


@pytest.mark.parametrize(("padding", "bias"), [(0, 0), (0xDEADBEEF, 64)])
def test_lines_and_code_follow_a_move(tmp_path, padding, bias):
    dump = Dump(padding=padding).lines(9, 0, (bias, 3, b"app.js"), (bias + 1, 7, b"\xff"))
    dump.load(10, 0, "moved", code=b"\x55\x0f\xa2" + b"\x90" * 13).move(20, 0, 0x40, 0)
    write(tmp_path / DUMP[1:], dump.data)
    flags = ["-i", record(tmp_path, [0x40, 0x41], with_dump=True), "--root", tmp_path]
    lines = perfsym("script", *flags, "-F", "ip,sym,srcline").stdout
    assert re.findall(r"app.js:\d+", lines) == ["app.js:3", "app.js:7"]
    assert "cpuid" in perfsym("annotate", *flags, "--stdio", "moved").stdout


@pytest.fixture
def record_runtime(tmp_path):
    """Records a command, and afterwards removes the map that it left in /tmp."""
    maps = []

    def record_command(*command):
        data = tmp_path / "perf.data"
        perf_record(data, "-N", "-k", "mono", "-e", "cpu-clock:u", *command, cwd=tmp_path)
        pids = run("perf", "script", "-i", data, "-F", "pid").stdout.split()
        maps.extend(Path(f"/tmp/perf-{pid}.map") for pid in set(pids))
        return data

    yield record_command
    for path in maps:
        path.unlink(missing_ok=True)


def hot_samples(script_output):
    lines = script_output.splitlines()
    return Counter(" ".join(line.split()) for line in lines if "hotLoop" in line)


def assert_agrees_with_perf(ours, theirs):
    fields = ["-F", "ip,sym,symoff"]
    expected = hot_samples(run("perf", "script", "-i", theirs, *fields).stdout)
    assert expected.total() > 50
    assert hot_samples(perfsym("script", "-i", ours, *fields).stdout) == expected


def test_node_with_a_map(record_runtime):
    data = record_runtime(need("node"), "--perf-basic-prof", PROGRAMS / "hot.js")
    assert_agrees_with_perf(data, data)


def test_node_with_a_jitdump_needs_no_inject(tmp_path, record_runtime):
    data = record_runtime(need("node"), "--perf-prof", PROGRAMS / "hot.js")
    injected = tmp_path / "injected.data"
    run("perf", "inject", "--jit", "-i", data, "-o", injected, cwd=tmp_path)
    assert_agrees_with_perf(data, injected)
    assert_agrees_with_perf(injected, injected)
    lines = perfsym("script", "-i", data, "-F", "ip,sym,srcline").stdout
    assert Counter(re.findall(r"hot\.js:(\d+)\n(?=.*hotLoop)", lines)).most_common(1)[0][0] == "3"


def test_java_with_a_map(tmp_path, record_runtime):
    data = record_runtime(*hot_java(tmp_path))
    assert_agrees_with_perf(data, data)
