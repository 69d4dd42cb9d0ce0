"""Completion, by typing at real shells."""

import os
import pty
import re
import select
import subprocess

import pytest
from support.tools import BUILD, PATIENCE, need, perfsym, verbs

MANUAL = BUILD / "manual"

# A function takes the command's place, and shows the words that the line has come to.
SHOW = 'perfsym() { printf "<%s>" "$@"; echo "=do""ne"; }'
SHELLS = {
    "bash": (["--norc", "-i"], f"source '{MANUAL}/perfsym'"),
    "zsh": (["-f", "-i"], f"fpath=('{MANUAL}' $fpath); autoload compinit; compinit -u -D"),
}


class Shell:
    def __init__(self, name, folder):
        flags, setup = SHELLS[name]
        command = [need(name), *flags]
        self.terminal, theirs = pty.openpty()
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *command],
            cwd=folder,
            env={**os.environ, "TERM": "dumb", "INPUTRC": os.devnull, "EDITOR": "", "VISUAL": ""},
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
        )
        os.close(theirs)
        self.type(f"PS1=REA''DY; {setup}; {SHOW}; perfsym")

    def type(self, keys):
        """All that the shell shows, up to the next prompt."""
        os.write(self.terminal, keys.encode() + b"\n")
        screen = b""
        while not re.search(b"=done.*READY", screen, re.DOTALL):
            assert select.select([self.terminal], [], [], PATIENCE)[0], screen
            screen += os.read(self.terminal, 65536)
        return screen.decode()

    def complete(self, line):
        screen = self.type(f"perfsym {line}\t")
        assert "_perfsym" not in screen and "_arguments" not in screen, screen
        return re.search(r"<(.*)>=done", screen)[1].split("><")

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self.terminal)


@pytest.fixture(scope="module", params=SHELLS)
def shell(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("completion")
    (folder / "my run.data").touch()
    (folder / "machine").mkdir()
    shell = Shell(request.param, folder)
    yield shell
    shell.close()


@pytest.mark.parametrize(
    ("line", "last_word"),
    [
        ("flam", "flamegraph"),
        ("--no-pager ann", "annotate"),
        ("help ann", "annotate"),
        ("che", "check"),
        ("check ka", "kallsyms"),
        ("check kallsyms --vml", "--vmlinux"),
        ("report --hier", "--hierarchy"),
        ("report --sort misp", "mispredict"),
        ("report --no-chi", "--no-children"),
        ("report -g --hier", "--hierarchy"),
        ("script --hier", "--hier"),
        ("report -i my", "my run.data"),
        ("report --input=my", "--input=my run.data"),
        ("report --root m", "machine"),
        ("report --max-stack my", "my"),
        ("report --percentage rel", "relative"),
        ("report --percentage=rel", "--percentage=relative"),
        ("why my", "my"),
        ("report my", "my run.data"),
        ("diff -p my", "my run.data"),
        ("record -e sched:switch -g sha256s", "sha256sum"),
        ("record sha256sum my", "my run.data"),
        ("kvm --host buildid-", "buildid-list"),
        ("kvm --guestmount machine report --hier", "--hierarchy"),
    ],
)
def test_a_word_is_completed(shell, line, last_word):
    words = shell.complete(line)
    assert words[:-1] == line.split()[:-1]
    assert words[-1].rstrip("/=") == last_word


def test_every_verb_completes_its_last_own_flag(shell):
    for verb in verbs():
        text = perfsym(*verb.split(), "--help").stdout.split("\nExamples:\n")[1]
        flags = re.findall(r"^(?:  -\w, | {6})(--[\w-]+)", text.split("\n\n")[1], re.MULTILINE)
        assert shell.complete(f"{verb} {flags[-1][:-1]}")[-1].rstrip("=") == flags[-1]
