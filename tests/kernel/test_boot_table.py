"""The running kernel's symbols, as kept for the boot."""

import os
import re
import stat
from pathlib import Path

import pytest
from support.recording import need_sampling
from support.tools import perfsym, write

BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    need_sampling("-e", "cpu-clock:k")
    if not int(Path("/proc/kallsyms").read_text().splitlines()[-1].split()[0], 16):
        pytest.skip("needs the addresses of /proc/kallsyms")
    path = tmp_path_factory.mktemp("boot") / "perf.data"
    work = "dd", "if=/dev/urandom", "of=/dev/null", "bs=1k", "count=20k"
    perfsym("record", "-N", "-g", "-e", "cpu-clock:k", "-o", path, *work)
    return path


def script(data, *flags, **options):
    fields = "-F", "ip,sym,symoff,dso"
    return perfsym("script", "-i", data, "--ignore-vmlinux", *fields, *flags, **options)


@pytest.fixture(scope="module")
def expected(data):
    text = script(data, "--kallsyms", "/proc/kallsyms").stdout
    assert "vfs_read+" in text or "ksys_read+" in text
    return text


@pytest.fixture
def table():
    return Path.home() / ".cache/perfsym" / f"kallsyms-1-{BOOT_ID.read_text().strip()}"


def test_the_table_is_private_and_gives_the_same_names(data, expected, table):
    assert script(data).stdout == expected
    first = table.stat()
    assert stat.S_IMODE(first.st_mode) == 0o600
    assert stat.S_IMODE(table.parent.stat().st_mode) == 0o700
    assert script(data).stdout == expected
    assert table.stat().st_ino == first.st_ino


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: re.sub(rb"(vfs|ksys)_read\0", rb"\1_reed\0", data),
        lambda data: data[: len(data) // 2],
        lambda data: data[:3],
        lambda _: b"",
    ],
    ids=["renamed", "halved", "stub", "empty"],
)
def test_a_damaged_table_is_made_anew(data, expected, table, damage):
    script(data)
    whole = table.read_bytes()
    table.write_bytes(damage(whole))
    result = script(data, "-v")
    assert result.stdout == expected
    assert f"{table}: damaged" in result.stderr
    assert table.read_bytes() == whole


def test_a_table_that_others_can_write_is_replaced(data, expected, table):
    script(data)
    table.chmod(0o666)
    assert script(data).stdout == expected
    assert stat.S_IMODE(table.stat().st_mode) == 0o600


def test_only_tables_from_before_this_boot_are_removed(data, table):
    old, recent, other = (
        write(table.with_name(name), "") for name in ("kallsyms-1-a", "kallsyms-1-b", "notes")
    )
    for path in old, other:
        os.utime(path, (1, 1))
    script(data)
    assert set(table.parent.iterdir()) == {table, recent, other}


def test_the_cache_folder_can_be_moved(data, table, tmp_path):
    script(data, env={"XDG_CACHE_HOME": tmp_path})
    assert (tmp_path / "perfsym" / table.name).exists() and not table.exists()


def test_nothing_is_said_without_a_place_for_it(data, expected):
    write(Path.home() / ".cache/perfsym", "a file")
    result = script(data)
    assert (result.stdout, result.stderr) == (expected, "")


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_root_leaves_nothing_in_another_users_home(data, expected):
    os.chown(Path.home(), 1234, 1234)
    assert script(data).stdout == expected
    assert list(Path.home().iterdir()) == []


def test_it_does_not_name_another_kernels_addresses(data, table, tmp_path):
    script(data)
    own = perfsym("buildid-list", "-k").stdout.split()[0]
    other = write(tmp_path / "other.data", data.read_bytes().replace(bytes.fromhex(own), b"1" * 20))
    assert table.exists()
    assert not re.search(r"\+0x\w+ \(\[kernel", script(other).stdout)
