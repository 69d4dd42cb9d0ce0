"""The recipes and queries of docs/fleet.md give known answers, and perfsym's own numbers."""

import re
from collections import Counter

import pytest
from support.recording import build_burn, need_sampling
from support.sql import MANUAL, NEW_YEAR, example, export, set_clock
from support.tools import BUILD, need, perfsym, run
from support.views import MILLISECOND, USUAL_STACKS, Scenario, folded

RECURSIVE = {"main;render;parse;render;parse": 4, "main;tiny": 6}
KERNEL = "[kernel.kallsyms]"


@pytest.fixture(scope="module")
def fleet(program, tmp_path_factory):
    """Three hosts run version 1.4 with the same stacks. One runs 1.5, and one has no labels."""
    folder = tmp_path_factory.mktemp("fleet")
    hosts = [(f"web-{n}", USUAL_STACKS, ["--label", "version=1.4"]) for n in range(3)]
    hosts += [("web-3", RECURSIVE, ["--label", "zone=b", "--label", "version=1.5"])]
    hosts += [("db", {"main": 7}, [])]
    for number, (host, stacks, labels) in enumerate(hosts):
        scenario = Scenario(program, base=0x5555_0000_0000 + (number << 20), hostname=host)
        set_clock(scenario, NEW_YEAR).add(stacks)
        scenario.add({"main": 1}, event=scenario.event("page-faults", config=2))
        export(folder / "set", *labels, scenario.save(folder / host))
    return folder / "set"


def test_the_hottest_functions(engine, fleet):
    rows = engine.ask(fleet, "hottest")
    assert rows[:2] == [("demo", "parse", 28_000_000, 4), ("demo", "main", 7_000_000, 1)]
    assert set(rows[2:]) == {("demo", "render", 6_000_000, 3), (KERNEL, "sys_read", 6_000_000, 3)}


def test_shared_stacks_and_recursion_count_once(engine, fleet):
    costs = {symbol: cost // MILLISECOND for _, symbol, cost in engine.ask(fleet, "inclusive")}
    assert costs == {"main": 47, "parse": 34, "render": 25, "sys_read": 6, "tiny": 6}


def test_one_version_against_another(engine, fleet):
    rows = engine.ask(fleet, "versions")
    assert rows[0] == ("demo", "parse", 60, 100, 40)
    assert set(rows[1:]) == {("demo", "render", 20, 0, -20), (KERNEL, "sys_read", 20, 0, -20)}


def test_folded_stacks(engine, fleet):
    counts = {stack: 3 * count for stack, count in USUAL_STACKS.items()} | RECURSIVE | {"main": 7}
    counts["main;parse;tiny"] = counts.pop("main;tiny")
    lines = [f"demo;{stack} {count * MILLISECOND}" for stack, count in counts.items()]
    assert sorted(line for (line,) in engine.ask(fleet, "folded")) == sorted(lines)


def test_equal_stacks_have_one_id_wherever_they_were_loaded(engine, fleet):
    sql = "SELECT count(DISTINCT stack_id) FROM samples WHERE labels['version'] = '1.4'"
    assert engine.query(fleet, sql + " AND event = 'cpu-clock'") == [(len(USUAL_STACKS),)]


def test_a_missing_label_is_null(engine, fleet):
    sql = "SELECT DISTINCT labels['zone'] FROM samples WHERE host IN ('db', 'web-0')"
    assert engine.query(fleet, sql) == [(None,)]
    assert engine.query(fleet, "SELECT DISTINCT host FROM samples WHERE labels['zone'] = 'b'") == [
        ("web-3",)
    ]


@pytest.mark.parametrize("table", ["samples", "stacks"])
def test_the_manual_lists_the_columns(engine, fleet, table):
    (section,) = re.findall(rf"\| In `{table}`.*?\n\n", MANUAL, re.DOTALL)
    described = engine.query(fleet, f"DESCRIBE {table.replace('stacks', 'stack_files')}")
    spellings = {"varchar": "string", "integer": "int", "blob": "binary"}
    types = [(row[0], re.match(r"\w+", row[1].lower())[0]) for row in described]
    assert [(name, spellings.get(type, type)) for name, type in types] == re.findall(
        r"^\| `(\w+)` \| (\w+)", section, re.MULTILINE
    )


def test_the_first_example(fleet, tmp_path):
    (tmp_path / "fleet").symlink_to(fleet)
    (command,) = re.findall(r"^    (duckdb .*)", MANUAL, re.MULTILINE)
    need("duckdb")
    assert re.search(r"parse\W+28000000", run("sh", "-c", command, cwd=tmp_path).stdout)


# Against perfsym's own numbers


def in_report(column, *arguments):
    """The period of each named function, by its object and name."""
    flags = "--stdio", "-q", "-g", "none", "-t", "|", "-e", "cpu-clock", "--inline"
    flags += "--percentage", "relative"
    mode = "--children" if "children" in column else "--no-children"
    report = perfsym("report", *flags, mode, "-F", f"{column},dso,sym", *arguments).stdout
    sums = Counter()
    for line in filter(None, report.splitlines()):
        value, dso, symbol = (cell.strip() for cell in line.split("|", 2))
        if not symbol[4:].startswith("0x") and not symbol[4:].startswith(f"{dso}+0x"):
            sums[dso, symbol[4:].removesuffix(" (inlined)")] += float(value.rstrip("%"))
    return +sums


def check_against_perfsym(engine, root, *arguments):
    export(root, *arguments)
    hottest, inclusive = engine.ask(root, "hottest"), engine.ask(root, "inclusive")
    total = sum(row[2] for row in hottest)
    assert {row[:2]: row[2] for row in hottest if row[1]} == in_report("period", *arguments)
    shares = {row[:2]: 100 * row[2] / total for row in inclusive if row[1]}
    assert shares == pytest.approx(in_report("overhead_children", *arguments), abs=0.011)

    stacks = Counter()
    for stack, period in folded("--inline", "-e", "cpu-clock", *arguments).items():
        stacks[re.sub(r";([^;]+)\+0x\w+(?=;|$)", r";[\1]", stack)] += period
    lines = [line for (line,) in engine.ask(root, "folded")]
    assert sorted(lines) == sorted(f"{stack} {period}" for stack, period in stacks.items())


@pytest.mark.parametrize("flags", [[], ["--ignore", "^sys_read$", "--hide", "^parse$"]])
def test_many_hosts_agree_with_perfsym(engine, fleet, root, flags):
    check_against_perfsym(engine, root, *flags, *sorted(fleet.parent.glob("[dw]*")))


@pytest.mark.parametrize("stacks", ["-g", "--call-graph=dwarf"])
def test_a_real_recording_agrees_with_perfsym(engine, root, tmp_path, stacks):
    need_sampling()
    burn, path = build_burn(tmp_path / "burn"), tmp_path / "perf.data"
    perfsym("record", "-e", "cpu-clock/name=cpu-clock/u", stacks, "-o", path, burn, 200, "threads")
    check_against_perfsym(engine, root, path)


# Recipes


def follow(recipe, folder, **options):
    path = f"{BUILD}:{run('printenv', 'PATH').stdout.strip()}"
    return run("sh", "-c", recipe, cwd=folder, env={"PATH": path}, **options)


@pytest.mark.parametrize("tool", ["perfsym", "perf"])
def test_rolling(duckdb, tmp_path, tool):
    """A signal stands in for the minute."""
    need("perf")
    need_sampling("-a")
    (tmp_path / "spool").mkdir()
    recipe = example(f"recipe: {tool}").replace("-F 19", "--no-bpf-event").replace("=1m", "=signal")
    work = "sh -c 'sleep 0.1; kill -USR2 $PPID; until ls spool/*.2*; do :; done; sleep 0.1'"
    follow(f"{recipe.strip()} {work}", tmp_path)
    spool = sorted(tmp_path.glob("spool/perf.data.2*"))
    count = sum(len(perfsym("script", "-F", "tid", "-i", each).stdout.split()) for each in spool)
    follow(example("recipe: spool"), tmp_path)
    assert len(spool) == 2 and not any(each.exists() for each in spool)
    sql = "SELECT count(time), count(cgroup) > 0 FROM samples"
    assert duckdb.query(tmp_path / "fleet", sql) == [(count, True)]
