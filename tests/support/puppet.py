"""A program and a recorder that both obey the test, so that no test waits for time to pass."""

import contextlib
import os
import subprocess
from collections import Counter
from pathlib import Path

from support.recording import samples_of
from support.tools import PATIENCE, PERFSYM, compile_program, started, wait_until

FAULTS = "-e", "page-faults:u", "-c", 1


def build_puppet(folder):
    return compile_program(folder / "puppet", "-O1", "-g", "-fno-omit-frame-pointer", "puppet.c")


class Puppet:
    def __init__(self, process):
        self.process = process
        self.pid = self.do("hello")

    def do(self, *lines):
        """Returns the pid of the process that obeyed the last line."""
        for line in lines:
            self.process.stdin.write(line + "\n")
            self.process.stdin.flush()
            pid = int(self.process.stdout.readline())
        return pid

    def await_line(self):
        """Returns once the first process is off the CPU, in its read() of the next line."""
        wait_until(lambda: Path(f"/proc/{self.pid}/syscall").read_text().split()[1:2] == ["0x0"])


@contextlib.contextmanager
def running_puppet(*command, **options):
    with started(*command, stdin=subprocess.PIPE, **options) as process:
        yield Puppet(process)


class Recorder:
    def __init__(self, process, orders, answers):
        self.process, self.orders, self.answers = process, orders, answers
        self.said = None
        self.order("ping")

    def order(self, line):
        self.orders.write(line.encode() + b"\n")
        assert self.answers.read(5) == b"ack\n\0", self.process.stderr.read()

    def stop(self):
        self.order("stop")
        self.said = self.process.communicate(timeout=PATIENCE)[1]
        assert self.process.returncode == 0, self.said


@contextlib.contextmanager
def recording(*flags, verb=("record",)):
    """Yields a recorder that is under way, and stops it afterwards."""
    (orders, to_orders), (answers, to_answers) = os.pipe(), os.pipe()
    command = PERFSYM, *verb, f"--control=fd:{orders},{to_answers}", *flags
    with (
        open(to_orders, "wb", buffering=0) as order_file,
        open(answers, "rb", buffering=0) as answer_file,
        started(*command, stdin=subprocess.PIPE, pass_fds=(orders, to_answers)) as process,
    ):
        os.close(orders)
        os.close(to_answers)
        recorder = Recorder(process, order_file, answer_file)
        yield recorder
        recorder.stop()


def faults(path, *flags, **options):
    """How many samples each of the puppet's two functions has."""
    leaves = (sample.symbols[0] for sample in samples_of(path, *flags, **options))
    return dict(Counter(leaf for leaf in leaves if leaf in ("first", "second")))


def stamped_files():
    return sorted(Path().glob("perf.data." + "[0-9]" * 16))
