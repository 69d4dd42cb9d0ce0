"""The resolve verb: each kind of target, and each way to write a query."""

import json
import os
import re
import subprocess

import pytest
from support.binaries import loads_of, symbols_of
from support.perfdata import Recording
from support.tools import PATIENCE, PERFSYM, compile_program, perfsym, run

NOT_FOUND, USAGE = 3, 2


def resolve(*arguments, status=0, **options):
    return json.loads(perfsym("resolve", "--json", *arguments, status=status, **options).stdout)


def place(answer):
    return answer["symbol"], int(answer["offset"], 16)


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("resolve") / "inlined"
    return compile_program(path, "-O2", "-g", "-no-pie", "inlined_main.c", "inlined_churn.c")


def test_an_address_in_a_file(program):
    start, size = symbols_of(program)["churn"]
    listing = run("objdump", "-dF", "--disassemble=churn", program).stdout
    offset = int(re.search(r"<churn> \(File Offset: (\w+)\)", listing)[1], 16)
    [answer] = resolve("-e", program, hex(start + 1))
    assert answer.pop("lines")[-1]["function"] == "churn"
    assert answer == {
        "query": hex(start + 1),
        "found": True,
        "problem": None,
        "object": str(program),
        "symbol": "churn",
        "offset": "0x1",
        "size": hex(size),
        "runtime_address": None,
        "file_offset": hex(offset + 1),
        "link_address": hex(start + 1),
    }


def test_text_shows_inlined_calls(program):
    start, size = symbols_of(program)["churn"]
    answers = resolve("-e", program, *map(hex, range(start, start + size)))
    address = next(answer["query"] for answer in answers if len(answer["lines"]) == 3)
    assert re.fullmatch(
        rf"{address} churn\+0x\w+ \({program}\) file 0x\w+ link {address}\n"
        r"    scramble at /\S+/inlined.h:\d+:\d+ \(inlined\)\n"
        r"    advance at /\S+/inlined.h:\d+:\d+ \(inlined\)\n"
        r"    churn at /\S+/inlined_churn.c:\d+:\d+\n",
        perfsym("resolve", "-e", program, address).stdout,
    )
    [line] = resolve("-e", program, "--no-inline", address)[0]["lines"]
    assert (line["function"], os.path.basename(line["file"])) == ("churn", "inlined.h")


def test_callers_are_looked_up_one_byte_earlier(program):
    start, size = symbols_of(program)["churn"]
    exact = resolve("-e", program, *map(hex, range(start, start + size)))
    callers = resolve("-e", program, "--callers", *(f"churn+{n + 1}" for n in range(size)))
    assert [answer["lines"] for answer in callers] == [answer["lines"] for answer in exact]


@pytest.mark.parametrize(
    "form",
    [
        "{address:x}",
        "0X{address:016X}",
        "\ufeff  {address:#x} \r\n\r\n",
        '"{address:#x}",',
        "[<{address:016x}>]",
        "{address:x}:",
        "# a comment\nchurn+16",
        "churn + 0x10",
        "churn+0x10 [inlined]",
        "[  12.5] Call Trace:\n[  12.5]  <TASK>\n[  12.5]  ? churn+0x10/{size:#x}\n</TASK>",
        "RIP: 0010:churn+0x10/{size:#x}\nRSP: 0018:ffffb0 EFLAGS: 00010246",
        "Oct 1 10:00:00 host kernel:  [<ffffffff81000010>] churn+0x10/{size:#x}",
    ],
)
def test_ways_to_write_a_query(program, form):
    start, size = symbols_of(program)["churn"]
    answers = resolve("-e", program, input=form.format(address=start + 16, size=size))
    assert [place(answer) for answer in answers] == [("churn", 16)]


def test_variables_and_stubs(program):
    start, _ = symbols_of(program)["zeroed_buffer"]
    answers = resolve("-e", program, hex(start + 99999), "shared_state+8", "qsort@plt")
    assert list(map(place, answers)) == [
        ("zeroed_buffer", 99999),
        ("shared_state", 8),
        ("qsort@plt", 0),
    ]


def test_what_is_not_found_says_why(program):
    queries = "main", "absent", "0x10", "churn+0x10000", "churn+0x1/0x5000", "\x1b[2J"
    answers = resolve("-e", program, *queries, status=NOT_FOUND)
    assert [answer["found"] for answer in answers] == [True] + [False] * 5
    reasons = "that name", "no such address", "past its end", "another build"
    for answer, reason in zip(answers[1:], reasons, strict=False):
        assert reason in answer["problem"]
        assert answer["symbol"] is None and answer["lines"] == []
    assert "\x1b" not in perfsym("resolve", "-e", program, *queries, status=NOT_FOUND).stdout


def test_names_that_several_symbols_have_or_that_look_like_numbers(tmp_path):
    for name, body in ("a", "return 1;"), ("b", 'asm(".fill 200, 4, 0"); return 2;'):
        (tmp_path / f"{name}.c").write_text(
            f"static int add(void) {{ {body} }} void *{name} = add;"
        )
    library = compile_program(tmp_path / "two.so", "-shared", tmp_path / "a.c", tmp_path / "b.c")
    small, large = resolve("-e", library, "add")
    [chosen] = resolve("-e", library, f"add+0x1/{large['size']}")
    assert int(chosen["link_address"], 16) - 1 == int(large["link_address"], 16)
    assert small["link_address"] != large["link_address"]


def test_cxx_names(tmp_path):
    program = compile_program(tmp_path / "cxx", "inlined.cc", compiler="g++")
    spellings = (
        "shapes::Sorter::run",
        "shapes::Sorter::run(unsigned int)",
        "_ZN6shapes6Sorter3runEj",
    )
    assert [answer["symbol"] for answer in resolve("-e", program, *spellings)] == [spellings[0]] * 3
    assert resolve("-e", program, "--no-demangle", spellings[0])[0]["symbol"] == spellings[2]


def test_bulk_input_keeps_its_order_for_any_number_of_jobs(program):
    start, size = symbols_of(program)["churn"]
    offsets = [n * 7919 % size for n in range(20000)]
    queries = "\n".join(hex(start + offset) for offset in offsets)
    one, four = (
        perfsym("resolve", "-e", program, "--jobs", n, input=queries).stdout for n in (1, 4)
    )
    assert one == four
    assert [int(offset, 16) for offset in re.findall(r"churn\+(\w+)", one)] == offsets


def test_a_query_is_answered_before_the_next_is_sent(program):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen(
        ["timeout", str(PATIENCE), PERFSYM, "resolve", "-e", program, "--json"], **pipes
    ) as child:
        for name in "main", "churn":
            child.stdin.write(f"{name}\n")
            assert json.loads(child.stdout.readline()[1:])["symbol"] == name
        child.stdin.close()
        assert child.stdout.read() == "]\n"


def test_bad_requests(program, tmp_path):
    assert resolve("-e", program, input="") == []
    perfsym("resolve", "-e", program, "-p", 1, "main", status=USAGE)
    perfsym("resolve", "-e", program, "", status=USAGE)
    perfsym("resolve", "-i", "-", status=USAGE)
    assert "UTF-16" in perfsym("resolve", "-e", program, input="m\0a\0", status=1).stderr
    assert "absent" in perfsym("resolve", "-e", tmp_path / "absent", "main", status=1).stderr
    assert "No such process" in perfsym("resolve", "-p", 2**31 - 1, "main", status=1).stderr
    assert "kallsyms" in perfsym("resolve", "--root", tmp_path, "main", status=1).stderr


@pytest.mark.parametrize("flags", [[], ["-fuse-ld=lld"]])
def test_a_live_process(tmp_path, flags):
    (tmp_path / "live.c").write_text(
        "#include <stdio.h>\n int set = 1; char zeroed[1 << 20];"
        'int main(void) { printf("%p %p %p %p\\n", main, &set, zeroed + 500000, fflush);'
        " fflush(stdout); return getchar() != EOF; }"
    )
    program = compile_program(tmp_path / "live", *flags, tmp_path / "live.c")
    with subprocess.Popen(
        program, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as child:
        addresses = child.stdout.readline().split()
        by_name = resolve("-p", child.pid, "main", "set", "zeroed+500000", "fflush")
        by_address = resolve("-p", child.pid, *addresses[:3])
    assert [answer["runtime_address"] for answer in by_name] == addresses
    assert list(map(place, by_address)) == [("main", 0), ("set", 0), ("zeroed", 500000)]


def test_a_recording_whose_processes_have_ended(program, tmp_path):
    start, _ = symbols_of(program)["churn"]
    offset = int(resolve("-e", program, "churn")[0]["file_offset"], 16)
    recording = Recording(os.uname().machine)
    for pid, base, samples in (10, 0x10_0000, 1), (20, 0x20_0000, 2):
        recording.comm(pid, "inlined")
        recording.mmap(pid, base, 0x4000, program)
        for _ in range(samples):
            recording.sample(base + offset, pid)
        recording.exit(pid)
    path = recording.write(tmp_path / "perf.data")

    assert resolve("-i", path, "churn")[0]["runtime_address"] == hex(0x20_0000 + offset)
    [answer] = resolve("-i", path, "-p", 10, hex(0x10_0000 + offset))
    assert (answer["symbol"], answer["link_address"]) == ("churn", hex(start))
    resolve("-i", path, hex(0x10_0000 + offset), status=NOT_FOUND)
    assert "no process 30" in perfsym("resolve", "-i", path, "-p", 30, "main", status=1).stderr


@pytest.mark.parametrize("exports", [1, 4000])
def test_variables_under_the_loaders_first_mapping(tmp_path, exports):
    """It spans the whole library, and may begin with pages of tables and no function."""
    source = "".join(f"int variable_{n} = 1; int padding_{n}[2] = {{1}};" for n in range(exports))
    (tmp_path / "lib.c").write_text(source + "void function(void) {}")
    flags = "-shared", "-fPIC", "-Wl,-z,noseparate-code"
    library = compile_program(tmp_path / "lib.so", *flags, tmp_path / "lib.c")
    base, symbols, data = 0x7000_0000, symbols_of(library), loads_of(library)[-1]
    assert data.offset != data.address
    recording = Recording(os.uname().machine)
    recording.mmap(1, base, data.address + data.memory_size, library)
    recording.sample(base + symbols["function"].address)
    names = "function", "variable_0"
    addresses = [hex(base + symbols[name].address) for name in names]
    path = recording.write(tmp_path / "perf.data")
    assert [answer["runtime_address"] for answer in resolve("-i", path, *names)] == addresses
    assert list(map(place, resolve("-i", path, *addresses))) == [(name, 0) for name in names]


def test_another_build_names_nothing_and_is_reported(program, tmp_path):
    recording = Recording(os.uname().machine)
    recording.mmap(10, 0x10_0000, 0x4000, program, build_id="ab" * 20)
    result = perfsym(
        "resolve", "-i", recording.write(tmp_path / "perf.data"), "main", status=NOT_FOUND
    )
    assert f"{program} was rejected: its build-id is" in result.stderr


def test_the_kernel_of_a_root(tmp_path):
    (tmp_path / "proc").mkdir()
    (tmp_path / "proc/modules").write_text("snd_hda 8192 0 - Live 0xffffffffc0000000\n")
    (tmp_path / "proc/kallsyms").write_text(
        "ffffffff81000000 T _text\nffffffff81000000 T _stext\n"
        "ffffffff81000100 T schedule\nffffffff81000180 t probe\nffffffff81000200 T _etext\n"
        "ffffffffc0000000 t probe\t[snd_hda]\nffffffffc0000040 t remove\t[snd_hda]\n"
    )
    queries = "ffffffff81000104", "probe", "probe+0x8/0x80", "probe+0x8/0x40 [snd-hda]"
    answers = resolve("--root", tmp_path, *queries)
    assert [(answer["symbol"], answer["runtime_address"]) for answer in answers] == [
        ("schedule", "0xffffffff81000104"),
        ("probe", "0xffffffff81000180"),
        ("probe", "0xffffffffc0000000"),
        ("probe", "0xffffffff81000188"),
        ("probe", "0xffffffffc0000008"),
    ]
    resolve("--root", tmp_path, "schedule+0x8/0x80 [snd_hda]", "probe+0x8/0x70", status=NOT_FOUND)


@pytest.mark.parametrize("case", ["modules", "module-moved"])
def test_real_kernel_addresses(kernel_cases, case):
    folder = kernel_cases / case
    rows = [line.split("\t") for line in (folder / "expected.tsv").read_text().splitlines()[1:]]
    queries = "\n".join(row[0] for row in rows)
    answers = resolve("-i", folder / "perf.data", "--root", folder / "root", input=queries)
    assert len(answers) == len(rows) > 10
    for answer, row in zip(answers, rows, strict=True):
        assert answer["symbol"] in re.split(r"[ ,|]", row[3])
        assert int(answer["offset"], 16) == int(row[1], 16)


def test_the_last_function_of_a_module_is_as_long_as_its_page(kernel_cases):
    root = kernel_cases / "modules" / "root"
    [answer] = resolve("--root", root, "wp512_mod_fini+0x0/0xfec [wp512]")
    assert answer["symbol"] == "wp512_mod_fini"
    resolve("--root", root, "wp512_mod_fini+0x0/0x800 [wp512]", status=NOT_FOUND)
