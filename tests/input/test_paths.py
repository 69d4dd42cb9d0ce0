"""Recordings named by a folder or in a list."""

import pytest
from support.perfdata import Recording
from support.tools import perfsym, write


def recording_of(comm, path):
    recording = Recording()
    recording.comm(1, comm)
    recording.sample(1)
    return write(path, recording.to_bytes())


def merged(*arguments, **options):
    """The comms of the recordings that were read, in their order; and the notes."""
    result = perfsym("export", "--format", "speedscope", *arguments, **options)
    names = result.stdout.split('"type":"sampled","name":"')[1:]
    notes = [line for line in result.stderr.splitlines() if "warning" not in line]
    return [name.split()[0] for name in names], notes


def test_a_folder_gives_its_recordings_and_archives_by_name(tmp_path):
    folder = tmp_path / "runs"
    recording_of("second", folder / "b.perf")
    recording_of("first", folder / "a")
    recording_of("threaded", folder / "c" / "data")
    perfsym("archive", "-i", recording_of("packed", tmp_path / "x.data"), "-o", folder / "d")
    assert merged(folder) == merged("-i", f"{folder}/")
    assert merged(folder) == (["first", "second", "threaded", "packed"], [])


def test_other_entries_of_a_folder_are_skipped_with_a_note(tmp_path):
    recording_of("kept", tmp_path / "a.data")
    write(tmp_path / "README", "what these recordings are of")
    note = f"perfsym: {tmp_path}: skipped README, which is hidden, a backup or no recording"
    assert merged(tmp_path) == (["kept"], [note])
    recording_of("hidden", tmp_path / ".a.data.part")
    recording_of("deeper", tmp_path / "old" / "b.data")
    write(tmp_path / "empty", "")
    recording_of("replaced", tmp_path / "a.data.old")
    comms, (note,) = merged(tmp_path)
    assert comms == ["kept"] and "skipped .a.data.part and 4 more" in note


@pytest.mark.parametrize("name", ["b.data", "b.psym"])
def test_a_damaged_recording_in_a_folder_is_not_skipped(tmp_path, name):
    recording_of("whole", tmp_path / "a.data")
    write(tmp_path / name, "")
    assert f"{tmp_path / name}: " in perfsym("report", tmp_path, status=1).stderr


def test_a_file_named_data_makes_a_folder_one_recording_and_a_warning_says_so(tmp_path):
    recording_of("whole", tmp_path / "data")
    recording_of("unread", tmp_path / "a.data")
    assert merged(tmp_path)[0] == ["whole"]
    assert "a.data in it is not read" in perfsym("report", tmp_path).stderr


def test_a_folder_without_recordings_is_an_error(tmp_path):
    write(tmp_path / "notes.txt", "nothing here")
    assert "holds no recordings" in perfsym("report", tmp_path, status=1).stderr


def test_an_output_never_replaces_a_recording_of_the_folder(tmp_path):
    path = recording_of("a", tmp_path / "a.data")
    before = path.read_bytes()
    result = perfsym("export", "--format", "folded", "-o", path, tmp_path, status=2)
    assert "not overwriting" in result.stderr and path.read_bytes() == before


@pytest.mark.parametrize(
    "text",
    [
        "one two.data\nmore\n",
        "\ufeffone two.data\r\nmore\r\n",
        "one two.data\rmore",
        "# the runs of Monday\n\n  one two.data\t\n./more/ \n\n",
    ],
)
def test_a_list_as_people_save_it(tmp_path, text):
    recording_of("listed", tmp_path / "one two.data")
    recording_of("in-folder", tmp_path / "more" / "a.data")
    recording_of("named", tmp_path / "named.data")
    write(tmp_path / "list", text)
    expected = ["named", "listed", "in-folder"], []
    assert merged("named.data", "--from-list", "list", cwd=tmp_path) == expected
    assert merged("named.data", "--from-list", "-", input=text, cwd=tmp_path) == expected


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"a.data\n\nmissing.data\n", "list:3: missing.data: No such file"),
        (b"# nothing\n", "list: lists no recordings"),
        ("a.data\n".encode("utf-16"), "list: holds NUL bytes"),
    ],
)
def test_a_bad_list_is_an_error_and_never_means_perf_data(tmp_path, data, cause):
    recording_of("a", tmp_path / "a.data")
    recording_of("usual", tmp_path / "perf.data")
    write(tmp_path / "list", data)
    assert cause in perfsym("report", "--from-list", "list", cwd=tmp_path, status=1).stderr


def test_what_cannot_be_combined_with_a_list(tmp_path):
    error = perfsym("report", "-i", "-", "--from-list", "-", status=2).stderr
    assert "standard input can be read only once" in error
    error = perfsym("flamegraph", "--diff", "--from-list", "-", cwd=tmp_path, status=2).stderr
    assert "not to compare" in error
