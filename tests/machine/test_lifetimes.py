"""A pid or a tid that is used again belongs to another thread or process, in every view."""

import json
import re

import pytest
from support.page import page_data
from support.perfdata import ReadFormat, Recording
from support.pprof import Pprof
from support.tools import perfsym


def begin(recording, name, samples):
    """Process 10, whose only samples are those of its thread 11."""
    recording.fork(10, 1)
    recording.comm(10, name, exec=True)
    recording.mmap(10, 0x1000, 0x1000, f"/{name}")
    recording.fork(10, 10, 11)
    recording.comm(10, "worker", 11)
    for _ in range(samples):
        recording.sample(0x1010, pid=10, tid=11)


@pytest.fixture(params=["exits", "exits lost"])
def reused(request, tmp_path):
    """The flags for a recording in which alpha has 3 samples, and then beta, with its ids, 1."""
    recording = Recording()
    recording.comm(1, "shell")
    begin(recording, "alpha", 3)
    if request.param == "exits":
        recording.exit(10, tid=11)
        recording.exit(10)
    begin(recording, "beta", 1)
    return "-i", recording.write(tmp_path / "perf.data"), "--root", tmp_path


def processes_in_pprof(*flags):
    profile = Pprof(*flags)
    return [profile.labels(sample)["process"] for sample in profile.samples]


def exported(name, *flags):
    return json.loads(perfsym("export", "--format", name, *flags).stdout)


def test_pprof(reused):
    assert processes_in_pprof(*reused) == ["alpha", "beta"]


def test_firefox(reused):
    threads = exported("firefox", *reused)["threads"]
    assert [(t["processName"], t["samples"]["length"]) for t in threads] == [
        ("alpha", 3),
        ("beta", 1),
    ]
    assert len({t["pid"] for t in threads}) == len({t["tid"] for t in threads}) == 2


def test_speedscope(reused):
    assert [each["endValue"] for each in exported("speedscope", *reused)["profiles"]] == [
        3000,
        1000,
    ]


def test_the_pages_threads(reused):
    assert len({born for *_, tid, born in page_data(*reused)["tracks"] if tid == 11}) == 2


def test_report(reused):
    report = perfsym("report", *reused, "--stdio", "--sort", "tgid").stdout
    assert re.findall(r"(\d+)\.00% +10:(\w+)", report) == [("75", "alpha"), ("25", "beta")]


def test_resolve_takes_the_process_with_the_most_samples(reused):
    assert "/alpha" in perfsym("resolve", *reused, "--json", "0x1010", status=None).stdout


def test_a_thread_belongs_to_the_program_that_started_it(tmp_path):
    recording = Recording()
    begin(recording, "alpha", 1)
    recording.comm(10, "alpha:ready")
    recording.exit(10, tid=11)
    recording.comm(10, "beta", exec=True)
    recording.sample(0x1010, pid=10)
    assert processes_in_pprof("-i", recording.write(tmp_path / "perf.data")) == [
        "alpha:ready",
        "beta",
    ]


def test_a_name_after_the_exit_is_a_successors(tmp_path):
    recording = Recording()
    begin(recording, "alpha", 1)
    recording.exit(10, tid=11)
    recording.exit(10)
    recording.comm(10, "beta")
    recording.sample(0x1010, pid=10)
    assert processes_in_pprof("-i", recording.write(tmp_path / "perf.data")) == ["alpha", "beta"]


def test_a_thread_whose_fork_was_lost_is_the_successors(tmp_path):
    recording = Recording()
    begin(recording, "alpha", 1)
    recording.fork(10, 1)
    recording.comm(10, "beta", exec=True)
    recording.mmap(10, 0x1000, 0x1000, "/beta")
    recording.sample(0x1010, pid=10, tid=11)
    flags = "-i", recording.write(tmp_path / "perf.data"), "--root", tmp_path
    assert processes_in_pprof(*flags) == ["alpha", "beta"]
    assert re.findall(r"/\w+", perfsym("script", *flags, "-F", "ip,dso").stdout) == [
        "/alpha",
        "/beta",
    ]


def test_a_new_thread_counts_from_zero(tmp_path):
    recording = Recording()
    event = recording.event(read_format=ReadFormat.ID, inherit=1)
    for total in (100, 700):
        recording.fork(10, 10, 11)
        recording.sample(0x1010, pid=10, tid=11, read=[(event, total)])
        recording.exit(10, tid=11)
    data = recording.write(tmp_path / "perf.data")
    assert perfsym("script", "-i", data, "-F", "period").stdout.split() == ["100", "700"]
