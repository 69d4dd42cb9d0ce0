"""Code bytes of the kernel and modules, from files and from kcore, on made-up kernels."""

import re

import pytest
from support.kernels import Boot, build_kernel, build_module, frames, source
from support.objdump import disassemble
from support.perfdata import Recording
from support.tools import perfsym, write

SLIDE = 0x1E00000
FIRST, SECOND = 0xFFFFFFFF80100000, 0xFFFFFFFF80200000
PATCH = bytes.fromhex("0f1f440000")
PATCHES = {"schedule": PATCH, "demo_work": PATCH, "start_kernel": PATCH}


@pytest.fixture
def boot(kernel, demo):
    return Boot(kernel, SLIDE).load(demo, FIRST)


@pytest.fixture
def data(boot, tmp_path):
    return boot.record(tmp_path / "perf.data", "schedule", "demo_work")


def instructions(data, *flags):
    """The bytes of each sample's instruction."""
    lines = perfsym("script", "-i", data, "-F", "ip,insn", *flags).stdout.splitlines()
    return [bytes.fromhex(line.partition("insn:")[2]) for line in lines]


def are_live(data, *flags):
    return [each == PATCH for each in instructions(data, *flags)]


def code_of(image, slide=0):
    """{address: bytes}, by objdump."""
    listing = disassemble(image.path, arch=image.arch)
    return {each.address + slide: each.code for each in listing if not each.text.startswith(".")}


def test_vmlinux_under_kaslr(boot, kernel, root, tmp_path):
    expected = code_of(kernel, SLIDE)
    data = boot.record(tmp_path / "d", *expected)
    assert instructions(data, "--root", root, "-k", kernel.path) == list(expected.values())


@pytest.mark.parametrize("arch", ["x86_64", "aarch64"])
def test_module_is_linked_as_ld_links_it(root, tmp_path, arch):
    boot = Boot(build_kernel(tmp_path, arch=arch), SLIDE)
    boot.load(build_module(tmp_path, "library", arch=arch), FIRST)
    user = build_module(tmp_path, "user", "-DCALLS=library_rest", arch=arch, depends="library")
    expected = code_of(boot.load(user, SECOND).loads[1].linked)
    # Without symbols in it, the place of arm64's read-only data depends on the page size.
    if arch == "aarch64":
        del expected[boot.address("user_complain+8")], expected[boot.address("user_complain+12")]
    data = boot.record(tmp_path / "d", *expected)
    found = instructions(data, "--root", boot.write_root(root, module_files=True), "--no-kcore")
    assert dict(zip(expected, found, strict=True)) == expected


def test_live_bytes_are_preferred_and_change_no_name(boot, data, root):
    boot.write_root(root, vmlinux=True, module_files=True, patches=PATCHES)
    assert are_live(data, "--root", root) == [True, True]
    assert instructions(data, "--root", root, "--no-kcore")[0] == boot.bytes_at("schedule", 7)
    assert frames(data, "--root", root) == frames(data, "--root", root, "--no-kcore")


def test_freed_init_code_comes_from_vmlinux(boot, root, tmp_path):
    boot.write_root(root, vmlinux=True, patches=PATCHES)
    (code,) = instructions(boot.record(tmp_path / "d", "start_kernel"), "--root", root)
    assert code
    assert code == boot.bytes_at("start_kernel", len(code))


def test_kcore_is_judged_for_each_object(kernel, demo, data, root, tmp_path):
    now = Boot(kernel, SLIDE).load(build_module(tmp_path, "usurper"), FIRST).load(demo, SECOND)
    now.write_root(root, patches={**PATCHES, "usurper_work": PATCH})
    assert instructions(data, "--root", root) == [PATCH, b""]


def test_kcore_of_another_boot(kernel, demo, data, root):
    """Even where it has something at the recorded addresses."""
    Boot(kernel, SLIDE - 0x1000).load(demo, FIRST).write_root(root, patches=PATCHES)
    assert instructions(data, "--root", root) == [b"", b""]


def test_kcore_dir(boot, root, tmp_path):
    boot.record(tmp_path / "perf.data/data", "schedule", "demo_work")
    boot.write_proc(tmp_path / "perf.data/kcore_dir", PATCHES)
    assert are_live(tmp_path / "perf.data", "--root", root) == [True, True]


def test_named_kcore(boot, data, root, tmp_path):
    beside_its_lists = boot.write_proc(tmp_path / "copy", PATCHES) / "kcore"
    alone = write(tmp_path / "alone/core", boot.kcore(PATCHES))
    assert are_live(data, "--root", root, "--kcore", beside_its_lists) == [True, True]
    assert are_live(data, "--root", root, "--kcore", alone) == [True, True]


def test_a_lone_kcore_must_resemble_the_file(boot, data, root, tmp_path):
    boot.write_root(root, proc=False, module_files=True)
    core = write(tmp_path / "alone/core", boot.kcore({"demo_work": PATCH * 40}))
    assert not are_live(data, "--root", root, "--kcore", core)[1]


def test_cached_kcore_of_the_recorded_boot(boot, kernel, data, root, tmp_path):
    copies = tmp_path / "cache/[kernel.kcore]" / kernel.build_id
    boot.write_proc(copies / "2026010100000000", PATCHES)
    Boot(kernel, 0x8000000).write_proc(copies / "2026020200000000")
    assert are_live(data, "--root", root, "--buildid-dir", tmp_path / "cache") == [True, True]


def test_annotate_reads_a_kcore_that_buildid_cache_added(boot, data, root, tmp_path):
    boot.write_root(tmp_path / "live", patches=PATCHES)
    cache = "--buildid-dir", tmp_path / "cache"
    perfsym("buildid-cache", *cache, "-k", tmp_path / "live/proc/kcore")
    for function in ("schedule", "demo_work"):
        listing = perfsym(
            "annotate", "-i", data, "--stdio", "--root", root, *cache, function
        ).stdout
        assert "[kernel.kcore]" in listing
        assert re.search(r"100\.00 .*nopl", listing)


def test_a_source_refused_for_names_is_refused_for_code(data, root, tmp_path):
    rebuilt = Boot(build_kernel(tmp_path, "-DREBUILT"), SLIDE)
    rebuilt.load(build_module(tmp_path, "demo", "-DREBUILT"), FIRST)
    rebuilt.write_root(root, vmlinux=True, module_files=True)
    assert instructions(data, "--root", root) == [b"", b""]
    assert (
        source(data, "kallsyms", "root/boot/vmlinux-6.1.0-test", "--root", root)["verdict"]
        == "rejected"
    )


def test_bpf_code_while_it_is_still_loaded(boot, root, tmp_path):
    recording, at = Recording(), FIRST + 0x800
    boot.add_maps(recording)
    for name in ("bpf_prog_1_gone", "bpf_prog_2_here"):
        recording.ksymbol(at, 0x40, name)
        recording.sample(at)
        recording.ksymbol(at, 0x40, name, unregister=True)
    boot.write_root(root, patches={at: PATCH})
    write(root / "proc/kallsyms", f"{boot.kallsyms()}{at:x} t bpf_prog_2_here\t[bpf]\n")
    assert instructions(recording.write(tmp_path / "d"), "--root", root) == [b"", PATCH]


def test_damaged_kcore(boot, data, root):
    whole = boot.write_root(root).joinpath("proc/kcore").read_bytes()
    for damaged in (b"", whole[:40], whole[:100], whole[:4096], whole[:32] + b"\xff" * 200):
        write(root / "proc/kcore", damaged)
        assert instructions(data, "--root", root) == [b"", b""]
