"""Recordings whose file has the times of a real one, for what is judged by them."""

import os
import platform
import time

import pytest

from support.binaries import build_id_of, map_program, symbols_of
from support.perfdata import Recording
from support.tools import run

SECOND = 10**9
SAMPLE_TIMES = 21  # the header's feature


class TimedRecording:
    """A recording that begins now and takes 100 seconds, with samples from 10 to 90. Its times are
    perf's for an original: its file is created at the beginning and written at the end."""

    def __init__(self, folder, has_sample_times=True):
        self.path, self.recording = folder / "perf.data", Recording(arch=platform.machine())
        self.await_tick()
        self.path.touch()
        self.began = self.path.stat().st_mtime_ns
        if run("stat", "-c%W", self.path).stdout.strip() in ("0", "-"):
            pytest.skip("this file system does not say when a file was created")
        if has_sample_times:
            self.recording.features[SAMPLE_TIMES] = self.recording.words(10 * SECOND, 90 * SECOND)

    def await_tick(self):
        """Until new files are newer than all that were there."""
        clock = self.path.with_name("clock")
        clock.touch()
        before = clock.stat().st_mtime_ns
        while clock.stat().st_mtime_ns == before:
            time.sleep(0.001)
            clock.touch()

    def set_written(self, path, second):
        os.utime(path, ns=(0, self.began + round(second * SECOND)))

    def run(self, program, path, second, *, listed=None, pid=1, inode_shift=0, **mapping):
        """`program` runs, from a file like that at `path`, whose id is that of `listed`."""
        status = os.stat(path)
        mapping.setdefault("device", (os.major(status.st_dev), os.minor(status.st_dev)))
        mapping |= {"inode": status.st_ino + inode_shift, "time": second * SECOND}
        bias = map_program(self.recording, program, path=path, pid=pid, with_id=False, **mapping)
        self.recording.sample(bias + symbols_of(program)["local_worker"].address, pid)
        if listed:
            self.recording.build_id(path, build_id_of(listed))

    def end(self):
        self.set_written(self.recording.write(self.path), 100)
        return self.path
