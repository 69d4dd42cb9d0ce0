"""A snapshot speaks only for what was there when it was taken, and the samples test a module."""

import json
import os
import re
import shutil
from collections import Counter

import pytest
from support.kernels import Boot, build_kernel, build_module, names, source
from support.objdump import disassemble
from support.perfdata import Recording
from support.tools import perfsym, run, shared, write

SLIDE = 0x1E00000
MODULE, GENERATED = 0xFFFFFFFF80100000, 0xFFFFFFFF80400000
UNKNOWN = "[unknown]"


@pytest.fixture(scope="module")
def first(kernel, demo):
    return Boot(kernel, SLIDE).load(demo, MODULE)


@pytest.fixture(scope="module")
def second(kernel, tmp_path_factory):
    """The next build at the same address. demo_new_helper is where demo_work was."""
    rebuilt = build_module(tmp_path_factory.mktemp("rebuilt"), "demo", "-DREBUILT")
    return Boot(kernel, SLIDE).load(rebuilt, MODULE)


def save(folder, recording, boot):
    """As `record --kcore` would, if `boot` is the kernel at the end."""
    boot.write_proc(folder / "kcore_dir")
    recording.write(folder / "data")
    return folder


def record_loads(*boots, has_ids=True, is_unloaded=False):
    """A sample in demo_work for each load in turn."""
    recording = Recording()
    Boot(boots[0].kernel, SLIDE).add_maps(recording)
    for boot in boots:
        (load,) = boot.loads
        build_id = load.module.build_id if has_ids else None
        recording.module_map(MODULE, load.size, "[demo]", build_id=build_id, time=None)
        recording.sample(boot.address("demo_work"))
        if is_unloaded or boot is not boots[-1]:
            recording.ksymbol(MODULE, load.size, "demo", kind=2, unregister=True)
    return recording


@pytest.fixture(params=["listed", "unlisted"])
def reloaded(first, second, tmp_path, request):
    """Its kcore_dir is of the second build, and says so only if it lists build-ids."""
    data = save(tmp_path / "data", record_loads(first, second), second)
    if request.param == "listed":
        write(data / "kcore_dir/build-ids", f"demo {second.loads[0].module.build_id} 0\n")
    return data


def test_an_earlier_build_gets_no_name_from_a_later_one(reloaded, root):
    assert names(reloaded, "--root", root) == [UNKNOWN, "demo_work+0x0"]


def test_an_earlier_build_has_the_names_and_bytes_of_its_own_file(reloaded, first, second, root):
    flags = "--root", root, "--module-dir", first.loads[0].module.path.parent
    assert names(reloaded, *flags) == ["demo_work+0x0"] * 2
    output = perfsym("annotate", "--json", "--patched", "-i", reloaded, *flags).stdout
    functions = {each["code"]["kind"]: each for each in json.loads(output)["functions"]}
    for kind, boot in ("file", first), ("kcore", second):
        code = bytes.fromhex("".join(each["bytes"] for each in functions[kind]["instructions"]))
        assert code == boot.bytes_at("demo_work", len(code))
    assert '"original"' not in output


def test_without_ids_only_the_last_load_can_be_the_snapshots(kernel, demo, second, root, tmp_path):
    elsewhere = Boot(kernel, SLIDE).load(demo, MODULE)
    data = save(tmp_path / "data", record_loads(elsewhere, second, has_ids=False), second)
    assert names(data, "--root", root)[0] == UNKNOWN


def test_a_build_that_came_after_the_last_recorded_one(first, second, root, tmp_path):
    data = save(tmp_path / "data", record_loads(first, is_unloaded=True), second)
    assert names(data, "--root", root) == [UNKNOWN]


def test_one_build_that_is_loaded_again_keeps_its_names(first, root, tmp_path):
    data = save(tmp_path / "data", record_loads(first, first), first)
    assert names(data, "--root", root) == ["demo_work+0x0"] * 2


def test_a_module_is_called_unverified_once(kernel, demo, root, tmp_path):
    boots = [Boot(kernel, SLIDE).load(demo, MODULE + offset) for offset in (0, 0x8000)]
    recording = Recording()
    for boot in boots:
        boot.add_maps(recording)
        recording.sample(boot.address("demo_work"))
    flags = "--root", boots[0].write_root(root, proc=False, module_files=True)
    result = perfsym("script", "-i", recording.write(tmp_path / "d"), *flags)
    assert result.stdout.count("demo_work") == 2
    assert "the names in [demo] are unverified" in result.stderr


def test_a_list_of_build_ids_as_an_editor_saves_it(first, second, root, tmp_path):
    data = save(tmp_path / "data", record_loads(first), second)
    listed = f"\ufeffdemo\t{second.loads[0].module.build_id.upper()} 0\r\n\r\n"
    write(data / "kcore_dir/build-ids", listed)
    assert names(data, "--root", root) == [UNKNOWN]
    assert "its build-id is" in source(data, "demo", "kcore_dir/kallsyms", "--root", root)["reason"]


def test_the_driver_that_was_rebuilt_on_a_real_kernel(tmp_path):
    run("tar", "-xf", shared("kernel/driver.tar.zst"), "-C", tmp_path, "--exclude=poke-perf")
    data = tmp_path / "driver/mods"

    def walkers(*flags):
        return Counter(re.findall(r"kt_walk_(v\d)", " ".join(names(data, *flags))))

    with_file = walkers("--module-dir", tmp_path / "driver/v1")
    assert sorted(with_file) == ["v1", "v2"]
    assert walkers() == {"v2": with_file["v2"]}


def keep(boot, cache, folder):
    root = boot.write_root(folder)
    perfsym("buildid-cache", "--buildid-dir", cache, "-k", root / "proc/kcore")
    shutil.rmtree(root)


def test_the_cache_has_each_build_and_each_boot(first, second, kernel, root, tmp_path):
    boots = first, second, Boot(kernel, 2 * SLIDE).load(first.loads[0].module, MODULE + 0x8000)
    cache = tmp_path / "cache"
    for boot in boots:
        keep(boot, cache, tmp_path / "machine")
    shutil.rmtree(cache / "[kernel.kcore]")
    assert len(list(cache.glob("*kernel.kallsyms*/*/kallsyms-*"))) == 2
    for boot in boots:
        data = boot.record(tmp_path / "d", "schedule", "demo_work", module_ids=True)
        assert names(data, "--root", root, "--buildid-dir", cache) == [
            "schedule+0x0",
            "demo_work+0x0",
        ]


@pytest.mark.parametrize("has_ids", [True, False])
def test_a_kallsyms_cached_for_a_later_build_names_no_module(
    first, second, root, tmp_path, has_ids
):
    data = first.record(tmp_path / "d", "schedule", "demo_work", module_ids=has_ids)
    os.utime(data, (0, data.stat().st_mtime - 60))
    keep(second, tmp_path / "cache", tmp_path / "machine")
    flags = "--root", root, "--buildid-dir", tmp_path / "cache"
    assert names(data, *flags) == ["schedule+0x0", UNKNOWN]


def cache_as_perf_does(cache, name, build_id, kallsyms):
    link = cache / ".build-id" / build_id[:2] / build_id[2:]
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(write(cache / name / build_id / "kallsyms", kallsyms).parent)


@pytest.mark.parametrize("has_files", [False, True])
@pytest.mark.parametrize("entry", ["[kernel.kallsyms]", "[demo]"])
def test_what_perf_cached_then_outranks_today(first, second, root, tmp_path, has_files, entry):
    data, cache = first.record(tmp_path / "d", "demo_work"), tmp_path / "cache"
    owner = first.loads[0].module if entry == "[demo]" else first.kernel
    cache_as_perf_does(cache, entry, owner.build_id, first.kallsyms())
    flags = "--root", second.write_root(root, module_files=has_files), "--buildid-dir", cache
    assert names(data, *flags) == ["demo_work+0x0"]


def test_the_name_of_perfs_entry_does_not_vouch_for_it(first, second, root, tmp_path):
    """perf reads the build-id when it starts, and copies kallsyms when it ends."""
    data, cache = first.record(tmp_path / "d", "demo_work", module_ids=True), tmp_path / "cache"
    cache_as_perf_does(cache, "[demo]", first.loads[0].module.build_id, second.kallsyms())
    assert names(data, "--root", root, "--buildid-dir", cache) == [UNKNOWN]


def test_perfs_entry_for_a_module_is_not_taken_for_ours(first, root, tmp_path):
    data, cache = first.record(tmp_path / "d", "demo_work", module_ids=True), tmp_path / "cache"
    cache_as_perf_does(cache, "[demo]", first.loads[0].module.build_id, first.kallsyms())
    flags = "--root", first.write_root(root, proc=False, module_files=True), "--buildid-dir", cache
    assert names(data, *flags) == ["demo_work+0x0"]


def test_an_exit_function_has_its_own_name(first, root, tmp_path):
    kallsyms = first.kallsyms() + f"{first.address('demo_exit'):x} T cleanup_module\t[demo]\n"
    flags = "--root", root, "--kallsyms", write(tmp_path / "kallsyms", kallsyms)
    assert names(first.record(tmp_path / "d", "demo_exit"), *flags) == ["demo_exit+0x0"]


GENERATED_CODE = {
    "ftrace_trampoline": "__builtin__ftrace",
    "kprobe_insn_page": "__builtin__kprobes",
    "bpf_trampoline_6442451000": "bpf",
    "bpf_prog_0123456789abcdef_filter": "bpf",
}


def list_generated_code(data, name):
    with (data / "kcore_dir/kallsyms").open("a") as kallsyms:
        print(f"{GENERATED:x} t {name}\t[{GENERATED_CODE[name]}]", file=kallsyms)


@pytest.mark.parametrize("name", GENERATED_CODE)
def test_code_that_is_older_than_the_recording(first, root, tmp_path, name):
    recording = Recording()
    first.add_maps(recording)
    for offset in -1, 0x10, 0x1000:
        recording.sample(GENERATED + offset)
    list_generated_code(save(tmp_path / "data", recording, first), name)
    assert names(tmp_path / "data", "--root", root) == [UNKNOWN, f"{name}+0x10", UNKNOWN]


def test_its_successor_lends_it_no_name(first, root, tmp_path):
    recording, name = Recording(), "bpf_prog_0123456789abcdef_filter"
    first.add_maps(recording)
    recording.sample(GENERATED)
    recording.ksymbol(GENERATED, 64, name)
    recording.sample(GENERATED)
    list_generated_code(save(tmp_path / "data", recording, first), name)
    assert names(tmp_path / "data", "--root", root) == [UNKNOWN, f"{name}+0x0"]


def test_another_boots_code_lends_it_no_name(first, kernel, root, tmp_path):
    data = first.record(tmp_path / "d", GENERATED)
    list_generated_code(save(tmp_path, Recording(), Boot(kernel)), "ftrace_trampoline")
    flags = "--root", root, "--kallsyms", tmp_path / "kcore_dir/kallsyms"
    assert names(data, *flags) == [UNKNOWN]


def instructions(image, slide=0):
    """Its addresses as objdump has them."""
    return [each.address + slide for each in disassemble(image.path, "-j", ".text")]


@pytest.mark.parametrize(
    "kept",
    [{"file"}, {"file", "kallsyms"}, {"kallsyms", "kcore"}],
    ids=lambda k: "+".join(sorted(k)),
)
def test_the_samples_catch_a_module_rebuilt_to_the_same_size(first, second, root, tmp_path, kept):
    places = instructions(first.loads[0].linked)
    data = first.record(tmp_path / "d", *places)

    def names_with(boot):
        boot.write_root(root, proc="kallsyms" in kept, module_files="file" in kept)
        if "kcore" not in kept:
            (root / "proc/kcore").unlink(missing_ok=True)
        return names(data, "--root", root)

    assert UNKNOWN not in names_with(first)
    assert names_with(second) == [UNKNOWN] * len(places)
    tested = f"{root}{first.loads[0].path}" if "file" in kept else "proc/kallsyms"
    assert "it is not what ran" in source(data, "demo", tested, "--root", root)["reason"]


def test_a_rebuilt_module_that_is_loaded_yields_to_the_right_file(first, second, root, tmp_path):
    data = first.record(tmp_path / "d", *instructions(first.loads[0].linked))
    flags = "--root", second.write_root(root), "--module-dir", first.loads[0].module.path.parent
    assert {name.partition("+")[0] for name in names(data, *flags)} == {"demo_work", "demo_rest"}
    output = perfsym("annotate", "--json", "-i", data, *flags).stdout
    assert {each["code"]["kind"] for each in json.loads(output)["functions"]} == {"file"}


def test_the_samples_catch_a_vmlinux_of_the_same_length(kernel, root, tmp_path):
    other, flags = build_kernel(tmp_path, "-O0"), ("--root", root, "-k", tmp_path / "vmlinux")
    boot = Boot(other, SLIDE)
    data = boot.record(tmp_path / "d", *instructions(other, SLIDE), kernel_id=False)
    assert UNKNOWN not in names(data, *flags)

    data = boot.record(tmp_path / "d", *instructions(kernel, SLIDE), kernel_id=False)
    assert set(names(data, *flags)) == {UNKNOWN}
    assert "it is not what ran" in source(data, "kernel", str(other.path), *flags)["reason"]


def test_what_the_kernel_patches_does_not_count_against_a_module(first, root, tmp_path):
    """A call may have become several short instructions, as a paravirt site does."""
    listing = disassemble(first.loads[0].linked.path)
    calls = [each.address for each in listing if each.code[0] == 0xE8]
    places = [call + offset for call in calls for offset in range(5)]
    data = first.record(tmp_path / "d", *places)
    assert len(places) >= 15
    assert UNKNOWN not in names(data, "--root", first.write_root(root, module_files=True))
