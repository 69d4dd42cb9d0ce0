"""Who may read what the verbs write, what it may replace, and what a signal leaves behind."""

import os
import signal
import stat
import struct
import subprocess
from pathlib import Path

import pytest
from support.tools import PERFSYM, compile_program, perfsym, run, started, wait_until, write
from support.views import USUAL_STACKS, Scenario

VIEWS = [("flamegraph",), ("flamegraph", "--format", "svg"), ("export", "--format", "pprof")]
WRITERS = [*VIEWS, ("archive",), ("inject", "-b")]
EXPORT = "export", "--format", "folded"
NOBODY, STAFF = 65534, 4242

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="changes owners")


@pytest.fixture(autouse=True)
def usual_surroundings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SUDO_UID", raising=False)
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.fixture
def scenario(program):
    return Scenario(program).add(USUAL_STACKS)


@pytest.fixture
def data(scenario, tmp_path):
    return scenario.write(tmp_path / "perf.data")


@pytest.fixture(scope="module")
def no_tmpfile(tmp_path_factory):
    """The start of a command that finds no file system with O_TMPFILE."""
    return compile_program(tmp_path_factory.mktemp("filter") / "no_tmpfile", "no_tmpfile.c")


def mode_of(path):
    return stat.S_IMODE(os.stat(path).st_mode)


def exported_mode(*inputs, **options):
    perfsym(*EXPORT, "-o", "out", *inputs, **options)
    mode = mode_of("out")
    os.unlink("out")
    return mode


@pytest.mark.parametrize("verb", VIEWS)
def test_a_view_is_as_private_as_its_recording(data, verb):
    for given, expected in {0o600: 0o600, 0o400: 0o600, 0o640: 0o640, 0o604: 0o600}.items():
        data.chmod(given)
        perfsym(*verb, "-o", given)
        assert mode_of(str(given)) == expected
    data.chmod(0o666)
    perfsym(*verb, "-o", "open")
    assert mode_of("open") == 0o644


def test_the_strictest_input_decides(scenario, data, tmp_path):
    folder = scenario.save(tmp_path / "folder\x1b")
    assert exported_mode(data, folder) == 0o644
    for part in (folder, folder / "data", folder / "kcore_dir", folder / "kcore_dir/kallsyms"):
        before = mode_of(part)
        part.chmod(before & 0o700)
        assert exported_mode(data, folder) == 0o600
        part.chmod(before)

    perfsym("archive", "-o", "run.psym")
    assert exported_mode("run.psym", data) == 0o600
    os.chmod("run.psym", 0o644)
    assert exported_mode("run.psym", data) == 0o644
    assert exported_mode("-", input=scenario.to_bytes(pipe=True)) == 0o600
    with data.open() as redirected:
        assert exported_mode("-", stdin=redirected) == 0o644


def test_an_access_control_list_lets_nobody_else_in(data, tmp_path):
    entries = (1, 6, 0), (2, 4, NOBODY), (4, 0, 0), (16, 4, 0), (32, 0, 0)
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)
    try:
        os.setxattr(data, "system.posix_acl_access", acl)
    except OSError:
        pytest.skip("needs a file system with access control lists")
    assert (mode_of(data), exported_mode()) == (0o640, 0o600)
    os.removexattr(data, "system.posix_acl_access")
    assert (mode_of(data), exported_mode()) == (0o640, 0o640)
    os.setxattr(tmp_path, "system.posix_acl_default", acl)
    assert exported_mode() == 0o600


@as_root
def test_the_group_that_may_read_is_the_recordings(scenario, data, tmp_path):
    other = scenario.write(tmp_path / "other.data")
    os.chown(data, -1, STAFF)
    data.chmod(0o640)
    perfsym(*EXPORT, "-o", "shared", other, data)
    assert (mode_of("shared"), os.stat("shared").st_gid) == (0o640, STAFF)
    other.chmod(0o640)
    assert exported_mode(data, other) == 0o600


def test_a_replaced_file_keeps_a_stricter_mode(data, tmp_path):
    page = write(tmp_path / "page", "earlier")
    for recording, earlier, expected in (
        (0o644, 0o600, 0o600),
        (0o644, 0o640, 0o640),
        (0o600, 0o644, 0o600),
    ):
        data.chmod(recording)
        page.chmod(earlier)
        perfsym("flamegraph", "-o", page)
        assert mode_of(page) == expected


@as_root
@pytest.mark.parametrize("verb", WRITERS)
def test_under_sudo_views_belong_to_the_caller(data, verb):
    data.chmod(0o600)
    perfsym(*verb, "-o", "out", env={"SUDO_UID": NOBODY, "SUDO_GID": STAFF})
    owner = (NOBODY, STAFF) if verb in VIEWS else (0, os.getegid())
    assert (os.stat("out").st_uid, os.stat("out").st_gid, mode_of("out")) == (*owner, 0o600)


@pytest.mark.parametrize("verb", WRITERS)
def test_read_only_files_and_programs_stay(program, data, tmp_path, verb):
    perfsym(*verb, "-o", "kept")
    os.chmod("kept", 0o444)
    os.symlink(write(tmp_path / "elf", program.path), "link")
    before = {path: (path.stat().st_ino, path.read_bytes()) for path in tmp_path.iterdir()}
    for name, reason in ("kept", "read-only"), ("elf", "an ELF file"), ("link", "an ELF file"):
        assert f"is {reason}; not overwriting" in perfsym(*verb, "-o", name, status=2).stderr
    assert before == {path: (path.stat().st_ino, path.read_bytes()) for path in tmp_path.iterdir()}


def test_a_program_that_may_not_be_read_stays(program, data, tmp_path):
    write(tmp_path / "elf", program.path).chmod(0o311)
    mortal = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)
    assert "is a program" in run(*mortal, PERFSYM, *EXPORT, "-o", "elf", status=2).stderr


@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/3"])
def test_a_descriptor_is_written_where_it_stands(data, tmp_path, name):
    log = write(tmp_path / "log", "before\n")
    data.chmod(0o600)
    run("sh", "-c", '{ "$@"; echo after; } >>log 3>&1', "sh", PERFSYM, *EXPORT, "-o", name)
    assert log.read_text() == f"before\n{perfsym(*EXPORT).stdout}after\n"
    assert mode_of(log) == 0o600


@pytest.mark.parametrize("verb", ["archive", "inject"])
def test_the_one_before_is_kept(scenario, data, tmp_path, verb):
    out, old = tmp_path / "out", tmp_path / "out.old"
    for _ in range(2):
        perfsym(verb, "-o", out)
        earlier = out.read_bytes()
        scenario.add({"main": 1}).write(data)
        perfsym(verb, "-o", out)
        assert old.read_bytes() == earlier != out.read_bytes()
    old.chmod(0o400)
    assert "out.old is read-only" in perfsym(verb, "-o", out, status=2).stderr
    assert old.read_bytes() == earlier


def test_an_archive_displaces_no_recording(data):
    perfsym("archive", "-o", "run")
    os.link(data, "run.old")
    assert "run.old exists and is no archive" in perfsym("archive", "-o", "run", status=2).stderr


def test_embedded_source_is_announced(data):
    def says_so(*command):
        return perfsym(*command, "-o", "out").stderr.count("source text")

    assert says_so("flamegraph") == 1
    assert '"lines":[[' in Path("out").read_text()
    assert says_so("flamegraph", "--no-annotate") == says_so("flamegraph", "--format", "svg") == 0
    os.unlink("out")
    assert (says_so("archive"), says_so("archive", "--source")) == (0, 1)


def has_unnamed_file(pid):
    """Whether the process has begun to write."""
    try:
        links = [os.readlink(fd.path) for fd in os.scandir(f"/proc/{pid}/fd") if int(fd.name) > 2]
    except FileNotFoundError:
        return False
    return any(link.endswith((" (deleted)", ".tmp")) for link in links)


@pytest.mark.parametrize("has_tmpfile", [True, False])
@pytest.mark.parametrize("verb", [("flamegraph",), EXPORT, ("inject",)])
def test_a_signal_leaves_nothing(scenario, no_tmpfile, tmp_path, verb, has_tmpfile):
    command = *[no_tmpfile] * (not has_tmpfile), PERFSYM, *verb, "-i", "-", "-o", "out"
    for number in signal.SIGTERM, signal.SIGKILL:
        with started(*command, stdin=subprocess.PIPE, text=False) as process:
            process.stdin.write(scenario.to_bytes(pipe=True))
            process.stdin.flush()
            wait_until(lambda: has_unnamed_file(process.pid))
            process.send_signal(number)
            assert process.wait() == -number
        assert not list(tmp_path.iterdir())


def test_a_file_system_without_unnamed_files(scenario, no_tmpfile, tmp_path):
    folder = scenario.save(tmp_path / "in")
    os.utime(folder / "data", (1e9, 1e9))
    run(no_tmpfile, PERFSYM, *EXPORT, "-o", "folded", folder)
    assert (tmp_path / "folded").read_text() == perfsym(*EXPORT, folder).stdout
    assert mode_of("folded") == 0o644

    run(no_tmpfile, PERFSYM, "archive", folder)
    run(no_tmpfile, PERFSYM, "archive", "--extract", "in.psym", "-o", "out")
    run("diff", "-r", folder, "out")
    assert (mode_of("out"), mode_of("out/data"), os.stat("out/data").st_mtime) == (
        0o700,
        0o600,
        1e9,
    )
    assert sorted(os.listdir()) == ["folded", "in", "in.psym", "out"]
