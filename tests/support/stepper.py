"""Runs programs/stepper.c, and turns the samples that it takes of itself into a recording."""

import json
import platform
import re
import struct
from dataclasses import dataclass

import pytest

from support.perfdata import Recording
from support.tools import compile_program, need, need_32_bit_libc, perfsym, run

ARM64_ROOT = "/usr/aarch64-linux-gnu"
X86_PC, ARM64_PC = 8, 32
CHAIN = ["work", "middle", "finish", "outer", "main"]
SIGNAL_CHAIN = ["work", "on_signal", *CHAIN[1:]]

on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="runs x86 programs")


@dataclass
class Run:
    """What programs/stepper.c saw of itself."""

    arch: str
    maps: list
    samples: list

    def write(self, path, stack_limit=None, more_registers=None):
        recording = Recording(self.arch, release=platform.release())
        recording.register_abi = 1 if self.arch == "i686" else 2
        recording.comm(1, "stepper")
        for start, end, offset, name in self.maps:
            recording.mmap(1, start, end - start, name or "//anon", offset)
        for registers, stack in self.samples:
            ip = registers[ARM64_PC if self.arch == "aarch64" else X86_PC]
            regs = dict(enumerate(registers if self.arch == "aarch64" else registers[:24]))
            recording.sample(
                ip, chain=[], regs=regs | (more_registers or {}), stack=stack[:stack_limit]
            )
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


def parse_stacks(text):
    """From `script -F ip,sym,dso`: for each sample, its (address, name, object) frames."""
    frame = re.compile(r"^\s+([0-9a-f]+) (.*) \((.*)\)$", re.MULTILINE)
    return [stack for block in text.split("\n\n") if (stack := frame.findall(block))]


def stacks_of(path, *flags):
    return parse_stacks(
        perfsym("script", "-i", path, "--no-inline", "-F", "ip,sym,dso", *flags).stdout
    )


def ends_of(path, *flags):
    """How many stacks ended for each reason."""
    report = json.loads(perfsym("why", "-i", path, "--json", *flags).stdout)
    return {end: share["samples"] for end, share in report["stack_ends"].items()}


def assert_chains(program, case, chain, arch="x86_64"):
    stepped = step(program, case, arch)
    stacks = stacks_of(stepped.write(program.with_suffix(".data")))
    assert len(stacks) == len(stepped.samples) >= 2
    for stack in stacks:
        names = [name for _, name, _ in stack]
        assert [name for name in names if name in chain] == chain, stack
        assert names[-1] == "_start", stack
    return stacks


def build(tmp_path, *flags, compiler="gcc"):
    for flag in flags:
        if flag.startswith("-fuse-ld="):
            need("ld." + flag.partition("=")[2])
    if "-m32" in flags:
        need_32_bit_libc()
    flags = ["-O2", "-Wl,-z,lazy", f"-idirafter/usr/include/{platform.machine()}-linux-gnu", *flags]
    return compile_program(tmp_path / "stepper", "stepper.c", *flags, compiler=compiler)


def build_arm64(tmp_path, *flags):
    return build(tmp_path, *flags, compiler="aarch64-linux-gnu-gcc")
