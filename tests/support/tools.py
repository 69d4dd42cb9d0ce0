"""Running perfsym and the reference tools, and finding optional test data."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("PERFSYM_BUILD", ROOT / "build")).resolve()
PERFSYM = BUILD / "perfsym"
PROGRAMS = ROOT / "tests" / "programs"
SHARED = Path(os.environ.get("PERFSYM_SHARED", ROOT.parent / "shared"))


def run(*command, status=0, env=None, timeout=120, **options):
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


def need(*programs):
    """The path of the first of these programs that is installed. Skips the test if none is."""
    for program in programs:
        if path := shutil.which(program):
            return path
    pytest.skip(f"needs {' or '.join(programs)}")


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


def perf_record(output, *arguments, **options):
    """Records with perf itself. Skips the test where sampling is not permitted."""
    perf = need("perf")
    probe = run(perf, "record", "-q", "-N", "-e", "cpu-clock", "-o", "-", "true", status=None)
    if probe.returncode != 0:
        pytest.skip("sampling is not permitted here")
    run(perf, "record", "-q", "-o", output, *arguments, **options)
    return output
