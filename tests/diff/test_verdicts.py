"""diff's totals, repeats, intervals and gate, on recordings with known answers."""

import csv
import json
import os
import shutil
import subprocess

import pytest
from support.binaries import record_at, symbols_of
from support.runs import Run, compared, sides
from support.tools import PERFSYM, compile_program, need, perfsym, run
from support.traced import MS, Traced
from support.views import HOSTILE_SYMBOL, MILLISECOND, Program

USUAL = {"main;parse": 2000, "main;render": 7950, "main": 50}


@pytest.fixture
def write(program, tmp_path):
    """Writes a run that is the usual one but for `changes`. `finish` may add to it."""

    def write_run(changes=None, finish=lambda run: run, **options):
        run = Run(program, **options).add(USUAL | (changes or {}))
        finish(run)
        return run.write(tmp_path / f"{len(os.listdir(tmp_path)):02}.data")

    return write_run


def test_a_build_that_is_twice_as_slow_everywhere(write):
    paths = write(), write({stack: 2 * count for stack, count in USUAL.items()})
    lines = perfsym("diff", "-s", "sym", *(x.name for x in paths), cwd=paths[0].parent).stdout
    assert lines.splitlines()[2:5] == [
        "# Total before: 10.00 s in 00.data",
        "# Total after:  20.00 s in 01.data: +100.0% (+93.8%..+106.4%), slower",
        "# With one run a side, only sampling noise is known. Runs may differ by more:",
    ]
    assert " ".join(lines.splitlines()[-3].split()).startswith("79.50% +0.00% 7.95 s 15.90 s +100")


def test_the_interval_is_fiellers(write):
    """With equal relative spreads, t has 4 degrees of freedom, and the total gets a risk of 1%."""
    before, after = (
        [write({"main;parse": total - 8000}) for total in totals]
        for totals in ([9500, 10000, 10500], [19000, 20000, 21000])
    )
    event = compared(*sides(before, after))
    total = event["total"]
    assert (event["noise"], event["before_runs"], event["after_runs"]) == ("runs", 3, 3)
    assert (total["before_period"], total["change"]) == (10000 * MILLISECOND, 100)
    for ratio in 1 + total["change_low"] / 100, 1 + total["change_high"] / 100:
        t = abs(20000 - ratio * 10000) / ((1000**2 + (ratio * 500) ** 2) / 3) ** 0.5
        assert t == pytest.approx(4.604, abs=0.001)


def test_spread_between_runs_turns_a_change_into_noise(write):
    before = [write({"main;parse": count}) for count in (1000, 2000, 3000)]
    after = write({"main;parse": 3000})
    assert compared(before[1], after)["by_symbol"]["parse"]["verdict"] == "slower"
    for event in compared(*sides(before, [after])), compared(*sides([after], before)):
        assert (event["noise"], event["by_symbol"]["parse"]["verdict"]) == ("one side", "noise")


def test_runs_that_agree_exactly_still_have_sampling_noise(write):
    event = compared(*sides([write(), write()], [write({"main": 55}), write({"main": 55})]))
    assert (event["by_symbol"]["main"]["change"], event["rows"][0]["verdict"]) == (10, "noise")


@pytest.mark.parametrize("flags", [[], ["--children"]])
def test_a_few_long_periods_are_noise(write, flags):
    def verdict(count):
        def finish(run):
            run.add({"main;tiny": count}, period=3000 * MILLISECOND // count)

        event = compared(*flags, write(), write(finish=finish))
        return event["total"]["verdict"], event["by_symbol"]["parse"]["verdict"]

    assert verdict(3000) == ("slower", "slower") and verdict(2) == ("noise", "noise")


def test_new_and_vanished_rows(write):
    paths = [write(finish=lambda run, x=x: run.define([x]).add({x: 500})) for x in ("old", "young")]
    rows = compared(*paths)["by_symbol"]
    assert [rows["old"][key] for key in ("change", "change_low", "verdict")] == [
        -100,
        -100,
        "faster",
    ]
    assert [rows["young"][key] for key in ("change", "change_high", "mode")] == [
        None,
        None,
        "kernel",
    ]
    assert list(compared("-b", *paths)["by_symbol"]) == ["old", "main", "parse", "render"]
    result = perfsym("diff", "-q", "-s", "sym", "--fail-above", "50%", *paths, status=3)
    assert "gone" in result.stdout.splitlines()[0] and "..inf" in result.stdout.splitlines()[1]
    assert result.stderr.startswith("perfsym: over 50% slower: cpu-clock of [k] young: new (")


def test_three_runs_show_that_a_cold_function_became_hot(write):
    before = [write({"main": count}) for count in (0, 0, 1)]
    after = [write({"main": count}) for count in (460, 500, 540)]
    assert compared("--fail-above=10%", *sides(before, after), status=3)["by_symbol"]["main"][
        "fails"
    ]


@pytest.mark.parametrize("flags", ["", "-q", "--json", "--csv", "-t,", "-c ratio", "--children"])
def test_the_gate_says_what_is_slower_in_every_form(write, flags):
    paths = write(), write({"main;parse": 2600})
    result = perfsym("diff", *flags.split(), "--fail-above", "10%", *paths, status=3)
    assert result.stdout and result.stderr.count("\n") == 1
    assert "demo [.] parse: +30.0% (" in result.stderr and "sampling noise alone" in result.stderr
    perfsym("diff", *flags.split(), "--fail-above", "29%", *paths)
    perfsym("diff", *flags.split(), "--fail-above", "10%", *reversed(paths))


def test_the_gate_passes_cold_rows_but_not_their_sum(write):
    def cold(names):
        return write(finish=lambda run: run.define(names).add(dict.fromkeys(names, 90)))

    event = compared("--fail-above", "10%", write(), cold(["f"]))
    assert (event["rows"][0]["verdict"], event["rows"][0]["fails"]) == ("slower", False)
    many = cold([f"f{number}" for number in range(30)])
    errors = perfsym("diff", "--fail-above", "10%", write(), many, status=3).stderr
    assert errors.count("\n") == 1 and "of the total: +27.0%" in errors


def test_each_further_recording_is_judged_against_the_baseline(write):
    paths = write(), write(), write({"main;parse": 3000})
    result = perfsym("diff", "--json", "--fail-above", "10%", *paths, status=3)
    events = json.loads(result.stdout)["events"]
    assert [(x["comparison"], x["after_files"], x["total"]["change"]) for x in events] == [
        (1, [str(paths[1])], 0),
        (2, [str(paths[2])], 10),
    ]
    assert f"slower: {paths[2]}: cpu-clock of" in result.stderr
    assert perfsym("diff", *paths).stdout.count("Verdict") == 2


def test_the_status_survives_a_closed_pipe(write):
    reader, writer = os.pipe()
    os.close(reader)
    command = PERFSYM, "diff", "--fail-above=10%", write(), write({"main;parse": 3000})
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True, check=False)
    os.close(writer)
    assert result.returncode == 3 and "parse" in result.stderr


def test_the_status_survives_a_pager(write):
    screen, terminal = os.openpty()
    command = PERFSYM, "diff", "--fail-above=10%", write(), write({"main;parse": 3000})
    env = os.environ | {"PAGER": "sed -n '1s/^/paged /p'"}
    result = subprocess.run(command, stdout=terminal, stderr=terminal, env=env, check=False)
    os.close(terminal)
    with open(screen, "rb") as output:
        assert output.readline().startswith(b"paged # Event") and b"parse" in output.readline()
    assert result.returncode == 3


@pytest.mark.parametrize(
    "flags", ["--comms demo", "--tid 100", "-S parse,render,main", "--focus main", "--ignore spin"]
)
def test_the_total_is_what_passes_the_filters(write, flags):
    before, after = (
        write(finish=lambda run, n=n: run.define(["spin"]).add_thread(101, "other", {"spin": n}))
        for n in (10000, 30000)
    )
    perfsym("diff", "--fail-above", "10%", before, after, status=3)
    total = compared("--fail-above", "10%", *flags.split(), before, after)["total"]
    assert (total["change"], total["before_share"], total["after_share"]) == (0, 50, 25)
    total = compared("--percentage", "relative", *flags.split(), before, after)["total"]
    assert (total["change"], total["before_share"], total["after_share"]) == (0, 100, 100)


def test_hidden_frames_count_for_their_callers(write):
    rows = compared("--hide", "^parse$", write(), write({"main;parse": 4050}))["by_symbol"]
    assert {name: row["change"] for name, row in rows.items()} == {"main": 100, "render": 0}


def test_children_count_a_sample_once_for_each_row(program, tmp_path):
    run = Run(program).define(["twin.llvm.1", "twin.llvm.2"])
    run.add({"main;parse;render;parse": 3, "main;twin.llvm.1;twin.llvm.2": 2, "main;tiny": 4})
    run.sample(run.addresses["render"], 100)
    path = run.write(tmp_path / "a")
    event = compared("--children", path, path)
    shares = {name: row["before_share"] for name, row in event["by_symbol"].items()}
    assert shares == {"main": 90, "parse": 70, "render": 40, "tiny": 40, "twin": 20}
    assert event["total"]["before_period"] == 10 * MILLISECOND


def test_children_need_call_chains_in_every_run(program, write, tmp_path):
    flat = Run(program)
    flat.sample(flat.addresses["main"], 100)
    errors = perfsym("diff", "--children", write(), flat.write(tmp_path / "flat"), status=2).stderr
    assert "flat has none; record with -g" in errors


def test_a_run_without_the_event_is_left_out_and_stops_the_gate(write):
    odd = write(event="cycles")
    flags = "--event", "cpu-clock", *sides([write(), odd, write()], [write()])
    event = compared(*flags)
    assert (event["before_runs"], event["total"]["change"]) == (2, 0)
    errors = perfsym("diff", "-q", "--fail-above", "10%", *flags, status=1).stderr
    assert f"no verdict: {odd} has no samples of cpu-clock" in errors


def test_nothing_to_judge_is_no_pass(write):
    flags = "diff", "-q", "--fail-above", "10%"
    errors = perfsym(*flags, "--comms", "typo", write(), write(), status=1).stderr
    assert "none pass the filters" in errors
    empty = write(dict.fromkeys(USUAL, 0))
    errors = perfsym(*flags, *sides([write()], [write(), empty]), status=1).stderr
    assert f"{empty} has no samples" in errors


def test_lost_samples_make_no_regression_and_hide_none(write):
    def lossy(count):
        return write({"main;parse": 2000 - count}, lambda run: run.lost(count))

    assert compared(lossy(1000), write())["by_symbol"]["parse"]["verdict"] == "noise"
    flags = "diff", "-q", "--fail-above", "10%", write()
    assert (
        "lost 1000 samples, which may be over 1%" in perfsym(*flags, lossy(1000), status=1).stderr
    )
    perfsym(*flags, lossy(50))


def test_a_run_that_is_cut_short_gets_no_verdict(write):
    whole, cut = write(), write()
    os.truncate(cut, cut.stat().st_size // 2)
    for paths in ((whole, cut), (cut, whole)):
        errors = perfsym("diff", "-q", "--fail-above", "10%", *paths, status=1).stderr
        assert f"no verdict: {cut} is cut short" in errors
    assert "cut short" in perfsym("diff", whole, cut).stderr


def test_missing_symbols_are_no_regression(write, tmp_path):
    deleted = Program(tmp_path / "deleted", "-DREBUILT")
    before = Run(deleted).add(USUAL).write(tmp_path / "before")
    deleted.path.unlink()
    flags = "diff", "-q", "--fail-above", "10%", before
    assert f"but not in {before}, so its" in perfsym(*flags, write(), status=1).stderr
    perfsym(*flags, "-s", "dso", write())
    errors = perfsym(*flags, write({"main": 3000}), status=3).stderr
    assert errors.count("\n") == 1 and "of the total" in errors


def test_missing_symbols_leave_other_objects_judged(write, tmp_path):
    deleted = Program(tmp_path / "deleted", "-DREBUILT")
    before = Run(deleted).add(USUAL | {"sys_read": 500}).save(tmp_path / "before")
    deleted.path.unlink()
    after = Run(Program(tmp_path / "after")).add(USUAL | {"sys_read": 900}).save(tmp_path / "new")
    errors = perfsym("diff", "-q", "--fail-above", "10%", before, after, status=3).stderr
    assert errors.count("\n") == 1 and "sys_read" in errors


def test_exported_and_stripped_functions_of_one_library_are_no_doubt(tmp_path):
    source = "void open_one(void) {}\nstatic void hidden(void) {}\nvoid *kept = hidden;\n"
    (tmp_path / "lib.c").write_text(source)
    library = compile_program(tmp_path / "lib.so", "-shared", "-fPIC", tmp_path / "lib.c")
    at = {name: symbol.address for name, symbol in symbols_of(library).items()}
    run(need("strip"), library)
    paths = [record_at(tmp_path / name, library, [at[name]]) for name in ("open_one", "hidden")]
    assert "has symbols in" not in perfsym("diff", "--fail-above", "10%", *paths).stderr


@pytest.mark.parametrize("loss", ["strip", "rm"])
def test_a_regression_cannot_hide_in_unnamed_code(tmp_path, loss):
    paths = []
    for name, flags, parse in (("old", [], 2000), ("new", ["-DREBUILT"], 3000)):
        built = Program(tmp_path / name, *flags)
        paths.append(Run(built).add(USUAL | {"main;parse": parse}).write(tmp_path / f"{name}.data"))
        run(need(loss), built.path)
    flags = "diff", "-q", "--fail-above", "10%", *paths
    assert "100% of the samples have no symbol" in perfsym(*flags, status=1).stderr
    perfsym(*flags, "-s", "dso")


def test_an_event_of_other_modes_is_no_regression(write):
    def only_user(run):
        run.events[0].flags["exclude_kernel"] = 1

    paths = write(finish=only_user), write({"main": 5000})
    errors = perfsym("diff", "-q", "--fail-above", "10%", *paths, status=1).stderr
    assert f"{paths[1]} counts cpu-clock in other CPU modes" in errors


def napping(path, nap, reads=100):
    """A second of work, with waits for the disk and perhaps a nap."""
    traced = Traced("cpu-clock", "off-cpu", "sched_switch", switch_records=True).threads(worker=10)
    traced.mark(0)
    for ms in range(1, 1001):
        traced.tick(ms, 10)
    now = 1001
    for stack, length in [("vfs_read", 5)] * reads + [("do_nanosleep", nap)] * bool(nap):
        traced.switch_at(now, 10, "S", 0, stack)
        traced.switch_at(now + length, 0, "R", 10)
        now += length
    traced.mark(now)
    return traced.save(path)


def test_a_wait_counts_for_the_function_that_waited(tmp_path):
    flags = sides(*([napping(tmp_path / str(n), n) for n in range(x, x + 5)] for x in (40, 80)))
    errors = perfsym("diff", "-q", "--fail-above", "30%", *flags, status=3).stderr
    assert "offcpu-time of [kernel.kallsyms] [k] do_nanosleep: +95.2%" in errors
    assert "vfs_read" not in errors


def test_no_waits_are_a_true_zero(tmp_path):
    busy, waiting = napping(tmp_path / "busy", 0, 0), napping(tmp_path / "waiting", 0)
    flags = "diff", "-q", "--fail-above", "10%"
    assert not perfsym(*flags, waiting, busy).stderr
    assert "offcpu-time of the total: new" in perfsym(*flags, busy, waiting, status=3).stderr


def test_one_long_wait_in_each_run_is_judged_by_its_length(tmp_path):
    def nap(length):
        traced = Traced("sched_switch").threads(sleeper=10)
        traced.switch_at(1, 10, "S", 0)
        traced.switch_at(1 + length, 0, "R", 10)
        return traced.save(tmp_path / str(length))

    flags = sides(map(nap, (299, 300, 301)), map(nap, (599, 600, 601)))
    total = compared("-e", "offcpu-time", "--fail-above", "90%", *flags, status=3)["total"]
    assert (total["before_period"], total["change"]) == (300 * MS, 100)


def test_fields_of_one_name_are_told_apart(tmp_path):
    traced = Traced("sched_waking", "sched_wakeup").threads(a=10)
    traced.hit(1, "sched_waking", 10, pid=7)
    traced.hit(2, "sched_wakeup", 10, pid=8)
    path = traced.save(tmp_path / "a")
    text = perfsym("diff", "--csv", "-s", "sched_waking.pid,sched_wakeup.pid", path, path).stdout
    assert text.startswith("event,sched:sched_waking.pid,sched:sched_wakeup.pid,is_total,")


def test_runs_by_folder_and_by_pattern(write, tmp_path):
    paths = [str(write()) for _ in range(3)]
    event = compared("--before", tmp_path, "--after", tmp_path / "0[12].data")
    assert (event["before_files"], event["after_files"]) == (paths, paths[1:])
    errors = perfsym("diff", "--before", paths[0], "--after", "none*", status=1).stderr
    assert "--after: no file matches 'none*'" in errors


def test_one_run_is_no_repeat_of_itself(write, tmp_path):
    path = write(finish=lambda run: run.features.update({21: run.words(1, 2)}))
    (tmp_path / "link").symlink_to(path)
    for twin, reason in (tmp_path / "link", "file"), (shutil.copy(path, tmp_path / "copy"), "run"):
        errors = perfsym("diff", *sides([path, twin], [path]), status=2).stderr
        assert f"{path} and {twin} are the same {reason}" in errors
        perfsym("diff", *sides([path], [twin]))


def test_perfs_columns_show_the_mean_of_the_runs(write):
    flags = sides([write(), write({"main;parse": 3000})], [write({"main;parse": 5000})])
    text = perfsym(
        "diff", "-q", "-t|", "-p", "-c", "ratio", "-s", "sym", "-S", "parse", *flags
    ).stdout
    assert text == "23.81|2500000000|2.000000|5000000000|[.] parse\n"


@pytest.mark.parametrize(
    ("ranges", "expected"),
    [
        ("0:00:01,00:00:01.0015", [2000, 2000]),
        (",00:00:01.0015:00:00:01.0015,", [2000, 8000]),
        ("+0,+0.0015:0:00:01.0025,", [9950, 50]),
        (":,0:00:01.0015:", [10000, 2000]),
        ("1970-01-02T00:00:01,1970-01-02T00:00:01.0015", [2000, 2000]),
        ("01:00:01.0015+01:00,", [8000, 8000]),
        (",01:00:01.0015+01:00:1970-01-01T23:00:01.0015-01:00,", [2000, 8000]),
        (",01:00:01.0015+0100:00:00:01.0015Z,", [2000, 8000]),
    ],
)
def test_time_has_a_range_for_each_side(write, ranges, expected):
    def set_clock(run):
        run.features[29] = run.pack("IIQQ", 1, 1, 86400 * 10**9, 0)

    flags = sides(*([write(finish=set_clock) for _ in range(2)] for _ in range(2)))
    total = compared("--time", ranges, *flags, env={"TZ": "UTC"})["total"]
    assert [total[f"{side}_period"] // MILLISECOND for side in ("before", "after")] == expected


def test_csv_holds_what_json_does(program, write, tmp_path):
    hostile = Run(program).add(USUAL).add_hostile_names().write(tmp_path / "hostile")
    flags = "-s", "pid,symbol", write(), hostile
    event = compared(*flags)
    lines = list(csv.DictReader(perfsym("diff", "--csv", *flags).stdout.splitlines()))
    assert (
        HOSTILE_SYMBOL[1] in event["by_symbol"] and event["by_symbol"]["main"]["pid"] == "100:demo"
    )
    assert list(lines[0])[:4] == ["event", "pid", "symbol", "mode"]
    for line, row in zip(lines, [event["total"], *event["rows"]], strict=True):
        for key, cell in line.items():
            value = (event | {"is_total": row is event["total"]} | row).get(key)
            assert value == (cell if isinstance(value, str) else json.loads(cell or "null"))


def test_other_events_are_counts(write):
    paths = write(event="cycles"), write(event="cycles")
    assert compared(*paths)["unit"] == "count"
    assert "# Total before: 10000000000 in" in perfsym("diff", *paths).stdout


def test_only_changes_beyond_noise_are_coloured(write):
    text = perfsym("diff", "-q", "--color=always", write(), write({"main;parse": 3000})).stdout
    assert ["\x1b[31m" in line for line in text.splitlines()] == [True, False, False]
    assert "\x1b[32m" not in text


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--fail-above 10", "needs a percent sign"),
        ("--fail-above -5%", "may not be negative"),
        ("--fail-above nan%", "a percentage such as 10%, not 'nan%'"),
        ("--fail-above 10%%", "a percentage such as 10%"),
        ("--before a", "need each other"),
        ("--after a", "need each other"),
        ("--before a b --after c", "'b' is on neither side"),
        ("--before a --after c -i d", "'d' is on neither side"),
        ("--before a --before b --after c -o 2", "from 0 to 1"),
        ("--json -c ratio", "not --json"),
        ("--csv -p", "not --csv"),
        ("--csv -t,", "exclude each other"),
        ("--time 14:30,14:35", "write times of day as HH:MM:SS"),
        ("--time 1,:2,:3, --before a --before b --after c", "more than 2 ranges"),
    ],
)
def test_errors_name_their_cause(flags, cause):
    assert cause in perfsym("diff", *flags.split(), status=2).stderr
