"""`perfsym annotate` on programs that the tests build, and on recorded kernels."""

import json
import re
import shutil
from types import SimpleNamespace

import pytest
from support.binaries import map_program, record_at, symbols_of
from support.objdump import disassemble
from support.perfdata import Recording
from support.tools import PROGRAMS, compile_program, need, perfsym, run

ROW = re.compile(r"^((?: +[\d.]+)+) :   ([0-9a-f]+):  (.*)$", re.MULTILINE)


def rows(text):
    """(numbers, address, instruction) of each row."""
    return [(row[1].split(), int(row[2], 16), row[3]) for row in ROW.finditer(text)]


def titles(text):
    return re.findall(r"^ +: [0-9a-f]{16} <(.*)>:$", text, re.MULTILINE)


def annotate(recording, *flags, **options):
    return perfsym("annotate", "--stdio", "-i", recording, *flags, **options).stdout


def listing(recording, symbol, *flags, **options):
    return json.loads(annotate(recording, "--json", symbol, *flags, **options))["functions"][0]


def targets(function):
    return {each.get("target") for each in function["instructions"]}


def line_of(marker):
    lines = (PROGRAMS / "annotated.c").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if marker in line)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """Of 5 samples, 3 are at the call in work's loop, 1 at its start and 1 in helper."""
    folder = tmp_path_factory.mktemp("annotate")
    program = compile_program(folder / "demo", "-O1", "-g", "annotated.c")
    code = disassemble(program, "--disassemble=work")
    call = next(each.address for each in code if "<helper" in each.text)
    symbols = symbols_of(program)
    start, helper = symbols["work"].address, symbols["helper"].address
    recording = record_at(folder / "perf.data", program, [helper, call, start, call, call])
    return SimpleNamespace(program=program, recording=recording, call=call, start=start)


def test_rows_have_percentages_and_link_addresses(demo):
    text = annotate(demo.recording, "work")
    assert "Disassembly of demo for cpu-clock (4 samples, percent: local period)" in text
    assert f"Bytes from {demo.program}\n" in text and f"Lines from {demo.program}\n" in text
    sampled = {address: numbers for numbers, address, _ in rows(text) if numbers != ["0.00"]}
    assert sampled == {demo.start: ["25.00"], demo.call: ["75.00"]}
    assert annotate(demo.recording, "-s", "work") == text


@pytest.mark.parametrize(
    ("flag", "number"),
    [("-n", "3"), ("--show-total-period", "3000"), ("--percent-type=global-hits", "60.00")],
)
def test_other_measures(demo, flag, number):
    assert ([number], demo.call) in [
        row[:2] for row in rows(annotate(demo.recording, "work", flag))
    ]


def test_every_function_hottest_first(demo):
    assert titles(annotate(demo.recording)) == ["work", "helper_alias"]
    assert titles(annotate(demo.recording, "--percent-limit", "21")) == ["work"]
    assert titles(annotate(demo.recording, "-d", "demo")) == ["work", "helper_alias"]
    result = perfsym("annotate", "-i", demo.recording, "-d", "other", status=1)
    assert "no samples" in result.stderr


def test_aliases_and_functions_without_samples(demo):
    assert "(1 samples" in annotate(demo.recording, "helper")
    assert "(0 samples" in annotate(demo.recording, "main")
    for name in ("absent", "counter"):
        result = perfsym("annotate", "-i", demo.recording, name, status=1)
        assert f"function '{name}'" in result.stderr


@pytest.mark.parametrize(
    "flags",
    [["-M", "arm"], ["--percent-type=x"], ["--tui"], ["a", "b"], ["-n", "--show-total-period"]],
)
def test_usage_errors(demo, flags):
    assert perfsym("annotate", "-i", demo.recording, *flags, status=2).stdout == ""


@pytest.mark.parametrize(
    ("compiler", "arch", "flag", "puts"),
    [
        ("x86_64-linux-gnu-gcc", "x86_64", "-fplt", "puts@plt"),
        ("x86_64-linux-gnu-gcc", "x86_64", "-fno-plt", "puts@got"),
        ("aarch64-linux-gnu-gcc", "aarch64", "-fno-section-anchors", "puts@plt"),
    ],
)
def test_targets_have_names(tmp_path, compiler, arch, flag, puts):
    if arch != "x86_64":
        need("llvm-objdump")
    program = compile_program(tmp_path / "demo", "-O1", flag, "annotated.c", compiler=compiler)
    function = listing(record_at(tmp_path / "perf.data", program, ["work"], arch=arch), "work")
    names = targets(function)
    assert {"helper_alias", puts, "counter"} <= names
    assert names & {"table", "table+0x18"}
    (string,) = (name for name in names if name and name.startswith("demo+"))
    assert program.read_bytes()[int(string[5:], 16) :].startswith(b"done\0")


def test_jump_targets_are_marked(demo):
    text = annotate(demo.recording, "work", "--no-source")
    jumps = {int(offset, 16) for offset in re.findall(r"<work\+(\w+)>", text)}
    labels = re.findall(r": \+(\w+):\n.* :   (\w+):", text)
    assert jumps and {int(offset, 16) for offset, _ in labels} == jumps
    assert all(demo.start + int(offset, 16) == int(address, 16) for offset, address in labels)


def test_source_lines(demo):
    text = annotate(demo.recording, "work")
    assert re.search(rf"annotated.c:{line_of('loop body')} +helper\(\); /\* loop body", text)
    assert "/* inlined line */" in text
    assert f"{PROGRAMS}/annotated.c:" in annotate(demo.recording, "work", "-P")
    assert "annotated.c" not in annotate(demo.recording, "work", "--no-source")


def test_line_summary(demo):
    text = annotate(demo.recording, "work", "-l")
    summary = re.findall(r"^ +([\d.]+) annotated.c:(\d+)$", text, re.MULTILINE)
    assert [percent for percent, _ in summary] == ["75.00", "25.00"]
    assert int(summary[0][1]) == line_of("loop body")
    assert f"<helper_alias> // annotated.c:{line_of('loop body')}\n" in text


@pytest.fixture(scope="module")
def moved(tmp_path_factory):
    """A program whose source is said to be in /gone/build/../src."""
    folder = tmp_path_factory.mktemp("moved")
    for name in ("build", "src"):
        (folder / name).mkdir()
    shutil.copy(PROGRAMS / "annotated.c", folder / "src")
    flags = "-O1", "-g", f"-fdebug-prefix-map={folder}=/gone", "../src/annotated.c"
    run(need("gcc"), "-o", "demo", *flags, cwd=folder / "build")
    program = folder / "build/demo"
    return program, record_at(folder / "perf.data", program, ["work"])


def put_source(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text * 40)


def test_missing_source_still_shows_file_and_line(moved):
    assert f": annotated.c:{line_of('loop body')}\n" in annotate(moved[1], "work")


@pytest.mark.parametrize(
    ("flags", "place"),
    [
        (["--prefix"], "gone/src"),
        (["--prefix-strip=1", "--prefix"], "src"),
        (["--source-dir"], "src"),
        (["--source-dir"], "."),
        (["--root"], "gone/src"),
    ],
)
def test_source_is_found(moved, tmp_path, flags, place):
    program, recording = moved
    put_source(tmp_path / "annotated.c", b"a namesake\n")
    put_source(tmp_path / place / "annotated.c", b"the text\r\n")
    copy = tmp_path / program.relative_to("/")
    copy.parent.mkdir(parents=True)
    shutil.copy(program, copy)
    assert "  the text\n" in annotate(recording, "work", *flags, tmp_path)


def test_source_stays_text_and_inside_its_folder(moved, tmp_path):
    put_source(tmp_path / "tree/annotated.c", b"\x1b[2J\tx\xff\n")
    text = annotate(moved[1], "work", "--source-dir", tmp_path / "tree")
    assert "\\x1b[2J x\\xff\n" in text and "\x1b" not in text

    (tmp_path / "links").mkdir()
    (tmp_path / "links/annotated.c").symlink_to(tmp_path / "tree/annotated.c")
    assert "[2J" not in annotate(moved[1], "work", "--source-dir", tmp_path / "links")


def test_events_side_by_side(demo, tmp_path):
    recording = Recording()
    clock, faults = recording.event("cpu-clock"), recording.event("faults", config=2)
    recording.event("dummy", config=9)
    bias = map_program(recording, demo.program)
    for event, address in ((clock, demo.start), (clock, demo.call), (faults, demo.call)):
        recording.sample(bias + address, event=event)
    path = recording.write(tmp_path / "perf.data")

    text = annotate(path)
    assert "for cpu-clock, faults (3 samples" in text
    columns = {address: numbers for numbers, address, _ in rows(text)}
    assert columns[demo.start] == ["50.00", "0.00"] and columns[demo.call] == ["50.00", "100.00"]
    assert titles(annotate(path, "--no-group")) == ["work", "work"]
    assert listing(path, "work")["samples"] == [2, 1]


def test_json_agrees_with_text_and_file(demo):
    function = listing(demo.recording, "work")
    instructions = function["instructions"]
    assert [(int(each["address"], 16), each["text"]) for each in instructions] == [
        row[1:] for row in rows(annotate(demo.recording, "work"))
    ]
    code = bytes.fromhex("".join(each["bytes"] for each in instructions))
    assert len(code) == symbols_of(demo.program)["work"].size and code in demo.program.read_bytes()
    (call,) = (each for each in instructions if each["samples"] == [3])
    assert (call["flow"], call["line"], call["percent"]) == ("call", line_of("loop body"), [75])


def test_colour_only_adds_escapes(demo):
    coloured = annotate(demo.recording, "-l", "--color=always")
    assert "\x1b[31m   75.00" in coloured
    assert re.sub("\x1b\\[\\d*m", "", coloured) == annotate(demo.recording, "-l")


def test_undecodable_bytes_do_not_end_the_listing(tmp_path):
    source = tmp_path / "odd.s"
    source.write_text(
        ".globl _start\n.type _start,@function\n_start: .byte 6\nret\n.size _start,2\n"
    )
    flags = "-nostdlib", "-static", source
    program = compile_program(tmp_path / "odd", *flags, compiler="x86_64-linux-gnu-gcc")
    text = annotate(record_at(tmp_path / "perf.data", program, ["_start"]))
    assert [row[2] for row in rows(text)] == [".byte  0x06", "ret"]


def test_a_stripped_function_is_bounded_by_its_unwind_entry(demo, tmp_path):
    run(need("strip"), "-o", tmp_path / "demo", demo.program)
    text = annotate(record_at(tmp_path / "perf.data", tmp_path / "demo", [demo.call]))
    whole = annotate(demo.recording, "work")
    assert [row[1] for row in rows(text)] == [row[1] for row in rows(whole)]
    assert "<puts@plt>" in text and "work" not in titles(text)


def test_a_rebuilt_program_is_not_shown(demo, tmp_path):
    program = shutil.copy(demo.program, tmp_path / "demo")
    recording = record_at(tmp_path / "perf.data", program, ["work"])
    compile_program(program, "-O2", "annotated.c")
    result = perfsym("annotate", "-i", recording, status=1)
    assert result.stdout == "" and "cannot annotate" in result.stderr


def test_functions_without_code_are_left_out_with_a_warning(demo, tmp_path):
    recording = Recording()
    bias = map_program(recording, demo.program)
    for address in (bias + demo.start, 0x10, 0x20):
        recording.sample(address)
    result = perfsym("annotate", "-i", recording.write(tmp_path / "perf.data"))
    assert titles(result.stdout) == ["work"]
    assert "2 of 3 functions were left out" in result.stderr
    assert (
        "left out" not in perfsym("annotate", "-i", tmp_path / "perf.data", "--skip-missing").stderr
    )
