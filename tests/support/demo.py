"""programs/report_demo.c, and synthetic recordings of it whose answers are known."""

import re

from support.perfdata import CONTEXT_USER, Recording
from support.tools import PATIENCE, PROGRAMS, compile_program, need, run, started

SOURCE = PROGRAMS / "report_demo.c"


class Demo:
    def __init__(self, folder):
        flags = "-O0", "-g", "-no-pie", "-fno-omit-frame-pointer"
        self.path = compile_program(folder / "demo", *flags, SOURCE)
        symbols = re.findall(r"(\w+) [Tt] (\w+)", run(need("nm"), self.path).stdout)
        self.starts = {name: int(address, 16) for address, name in symbols}
        table = run(need("objdump"), "--dwarf=decodedline", self.path).stdout
        rows = re.findall(r"report_demo\.c +(\d+) +0x(\w+)", table)
        self.lines = {int(line): int(address, 16) for line, address in reversed(rows)}

    def line(self, function):
        """The number of the line that is marked as this function's."""
        lines = enumerate(SOURCE.read_text().splitlines(), 1)
        return next(number for number, text in lines if f"/* {function}'s line */" in text)

    def address(self, place):
        """A number is itself, "f" is just inside f, and "f:" is on f's marked line."""
        if isinstance(place, int):
            return place
        return self.lines[self.line(place[:-1])] if place.endswith(":") else self.starts[place] + 4

    def recording(self, threads=None):
        """With a process for each of `threads`, a map from pid to name."""
        recording = Recording()
        self.add_processes(recording, threads or {100: "demo"})
        return recording

    def add_processes(self, recording, threads):
        for pid, name in threads.items():
            recording.comm(pid, name)
            recording.mmap(pid, 0x400000, 0x2000, str(self.path))

    def sample(self, recording, stack, period, pid=100, **more):
        """`stack` lists places, outermost first; as a string, with spaces between them."""
        places = stack.split() if isinstance(stack, str) else stack
        chain = [self.address(place) for place in reversed(places)]
        recording.sample(chain[0], pid, period=period, chain=[CONTEXT_USER, *chain], **more)

    def usual_recording(self, path):
        """Its periods add up to 1,000."""
        recording = self.recording({100: "demo", 200: "helper"})
        self.sample(recording, "main work multiply:", 300)
        self.sample(recording, "main work multiply:", 200, cpu=1)
        self.sample(recording, "main work descend descend divide:", 250)
        self.sample(recording, "main work", 96)
        self.sample(recording, "main churn", 4)
        self.sample(recording, "main divide:", 150, pid=200, cpu=1)
        return recording.write(path)

    def running(self, *arguments):
        """The program itself, for as long as a `with` block lasts. Yields its process."""
        return started(self.path, PATIENCE, *arguments)
