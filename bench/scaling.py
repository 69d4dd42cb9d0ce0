"""The share of each job's CPU time that only one thread can do, from perfsym's own profile."""

import shutil
from collections import Counter

from bench.measure import PERFSYM, Command, measure, output_of, print_heading, print_row, ratio
from bench.workloads import Workloads

JOBS = [
    "script --no-inline",
    "report --stdio --no-inline",
    "report --stdio --no-children -g none",
    "flamegraph -o /dev/null",
    "export --format folded",
    "export --format pprof -o /dev/null",
    "export --format speedscope -o /dev/null",
    "export --format firefox -o /dev/null",
    "export --format parquet",
]
RUNS, CORES = 3, (16, 64)
SHARED_OUT = {"workers_run_batch", "pool_for", "run_loop"}
# Steps of loops that have too few of them to keep many threads busy.
TOO_FEW = {"take_step", "make_large_part"}


def is_serial(stack: list[str]) -> bool:
    """The innermost of the functions above decides."""
    names = (name.partition(".")[0] for name in reversed(stack))
    return next((name in TOO_FEW for name in names if name in SHARED_OUT | TOO_FEW), True)


def serial_share(workloads: Workloads, command: Command) -> float:
    profile, periods = workloads.folder / "itself.data", Counter[bool]()
    flags: Command = ["-q", "-N", "-e", "cpu-clock", "-F", 8000, "--call-graph", "dwarf"]
    for _ in range(RUNS):
        output_of(PERFSYM, "record", *flags, "-o", profile, "--", *command, "--jobs", 1)
        for line in output_of(PERFSYM, "export", "--format", "folded", "-i", profile).splitlines():
            stack, _, period = line.rpartition(" ")
            if stack.startswith("perfsym;"):
                periods[is_serial(stack.split(";"))] += int(period)
    return periods[True] / periods.total()


def show_scaling(workloads: Workloads) -> None:
    folder = workloads.folder / "scaling"
    columns = "Two threads against one", "Serial share", *(f"{count} cores" for count in CORES)
    print_heading("Threads, on stacks", "Job", *columns)
    for job in JOBS:
        # The shell keeps the output out of a pipe, and empties the folder of a data set.
        shell: Command = ["sh", "-c", 'rm -rf "$0"; exec "$@" >/dev/null', folder]
        command: Command = [*shell, PERFSYM, *job.split(), "-i", workloads.named("stacks")]
        if "parquet" in job:
            command = [*command, "-o", folder]
        one, two = measure([[*command, "--jobs", jobs] for jobs in (1, 2)])
        share = serial_share(workloads, command)
        gains = (f"{1 / (share + (1 - share) / count):.1f}x" for count in CORES)
        name = job.removesuffix(" -o /dev/null")
        print_row([f"`{name}`", ratio(one, two), f"{share:.0%}", *gains])
    shutil.rmtree(folder, ignore_errors=True)
