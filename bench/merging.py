"""A thousand recordings in one command, beside one recording and beside a thousand commands."""

from bench.measure import (
    PERFSYM,
    Command,
    describe,
    measure,
    measure_once,
    print_heading,
    print_row,
)
from bench.workloads import Workloads

RECORDINGS = 1000
PPROF = "export --format pprof -o /dev/null"
# Memory must not grow with the threads either, which few cores would hide.
JOBS = [PPROF, f"{PPROF} --jobs 64", "report --stdio", "flamegraph -o /dev/null"]


def show_merging(workloads: Workloads) -> None:
    folder = workloads.fleet(RECORDINGS)
    paths = sorted(folder.iterdir())
    size = sum(path.stat().st_size for path in paths) / len(paths) / 1000
    title = f"Merging {len(paths):,} recordings of one program, of {size:.0f} KB each"
    print_heading(title, "Job", "One", "Each by itself", "All at once", "Memory", "Time")
    for job in JOBS:
        command: Command = [PERFSYM, *job.split()]
        singles = sorted(
            (measure_once([*command, path]) for path in paths), key=lambda c: c.megabytes
        )
        one, apart = singles[len(singles) // 2], sum(cost.seconds for cost in singles)
        (merged,) = measure([[*command, folder]])
        cells = [f"`{job}`", f"{one.megabytes:.0f} MB", f"{apart:.1f} s", describe(merged)]
        if merged:
            memory, time = merged.megabytes / one.megabytes, apart / merged.seconds
            cells += [f"**{memory:.1f}x** of one", f"**1/{time:.0f}**"]
        print_row(cells)
