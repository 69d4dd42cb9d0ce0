"""perfsym diff, on recordings with known answers and against perf diff."""

import re

import pytest
from support.tools import need, perfsym, run
from support.views import HOSTILE_SYMBOL, USUAL_STACKS, Program, Scenario


@pytest.fixture(scope="module")
def pair(program, tmp_path_factory):
    """Before and after a rebuild and a reboot, under perf's default names."""
    folder = tmp_path_factory.mktemp("pair")
    rebuilt = Program(folder / "rebuilt", "-DREBUILT")
    after = Scenario(rebuilt, base=0x5666_0000_0000, slide=0x200000)
    after.add({"newcomer": 10, "parse": 5, "sys_read": 5})
    before = Scenario(program).add(USUAL_STACKS)
    return before.save(folder / "perf.data.old"), after.save(folder / "perf.data")


def rows(*arguments):
    return perfsym("diff", "-q", "-t|", *arguments).stdout.splitlines()


def test_matches_by_symbol_across_a_rebuild_and_kaslr(pair):
    assert perfsym("diff", "-c", "delta-abs", cwd=pair[0].parent).stdout == (
        "# Event 'cpu-clock'\n"
        "#\n"
        "# Baseline  Delta Abs  Shared Object      Symbol\n"
        "# ........  .........  .................  ............\n"
        "#\n"
        "              +50.00%  demo               [.] newcomer\n"
        "    60.00%    -35.00%  demo               [.] parse\n"
        "    20.00%    -20.00%  demo               [.] render\n"
        "    20.00%     +5.00%  [kernel.kallsyms]  [k] sys_read\n"
    )


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("-c delta -b", ["20.00|+5.00%|sys_read", "20.00|-20.00%|render", "60.00|-35.00%|parse"]),
        ("-c ratio -S sys_read,newcomer", ["20.00|2.500000|sys_read", "|N/A|newcomer"]),
        ("-c wdiff:2,3 -S parse", ["60.00|3000000|parse"]),
        ("-o 0 -S parse,newcomer", ["60.00|-35.00%|parse", "|+50.00%|newcomer"]),
        ("-p -S parse", ["60.00|6000000|-35.00%|5000000|parse"]),
        ("-F -c ratio -S parse", ["60.00|0.833333|5000000 / 6000000|parse"]),
        ("-d [kernel.kallsyms] -C demo", ["20.00|+5.00%|sys_read"]),
        ("-d [kernel.kallsyms] --percentage relative", ["100.00|+0.00%|sys_read"]),
        ("--time ,1.0055:1.0155,", ["100.00|-100.00%|parse", "|+100.00%|sys_read"]),
    ],
)
def test_flags(pair, flags, expected):
    assert [re.sub(r"\[.\] ", "", x) for x in rows("-s", "sym", *flags.split(), *pair)] == expected


def test_other_keys_and_more_recordings(pair):
    assert rows("-s", "comm,dso", *pair, pair[0]) == [
        "20.00|+5.00%|+0.00%|demo|[kernel.kallsyms]",
        "80.00|-5.00%|+0.00%|demo|demo",
    ]
    assert re.fullmatch(r"60.00\|-35.00%\|views.c:\d+", rows("-s", "srcline", *pair)[1])


def test_what_changes_in_every_run_is_ignored(program, tmp_path):
    paths = []
    for pid in 200, 300:
        scenario = Scenario(program, event="cycles:ppp" if pid == 200 else "cycles:P")
        scenario.addresses.update(jit=0x7000_0000 + pid, lib=0x8000_0000 + pid)
        scenario.mmap(pid, 0x7000_0000, 0x1000, "//anon")
        scenario.mmap(pid, 0x8000_0000, 0x1000, "/no/libz.so")
        scenario.kallsyms = scenario.kallsyms.replace("copy_page", f"copy_page.llvm.{pid}")
        scenario.add({"jit": 2, "lib": 1, "copy_page": 1}, pid)
        paths.append(scenario.save(tmp_path / str(pid)))
    assert rows(*paths) == [
        "50.00|+0.00%|[JIT]|[.] [JIT]",
        "25.00|+0.00%|[kernel.kallsyms]|[k] copy_page",
        "25.00|+0.00%|libz.so|[.] [libz.so]",
    ]


def test_agrees_with_perf(program, tmp_path):
    before = Scenario(program).add({"parse": 7, "render": 3, "main": 1}).write(tmp_path / "a")
    after = Scenario(program).add({"parse": 2, "render": 9, "main": 2}).write(tmp_path / "b")
    for method in "delta-abs", "delta", "ratio", "wdiff:2,3":
        flags = "diff", "-p", "-c", method, before, after
        assert (
            perfsym(*flags, "-q").stdout.split() == run(need("perf"), *flags, "-q").stdout.split()
        )


def test_threads_that_are_filtered_out_still_count(program, tmp_path):
    scenario = Scenario(program).add({"parse": 3}).add_thread(101, "helper", {"render": 1})
    path = scenario.save(tmp_path / "a")
    flags = "-s", "sym", "--tid", 101, path, path
    assert rows(*flags) == ["25.00|+0.00%|[.] render"]
    assert rows("--percentage=relative", *flags) == ["100.00|+0.00%|[.] render"]


def test_hostile_names_stay_text(program, tmp_path):
    path = Scenario(program).add_hostile_names().save(tmp_path / "a")
    text = perfsym("diff", "-s", "comm,dso,sym", path, path).stdout
    assert HOSTILE_SYMBOL[1] in text and text.replace("\n", "").isprintable()
    separated = perfsym("diff", "-q", "-t;", "-s", "comm,dso,sym", path, path).stdout
    assert [line.count(";") for line in separated.splitlines()] == [4, 4]


def test_recordings_without_a_common_event(program, pair, tmp_path):
    other = Scenario(program, event="cycles").add({"main": 1}).save(tmp_path / "a")
    errors = perfsym("diff", pair[0], other, status=1).stderr
    assert "cannot compare cycles" in errors and "no event has samples on both sides" in errors


@pytest.mark.parametrize(
    "flags",
    ["-c cycles", "-c wdiff:1", "-o 2", "-t .", "--percentage x", "--stream"],
)
def test_usage_errors(pair, flags):
    assert perfsym("diff", *flags.split(), *pair, status=2).stderr


def test_every_key_is_compared_or_refused(pair):
    keys = perfsym("diff", "-s", "?", *pair, status=2).stderr.partition("keys are:")[2].split()
    statuses = {key: perfsym("diff", "-s", key, *pair, status=None).returncode for key in keys}
    compared = {key for key, status in statuses.items() if status != 2}
    by_place = {"dso", "symbol", "symbol_size", "symoff", "srcline", "srcfile"}
    by_place |= {"type", "typeoff", "typecln"}
    of_spans = {"state", "caller", "waker", "waker_comm", "lock", "lock_type", "syscall", "errno"}
    assert compared == {
        "pid",
        "tgid",
        "comm",
        "comm_nodigit",
        "last_comm",
        "cpu",
        "device",
    } | by_place | of_spans | {"lock_class"}
    assert not any(statuses[key] for key in compared)
