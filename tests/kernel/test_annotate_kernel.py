"""Annotating kernel code, and checking how it is read: made-up, recorded and booted kernels."""

import json
import lzma
import re
from types import SimpleNamespace

import pytest
from support import vm
from support.kernels import Boot, build_kernel, build_module, source_line
from support.perfdata import Recording
from support.recording import build_burn
from support.tools import need, perfsym, shell_script, write

SLIDE = 0x1E00000
FIRST, SECOND = 0xFFFFFFFF80100000, 0xFFFFFFFF80200000
KERNEL = "[kernel.kallsyms]"
NOP = bytes.fromhex("0f1f440000")


def annotate(data, *flags, **options):
    """With no objdump, nor anything else, on the path."""
    return perfsym("annotate", "--stdio", "-i", data, *flags, env={"PATH": ""}, **options)


def listing(data, symbol, *flags):
    return json.loads(annotate(data, "--json", symbol, *flags).stdout)["functions"][0]


def targets(function, *flows):
    wanted = [each for each in function["instructions"] if not flows or each["flow"] in flows]
    return {each.get("target") for each in wanted}


def patched(function):
    return [(e["text"], e["original"]) for e in function["instructions"] if "original" in e]


def passes_in(text):
    return {(e["object"].split("/")[-1], e["source"]): e for e in json.loads(text)["passes"]}


def check(data, *flags, **options):
    return passes_in(
        perfsym("check", "code-reading", "--json", "-i", data, *flags, **options).stdout
    )


# Made-up kernels


@pytest.fixture(scope="module")
def made_up(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made-up")
    boot = Boot(build_kernel(folder), SLIDE).load(build_module(folder, "library"), FIRST)
    boot.load(build_module(folder, "user", "-DCALLS=library_rest", depends="library"), SECOND)
    places = "cpu_startup_entry", "schedule", "start_kernel", "user_work", "user_complain"
    root = boot.write_root(folder / "root", vmlinux=True, module_files=True)
    return SimpleNamespace(boot=boot, root=root, data=boot.record(folder / "perf.data", *places))


def test_live_bytes_with_the_lines_of_vmlinux(made_up):
    text = annotate(made_up.data, "schedule", "--root", made_up.root).stdout
    assert re.search(r"Bytes from \S+/proc/kcore \(the code as it is now", text)
    assert re.search(r"Lines from \S+/boot/vmlinux", text)
    assert re.search(rf"vmlinux.c:{source_line('vmlinux.c', 'schedule')}\n", text)
    assert f" {made_up.boot.address('schedule'):x}:  " in text


def test_vmlinux_is_listed_at_link_addresses(made_up):
    function = listing(made_up.data, "schedule", "--root", made_up.root, "--no-kcore")
    assert (
        int(function["instructions"][0]["address"], 16) == made_up.boot.address("schedule") - SLIDE
    )
    assert "jiffies" in targets(function)


@pytest.mark.parametrize("flags", [[], ["--no-kcore"]], ids=["kcore", "file"])
def test_targets_across_modules(made_up, flags):
    function = listing(made_up.data, "user_work", "--root", made_up.root, *flags)
    assert targets(function, "call") == {"schedule", "library_rest", "user_complain"}
    assert {"jiffies", "user_count"} <= targets(function)
    call = f"call   {made_up.boot.address('schedule'):x} <schedule>"
    assert call in [each["text"] for each in function["instructions"]]
    assert source_line("module.c", "work") in {e.get("line") for e in function["instructions"]}


def test_a_call_that_cannot_be_linked_has_a_name_but_no_address(made_up, tmp_path):
    root = made_up.boot.write_root(tmp_path, proc=False, module_files=True)
    function = listing(made_up.data, "user_work", "--root", root)
    assert targets(function, "call") == {"schedule", "library_rest", "user_complain"}
    assert "call   ? <schedule>" in [each["text"] for each in function["instructions"]]


def test_an_address_that_two_modules_held_has_no_name(made_up, tmp_path):
    recording = Recording(release=made_up.boot.kernel.release)
    made_up.boot.add_maps(recording)
    recording.sample(made_up.boot.address("user_work"))
    recording.module_map(FIRST, 0x1000, "[successor]", time=recording.now + 1000)
    function = listing(recording.write(tmp_path / "perf.data"), "user_work", "--root", made_up.root)
    assert targets(function, "call") == {"schedule", None, "user_complain"}


def test_patches_are_marked_and_relocations_are_not(made_up, tmp_path):
    boot = made_up.boot
    root = boot.write_root(
        tmp_path, vmlinux=True, module_files=True, patches={"cpu_startup_entry": NOP}
    )
    flags = "--root", root, "--patched"
    ((live, original),) = patched(listing(made_up.data, "cpu_startup_entry", *flags))
    assert live == "nopl   0x0(%rax,%rax,1)" and original.endswith("<do_idle>")
    assert f"{live}  [patched; the file has: {original}]" in annotate(made_up.data, *flags).stdout
    assert patched(listing(made_up.data, "user_complain", *flags)) == []


def test_patched_says_when_it_cannot_compare(made_up):
    result = annotate(made_up.data, "schedule", "--root", made_up.root, "--no-kcore", "--patched")
    assert "compared nothing" in result.stderr


def test_without_code_the_message_says_what_to_do(made_up):
    flags = "--root", made_up.root, "--no-kcore", "--ignore-vmlinux"
    assert "--vmlinux" in annotate(made_up.data, "schedule", *flags, status=1).stderr


def test_check_reads_again_when_the_kernel_patches_itself(made_up, tmp_path):
    root = made_up.boot.write_root(tmp_path / "root")
    later = write(tmp_path / "later", made_up.boot.kcore({"schedule": NOP}))
    script = f'cat {later} 1<>{root}/proc/kcore; exec {need("objdump")} "$@"'
    objdump = shell_script(tmp_path / "objdump", script)
    passes = check(made_up.data, "--root", root, "--objdump", objdump)
    assert (passes[KERNEL, "kcore"]["compared"], passes[KERNEL, "kcore"]["differing"]) == (2, 0)


def test_check_makes_a_pass_with_each_source(made_up, tmp_path):
    need("objdump")
    root = made_up.boot.write_root(tmp_path, vmlinux=True, module_files=True)
    (module,) = root.rglob("user.ko")
    write(module.with_suffix(".ko.xz"), lzma.compress(module.read_bytes()))
    module.unlink()
    passes = check(made_up.data, "--root", root)
    assert {key: (each["compared"], each["skipped"]) for key, each in passes.items()} == {
        (KERNEL, "vmlinux"): (3, 0),
        (KERNEL, "kcore"): (2, 1),  # .init.text was freed
        ("[user]", "module"): (2, 0),
        ("[user]", "kcore"): (2, 0),
    }


# Recorded kernels


@pytest.mark.parametrize("case", ["kcore", "arm64-kcore"])
@pytest.mark.parametrize("symbol", ["chacha_permute", "wp512_process_buffer"])
def test_recorded_kcore_agrees_with_perf(kernel_cases, case, symbol):
    if case == "arm64-kcore":
        need("llvm-objdump")
    folder = kernel_cases / case
    text = annotate(folder / "perf.data", symbol, "--root", folder / "root").stdout
    row = re.compile(r"^ +([\d.]+) : +(ffff\w+):", re.MULTILINE)
    theirs = row.findall((folder / f"perf-annotate-{symbol}.txt").read_text())
    assert len(theirs) > 100 and row.findall(text)[: len(theirs)] == theirs


@pytest.mark.parametrize("case", ["kcore", "arm64-kcore"])
def test_every_direct_branch_in_a_recorded_kcore_has_a_name(kernel_cases, case):
    if case == "arm64-kcore":
        need("llvm-objdump")
    folder = kernel_cases / case
    text = annotate(folder / "perf.data", "--root", folder / "root").stdout
    branches = re.findall(r":  (?:j\w+|call|bl?|b\.\w+) +ffff\w+( <.*>)?$", text, re.MULTILINE)
    assert len(branches) > 500 and all(branches)


@pytest.mark.parametrize("source", ["kcore", "vmlinux"])
def test_per_cpu_variables_have_names(kernel_cases, source):
    folder = kernel_cases / "kcore"
    flags = ["--no-kcore", "-k", kernel_cases / "vmlinux"] if source == "vmlinux" else []
    text = annotate(folder / "perf.data", "--root", folder / "root", *flags).stdout
    names = re.findall(r"# 1fb40( <.*>)?$", text, re.MULTILINE)
    assert len(names) > 10 and set(names) == {" <__preempt_count>"}


def test_recorded_patches(kernel_cases):
    folder = kernel_cases / "kcore"
    flags = "--root", folder / "root", "--vmlinux", kernel_cases / "vmlinux", "--patched"
    functions = json.loads(annotate(folder / "perf.data", "--json", *flags).stdout)["functions"]
    (module,) = (each for each in functions if each["symbol"] == "wp512_process_buffer")
    assert patched(module)[0][1].endswith("<__fentry__>")
    # A KASLR relocation would show as the same instruction with another address.
    pairs = [pair for function in functions for pair in patched(function)]
    assert len(pairs) > 100
    assert [
        pair
        for pair in pairs
        if pair[0].startswith(("mov", "lea", "cmp")) and pair[0][:7] == pair[1][:7]
    ] == []


def test_check_on_recorded_kernels(kernel_cases):
    need("objdump")
    x86, arm64 = kernel_cases / "kcore", kernel_cases / "arm64-kcore"
    passes = check(x86 / "perf.data", "--root", x86 / "root", "-k", kernel_cases / "vmlinux")
    for name, source in ((KERNEL, "vmlinux"), ("[wp512]", "module")):
        assert passes[name, source]["compared"] == passes[name, "kcore"]["compared"] > 5
    passes = check(arm64 / "perf.data", "--root", arm64 / "root")
    assert passes[KERNEL, "vmlinux"]["why_skipped"] == "no vmlinux"
    assert passes[KERNEL, "kcore"]["compared"] > 5 and passes["[wp512]", "module"]["compared"] > 5


# Booted kernels

# Changes the first byte of each row of a dump. /proc/kcore is not dumped: there, it moves the
# file offsets that objdump gives by one byte.
CHANGING_OBJDUMP = r"""#!/bin/sh
objdump "$@" | sed -E -e 's/^( [0-9a-f]+ )../\1f1/' -e '/ load[0-9]/s/0(  2\*\*)/1\1/'
"""

SCRIPT = """
modprobe -a algif_hash wp512
perfsym record -N -F 499 -o perf.data burn 1000 hash wp512-generic
# Under emulation objdump needs minutes for all of vmlinux, so one of its functions must do.
function=$(perfsym script -F ip,sym,dso | awk '/kernel.kallsyms/ && !found++ { print $2 }')
check="perfsym check code-reading --json"
$check -i perf.data --symbols $function,wp512_process_buffer >recorded.json
$check -i perf.data --symbols $function,wp512_process_buffer --objdump /changing >changed.json ||
    echo $? >status
$check --ignore-vmlinux >own.json
$check --ignore-vmlinux --objdump /changing >own-changed.json || echo $? >>status
perfsym annotate -i perf.data --json --patched wp512_process_buffer >module.json
perfsym annotate -i perf.data --json --patched vfs_read >kernel.json

echo 'user:x:1000:1000::/tmp:/bin/sh' >/etc/passwd
chmod 755 / /out
for level in 1 2 3; do
    echo $level >/proc/sys/kernel/perf_event_paranoid
    su user -c '/usr/bin/perfsym check code-reading --ignore-vmlinux' >paranoid-$level 2>&1 ||
        echo $? >status-$level
done
"""


@pytest.fixture(scope="module", params=["6.1", "6.12"])
def booted(request, tmp_path_factory):
    kernel, folder = vm.kernel(request.param), tmp_path_factory.mktemp("booted")
    programs = [build_burn(folder / "burn", compiler=kernel.compiler), "objdump"]
    return vm.boot(
        kernel,
        folder,
        SCRIPT,
        modules=["algif_hash", "wp512"],
        programs=programs,
        files={"/changing": CHANGING_OBJDUMP},
        debug=True,
    )


@pytest.mark.vm
def test_check_compares_every_kind_and_notices_a_change(booted):
    good = passes_in((booted / "recorded.json").read_text())
    changed = passes_in((booted / "changed.json").read_text())
    module = "[wp512]"
    for key in ((KERNEL, "vmlinux"), (KERNEL, "kcore"), (module, "module"), (module, "kcore")):
        assert good[key]["compared"] > 0 and good[key]["differing"] == 0
        assert changed[key]["differing"] > 0
    assert (booted / "status").read_text() == "3\n3\n"

    own = passes_in((booted / "own.json").read_text())
    changed = passes_in((booted / "own-changed.json").read_text())
    for key in (("perfsym", "file"), (KERNEL, "kcore")):
        assert own[key]["compared"] > 0 and own[key]["differing"] == 0
        assert changed[key]["differing"] > 0


@pytest.mark.vm
def test_check_says_what_a_user_may_not_do(booted):
    assert "no access to /proc/kcore" in (booted / "paranoid-1").read_text()
    assert "only user code is checked" in (booted / "paranoid-2").read_text()
    assert not (booted / "status-2").exists()
    assert "perf_event_paranoid" in (booted / "paranoid-3").read_text()
    assert (booted / "status-3").read_text() == "1\n"


@pytest.mark.vm
@pytest.mark.parametrize("name", ["kernel", "module"])
def test_running_code_with_lines_and_patches(booted, name):
    (function,) = json.loads((booted / f"{name}.json").read_text())["functions"]
    assert function["code"]["path"] == "/proc/kcore" and function["code"]["current"]
    assert function["lines_from"].startswith("/usr/lib/debug")
    assert any(each.get("file", "").endswith(".c") for each in function["instructions"])
    assert any(original.endswith("<__fentry__>") for _, original in patched(function))
