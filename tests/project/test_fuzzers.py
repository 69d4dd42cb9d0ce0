"""A short run of every fuzzer, from a fixed seed. scripts/fuzz makes long ones."""

import pytest
from support.tools import BUILD

from fuzz.runs import fuzz
from fuzz.stages import TARGETS, Parts, build_stage

INPUTS = 400

pytestmark = pytest.mark.skipif(
    not (BUILD / "fuzz/source").exists(), reason="runs with scripts/test --sanitize=address"
)


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    return Parts(tmp_path_factory.mktemp("parts"))


@pytest.mark.parametrize("target", TARGETS)
def test_a_short_run_finds_nothing(tmp_path, parts, target):
    program = build_stage(target, tmp_path / "stage", parts)
    outcome = fuzz(program, tmp_path, "-seed=1", f"-runs={INPUTS}")
    assert outcome.status == 0, outcome.log.read_text(errors="replace")[-4000:]
    # A stage that its fuzzer cannot use reaches a few hundred at most.
    assert outcome.inputs >= INPUTS and outcome.edges > 1000
