"""How the verbs show types, for samples at known instructions of items.c."""

import json
import re
from types import SimpleNamespace

import pytest
from support import objdump
from support.binaries import map_program, symbols_of
from support.browsers import start_browser
from support.perfdata import Recording
from support.terminal import Terminal
from support.tools import PROGRAMS, compile_program, need, perfsym, run, shared, write

SKID = "each sample is charged to the access just before it in its block"
# Its operation, level, snoop and TLB fields, as in union perf_mem_data_src.
L1_LOAD = 2 | (0x02 | 0x08) << 5 | 0x02 << 19 | (0x02 | 0x08) << 26
L3_LOAD = 2 | (0x02 | 0x40) << 5 | 0x10 << 19 | (0x04 | 0x10) << 26


@pytest.fixture(scope="module")
def items(tmp_path_factory):
    path = tmp_path_factory.mktemp("items") / "items"
    rows = objdump.disassemble(compile_program(path, "items.c", "-O2", "-g"), "--disassemble=visit")

    def find(text):
        return next(row for row in rows if text in row.text)

    loads = {"id": find(" (%rdi)"), "weight": find("0x48(%rdi)"), "unknown": find(" (%rax)")}
    places = {name: row.address for name, row in loads.items()}
    places |= {f"after {name}": row.address + len(row.code) for name, row in loads.items()}
    blocks = objdump.disassemble(path, "--disassemble=blocks")
    names = "entry", "join", "count", "loop", "again", "wide", "call", "returned", "leave", "done"
    places |= {name: row.address for name, row in zip(names, blocks, strict=False)}
    return SimpleNamespace(path=path, places=places | {"sum": find("xor").address})


def record(items, path, counts, precise=True):
    recording = Recording()
    # perf asks for the highest precision from a timer too, and is not refused.
    recording.event("loads", type=4, precise_ip=2) if precise else recording.event(precise_ip=3)
    bias = map_program(recording, items.path)
    for place, count in counts.items():
        for _ in range(count):
            recording.sample(bias + items.places[place])
    return recording.write(path)


@pytest.fixture
def data(items, tmp_path):
    return record(items, tmp_path / "data", {"id": 1, "weight": 4, "unknown": 2, "sum": 3})


def table(data, keys, *flags):
    text = perfsym("report", "--stdio", "-i", data, "-F", f"sample,{keys}", *flags).stdout
    rows = (re.split(r"  +", line.strip()) for line in text.splitlines() if line[:1] == " ")
    return {(*cells,): int(count) for count, *cells in rows}, text


def test_the_keys(data):
    rows, text = table(data, "type,typeoff,typecln")
    assert SKID not in text and rows == {
        ("struct item", "struct item +0x48 (weight)", "struct item: cache-line 1"): 4,
        ("struct item", "struct item +0 (id)", "struct item: cache-line 0"): 1,
        ("(no memory access)",) * 3: 3,
        ("(unknown)",) * 3: 2,
    }


def test_a_timer_charges_the_access_before(items, tmp_path):
    counts = {"after weight": 5, "after unknown": 1, "id": 2}
    rows, text = table(record(items, tmp_path / "data", counts, precise=False), "typeoff")
    assert SKID in text
    assert rows[("struct item +0x48 (weight)",)] == 5 and rows[("(unknown)",)] >= 1


@pytest.mark.parametrize(
    ("place", "expected"),
    [
        ("entry", "struct item +0 (id)"),
        ("join", "(unknown)"),
        ("loop", "struct item +0x48 (weight)"),
        ("done", "(no memory access)"),
        ("returned", "(unknown)"),
    ],
)
def test_a_timer_charges_no_access_of_another_block(items, tmp_path, place, expected):
    rows, _ = table(record(items, tmp_path / "data", {place: 1}, precise=False), "typeoff")
    assert rows == {(expected,): 1}


def test_a_wide_access_counts_for_each_field(items, tmp_path):
    data = record(items, tmp_path / "data", {"wide": 3})
    (shown,) = json.loads(perfsym("annotate", "--json", "--data-type", "-i", data).stdout)["types"]
    sampled = {each["name"]: each["samples"] for each in shown["fields"] if each["samples"][0]}
    assert sampled == {name: [3] for name in ("id", "hot", "cold", "padding")}


def test_a_listing(data):
    text = perfsym("annotate", "--stdio", "--code-with-type", "-i", data).stdout
    assert re.search(r"mov +0x48\(%rdi\),%\w+  # struct item.weight\n", text)
    assert re.search(r"\(%rax\),%\w+  # \(unknown\)\n", text) and not re.search("xor.*#", text)
    assert "# struct" not in perfsym("annotate", "--stdio", "-i", data).stdout


def test_a_layout(data):
    text = perfsym("annotate", "--stdio", "--data-type=item", "-n", "-i", data).stdout
    assert "5 have a type" in text and "3 no memory access, 2 not known" in text
    assert re.search(r"cache line 1 \*/\n +4 +0x48 +0x8 +long int weight;", text)

    (shown,) = json.loads(perfsym("annotate", "--json", "--data-type", "-i", data).stdout)["types"]
    assert (shown["type"], shown["size"]) == ("struct item", 80)
    assert [(f["name"], f["offset"], f["cache_line"], *f["samples"]) for f in shown["fields"]] == [
        ("id", 0, 0, 1),
        ("hot", 8, 0, 0),
        ("cold", 8, 0, 0),
        ("padding", 9, 0, 0),
        ("weight", 72, 1, 4),
    ]
    assert "other" in perfsym("annotate", "--data-type=other", "-i", data, status=1).stderr


def test_the_inline_chain(data):
    lines = (PROGRAMS / "items.c").read_text().splitlines()
    line = next(number for number, text in enumerate(lines, 1) if "LINE visit" in text)
    text = perfsym("annotate", "--stdio", "--inline", "-i", data).stdout
    assert re.search(rf"weigh, inlined in visit at items.c:{line} .*\n.*0x48\(%rdi\)", text)
    assert "inlined" not in perfsym("annotate", "--stdio", "-i", data).stdout


def test_the_terminal_browser(data):
    with Terminal("annotate", "-i", data, "visit") as terminal:
        terminal.shows("# struct item.weight", without=["inlined in"])
        terminal.press("T", "i")
        terminal.shows("weigh, inlined in visit", without=["# struct item.weight"])


def test_the_page(data, tmp_path):
    perfsym("flamegraph", "-i", data, "-o", tmp_path / "page.html")
    page = start_browser(tmp_path)
    try:
        page.open(tmp_path / "page.html")
        page.click("#functions tbody tr", "visit")
        assert any("struct item.weight" in text for text in page.texts("#listing .sampled"))
    finally:
        page.close()


def test_an_archive_keeps_the_types(items, tmp_path):
    copy = SimpleNamespace(path=write(tmp_path / "items", items.path), places=items.places)
    data = record(copy, tmp_path / "data", {"id": 1, "after weight": 2}, precise=False)
    commands = "annotate --data-type", "annotate --code-with-type --inline", "report -s typeoff"
    before = [perfsym(*each.split(), "--stdio", "-i", data).stdout for each in commands]
    perfsym("archive", "--source", "-i", data, "-o", kept := tmp_path / "kept.psym")
    copy.path.unlink()
    assert [perfsym(*each.split(), "--stdio", "-i", kept).stdout for each in commands] == before
    assert all("weight" in text for text in before)


def test_the_keys_of_data_addresses(items, tmp_path):
    recording = Recording()
    recording.event("loads", type=4, precise_ip=2, mmap_data=1)
    bias = map_program(recording, items.path)
    variable = bias + symbols_of(items.path)["the_item"].address
    for offset, source, weight in (0, L1_LOAD, 5), (0, L1_LOAD, 5), (72, L3_LOAD, 90):
        fields = {"addr": variable + offset, "data_src": source, "weight": weight}
        recording.sample(bias + items.places["id"], **fields)
    data = recording.write(tmp_path / "data")

    rows, _ = table(data, "mem,snoop,tlb,symbol_daddr,local_weight")
    assert rows == {
        ("L1 hit", "None", "L1 hit", "[.] the_item+0x0", "5"): 2,
        ("L3 hit", "HitM", "L2 miss", "[.] the_item+0x48", "90"): 1,
    }
    assert sorted(table(data, "dcacheline")[0].values()) == [1, 2]
    text = perfsym("report", "--stdio", "--mem-mode", "-s", "mem", "-i", data).stdout
    assert "Total weight : 100" in text and re.search(r"90.00% +L3 hit", text)


def test_a_fault_in_a_stub_is_not_in_its_function(tmp_path):
    source = write(tmp_path / "stub.c", b'int puts(const char *); int main() { puts("x"); }')
    run("gcc", "-o", program := tmp_path / "stub", source)
    stub = next(each for each in objdump.disassemble(program) if each.function == "puts@plt")
    recording = Recording()
    recording.event("page-faults", config=2, mmap_data=1)
    address = map_program(recording, program) + stub.address
    recording.sample(address, addr=address)
    rows, _ = table(recording.write(tmp_path / "data"), "symbol_daddr")
    assert rows == {("[.] puts@plt+0x0",): 1}


def test_mem_mode_needs_data_addresses(data):
    assert (
        "record with -d" in perfsym("report", "--stdio", "--mem-mode", "-i", data, status=2).stderr
    )


def test_mem_mode_agrees_with_perf():
    data = shared("corpus/quipper/perf.data.weight_struct")
    flags = (
        "report",
        "--stdio",
        "--mem-mode",
        "-f",
        "-s",
        "local_weight,snoop,tlb,locked",
        "-i",
        data,
    )
    ours, theirs = (
        sorted(line.split() for line in result.stdout.splitlines() if re.match(r" *[\d.]+%", line))
        for result in (perfsym(*flags), run(need("perf"), *flags))
    )
    assert len(ours) > 10 and ours == theirs
