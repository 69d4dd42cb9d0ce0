"""Finding the file that ran, and refusing every other."""

import contextlib
import os
import platform
import subprocess
import sys

import pytest
from support.binaries import (
    UNKNOWN,
    build_id_of,
    map_program,
    names_in,
    record_at,
    sources_in,
    symbols_of,
)
from support.perfdata import Recording
from support.timed_recording import TimedRecording
from support.tools import compile_program, need, need_32_bit_libc, perf_record, perfsym, run, write

WORKER = ["local_worker"]


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    """A program, its two halves, and another build that has an impostor at the same address."""
    folder = tmp_path_factory.mktemp("builds")
    compile_program(folder / "whole", "names.c", "-g", "-O1")
    compile_program(folder / "other", "names.c", "-g", "-O1", "-DWORKER=impostor")
    for name in ("whole", "other"):
        run(need("objcopy"), "--only-keep-debug", folder / name, folder / f"{name}.debug")
    run(need("strip"), "-o", folder / "stripped", folder / "whole")
    return folder


def install(source, destination):
    return write(destination, source)


def generation_of(path):
    attributes = run(need("lsattr"), "-v", path, status=None)
    return 0 if attributes.returncode else int(attributes.stdout.split()[0])


def by_id(program, folder, suffix):
    build_id = build_id_of(program)
    return folder / ".build-id" / build_id[:2] / (build_id[2:] + suffix)


@pytest.fixture
def data(tmp_path, builds):
    """A recording of /opt/demo, which each test supplies under a root."""
    return record_at(tmp_path / "perf.data", builds / "whole", WORKER, path="/opt/demo")


def test_another_build_never_lends_its_names(tmp_path, builds, data):
    program = install(builds / "other", tmp_path / "opt/demo")
    assert names_in(data, "--root", tmp_path) == [UNKNOWN]
    source = sources_in(data, "--root", tmp_path)[str(program)]
    assert source["verdict"] == "rejected"
    assert build_id_of(program) in source["reason"]
    assert "--symfs" in source["fix"]
    assert names_in(data, "--root", tmp_path, "--trust-symbols") == ["impostor"]


@pytest.mark.parametrize("flags", [[], ["--trust-symbols"]])
def test_the_cache_supplies_a_replaced_program(tmp_path, builds, data, flags):
    install(builds / "other", tmp_path / "opt/demo")
    install(builds / "whole", by_id(builds / "whole", tmp_path / "cache", "/elf"))
    flags = ["--root", tmp_path, "--buildid-dir", tmp_path / "cache", *flags]
    assert names_in(data, *flags) == WORKER


def test_a_stripped_copy_hides_nothing(tmp_path, builds, data):
    flags = ["--root", tmp_path, "--buildid-dir", tmp_path / "cache"]
    cached = install(builds / "stripped", by_id(builds / "whole", tmp_path / "cache", "/elf"))
    assert names_in(data, *flags) == [UNKNOWN]
    assert "stripped" in sources_in(data, *flags)[str(cached)]["fix"]

    debug = by_id(builds / "whole", tmp_path / "usr/lib/debug", ".debug")
    install(builds / "whole.debug", debug)
    assert names_in(data, *flags) == WORKER
    sources = sources_in(data, *flags)
    assert sources[str(debug)]["used_for"] == ["symbols", "lines"]
    assert "code" in sources[str(cached)]["used_for"]

    debug.unlink()
    install(builds / "stripped", tmp_path / "opt/demo")
    install(builds / "whole", cached)
    assert names_in(data, *flags) == WORKER


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_a_debug_file_alone_gives_names_but_no_code(tmp_path, linker):
    need(f"ld.{linker}")
    flags = ["-g", f"-fuse-ld={linker}", "-Wl,--build-id"]
    program = compile_program(tmp_path / "demo", "names.c", *flags)
    data = record_at(tmp_path / "perf.data", program, WORKER, path="/opt/demo")
    run(need("objcopy"), "--only-keep-debug", program, tmp_path / "debug")
    debug = install(tmp_path / "debug", by_id(program, tmp_path / "usr/lib/debug", ".debug"))
    assert names_in(data, "--root", tmp_path) == WORKER
    assert sources_in(data, "--root", tmp_path)[str(debug)]["used_for"] == ["symbols", "lines"]


@pytest.mark.parametrize("has_id", [True, False])
@pytest.mark.parametrize("folder", ["opt", "opt/.debug", "usr/lib/debug/opt"])
def test_a_debug_link_is_followed_and_checked(tmp_path, builds, folder, has_id):
    without_id = [] if has_id else ["-R", ".note.gnu.build-id"]
    program = install(builds / "stripped", tmp_path / "opt/demo")
    debug = install(builds / "whole.debug", tmp_path / folder / "linked.dbg")
    run("objcopy", *without_id, debug)
    run("objcopy", *without_id, f"--add-gnu-debuglink={debug}", program)
    address = symbols_of(builds / "whole")["local_worker"].address
    data = record_at(tmp_path / "perf.data", program, [address], path="/opt/demo", with_id=has_id)

    assert names_in(data, "--root", tmp_path) == WORKER
    run("objcopy", *without_id, builds / "other.debug", debug)
    assert names_in(data, "--root", tmp_path) == [UNKNOWN]


def test_mini_debug_info_adds_to_the_exports(tmp_path):
    program = compile_program(tmp_path / "demo", "names.c", "-rdynamic")
    data = record_at(tmp_path / "perf.data", program, ["local_worker", "exported"])
    mini = tmp_path / "mini"
    run(need("objcopy"), "--only-keep-debug", program, mini)
    run("objcopy", "-S", "--keep-symbol=local_worker", mini)
    run(need("xz"), mini)
    run("objcopy", "-S", f"--add-section=.gnu_debugdata={mini}.xz", program)
    assert names_in(data) == ["local_worker", "exported"]

    run("objcopy", f"--update-section=.gnu_debugdata={mini.parent}/perf.data", program)
    assert names_in(data) == [UNKNOWN, "exported"]


@pytest.mark.parametrize("in_place", [True, False])
def test_a_program_replaced_after_perf_record_without_ids_lends_nothing(tmp_path, builds, in_place):
    program = install(builds / "whole", tmp_path / "demo")
    data = perf_record(tmp_path / "perf.data", "-B", "-N", "-e", "cpu-clock:u", program, "50")
    assert "local_worker" in names_in(data)
    if in_place:
        program.write_bytes((builds / "other").read_bytes())
        # A file system's clock may tick more slowly than this test runs.
        os.utime(program, ns=(0, data.stat().st_mtime_ns + 1))
    else:
        install(builds / "other", tmp_path / "new").rename(program)
    assert not {"impostor", "local_worker"} & set(names_in(data))
    assert sources_in(data)[str(program)]["verdict"] == "rejected"


@pytest.mark.parametrize("replace", ["mv new demo", "rm demo; cp new demo"])
@pytest.mark.parametrize("runs_too", [True, False])
def test_a_program_replaced_during_perf_record_lends_nothing(tmp_path, builds, replace, runs_too):
    program = install(builds / "whole", tmp_path / "demo")
    install(builds / "other", tmp_path / "new")
    inode = program.stat().st_ino
    script = f"cd {tmp_path}; ./demo 40; {replace}" + runs_too * "; ln -s demo next; ./next 40"
    data = perf_record(tmp_path / "perf.data", "-N", "-e", "cpu-clock:u", "sh", "-c", script)
    if program.stat().st_ino == inode and not generation_of(program):
        pytest.skip("this file system reuses inodes and does not tell their generations")
    shown = perfsym("script", "-i", data, "-F", "comm,ip,sym").stdout.splitlines()
    workers = {(words[0], words[2]) for words in map(str.split, shown) if len(words) == 3}
    assert ("demo", UNKNOWN) in workers
    assert ("demo", "impostor") not in workers
    assert (("next", "impostor") in workers) == runs_too
    assert "replaced during the recording" in perfsym("why", "-i", data).stdout


@pytest.mark.parametrize("has_id", [True, False])
@pytest.mark.parametrize(
    ("mapped", "written", "expected"), [(0, 50, [UNKNOWN]), (20, 50, [UNKNOWN]), (60, 50, WORKER)]
)
def test_a_program_overwritten_in_place_counts_only_from_then_on(
    tmp_path, builds, has_id, mapped, written, expected
):
    program = install(builds / "whole", tmp_path / "demo")
    timed = TimedRecording(tmp_path)
    timed.run(program, program, mapped, listed=has_id and program)
    timed.set_written(program, written)
    data = timed.end()
    assert names_in(data) == expected
    assert ("during the recording" in perfsym("why", "-i", data).stdout) == (expected != WORKER)


def test_without_sample_times_only_a_new_file_may_be_written_while_recording(tmp_path, builds):
    old = install(builds / "whole", tmp_path / "old")
    timed = TimedRecording(tmp_path, has_sample_times=False)
    timed.await_tick()
    new = install(builds / "whole", tmp_path / "new")
    for pid, program in enumerate((old, new), 1):
        timed.run(program, program, 60, pid=pid)
        timed.set_written(program, 50)
    assert names_in(timed.end()) == [UNKNOWN, *WORKER]


@pytest.mark.parametrize(("written", "name_of_new"), [(99.008, *WORKER), (99.015, UNKNOWN)])
def test_only_a_new_file_may_be_written_within_a_jiffy_of_its_map(
    tmp_path, builds, written, name_of_new
):
    """A map one second before the last sample was made by 99, if the recording's time is exact."""
    old = install(builds / "whole", tmp_path / "old")
    timed = TimedRecording(tmp_path)
    timed.await_tick()
    new = install(builds / "whole", tmp_path / "new")
    for pid, program in enumerate((old, new), 1):
        timed.run(program, program, 89, pid=pid, listed=program)
        timed.set_written(program, written)
    assert names_in(timed.end()) == [UNKNOWN, name_of_new]


def test_symfs_supplies_a_program_that_was_replaced_while_recording(tmp_path, builds):
    timed = TimedRecording(tmp_path)
    program = install(builds / "other", tmp_path / "demo")
    timed.run(builds / "whole", program, 20, listed=program, inode_shift=1)
    data, copy = timed.end(), tmp_path / "tree" / program.relative_to("/")
    for build, expected in (("other", [UNKNOWN]), ("whole", WORKER)):
        install(builds / build, copy)
        assert names_in(data, "--symfs", tmp_path / "tree") == expected


@pytest.mark.parametrize("began_before", [True, False])
def test_the_hosts_file_is_not_that_of_a_container_that_has_gone(tmp_path, builds, began_before):
    """perf lists the host's file for such a container, and finds one that lives on."""
    program = install(builds / "whole", tmp_path / "demo")
    timed = TimedRecording(tmp_path)
    when = {"second": 0} if began_before else {"second": 20, "generation": 7}
    for pid in (1, 2):
        timed.run(program, program, listed=program, pid=pid, inode_shift=pid, **when)
    assert names_in(timed.end()) == 2 * (WORKER if began_before else [UNKNOWN])


@pytest.mark.parametrize("flag", ["--root", "--symfs"])
def test_a_containers_own_file_outweighs_the_id_of_the_hosts(tmp_path, builds, flag):
    path = install(builds / "other", tmp_path / "demo")
    program = install(builds / "whole", tmp_path / "tree" / path.relative_to("/"))
    timed = TimedRecording(tmp_path)
    shift = program.stat().st_ino - path.stat().st_ino
    timed.run(program, path, 20, listed=path, inode_shift=shift)
    data = timed.end()
    assert names_in(data, flag, tmp_path / "tree") == WORKER
    program.write_bytes(program.read_bytes())
    assert names_in(data, flag, tmp_path / "tree") == [UNKNOWN]


@pytest.mark.parametrize("is_contained", [True, False])
def test_one_listed_id_serves_two_inodes_only_in_containers(tmp_path, builds, is_contained):
    timed = TimedRecording(tmp_path)
    path = install(builds / "other", tmp_path / "demo")
    whole = install(builds / "whole", by_id(builds / "whole", tmp_path / "cache", "/elf"))
    device = {"device": (0, 999)} if is_contained else {}
    for pid in (1, 2):
        timed.run(whole, path, 20, listed=whole, pid=pid, inode_shift=pid, **device)
    found = names_in(timed.end(), "--buildid-dir", tmp_path / "cache")
    assert found == 2 * (WORKER if is_contained else [UNKNOWN])


@pytest.mark.parametrize("listed", ["whole", "larger"])
def test_elsewhere_a_listed_build_must_fit_the_mapping(tmp_path, builds, listed):
    larger = compile_program(tmp_path / "larger", "names.c", "-g", "-falign-functions=4096")
    build = larger if listed == "larger" else builds / "whole"
    install(build, tmp_path / "opt/demo")
    install(build, by_id(build, tmp_path / "usr/lib/debug", ".debug"))
    recording = Recording()
    recording.build_id("/opt/demo", build_id_of(build))
    bias = map_program(recording, builds / "whole", path="/opt/demo", with_id=False, generation=7)
    recording.sample(bias + symbols_of(builds / "whole")["local_worker"].address)
    data = recording.write(tmp_path / "perf.data")
    verdicts = {each["verdict"] for each in sources_in(data, "--root", tmp_path).values()}
    assert verdicts == {"verified" if listed == "whole" else "rejected"}


def test_without_ids_a_copy_must_have_the_recorded_layout(tmp_path, builds):
    data = tmp_path / "perf.data"
    record_at(data, builds / "whole", WORKER, path="/opt/demo", with_id=False)
    program = install(builds / "whole", tmp_path / "opt/demo")
    assert names_in(data, "--root", tmp_path) == WORKER
    assert sources_in(data, "--root", tmp_path)[str(program)]["verdict"] == "unverified"

    compile_program(program, "names.c", "-falign-functions=4096")
    assert names_in(data, "--root", tmp_path) == [UNKNOWN]
    assert "segments" in sources_in(data, "--root", tmp_path)[str(program)]["reason"]


@pytest.mark.parametrize(("with_id", "expected"), [(True, WORKER), (False, [UNKNOWN])])
def test_only_a_build_id_vouches_for_the_path_of_a_deleted_file(
    tmp_path, builds, with_id, expected
):
    install(builds / "whole", tmp_path / "opt/demo")
    path = "/opt/demo (deleted)"
    data = record_at(tmp_path / "perf.data", builds / "whole", WORKER, path=path, with_id=with_id)
    assert names_in(data, "--root", tmp_path) == expected


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir, lambda path: path.write_text("text " * 20)])
def test_what_is_no_program_is_refused_with_a_reason(tmp_path, data, make):
    (tmp_path / "opt").mkdir()
    make(tmp_path / "opt/demo")
    source = sources_in(data, "--root", tmp_path)[str(tmp_path / "opt/demo")]
    assert source["verdict"] == "rejected"
    assert source["reason"] in ("not a regular file", "not an ELF file")


@contextlib.contextmanager
def running(*command):
    """names.c says that it is ready, and ends when its input does."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    try:
        process = subprocess.Popen([str(word) for word in command], **pipes)
    except OSError as error:
        pytest.skip(f"this kernel cannot run it: {error}")
    with process:
        if not process.stdout.readline():
            pytest.skip(f"{command[0]} is not permitted here")
        yield process.pid


@pytest.mark.parametrize("with_id", [True, False])
def test_a_deleted_program_is_read_while_it_runs(tmp_path, builds, with_id):
    program, data = install(builds / "whole", tmp_path / "demo"), tmp_path / "perf.data"
    with running(program) as pid:
        record_at(data, program, WORKER, pid=pid, with_id=with_id)
        install(builds / "other", tmp_path / "new").rename(program)
        assert names_in(data) == WORKER
    assert names_in(data) == [UNKNOWN]


@pytest.mark.parametrize("with_id", [True, False])
def test_a_deleted_program_is_read_through_any_process_that_runs_it(tmp_path, builds, with_id):
    program, data = install(builds / "whole", tmp_path / "daemon"), tmp_path / "perf.data"
    with running(program) as gone:
        pass
    with running(program) as pid:
        with open(f"/proc/{pid}/maps") as maps:
            line = next(line for line in maps if str(program) in line)
        device = tuple(int(number, 16) for number in line.split()[3].split(":"))
        identity = {} if with_id else {"with_id": False, "device": device}
        record_at(data, program, WORKER, pid=gone, **identity)
        install(builds / "other", tmp_path / "new").rename(program)
        assert names_in(data) == WORKER
    with running(program):
        assert names_in(data) == [UNKNOWN]


def test_a_file_that_reuses_the_recorded_inode_lends_nothing(tmp_path, builds):
    program = install(builds / "whole", tmp_path / "demo")
    generation = generation_of(program)
    if generation <= 1:
        pytest.skip("this file system keeps no inode generations")
    for recorded, expected in ((generation, WORKER), (generation + 1, [UNKNOWN])):
        data = record_at(
            tmp_path / "perf.data", program, WORKER, with_id=False, generation=recorded
        )
        assert names_in(data) == expected


def mapped_range(pid, *words):
    """The first line of the process's maps that has all the words."""
    with open(f"/proc/{pid}/maps") as maps:
        line = next(line for line in maps if all(word in line for word in words))
    return tuple(int(bound, 16) for bound in line.split()[0].split("-"))


def copy_vdso(pid, path):
    start, end = mapped_range(pid, "[vdso]")
    with open(f"/proc/{pid}/mem", "rb") as memory:
        memory.seek(start)
        path.write_bytes(memory.read(end - start))
    return path


def test_a_deleted_library_is_read_while_it_is_mapped(tmp_path):
    flags = ["-shared", "-fPIC", "-Wl,-z,noseparate-code"]
    library = compile_program(tmp_path / "libdemo.so", "names.c", *flags)
    with running(compile_program(tmp_path / "demo", library)) as pid:
        start, end = mapped_range(pid, "libdemo", "r-x")
        if not os.path.exists(f"/proc/{pid}/map_files/{start:x}-{end:x}"):
            pytest.skip("following map_files is not permitted here")
        recording = Recording()
        recording.mmap(pid, start, end - start + 0x2000, library, inode=library.stat().st_ino)
        recording.sample(start + symbols_of(library)["local_worker"].address, pid=pid)
        library.unlink()
        assert names_in(recording.write(tmp_path / "perf.data")) == WORKER


def test_a_held_file_is_known_despite_the_layer_bits_of_overlayfs(tmp_path, builds):
    program = install(builds / "whole", tmp_path / "demo")
    with running(program) as pid:
        recording, inode = Recording(), program.stat().st_ino ^ 1 << 62
        bias = map_program(recording, program, pid=pid, with_id=False, inode=inode)
        recording.sample(bias + symbols_of(program)["local_worker"].address, pid)
        program.unlink()
        assert names_in(recording.write(tmp_path / "perf.data")) == WORKER


def test_a_program_in_memory_is_read_while_it_runs(tmp_path, builds):
    loader = (
        "import os, sys; fd = os.memfd_create('demo');"
        "os.write(fd, open(sys.argv[1], 'rb').read()); os.execve(fd, ['demo'], {})"
    )
    with running(sys.executable, "-c", loader, builds / "whole") as pid:
        path = "/memfd:demo (deleted)"
        data = record_at(tmp_path / "perf.data", builds / "whole", WORKER, pid=pid, path=path)
        assert names_in(data) == WORKER


@pytest.mark.parametrize("with_id", [True, False])
def test_two_containers_with_one_path_stay_apart(tmp_path, builds, with_id):
    path = install(builds / "stripped", tmp_path / "demo")
    script = 'mount --bind "$1" "$2" && exec "$2"'
    contained = [need("unshare"), "-rm", "sh", "-c", script, "sh"]
    with (
        running(*contained, builds / "whole", path) as first,
        running(*contained, builds / "other", path) as second,
    ):
        recording = Recording()
        for pid, name, worker in ((first, "whole", "local_worker"), (second, "other", "impostor")):
            bias = map_program(recording, builds / name, path=path, pid=pid, with_id=with_id)
            recording.sample(bias + symbols_of(builds / name)[worker].address, pid=pid)
        data = recording.write(tmp_path / "perf.data")
        assert names_in(data) == ["local_worker", "impostor"]
    assert names_in(data) == [UNKNOWN, UNKNOWN]


@pytest.fixture
def vdso(tmp_path):
    """A copy of this kernel's."""
    return copy_vdso("self", tmp_path / "vdso")


def record_vdso(vdso, release, build_id=None, kernel_id=None):
    symbol = next(value for name, value in symbols_of(vdso).items() if "clock_getres" in name)
    recording = Recording(arch=platform.machine(), release=release)
    if kernel_id:
        recording.kernel_map(2**63, 4096, build_id=kernel_id)
    recording.mmap(1, 0x7FFF00000000, vdso.stat().st_size, "[vdso]", build_id=build_id)
    recording.sample(0x7FFF00000000 + symbol.address)
    return recording.write(vdso.parent / "perf.data")


def test_the_running_vdso_speaks_only_for_the_same_kernel(vdso):
    assert "clock_getres" in names_in(record_vdso(vdso, platform.release()))[0]
    assert "clock_getres" in names_in(record_vdso(vdso, "1.0", build_id_of(vdso)))[0]
    assert names_in(record_vdso(vdso, "1.0")) == [UNKNOWN]
    assert names_in(record_vdso(vdso, platform.release(), "ab" * 20)) == [UNKNOWN]


def test_the_running_vdso_does_not_speak_for_a_rebuilt_kernel(vdso):
    running = perfsym("buildid-list", "-k", status=None).stdout.strip()
    if not running:
        pytest.skip("this kernel shows no build-id")
    assert "clock_getres" in names_in(record_vdso(vdso, platform.release(), None, running))[0]
    assert names_in(record_vdso(vdso, platform.release(), None, "ab" * 20)) == [UNKNOWN]


def test_under_a_root_the_vdso_comes_from_the_cache(tmp_path, vdso):
    data = record_vdso(vdso, platform.release(), build_id_of(vdso))
    assert names_in(data, "--root", tmp_path) == [UNKNOWN]
    install(vdso, by_id(vdso, tmp_path / "cache", "/vdso"))
    flags = ["--root", tmp_path, "--buildid-dir", tmp_path / "cache"]
    assert "clock_getres" in names_in(data, *flags)[0]


def test_a_32_bit_vdso_comes_from_its_process_and_never_from_ours(tmp_path):
    need_32_bit_libc()
    with running(compile_program(tmp_path / "demo", "names.c", "-m32")) as pid:
        start, end = mapped_range(pid, "[vdso]")
        entry = symbols_of(copy_vdso(pid, tmp_path / "vdso"))["__kernel_vsyscall@@LINUX_2.5"]
        recording = Recording(release=platform.release())
        recording.mmap(pid, start, end - start, "[vdso]")
        recording.sample(start + entry.address, pid=pid)
        data = recording.write(tmp_path / "perf.data")
        assert names_in(data) == ["__kernel_vsyscall"]
    assert names_in(data) == [UNKNOWN]


def test_perf_pads_a_build_id_of_odd_length(tmp_path):
    program = compile_program(tmp_path / "demo", "names.c", "-O1", "-Wl,--build-id=0x0102030405")
    data = perf_record(tmp_path / "perf.data", "-N", "-e", "cpu-clock:u", program, "50")
    assert sources_in(data)[str(program)]["verdict"] == "verified"


@pytest.mark.parametrize(
    ("recorded", "verdict"),
    [
        ("0102030405", "verified"),
        ("0102030405000000", "verified"),
        ("01020304057f00e1", "verified"),
        ("01020304057f00e1" + "00" * 12, "verified"),
        ("01020304067f00e1", "rejected"),
        ("010203040500", "rejected"),
        ("01020304057f00e1" + "00" * 11 + "01", "rejected"),
    ],
)
def test_the_padding_of_a_build_id_may_hold_any_bytes(tmp_path, recorded, verdict):
    """perf reads past the end of such a note, into whatever its heap holds."""
    program = compile_program(tmp_path / "demo", "names.c", "-O1", "-Wl,--build-id=0x0102030405")
    data = record_at(tmp_path / "perf.data", program, WORKER, build_id=recorded)
    assert sources_in(data)[str(program)]["verdict"] == verdict
