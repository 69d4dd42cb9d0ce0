"""The instructions of a file, as objdump reads them."""

import re
from collections import namedtuple

from support.tools import need, run

# `function` is the last symbol before the instruction, and `code` has the bytes in memory order.
Instruction = namedtuple("Instruction", "function address code text")

OBJDUMPS = {
    "aarch64": "aarch64-linux-gnu-objdump",
    "armv7l": "arm-linux-gnueabihf-objdump",
    "riscv64": "riscv64-linux-gnu-objdump",
}
LABEL_OR_ROW = re.compile(r"^\w+ <(.*)>:$|^ *([0-9a-f]+):\t([0-9a-f ]+)\t(.*)$", re.MULTILINE)


def disassemble(path, *flags, arch="x86_64", **options):
    """Lists each Instruction. `flags` go to objdump, such as --disassemble=FUNCTION."""
    listing = run(need(OBJDUMPS.get(arch, "objdump")), "-dw", *flags, path, **options).stdout
    instructions, function = [], None
    for label, address, words, text in LABEL_OR_ROW.findall(listing):
        if label:
            function = label
        else:
            # objdump prints x86 code as bytes, and other code as little-endian words.
            code = b"".join(bytes.fromhex(word)[::-1] for word in words.split())
            instructions.append(Instruction(function, int(address, 16), code, text))
    return instructions
