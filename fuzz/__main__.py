"""What scripts/fuzz runs. Each target's corpus, findings and log stay in the build folder."""

import argparse
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

from support.tools import BUILD

from fuzz.runs import fuzz
from fuzz.stages import TARGETS, Parts, build_stage

WORK = BUILD / "fuzzing"


def run_target(name, seconds):
    folder = WORK / name
    shutil.rmtree(folder / "stage", ignore_errors=True)
    program = build_stage(name, folder / "stage", Parts(folder / "stage/parts"))
    outcome = fuzz(program, folder, cpu_seconds=seconds)
    verdict = f"FOUND SOMETHING: see {outcome.log}" if outcome.status else "nothing found"
    print(
        f"{name:12} {outcome.inputs:9} inputs {outcome.seconds:5.0f} s "
        f"{outcome.cpu_seconds:5.0f} s of CPU {outcome.edges:6} edges  {verdict}",
        flush=True,
    )
    return outcome.status == 0


def main():
    parser = argparse.ArgumentParser(prog="scripts/fuzz")
    parser.add_argument("-t", dest="seconds", type=int, default=600, help="of CPU, for each")
    parser.add_argument("-j", dest="processes", type=int, default=1)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=", ".join(TARGETS))
    given = parser.parse_args()
    if unknown := set(given.targets) - set(TARGETS):
        parser.error(f"no target is called {min(unknown)}; there are {', '.join(TARGETS)}")

    with ThreadPoolExecutor(given.processes) as pool:
        results = list(pool.map(lambda n: run_target(n, given.seconds), given.targets or TARGETS))
    return 0 if all(results) else 1


sys.exit(main())
