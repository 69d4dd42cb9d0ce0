"""The defaults that --help claims for the shared flags, against what the verbs do."""

import re

import pytest
from support.perfdata import Recording
from support.tools import perfsym, verbs
from support.views import Scenario


def help_of(verb, flag):
    """What a verb's --help says about a flag, on one line; None if it lacks the flag."""
    text = perfsym(*verb.split(), "--help").stdout.split("\nExamples:\n")[1]
    pattern = rf"^ +(?:-\w, )?--(?:\[no-\])?{flag}\s(.*(?:\n {{28}}.*)*)"
    match = re.search(pattern, text, re.MULTILINE)
    return match and " ".join(match[1].split())


def test_only_these_verbs_take_inline():
    takers = {verb for verb in verbs() if help_of(verb, "inline")}
    of_spans = {"lock contention", "block latency", "latency"}
    writers = {"flamegraph", "export", "data convert"}
    assert takers == {"script", "report", "top", "resolve", "annotate"} | writers | of_spans


@pytest.mark.parametrize(
    "command",
    [
        "script",
        "report --stdio",
        "flamegraph --format svg -o -",
        "export --format folded",
        "export --format speedscope",
        "export --format firefox",
        "export --format pprof",
    ],
)
def test_help_tells_whether_inline_is_the_default(program, tmp_path, command):
    words = command.split()
    path = Scenario(program).add({"main;tiny": 1}).save(tmp_path / "fp.data")
    default, inlined, plain = (
        perfsym(*words, "-i", path, *flag, input=b"").stdout
        for flag in ([], ["--inline"], ["--no-inline"])
    )
    claim = help_of(words[0], "inline")
    is_claimed = "(the default)" in claim or f"only for {words[-1]} " in claim
    assert inlined != plain
    assert default == (inlined if is_claimed else plain)


@pytest.mark.parametrize("verb", ["script", "report", "evlist", "why", "diff"])
def test_help_names_the_default_input(tmp_path, verb):
    claimed = re.findall(r"perf\.data[.\w]*", help_of(verb, "input").split("(default:")[1])
    recording = Recording()
    recording.sample(0x1000)
    for name in claimed:
        assert f"{name}: " in perfsym(verb, cwd=tmp_path, status=1).stderr
        recording.write(tmp_path / name)
    perfsym(verb, cwd=tmp_path)


@pytest.mark.parametrize("verb", ["resolve", "check code-reading"])
def test_a_verb_with_no_default_recording_claims_none(verb):
    assert "perf.data" not in help_of(verb, "input")


def test_help_names_the_default_cache(program, tmp_path):
    for verb in verbs():
        claim = help_of(verb, "buildid-dir")
        assert not claim or "(default: $PERF_BUILDID_DIR, or else ~/.debug" in claim
    perfsym("buildid-cache", "-a", program.path, env={"PERF_BUILDID_DIR": tmp_path})
    assert (tmp_path / ".build-id").is_dir()
