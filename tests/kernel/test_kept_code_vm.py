"""`record` keeps the kernel's code that will be gone. Each recording is read on the host, which has
nothing of the guest but what `record` kept."""

import functools
import itertools
import json
import re

import pytest
from support import vm
from support.kernels import build_kernel, build_module, frames, source_line
from support.recording import build_burn, samples_of
from support.tools import PROGRAMS, compile_program, need, perfsym, run

pytestmark = pytest.mark.vm

BUILDS = {"one": 11, "two": 22, "quick": 33, "failing": 44, "fileless": 55}

# Each phase runs under its build's name, so a sample says which names it should have.
DEVELOP = """
cd /tmp
build() { cp /builds/$1.ko driver.ko; }
as() { name=$1; shift; sh -c "printf $name >/proc/self/comm; $*"; }
work() { as $1 'read -r _ </proc/busy || true'; }
kept() { until [ -f /root/.debug/*driver*/$(cat /builds/$1.id)/$2 ]; do sleep 0.1; done; }

build one; insmod driver.ko init_ms=200; work one; kept one elf; rmmod driver
# A path makes the shell start a new program, which ends before the recorder can look at it.
build quick; /bin/insmod driver.ko; work quick; kept quick elf; rmmod driver
build failing; insmod /tmp/driver.ko init_ms=200 fails=1 || kept failing elf
cat /builds/fileless.ko | kernel_loader module init_ms=1000000 &
kept fileless symbols.init
echo 200 >/sys/module/driver/parameters/init_ms
wait; work fileless; rmmod driver
build two; insmod driver.ko init_ms=200; work two; kept two elf
rm driver.ko
"""

MODULES = """
RECORD="perfsym record -F 499 -e cpu-clock"
$RECORD --kcore -o develop.data sh -e /develop 2>develop.err
mv /root/.debug develop.cache

# Loaded before the recording, and rebuilt between two of them.
$RECORD -o - cat /proc/busy >earlier.data
rmmod driver
insmod /builds/one.ko
perfsym record -a -g -e sched:sched_switch -e lock:contention_begin -e lock:contention_end \
    -o later.data sh -c 'cat /proc/busy & cat /proc/busy; wait'
cp /proc/kallsyms later.kallsyms
mv /root/.debug cache

echo 1 >/sys/module/driver/parameters/warns
cat /proc/busy
dmesg | grep 'RIP: .*driver\\|pc : .*driver' >oops.txt
perfsym resolve --json --callers --module-dir /oops <oops.txt >oops.json
perfsym resolve --json -k /other/vmlinux --module-dir /other schedule 'demo_work [demo]' >other.json
"""

# Another process than the recorded one turns the tracer on, and then off.
GENERATED_CODE = """
TRACING=/sys/kernel/tracing
echo vfs_write >$TRACING/set_ftrace_filter
echo function >$TRACING/current_tracer
# At the instruction after ftrace's, which may follow an endbr64.
probe() { echo p:probe vfs_write+$1 >$TRACING/kprobe_events; }
probe 5 || probe 9
echo 1 >$TRACING/events/kprobes/probe/enable
kernel_loader fentry ksys_write &
attached=$!
until grep -q ksys_write $TRACING/enabled_functions; do sleep 0.1; done

mkfifo /tmp/go /tmp/done
(for filter in '>>$TRACING/set_ftrace_filter echo one_work' 'echo nop >$TRACING/current_tracer'; do
    read -r _ </tmp/go; eval "$filter"; echo >/tmp/done
done) &
$RECORD -N -o generated.data sh -ec '
    step() { echo >/tmp/go; read -r _ </tmp/done; }
    grep "\\[bpf\\]\\|__builtin__" /proc/kallsyms >generated.kallsyms
    timeout 2 dd if=/dev/zero of=/dev/null bs=1 || true
    burn 200 bpf
    cat /proc/busy; step; cat /proc/busy; step' 2>generated.err
kill $attached
"""


@pytest.fixture(scope="module")
def boot(tmp_path_factory):
    @functools.cache
    def boot_once(kernel):
        folder, files = tmp_path_factory.mktemp("kept"), {"/develop": DEVELOP}
        for name, step in BUILDS.items():
            flags = f"-DBUILD={name}", f"-DSTEP={step}"
            module = kernel.build_module(folder / name, PROGRAMS / "kernel/driver.c", *flags)
            notes = run(need("readelf"), "-n", module).stdout
            files[f"/builds/{name}.ko"] = module
            files[f"/builds/{name}.id"] = re.search(r"Build ID: (\w+)", notes)[1]
        files["/oops/driver.ko"] = files["/builds/one.ko"]
        files["/other/vmlinux"] = build_kernel(folder / "other").path
        files["/other/demo.ko"] = build_module(folder / "other", "demo").path
        programs = [
            build_burn(folder / "burn", compiler=kernel.compiler),
            compile_program(folder / "kernel_loader", "kernel_loader.c", compiler=kernel.compiler),
        ]
        script = MODULES + (GENERATED_CODE if kernel.arch == "amd64" else "")
        return vm.boot(kernel, folder, script, programs=programs, files=files)

    return boot_once


@pytest.fixture(params=vm.KERNELS)
def out(boot, request):
    return boot(vm.kernel(request.param))


@pytest.fixture(params=["6.1", "6.12"])
def x86(boot, request):
    return boot(vm.kernel(request.param))


def in_driver(data, *flags):
    return [each for each in samples_of(data, *flags) if "driver" in each.frames[0][1]]


def listing(data, symbol, *flags):
    output = perfsym("annotate", "--json", "-i", data, *flags, symbol).stdout
    (function,) = json.loads(output)["functions"]
    return function


@pytest.mark.parametrize("kept_in", ["kcore_dir", "cache"])
def test_each_load_has_its_own_names_with_those_of_its_init_code(out, kept_in):
    data, cached = out / "develop.data", ("--buildid-dir", out / "develop.cache")
    samples = in_driver(data) if kept_in == "kcore_dir" else in_driver(data / "data", *cached)
    names = [sample.symbols[0] for sample in samples]
    assert "[unknown]" not in names
    busy = (name for name in names if name.endswith(("_start", "_work")))
    assert [name for name, _ in itertools.groupby(busy)] == [
        *("one_start", "one_work", "quick_work", "failing_start"),
        *("fileless_start", "fileless_work", "two_start", "two_work"),
    ]
    for sample in samples:
        assert sample.symbols[0] == f"{sample.comm}_work" or "_work" not in sample.symbols[0]


@pytest.mark.parametrize("symbol", ["one_start", "one_work", "fileless_start", "two_work"])
def test_each_load_has_its_own_bytes(x86, symbol):
    function = listing(x86 / "develop.data", symbol, "--patched")
    step = BUILDS[symbol.partition("_")[0]]
    (add,) = (each for each in function["instructions"] if f"${step:#x},%e" in each["text"])
    assert "original" not in add


def test_reports_tell_the_builds_apart(out):
    text = perfsym("report", "--stdio", "-i", out / "develop.data", "-s", "dso,sym").stdout
    builds = dict(re.findall(r"\[driver\]@(\w+) +\[k\] ([a-z]+)_(?:work|start)", text))
    assert sorted(builds.values()) == sorted(BUILDS)


def test_a_module_whose_file_is_not_kept_is_mentioned(out):
    assert (out / "develop.err").read_text().count("file of module driver was not found") == 1


def test_a_later_recording_takes_no_name_from_an_earlier_one(out):
    for data, build in ("earlier.data", "two"), ("later.data", "one"):
        flags = "--buildid-dir", out / "cache"
        found = {each.symbol for each in frames(out / data, *flags) if each.owner == "driver"}
        assert "[unknown]" not in found
        assert {name for name in found if name.endswith("_work")} <= {f"{build}_work"}
        assert found & {"two_work", "driver_show"}


def test_a_module_that_was_loaded_before_has_its_bytes(x86):
    function = listing(x86 / "earlier.data", "two_work", "--buildid-dir", x86 / "cache")
    assert function["code"]["kind"] == "recording"
    assert any(f"${BUILDS['two']:#x},%e" in each["text"] for each in function["instructions"])


def test_perf_sched_and_perf_lock_name_kernel_frames(x86):
    flags = "-i", x86 / "later.data", "--kallsyms", x86 / "later.kallsyms"
    assert "do_exit <- do_group_exit" in run(need("perf"), "sched", "timehist", *flags).stdout
    contention = run(need("perf"), "lock", "contention", *flags)
    assert re.search(r"mutex +\w+\+0x", contention.stdout + contention.stderr)


def test_the_program_counter_of_a_warning_has_its_own_line(out):
    (answer,) = json.loads((out / "oops.json").read_text())
    assert answer["lines"][0]["line"] == source_line("driver.c", "warning")


def test_a_named_vmlinux_owes_nothing_to_the_running_kernel(out):
    answers = json.loads((out / "other.json").read_text())
    assert [answer["object"] for answer in answers] == ["/other/vmlinux", "[demo]"]
    assert answers[1]["lines"][0]["file"].endswith("module.c")


def test_generated_code_that_is_older_than_the_recording(x86):
    data = x86 / "generated.data"
    listed = [line.split() for line in (x86 / "generated.kallsyms").read_text().splitlines()]
    for kind in "ftrace_trampoline", "kprobe_insn_page", "bpf_trampoline", "bpf_prog":
        assert any(name.startswith(kind) for _, _, name, _ in listed)
    records = perfsym("script", "-i", data, "-D").stdout
    for address, _, name, _ in listed:
        assert re.search(rf"KSYMBOL addr {address} .* name {name}\n", records)
        assert f"TEXT_POKE {address} old len 0" in records
    sampled = {each.symbol for each in frames(data) if each.address >= 0xFFFFFFFFC0000000}
    assert sampled & {name for _, _, name, _ in listed}


def test_a_bpf_program_that_is_gone_has_its_code(x86):
    (name,) = {each.symbol for each in frames(x86 / "generated.data") if "_burn" in each.symbol}
    function = listing(x86 / "generated.data", name)
    assert sum("imul" in each["text"] for each in function["instructions"]) == 1998


def test_a_poke_by_another_process_is_recorded(x86):
    function = listing(x86 / "generated.data", "one_work", "--module-dir", x86.parent / "one")
    nop, call = (each for each in function["instructions"] if "version" in each)
    assert (nop["text"][:3], call["target"]) == ("nop", "ftrace_trampoline")
