"""Under -g on arm64, the caller of a function that has no frame record is in the link register."""

import pytest
from support.binaries import map_program, symbols_of
from support.perfdata import CONTEXT_KERNEL, CONTEXT_USER, Recording
from support.tools import compile_program, perfsym

LINK_REGISTER, KERNEL_CODE = 30, 2**63 + 0x1000


class Program:
    def __init__(self, folder):
        self.folder, self.recording = folder, Recording(arch="aarch64")
        path = compile_program(folder / "demo", "frames_arm64.s", compiler="aarch64-linux-gnu-gcc")
        bias = map_program(self.recording, path)
        self.at = {name: bias + symbol.address for name, symbol in symbols_of(path).items()}
        self.in_caller, self.in_main = self.at["caller"] + 4, self.at["main"] + 4

    def sample(self, label, callers, link, kernel=()):
        chain = [*kernel, CONTEXT_USER, self.at[label], *callers]
        self.recording.sample(chain[1], chain=chain, regs={LINK_REGISTER: link})

    def stacks(self, *flags):
        data = self.recording.write(self.folder / "perf.data")
        text = perfsym("script", "-i", data, "-F", "ip", *flags).stdout
        return [[int(word, 16) for word in stack.split()] for stack in text.strip().split("\n\n")]


@pytest.fixture
def program(tmp_path):
    return Program(tmp_path)


def test_every_stack_has_its_caller_once(program):
    expected = []
    for label, address in program.at.items():
        if label.startswith("no_record_"):
            program.sample(label, [program.in_main], program.in_caller)
            expected.append([address, program.in_caller, program.in_main])
        elif label.startswith("record_"):
            # Before a call the register still has the return address, and after one it is stale.
            for link in (program.in_caller, program.at["record_2"]):
                program.sample(label, [program.in_caller, program.in_main], link)
                expected.append([address, program.in_caller, program.in_main])
    assert len(expected) == 11 + 2 * 6
    assert program.stacks() == expected


def test_a_signed_return_address_is_stripped(program):
    program.sample("leaf", [], program.in_caller | 0x2B << 48)
    assert program.stacks() == [[program.at["leaf"], program.in_caller]]


def test_a_register_that_points_at_no_code_adds_nothing(program):
    program.sample("leaf", [program.in_main], 0x1234)
    assert program.stacks() == [[program.at["leaf"], program.in_main]]


@pytest.mark.parametrize("depth", [2, 3, 4, 5])
def test_below_the_kernel_and_at_the_limit_of_depth(program, depth):
    program.sample("leaf", [program.in_main], program.in_caller, [CONTEXT_KERNEL, KERNEL_CODE])
    whole = [KERNEL_CODE, program.at["leaf"], program.in_caller, program.in_main]
    assert program.stacks("--max-stack", depth) == [whole[:depth]]
