"""Call chains that the kernel walked through code without frame pointers."""

import re

import pytest
from support.binaries import build_id_of, why
from support.perfdata import CONTEXT_KERNEL, CONTEXT_USER, Recording
from support.stepper import on_x86
from support.tools import compile_program, need, perf_record, perfsym, run, write
from support.views import folded

pytestmark = on_x86

JUNK, HEAP, JIT = 0x5640_9CEF_24E0, 0x6000_0000_0000, 0x6100_0000_0000
KERNEL = 0xFFFF_FFFF_8100_0000


class Built:
    def __init__(self, path, keeps, strip=False):
        sizes = ["-DMOSTLY_KEEPS"] * keeps
        path.parent.mkdir(exist_ok=True)
        self.path = compile_program(path, "-shared", "-nostdlib", *sizes, "frame_pointers.c")
        listed = re.findall(r"(\w+) \w (\w+)", run(need("nm"), path).stdout)
        self.values = {name: int(value, 16) for value, name in listed}
        if strip:
            script = write(path.with_suffix(".map"), "{ local: *; };")
            flags = "-shared", "-nostdlib", "-s", f"-Wl,--version-script={script}"
            compile_program(path, *flags, *sizes, "frame_pointers.c")


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("chains")
    return {
        "good": Built(folder / "good", True),
        "bad": Built(folder / "bad", False),
        "lib": Built(folder / "libbad.so", False),
        "libc": Built(folder / "libc.so.6", False),
        "bare": Built(folder / "stripped" / "libc.so.6", False, strip=True),
    }


class Process(Recording):
    """A frame is an address, FILE:FUNCTION for its call, or FILE:&FUNCTION for its start."""

    def __init__(self, files, program, **options):
        super().__init__(**options)
        self.files, self.bases = files, {}
        self.comm(1, "demo")
        for number, name in enumerate([program, "lib", "libc", "bare"]):
            self.bases[name] = base = 0x7F00_0000_0000 + (number << 24)
            self.mmap(1, base, 0x4000, files[name].path, build_id=build_id_of(files[name].path))
        self.mmap(1, HEAP, 0x1000, "[heap]", prot="rw-")
        self.mmap(1, JIT, 0x1000, "//anon")

    def address(self, frame):
        if isinstance(frame, int):
            return frame
        file, name = frame.split(":")
        values = self.files[file].values
        return self.bases[file] + values[name.lstrip("&")] + values.get(f"{name}_at", 0)

    def add(self, *frames, kernel=()):
        user = [self.address(frame) for frame in frames]
        chain = [CONTEXT_KERNEL, *kernel] * bool(kernel) + [CONTEXT_USER, *user]
        self.sample([*kernel, *user][0], chain=chain)
        return self


def report(path, *flags):
    return perfsym("report", "--stdio", "-i", path, *flags)


def culprits(path):
    objects = why(path)["objects"]
    return [each["short_name"] for each in objects if each["stack_ends"].get("no_frame_pointer")]


def broken(path):
    return why(path)["stack_ends"].get("no_frame_pointer", {}).get("samples", 0)


def depth(path):
    (stack,) = folded("-i", path)
    return stack.count(";")


@pytest.mark.parametrize(
    "program, frames, real, culprit",
    [
        ("bad", ["bad:clobbers"], 1, "bad"),
        ("bad", ["bad:clobbers", JUNK, "bad:keeps", JUNK], 1, "bad"),
        ("bad", ["bad:clobbers", HEAP + 8], 1, "bad"),
        ("bad", ["bad:clobbers", CONTEXT_KERNEL, JUNK], 1, "bad"),
        ("bad", ["bad:clobbers", "lib:&keeps"], 1, "bad"),
        ("bad", ["bad:clobbers", "lib:keeps", JUNK], 2, "bad"),
        ("bad", ["bad:leaf"], 1, "bad"),
        ("bad", ["libc:leaf", JUNK], 1, "bad"),
        ("bad", ["libc:clobbers", JUNK], 1, "libc.so.6"),
        ("good", ["lib:leaf"], 1, "libbad.so"),
        ("good", ["good:keeps", "lib:clobbers"], 2, "libbad.so"),
        ("good", ["good:keeps", "bare:direct", JUNK], 2, "libc.so.6"),
        ("good", ["libc:leaf", JUNK], 1, None),
    ],
)
def test_a_broken_chain_loses_its_junk_and_has_a_culprit(
    files, tmp_path, program, frames, real, culprit
):
    path = Process(files, program).add(*frames).write(tmp_path / "perf.data")
    assert (broken(path), culprits(path), depth(path)) == (1, [culprit] * bool(culprit), real)
    assert "--call-graph dwarf" in why(path)["stack_ends"]["no_frame_pointer"]["fix"]
    where = f" in {culprit}" if culprit else ""
    assert f"frame pointers{where}; record with --call-graph dwarf" in report(path).stderr


@pytest.mark.parametrize(
    "frames, real",
    [
        (["good:keeps", "good:main", "libc:start_thread"], 3),
        (["good:keeps", "good:main", "libc:start_thread", JUNK], 3),
        (["libc:leaf", "bare:start_thread", JUNK], 2),
        (["good:keeps", "libc:start_thread", "lib:&keeps", JUNK], 2),
        (["good:keeps", "lib:&direct", JUNK], 2),  # the root of a fiber
        (["good:main"], 1),
        (["good:keeps"], 1),  # the stack could not be read
        (["good:keeps", 0], 1),  # the end of a fiber
        (["good:keeps", JUNK, JUNK + 8], 3),  # a library whose map was lost
        (["good:leaf", 0x7FFF_FFFF_E000, "good:main", "libc:start_thread", JUNK], 4),  # uretprobe
        (["good:keeps", JIT + 8, "good:main"], 3),
        ([JUNK, JUNK + 8], 2),  # no maps at all
        (["lib:leaf"] * 127, 127),  # the kernel's limit
    ],
)
def test_a_chain_is_not_called_broken_without_evidence(files, tmp_path, frames, real):
    path = Process(files, "good").add(*frames).write(tmp_path / "perf.data")
    assert not broken(path)
    assert "stacks" not in report(path).stderr
    rows = report(path, "--no-children", "-g", "folded,0,caller,function,count").stdout
    assert re.search(r"^1 (\S+)$", rows, re.M)[1].count(";") + 1 == real


def test_an_exiting_thread_blames_nobody(files, tmp_path):
    path = Process(files, "good").add("libc:leaf", kernel=[KERNEL]).write(tmp_path / "perf.data")
    assert not broken(path)


def test_the_address_that_the_first_exec_left_behind_has_no_row(files, tmp_path):
    process = Process(files, "good")
    process.comm(1, "next", exec=True)
    process.add("good:leaf", kernel=[KERNEL]).add(JUNK, kernel=[KERNEL])
    path = process.write(tmp_path / "perf.data")
    table = report(path).stdout
    assert "leaf" in table and f"{JUNK:x}" not in table and not broken(path)


@pytest.mark.parametrize("by_perf", [True, False])
def test_chains_that_perf_converted_are_not_taken_for_the_kernels(files, tmp_path, by_perf):
    """Their callers lie one byte before the return address, which would reject the file."""
    program, base = files["bad"], 0x7F00_0000_0000
    recording = Recording()
    recording.event(mmap_data=by_perf)
    recording.mmap(1, base, 0x4000, program.path)
    calls = [
        base + program.values[name] + program.values[f"{name}_at"] - 1
        for name in ("keeps", "clobbers", "main", "keeps")
    ]
    leaf = base + program.values["leaf"]
    recording.sample(leaf, chain=[CONTEXT_USER, leaf, *calls])
    findings = why(recording.write(tmp_path / "perf.data"), "--symfs", "/")
    assert findings["unnamed"] == (not by_perf)
    assert not by_perf or not findings["stack_ends"]


def test_a_stack_that_an_exec_discarded_blames_no_file(files, tmp_path):
    process = Process(files, "good")
    process.comm(1, "next", exec=True)
    registers = dict.fromkeys(range(9), 0) | {8: process.address("good:leaf")}
    process.sample(KERNEL, chain=[CONTEXT_KERNEL, KERNEL], regs=registers, stack=b"")
    assert list(why(process.write(tmp_path / "perf.data"))["stack_ends"]) == ["in_exec"]


def test_a_jvm_gets_its_own_advice(files, tmp_path):
    process = Process(files, "good")
    process.mmap(1, 0x7FFF_0000_0000, 0x1000, "/gone/libjvm.so")
    path = process.add(JIT + 8).write(tmp_path / "perf.data")
    for advice in report(path).stderr, why(path)["stack_ends"]["no_frame_pointer"]["fix"]:
        assert "-XX:+PreserveFramePointer" in advice and "dwarf" not in advice


@pytest.fixture
def mixed(files, tmp_path):
    process = Process(files, "bad").add("libc:leaf", JUNK, kernel=[KERNEL, KERNEL + 64])
    process.add("lib:clobbers", JUNK).add("bad:clobbers").add("bad:keeps", "libc:start_thread")
    return process.write(tmp_path / "perf.data")


def test_only_script_shows_the_junk(mixed):
    junk = f"{JUNK:x}"
    assert perfsym("script", "-i", mixed).stdout.count(junk) == 2
    table = report(mixed, "--children")
    assert junk not in table.stdout and f"{KERNEL + 64:x}" in table.stdout
    assert "75.0% of the stacks are broken" in table.stderr and " bad, libbad.so;" in table.stderr
    assert why(mixed)["stack_ends"]["no_frame_pointer"]["percent"] == 75
    stacks = folded("-i", mixed)
    assert sum(stacks.values()) == 4000 and "demo;clobbers" in stacks
    picture = perfsym("flamegraph", "--format=svg", "-o-", mixed).stdout
    assert "[cut short: no frame pointers] (3 samples" in picture


def test_an_archive_gives_the_same_answers(mixed, tmp_path):
    archive = tmp_path / "kept"
    perfsym("archive", "-i", mixed, "-o", archive)
    assert culprits(archive) == culprits(mixed) and broken(archive) == 3
    before, after = report(mixed), report(archive)
    assert (before.stdout, before.stderr) == (after.stdout, after.stderr)


SPINNER = """
volatile unsigned long sink;
__attribute__((noipa)) void spin(int count) { while (count--) sink++; }
__attribute__((noipa)) void work(int a, int b, int c) { while (a--) { spin(b); sink += c; } }
int main(void) { work(3000, 30000, 1); return 0; }
"""


@pytest.mark.parametrize("keeps", [False, True])
def test_what_the_kernel_really_records(tmp_path, keeps):
    flag = "-fno-omit-frame-pointer" if keeps else "-fomit-frame-pointer"
    program = compile_program(tmp_path / "spinner", "-O2", flag, write(tmp_path / "a.c", SPINNER))
    perf_record(tmp_path / "perf.data", "-e", "cpu-clock:u", "-g", program)
    result = report(tmp_path / "perf.data")
    assert ("without frame pointers in spinner;" in result.stderr) != keeps
    assert not re.search(r"\[unknown\] +\[\.\]", result.stdout)
