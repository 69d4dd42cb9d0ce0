"""Source text is shown only beside the code that was compiled from it."""

import json
import os
import socket
import time
from types import SimpleNamespace

import pytest
from support.binaries import build_id_of, map_program, symbols_of
from support.perfdata import Recording
from support.terminal import Terminal
from support.tools import compile_program, perfsym, write

SOURCE = "int main(void) { return 0; /* as compiled */ }\n"
EDITED = "int main(void) { return 1; /* as edited */ }\n"
WITH_CHECKSUM, WITHOUT = ("clang", "-gdwarf-5"), ("gcc", "-gdwarf-5")
NOW, HOUR = int(time.time()), 3600
WRITTEN, BUILT, CHANGED, RECORDED, LATER = (NOW - hours * HOUR for hours in (5, 4, 3, 2, 1))


def dated(path, moment):
    os.utime(path, (moment, moment))
    return path


def project(folder, compiler, *flags, host=None):
    source = dated(write(folder / "src/a.c", SOURCE), WRITTEN)
    program = compile_program(folder / "a", "-Wl,--build-id", *flags, source, compiler=compiler)
    recording = Recording(hostname=host or socket.gethostname())
    bias = map_program(recording, dated(program, BUILT))
    recording.sample(bias + symbols_of(program)["main"].address)
    data = dated(recording.write(folder / "perf.data"), RECORDED)
    return SimpleNamespace(source=source, program=program, data=data)


def shown(data, *flags):
    """The text of main's line, and the reasons for files that are not shown."""
    output = perfsym("annotate", "--json", "-i", data, *flags).stdout
    (function,) = json.loads(output)["functions"]
    first = function["instructions"][0]
    assert first["line"] == 1
    return first.get("source"), [each["reason"] for each in function.get("source_not_shown", [])]


def assert_shown(data, *flags, text=SOURCE):
    assert shown(data, *flags) == (text.strip(), [])


def assert_withheld(data, reason, *flags):
    text, (given,) = shown(data, *flags)
    assert text is None
    assert reason in given


@pytest.mark.parametrize("assembler", ["-fintegrated-as", "-fno-integrated-as"])
def test_a_checksum_outranks_the_time(tmp_path, assembler):
    built = project(tmp_path, *WITH_CHECKSUM, assembler)
    dated(built.source, LATER)
    assert_shown(built.data)
    dated(write(built.source, EDITED), WRITTEN)
    assert_withheld(built.data, "checksum")


def test_a_checksum_picks_among_folders(tmp_path):
    built = project(tmp_path, *WITH_CHECKSUM)
    write(tmp_path / "tree/a.c", EDITED)
    assert_shown(built.data, "--source-dir", tmp_path / "tree")
    built.source.unlink()
    assert_withheld(built.data, "checksum", "--source-dir", tmp_path / "tree")


def test_without_a_checksum_a_newer_file_is_not_shown(tmp_path):
    built = project(tmp_path, *WITHOUT)
    assert_shown(built.data)
    dated(write(built.source, EDITED), CHANGED)
    assert_withheld(built.data, "newer")
    text = perfsym("annotate", "--stdio", "-i", built.data).stdout
    assert f"The text of {built.source} is not shown: it is newer" in text
    assert_shown(built.data, "--source-dir", built.source.parent, text=EDITED)
    assert_shown(built.data, "--symfs", "/", text=EDITED)


def test_another_machines_times_mean_nothing(tmp_path):
    built = project(tmp_path, *WITHOUT, host="elsewhere.example")
    dated(built.source, LATER)
    assert_shown(built.data)


def test_a_young_copy_in_the_cache(tmp_path):
    built = project(tmp_path, *WITHOUT)
    name = build_id_of(built.program)
    write(tmp_path / "cache/.build-id" / name[:2] / name[2:] / "elf", built.program)
    built.program.unlink()
    assert_shown(built.data, "--buildid-dir", tmp_path / "cache")
    dated(write(built.source, EDITED), LATER)
    assert_withheld(built.data, "newer", "--buildid-dir", tmp_path / "cache")


def test_the_cache_remembers_when_a_program_was_built(tmp_path):
    built = project(tmp_path, *WITHOUT)
    dated(write(built.source, EDITED), CHANGED)
    perfsym("buildid-cache", "--add", built.program)
    compile_program(built.program, "-g", built.source)
    assert_withheld(built.data, "newer")


@pytest.mark.parametrize("how, reason", [(WITH_CHECKSUM, "checksum"), (WITHOUT, "newer")])
def test_archives(tmp_path, how, reason):
    built = project(tmp_path, *how)
    plain, stale = tmp_path / "plain.psym", tmp_path / "stale.psym"
    perfsym("archive", "-i", built.data, "-o", plain)
    assert_shown(plain)
    dated(write(built.source, EDITED), CHANGED)
    assert_withheld(plain, reason)
    perfsym("archive", "--source", "-i", built.data, "-o", stale)
    built.source.unlink()
    assert_withheld(stale, reason)
    assert_shown(stale, "--source-dir", write(tmp_path / "old/a.c", SOURCE).parent)


def test_the_page_and_the_browser(tmp_path):
    built = project(tmp_path, *WITHOUT)
    dated(write(built.source, EDITED), CHANGED)
    perfsym("flamegraph", "-i", built.data, "-o", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "as edited" not in page
    assert '"withheld":"it is newer' in page
    with Terminal("annotate", "-i", built.data, "main") as terminal:
        terminal.shows("a.c:1  (not shown: it is newer", without=["as edited"])
