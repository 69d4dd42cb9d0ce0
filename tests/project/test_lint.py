"""What `scripts/lint --changed` checks, in a small repository whose last commit has faults."""

import json

import pytest
from support.tools import ROOT, need, run, shell_script, write

CLEAN = "int one(void);\n"
MISFORMATTED = "int   one(void);\n"
REDUNDANT = "int two(void);\nint two(void);\n"


def git(folder, *arguments):
    author = "-c", "user.name=Test", "-c", "user.email=test@example.org"
    run(need("git"), *author, *arguments, cwd=folder)


def commit(folder):
    git(folder, "add", ".")
    git(folder, "commit", "-m", "Change")


def lint(folder, *revision, status):
    result = run(folder / "scripts/lint", "--changed", *revision, status=None)
    assert bool(result.returncode) == bool(status), result.stdout + result.stderr
    return result.stdout + result.stderr


@pytest.fixture
def tree(tmp_path):
    need("clang-format")
    need("clang-tidy")
    for name in "scripts/lint", ".clang-format", ".clang-tidy", ".gitignore":
        write(tmp_path / name, ROOT / name)
    for name in "install-packages", "check-layers", "check-names":
        shell_script(tmp_path / "scripts" / name, "")
    files = {
        "clean.c": CLEAN,
        "misformatted.c": MISFORMATTED,
        "redundant.c": f'#include "base/outer.h"\n\n{REDUNDANT}',
        "outer.h": '#include "base/inner.h"\n',
        "inner.h": "",
    }
    for name, text in files.items():
        write(tmp_path / "src/base" / name, text)
    source = "src/base/clean.c"
    command = {"directory": str(tmp_path), "file": source, "command": f"cc -Isrc -c {source}"}
    write(tmp_path / "build/compile_commands.json", json.dumps([command]))
    write(tmp_path / "build/build.ninja", "")
    git(tmp_path, "init", "-b", "main")
    commit(tmp_path)
    return tmp_path


def test_unchanged_and_deleted_files_are_passed_over(tree):
    write(tree / "src/base/new.c", CLEAN)
    (tree / "src/base/clean.c").unlink()
    assert lint(tree, status=0) == ""


@pytest.mark.parametrize(
    ("changed", "addition", "blamed"),
    [
        ("src/base/clean.c", "int   two(void);\n", "clean.c"),
        ("src/base/clean.c", REDUNDANT, "clean.c"),
        ("src/base/untracked.c", MISFORMATTED, "untracked.c"),
        ("src/base/outer.h", CLEAN, "redundant.c"),
        ("src/base/inner.h", CLEAN, "redundant.c"),
        (".clang-format", "# A comment.\n", "misformatted.c"),
    ],
)
def test_a_change_checks_what_it_affects(tree, changed, addition, blamed):
    with open(tree / changed, "a") as file:
        file.write(addition)
    assert f"{blamed}:" in lint(tree, status=1)


def test_the_commits_of_a_branch_are_changes(tree):
    git(tree, "switch", "-c", "topic")
    write(tree / "src/base/clean.c", MISFORMATTED)
    commit(tree)
    assert "clean.c:" in lint(tree, status=1)
    lint(tree, "HEAD", status=0)
    assert "no commit with missing" in lint(tree, "missing", status=1)
