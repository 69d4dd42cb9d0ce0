"""inject -b: the right ids are added, no doubtful one is, and the records stay as they were."""

import os
import re
import shutil
import stat

import pytest
from support.perfdata import CONTEXT_USER, Recording
from support.tools import compile_program, need, perf_record, perfsym, run

IDS = {"leaf": "11" * 20, "caller": "22" * 16, "idle": "33" * 20}
PAGE = 0x1000


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("libraries")
    (folder / "empty.c").write_text("void function(void) {}\n")
    for name, build_id in IDS.items():
        flags = ["-shared", f"-Wl,--build-id=0x{build_id},-z,noseparate-code,-z,max-page-size=4096"]
        compile_program(folder / name, *flags, folder / "empty.c")
    return folder


@pytest.fixture
def folder(built, tmp_path):
    for name in IDS:
        shutil.copy(built / name, tmp_path)
    return tmp_path


@pytest.fixture
def recording(folder):
    recording = Recording(arch=os.uname().machine)
    for index, name in enumerate(IDS, 1):
        recording.mmap(1, index << 20, PAGE, folder / name, inode=(folder / name).stat().st_ino)
    recording.sample(1 << 20, chain=[CONTEXT_USER, 1 << 20, (2 << 20) + 8])
    return recording


def listed(path):
    lines = perfsym("buildid-list", "-i", path).stdout.splitlines()
    return {os.path.basename(line[41:]): line.split()[0] for line in lines if line[0] != " "}


def only(*names):
    return {name: IDS[name] for name in names}


def injected(recording, folder, *flags):
    perfsym("inject", *flags, "-i", recording.write(folder / "in"), "-o", folder / "out")
    return listed(folder / "out")


def kernel_records(path):
    return re.findall(r"PERF_RECORD_(?:MMAP|SAMPLE).*", perfsym("script", "-D", "-i", path).stdout)


@pytest.mark.parametrize("from_pipe", [False, True])
@pytest.mark.parametrize("to_pipe", [False, True])
@pytest.mark.parametrize("compressed", [None, 1])
def test_sampled_objects_and_callers_get_ids(recording, folder, from_pipe, to_pipe, compressed):
    if compressed:
        need("zstd")
    source, out = folder / "in", folder / "out"
    recording.write(source, pipe=from_pipe, compressed=compressed)
    flags = ["-i", "-" if from_pipe else source, "-o", "-" if to_pipe else out]
    result = perfsym("inject", "-b", *flags, input=source.read_bytes())
    if to_pipe:
        out.write_bytes(result.stdout)
    assert listed(out) == only("leaf", "caller")
    assert kernel_records(out) == kernel_records(source)
    assert IDS["leaf"] in run(need("perf"), "buildid-list", "-i", out).stdout


def test_a_pipe_has_no_empty_feature_for_a_newer_perf_to_misread(recording, folder):
    piped = perfsym("inject", "-b", "-i", recording.write(folder / "in"), input=b"").stdout
    sizes = re.findall(
        rb"\[(\w+)\]: PERF_RECORD_FEATURE", perfsym("script", "-D", input=piped).stdout
    )
    assert sizes and b"0x10" not in sizes


def test_the_scope_follows_the_flags(recording, folder):
    assert injected(recording, folder) == {}
    assert injected(recording, folder, "--buildid-all") == IDS


def test_recorded_ids_stay_as_they_are(recording, folder):
    recording.build_id(folder / "leaf", "99" * 20)
    assert injected(recording, folder, "-b") == {"leaf": "99" * 20, **only("caller")}


@pytest.mark.parametrize("flags", [[], ["--trust-symbols"]])
def test_a_replaced_file_gives_no_id(recording, folder, flags):
    os.replace(folder / "idle", folder / "leaf")
    assert injected(recording, folder, "-b", *flags) == only("caller")


def test_a_file_that_changed_gives_no_id_now_or_later(recording, folder):
    source = recording.write(folder / "in")
    written = source.stat().st_mtime_ns
    os.utime(folder / "leaf", ns=(written + 1, written + 1))
    result = perfsym("inject", "-b", "-i", source, "-o", folder / "once")
    assert "leaf: no build-id added" in result.stderr
    perfsym("inject", "-b", "-i", folder / "once", "-o", folder / "twice")
    assert listed(folder / "twice") == only("caller")


def test_a_path_that_held_two_files_gets_no_id(recording, folder):
    recording.mmap(2, 1 << 20, PAGE, folder / "leaf", inode=(folder / "leaf").stat().st_ino + 1)
    recording.sample(1 << 20, pid=2)
    assert injected(recording, folder, "-b") == only("caller")


def test_a_foreign_recording_gets_no_ids(recording, folder):
    recording.features[6] = recording.string("s390x")
    recording.kernel_map(0xFFFFFFFF81000000, 1 << 24)
    recording.sample(0xFFFFFFFF81000010)
    assert injected(recording, folder, "-b") == {}


def test_trace_data_and_features_are_copied(recording, folder):
    trace = bytes(range(256)) * 2000
    recording.raw(recording.frame(71, 0, recording.words(len(trace), 0, 0, 0, 0)) + trace)
    recording.sample(1 << 20)
    recording.features[8] = recording.string("Some CPU")
    injected(recording, folder, "-b")
    assert recording.data() in (folder / "out").read_bytes()
    assert "cpudesc : Some CPU" in perfsym("script", "--header-only", "-i", folder / "out").stdout


def test_the_output_is_private_and_keeps_what_it_replaces(recording, folder):
    path = recording.write(folder / "perf.data")
    perfsym("inject", "-b", "-i", path, "-o", path)
    assert listed(path) == only("leaf", "caller")
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert (folder / "perf.data.old").read_bytes() == recording.to_bytes()


def test_a_failure_leaves_nothing_behind(folder):
    source = Recording(byte_order=">").write(folder / "in")
    before = set(folder.iterdir())
    assert "byte order" in perfsym("inject", "-i", source, "-o", folder / "out", status=1).stderr
    assert set(folder.iterdir()) == before


def test_a_real_recording_gets_the_ids_that_perf_gives_it(tmp_path):
    source, ours, theirs = tmp_path / "in", tmp_path / "ours", tmp_path / "theirs"
    work = ["dd", "if=/dev/zero", "of=/dev/null", "bs=64", "count=200000"]
    perf_record(source, "-B", "-N", "-e", "cpu-clock", "-g", "--", *work)
    perfsym("inject", "-b", "-i", source, "-o", ours)
    run("perf", "inject", "-b", "-i", source, "-o", theirs)
    expected = run("perf", "buildid-list", "-i", theirs).stdout.splitlines()
    found = run("perf", "buildid-list", "-i", ours).stdout.splitlines()
    # perf also lists the vdso when nothing touched it.
    assert set(found) >= {line for line in expected if " /" in line.strip()} != set()
    samples = [run("perf", "script", "-G", "-i", path).stdout for path in (source, ours)]
    assert samples[0] == samples[1]
