"""`perfsym record` on real kernels: modules, kcore, containers and the kernel's refusals."""

import functools
import re
from collections import Counter
from pathlib import Path

import pytest
from support import vm
from support.recording import SCRIPT, build_burn, parse_samples, samples_of
from support.tools import PERFSYM, compile_program, need, perfsym, run

pytestmark = pytest.mark.vm

# Each phase runs under its own name, so a sample says which module it should be in.
SWAP = f"""
whirlpool 400 hash wp512-generic
grep -e wp512 /proc/modules
{vm.MOVE_WP512}
grep -e wp512 -e streebog /proc/modules
streebog 400 hash streebog256-generic
whirlpool 400 hash wp512-generic
"""

SETUP = f"""
ln /usr/bin/burn /usr/bin/whirlpool
ln /usr/bin/burn /usr/bin/streebog
script() {{ perfsym {" ".join(SCRIPT)} "$@"; }}
refused() {{ name=$1; shift; if confined user "$@" 2>$name.err; then false; fi; }}
RECORD="perfsym record -F 499"

USER="$RECORD -N -o /tmp/user.data"
modprobe algif_hash
modprobe wp512
"""

ON_EVERY_KERNEL = """
$RECORD -o swap.data sh /swap >swap.places
script -i swap.data >swap.txt
cp -a /root/.debug cache

mkdir -p kcore.data/kcore_dir kcore.data.old/kcore_dir
touch kcore.data/data kcore.data.old/data kcore.data.old/kcore_dir/kcore
$RECORD -N --kcore -o kcore.data whirlpool 400 hash wp512-generic

sysctl -w kernel.perf_event_paranoid=2
confined user $USER --call-graph dwarf burn 200 2>user.err
cp /tmp/user.data .
"""

ON_ONE_KERNEL = """
# Without the right to use tracepoints, it compares /proc/modules.
rmmod wp512 streebog_generic
sleep 0.3
modprobe wp512
sysctl -w kernel.perf_event_paranoid=0 kernel.kptr_restrict=0
mkfifo /tmp/go /tmp/done
chmod 666 /tmp/go /tmp/done
(read -r _ </tmp/go; sh /swap >polled.places; echo >/tmp/done) &
confined user $RECORD -N -a -o /tmp/polled.data sh -c 'echo >/tmp/go; read -r _ </tmp/done'
script -f -i /tmp/polled.data >polled.txt

# The module comes in the first file, and is used in the second.
rmmod wp512
mkfifo /tmp/orders /tmp/acks
$RECORD -N -o rotated --switch-output --control fifo:/tmp/orders,/tmp/acks sh -c 'modprobe wp512
    echo snapshot >/tmp/orders; head -c5 /tmp/acks; whirlpool 400 hash wp512-generic'
cp "$(ls rotated.* | tail -n1)" later.data
script -i later.data >later.txt

burn 100000 bpf &
until grep -q 'bpf_prog.*burn' /proc/kallsyms; do sleep 0.1; done
$RECORD -N -a -o bpf.data burn 400
kill $!

mkdir /tmp/box
cp /usr/bin/boxed /tmp/box/burn
$RECORD --all-user --buildid-dir box-cache -o box.data unshare -m sh -c \
    'mount --bind /tmp/box/burn /usr/bin/burn; burn 400'

mount -t tmpfs -o size=64k tmpfs /mnt
if $RECORD -N --all-user --call-graph dwarf -o /mnt/full.data burn 100000 2>full.err; then false; fi
cp /mnt/full.data .

umount /sys/kernel/tracing
perfsym record -N -e 'sched:sched_process_e*' -o tracepoints.data true
mount -t tracefs tracefs /sys/kernel/tracing

sysctl -w kernel.perf_event_paranoid=1 kernel.kptr_restrict=1
confined user $USER true 2>hidden.err
sysctl -w kernel.perf_event_paranoid=2
refused kernel $USER -e cpu-clock:k true
refused cpus $USER -a true
refused other $USER -p 1 true
refused tracefs $USER -e sched:sched_switch true
refused kcore $USER --kcore true
(ulimit -l 0; refused locked $USER -m 64M true; confined user $USER --call-graph dwarf true)
sysctl -w kernel.perf_event_paranoid=3
refused all $USER true
"""


@pytest.fixture(scope="module", params=vm.KERNELS)
def kernel(request):
    return vm.kernel(request.param)


@pytest.fixture(scope="module")
def boot(tmp_path_factory):
    @functools.cache
    def boot_once(kernel):
        folder, compiler = tmp_path_factory.mktemp("record"), kernel.compiler
        programs = [
            build_burn(folder / "burn", compiler=compiler),
            build_burn(folder / "boxed", "-DLEAF=boxed_leaf", compiler=compiler),
            compile_program(folder / "confined", "confined.c", compiler=compiler),
        ]
        script = SETUP + ON_EVERY_KERNEL + (ON_ONE_KERNEL if kernel == vm.kernel("6.1") else "")
        modules, files = ("algif_hash", "wp512", *vm.FILLERS), {"/swap": SWAP}
        return vm.boot(kernel, folder, script, modules=modules, programs=programs, files=files)

    return boot_once


@pytest.fixture
def out(boot, kernel):
    return boot(kernel)


@pytest.fixture
def more(boot):
    return boot(vm.kernel("6.1"))


def leaves(samples):
    return Counter(sample.symbols[0] for sample in samples)


def assert_attributed_rightly(out, case):
    samples = parse_samples((out / f"{case}.txt").read_text())
    for phase, module, other, function in [
        ("whirlpool", "wp512", "streebog", "wp512_process_buffer"),
        ("streebog", "streebog", "wp512", "streebog_xlps"),
    ]:
        frames = [sample.frames[0] for sample in samples if sample.comm == phase]
        assert not [frame for frame in frames if other in frame[1]]
        named = [frame for frame in frames if frame[0] == function and module in frame[1]]
        assert len(named) > 10

    first, *later = re.findall(r"^(\w+) .* (0x\w+)", (out / f"{case}.places").read_text(), re.M)
    assert first not in later, "the module did not move"


def test_a_swapped_module_is_attributed_rightly(out):
    assert_attributed_rightly(out, "swap")


def test_a_swapped_module_is_noticed_without_tracepoints(more):
    assert_attributed_rightly(more, "polled")


def test_perf_follows_a_swapped_module_too(more):
    samples = samples_of(more / "swap.data", tool=need("perf"))
    seen = {(sample.comm, Path(sample.frames[0][1]).stem) for sample in samples}
    assert {("whirlpool", "wp512"), ("streebog", "streebog_generic")} <= seen
    assert not {("whirlpool", "streebog_generic"), ("streebog", "wp512")} & seen


def test_a_rotated_file_names_a_module_from_an_earlier_one(more):
    assert len(list(more.glob("rotated.*"))) == 2
    assert leaves(parse_samples((more / "later.txt").read_text()))["wp512_process_buffer"] > 10
    by_perf = samples_of(more / "later.data", tool=need("perf"))
    assert sum(Path(sample.frames[0][1]).stem == "wp512" for sample in by_perf) > 10


def test_modules_have_their_build_ids(kernel, out):
    listing = run(need("perf"), "buildid-list", "-i", out / "swap.data").stdout
    for file in kernel.module_files("wp512", "streebog_generic"):
        image = run(need("xz"), "-dcf", file, input=b"").stdout
        (out / "module").write_bytes(image)
        notes = run(need("readelf"), "-n", out / "module").stdout
        assert re.search(re.search(r"Build ID: (\w+)", notes)[1] + f" .*/{file.name}", listing)


def test_cached_kallsyms_names_the_kernel_elsewhere(out):
    def in_kernel(samples):
        return [each.frames[0] for each in samples if each.frames[0][1] == "[kernel.kallsyms]"]

    at_home = in_kernel(parse_samples((out / "swap.txt").read_text()))
    assert in_kernel(samples_of(out / "swap.data", "--buildid-dir", out / "cache")) == at_home
    assert at_home and "[unknown]" not in dict(at_home)


@pytest.mark.parametrize("tool", [PERFSYM, "perf"], ids=["perfsym", "perf"])
def test_kcore_names_modules_elsewhere(out, tool):
    samples = samples_of(out / "kcore.data", tool=need(tool))
    assert leaves(samples)["wp512_process_buffer"] > 10


def test_kcore_has_code_and_replaces_earlier_directories(out):
    text = perfsym("annotate", "--stdio", "-i", out / "kcore.data", "wp512_process_buffer").stdout
    assert re.search(r"\b(xor|eor)", text)
    assert (out / "kcore.data/kcore_dir/kcore").stat().st_size < 32 << 20
    assert {path.name for path in out.glob("kcore.data*")} == {"kcore.data", "kcore.data.old"}


def test_a_bpf_program_that_was_already_loaded(more):
    symbols = leaves(samples_of(more / "bpf.data"))
    assert any(re.fullmatch(r"bpf_prog_\w+_burn", symbol) for symbol in symbols)


def test_a_program_in_a_container_is_kept(more):
    assert (
        leaves(samples_of(more / "box.data", "--buildid-dir", more / "box-cache"))["boxed_leaf"]
        > 10
    )


def test_a_full_disk(more):
    assert "No space left on device" in (more / "full.err").read_text()
    times = [
        run(tool, "script", "-F", "time", "-i", more / "full.data") for tool in (PERFSYM, "perf")
    ]
    assert times[0].stdout.split() == times[1].stdout.split() != []


def test_tracepoints_without_a_mounted_tracefs(more):
    text = run(need("perf"), "script", "-i", more / "tracepoints.data").stdout
    assert "sched:sched_process_exec: filename=/bin/true" in text


def test_a_user_falls_back_to_user_mode(out):
    assert re.search("sampling (cpu-clock|cycles):u", (out / "user.err").read_text())
    samples = samples_of(out / "user.data", "-f")
    assert samples and all("kernel" not in sample.frames[0][1] for sample in samples)


@pytest.mark.parametrize(
    ("case", "explanation"),
    [
        ("hidden", "kernel.kptr_restrict=0"),
        ("kernel", "is 2, which forbids sampling the kernel.*perf_event_paranoid=1"),
        ("cpus", "is 2, which forbids sampling whole CPUs.*perf_event_paranoid=0"),
        ("all", "is 3, which forbids sampling at all.*perf_event_paranoid=2"),
        ("other", "thread 1 is not yours"),
        ("tracefs", "tracepoints need root"),
        ("kcore", "needs root"),
        ("locked", "locked-memory limit.*lower -m"),
    ],
)
def test_refusals_are_explained(more, case, explanation):
    assert re.search(explanation, (more / f"{case}.err").read_text())
