"""What listings of made-up kernels say of patches, types, BPF programs and dumps."""

import json
import re

import pytest
from support.kernels import Boot, add_bpf_program, build_kernel, build_module, source, vmcore
from support.perfdata import Recording
from support.tools import need, perfsym, run, write

SLIDE, MODULE = 0x1E00000, 0xFFFFFFFFC0000000
PATCHES = {
    "patched": bytes.fromhex("0f1f440000"),
    "patched+5": bytes.fromhex("eb030f1f00"),
    "patched+10": b"\x3e",
    "patched+13": bytes.fromhex("c3cccccccc"),
}


def listing(data, symbol, *flags):
    output = perfsym("annotate", "--json", "-i", data, symbol, *flags).stdout
    return json.loads(output)["functions"][0]["instructions"]


@pytest.mark.parametrize("in_module", [False, True])
def test_patches_have_kinds(tmp_path, in_module):
    boot = Boot(build_kernel(tmp_path, *["patched.c"][in_module:]), SLIDE)
    if in_module:
        boot.load(build_module(tmp_path, "demo", "patched.c"), MODULE)
    root = boot.write_root(tmp_path / "root", vmlinux=True, module_files=True, patches=PATCHES)
    data, flags = boot.record(tmp_path / "data", "patched"), ("--root", root, "--patched")

    rows = [row for row in listing(data, "patched", *flags) if "original" in row]
    assert [(row["patch"], row.get("routine", False)) for row in rows] == [
        ("ftrace", True),
        ("static key", False),
        ("lock prefix", False),
        ("return thunk", True),
    ]
    text = perfsym("annotate", "--stdio", "-i", data, *flags).stdout
    assert "1 ftrace, 1 return thunk" in text and "int3" not in text
    assert re.findall(r"\] \[(.*)\]", text) == ["static key", "lock prefix"]
    assert perfsym("annotate", "--stdio", "-v", "-i", data, *flags).stdout.count("[patched;") == 4


def test_the_filling_after_a_shorter_jump_is_padding(tmp_path):
    boot = Boot(build_kernel(tmp_path, "patched.c"), SLIDE)
    patches = {"patched": bytes.fromhex("eb03 cccccc")}
    root = boot.write_root(tmp_path / "root", vmlinux=True, patches=patches)
    data = boot.record(tmp_path / "data", "patched")
    assert "int3" in perfsym("annotate", "--stdio", "-i", data, "--root", root).stdout
    text = perfsym("annotate", "--stdio", "--patched", "-i", data, "--root", root).stdout
    assert "jmp" in text and "int3" not in text


def test_a_patch_does_not_take_over_the_access_that_it_replaces(tmp_path):
    boot = Boot(build_kernel(tmp_path, "patched.c"), SLIDE)
    # cmpxchg16b %gs:(%rsi) for the call; pushf, pop %rax and a shorter nop for the nop.
    patches = {"patched": bytes.fromhex("65480fc70e 9c 58 0f1f00")}
    root = boot.write_root(tmp_path / "root", vmlinux=True, patches=patches)
    data = boot.record(tmp_path / "data", "patched")
    perfsym("archive", "-i", data, "--root", root, "-o", kept := tmp_path / "kept.psym")
    for path, *flags in (data, "--root", root), (kept,):
        rows = listing(path, "patched", "--code-with-type", *flags)
        assert [row["access"]["type"] for row in rows[:3]] == [
            "(unknown)",
            "(stack operation)",
            "(stack operation)",
        ]


@pytest.mark.parametrize("arch", ["x86_64", "aarch64"])
@pytest.mark.parametrize("in_sysfs", [False, True])
def test_types_come_from_btf_without_dwarf(tmp_path, arch, in_sysfs):
    kernel = build_kernel(tmp_path, "faults.c", arch=arch)
    run(need("pahole"), f"--btf_encode_detached={tmp_path / 'btf'}", kernel.path)
    added = [] if in_sysfs else [f"--add-section=.BTF={tmp_path / 'btf'}"]
    run(need(f"{arch}-linux-gnu-objcopy"), "--strip-debug", *added, kernel.path)
    boot = Boot(kernel, SLIDE)
    root = boot.write_root(tmp_path / "root", vmlinux=not in_sysfs)
    if in_sysfs:
        write(root / "sys/kernel/btf/vmlinux", tmp_path / "btf")
    rows = listing(
        boot.record(tmp_path / "data", "fault"), "fault", "--code-with-type", "--root", root
    )
    fields = [(a["type"], a["field"]) for row in rows if "field" in (a := row.get("access", {}))]
    assert fields == [("struct item", "weight")]


def test_a_function_goes_before_its_alias_for_the_loader(tmp_path, kernel):
    module = build_module(tmp_path, "demo", "-DALIASED")
    boot = Boot(kernel).load(module, MODULE)
    data = boot.record(tmp_path / "data", "cleanup_module")
    for files in False, True:
        root = boot.write_root(tmp_path / f"root{files}", module_files=files)
        assert "demo_exit" in perfsym("script", "-i", data, "--root", root).stdout


@pytest.fixture(scope="module")
def dumped(tmp_path_factory, kernel, demo):
    folder = tmp_path_factory.mktemp("dumped")
    boot = Boot(kernel, SLIDE).load(demo, MODULE)
    root = boot.write_root(folder / "root", proc=False, vmlinux=True, module_files=True)
    return boot, boot.record(folder / "data", "schedule", "demo_work"), root


def test_a_vmcore_gives_the_code_that_ran(dumped, tmp_path):
    boot, data, root = dumped
    core = write(tmp_path / "vmcore", vmcore(boot, {"schedule": b"\xcc", "demo_work": b"\xcc"}))
    for symbol in "schedule", "demo_work":
        assert listing(data, symbol, "--root", root, "--kcore", core)[0]["text"] == "int3"


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"SYMBOL(_stext)": "ffffffff81001000"}, "from another boot"),
        ({"BUILD-ID": "ab" * 20}, "build"),
        ({"BUILD-ID": None, "OSRELEASE": "6.2.0-other"}, "it is for kernel 6.2.0-other"),
    ],
)
def test_a_vmcore_is_judged_by_its_note(dumped, tmp_path, changes, reason):
    boot, data, root = dumped
    core = write(tmp_path / "vmcore", vmcore(boot, {"demo_work": b"\xcc"}, **changes))
    flags = "--root", root, "--kcore", core
    assert listing(data, "demo_work", *flags)[0]["text"] != "int3"
    verdict = source(data, "kernel", "vmcore", "-v", *flags)
    assert verdict["verdict"] == "rejected" and reason in verdict["reason"]


def test_a_dump_that_was_cut_short_is_named(dumped, tmp_path):
    boot, data, root = dumped
    core = write(tmp_path / "vmcore", vmcore(boot)[:8192])
    flags = "--root", root, "--kcore", core
    assert f"{core} is not used" in perfsym("annotate", "--stdio", "-i", data, *flags).stderr
    assert "cut short" in source(data, "kernel", "vmcore", "-v", *flags)["reason"]


def test_a_compressed_dump_is_named(dumped, tmp_path):
    _, data, root = dumped
    core = write(tmp_path / "vmcore", b"KDUMP   ".ljust(4096, b"\0"))
    result = perfsym("annotate", "--stdio", "-i", data, "--root", root, "--kcore", core)
    assert "makedumpfile -E" in result.stderr


def bpf_recording(*programs):
    recording = Recording()
    for lines in programs:
        add_bpf_program(recording, MODULE, b"\x90\x90\x90\xc3", lines)
    recording.sample(MODULE + 1)
    return recording


def test_a_bpf_program_has_its_recorded_lines(tmp_path):
    lines = [(0, 12, "\tint a = f();"), (2, 0, ""), (3, 14, "\treturn a;")]
    data = bpf_recording(lines, lines).write(tmp_path / "data")
    perfsym("archive", "--source", "-i", data, "-o", kept := tmp_path / "kept.psym")
    for path in data, kept:
        assert [row.get("line") for row in listing(path, "bpf_prog_00000000000000ab_probe")] == [
            12,
            12,
            None,
            14,
        ]
        text = perfsym("annotate", "--stdio", "-i", path).stdout
        assert re.search(r"a.bpf.c:12 +int a = f\(\);", text)
        assert "Lines from the recording" in text


def test_two_sources_of_one_bpf_program_give_no_lines(tmp_path):
    data = bpf_recording([(0, 12, "a")], [(0, 13, "a")]).write(tmp_path / "data")
    rows = listing(data, "bpf_prog_00000000000000ab_probe")
    assert len(rows) == 4 and not any("line" in row for row in rows)
