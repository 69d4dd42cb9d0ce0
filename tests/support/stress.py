"""Recordings with very many of one thing: python3 -m support.stress KIND COUNT PATH"""

import random
import struct
import sys
from pathlib import Path

from support.binaries import map_program, symbols_of
from support.kernels import add_bpf_program
from support.perfdata import CONTEXT_USER, USER, Field, Recording
from support.tools import compile_program, write

KERNEL_TEXT, MODULES = 0xFFFF_FFFF_8100_0000, 0xFFFF_FFFF_C000_0000
FUNCTION_SIZE, THREADS = 0x100, 4


def random_stacks(count, depth, functions=2000):
    """Lists of functions' numbers, innermost first."""
    chance, numbers = random.Random(1), range(functions)
    return (chance.choices(numbers, k=depth) for _ in range(count))


def function_name(number):
    return f"func_{number:05}"


def stacks(folder, count, depth=24, functions=2000):
    """One sample for each of random_stacks(), with a period of 1,000, in a library in `folder`."""
    template = ".type {0}, %function\n{0}: .fill {1}\n.size {0}, {1}\n"
    source = "".join(template.format(function_name(n), FUNCTION_SIZE) for n in range(functions))
    stem = folder / f"functions-{functions}"
    flags = write(stem.with_suffix(".s"), source), "-shared", "-nostdlib", "-Wl,--build-id"
    library, recording = compile_program(stem.with_suffix(".so"), *flags), Recording()
    fields = Field.IP | Field.TID | Field.TIME | Field.PERIOD | Field.CALLCHAIN
    recording.event("cycles", fields, type=0)
    for thread in range(THREADS):
        recording.comm(100, "worker", 100 + thread)
    start = map_program(recording, library, pid=100) + symbols_of(library)["func_00000"].address
    layout, records = struct.Struct(f"<IHHQiiQQQQ{depth}Q"), bytearray()
    for index, stack in enumerate(random_stacks(count, depth, functions)):
        chain = [start + FUNCTION_SIZE * number + 8 for number in stack]
        tid, time = 100 + index % THREADS, recording.now + 1000 * (index + 1)
        head = 9, USER, layout.size, chain[0], 100, tid, time, 1000, depth + 1
        records += layout.pack(*head, CONTEXT_USER, *chain)
    recording.raw(records)
    return recording


def deep(folder, count):
    return stacks(folder, count, depth=8000, functions=50)


def maps(count):
    """One process maps a file again and again, downwards as Linux does, and runs in each map."""
    recording = Recording()
    for number in range(count):
        start = 0x7F00_0000_0000 - 0x2000 * number
        recording.mmap(1, start, 0x1000, "/bin/sh", 0x4000, inode=0)
        recording.sample(start + 16)
    return recording


def programs(count):
    """BPF programs whose code is in the header. The line of each is its number."""
    recording, infos, types = Recording(), [], []
    for number in range(1, count + 1):
        alone, start, tag = Recording(), MODULES + 64 * number, f"{number:016x}"
        add_bpf_program(alone, start, b"\x90\xc3", [(0, number, "a();")], tag)
        info, btf = bytearray(alone.features[25][4:]), bytearray(alone.features[26][4:])
        struct.pack_into("<I", info, 16 + 128, number)  # the id of its BTF
        struct.pack_into("<I", btf, 0, number)
        infos.append(info)
        types.append(btf)
        recording.ksymbol(start, 2, f"bpf_prog_{tag}_probe")
        recording.sample(start)
    for feature, entries in (25, infos), (26, types):
        recording.features[feature] = struct.pack("<I", count) + b"".join(entries)
    return recording


def modules(count):
    recording = Recording()
    recording.kernel_map(KERNEL_TEXT, 0x100_0000)
    for number in range(count):
        start, build_id = MODULES + 0x8000 * number, f"{number + 1:040x}"
        recording.module_map(start, 0x4000, f"/m{number}.ko", build_id=build_id, time=recording.now)
        recording.sample(start)
    return recording


def generations(count):
    """A file is made anew, and gets the same inode each time."""
    recording = Recording()
    for number in range(count):
        recording.mmap(1, 0x10000, 0x1000, "/a.so", inode=5, generation=number + 1)
        recording.sample(0x10010)
    return recording


def main(kind, count, path):
    with_library = {"stacks": stacks, "deep": deep}
    alone = {"maps": maps, "programs": programs, "modules": modules, "generations": generations}
    if kind in with_library:
        with_library[kind](Path(path).resolve().parent, int(count)).write(path)
    else:
        alone[kind](int(count)).write(path)


if __name__ == "__main__":
    main(*sys.argv[1:])
