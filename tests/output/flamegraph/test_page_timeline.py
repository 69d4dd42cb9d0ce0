"""The timeline of a page, and the ranges that are dragged over it."""

import re
from urllib.parse import parse_qs

import pytest
from support.page import (
    chips,
    choose_function,
    drag_range,
    functions,
    hot_instructions,
    is_in_sight,
    own_samples,
    page_data,
    pixel,
    search,
    text_of,
    tooltip,
    tooltip_at,
    varints,
)
from support.perfdata import USUAL_FIELDS, Field, Recording
from support.traced import handover, table
from support.views import MILLISECOND, Scenario


@pytest.fixture
def stalled(program):
    """Ten seconds of `render`, of which those from 6.0 to 6.2 go to `parse` in another thread."""
    scenario = Scenario(program).add({"main;render": 6000})
    return scenario.add_thread(101, "worker", {"main;parse": 100, "main;tiny": 100}).add(
        {"main;render": 3800}
    )


def lanes(page):
    return [
        (name, share)
        for name, share in zip(page.texts(".head .name"), page.texts(".head .number"), strict=True)
    ]


def lane_canvas(number):
    return f"#lanes .lane:nth-child({number}) canvas"


def range_of(page):
    return parse_qs(page.address().split("#")[1])["range"][0].split(",")


def test_a_stall_is_seen_and_dragged_over(show, stalled):
    page = show(stalled)
    assert lanes(page) == [
        ("All threads", "100.00%"),
        ("demo 100", "100.00%"),
        ("demo 100", "98.00%"),
        ("worker 101", "2.00%"),
    ]
    is_busy = [
        [pixel(page, lane_canvas(n), x, 15)[3] > 0 for x in (0.59, 0.61, 0.63)] for n in (3, 4)
    ]
    assert is_busy == [[True, False, True], [False, True, False]]

    drag_range(page, 0.617, 0.603)
    start, end = range_of(page)
    assert 6 <= float(start) < 6.05 and 6.15 < float(end) <= 6.2
    assert chips(page) == [f"{start} s to {end} s"]
    assert own_samples(page) == {"parse": round(1000 * (float(end) - float(start)))}
    assert tooltip(page, 3, 0.5)[0] == "parse"
    assert lanes(page)[2:] == [("demo 100", "0.00%"), ("worker 101", "100.00%")]
    drag_range(page, 0.3, 0.3)
    assert (chips(page), own_samples(page)) == ([], {"render": 9800, "parse": 200})


def test_a_range_has_the_numbers_of_report(show, stalled, tmp_path):
    page = show(stalled, fragment="range=5.92,6.16")
    found = table(tmp_path / "0.data", "samples,sym", "--time", "+5.92,+6.159999999")
    assert own_samples(page) == {name[4:]: int(count) for count, name in found}
    assert own_samples(page) == {"parse": 160, "render": 80}
    assert hot_instructions(page) == [("62.50%", "nop"), ("37.50%", "nop")]


def test_lanes_choose_threads(show, stalled):
    page = show(stalled)
    page.click(".head .name", "worker")
    assert own_samples(page) == {"parse": 200}
    page.click(".lane:nth-child(3) .name", "", "Control")
    assert own_samples(page) == {"render": 9800, "parse": 200}
    page.click(".lane:nth-child(2) .fold")
    assert len(lanes(page)) == 2


def test_processes_of_one_name_share_a_lane(show, program):
    scenario = Scenario(program).add({"main": 1})
    for pid in range(200, 250):
        scenario.fork(pid, 100)
        scenario.comm(pid, "cc", exec=True)
        scenario.add({"sys_read": 1}, pid=pid)
    page = show(scenario)
    assert [name for name, _ in lanes(page)] == ["All threads", "cc", "demo 100"]
    page.click(".lane:nth-child(2) .fold")
    assert lanes(page)[2] == ("cc 200", "1.96%")
    page.click("#lanes .link", "10 more…")
    page.type("cc 249")
    page.press("Enter")
    assert ("cc 249", "1.96%") in lanes(page)
    assert is_in_sight(page, ".head .name", "#lanes", "cc 249")


def test_what_a_search_leaves_out_is_grey(show, stalled):
    page = show(stalled)
    search(page, "parse")
    colors = [pixel(page, lane_canvas(1), x, 15)[:3] for x in (0.3, 0.61)]
    assert [len(set(each)) for each in colors] == [1, 3]


def test_keys_move_the_range(show, stalled):
    page = show(stalled)
    page.evaluate("timeline.focus()")
    page.press("ArrowRight")
    page.press("ArrowRight")
    assert range_of(page) == ["0.512", "1.024"]
    page.press("ArrowLeft", "Shift")
    assert range_of(page) == ["0.512", "0.96"]


def test_waits_are_drawn_and_cut_at_the_ends_of_a_range(show, tmp_path):
    page = show(handover(), flags=["--comms", "client"], fragment="range=0.04,0.075")
    assert "2 samples of wall-time · 35.0 ms" in text_of(page, "#summary")
    assert tooltip(page, 6, 0.3) == ["[sleeping]", "sleeping", "85.71% · 1 sample · 30.0 ms"]
    flags = "--comms=client", "--event=wall-time", "--time=+0.04,+0.075"
    assert table(tmp_path / "0.data", "samples,period", *flags) == [("2", "35000000")]

    colors = [pixel(page, lane_canvas(2), x, 15) for x in (0, 0.3, 0.72)]
    assert [max(range(3), key=each.__getitem__) for each in colors] == [0, 2, 1]
    box = page.box(lane_canvas(2))
    lines = tooltip_at(page, box["x"] + 0.3 * box["width"], box["y"] + 10)
    assert (lines[0], lines[-1]) == ("client 10", "125.0 µs sleeping")


def test_waits_show_under_the_cpus_event(show):
    page = show(handover(), flags=["--comms", "client"], fragment="event=cpu-clock")
    assert [pixel(page, lane_canvas(2), x, 17)[3] for x in (0.3, 0.9)] == [255, 0]


def test_each_recording_starts_at_zero(show, program):
    first, second = Scenario(program).add({"parse": 100, "render": 100}), Scenario(program)
    second.now += 5000 * MILLISECOND
    second.add({"main": 100, "render": 2900})
    page = show(first, second, fragment="range=0,0.1")
    assert own_samples(page) == {"parse": 100, "main": 100}
    assert "A bar of the timeline is 4.0 ms. Each recording starts at 0." in text_of(page, "#notes")


def timeless(path):
    recording = Recording()
    recording.event(sample_type=USUAL_FIELDS & ~Field.TIME, period=MILLISECOND)
    for _ in range(10):
        recording.sample(64)
    return recording.write(path)


def test_samples_without_times_are_in_no_range(show, usual, tmp_path):
    page = show(timeless(tmp_path / "timeless"))
    assert page.box("#timeline")["height"] == 0
    assert "no timeline, since the samples have no times" in text_of(page, "#notes")
    assert own_samples(page) == {"[unknown]": 10}

    page = show(usual, tmp_path / "timeless", fragment="range=0,1")
    assert "50.00% of cpu-clock has no time" in text_of(page, "#notes")
    assert sum(own_samples(page).values()) == 10 and "[unknown]" not in own_samples(page)


def test_times_far_apart(show, usual):
    usual.sample(usual.addresses["main"], 100, time=2**64 - 2)
    usual.sample(usual.addresses["main"], 100, time=2**62)
    page = show(usual)
    assert own_samples(page) == {"parse": 6, "render": 2, "sys_read": 2, "main": 2}


def test_a_zoom_that_a_range_leaves_empty_says_so(show, stalled):
    page = show(stalled, fragment="range=6.048,6.096")
    choose_function(page, "parse")
    page.click("#focus")
    drag_range(page, 0.1, 0.2)
    assert (functions(page), text_of(page, "#no-functions")) == (
        [],
        "There are no samples in this view.",
    )
    assert re.match("0 samples", text_of(page, "#function-facts"))


def test_a_renamed_thread_has_one_lane_with_the_names_that_matter(show, program):
    scenario = Scenario(program).add({"main": 1})
    for name in "load", "serve":
        scenario.comm(100, name)
        scenario.add({"main": 20})
    assert lanes(show(scenario)) == [("All threads", "100.00%"), ("load + serve 100", "100.00%")]


def test_any_range_of_waits_has_the_numbers_of_report(show, tmp_path):
    """The edges of these ranges lie within waits, at their ends and outside them."""
    page = show(handover())
    for event in "wall-time", "offcpu-time":
        for start, end in (0, 101), (1, 3), (10, 59), (20, 21), (30, 75), (58, 99), (69, 71):
            page.open(tmp_path / "page.html", f"event={event}&range={start / 1000},{end / 1000}")
            flags = f"--event={event}", f"--time=+{start}ms,+{end}ms"
            ((samples, period),) = table(tmp_path / "0.data", "samples,period", *flags)
            assert f"{samples} sample" in text_of(page, "#summary")
            assert f" · {int(period) / 1e6:.1f} ms" in text_of(page, "#summary")


def test_a_long_wait_takes_two_cells(tmp_path):
    assert len(list(varints(page_data(handover().save(tmp_path / "data"))["columns"][9]))) < 40
