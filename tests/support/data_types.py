"""Compares the field of each sampled instruction with perf's. From tests/:

python3 -m support.data_types PERF RECORDING
python3 -m support.data_types PERF VMLINUX     # a sample at each access of every 60th function
"""

import json
import re
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from support.binaries import build_id_of, symbols_of
from support.perfdata import KERNEL, Recording
from support.tools import perfsym, run

PERF_ROW = re.compile(r"^ +\S+% +(\d+)  (\S.*?)  +(\S.*?)  +\[.\] (\S+)\+0x(\w+) *$", re.MULTILINE)


def listings(flags):
    words = "annotate", "--json", "--code-with-type", "--no-source", "--skip-missing"
    return json.loads(perfsym(*words, *flags).stdout)["functions"]


def sample_accesses(vmlinux, output):
    symbols = symbols_of(vmlinux)
    start, end = symbols["_text"].address, symbols["_etext"].address
    flags = "-i", output, "-k", vmlinux

    def record(addresses):
        recording = Recording()
        recording.event(precise_ip=2, type=4)
        recording.build_id("[kernel.kallsyms]", build_id_of(vmlinux), mode=KERNEL)
        recording.kernel_map(start, end - start)
        for address in addresses:
            recording.sample(address)
        recording.write(output)

    starts = {each.address for each in symbols.values() if each.size > 16}
    record(sorted(address for address in starts if start <= address < end)[::60])
    rows = [row for function in listings(flags) for row in function["instructions"]]
    record(
        int(row["address"], 16)
        for row in rows
        if "access" in row and not row["text"].startswith(("push", "pop"))
    )
    return flags


def our_accesses(flags):
    """By function and offset. perf gives a fused branch the access of the test before it."""
    accesses = {}
    for function in listings(flags):
        rows = function["instructions"]
        for before, row in zip([{}, *rows], rows, strict=False):
            offset = int(row["address"], 16) - int(rows[0]["address"], 16)
            fused = before.get("access") if row["flow"] == "branch" else None
            accesses[function["symbol"], offset] = row.get("access"), fused
    return accesses


def verdict(access, their_type, their_field):
    ours = "none" if not access else access["type"] if access["type"][0] == "(" else "typed"
    if their_type[0] == "(" or ours != "typed":
        return their_type if their_type[0] == "(" else "typed", ours
    names = re.split(r"[|+{}.]", re.sub(r"\[\d*\]", "", access.get("field", "no field")))
    leaf = their_field.rpartition("(")[2].rstrip(")").rpartition(".")[2]
    return "typed", "the same field" if leaf in names else "another field"


def timed(action, *arguments):
    start = time.monotonic()
    return action(*arguments, timeout=None).stdout, time.monotonic() - start


def compare(perf, flags):
    report = "report", "--stdio", "-n", "-s", "type,typeoff,symoff", *flags
    (_, our_time), (text, their_time) = timed(perfsym, *report), timed(run, perf, *report)
    accesses, counts = our_accesses(flags), Counter()
    for count, type_name, field, function, offset in PERF_ROW.findall(text):
        if found := accesses.get((function, int(offset, 16))):
            access = found[0] or (found[1] if type_name[0] != "(" else None)
            counts[verdict(access, type_name, field)] += int(count)
    print(f"perfsym takes {our_time:.2f} s, and perf {their_time:.1f} s")
    for (theirs, ours), count in sorted(counts.items()):
        print(f"{count:7}  perf: {theirs:20}  perfsym: {ours}")


if __name__ == "__main__":
    perf, path = sys.argv[1], Path(sys.argv[2])
    with tempfile.TemporaryDirectory() as folder, path.open("rb") as file:
        is_vmlinux = file.read(4) == b"\x7fELF"
        compare(perf, sample_accesses(path, Path(folder, "data")) if is_vmlinux else ("-i", path))
