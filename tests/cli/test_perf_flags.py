"""The flags and verbs of perf that perfsym does not implement: idle ones, and refusals."""

import functools
import re

import pytest
from support import jit
from support.perfdata import Recording
from support.recording import need_sampling
from support.terminal import Terminal
from support.tools import BUILD, ROOT, need, newer_perf, perfsym, run, verbs, write

IDLE, REFUSED = "Flags of perf that have nothing to do", "Flags of perf that are refused"
SHARED_VERBS = (
    "record,top,stat,stat record,stat report,list,report,script,annotate,diff,evlist,inject,"
    "buildid-list,buildid-cache,kvm,sched latency,sched timehist,lock contention,trace,data convert"
)


@functools.cache
def sections(verb):
    """The tags of a manual page's flags, such as "-r, --realtime N": our own, idle and refused."""
    page = (BUILD / f"manual/man1/perfsym-{verb.replace(' ', '-')}.1").read_text()
    options = page.split(".SH OPTIONS")[1].split(".SH")[0].replace("\\-", "-").replace("\\:", "")
    rest, _, refused = options.partition(REFUSED)
    own, _, idle = rest.partition(IDLE)
    return [re.findall(r"^\.B\n\\&(.*)", part, re.MULTILINE) for part in (own, idle, refused)]


def spellings(tags):
    return [
        word for tag in tags for word in re.findall(r"(?:^|, )(-[\w-]+)", tag.replace("[no-]", ""))
    ]


def flags_of(perf, verb):
    """Each spelling, and whether it needs a value."""
    usage = run(perf, *verb.split(), "-h", status=None)
    pattern = r"^ {4,8}(?:(-\w),? ?)?(--[\w-]+)?( <| \.\.\.)?"
    rows = re.findall(pattern, usage.stdout + usage.stderr, re.MULTILINE)
    return {flag: bool(value) for *pair, value in rows for flag in pair if flag}


@pytest.fixture(params=["installed", "newer"])
def perf(request):
    return need("perf") if request.param == "installed" else newer_perf()


def test_no_flag_of_perf_is_unknown_and_idle_ones_take_its_values(perf):
    for verb in SHARED_VERBS.split(","):
        known, perfs = spellings(sum(sections(verb), [])), flags_of(perf, verb)
        assert perfs, verb
        for flag, needs_value in perfs.items():
            if flag not in known or flag in spellings(sections(verb)[1]):
                errors = perfsym(*verb.split(), "--help", flag, status=None).stderr
                assert errors == f"perfsym: {verb}: {flag} needs a value\n" * needs_value


def test_no_verb_of_perf_is_unknown(perf):
    for verb in set(run(perf, "--list-cmds").stdout.split()) - {"help"}:
        assert "unknown" not in perfsym(verb, "--help", status=None).stderr


def test_no_row_is_hidden_by_a_flag_or_by_another_row():
    for verb in verbs():
        own, idle, refused = (
            [name.replace("--no-", "--") for name in spellings(tags)] for tags in sections(verb)
        )
        names = [*set(own), *idle, *refused]
        assert [name for name in names if names.count(name) > 1] == [], verb


def test_every_row_is_of_a_verb():
    text = "".join(path.read_text() for path in (ROOT / "cli/flags").glob("perf_flags*"))
    lists = re.findall(r'(?:^\t\{ (?:\w+ )?|#define \w+ )"([^"]*)"', text, re.MULTILINE)
    assert len(lists) > 50
    assert {verb for names in lists for verb in names.split(",") if verb} <= set(verbs())


def test_the_manual_lists_the_idle_flags():
    page = (ROOT / "docs/coming-from-perf.md").read_text()
    table = page.split("## " + IDLE)[1].split("\n## ")[0]
    listed = {
        verb: re.findall(r"`(\S+)`", flags)
        for verb, flags in re.findall(r"^\| `(.*?)` \| (.*) \|$", table, re.MULTILINE)
    }
    idle = {verb: spellings(sections(verb)[1]) for verb in verbs() if not verb.endswith(" record")}
    assert listed == {verb: flags for verb, flags in idle.items() if flags}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("record --aio --threads --affinity cpu --mmap-flush=1M -qr 1 -r1 -Tq", None),
        ("sched record --aio=2 --threads=cpu --no-aio --no-realtime --buffering", None),
        ("report --demangle-k --disable-ord -mn --no-gtk --no-itrace", None),
        ("record --proc-map-timeout make", "--proc-map-timeout takes a whole number, not 'make'"),
        ("record --aio=many", "--aio takes a whole number"),
        ("record --no-buffering=1", "takes no value"),
        ("record --no-timestamp", "perf's --no-timestamp is not supported; times are always"),
        ("report --no-demangle-kernel", "not supported; kernel names are demangled"),
        ("report --itr=i", "perf's --itr is not supported; hardware traces"),
        ("script --switch-o", "--switch-o could be --switch-on or --switch-off"),
        ("lock contention -S f", "perf's -S is not supported; --focus"),
        ("stat record --aio", "unknown flag --aio"),
        ("evlist --aio", "unknown flag --aio"),
    ],
)
def test_forms(words, message):
    errors = perfsym("help", *words.split(), status=2 if message else 0).stderr
    assert message in errors if message else not errors


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("probe --add f", "perf's `probe` is not supported; probes need no set-up"),
        ("mem report", "then `report --mem-mode`"),
        ("kvm stat live", "perf's `kvm stat` is not supported; use `record"),
        ("script report gecko", "`script report gecko` is not supported; use `export --format"),
        ("script report other", "perf's `script report` is not supported; pipe"),
        ("bench", "perf's `bench` is not supported; `perfsym --help` lists"),
        ("--debug verbose=2 report", "give -v after the verb"),
    ],
)
def test_a_missing_verb_names_our_way(words, message):
    assert message in perfsym(*words.split(), status=2).stderr


def test_an_optional_value_is_never_the_command(tmp_path):
    need_sampling()
    for flag in ("--aio", "--threads"):
        result = perfsym("record", "-N", "-o", tmp_path / "out.data", flag, "echo", "ran")
        assert result.stdout == "ran\n"


@pytest.fixture
def small(tmp_path):
    recording = Recording()
    recording.fork(20, 10)
    recording.comm(10, "parent")
    recording.fork(30, 10)
    recording.fork(30, 30, tid=31)
    recording.comm(30, "wor\033ker", tid=31)
    recording.exit(20, 10)
    recording.fork(20, 30, parent_tid=31)
    recording.sample(0x1000, pid=5)
    return recording.write(tmp_path / "perf.data")


def test_other_names_of_our_verbs(small):
    expected = perfsym("script", "-i", small).stdout
    assert expected and perfsym("sched", "script", "-i", small).stdout == expected
    perfsym("script", "report", "flamegraph", cwd=small.parent)
    assert (small.parent / "flamegraph.html").exists()


def test_tasks_are_a_tree_with_each_use_of_an_id(small):
    assert perfsym("report", "--task", "-i", small).stdout.splitlines() == [
        "#      pid      tid     ppid  comm",
        "         0        0       -1 |swapper",
        "         5        5       -1 | :5",
        "        10       10       -1 | parent",
        "        20       20       10 |  :20",
        "        30       30       10 |  parent",
        "        30       31       30 |   wor\\x1bker",
        "        20       20       31 |    wor\\x1bker",
    ]


def test_tasks_that_claim_to_be_their_own_ancestors(tmp_path):
    recording = Recording()
    for pid in range(1, 301):
        recording.fork(pid, pid % 300 + 1, time=0)
    lines = perfsym("report", "--tasks", "-i", recording.write(tmp_path / "a")).stdout.splitlines()
    assert sorted(int(line.split()[1]) for line in lines[1:]) == list(range(301))


def test_trace_fields_agree_with_perf(tmp_path):
    events = "-e", "sched:sched_switch,cpu-clock"
    need_sampling(*events)
    perfsym("record", "-N", *events, "true", cwd=tmp_path)
    for flags in (["--trace-fields"], ["--trace-fields", "-F"]):
        ours = perfsym("evlist", *flags, cwd=tmp_path).stdout
        assert "trace_fields: prev_comm,prev_pid," in ours
        assert ours == run(need("perf"), "evlist", *flags, cwd=tmp_path).stdout


def test_stdio2_prints_text_on_a_terminal(demo, tmp_path):
    recording = demo.usual_recording(tmp_path / "perf.data")
    with Terminal("annotate", "--stdio2", "--no-pager", "-i", recording, "multiply") as terminal:
        terminal.ends_cleanly()


def test_inject_takes_perfs_other_spellings_of_build_ids(demo, tmp_path):
    original = demo.usual_recording(tmp_path / "perf.data")

    def copy(*flags):
        return perfsym("inject", *flags, "-i", original, input=b"").stdout

    assert copy("-B") == copy("-b") != copy()
    assert copy("--mmap2-buildid-all") == copy("--buildid-all") != copy()


def test_the_copy_of_inject_jit_has_its_jit_code_named(tmp_path):
    dump = jit.Dump().load(10, 0, "first").load(30, 0, "second", index=1)
    write(tmp_path / jit.DUMP[1:], dump.data)
    original = jit.record(tmp_path, [(4, 20), (4, 40)], with_dump=True)
    perfsym("inject", "--jit", "-i", original, "-o", tmp_path / "jitted")
    names = perfsym("script", "-F", "ip,sym", "--root", tmp_path, "-i", tmp_path / "jitted").stdout
    assert names.split()[1::2] == ["first", "second"]


def test_kernel_names_are_demangled_unless_no_demangle_is_given(tmp_path):
    text, mangled = 0xFFFFFFFF81000000, "_RNvCs1234_6kernel5probe"
    lines = f"{text:x} T _text\n{text + 16:x} T {mangled}\n{text + 64:x} T _etext\n"
    recording = Recording()
    recording.kernel_map(text, 64)
    recording.sample(text + 20)
    command = "script", "-F", "ip,sym", "--kallsyms", write(tmp_path / "kallsyms", lines)
    command += "-i", recording.write(tmp_path / "perf.data")
    assert perfsym(*command, "--demangle-kernel").stdout.split()[1] == "kernel::probe"
    assert perfsym(*command, "--no-demangle").stdout.split()[1] == mangled
