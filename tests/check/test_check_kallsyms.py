"""perfsym check kallsyms."""

import pytest
from support.kernels import Boot, build_kernel, build_module
from support.tools import perfsym, write

MISMATCH = 3


@pytest.fixture(scope="module")
def boot(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kernel")
    return Boot(build_kernel(folder), 0x1E00000).load(build_module(folder, "demo"), 2**64 - 2**30)


@pytest.fixture
def root(boot, tmp_path):
    return boot.write_root(tmp_path, vmlinux=True)


def check(root, *flags, **options):
    return perfsym("check", "kallsyms", "--root", root, *flags, **options)


def without(text, *names):
    return "".join(line for line in text.splitlines(True) if line.split()[2] not in names)


def test_a_kernel_matches_itself(root):
    out = check(root).stdout
    assert "0x1e00000" in out
    assert all(name in out for name in (".head.text", ".init.text", "demo"))
    assert out.endswith(" 0 mismatches\n")


def test_what_arm64_leaves_out_is_listed_but_allowed(boot, root):
    absent = "_text", "startup", "driver_exit", "jiffies", "_edata", "__softirqentry_text_start"
    write(root / "proc/kallsyms", without(boot.kallsyms(), *absent))
    out = check(root, "-v").stdout
    assert all(f" {name}\n" in out for name in absent)


@pytest.mark.parametrize(
    ("change", "report"),
    [
        ("{after:016x} T printk\n", "At different addresses: 1\n  {at:x} printk ({after:x} in"),
        ("", "Only in vmlinux: 1\n  {at:x} printk\n"),
        ("{at:016x} T printf\n", "Only in kallsyms: 1\n  {at:x} printf\n"),
        ("{at:016x} T printk\n{after:016x} t hook\n", "Only in kallsyms: 1\n  {after:x} hook\n"),
    ],
    ids=["moved", "missing", "renamed", "added"],
)
def test_a_doctored_kallsyms_fails(boot, root, change, report):
    where = {"at": boot.address("printk"), "after": boot.address("printk+2")}
    write(root / "proc/kallsyms", without(boot.kallsyms(), "printk") + change.format(**where))
    assert report.format(**where) in check(root, status=MISMATCH).stdout


def test_another_build_fails(root, tmp_path):
    same_code = build_kernel(tmp_path / "other", release="6.1.1-test")
    assert "build-ids differ" in check(root, "-k", same_code.path, status=MISMATCH).stdout


def test_named_files_need_no_root(boot, tmp_path):
    saved = write(tmp_path / "saved", boot.kallsyms())
    assert "ok: " in check(tmp_path, "--kallsyms", saved, "-k", boot.kernel.path).stdout


def test_nothing_to_compare_is_an_error(boot, tmp_path):
    root = boot.write_root(tmp_path)
    assert "no vmlinux" in check(root, status=1).stderr
    write(root / "proc/kallsyms", "0000000000000000 T _text\n")
    assert "kptr_restrict" in check(root, "-k", boot.kernel.path, status=1).stderr
