"""Names and lines for modules, on made-up kernels."""

import os
import time

import pytest
from support.binaries import why
from support.kernels import Boot, build_kernel, build_module, frames, names, source, source_line
from support.perfdata import Recording
from support.tools import need, perfsym, run, write

SLIDE = 0x1E00000
FIRST, SECOND, THIRD = 0xFFFFFFFFC0100000, 0xFFFFFFFFC0200000, 0xFFFFFFFFC0300000
PLACES = "demo_work+4", "demo_rest", "demo_complain+8", "demo_exit+4"
NAMES = ["demo_work+0x4", "demo_rest+0x0", "demo_complain+0x8", "demo_exit+0x4"]
UNKNOWN = ["[unknown]"] * len(PLACES)


@pytest.fixture(scope="module")
def rebuilt(tmp_path_factory):
    return build_module(tmp_path_factory.mktemp("rebuilt"), "demo", "-DREBUILT")


@pytest.fixture(scope="module")
def other(tmp_path_factory):
    return build_module(tmp_path_factory.mktemp("other"), "the-other")


@pytest.fixture
def boot(kernel, demo):
    return Boot(kernel, SLIDE).load(demo, FIRST)


@pytest.fixture(params=[True, False], ids=["ids", "no-ids"])
def has_ids(request):
    return request.param


@pytest.fixture
def data(boot, tmp_path, has_ids):
    return boot.record(tmp_path / "perf.data", *PLACES, module_ids=has_ids)


def installed(boot, root):
    return root / boot.loads[0].path[1:]


@pytest.mark.parametrize("arch", ["x86_64", "aarch64"])
def test_a_file_alone_places_every_text_section(root, tmp_path, arch):
    boot = Boot(build_kernel(tmp_path, arch=arch), SLIDE)
    boot.load(build_module(tmp_path, "demo", arch=arch), 0xFFFFFFFF80000000)
    data = boot.record(tmp_path / "d", *PLACES)
    assert names(data, "--root", boot.write_root(root, proc=False, module_files=True)) == NAMES


def test_a_call_through_the_plt_is_not_given_to_the_last_function(root, tmp_path):
    boot = Boot(build_kernel(tmp_path, arch="aarch64"), SLIDE)
    boot.load(build_module(tmp_path, "demo", arch="aarch64"), 0xFFFFFFFF80000000)
    (plt,) = (each.address for each in boot.loads[0].linked.sections if each.name == ".plt")
    data = boot.record(tmp_path / "d", -(-plt // 64) * 64 + 12)
    assert names(data, "--root", boot.write_root(root, module_files=True)) == [".plt+0xc"]


@pytest.mark.parametrize("packer", ["xz", "zstd", "gzip"])
def test_compressed_file(boot, root, tmp_path, packer):
    path = installed(boot, boot.write_root(root, proc=False, module_files=True))
    run(need(packer), "-q", path)
    path.unlink(missing_ok=True)
    assert names(boot.record(tmp_path / "d", *PLACES), "--root", root) == NAMES


@pytest.mark.parametrize("folder", ["lib/modules/{}/updates", "usr/lib/modules/{}/kernel"])
def test_a_file_is_found_where_it_is_installed_now(demo, data, root, folder):
    write(root / folder.format(demo.release) / "demo.ko", demo.path)
    assert names(data, "--root", root) == NAMES


def test_only_unverified_sources_warn(boot, data, root, has_ids):
    result = perfsym("script", "-i", data, "--root", boot.write_root(root, module_files=True))
    assert "demo_work" in result.stdout
    assert len(result.stderr.splitlines()) == (0 if has_ids else 1)


def test_module_dir_and_dashes(kernel, other, root, tmp_path):
    boot = Boot(kernel, SLIDE).load(other, FIRST)
    recording = Recording()
    recording.module_map(FIRST, boot.loads[0].size, "[the_other]")
    recording.sample(boot.address("the_other_work+1"))
    data = recording.write(tmp_path / "d")
    write(tmp_path / "tree/drivers/misc/the-other.ko", other.path)
    assert names(data, "--root", root) == ["[unknown]"]
    assert names(data, "--root", root, "--module-dir", tmp_path / "tree") == ["the_other_work+0x1"]
    boot.write_root(root, proc=False, module_files=True)
    assert names(data, "--root", root) == ["the_other_work+0x1"]


def test_module_dir_picks_the_recorded_build(boot, demo, rebuilt, root, tmp_path):
    write(tmp_path / "tree/a/demo.ko", rebuilt.path)
    write(tmp_path / "tree/b/demo.ko", demo.path)
    data = boot.record(tmp_path / "d", *PLACES, module_ids=True)
    assert names(data, "--root", root, "--module-dir", tmp_path / "tree") == NAMES


def test_build_id_cache(boot, demo, root, tmp_path):
    write(tmp_path / "cache/.build-id" / demo.build_id[:2] / demo.build_id[2:] / "elf", demo.path)
    data = boot.record(tmp_path / "d", *PLACES, module_ids=True)
    assert names(data, "--root", root, "--buildid-dir", tmp_path / "cache") == NAMES


def test_debug_file_gives_names_and_lines_in_every_section(boot, demo, root, tmp_path, has_ids):
    boot.write_root(root, proc=False, module_files=True)
    debug_file = write(root / f"usr/lib/debug{boot.loads[0].path}.debug", b"")
    run("objcopy", "--only-keep-debug", demo.path, debug_file)
    run("strip", "--strip-debug", installed(boot, root))
    markers = "work", "complain", "exit"
    places = "demo_work+4", "demo_complain+5", "demo_exit"
    data = boot.record(tmp_path / "d", *places, module_ids=has_ids)
    out = perfsym("script", "-i", data, "--root", root, "-F", "ip,sym,srcline").stdout
    for marker in markers:
        assert f"module.c:{source_line('module.c', marker)}" in out


@pytest.mark.parametrize("slide", [SLIDE, 0x4000000], ids=["reloaded", "rebooted"])
def test_it_is_where_the_recording_says(kernel, demo, other, data, root, slide):
    Boot(kernel, slide).load(other, FIRST).load(demo, SECOND).write_root(root)
    found = frames(data, "--root", root)
    assert [str(frame) for frame in found] == NAMES
    assert {frame.owner for frame in found} == {"demo"}


def test_unloaded_and_replaced(kernel, other, data, root):
    Boot(kernel, SLIDE).load(other, FIRST).write_root(root)
    assert names(data, "--root", root) == UNKNOWN


def test_another_module_at_its_path(boot, other, data, root):
    write(installed(boot, root), other.path)
    assert names(data, "--root", root) == UNKNOWN
    assert names(data, "--root", boot.write_root(root)) == NAMES


def test_rebuilt_and_installed_but_not_reloaded(boot, rebuilt, data, root):
    write(installed(boot, boot.write_root(root)), rebuilt.path)
    assert names(data, "--root", root) == NAMES
    assert source(data, "demo", f"{installed(boot, root)}", "--root", root)["verdict"] == "rejected"


def test_rebuilt_file_against_a_saved_kallsyms(boot, rebuilt, data, root, tmp_path):
    write(installed(boot, root), rebuilt.path)
    saved = write(tmp_path / "kallsyms", boot.kallsyms())
    assert names(data, "--root", root, "--kallsyms", saved) == NAMES


def test_rebuilt_and_reloaded(boot, kernel, rebuilt, root, tmp_path):
    Boot(kernel, SLIDE).load(rebuilt, FIRST).write_root(root, module_files=True)
    data = boot.record(tmp_path / "d", *PLACES, module_ids=True)
    assert names(data, "--root", root) == UNKNOWN
    forced = perfsym("script", "-i", data, "--root", root, "--trust-symbols")
    assert "demo_new_helper" in forced.stdout
    assert "demo" in forced.stderr


def test_rebuilt_with_another_size(kernel, data, root, tmp_path):
    larger = build_module(tmp_path, "demo", "-DBALLAST=4096")
    Boot(kernel, SLIDE).load(larger, SECOND).write_root(root, module_files=True)
    assert names(data, "--root", root) == UNKNOWN


def test_file_for_another_release(boot, data, root, tmp_path):
    write(installed(boot, root), build_module(tmp_path, "demo", release="6.1.1-test").path)
    assert names(data, "--root", root) == UNKNOWN


def test_under_a_rebuilt_kernel_only_an_id_will_do(demo, data, root, tmp_path, has_ids):
    Boot(build_kernel(tmp_path, "-DREBUILT")).load(demo, SECOND).write_root(root, module_files=True)
    assert names(data, "--root", root) == (NAMES if has_ids else UNKNOWN)


def test_a_file_changed_after_the_recording(boot, demo, tmp_path):
    path = write(tmp_path / "demo.ko", demo.path)
    recording = Recording()
    recording.module_map(FIRST, boot.loads[0].size, path)
    recording.sample(boot.address("demo_work"))
    data = recording.write(tmp_path / "d")
    for age, expected in ((-60, "demo_work+0x0"), (60, "[unknown]")):
        os.utime(data, (time.time() - age,) * 2)
        assert names(data) == [expected]


def test_one_id_on_several_modules_is_no_evidence(boot, demo, other, root, tmp_path):
    boot.load(other, SECOND).write_root(root, module_files=True)
    recording = Recording()
    for load in boot.loads:
        recording.module_map(load.start, load.size, load.path, build_id=demo.build_id)
    recording.sample(boot.address("the_other_work"))
    assert names(recording.write(tmp_path / "d"), "--root", root) == ["the_other_work+0x0"]


@pytest.mark.parametrize("has_files", [True, False])
def test_since_6_4_maps_overlap(root, tmp_path, has_files):
    release = {"release": "6.12.0-test"}
    boot = Boot(build_kernel(tmp_path, **release), SLIDE)
    boot.load(build_module(tmp_path, "demo", "-DBALLAST=40000", **release), FIRST, data_at=SECOND)
    boot.load(build_module(tmp_path, "inner", **release), FIRST + 0x2000, data_at=THIRD)
    boot.write_root(root, proc=not has_files, module_files=has_files)
    # The last two lie in the first module's map, but are not its code.
    data = boot.record(tmp_path / "d", *PLACES, "inner_work", FIRST + 0x1800, FIRST + 0x8000)
    assert names(data, "--root", root) == [*NAMES, "inner_work+0x0", "[unknown]", "[unknown]"]


def test_a_symbol_never_reaches_into_the_next_module(kernel, demo, other, root, tmp_path):
    boot = Boot(kernel, SLIDE).load(demo, FIRST, data_at=SECOND)
    data = boot.record(tmp_path / "d", FIRST + 0xFFF, FIRST + 0x1000)
    boot.load(other, FIRST + 0x1000, data_at=THIRD).write_root(root)
    assert [frame.symbol for frame in frames(data, "--root", root)] == ["demo_exit", "[unknown]"]


def test_damaged_files_do_no_harm(boot, demo, root, tmp_path):
    data = boot.record(tmp_path / "d", *PLACES)
    whole = demo.path.read_bytes()
    table = int.from_bytes(whole[0x28:0x30], "little")
    for at in range(table + 64, len(whole), 100):
        write(installed(boot, root), whole[:at] + b"\xff" * 6 + whole[at + 6 :])
        out = perfsym("script", "-i", data, "--root", root, "-F", "ip,sym,insn,srcline").stdout
        assert f"{boot.address('demo_work+4'):x}" in out


@pytest.mark.parametrize(
    "path", ["[demo]", "/home/me/demo.ko", "RELEASE/updates/dkms/demo.ko", "RELEASE/kernel/demo.ko"]
)
def test_only_a_module_in_tree_is_sought_in_a_package(boot, demo, root, tmp_path, path):
    recording = Recording()
    recording.module_map(FIRST, boot.loads[0].size, path.replace("RELEASE", "/lib/modules/6.1"))
    recording.sample(boot.address("demo_work+4"))
    data = recording.write(tmp_path / "d")
    (problem,) = why(data, "--root", root)["problems"]
    is_in_tree = "/kernel/" in path
    assert ("linux-image" in problem["fix"]) == is_in_tree
    assert ("tree" in problem["cause"]) != is_in_tree
    assert "--module-dir" in problem["fix"]
    assert names(data, "--root", root, "--module-dir", demo.path.parent) == NAMES[:1]
