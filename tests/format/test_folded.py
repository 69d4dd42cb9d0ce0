"""Identical functions that were folded into one. The source's own comments say whose a line is."""

import json
import re

import pytest
from support.binaries import names_in, record_at, symbols_of, why
from support.tools import PROGRAMS, compile_program, need, perfsym, run

CALLEES = {
    "first": "add_a",
    "the_second": "add_b",
    "in_the_other_unit": "add_c",
    "local": "mix_a",
    "other_local": "mix_b",
}
GLOBALS, LOCALS = {"first", "the_second"}, {"local", "other_local"}


def folding_with(linker):
    need(f"ld.{linker}")
    return "-O1", "-ffunction-sections", f"-fuse-ld={linker}", "-Wl,--icf=all"


def owner_of(source, line):
    return re.search(r"/\* (.*) \*/$", (PROGRAMS / source).read_text().splitlines()[line - 1])[1]


def build(folder, compiler, *flags):
    compiling = [flag for flag in flags if not flag.startswith(("-Wl", "-fuse-ld"))]
    units = [
        compile_program(folder / name, "-c", "-g", *compiling, *own, "folded.c", compiler=compiler)
        for name, *own in (["main.o"], ["other.o", "-DOTHER_UNIT"])
    ]
    return compile_program(folder / "folded", "-g", *flags, *units, compiler=compiler)


def resolve(program, *queries):
    return json.loads(perfsym("resolve", "--json", "-v", "-e", program, *queries).stdout)


def every_byte(program, *names):
    symbols = symbols_of(program)
    found = (symbols[name] for name in names if name in symbols)
    return sorted({at for each in found for at in range(each.address, each.address + each.size)})


def assert_one_function(answer):
    *inlined, outer = answer["lines"]
    assert outer["function"] == answer["symbol"]
    assert [level["function"] for level in inlined] in ([], [CALLEES[answer["symbol"]]])
    for level in answer["lines"]:
        # gcc and clang leave a few instructions of an inlined call outside its ranges.
        allowed = {level["function"], CALLEES.get(level["function"])}
        assert not level["line"] or owner_of("folded.c", level["line"]) in allowed


def same_code(data, *flags):
    found = why(data, *flags)["objects"][0].get("same_code", [])
    return [{each["symbol"], *each["others"]} for each in found]


@pytest.fixture(
    scope="module",
    params=[
        "clang lld",
        "clang gold",
        "clang lld -gdwarf-4",
        "clang lld -gsplit-dwarf",
        "gcc lld",
        "gcc gold",
        "gcc mold",
        "gcc - -O2",
        "gcc - -O2 -flto",
    ],
)
def folded(request, tmp_path_factory):
    compiler, linker, *flags = request.param.split()
    folder = tmp_path_factory.mktemp("folded")
    return build(folder, compiler, *flags, *(folding_with(linker) if linker != "-" else ()))


def test_name_line_and_inlined_calls_agree(folded):
    answers = resolve(folded, *map(hex, every_byte(folded, *CALLEES)))
    for answer in answers:
        assert_one_function(answer)
    assert len({answer["symbol"] for answer in answers}) < len(CALLEES)
    assert sum(len(answer["lines"]) == 2 for answer in answers) > len(answers) / 2


def test_a_name_never_gets_the_lines_of_another(folded):
    names = [name for name in CALLEES if name in symbols_of(folded)]
    for answer in resolve(folded, *names, *(f"{name}+0x10" for name in names)):
        if answer["lines"]:
            assert_one_function(answer)


def test_every_verb_gives_one_name_and_why_the_others(folded, tmp_path):
    symbols = symbols_of(folded)
    # gold drops the symbol of a local that it folds, and does not fold all of clang's.
    is_local = symbols["local"] == symbols.get("other_local", symbols["local"])
    group, sampled = (LOCALS, "local") if is_local else (GLOBALS, "first")
    data = record_at(tmp_path / "perf.data", folded, [sampled, "real"])
    name = resolve(folded, hex(symbols[sampled].address))[0]["symbol"]
    assert names_in(data) == [name, "a_true_alias"]
    assert same_code(data) == [group]
    (other,) = group - {name}
    assert f"{name} also stands for {other}\n" in perfsym("why", "-i", data).stdout


def test_why_cuts_a_long_list_of_others_short(tmp_path):
    source = tmp_path / "many.c"
    functions = (f"int same_{n}(int x) {{ return x + 1; }}\n" for n in range(6))
    source.write_text("".join(functions) + "int main(void) { return 0; }\n")
    program = compile_program(tmp_path / "many", "-g", *folding_with("lld"), source)
    data = record_at(tmp_path / "perf.data", program, ["same_0"])
    brief, whole = (perfsym("why", "-i", data, *flags).stdout for flags in ([], ["-v"]))
    assert brief.count("same_") == 4 and "and 2 more" in brief
    assert whole.count("same_") == 6 and " more" not in whole


def test_across_units_and_in_an_archive(tmp_path):
    program = build(tmp_path, "gcc", *folding_with("lld"))
    data = record_at(tmp_path / "perf.data", program, ["in_the_other_unit"])
    perfsym("archive", "-i", data, "-o", tmp_path / "a.psym")
    program.unlink()
    assert names_in(tmp_path / "a.psym") == ["first"]
    assert same_code(tmp_path / "a.psym") == [{*GLOBALS, "in_the_other_unit"}]


def test_only_the_other_units_lines_show_the_folding(tmp_path):
    program = build(tmp_path, "gcc", *folding_with("lld"), "-DSECOND_STEP=2")
    data = record_at(tmp_path / "perf.data", program, ["in_the_other_unit"])
    assert names_in(data) == ["first"]
    assert same_code(data) == [{"first", "in_the_other_unit"}]


def test_without_dwarf_why_lists_the_names(tmp_path):
    program = build(tmp_path, "clang", *folding_with("lld"))
    run(need("strip"), "-g", program)
    assert same_code(record_at(tmp_path / "perf.data", program, ["local"])) == [LOCALS]


@pytest.mark.parametrize("tools", ["g++ lld", "g++ gold", "g++ -", "clang++ lld", "clang++ gold"])
def test_templates_methods_and_overloads(tmp_path, tools):
    compiler, linker = tools.split()
    flags = folding_with(linker) if linker != "-" else ["-O2"]
    program = compile_program(tmp_path / "folded", "-g", *flags, "folded.cc", compiler=compiler)
    symbols = symbols_of(program)
    names = [name for name in symbols if re.search("walk|3run|scale", name)]
    assert len({symbols[name].address for name in names}) < 6
    for answer in resolve(program, *map(hex, every_byte(program, *names))):
        lines = [level["line"] for level in answer["lines"] if level["line"]]
        owners = [owner_of("folded.cc", line) for line in lines]
        assert answer["lines"]
        if insect := re.search(r"walk<(\w+)>", answer["symbol"]):
            assert set(owners) <= {"walk", f"{insect[1]}::step"}
        else:
            assert all(owner in answer["symbol"] for owner in owners)
