"""Guests, and perfsym kvm."""

import re

import pytest
from support.binaries import why
from support.kernels import Boot, build_kernel, build_module, names
from support.perfdata import GUEST_KERNEL, GUEST_USER, Recording
from support.recording import need_sampling
from support.tools import need, perfsym, run, write

SLIDE, MODULE_AT = 0x1E00000, 0xFFFFFFFFC0100000


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    return Boot(build_kernel(tmp_path_factory.mktemp("host")), SLIDE)


@pytest.fixture(scope="module")
def guests(host, tmp_path_factory):
    """By pid. The first lies exactly where the host does, with other functions there."""
    folder = tmp_path_factory.mktemp("guests")
    first = Boot(build_kernel(folder, "-DREBUILT"), SLIDE)
    second = Boot(host.kernel, 0x4000000)
    return {
        100: first.load(build_module(folder, "one"), MODULE_AT),
        200: second.load(build_module(folder, "two"), MODULE_AT),
    }


@pytest.fixture
def root(host, tmp_path):
    return "--root", host.write_root(tmp_path / "root", vmlinux=True)


@pytest.fixture
def mount(guests, tmp_path):
    for pid, guest in guests.items():
        guest.write_root(tmp_path / "mount" / str(pid), patches={"printk": b"\xcc"})
    return "--guestmount", tmp_path / "mount"


def record(path, host, guests, samples, has_guest_maps=True):
    """`samples` has (pid, place); pid 1 is the host."""
    recording = Recording()
    host.add_maps(recording)
    for pid, guest in guests.items() if has_guest_maps else ():
        guest.add_maps(recording, guest=pid)
    for pid, place in samples:
        if pid == 1:
            recording.sample(host.address(place))
        else:
            address = guests[pid].address(place)
            recording.sample(address, pid, mode=GUEST_KERNEL if address >> 63 else GUEST_USER)
    return recording.write(path)


@pytest.mark.parametrize("has_guest_maps", [True, False])
def test_several_guests_at_once(host, guests, root, mount, tmp_path, has_guest_maps):
    samples = (
        (1, "schedule"),
        (100, "schedule"),
        (200, "do_idle"),
        (100, MODULE_AT),
        (200, MODULE_AT),
    )
    data = record(tmp_path / "d", host, guests, samples, has_guest_maps)
    found = [name.removesuffix("+0x0") for name in names(data, *root, *mount)]
    assert found == ["schedule", "schedule", "do_idle", "one_work", "two_work"]
    assert names(data, *root) == ["schedule+0x0"] + ["[unknown]"] * 4


@pytest.mark.parametrize("has_guest_maps", [True, False])
@pytest.mark.parametrize("has_modules", [True, False])
def test_named_files(host, guests, root, tmp_path, has_guest_maps, has_modules):
    samples = (100, "printk+1"), (100, "one_rest")
    data = record(tmp_path / "d", host, guests, samples, has_guest_maps)
    saved = "\ufeff" + guests[100].modules().replace("\n", "\r\n\r\n").replace(" ", "\t")
    flags = ["--guestkallsyms", write(tmp_path / "kallsyms", guests[100].kallsyms())]
    flags += ["--guestmodules", write(tmp_path / "modules", saved)] * has_modules
    assert names(data, *root, *flags) == ["printk+0x1", "one_rest+0x0"]


@pytest.mark.parametrize("has_guest_maps", [True, False])
def test_why_asks_for_the_guests_files(host, guests, root, tmp_path, has_guest_maps):
    data = record(tmp_path / "d", host, guests, [(100, "printk")], has_guest_maps)
    fix = why(data, *root)["problems"][0]["fix"]
    assert "--guestkallsyms" in fix and "--guestmount" in fix


@pytest.mark.parametrize("pids", [(100, 100), (100, 200)])
def test_named_files_warn_of_a_second_guest(host, guests, root, tmp_path, pids):
    data = record(tmp_path / "d", host, guests, [(pid, "printk") for pid in pids], False)
    flags = "--guestkallsyms", write(tmp_path / "kallsyms", guests[100].kallsyms())
    warnings = perfsym("script", "-i", data, *root, *flags).stderr
    assert ("also name that of process 200" in warnings) == (200 in pids)


def test_guestvmlinux_serves_only_its_build(host, guests, root, tmp_path):
    data = record(tmp_path / "d", host, guests, [(100, "printk"), (200, "printk")])
    flags = "--guestvmlinux", guests[100].kernel.path
    assert names(data, *root, *flags) == ["printk+0x0", "[unknown]"]


def test_code_comes_from_the_guests_kcore(host, guests, root, mount, tmp_path):
    data = record(tmp_path / "d", host, guests, [(200, "printk"), (1, "printk")])
    out = perfsym("script", "-i", data, *root, *mount, "-F", "ip,insn").stdout
    assert [line.endswith("insn: cc") for line in out.splitlines()] == [True, False]


def report_rows(*words, **options):
    out = perfsym("kvm", *words, **options).stdout
    return set(re.findall(r"% .*(\[[gku]\] \S+)", out))


def test_kvm_report(host, guests, root, mount, tmp_path):
    samples = (1, "schedule"), (100, "printk"), (200, 0x400000)
    on_host, in_guests = {"[k] schedule"}, {"[g] printk", "[u] 0x0000000000400000"}
    for flags, name, expected in (
        ([], "perf.data.guest", in_guests),
        (["--guest"], "perf.data.guest", in_guests),
        (["--host", "--guest"], "perf.data.kvm", on_host | in_guests),
        (["--host", "--no-guest"], "perf.data.host", on_host),
    ):
        data = record(tmp_path / name, host, guests, samples)
        assert report_rows(*flags, *mount, "report", "--stdio", *root, cwd=tmp_path) == expected
        data.rename(tmp_path / "other")
        assert report_rows(*flags, "-i", tmp_path / "other", *mount, "report", *root) == expected
        assert report_rows(*flags, *mount, "rep", "-i", tmp_path / "other", *root) == expected


def test_kvm_runs_the_other_readers(host, guests, root, mount, tmp_path):
    record(tmp_path / "perf.data.guest", host, guests, [(100, "printk")])
    assert "printk" in perfsym("kvm", *mount, "script", *root, cwd=tmp_path).stdout
    assert guests[100].kernel.build_id in perfsym("kvm", "buildid-list", cwd=tmp_path).stdout
    record(tmp_path / "new", host, guests, [(100, "schedule")])
    out = perfsym("kvm", *mount, "diff", *root, "perf.data.guest", "new", cwd=tmp_path).stdout
    assert "printk" in out
    assert "schedule" in out


@pytest.mark.parametrize("words", [[], ["stat"], ["annotat"], ["-o", "file", "top"]])
def test_kvm_usage_errors(words):
    assert "kvm" in perfsym("kvm", *words, status=2).stderr


def test_kvm_record_keeps_the_guests_maps(guests, mount, tmp_path):
    need_sampling()
    perf = need("perf")
    perfsym("kvm", *mount, "record", "-N", "-e", "cpu-clock", "true", cwd=tmp_path)
    data = tmp_path / "perf.data.guest"
    assert "exclude_host: 1" in run(perf, "evlist", "-v", "-i", data).stdout
    maps = run(perf, "report", "-D", "-i", data, status=None).stdout
    for pid, guest in guests.items():
        assert re.search(rf"MMAP2? {pid}/.*\[{guest.address('_text'):#x}\(.*guest.kernel", maps)


def test_kvm_top_leaves_the_host_out(mount):
    need_sampling("-a")
    out = perfsym("kvm", *mount, "top", "--stdio", "--intervals", "1", "-d", "0.2").stdout
    assert out.startswith("# top")
    assert not re.search(r"\[[k.]\] ", out)


def test_lists_saved_at_different_times_give_no_names(host, guests, root, tmp_path):
    data = record(tmp_path / "d", host, guests, [(100, "one_rest")], has_guest_maps=False)
    earlier = guests[100].modules().replace(f"{MODULE_AT:#x}", f"{MODULE_AT - 0x1000:#x}")
    flags = ["--guestkallsyms", write(tmp_path / "kallsyms", guests[100].kallsyms())]
    flags += ["--guestmodules", write(tmp_path / "modules", earlier)]
    assert names(data, *root, *flags) == ["[unknown]"]
