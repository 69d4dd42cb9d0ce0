"""The promises of --fail-above and of the intervals, in seeded trials through the command.

tests/unit/change_test.c tries many more kinds of noise on the statistics alone.
"""

import json
from random import Random

import pytest
from support.runs import Run, noisy, sides
from support.tools import perfsym

pytestmark = pytest.mark.unsanitized

TRIALS, RUNS, SAMPLES, NOISE = 100, 5, 8000, 0.02
COLD = [1 / rank for rank in range(1, 30)]
USUAL = {"hot": SAMPLES / 5} | {f"f{n}": 0.8 * SAMPLES * x / sum(COLD) for n, x in enumerate(COLD)}


def holds(row, change):
    return row["change_low"] <= change and (
        row["change_high"] is None or change <= row["change_high"]
    )


def run_writer(program):
    """Returns a function that writes a run from its counts. It encodes each record only once."""
    run = Run(program).define(USUAL)
    prologue, samples = run.data(), {}
    for name in USUAL:
        run.sample(run.addresses[name], 100)
        samples[name] = run.records.pop()()

    def write(path, counts):
        run.records = [lambda: prologue + b"".join(samples[x] * n for x, n in counts.items())]
        return run.write(path)

    return write


def trials(program, folder, slowdown, limit):
    """Yields whether the gate failed, the row of `hot`, and whether all intervals were right."""
    random, slower = Random(1), USUAL | {"hot": USUAL["hot"] * slowdown}
    truth = {name: 100 * (slower[name] / USUAL[name] - 1) for name in USUAL}
    truth[None] = 100 * (sum(slower.values()) / SAMPLES - 1)
    write = run_writer(program)
    for _ in range(TRIALS):
        paths = [
            write(folder / str(number), noisy(random, means, NOISE))
            for number, means in enumerate([USUAL] * RUNS + [slower] * RUNS)
        ]
        flags = "--json", "--jobs=1", "--root", folder, "--fail-above", limit
        result = perfsym("diff", *flags, *sides(paths[:RUNS], paths[RUNS:]), status=None)
        (event,) = json.loads(result.stdout)["events"]
        rows = {row.get("symbol"): row for row in [event["total"], *event["rows"]]}
        assert result.returncode == (3 if any(row["fails"] for row in rows.values()) else 0)
        is_right = all(holds(rows[name], change) for name, change in truth.items())
        yield result.returncode == 3, rows["hot"], is_right


def test_equal_builds_seldom_fail_even_with_no_allowance(program, tmp_path):
    failed, _, right = zip(*trials(program, tmp_path, 1, "0%"), strict=True)
    print(f"failed {sum(failed)}, all intervals right {sum(right)}, of {TRIALS}")
    assert sum(failed) <= 0.05 * TRIALS and sum(right) >= 0.95 * TRIALS


def test_a_slowdown_of_a_fifth_of_the_time_is_caught(program, tmp_path):
    _, hot, right = zip(*trials(program, tmp_path, 1.3, "10%"), strict=True)
    caught = sum(row["fails"] for row in hot)
    print(f"caught {caught}, all intervals right {sum(right)}, of {TRIALS}")
    assert caught >= 0.95 * TRIALS and sum(right) >= 0.95 * TRIALS
