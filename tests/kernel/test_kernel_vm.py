"""perfsym inside real kernels, against what their kallsyms said while it recorded."""

import bisect
import json
import re
from collections import defaultdict
from itertools import takewhile

import pytest
from support import vm
from support.kernels import frames, parse_frames
from support.perfdata import Recording
from support.recording import build_burn
from support.tools import perfsym

pytestmark = pytest.mark.vm

MODULES = ["algif_hash", "wp512", "vfat", "nf_tables", "btrfs", *vm.FILLERS]
ENDS_OF_CODE, LONGEST_FUNCTION = {"_etext", "_einittext"}, 0x20000
NO_OPS = {"66 90", "0f 1f 44 00 00", "1f 20 03 d5"}

SCRIPT = """
names() { out=$1; shift; perfsym script -F ip,sym,symoff,dso --no-inline "$@" >$out 2>$out.err; }
both() { names $1-ids -i ids.data; names $1-no-ids -i no-ids.data; }
code() { out=$1; shift; perfsym script -G -F ip,dso,insn -i ids.data "$@" >$out; }

HASHING="burn 1000 hash wp512-generic"

modprobe -a algif_hash vfat nf_tables btrfs wp512
KO=$(find /lib/modules -name 'wp512.ko*')
cp /proc/kallsyms /proc/modules .
perfsym record -N -F 499 -g -e cpu-clock -o ids.data $HASHING
# With a vmlinux, perf would record the module's build-id.
umount /usr/lib/debug
perf record -N -F 499 -g -e cpu-clock -o no-ids.data /core-first $HASHING
mount -t ext4 -o ro /dev/vdb /usr/lib/debug

both vmlinux
names kallsyms-ids -i ids.data --ignore-vmlinux
code live
code stored --no-kcore
perfsym why --json -i ids.data >why.json

perfsym check kallsyms >check
sed 's/ vfs_read$/ vfs_reed/' kallsyms >/tmp/doctored
perfsym check kallsyms --kallsyms /tmp/doctored >check-doctored || echo $? >check-status

echo 1 >/proc/sys/kernel/kptr_restrict
echo 'user:x:1000:1000::/tmp:/bin/sh' >/etc/passwd
chmod 755 / /out && chmod 644 ids.data
as_user() { su user -c "/usr/bin/perfsym $* -f -i /out/ids.data"; }
as_user why --json --ignore-vmlinux >why-restricted.json
as_user script -F ip,sym,symoff,dso --no-inline >restricted

# From here on, the module's debug file would answer everything.
umount /usr/lib/debug
sh -ex /move
cp /proc/modules modules-reloaded
both reloaded
code live-reloaded
mv $KO /tmp/original
both reloaded-without-file
"""


class Kallsyms:
    def __init__(self, path):
        self.names, self.owners = defaultdict(set), {}
        for address, kind, name, *module in map(str.split, path.read_text().splitlines()):
            if kind in "tTwW" and not name.startswith(("$", ".L")):
                self.names[int(address, 16)].add(name)
                self.owners[int(address, 16)] = module[0].strip("[]") if module else "kernel"
        self.addresses = sorted(self.names)

    def assert_right(self, found):
        """Each frame has the kernel's own answer."""
        for frame in found:
            # A call that never returns belongs to the function before the next one's padding.
            address = (
                frame.address - (frame.offset or 0) if self.is_padding(frame) else frame.address
            )
            start = self.addresses[bisect.bisect_right(self.addresses, address) - 1]
            # The kernel's unwinder now and then reports a word that is no return address.
            if not 0 <= address - start < LONGEST_FUNCTION or self.names[start] & ENDS_OF_CODE:
                assert frame.symbol == "[unknown]", frame
                continue
            assert frame.owner == self.owners[start], frame
            if frame.symbol not in (".plt", ".text.ftrace_trampoline"):
                assert frame.symbol in self.names[start], frame
                assert frame.offset == frame.address - start, frame

    def is_padding(self, frame):
        return any(name.startswith("__pfx_") for name in self.names.get(frame.address, ()))


@pytest.fixture(scope="module", params=vm.KERNELS)
def kernel(request):
    return vm.kernel(request.param)


@pytest.fixture(scope="module")
def out(kernel, tmp_path_factory):
    folder, is_arm = tmp_path_factory.mktemp("vm"), kernel.arch == "arm64"
    return vm.boot(
        kernel,
        folder,
        SCRIPT,
        modules=MODULES,
        programs=[build_burn(folder / "burn", compiler=kernel.compiler), "perf"],
        trees=[vm.packages(kernel, name) for name in ("linux-perf", "libllvm14") if is_arm],
        libraries=["libLLVM-14.so.1"] if is_arm else [],
        files={"/move": vm.MOVE_WP512, "/core-first": vm.CORE_FIRST},
        debug=True,
    )


@pytest.fixture(scope="module")
def kallsyms(out):
    return Kallsyms(out / "kallsyms")


def read_frames(path):
    """Those in the kernel. After them, a chain of frame pointers may hold any number at all."""
    stacks = map(parse_frames, path.read_text().split("\n\n"))
    found = [frame for stack in stacks for frame in takewhile(lambda f: f.address >> 63, stack)]
    assert {"kernel", "wp512", "algif_hash"} <= {frame.owner for frame in found}
    return found


def read_code(path, name):
    return [line.partition("insn:")[2] for line in path.read_text().splitlines() if name in line]


def kernel_sources(path):
    objects = json.loads(path.read_text())["objects"]
    return next(each for each in objects if each["name"] == "[kernel.kallsyms]")["sources"]


@pytest.mark.parametrize("ids", ["ids", "no-ids"])
@pytest.mark.parametrize("moment", ["vmlinux", "reloaded", "reloaded-without-file"])
def test_names(out, kallsyms, moment, ids):
    kallsyms.assert_right(read_frames(out / f"{moment}-{ids}"))
    assert ("unverified" in (out / f"{moment}-{ids}.err").read_text()) == (ids == "no-ids")


def test_vmlinux_and_kallsyms_give_the_same_names(out):
    used = [each for each in kernel_sources(out / "why.json") if "symbols" in each["used_for"]]
    assert [(each["kind"], each["verdict"]) for each in used] == [("vmlinux", "verified")]
    assert read_frames(out / "vmlinux-ids") == read_frames(out / "kallsyms-ids")


def test_the_module_did_move(out):
    before, after = (
        re.search(r"^wp512 .* (0x\w+)", (out / name).read_text(), re.MULTILINE)[1]
        for name in ("modules", "modules-reloaded")
    )
    assert before != after


def test_live_code(out):
    for name in ("kallsyms", "wp512"):
        live, stored = read_code(out / "live", name), read_code(out / "stored", name)
        assert all(live)
        assert sum(a == b for a, b in zip(live, stored, strict=True)) > len(live) / 3
    # Function entries are patched at boot.
    assert read_code(out / "live", "insn") != read_code(out / "stored", "insn")


def test_another_modules_live_code_is_not_used(out):
    # Between two readings a static key may turn a jump into a no-op, or back.
    readings = [read_code(out / name, "kallsyms") for name in ("live", "live-reloaded")]
    for before, after in zip(*readings, strict=True):
        assert after and (before == after or NO_OPS & {before.strip(), after.strip()})
    lengths = [map(len, read_code(out / name, "wp512")) for name in ("live-reloaded", "stored")]
    assert list(lengths[0]) == list(lengths[1])


def test_an_ordinary_user_under_kptr_restrict(out, kallsyms):
    kallsyms.assert_right(read_frames(out / "restricted"))
    sources = kernel_sources(out / "why-restricted.json")
    hidden = next(each for each in sources if each["path"] == "/proc/kallsyms")
    assert hidden["verdict"] == "rejected"
    assert "kptr_restrict" in hidden["fix"]


def test_check_kallsyms(out):
    assert (out / "check").read_text().endswith(" 0 mismatches\n")
    assert (out / "check-status").read_text() == "3\n"
    assert " vfs_reed\n" in (out / "check-doctored").read_text()


def test_files_alone_give_the_loaders_layout(kernel, out, kallsyms, tmp_path):
    """For every function of every loaded module, with no build-id and no kallsyms."""
    recording = Recording(arch=vm.BOARDS[kernel.arch].machine, release=kernel.release)
    loaded = [line.split() for line in (out / "modules").read_text().splitlines()]
    for name, size, _, _, _, start, *_ in loaded:
        recording.module_map(int(start, 16), int(size), f"[{name}]")
    listed = {name for name, *_ in loaded}
    functions = [
        address
        for address, names in kallsyms.names.items()
        if kallsyms.owners[address] in listed and not all(n.startswith("__") for n in names)
    ]
    for address in functions:
        recording.sample(address)
    found = frames(recording.write(tmp_path / "d"), "--root", kernel.root)
    assert len(found) == len(functions) > 2000
    kallsyms.assert_right(found)


def test_lines_and_inlines(kernel, out):
    flags = "--root", kernel.debug_root, "-F", "ip,sym,srcline"
    text = perfsym("script", "-i", out / "ids.data", *flags).stdout
    assert re.search(r"wp512_process_buffer\n +wp512\.c:\d+", text)
    assert re.search(r"\n +read_write\.c:\d+", text)
