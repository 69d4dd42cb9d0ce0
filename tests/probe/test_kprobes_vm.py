"""Kprobes in real kernels, and uprobes in older ones than this machine may have."""

import re

import pytest
from support import vm
from support.probes import build_probed, hits_in, latency_rows
from support.recording import samples_of
from support.tools import PERFSYM, PROGRAMS, need, perfsym

pytestmark = pytest.mark.vm

# The functions that list mounts and modules are both called m_show.
SCRIPT = """
perfsym stat -x'|' -o line -e kprobe:{line} probed getppid
umount /usr/lib/debug
(while :; do probed seven getppid; sleep 0.3; done) &
perfsym record -N -g -o calls.data -e {events} /usr/bin/probed nobody family getppid
kill $!
insmod /driver.ko
perfsym stat -x'|' -o namesakes -e kprobe:m_show cat /proc/mounts /proc/modules >lists
perfsym latency --field-separator='|' -o latency -e kprobe:driver:driver_show cat /proc/busy /proc/busy
for event in kprobe:vfs_raed kprobe:{forbidden} kprobe:other:m_show; do
    perfsym stat -e $event true 2>>refusals || true
done
echo 2 >/proc/sys/kernel/kptr_restrict
perfsym stat -x'|' -o hidden -e kprobe:{getppid} probed getppid
cat /sys/kernel/tracing/?probe_events >left_behind
"""


def getppid_of(kernel):
    return "__x64_sys_getppid" if kernel.arch == "amd64" else "__arm64_sys_getppid"


def expected_hits(kernel):
    places = {f"k{{}}probe:{getppid_of(kernel)}": 9, "u{}probe:probed:leaf": 1117}
    return {name.format(side): n for name, n in places.items() for side in ("", "ret")}


@pytest.fixture(scope="module", params=["6.1", "6.12", "arm64"])
def kernel(request):
    return vm.kernel(request.param)


@pytest.fixture(scope="module")
def out(kernel, tmp_path_factory):
    folder, getppid = tmp_path_factory.mktemp("kprobes"), getppid_of(kernel)
    probed = build_probed(folder / "probed", compiler=kernel.compiler)
    source, flags = PROGRAMS / "kernel/driver.c", "-DBUILD=one -DSTEP=1"
    module = kernel.build_module(folder / "driver", source, flags)
    answer = perfsym("resolve", "-e", kernel.vmlinux, getppid).stdout
    # The call of task_tgid_vnr() is four lines below the opening brace.
    line = int(re.search(r"kernel/sys\.c:(\d+)", answer)[1]) + 4
    events = ",".join(expected_hits(kernel))
    forbidden = "do_int3" if kernel.arch == "amd64" else "do_debug_exception"
    script = SCRIPT.format(
        line=f"kernel/sys.c:{line}", events=events, getppid=getppid, forbidden=forbidden
    )
    files = {"/driver.ko": module}
    return vm.boot(kernel, folder, script, programs=[probed], files=files, debug=True)


def count_in(path):
    return int(re.search(r"^(\d+)\|", path.read_text(), re.MULTILINE)[1])


def test_only_the_target_and_its_family_are_sampled(kernel, out):
    assert hits_in(out / "calls.data", PERFSYM) == expected_hits(kernel)
    assert hits_in(out / "calls.data", need("perf")) == expected_hits(kernel)


def test_a_hit_has_its_stack(kernel, out):
    samples = samples_of(out / "calls.data", "--vmlinux", kernel.vmlinux)
    stacks = [each.symbols for each in samples if each.event.startswith("kprobe")]
    assert len(stacks) == 9
    assert all(stack[0].endswith("sys_getppid") and len(stack) > 2 for stack in stacks)


def test_every_call_meets_its_return(out):
    table = perfsym("latency", "--field-separator=|", "-s", "dso", "-i", out / "calls.data").stdout
    assert sorted(count for count, _ in latency_rows(table).values()) == [9, 1117]


def test_a_line_of_the_kernel(out):
    assert count_in(out / "line") == 9


def test_functions_of_one_name_are_one_event(out):
    assert count_in(out / "namesakes") == len((out / "lists").read_text().splitlines())


def test_the_latency_of_a_function_in_a_module(out):
    count, longest = latency_rows((out / "latency").read_text())["driver_show"]
    assert count == 2
    assert longest > 50_000_000  # it spins for 60 jiffies


def test_a_name_needs_no_addresses_in_kallsyms(out):
    assert count_in(out / "hidden") == 9


def test_refusals_give_the_reason(out):
    typo, forbidden, module = (out / "refusals").read_text().splitlines()
    assert "did you mean vfs_read?" in typo
    assert "the kernel forbids a probe there" in forbidden
    assert "no module other is loaded" in module


def test_nothing_is_left_behind(out):
    assert not (out / "left_behind").read_text()
