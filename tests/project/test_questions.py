"""The examples of docs/questions.md and docs/json.md, run as they are written."""

import os
import re

import pytest
from support.shop import usual_shop
from support.tools import BUILD, ROOT, need, run


def examples(*pages):
    for page in pages:
        text = (ROOT / "docs" / page).read_text()
        found = re.findall(r"^    \$ (.*)\n((?:    (?!\$ ).*\n)*)", text, re.MULTILINE)
        assert found
        for command, output in found:
            yield pytest.param(command, output, id=command)


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return usual_shop(tmp_path_factory.mktemp("shop"))


@pytest.mark.parametrize(("command", "expected"), examples("questions.md", "json.md"))
def test_an_example_prints_what_the_manual_shows(shop, command, expected):
    if "jq" in command:
        need("jq")
    path = f"{BUILD}{os.pathsep}{os.environ['PATH']}"
    env = {"PERF_BUILDID_DIR": shop.cache, "TZ": "UTC", "PATH": path}
    script = f"exec 2>&1; {command}"
    printed = run("bash", "-o", "pipefail", "-c", script, cwd=shop.folder, env=env).stdout
    assert [line.rstrip() for line in printed.rstrip().splitlines()] == [
        line[4:] for line in expected.splitlines()
    ]
