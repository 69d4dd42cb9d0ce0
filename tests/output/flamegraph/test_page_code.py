"""The source and the instructions that a page shows for a function."""

import os
import re
import shlex

import pytest
from support.binaries import record_at, symbols_of
from support.kernels import Boot, build_kernel, build_module
from support.page import (
    choose_function,
    data_in,
    functions,
    hot_instructions,
    hot_lines,
    is_in_sight,
    listed_parts,
    own_samples,
    page_data,
    point,
    text_of,
)
from support.perfdata import GUEST_KERNEL, Recording
from support.tools import PROGRAMS, compile_program, need, perfsym, run, write
from support.views import Program, Scenario

GRID = """struct Grid { int operator()(int); double operator()(double); };
int Grid::operator()(int x) { return x + 1; }
double Grid::operator()(double x) { return x * 2; }
static int helper(int x) { return x - 1; }
int main(int count, char **) { return helper(count); }
"""
OTHER = "static int helper(int x) { return x * 3; }\nint other(int x) { return helper(x); }\n"


def parts(page):
    return [row[:2] for row in page.rows("#parts tbody tr")]


def run_offered_command(page):
    (command,) = page.texts("#code-notes code")
    return perfsym(*shlex.split(command)[1:], "--stdio", "-n").stdout


def samples_listed(text):
    return sum(map(int, re.findall(r"^ *(\d+) :", text, re.MULTILINE)))


def stripped(folder, *flags):
    program = Program(folder, *flags)
    run(need("strip"), program.path)
    return program


def test_source_stands_beside_the_instructions(show, usual):
    page = show(usual.add({"main;tiny": 2}), width=1400, height=1000)
    assert text_of(page, "#function-name") == "parse"
    assert hot_instructions(page) == [("75.00%", "nop"), ("25.00%", "nop")]
    assert hot_lines(page) == [
        ("75.00%", "MARK(in_parse); /* the hot line */"),
        ("25.00%", "tiny();"),
        ("25.00%", "MARK(in_tiny);"),
    ]
    assert page.texts("#source .section") == ["views.c", "views.c · 25.00% in inlined tiny"]
    assert "KEPT void parse(void)" in text_of(page, "#source .line")
    source, listing = page.box("#source"), page.box("#listing")
    assert source["right"] <= listing["left"] and source["top"] == listing["top"]

    page.click("#source .line", "sink++")
    assert all("sink" in text or "add" in text for text in page.texts("#listing .related")[:3])
    page.click("#listing .sampled")
    assert "the hot line" in text_of(page, '#source [aria-selected="true"]')


def test_a_listing_adds_up_the_kinds_of_core(show, program):
    scenario = Scenario(program)
    for kind, pmu, count in ("atom", 10, 1), ("core", 4, 6):
        event = scenario.event(f"cpu_{kind}/cycles/", type=0, config=pmu << 32)
        scenario.add({"main;parse": count}, event=event)
    page = show(scenario)
    assert text_of(page, "#function-facts").startswith("7 samples")
    assert hot_instructions(page) == [("100.00%", "nop")]


def test_an_inlined_function_shows_its_own_lines(show, program):
    page = show(Scenario(program).add({"main;tiny": 1, "main;parse": 4}), flags=["--inline"])
    rows = [row[:4] for row in functions(page)]
    assert rows[0] == ["100.00%", "100.00%", "5", "parse"]
    assert ["0.00%", "20.00%", "0", "tiny (inlined)"] in rows
    for choose in (
        lambda: choose_function(page, "tiny"),
        lambda: page.click_at(*point(page, 4, 0.1)),
    ):
        choose()
        assert text_of(page, "#function-name") == "tiny (inlined)"
        assert text_of(page, "#function-facts").startswith(
            "1 sample in its lines in this view · inlined in parse"
        )
        assert hot_lines(page) == [("100.00%", "MARK(in_tiny);")]
        assert hot_instructions(page) == [("100.00%", "nop")]
        assert len(page.texts("#listing .instruction:not(.foreign)")) == 2


@pytest.mark.parametrize("flags", [[], ["--diff"]])
def test_a_row_of_a_stripped_library_has_all_its_functions(show, tmp_path, flags):
    before, after = stripped(tmp_path / "old"), stripped(tmp_path / "new", "-DREBUILT")
    page = show(
        Scenario(before).add({"parse": 7, "main": 3}),
        Scenario(after).add({"newcomer": 1, "render": 9}),
        flags=flags,
    )
    assert [row[-2] for row in functions(page)] == ["[demo]"]
    facts = []
    for number in range(1, 5):
        page.click(f"#parts tbody tr:nth-child({number})")
        facts.append(re.search("this one has (.*?) ·", text_of(page, "#function-facts"))[1])
        assert hot_instructions(page) == [("100.00%", "nop")]
    assert facts == (
        ["9 after", "7 before", "3 before", "1 after"] if flags else ["9", "7", "3", "1"]
    )
    assert text_of(page, "#function-facts").startswith("10 → 10 samples" if flags else "20 samples")
    page.reload()
    assert page.evaluate("parts.querySelector('[aria-selected=true]').sectionRowIndex") == 3


@pytest.fixture
def namesakes(tmp_path):
    sources = write(tmp_path / "grid.cc", GRID), write(tmp_path / "other.cc", OTHER)
    program = compile_program(tmp_path / "grid", "-g", *sources, compiler="g++")
    words = [line.split() for line in run(need("nm"), "-n", program).stdout.splitlines()]
    first, second = (int(each[0], 16) for each in words if each[-1] == "_ZL6helperi")
    by_int, by_double = (
        symbols_of(program)[name].address for name in ("_ZN4GridclEi", "_ZN4GridclEd")
    )
    addresses = [by_int] + [by_double] * 3 + [first] * 2 + [second] * 8
    return [
        record_at(tmp_path / name, program, addresses[::step])
        for name, step in (("a", 1), ("b", -1))
    ]


def test_a_row_of_overloads_or_static_copies_has_them_all(show, namesakes):
    page = show(*namesakes)
    assert own_samples(page) == {"helper": 20, "Grid::operator()": 8}
    assert page.rows("#parts tbody tr") == [
        ["80.00%", "helper(int)", "other.cc:1"],
        ["20.00%", "helper(int)", "grid.cc:4"],
    ]
    assert "x * 3" in hot_lines(page)[0][1]
    choose_function(page, "Grid")
    assert parts(page) == [
        ["75.00%", "Grid::operator()(double)"],
        ["25.00%", "Grid::operator()(int)"],
    ]


def test_the_command_for_one_of_several_namesakes(show, namesakes):
    page = show(*namesakes, flags=["--no-annotate"])
    assert samples_listed(run_offered_command(page)) == 8
    page.click("#parts tbody tr", "20.00%")
    assert samples_listed(run_offered_command(page)) == 2


def test_namesakes_are_told_apart_whatever_their_order(show, namesakes):
    page = show(namesakes[0])
    rows = own_samples(page)
    assert (rows["Grid::operator() (double)"], rows["Grid::operator() (int)"]) == (3, 1)
    assert [count for name, count in rows.items() if name.startswith("helper grid+0x")] == [8, 2]
    choose_function(page, "(double)")
    link = page.address().split("#")[1]
    page = show(namesakes[1], fragment=link)
    assert text_of(page, "#function-name") == "Grid::operator() (double)"


def test_a_command_has_its_paths_as_they_were_typed(show, usual, tmp_path, monkeypatch):
    """A page that is shared must not tell where it was made."""
    usual.save(tmp_path / "perf.data")
    monkeypatch.chdir(tmp_path)
    page = show("perf.data", flags=["--max-listings=0", "--source-dir=sources"])
    assert text_of(page, "#code-notes").endswith("-i perf.data --source-dir=sources parse")
    assert "in the folder where this page was made" in text_of(page, "#code-notes")
    assert samples_listed(run_offered_command(page)) == 6
    assert str(tmp_path) not in (tmp_path / "page.html").read_text()


def test_standard_input_gets_no_command(usual, tmp_path):
    with usual.write(tmp_path / "data").open() as file:
        page = perfsym("flamegraph", "-o-", "-i-", stdin=file).stdout
    assert data_in(page.encode())["recordings"][0]["isPipe"]


def test_a_file_of_any_age_and_an_archive_are_no_pipes(usual, tmp_path):
    os.utime(usual.write(tmp_path / "data"), (0, 0))
    perfsym("archive", "-i", tmp_path / "data", "-o", tmp_path / "run.psym")
    recordings = page_data(tmp_path / "data", tmp_path / "run.psym")["recordings"]
    assert [each["isPipe"] for each in recordings] == [False, False]


def test_the_hottest_functions_have_the_listings(program, tmp_path):
    """Neither a deep recursion nor code that cannot be read takes a place."""
    stacks = {
        "main;" + "render;" * 40 + "parse": 2,
        "main": 1,
        "render;sys_read": 50,
        "copy_page": 9,
    }
    data = page_data(Scenario(program).add(stacks).save(tmp_path / "data"), "--max-listings=2")
    assert {name: counts.total() for name, _, counts in listed_parts(data)} == {
        "parse": 2,
        "main": 1,
    }
    assert data["leftOut"]["listings"] == 1


def test_code_that_cannot_be_read_says_why(show, usual):
    page = show(usual, flags=["--max-listings=1"])
    choose_function(page, "sys_read")
    assert "--vmlinux" in text_of(page, "#code-notes")
    assert page.texts("#code-notes code") == []


def test_the_commands_for_stripped_functions(show, tmp_path):
    program = stripped(tmp_path / "it's built")
    scenario = Scenario(program).add({"main;render;parse": 3}).add_thread(7, "other", {"parse": 1})
    data = scenario.save(tmp_path / "my data")
    hidden = write(tmp_path / "symfs" / program.path.relative_to("/"), program.path)
    program.path.unlink()
    page = show(data, flags=["--max-listings=0", "--symfs", tmp_path / "symfs", "--comms=demo"])
    listings = []
    for number in range(1, 4):
        page.click(f"#functions tbody tr:nth-child({number})")
        listings.append(run_offered_command(page))
    assert [samples_listed(each) for each in listings] == [3, 0, 0]
    assert len(set(listings)) == 3 and all(str(hidden) in each for each in listings)


def test_a_function_that_vanished(show, program, rebuilt):
    before, after = Scenario(rebuilt).add({"newcomer": 4}), Scenario(program).add({"parse": 1})
    page = show(before, after, flags=["--diff", "--no-annotate"], fragment="function=newcomer")
    assert samples_listed(run_offered_command(page)) == 4
    assert "--no-annotate" in text_of(page, "#notes") and "--no-annotate" in text_of(
        page, "#code-notes"
    )
    assert "--max-listings" not in page.evaluate("document.body.innerText")


def test_an_archive_offers_no_command_that_would_fail(show, usual, tmp_path):
    perfsym("archive", "-i", usual.save(tmp_path / "data"), "-o", tmp_path / "run.psym")
    page = show(tmp_path / "run.psym", fragment="function=main")
    assert "code of sampled functions only" in text_of(page, "#code-notes")
    choose_function(page, "parse")
    assert hot_instructions(page) == [("100.00%", "nop")]


def test_a_listing_says_why_it_has_no_source(show, tmp_path):
    bare = Scenario(Program(tmp_path / "bare", "-g0")).add({"parse": 1})
    assert "no debug information has the lines" in text_of(show(bare), "#code-notes")

    source = write(tmp_path / "grid.cc", GRID)
    program = compile_program(tmp_path / "grid", "-g", source, compiler="g++")
    source.unlink()
    page = show(record_at(tmp_path / "data", program, ["main"]))
    assert (
        text_of(page, "#code-notes")
        == f"{source} was not found. Name its folder with --source-dir."
    )
    assert page.rows("#source .sampled") == [["100.00%", "5", ""]]


@pytest.mark.parametrize("width", [390, 900, 1400])
def test_a_long_line_does_not_hide_its_place(show, tmp_path, width):
    source = write(tmp_path / "long.c", "int main(void) { return 0; } /* " + "wide " * 150 + "*/\n")
    program = compile_program(tmp_path / "long", "-g", source)
    page = show(record_at(tmp_path / "data", program, ["main"]), width=width)
    assert is_in_sight(page, "#listing .source span", "#listing", "long.c:1")
    assert is_in_sight(page, "#source .sampled .muted", "#source", "1")
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_jump_is_a_link_and_a_long_function_is_cut(show, tmp_path):
    body = "".join(f"if (sink == {number}) sink++;\n" for number in range(200))
    source = write(tmp_path / "long.c", f"volatile int sink;\nint main(void) {{\n{body}}}\n")
    program = compile_program(tmp_path / "long", "-g", source)
    page = show(record_at(tmp_path / "data", program, ["main"]))
    assert re.search(r"\d+ instructions left out", text_of(page, "#listing .gap"))
    target = page.texts("#listing .link")[0].split()[1]
    page.click("#listing .link")
    assert page.rows('#listing [aria-selected="true"]')[0][1] == target


@pytest.fixture(scope="module")
def boot(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kernel")
    return Boot(build_kernel(folder), 0x1E00000).load(
        build_module(folder, "user"), 0xFFFFFFFF80100000
    )


@pytest.mark.parametrize("guest", [None, 77])
@pytest.mark.parametrize("most", [100, 0])
def test_kernel_module_and_guest_listings(show, boot, tmp_path, guest, most):
    recording = Recording(release=boot.kernel.release)
    boot.add_maps(recording, module_ids=True, guest=guest)
    for function in "schedule", "user_work", "user_work":
        recording.sample(boot.address(function), pid=77, mode=guest and GUEST_KERNEL)
    root = boot.write_root(tmp_path / "roots" / "77", module_files=True, vmlinux=True)
    flags = ["--guestmount", root.parent] if guest else ["--root", root]
    flags += ["--source-dir", PROGRAMS / "kernel"]
    page = show(recording.write(tmp_path / "data"), flags=[*flags, "--max-listings", most])
    for function, file, samples in ("schedule", "vmlinux.c", 1), ("user_work", "module.c", 2):
        choose_function(page, function)
        assert text_of(page, "#function-facts").startswith(f"{samples} sample")
        if not most:
            assert samples_listed(run_offered_command(page)) == samples
            continue
        assert "kcore" in text_of(page, "#function-facts")
        assert [row[:2] for row in page.rows("#listing .sampled")] == [
            ["100.00%", f"{boot.address(function):x}"]
        ]
        assert page.texts("#source .section")[0] == file and hot_lines(page)[0][1]


@pytest.mark.parametrize("same_code", [True, False])
def test_recordings_share_a_listing_only_if_they_ran_the_same_bytes(boot, tmp_path, same_code):
    for name, patches in ("a", None), ("b", None if same_code else {"schedule": b"\x90"}):
        boot.record(tmp_path / name / "data", "schedule")
        boot.write_proc(tmp_path / name / "kcore_dir", patches)
    found = [
        counts.total() for _, _, counts in listed_parts(page_data(tmp_path / "a", tmp_path / "b"))
    ]
    assert found == ([2] if same_code else [1, 1])


@pytest.mark.parametrize(
    ("case", "data", "kinds"),
    [("kcore", "perf.data", ["kernel", "module"]), ("guest", "guestmount.data", ["guest"])],
)
def test_listings_of_real_kernels_agree_with_annotate(show, kernel_cases, case, data, kinds):
    folder = kernel_cases / case
    flags = ["--root", folder / "root", "--host", "--guest"]
    if case == "guest":
        flags += ["--guestmount", folder / "guests", "--guestvmlinux", kernel_cases / "vmlinux"]
    page = show(folder / data, flags=flags, height=1600)
    for kind in kinds:
        page.click(f'#functions .swatch[title="{kind}"]')
        name, address = (
            text_of(page, "#function-name"),
            page.rows('#listing [aria-selected="true"]')[0],
        )
        listing = perfsym("annotate", "--stdio", "-i", folder / data, *flags, name).stdout
        assert re.search(rf"{address[0][:-1]} : +{address[1]}:", listing)
