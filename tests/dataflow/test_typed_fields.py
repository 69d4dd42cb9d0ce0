"""The fields that programs access, whose sources say the right answers in comments."""

import json
import re

import pytest
from support.binaries import record_at, symbols_of
from support.tools import PROGRAMS, compile_program, need, perfsym, run

ARM64 = ["--target=aarch64-linux-gnu", "-fuse-ld=lld"]
LEVELS = {"O0": ["-O0"], "O2": ["-O2"], "LTO": ["-O2", "-flto"]}


def claims_in(source):
    """{function: (whether it must have them all, its fields)}"""
    text = (PROGRAMS / source).read_text().replace("\n * ", " ")
    claim = r"^/[*/] (is|may):(.*?)(?: \*/)?\n(?:#.*\n)*.*?(\w+)\("
    claims = {
        name: (kind == "is", set(filter(None, fields.strip().split(", "))))
        for kind, fields, name in re.findall(claim, text, re.MULTILINE)
    }
    assert len(claims) == len(re.findall(r"^/[*/] (is|may):", text, re.MULTILINE))
    return claims


def fields_of(function):
    """Two fields that one instruction loads count as two. A copy on the stack does not count."""
    for access in (each.get("access", {}) for each in function["instructions"]):
        if "field" in access and ("variable" not in access or access["type"] == "point"):
            yield from (f"{access['type']}.{field}" for field in access["field"].split("+"))


def check(program, source, arch="x86_64"):
    claims = claims_in(source)
    symbols = [name for name in symbols_of(program) if any(each in name for each in claims)]
    recording = record_at(program.with_suffix(".data"), program, symbols, arch=arch)
    listings = json.loads(perfsym("annotate", "-i", recording, "--json", "--code-with-type").stdout)
    found = {each["symbol"].split("::")[-1]: set(fields_of(each)) for each in listings["functions"]}
    wrong = {
        name: found[name]
        for name, (is_exact, fields) in claims.items()
        if not (found[name] == fields if is_exact else found[name] <= fields)
    }
    assert len(claims) > 3 and not wrong


def build_c(folder, compiler, *flags):
    sources = "fields.c", "fields_other.c"
    linker = ["-fuse-ld=lld"] if compiler == "clang" else []
    return compile_program(folder / "fields", "-g", *flags, *linker, *sources, compiler=compiler)


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_c(tmp_path, compiler, level):
    check(build_c(tmp_path, compiler, *LEVELS[level]), "fields.c")


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("compiler", ["aarch64-linux-gnu-gcc", "clang"])
def test_c_on_arm64(tmp_path, compiler, level):
    need("aarch64-linux-gnu-gcc")
    target = ARM64 if compiler == "clang" else []
    check(build_c(tmp_path, compiler, *target, *LEVELS[level]), "fields.c", "aarch64")


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [
        ("gcc", "-no-pie -fno-pie"),
        ("gcc", "-fPIC -shared"),
        ("gcc", "-fno-omit-frame-pointer -fstack-protector-all"),
        ("gcc", "-gdwarf-3"),
        ("gcc", "-gdwarf-4 -gz"),
        ("gcc", "-gdwarf-4 -gsplit-dwarf"),
        ("gcc", "-gsplit-dwarf"),
        ("gcc", "-fdebug-types-section"),
        ("clang", "-gdwarf-4"),
    ],
)
def test_other_ways_to_build(tmp_path, compiler, flags):
    check(build_c(tmp_path, compiler, "-O2", *flags.split()), "fields.c")


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_cxx(tmp_path, compiler, level):
    flags = "-g", *LEVELS[level], "fields.cc"
    other = compile_program(tmp_path / "other.o", "-c", "-DOTHER_UNIT", *flags, compiler=compiler)
    linker = ["-fuse-ld=lld"] if compiler == "clang++" else []
    program = compile_program(tmp_path / "fields", *flags, other, *linker, compiler=compiler)
    check(program, "fields.cc")


@pytest.mark.parametrize("level", ["0", "2"])
def test_rust(tmp_path, level):
    flags = "-g", f"-Copt-level={level}", "-Awarnings", "-Cprefer-dynamic"
    run(need("rustc"), *flags, "-o", tmp_path / "fields", PROGRAMS / "fields.rs")
    check(tmp_path / "fields", "fields.rs")
