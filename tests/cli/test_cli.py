"""What all verbs share: flags, help, exit statuses, pipes and the pager."""

import os
import pty
import re
import shlex
import subprocess

import pytest
from support.perfdata import Recording
from support.tools import PERFSYM, perfsym, verbs


@pytest.fixture(scope="module")
def long_recording(tmp_path_factory):
    recording = Recording()
    for n in range(20000):
        recording.sample(0x1000 + n)
    return recording.write(tmp_path_factory.mktemp("cli") / "perf.data")


def test_every_verb_has_help_with_examples_that_parse():
    assert {"script", "report", "check kallsyms"} <= set(verbs())
    for verb in verbs():
        text = perfsym(*verb.split(), "--help").stdout
        assert text == perfsym("help", *verb.split()).stdout
        examples = re.findall(rf"^  .*perfsym {verb}\b([^|>\n]*)", text, re.MULTILINE)
        assert examples, verb
        for flags in examples:
            perfsym(*verb.split(), "--help", *shlex.split(flags))


def test_version():
    assert re.fullmatch(r"perfsym version \d+\.\d+\.\d+\n", perfsym("--version").stdout)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("reprot", "did you mean `report`?"),
        ("kallsyms f", "perf's `kallsyms` is not supported; use `resolve NAME`"),
        ("check", "`check kallsyms` or `check code-reading`"),
        ("script --feilds comm", "did you mean --fields?"),
        ("script --itrace=i100", "perf's --itrace is not supported"),
        ("script -s x.py", "perf's -s is not supported"),
        ("script -Z", "unknown flag -Z"),
        ("script --show", "could be --show-"),
        ("script --max-stack", "--max-stack needs a value"),
        ("script --max-stack=-1", "takes a whole number"),
        ("script --ns=1", "takes no value"),
        ("script perf.data", "name a recording with -i"),
        ("diff --debuginfod a.data b.data", "takes URLs, not 'a.data'"),
        ("script -i a -i b", "reads one recording"),
    ],
)
def test_usage_errors(words, message):
    result = perfsym(*words.split(), status=2)
    assert message in result.stderr and result.stderr.count("\n") == 1


def test_flags_may_be_bunched_attached_and_abbreviated(long_recording):
    plain = perfsym("script", "-q", "-G", "-F", "ip", "-i", long_recording).stdout
    assert perfsym("script", "-qGFip", f"--inp={long_recording}").stdout == plain


def test_perf_data_and_piped_input_are_the_defaults(long_recording):
    here = perfsym("script", "-F", "ip", cwd=long_recording.parent).stdout
    assert len(here.split()) == 20000
    recording = Recording()
    recording.sample(0xABC)
    assert perfsym("script", "-F", "ip", input=recording.to_bytes(pipe=True)).stdout.split() == [
        b"abc"
    ]


def start(*arguments, **options):
    command = [PERFSYM, "script", "-q", *arguments]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options)


def test_a_closed_pipe_ends_quietly(long_recording):
    with start("-i", long_recording, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.wait(), process.stderr.read()) == (0, "")


def test_a_failed_write_is_an_error(long_recording):
    with open("/dev/full", "w") as full, start("-i", long_recording, stdout=full) as process:
        assert process.wait() == 1
        assert "standard output: No space left" in process.stderr.read()


def test_a_recording_that_shrinks_is_an_error(long_recording, tmp_path):
    copy = tmp_path / "shrinking.data"
    copy.write_bytes(long_recording.read_bytes())
    with start("-i", copy, "--jobs", "1", stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        os.truncate(copy, 0)
        _, errors = process.communicate()
        assert process.returncode == 1 and f"{copy}: it shrank" in errors


@pytest.mark.parametrize("is_paged", [True, False])
def test_a_terminal_gets_a_pager(long_recording, tmp_path, is_paged):
    ours, theirs = pty.openpty()
    flags = ["--time", ",1.000002"] + ([] if is_paged else ["--no-pager"])
    environment = {**os.environ, "PERF_PAGER": f"wc -l >{tmp_path}/count"}
    with start("-i", long_recording, *flags, stdout=theirs, env=environment) as process:
        assert process.wait() == 0
    os.write(theirs, b"end")
    on_screen = b""
    while not on_screen.endswith(b"end"):
        on_screen += os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    assert (b"cpu-clock" in on_screen) != is_paged
    assert not is_paged or (tmp_path / "count").read_text() == "2\n"
