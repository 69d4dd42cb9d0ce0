"""Probes and breakpoints count what a program is known to do, and leave it unharmed."""

import collections
import os
import re
import subprocess
from pathlib import Path

import pytest
from support.probes import build_probed, hits_in, latency_rows, line_of, need_uprobes
from support.recording import need_sampling, samples_of
from support.tools import (
    PERFSYM,
    compile_program,
    need,
    newer_perf,
    perfsym,
    run,
    started,
    write,
)

FAMILY = 1117  # calls of leaf() in the main thread, a thread, a child, and after an exec


@pytest.fixture(scope="module")
def probed(tmp_path_factory):
    need_uprobes()
    return build_probed(tmp_path_factory.mktemp("probed") / "probed")


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    need_uprobes()
    path = tmp_path_factory.mktemp("shop") / "shop"
    return compile_program(path, "-O2", "-g", "probed.cc", compiler="g++")


@pytest.fixture
def check(tmp_path):
    """Records the events, and checks how many hits each has. The command must succeed."""

    def record_and_check(expected, *arguments, **options):
        data = tmp_path / "perf.data"
        result = perfsym("record", "-No", data, "-e", ",".join(expected), *arguments, **options)
        assert hits_in(data, PERFSYM) == collections.Counter(expected), result.stderr
        return result.stderr

    return record_and_check


def test_new_threads_and_children_are_counted(probed, check):
    check({f"uprobe:{probed}:leaf": FAMILY, f"uretprobe:{probed}:leaf": FAMILY}, probed, "family")


def test_a_target_without_rights_can_still_fork(probed, check):
    if os.geteuid():
        pytest.skip("needs root")
    command = "/proc/self/exe"  # which nobody can run, wherever it is
    check(
        {f"uprobe:{probed}:leaf": FAMILY}, "bash", "-c", f"exec -a {command} {probed} nobody family"
    )


def test_a_thread_that_keeps_moving_is_counted_exactly(probed):
    arguments = "-e", f"uprobe:{probed}:leaf", probed, "wander"
    assert "wrote 20000 samples" in perfsym("record", "-No", "/dev/null", *arguments).stderr
    assert perfsym("stat", "-x|", *arguments).stderr.startswith("20000|")


def test_a_group_of_probes_follows_the_target(probed):
    group = f"{{uprobe:{probed}:leaf,uprobe:{probed}:nap}}"
    pinned = need("taskset"), "-c", min(os.sched_getaffinity(0))
    counts = perfsym("stat", "-x|", "-e", group, *pinned, probed, "family", "naps").stderr
    assert re.findall(r"^\d+", counts, re.MULTILINE) == [str(FAMILY), "3"]


def test_no_inherit_counts_one_thread(probed, check):
    check(
        {f"uprobe:{probed}:leaf/no-inherit/": 10, f"uretprobe:{probed}:leaf": FAMILY},
        probed,
        "family",
    )
    check({f"uprobe:{probed}:leaf": 10}, "-i", probed, "family")


def test_a_command_counts_from_its_exec(probed, check):
    check({"uprobe:libc:execve": 1, "uprobe:libc.so.6:getppid": 9}, probed, "family", "getppid")


@pytest.mark.parametrize(("flag", "count"), [("-p", FAMILY), ("-t", 10)])
def test_a_running_target_is_counted_and_a_stranger_is_not(probed, tmp_path, flag, count):
    data = tmp_path / "perf.data"
    with started(probed, "wait", "family", stdin=subprocess.PIPE) as target:
        target.stdout.readline()
        arguments = "record", "-No", data, "-e", "uprobe:probed:leaf", flag, target.pid
        with started(PERFSYM, *arguments) as recorder:
            assert "recording" in recorder.stderr.readline()
            run(probed, "seven")
            target.communicate("\n")
            assert (target.returncode, recorder.wait()) == (0, 0)
    assert hits_in(data, PERFSYM) == {"uprobe:probed:leaf": count}


def test_a_deleted_program_is_probed_through_its_process(probed, tmp_path):
    copy = write(tmp_path / "gone", probed)
    with started(copy, "wait", "seven", stdin=subprocess.PIPE) as target:
        target.stdout.readline()
        copy.unlink()
        with started(
            PERFSYM, "record", "-No", "/dev/null", "-e", "uprobe:gone:leaf", "-p", target.pid
        ) as recorder:
            assert "recording" in recorder.stderr.readline()
            target.communicate("\n")
            assert "wrote 7 samples" in recorder.communicate()[1]


def test_a_pid_namespace_changes_nothing(probed):
    unshare = need("unshare"), "--pid", "--fork", "--mount-proc"
    if run(*unshare, "true", status=None).returncode:
        pytest.skip("needs a pid namespace")
    record = PERFSYM, "record", "-No", "/dev/null", "-e", f"uprobe:{probed}:leaf"
    assert f"wrote {FAMILY} samples" in run(*unshare, *record, probed, "family").stderr


def test_the_whole_system_and_a_period(probed, tmp_path, check):
    own = write(tmp_path / "own", probed)
    check({f"uprobe:{own}:leaf": 7}, "-a", own, "seven")
    event = f"uprobe:{own}:leaf/period=10,name=tenth/"
    result = perfsym(
        "record",
        "-No",
        "/dev/null",
        "-ie",
        event,
        "taskset",
        "-c",
        min(os.sched_getaffinity(0)),
        own,
        "seven",
        "seven",
        "seven",
    )
    assert "wrote 2 samples" in result.stderr


@pytest.mark.parametrize("perf", [lambda: need("perf"), newer_perf], ids=["perf", "newer"])
@pytest.mark.parametrize("is_pipe", [False, True])
def test_perf_reads_probes_and_no_pointer_is_stored(probed, tmp_path, perf, is_pipe):
    tool, data = perf(), tmp_path / "perf.data"
    expected = {f"uprobe:{probed}:everywhere": 9, f"uretprobe:{probed}:leaf": 8, "mem:watched:w": 7}
    arguments = "-gie", ",".join(expected), probed, "inlined", "seven"
    if is_pipe:
        write(data, perfsym("record", "-No", "-", *arguments, input=b"").stdout)
    else:
        perfsym("record", "-No", data, *arguments)
    assert hits_in(data, tool) == expected
    assert "leaf" in run(tool, "report", "--stdio", "-i", data, "-s", "sym").stdout or is_pipe
    attributes = run(tool, "evlist", "-vi", data).stdout.splitlines()
    assert not [line for line in attributes if "probe:" in line and "config1" in line]


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [("gcc", ()), ("gcc", ("-O0", "-no-pie")), ("gcc", ("-gsplit-dwarf",)), ("clang", ("-O1",))],
)
def test_each_copy_of_a_function_and_of_a_line(tmp_path, check, compiler, flags):
    need_uprobes()
    program = build_probed(tmp_path / "probed", *flags, compiler=compiler)
    hits = {"everywhere": 9, line_of("in everywhere"): 9, f"programs/{line_of('in the loop')}": 7}
    if compiler == "gcc":
        hits[line_of("the loop")] = 1
    check({f"uprobe:{program}:{place}": n for place, n in hits.items()}, "-i", program, "inlined")


def test_a_path_from_the_builds_folder_beats_a_longer_one(tmp_path, check):
    need_uprobes()
    write(tmp_path / "lib/a.c", "void f(void); int main(void) { f(); f(); }")
    write(tmp_path / "arch/lib/a.c", "void f(void) {}")
    run(need("gcc"), "-g", "lib/a.c", "arch/lib/a.c", cwd=tmp_path)
    check({"uprobe:a.out:lib/a.c:1": 1, "uprobe:a.out:arch/lib/a.c:1": 2}, "./a.out", cwd=tmp_path)


def test_offsets_and_addresses(tmp_path, check):
    need_uprobes()
    program = build_probed(tmp_path / "probed", "-no-pie")
    listing = run(need("objdump"), "-F", "--disassemble=leaf", program).stdout
    offset = re.search(r"<leaf> \(File Offset: (0x\w+)", listing)[1]
    first, second = (
        int(at, 16) for at in re.findall(r"^ +(\w+):\t.*\t", listing, re.MULTILINE)[:2]
    )
    places = offset, hex(second), f"leaf+{second - first}"
    check({f"uprobe:{program}:{place}": 7 for place in places}, "-i", program, "seven")


def test_a_stripped_program_and_its_debug_file(probed, tmp_path, check):
    stripped = tmp_path / "bin/stripped"
    run(need("strip"), write(stripped, probed))
    error = perfsym(
        "record", "-e", f"uprobe:{stripped}:leaf", "true", status=1, cwd=tmp_path
    ).stderr
    assert "has no function leaf, and no DWARF" in error
    run(need("objcopy"), "--only-keep-debug", probed, tmp_path / "debug")
    perfsym("buildid-cache", "-a", tmp_path / "debug")
    path = f"{stripped.parent}:{os.environ['PATH']}"
    hits = {"uprobe:stripped:leaf": 1, "uprobe:stripped:everywhere": 9}
    check(hits, "-i", "stripped", "inlined", env={"PATH": path})


def test_clones_parts_namesakes_and_ifuncs(tmp_path, check):
    need_uprobes()
    sources = "probed_clones.c", "-xc", "-"
    other = "__attribute__((noinline)) static void twin(volatile int *p) { *p = 2; }\n"
    other += "void call_twin(volatile int *p) { twin(p); }\n"
    program = tmp_path / "clones"
    run(
        need("gcc"),
        "-O2",
        "-g",
        "-o",
        program,
        *sources,
        input=other,
        cwd=Path(__file__).parent.parent / "programs",
    )
    symbols = run(need("nm"), program).stdout
    assert all(name in symbols for name in ("cloned.constprop", "split.part", "rare.cold"))
    hits = {"twin": 2, "cloned": 3, "split": 4, "rare": 5, "chosen": 6}
    notes = check({f"uprobe:{program}:{name}": n for name, n in hits.items()}, "-i", program)
    assert "chosen is an IFUNC" in notes


def test_a_function_with_too_many_copies_still_has_returns(tmp_path, check):
    need_uprobes()
    source = "volatile int n; static inline __attribute__((always_inline)) void f(void) { n++; }\n"
    source += f"void (*volatile g)(void) = f; int main(void) {{ {'f(); ' * 257} g(); }}"
    program = compile_program(tmp_path / "many", "-O1", "-g", write(tmp_path / "many.c", source))
    assert "misses the calls that were inlined" in check({f"uretprobe:{program}:f": 1}, program)
    assert "limit of 256" in perfsym("stat", "-e", f"uprobe:{program}:f", program, status=1).stderr


def test_the_c_librarys_string_functions(tmp_path):
    need_uprobes()
    source = "#include <string.h>\nint main(int n, char **words) { char text[9] = {0};\n"
    source += "for (int i = 0; i < 50 * (n - 1); i++) { memset(text, 1, 8); n += !strlen(text); } }"
    program = compile_program(tmp_path / "strings", "-fno-builtin", write(tmp_path / "s.c", source))
    arguments = "stat", "-x|", "-ie", "uprobe:libc:memset,uprobe:libc:strlen", program
    counts = re.findall(r"^\d+", perfsym(*arguments, "go").stderr, re.MULTILINE)
    assert counts == ["50", "50"]


def test_cxx_names(shop, check):
    hits = {
        "shop::Cart::put": 5,
        "shop::Cart::put(int)": 2,
        "shop::Cart::put(char const*,int)": 3,
        "_ZN4shop4Cart3putEi": 2,
        "shop::Cart::operator<<": 4,
        "shop::Pair<int, long>::add": 6,
        "shop::Pair::add": 13,
        "shop::hidden": 8,
        "bank::hidden:u": 9,
    }
    check({f"uprobe:{shop}:{name}": count for name, count in hits.items()}, "-i", shop)


def test_an_exception_passes_a_probed_return(shop, check):
    check({f"uprobe:{shop}:shop::pay": 10, f"uretprobe:{shop}:shop::pay": 5}, "-i", shop)


def test_a_tail_call_is_probed_only_if_nothing_below_it_throws(tmp_path, check):
    need_uprobes()
    source = """#include <unistd.h>
#define KEEP extern "C" __attribute__((noipa))
KEEP int thrower(int n) { if (n) throw n; return 0; }
KEEP int middle(int n) { return thrower(n) + 1; }
KEEP int risky(int n) { return middle(n); }
KEEP int harmless(int n) { return usleep(n); }
int main() { harmless(1); try { risky(1); } catch (int) {} }
"""
    program = compile_program(
        tmp_path / "p", "-O2", write(tmp_path / "p.cc", source), compiler="g++"
    )
    check({f"uretprobe:{program}:harmless": 1}, program)
    error = perfsym("stat", "-e", f"uretprobe:{program}:risky", program, status=1).stderr
    assert "an exception that met the return probe would end the program" in error


def test_go_counts_a_call_once_though_its_stack_grows(tmp_path, check):
    need_uprobes()
    source = """package main
//go:noinline
func down(n int) int { var a [64]int; if n == 0 { return 0 }; a[n%64] = down(n-1); return a[1] }
func main() { down(999) }
"""
    program = tmp_path / "down"
    run(need("go"), "build", "-o", program, write(tmp_path / "down.go", source))
    check({f"uprobe:{program}:main.down": 1000}, program)
    error = perfsym(
        "record", "-e", f"uretprobe:{program}:main.down", program, status=1, cwd=tmp_path
    )
    assert "Go moves and walks its stacks" in error.stderr


@pytest.mark.parametrize("flags", [(), ("-no-pie", '-DMOVED="4096"')])
def test_markers(tmp_path, check, flags):
    need_uprobes()
    program = build_probed(tmp_path / "probed", *flags)
    hits = {
        f"sdt:{program}:shop:guarded": 3,
        f"usdt:{program}:order-done": 6,
        f"uprobe:{program}:%bank:paid": 3,
        f"uprobe:{program}:shop:paid": 3,
    }
    check(hits, "-i", program, "markers")


def test_unwound_stacks_are_whole_beside_a_probed_return(probed, tmp_path):
    data, events = tmp_path / "perf.data", f"uprobe:{probed}:descend,uretprobe:{probed}:descend"
    perfsym("record", "-o", data, "--call-graph", "dwarf", "-ie", events, probed, "recursion")
    stacks = [sample.symbols for sample in samples_of(data)]
    assert [stack.index("main") for stack in stacks] == [1, 2, 3, 4, 5, 5, 4, 3, 2, 1]
    assert {name for stack in stacks for name in stack[: stack.index("main")]} == {"descend"}


def test_a_listing_has_the_files_code_while_it_is_probed(probed, tmp_path):
    own, data = write(tmp_path / "own", probed), tmp_path / "perf.data"
    event = f"uprobe:{own}:leaf"
    perfsym("record", "-No", data, "-e", event, own, "seven")
    annotate = PERFSYM, "annotate", "--stdio", "-i", data
    assert perfsym("stat", "-e", event, *annotate).stdout == run(*annotate).stdout
    # A probe's sample is at its own instruction, which here reads `total`.
    assert "long" in perfsym("report", "--stdio", "-s", "type", "-i", data).stdout


def test_top_shows_a_probe(probed):
    with started(probed, "wait", "seven", stdin=subprocess.PIPE) as target:
        target.stdout.readline()
        flags = "--stdio", "-d", "0.1", "-e", "uprobe:probed:leaf", "-p", target.pid
        with started(PERFSYM, "top", *flags) as top:
            top.stdout.readline()
            target.communicate("\n")
            assert re.search(r"100.00% +probed +\[.\] leaf", top.stdout.read())


def test_stat_counts_each_run(probed):
    hits = {f"uprobe:{probed}:leaf": FAMILY + 8, f"uprobe:{probed}:everywhere": 9}
    for expected, flags in (hits, ("-r", "2")), ({**hits, "mem:watched:w:u": 7}, ()):
        arguments = "-x|", "-e", ",".join(expected), *flags, probed, "family", "inlined", "seven"
        rows = [line.split("|") for line in perfsym("stat", *arguments).stderr.splitlines()]
        assert {row[2]: int(row[0]) for row in rows if len(row) > 2} == expected


# Latency


def test_latency_in_one_command(probed):
    events = f"uprobe:{probed}:nap,uprobe:{probed}:descend"
    words = "naps", "deep", "escape"
    result = perfsym("latency", "--field-separator=|", "-e", events, probed, *words)
    rows = latency_rows(result.stdout)
    assert {name: count for name, (count, _) in rows.items()} == {"nap": 3, "descend": 101}
    assert rows["nap"][1] >= 2_000_000
    assert "left out 4 spans" in result.stderr


def test_latency_by_caller(probed):
    flags = "--field-separator=|", "-s", "caller", "-e", f"uprobe:{probed}:leaf"
    rows = latency_rows(perfsym("latency", *flags, probed, "inlined").stdout)
    assert {name: count for name, (count, _) in rows.items()} == {"first_user": 1}


def test_a_recording_is_paired_by_its_probes(probed, tmp_path):
    data, events = tmp_path / "perf.data", f"uprobe:{probed}:leaf,uretprobe:{probed}:leaf"
    perfsym("record", "-o", data, "-e", events, probed, "family")
    for verb in (
        ("latency", "--field-separator=|"),
        ("report", "-t|", "-s", "sym", "-e", "call-time"),
        ("report", "-t|", "-s", "sym", "--span", events),
    ):
        assert latency_rows(perfsym(*verb, "-i", data).stdout)["leaf"][0] == FAMILY


# Breakpoints


@pytest.fixture
def breakpoints():
    need_sampling("-e", "mem:0x1000:w:u")


@pytest.mark.usefixtures("breakpoints")
@pytest.mark.parametrize("layout", ["-pie", "-no-pie"])
def test_a_variable_is_watched_until_an_exec(tmp_path, check, layout):
    program = build_probed(tmp_path / "probed", layout)
    hits = {"mem:watched:w:u": 8, "mem:table+16/1:w:u": 5, "mem:main:x:u": 1}
    check(hits, program, "variables")


@pytest.mark.usefixtures("breakpoints")
def test_an_address_is_watched_as_in_perf(tmp_path, check):
    program = build_probed(tmp_path / "probed", "-no-pie")
    address = re.search(r"(\w+) B watched", run(need("nm"), program).stdout)[1]
    check({f"mem:0x{address}/8:w:u": 7}, program, "seven")
    error = perfsym("record", "-e", "mem:watched", tmp_path / "none", status=1, cwd=tmp_path).stderr
    assert "cannot run" in error
