"""What `record` keeps in the build-id cache: a recording reads the same once its files are gone."""

import os
import resource
import shutil
import zlib
from pathlib import Path

import pytest
from support.binaries import sources_in
from support.recording import SCRIPT, build_burn, need_sampling, parse_samples, samples_of
from support.tools import PERFSYM, compile_program, need, perfsym, run, write

RECORD = PERFSYM, "record", "-e", "cpu-clock:u"
NO_ID = "-Wl,--build-id=none"
WITH_LINES = "script", "-F", "tid,time,ip,sym,symoff,dso,srcline", "--inline"

INLINING = """
static volatile unsigned long sink;
static inline __attribute__((always_inline)) void INNER(void) { sink = sink * 3 + 1; }
__attribute__((noipa)) void OUTER(void) { for (int i = 0; i < 20000000; i++) INNER(); }
int main(void) { OUTER(); return 0; }
"""
GO = """package main
//go:noinline
func NAME() (sum int) { for i := 0; i < 100000000; i++ { sum ^= i }; return }
func main() { println(NAME()) }
"""


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    need_sampling()
    monkeypatch.chdir(tmp_path)


def leaves(*flags, **options):
    return [sample.symbols[0] for sample in samples_of("perf.data", *flags, **options)]


def cached(pattern):
    return list(Path.home().glob(f".debug/.build-id/*/*/{pattern}"))


def build_inlining(name, *flags, output="job"):
    write(Path("job.c"), INLINING)
    names = f"-DOUTER=outer_{name}", f"-DINNER=inner_{name}"
    run(need("gcc"), "-O1", "-g", *names, *flags, "job.c", "-o", output)


def move_debug_info_out():
    run(need("objcopy"), "--only-keep-debug", "job", "job.dbg")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=job.dbg", "job")


def build_linked(name, *flags):
    build_inlining(name, *flags)
    move_debug_info_out()


def build_split(name, *flags):
    build_inlining(name, "-gsplit-dwarf", *flags)


def build_packaged(name, *flags):
    build_split(name, "-gdwarf-4", *flags)
    run(need("dwp"), "-e", "job", "-o", "job.dwp")
    Path("job.dwo").unlink()


def build_packaged_and_linked(name, *flags):
    build_packaged(name, *flags)
    move_debug_info_out()


def build_with_dwz(name, *flags):
    build_inlining(name, *flags)
    shutil.copy("job", "job.twin")
    run(need("dwz"), "-m", "job.common", "job", "job.twin")
    move_debug_info_out()


@pytest.mark.parametrize("flags", [[], [NO_ID]], ids=["id", "no_id"])
@pytest.mark.parametrize(
    "build",
    [
        build_inlining,
        build_linked,
        build_split,
        build_packaged,
        build_packaged_and_linked,
        build_with_dwz,
    ],
)
def test_names_lines_and_stacks_outlive_a_rebuild_and_a_deletion(build, flags):
    build("old", *flags)
    run(*RECORD, "-F", 1000, "--call-graph", "dwarf,1024", "./job")
    in_place = perfsym(*WITH_LINES, "--buildid-dir", "none").stdout
    for expected in ("inner_old", "outer_old", "main", "job.c:3"):
        assert expected in in_place

    build("new", *flags)
    assert perfsym(*WITH_LINES).stdout == in_place
    uncached = perfsym(*WITH_LINES, "--buildid-dir", "none").stdout
    assert "inner_new" not in uncached and "outer_new" not in uncached
    for path in Path().glob("job*"):
        path.unlink()
    assert perfsym(*WITH_LINES).stdout == in_place


def test_a_go_program_outlives_a_rebuild(tmp_path):
    def build(name):
        write(Path("main.go"), GO.replace("NAME", name))
        run(need("go"), "build", "-o", "job", "main.go", env={"GOCACHE": tmp_path / "go"})

    build("older")
    run(*RECORD, "./job")
    assert "main.older" in leaves(tool=need("perf"))
    build("newer")
    assert "main.older" in leaves()
    assert "main.newer" not in leaves("--buildid-dir", "none")


@pytest.mark.parametrize("output", ["perf.data", "-"])
def test_a_checksum_stands_in_for_a_build_id(output):
    job = build_burn(Path("job").resolve(), NO_ID)
    command = "-N", "-o", output, job, 30
    run("sh", "-c", '"$@" >>piped', "sh", *RECORD, *command)
    if output == "-":
        os.rename("piped", "perf.data")
    assert "burn_leaf" in leaves(tool=need("perf"))
    maps = run("perf", "script", "--show-mmap-events", "-i", "perf.data").stdout
    (generation,) = [
        line.split("]:")[0].split()[-1]
        for line in maps.splitlines()
        if "r-xp" in line and line.endswith(str(job))
    ]
    assert int(generation) & 0xFFFFFFFF == zlib.crc32(job.read_bytes())

    # Neither its inode nor its times matter.
    os.replace(shutil.copy(job, "copy"), job)
    assert sources_in("perf.data")[str(job)]["verdict"] == "verified"
    job.rename("elsewhere")
    assert "burn_leaf" not in leaves()
    perfsym("buildid-cache", "-a", "elsewhere")
    assert "burn_leaf" in leaves()
    perfsym("buildid-cache", "-r", "elsewhere")
    assert "burn_leaf" not in leaves()


def test_a_named_tree_may_hold_the_build_before_it_was_stripped(tmp_path):
    whole = Path(f"tree/{tmp_path}/job").resolve()
    whole.parent.mkdir(parents=True)
    run(need("strip"), "-o", "job", build_burn(whole, NO_ID))
    run(*RECORD, "-N", "./job", 30)
    assert "burn_leaf" in leaves("--symfs", "tree")


@pytest.mark.parametrize("flags", [[], [NO_ID]], ids=["id", "no_id"])
@pytest.mark.parametrize("target", [[], ["-a"]], ids=["command", "all"])
def test_two_builds_that_overwrite_one_file_keep_their_own_names(flags, target, tmp_path):
    need_sampling(*target)
    names = [f"{name}_{os.getpid()}" for name in ("older", "newer")]
    for name in names:
        build_burn(tmp_path / name, f"-DLEAF={name}", *flags)
    script = """
        kept() { for copy in ~/.debug/$PWD/job/*/elf; do cmp -s $copy job && return; done; false; }
        for build; do cp $build job; ./job 30; until kept; do sleep 0.02; done; done
        echo >job; rm "$@"
    """
    run(*RECORD, "-F", 1000, *target, "sh", "-c", script, "sh", *names)
    runs = {}
    for sample in samples_of("perf.data"):
        if sample.frames[0][1] == f"{tmp_path}/job":
            runs.setdefault(sample.pid, set()).add(sample.symbols[0])
    assert [found & {*names} for found in runs.values()] == [{name} for name in names]


def test_a_hard_link_of_perf_is_not_taken_for_a_copy(tmp_path):
    job = build_burn(tmp_path / "job")
    run(need("perf"), "buildid-cache", "-a", job)
    run(*RECORD, job, 30)
    job.write_bytes(b"overwritten")
    assert "burn_leaf" in leaves()


def test_no_names_are_lost_when_descriptors_run_short(tmp_path):
    count = 150
    limit = 64 + 4 * os.cpu_count()
    source = write(tmp_path / "part.c", "static void part_000(void) {} void *entry = part_000;")
    library = compile_program(tmp_path / "part.so", "-shared", "-nostdlib", NO_ID, source)
    parts = [f"part_{number:03}" for number in range(count + 4 * os.cpu_count())]
    for part in parts:
        write(Path("lib", part), library.read_bytes().replace(b"part_000", part.encode()))
    loader = compile_program(tmp_path / "loader", "call_libraries.c")

    def restrict():
        resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit))

    # The first call into each library is a page fault.
    faults = "record", "-e", "page-faults:u", "-c", 1
    result = perfsym(*faults, loader, *(f"lib/{part}" for part in parts), preexec_fn=restrict)
    assert "warning" not in result.stderr
    shutil.rmtree("lib")
    assert {*parts} <= {*leaves()}


@pytest.fixture
def as_installed(tmp_path):
    """Runs a command for which ./bin is /usr/games and ./debug is /usr/lib/debug."""
    mounts = 'mount --bind bin /usr/games && mount --bind debug /usr/lib/debug && exec "$@"'
    prefix = need("unshare"), "-rm", "sh", "-c", mounts, "sh"
    for name in ("bin", "debug"):
        (tmp_path / name).mkdir()
    if run(*prefix, *RECORD, "-N", "true", status=None).returncode:
        pytest.skip("needs user namespaces, /usr/games and /usr/lib/debug")
    return lambda *command: run(*prefix, *command)


@pytest.mark.parametrize(
    "flags",
    [
        [],
        [NO_ID],
    ],
    ids=["id", "no_id"],
)
def test_the_distributions_names_outlive_an_upgrade_at_a_small_cost(as_installed, flags):
    ballast = write(Path("ballast.c").resolve(), "const char ballast[4 << 20] = { 1 };")

    def install(leaf):
        build_burn(Path("job").resolve(), f"-DLEAF={leaf}", "-fomit-frame-pointer", ballast, *flags)
        move_debug_info_out()
        os.rename("job", "bin/job")
        os.renames("job.dbg", "debug/usr/games/job.dbg")

    install("older")
    changed = Path("bin/job").stat().st_ctime_ns
    as_installed(*RECORD, "-F", 1000, "--call-graph", "dwarf,1024", "/usr/games/job", 30)
    assert Path("bin/job").stat().st_ctime_ns == changed
    assert sum(path.stat().st_size for path in Path.home().glob(".debug/usr/games/*/*/*")) < 50_000

    before = as_installed(PERFSYM, *SCRIPT).stdout
    stack = ["older", "burn_middle", "burn_outer", "main"]
    assert stack in [sample.symbols[:4] for sample in parse_samples(before)]
    install("newer")
    assert as_installed(PERFSYM, *SCRIPT).stdout == before


def test_a_file_that_no_descriptor_holds_outlives_its_deletion(as_installed):
    """The distribution's files are kept only at the end, so this one has no name by then."""
    build_burn(Path("bin/job").resolve())
    script = """
        until /usr/games/job 30; grep -q games/job /proc/$PPID/maps; do :; done
        rm /usr/games/job
    """
    scarce = need("prlimit"), f"--nofile={40 + os.cpu_count()}"
    assert "warning" not in as_installed(*scarce, *RECORD, "sh", "-c", script).stderr
    assert "burn_leaf" in leaves()


def test_an_abridged_library_has_the_same_names_and_stubs(tmp_path):
    """Under a root that lacks libc, only the cache has it."""
    run(*RECORD, "-F", 10000, "sh", "-c", "seq 30000 | sort -R >/dev/null")
    (tmp_path / "empty").mkdir()
    elsewhere = "--root", "empty", "--buildid-dir", Path.home() / ".debug"
    names = "script", "-F", "ip,sym,symoff,dso"
    assert perfsym(*names, *elsewhere).stdout == perfsym(*names, "--buildid-dir", "none").stdout
    assert cached("elf.abridged") and not cached("elf")


def test_an_abridged_program_keeps_its_sframe(tmp_path):
    job = build_burn(tmp_path / "job", "-g0", "-fomit-frame-pointer", "-Wa,--gsframe")
    run("objcopy", "-R", ".eh_frame", "-R", ".eh_frame_hdr", job)
    os.truncate(job, 257 << 20)
    run(*RECORD, "--call-graph", "dwarf,4096", job, 30)
    job.unlink()
    stacks = perfsym("script", "-F", "ip,sym").stdout.split("\n\n")
    stacks = [stack for stack in stacks if "burn_leaf" in stack]
    assert stacks and all(" main\n" in stack for stack in stacks)


def test_a_copy_has_the_time_of_its_latest_build(tmp_path):
    job = build_burn(tmp_path / "job")
    for built in (1_000_000_000, 1_500_000_000):
        os.utime(job, (built, built))
        run(*RECORD, job, 10)
        assert [path.stat().st_mtime for path in cached("elf")] == [built]


def test_a_large_program_keeps_its_symbols_and_says_so(tmp_path):
    job = build_burn(tmp_path / "job")
    os.truncate(job, 257 << 20)
    assert "job is over 256 MiB, so only its symbols are" in run(*RECORD, job, 30).stderr
    job.unlink()
    assert "burn_leaf" in leaves()


@pytest.mark.parametrize("flags", [[], [NO_ID]], ids=["id", "no_id"])
def test_a_program_that_was_gone_too_soon_is_mentioned(flags, tmp_path):
    build_burn(tmp_path / "job", *flags)
    script = "kill -STOP $PPID; ./job 30; rm job; kill -CONT $PPID"
    assert f"{tmp_path}/job is not kept" in run(*RECORD, "sh", "-c", script).stderr


def test_a_running_program_that_was_renamed_is_not_taken_for_overwritten(tmp_path):
    build_burn(tmp_path / "job", NO_ID)
    script = """
        mkfifo begun
        kill -STOP $PPID
        ./job 100000000 >begun & read line <begun
        mv job moved
        kill -CONT $PPID
        until [ -e ~/.debug/$PWD/job/*/elf ]; do sleep 0.02; done
        kill $!
    """
    assert "job is not kept" not in run(*RECORD, "sh", "-c", script).stderr
    assert [path.read_bytes() for path in cached("elf")] == [Path("moved").read_bytes()]


def test_root_does_not_shut_a_user_out_of_their_cache(tmp_path):
    """As under `sudo -E`."""
    home = tmp_path / "home"
    home.mkdir()
    try:
        os.chown(home, 12345, 12345)
    except OSError:
        pytest.skip("needs root")
    run(*RECORD, build_burn(tmp_path / "job"), 10, env={"HOME": home})
    made = [path for path in home.rglob("*") if not path.is_symlink()]
    owners = {(path.is_dir(), path.stat().st_uid, path.stat().st_mode & 0o777) for path in made}
    assert owners == {(True, 12345, 0o700), (False, 0, 0o600)}


def test_the_want_of_a_cache_is_mentioned(monkeypatch):
    monkeypatch.delenv("HOME")
    assert "$HOME is not set, so nothing is kept" in run(*RECORD, "true").stderr
    assert "warning" not in run(*RECORD, "-N", "true").stderr
