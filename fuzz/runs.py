"""One run of a fuzzer, and its figures."""

import os
import re
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from support.tools import BUILD, ROOT

# No input is over 64 KB, so one allocation of 256 MB was sized by an unchecked count.
BOUNDS = "-max_len=65536", "-malloc_limit_mb=256", "-rss_limit_mb=2048", "-timeout=60"
ENVIRONMENT = {"UBSAN_OPTIONS": "print_stacktrace=1", **os.environ}


@dataclass
class Outcome:
    status: int
    inputs: int
    edges: int
    seconds: float
    cpu_seconds: float
    log: Path


def last_number(pattern, text):
    return int(([0, *re.findall(pattern, text)])[-1])


def cpu_seconds_of(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    user, system = fields[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def stop_after(pid, cpu_seconds):
    """libFuzzer's own limit counts the time that it waits for a busy machine."""
    while not os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
        if cpu_seconds_of(pid) >= cpu_seconds:
            os.kill(pid, signal.SIGUSR1)
            return
        time.sleep(1)


def fuzz(program, folder, *flags, cpu_seconds=None):
    """Runs in `folder`/stage, and keeps the corpus, findings and log in `folder`."""
    (folder / "corpus").mkdir(exist_ok=True)
    # With this many edges, the entropic schedule takes a third of the time.
    command = [BUILD / "fuzz" / program, *BOUNDS, *flags, "-entropic=0", "-print_final_stats=1"]
    if (dictionary := ROOT / "fuzz" / f"{program}.dict").exists():
        command.append(f"-dict={dictionary}")
    command += [f"-artifact_prefix={folder}/", folder / "corpus", "seeds"]

    log, start = folder / "log", time.monotonic()
    with log.open("wb") as output:
        process = subprocess.Popen(command, cwd=folder / "stage", stderr=output, env=ENVIRONMENT)
        if cpu_seconds:
            stop_after(process.pid, cpu_seconds)
        _, process.returncode, usage = os.wait4(process.pid, 0)
    text = log.read_text(errors="replace")
    return Outcome(
        process.returncode,
        inputs=last_number(r"number_of_executed_units: (\d+)", text),
        edges=last_number(r" cov: (\d+)", text),
        seconds=time.monotonic() - start,
        cpu_seconds=usage.ru_utime + usage.ru_stime,
        log=log,
    )
