"""--filter, --weight-by and the symbols of fields."""

import pytest
from support.pprof import Pprof
from support.tools import perfsym
from support.traced import ADDRESSES, Traced, everything_traced, table
from support.views import folded

READ, WRITE = ADDRESSES["vfs_read"], ADDRESSES["vfs_write"]
# The sizes are powers of two, so a sum tells which hits are in it.
HITS = [
    (10, 0, "vfs_read", {"call_site": READ + 4, "bytes_alloc": 1, "node": -1, "owner": "post"}),
    (10, 1, "vfs_read", {"call_site": READ + 4, "bytes_alloc": 2, "node": 0, "owner": "postgres"}),
    (20, 2, "vfs_write", {"call_site": WRITE, "bytes_alloc": 4, "node": 3, "owner": "a b"}),
    (20, 3, "work", {"call_site": 0x1234, "bytes_alloc": 8, "node": 6, "owner": ""}),
]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    traced = Traced("kmalloc", "cpu-clock").threads(a=10, b=20)
    for time, (tid, cpu, stack, fields) in enumerate(HITS):
        traced.hit(time, "kmalloc", tid, stack, cpu, **fields)
    traced.tick(9, 10)
    return traced.save(tmp_path_factory.mktemp("fields") / "perf.data")


@pytest.mark.parametrize(
    ("expression", "total"),
    [
        ("bytes_alloc > 2", 12),
        ("bytes_alloc>=0x2&&bytes_alloc<010", 6),
        ("node < 0", 1),
        ("node == -1 || node & 4", 9),
        ("node != 0 && !(node & 1)", 8),
        ("node == 0 || node == 3 && bytes_alloc == 8", 2),
        ("(node == 0 || node == 6) && bytes_alloc == 8", 8),
        ('owner == "post"', 1),
        ("owner == postgres", 2),
        ("owner != 'a b'", 11),
        ('owner ~ "post*"', 3),
        ('owner ~ "*[s ]?"', 5),
        ("CPU >= 2", 12),
        ("CPU & CPUS{0,2-3}", 13),
        ('COMM == "a"', 3),
        ("call_site.function == vfs_read", 3),
        (f"call_site == {WRITE:#x}", 4),
    ],
)
def test_a_filter_takes_the_kernels_expressions(path, expression, total):
    flags = "--event", "kmem:kmalloc", "--weight-by", "bytes_alloc", "--filter", expression
    assert sum(int(period) for period, _ in table(path, "period,comm", *flags)) == total


def test_an_event_without_the_field_passes_neither_a_test_nor_its_opposite(path):
    for expression in "node == 0", "!(node == 0)":
        events = perfsym("script", "-F", "event", "--filter", expression, "-i", path).stdout
        assert set(events.split()) == {"kmem:kmalloc:"}


@pytest.mark.parametrize(
    "expression",
    [
        *("", "node", "node ==", "node = 1", "node == x", "(node == 1", "node == 1)", "node ~ 1"),
        *("owner > 1", 'owner == "x', "node == 1 &&", "node == 99999999999999999999999"),
        "bytes_alloc == -1",
        "(" * 3000 + "node == 1" + ")" * 3000,
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_filter_is_refused(path, expression):
    assert "--filter" in perfsym("report", "--filter", expression, "-i", path, status=2).stderr


@pytest.mark.parametrize("flags", ["--filter size>1", "--weight-by size"])
def test_a_missing_field_lists_those_that_there_are(path, flags):
    error = perfsym("report", *flags.split(), "-i", path, status=2).stderr
    assert "no field 'size'; kmem:kmalloc has call_site bytes_alloc node owner" in error


def test_a_weight_is_summed_in_tables_and_in_stacks(path):
    flags = "--event", "kmem:kmalloc", "--weight-by", "bytes_alloc"
    assert table(path, "overhead,period,samples,comm", *flags) == [
        ("80.00%", "12", "2", "b"),
        ("20.00%", "3", "2", "a"),
    ]
    assert folded("-i", path, *flags[2:]) == {"a;vfs_read": 3, "b;vfs_write": 4, "b;work": 8}
    assert Pprof("-i", path, *flags).types[1] == ("kmem:kmalloc", "bytes_alloc")
    assert "15 bytes_alloc of" in perfsym("flamegraph", "-o-", "--format=svg", path, *flags).stdout


def test_weights_that_overflow_are_refused(path):
    assert (
        "more than 64 bits" in perfsym("report", "--weight-by", "call_site", path, status=1).stderr
    )


def test_a_weight_is_a_number_and_is_not_negative(path):
    assert "is no number" in perfsym("report", "--weight-by", "owner", path, status=2).stderr
    rows = table(path, "period,comm", "--event", "kmem:kmalloc", "--weight-by", "node")
    assert rows[0] == ("9", "b") and sum(int(period) for period, _ in rows) == 9


@pytest.mark.parametrize("key", ["call_site", "kmalloc.call_site", "kmem:kmalloc.call_site"])
def test_an_address_gets_its_symbol(path, key):
    rows = table(path, f"samples,{key}", "--event", "kmem:kmalloc")
    assert {site: count for count, site in rows} == {
        "vfs_read+0x4": "2",
        "vfs_write": "1",
        "4660": "1",
    }


def test_raw_fields_are_numbers(path):
    for flags in ("samples,call_site/raw",), ("samples,call_site", "--raw-trace"):
        assert table(path, *flags, "--event", "kmem:kmalloc")[0] == ("2", f"{READ + 4:#x}")


def test_a_field_is_not_taken_for_an_abbreviated_key_of_spans(tmp_path):
    path = everything_traced().save(tmp_path / "perf.data")
    assert table(path, "samples,dev", "--event", "block:block_rq_issue") == [("1", str(8 << 20))]
