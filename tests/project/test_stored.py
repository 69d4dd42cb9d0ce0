"""A recording and a build-id cache that perfsym 0.1.0 wrote, with what it printed for them.

The program is tests/programs/stored.c. The kernel's release was replaced, and the vdso left out.
"""

import pytest
from support.stepper import ends_of
from support.tools import ROOT, need, perfsym, run

STORED = ROOT / "tests/stored/recording-1"
SCRIPT = "script", "-F", "comm,time,ip,sym,symoff,dso,srcline", "--inline", "--max-stack", 2


@pytest.fixture
def cache(tmp_path):
    run(need("tar"), "--no-same-owner", "-xzf", STORED / "cache.tar.gz", "-C", tmp_path)
    return "--buildid-dir", tmp_path / "cache"


@pytest.mark.parametrize("name", ["perf", "pipe"])
def test_a_recording_gets_the_same_names_from_the_cache(cache, name):
    """One is a file with copied stacks, and the other a compressed pipe with call chains."""
    result = perfsym(*SCRIPT, *cache, "-i", STORED / f"{name}.data")
    assert result.stdout == (STORED / f"{name}.txt").read_text()


def test_unwound_samples_need_no_file_for_their_callers(cache):
    """They were made from the copied stacks of perf.data, and take the same names."""
    unwound = ROOT / "tests/stored/unwound-1.data"
    assert perfsym(*SCRIPT, *cache, "-i", unwound).stdout == (STORED / "perf.txt").read_text()
    assert ends_of(unwound) == ends_of(STORED / "perf.data", *cache)


def test_the_cache_can_be_listed_and_emptied(cache):
    assert perfsym("buildid-cache", *cache, "-l").stdout.split()[1:] == ["/opt/stored"]
    perfsym("buildid-cache", *cache, "-P")
    assert not list(cache[1].iterdir())
