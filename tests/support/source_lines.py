"""Compares lines and inlined calls with llvm-symbolizer's, wherever recordings hit a file.

From tests/:  python3 -m support.source_lines FILE RECORDING... [FLAG...]
"""

import json
import sys
from collections import namedtuple

from support.binaries import build_id_of, loads_of, symbols_of
from support.pprof import Pprof
from support.tools import need, run

Agreement = namedtuple("Agreement", "addresses with_inlines differences")


def without_outermost_name(levels):
    """llvm-symbolizer takes that one from the symbol table."""
    return [*levels[:-1], levels[-1][1:]] if any(level[1] for level in levels) else []


def llvm_lines(program, addresses):
    symbolizer = need("llvm-symbolizer-22", "llvm-symbolizer-19", "llvm-symbolizer")
    queries = "".join(f"{address:#x}\n" for address in addresses)
    output = run(
        symbolizer, "-e", program, "--no-demangle", "--output-style=JSON", input=queries
    ).stdout

    def level(x):
        # For code without DWARF it offers the symbol table's file name, which has no directory.
        file = x["FileName"] if "/" in x["FileName"] or x["Line"] else None
        return x["FunctionName"], file, x["Line"], x["Column"]

    return [
        without_outermost_name([level(x) for x in json.loads(line)["Symbol"]])
        for line in output.splitlines()
    ]


def link_address(loads, offset):
    (load,) = (load for load in loads if load.offset <= offset < load.offset + load.size)
    return offset - load.offset + load.address


def sampled_lines(program, *arguments):
    """Our (function, file, line) levels by link address, for samples and their callers."""
    profile, loads, build_id = Pprof(*arguments), loads_of(program), build_id_of(program)
    kernel_text = symbols_of(program)["_text"].address if loads[0].address >> 63 else None
    lines = {}
    for location in profile.locations.values():
        mapping = profile.mappings.get(sum(location[2]))
        if not mapping or profile.text(mapping[6]) != build_id:
            continue
        distance = sum(location[3]) - sum(mapping[2])
        if kernel_text:
            address = kernel_text + distance
        else:
            address = link_address(loads, distance + sum(mapping[4]))
        levels = [(name, file or None, line) for name, file, line in profile.lines(location)]
        lines[address] = without_outermost_name(levels)
    return lines


def compare_sampled(program, *arguments):
    ours = sampled_lines(program, "--no-demangle", *arguments)
    theirs = [[level[:-1] for level in levels] for levels in llvm_lines(program, ours)]
    pairs = zip(ours.items(), theirs, strict=True)
    return Agreement(
        addresses=len(ours),
        with_inlines=sum(len(levels) > 1 for levels in theirs),
        differences=[(hex(address), x, y) for (address, x), y in pairs if x != y],
    )


if __name__ == "__main__":
    result = compare_sampled(*sys.argv[1:])
    print(f"{result.addresses} addresses, {result.with_inlines} with inlined calls")
    print(f"{len(result.differences)} differ", *result.differences[:30], sep="\n")
