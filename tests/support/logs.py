"""The logs that a made-up kernel would print, from what objdump says of its files."""

import json

from support import objdump
from support.binaries import symbols_of
from support.kernels import source_line
from support.tools import perfsym


class Code:
    """The functions of a vmlinux or module that was built with faults.c."""

    def __init__(self, image):
        self.image, self.symbols = image, symbols_of(image.path)
        self.rows = objdump.disassemble(image.path, arch=image.arch)
        self.suffix = f" [{image.name}]" if image.name else ""

    def instructions(self, function):
        """(offset, instruction)"""
        start, size = self.symbols[function].address, self.symbols[function].size
        rows = [(row.address - start, row) for row in self.rows if row.function == function]
        return [(offset, row) for offset, row in rows if offset < size]

    def frame(self, function, offset):
        return f"{function}+0x{offset:x}/0x{self.symbols[function].size:x}{self.suffix}"

    def after_call(self, function, number=0):
        calls = [
            offset + len(row.code)
            for offset, row in self.instructions(function)
            if row.text.split()[0] in ("call", "bl")
        ]
        return calls[number]

    def caller(self, function, number=0):
        return self.frame(function, self.after_call(function, number))

    @property
    def load(self):
        """The offset of the instruction that faults."""
        through = "(%rdi)", "[x0, #"
        rows = self.instructions("fault")
        return next(offset for offset, row in rows if any(each in row.text for each in through))

    def code_line(self):
        code = b"".join(row.code for _, row in self.instructions("fault"))
        if self.image.arch == "aarch64":
            words = [code[at : at + 4][::-1].hex() for at in range(0, self.load + 4, 4)]
            return f"Code: {' '.join(words[:-1][-4:])} ({words[-1]}) "
        window = (b"\x90" * 42 + code + b"\xcc" * 22)[self.load : self.load + 64]
        return "Code: " + " ".join(
            f"<{byte:02x}>" if at == 42 else f"{byte:02x}" for at, byte in enumerate(window)
        )

    def heading(self, build="#1", release=None):
        return f"CPU: 0 PID: 7 Comm: sh Tainted: G  W  OE  {release or self.image.release} {build}"

    def oops(self, **kernel):
        """Its messages, without prefixes."""
        fault, callers = self.frame("fault", self.load), [self.caller("outer", 1)]
        if self.image.arch == "aarch64":
            return [
                "Unable to handle kernel NULL pointer dereference at virtual address 0008",
                self.heading(**kernel),
                f"pc : {fault}",
                f"lr : {callers[0]}",
                "x2 : 0000000000000002 x1 : 0000000000000001 x0 : 0000000000000000",
                "Call trace:",
                *(f" {frame}" for frame in (fault, *callers)),
                self.code_line(),
                "---[ end trace 0000000000000000 ]---",
            ]
        return [
            "BUG: kernel NULL pointer dereference, address: 0000000000000008",
            self.heading(**kernel),
            f"RIP: 0010:{fault}",
            self.code_line(),
            "RSP: 0018:ffffc90000453a88 EFLAGS: 00000206 ORIG_RAX: 0000000000000001",
            "RDX: ffffffffc0695600 RSI: 00000000221b7952 RDI: 0000000000000000",
            "Call Trace:",
            " <IRQ>",
            f" ? {self.caller('outer')}",
            " </IRQ>",
            f" {callers[0]}",
            "---[ end trace 0000000000000000 ]---",
        ]


def line_of(marker):
    return source_line("faults.c", marker)


def joined(messages, prefix="[   12.345678] ", end="\n"):
    return "".join(f"{prefix}{message}{end}" for message in messages)


def decode(log, *flags, **options):
    """The entries that `decode --json` gives for a text."""
    return json.loads(perfsym("decode", "--json", *flags, input=log, **options).stdout)


def frames_in(entries):
    return [frame for entry in entries for frame in entry["frames"]]


def lines_in(entries):
    """For each frame, the number of its line at each level of inlining."""
    return [[level["line"] for level in frame["lines"]] for frame in frames_in(entries)]


def codes_in(entries):
    return [entry["code"] for entry in entries if entry["code"]]
