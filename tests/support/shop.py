"""The recording that docs/questions.md and docs/json.md ask about: a shop with a scripted job."""

from support.binaries import build_id_of, loads_of, symbols_of
from support.perfdata import CONTEXT_USER, Recording
from support.tools import compile_program, perfsym, write

MS = 1_000_000
SECOND = 1000 * MS
FIRST = 8466 * SECOND
NOON = 1_798_891_200 * SECOND  # 2027-01-02 12:00 UTC
CGROUP_RECORD, SAMPLE_TIMES, CLOCK_DATA = 19, 21, 29

# The objects, where they run, and each function with the line that is sampled in it.
OBJECTS = {
    ("/srv/shop", 0x401000): {
        "main": "return argc > 1 ? run_script(argv[1]) : serve();",
        "serve": "while (parse(next_request()))",
        "parse": "order = malloc(sizeof(*order));",
        "render": "page = malloc(prices.find(item));",
        "_ZNSt3mapIiiE4findEv": "return search(key);",
    },
    ("/lib/libc.so.6", 0x7F0000001000): {"malloc": "return take(size);", "brk": "return grow();"},
    ("/lib/liblua.so", 0x7F0000201000): {"luaV_execute": "switch (op)", "luaD_call": "f(state);"},
}
THREADS = {101: (100, "worker-1", 1), 102: (100, "worker-12", 1), 200: (200, "nightly", 2)}
CGROUPS = {1: "/shop.service", 2: "/jobs/nightly"}

# One every half second.
SAMPLES = [
    (101, "main serve parse malloc"),
    (101, "main serve parse malloc"),
    (102, "main serve parse malloc brk"),
    (101, "main serve parse"),
    (101, "main serve parse malloc"),
    (200, "main luaV_execute luaD_call render malloc"),
    (200, "main luaV_execute luaD_call render _ZNSt3mapIiiE4findEv"),
    (200, "main luaV_execute luaD_call"),
    (200, "main luaV_execute luaD_call render luaV_execute"),
    (102, "main serve"),
]


def assemble(folder, name, functions):
    """Every function is 64 bytes of one line, so that addresses are the same with any compiler."""
    source = write(folder / f"{name}.c", "".join(f"{line}\n" for line in functions.values()))
    text = f'.file 1 "{source}"\n.text\n'
    for number, function in enumerate(functions, 1):
        text += f".globl {function}\n.type {function}, %function\n{function}:\n.loc 1 {number}\n"
        text += f"nop\n.org {function} + 64\n.size {function}, 64\n"
    listing = write(folder / f"{name}.s", text)
    return compile_program(folder / name, "-g", "-shared", "-nostdlib", "-Wl,--build-id", listing)


class Shop:
    """The objects go to the build-id cache in `folder`/cache."""

    def __init__(self, folder):
        self.folder, self.cache, self.addresses, self.maps = folder, folder / "cache", {}, []
        for (path, start), functions in OBJECTS.items():
            built = assemble(folder, path.split("/")[-1].split(".")[0], functions)
            perfsym("buildid-cache", "--buildid-dir", self.cache, "--add", built)
            (code,) = (load for load in loads_of(built) if "E" in load.flags)
            offset = symbols_of(built)[next(iter(functions))].address - code.address + code.offset
            self.maps.append((start, 0x1000, path, offset, build_id_of(built)))
            self.addresses |= {name: start + 64 * n + 8 for n, name in enumerate(functions)}

    def recording(self, samples=SAMPLES, *, began=NOON, step=SECOND // 2, has_times=True):
        """`began` is the time of day of the first sample, or None."""
        recording = Recording()
        recording.event(period=step, cgroup=1)
        for id, path in CGROUPS.items():
            name = path.encode().ljust(32, b"\0")
            recording.record(CGROUP_RECORD, recording.words(id) + name, time=0)
        for tid, (pid, name, _) in THREADS.items():
            recording.comm(pid, name, tid, time=0)
        for pid in (100, 200):
            for *place, build_id in self.maps:
                recording.mmap(pid, *place, build_id=build_id, time=0)
        for number, (tid, stack) in enumerate(samples):
            pid, _, cgroup = THREADS[tid]
            chain = [self.addresses[name] for name in reversed(stack.split())]
            fields = {"chain": [CONTEXT_USER, *chain], "cgroup": cgroup}
            recording.sample(chain[0], pid, tid, time=FIRST + number * step, **fields)
        if has_times:
            last = FIRST + (len(samples) - 1) * step
            recording.features[SAMPLE_TIMES] = recording.words(FIRST, last)
        if began:
            recording.features[CLOCK_DATA] = recording.pack("IIQQ", 1, 1, began, FIRST)
        return recording

    def ask(self, *arguments, env=None, **options):
        """Runs perfsym beside perf.data, with the cache, in UTC unless `env` has another zone."""
        env = {"PERF_BUILDID_DIR": self.cache, "TZ": "UTC", **(env or {})}
        return perfsym(*arguments, cwd=self.folder, env=env, **options)


def usual_shop(folder):
    shop = Shop(folder)
    shop.recording().write(folder / "perf.data")
    return shop
