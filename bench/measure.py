"""Timing commands, and printing tables of the results."""

import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PERFSYM = ROOT / "build" / "perfsym"
SYSTEM_PYTHON = "/usr/bin/python3"  # which has the distribution's pytest

ROUNDS, ROUNDS_SECONDS = 5, 30
RUNS_PER_TURN, TURN_SECONDS = 5, 1

Command = Sequence[str | int | Path]


@dataclass
class Cost:
    seconds: float
    megabytes: float
    cpu_seconds: float


class FailedError(Exception):
    """A command that fails is not fast."""


def words(command: Command) -> list[str]:
    return [str(word) for word in command]


def cpu_of_children() -> float:
    """time(1) would round it to hundredths of a second."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure_once(command: Command, stdin: Path | None = None) -> Cost:
    # A child of ours would report this interpreter's memory as its peak, so time(1) starts it.
    with tempfile.NamedTemporaryFile("r") as usage, open(stdin or "/dev/null", "rb") as source:
        timer = [shutil.which("time") or "time", "-f", "%M", "-o", usage.name]
        start, cpu_before = time.perf_counter(), cpu_of_children()
        result = subprocess.run(
            timer + words(command),
            stdin=source,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            check=False,
        )
        seconds = time.perf_counter() - start
        # `resolve` exits with 3 if any address has no symbol.
        if result.returncode not in (0, 3):
            cause = result.stderr.decode(errors="replace").strip()[-200:]
            raise FailedError(f"{' '.join(words(command))}: status {result.returncode} {cause}")
        kilobytes = int(usage.read().split()[-1])
    return Cost(seconds, kilobytes / 1024, cpu_of_children() - cpu_before)


def typical(costs: Sequence[Cost]) -> Cost:
    return Cost(
        statistics.median_low(cost.seconds for cost in costs),
        max(cost.megabytes for cost in costs),
        statistics.median_low(cost.cpu_seconds for cost in costs),
    )


def measure_turn(command: Command, stdin: Path | None) -> list[Cost]:
    costs = [measure_once(command, stdin)]
    while len(costs) < RUNS_PER_TURN and sum(cost.seconds for cost in costs) < TURN_SECONDS:
        costs.append(measure_once(command, stdin))
    return costs


def measure(commands: Sequence[Command], stdin: Path | None = None) -> list[Cost | None]:
    """The commands take turns, so that all see the same machine. None stands for a failure."""
    runs: list[list[Cost] | None] = [[] for _ in commands]
    start = time.perf_counter()
    for _ in range(ROUNDS):
        for index, (command, costs) in enumerate(zip(commands, runs, strict=True)):
            try:
                if costs is not None:
                    costs.extend(measure_turn(command, stdin))
            except FailedError as failure:
                print(failure, file=sys.stderr)
                runs[index] = None
        if time.perf_counter() - start > ROUNDS_SECONDS:
            break
    return [typical(costs) if costs else None for costs in runs]


def output_of(*command: str | int | Path) -> str:
    return subprocess.run(words(command), capture_output=True, text=True, check=True).stdout


def run_helper(module: str, *arguments: str | int | Path) -> str:
    """The tests have the means to write recordings and to drive a browser."""
    command = words([SYSTEM_PYTHON, "-B", "-m", f"support.{module}", *arguments])
    return subprocess.run(
        command, cwd=ROOT / "tests", stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def print_row(cells: Iterable[str]) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def print_heading(title: str, *columns: str) -> None:
    print(f"\n## {title}\n")
    print_row(columns)
    print("|" + "---|" * len(columns))


def describe(cost: Cost | None) -> str:
    return f"{cost.seconds:.3f} s, {cost.megabytes:.0f} MB" if cost else "fails"


def ratio(slower: Cost | None, faster: Cost | None) -> str:
    return f"{slower.seconds / faster.seconds:.1f}x" if slower and faster else "none"
