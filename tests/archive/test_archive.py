"""Archives: the same output anywhere, the recording given back, and bad archives refused."""

import filecmp
import io
import random
import shutil
import tarfile

import pytest
from support import jit, kernels, vm
from support.perfdata import GUEST_KERNEL, Recording
from support.tools import ROOT, compile_program, need, perf_record, perfsym, run, write

VIEWS = [
    "script",
    "script -G -F +srcline,+insn,+disasm,+dsoff",
    "script --no-inline --no-demangle --show-mmap-events",
    "report --stdio",
    "report --stdio --sort srcline --no-children",
    "annotate --stdio --no-source -l",
    "annotate --stdio --no-source --patched -M intel",
    "export --format folded -o -",
    "why",
    "buildid-list --with-hits",
]
VERSION_1 = ROOT / "tests/stored/archive-1"


def views(path, *flags, verbs=VIEWS):
    """What each verb prints, whatever the input is called."""
    results = (perfsym(*verb.split(), "-i", path, *flags, status=None) for verb in verbs)
    return [(result.returncode, result.stdout.removeprefix(str(path))) for result in results]


def assert_travels(recording, folder, *flags, remove=None):
    archive = folder / "run.psym"
    at_home = views(recording, *flags)
    assert at_home[0][0] == 0
    perfsym("archive", "-i", recording, "-o", archive, *flags)
    if remove:
        shutil.rmtree(remove)
    for verb, home, away in zip(VIEWS, at_home, views(archive), strict=True):
        assert home == away, verb
    return archive


@pytest.mark.parametrize("call_graph", ["fp", "dwarf,2048"])
def test_a_program_may_be_gone(tmp_path, call_graph):
    home = tmp_path / "home"
    home.mkdir()
    source = shutil.copy(ROOT / "examples/word_count.c", home)
    program = compile_program(home / "count", source, "-O2", "-g", "-fno-omit-frame-pointer")
    flags = "-N", "-e", "cpu-clock:u", "-F", 300, "--call-graph", call_graph
    recording = perf_record(tmp_path / "perf.data", *flags, program, source)
    listing = perfsym("annotate", "--stdio", "merge", "-i", recording).stdout
    perfsym("archive", "--source", "-i", recording)

    archive = assert_travels(recording, tmp_path, remove=home)
    assert "compare_words" in perfsym("script", "-i", archive).stdout
    assert "words[left++]" in listing
    assert "words[left++]" not in perfsym("annotate", "--stdio", "merge", "-i", archive).stdout
    assert perfsym("annotate", "--stdio", "merge", "-i", f"{recording}.psym").stdout == listing
    assert perfsym("resolve", "merge", "-i", archive).stdout.count("word_count.c") >= 1


@pytest.fixture(scope="module")
def boot(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kernel")
    boot = kernels.Boot(kernels.build_kernel(folder), slide=0x5600000)
    boot.load(kernels.build_module(folder, "demo"), 0xFFFFFFFFC0100000)
    return boot


def test_live_kernel_code_is_kept(boot, tmp_path):
    patches = {"schedule": b"\xcc"}
    root = boot.write_root(tmp_path / "root", module_files=True, vmlinux=True, patches=patches)
    recording = boot.record(tmp_path / "perf.data", "schedule", "startup", module_ids=True)
    archive = assert_travels(recording, tmp_path, "--root", root, remove=root)
    assert "int3" in perfsym("annotate", "--stdio", "schedule", "-i", archive).stdout


def test_a_guest_whose_maps_were_not_recorded(boot, tmp_path):
    boot.write_root(tmp_path / "guests/50")
    recording = Recording()
    recording.sample(boot.address("schedule"), pid=50, mode=GUEST_KERNEL)
    path, guests = recording.write(tmp_path / "perf.data"), tmp_path / "guests"
    archive = assert_travels(path, tmp_path, "--guestmount", guests, remove=guests)
    assert "schedule+0x0" in perfsym("script", "-i", archive).stdout


def test_jit_names_keep_their_times(tmp_path):
    dump = jit.Dump().load(10, 0, "first", 1).load(30, 0, "second", 2)
    write(tmp_path / jit.DUMP[1:], dump.data)
    recording = jit.record(tmp_path, [(4, 5), (4, 20), (4, 25), (4, 40)], with_dump=True)
    archive = assert_travels(recording, tmp_path, "--root", tmp_path, remove=tmp_path / "tmp")
    names = perfsym("script", "-F", "ip,sym", "-i", archive).stdout.split()[1::2]
    assert names == ["[unknown]", "first", "first", "second"]


@pytest.mark.parametrize("case", ["kcore", "arm64-kcore", "bpf", "tracepoints", "module-moved"])
def test_real_kernels(kernel_cases, tmp_path, case):
    recording = kernel_cases / case / "perf.data"
    archive = assert_travels(recording, tmp_path, "--root", kernel_cases / case / "root")
    perfsym("archive", "--extract", archive, cwd=tmp_path)
    run("diff", "-r", recording, tmp_path / "perf.data")


def test_an_archive_of_the_first_format_still_reads(tmp_path):
    archive = VERSION_1 / "word_count.psym"
    assert perfsym("script", "-F", "+srcline", "-i", archive).stdout.startswith(
        (VERSION_1 / "script.txt").read_text()
    )
    listing = perfsym("annotate", "--stdio", "merge", "-i", archive).stdout
    assert listing == (VERSION_1 / "annotate.txt").read_text()
    perfsym("archive", "--extract", archive, cwd=tmp_path)
    assert (tmp_path / "perf.data").read_bytes().startswith(b"PERFILE2")


def test_the_example_has_whole_stacks_and_samples_only_its_own_code():
    archive = ROOT / "examples/word_count.psym"
    result = perfsym("export", "--format", "folded", archive)
    assert all(line.startswith("word_count;_start;") for line in result.stdout.splitlines())
    assert ";main;count_distinct;sort_words;merge" in result.stdout and not result.stderr
    objects = perfsym("script", "-G", "-F", "ip,dso", "-i", archive).stdout.split()[1::2]
    assert set(objects) == {"(/tmp/example/word_count)"}


@pytest.fixture
def small(tmp_path):
    recording = Recording()
    recording.sample(0x1234)
    return recording


def test_tar_reads_it_and_it_is_private_and_repeatable(small, tmp_path):
    path = small.write(tmp_path / "run.data")
    for jobs in (1, 3):
        perfsym("archive", "-i", path, "-o", tmp_path / f"{jobs}.psym", "--jobs", jobs)
    archive = tmp_path / "1.psym"
    assert filecmp.cmp(archive, tmp_path / "3.psym", shallow=False)
    assert archive.stat().st_mode & 0o777 == 0o600
    need("zstd")
    assert run("tar", "-tf", archive).stdout.split() == ["manifest", "objects", "perf.data"]


def test_from_a_pipe(small, tmp_path):
    perfsym("archive", input=small.to_bytes(pipe=True), cwd=tmp_path)
    assert perfsym("script", "-F", "ip", "-i", tmp_path / "perf.data.psym").stdout.split() == [
        "1234"
    ]


def test_nothing_is_overwritten(small, tmp_path):
    path = small.write(tmp_path / "perf.data")
    assert "not overwriting" in perfsym("archive", "-i", path, "-o", path, status=2).stderr
    perfsym("archive", cwd=tmp_path)
    path.write_text("mine")
    assert "exists" in perfsym("archive", "-x", "perf.data.psym", cwd=tmp_path, status=1).stderr
    assert path.read_text() == "mine"


def test_only_an_archive_is_replaced_and_only_by_another(small, tmp_path):
    path, archive = small.write(tmp_path / "perf.data"), tmp_path / "run.psym"
    run(need("zstd"), path)
    assert "not overwriting" in perfsym("archive", path, "-o", f"{path}.zst", status=2).stderr
    for _ in range(2):
        perfsym("archive", path, "-o", archive)
    assert "not overwriting" in perfsym("flamegraph", path, "-o", archive, status=2).stderr
    assert "an archive already" in perfsym("archive", archive, status=2).stderr


def test_the_cache_can_be_checked_against_it(small, tmp_path):
    small.build_id("/bin/gone", "ab" * 20)
    perfsym("archive", small.write(tmp_path / "perf.data"))
    missing = perfsym("buildid-cache", "-M", tmp_path / "perf.data.psym").stdout
    assert missing.split() == ["ab" * 20, "/bin/gone"]


def pack(path, members):
    """Members are (name, bytes), or (name, text) for a link to that text."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.USTAR_FORMAT) as tar:
        for name, contents in members:
            member = tarfile.TarInfo(name)
            if isinstance(contents, str):
                member.type, member.linkname, contents = tarfile.SYMTYPE, contents, b""
            member.size = len(contents)
            tar.addfile(member, io.BytesIO(contents))
    path.write_bytes(run(need("zstd"), "-c", input=buffer.getvalue()).stdout)
    return path


MANIFEST = ("manifest", b"perfsym-archive 1\n")


@pytest.mark.parametrize(
    "members",
    [
        [("perf.data/data", b"x"), ("perf.data/../../escaped", b"x")],
        [("perf.data/kcore_dir/../../../escaped", b"x")],
        [("../escaped", b"x")],
        [
            ("perf.data", ".."),
            ("perf.data/kcore_dir", "../.."),
            ("perf.data/kcore_dir/escaped", b"x"),
        ],
    ],
)
def test_extraction_stays_in_its_folder(tmp_path, members):
    folder = tmp_path / "inside"
    folder.mkdir()
    perfsym(
        "archive", "-x", pack(tmp_path / "bad.psym", [MANIFEST, *members]), cwd=folder, status=None
    )
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bad.psym", "inside"]
    assert not any(path.is_symlink() for path in folder.rglob("*"))


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ([("manifest", b"perfsym-archive 2\n")], "a later perfsym"),
        ([("manifest", b"something else\n")], "manifest is not perfsym's"),
        ([MANIFEST, ("objects", b"\0")], "no member named perf.data"),
        ([MANIFEST, ("objects", b"\5ab"), ("perf.data", b"x")], "objects are damaged"),
    ],
)
def test_refusals(tmp_path, members, cause):
    errors = perfsym("script", "-i", pack(tmp_path / "bad.psym", members), status=1).stderr
    assert cause in errors and "bad.psym" in errors


def test_damage_is_noticed(tmp_path):
    whole, choose = (ROOT / "examples/word_count.psym").read_bytes(), random.Random(6)
    for position in [len(whole) - 1, *(choose.randrange(20, len(whole)) for _ in range(8))]:
        flipped = whole[:position] + bytes([whole[position] ^ 0x10]) + whole[position + 1 :]
        for damaged in (whole[:position], flipped):
            (tmp_path / "bad.psym").write_bytes(damaged)
            result = perfsym("script", "-i", tmp_path / "bad.psym", status=1)
            assert "bad.psym" in result.stderr and not result.stdout


@pytest.mark.vm
def test_after_a_reboot_into_another_kernel(tmp_path):
    show = """
        show() {
            perfsym script -i $1 >script.txt
            perfsym annotate --stdio --no-source --percent-limit 1 -i $1 >annotate.txt
        }
    """
    # A running kernel patches itself, as it does a second after its last perf event is closed.
    # So the archive is made between two listings, until those agree.
    record = """
        modprobe wp512
        perfsym record -g -F 300 -- sh -c 'dd if=/dev/urandom bs=4k count=4000 | md5sum'
        show perf.data
        until cmp annotate.txt earlier.txt; do
            mv annotate.txt earlier.txt
            rm -f run.psym
            perfsym archive -o run.psym
            show perf.data
        done
    """
    home = vm.boot(vm.kernel("6.1"), tmp_path / "home", show + record, modules=["wp512"])
    files = {"/run.psym": home / "run.psym"}
    away = vm.boot(vm.kernel("6.12"), tmp_path / "away", show + "show /run.psym", files=files)
    assert "chacha_permute+0x" in (home / "script.txt").read_text()
    assert "/proc/kcore" in (home / "annotate.txt").read_text()
    for name in ("script.txt", "annotate.txt"):
        assert (home / name).read_text() == (away / name).read_text()
