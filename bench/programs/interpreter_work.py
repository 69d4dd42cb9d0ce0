"""Keeps an interpreter and its C libraries busy for some seconds of CPU time."""

import ast
import bz2
import json
import pickle
import re
import sqlite3
import sys
import time
from pathlib import Path


def one_round(database: sqlite3.Connection, source: str) -> None:
    rows = [{"id": n, "name": f"item-{n:05}", "tags": [n % 7, n / 3]} for n in range(300)]
    text = json.dumps(rows, sort_keys=True)
    pickle.loads(pickle.dumps(json.loads(text)))
    re.sub(r"item-(\d+)", r"\1", text)
    bz2.compress(text[:4000].encode())
    database.executemany("replace into items values (:id, :name)", rows)
    database.execute("select count(*) from items group by substr(name, 9)").fetchall()
    compile(ast.parse(source), "source", "exec")
    sorted(path.stat().st_size for path in Path(json.__file__).parent.iterdir())


def main(seconds: float) -> None:
    database = sqlite3.connect(":memory:")
    database.execute("create table items (id integer primary key, name text)")
    source = Path(json.encoder.__file__).read_text()
    deadline = time.process_time() + seconds
    while time.process_time() < deadline:
        one_round(database, source)


main(float(sys.argv[1]))
