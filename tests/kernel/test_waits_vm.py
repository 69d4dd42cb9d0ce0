"""Two readers contend for a module's mutex in a real kernel."""

import re

import pytest
from support import vm
from support.tools import PROGRAMS

pytestmark = pytest.mark.vm

SCRIPT = """
insmod /driver.ko
readers='for i in 1 2 3; do cat /proc/busy & done; wait'
perfsym lock record -o /locks.data sh -c "$readers"
perfsym lock contention -i /locks.data -Y mutex >callers
perfsym lock contention -i /locks.data -Y mutex -l >locks
perfsym record --off-cpu -F 99 -o /waits.data sh -c "$readers"
perfsym report -i /waits.data --stdio -g none -e offcpu-time -F overhead,state,waker_comm >waits
"""


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    kernel, folder = vm.kernel("6.1"), tmp_path_factory.mktemp("waits")
    flags = "-DBUILD=one -DSTEP=1"
    module = kernel.build_module(folder / "driver", PROGRAMS / "kernel/driver.c", flags)
    return vm.boot(kernel, folder, SCRIPT, files={"/driver.ko": module})


def test_the_lock_and_its_caller_are_named(out):
    assert re.search(r" mutex +driver_show\+0x", (out / "callers").read_text())
    assert re.search(r" [0-9a-f]{16} +lock \(mutex\)", (out / "locks").read_text())


def test_the_readers_wait_uninterruptibly_for_each_other(out):
    assert re.search(r"% +uninterruptible +cat ", (out / "waits").read_text())
