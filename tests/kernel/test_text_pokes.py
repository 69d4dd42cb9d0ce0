"""Kernel code that changed during a recording: each sample is shown with the bytes that it ran."""

import json
import re

import pytest
from support import vm
from support.browsers import start_browser
from support.kernels import Boot, build_module
from support.library import link
from support.page import listed_parts, page_data
from support.perfdata import Recording
from support.recording import build_burn
from support.terminal import Terminal
from support.tools import PROGRAMS, perfsym, run, shared

NOP, INT3 = bytes.fromhex("0f1f440000"), b"\xcc"
MODULE = 0xFFFFFFFF80100000
TRACED = "cpu_startup_entry"  # it begins with two calls of five bytes
SECOND = 10**9


class Story:
    """A recording with a kcore_dir, told in the order of time."""

    def __init__(self, boot):
        self.boot, self.recording = boot, Recording(release=boot.kernel.release)
        boot.add_maps(self.recording, module_ids=True)

    def sample(self, place, count=1):
        for _ in range(count):
            self.recording.sample(self.boot.address(place))
        return self

    def poke(self, place, old, new, **sample_id):
        self.recording.text_poke(self.boot.address(place), old, new, **sample_id)
        return self

    def save(self, folder, kcore=None):
        """`kcore` has the patches that were there when it was copied."""
        self.boot.write_proc(folder / "kcore_dir", kcore)
        self.recording.write(folder / "data")
        return folder


@pytest.fixture
def boot(kernel):
    return Boot(kernel, 0x1E00000)


@pytest.fixture
def call(boot):
    code = boot.bytes_at(TRACED, 5)
    assert code[0] == 0xE8
    return code


@pytest.fixture
def toggled(boot, call, tmp_path):
    """The call is there for 1 sample, a nop for 2, and the call again for 4."""
    story = Story(boot).sample(TRACED).poke(TRACED, call, NOP, time=2 * SECOND)
    story.sample(TRACED, 2).poke(TRACED, NOP, call).sample(TRACED, 4).sample(f"{TRACED}+5", 8)
    return story.poke(TRACED, call, NOP).save(tmp_path / "toggled", {TRACED: NOP})


def listing(data, symbol=TRACED, *flags):
    output = perfsym("annotate", "--json", "-i", data, symbol, *flags).stdout
    return json.loads(output)["functions"][0]


def rows(function):
    """(offset, bytes, version, samples) for each instruction."""
    start = int(function["instructions"][0]["address"], 16)
    return [
        (int(e["address"], 16) - start, bytes.fromhex(e["bytes"]), e.get("version"), *e["samples"])
        for e in function["instructions"]
    ]


def instructions_run(data, *flags, **options):
    text = perfsym("script", "-i", data, "-F", "ip,insn", *flags, **options).stdout
    return [bytes.fromhex(each) for each in re.findall(r"insn:(.*)", text)]


def test_each_version_has_its_own_samples(toggled, boot, call):
    function = listing(toggled)
    second_call = boot.bytes_at(f"{TRACED}+5", 5)
    assert rows(function)[:3] == [(0, call, 1, 5), (0, NOP, 2, 2), (5, second_call, None, 8)]
    assert [each.get("since") for each in function["instructions"][:3]] == [None, 2 * SECOND, None]
    text = perfsym("annotate", "--stdio", "-n", "-i", toggled).stdout
    assert re.search(r" 5 : .*call .*<do_idle>  \[version 1\]\n", text)
    assert re.search(r" 2 : .*nopl .*  \[version 2, from 2\.000000\]\n", text)


@pytest.mark.parametrize("copied", ["before", "after"])
@pytest.mark.parametrize("sampled", ["before", "after"])
def test_a_change_outside_the_samples_makes_no_version(boot, call, tmp_path, copied, sampled):
    story = Story(boot).sample(TRACED, sampled == "before").poke(TRACED, call, NOP)
    story.sample(TRACED, sampled == "after")
    data = story.save(tmp_path / "data", {TRACED: NOP} if copied == "after" else None)
    ran = call if sampled == "before" else NOP
    assert rows(listing(data))[0] == (0, ran, None, 1)
    assert instructions_run(data) == [ran]


def test_script_and_the_library(toggled, call, tmp_path):
    expected = [call, NOP, NOP, call, call, call, call]
    for jobs in 1, 3:
        assert instructions_run(toggled, "--jobs", jobs)[:7] == expected
    reader = link(tmp_path / "reader", PROGRAMS / "code_at_samples.c")
    assert run(reader, toggled).stdout.split()[:7] == [each[:1].hex() for each in expected]


def test_an_archive(toggled, tmp_path):
    archive = tmp_path / "a.psym"
    perfsym("archive", "-i", toggled, "-o", archive)
    assert listing(archive) == listing(toggled)
    assert instructions_run(archive) == instructions_run(toggled)


def test_a_pipe_and_the_file_of_the_kernel(boot, call, root):
    """The file has a call where the kernel had put a nop before the recording."""
    story = Story(boot).sample(TRACED, 2).poke(TRACED, NOP, INT3 + NOP[1:]).sample(TRACED)
    flags = "--json", "-i", "-", "--root", boot.write_root(root, proc=False, vmlinux=True)
    output = perfsym("annotate", *flags, input=story.recording.to_bytes(pipe=True)).stdout
    function = json.loads(output)["functions"][0]
    assert rows(function)[:2] == [(0, NOP, 1, 2), (0, INT3, 2, 1)]


def test_what_a_probe_leaves_of_an_instruction_is_not_decoded(boot, call, tmp_path):
    plain = rows(listing(Story(boot).sample(TRACED).save(tmp_path / "plain")))
    story = Story(boot).poke(TRACED, call[:1], INT3).sample(TRACED, 3)
    story.poke(TRACED, INT3, call[:1]).sample(TRACED)
    probed = rows(listing(story.save(tmp_path / "probed")))
    assert probed == [(0, INT3, 1, 3), (0, call, 2, 1), *plain[1:]]


def test_one_instruction_may_take_the_place_of_several(boot, tmp_path):
    jump = bytes.fromhex("e900000000")
    story = Story(boot).sample("__do_softirq+2").poke("__do_softirq", b"\x90" * 5, jump)
    data = story.sample("__do_softirq", 2).save(tmp_path / "data", {"__do_softirq": jump})
    assert rows(listing(data, "__do_softirq"))[:7] == [
        (0, b"\x90", 1, 0),
        (0, jump, 2, 2),
        *((offset, b"\x90", 1, int(offset == 2)) for offset in range(1, 5)),
        (5, b"\x90", None, 0),
    ]


def test_each_version_is_compared_with_the_file(toggled, kernel):
    first, second = listing(toggled, TRACED, "--patched", "-k", kernel.path)["instructions"][:2]
    assert "original" not in first
    assert re.fullmatch(r"call +\w+ <do_idle>", second["original"])


def test_pokes_stay_with_their_module(boot, kernel, demo, root, tmp_path):
    successor = Boot(kernel, boot.slide).load(build_module(tmp_path, "other"), MODULE)
    successor.write_root(root, proc=False, module_files=True)
    boot.load(demo, MODULE).write_root(root, proc=False, module_files=True)
    code, (load,) = boot.bytes_at("demo_work", 1), successor.loads
    story = Story(boot).poke("demo_work", code, INT3).sample("demo_work")
    recording = story.recording
    identity = {"build_id": load.module.build_id, "time": recording.now + 1}
    recording.module_map(MODULE, load.size, load.path, **identity)
    recording.sample(successor.address("other_work"))
    ran = instructions_run(recording.write(tmp_path / "perf.data"), "--root", root)
    assert [each[:1] for each in ran] == [INT3, code]


def test_a_module_that_is_loaded_again_is_unpatched(boot, demo, root, tmp_path):
    boot.load(demo, MODULE).write_root(root, proc=False, module_files=True)
    code, (load,) = boot.bytes_at("demo_work", 1), boot.loads
    story = Story(boot).poke("demo_work", code, INT3).sample("demo_work")
    story.recording.module_map(MODULE, load.size, load.path, time=story.recording.now + 1)
    data = story.sample("demo_work").recording.write(tmp_path / "perf.data")
    assert [each[:1] for each in instructions_run(data, "--root", root)] == [INT3, code]


def test_no_kcore_shows_a_modules_file_and_not_its_stored_code(boot, demo, root, tmp_path):
    boot.load(demo, MODULE).write_root(root, proc=False, module_files=True)
    story = Story(boot).poke("demo_work", b"", INT3).sample("demo_work")
    data = story.recording.write(tmp_path / "perf.data")
    assert instructions_run(data, "--root", root) == [INT3]
    (ran,) = instructions_run(data, "--root", root, "--no-kcore")
    assert ran[:1] == boot.bytes_at("demo_work", 1)


def test_a_trampoline_has_only_the_recordings_code(boot, tmp_path):
    code = b"\x90" * 62 + NOP + b"\xc3"
    story = Story(boot)
    story.recording.ksymbol(MODULE, len(code), "ftrace_trampoline", kind=2)
    story.poke(MODULE, b"", code).sample(MODULE + 62)
    jump = bytes.fromhex("e900000000")
    story.poke(MODULE + 62, NOP, jump).sample(MODULE + 62, 2)
    function = listing(story.save(tmp_path / "data"), "ftrace_trampoline")
    assert function["code"]["kind"] == "recording"
    assert rows(function)[62:] == [(62, NOP, 1, 1), (62, jump, 2, 2), (67, b"\xc3", None, 0)]


def test_the_terminal_browser(toggled):
    with Terminal("annotate", "-i", toggled, TRACED, width=120) as terminal:
        terminal.matches(r"33\.33.*call .*# version 1")
        terminal.matches(r"13\.33.*nopl .*# version 2, from 2\.000000")


def test_the_pages_data(toggled):
    ((_, part, counts),) = listed_parts(page_data(toggled))
    instructions = part["listing"]["instructions"]
    found = [(each[4]["version"], counts[each[0]]) for each in instructions[:2]]
    assert found == [("version 1", 5), ("version 2, from 2.000000", 2)]


@pytest.mark.consumers
def test_the_page(toggled, tmp_path):
    perfsym("flamegraph", "-i", toggled, "-o", tmp_path / "page.html")
    browser = start_browser(tmp_path / "browser")
    try:
        browser.open(tmp_path / "page.html")
        browser.click("#functions tbody tr", TRACED)
        first, second = browser.texts("#listing .instruction")[:2]
    finally:
        browser.close()
    assert re.search(r"33\.3.*call.*version 1", first, re.DOTALL)
    assert re.search(r"13\.3.*nopl.*version 2", second, re.DOTALL)


def test_perfs_recording_of_the_function_tracer(tmp_path):
    """vfs_read was sampled only while it was traced, and kcore was copied when it was not."""
    run("tar", "-xf", shared("kernel/driver.tar.zst"), "-C", tmp_path, "driver/poke-perf")
    hook = listing(tmp_path / "driver/poke-perf", "vfs_read")["instructions"][1]
    assert (hook["bytes"], hook["target"]) == ("e8a7cfa306", "ftrace_trampoline")


TRACE = """
cd /sys/kernel/tracing
work() { burn 200 hash wp512-generic; }
work
echo wp512_process_buffer >set_ftrace_filter
echo function >current_tracer
work
echo nop >current_tracer
work
"""

RECORD = """
modprobe -a algif_hash wp512
RECORD="perfsym record -F 499 -N --kcore"
export TRACER=/sys/kernel/tracing/current_tracer
$RECORD -o toggled sh -e /trace
$RECORD -o before sh -ec 'burn 200 hash wp512-generic; echo function >$TRACER'
"""


@pytest.mark.vm
def test_the_function_tracer_of_a_real_kernel(tmp_path):
    out = vm.boot(
        vm.kernel("6.12"),
        tmp_path,
        RECORD,
        modules=["algif_hash", "wp512"],
        programs=[build_burn(tmp_path / "burn")],
        files={"/trace": TRACE},
    )
    function = listing(out / "toggled", "wp512_process_buffer")
    nop, call = (each for each in function["instructions"] if "version" in each)
    assert (nop["bytes"], nop["version"], nop["address"]) == (NOP.hex(), 1, call["address"])
    assert (call["flow"], call["target"], call["version"]) == ("call", "ftrace_trampoline", 2)
    assert sum(each["samples"][0] for each in function["instructions"]) == function["samples"][0]

    # This kcore was copied with the tracer on, which was after the last sample there.
    function = listing(out / "before", "wp512_process_buffer")
    (hook,) = (each for each in function["instructions"] if each["address"] == nop["address"])
    assert (hook["bytes"], hook.get("version")) == (NOP.hex(), None)
