"""Running perfsym and the reference tools, and finding optional test data."""

import contextlib
import functools
import os
import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("PERFSYM_BUILD", ROOT / "build")).resolve()
PERFSYM = BUILD / "perfsym"
PROGRAMS = ROOT / "tests" / "programs"
SHARED = Path(os.environ.get("PERFSYM_SHARED", ROOT.parent / "shared"))

# Seconds after which something is taken to hang. No test waits for time to pass.
PATIENCE = 300


def run(*command, status=0, env=None, timeout=PATIENCE, **options):
    """Runs a command and checks its exit status; None accepts any. Output is text."""
    if not isinstance(options.get("input"), bytes):
        options.setdefault("errors", "surrogateescape")
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    result = subprocess.run(
        [str(word) for word in command],
        capture_output=True,
        timeout=timeout,
        env={**os.environ, **{name: str(value) for name, value in (env or {}).items()}},
        check=False,
        **options,
    )
    assert status is None or result.returncode == status, (
        f"{command} exited with {result.returncode}:\n{result.stderr[-4000:]}"
    )
    return result


def perfsym(*arguments, **options):
    return run(PERFSYM, *arguments, **options)


@contextlib.contextmanager
def started(*command, **options):
    """A process with its output in pipes, which does not outlive the block."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([str(word) for word in command], **{**pipes, **options}) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition, explain=str):
    """Returns the first true value of condition(). If none comes, explain() gives the message."""
    deadline, pause = time.monotonic() + PATIENCE, 0.01
    while not (value := condition()):
        assert time.monotonic() < deadline, explain()
        time.sleep(pause)
        pause = min(1.5 * pause, 0.25)
    return value


def verbs():
    return re.findall(r"^  (\S+(?: \S+)?)  ", perfsym("--help").stdout, re.MULTILINE)


def need(*programs):
    """The path of the first of these programs that is installed. Skips the test if none is."""
    for program in programs:
        if path := shutil.which(program):
            return path
    pytest.skip(f"needs {' or '.join(programs)}")


def newer_perf():
    return os.environ.get("PERFSYM_NEWER_PERF") or pytest.skip("needs $PERFSYM_NEWER_PERF")


def need_32_bit_libc():
    if not os.path.exists("/usr/lib32/libc.a"):
        pytest.skip("needs gcc-12-multilib")


def shared(relative):
    """A path in the optional folder of public recordings. Skips the test without it."""
    path = SHARED / relative
    if not path.exists():
        pytest.skip(f"needs shared/{relative} beside the checkout")
    return path


def write(path, data):
    """Writes text, bytes or a copy of another Path, with its folders. Returns the path."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(data, Path):
        shutil.copy(data, path)
    else:
        path.write_bytes(data if isinstance(data, bytes) else data.encode())
    return path


def compile_program(output, *arguments, compiler="gcc"):
    """Builds a program. Relative sources are looked up in tests/programs."""
    run(need(compiler), "-o", output, *arguments, cwd=PROGRAMS)
    return output


def shell_script(path, text):
    write(path, f"#!/bin/sh\n{text}\n").chmod(0o755)
    return path


@functools.cache
def _may_sample(perf):
    flags = "-q", "-N", "--no-bpf-event", "-e", "cpu-clock", "-o", "-"
    return run(perf, "record", *flags, "true", status=None).returncode == 0


def perf_record(output, *arguments, **options):
    """Records with perf itself. Skips the test where sampling is not permitted."""
    perf = need("perf")
    if not _may_sample(perf):
        pytest.skip("sampling is not permitted here")
    # perf's watcher of BPF programs delays its exit by a second, and user mode never runs them.
    flags = ["--no-bpf-event"] if "cpu-clock:u" in arguments else []
    run(perf, "record", "-q", *flags, "-o", output, *arguments, **options)
    return output
