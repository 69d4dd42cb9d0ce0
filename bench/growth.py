"""How time and memory grow when a recording has ten times as much of something."""

from bench.measure import PERFSYM, describe, measure, print_heading, print_row, ratio
from bench.workloads import Workloads

SIZES = {"seconds": 200, "processes": 10_000, "maps": 50_000, "symbols": 1_000_000}
JOBS = ["script --no-inline", "report --stdio --no-children -g none"]


def show_growth(workloads: Workloads) -> None:
    print_heading("Growth", "Recording", "Size", "Job", "A tenth", "Whole", "Time grows")
    for kind, count in SIZES.items():
        paths = [workloads.scaled(kind, size) for size in (count // 10, count)]
        sizes = " to ".join(f"{path.stat().st_size / 1e6:.0f} MB" for path in paths)
        for job in JOBS:
            small, large = measure([[PERFSYM, *job.split(), "-i", path] for path in paths])
            costs = describe(small), describe(large)
            print_row([f"{count:,} {kind}", sizes, f"`{job}`", *costs, ratio(large, small)])
