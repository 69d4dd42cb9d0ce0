"""Split DWARF gives the lines and inlined calls of the same code compiled without it."""

import json
import shutil
from collections import Counter

import pytest
from support.binaries import build_id_of, record_at, symbols_of
from support.tools import compile_program, need, perfsym, run, write

SOURCE = """\
#define INLINED inline __attribute__((always_inline))
struct Counter {
    volatile long count;
    INLINED void add(long n) { count = count + n; }
};
struct Pair {
    Counter first, second;
    INLINED void add(long n) { first.add(n); second.add(2 * n); }
};
enum Kind { ONE, TWO } kind;
Pair pair;
extern "C" __attribute__((noinline)) void work(long n) { while (n--) pair.add(n + kind); }
int main(int count, char **) { work(count); }
"""


def build(folder, compiler, *flags):
    folder.mkdir(exist_ok=True)
    source = write(folder.parent / "a.cc", SOURCE)
    unit = compile_program(folder / "a.o", "-c", "-O1", "-g", *flags, source, compiler=compiler)
    return compile_program(folder / "a", "-Wl,--build-id", unit, compiler=compiler)


def lines_of(program, symbols_from):
    work = symbols_of(symbols_from)["work"]
    queries = [hex(work.address + offset) for offset in range(work.size)]
    answers = json.loads(perfsym("resolve", "--json", "-e", program, *queries).stdout)
    return [answer["lines"] for answer in answers]


def pack(program):
    run(need("llvm-dwp"), "-o", f"{program}.dwp", program.with_suffix(".dwo"))
    program.with_suffix(".dwo").unlink()


def expected_lines(folder, compiler, *flags):
    plain = build(folder / "plain", compiler, *flags)
    lines = lines_of(plain, plain)
    assert ["Counter::add", "Pair::add", "work"] in [[e["function"] for e in at] for at in lines]
    return lines


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
@pytest.mark.parametrize("flags", ["-gdwarf-4", "-gdwarf-5", "-gdwarf-5 -gz"])
def test_type_units(tmp_path, compiler, flags):
    expected = expected_lines(tmp_path, compiler, *flags.split())
    split = *flags.split(), "-gsplit-dwarf", "-fdebug-types-section"
    program = build(tmp_path / "split", compiler, *split)
    assert lines_of(program, program) == expected
    # llvm-dwp 14 does not read what gcc writes for DWARF 5.
    if flags == "-gdwarf-4" or (compiler, flags) == ("clang++", "-gdwarf-5"):
        pack(program)
        assert lines_of(program, program) == expected


SCATTERED = """\
#define TIMES_4(x) x x x x
#define BRANCHES TIMES_4(TIMES_4(TIMES_4(TIMES_4(if (v) v = 3 * v;))))
volatile int v;
static inline __attribute__((always_inline)) void first(void) { BRANCHES }
static inline __attribute__((always_inline)) void second(void) { BRANCHES }
int main(void) { first(); second(); }
"""


def test_range_lists_far_larger_than_the_dwo_file(tmp_path):
    """Before DWARF 5 the lists lie in the program, and here each basic block is a range."""
    source = write(tmp_path / "a.c", SCATTERED)
    flags = "-c", "-O1", "-gdwarf-4", "-gsplit-dwarf", "-fbasic-block-sections=all"
    unit = compile_program(tmp_path / "a.o", *flags, source, compiler="clang")
    program = compile_program(tmp_path / "a", unit, compiler="clang")
    blocks = [hex(s.address) for name, s in symbols_of(program).items() if name.startswith("main")]
    answers = json.loads(perfsym("resolve", "--json", "-e", program, *blocks).stdout)
    assert {"first", "second"} <= {answer["lines"][0]["function"] for answer in answers}


@pytest.mark.parametrize("debug_file", ["a.debug", ".debug/a.debug"])
@pytest.mark.parametrize("kind", ["dwp", "dwo"])
def test_beside_a_stripped_program(tmp_path, kind, debug_file):
    expected = expected_lines(tmp_path, "clang++")
    built = build(tmp_path / "build", "clang++", "-gsplit-dwarf")
    if kind == "dwp":
        pack(built)
    program, debug = tmp_path / "installed/a", tmp_path / "installed" / debug_file
    debug.parent.mkdir(parents=True)
    run(need("objcopy"), "--only-keep-debug", built, debug)
    run(need("objcopy"), "--strip-all", f"--add-gnu-debuglink={debug}", built, program)
    shutil.move(built.with_suffix(f".{kind}"), program.parent)
    assert lines_of(program, built) == expected


def test_recordings_that_share_skeletons_each_find_their_own_units(tmp_path):
    built = build(tmp_path / "built", "g++", "-gsplit-dwarf")
    root, build_id = tmp_path / "root", build_id_of(built)
    write(root / f"usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug", built)
    write(root / "with/a.dwo", built.with_suffix(".dwo"))
    work = symbols_of(built)["work"]
    addresses = range(work.address, work.address + work.size)
    recordings = []
    for name in "with", "without":
        run(need("strip"), write(root / name / "a", built))
        recordings.append(record_at(tmp_path / f"{name}.data", built, addresses, path=f"/{name}/a"))

    def weights(*inputs):
        flags = "--format=folded", "--inline", "--root", root
        lines = perfsym("export", *flags, *inputs).stdout.splitlines()
        return Counter({line.rpartition(" ")[0]: int(line.split()[-1]) for line in lines})

    found, missed = map(weights, recordings)
    assert "Counter::add" in str(found)
    assert "Counter::add" not in str(missed)
    assert weights(*recordings) == weights(*reversed(recordings)) == found + missed
