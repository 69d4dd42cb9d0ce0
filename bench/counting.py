"""What `stat` adds to the time of a command."""

from collections.abc import Sequence

from bench.comparisons import version_of
from bench.measure import PERFSYM, describe, measure, print_heading, print_row, ratio

JOBS = [
    "stat true",
    "stat -a true",
    "stat -r 50 -e task-clock true",
    "stat -e sched:sched_switch true",
]


def show_counting(perfs: Sequence[str]) -> None:
    peers = [column for perf in perfs for column in (version_of(perf), "Ratio")]
    print_heading("Counting a command that does nothing", "Command", "perfsym", *peers)
    for job in JOBS:
        ours, *theirs = measure([[tool, *job.split()] for tool in (str(PERFSYM), *perfs)])
        cells = [cell for cost in theirs for cell in (describe(cost), ratio(cost, ours))]
        print_row([f"`{job}`", describe(ours), *cells])
