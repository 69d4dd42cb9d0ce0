"""`report --json` and `--csv`, and the JSON Lines of `script`."""

import csv
import io
import json
import os
import re

import pytest
from support.everything import everything
from support.perfdata import Recording
from support.shop import Shop, usual_shop
from support.tools import ROOT, perfsym
from support.traced import ADDRESSES, MS, everything_traced, table
from support.views import HOSTILE_SYMBOL, HOSTILE_THREAD, USUAL_STACKS, Scenario


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return usual_shop(tmp_path_factory.mktemp("shop"))


@pytest.fixture(scope="module")
def traced(tmp_path_factory):
    return everything_traced().save(tmp_path_factory.mktemp("traced") / "perf.data")


def events_of(*flags):
    return json.loads(perfsym("report", "--json", *flags).stdout)["events"]


def csv_of(*flags):
    text = perfsym("report", "--csv", *flags).stdout
    return list(csv.DictReader(io.StringIO(text), strict=True))


def lines_of(path, *flags):
    return [
        json.loads(x) for x in perfsym("script", "--json", "-i", path, *flags).stdout.splitlines()
    ]


def test_the_three_forms_of_a_table_agree(program, tmp_path):
    path = Scenario(program).add(USUAL_STACKS).add_hostile_names().save(tmp_path / "a.data")
    (event,) = events_of(path, "--no-children", "-s", "comm,pid,sym")
    letters = {"user": ".", "kernel": "k"}
    assert table(path, "overhead,samples,comm,pid,sym") == [
        (
            *(f"{row['overhead']:.2f}%", str(row["samples"]), row["comm"], row["pid"]),
            f"[{letters[row['mode']]}] {row['symbol']}",
        )
        for row in event["rows"]
    ]
    assert (HOSTILE_THREAD[1], HOSTILE_SYMBOL[1]) in [
        (r["comm"], r["symbol"]) for r in event["rows"]
    ]
    for row, line in zip(
        event["rows"], csv_of(path, "--no-children", "-s", "comm,pid,sym"), strict=True
    ):
        assert line.pop("event") == "cpu-clock"
        assert row == {k: v if isinstance(row[k], str) else json.loads(v) for k, v in line.items()}


NAMES = {
    "=1+1": "'=1+1",
    "+cmd|' /C'!A0": "'+cmd|' /C'!A0",
    "-[Foo bar]": "'-[Foo bar]",
    "@SUM(A1)": "'@SUM(A1)",
    "  =1": "'  =1",
    '"=1"': '\'"=1"',
    "\t=1": "\\x09=1",
    "a\r\n=1": "a\\x0d\\x0a=1",
    "a;=1;b": "a;'=1;b",
    "-1+1": "'-1+1",
    "-12": "-12",
    'a,"b" ': 'a,"b" ',
    "a=b": "a=b",
}


def test_no_name_becomes_a_formula(tmp_path):
    recording = Recording()
    for tid, name in enumerate(NAMES, 1):
        recording.comm(tid, name)
        recording.sample(0x1000, tid, period=100 - tid)
    path = recording.write(tmp_path / "perf.data")
    assert [row["comm"] for row in csv_of(path, "-s", "comm")] == list(NAMES.values())
    assert events_of(path, "-s", "comm")[0]["rows"][0]["comm"] == "=1+1"


def test_each_event_of_a_group_has_its_own_rows(tmp_path):
    recording = Recording()
    cycles = recording.event("cycles")
    misses = recording.event("=misses", config=1, leader=cycles)
    for tid, event, period in ((1, cycles, 30), (2, cycles, 10), (2, misses, 7)):
        recording.comm(tid, f"t{tid}")
        recording.sample(0x1000, tid, event=event, period=period)
    rows = csv_of(recording.write(tmp_path / "perf.data"), "-F", "overhead,period,comm")
    assert [tuple(row.values()) for row in rows] == [
        ("cycles", "75.0000", "30", "t1"),
        ("cycles", "25.0000", "10", "t2"),
        ("'=misses", "100.0000", "7", "t2"),
    ]


def test_fields_that_share_a_name(traced):
    rows = csv_of(traced, "--no-children", "-F", "samples,comm,sched_waking.comm,sys_exit.ret")
    assert list(rows[0]) == ["event", "samples", "comm", "sched:sched_waking.comm", "ret"]
    assert {row["ret"] for row in rows} == {"", "-11"}


def test_the_lengths_of_spans_are_nanoseconds(traced):
    (event,) = events_of(traced, "-e", "block-time")
    assert {key: event["rows"][0][key] for key in ("count", "max", "device")} == {
        "count": 1,
        "max": 38 * MS,
        "device": "8:0",
    }


def test_limits_and_empty_tables(shop):
    flags = "report", "--csv", "--no-children", "-F", "overhead,sym"
    assert shop.ask(*flags, "--percent-limit=11").stdout.splitlines()[1:] == [
        "cpu-clock,40.0000,malloc,user,false"
    ]
    assert shop.ask(*flags, "--time=1,2").stdout == "event,overhead,symbol,mode,inlined\n"
    assert json.loads(shop.ask("report", "--json", "--time=1,2").stdout)["events"] == []


@pytest.mark.parametrize(
    "flags",
    [
        *(f"report --json {x}" for x in ("--csv", "-t,", "-ggraph", "-G", "-H", "-w9", "--stats")),
        *("report --csv --header", "report --csv --histogram", "script --json --header"),
    ],
)
def test_flags_that_would_be_ignored_are_refused(shop, flags):
    result = shop.ask(*flags.split(), status=2)
    assert not result.stdout
    assert "--json" in result.stderr


@pytest.mark.threads
def test_script_has_the_samples_of_its_text(program, tmp_path):
    scenario = Scenario(program).add({stack: 400 * n for stack, n in USUAL_STACKS.items()})
    path = scenario.add_hostile_names().save(tmp_path / "a.data")
    text = ""
    for line in lines_of(path, "-F", "comm,time,ip,sym,symoff,dso"):
        text += f"{line['comm']} {line['time'] // 10**9:5}.{line['time'] % 10**9:09}: \n"
        for frame in line["stack"]:
            name = f"{frame['symbol']}+{frame['symoff']:#x}" if frame["symbol"] else "[unknown]"
            where = "inlined" if frame["inlined"] else frame["dso"]
            text += f"\t{int(frame['ip'], 16):16x} {name} ({where})\n"
        text += "\n"
    flags = "--ns", "-F", "comm,time,ip,sym,symoff,dso"
    assert text == perfsym("script", "-i", path, *flags).stdout


def test_tracepoints_and_waits(traced):
    by_event = {line["event"]: line for line in lines_of(traced)}
    assert by_event["kmem:kmalloc"]["fields"] == {
        "call_site": ADDRESSES["vfs_write"] + 4,
        "bytes_alloc": 64,
        "node": 0,
        "owner": "",
    }
    assert by_event["raw_syscalls:sys_exit"]["trace"] == "id=1 ret=-11"
    assert by_event["lock:contention_end"]["fields"]["lock_addr"] == hex(ADDRESSES["big_mutex"])
    (wait,) = (x for x in lines_of(traced, "-eoffcpu-time") if x["period"] == 60 * MS)
    assert (wait["state"], wait["waker"], wait["waker_tid"]) == ("sleeping", "server", 20)
    (call,) = lines_of(traced, "-esyscall-time")
    assert (call["fields"], call["end_fields"]) == ({"id": 1}, {"id": 1, "ret": -11})
    assert "kmem:kmalloc" not in {line["event"] for line in lines_of(traced, "-F", "trace:")}


def test_what_hardware_records(tmp_path):
    path = everything().write(tmp_path / "perf.data")
    fields = "misc,addr,data_src,weight,iregs,uregs,brstackoff,phys_addr,data_page_size,dso,insn"
    assert lines_of(path, "-F", fields)[0] == {
        "mode": "user",
        "addr": {"address": "0xadd", "dso": None},
        **{"data_src": "0x42", "phys_addr": "0x44", "weight": 41, "data_page_size": 46},
        **{"iregs": {"BX": "0x11"}, "uregs": {"BP": "0x66", "IP": "0x88"}, "insn": None},
        "branches": [
            {
                "from": {"address": "0x1100", "dso": "/bin/demo", "dsoff": 0x3100},
                "to": {"address": "0x1200", "dso": "/bin/demo", "dsoff": 0x3200},
                **{"mispredicted": True, "cycles": 300},
            }
        ],
    }
    records = [line for line in lines_of(path, "--show-task-events") if "record" in line]
    assert [line["record"] for line in records] == ["COMM", "FORK", "EXIT"]
    assert records[0]["text"] == "PERF_RECORD_COMM exec: demo:7/8"


def test_the_manual_has_every_field(shop):
    fields = re.search("these are: (.*)", shop.ask("script", "-Fx", status=2).stderr)[1].split(",")
    manual = (ROOT / "docs/json.md").read_text()
    documented = " ".join(re.findall(r"^\| ([^|]*) \|", manual.split("## script")[1], re.MULTILINE))
    assert set(fields) == set(re.findall(r"`(\w+)`", documented))


def test_source_text_of_an_edited_file_is_not_shown(tmp_path):
    shop = Shop(tmp_path)
    recording = shop.recording()
    recording.features[3] = recording.string(os.uname().nodename)
    recording.write(tmp_path / "perf.data")
    flags = "script", "--json", "-G", "-F", "ip,srccode", "--tid=102"
    texts = [json.loads(line)["srccode"] for line in shop.ask(*flags).stdout.splitlines()]
    assert texts == ["return grow();", "while (parse(next_request()))"]
    (tmp_path / "libc.c").write_text("edited\nedited\n")
    os.utime(tmp_path / "libc.c", (2**32, 2**32))
    result = shop.ask(*flags)
    assert json.loads(result.stdout.splitlines()[0])["srccode"] is None
    assert f"not showing {tmp_path}/libc.c: " in result.stderr
