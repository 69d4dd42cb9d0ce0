"""Lines and inlined calls, against llvm-symbolizer."""

import json
import os
import random
import re
import shutil

import pytest
from support.binaries import build_id_of, record_at
from support.source_lines import compare_sampled, llvm_lines, without_outermost_name
from support.tools import PROGRAMS, compile_program, need, need_32_bit_libc, perfsym, run

C_SOURCES = "inlined_main.c", "inlined_churn.c"


def code_addresses(program, most=1000):
    symbols = re.findall(r"^(\w+) (\w+) [tTwW] ", run("nm", "-S", program).stdout, re.MULTILINE)
    ranges = [range(int(start, 16), int(start, 16) + int(size, 16)) for start, size in symbols]
    if sum(map(len, ranges)) <= most:
        return sorted({address for each in ranges for address in each})
    generator = random.Random(1)
    return [
        generator.choice(each) for each in generator.choices(ranges, list(map(len, ranges)), k=most)
    ]


def our_lines(program, addresses, *flags):
    queries = "".join(f"{address:#x}\n" for address in addresses)
    result = perfsym(
        "resolve", "-e", program, "--json", "--no-demangle", *flags, input=queries, status=None
    )
    assert result.returncode in (0, 3), result.stderr
    return [
        without_outermost_name(
            [(x["function"], x["file"], x["line"], x["column"]) for x in answer["lines"]]
        )
        for answer in json.loads(result.stdout)
    ]


def assert_agreement(program, reference=None, share=1.0):
    """`reference` is the same code with DWARF in a form that llvm-symbolizer reads."""
    addresses = code_addresses(reference or program)
    ours, theirs = our_lines(program, addresses), llvm_lines(reference or program, addresses)
    differences = [
        (hex(a), x, y) for a, x, y in zip(addresses, ours, theirs, strict=True) if x != y
    ]
    assert len(differences) <= (1 - share) * len(addresses), differences[:3]
    assert sum(len(levels) > 1 for levels in ours) > 10


def build(tmp_path, *flags, compiler="gcc", name="inlined"):
    return compile_program(tmp_path / name, "-O2", "-g", *flags, *C_SOURCES, compiler=compiler)


@pytest.mark.parametrize(
    "compiler, flags",
    [
        *(("gcc", f"-gdwarf-{version}") for version in (2, 3, 4, 5)),
        *(("clang", f"-gdwarf-{version}") for version in (2, 4, 5)),
        ("gcc", "-gdwarf64"),
        ("gcc", "-flto"),
        ("gcc", "-g1"),
        ("clang", "-gdwarf-5 -ffunction-sections"),
        ("clang", "-gline-tables-only"),
        ("aarch64-linux-gnu-gcc", ""),
    ],
)
def test_c(tmp_path, compiler, flags):
    assert_agreement(build(tmp_path, *flags.split(), compiler=compiler))


def test_i386(tmp_path):
    need_32_bit_libc()
    assert_agreement(build(tmp_path, "-m32", "-gdwarf-4"))


@pytest.mark.parametrize(
    "compiler, arguments",
    [
        ("g++", "-O2 -g inlined.cc"),
        ("clang++", "-O2 -g -fdebug-types-section inlined.cc"),
        ("rustc", "-O -g inlined.rs"),
    ],
)
def test_other_languages(tmp_path, compiler, arguments):
    program = compile_program(tmp_path / "inlined", *arguments.split(), compiler=compiler)
    assert_agreement(program, share=0.995)


def test_go(tmp_path):
    source = shutil.copy(PROGRAMS / "inlined.go", tmp_path)
    run(need("go"), "build", "-o", tmp_path / "inlined", source, cwd=tmp_path)
    assert_agreement(tmp_path / "inlined", share=0.995)


def test_sampled_addresses(tmp_path):
    program = build(tmp_path)
    addresses = set(code_addresses(program))
    result = compare_sampled(program, record_at(tmp_path / "perf.data", program, addresses))
    assert (result.addresses, result.differences) == (len(addresses), [])
    assert result.with_inlines > 10


def test_a_large_real_program():
    assert_agreement(os.path.realpath(need("python3.11-dbg", "python3-dbg")), share=0.995)


@pytest.mark.parametrize(
    "change",
    [
        *(f"--compress-debug-sections={kind}" for kind in ("zlib", "zlib-gnu", "zstd")),
        "--remove-section=.debug_aranges",
    ],
)
def test_changed_sections(tmp_path, change):
    original = build(tmp_path)
    run("objcopy", change, original, tmp_path / "changed")
    assert_agreement(tmp_path / "changed", original)


def test_units_that_do_not_say_where_their_code_is(tmp_path):
    assert_agreement(build(tmp_path, "-gdwarf-2", "-gstrict-dwarf", "-ffunction-sections"))


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
@pytest.mark.parametrize("version", [4, 5])
def test_discarded_code_lends_no_lines(tmp_path, linker, version):
    need(f"ld.{linker}")
    flags = f"-gdwarf-{version}", "-ffunction-sections", "-Wl,--gc-sections", f"-fuse-ld={linker}"
    program = build(tmp_path, *flags)
    answers = json.loads(
        perfsym("resolve", "-e", program, "--json", *map(hex, code_addresses(program))).stdout
    )
    for answer in answers:
        expected = [] if answer["symbol"] == "_start" else [answer["symbol"].removesuffix(".cold")]
        assert [level["function"] for level in answer["lines"][-1:]] == expected, answer


@pytest.mark.parametrize("compiler", ["gcc", "clang", "aarch64-linux-gnu-gcc"])
def test_a_relocatable_module(tmp_path, compiler):
    """Its code is in several sections, and its DWARF needs relocating."""
    flags = "-O2", "-g", "-ffunction-sections", "-nostdlib", "-Wl,--build-id", "inlined_churn.c"
    module = compile_program(tmp_path / "demo.ko", "-r", *flags, compiler=compiler)
    linked = compile_program(tmp_path / "demo.so", "-shared", *flags, compiler=compiler)
    queries = [f"churn+{offset}" for offset in range(0, 100, 4)]
    in_module, in_linked = (
        [
            answer["lines"]
            for answer in json.loads(perfsym("resolve", "--json", "-e", path, *queries).stdout)
        ]
        for path in (module, linked)
    )
    assert in_module == in_linked
    assert max(map(len, in_module)) == 3


@pytest.mark.parametrize("flags", [[], ["--dwarf-5"]])
def test_dwz(tmp_path, flags):
    original, other = build(tmp_path), build(tmp_path, "-O1", name="other")
    program = shutil.copy(original, tmp_path / "shrunk")
    run(need("dwz"), *flags, "-m", "common.debug", program, other, cwd=tmp_path)
    assert_agreement(program, original)

    # Another build's supplement gives no names, and the lines remain.
    pair = [
        build(tmp_path, "-Dscramble=impostor", level, name=level[1:]) for level in ("-O1", "-O3")
    ]
    run("dwz", *flags, "-m", "common.debug", *pair, cwd=tmp_path)
    inlined = [
        level for levels in our_lines(program, code_addresses(program)) for level in levels[:-1]
    ]
    assert {level[0] for level in inlined} <= {None, "atol"}
    assert inlined and all(level[2] for level in inlined)


def test_a_dwz_file_is_fetched_by_its_id(tmp_path, monkeypatch):
    need("debuginfod-find")
    original, other = build(tmp_path), build(tmp_path, "-O1", name="other")
    program, common = shutil.copy(original, tmp_path / "shrunk"), tmp_path / "common.debug"
    run(need("dwz"), "-m", common, program, other)
    build_id = build_id_of(common)
    os.renames(common, tmp_path / "buildid" / build_id / "debuginfo")
    monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(tmp_path / "downloads"))

    addresses = code_addresses(original)
    expected = our_lines(original, addresses)
    assert our_lines(program, addresses) != expected
    assert our_lines(program, addresses, f"--debuginfod=file://{tmp_path}") == expected


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("version", [4, 5])
def test_split_dwarf(tmp_path, compiler, version):
    flags = f"-gdwarf-{version}", "-ffunction-sections"
    whole = build(tmp_path, *flags, compiler=compiler, name="whole")
    objects = [
        compile_program(
            tmp_path / f"{source}.o",
            "-c",
            "-O2",
            "-g",
            *flags,
            "-gsplit-dwarf",
            source,
            compiler=compiler,
        )
        for source in C_SOURCES
    ]
    program = compile_program(tmp_path / "split", *objects, compiler=compiler)
    assert_agreement(program, whole)

    parts = sorted(tmp_path.glob("*.dwo"))
    # binutils' dwp does not know DWARF 5, and LLVM's hangs on gcc's.
    can_pack = (compiler, version) != ("gcc", 5)
    if can_pack:
        packer = need("llvm-dwp-22", "llvm-dwp-19") if version == 5 else need("dwp")
        run(packer, *parts, "-o", f"{program}.dwp")
    for part in parts:
        part.unlink()
    if can_pack:
        assert_agreement(program, whole)
        os.unlink(f"{program}.dwp")

    # The line table is in the program itself.
    addresses = code_addresses(program)
    innermost = [
        [levels[0][-3:] for levels in our_lines(each, addresses) if levels]
        for each in (program, whole)
    ]
    assert innermost[0] == innermost[1]


def test_damaged_dwarf_is_no_error(tmp_path):
    program = build(tmp_path)
    addresses, image = code_addresses(program, 100), program.read_bytes()
    sections = re.findall(
        r"\.debug_\w+ +\w+ +\w+ (\w+) (\w+)", run("readelf", "-SW", program).stdout
    )
    generator = random.Random(2)
    for start, size in sections * 2:
        damaged = bytearray(image)
        for _ in range(6):
            position = int(start, 16) + generator.randrange(int(size, 16))
            damaged[position] = generator.choice([0, 0xFF, generator.randrange(256)])
        program.write_bytes(damaged)
        assert len(our_lines(program, addresses)) == len(addresses)
