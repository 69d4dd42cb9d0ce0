"""What binutils say about a program, and recordings that sample it at chosen addresses."""

import json
import os
import re
import tempfile
from collections import namedtuple
from pathlib import Path

from support.perfdata import Recording
from support.tools import need, perfsym, run

PAGE = 4096
UNKNOWN = "[unknown]"

Load = namedtuple("Load", "offset address size memory_size flags")
Symbol = namedtuple("Symbol", "address size")


def readelf(*arguments):
    return run(need("readelf"), "-W", *arguments).stdout


def build_id_of(path):
    found = re.search(r"Build ID: (\w+)", readelf("-n", path))
    return found and found[1]


def loads_of(path):
    pattern = r"LOAD +(\w+) (\w+) \w+ (\w+) (\w+) (...)"
    return [
        Load(*(int(number, 16) for number in numbers), flags)
        for *numbers, flags in re.findall(pattern, readelf("-l", path))
    ]


def symbols_of(path):
    """Functions and variables, by name."""
    pattern = r": (\w+) +(\w+) (?:I?FUNC|OBJECT|NOTYPE) .* \d+ (\S+)"
    return {
        name: Symbol(int(address, 16), int(size, 0))
        for address, size, name in re.findall(pattern, readelf("-s", path))
    }


def map_program(recording, program, *, path=None, pid=1, with_id=True, only_code=False, **more):
    """Maps each segment as a loader would, the code first. Returns what to add to an address."""
    loads = loads_of(program)
    bias = 0 if loads[0].address else 0x56550000
    loads = [load for load in loads if "E" in load.flags or not only_code]
    more.setdefault("build_id", build_id_of(program) if with_id else None)
    if not with_id:
        more.setdefault("inode", os.stat(program).st_ino)
    for load in sorted(loads, key=lambda load: "E" not in load.flags):
        lead = load.address % PAGE
        size = (lead + load.memory_size + PAGE - 1) // PAGE * PAGE
        start, offset = bias + load.address - lead, load.offset - lead
        prot = "r-x" if "E" in load.flags else "rw-"
        name = path or program
        recording.mmap(pid, start, size, name, offset, prot=prot, **more)
    return bias


def record_at(output, program, addresses, *, arch="x86_64", pid=1, **more):
    """Writes a recording with one sample at each link address, or in each named function."""
    recording = Recording(arch=arch)
    recording.comm(pid, "demo")
    bias = map_program(recording, program, pid=pid, **more)
    symbols = symbols_of(program) if any(isinstance(a, str) for a in addresses) else {}
    for address in addresses:
        recording.sample(bias + (symbols[address].address if symbols else address), pid=pid)
    return recording.write(output)


def names_in(recording, *flags, fields="ip,sym", **options):
    """What `script` prints after each sample's address."""
    lines = perfsym("script", "-i", recording, "-F", fields, *flags, **options).stdout.splitlines()
    return [line.split(None, 1)[1] for line in lines]


def names_at(program, addresses, *flags, fields="ip,sym", **more):
    with tempfile.TemporaryDirectory() as folder:
        recording = record_at(Path(folder) / "perf.data", program, addresses, **more)
        return names_in(recording, *flags, fields=fields)


def why(recording, *flags, **options):
    return json.loads(perfsym("why", "--json", "-i", recording, *flags, **options).stdout)


def sources_in(recording, *flags, **options):
    """The verdicts on the sources of the heaviest object, by path."""
    heaviest = why(recording, *flags, **options)["objects"][0]
    return {source["path"]: source for source in heaviest["sources"]}
