"""Timing commands, and printing tables of the results."""

import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PERFSYM = ROOT / "build" / "perfsym"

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


def measure_once(command: Command, stdin: Path | None = None) -> Cost:
    # A child of ours would report this interpreter's memory as its peak, so time(1) starts it.
    with tempfile.NamedTemporaryFile("r") as usage, open(stdin or "/dev/null", "rb") as source:
        timer = [shutil.which("time") or "time", "-f", "%M %U %S", "-o", usage.name]
        start = time.perf_counter()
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
        kilobytes, user, system = map(float, usage.read().split()[-3:])
    return Cost(seconds, kilobytes / 1024, user + system)


def measure(command: Command, stdin: Path | None = None, budget: float = 3) -> Cost:
    """The median of up to nine runs, or of as many as fit in `budget` seconds."""
    costs = [measure_once(command, stdin)]
    while len(costs) < 9 and sum(cost.seconds for cost in costs) < budget:
        costs.append(measure_once(command, stdin))
    return Cost(
        statistics.median_low(cost.seconds for cost in costs),
        max(cost.megabytes for cost in costs),
        statistics.median_low(cost.cpu_seconds for cost in costs),
    )


def output_of(*command: str | int | Path) -> str:
    return subprocess.run(words(command), capture_output=True, text=True, check=True).stdout


def print_row(cells: Iterable[str]) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def print_heading(title: str, *columns: str) -> None:
    print(f"\n## {title}\n")
    print_row(columns)
    print("|" + "---|" * len(columns))


def describe(cost: Cost) -> str:
    return f"{cost.seconds:.3f} s, {cost.megabytes:.0f} MB"
