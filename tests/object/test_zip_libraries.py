"""Libraries that were mapped from inside a zip."""

import os
import re
import struct

import pytest
from support.binaries import PAGE, UNKNOWN, loads_of, names_in, sources_in, symbols_of
from support.objdump import disassemble
from support.perfdata import Recording
from support.recording import need_sampling
from support.tools import compile_program, need, perf_record, perfsym, run, write
from support.zips import aligned_zip

SOURCE = """
static void NAME_spin(void) { for (volatile int i = 0; i < 1 << 25; i++); }
void NAME(void) { NAME_spin(); __asm__ volatile(""); }
"""
USER_CLOCK = "-e", "cpu-clock:u", "-F", "2000"
BOTH = ["one_spin (base.apk!/lib/one.so)", "two_spin (base.apk!/lib/two.so)"]


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    """Two libraries of one layout, of which the second has no build-id."""
    folder = tmp_path_factory.mktemp("libraries")
    return {
        f"lib/{name}.so": compile_program(
            folder / f"{name}.so",
            write(folder / f"{name}.c", SOURCE.replace("NAME", name)),
            *("-O1", "-fno-inline", "-g", "-shared", "-fPIC", f"-Wl,--build-id={build_id}"),
        )
        for name, build_id in (("one", "sha1"), ("two", "none"))
    }


@pytest.fixture(scope="module")
def loader(tmp_path_factory):
    return compile_program(tmp_path_factory.mktemp("loader") / "loader", "zip_loader.c", "-g")


class Apk:
    def __init__(self, folder, libraries, **form):
        self.libraries = libraries
        contents = {name: path.read_bytes() for name, path in libraries.items()}
        self.bytes, self.offsets = aligned_zip(contents, **form)
        self.path = write(folder / "base.apk", self.bytes)

    def code(self):
        """For each library: itself, its code's offset in the zip and size, and its link address."""
        for name, library in self.libraries.items():
            load = next(each for each in loads_of(library) if "E" in each.flags)
            size = -(-load.memory_size // PAGE) * PAGE
            yield library, self.offsets[name] + load.offset, size, load.address

    def recording(self, path=None):
        """Maps each library at the same address in turn, and samples its inner function."""
        recording = Recording()
        for library, offset, size, address in self.code():
            inode = self.path.stat().st_ino
            recording.mmap(1, 0x70000000, size, path or str(self.path), offset, inode=inode)
            spin = symbols_of(library)[f"{library.stem}_spin"].address
            recording.sample(0x70000000 + spin - address)
        return recording.write(self.path.with_name("perf.data"))

    def arguments(self):
        yield self.path
        for library, offset, size, address in self.code():
            yield from (offset, size, symbols_of(library)[library.stem].address - address)


def named(recording, *flags):
    return [
        re.sub(r"\(.*/(?=base)", "(", each)
        for each in names_in(recording, *flags, fields="ip,sym,dso")
    ]


@pytest.mark.parametrize(
    "form",
    [
        {},
        {"zip64": True},
        {"prefix": b"#!/bin/sh\n", "comment": b"PK\5\6" * 9},
        {"zip64": True, "prefix": b"x"},
    ],
    ids=["plain", "zip64", "prefix", "zip64-prefix"],
)
def test_each_library_is_an_object(libraries, tmp_path, form):
    recording = Apk(tmp_path, libraries, **form).recording()
    assert named(recording) == BOTH
    assert " base.apk!/lib/two.so" in perfsym("report", "-i", recording, "-s", "dso").stdout


def test_archive(libraries, tmp_path):
    apk = Apk(tmp_path, libraries)
    perfsym("archive", "-i", apk.recording(), "-o", tmp_path / "archive")
    apk.path.unlink()
    assert named(tmp_path / "archive") == BOTH


def test_a_changed_zip_is_rejected(libraries, tmp_path):
    apk = Apk(tmp_path, libraries)
    recording = apk.recording()
    Apk(tmp_path, dict(reversed(libraries.items())))
    os.utime(apk.path, (0, recording.stat().st_mtime + 9))
    assert named(recording) == [f"{UNKNOWN} (base.apk)"] * 2
    reason = sources_in(recording)[str(apk.path)]["reason"]
    assert reason == "it is a zip, and it changed after the recording"


@pytest.mark.parametrize(("shift", "verdict"), [(0, "unverified"), (1, "rejected")])
def test_samples_test_a_copy(libraries, tmp_path, shift, verdict):
    library, offset, size, address = next(Apk(tmp_path, libraries).code())
    recording = Recording()
    recording.mmap(1, 0x70000000, size, "/base.apk", offset)
    for each in disassemble(library, "--disassemble=one_spin"):
        recording.sample(0x70000000 + each.address - address + shift)
    sources = sources_in(recording.write(tmp_path / "perf.data"), "--symfs", tmp_path)
    assert sources[f"{tmp_path}/base.apk!/lib/one.so"]["verdict"] == verdict


def test_a_debug_file_beside_the_zip(libraries, tmp_path):
    library, debug = libraries["lib/two.so"], tmp_path / "two.debug"
    run(need("objcopy"), "--only-keep-debug", library, debug)
    run("objcopy", "-S", f"--add-gnu-debuglink={debug}", library, tmp_path / "stripped")
    apk = Apk(tmp_path, {"lib/two.so": tmp_path / "stripped"})
    apk.libraries = {"lib/two.so": library}
    assert named(apk.recording()) == BOTH[1:]


def test_resolve_takes_an_entrys_path(libraries, tmp_path):
    path = f"{Apk(tmp_path, libraries).path}!/lib/one.so"
    address = symbols_of(libraries["lib/one.so"])["one_spin"].address
    assert "one.c:2" in perfsym("resolve", "-e", path, hex(address)).stdout


@pytest.mark.parametrize(
    ("at", "value", "reason"),
    [
        (10, b"\x08\x00", "compressed"),
        (20, b"\0\0\0\x7f" * 2, "damaged"),
        (42, b"\1\0\0\0", "damaged"),
        (28, b"\xff\xff", "classes.dex"),
        (46, b"\0", "no ELF file"),
        (46, b"lib/two.so", "2 entries"),
    ],
)
def test_damaged_directory(libraries, tmp_path, at, value, reason):
    apk = Apk(tmp_path, libraries)
    at += apk.bytes.rindex(b"lib/one.so") - 46
    write(apk.path, apk.bytes[:at] + value + apk.bytes[at + len(value) :])
    apk.libraries = {"lib/one.so": libraries["lib/one.so"]}
    recording = apk.recording()
    assert names_in(recording) == [UNKNOWN]
    assert reason in sources_in(recording)[str(apk.path)]["reason"]


def test_a_directory_over_the_limit(libraries, tmp_path):
    apk = Apk(tmp_path, libraries)
    with apk.path.open("r+b") as sparse:
        sparse.seek(2**27)
        sparse.write(struct.pack("<4s8xIIH", b"PK\5\6", 2**27, 0, 0))
    assert "limit of 64 MiB" in sources_in(apk.recording())[str(apk.path)]["reason"]


def assert_whole_stacks(recording):
    script = perfsym("script", "-i", recording, "-F", "ip,sym,srcline").stdout
    for name in "one", "two":
        assert re.search(rf"{name}_spin\s+{name}.c:2\s+\w+ {name}\s+\S+\s+\w+ main", script)
        assert "ret" in perfsym("annotate", "-i", recording, f"{name}_spin").stdout


@pytest.mark.parametrize("is_appended", [False, True], ids=["alone", "after-its-loader"])
@pytest.mark.parametrize("recorder", ["perf", "perfsym"])
def test_real_recording(libraries, loader, tmp_path, recorder, is_appended):
    apk = Apk(tmp_path, libraries, prefix=loader.read_bytes() if is_appended else b"")
    apk.path.chmod(0o755)
    command = apk.path if is_appended else loader, *apk.arguments()
    arguments = *USER_CLOCK, "--call-graph", "dwarf,1024", *command
    if recorder == "perf":
        perf_record(tmp_path / "data", *arguments)
    else:
        need_sampling(*USER_CLOCK)
        perfsym("record", "-o", tmp_path / "data", *arguments)
        assert_whole_stacks(tmp_path / "data")
        Apk(tmp_path, dict(reversed(libraries.items())))  # only the cache has what ran now
    assert_whole_stacks(tmp_path / "data")
