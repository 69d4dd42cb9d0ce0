"""The recordings that the benchmarks read. perf makes each on first use, and it is then kept."""

import random
import re
import subprocess
import sys
from pathlib import Path

from bench.measure import ROOT, Command, output_of, run_helper, words

PROGRAMS = ROOT / "bench" / "programs"
PYTHON: Command = ["python3.11-dbg", PROGRAMS / "interpreter_work.py"]
SYSTEM: Command = ["-F", 25000, "-a", "-g", "bash", PROGRAMS / "system_work.sh"]
COMPILER: Command = ["clang++", "-std=c++17", "-O2", "-c"]
LATENCIES = {"switches": ("sched", 250_000), "locks": ("lock", 1_300_000)}


class Workloads:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.folder.mkdir(parents=True, exist_ok=True)

    def record(self, name: str, *arguments: str | int | Path, preset: str = "") -> Path:
        """`preset` is a verb of perf's that has its own events, such as sched."""
        path = self.folder / f"{name}.data"
        if not path.exists():
            print(f"Recording {path.name}", file=sys.stderr)
            partial = path.with_suffix(".partial")
            verb = [preset, "record"] if preset else ["record", "-e", "cpu-clock"]
            perf: Command = ["perf", *verb, "-q", "-N", "-o", partial]
            subprocess.run(words([*perf, *arguments]), cwd=self.folder, check=True)
            partial.rename(path)
        return path

    def named(self, name: str) -> Path:
        if name in LATENCIES:
            return self.latencies(name, 1)
        recipes: dict[str, Command] = {
            "stacks": [*SYSTEM, 20],
            "dwarf": ["-F", 2000, "--call-graph", "dwarf", "-m", 4096, *PYTHON, 10],
            "lines": ["-F", 4000, *PYTHON, 5],
            "small": ["-F", 2000, "-g", *PYTHON, "0.3"],
            "compiler": ["-F", 20000, "-g", *COMPILER, *[PROGRAMS / "templates.cc"] * 3],
        }
        return self.record(name, *recipes[name])

    def latencies(self, name: str, share: float) -> Path:
        """A share of about a million events of the scheduler, or of a lock."""
        preset, rounds = LATENCIES[name]
        command: Command = [self.program("waits"), name, int(share * rounds)]
        return self.record(f"{name}-{share}", "-m", "32M", *command, preset=preset)

    def scaled(self, kind: str, count: int) -> Path:
        """A recording with `count` of something: seconds of samples, processes or symbols."""
        if kind == "seconds":
            return self.record(f"seconds-{count}", *SYSTEM, count)
        return self.record(
            f"{kind}-{count}", "-F", 10000, "-m", 2048, "-g", self.program("many"), kind, count
        )

    def made_up(self, kind: str, count: int) -> Path:
        """A recording that tests/support/stress.py writes."""
        path = self.folder / f"made-up-{kind}-{count}.data"
        if not path.exists():
            run_helper("stress", kind, count, path)
        return path

    def program(self, name: str) -> Path:
        program, flags = self.folder / name, ("-O1", "-pthread", "-fno-omit-frame-pointer")
        if not program.exists():
            output_of("cc", *flags, "-o", program, PROGRAMS / f"{name}.c")
        return program

    def fleet(self, count: int) -> Path:
        """A folder of `count` separate runs of one small program, each with its own addresses."""
        folder = self.folder / f"fleet-{count}"
        folder.mkdir(exist_ok=True)
        # perf's watcher of BPF programs would add a second to each run.
        flags: Command = ["--no-bpf-event", "-F", 10000, "-g", self.program("many"), "processes", 8]
        for number in range(count):
            self.record(f"{folder.name}/{number:04}", *flags)
        return folder

    def rolling(self, count: int) -> list[Path]:
        """Recordings of the busy system, of which perf begins a new one after each 500 KB."""
        folder = self.folder / f"rolling-{count}"
        folder.mkdir(exist_ok=True)
        flags: Command = ["-k", "monotonic", "--buildid-mmap", "--no-bpf-event", "-m", 64]
        flags = [*flags, "--switch-output=500K", "-o", folder / "perf.data"]
        while len(paths := sorted(folder.glob("perf.data.2*"))) < count:
            print(f"Recording {folder.name}: {len(paths)} so far", file=sys.stderr)
            perf: Command = ["perf", "record", "-q", "-N", "-e", "cpu-clock", *flags, *SYSTEM, 20]
            subprocess.run(words(perf), cwd=self.folder, check=True)
        return paths[:count]

    def addresses_in(self, vmlinux: Path, count: int) -> Path:
        """A list of random addresses in the kernel's text."""
        header = re.search(r" \.text +\w+ +(\w+) \w+ (\w+)", output_of("readelf", "-SW", vmlinux))
        if not header:
            sys.exit(f"{vmlinux}: it has no .text")
        start, size = (int(number, 16) for number in header.groups())
        choose = random.Random(1)
        path = self.folder / "addresses.txt"
        path.write_text("".join(f"{start + choose.randrange(size):#x}\n" for _ in range(count)))
        return path
