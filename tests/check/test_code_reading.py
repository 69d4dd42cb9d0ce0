"""`perfsym check code-reading`."""

import json
import os
import shutil

import pytest
from support.binaries import loads_of, map_program, record_at, symbols_of
from support.perfdata import Recording
from support.tools import compile_program, need, perfsym, shell_script


def check(*flags, **options):
    return json.loads(perfsym("check", "code-reading", "--json", *flags, **options).stdout)


def passes_of(result):
    return {(each["object"].split("/")[-1], each["source"]): each for each in result["passes"]}


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    need("objdump")
    return compile_program(tmp_path_factory.mktemp("reading") / "demo", "-O1", "-g", "annotated.c")


@pytest.fixture(scope="module")
def recording(demo):
    """Two samples at every byte of `work`."""
    work = symbols_of(demo)["work"]
    addresses = [*range(work.address, work.address + work.size)] * 2
    return record_at(demo.parent / "perf.data", demo, addresses)


def test_every_distinct_address_in_a_few_runs(demo, recording, tmp_path):
    counting = shell_script(tmp_path / "objdump", f'echo >>{tmp_path}/runs; exec objdump "$@"')
    result = check("-i", recording, "--objdump", counting)
    size = symbols_of(demo)["work"].size
    assert (result["compared"], result["differing"], result["skipped"]) == (size, 0, 0)
    assert len((tmp_path / "runs").read_text()) == 2


def test_a_changed_byte_fails(demo, recording, tmp_path):
    address = symbols_of(demo)["work"].address + 2
    (load,) = (load for load in loads_of(demo) if "E" in load.flags)
    data = bytearray(demo.read_bytes())
    data[address - load.address + load.offset] ^= 0xFF
    (tmp_path / "changed").write_bytes(data)
    swapping = shell_script(
        tmp_path / "objdump", f'exec objdump $(echo "$@" | sed "s|{demo}|{tmp_path}/changed|")'
    )
    text = perfsym("check", "code-reading", "-i", recording, "--objdump", swapping, status=3).stdout
    assert "FAILED" in text and f"{address:#x}: perfsym reads" in text
    assert ", 3 differing" in text


def test_a_silent_objdump_passes_nothing(recording, tmp_path):
    result = check(
        "-i", recording, "--objdump", shell_script(tmp_path / "objdump", "true"), status=3
    )
    assert result["differing"] == result["compared"] > 0


def test_a_failing_objdump_passes_nothing(recording, tmp_path):
    failing = shell_script(tmp_path / "objdump", "echo no luck >&2; exit 1")
    result = check("-i", recording, "--objdump", failing, status=1)
    assert result["compared"] == 0 and "no luck" in result["passes"][0]["why_skipped"]


def test_without_objdump_the_message_names_the_package(recording, tmp_path):
    result = perfsym("check", "code-reading", "-i", recording, env={"PATH": tmp_path}, status=1)
    assert "binutils" in result.stderr


def test_what_is_skipped_is_listed_and_never_passes(demo, tmp_path):
    recording = Recording()
    recording.kernel_map(0xFFFFFFFF81000000, 0x1000)
    bias = map_program(recording, demo)
    for address in (0xFFFFFFFF81000010, 0xFFFF800000000000, 0x10, bias + 0x1100):
        recording.sample(address)
    path = recording.write(tmp_path / "perf.data")
    result = check("-i", path, "--root", tmp_path, status=1)
    assert (result["compared"], result["skipped"]) == (0, 5)
    reasons = {each["why_skipped"] for each in result["passes"]}
    assert reasons == {"no vmlinux", "no kcore", "no kernel object", "no map", "no file"}


def test_objdump_does_not_follow_a_link_out_of_the_root(demo, recording, tmp_path):
    link = tmp_path / demo.relative_to("/")
    link.parent.mkdir(parents=True)
    link.symlink_to("/only-in-this-root")
    shutil.copy(demo, tmp_path / "only-in-this-root")
    assert check("-i", recording, "--root", tmp_path)["compared"] > 0


def test_the_running_vdso(tmp_path):
    need("objdump")
    recording = Recording(arch=os.uname().machine, release=os.uname().release)
    recording.mmap(1, 0x7000_0000_0000, 0x2000, "[vdso]")
    recording.sample(0x7000_0000_0000 + 0xA00)
    assert check("-i", recording.write(tmp_path / "perf.data"))["compared"] == 1


def test_without_a_recording_it_samples_itself(tmp_path):
    need("objdump")
    result = perfsym("check", "code-reading", "--json", status=None, cwd=tmp_path)
    if "cannot sample this process" in result.stderr:
        pytest.skip("sampling is not permitted here")
    assert result.returncode == 0, result.stdout + result.stderr
    assert passes_of(json.loads(result.stdout))["perfsym", "file"]["compared"] > 0
    assert list(tmp_path.iterdir()) == []
