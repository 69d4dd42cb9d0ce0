"""The same job done by perfsym and by its peers."""

import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.measure import (
    PERFSYM,
    Command,
    Cost,
    describe,
    measure,
    measure_once,
    output_of,
    print_heading,
    print_row,
    ratio,
)
from bench.workloads import PROGRAMS, Workloads


@dataclass
class Job:
    workload: str
    ours: str
    theirs: str | None = None  # if perf's command differs


JOBS = [
    Job("stacks", "script --no-inline"),
    Job("stacks", "report --stdio --no-inline"),
    Job("stacks", "report --stdio --no-children -g none"),
    Job("stacks", "flamegraph -o /dev/null", "script --no-inline"),
    Job("dwarf", "script --no-inline"),
    Job("dwarf", "script"),
    Job("lines", "report --stdio --sort srcline"),
    Job("lines", "report --stdio --sort type"),
    Job("compiler", "script --no-inline"),
    Job("small", "report --stdio --no-inline"),
    Job("small", "annotate --stdio"),
    Job("switches", "sched latency"),
    Job("locks", "lock contention"),
]


# The first run after a boot has no table of the kernel's symbols, and leaves one.
FIRST_RUN: Command = ["sh", "-c", 'rm -f "$HOME"/.cache/perfsym/kallsyms-*; exec "$@"', "sh"]


def version_of(program: str) -> str:
    return output_of(program, "--version").strip().replace(" version", "")


def against(ours: Cost | None, theirs: Cost | None) -> str:
    return f"**{ratio(theirs, ours)}** ({describe(theirs)})" if theirs else describe(theirs)


def compare_with_perf(workloads: Workloads, perfs: Sequence[str], only: str) -> None:
    versions = map(version_of, perfs)
    if jobs := [job for job in JOBS if re.search(only, f"{job.workload} {job.ours}")]:
        print_heading("Beside perf", "Recording", "Job", "perfsym", "First run", *versions)
    for job in jobs:
        source: Command = ["-i", workloads.named(job.workload)]
        command: Command = [PERFSYM, *job.ours.split(), *source]
        peers: list[Command] = [
            [perf, *(job.theirs or job.ours).split(), *source] for perf in perfs
        ]
        first, ours, *theirs = measure([[*FIRST_RUN, *command], command, *peers])
        cells = [describe(ours), describe(first), *(against(ours, peer) for peer in theirs)]
        print_row([job.workload, f"`{job.ours}`", *cells])


def compare_with_others(workloads: Workloads, vmlinux: Path | None) -> None:
    print_heading("Beside other tools", "Job", "perfsym", "Peer", "Ratio")
    if shutil.which("samply"):
        dwarf = workloads.named("dwarf")
        flags: Command = ["-s", "--unstable-presymbolicate", "-o", workloads.folder / "samply.json"]
        ours, theirs = measure(
            [[PERFSYM, "script", "--no-inline", "-i", dwarf], ["samply", "import", dwarf, *flags]]
        )
        cells = [describe(ours), "samply import", against(ours, theirs)]
        print_row(["`script --no-inline`, dwarf", *cells])
    else:
        print_row(["`script --no-inline`, dwarf", "", "samply import", "skipped: no samply"])

    job, peer = "`resolve`, 100,000 vmlinux addresses", "llvm-symbolizer-22"
    if shutil.which(peer) and vmlinux is not None:
        addresses = workloads.addresses_in(vmlinux, 100_000)
        commands: list[Command] = [[PERFSYM, "resolve", "-e", vmlinux], [peer, "-e", vmlinux]]
        ours, theirs = measure(commands, addresses)
        print_row([job, describe(ours), peer, against(ours, theirs)])
    else:
        print_row([job, "", peer, f"skipped: needs --vmlinux and {peer}"])


def compare_decoders(workloads: Workloads, vmlinux: Path) -> None:
    """The kernel's decode_stacktrace.sh gets its lines from addr2line, so it takes longer still."""
    rows = [line.split() for line in output_of("nm", "-nS", vmlinux).splitlines()]
    functions = [row for row in rows if len(row) == 4 and row[2] == "T" and int(row[1], 16) > 64]
    chosen = functions[:: len(functions) // 30][:30]
    trace = workloads.folder / "trace.txt"
    trace.write_text("".join(f" {name}+0x0/{int(size, 16):#x}\n" for _, size, _, name in chosen))
    peer: Command = ["addr2line", "-fie", vmlinux, *(row[0] for row in chosen)]
    ours, theirs = measure([[PERFSYM, "decode", "-k", vmlinux, trace], peer])
    print_heading("Decoding", "Job", "perfsym", "Peer", "Ratio")
    print_row(["`decode`, 30 frames", describe(ours), "addr2line", against(ours, theirs)])


def record_once(recorder: str, output: Path) -> tuple[float, int, int, int]:
    """CPU time, samples, those lost for want of room in the ring, and all that the kernel lost."""
    flags: Command = ["-q", "-N", "-e", "cpu-clock", "-F", 25000, "-a", "-g", "-o", output]
    # The load runs beside the recorder, so that its CPU time is not counted.
    detached = f"(bash '{PROGRAMS}/system_work.sh' 4 &); sleep 5"
    cost = measure_once([recorder, "record", *flags, "--", "sh", "-c", detached])
    text = output_of(PERFSYM, "script", "-q", "-F", "tid", "--show-lost-events", "-i", output)
    overflows = [int(count) for count in re.findall(r"PERF_RECORD_LOST lost (\d+)", text)]
    header = output_of(PERFSYM, "report", "--stdio", "--no-inline", "-g", "none", "-i", output)
    lost = sum(map(int, re.findall(r"Total Lost Samples: (\d+)", header)))
    output.unlink()
    return cost.cpu_seconds, text.count("\n") - len(overflows), sum(overflows), lost


def compare_recorders(workloads: Workloads, perfs: Sequence[str]) -> None:
    title = "Recording the system at 25 kHz for 5 s, median of three"
    print_heading(title, "Recorder", "CPU", "Samples", "Lost to a full ring", "Lost in all")
    recorders, output = [str(PERFSYM), *perfs], workloads.folder / "recorder.data"
    rounds = [[record_once(recorder, output) for recorder in recorders] for _ in range(3)]
    for index, recorder in enumerate(recorders):
        cpu, *counts = (sorted(run[index][column] for run in rounds)[1] for column in range(4))
        print_row([version_of(recorder), f"{cpu:.2f} s", *(f"{count:,}" for count in counts)])
