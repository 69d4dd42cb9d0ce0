"""--time from the start and by the clock, and the times that `script` prints."""

import json
import re
from itertools import pairwise

import pytest
from support.shop import FIRST, NOON, SAMPLES, SECOND, usual_shop
from support.tools import need, perf_record, perfsym, run
from support.traced import handover, times

HOUR = 3600 * SECOND


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return usual_shop(tmp_path_factory.mktemp("shop"))


def chosen(shop, range, path="perf.data", step=SECOND // 2, **options):
    """The numbers of the samples that a range keeps."""
    lines = shop.ask("script", "--json", "-i", path, "--time", range, **options).stdout.splitlines()
    return [(json.loads(line)["time"] - FIRST) // step for line in lines]


RANGES = {
    "+1,+2": [2, 3, 4],
    "+1.000000001,+2s": [3, 4],
    "4s,": [8, 9],
    ",500ms": [0, 1],
    "+4.5": [9],
    "+0,+1us +4,+99999": [0, 8, 9],
    "8466,8466.5 12:00:04.5,": [0, 1, 9],
    "12:00:01,12:00:02": [2, 3, 4],
    "11:59,12:00": [0],
    "9:00,23:30": list(range(10)),
    ",12:00:00.5Z": [0, 1],
    "2027-01-02T17:30:04.000000000+05:30,": [8, 9],
    "00:00:00-12:00,00:00:01-12:00": [0, 1, 2],
    "2027-01-02 12:00:04,12:01": [8, 9],
    "2026-12-31T00:00,2027-01-02T12:00:00.7": [0, 1],
    "2027-01-01 12:00,13:00": [],
    "1970-01-01 00:00,00:01": [],
}


@pytest.mark.parametrize("kind", ["file", "no times in the header", "pipe"])
def test_ranges(shop, kind):
    recording = shop.recording(has_times=kind == "file")
    path = recording.write(shop.folder / "ranges.data", pipe=kind == "pipe")
    assert {text: chosen(shop, text, path) for text in RANGES} == RANGES


def test_time_zones(shop):
    env = {"TZ": "XXX-5:30"}
    assert chosen(shop, "17:30:04,", env=env) == chosen(shop, "12:00:04Z,", env=env) == [8, 9]
    first = shop.ask("script", "--json", "-F", "tod", env=env).stdout.splitlines()[0]
    assert json.loads(first) == {"tod": "2027-01-02T17:30:00.000000000+05:30"}


@pytest.mark.parametrize("has_times", [True, False])
def test_midnight(shop, has_times):
    recording = shop.recording(began=NOON + 12 * HOUR - 2 * SECOND, has_times=has_times)
    path = recording.write(shop.folder / "midnight.data")
    assert chosen(shop, "23:59:59.5,00:00:00.5", path) == [3, 4, 5]
    assert chosen(shop, "00:00:02,", path) == [8, 9]
    assert chosen(shop, ",00:00", path) == [0, 1, 2, 3, 4]


def test_a_time_that_comes_twice_needs_its_date(shop):
    path = shop.recording(step=4 * HOUR).write(shop.folder / "long.data")
    result = shop.ask("script", "-i", path, "--time", "15:00,17:00", status=2)
    assert "on several days; add the date" in result.stderr
    assert chosen(shop, "2027-01-03 15:00,17:00", path, 4 * HOUR) == [7]
    assert chosen(shop, "03:00,05:00", path, 4 * HOUR) == [4]


@pytest.mark.parametrize(
    ("range", "cause"),
    [
        ("+5,+3", "it ends before it begins"),
        ("12:05,12:00", "it ends before it begins"),
        ("2027-01-03 01:00,2027-01-02 23:00", "it ends before it begins"),
        ("+1,5", "write both ends in the same way"),
        ("12:00Z,12:05", "write both ends in the same way"),
        ("12:00,2027-01-02 12:05", "write both ends in the same way"),
        ("24:00", "a time of day is from 00:00 to 23:59:59"),
        ("12:60", "a time of day is from"),
        ("12:00:60", "a time of day is from"),
        ("2027-02-30 12:00", "there is no such date"),
        ("9999-01-01 12:00", "there is no such date"),
        ("2027-01-02", "a date needs a time of day"),
        ("+99999999999999999999", "a time is too large"),
        ("-5,", "write START,END as timestamps"),
        ("1m,2m", "write START,END as timestamps"),
        ("noon", "write START,END as timestamps"),
        ("110%", "write a part of the recording as"),
    ],
)
def test_bad_ranges(shop, range, cause):
    assert f"--time '{range}': {cause}" in shop.ask("report", f"--time={range}", status=2).stderr


def test_times_of_day_need_a_clock_reference(shop):
    path = shop.recording(began=None).write(shop.folder / "clockless.data")
    for flag, status in (("--time=12:00,", 2), ("-F+tod", 1)):
        assert "perf record -k" in shop.ask("script", "-i", path, flag, status=status).stderr
    assert shop.ask("script", "-i", path, "--time=1,2").stderr.endswith(" or +0,+4.500000\n")


@pytest.mark.parametrize(
    ("verb", "status"),
    [
        ("report", 0),
        ("annotate", 1),
        ("flamegraph", 1),
        ("export --format=pprof -o empty.pb.gz", 1),
        ("export --format=pprof -o empty.pb.gz perf.data perf.data perf.data", 1),
        ("diff perf.data perf.data", 1),
    ],
)
def test_an_empty_range_says_where_the_samples_are(shop, verb, status):
    warning = shop.ask(*verb.split(), "--time=+9,", status=status).stderr
    assert "--time holds no sample; its samples lie in 8466.000000,8470.500000 or" in warning


def test_the_ranges_in_the_warning_hold_every_sample(shop):
    step = 333_333_333
    path = shop.recording(began=NOON + 777, step=step).write(shop.folder / "odd.data")
    warning = shop.ask("script", "-i", path, "--time=1,2").stderr
    ranges = re.search(r"lie in (.*) or (.*) or '(.*)'", warning).groups()
    assert [len(chosen(shop, each, path, step)) for each in ranges] == [len(SAMPLES)] * 3


def test_a_time_of_day_picks_from_rolling_recordings(shop):
    paths = [
        shop.recording(began=NOON + minute * 60 * SECOND).write(shop.folder / f"{minute}.data")
        for minute in range(4)
    ]
    result = shop.ask("report", "--json", "--time=12:02:04,12:03", *paths)
    assert (json.loads(result.stdout)["events"][0]["samples"], result.stderr) == (3, "")
    assert shop.ask("report", "--time=13:00,", *paths).stderr.count("holds no sample") == 1


def test_diff_takes_a_time_of_day_for_each_recording(shop):
    ranges = "--time=12:00:00,12:00:00.5:12:00:01,12:00:01"
    table = shop.ask("diff", "-q", "-t,", "-s", "sym", ranges, "perf.data", "perf.data").stdout
    assert sorted(table.splitlines()) == [",+100.00%,[.] brk", "100.00,-100.00%,[.] malloc"]


def test_a_range_within_a_wait_is_not_empty(tmp_path):
    path = handover().save(tmp_path / "perf.data")
    assert times(path, "offcpu-time", "comm", "--time=+30ms,+40ms") == {"client": 10, "server": 10}
    assert "--time" not in perfsym("report", "-i", path, "-eoffcpu-time", "--time=30ms,40ms").stderr


def test_a_wait_may_begin_before_the_line_above(tmp_path):
    flags = "script", "-i", handover().save(tmp_path / "perf.data"), "-eoffcpu-time", "-Ftime"
    absolute, deltas = (
        [round(1000 * float(x.strip(": "))) for x in perfsym(*flags, *more).stdout.splitlines()]
        for more in ([], ["--deltatime"])
    )
    assert deltas == [0, *(b - a for a, b in pairwise(absolute))]
    assert min(deltas) < 0
    assert "exclude each other" in perfsym(*flags, "--reltime", "--deltatime", status=2).stderr


@pytest.mark.threads
@pytest.mark.parametrize("flag", ["--reltime", "--deltatime"])
def test_relative_times_run_on_across_batches(shop, flag):
    path = shop.recording(SAMPLES * 500, step=1000).write(shop.folder / "many.data")
    lines = shop.ask("script", "--json", "-Ftime", "-i", path, flag).stdout.splitlines()
    expected = range(0, 5_000_000, 1000) if flag == "--reltime" else [0] + [1000] * 4999
    assert [json.loads(line)["time"] for line in lines] == list(expected)


@pytest.mark.parametrize(
    "flags",
    ["--reltime -Fcomm,time", "--deltatime --ns -Ftime,event", "-Ftod,time", "--ns -Fcomm,tod"],
)
def test_times_as_perf_prints_them(tmp_path, flags):
    busy = "sh", "-c", "i=0; while [ $i -lt 30000 ]; do i=$((i + 1)); done"
    path = perf_record(tmp_path / "perf.data", "-kmonotonic", "-e", "cpu-clock:u", *busy)
    arguments = "script", "-i", path, *flags.split()
    expected = run(need("perf"), *arguments).stdout
    assert expected
    assert perfsym(*arguments).stdout == expected
