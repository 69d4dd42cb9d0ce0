"""`perfsym buildid-cache`, and sharing its cache with perf."""

import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.kernels import core_file, note
from support.perfdata import Recording
from support.recording import build_burn
from support.tools import need, perfsym, run, write

ONE, TWO = "ab" * 20, "cd" * 20


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("builds")
    return {each: build_burn(folder / each[:2], f"-Wl,--build-id=0x{each}") for each in (ONE, TWO)}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch, builds):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    shutil.copy(builds[ONE], "job")


def cache(*arguments, **options):
    return perfsym("buildid-cache", *arguments, **options)


def entry(build_id):
    return Path(".debug/.build-id") / build_id[:2] / build_id[2:]


def test_the_layout_is_perfs_and_private(tmp_path):
    assert cache("-l").stdout == ""
    cache("-a", "job", umask=0)
    assert os.readlink(entry(ONE)) == f"../..{tmp_path}/job/{ONE}"
    assert (entry(ONE) / "elf").read_bytes() == Path("job").read_bytes()
    assert not any(path.stat().st_mode & 0o077 for path in Path(".debug").rglob("*"))
    assert cache("-l").stdout == f"{ONE} {tmp_path}/job\n"
    assert run(need("perf"), "buildid-cache", "-l").stdout == cache("-l").stdout


def test_perfs_entries_are_listed_and_removed(tmp_path):
    run(need("perf"), "buildid-cache", "-a", "job")
    assert cache("-l").stdout == f"{ONE} {tmp_path}/job\n"
    cache("-r", "job")
    assert os.listdir(".debug") == []
    assert Path("job").exists()


def test_remove_takes_one_build_and_purge_all_of_a_path(builds):
    def add_both():
        for build in builds.values():
            shutil.copy(build, "job")
            cache("-a", "job")

    def ids():
        return [line.split()[0] for line in cache("-l").stdout.splitlines()]

    add_both()
    cache("-r", "job")
    assert ids() == [ONE]
    cache("-r", ONE)
    assert ids() == []
    add_both()
    cache("-p", "job")
    assert ids() == []
    cache("-a", f"{builds[ONE]},{builds[TWO]}")
    assert ids() == [ONE, TWO]
    cache("-P")
    assert os.listdir(".debug") == []


def test_debug_files_and_updates(builds):
    run(need("objcopy"), "--only-keep-debug", "job", "job.debug")
    run(need("strip"), "job")
    cache("-a", "job,job.debug", "-a", builds[ONE])
    assert (entry(ONE) / "debug").read_bytes() == Path("job.debug").read_bytes()
    assert (entry(ONE) / "elf").read_bytes() == Path("job").read_bytes()
    cache("-u", builds[ONE])
    assert (entry(ONE) / "elf").read_bytes() == builds[ONE].read_bytes()


def test_damaged_entries_are_repaired(builds):
    cache("-a", "job")
    shutil.copy(builds[TWO], entry(ONE) / "elf")
    cache("-a", "job")
    assert (entry(ONE) / "elf").read_bytes() == Path("job").read_bytes()
    shutil.rmtree(entry(ONE).resolve())
    cache("-a", "job")
    assert (entry(ONE) / "elf").exists()


def test_missing_lists_what_a_recording_lacks():
    recording = Recording()
    recording.build_id("/bin/one", ONE)
    recording.build_id("/bin/two", TWO)
    recording.sample(1)
    recording.write("perf.data")
    assert cache("-a", "job", "-M", "perf.data").stdout == f"{TWO} /bin/two\n"


def test_another_directory():
    cache("--buildid-dir", "named", "-a", "job")
    cache("-a", "job", env={"PERF_BUILDID_DIR": "set"})
    assert sorted(os.listdir()) == ["job", "named", "set"]


def test_concurrent_runs_leave_one_whole_entry():
    names = [shutil.copy("job", f"job{number}") for number in range(12)]
    with ThreadPoolExecutor(len(names)) as pool:
        list(pool.map(lambda name: cache("-P", "-u", name), names))
    files = [path for path in Path(".debug").rglob("*") if path.is_file()]
    assert {path.resolve() for path in files} == {(entry(ONE) / "elf").resolve()}
    assert files[0].read_bytes() == Path("job").read_bytes()


def test_removal_stays_inside_the_cache(tmp_path):
    precious = tmp_path / "outside" / ONE / "elf"
    precious.parent.mkdir(parents=True)
    precious.write_text("mine")
    (tmp_path / "outside" / "empty").mkdir()
    entry(ONE).parent.mkdir(parents=True)
    Path(".debug/detour").symlink_to(tmp_path / "outside")
    for target in (f"../../../outside/{ONE}", f"../../detour/{ONE}"):
        entry(ONE).parent.mkdir(parents=True, exist_ok=True)
        entry(ONE).symlink_to(target)
        cache("-P")
        assert not entry(ONE).is_symlink()
        assert precious.read_text() == "mine"


def test_kcore_keeps_only_code():
    text, module = 0xFFFFFFFF81000000, 0xFFFFFFFFC0004000
    memory = {text: os.urandom(0x8000), 0xFFFFFFFFC0000000: os.urandom(0x8000)}
    kallsyms = f"{text:x} T _text\n{text + 0x1800:x} T _etext\n{module:x} t work\t[demo]\n"
    for path, data in {
        "proc/kcore": core_file(memory.items()),
        "proc/kallsyms": kallsyms,
        "proc/modules": f"demo 4096 0 - Live {module:#x}\n",
        "sys/kernel/notes": note(TWO),
    }.items():
        write(Path("root", path), data)

    assert cache("-k", "root/proc/kcore", "-l").stdout.split() == [
        *(TWO, "[kernel.kallsyms]", TWO, "[kernel.kcore]")
    ]
    (kept,) = Path(".debug/[kernel.kcore]", TWO).iterdir()
    assert sorted(os.listdir(kept)) == ["kallsyms", "kcore", "modules"]
    assert (kept / "kallsyms").read_text() == (entry(TWO) / "kallsyms").read_text() == kallsyms
    segments = run(need("readelf"), "-lW", kept / "kcore").stdout
    image = (kept / "kcore").read_bytes()
    assert {
        int(address, 16): image[int(offset, 16) :][: int(size, 16)]
        for offset, address, size in re.findall(r"LOAD +(\S+) (\S+) \S+ (\S+)", segments)
    } == {text: memory[text][:0x2000], module: memory[0xFFFFFFFFC0000000][0x4000:0x5000]}

    cache("-r", TWO)
    assert os.listdir(".debug") == []


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("", 2, "say what to do"),
        ("-a absent", 1, "absent: No such file"),
        ("-a text", 1, "text"),
        ("-a bare", 1, "bare: it has no build-id"),
        ("-r job", 1, "job is not in"),
        ("-p job", 1, "job is not in"),
        ("-k job", 2, "-k takes /proc/kcore"),
        ("-k absent/proc/kcore", 1, "absent/proc/kcore: No such file"),
    ],
)
def test_errors(arguments, status, message):
    Path("text").write_text("no program")
    run(need("objcopy"), "--only-keep-debug", "-R", ".note.gnu.build-id", "job", "bare")
    assert message in cache(*arguments.split(), status=status).stderr
    assert not Path(".debug").exists()
