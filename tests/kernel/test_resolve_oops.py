"""`resolve` for a kernel that is not this machine's, and the lines of its oops."""

import json

import pytest
from support.binaries import symbols_of
from support.kernels import Boot, build_module, source_line
from support.tools import compile_program, perfsym, write

MODULE = 0xFFFFFFFF80100000

# The call is on line 4, and returns to the first instruction of line 5.
SOURCE = """\
/* Only its lines matter. */
void el1h_64_irq(void) {}
void caller(void) {
    el1h_64_irq();
    __asm__ volatile(".globl after\\n.hidden after\\nafter: nop");
}
int main(void) { caller(); }
"""
CALL, NEXT = 4, 5


def answers(*arguments, **options):
    return json.loads(perfsym("resolve", "--json", *arguments, **options).stdout)


def test_a_vmlinux_alone_is_the_whole_target(kernel):
    address = Boot(kernel).address("schedule")
    for answer in answers("-k", kernel.path, "schedule", hex(address)):
        assert (answer["symbol"], answer["link_address"]) == ("schedule", hex(address))
        assert (answer["object"], answer["runtime_address"]) == (str(kernel.path), None)
    # Every real kernel has this one.
    assert not answers("-k", kernel.path, "vfs_read", status=3)[0]["found"]


def test_its_modules_must_be_for_its_release(kernel, demo, tmp_path):
    size = symbols_of(demo.path)["demo_work"].size
    query = f"demo_work+0x0/{size:#x} [demo]"
    (answer,) = answers("-k", kernel.path, "--module-dir", demo.path.parent, query)
    assert answer["lines"][0]["file"].endswith("module.c")
    assert abs(answer["lines"][0]["line"] - source_line("module.c", "work")) < 3

    build_module(tmp_path, "demo", release="5.10.0-other")
    result = perfsym("resolve", "-k", kernel.path, "--module-dir", tmp_path, query, status=3)
    assert f"vermagic is for kernel 5.10.0-other, not {kernel.release}" in result.stderr


@pytest.mark.parametrize("with_vmlinux", [False, True])
def test_a_named_kallsyms_is_not_of_the_running_release(kernel, demo, tmp_path, with_vmlinux):
    kallsyms = write(tmp_path / "kallsyms", Boot(kernel).load(demo, MODULE).kallsyms())
    flags = "--kallsyms", kallsyms, "--module-dir", demo.path.parent
    (answer,) = answers(*flags, *(["-k", kernel.path] if with_vmlinux else []), "demo_work")
    assert answer["lines"][0]["file"].endswith("module.c")


@pytest.fixture(scope="module")
def lines_of(tmp_path_factory):
    """Resolves a log in which {} is that return address, and yields the line of each."""
    folder = tmp_path_factory.mktemp("oops")
    program = compile_program(folder / "a", "-g", write(folder / "a.c", SOURCE))
    caller, after, entry = (symbols_of(program)[n] for n in ("caller", "after", "el1h_64_irq"))
    place = f"caller+{after.address - caller.address:#x}/{caller.size:#x}"

    def resolve(log):
        log = log.replace("{}", place).replace("ENTRY", f"el1h_64_irq+0x4/{entry.size:#x}")
        found = answers("--callers", "-e", program, input=log)
        return [each["lines"][0]["line"] for each in found if each["symbol"] == "caller"]

    return resolve


@pytest.mark.parametrize(
    "line",
    [
        "[  228.363279] RIP: 0010:{}",
        "RIP: 0010:[<ffffffff81000104>]  [<ffffffff81000104>] {}",
        "RIP  [<ffffffff81000104>] {}",
        "4,1234,228363279,-;RIP: 0010:{}",
        "\x1b[32m[  228.363279] \x1b[0m\x1b[33mRIP: \x1b[0m0010:{}",
        "\x1b[32m[  228.363279] \x1b[0m\x1b[33mRIP\x1b[0m: 0010:{}",
        "EIP: {}",
        "[   12.345678][  T123] pc : {}",
        "PC is at {}",
        "epc : {}",
        "NIP [c000000000012345] {}",
        "WARNING: CPU: 0 PID: 237 at kt.c:36 {}",
        " {} (P)",
        " ENTRY\n {}",
    ],
)
def test_a_program_counter_is_exact(lines_of, line):
    assert lines_of(line) == [NEXT]


@pytest.mark.parametrize(
    "line",
    [
        " {}",
        " ? {}",
        "lr : {}",
        "LR is at {}",
        " ra : {}",
        "[<0>] {}",
        "May 1 12:00:00 pc kernel:  {}",
    ],
)
def test_a_return_address_has_the_line_of_its_call(lines_of, line):
    assert lines_of(line) == [CALL]


def test_the_trace_of_arm64_begins_with_the_program_counter(lines_of):
    assert lines_of("pc : {}\nsp : ffff800008003d10\nCall trace:\n {}\n") == [NEXT, NEXT]


@pytest.mark.parametrize(
    "prefix",
    ["", "2024-05-01T12:00:00,123456+00:00 ", "4,1234,228363279,-;", "\x1b[32m[ 1.5] \x1b[0m"],
)
def test_the_other_lines_of_a_log_ask_nothing(lines_of, prefix):
    log = "PGD 141bc067 P4D 141bc067 PMD 0", "RIP: 0010:{}", "Call Trace:", " <TASK>"
    assert lines_of("".join(f"{prefix}{line}\n" for line in log)) == [NEXT]
