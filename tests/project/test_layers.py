"""The check that includes point down the layers."""

import pytest
from support.tools import ROOT, run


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
