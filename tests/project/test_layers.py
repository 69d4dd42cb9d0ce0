"""The checks that includes point down the layers, and that no name is defined twice."""

import pytest
from support.tools import ROOT, run, write


@pytest.mark.parametrize(
    ("header", "status"),
    [("base/vec.h", 0), ("machine/maps.h", 0), ("resolve/frame.h", 1), ("base/../cli/verb.h", 1)],
)
def test_only_upward_includes_fail(tmp_path, header, status):
    source = tmp_path / "src/machine/new.c"
    source.parent.mkdir(parents=True)
    source.write_text(f'#include "{header}"\n')
    result = run(ROOT / "scripts/check-layers", tmp_path, status=status)
    assert ("new.c:1" in result.stderr) == bool(status)


@pytest.mark.parametrize(
    ("second", "repeated"),
    [
        ("struct walk { int a; };", "walk"),
        ("enum { OTHER = MAX(1, 2), STEP };", "STEP"),
        ("struct walk *next; /* struct walk { */ enum { OTHER = MAX(1, STEP) };", None),
    ],
)
def test_only_a_second_definition_fails(tmp_path, second, repeated):
    write(tmp_path / "src/one.c", "struct walk { int b; };\nenum pace { STEP = 1 << 0, STRIDE };")
    write(tmp_path / "cli/two.c", second)
    result = run(ROOT / "scripts/check-names", tmp_path, status=int(bool(repeated)))
    assert result.stderr == (
        f"{repeated} is defined in cli/two.c and src/one.c\n" if repeated else ""
    )
