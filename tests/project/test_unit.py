"""Runs the cmocka programs of tests/unit."""

import pytest
from support.tools import BUILD, ROOT, run

NAMES = sorted(path.stem for path in (ROOT / "tests" / "unit").glob("*_test.c"))
THREADED = "api_test", "base_test", "live_test", "parallel_test"


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.threads] * (name in THREADED)) for name in NAMES]
)
def test_unit(name, tmp_path):
    result = run(BUILD / "tests" / name, status=None, cwd=tmp_path)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "[  PASSED  ]" in result.stderr + result.stdout
