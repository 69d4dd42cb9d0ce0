"""Text that a program has moved onto anonymous memory, and code that only took its place."""

import platform
import re

import pytest
from support.binaries import UNKNOWN, build_id_of, loads_of, names_in, sources_in, symbols_of
from support.objdump import disassemble
from support.perfdata import Recording
from support.recording import need_sampling
from support.tools import PERFSYM, compile_program, perf_record, perfsym, run, started, write

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")

HUGE = 2 * 2**20
PID = 4194000
USER_CLOCK = "-e", "cpu-clock:u", "-F", "2000"


@pytest.fixture(scope="module")
def mover(tmp_path_factory):
    path = tmp_path_factory.mktemp("mover") / "mover"
    return compile_program(path, "moves_text.c", "-O1", "-g", "-no-pie")


class MadeUp:
    """A made-up recording of the program, whose file is under `root`."""

    def __init__(self, program, root):
        self.program, self.root, self.recording = program, root, Recording()
        self.text = symbols_of(program)["outer"].address // HUGE * HUGE
        self.load = next(each for each in loads_of(program) if each.address == self.text)
        self.starts = [each.address for each in disassemble(program, "--disassemble=inner")]
        self.inside = [at + 1 for at in self.starts[:-1] if at + 1 not in self.starts]
        write(root / "mover", program)

    def map_file(self, start=None, size=None, **more):
        start = start or self.text
        size = size or -(-self.load.memory_size // 4096) * 4096
        offset = self.load.offset + start - self.text
        identity = {"build_id": build_id_of(self.program)}
        self.recording.mmap(PID, start, size, "/mover", offset, **identity, **more)
        return self

    def map_memory(self, size=HUGE, path="//anon", **more):
        self.recording.mmap(PID, self.text, size, path, self.text, **more)
        return self

    def sample(self, addresses, pid=PID):
        for address in addresses:
            self.recording.sample(address, pid)
        return self

    def names(self, *flags):
        self.path = self.recording.write(self.root / "perf.data")
        names = names_in(self.path, "--symfs", self.root, *flags)
        piped = self.recording.to_bytes(pipe=True)
        script = perfsym("script", "-i-", "-F", "ip,sym", "--symfs", self.root, *flags, input=piped)
        assert script.stdout.decode().split()[1::2] == names
        return set(names)

    def evidence(self):
        sources = sources_in(self.path, "--symfs", self.root).values()
        return [
            (each["verdict"], each["reason"]) for each in sources if each["kind"] == "moved text"
        ]


@pytest.fixture
def made(mover, tmp_path):
    return MadeUp(mover, tmp_path)


@pytest.mark.parametrize("path", ["//anon", "/anon_hugepage (deleted)"])
def test_samples_vouch_for_the_file(made, path):
    made.map_file().map_memory(path=path, prot="rw-").map_memory(path=path)
    assert made.sample(made.starts[:3]).names() == {"inner"}
    assert made.evidence() == [
        ("unverified", "3 of 3 sampled addresses fit the file's instructions")
    ]


def test_why_shows_the_evidence_unasked(made):
    made.map_file().map_memory().sample(made.starts).names()
    assert "moved text" in perfsym("why", "-i", made.path, "--symfs", made.root).stdout


def test_too_few_samples(made):
    assert made.map_file().map_memory().sample(made.starts[:2]).names() == {UNKNOWN}
    assert "too few" in made.evidence()[0][1]
    assert made.names("--trust-symbols") == {"inner"}


@pytest.mark.parametrize("prot", ["r-x", "rwx"])
def test_a_recorder_would_not_compare_writable_memory(made, prot):
    made.map_file().map_memory(prot=prot).sample(made.starts[:2]).names()
    text = perfsym("why", "-i", made.path, "--symfs", made.root).stdout
    assert "--trust-symbols" in text and ("perfsym record" in text) == (prot == "r-x")


def test_small_pages_need_more_samples(made):
    assert made.map_file().map_memory(4096).sample(made.starts[:8]).names() == {UNKNOWN}
    assert not made.evidence()
    assert made.sample(made.starts).names() == {"inner"}


def test_other_code_gets_no_names(made):
    made.map_file().map_memory().sample(made.starts[:4] + made.inside[:1])
    assert made.names() == {UNKNOWN}
    assert made.evidence() == [("rejected", "4 of 5 sampled addresses fit the file's instructions")]


@pytest.mark.parametrize("flags", [(), ("--trust-symbols",)])
def test_a_jit_keeps_its_names(made, flags):
    write(made.root / f"tmp/perf-{PID}.map", f"{made.text:x} 1000 jitted\n")
    assert made.map_file().map_memory().sample(made.starts[:5]).names(*flags) == {"jitted"}


def test_each_new_map_is_judged_again(made):
    made.map_file().map_memory().sample(made.starts).map_memory().sample(made.inside).names()
    expected = ["inner"] * len(made.starts) + [UNKNOWN] * len(made.inside)
    assert names_in(made.path, "--symfs", made.root) == expected


def test_a_childs_samples_count(made):
    made.map_file().map_memory().recording.fork(PID + 1, PID)
    assert made.sample(made.starts, PID + 1).names() == {"inner"}


@pytest.mark.parametrize("side", ["below", "above"])
def test_a_hole_in_a_running_process(made, side):
    text = next(each for each in loads_of(made.program) if "E" in each.flags)
    build_id = build_id_of(made.program)
    made.recording.mmap(PID, text.address, 4096, "/mover", text.offset, build_id=build_id, time=0)
    if side == "below":
        made.map_file(made.text - 4096, 4096, time=0).map_memory(time=0)
    else:
        made.map_memory(time=0).map_file(made.text + HUGE, 4096, time=0)
    assert made.sample(made.starts).names() == {"inner"}


def test_an_archive_keeps_the_verdict(made):
    made.map_file().map_memory().sample(made.starts).map_memory().sample(made.inside).names()
    made.map_memory().sample(made.starts[:1]).names()
    archive = made.root / "archive"
    perfsym("archive", "-i", made.path, "--symfs", made.root, "-o", archive)
    expected = names_in(made.path, "--symfs", made.root, fields="ip,sym,dso")
    assert expected[-1] == f"{UNKNOWN} ([anon])"
    assert names_in(archive, fields="ip,sym,dso") == expected


def assert_whole_stacks(recording):
    script = perfsym("script", "-i", recording, "-F", "ip,sym,srcline").stdout
    stacks = [each for each in script.split("\n\n") if "inner" in each]
    assert len(stacks) > script.count("\n\n") / 2
    assert all(re.search(r"moves_text.c:.*outer.*main", each, re.DOTALL) for each in stacks)


@pytest.mark.parametrize("how", ["-", "r", "f"])
def test_perfs_recording(mover, tmp_path, how):
    recording = perf_record(tmp_path / "data", *USER_CLOCK, "--call-graph", "dwarf,512", mover, how)
    assert_whole_stacks(recording)
    assert "imul" in perfsym("annotate", "-i", recording, "inner").stdout


@pytest.mark.parametrize("how", ["-", "w"])
def test_our_recording(mover, tmp_path, how):
    need_sampling(*USER_CLOCK)
    perfsym("record", *USER_CLOCK, "--call-graph", "dwarf", "-o", tmp_path / "data", mover, how)
    assert_whole_stacks(tmp_path / "data")


def test_attaching_keeps_the_evidence(mover, tmp_path):
    need_sampling(*USER_CLOCK)
    program = write(tmp_path / "mover", mover)
    with started(program, "l") as process:
        process.stdout.readline()
        perfsym("record", *USER_CLOCK, "-p", process.pid, "-o", tmp_path / "data", "sleep", "0.3")
    program.unlink()
    assert "inner" in names_in(tmp_path / "data")
    assert any(
        "the recorder found" in each["reason"] for each in sources_in(tmp_path / "data").values()
    )


@pytest.mark.parametrize(("how", "is_named"), [("l", True), ("lo", False)])
def test_a_live_process_is_compared(mover, how, is_named):
    with started(mover, how) as process:
        address = process.stdout.readline().strip()
        answer = run(PERFSYM, "resolve", "-p", process.pid, address, status=None).stdout
    assert ("outer" in answer) == is_named
