"""Copies of one build that have its code at different file offsets, as patchelf makes them."""

import re

import pytest
from support.binaries import (
    PAGE,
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
from support.perfdata import Recording
from support.tools import compile_program, need, perfsym, run, write

PATH = "/opt/demo"
NAMES = [f"ran_{number}" for number in range(1, 7)]


def code_of(program):
    return next(load for load in loads_of(program) if "E" in load.flags)


def build(path, *flags):
    """Each function has a page, so an offset that is off by pages has another's name."""
    return compile_program(path, "lookalike.c", "-g", "-O1", "-falign-functions=4096", *flags)


@pytest.fixture(scope="module")
def copies(tmp_path_factory):
    folder = tmp_path_factory.mktemp("copies")
    original = build(folder / "original", "-no-pie")
    patched = write(folder / "patched", original)
    run(need("patchelf"), "--set-rpath", "/opt/product/lib:" * 20, patched)
    assert code_of(patched).offset != code_of(original).offset
    assert build_id_of(patched) == build_id_of(original)
    return {"original": original, "patched": patched}


def sample(recording, program, bias, pid=1):
    for name in NAMES:
        recording.sample(bias + symbols_of(program)[name].address, pid)


def sample_every_instruction(recording, program, bias):
    """Returns the right names."""
    names = []
    for name in NAMES:
        for each in disassemble(program, f"--disassemble={name}"):
            recording.sample(bias + each.address)
            names.append(name)
    return names


def record(path, program, is_listed=False):
    recording = Recording()
    more = {"with_id": False, "inode": 1, "generation": 7} if is_listed else {}
    sample(recording, program, map_program(recording, program, path=PATH, **more))
    if is_listed:
        recording.build_id(PATH, build_id_of(program))
    return recording.write(path)


@pytest.mark.parametrize("is_listed", [False, True])
@pytest.mark.parametrize(("ran", "found"), [("patched", "original"), ("original", "patched")])
def test_offsets_are_translated(tmp_path, copies, ran, found, is_listed):
    data = record(tmp_path / "perf.data", copies[ran], is_listed)
    write(tmp_path / "found" / PATH[1:], copies[found])
    write(tmp_path / "ran" / PATH[1:], copies[ran])
    assert names_in(data, "--symfs", tmp_path / "found") == NAMES

    def shown(root, *verb):
        return perfsym(*verb, "-i", data, "--symfs", tmp_path / root).stdout

    lines = "script", "-F", "ip,sym,symoff,srcline,insn"
    assert shown("found", *lines) == shown("ran", *lines)
    listing = shown("found", "annotate", "--stdio", "ran_2")
    assert re.search(r"call .*<ran_1>", listing)
    assert "<whole>" in listing


@pytest.mark.parametrize("flags", [["--only-keep-debug"], []])
def test_the_originals_debug_file_alone_is_translated_too(tmp_path, copies, flags):
    data = record(tmp_path / "perf.data", copies["patched"])
    build_id = build_id_of(copies["original"])
    debug = tmp_path / "usr/lib/debug/.build-id" / build_id[:2] / f"{build_id[2:]}.debug"
    run("objcopy", *flags, write(debug, copies["original"]))
    assert names_in(data, "--root", tmp_path) == NAMES


@pytest.mark.parametrize(("ran", "found"), [("patched", "original"), ("original", "patched")])
@pytest.mark.parametrize("has_recorded_inode", [False, True])
def test_without_an_id_the_address_gives_the_offset(
    tmp_path, copies, ran, found, has_recorded_inode
):
    """patchelf may rewrite a file in place, and a copy may be given a freed inode."""
    inode = write(tmp_path / PATH[1:], copies[found]).stat().st_ino + (not has_recorded_inode)
    data = record_at(
        tmp_path / "perf.data", copies[ran], NAMES, path=PATH, with_id=False, inode=inode
    )
    assert names_in(data, "--symfs", tmp_path) == NAMES


@pytest.mark.parametrize("linking", ["-fuse-ld=gold", "-Wl,-z,noseparate-code"])
def test_a_map_that_spans_the_segments_that_patchelf_appends(tmp_path, linking):
    original = build(tmp_path / "original", "-pie", linking)
    other = build(tmp_path / "other", "-pie", linking, "-DOTHER")
    patched = write(tmp_path / "patched", original)
    run(need("patchelf"), "--set-rpath", "/opt/product/lib:" * 20, patched)
    for ran, found in ((patched, original), (original, patched), (patched, other)):
        end = max(load.address + load.memory_size for load in loads_of(ran))
        recording, bias = Recording(), 0x56550000
        recording.mmap(1, bias, -(-end // PAGE) * PAGE, PATH, inode=1, generation=7)
        recording.build_id(PATH, build_id_of(found))
        names = sample_every_instruction(recording, ran, bias)
        write(tmp_path / PATH[1:], found)
        shown = names_in(recording.write(tmp_path / "perf.data"), "--root", tmp_path)
        assert shown == ([UNKNOWN] * len(names) if found == other else names)


def test_both_copies_may_run_from_one_path(tmp_path, copies):
    recording = Recording()
    for pid, program in enumerate(copies.values(), 1):
        sample(recording, program, map_program(recording, program, path=PATH, pid=pid), pid)
    write(tmp_path / PATH[1:], copies["original"])
    assert names_in(recording.write(tmp_path / "perf.data"), "--root", tmp_path) == NAMES * 2


def record_moved(folder, shift, size_change=0):
    """A position-independent program, from a copy that has its code `shift` bytes further on."""
    program = build(write(folder / PATH[1:], b""), "-pie")
    code, bias = code_of(program), 0x56550000
    size = -(-code.size // PAGE) * PAGE + size_change
    recording, identity = Recording(), {"build_id": build_id_of(program)}
    # With --call-graph dwarf, the map of the headers comes first.
    recording.mmap(1, bias, PAGE, PATH, prot="r--", **identity)
    recording.mmap(1, bias + code.address, size, PATH, code.offset + shift, **identity)
    names = sample_every_instruction(recording, program, bias)
    return recording.write(folder / "perf.data"), names


@pytest.mark.parametrize("pages", [1, 3])
def test_a_relocatable_programs_code_is_known_by_its_size(tmp_path, pages):
    data, names = record_moved(tmp_path, pages * PAGE)
    assert names_in(data, "--root", tmp_path) == names


def test_what_cannot_be_translated_is_rejected(tmp_path):
    data, names = record_moved(tmp_path, 3 * PAGE, size_change=PAGE)
    assert names_in(data, "--root", tmp_path) == [UNKNOWN] * len(names)
    assert sources_in(data, "--root", tmp_path)[str(tmp_path / PATH[1:])]["verdict"] == "rejected"
