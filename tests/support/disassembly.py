"""Compares `perfsym annotate` with objdump over every function of a file.

From tests/:  python3 -m support.disassembly FILE [att|intel] [ARCH]
"""

import collections
import re
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from support.binaries import readelf, record_at, symbols_of
from support.objdump import disassemble
from support.perfdata import Recording
from support.tools import perfsym

OUR_ROW = re.compile(r"^ +[\d.]+ :   ([0-9a-f]+):  ((?:[0-9a-f]{2} )+) *(.*)$", re.MULTILINE)


@dataclass
class Agreement:
    instructions: int = 0
    undecoded: int = 0
    # Each is a list of (address, ours, objdump's).
    boundaries: list = field(default_factory=list)
    texts: list = field(default_factory=list)
    targets: list = field(default_factory=list)


def rows_in(listing):
    """(address, size, text) of each instruction that `annotate` lists."""
    for row in OUR_ROW.finditer(listing):
        yield int(row[1], 16), len(row[2].replace(" ", "")) // 2, row[3]


def normalized(text):
    return " ".join(re.sub(r" <.*", "", text).split())


def target_in(text):
    found = re.search(r"([0-9a-f]+) <", text)
    return found and found[1]


def function_starts(path):
    """The unwind tables know the functions of a stripped file too."""
    starts = re.findall(r"FDE .* pc=(\w+)\.\.", readelf("-wN", "--debug-dump=frames", path))
    starts += re.findall(r": (\w+) +[1-9]\w* I?FUNC .* \d+ ", readelf("-s", path))
    return sorted({int(start, 16) for start in starts} - {0})


def sample_kernel(output, vmlinux, starts):
    symbols = symbols_of(vmlinux)
    text, end = symbols["_text"].address, symbols["_etext"].address
    recording = Recording(release=None)
    recording.kernel_map(text, end - text)
    for start in starts:
        recording.sample(start)
    return recording.write(output)


def compare(path, syntax="att", arch="x86_64", limit=None):
    """With `limit`, only that many functions from the middle of the file."""
    starts = function_starts(path)
    starts = [start & ~1 for start in starts] if arch == "armv7l" else starts
    starts = starts[max(0, (len(starts) - limit) // 2) :][:limit] if limit else starts
    flags = ["--stdio", "--no-source", "--asm-raw", "-M", syntax]
    with tempfile.TemporaryDirectory() as folder:
        recording = Path(folder) / "perf.data"
        if starts[-1] >> 63:
            sample_kernel(recording, path, starts)
            flags += ["--vmlinux", path, "--root", folder]
        else:
            record_at(recording, path, starts, arch=arch)
        ours = perfsym("annotate", "-i", recording, *flags, timeout=900).stdout

    end = max(address for address, _, _ in rows_in(ours)) + 16
    flags = ["-z", f"--start-address={starts[0]}", f"--stop-address={end}"]
    flags += ["-Mintel"] if syntax == "intel" else []
    listing = disassemble(path, *flags, arch=arch, timeout=900)
    theirs = {each.address: (len(each.code), each.text) for each in listing}

    agreement = Agreement()
    for address, size, text in rows_in(ours):
        their_size, their_text = theirs.get(address, (0, "(no instruction starts here)"))
        pair = address, text, their_text
        agreement.instructions += 1
        agreement.undecoded += text.startswith(".byte")
        if size != their_size:
            agreement.boundaries.append(pair)
        elif normalized(text) != normalized(their_text):
            agreement.texts.append(pair)
        if target_in(text) and target_in(their_text) not in (None, target_in(text)):
            agreement.targets.append(pair)
    return agreement


def print_by_kind(title, differences):
    kinds = collections.defaultdict(list)
    for difference in differences:
        kinds[difference[2].split()[0]].append(difference)
    print(f"{len(differences)} {title} differ")
    for cases in sorted(kinds.values(), key=len, reverse=True)[:30]:
        address, ours, theirs = cases[0]
        print(f"{len(cases):8}  {address:x}: {normalized(ours)} | {normalized(theirs)}")


if __name__ == "__main__":
    result = compare(Path(sys.argv[1]).resolve(), *sys.argv[2:])
    print(f"{result.instructions} instructions, {result.undecoded} undecoded")
    print_by_kind("boundaries", result.boundaries)
    print_by_kind("targets", result.targets)
    print_by_kind("texts", result.texts)
