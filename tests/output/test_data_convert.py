"""`data convert --to-json`."""

import gzip
import json
import os
import re

import pytest
from support.perfdata import Recording
from support.shop import usual_shop
from support.tools import need, perf_record, perfsym, run
from support.traced import handover
from support.tracing import FORMAT, PRINT, TEXT, payload, tick_recording


def converted(path, *flags, **options):
    return perfsym("data", "convert", "-i", path, "--to-json", "-", *flags, **options).stdout


def samples(path, *flags):
    return json.loads(converted(path, *flags))["samples"]


def converted_by_perf(path):
    output = path.with_suffix(".json")
    run(need("perf"), "data", "convert", "-i", path, "--to-json", output)
    return output.read_text(errors="replace")


def without_foreign_names(text):
    """Only the program's own functions are sure to have the same alias in both tools."""
    return re.sub(r',\n\t+"symbol": .*\n\t+"dso": "(?!demo").*', "", text)


@pytest.mark.parametrize("flags", [["-g"], ["--sample-cpu", "-k", "monotonic"]])
def test_the_text_is_perfs(tmp_path, demo, flags):
    path = perf_record(tmp_path / "perf.data", "-e", "cpu-clock:u", *flags, demo.path, "0.1")
    ours = converted(path)
    assert '"dso": "demo"' in ours
    assert without_foreign_names(ours) == without_foreign_names(converted_by_perf(path))


def test_the_samples_are_those_of_script(tmp_path):
    shop = usual_shop(tmp_path)
    lines = shop.ask("script", "--json", "--no-inline", "--time=+1,").stdout.splitlines()
    document = shop.ask("data", "convert", "--to-json=-", "--time=+1,").stdout
    ours = json.loads(document)["samples"]
    assert len(ours) == len(lines) > 3
    for sample, line in zip(ours, map(json.loads, lines), strict=True):
        assert sample["timestamp"] == line["time"]
        assert all(sample[key] == line[key] for key in ("pid", "tid", "cpu", "comm"))
        assert [(frame["ip"], frame.get("symbol")) for frame in sample["callchain"]] == [
            (frame["ip"], frame["symbol"]) for frame in line["stack"]
        ]


def test_waits_stand_in_for_the_events_that_find_them(tmp_path):
    path = handover().save(tmp_path / "traced")
    lines = [
        json.loads(line) for line in perfsym("script", "--json", "-i", path).stdout.splitlines()
    ]
    assert {line["event"] for line in lines} == {"cpu-clock", "offcpu-time"}
    assert [(each["timestamp"], each["tid"]) for each in samples(path)] == [
        (line["time"], line["tid"]) for line in lines
    ]


@pytest.mark.threads
def test_any_number_of_samples_and_jobs_make_one_document(tmp_path):
    recording = Recording()
    recording.event("cpu-clock")
    recording.comm(7, "many", time=0)
    for time in range(1, 20_001):
        recording.sample(time, 7, time=time)
    path = recording.write(tmp_path / "perf.data")
    assert converted(path, "--jobs=3") == converted(path, "--jobs=1")
    assert [each["timestamp"] for each in samples(path)] == list(range(1, 20_001))
    assert samples(path, "--time=0.000020,")[0]["callchain"] == [{"ip": "0x4e20"}]
    assert samples(path, "--comms=none") == []


def test_a_pipe_is_converted_too(tmp_path, demo):
    path = perf_record(tmp_path / "perf.data", "-e", "cpu-clock:u", demo.path, "0.05")
    piped = run(need("perf"), "inject", "-i", path, "-o", "-", input=b"").stdout
    assert json.loads(converted("-", input=piped))["samples"] == samples(path) != []


def test_a_tracepoint_has_its_fields_as_its_format_prints_them(tmp_path):
    def fields(raw):
        path = tick_recording(raw, FORMAT + PRINT + "\n").write(tmp_path / "perf.data")
        (sample,) = samples(path, "--root", tmp_path)
        return dict(list(sample.items())[list(sample).index("callchain") + 1 :])

    function = hex(TEXT + 0x104)
    assert fields(payload(b'a"b\\')) == {"name": 'a"b\\', "function": function, "count": "-3"}
    assert fields(payload(b"\xff\n"))["name"] == r"\xff\x0a"
    assert "name" not in fields(payload(b"", where=0xFFF0))
    assert fields(payload(b"")[:8]) == {}


def test_names_of_any_bytes_stay_json(tmp_path):
    recording = Recording()
    recording.event("cpu-clock")
    recording.features[3] = recording.string('a"\\\x1b\udcff')
    recording.comm(7, '"\\\n\udcc3é', time=0)
    recording.sample(0x1000, 7, time=1)
    document = json.loads(converted(recording.write(tmp_path / "perf.data")).encode())
    assert document["headers"]["hostname"] == r'a"\\x1b\xff'
    assert document["samples"][0]["comm"] == r'"\\x0a\xc3é'


def test_the_file_is_written_safely(tmp_path, usual):
    def convert(output, *flags, source=usual, **options):
        return perfsym("data", "convert", "-i", source, "--to-json", output, *flags, **options)

    output = tmp_path / "out.json"
    assert "wrote 4 samples" in convert(output, "--comms=demo", "--cpu=0").stderr
    first = output.read_text()
    assert "--force replaces it" in convert(output, status=1).stderr
    convert(output, "-f", source=tmp_path / "missing", status=1)
    assert output.read_text() == first
    convert(output, "-f")
    assert output.read_text() == converted(usual)
    assert "is a recording" in convert(usual, "-f", status=2).stderr
    assert convert("/dev/stdout").stdout == converted(usual)
    assert "--force" not in convert(tmp_path, status=1).stderr
    convert(tmp_path / "out.gz")
    assert gzip.decompress((tmp_path / "out.gz").read_bytes()) == output.read_bytes()
    assert sorted(os.listdir(tmp_path)) == ["out.gz", "out.json"]


@pytest.mark.parametrize(
    ("flags", "advice"),
    [([], "--to-json FILE"), (["--to-ctf", "out"], "--to-json"), (["--tod"], "script --json")],
)
def test_a_refusal_names_our_way(flags, advice):
    assert advice in perfsym("data", "convert", *flags, status=2).stderr
