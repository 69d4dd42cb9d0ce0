"""A recording that is as hard on a page as any: python3 -m support.crowded PATH

Nearly every sample has a stack of its own, and a period of its own, as cycles have under -F.
"""

import random
import struct
import sys

from support.perfdata import CONTEXT_KERNEL, Field, Recording

START, SIZE = 0xFFFF_FFFF_C000_0000, 0x100
FUNCTIONS, THREADS = 4000, 200


def write_crowded(path, samples=1_000_000, depth=12):
    """The samples span ten seconds. Returns the sum of their periods."""
    recording, chance = Recording(), random.Random(1)
    fields = Field.IP | Field.TID | Field.TIME | Field.PERIOD | Field.CALLCHAIN
    recording.event("cycles", fields, type=0)
    for number in range(FUNCTIONS):
        recording.ksymbol(START + SIZE * number, SIZE, f"function_{number}")
    for tid in range(1, THREADS + 1):
        recording.comm(1 + tid % 10, f"worker{tid % 20}", 100 + tid)
    layout = struct.Struct(f"<IHHQiiQQQQ{depth}Q")
    addresses = [START + SIZE * number + 8 for number in range(FUNCTIONS)]
    # Callers come from few functions, as in real programs, so stacks share their outer frames.
    trunks = [chance.choices(addresses[:200], k=depth - 3) for _ in range(5000)]
    records, total = bytearray(), 0
    for number in range(samples):
        chain = chance.choices(addresses, k=3) + chance.choice(trunks)
        tid, period = 1 + chance.getrandbits(16) % THREADS, 500_000 + chance.getrandbits(19)
        time = recording.now + 10**10 * (number + 1) // samples
        head = 9, 1, layout.size, chain[0], 1 + tid % 10, 100 + tid, time, period, depth + 1
        records += layout.pack(*head, CONTEXT_KERNEL, *chain)
        total += period
    recording.raw(records)
    recording.write(path)
    return total


if __name__ == "__main__":
    write_crowded(sys.argv[1])
