"""The files that `flamegraph` writes, and the static picture."""

from xml.etree import ElementTree

import pytest
from support.crowded import write_crowded
from support.page import data_in, page_data, samples_by_site
from support.tools import perfsym
from support.views import HOSTILE_FILE, HOSTILE_SYMBOL, HOSTILE_THREAD, Scenario

SVG = "{http://www.w3.org/2000/svg}"


def picture(*arguments):
    """The tooltip of each box, with where it starts and ends as percentages of the width."""
    root = ElementTree.fromstring(perfsym("flamegraph", "--format=svg", "-o-", *arguments).stdout)
    assert {node.tag.removeprefix(SVG) for node in root.iter()} == {
        "svg",
        "g",
        "title",
        "rect",
        "text",
    }
    boxes = {}
    for title, rect, *_ in root.iter(f"{SVG}g"):
        left, width = float(rect.get("x")) - 10, float(rect.get("width"))
        boxes[title.text] = round(left / 11.8), round((left + width) / 11.8)
    return boxes


def test_picture(usual, tmp_path):
    assert picture(usual.save(tmp_path / "a.data")) == {
        "all (10 samples, 100.00%)": (0, 100),
        "demo (10 samples, 100.00%)": (0, 100),
        "main (10 samples, 100.00%) in demo": (0, 100),
        "parse (3 samples, 30.00%) in demo": (0, 30),
        "sys_read (2 samples, 20.00%) in [kernel.kallsyms]": (0, 20),
        "render (7 samples, 70.00%) in demo": (30, 100),
        "parse (5 samples, 50.00%) in demo": (30, 80),
    }


def test_picture_of_a_difference_by_name(program, usual, tmp_path):
    after = Scenario(program)
    after.comm(100, "renamed")
    paths = usual.save(tmp_path / "a"), after.add({"main;render": 4}).save(tmp_path / "b")
    assert "render (4 samples, 100.00%; +100.00%) in demo" in picture("--diff", *paths)
    assert "render (4 samples, 100.00%; +30.00%) in demo" in picture("--diff", "--by-name", *paths)


def test_picture_folds_stray_callers_and_counts_thin_boxes(program, tmp_path):
    scenario = Scenario(program)
    scenario.addresses.update(stray=64, astray=128)
    scenario.add({"stray;astray;stray": 1}, period=10_000).add({"main": 1}, period=1)
    path = scenario.save(tmp_path / "a")
    assert [title.split()[0] for title in picture(path)] == ["all", "demo", "[unknown]"]
    text = perfsym("flamegraph", "--format=svg", "-o-", path).stdout
    assert text.count("<title>[unknown]") == 1 and "too thin to draw: 1<" in text


def test_cut_stacks_are_marked(program, tmp_path):
    scenario = Scenario(program).add({"render;" * 126 + "parse": 1, "main": 1})
    scenario.sample(scenario.addresses["main"], 100, regs={8: 64, 7: 4096, 6: 0}, stack=bytes(8))
    marks = [title for title in picture(scenario.save(tmp_path / "a")) if "cut short" in title]
    assert marks == [
        "[cut short: kernel's depth limit] (1 samples, 33.33%)",
        "[cut short: no file] (1 samples, 33.33%)",
    ]


def test_hostile_names_stay_text_in_the_picture(program, tmp_path):
    titles = "\n".join(picture(Scenario(program).add_hostile_names().save(tmp_path / "a")))
    assert all(shown in titles for _, shown in (HOSTILE_THREAD, HOSTILE_SYMBOL, HOSTILE_FILE))


def test_output_names_and_private_pages(usual, tmp_path):
    usual.save(tmp_path / "perf.data")
    assert "wrote flamegraph.html" in perfsym("flamegraph", cwd=tmp_path).stderr
    page = (tmp_path / "flamegraph.html").read_text()
    assert "the hot line" in page
    assert page == perfsym("flamegraph", "-o-", "--jobs=1", cwd=tmp_path).stdout
    for flag in ("--no-annotate", "--max-listings=0"):
        assert "the hot line" not in perfsym("flamegraph", "-o-", flag, cwd=tmp_path).stdout
    perfsym("flamegraph", "-o", "x.svg", cwd=tmp_path)
    assert (tmp_path / "x.svg").read_text().startswith("<?xml")


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (["--format=png"], 2, "html or svg"),
        (["--by-name"], 2, "needs --diff"),
        (["--diff", "a", "b", "c"], 2, "two recordings"),
        (["--comms=nobody"], 1, "no samples"),
        (["-e", "cycles"], 1, "only of cpu-clock"),
        (["-o", "perf.data/data"], 2, "is a recording"),
    ],
)
def test_refusals_leave_no_file(usual, tmp_path, flags, status, message):
    usual.save(tmp_path / "perf.data")
    assert message in perfsym("flamegraph", *flags, cwd=tmp_path, status=status).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["perf.data"]


def test_a_page_never_holds_the_address_of_a_debug_server(usual, tmp_path):
    flags = f"--debuginfod=file://{tmp_path}/secret", "--comms=demo", "--no-demangle"
    data = page_data(usual.save(tmp_path / "data"), *flags)
    assert data["annotateFlags"] == ["--comms=demo", "--no-demangle"]
    assert "secret" not in str(data)


@pytest.mark.threads
def test_a_page_is_the_same_for_any_number_of_jobs(tmp_path):
    write_crowded(tmp_path / "data", 20_000)
    pages = [perfsym("flamegraph", "-o-", tmp_path / "data", "--jobs", n).stdout for n in (1, 2, 5)]
    assert pages[0] == pages[1] == pages[2]


@pytest.mark.consumers
def test_a_million_samples_make_a_page_under_8_mb(tmp_path):
    """They are enough to be added up on the way, and to make the timeline coarser."""
    write_crowded(tmp_path / "data", 1_100_000, depth=6)
    perfsym("flamegraph", tmp_path / "data", "-o", tmp_path / "page.html", "--jobs=1")
    assert (tmp_path / "page.html").stat().st_size < 8_000_000
    data = data_in((tmp_path / "page.html").read_bytes())
    assert sum(samples_by_site(data).values()) == 1_100_000
    assert data["slices"]["width"] > 16_000_000
