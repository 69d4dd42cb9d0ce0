"""Every file that a recording leads to is opened only if it is regular, and only under its root."""

import ctypes
import os
import shutil
import socket
import subprocess
from contextlib import contextmanager

import pytest
from support import binaries
from support.inputs import GUEST, Inputs
from support.kernels import RELEASE
from support.tools import PATIENCE, PERFSYM, perfsym, run, started, write

IN_OPEN = 0x20
MODULES = f"lib/modules/{RELEASE}"
USER = "script -F +srcline -i user.data"
KERNEL = "script -F +srcline,+insn -i kernel.data"
JIT = "script -i jit.data --root root"
GUESTS = "script -i guest.data --root root --guestmount guests"

# A file, and a command whose output depends on it.
USES = [
    (f"root/opt/{name}", f"{USER} {flag} root")
    for name in ("plain", "linked.debug", "common.debug", "split-inlined_churn.dwo")
    for flag in ("--root", "--symfs")
] + [
    ("root/src/inlined_churn.c", "annotate --stdio -d plain churn -i user.data --root root"),
    ("root/tmp/perf-77.map", JIT),
    ("root/tmp/jit-77.dump", JIT),
    ("root/proc/kallsyms", f"{KERNEL} --root root --ignore-vmlinux"),
    ("root/proc/kcore", f"{KERNEL} --root root"),
    ("root/sys/kernel/notes", f"{KERNEL} --root root"),
    (f"root/boot/vmlinux-{RELEASE}", f"{KERNEL} --root root"),
    (f"root/{MODULES}/kernel/demo.ko", f"{KERNEL} --root root"),
    (f"guests/{GUEST}/boot/vmlinux-{RELEASE}", GUESTS),
    (f"guests/{GUEST}/{MODULES}/kernel/demo.ko.xz", GUESTS),
]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    return Inputs(tmp_path_factory.mktemp("inputs")).folder


@contextmanager
def never_opened(path):
    libc = ctypes.CDLL(None)
    with open(libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC), "rb", buffering=0) as events:
        assert libc.inotify_add_watch(events.fileno(), bytes(path), IN_OPEN) >= 0
        yield
        assert not events.read(4096), f"{path} was opened"


@contextmanager
def moved(path, destination):
    """Yields the destination. Whatever is then left at `path` is removed."""
    path.rename(destination)
    try:
        yield destination
    finally:
        path.unlink(missing_ok=True)
        destination.rename(path)


@pytest.mark.parametrize(("name", "command"), USES)
def test_only_a_regular_file_under_the_root_is_read(inputs, name, command):
    def output():
        return perfsym(*command.split(), cwd=inputs).stdout

    path = inputs / name
    root = inputs / (f"guests/{GUEST}" if name.startswith("guests") else "root")
    with_it = output()
    with moved(path, inputs / "outside") as outside:
        without_it = output()
        assert without_it != with_it

        for target in outside, os.path.relpath(outside, path.parent), "/dev/zero", path.name:
            path.symlink_to(target)
            with never_opened(outside):
                assert output() == without_it
            path.unlink()

        os.mkfifo(path)
        assert output() == without_it

    with moved(path.parent, inputs / "outside") as outside:
        path.parent.symlink_to(outside)
        with never_opened(outside / path.name):
            assert output() != with_it

    # An absolute link starts again at the root, as it did on the recorded machine.
    with moved(path, root / "elsewhere"):
        path.symlink_to("/elsewhere")
        assert output() == with_it


@pytest.mark.parametrize("flag", ["--root", "--symfs"])
@pytest.mark.parametrize("path", ["/../outside", "../outside", "/opt/../../outside", "/{}/outside"])
def test_a_recorded_path_stays_under_the_root(inputs, tmp_path, flag, path):
    (tmp_path / "root/opt").mkdir(parents=True)
    program = shutil.copy(inputs / "root/opt/plain", tmp_path / "outside")
    data = binaries.record_at(tmp_path / "d", program, ["churn"], path=path.format(tmp_path))
    with never_opened(program):
        assert binaries.names_in(data, flag, tmp_path / "root") == [binaries.UNKNOWN]


def test_a_debug_link_stays_under_the_root(inputs, tmp_path):
    (tmp_path / "root/opt").mkdir(parents=True)
    program, link = tmp_path / "root/opt/linked", tmp_path / "link"
    outside = shutil.copy(inputs / "root/opt/linked.debug", tmp_path / "debug")
    run("objcopy", f"--dump-section=.gnu_debuglink={link}", inputs / "root/opt/linked", program)
    link.write_bytes(b"../../debug\0" + link.read_bytes()[-4:])
    run("objcopy", f"--update-section=.gnu_debuglink={link}", program)
    churn = binaries.symbols_of(outside)["churn"].address
    data = binaries.record_at(tmp_path / "d", program, [churn], path="/opt/linked")
    with never_opened(outside):
        assert binaries.names_in(data, "--root", tmp_path / "root") == [binaries.UNKNOWN]


def test_a_recorded_device_or_socket_is_not_opened(inputs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    keyboard, terminal = os.openpty()
    with open(keyboard), open(terminal), socket.socket(socket.AF_UNIX) as listener:
        listener.bind("socket")
        for path in os.ttyname(terminal), str(tmp_path / "socket"):
            data = binaries.record_at(tmp_path / "d", inputs / "root/opt/plain", [0], path=path)
            assert binaries.sources_in(data)[path]["reason"] == "not a regular file"


def test_a_hostile_cache_is_passed_over(inputs, tmp_path):
    program, cache = inputs / "root/opt/plain", tmp_path / "cache"
    data = binaries.record_at(tmp_path / "d", program, ["churn"], path="/gone")
    perfsym("buildid-cache", "--buildid-dir", cache, "-a", program)
    assert binaries.names_in(data, "--buildid-dir", cache) == ["churn"]

    (entry,) = cache.rglob("elf")
    victim = write(tmp_path / "victim", "precious")
    for target in None, "/dev/zero", victim:
        entry.unlink()
        entry.symlink_to(target) if target else os.mkfifo(entry)
        assert binaries.names_in(data, "--buildid-dir", cache) == [binaries.UNKNOWN]
        perfsym("buildid-cache", "--buildid-dir", cache, "-a", program)
        assert binaries.names_in(data, "--buildid-dir", cache) == ["churn"]
    assert victim.read_text() == "precious"


def test_a_program_that_shrinks_is_an_error(inputs, tmp_path):
    program = shutil.copy(inputs / "root/opt/templates", tmp_path / "program")
    with started(PERFSYM, "resolve", "-e", program, stdin=subprocess.PIPE) as process:
        print("_start", file=process.stdin, flush=True)
        assert "_start" in process.stdout.readline()
        os.truncate(program, 0)
        _, errors = process.communicate("main\n", timeout=PATIENCE)
    assert process.returncode == 1
    assert f"{program}: it shrank" in errors
