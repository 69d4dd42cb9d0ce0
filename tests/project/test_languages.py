"""The recipes of docs/languages.md, run as they are written on tests/programs/languages."""

import os
import re
import shutil
import textwrap
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from support.binaries import why
from support.debian import cache_folder
from support.recording import need_sampling, samples_of
from support.tools import BUILD, PROGRAMS, ROOT, need, run

CHAIN = "inner", "middle", "outer"
PYTHON_IS_OLD = "import sys; print(sys.version_info < (3, 12))"


@dataclass
class Language:
    tools: tuple
    settings: dict = field(default_factory=dict)  # for the environment; none concerns perfsym


LANGUAGES = {
    "C++": Language(("g++",)),
    "Rust": Language(("cargo",), {"CARGO_NET_OFFLINE": "true"}),
    "Go": Language(("go",)),
    "Python": Language(("python3",)),
    # The chain must not be inlined, nor wait for a compiler thread on a busy machine.
    "Java": Language(("javac", "java"), {"JDK_JAVA_OPTIONS": "-XX:-Inline -Xbatch"}),
    "node": Language(("node",)),
    ".NET": Language(
        ("dotnet",),
        {
            "DOTNET_CLI_TELEMETRY_OPTOUT": "1",
            "DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE": "1",
            "DOTNET_GENERATE_ASPNET_CERTIFICATE": "0",
            "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",
            "MSBUILDDISABLENODEREUSE": "1",
        },
    ),
}


def recipes():
    """The first block of commands under each heading that has one."""
    page = (ROOT / "docs/languages.md").read_text()
    blocks = re.findall(r"^## (.+)\n\n((?:    .*\n)+)", page, re.MULTILINE)
    return {name: textwrap.dedent(block) for name, block in blocks}


def test_every_recipe_is_tested():
    assert list(recipes()) == list(LANGUAGES)


@pytest.fixture
def tools(monkeypatch):
    """Puts perfsym on PATH, and what `scripts/install-packages languages` took from conda-forge."""
    conda = cache_folder("conda")
    folders = BUILD, conda / "bin", conda / "lib/dotnet", os.environ["PATH"]
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, folders)))


def follow(name, folder, edit=str):
    """Runs a recipe, after `edit` has changed its text, and returns the recording."""
    need_sampling("--call-graph", "dwarf")
    for tool in LANGUAGES[name].tools:
        need(tool)
    if name == "Python" and run("python3", "-c", PYTHON_IS_OLD).stdout == "True\n":
        pytest.skip("needs Python 3.12 or later")
    shutil.copytree(PROGRAMS / "languages", folder, dirs_exist_ok=True)
    run("sh", "-ec", edit(recipes()[name]), cwd=folder, env=LANGUAGES[name].settings)
    data = folder / "perf.data"
    # The recording has kept the logs that the runtime left behind.
    for pid in {sample.pid for sample in samples_of(data)}:
        for log in (f"/tmp/perf-{pid}.map", f"/tmp/jit-{pid}.dump"):
            Path(log).unlink(missing_ok=True)
    return data


def chain_of(sample):
    """The sample's frames that are in the test's program, innermost first."""
    pattern = rf"(?:^|[:.*~^+'])({'|'.join(CHAIN)})\b"
    return tuple(found[1] for name in sample.symbols if (found := re.search(pattern, name)))


@pytest.mark.languages
@pytest.mark.parametrize("name", LANGUAGES)
def test_a_recipe_gives_whole_stacks_and_real_names(tools, tmp_path, name):
    data = follow(name, tmp_path)
    chains = [
        chain for sample in samples_of(data, "--inline") if "inner" in (chain := chain_of(sample))
    ]
    assert len(chains) > 100
    assert chains.count(CHAIN) > 0.9 * len(chains)

    findings = why(data)
    assert findings["stack_ends"]["complete"]["percent"] > 95
    left = [
        problem
        for problem in findings["problems"]
        if problem["percent"] > 2 and problem["cause"] != "it is stripped"
    ]
    assert not left


@pytest.mark.languages
@pytest.mark.parametrize(
    ("name", "setting"),
    [
        ("Python", "-X perf"),
        ("Java", "-XX:+PreserveFramePointer"),
        ("node", "--perf-basic-prof"),
    ],
)
def test_why_asks_for_the_setting_that_is_left_out(tools, tmp_path, name, setting):
    data = follow(name, tmp_path, lambda recipe: recipe.replace(setting, ""))
    assert setting in why(data)["problems"][0]["fix"]
