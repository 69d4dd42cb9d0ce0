"""Recordings of repeated runs with known costs and seeded noise, for the tests of diff."""

import json
import math

from support.tools import perfsym
from support.views import Scenario


class Run(Scenario):
    """A scenario that is quick to make with thousands of samples."""

    def add(self, stacks, pid=100, **fields):
        for stack, count in stacks.items():
            super().add({stack: 1}, pid, **fields)
            sample = self.records.pop()
            self.records.append(lambda sample=sample, count=count: sample() * count)
        return self

    def define(self, names):
        """Adds functions to the kernel, as generated code."""
        for number, name in enumerate(names):
            self.addresses[name] = 0xFFFF_FFFF_C000_0000 + 0x100 * number
            self.ksymbol(self.addresses[name], 0x100, name)
        return self


def poisson(random, mean):
    if mean > 50:
        return round(random.gauss(mean, math.sqrt(mean)))
    count, left = 0, mean
    while (left := left - random.expovariate(1)) > 0:
        count += 1
    return count


def noisy(random, means, noise):
    """The samples of one run. `noise` moves the whole run, and again each stack by itself."""
    pace = random.gauss(1, noise)
    return {
        stack: poisson(random, mean * pace * random.gauss(1, noise))
        for stack, mean in means.items()
    }


def sides(before, after):
    return [f"--before={path}" for path in before] + [f"--after={path}" for path in after]


def compared(*arguments, **options):
    """The only event of diff's JSON, and in `by_symbol` its rows."""
    (event,) = json.loads(perfsym("diff", "--json", *arguments, **options).stdout)["events"]
    return {**event, "by_symbol": {row.get("symbol"): row for row in event["rows"]}}
