"""`report --callers`, and the keys for cgroups and pools of threads."""

import json
import random
from collections import Counter

import pytest
from support.binaries import map_program, symbols_of
from support.perfdata import CONTEXT_USER, Recording
from support.shop import CGROUP_RECORD, usual_shop
from support.tools import compile_program, need, newer_perf, perfsym, run, write
from support.traced import handover, table


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return usual_shop(tmp_path_factory.mktemp("shop"))


def neighbours(shop, function, *flags):
    (event,) = json.loads(shop.ask("report", "--json", "--callers", function, *flags).stdout)[
        "events"
    ]
    return event, {(row["relation"], row["symbol"]): row["samples"] for row in event["rows"]}


@pytest.mark.threads
def test_random_stacks_with_recursion(shop):
    choose, names = random.Random(2), ["brk", "serve", "parse", "render", "malloc"]
    stacks = [choose.choices(names, k=choose.randint(1, 6)) for _ in range(3000)]
    path = shop.recording([(101, " ".join(each)) for each in stacks]).write(shop.folder / "r.data")
    expected = Counter()
    for stack in stacks:
        calls = {(a, b) for a, b in zip([None, *stack], [*stack, None], strict=True) if a != b}
        expected.update(("caller", a) if a else ("no caller", b) for a, b in calls if b == "parse")
        expected.update(("callee", b) if b else ("self", a) for a, b in calls if a == "parse")
    event, found = neighbours(shop, "parse", path)
    assert found == expected
    assert event["matched_samples"] == sum("parse" in stack for stack in stacks)
    assert neighbours(shop, "parse", path, path)[1] == expected + expected
    by_dso = shop.ask("report", "--json", "--callers=parse", "-s", "dso", path).stdout
    assert all(row["share"] <= 100 for row in json.loads(by_dso)["events"][0]["rows"])


def test_the_heading(shop):
    assert (
        "# Callers and callees of 'malloc': 50.00% of the event count, in 5 samples\n#\n"
        "# Overhead     Share  Relation  Shared Object  Symbol"
    ) in shop.ask("report", "--callers=malloc").stdout


def test_names(shop):
    expected = {("caller", "render"): 1, ("self", "std::map<int, int>::find"): 1}
    assert neighbours(shop, "std::map<int, int>::find")[1] == expected
    assert neighbours(shop, "_ZNSt3mapIiiE4findEv")[1] == expected
    error = shop.ask("report", "--callers=lua", status=1).stderr
    assert "holds 'lua'; there is 'luaD_call', 'luaV_execute'\n" in error


def test_aliases_and_versions(tmp_path):
    source = write(
        tmp_path / "free.c",
        'void cfree(void) {}\nvoid free(void) __attribute__((alias("cfree")));\n'
        'void nap(void) {}\n__asm__(".symver nap, nap@V1, remove");\n',
    )
    flags = "-shared", "-fno-builtin", f"-Wl,--version-script={write(tmp_path / 'map', 'V1 {};')}"
    library = compile_program(tmp_path / "libfree.so", *flags, source)
    recording = Recording()
    bias, symbols = map_program(recording, library), symbols_of(library)
    for name in ("free", "nap@V1"):
        ip = bias + symbols[name].address
        recording.sample(ip, chain=[CONTEXT_USER, ip])
    path = recording.write(tmp_path / "perf.data")
    for name in ("free", "cfree", "nap"):
        report = json.loads(perfsym("report", "--json", "--callers", name, path).stdout)
        assert report["events"][0]["matched_samples"] == 1


def test_filters(shop):
    event, found = neighbours(shop, "malloc", "--comms=nightly")
    assert (event["matched_samples"], found) == (
        1,
        {("caller", "render"): 1, ("self", "malloc"): 1},
    )
    event, found = neighbours(shop, "malloc", "--symbols=parse")
    assert [row["share"] for row in event["rows"]] == [80]
    assert neighbours(shop, "render", "--hide=lua", "--ignore=map")[1] == {
        ("caller", "main"): 2,
        ("self", "render"): 1,
        ("callee", "malloc"): 1,
    }


def test_waits_by_the_callers_of_a_function(tmp_path):
    path = handover().save(tmp_path / "perf.data")
    flags = "--callers=schedule", "-eoffcpu-time", "--comms=server"
    assert ("38000000", "uninterruptible", "caller", "[k] vfs_read") in table(
        path, "max,state", *flags
    )


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--callers=main -g graph", "neither -g nor -b"),
        ("--callers=main --children", "neither --children nor -G"),
        ("-s relation", "the key relation needs report --callers"),
    ],
)
def test_refusals(shop, flags, message):
    assert message in shop.ask("report", *flags.split(), status=2).stderr


def test_a_flat_recording_has_no_callers_and_no_cgroups(tmp_path):
    recording = Recording()
    recording.sample(0x1000)
    path = recording.write(tmp_path / "perf.data")
    assert "record with -g" in perfsym("report", "--callers=main", path, status=2).stderr
    assert "--all-cgroups" in perfsym("report", "-s", "cgroup", path, status=2).stderr


@pytest.mark.threads
def test_a_sample_has_the_path_that_its_cgroup_had_then(tmp_path):
    recording = Recording()
    for path in (None, b"/first", b"/\x1b[2Jsecond"):
        if path:
            recording.record(CGROUP_RECORD, recording.words(7) + path.ljust(16, b"\0"))
        for _ in range(1500):
            recording.sample(0x1000, cgroup=7)
    recording.record(CGROUP_RECORD, recording.words(7))
    assert sorted(table(recording.write(tmp_path / "perf.data"), "samples,cgroup")) == [
        ("1500", "/\\x1b[2Jsecond"),
        ("1500", "/first"),
        ("1500", "unknown"),
    ]


def test_digits_in_names(tmp_path):
    recording = Recording()
    for tid, name in enumerate(["kworker/12:3", "kworker/0:11", "7z", "99", "idle", b"a\x011"], 1):
        recording.comm(tid, name)
        recording.sample(0x1000, tid)
    found = table(recording.write(tmp_path / "perf.data"), "samples,comm_nodigit")
    assert {name: int(count) for count, name in found} == {
        "kworker/<N>:<N>": 2,
        "<N>z": 1,
        "<N>": 1,
        "idle": 1,
        "a\\x01<N>": 1,
    }


@pytest.mark.parametrize("key", ["cgroup", "comm_nodigit"])
def test_the_keys_as_perf_prints_them(shop, key):
    perf = need("perf") if key == "cgroup" else newer_perf()
    flags = "report", "--stdio", "-q", "--no-children", "-g", "none", "-s", key
    assert shop.ask(*flags).stdout.split() == run(perf, *flags, cwd=shop.folder).stdout.split()
