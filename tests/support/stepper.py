"""Runs programs/stepper.c, and turns the samples that it takes of itself into a recording."""

import platform
import re
import struct
from dataclasses import dataclass

from support.perfdata import Recording
from support.tools import need, run

ARM64_ROOT = "/usr/aarch64-linux-gnu"
X86_PC, ARM64_PC = 8, 32


@dataclass
class Run:
    """What programs/stepper.c saw of itself."""

    arch: str
    maps: list
    samples: list

    def write(self, path, stack_limit=None):
        recording = Recording(self.arch, release=platform.release())
        recording.register_abi = 1 if self.arch == "i686" else 2
        recording.comm(1, "stepper")
        for start, end, offset, name in self.maps:
            recording.mmap(1, start, end - start, name or "//anon", offset)
        for registers, stack in self.samples:
            ip = registers[ARM64_PC if self.arch == "aarch64" else X86_PC]
            regs = dict(enumerate(registers if self.arch == "aarch64" else registers[:24]))
            recording.sample(ip, chain=[], regs=regs, stack=stack[:stack_limit])
        return recording.write(path)


def step(program, case, arch="x86_64"):
    emulator = [need("qemu-aarch64"), "-cpu", "max", "-L", ARM64_ROOT] if arch == "aarch64" else []
    result = run(*emulator, program, case, input=b"")
    found = re.findall(r"(\w+)-(\w+) ..x. (\w+) \S+ \d+ *(.*)", result.stderr.decode())
    maps = [(int(a, 16), int(b, 16), int(c, 16), name) for a, b, c, name in found]
    samples, position = [], 0
    while position < len(result.stdout):
        *registers, size = struct.unpack_from("<34Q", result.stdout, position)
        position += 34 * 8 + size
        samples.append((registers, result.stdout[position - size : position]))
    return Run(arch, maps, samples)
