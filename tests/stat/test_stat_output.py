"""The forms of `stat`'s output, where it goes, and its refusals."""

import json
import re
from pathlib import Path

import pytest
from support.counting import need_counting, rows_in, stat_rows
from support.tools import PERFSYM, need, perfsym, run, write

pytestmark = pytest.mark.usefixtures("counted")


def shape(text):
    """The words of each line, with all numbers and rates made alike."""
    text = re.sub(r"\(\s*\+-.*\)|perfsym:.*", "", re.sub(r"[KMG]/sec", "/sec", text))
    return [re.sub(r"[\d.]*\d", "0", line).split() for line in text.splitlines() if line.strip()]


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "-x;",
        "-r2",
        "-r2 -x,",
        "-a -I 20",
        "-a -I 20 -x, --summary",
        "-a -A",
        "-C 0",
        "-a --per-core",
        "-a --per-socket -x,",
        "-a --per-die -I 20",
        "-a --per-node",
    ],
)
def test_it_has_the_words_and_fields_of_perf(flags):
    need_counting(*["-a"] * bool(re.search("-a|-C", flags)))
    clock = "cpu-clock" if re.search("-a|-C", flags) else "task-clock"
    # perf prints no interval if its command ends before it first looks.
    end = "--interval-count=1" if "-I" in flags else "true"
    command = "stat", *flags.split(), "-e", f"{clock},faults,software/config=999/", end
    theirs = run(need("perf"), *command).stderr
    if "CPUs utilized" not in theirs:
        pytest.skip("needs a perf that derives figures as 6.1 to 6.12 do")
    assert shape(perfsym(*command).stderr) == shape(theirs)


def test_default_and_detailed_events():
    usual = ["task-clock", "context-switches", "cpu-migrations", "page-faults"]
    names = [re.sub(":u$", "", row[2]) for row in stat_rows("-ddd", "true")]
    assert names[:4] == usual and "L1-dcache-prefetch-misses" in names[-1]
    assert "LLC-load-misses" in stat_rows("-d", "true")[-1][2]


def test_json_has_a_line_for_each_count():
    flags = "-j", "-r2", "-e", 'task-clock,faults/name=a"\033/,software/config=999/'
    clock, faults, lacking = map(json.loads, perfsym("stat", *flags, "true").stderr.splitlines())
    keys = "counter-value unit event variance event-runtime pcnt-running metric-value metric-unit"
    assert list(clock) == list(faults) == list(lacking) == keys.split()
    assert (clock["unit"], clock["metric-unit"]) == ("msec", "CPUs utilized")
    assert faults["event"].startswith('a"\\x1b') and float(faults["counter-value"]) > 0
    assert lacking["counter-value"] == "<not supported>"


def test_a_name_with_the_separator_stays_one_field():
    event = "software/config=2,config1=0/u"
    assert stat_rows("-e", event, "true")[0][2] == event
    assert f"\t{event}\t" in perfsym("stat", "-x", "\\t", "-e", event, "true").stderr


def test_the_title_keeps_the_command_as_text():
    assert "stats for 'true \\x1b[2J':" in perfsym("stat", "-n", "true", "\033[2J").stderr


def test_a_table_lists_each_run():
    text = perfsym("stat", "-n", "-r3", "--table", "true").stderr
    runs = [float(time) for time in re.findall(r"([\d.]+) \([-+][\d.]+\) #", text)]
    mean = re.search(r"([\d.]+) \+- [\d.]+ seconds time elapsed", text)[1]
    last_digit = 10 ** -len(mean.partition(".")[2])
    assert len(runs) == 3 and abs(sum(runs) / 3 - float(mean)) < 2 * last_digit


def test_only_text_follows_the_locale(counted, tmp_path):
    numeric = 'LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\ngrouping 3\nEND LC_NUMERIC\n'
    run(need("localedef"), "-c", "-i", write(Path("source"), numeric), "./xx", status=None)
    if not Path("xx/LC_NUMERIC").exists():
        pytest.skip("localedef makes no locale here")
    env = {"LOCPATH": tmp_path, "LC_ALL": "", "LC_NUMERIC": "xx"}
    # glibc never frees its copy of $LOCPATH.
    env["LSAN_OPTIONS"] = "detect_leaks=0"

    def printed(*flags):
        return perfsym("stat", *flags, "-e", "faults,task-clock", counted, "f2000", env=env).stderr

    assert re.search(r" 2\.\d{3} +faults(.|\n)*\d,\d\d msec", printed())
    assert re.search(r" 2\d{3} +faults", printed("--no-big-num"))
    assert re.match(r"2\d{3},.*\n\d+\.\d\d,msec", printed("-x,"))


def test_where_it_prints():
    flags = "stat", "-x,", "-e", "cs"
    for more, rows in (["-o", "out"], 1), (["-o", "out", "--append"], 2), (["-o", "out"], 1):
        assert perfsym(*flags, *more, "true").stderr == ""
        text = Path("out").read_text()
        assert len(rows_in(text)) == text.count("# started on ") == rows
    logged = perfsym(*flags, "--log-fd", 1, "true")
    assert len(rows_in(logged.stdout)) == 1 and not logged.stderr
    assert perfsym(*flags, "-q", "true").stderr == ""


def test_a_refusal_leaves_files_alone():
    program, earlier = write(Path("program"), PERFSYM.read_bytes()[:4096]), write(Path("out"), "a")
    perfsym("stat", "-o", program, "touch", "ran", status=None)
    perfsym("stat", "-o", earlier, "-e", "no-such-event", "touch", "ran", status=2)
    assert program.read_bytes()[:4] == b"\x7fELF" and earlier.read_text() == "a"
    perfsym("stat", "record", "-e", "cs", "true")
    refusal = perfsym("stat", "-o", "perf.data", "touch", "ran", status=2)
    assert "perf.data is a recording" in refusal.stderr
    assert not Path("ran").exists()


def test_a_standard_descriptor_may_be_closed():
    run("sh", "-c", '"$0" stat -e cs sh -c "exit 7" 2>&-', PERFSYM, status=7)
    run("sh", "-c", '"$0" stat -e cs test ! -e /proc/self/fd/0 <&- >&- 2>&-', PERFSYM)
    for verb in "stat record", "record":
        result = run("sh", "-c", f'"$0" {verb} -e cs -o - true >&-', PERFSYM, status=1)
        assert "standard output" in result.stderr


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ("-j -x, true", 2, "exclude each other"),
        ("-B -x, true", 2, "-B is for text"),
        ("-A true", 2, "need -a or -C"),
        ("--per-thread true", 2, "needs -p"),
        ("-a -A --per-core true", 2, "exclude each other"),
        ("-a --per-cache=L9 true", 2, "not 'L9'"),
        ("-C 0 -p 1 true", 2, "-C cannot go with"),
        ("-G / -p 1 true", 2, "cgroups cannot go with"),
        ("--interval-count 2 true", 2, "needs -I"),
        ("--table true", 2, "needs -r"),
        ("-n -e cs true", 2, "counts nothing"),
        ("--cputype 123 true", 2, "no PMU '123'"),
        ("--log-fd 77 true", 1, "--log-fd 77"),
        ("-p 4194399", 1, "no process 4194399"),
        ("no-such-command", 1, "cannot run no-such-command"),
        ("-o /dev/full true", 1, "No space left"),
    ],
)
def test_refusals(flags, status, message):
    assert message in perfsym("stat", *flags.split(), status=status).stderr
