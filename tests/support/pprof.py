"""A decoder of pprof's format, which shares no code with the encoder."""

import gzip
from collections import Counter, defaultdict

from support.tools import perfsym


def varints(data):
    value = shift = 0
    for byte in data:
        value |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            yield value
            value = shift = 0


def message(data):
    """The values of each field of a protocol buffer."""
    fields, rest = defaultdict(list), iter(data)
    for key in varints(rest):
        value = next(varints(rest))
        fields[key >> 3].append(bytes(next(rest) for _ in range(value)) if key & 7 == 2 else value)
    return fields


class Pprof:
    """What `perfsym export` writes for these arguments."""

    def __init__(self, *arguments):
        exported = perfsym("export", "--format", "pprof", *arguments, input=b"").stdout
        profile = message(gzip.decompress(exported))
        self.strings = [text.decode() for text in profile[6]]
        self.types = [(self.text(m[1]), self.text(m[2])) for m in map(message, profile[1])]
        self.mappings, self.locations, self.functions = (
            {entry[1][0]: entry for entry in map(message, profile[field])} for field in (3, 4, 5)
        )
        self.time = sum(profile[9])
        self.samples = list(map(message, profile[2]))

    def text(self, values):
        return self.strings[sum(values)]

    def lines(self, location):
        """Its (function, file, line), innermost first."""
        lines = [(self.functions[m[1][0]], sum(m[2])) for m in map(message, location[4])]
        return [(self.text(f[2]), self.text(f[4]), number) for f, number in lines]

    def stack(self, sample):
        return [self.locations[id] for id in varints(sample[1][0])]

    def labels(self, sample):
        return {self.text(m[1]): self.text(m[2]) or sum(m[3]) for m in map(message, sample[3])}

    def periods(self):
        periods = Counter()
        for sample in self.samples:
            names = [line[0] for location in self.stack(sample) for line in self.lines(location)]
            periods[";".join(reversed(names))] += list(varints(sample[2][0]))[1]
        return periods
