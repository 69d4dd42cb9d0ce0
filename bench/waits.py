"""What recording a context switch costs, and how the memory of latency tables grows."""

import os
import re
import statistics
from collections.abc import Sequence
from pathlib import Path

from bench.comparisons import JOBS, version_of
from bench.measure import (
    PERFSYM,
    ROUNDS,
    Command,
    describe,
    measure,
    output_of,
    print_heading,
    print_row,
)
from bench.workloads import LATENCIES, Workloads

TURNS = 50_000
OURS = ["record --off-cpu", "record --off-cpu --call-graph dwarf", "sched record"]
# The nearest that perf has without BPF. It has no wakers.
PERFS = ["record -g -e cpu-clock -e sched:sched_switch --switch-events", "sched record"]


def switch_under(recorder: Command, program: Path, output: Path) -> tuple[float, float, float]:
    """Nanoseconds and bytes for each switch, and the percentage of samples that were lost."""
    cpus = os.sched_getaffinity(0)
    # On one CPU the threads never idle, so their time is the cost of switching.
    pinned: Command = ["taskset", "-c", max(cpus), program, "switches", TURNS]
    flags: Command = ["-q", "-N", "-o", output] if recorder else []
    printed = output_of("taskset", "-c", min(cpus), *recorder, *flags, *pinned)
    nanoseconds, switches = map(int, printed.split())
    if not recorder:
        return nanoseconds / switches, 0, 0
    flags = ["-q", "-F", "tid", "--show-lost-events", "--event", "sched:sched_switch"]
    text, size = output_of(PERFSYM, "script", *flags, "-i", output), output.stat().st_size
    lost = sum(map(int, re.findall(r"PERF_RECORD_LOST lost (\d+)", text)))
    output.unlink()
    return nanoseconds / switches, size / switches, 100 * lost / (lost + text.count("\n"))


def medians_of(runs: Sequence[tuple[float, ...]]) -> list[float]:
    return [statistics.median(column) for column in zip(*runs, strict=True)]


def show_cost_of_switches(workloads: Workloads, perfs: Sequence[str]) -> None:
    title = f"Recording two threads that wake each other on one CPU, median of {ROUNDS}"
    print_heading(title, "Recorder", "Command", "A switch takes", "Added", "Bytes a switch", "Lost")
    rows = [(str(PERFSYM), verb) for verb in OURS] + [(p, verb) for p in perfs for verb in PERFS]
    recorders: list[Command] = [[], *([program, *verb.split()] for program, verb in rows)]
    program, output = workloads.program("waits"), workloads.folder / "switching.data"
    rounds = [[switch_under(each, program, output) for each in recorders] for _ in range(ROUNDS)]
    (alone, *_), *medians = map(medians_of, zip(*rounds, strict=True))
    print_row(["none", "", f"{alone / 1000:.2f} µs", "", "", ""])
    for (recorder, verb), (time, size, lost) in zip(rows, medians, strict=True):
        times = f"{time / 1000:.2f} µs", f"{(time - alone) / 1000:.2f} µs ({time / alone:.1f}x)"
        print_row([version_of(recorder), f"`{verb}`", *times, f"{size:,.0f}", f"{lost:.1f}%"])


def show_latency_growth(workloads: Workloads) -> None:
    print_heading("Latency tables of a million events, and of four", "Job", "One", "Four")
    for job in (job for job in JOBS if job.workload in LATENCIES):
        paths = (workloads.latencies(job.workload, share) for share in (1, 4))
        costs = measure([[PERFSYM, *job.ours.split(), "-i", path] for path in paths])
        print_row([f"`{job.ours}`", *map(describe, costs)])
