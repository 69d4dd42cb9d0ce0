"""Debian packages of any architecture, unpacked in $PERFSYM_TEST_CACHE and never installed."""

import contextlib
import datetime
import fcntl
import functools
import getpass
import os
import re
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

from support.tools import need, run

DOWNLOAD_TIMEOUT = 900


def cache_folder(arch):
    usual = Path.home() / ".cache" / "perfsym-tests"
    return Path(os.environ.get("PERFSYM_TEST_CACHE", usual)).resolve() / arch


@contextlib.contextmanager
def locked(path):
    """One process at a time works on `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path.with_name(f".{path.name}.lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def cached(path, make):
    """Returns `path`, after one call of make(draft) has created it whole, in any process."""
    with locked(path):
        if not path.exists():
            with tempfile.TemporaryDirectory(dir=path.parent, prefix=".draft") as scratch:
                draft = Path(scratch) / path.name
                make(draft)
                draft.rename(path)
    return path


def _apt_options(arch, state):
    """The host's sources with a state of our own, in which nothing is installed."""
    settings = {
        "Dir::State": state,
        "Dir::State::status": os.devnull,
        "Dir::Cache": state,
        "Dir::Cache::pkgcache": "pkgcache.bin",
        "APT::Architecture": arch,
        "APT::Architectures": arch,
        "APT::Sandbox::User": getpass.getuser(),
        "Acquire::Languages": "none",
        "Acquire::Retries": 3,
        "Debug::NoLocking": "true",
    }
    return [f"-o{name}={value}" for name, value in settings.items()]


@functools.cache
def _package_lists(arch):
    """Fetched again each day, since Debian withdraws the packages that old lists name."""
    state = cache_folder(arch) / "apt"
    stamp, today = state / "fetched", str(datetime.date.today())
    with locked(state):
        if not stamp.exists() or stamp.read_text() != today:
            (state / "lists" / "partial").mkdir(parents=True, exist_ok=True)
            # One dead source must not stop the others.
            command = need("apt-get"), *_apt_options(arch, state), "update"
            if run(*command, timeout=DOWNLOAD_TIMEOUT, status=None).returncode == 0:
                stamp.write_text(today)
    return state


def _apt(arch, program, *arguments, **options):
    command = need(program), *_apt_options(arch, _package_lists(arch)), *arguments
    return run(*command, timeout=DOWNLOAD_TIMEOUT, env={"LC_ALL": "C"}, **options).stdout


def dependencies(arch, package):
    """The packages that this one names in Depends."""
    return re.findall(r"Depends: (\S+)", _apt(arch, "apt-cache", "depends", package))


def unpack(arch, name, packages, *, with_dependencies=False, finish=None):
    """The folder `name`, holding these packages' files. finish(folder) runs once on it."""

    def make(tree):
        debs = tree.parent / "debs"
        (debs / "partial").mkdir(parents=True)
        if with_dependencies:
            only_fetch = f"-oDir::Cache::archives={debs}", "-yd", "--no-install-recommends"
            _apt(arch, "apt-get", "install", *only_fetch, *packages)
        else:
            _apt(arch, "apt-get", "download", *packages, cwd=debs)
        for deb in debs.glob("*.deb"):
            run(need("dpkg-deb"), "-x", deb, tree)
        _make_links_relative(tree)
        if finish:
            finish(tree)

    return cached(cache_folder(arch) / name, make)


def unpack_some(arch, package, wanted, is_past):
    """A folder with the files of a huge package whose names pass wanted(). Decompression stops at
    the first name that passes is_past()."""

    def make(tree):
        _apt(arch, "apt-get", "download", package, cwd=tree.parent)
        command = need("dpkg-deb"), "--fsys-tarfile", next(tree.parent.glob("*.deb"))
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with (
            subprocess.Popen(command, **pipes) as dpkg,
            tarfile.open(fileobj=dpkg.stdout, mode="r|", bufsize=1 << 16) as archive,
        ):
            for member in archive:
                if member.isfile() and is_past(member.name):
                    break
                if member.isfile() and wanted(member.name):
                    (tree / member.name).parent.mkdir(parents=True, exist_ok=True)
                    with open(tree / member.name, "wb") as file:
                        shutil.copyfileobj(archive.extractfile(member), file)

    return cached(cache_folder(arch) / package, make)


def _make_links_relative(tree):
    for link in [path for path in tree.rglob("*") if path.is_symlink()]:
        if (target := link.readlink()).is_absolute():
            link.unlink()
            link.symlink_to(os.path.relpath(tree / target.relative_to("/"), link.parent))
