"""Unwinding while recording: what it gives, what it costs, and whether its memory stays flat."""

import json
import re
import shutil
import statistics
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

from bench.comparisons import version_of
from bench.measure import PERFSYM, ROUNDS, Command, output_of, print_heading, print_row, words
from bench.workloads import COMPILER, PROGRAMS, Workloads

DWARF: Command = ["record", "-q", "-N", "-e", "cpu-clock", "--call-graph", "dwarf"]
MINUTES = 10


def compile_under(recorder: Command, folder: Path) -> float:
    """Returns the wall time of the compiler alone, without the recorder's start and end."""
    timer: Command = [shutil.which("time") or "time", "-f", "%e", "-o", folder / "seconds"]
    compiler: Command = [*COMPILER, PROGRAMS / "templates.cc", "-o", "/dev/null"]
    output_of(*recorder, *timer, *compiler)
    return float((folder / "seconds").read_text())


def qualities(recording: Path) -> tuple[float, float, float]:
    """The percentage of whole stacks, the bytes a sample, and the percentage of lost samples."""
    findings = json.loads(output_of(PERFSYM, "why", "--json", "-i", recording))
    header = output_of(PERFSYM, "report", "--stdio", "-s", "comm", "-g", "none", "-i", recording)
    lost = sum(map(int, re.findall(r"Total Lost Samples: (\d+)", header)))
    samples, size = findings["samples"], recording.stat().st_size
    recording.unlink()
    whole = findings["stack_ends"].get("complete", {}).get("percent", 0)
    return whole, size / samples, 100 * lost / (samples + lost)


def show_unwinding(workloads: Workloads, perfs: Sequence[str]) -> None:
    title = f"Recording clang++ -O2 with --call-graph dwarf, median of {ROUNDS}"
    columns = "Rate", "Recorder", "Whole stacks", "Bytes a sample", "Lost", "Compiler's time"
    print_heading(title, *columns)
    output = workloads.folder / "unwound.data"
    jobs = [(rate, recorder) for rate in (1000, 4000) for recorder in (str(PERFSYM), *perfs)]
    results: dict[tuple[int, str], list[tuple[float, ...]]] = {job: [] for job in jobs}
    for _ in range(ROUNDS):
        alone = compile_under([], workloads.folder)
        for rate, recorder in jobs:
            seconds = compile_under([recorder, *DWARF, "-F", rate, "-o", output], workloads.folder)
            results[rate, recorder].append((*qualities(output), seconds / alone))
    for (rate, recorder), runs in results.items():
        whole, size, lost, slowdown = map(statistics.median, zip(*runs, strict=True))
        figures = f"{whole:.1f}%", f"{size:,.0f}", f"{lost:.2f}%", f"{slowdown:.3f}x"
        print_row([f"{rate:,} Hz", version_of(recorder), *figures])


def show_recorder_memory(workloads: Workloads) -> None:
    title = f"The recorder's memory over {MINUTES} minutes of short processes"
    print_heading(title, "Minute", "Resident", "Against the first minute")
    output = workloads.folder / "short.data"
    loop: Command = ["sh", "-c", "while :; do ls /usr | sort >/dev/null; done"]
    sizes = []
    with subprocess.Popen(words([PERFSYM, *DWARF, "-F", 1000, "-o", output, *loop])) as recorder:
        try:
            for minute in range(1, MINUTES + 1):
                time.sleep(60)
                status = Path(f"/proc/{recorder.pid}/status").read_text()
                sizes.append(int(re.findall(r"VmRSS:\s*(\d+)", status)[0]) / 1024)
                print_row([str(minute), f"{sizes[-1]:.0f} MB", f"{sizes[-1] / sizes[0]:.2f}x"])
        finally:
            recorder.terminate()
    output.unlink()
