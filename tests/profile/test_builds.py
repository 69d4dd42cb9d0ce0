"""Two builds of one program or module in one recording, and two loads of one build."""

import json
import re
from collections import Counter

import pytest
from support import kernels, pprof
from support.page import listed_parts, page_data
from support.perfdata import CONTEXT_USER, Recording
from support.tools import perfsym, write
from support.views import Program, folded

BASE = 0x5555_0000_0000


def rows(data, *flags):
    text = perfsym("report", "--stdio", "-q", "--no-children", "-i", data, *flags).stdout
    return [" ".join(line.split()) for line in text.splitlines() if line.strip()]


def counts(data, keys, *flags):
    return rows(data, "-g", "none", "-F", f"samples,{keys}", *flags)


def run_program(recording, pid, program, stacks, path=None, **identity):
    recording.comm(pid, "demo")
    recording.mmap(pid, BASE, 0x4000, path or program.path, **identity)
    for stack, count in stacks.items():
        chain = [BASE + program.offsets[name] for name in reversed(stack.split(";"))]
        for _ in range(count):
            recording.sample(chain[0], pid, chain=[CONTEXT_USER, *chain], period=1)


@pytest.fixture(scope="module")
def rebuilt(tmp_path_factory):
    return Program(tmp_path_factory.mktemp("rebuilt"), "-O0")


@pytest.fixture(scope="module", params=["recorded ids", "ids of the files"])
def both(program, rebuilt, tmp_path_factory, request):
    """The first build runs twice, once as a copy. Returns the recording and the builds' tags."""
    folder = tmp_path_factory.mktemp("both")
    recording = Recording()
    runs = (
        (program, {"main;parse": 4, "main;render": 1}, None),
        (rebuilt, {"main;parse": 3}, None),
        (program, {"main;parse": 2}, write(folder / "demo", program.path)),
    )
    for pid, (build, stacks, path) in enumerate(runs, 1):
        identity = {"build_id": build.build_id} if request.param == "recorded ids" else {}
        run_program(recording, pid, build, stacks, path, **identity)
    data = recording.write(folder / "perf.data")
    return data, f"@{program.build_id[:8]}", f"@{rebuilt.build_id[:8]}"


def test_a_report_tags_the_object_or_else_the_function(both):
    data, old, new = both
    assert counts(data, "dso") == [f"7 demo{old}", f"3 demo{new}"]
    assert counts(data, "dso,sym") == [
        f"6 demo{old} [.] parse",
        f"3 demo{new} [.] parse",
        f"1 demo{old} [.] render",
    ]
    assert counts(data, "sym") == [f"6 [.] parse{old}", f"3 [.] parse{new}", "1 [.] render"]
    assert rows(data, "-s", "comm", "-g", "folded,0,caller,count")[1:] == [
        f"6 main{old};parse{old}",
        f"3 main{new};parse{new}",
        f"1 main{old};render",
    ]


def test_a_tag_picks_one_build_and_a_plain_name_both(both):
    data, old, new = both
    assert counts(data, "dso", "--dsos", "demo") == [f"7 demo{old}", f"3 demo{new}"]
    assert counts(data, "dso", "--dsos", f"demo{new}") == [f"3 demo{new}"]
    assert counts(data, "dso", "--symbols", f"parse{old}") == [f"6 demo{old}"]
    assert folded(data, "--dsos", f"demo{new}").total() == 3

    def annotated(name):
        listing = json.loads(perfsym("annotate", "--json", "-i", data, name).stdout)
        return {"@" + function["build"] for function in listing["functions"]}

    assert (annotated("parse"), annotated(f"parse{new}")) == ({old, new}, {new})
    assert re.findall(r"%  \S+demo(\S*)", perfsym("why", "-i", data, f"demo{new}").stdout) == [new]


def test_the_loads_of_one_build_share_a_listing(both, tmp_path):
    def listings(data, *flags):
        text = perfsym("annotate", "--stdio", "-n", "-i", data, *flags, "parse").stdout
        return [int(count) for count in re.findall(r"^ *([1-9]) .*\bnop\b", text, re.MULTILINE)]

    perfsym("archive", "-i", both[0], "-o", tmp_path / "run.psym")
    for data in both[0], tmp_path / "run.psym":
        assert listings(data) == [6, 3]
        assert (listings(data, "--pid", 1), listings(data, "--pid", 3)) == ([4], [2])
    on_page = [counts.total() for _, _, counts in listed_parts(page_data(both[0]))]
    assert sorted(filter(None, on_page)) == [1, 3, 6]


def test_flame_graphs_and_exports(both):
    data, old, new = both
    leaves = {f"parse{old}": 6, f"parse{new}": 3, "render": 1}
    assert folded(data) == {
        f"demo;main{old};parse{old}": 6,
        f"demo;main{new};parse{new}": 3,
        f"demo;main{old};render": 1,
    }
    svg = perfsym("flamegraph", "--format", "svg", "-o", "-", data).stdout
    assert sorted(re.findall(r"<title>(parse\S*)", svg)) == sorted([f"parse{old}", f"parse{new}"])

    exported = json.loads(perfsym("export", "--format", "speedscope", data).stdout)
    frames = exported["shared"]["frames"]
    weights = Counter()
    for profile in exported["profiles"]:
        for stack, weight in zip(profile["samples"], profile["weights"], strict=True):
            weights[frames[stack[-1]]["name"]] += weight
    assert weights == leaves
    assert {frame["file"] for frame in frames} == {f"demo{old}", f"demo{new}"}

    assert pprof.Pprof(data).periods() == {k[len("demo;") :]: n for k, n in folded(data).items()}


def test_diff_matches_a_program_whatever_its_builds(both, rebuilt, tmp_path):
    recording = Recording()
    run_program(recording, 1, rebuilt, {"main;parse": 1}, build_id=rebuilt.build_id)
    after = recording.write(tmp_path / "after.data")
    assert counts(after, "dso,sym") == ["1 demo [.] parse"]
    assert perfsym("diff", "-q", "-t", ",", both[0], after).stdout.splitlines() == [
        "90.00,+10.00%,demo,[.] parse",
        "10.00,-10.00%,demo,[.] render",
    ]
    assert folded(both[0], after) == {"demo;main;parse": 10, "demo;main;render": 1}


def test_an_archive_has_the_same_tags(both, tmp_path):
    perfsym("archive", "-i", both[0], "-o", tmp_path / "run.psym")
    assert counts(tmp_path / "run.psym", "dso,sym") == counts(both[0], "dso,sym")


def test_files_that_are_gone_are_told_apart_by_inode(program, tmp_path):
    recording = Recording()
    files = (7, 100, (8, 1)), (7, 101, (8, 1)), (7, 100, (0, 44))  # the last in a container
    for pid, (inode, generation, device) in enumerate(files, 1):
        identity = {"inode": inode, "generation": generation, "device": device}
        run_program(recording, pid, program, {"parse": 1 << pid}, "/gone/demo", **identity)
    data = recording.write(tmp_path / "perf.data")
    first, second = (re.fullmatch(r"(\d+) (demo@noid-\w{8})", row) for row in counts(data, "dso"))
    assert (first[1], second[1]) == ("10", "4")
    assert counts(data, "dso", "--dsos", second[2]) == [second[0]]


def test_ids_that_begin_alike_get_longer_tags(program, tmp_path):
    recording = Recording()
    for pid in 1, 2:
        run_program(recording, pid, program, {"parse": pid}, build_id=f"{pid:010x}" * 4)
    data = recording.write(tmp_path / "perf.data")
    assert counts(data, "dso") == ["2 demo@0000000002", "1 demo@0000000001"]


@pytest.mark.parametrize("with_ids", [True, False])
def test_modules(tmp_path, with_ids):
    recording = Recording(release=kernels.RELEASE)
    recording.kernel_map(0xFFFF_FFFF_8100_0000, 0x1000)
    loads = (0xC000_0000, 0x1000, "11"), (0xC000_0000, 0x2000, "22"), (0xC010_0000, 0x1000, "11")
    for count, (low, size, id) in enumerate(loads, 2):
        start, id = 0xFFFF_FFFF << 32 | low, id * 20 if with_ids else None
        recording.module_map(start, size, "/src/kt.ko", build_id=id, time=recording.now + 1)
        for _ in range(count):
            recording.sample(start + 8)
    shown = counts(recording.write(tmp_path / "perf.data"), "dso,sym")
    tags = ("11111111", "22222222") if with_ids else (r"noid-\w{8}",) * 2
    assert re.fullmatch(
        rf"6 \[kt\]@{tags[0]} \[k\] \w+,3 \[kt\]@{tags[1]} \[k\] \w+", ",".join(shown)
    )


@pytest.mark.parametrize(("is_patched", "expected"), [(False, [3]), (True, [2, 1])])
def test_a_modules_loads_share_a_listing_unless_one_was_patched(tmp_path, is_patched, expected):
    kernel, module = kernels.build_kernel(tmp_path), kernels.build_module(tmp_path, "demo")
    recording = Recording(release=kernel.release)
    kernels.Boot(kernel).add_maps(recording)
    for count, start in enumerate((0xFFFF_FFFF_C000_0000, 0xFFFF_FFFF_C010_0000), 1):
        boot = kernels.Boot(kernel).load(module, start)
        boot.write_root(tmp_path / "root", proc=False, module_files=True)
        (load,), address = boot.loads, boot.address("demo_work")
        identity = {"build_id": module.build_id, "time": recording.now + 1}
        recording.module_map(start, load.size, load.path, **identity)
        if is_patched and count == 1:
            recording.text_poke(address, boot.bytes_at("demo_work", 1), b"\xcc")
        for _ in range(count):
            recording.sample(address)
    flags = "-i", recording.write(tmp_path / "perf.data"), "--root", tmp_path / "root"
    listed = json.loads(perfsym("annotate", "--json", *flags, "demo_work").stdout)["functions"]
    assert [function["instructions"][0]["samples"][0] for function in listed] == expected
