"""Tries diff --fail-above on real runs. The outcome depends on the machine, so it is no test.

Usage, from tests/: python3 -m support.real_trials
"""

import statistics
import tempfile
from pathlib import Path

from support.runs import compared, sides
from support.tools import compile_program, perfsym

ROUNDS, RUNS = 50, 5
FACTORS = {"baseline": 1, "equal": 1, "10% slower": 1.1, "30% slower": 1.3}
LIMITS = {"equal": "0%", "10% slower": "0%", "30% slower": "10%"}


def record(folder):
    """The builds take turns. Returns the recordings of each."""
    program = compile_program(folder / "demo", "-O1", "known_slowdown.c")
    paths = {name: [folder / f"{name}.{n}" for n in range(ROUNDS)] for name in FACTORS}
    for number in range(ROUNDS):
        for name, factor in FACTORS.items():
            perfsym("record", "-q", "-o", paths[name][number], "--", program, factor)
    return paths


def main():
    with tempfile.TemporaryDirectory() as folder:
        paths = record(Path(folder))
        totals = [compared(path, path)["total"]["before_period"] for path in paths["baseline"]]
        print(f"the baseline varies by {statistics.stdev(totals) / statistics.mean(totals):.1%}")
        for runs in RUNS, 1:
            for name, limit in LIMITS.items():
                groups = [
                    sides(paths["baseline"][n : n + runs], paths[name][n : n + runs])
                    for n in range(0, ROUNDS, runs)
                ]
                results = [perfsym("diff", "--fail-above", limit, *x, status=None) for x in groups]
                failed = sum(result.returncode == 3 for result in results)
                print(f"{runs} a side, {name}: {failed} of {len(groups)} fail above {limit}")


if __name__ == "__main__":
    main()
