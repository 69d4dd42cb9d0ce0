"""Names for the core kernel and BPF, on made-up kernels."""

import os
import random

import pytest
from support.kernels import (
    RELEASE,
    Boot,
    build_kernel,
    frames,
    names,
    source,
    source_line,
)
from support.perfdata import CONTEXT_KERNEL, Recording
from support.tools import perfsym, run, write

SLIDE = 0x1E00000
PLACES = "startup", "schedule+4", "do_idle+1", "start_kernel+2", "driver_exit"
NAMES = ["startup+0x0", "schedule+0x4", "do_idle+0x1", "start_kernel+0x2", "driver_exit+0x0"]
UNKNOWN = ["[unknown]"] * len(PLACES)
MODULE_AT = 0xFFFFFFFFC0100000


@pytest.fixture(scope="module")
def rebuilt(tmp_path_factory):
    return build_kernel(tmp_path_factory.mktemp("rebuilt"), "-DREBUILT")


@pytest.fixture
def boot(kernel):
    return Boot(kernel, SLIDE)


@pytest.fixture
def data(boot, tmp_path):
    return boot.record(tmp_path / "perf.data", *PLACES)


@pytest.fixture(params=["kallsyms", "vmlinux"])
def either_root(request, boot, root):
    return boot.write_root(
        root, proc=request.param == "kallsyms", vmlinux=request.param == "vmlinux"
    )


def test_every_code_section_is_named(data, either_root):
    assert names(data, "--root", either_root) == NAMES


@pytest.mark.parametrize("end", ["_etext", "_edata", 2**64 - 1])
@pytest.mark.parametrize("reference", ["_text", "_stext"])
def test_maps_as_each_perf_records_them(boot, tmp_path, either_root, reference, end):
    data = boot.record(tmp_path / "d", *PLACES, reference=reference, end=end, kernel_id=False)
    assert names(data, "--root", either_root) == NAMES


def test_nothing_beyond_the_sections_is_named(boot, tmp_path, either_root):
    places = "_etext", "_etext+0x2000", "_end", "_end+0x100000", "jiffies", MODULE_AT
    data = boot.record(tmp_path / "d", *places, end=2**64 - 1)
    assert set(names(data, "--root", either_root)) == {"[unknown]"}


def test_the_last_symbol_ends_within_a_page(boot, tmp_path, root):
    lines = [
        line for line in boot.kallsyms().splitlines() if line.endswith((" _text", " schedule"))
    ]
    flags = "--root", root, "--kallsyms", write(tmp_path / "kallsyms", "\n".join(lines))
    data = boot.record(tmp_path / "d", "schedule+0xfff", "schedule+0x1000", end=2**64 - 1)
    assert names(data, *flags) == ["schedule+0xfff", "[unknown]"]


def test_padding_markers_and_labels_take_no_samples(boot, tmp_path, either_root):
    data = boot.record(tmp_path / "d", "__do_softirq", "__do_softirq+0x14", "_stext")
    expected = ["__do_softirq+0x0", "__do_softirq+0x14", "schedule+0x0"]
    assert names(data, "--root", either_root) == expected


def test_another_boot_is_rebased(kernel, data, root):
    Boot(kernel, 0x7600000).write_root(root)
    assert names(data, "--root", root) == NAMES
    assert source(data, "kernel", "proc/kallsyms", "--root", root)["verdict"] == "verified"


@pytest.mark.parametrize(
    "path",
    [
        "boot/vmlinux",
        "usr/lib/debug/boot/vmlinux-{release}",
        "usr/lib/debug/lib/modules/{release}/vmlinux",
        "lib/modules/{release}/build/vmlinux",
        "usr/lib/debug/.build-id/{head}/{tail}.debug",
    ],
)
def test_vmlinux_search(kernel, data, root, path):
    key = {"release": RELEASE, "head": kernel.build_id[:2], "tail": kernel.build_id[2:]}
    write(root / path.format(**key), kernel.path)
    assert names(data, "--root", root) == NAMES
    assert names(data, "--root", root, "--ignore-vmlinux") == UNKNOWN


@pytest.mark.parametrize("member", ["elf", "kallsyms"])
def test_build_id_cache(kernel, data, root, tmp_path, member):
    entry = tmp_path / "cache/.build-id" / kernel.build_id[:2] / kernel.build_id[2:]
    write(entry / member, kernel.path if member == "elf" else Boot(kernel, 0x200000).kallsyms())
    assert names(data, "--root", root) == UNKNOWN
    assert names(data, "--root", root, "--buildid-dir", tmp_path / "cache") == NAMES


def test_kcore_dir(boot, root, tmp_path):
    boot.record(tmp_path / "perf.data/data", *PLACES)
    boot.write_proc(tmp_path / "perf.data/kcore_dir")
    assert names(tmp_path / "perf.data", "--root", root) == NAMES


def test_system_map(boot, kernel, data, root, tmp_path):
    path = write(root / f"boot/System.map-{RELEASE}", run("nm", "-n", kernel.path).stdout)
    assert names(data, "--root", root, "--kallsyms", path) == NAMES
    assert names(boot.record(tmp_path / "d", *PLACES, kernel_id=False), "--root", root) == NAMES
    # Found by searching, it cannot show that it is the recorded build.
    assert names(data, "--root", root) == UNKNOWN
    assert "--kallsyms" in source(data, "kernel", str(path), "--root", root)["fix"]


@pytest.mark.parametrize("kernel_id", [True, False])
def test_a_rebuilt_kernel_names_nothing(boot, rebuilt, root, tmp_path, kernel_id):
    Boot(rebuilt, SLIDE).write_root(root, vmlinux=True)
    data = boot.record(tmp_path / "d", *PLACES, kernel_id=kernel_id)
    named = "-k", rebuilt.path, "--kallsyms", root / "proc/kallsyms"
    assert names(data, "--root", root) == names(data, "--root", root, *named) == UNKNOWN
    reason = source(data, "kernel", "proc/kallsyms", "--root", root)["reason"]
    assert ("build-id" if kernel_id else "text") in reason


def test_another_release_names_nothing(boot, root, tmp_path):
    Boot(build_kernel(tmp_path, release="6.1.1-test"), SLIDE).write_root(root)
    data = boot.record(tmp_path / "d", *PLACES, kernel_id=False)
    assert names(data, "--root", root, "-k", tmp_path / "vmlinux") == UNKNOWN


def test_a_root_without_notes_cannot_prove_itself(boot, data, root):
    os.unlink(boot.write_root(root) / "sys/kernel/notes")
    assert names(data, "--root", root) == UNKNOWN


def test_this_machine_does_not_name_a_recording_that_says_nothing(boot, tmp_path):
    recording = Recording(arch=None, release=None)
    boot.add_maps(recording, kernel_id=False, end=2**64 - 1)
    recording.sample(boot.address("schedule"))
    assert names(recording.write(tmp_path / "d")) == ["[unknown]"]


def test_trust_symbols_overrides_with_a_warning(rebuilt, data, root):
    result = perfsym("script", "-i", data, "--root", root, "-k", rebuilt.path, "--trust-symbols")
    assert "startup" in result.stdout
    assert str(rebuilt.path) in result.stderr


def test_trust_symbols_still_prefers_a_right_source(boot, rebuilt, data, root):
    write(boot.write_root(root) / "boot/vmlinux", rebuilt.path)
    assert names(data, "--root", root, "--trust-symbols") == NAMES


def test_restricted_kallsyms_is_explained(boot, data, root):
    zeroed = "".join("0" * 16 + line[16:] for line in boot.kallsyms().splitlines(True))
    write(boot.write_root(root) / "proc/kallsyms", zeroed)
    assert names(data, "--root", root) == UNKNOWN
    found = source(data, "kernel", "proc/kallsyms", "--root", root)
    assert "kptr_restrict" in found["reason"]
    assert "sysctl" in found["fix"]


def test_restricted_recording_needs_that_boots_kallsyms(boot, root, tmp_path):
    recording = Recording()
    recording.kernel_map(0, 0)
    recording.sample(boot.address("schedule+4"))
    data = recording.write(tmp_path / "d")
    boot.write_root(root, vmlinux=True)
    assert names(data, "--root", root) == ["[unknown]"]
    assert names(data, "--root", root, "--kallsyms", root / "proc/kallsyms") == ["schedule+0x4"]


def shuffled(text):
    lines = text.splitlines(True)
    random.Random(1).shuffle(lines)
    return "".join(lines)


def each_address(change):
    return lambda text: "".join(change(line[:16]) + line[16:] for line in text.splitlines(True))


@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", " \n\n  ").replace(" t ", "\tt\t").rstrip(),
        lambda text: text.replace("\n", "\r"),
        each_address(str.upper),
        each_address(lambda address: "0x" + address),
        shuffled,
    ],
    ids=["bom-crlf", "blanks", "cr", "upper-case", "0x", "shuffled"],
)
def test_saved_text_reads_the_same(boot, demo, root, tmp_path, save):
    boot.load(demo, MODULE_AT)
    data = boot.record(tmp_path / "d", *PLACES, "demo_work+1")
    path = write(tmp_path / "kallsyms", save(boot.kallsyms()))
    assert names(data, "--root", root, "--kallsyms", path) == [*NAMES, "demo_work+0x1"]


def test_a_damaged_line_is_named_and_spoils_the_file(boot, data, root, tmp_path):
    lines = boot.kallsyms().splitlines()
    lines[4] = lines[4][:9]
    path = write(tmp_path / "kallsyms", "\n".join(lines))
    result = perfsym("script", "-i", data, "--root", root, "--kallsyms", path, status=None)
    assert "schedule" not in result.stdout
    assert "line 5" in result.stderr


@pytest.mark.parametrize(
    "flag", ["vmlinux", "kallsyms", "kcore", "guestvmlinux", "guestkallsyms", "guestmodules"]
)
def test_a_named_file_that_cannot_be_opened_is_an_error(data, root, flag):
    for path, cause in (root / "typo", "No such file or directory"), (root, "not a regular file"):
        result = perfsym("script", "-i", data, "--root", root, f"--{flag}", path, status=1)
        assert (result.stdout, result.stderr) == ("", f"perfsym: --{flag}: {path}: {cause}\n")


def test_kallsyms_is_not_read_unless_a_sample_needs_it(boot, root, tmp_path):
    boot.write_root(root)
    for place, is_read in ((0x400000, False), ("schedule", True)):
        data = boot.record(tmp_path / "d", place)
        assert (
            "proc/kallsyms" in perfsym("script", "-v", "-i", data, "--root", root).stderr
        ) == is_read


def test_lines_come_from_vmlinux_beside_a_named_kallsyms(boot, root, tmp_path):
    boot.write_root(root, vmlinux=True)
    data = boot.record(tmp_path / "d", "schedule")
    flags = "--root", root, "--kallsyms", root / "proc/kallsyms", "-F", "ip,sym,srcline"
    assert (
        f"vmlinux.c:{source_line('vmlinux.c', 'schedule')}"
        in perfsym("script", "-i", data, *flags).stdout
    )


def test_bpf_programs_are_named_for_their_lifetimes(boot, root, tmp_path):
    recording = Recording()
    boot.add_maps(recording)
    for start, name in ((MODULE_AT, "bpf_prog_1_first"), (MODULE_AT + 0x10, "bpf_prog_2_second")):
        recording.ksymbol(start, 0x40, name)
        recording.sample(MODULE_AT + 0x20, chain=[CONTEXT_KERNEL, MODULE_AT + 0x20])
        recording.ksymbol(start, 0x40, name, unregister=True)
        recording.sample(MODULE_AT + 0x20, chain=[CONTEXT_KERNEL, MODULE_AT + 0x20])
    found = frames(recording.write(tmp_path / "d"), "--root", boot.write_root(root))
    assert [str(frame) for frame in found] == [
        "bpf_prog_1_first+0x20",
        "[unknown]",
        "bpf_prog_2_second+0x10",
        "[unknown]",
    ]


@pytest.mark.parametrize("flag", ["--vmlinux", "--kallsyms"])
def test_a_named_file_that_is_not_used_is_reported(boot, rebuilt, data, root, tmp_path, flag):
    wrong = write(
        tmp_path / "wrong", rebuilt.path if flag == "--vmlinux" else Boot(rebuilt).kallsyms()
    )
    for path in (wrong, tmp_path / "missing"):
        result = perfsym(
            "script", "-i", data, "--root", boot.write_root(root), flag, path, status=None
        )
        assert str(path) in result.stderr
