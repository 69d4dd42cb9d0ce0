"""Runs the cmocka programs of tests/unit."""

import pytest
from support.tools import BUILD, ROOT, run

NAMES = sorted(path.stem for path in (ROOT / "tests" / "unit").glob("*_test.c"))


@pytest.mark.threads
@pytest.mark.parametrize("name", NAMES)
def test_unit(name, tmp_path):
    result = run(BUILD / "tests" / name, status=None, cwd=tmp_path)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "[  PASSED  ]" in result.stderr + result.stdout
