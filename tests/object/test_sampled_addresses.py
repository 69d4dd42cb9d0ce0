"""The samples test a source that has no build-id to show. objdump says where instructions are."""

import os
import re
import shutil
import subprocess

import pytest
from support.binaries import (
    UNKNOWN,
    build_id_of,
    loads_of,
    map_program,
    names_in,
    record_at,
    sources_in,
    symbols_of,
)
from support.objdump import disassemble
from support.perfdata import CONTEXT_USER, Recording
from support.timed_recording import SECOND, TimedRecording
from support.tools import (
    PERFSYM,
    compile_program,
    need,
    need_32_bit_libc,
    perfsym,
    run,
    started,
    write,
)

PATH = "/opt/demo"
ARM64 = "aarch64-linux-gnu-"


def build_pair(folder, *flags, compiler="gcc"):
    right, other = (
        compile_program(folder / name, "lookalike.c", "-O1", *flags, *more, compiler=compiler)
        for name, more in (("right", []), ("other", ["-DOTHER"]))
    )
    pages = [
        [(load.offset, load.size // 4096) for load in loads_of(program) if "E" in load.flags]
        for program in (right, other)
    ]
    assert pages[0] == pages[1]
    return right, other


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    return build_pair(tmp_path_factory.mktemp("pair"), "-g")


def instructions(program, arch="x86_64"):
    """The instructions of the functions that ran."""
    return [each for each in disassemble(program, arch=arch) if each.function.startswith("ran_")]


def sample_all(recording, program, bias, pid=1):
    """Returns the right names."""
    code = instructions(program)
    for each in code:
        recording.sample(bias + each.address, pid)
    return [each.function for each in code]


def record_all(program, arch="x86_64", **more):
    recording = Recording(arch=arch)
    bias = map_program(recording, program, path=PATH, with_id=False, **more)
    return recording, sample_all(recording, program, bias)


def root_with(folder, program):
    write(folder / program.name / PATH[1:], program)
    return "--symfs", folder / program.name


@pytest.mark.parametrize("flags", ["-pie", "-no-pie", "-m32", "-rdynamic"])
def test_another_build_with_the_same_segments_is_caught(tmp_path, flags):
    if flags == "-m32":
        need_32_bit_libc()
    right, other = build_pair(tmp_path, flags)
    recording, names = record_all(right)
    data = recording.write(tmp_path / "perf.data")
    if flags == "-rdynamic":
        run("strip", right, other)
    for program, expected in ((right, names), (other, [UNKNOWN] * len(names))):
        assert names_in(data, *root_with(tmp_path / "roots", program)) == expected

    passed, *_ = sources_in(data, *root_with(tmp_path / "roots", right)).values()
    assert passed["verdict"] == "unverified"
    assert f"{len(names)} of {len(names)} sampled addresses begin" in passed["reason"]
    flags = root_with(tmp_path / "roots", other)
    failed, *_ = sources_in(data, *flags).values()
    assert failed["verdict"] == "rejected"
    assert "it is not what ran" in failed["reason"]
    assert "never_ran_3" in names_in(data, *flags, "--trust-symbols")


def test_a_stripped_impostor_does_not_bring_in_its_debug_file(tmp_path, pair):
    recording, names = record_all(pair[0])
    data = recording.write(tmp_path / "perf.data")
    for program, expected in zip(pair, (names, [UNKNOWN] * len(names)), strict=True):
        flags = root_with(tmp_path, program)
        run("objcopy", "--only-keep-debug", "demo", "demo.debug", cwd=flags[1] / "opt")
        run("objcopy", "-S", "--add-gnu-debuglink=demo.debug", "demo", cwd=flags[1] / "opt")
        assert names_in(data, *flags) == expected


@pytest.mark.threads
@pytest.mark.parametrize("way", ["file", "pipe", "compressed", "archive"])
@pytest.mark.parametrize("jobs", [1, 4])
def test_no_name_is_given_before_the_test(tmp_path, pair, way, jobs):
    """The first batches of samples fit both builds."""
    right, other = pair
    recording = Recording()
    bias = map_program(recording, right, path=PATH, with_id=False)
    start = bias + symbols_of(right)["ran_1"].address
    for _ in range(5000):
        recording.sample(start)
    names = ["ran_1"] * 5000 + sample_all(recording, right, bias)
    if way == "compressed":
        need("zstd")
    data = tmp_path / "perf.data"
    recording.write(data, pipe=way == "pipe", compressed=way == "compressed")

    for program, expected in ((right, names), (other, [UNKNOWN] * len(names))):
        flags = [*root_with(tmp_path, program), "--jobs", jobs]
        if way == "archive":
            perfsym("archive", "-i", data, "-o", tmp_path / "run.psym", *flags)
            assert names_in(tmp_path / "run.psym") == expected
        elif way == "pipe":
            with started("cat", data) as source:
                assert names_in("-", *flags, stdin=source.stdout) == expected
        else:
            assert names_in(data, *flags) == expected


def test_a_file_is_searched_to_its_end_for_samples(tmp_path, pair):
    right, other = pair
    recording = Recording()
    bias = map_program(recording, right, path=PATH, with_id=False)
    recording.sample(1, pid=2)
    recording.raw(recording.records[-1]() * 50_000)
    sample_all(recording, right, bias)
    data = recording.write(tmp_path / "perf.data")
    assert set(names_in(data, *root_with(tmp_path, other))) == {UNKNOWN}


def test_a_pipe_is_held_back_only_for_its_first_seconds(tmp_path, pair):
    recording = Recording()
    bias = map_program(recording, pair[0], path=PATH, with_id=False)
    address = bias + symbols_of(pair[0])["ran_1"].address
    for index in range(15_000):
        recording.sample(address, time=2 * SECOND + index * SECOND // 100)
        recording.finish_round()
    flags = "-i", "-", "-F", "ip,sym", "--jobs", 1, *root_with(tmp_path, pair[0])
    data = recording.write(tmp_path / "perf.data", pipe=True)
    with (
        started("cat", data, "-", stdin=subprocess.PIPE) as source,
        started(PERFSYM, "script", *flags, stdin=source.stdout) as script,
    ):
        assert script.stdout.readline().split()[1] == "ran_1"


def test_data_in_text_does_not_count_against_the_right_file(tmp_path):
    program = compile_program(tmp_path / "demo", "data_in_text.s")
    recording = Recording()
    bias = map_program(recording, program, with_id=False)
    labels = [symbol for name, symbol in symbols_of(program).items() if name.startswith("at_")]
    for label in labels:
        recording.sample(bias + label.address)
    source = sources_in(recording.write(tmp_path / "perf.data"))[str(program)]
    assert source["verdict"] == "unverified"
    # The three behind the jump table cannot be judged.
    assert "8 of 8" in source["reason"]


def test_the_cases_of_a_jump_table_are_tested_too(tmp_path):
    right, other = (
        compile_program(tmp_path / name, "cases.c", "-O1", *more, compiler="gcc")
        for name, more in (("right", []), ("other", ["-DOTHER"]))
    )
    code = instructions(right)
    dispatch = next(each.address for each in code if re.search(r"jmp +\*", each.text))
    cases = [each.address for each in code if each.address > dispatch]
    data = record_at(tmp_path / "perf.data", right, cases, path=PATH, with_id=False)
    for program, name in ((right, "ran_1"), (other, UNKNOWN)):
        assert set(names_in(data, *root_with(tmp_path / "roots", program))) == {name}
    failed, *_ = sources_in(data, *root_with(tmp_path / "roots", other)).values()
    assert "it is not what ran" in failed["reason"]


def test_data_after_an_indirect_jump_does_not_count_against_the_right_file(tmp_path):
    program = compile_program(tmp_path / "demo", "data_in_cases.s")
    addresses = [symbol.address for name, symbol in symbols_of(program).items() if "at_" in name]
    data = record_at(tmp_path / "perf.data", program, addresses, with_id=False)
    source = sources_in(data)[str(program)]
    assert source["verdict"] == "unverified"
    # Only in main does nothing betray the data.
    assert "0 of 4" in source["reason"]


def test_junk_in_call_chains_does_not_count_against_the_right_file(tmp_path, pair):
    recording = Recording()
    bias = map_program(recording, pair[0], path=PATH, with_id=False)
    start = bias + symbols_of(pair[0])["ran_1"].address
    for junk in range(start + 1, start + 100):
        recording.sample(start, chain=[CONTEXT_USER, start, junk])
        recording.sample(start, chain=[CONTEXT_USER, start, junk, 0x1234])
    data = recording.write(tmp_path / "perf.data")
    assert set(names_in(data, "-G", *root_with(tmp_path, pair[0]))) == {"ran_1"}


@pytest.mark.parametrize("arch", ["x86_64", "aarch64"])
def test_return_addresses_catch_a_build_whose_sampled_addresses_fit(tmp_path, arch):
    tools = ARM64 * (arch == "aarch64")
    right, other = build_pair(tmp_path, compiler=f"{tools}gcc")
    code = instructions(right, arch)
    returns = [
        b.address for a, b in zip(code, code[1:], strict=False) if a.text.startswith(("call", "bl"))
    ]
    assert len(returns) == 5
    recording = Recording(arch=arch)
    bias = map_program(recording, right, path=PATH, with_id=False)
    chain = [bias + address for address in (code[0].address, *returns)]
    recording.sample(chain[0], chain=[CONTEXT_USER, *chain])
    data = recording.write(tmp_path / "perf.data")
    assert names_in(data, "-G", *root_with(tmp_path / "roots", right)) == ["ran_1"]
    assert names_in(data, "-G", *root_with(tmp_path / "roots", other)) == [UNKNOWN]


def test_elsewhere_a_listed_successor_is_caught_with_its_debug_file(tmp_path, pair):
    """perf lists the id of whatever is at the path when it stops."""
    for listed in pair:
        recording, names = record_all(pair[0], generation=7, inode=1)
        build_id = build_id_of(listed)
        recording.build_id(PATH, build_id)
        flags = root_with(tmp_path, listed)
        debug = flags[1] / "usr/lib/debug/.build-id" / build_id[:2] / f"{build_id[2:]}.debug"
        run("objcopy", "--only-keep-debug", write(debug, listed))
        expected = names if listed == pair[0] else [UNKNOWN] * len(names)
        assert names_in(recording.write(tmp_path / "perf.data"), *flags) == expected


@pytest.mark.parametrize("is_listed", [True, False])
@pytest.mark.parametrize("change", ["chmod", "unlink", "cp -p"])
def test_when_only_the_status_changed_the_samples_decide(tmp_path, pair, is_listed, change):
    right, other = pair
    program = write(tmp_path / "demo", right)
    os.link(program, tmp_path / "link")
    timed = TimedRecording(tmp_path)
    recording = timed.recording
    names = sample_all(recording, right, map_program(recording, program, with_id=False, time=0))
    timed.await_tick()
    (tmp_path / "link").unlink()
    if change == "chmod":
        program.chmod(0o700)
    elif change == "cp -p":
        shutil.copy2(other, program)
    if is_listed:
        recording.build_id(program, build_id_of(program))
    assert names_in(timed.end()) == ([UNKNOWN] * len(names) if change == "cp -p" else names)


def test_a_chmod_after_the_recording_costs_no_name(tmp_path, pair):
    program = write(tmp_path / "demo", pair[0])
    clock = TimedRecording(tmp_path)
    recording = Recording()
    names = sample_all(recording, program, map_program(recording, program, with_id=False))
    data = recording.write(tmp_path / "perf.data")
    clock.await_tick()
    program.chmod(0o700)
    assert names_in(data) == names


@pytest.mark.parametrize(("second", "is_listed"), [(50, True), (50, False), (200, False)])
@pytest.mark.parametrize("change", ["touch", "overwrite", "touch, with few samples"])
def test_a_file_that_was_written_since_needs_the_samples_to_vouch(
    tmp_path, pair, second, is_listed, change
):
    program = write(tmp_path / "demo", pair[0])
    timed = TimedRecording(tmp_path)
    bias = map_program(timed.recording, program, with_id=False, time=20 * SECOND)
    sampled = instructions(program)[: 15 if "few" in change else None]
    for each in sampled:
        timed.recording.sample(bias + each.address)
    if change == "overwrite":
        shutil.copyfile(pair[1], program)
    if is_listed:
        timed.recording.build_id(program, build_id_of(program))
    timed.set_written(program, second)
    assert names_in(timed.end()) == [
        each.function if change == "touch" else UNKNOWN for each in sampled
    ]


def test_what_perf_inject_writes_is_not_taken_for_a_replacement(tmp_path, pair):
    """A slow `perf inject --jit` looks like a recording during which its files were written."""
    timed = TimedRecording(tmp_path)
    timed.await_tick()
    program = write(tmp_path / "jitted-1-1.so", pair[0])
    recording = timed.recording
    bias = map_program(recording, program, with_id=False, generation=1, time=20 * SECOND)
    names = sample_all(recording, program, bias)
    recording.build_id(program, build_id_of(program))
    timed.set_written(program, 50)
    assert names_in(timed.end()) == names
