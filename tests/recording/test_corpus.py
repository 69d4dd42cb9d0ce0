"""Recordings that other projects published, against their manifest and against perf."""

import csv
import re

import pytest
from support.tools import SHARED, need, perfsym, run, shared

MANIFEST = SHARED / "corpus" / "manifest.tsv"
ROWS = list(csv.DictReader(MANIFEST.open(), delimiter="\t")) if MANIFEST.exists() else [None]


@pytest.fixture(params=ROWS, ids=lambda row: row["file"] if row else "absent")
def row(request):
    corpus = shared("corpus")
    return {**request.param, "path": corpus / request.param["file"]}


def test_sample_counts_and_build_ids(row):
    path = row["path"]
    stats = perfsym("report", "--stats", "-i", path).stdout
    count = re.search(r" SAMPLE events: +(\d+)", stats)
    assert (count[1] if count else "0") == row["sample_records"]

    listed = path.with_name(path.name + ".buildids")
    if listed.exists():
        ours = perfsym("buildid-list", "-i", path).stdout
        assert sorted(ours.splitlines()) == sorted(listed.read_text().splitlines())


def samples(text):
    return [line.split() for line in text.splitlines()]


def test_samples_agree_with_perf(row, tmp_path):
    """Threads, times, addresses and objects. An empty --symfs hides this machine's files."""
    if row["perf_6.1_reads_it"] != "yes":
        pytest.skip("perf 6.1 cannot read it")
    has_time = "|TIME" in perfsym("evlist", "-v", "-i", row["path"]).stdout
    fields = "comm,pid,tid,ip,dso" + ",time" * has_time
    arguments = ["script", "-f", "-G", "--ns", "-F", fields, "--symfs", tmp_path, "-i", row["path"]]
    theirs = run(need("perf"), *arguments, "--no-itrace").stdout
    ours = perfsym(*arguments).stdout
    assert samples(ours) == samples(theirs)
