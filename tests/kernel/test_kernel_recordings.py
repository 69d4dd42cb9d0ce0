"""Recordings of real kernels, against what their kallsyms said at the time."""

import csv
import os
import re
import shutil

import pytest
from support.kernels import frames, source
from support.tools import perfsym

MODULES = "lib/modules/6.1.0-50-cloud-amd64"


def kernel_frames(case, *flags):
    """Of the case's host recordings, which share one expected.tsv."""
    found = [frame for data in sorted(case.glob("*.data")) for frame in frames(data, *flags)]
    return [frame for frame in found if frame.address >> 63]


def assert_as_expected(case, found):
    """The frames are exactly the listed addresses, each with its name, offset and object."""
    with open(case / "expected.tsv") as table:
        expected = {int(row["address"], 16): row for row in csv.DictReader(table, delimiter="\t")}
    assert {frame.address for frame in found} == set(expected)
    for frame in found:
        row = expected[frame.address]
        assert frame.symbol in set(row["names"].split()) - {"$x"}, frame
        assert (frame.offset, frame.owner) == (int(row["offset"], 16), row["object"]), frame


@pytest.fixture
def root_without(kernel_cases, tmp_path):
    def copy(case, *paths):
        root = tmp_path / "root"
        shutil.copytree(kernel_cases / case / "root", root, copy_function=os.link)
        for path in paths:
            (shutil.rmtree if (root / path).is_dir() else os.unlink)(root / path)
        return root

    return copy


@pytest.mark.parametrize("name", ["modules", "module-moved", "kcore", "arm64-kcore", "tracepoints"])
def test_with_its_root(kernel_cases, name):
    case = kernel_cases / name
    assert_as_expected(case, kernel_frames(case, "--root", case / "root"))


@pytest.mark.parametrize("name", ["kcore", "arm64-kcore"])
def test_kcore_dir_suffices_and_kcore_changes_no_name(kernel_cases, name, tmp_path):
    case = kernel_cases / name
    found = kernel_frames(case, "--root", tmp_path)
    assert_as_expected(case, found)
    assert found == kernel_frames(case, "--root", tmp_path, "--no-kcore")


def test_after_a_reboot(kernel_cases):
    case = kernel_cases / "modules"
    assert_as_expected(case, kernel_frames(case, "--root", case / "root-rebooted"))


def test_vmlinux_and_no_kallsyms(kernel_cases, root_without):
    case, root = kernel_cases / "modules", root_without("modules", "proc", "sys")
    found = kernel_frames(case, "--root", root, "-k", kernel_cases / "vmlinux")
    assert_as_expected(case, found)


def test_arm64_module_files_and_no_kallsyms(kernel_cases, root_without):
    case, root = kernel_cases / "arm64-kcore", root_without("arm64-kcore", "proc", "sys")
    os.link(case / "perf.data/data", root / "perf.data")
    alone = [frame for frame in frames(root / "perf.data", "--root", root) if frame.address >> 63]
    whole = [frame for frame in kernel_frames(case, "--root", root) if frame.address >> 63]
    in_modules = [pair for pair in zip(alone, whole, strict=True) if pair[1].owner != "kernel"]
    assert len(in_modules) > 100
    assert all(one == other for one, other in in_modules)


@pytest.mark.parametrize("boot", ["root", "root-rebooted"])
def test_only_a_named_kallsyms(kernel_cases, boot, tmp_path):
    case = kernel_cases / "modules"
    flags = "--root", tmp_path, "--kallsyms", case / boot / "proc/kallsyms"
    assert_as_expected(case, kernel_frames(case, *flags))


def test_moved_module_without_its_file(kernel_cases, root_without):
    case, root = kernel_cases / "module-moved", root_without("module-moved", "lib")
    assert_as_expected(case, kernel_frames(case, "--root", root))


def test_moved_module_with_another_file_at_its_path(kernel_cases, root_without):
    crypto = f"{MODULES}/kernel/crypto"
    case, root = kernel_cases / "module-moved", root_without("module-moved", f"{crypto}/wp512.ko")
    os.link(root / crypto / "streebog_generic.ko", root / crypto / "wp512.ko")
    assert_as_expected(case, kernel_frames(case, "--root", root))
    file = source(case / "perf.data", "wp512", f"{root}/{crypto}/wp512.ko", "--root", root)
    assert file["verdict"] == "rejected"
    assert "streebog_generic" in file["reason"]


def test_a_root_of_another_kernel_names_nothing(kernel_cases):
    found = frames(kernel_cases / "modules/perf.data", "--root", kernel_cases / "arm64-kcore/root")
    assert {frame.symbol for frame in found if frame.address >> 63} == {"[unknown]"}


def test_bpf_programs_at_overlapping_addresses(kernel_cases):
    case = kernel_cases / "bpf"
    found = [frame.symbol for frame in frames(case / "perf.data", "--root", case / "root")]
    second = re.findall(r" (bpf_prog_\w+_second_prog)\+", (case / "perf-script.txt").read_text())
    assert found.count("bpf_prog_d8591b7bb81046f4_first") == 126
    assert found.count(second[0]) == len(second)


@pytest.mark.parametrize("way", ["guestmount", "files"])
def test_guest(kernel_cases, way):
    case = kernel_cases / "guest"
    proc = case / "guests/109/proc"
    flags = {
        "guestmount": ["--guestmount", case / "guests"],
        "files": ["--guestkallsyms", proc / "kallsyms", "--guestmodules", proc / "modules"],
    }[way]
    found = frames(case / "guestmount.data", "--guest", "--root", case / "root", *flags)
    # The rest were taken in the guest's user mode, whatever their address.
    in_kernel = [frame for frame in found if frame.object != "[unknown]"]
    assert len(in_kernel) == 197
    assert_as_expected(case, in_kernel)


def test_guest_gets_no_host_name(kernel_cases):
    """Though both run the same build."""
    case = kernel_cases / "guest"
    found = frames(case / "guestmount.data", "--root", case / "root")
    assert {frame.symbol for frame in found if "guest" in frame.object} == {"[unknown]"}


def test_check_kallsyms(kernel_cases):
    root = kernel_cases / "modules/root"
    out = perfsym("check", "kallsyms", "--root", root, "-k", kernel_cases / "vmlinux").stdout
    assert int(re.search(r"^ok: (\d+) symbols match, 0 mismatches", out, re.MULTILINE)[1]) > 80000
