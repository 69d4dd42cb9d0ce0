"""The examples of docs/diff.md, run as they are written."""

import json
import os
import re
from random import Random

import pytest
from support.runs import Run, noisy
from support.tools import BUILD, ROOT, run
from support.views import Program

PAGE = (ROOT / "docs/diff.md").read_text()
EXAMPLES = [
    example.partition("\n")[::2]
    for block in re.findall(r"```console\n(.*?)```", PAGE, re.DOTALL)
    for example in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]
]


@pytest.fixture(scope="module")
def folder(program, tmp_path_factory):
    """Five runs before and after a change that slows parse by 30%, and a slow build."""
    folder, random = tmp_path_factory.mktemp("manual"), Random(1)
    rebuilt = Program(folder / "rebuilt", "-DREBUILT")
    old = {
        "main;render;parse": 2000,
        "main;render": 6500,
        "main;render;sys_read": 1400,
        "main": 100,
    }
    new = old | {"main;render;parse": 2600, "main;newcomer": 50}
    for number in range(1, 6):
        Run(program).add(noisy(random, old, 0.02)).save(folder / f"old/{number}.data")
        Run(rebuilt).add(noisy(random, new, 0.02)).save(folder / f"new/{number}.data")
    Run(program).add(noisy(random, old, 0)).save(folder / "before.data")
    slow = {stack: 2 * mean for stack, mean in old.items()}
    Run(rebuilt).add(noisy(random, slow, 0)).save(folder / "after.data")
    return folder


def shell(command, folder):
    path = f"{BUILD}{os.pathsep}{os.environ['PATH']}"
    return run("sh", "-c", f"exec 2>&1; {command}", cwd=folder, env={"PATH": path}).stdout


@pytest.mark.parametrize(("command", "output"), EXAMPLES, ids=[x for x, _ in EXAMPLES])
def test_example(folder, command, output):
    assert shell(command, folder) == output


def test_the_page_names_every_key_and_no_other(folder):
    command = "perfsym diff -s symbol before.data after.data"
    (event,) = json.loads(shell(f"{command} --json", folder))["events"]
    heading = shell(f"{command} --csv", folder).splitlines()[0].split(",")
    section = PAGE.partition("## JSON and CSV")[2].partition("\n## ")[0]
    first_cells = "".join(re.findall(r"^\|[^|]*", section, re.MULTILINE))
    assert set(re.findall(r"`(\w+)`", first_cells)) == {*event, *event["rows"][0], *heading} - {
        "symbol"
    }
