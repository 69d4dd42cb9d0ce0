"""`annotate` finds each function that a flame graph has a box for: by offset, and among callers."""

import json
import shutil
import subprocess

import pytest
from support.binaries import symbols_of
from support.kernels import Boot, build_kernel, build_module
from support.perfdata import CONTEXT_KERNEL, GUEST_KERNEL, Recording
from support.tools import need, perfsym, run
from support.views import Program, Scenario, folded

MODULE = 0xFFFFFFFF80100000


def listings(data, name, *flags, **options):
    text = perfsym("annotate", "--json", "-i", data, name, *flags, **options).stdout
    return json.loads(text)["functions"]


def found(data, name, *flags, **options):
    """The name and the number of samples of each listing."""
    return [(f["symbol"], sum(f["samples"])) for f in listings(data, name, *flags, **options)]


def refusal(data, name):
    return perfsym("annotate", "-i", data, name, status=1).stderr


def offset_of(program, function):
    return symbols_of(program.path)[function].address


def add_process(scenario, pid, program, stacks, path=None):
    """Another process, with its own load of a program."""
    base = 0x5555_0000_0000
    scenario.addresses.update({name: base + at for name, at in program.offsets.items()})
    scenario.comm(pid, "demo")
    scenario.mmap(pid, base, 0x4000, path or program.path, build_id=program.build_id)
    return scenario.add(stacks, pid=pid)


def copy_of(program, path):
    path.parent.mkdir(exist_ok=True)
    return shutil.copy(program.path, path)


@pytest.mark.parametrize("stacks", [{"main;render;parse": 2}, {"main;render;sys_read": 2}])
def test_every_stripped_function_of_the_folded_stacks(tmp_path, stacks):
    program = Program(tmp_path / "build")
    starts = {f"demo+{each.address:#x}": each.address for each in symbols_of(program.path).values()}
    run(need("strip"), program.path)
    data = Scenario(program).add(stacks).save(tmp_path / "data")
    (stack,) = folded("-i", data, "-o", "-")
    names = [name for name in stack.split(";") if "+" in name]
    assert len(names) >= 2
    for name in names:
        (listing,) = listings(data, name)
        assert int(listing["instructions"][0]["address"], 16) == starts[name]
        assert listing["samples"] == [2 * stack.endswith(name)]


def test_any_offset_in_a_named_function(program, tmp_path):
    data = Scenario(program).add({"main;parse": 3}).save(tmp_path / "data")
    assert found(data, f"demo+{offset_of(program, 'parse'):#x}") == [("parse", 3)]
    assert found(data, f"demo+{program.offsets['parse']:#x}") == [("parse", 3)]
    assert found(data, f"demo+{program.offsets['render']:#x}") == [("render", 0)]


def test_names_that_mean_nothing(program, tmp_path):
    data = Scenario(program).add({"main;parse": 1}).save(tmp_path / "data")
    at = offset_of(program, "parse")
    for name, offset in ("demo", 0x10), ("demo", 2**64 - 1), ("dem", at), ("demo@x", at):
        message = refusal(data, f"{name}+{offset:#x}")
        assert f"object '{name}'" in message and f"at offset {offset:#x}" in message
    for name in "absent", "demo+0x", f"demo+{at}", f"demo+{at:#x}z", f"demo+{2**64 + at:#x}":
        assert f"on a call chain has a function '{name}'" in refusal(data, name)


def test_a_plus_in_the_name_of_the_object(program, tmp_path):
    path = copy_of(program, tmp_path / "lib+0x1++.so.6")
    data = add_process(Scenario(program), 200, program, {"parse": 1}, path).save(tmp_path / "data")
    assert found(data, f"lib+0x1++.so.6+{program.offsets['parse']:#x}") == [("parse", 1)]


def test_a_symbol_that_looks_like_an_offset_wins(tmp_path):
    program = Program(tmp_path / "build")
    name = f"demo+{offset_of(program, 'parse'):#x}"
    run(need("objcopy"), "--redefine-sym", f"render={name}", program.path)
    data = Scenario(program).add({"main;parse": 1}).save(tmp_path / "data")
    assert found(data, name) == [(name, 0)]


def test_a_tag_picks_the_build(program, rebuilt, tmp_path):
    scenario = Scenario(program).add({"main;parse": 1})
    data = add_process(scenario, 200, rebuilt, {"main;parse;sys_read": 2}).save(tmp_path / "data")
    for build, samples in (program, 1), (rebuilt, 0):
        tag = build.build_id[:8]
        for name in f"demo@{tag}+{offset_of(build, 'parse'):#x}", f"parse@{tag}":
            (listing,) = listings(data, name)
            assert (listing["object"], listing["samples"]) == (str(build.path), [samples])


def test_the_loads_of_a_build_give_one_listing(program, tmp_path):
    scenario = Scenario(program).add({"main;render": 1})
    for pid in 200, 300:
        path = copy_of(program, tmp_path / str(pid) / "demo")
        add_process(scenario, pid, program, {"main;parse": 2}, path)
    data = scenario.save(tmp_path / "data")
    for function, samples in ("parse", 4), ("render", 1), ("main", 0):
        offsets = offset_of(program, function), program.offsets[function]
        for name in function, *(f"demo+{at:#x}" for at in offsets):
            assert found(data, name) == [(function, samples)]


def test_an_object_that_only_calls(program, rebuilt, tmp_path):
    scenario = Scenario(program).add({"main;render;sys_read": 1})
    path = copy_of(program, tmp_path / "copy" / "demo")
    add_process(scenario, 200, program, {"main;sys_read": 1}, path)
    data = add_process(scenario, 300, rebuilt, {}).save(tmp_path / "data")
    for name in "main", "render", "parse":
        assert found(data, name) == [(name, 0)]
    # The rebuilt program is mapped, but on no call chain.
    assert "function 'newcomer'" in refusal(data, "newcomer")


def test_a_caller_in_a_pipe(program, tmp_path):
    path = Scenario(program).add({"main;sys_read": 1}).write(tmp_path / "data", pipe=True)
    with subprocess.Popen([need("cat"), path], stdout=subprocess.PIPE) as cat:
        assert found("-", "main", stdin=cat.stdout) == [("main", 0)]


def test_an_archive_has_only_sampled_code(tmp_path):
    program = Program(tmp_path / "build")
    parse, main = (f"demo+{offset_of(program, name):#x}" for name in ("parse", "main"))
    for leaf in "parse", "sys_read":
        data = Scenario(program).add({f"main;{leaf}": 1}).save(tmp_path / leaf)
        perfsym("archive", "-i", data, "-o", tmp_path / f"{leaf}.psym")
    program.path.unlink()
    assert found(tmp_path / "parse.psym", parse) == [("parse", 1)]
    for archive in "parse.psym", "sys_read.psym":
        for name in "main", main:
            assert "code of sampled functions only" in refusal(tmp_path / archive, name)


@pytest.fixture(scope="module")
def boot(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kernel")
    return Boot(build_kernel(folder), 0x1E00000).load(build_module(folder, "user"), MODULE)


def test_the_kernel_and_a_module_that_only_calls(boot, tmp_path):
    recording = Recording(release=boot.kernel.release)
    boot.add_maps(recording)
    ip, caller = boot.address("schedule"), boot.address("user_work+8")
    recording.sample(ip, chain=[CONTEXT_KERNEL, ip, caller])
    boot.write_proc(tmp_path / "kcore_dir")
    recording.write(tmp_path / "data")
    assert found(tmp_path, f"[kernel.kallsyms]+{ip + 1:#x}") == [("schedule", 1)]
    for name in "user_work", f"[user]+{caller - MODULE:#x}":
        assert found(tmp_path, name) == [("user_work", 0)]


def test_a_guest(boot, tmp_path):
    recording = Recording(release=boot.kernel.release)
    boot.add_maps(recording, guest=77)
    for function in "schedule", "user_work":
        recording.sample(boot.address(function), pid=77, mode=GUEST_KERNEL)
    boot.write_root(tmp_path / "guests" / "77")
    data, flags = recording.write(tmp_path / "data"), ("--guestmount", tmp_path / "guests")
    name = f"[guest.kernel.kallsyms.77]+{boot.address('schedule+1'):#x}"
    assert found(data, name, *flags) == [("schedule", 1)]
    name = f"[user]+{boot.address('user_work') - MODULE:#x}"
    assert found(data, name, *flags) == [("user_work", 1)]
