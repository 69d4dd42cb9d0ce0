"""Boots real Debian kernels under QEMU's software emulation. Mark such tests `vm`.

    out = vm.boot(vm.kernel("6.1"), tmp_path, '''
        modprobe wp512
        perfsym record -o perf.data work
        perfsym script >script.txt
    ''', modules=["wp512"], programs=[work])
    assert "wp512" in (out / "script.txt").read_text()

The guest has busybox and perfsym, and no network. A boot takes several seconds and its programs
run some twenty times slower, so do many things in one boot, from a module-scoped fixture, and
read recordings on the host where that serves. Downloads are kept in $PERFSYM_TEST_CACHE.
"""

import functools
import hashlib
import json
import os
import re
import shutil
import subprocess
import threading
from dataclasses import dataclass
from pathlib import Path

import pytest

from support import debian
from support.tools import PATIENCE, PERFSYM, ROOT, need, run, started

# Debian retires kernel packages, so these name the meta-packages that lead to current ones.
KERNELS = {
    "6.1": ("amd64", "linux-image-cloud-amd64"),
    "6.12": ("amd64", "linux-image-6.12-cloud-amd64"),
    "arm64": ("arm64", "linux-image-cloud-arm64"),
}

CROSS_PACKAGES = [
    *("libelf-dev", "libdw-dev", "libzstd-dev", "liblzma-dev", "zlib1g-dev", "libdeflate-dev"),
    *("libmd-dev", "libseccomp-dev", "libbpf-dev", "libpfm4-dev", "libpcre2-dev"),
    *("libtraceevent-dev", "libiberty-dev", "libzydis-dev", "libncurses-dev", "libdebuginfod-dev"),
]

# Reloads wp512 at another address, with streebog_generic likely to take its old one. That depends
# on the holes in the kernel's memory, so more modules are loaded until it has moved.
FILLERS = ["streebog_generic", "rmd160", "md4", "michael_mic", "fcrypt", "serpent_generic"]
MOVE_WP512 = f"""
place() {{ awk '$1 == "wp512" {{ print $6 }}' /proc/modules; }}
old_place=$(place)
for filler in {" ".join(FILLERS)}; do
    rmmod wp512
    sleep 0.3
    modprobe -a $filler wp512
    [ "$(place)" = "$old_place" ] || break
done
"""

# Runs a command after some work in the core kernel. Without a vmlinux, perf turns to kcore at the
# first sample there, and records the build-ids of only those modules that it has met by then.
CORE_FIRST = """#!/bin/sh
dd if=/dev/urandom of=/dev/null bs=1M count=4
exec "$@"
"""

INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
export PATH=/usr/bin:/bin HOME=/root ASAN_OPTIONS=detect_leaks=0
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mount -t tracefs tracefs /sys/kernel/tracing
mkdir /dev/pts && mount -t devpts devpts /dev/pts
modprobe -a virtio_pci virtio_blk
[ -b /dev/vdb ] && mount -t ext4 -o ro /dev/vdb /usr/lib/debug
# Under emulation every interrupt looks slow, and the kernel would throttle sampling.
echo 0 >/proc/sys/kernel/perf_cpu_time_max_percent
cd /out
sh -ex /script >/out/.log 2>&1 </dev/null
echo $? >/out/.status
tar -cf /dev/vda .
sync
poweroff -f
"""


@dataclass(frozen=True)
class Board:
    machine: str
    model: str
    cpu: str
    console: str


BOARDS = {
    "amd64": Board("x86_64", "q35", "Skylake-Client", "ttyS0"),
    "arm64": Board("aarch64", "virt", "cortex-a72", "ttyAMA0"),
}


def _admin_tool(name):
    return need(name, f"/usr/sbin/{name}", f"/sbin/{name}")


@dataclass(frozen=True)
class Kernel:
    """Its files are fetched when first asked for."""

    arch: str
    release: str

    @property
    def triplet(self):
        return f"{BOARDS[self.arch].machine}-linux-gnu"

    @property
    def root(self):
        """A root for --root: boot/ and lib/modules/."""

        def index_modules(tree):
            if not (tree / "lib").exists():
                (tree / "lib").symlink_to("usr/lib")
            run(_admin_tool("depmod"), "-b", tree, self.release)

        package = f"linux-image-{self.release}"
        return debian.unpack(self.arch, package, [package], finish=index_modules)

    @property
    def image(self):
        return self.root / "boot" / f"vmlinuz-{self.release}"

    @property
    def debug_root(self):
        """usr/lib/debug/, with vmlinux and the modules under arch/, block/ and crypto/. The
        download is 300 MB."""
        return debian.unpack_some(
            self.arch,
            f"linux-image-{self.release}-dbg",
            wanted=lambda name: "/boot/vmlinux" in name or name.endswith(".ko"),
            is_past=lambda name: "/kernel/drivers/" in name,
        )

    @property
    def vmlinux(self):
        return self.debug_root / "usr/lib/debug/boot" / f"vmlinux-{self.release}"

    def module_files(self, *names):
        """The files of these modules, each after those that it needs."""
        where = "-C", os.devnull, "-d", self.root, "-S", self.release
        steps = run(_admin_tool("modprobe"), *where, "--show-depends", "-a", *names).stdout
        return [Path(path) for path in re.findall(r"^insmod (\S+)", steps, re.MULTILINE)]

    @property
    def compiler(self):
        return f"{self.triplet}-gcc"

    def build_module(self, folder, source, *flags):
        """Builds one C file in the new `folder`, and returns the .ko."""
        folder.mkdir(parents=True)
        shutil.copy(source, folder)
        (folder / "Kbuild").write_text(
            f"obj-m := {source.stem}.o\nccflags-y := {' '.join(flags)}\n"
        )
        settings = f"M={folder}", f"CROSS_COMPILE={self.triplet}-", "CONFIG_DEBUG_INFO_BTF_MODULES="
        run(need("make"), "-C", self.headers(), *settings)
        return folder / f"{source.stem}.ko"

    def headers(self):
        """With the build tools of this machine, which is an x86-64."""
        package = f"linux-headers-{self.release}"
        needed = debian.dependencies(self.arch, package)
        common, kbuild = (next(n for n in needed if word in n) for word in ("-common", "kbuild"))
        final = debian.cache_folder(self.arch) / f"headers-{self.release}"

        def complete(tree):
            tools = debian.unpack("amd64", kbuild, [kbuild])
            shutil.copytree(tools / "usr/lib", tree / "usr/lib", symlinks=True, dirs_exist_ok=True)
            makefile = tree / "usr/src" / package / "Makefile"
            makefile.write_text(makefile.read_text().replace("/usr/src", f"{final}/usr/src"))

        debian.unpack(self.arch, final.name, [package, common], finish=complete)
        return final / "usr/src" / package


@functools.cache
def kernel(name):
    """One of KERNELS. $PERFSYM_TEST_KERNELS may list those to use; tests of the others skip."""
    if name not in os.environ.get("PERFSYM_TEST_KERNELS", name).split():
        pytest.skip(f"{name} is not in $PERFSYM_TEST_KERNELS")
    arch, meta_package = KERNELS[name]
    return Kernel(arch, debian.dependencies(arch, meta_package)[0].removeprefix("linux-image-"))


def packages(kernel, *names):
    """A folder with these packages for the kernel's architecture, and all that they need."""
    key = hashlib.sha256(" ".join(names).encode()).hexdigest()[:8]
    return debian.unpack(kernel.arch, f"{names[0]}-{key}", names, with_dependencies=True)


@functools.cache
def _cross_built_perfsym(kernel):
    sysroot = packages(kernel, *CROSS_PACKAGES)
    build = PERFSYM.parent / f"cross-{kernel.arch}"
    with debian.locked(build):
        _cross_build(kernel, sysroot, build)
    return build / "perfsym"


def _cross_build(kernel, sysroot, build):
    triplet = kernel.triplet
    libraries = [f"{sysroot}/{folder}/{triplet}" for folder in ("usr/lib", "lib")]
    if not (build / "build.ninja").exists():
        build.mkdir(exist_ok=True)
        (build / "cross.ini").write_text(f"""
[binaries]
c = '{need(f"{triplet}-gcc")}'
ar = '{triplet}-ar'
strip = '{triplet}-strip'
pkgconfig = '{need("pkg-config")}'
[properties]
sys_root = '{sysroot}'
pkg_config_libdir = ['{libraries[0]}/pkgconfig', '{sysroot}/usr/share/pkgconfig']
[built-in options]
c_args = ['--sysroot={sysroot}', '-O1', '-g1']
c_link_args = ['--sysroot={sysroot}', '-Wl,-rpath-link={":".join(libraries)}']
[host_machine]
system = 'linux'
cpu_family = '{BOARDS[kernel.arch].machine}'
cpu = 'generic'
endian = 'little'
""")
        options = "--cross-file", build / "cross.ini", "-Dtests=disabled", "-Dbuildtype=plain"
        run(need("meson"), "setup", build, ROOT, *options)
    else:
        run(need("meson"), "setup", "--reconfigure", build, ROOT)
    run(need("ninja"), "-C", build, "perfsym", timeout=1200)


class Initramfs:
    def __init__(self, folder, kernel, trees):
        self.folder, self.kernel, self.trees = folder, kernel, trees
        for name in "bin boot dev etc lib mnt out proc root sys tmp usr/bin usr/lib/debug".split():  # noqa: SIM905
            (folder / name).mkdir(parents=True)
        (folder / "lib64").symlink_to("lib")
        (folder / "tmp").chmod(0o1777)

    def add(self, source, path):
        """`source` is a file, a folder or the text itself."""
        target = self.folder / path.lstrip("/")
        target.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(source, str):
            target.write_text(source)
            target.chmod(0o755)
        elif source.is_dir():
            shutil.copytree(source, target, dirs_exist_ok=True)
        else:
            shutil.copy(source, target)

    def find(self, name, folders):
        paths = [tree / folder / name for tree in self.trees for folder in folders]
        found = next((path for path in paths if path.exists()), None)
        assert found, f"no {name} for {self.kernel.arch}"
        return found

    def add_elf(self, source, path):
        """With the libraries that it needs. ldd could not read another architecture."""
        self.add(source, path)
        dynamic = run(need("readelf"), "-dW", source).stdout
        for name in re.findall(r"\(NEEDED\).*\[(.*)\]", dynamic):
            self.add_library(name)

    def add_library(self, name):
        folders = [f"{parent}/{self.kernel.triplet}" for parent in ("lib", "usr/lib")]
        if not (self.folder / "lib" / name).exists():
            self.add_elf(self.find(name, folders), f"/lib/{name}")

    def add_program(self, program):
        if isinstance(program, str):
            program = self.find(program, ["usr/bin", "bin", "usr/sbin", "sbin"])
        self.add_elf(program, f"/usr/bin/{program.name}")

    def add_modules(self, names):
        root, release = self.kernel.root, self.kernel.release
        lists = (root / "lib/modules" / release).glob("modules.[ob]*")
        for file in {*self.kernel.module_files(*names), *lists}:
            self.add(file, str(file.relative_to(root)))
        run(_admin_tool("depmod"), "-b", self.folder, release)

    def write(self, path):
        names = "\n".join(str(each.relative_to(self.folder)) for each in self.folder.rglob("*"))
        run(need("cpio"), "-o", "-Hnewc", "-R0:0", "-O", path, input=names, cwd=self.folder)
        shutil.rmtree(self.folder)


def _debug_disk(kernel):
    """A disk is read as needed, where an initramfs would be copied whole at each boot."""

    def make(image):
        files = kernel.debug_root / "usr/lib/debug"
        run(_admin_tool("mke2fs"), "-qt", "ext4", "-O", "^has_journal", "-d", files, image, "2G")

    return debian.cached(debian.cache_folder(kernel.arch) / f"debug-{kernel.release}.img", make)


def _dump_at_the_end(command, vmcore, timeout):
    """The guest needs the module qemu_fw_cfg, by which QEMU gets its VMCOREINFO."""
    flags = "-device", "vmcoreinfo", "-no-shutdown", "-qmp", "stdio", "-S"
    with started(*command, *flags, stdin=subprocess.PIPE) as qemu:

        def ask(name, awaited="return", **arguments):
            print(
                json.dumps({"execute": name, "arguments": arguments}), file=qemu.stdin, flush=True
            )
            assert any(f'"{awaited}"' in line for line in qemu.stdout), qemu.stderr.read()

        watchdog = threading.Timer(timeout, qemu.kill)
        watchdog.start()
        try:
            ask("qmp_capabilities")
            ask("cont", "SHUTDOWN")
            ask("dump-guest-memory", paging=False, protocol=f"file:{vmcore}")
        finally:
            watchdog.cancel()


def _run_qemu(kernel, folder, debug, cpu, cpus, timeout, dump):
    board = BOARDS[kernel.arch]
    disks = [f"file={folder}/disk,cache=unsafe"]
    disks += [f"file={_debug_disk(kernel)},readonly=on"] if debug else []
    with open(folder / "disk", "wb") as disk:
        disk.truncate(2 << 30)
    command = (
        need(f"qemu-system-{board.machine}"),
        *("-nodefaults", "-no-reboot", "-nic", "none", "-display", "none"),
        *("-accel", "tcg,thread=single", "-M", board.model, "-cpu", cpu or board.cpu),
        *("-smp", cpus, "-m", "512M" if dump else "2G", "-serial", f"file:{folder}/console.log"),
        *(word for disk in disks for word in ("-drive", f"{disk},format=raw,if=virtio")),
        *("-kernel", kernel.image, "-initrd", folder / "initrd"),
        *("-append", f"console={board.console} quiet panic=-1 cryptomgr.notests no_timer_check"),
    )
    if dump:
        _dump_at_the_end(command, dump, timeout)
    else:
        run(*command, timeout=timeout)


def boot(
    kernel,
    folder,
    script,
    *,
    modules=(),
    programs=(),
    libraries=(),
    files=None,
    trees=(),
    debug=False,
    with_perfsym=True,
    cpu=None,
    cpus=2,
    dump=None,
    timeout=4 * PATIENCE,
):
    """Runs `script` with `sh -ex` in /out, and returns a copy of /out, made under `folder`. The
    script must succeed. Its output is in the copy's `.log`.

    modules    names that the script may modprobe
    programs   paths, or names to find in `trees` and then on an x86-64 host; go to /usr/bin
    libraries  names of libraries that a program loads at run time
    files      {path in the guest: a Path to a file or folder, or the text itself}
    trees      folders from packages()
    debug      mounts the kernel's debug_root, so that vmlinux is in /usr/lib/debug/boot
    dump       the path for an ELF vmcore of the guest's memory at its end
    """
    native = kernel.arch == "amd64"
    system = Path("/") if native else packages(kernel, *CROSS_PACKAGES)
    image = Initramfs(folder / "initramfs", kernel, [*trees, system])
    busybox = debian.unpack(kernel.arch, "busybox-static", ["busybox-static"])
    image.add(next(busybox.glob("**/bin/busybox")), "/bin/busybox")
    image.add_modules(["virtio_pci", "virtio_blk", *modules])
    if with_perfsym:
        image.add_program(PERFSYM if native else _cross_built_perfsym(kernel))
    for program in programs:
        image.add_program(program)
    for library in libraries:
        image.add_library(library)
    for path, source in {"/init": INIT, "/script": script, **(files or {})}.items():
        image.add(source, path)
    image.write(folder / "initrd")

    _run_qemu(kernel, folder, debug, cpu, cpus, timeout, dump)

    out = folder / "out"
    out.mkdir()
    run("tar", "-C", out, "--no-same-owner", "-xf", folder / "disk")
    (folder / "disk").unlink()
    (folder / "initrd").unlink()
    console = (folder / "console.log").read_text(errors="replace")
    assert (out / ".status").exists(), f"the guest stopped early:\n{console[-4000:]}"
    log = (out / ".log").read_text(errors="replace")
    assert (out / ".status").read_text() == "0\n", f"the guest's script failed:\n{log[-4000:]}"
    return out
