"""`perfsym why`. The verdicts themselves are tested with their sources."""

import shutil

import pytest
from support.binaries import build_id_of, map_program, record_at, symbols_of, why
from support.perfdata import CONTEXT_USER, Recording
from support.tools import compile_program, need, perfsym, run

STACK_POINTER, INSTRUCTION_POINTER = 7, 8


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return compile_program(tmp_path_factory.mktemp("why") / "demo", "names.c", "-g")


@pytest.fixture
def data(tmp_path, program):
    """Three samples in a missing library, and one in the program, which code with no map calls."""
    recording = Recording()
    main = map_program(recording, program) + symbols_of(program)["main"].address
    recording.mmap(1, 0x1000, 0x1000, "/gone/libdemo\033.so", build_id="ab" * 20)
    recording.sample(main + 8, chain=[CONTEXT_USER, main + 8, 0x9000, 0x9001])
    for _ in range(3):
        recording.sample(0x1010, chain=[CONTEXT_USER, 0x1010, main, main])
    return recording.write(tmp_path / "perf.data")


def test_objects_come_by_weight_with_their_counts(data, program):
    result = why(data)
    keys = "name", "build_id", "samples", "unnamed", "in_stacks", "unnamed_in_stacks"
    assert (result["samples"], result["unnamed"]) == (4, 3)
    assert [tuple(found[key] for key in keys) for found in result["objects"]] == [
        ("/gone/libdemo\\x1b.so", "ab" * 20, 3, 3, 3, 3),
        (str(program), build_id_of(program), 1, 0, 4, 0),
        ("[unknown]", None, 0, 0, 1, 1),
    ]


def test_the_text_has_all_that_the_json_has(data):
    text = perfsym("why", "-v", "-i", data).stdout
    assert "\033" not in text
    assert " 75.00%  /gone/libdemo" in text
    for found in why(data)["objects"]:
        assert (found["build_id"] or found["note"]) in text
        for source in found["sources"]:
            assert f"{source['verdict']:12}{source['kind']} {source['path']}\n" in text
            assert (source["fix"] or "") in text


def test_an_object_is_chosen_by_name_or_else_by_part_of_it(data):
    def chosen(pattern):
        return [found["short_name"] for found in why(data, pattern)["objects"]]

    assert chosen("demo") == ["demo"]
    assert chosen("dem") == ["libdemo\\x1b.so", "demo"]
    assert "no sampled object" in perfsym("why", "-i", data, "absent", status=1).stderr
    perfsym("why", "-i", data, "one", "two", status=2)


def test_the_fix_names_the_debian_package(tmp_path, program):
    data = record_at(tmp_path / "perf.data", program, ["main"], path="/usr/bin/demo")
    for folder in ("usr/bin", "var/lib/dpkg/info"):
        (tmp_path / folder).mkdir(parents=True)
    run(need("strip"), shutil.copy(program, tmp_path / "usr/bin"))
    (tmp_path / "var/lib/dpkg/info/decoy.list").write_text("/usr/bin/demo2\n/opt/bin/demo\n")
    (tmp_path / "var/lib/dpkg/info/tools:amd64.list").write_text("/bin\n/bin/demo\n")
    assert "install tools-dbgsym" in perfsym("why", "-i", data, "--root", tmp_path).stdout


def test_stack_ends_have_shares_and_fixes(tmp_path, program):
    recording = Recording()
    bias, symbols = map_program(recording, program), symbols_of(program)
    main, start = (bias + symbols[name].address for name in ("main", "_start"))
    recording.mmap(1, 0x1000, 0x1000, "/gone/libdemo.so")
    for address, stack in ((start, [0]), (main, [main + 1]), (main, [main + 1]), (0x1010, [0])):
        registers = {STACK_POINTER: 0x7000_0000, INSTRUCTION_POINTER: address}
        recording.sample(address, chain=[], regs=registers, stack=recording.words(*stack))
    data = recording.write(tmp_path / "perf.data")

    ends = why(data)["stack_ends"]
    shares = {name: end["percent"] for name, end in ends.items()}
    assert shares == {"complete": 25, "copy_ran_out": 50, "no_file": 25}
    assert "`perfsym record --call-graph dwarf`" in ends["copy_ran_out"]["fix"]
    assert "/gone/libdemo.so (25.00%)" in perfsym("why", "-i", data).stdout
