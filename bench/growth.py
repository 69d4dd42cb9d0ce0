"""How time and memory grow with a recording, and what the hardest ones take."""

from bench.measure import (
    PERFSYM,
    describe,
    measure,
    print_heading,
    print_row,
    ratio,
)
from bench.workloads import Workloads

RECORDED = {"seconds": 100, "processes": 10_000, "symbols": 1_000_000}
MADE_UP = {"maps": 200_000, "programs": 30_000, "modules": 16_000, "generations": 50_000}
JOBS = ["script --no-inline", "report --stdio --no-children -g none"]

HARD = {
    ("stacks", 1_000_000): ["report --stdio", "flamegraph -o -", "export --format folded"],
    ("deep", 300): ["report --stdio -g fractal", "flamegraph --format svg -o -"],
}


def show_growth(workloads: Workloads, with_recorded: bool) -> None:
    print_heading("Growth", "Recording", "Job", "A tenth", "Whole", "Time grows", "CPU grows")
    for kind, count in (MADE_UP | RECORDED if with_recorded else MADE_UP).items():
        make = workloads.made_up if kind in MADE_UP else workloads.scaled
        paths = [make(kind, size) for size in (count // 10, count)]
        for job in JOBS:
            small, large = measure([[PERFSYM, *job.split(), "-i", path] for path in paths])
            cpu = f"{large.cpu_seconds / small.cpu_seconds:.1f}x" if small and large else "none"
            cells = describe(small), describe(large), ratio(large, small), cpu
            print_row([f"{count:,} {kind}", f"`{job}`", *cells])


def show_hard_recordings(workloads: Workloads) -> None:
    print_heading("Hard recordings", "Recording", "Job", "perfsym")
    for (kind, count), jobs in HARD.items():
        path = workloads.made_up(kind, count)
        for job in jobs:
            (cost,) = measure([[PERFSYM, *job.split(), "-i", path]])
            print_row([f"{count:,} {kind}", f"`{job}`", describe(cost)])
