"""A data set: what an export costs, how large it is, and how long the manual's queries take."""

import os
import re
import shutil
import tempfile
from pathlib import Path

from bench.measure import (
    PERFSYM,
    ROOT,
    Command,
    describe,
    measure,
    measure_once,
    output_of,
    print_heading,
    print_row,
    typical,
)
from bench.workloads import Workloads

RECORDINGS = 1000
EXPORT: Command = [PERFSYM, "export", "--format", "parquet"]
MANUAL = ROOT / "docs" / "fleet.md"


def duckdb(root: Path, sql: str) -> Command:
    """The command that runs `sql` with the manual's views."""
    cache = Path(os.environ["PERFSYM_TEST_CACHE"])
    views = "".join(examples("tables")[name] for name in ("duckdb", "both"))
    offline = "SET autoinstall_known_extensions = false;"
    script = offline + views.replace("'fleet/", f"'{root}/") + sql
    return [
        shutil.which("duckdb") or cache / "duckdb/bin/duckdb",
        "-list",
        "-noheader",
        "-c",
        script,
    ]


def examples(kind: str) -> dict[str, str]:
    return dict(re.findall(rf"<!-- {kind}: (\w+) -->\n```sql\n(.*?)```", MANUAL.read_text(), re.S))


def show_export(title: str, root: Path, *inputs: Path) -> None:
    """Leaves the data set in `root`. Each run begins without one, since a second adds nothing."""
    costs = []
    for _ in range(3):
        shutil.rmtree(root, ignore_errors=True)
        costs.append(measure_once([*EXPORT, "-o", root, "--label", "version=1.4", *inputs]))
    counts = output_of(*duckdb(root, "SELECT count(*), count(DISTINCT stack_id) FROM samples"))
    samples, stacks = map(int, counts.split("|"))
    sizes = [
        sum(path.stat().st_size for path in (root / table).rglob("*.parquet"))
        for table in ("samples", "stacks")
    ]
    cost = typical(costs)
    cells = [title, f"{samples:,}", f"{stacks:,}", describe(cost), f"{cost.cpu_seconds:.2f} s"]
    each = " + ".join(f"{size / samples:.1f}" for size in sizes)
    print_row([*cells, f"{sum(sizes) / 1e6:.2f} MB", f"{each} = **{sum(sizes) / samples:.1f}**"])


def show_dataset(workloads: Workloads) -> None:
    paths = workloads.rolling(RECORDINGS)
    half = len(paths) // 2
    with tempfile.TemporaryDirectory(dir=workloads.folder) as folder:
        root = Path(folder) / "fleet"
        columns = "Samples", "Stacks", "Export", "CPU", "Size", "Bytes a sample"
        print_heading("Exporting to a data set", "Recordings", *columns)
        show_export("`stacks`", root, workloads.named("stacks"))
        show_export("`dwarf`", root, workloads.named("dwarf"))
        show_export("one that rolled", root, paths[half])
        show_export(f"{len(paths):,} that rolled", root, *paths)

        shutil.rmtree(root)
        measure_once([*EXPORT, "-o", root, "--label", "version=1.4", *paths[:half]])
        measure_once([*EXPORT, "-o", root, "--label", "version=1.5", *paths[half:]])
        print_heading(f"DuckDB on the {len(paths):,}", "Query", "Time", "CPU")
        for name, sql in examples("query").items():
            (cost,) = measure([duckdb(root, sql)])
            print_row([name, describe(cost), f"{cost.cpu_seconds:.2f} s" if cost else ""])
