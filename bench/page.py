"""The flame graph page in Chromium, beside speedscope with the same samples."""

import json
import statistics
from pathlib import Path

from bench.measure import PERFSYM, ROOT, output_of, print_heading, print_row, run_helper
from bench.workloads import Workloads

ROUNDS = 5


def typical_times(*arguments: str | Path) -> dict[str, list[float]]:
    """For each action, the median of some rounds, each in a new browser."""
    rounds = [json.loads(run_helper("page_timing", *arguments)) for _ in range(ROUNDS)]
    return {
        kind: [statistics.median(times) for times in zip(*(r[kind] for r in rounds), strict=True)]
        for kind in rounds[0]
    }


def show_page(workloads: Workloads) -> None:
    crowded = workloads.folder / "crowded.data"
    if not crowded.exists():
        run_helper("crowded", crowded)
    if not (ROOT / "node_modules").exists():
        output_of("npm", "ci", "--ignore-scripts", "--prefix", ROOT)
    columns = "Size", "Opens in", "A click or key", "A new range", "speedscope"
    print_heading("The page", "Recording", *columns)
    for recording in workloads.named("stacks"), crowded:
        page, export = recording.with_suffix(".html"), recording.with_suffix(".speedscope.json")
        output_of(PERFSYM, "flamegraph", "-i", recording, "-o", page)
        output_of(PERFSYM, "export", "--format", "speedscope", "-i", recording, "-o", export)
        times, (peer,) = typical_times(page), typical_times(export)["open"]
        (opening,), ranges = times.pop("open"), times.pop("range")
        clicks = [time for each in times.values() for time in each]
        size, peer_size = page.stat().st_size, export.stat().st_size
        print_row(
            [
                recording.stem,
                f"{size / 1e6:.1f} MB",
                f"{opening / 1000:.2f} s",
                *(f"{statistics.median(t):.0f} ms, at most {max(t):.0f}" for t in (clicks, ranges)),
                f"**{peer_size / size:.1f}x** the size, **{peer / opening:.1f}x** the time to open",
            ]
        )
