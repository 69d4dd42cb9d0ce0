"""The manual pages and the style of --help."""

import re

import pytest
from support.library import HEADER
from support.tools import BUILD, ROOT, need, perfsym, run, verbs

MANUAL = BUILD / "manual"


@pytest.fixture(scope="module")
def helps():
    assert len(verbs()) > 15
    return {verb: perfsym(*verb.split(), "--help").stdout for verb in verbs()}


def rendered(page):
    result = run(need("man"), "--warnings=w", "-l", page, env={"MANWIDTH": 80})
    assert result.stderr == "", page
    return result.stdout


def squeezed(text):
    return re.sub(r"[\s`]", "", text)


def test_each_verb_has_a_page_with_all_of_its_help(helps):
    overview = rendered(MANUAL / "man1/perfsym.1")
    for verb, text in helps.items():
        name = "perfsym-" + verb.replace(" ", "-")
        assert f"{name}(1)" in overview
        page = squeezed(rendered(MANUAL / f"man1/{name}.1"))
        for line in text.removeprefix("usage:").splitlines():
            is_heading = re.fullmatch(r"\w[\w ]*:", line)
            assert is_heading or squeezed(line) in page, verb


def test_help_and_the_overview_group_the_verbs_alike():
    groups = re.findall(r"^(\w[^:\n]*):\n((?:  .*\n)+)", perfsym("--help").stdout, re.MULTILINE)
    listed = {
        title: re.findall(r"^  (\S+(?: \S+)?)  ", lines, re.MULTILINE) for title, lines in groups
    }
    assert listed["Compare and share"] == ["diff", "export", "data convert", "archive"]
    defined = "".join(path.read_text() for path in (ROOT / "cli/verbs").glob("*.c"))
    names = re.findall(r'struct verb \w+ = \{\s+\.name = "(.*)"', defined)
    assert sorted(verb for group in listed.values() for verb in group) == sorted(names)

    section = rendered(MANUAL / "man1/perfsym.1").split("VERBS")[1].split("EXIT STATUS")[0]
    assert re.findall(r"^(?: {3}| {7}(?=perfsym-))(\S.*)", section, re.MULTILINE) == [
        line
        for title, group in listed.items()
        for line in (title, *(f"perfsym-{verb.replace(' ', '-')}(1)" for verb in group))
    ]


def test_the_overview_has_every_exit_status_and_variable():
    page = rendered(MANUAL / "man1/perfsym.1")
    statuses = re.findall(r"EXIT_\w+ = (\d+)", (ROOT / "cli/verb.h").read_text())
    assert re.findall(r"^ +(\d+)  +[A-Z]", page, re.MULTILINE) == ["0", *statuses]

    sources = [path for folder in ("cli", "src") for path in (ROOT / folder).rglob("*.c")]
    variables = {v for path in sources for v in re.findall(r'getenv\("(\w+)"', path.read_text())}
    assert len(variables) > 5
    assert variables <= set(re.findall(r"\w+", page.split("ENVIRONMENT")[1].split("FILES")[0]))


def test_the_library_page_has_the_whole_header():
    page = rendered(MANUAL / "libperfsym.3")
    names = set(re.findall(r"\b(?:psym|PSYM)_\w+", HEADER.read_text()))
    assert names - set(re.findall(r"\w+", page)) == {"PSYM_API", "PSYM_MUST_CHECK"}
    assert "Theprocessisyours." in squeezed(page)


def test_help_has_one_style(helps):
    """Summaries, examples and flags are explained by phrases, not by sentences."""
    summaries = re.findall(r"^  \S+(?: \S+)?  +(.*)", perfsym("--help").stdout, re.MULTILINE)
    assert not [summary for summary in summaries if re.match(r"[A-Z][a-z]|.*\.$", summary)]
    for verb, text in helps.items():
        items = text.split("\nExamples:\n")[1]
        assert not re.search(r"\.$|^ {6}[A-Z][a-z]|\(default(?!:)", items, re.MULTILINE), verb
