"""Views that show no single address share frames and rows. That must never change an answer."""

import platform
import random
import re
from collections import Counter

import pytest
from support import kernels
from support.binaries import loads_of, map_program
from support.perfdata import CONTEXT_KERNEL, CONTEXT_USER, Recording
from support.tools import compile_program, need, perfsym, run, write

pytestmark = pytest.mark.threads


def sample_everywhere(recording, context, addresses):
    """Each address is an ip once and a caller once, in an order that favours none."""
    choose = random.Random(9)
    ips, callers = (choose.sample(addresses, len(addresses)) for _ in range(2))
    for ip, caller in zip(ips, callers, strict=True):
        recording.sample(ip, chain=[context, ip, caller])


def assert_same_as_by_address(data, *flags):
    """With `dsoff`, script has a frame for each address."""

    def lines(fields):
        return perfsym("script", "--no-inline", "-i", data, "-F", fields, *flags).stdout

    shared, exact = lines("ip,sym,symoff,dso"), lines("ip,sym,symoff,dso,dsoff")
    assert shared.splitlines() == re.sub(r"\+0x\w+\)$", ")", exact, flags=re.M).splitlines()
    return set(re.findall(r" (\S+)\+0x", shared))


def samples_by(data, *flags):
    """The last column, and its samples."""
    flat = "--stdio", "-q", "-n", "--no-children", "-g", "none", "-t", "|"
    found = Counter()
    for line in filter(None, perfsym("report", "-i", data, *flat, *flags).stdout.splitlines()):
        _, samples, *_, name = line.split("|")
        found[name.strip()] += int(samples)
    return found


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the program is x86-64 assembly")
@pytest.mark.parametrize("stripped", [False, True])
def test_every_byte_of_a_program(tmp_path, stripped):
    program = compile_program(tmp_path / "demo", "awkward_symbols.s", "-rdynamic")
    if stripped:
        run(need("strip"), program)
    recording = Recording()
    bias = map_program(recording, program)
    [code] = (load for load in loads_of(program) if "E" in load.flags)
    sample_everywhere(recording, CONTEXT_USER, [bias + code.address + i for i in range(code.size)])
    data = recording.write(tmp_path / "perf.data")

    names = assert_same_as_by_address(data)
    assert {"outer", "unsized_export", "puts@plt"} <= names
    assert stripped or {"inner", "innermost_by_itself", "overlapping", "last"} <= names
    assert samples_by(data, "-s", "sym") == samples_by(data, "-s", "symoff,sym")


@pytest.mark.parametrize("source", ["kallsyms", "files"])
def test_every_byte_of_a_kernel_and_a_module(tmp_path, source):
    boot = kernels.Boot(kernels.build_kernel(tmp_path), 0x1E00000)
    boot.load(kernels.build_module(tmp_path, "demo"), 0xFFFFFFFF80100000)
    files = source == "files"
    root = boot.write_root(tmp_path / "root", proc=not files, vmlinux=files, module_files=files)
    recording = Recording(release=kernels.RELEASE)
    boot.add_maps(recording, module_ids=True)
    starts = {at for at in boot.symbols.values() if at >> 63}
    near_symbols = sorted({at + i for at in starts for i in range(-16, 80)})
    sample_everywhere(recording, CONTEXT_KERNEL, near_symbols)

    names = assert_same_as_by_address(recording.write(tmp_path / "perf.data"), "--root", root)
    assert {"__do_softirq", "__pfx___do_softirq", "demo_work"} <= names


def test_threads_of_one_name_still_count_apart_when_asked(tmp_path):
    recording = Recording()
    for pid in (1, 2, 3):
        recording.comm(pid, "twin")
        for _ in range(pid):
            recording.sample(0x1000, pid=pid)
    data = recording.write(tmp_path / "perf.data")
    assert samples_by(data, "-s", "comm") == {"twin": 6}
    assert samples_by(data, "-s", "pid") == {"1:twin": 1, "2:twin": 2, "3:twin": 3}
    assert samples_by(data, "-s", "comm", "--tid", "2,3") == {"twin": 5}


def test_a_sample_inherits_nothing_from_those_before_it(tmp_path):
    """A worker decodes into the same few slots, whatever the event or the depth of the stack."""
    recording, choose = Recording(), random.Random(2)
    deep, bare = recording.event("deep"), recording.event("bare", config=1)
    expected = []
    for ip in range(0x1000, 0x1000 + 300):
        if choose.random() < 0.3:
            recording.sample(ip, event=bare)
            expected.append([ip])
        else:
            stack = [ip, *range(1, choose.choice([1] * 40 + [255, 256, 8000]))]
            recording.sample(ip, event=deep, chain=[CONTEXT_USER, *stack])
            expected.append(stack)
    text = perfsym("script", "-i", recording.write(tmp_path / "perf.data"), "-F", "event,ip").stdout
    printed = re.split("deep:|bare:", text)[1:]
    assert [[int(word, 16) for word in each.split()] for each in printed] == expected


@pytest.mark.parametrize("command", ["script", "report --stdio", "flamegraph -o -"])
def test_work_goes_on_while_a_long_kallsyms_loads(tmp_path, command):
    """Meanwhile a profile sets the kernel's samples aside, and script lets batches pile up."""
    start, count = 0xFFFFFFFF81000000, 200_000
    lines = (f"{start + 16 * i:x} T {f'f{i}' if i else '_text'}\n" for i in range(count))
    kallsyms = write(tmp_path / "kallsyms", "".join(lines))
    recording, choose = Recording(), random.Random(4)
    recording.kernel_map(start, 16 * count)
    ips = [choose.choice([start + 16, 0x1000]) + 16 * choose.randrange(50) for _ in range(12_000)]
    for number, ip in enumerate(ips):
        if number % 1000 == 0:
            recording.comm(1, f"name{number}")
        recording.sample(ip)
    flags = "-i", recording.write(tmp_path / "perf.data"), "--kallsyms", kallsyms

    one, four = (perfsym(*command.split(), *flags, "--jobs", jobs).stdout for jobs in (1, 4))
    assert "f50" in one
    assert hash(one) == hash(four)
    expected = Counter(f"[k] f{(ip - start) // 16}" for ip in ips if ip > start)
    assert expected.items() <= samples_by(*flags[1:], "-s", "sym", "--jobs", 4).items()
