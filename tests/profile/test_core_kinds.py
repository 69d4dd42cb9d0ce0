"""One event that was recorded once for each kind of core."""

import json
import os
import re

import pytest
from support.pprof import Pprof
from support.recording import need_sampling
from support.tools import PERFSYM, need, perfsym, run, shared, write
from support.views import Scenario, folded

# For each kind of core: the event's name, type and config.
SPELLINGS = {
    "intel": [(f"cpu_{k}/cycles/P", 0, t << 32) for k, t in (("atom", 10), ("core", 4), ("x", 11))],
    "perf 6.1": [(f"cpu_{k}/cycles:ppp/", 0, t << 32) for k, t in (("a", 7), ("b", 4), ("c", 8))],
    "arm": [(f"armv8_cortex_a{k}/cycles/", k, 0x11) for k in (55, 76, 78)],
    "arm before 6.6": [(f"armv8_cortex_a{k}/cycles/u", 0, 0) for k in (55, 76, 78)],
    "rates and aliases": [
        ("cpu_atom/cycles,period=1000/", 0, 10 << 32),
        ("cpu_core/cpu-cycles,freq=99/", 0, 4 << 32),
        ("cpu_lowpower/cycles/", 0, 11 << 32),
    ],
    "no PMU in the name": [("cycles", 0, t << 32) for t in (10, 4, 11)],
}
STACKS = {"main;parse": 1}, {"main;parse": 2, "main;render": 4}, {"main;render": 1}


def record(program, path, events, stacks=STACKS):
    scenario = Scenario(program)
    scenario.events[0].name = "dummy"
    added = [scenario.event(name, type=type, config=config) for name, type, config in events]
    for event, its_stacks in zip(added, stacks, strict=True):
        scenario.add(its_stacks, event=event)
    return scenario.save(path)


@pytest.fixture(scope="module")
def hybrid(program, tmp_path_factory):
    return record(program, tmp_path_factory.mktemp("hybrid") / "perf.data", SPELLINGS["intel"])


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_the_kinds_add_up(program, tmp_path, spelling):
    data = record(program, tmp_path / "perf.data", SPELLINGS[spelling])
    expected = {"demo;main;parse": 3000, "demo;main;render": 5000}
    assert folded(data) == folded(data, "--event", "cycles") == expected
    assert "--event picks" not in perfsym("export", "--format", "folded", data).stderr


def test_event_picks_one_kind(hybrid):
    for name in "cpu_core/cycles/P", "cpu_core/cycles/", "cpu_core/cycles":
        assert folded(hybrid, "-e", name) == {"demo;main;parse": 2000, "demo;main;render": 4000}


def test_different_events_stay_apart(program, tmp_path):
    def on_both(name, config):
        return [(f"cpu_{k}/{name}/", 0, t << 32 | config) for k, t in (("core", 4), ("atom", 10))]

    events = [*on_both("cycles", 0), *on_both("instructions", 1), *on_both("cycles", 0)]
    events += [("ibs_op//", 20, 0), ("ibs_fetch//", 21, 0)]
    stacks = [{"main": 1 << bit} for bit in range(len(events))]
    data = record(program, tmp_path / "perf.data", events, stacks)
    sums = {"cycles": 3, "instructions": 12, "cycles #2": 48, "ibs_op//": 64, "ibs_fetch//": 128}
    for name, samples in sums.items():
        assert folded(data, "-e", name) == {"demo;main": 1000 * samples}


def test_pictures_and_timelines(hybrid):
    def svg(*flags):
        return perfsym("flamegraph", "--format", "svg", "-o", "-", hybrid, *flags).stdout

    assert "8 samples of cycles:P" in svg()
    assert "6 samples of cpu_core/cycles/P" in svg("-e", "cpu_core/cycles/")

    def weights(*flags):
        text = perfsym("export", "--format", "speedscope", hybrid, *flags).stdout
        return [sum(profile["weights"]) for profile in json.loads(text)["profiles"]]

    assert (weights(), weights("-e", "cpu_core/cycles/")) == ([8000], [6000])
    assert Pprof(hybrid).periods() == {"main;parse": 3000, "main;render": 5000}
    assert Pprof(hybrid, "-e", "cpu_atom/cycles/").periods() == {"main;parse": 1000}


def test_diff_adds_up_and_matches_a_machine_of_one_kind(program, hybrid, tmp_path):
    def changes(*arguments):
        lines = perfsym("diff", "-s", "sym", "-t", ",", *arguments).stdout.splitlines()
        return [line for line in lines if re.match(r"# Event|\d", line)]

    plain = record(program, tmp_path / "plain", [("cycles:P", 0, 0)], [{"main;parse": 1}])
    assert changes(hybrid, plain) == [
        "# Event 'cycles:P'",
        "37.50,+62.50%,[.] parse",
        "62.50,-62.50%,[.] render",
    ]
    assert changes(hybrid, hybrid, "-e", "cpu_atom/cycles/") == [
        "# Event 'cpu_atom/cycles/P'",
        "100.00,+0.00%,[.] parse",
    ]


def test_a_kind_that_was_online_alone_matches_all_kinds(program, tmp_path):
    def of_kinds(name, *kinds):
        events = [
            (f"cpu_{kind}/{event}/", 0, pmu << 32 | config)
            for config, event in enumerate(["cycles", "instructions"])
            for kind, pmu in kinds
        ]
        return record(program, tmp_path / name, events, [{"main": 1}] * len(events))

    one, two = of_kinds("one", ("core", 4)), of_kinds("two", ("core", 4), ("atom", 10))
    assert folded(one, "-e", "instructions") == {"demo;main": 1000}
    for pair, pattern in {(one, two): "{}", (two, one): "{}", (one, one): "cpu_core/{}/"}.items():
        names = re.findall(r"# Event '(.*)'", perfsym("diff", *pair).stdout)
        assert names == [pattern.format("cycles"), pattern.format("instructions")]
    assert folded(one, two, "-e", "instructions") == {"demo;main": 3000}


def test_a_recording_of_alder_lake():
    data = shared("corpus/quipper/perf.data.hybrid_topology")
    periods = perfsym("script", "-F", "period", "-i", data).stdout.split()
    assert folded(data, "-e", "cycles").total() == sum(map(int, periods)) > 0


def test_recording_under_a_simulated_sysfs(tmp_path):
    """Each kind's PMU is the software one, which samples for real on the CPUs that it lists."""
    need_sampling("-e", "cpu-clock:u")
    if run(need("unshare"), "-m", "true", status=None).returncode:
        pytest.skip("needs a mount namespace")
    cpu = min(os.sched_getaffinity(0))
    for kind, cpus in {"cpu_core": cpu + 1, "cpu_atom": "", "cpu_lowpower": cpu}.items():
        for name, text in {"type": 1, "cpus": cpus, "events/tick": "config=0"}.items():
            write(tmp_path / "devices" / kind / name, f"{text}\n")
    script = 'mount --bind devices /sys/bus/event_source/devices && exec "$@"'
    work = "taskset", "-c", cpu, "awk", "BEGIN { for (i = 0; i < 2e6; i++) n += i }"
    command = PERFSYM, "record", "-N", "-e", "tick:u", *work
    run("unshare", "-m", "sh", "-c", script, "sh", *command, cwd=tmp_path)

    data = tmp_path / "perf.data"
    events = perfsym("evlist", "-i", data).stdout.split()
    assert events == ["cpu_core/tick/u", "cpu_lowpower/tick/u", "dummy:u"]
    sampled = perfsym("script", "-F", "event,period", "-i", data).stdout.split()
    assert "cpu_lowpower/tick/u:" in sampled
    assert folded(data, "-e", "tick").total() == sum(map(int, sampled[::2]))
