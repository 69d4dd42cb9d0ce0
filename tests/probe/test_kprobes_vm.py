"""Kprobes in real kernels, and uprobes in older ones than this machine may have."""

import functools
import re

import pytest
from support import vm
from support.probes import build_probed, hits_in, latency_rows
from support.recording import samples_of
from support.tools import PERFSYM, PROGRAMS, need, perfsym

pytestmark = pytest.mark.vm

# A stranger runs the same program meanwhile.
CALLS = """
(while :; do probed seven getppid; sleep 0.3; done) &
perfsym record -N -g -o calls.data -e {events} /usr/bin/probed nobody family getppid
kill $!
cat /sys/kernel/tracing/?probe_events >left_behind
"""
LINE = """
perfsym stat -x'|' -o line -e kprobe:kernel/sys.c:{line} probed getppid
umount /usr/lib/debug
"""
# The functions that list mounts and modules are both called m_show.
NAMES = """
insmod /driver.ko
perfsym stat -x'|' -o namesakes -e kprobe:m_show cat /proc/mounts /proc/modules >lists
perfsym latency --field-separator='|' -o latency -e kprobe:driver:driver_show cat /proc/busy
"""
VARIABLE = "perfsym stat -x'|' -o variable -ae mem:jiffies_64:w sleep 0.2\n"
REFUSALS = """
for event in kprobe:vfs_raed kprobe:{forbidden} kprobe:other:m_show; do
    perfsym stat -e $event true 2>>refusals || true
done
echo 2 >/proc/sys/kernel/kptr_restrict
perfsym stat -x'|' -o hidden -e kprobe:{getppid} probed getppid
"""
# Each step takes seconds, so the kernels share out those that do not depend on the version.
STEPS = {
    "6.1": (LINE, CALLS, REFUSALS),
    "6.12": (CALLS, NAMES, VARIABLE),
    "arm64": (LINE, CALLS, NAMES, REFUSALS),
}


def after(step):
    return pytest.mark.parametrize("name", [name for name in STEPS if step in STEPS[name]])


def getppid_of(name):
    return "__arm64_sys_getppid" if name == "arm64" else "__x64_sys_getppid"


def expected_hits(name):
    places = {f"k{{}}probe:{getppid_of(name)}": 9, "u{}probe:probed:leaf": 1117}
    return {event.format(side): n for event, n in places.items() for side in ("", "ret")}


def line_in_getppid(name):
    """A line of its body, which has no loop and no branch."""
    answer = perfsym("resolve", "-e", vm.kernel(name).vmlinux, f"{getppid_of(name)}+0x20").stdout
    return int(re.search(r"kernel/sys\.c:(\d+)", answer)[1])


@pytest.fixture(scope="module")
def boot(tmp_path_factory):
    @functools.cache
    def output_of(name):
        kernel, folder, steps = vm.kernel(name), tmp_path_factory.mktemp("kprobes"), STEPS[name]
        probed, files = build_probed(folder / "probed", compiler=kernel.compiler), {}
        if NAMES in steps:
            source, flags = PROGRAMS / "kernel/driver.c", "-DBUILD=one -DSTEP=1"
            files["/driver.ko"] = kernel.build_module(folder / "driver", source, flags)
        script = "".join(steps).format(
            line=LINE in steps and line_in_getppid(name),
            events=",".join(expected_hits(name)),
            getppid=getppid_of(name),
            forbidden="do_debug_exception" if name == "arm64" else "do_int3",
        )
        return vm.boot(kernel, folder, script, programs=[probed], files=files, debug=LINE in steps)

    return output_of


def count_in(path):
    return int(re.search(r"^(\d+)\|", path.read_text(), re.MULTILINE)[1])


@after(CALLS)
def test_only_the_target_and_its_family_are_sampled(boot, name):
    for tool in PERFSYM, need("perf"):
        assert hits_in(boot(name) / "calls.data", tool) == expected_hits(name)
    assert not (boot(name) / "left_behind").read_text()


@after(CALLS)
def test_a_hit_has_its_stack(boot, name):
    samples = samples_of(boot(name) / "calls.data", "--vmlinux", vm.kernel(name).vmlinux)
    stacks = [each.symbols for each in samples if each.event.startswith("kprobe")]
    assert len(stacks) == 9
    assert all(stack[0].endswith("sys_getppid") and len(stack) > 2 for stack in stacks)


@after(CALLS)
def test_every_call_meets_its_return(boot, name):
    flags = "--field-separator=|", "-s", "dso", "-i", boot(name) / "calls.data"
    rows = latency_rows(perfsym("latency", *flags).stdout)
    assert sorted(count for count, _ in rows.values()) == [9, 1117]


@after(LINE)
def test_a_line_of_the_kernel(boot, name):
    assert count_in(boot(name) / "line") == 9


@after(NAMES)
def test_functions_of_one_name_are_one_event(boot, name):
    lines = (boot(name) / "lists").read_text().splitlines()
    assert count_in(boot(name) / "namesakes") == len(lines)


@after(NAMES)
def test_the_latency_of_a_function_in_a_module(boot, name):
    count, longest = latency_rows((boot(name) / "latency").read_text())["driver_show"]
    assert count == 1
    assert longest > 50_000_000  # it spins for 60 jiffies


@after(VARIABLE)
def test_a_variable_of_the_kernel(boot, name):
    assert count_in(boot(name) / "variable") > 0


@after(REFUSALS)
def test_a_name_needs_no_addresses_in_kallsyms(boot, name):
    assert count_in(boot(name) / "hidden") == 9


@after(REFUSALS)
def test_refusals_give_the_reason(boot, name):
    typo, forbidden, module = (boot(name) / "refusals").read_text().splitlines()
    assert "did you mean vfs_read?" in typo
    assert "the kernel forbids a probe there" in forbidden
    assert "no module other is loaded" in module
