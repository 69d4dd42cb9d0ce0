"""What libperfsym promises to the programs that link it, and how it behaves as their guest."""

import re
import sys

import pytest
from support.library import HEADER, SHARED_LIBRARY, STATIC_LIBRARY, build_option, sanitizers
from support.tools import ROOT, need, run

PROMISED = set((ROOT / "src/api/libperfsym.abi").read_text().splitlines())
FUNCTIONS = set(re.findall(r"^function (\w+)", "\n".join(PROMISED), re.MULTILINE))
SINCE_0_2 = "psym_field_element", "psym_sample_each_field", "psym_sample_field"

FORBIDDEN = re.compile(
    r"(__)?(_?exit|_Exit|quick_exit|atexit|abort|assert_fail|x(m|c|re)alloc"
    r"|v?fork|clone3?|exec[lv]p?e?|posix_spawnp?|system|popen"
    r"|stdout|stderr|v?d?printf|puts|putchar|perror|v?(err|warn)x?|syslog"
    r"|signal|sigaction|raise|kill|chdir|umask|setenv|putenv|setlocale"
    r"|strtok|strerror|s?rand|localtime|gmtime)(_chk)?"
)

plain_build_only = pytest.mark.skipif(sanitizers() is not None, reason="sanitizers add their own")


def described(header):
    need("clang")
    return set(run(sys.executable, ROOT / "scripts/describe-abi", header).stdout.splitlines())


def names(*arguments):
    lines = run(need("nm"), "--format=posix", *arguments).stdout.splitlines()
    return {line.split()[0] for line in lines if not line.endswith(":")}


def writable_sections(path):
    """What the loader makes read-only after relocating it does not count."""
    sections = re.findall(
        r"\] (\S+) +\w+ +\w+ \w+ (\w+) \w+ +W", run(need("readelf"), "-SW", path).stdout
    )
    return [name for name, size in sections if int(size, 16) and ".data.rel.ro" not in name]


def forbidden_calls(*arguments):
    used = (name.split("@")[0] for name in names("--undefined-only", *arguments))
    return sorted(filter(FORBIDDEN.fullmatch, used))


def test_the_header_keeps_every_promise():
    now = described(HEADER)
    assert not PROMISED - now, "this change breaks programs that are already built"
    assert not now - PROMISED, "add these to src/api/libperfsym.abi: they are promised for good"


@pytest.mark.parametrize(
    ("before", "after", "broken"),
    [
        ("psym_version(void)", "psym_release(void)", "function psym_version"),
        ("int32_t pid, const", "int64_t pid, const", "function psym_target_open_process"),
        ("int32_t pid, tid", "int32_t tid, pid", "struct psym_sample #5 pid"),
        ("uint32_t line;", "uint64_t line;", "struct psym_frame #13 line"),
        ("uint32_t line;", "uint32_t line : 8;", "struct psym_frame #13 line"),
        ("size_t length;", "int more; size_t length;", "struct psym_instruction #3 length"),
        ("struct psym_source {", "struct __attribute__((packed)) psym_source {", "struct psym_so"),
        ("PSYM_MANGLED = 1 << 1", "PSYM_MANGLED = 1 << 5", "enum psym_flag: PSYM_MANGLED"),
        ("size_t byte_count;", "size_t byte_count, appended;", None),
    ],
)
def test_an_incompatible_change_is_noticed(tmp_path, before, after, broken):
    assert before in HEADER.read_text()
    (tmp_path / "perfsym.h").write_text(HEADER.read_text().replace(before, after))
    lost = PROMISED - described(tmp_path / "perfsym.h")
    assert any(fact.startswith(broken) for fact in lost) if broken else not lost


def test_the_shared_library_exports_the_api_alone_under_its_version():
    versions = dict.fromkeys(FUNCTIONS, "PERFSYM_0.1") | dict.fromkeys(SINCE_0_2, "PERFSYM_0.2")
    exported = names("--dynamic", "--defined-only", SHARED_LIBRARY) - set(versions.values())
    assert exported == {f"{name}@@{version}" for name, version in versions.items()}
    assert "soname: [libperfsym.so.0]" in run(need("readelf"), "-d", SHARED_LIBRARY).stdout


def test_the_static_library_defines_the_api_alone():
    assert names("--extern-only", "--defined-only", STATIC_LIBRARY) == FUNCTIONS


@plain_build_only
def test_the_library_has_no_writable_globals():
    assert writable_sections(STATIC_LIBRARY) == []


@plain_build_only
def test_the_library_neither_prints_nor_exits_nor_forks():
    if build_option("b_ndebug") == "false" or build_option("buildtype") not in ("release", "plain"):
        pytest.skip("this build keeps its assertions")
    assert forbidden_calls(STATIC_LIBRARY) == []
    # The shared one holds libiberty's demanglers too.
    assert forbidden_calls("--dynamic", SHARED_LIBRARY) == []


def test_a_rude_library_is_noticed(tmp_path):
    (tmp_path / "rude.c").write_text(
        "#include <stdio.h>\n#include <stdlib.h>\n#include <unistd.h>\n"
        'void rude(void) { static int calls; printf("%d", ++calls); exit(fork()); }'
    )
    run(need("gcc"), "-U_FORTIFY_SOURCE", "-c", "rude.c", cwd=tmp_path)
    assert writable_sections(tmp_path / "rude.o") == [".bss"]
    assert forbidden_calls(tmp_path / "rude.o") == ["exit", "fork", "printf"]
