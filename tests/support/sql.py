"""Exports data sets, and queries them with the very SQL of docs/fleet.md."""

import contextlib
import json
import os
import re
import subprocess

import pytest

from support.debian import cache_folder
from support.tools import PATIENCE, PROGRAMS, ROOT, need, perfsym, run

MANUAL = (ROOT / "docs/fleet.md").read_text()
SECOND = 1_000_000_000
DAY = 86400 * SECOND
NEW_YEAR = 20819 * DAY  # 2027-01-01 in UTC


def example(name):
    """The block of the manual that follows <!-- name -->."""
    (block,) = re.findall(rf"<!-- {name} -->\n```\w+\n(.*?)```", MANUAL, re.DOTALL)
    return block


def export(root, *arguments, **options):
    return perfsym("export", "--format", "parquet", "-o", root, *arguments, **options)


def files_in(root):
    """The contents of each file, hidden ones too, by its path."""
    paths = (path for path in root.rglob("*") if path.is_file())
    return {str(path.relative_to(root)): path.read_bytes() for path in paths}


def set_clock(recording, time_of_day):
    """Gives it a clock reference by which its first second ends at `time_of_day`."""
    recording.features[29] = recording.pack("IIQQ", 1, 1, time_of_day, SECOND)
    return recording


class Engine:
    def query(self, root, sql):
        """The rows, as tuples, with the manual's views open on the data set."""
        views = example(f"tables: {self.name}").replace("'fleet/", f"'{root}/")
        return [tuple(row) for row in self.run(views + example("tables: both") + sql)]

    def ask(self, root, name, event="cpu-clock"):
        """All the rows of one of the manual's queries."""
        sql = example(f"query: {name}").replace("cpu-clock", event)
        return self.query(root, sql.replace("\nLIMIT 20", ""))

    def count(self, root):
        return self.query(root, "SELECT count(*) FROM samples")[0][0]


class DuckDB(Engine):
    name = "duckdb"
    OFFLINE = "SET autoinstall_known_extensions = false; SET autoload_known_extensions = false;"

    def run(self, sql):
        """Its JSON quotes sums and booleans, so DESCRIBE must say which cells are such."""
        before, _, last = sql.strip().removesuffix(";").rpartition(";\n")
        last = f"FROM ({last})" if last.startswith("DESCRIBE") else last
        script = f"{self.OFFLINE} {before}; FROM (DESCRIBE {last});\n.print ---\n{last};"
        output = run(need("duckdb"), "-no-init", "-bail", "-json", input=script).stdout
        columns, rows = (
            json.loads(part, object_pairs_hook=lambda pairs: [value for _, value in pairs])
            for part in output.replace("[{]", "[]").split("---\n", 1)
        )
        quoted = [column[1] in ("HUGEINT", "BOOLEAN") for column in columns]
        return [
            [
                json.loads(cell) if cell and is_quoted else cell
                for cell, is_quoted in zip(row, quoted, strict=True)
            ]
            for row in rows
        ]


class Spark(Engine):
    name = "spark"

    def __init__(self, process):
        self.process = process

    def run(self, sql):
        print(json.dumps(sql.strip().split(";\n")), file=self.process.stdin, flush=True)
        answer = json.loads(self.process.stdout.readline())
        assert "error" not in answer, answer["error"]
        assert answer["executors"] == 2
        return answer["rows"]


@contextlib.contextmanager
def spark_in(folder):
    prefix = cache_folder("spark")
    if not (homes := list(prefix.glob("lib/python3*/site-packages/pyspark"))):
        pytest.skip("needs Spark, from `scripts/install-packages fleet`")
    environment = {
        "JAVA_HOME": prefix / "lib/jvm",
        "SPARK_HOME": homes[0],
        "SPARK_SCALA_VERSION": "2.13",
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_HOSTNAME": "localhost",
        "SPARK_LOCAL_DIRS": folder,
        "PYSPARK_PYTHON": prefix / "bin/python",
        "TZ": "UTC",
    }
    command = prefix / "bin/python", PROGRAMS / "spark_sql.py"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=folder, env=os.environ | environment, **pipes) as process:
        yield Spark(process)
        process.communicate(timeout=PATIENCE)
