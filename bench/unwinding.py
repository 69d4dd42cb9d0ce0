"""Unwinding while recording: what it gives, what it costs, and whether its memory stays flat."""

import json
import os
import re
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.comparisons import version_of
from bench.measure import PERFSYM, ROUNDS, Command, output_of, print_heading, print_row, words
from bench.workloads import COMPILER, PROGRAMS, Workloads

DWARF: Command = ["record", "-q", "-N", "-e", "cpu-clock", "--call-graph", "dwarf"]
MINUTES = 10


def compile_under(recorder: Command, time_format: str) -> float:
    """Returns the sum of the compiler's own times, without the recorder's start and end."""
    with tempfile.NamedTemporaryFile("r") as times:
        timer: Command = [shutil.which("time") or "time", "-f", time_format, "-o", times.name]
        output_of(*recorder, *timer, *COMPILER, PROGRAMS / "templates.cc", "-o", "/dev/null")
        return sum(map(float, times.read().split()))


def cpu_time_ratios(recorders: Sequence[Command]) -> list[float]:
    """Compilers that share one CPU meet the same noise, which would hide a recorder's cost."""
    cpus = os.sched_getaffinity(0)
    on_first, on_last = (["taskset", "-c", str(cpu)] for cpu in (min(cpus), max(cpus)))
    prefixes = [on_first, *([*on_last, *recorder, *on_first] for recorder in recorders)]
    with ThreadPoolExecutor(len(prefixes)) as pool:
        alone, *recorded = pool.map(lambda prefix: compile_under(prefix, "%U %S"), prefixes)
    return [seconds / alone for seconds in recorded]


def qualities(recording: Path) -> tuple[float, float, float]:
    """The percentage of whole stacks, the bytes a sample, and the percentage of lost samples."""
    findings = json.loads(output_of(PERFSYM, "why", "--json", "-i", recording))
    header = output_of(PERFSYM, "report", "--stdio", "-s", "comm", "-g", "none", "-i", recording)
    lost = sum(map(int, re.findall(r"Total Lost Samples: (\d+)", header)))
    samples, size = findings["samples"], recording.stat().st_size
    whole = findings["stack_ends"].get("complete", {}).get("percent", 0)
    return whole, size / samples, 100 * lost / (samples + lost)


def measure_round(programs: Sequence[str], rate: int, folder: Path) -> list[tuple[float, ...]]:
    """Returns the figures of each recorder's row."""
    outputs = [folder / f"unwound-{number}.data" for number in range(len(programs))]
    recorders: list[Command] = [
        [program, *DWARF, "-F", rate, "-o", output]
        for program, output in zip(programs, outputs, strict=True)
    ]
    alone = compile_under([], "%e")
    rows: list[tuple[float, ...]] = []
    for recorder, output, cpu in zip(recorders, outputs, cpu_time_ratios(recorders), strict=True):
        output.unlink()
        wall = compile_under(recorder, "%e") / alone
        rows.append((*qualities(output), wall, cpu))
        output.unlink()
    return rows


def show_unwinding(workloads: Workloads, perfs: Sequence[str]) -> None:
    title = f"Recording clang++ -O2 with --call-graph dwarf, median of {ROUNDS}"
    columns = "Whole stacks", "Bytes a sample", "Lost", "Wall time", "CPU time"
    print_heading(title, "Rate", "Recorder", *columns)
    programs = [str(PERFSYM), *perfs]
    for rate in 1000, 4000:
        rounds = [measure_round(programs, rate, workloads.folder) for _ in range(ROUNDS)]
        for program, *runs in zip(programs, *rounds, strict=True):
            whole, size, lost, wall, cpu = map(statistics.median, zip(*runs, strict=True))
            figures = f"{whole:.1f}%", f"{size:,.0f}", f"{lost:.2f}%", f"{wall:.2f}x", f"{cpu:.3f}x"
            print_row([f"{rate:,} Hz", version_of(program), *figures])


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
