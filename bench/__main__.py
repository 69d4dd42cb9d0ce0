"""Times perfsym beside its peers, and prints the ratios and peak memory as Markdown tables."""

import argparse
import os
import platform
import re
import subprocess
import sys
from pathlib import Path

from bench.comparisons import (
    compare_decoders,
    compare_recorders,
    compare_with_others,
    compare_with_perf,
)
from bench.counting import show_counting
from bench.dataset import show_dataset
from bench.growth import show_growth, show_hard_recordings
from bench.measure import ROOT, FailedError
from bench.merging import show_merging
from bench.page import show_page
from bench.scaling import show_scaling
from bench.unwinding import show_recorder_memory, show_unwinding
from bench.waits import show_cost_of_switches, show_latency_growth
from bench.workloads import Workloads


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument(
        "folder",
        nargs="?",
        type=Path,
        default=ROOT / "build" / "workloads",
        help="where the recordings are; those missing are made, which needs root",
    )
    parser.add_argument("--perf", action="append", help="a perf to compare with; may be repeated")
    parser.add_argument(
        "--vmlinux", type=Path, help="a kernel with DWARF, for `resolve` and `decode`"
    )
    parser.add_argument(
        "--only",
        metavar="REGEX",
        help="only the jobs that match; or threads, hard, growth, merge, page, parquet, unwind, "
        "waits, stat or decode",
    )
    parser.add_argument(
        "--soak", action="store_true", help="also watch the recorder's memory for ten minutes"
    )
    parser.add_argument(
        "--growth", action="store_true", help="add real recordings to growth (0.7 GB)"
    )
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    workloads, perfs = Workloads(arguments.folder), arguments.perf or ["perf"]
    # No tool gets help from a debug server, or from a build-id cache in ~/.debug.
    for name in "DEBUGINFOD_URLS", "XDG_CACHE_HOME":
        os.environ.pop(name, None)
    os.environ.setdefault("PERFSYM_TEST_CACHE", str(Path.home() / ".cache" / "perfsym-tests"))
    os.environ["HOME"] = str(workloads.folder)

    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cpu = model[1] if model else platform.machine()
    print(f"{len(os.sched_getaffinity(0))} CPUs ({cpu}), Linux {platform.release()}")
    compare_with_perf(workloads, perfs, arguments.only or "")
    if re.search(arguments.only or "", "threads"):
        show_scaling(workloads)
    if re.search(arguments.only or "", "hard"):
        show_hard_recordings(workloads)
    if arguments.growth or re.search(arguments.only or "", "growth"):
        show_growth(workloads, arguments.growth)
    if re.search(arguments.only or "", "merge"):
        show_merging(workloads)
    if re.search(arguments.only or "", "page"):
        show_page(workloads)
    if re.search(arguments.only or "", "parquet"):
        show_dataset(workloads)
    if re.search(arguments.only or "", "unwind"):
        show_unwinding(workloads, perfs)
    if re.search(arguments.only or "", "waits"):
        show_cost_of_switches(workloads, perfs)
        show_latency_growth(workloads)
    if re.search(arguments.only or "", "stat"):
        show_counting(perfs)
    if arguments.vmlinux and re.search(arguments.only or "", "decode"):
        compare_decoders(workloads, arguments.vmlinux)
    if not arguments.only:
        compare_with_others(workloads, arguments.vmlinux)
        compare_recorders(workloads, perfs)
    if arguments.soak:
        show_recorder_memory(workloads)


try:
    main()
except (FailedError, OSError, subprocess.CalledProcessError) as error:
    sys.exit(f"scripts/bench: {error}")
