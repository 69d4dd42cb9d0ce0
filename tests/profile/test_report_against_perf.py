"""`report` prints what perf prints."""

import itertools
import random
import re

import pytest
from support.perfdata import Recording
from support.tools import need, newer_perf, perf_record, perfsym, run

FUNCTIONS = ["work", "descend", "multiply", "divide", "churn"]


@pytest.fixture(scope="module", params=["perf", "newer"])
def perf(request):
    return need("perf") if request.param == "perf" else newer_perf()


def add_samples(demo, recording, seed, **more):
    """Periods vary widely, so that no order rests on a tie."""
    dice = random.Random(seed)
    for _ in range(600):
        stack = ["main", *dice.choices(FUNCTIONS, [9, 5, 3, 2, 1], k=dice.randrange(6))]
        pid, period = dice.choice([100, 100, 200]), dice.randrange(1, 10**6)
        demo.sample(recording, stack, period, pid, cpu=dice.randrange(3), **more)


@pytest.fixture(scope="module")
def stacks(demo):
    recording = demo.recording({100: "demo", 200: "a-long-name"})
    add_samples(demo, recording, 1)
    return recording.write(demo.path.parent / "stacks.data")


def text_of(output):
    """Without perf's closing tip, and spaces at the ends of lines."""
    output = re.sub(r"#\n# \(.*\)\n#\n$", "", output)
    # perf leaves a bit of this made-up symbol uninitialised.
    output = output.replace("[...] (inlined)", "[...]")
    return [line.rstrip() for line in output.splitlines()]


def assert_same(perf, path, flags):
    arguments = "report", "--stdio", "--no-inline", "-i", path, *flags.split()
    assert text_of(perfsym(*arguments).stdout) == text_of(run(perf, *arguments).stdout)


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "--no-children",
        "-g callee",
        "-g fractal,5,caller",
        "--no-children -g fractal,2,3,callee,count -s sym",
        "--no-children -g graph,1,2,caller,period -s sym,dso",
        "--no-children -g flat,1",
        "-g folded,0.2 -s comm",
        "--percent-limit 12 -n --show-total-period",
        "--no-children -g none -s pid,cpu,sym --show-cpu-utilization",
        "--no-children -g none -s +parent -p ^d",
        "--no-children -g none -t ; -n",
        "--no-children -g none -w 10,5,0,9",
        "--no-children -g none -F sample,sym,overhead",
        "--no-children -g none -F comm,period -s sym",
        "--no-children --comms demo",
        "--no-children -g none --symbols work,divide --percentage relative",
        "--no-children --ignore-callees ^descend$ -g graph,3",
        "-q",
        "--hierarchy -g none",
        "--no-children -g none -s time,comm --time-quantum 100us",
        "--hierarchy -g none -n -s cpu,pid,sym",
    ],
)
def test_synthetic_stacks(perf, stacks, flags):
    assert_same(perf, stacks, flags)


@pytest.mark.parametrize(
    ("grouped", "flags"),
    [(False, "-g graph,5"), (False, "--group -g none -n"), (True, "-g graph,5")],
)
def test_several_events(perf, demo, tmp_path, grouped, flags):
    recording = Recording()
    first = recording.event("cpu-clock")
    second = recording.event("page-faults", config=2, leader=first if grouped else None)
    demo.add_processes(recording, {100: "demo", 200: "other"})
    add_samples(demo, recording, 2, event=first)
    add_samples(demo, recording, 3, event=second)
    assert_same(perf, recording.write(tmp_path / "perf.data"), flags)


def test_branches(perf, demo, tmp_path):
    recording = demo.recording()
    for count, (source, target) in enumerate(itertools.pairwise(FUNCTIONS), 1):
        branch = demo.address(source), demo.address(target), count % 2, count
        recording.sample(branch[1], 100, branches=[branch] * count)
    path = recording.write(tmp_path / "perf.data")
    assert_same(perf, path, "-b")
    assert_same(perf, path, "-b -s dso_to,mispredict")


def test_a_fresh_recording(perf, demo, tmp_path):
    path = perf_record(tmp_path / "perf.data", "-e", "cpu-clock:u", "-g", demo.path, "0.2")

    def shares(program):
        flags = "--no-inline", "-q", "-g", "none", "-s", "sym"
        output = program("report", "--stdio", "-i", path, *flags).stdout
        lines = re.findall(r"(\S+%) +(\S+%) +\[\.\] (\w+)$", output, re.MULTILINE)
        return {name: numbers for *numbers, name in lines if name in ("main", *FUNCTIONS)}

    assert {"main", "work", "multiply"} <= set(shares(perfsym))
    assert shares(perfsym) == shares(lambda *arguments: run(perf, *arguments))


def test_tracepoints_are_grouped_by_their_text(perf, tmp_path):
    path = tmp_path / "perf.data"
    command = "record", "-q", "-N", "-e", "sched:sched_switch", "-o", path, "sleep", "0.01"
    if run(perf, *command, status=None).returncode:
        pytest.skip("tracepoints cannot be recorded here")
    ours, theirs = (
        program("report", "--stdio", "-q", "-i", path).stdout
        for program in (perfsym, lambda *arguments: run(perf, *arguments, env={"HOME": tmp_path}))
    )
    assert "sleep" in ours
    assert sorted(line.split()[0] for line in ours.splitlines() if line) == sorted(
        line.split()[0] for line in theirs.splitlines() if line
    )


def test_any_number_of_jobs_prints_the_same(stacks):
    flags = "report", "-i", stacks, "-g", "graph,0", "-s", "pid,cpu,sym"
    assert perfsym(*flags, "--jobs", "1").stdout == perfsym(*flags, "--jobs", "5").stdout
